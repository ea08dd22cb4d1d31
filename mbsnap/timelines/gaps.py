"""Reports the frames that a peer lacks: as an error where that leaves most of a match unchecked."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby

from mbsnap.findings import Finding, finding
from mbsnap.timelines.frames import Checksums
from mbsnap.timelines.match import Match
from mbsnap.timelines.numbers import stops_before_half, together
from mbsnap.wording import plural, runs_of

EVERY_FRAME_PARTIAL = "its recorder or the server's has dropped part of every frame; record again"


def early_end(match: Match, client: str, judged: list[int]) -> Iterator[Finding]:
    """Yield an error if the frames that could be judged stop before half of either peer's."""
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
    """Yield warnings for the frames that a peer lacks and another has."""
    everyone = together(match.numbers.values())
    for peer, numbers in match.numbers.items():
        if len(numbers) == len(everyone):
            continue
        frames = match.frames[peer]
        runs = [
            [match.own_number(peer, frame) for frame in run]
            for is_present, run in groupby(everyone, set(numbers).__contains__)
            if not is_present
        ]
        if not isinstance(frames, Checksums):
            yield from (_lacks_dumps(peer, run) for run in runs)
        # One warning for all, as a peer that logs every other tick has thousands of gaps.
        elif lacking := _outside([frame for run in runs for frame in run], frames.explained_gaps()):
            message = f"it lacks {runs_of(lacking)}"
            yield finding("frame-missing", peer, "", message, frame=lacking[0], count=len(lacking))


def _lacks_dumps(peer: str, run: list[int]) -> Finding:
    which = f"frame {run[0]}" if len(run) == 1 else f"{len(run):,} frames, {run[0]} to {run[-1]}"
    message = f"this folder lacks {which}"
    return finding("frame-missing", peer, "", message, frame=run[0], count=len(run))


def _outside(frames: list[int], ranges: Sequence[tuple[float, float]]) -> list[int]:
    """Return the sorted frames that lie in none of the ranges."""
    outside, done = [], 0
    for first, last in sorted(ranges):
        outside += frames[done : bisect_left(frames, first)]
        done = max(done, bisect_right(frames, last))
    return outside + frames[done:]
