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
    peers: Annotated[
        list[str],
        Argument(
            metavar="CLIENT... SERVER | MATCH",
            help="Recordings, folders of dumps or checksum logs; or one folder or zip of those.",
        ),
    ],
    comparing: Comparing,
    reading: Reading,
    output: Output,
    go_on: Annotated[
        bool, Option("--all", help="Follow each client to the end, past a divergence that lasts.")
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
    server: Annotated[
        str | None, Option(metavar="NAME", help="The peer that is the server.")
    ] = None,
    frame_pattern: FramePattern = None,
    line_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="Picks a log's lines, with the groups frame and checksum."),
    ] = None,
    jobs: Jobs = 1,
    exclude: Exclude = None,
) -> None:
    """Find where each client differs from the server, and why.

    \b
    mbsnap timeline Client1.mbrec Server.mbrec
    mbsnap timeline Dumps/Client1 Dumps/Server
    mbsnap timeline Match.zip --all --report html=desync.html
    mbsnap timeline client1.csv client2.csv server.csv
    mbsnap timeline Client Server --watch "Entities[UniqueID=42].Flags"
    """
    from mbsnap.timelines.finding_peers import find_peers
    from mbsnap.timelines.match import Match
    from mbsnap.timelines.scan import timeline as scan

    chosen = reading.settings(
        comparing, exclude, frame_pattern=frame_pattern, line_pattern=line_pattern
    )
    sift = sifter(output, chosen)
    settings, span = sift.settings, _span(frames)
    *firsts, last = matches(peers)
    firsts = [one for one in firsts if real_path(one) != real_path(last)] or firsts
    found = find_peers([*firsts, last], server, settings)
    output.arguments += found.logs
    makes_page = "html" in (output.format, *(name for name, _ in output.files))

    def work() -> Result:
        match = Match(found, span, shift)
        return scan(match, sift, go_on, watch or (), jobs, progress, makes_page)

    deliver(work, output, settings, sift)


def _span(text: str) -> tuple[float, float]:
    ends = re.fullmatch(r"\s*(-?[0-9]{1,18})?\s*:\s*(-?[0-9]{1,18})?\s*", text)
    span = ends and (int(ends[1]) if ends[1] else -inf, int(ends[2]) if ends[2] else inf)
    if not span or span[0] > span[1]:
        raise BadParameter("write it as FIRST:LAST, as in 1200:1300", param_hint="--frames")
    return span
