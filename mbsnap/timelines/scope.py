"""What a timeline is asked to look at, and how it opens a match for that."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.timelines.finding_peers import find_peers
from mbsnap.timelines.match import WHOLE, Match
from mbsnap.timelines.mixed import refuse_whole_matches
from mbsnap.timelines.numbers import Span


class Scope(NamedTuple):
    go_on: bool = False  # past a divergence that lasts
    watch: Sequence[str] = ()
    span: Span = WHOLE
    shift: int = 0
    server: str | None = None

    def open(self, paths: Sequence[str], settings: Settings) -> Match:
        try:
            return Match(find_peers(paths, self.server, settings), self.span, self.shift)
        except MbsnapError:
            refuse_whole_matches(paths, settings)
            raise
