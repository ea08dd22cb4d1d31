"""Reports the frames that a peer lacks: as an error where that leaves most of a match unchecked."""

from bisect import bisect_right
from collections.abc import Iterator

from mbsnap.findings import Finding, finding
from mbsnap.matches.frame_numbers import in_any, runs_lacking_in, stops_before_half
from mbsnap.matches.match import Match
from mbsnap.wording import plural

EVERY_FRAME_PARTIAL = "its recorder or the server's has dropped part of every frame; record again"


def early_end(match: Match, client: str, judged: list[int]) -> Iterator[Finding]:
    """Yield an error if comparing a client stops before half of its own frames, or the server's.

    `judged` has the numbers of the frames that could be compared, in order. A client that leaves
    near the end passes. One whose files were cut off early must not pass as being in sync.

    `match` tells which frames the `client` and the server each have, compared or not.
    """
    # No frame could be compared, since each was recorded only in part.
    if not judged:
        yield finding("not-compared", client, "", EVERY_FRAME_PARTIAL)
        return
    first, last = judged[0], judged[-1]
    for longer, shorter in ((match.server, client), (client, match.server)):
        numbers = match.numbers[longer]
        if stops_before_half(numbers, first, last):
            left = len(numbers) - bisect_right(numbers, last)
            message = (
                f"it has nothing to compare after frame {match.own_number(shorter, last)}, and "
                f"{longer} has {plural(left, 'more frame')}; collect the rest, "
                f"or pass --frames :{last}"
            )
            yield finding("not-compared", shorter, "", message, frame=last)
            return


def missing_frames(match: Match) -> Iterator[Finding]:
    """Yield warnings for the frames that a peer lacks and another has, as those go uncompared.

    `match` has each peer's frames. The warnings use the numbers in that peer's own files, which
    differ from the others' if the user has given an offset with --shift.
    """
    every_frame = in_any(match.numbers.values())
    for peer, numbers in match.numbers.items():
        if len(numbers) == len(every_frame):
            continue
        runs = [
            [match.own_number(peer, frame) for frame in run]
            for run in runs_lacking_in(numbers, every_frame)
        ]
        yield from match.frames[peer].missing_frames(peer, runs)
