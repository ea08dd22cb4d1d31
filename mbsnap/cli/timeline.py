import re
from math import inf
from typing import Annotated

from typer import Argument, BadParameter, Option

from mbsnap.cli.options import (
    Comparing,
    Exclude,
    FramePattern,
    Jobs,
    Output,
    Reading,
    with_option_groups,
)
from mbsnap.cli.output import deliver, progress, sifter
from mbsnap.commands.inputs import matches
from mbsnap.files import real_path
from mbsnap.results import Result


@with_option_groups
def timeline(
    folders: Annotated[
        list[str], Argument(metavar="CLIENT_DIR... SERVER_DIR", help="Folders of per-frame dumps.")
    ],
    comparing: Comparing,
    reading: Reading,
    output: Output,
    go_on: Annotated[
        bool, Option("--all", help="Go on after the first divergence: its spread, and any healing.")
    ] = False,
    watch: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Show this value on each peer in every frame. Repeatable."),
    ] = None,
    frames: Annotated[
        str, Option(metavar="A:B", help="Only these frames, both included.", show_default=False)
    ] = ":",
    shift: Annotated[
        int, Option(metavar="N", help="Pair a client's frame F with the server's F + N.")
    ] = 0,
    frame_pattern: FramePattern = None,
    jobs: Jobs = 1,
    exclude: Exclude = None,
) -> None:
    """Find the first frame at which a client differs from the server.

    \b
    mbsnap timeline Dumps/Client1 Dumps/Server
    mbsnap timeline Client1 Client2 Server --all --report html=desync.html
    mbsnap timeline Client Server --watch "Entities[UniqueID=42].Flags"
    """
    from mbsnap.timelines.match import Match
    from mbsnap.timelines.scan import timeline as scan

    *clients, server = matches(folders)
    clients = [one for one in clients if one in folders or real_path(one) != real_path(server)]
    if not clients:
        raise BadParameter("give one or more clients' folders and then the server's")
    sift = sifter(output, reading.settings(comparing, exclude))
    settings = sift.settings
    span = _span(frames)
    makes_page = "html" in (output.format, *(name for name, _ in output.files))

    def work() -> Result:
        match = Match.of(clients, server, frame_pattern, settings.exclude, span, shift)
        return scan(match, settings, go_on, watch or (), jobs, progress, sift, makes_page)

    deliver(work, output, settings, sift)


def _span(text: str) -> tuple[float, float]:
    ends = re.fullmatch(r"\s*(-?[0-9]{1,18})?\s*:\s*(-?[0-9]{1,18})?\s*", text)
    span = ends and (int(ends[1]) if ends[1] else -inf, int(ends[2]) if ends[2] else inf)
    if not span or span[0] > span[1]:
        raise BadParameter("write it as FIRST:LAST, as in 1200:1300", param_hint="--frames")
    return span
