"""The options that `timeline` and `triage` share."""

import re
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from mbsnap.cli.options import Comparing, Exclude, FramePattern, Reading
from mbsnap.settings.run import Settings

if TYPE_CHECKING:
    from mbsnap.settings.scope import Scope


@dataclass
class Following:
    all: Annotated[
        bool, Option("--all", help="Follow each client to the end, past a divergence that lasts.")
    ] = False
    watch: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Show this value on each peer in every frame. Repeatable."),
    ] = None
    frames: Annotated[
        str, Option(metavar="A:B", help="Only these frames, both included.", show_default=False)
    ] = ":"
    shift: Annotated[
        int, Option(metavar="N", help="Pair a client's frame F with the server's F + N.")
    ] = 0
    server: Annotated[str | None, Option(metavar="NAME", help="The peer that is the server.")] = (
        None
    )
    frame_pattern: FramePattern = None
    line_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="Picks a log's lines, with the groups frame and checksum."),
    ] = None
    exclude: Exclude = None

    def settings(self, reading: Reading, comparing: Comparing) -> Settings:
        patterns = self.frame_pattern, self.line_pattern
        return reading.settings(comparing, self.exclude, None, None, *patterns)

    def scope(self) -> "Scope":
        from mbsnap.settings.scope import Scope

        ends = re.fullmatch(r"\s*(-?[0-9]{1,18})?\s*:\s*(-?[0-9]{1,18})?\s*", self.frames)
        span = ends and (int(ends[1]) if ends[1] else -inf, int(ends[2]) if ends[2] else inf)
        if not span or span[0] > span[1]:
            raise BadParameter("write it as FIRST:LAST, as in 1200:1300", param_hint="--frames")
        return Scope(self.all, self.watch or (), span, self.shift, self.server)
