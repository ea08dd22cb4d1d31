"""What a timeline is asked to look at."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.timelines.numbers import WHOLE, Span


class Scope(NamedTuple):
    go_on: bool = False  # past a divergence that lasts
    watch: Sequence[str] = ()
    span: Span = WHOLE
    shift: int = 0
    server: str | None = None
