"""What a timeline is asked to look at."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

Span = tuple[float, float]  # a first and a last frame, both included
WHOLE: Span = -inf, inf


class Scope(NamedTuple):
    follows_to_end: bool = False  # past a divergence that lasts
    watch: Sequence[str] = ()
    span: Span = WHOLE
    shift: int = 0
    server: str | None = None
