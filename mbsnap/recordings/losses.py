"""What a recorder says that it could not keep, or could not do."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from mbsnap.findings import Finding, finding
from mbsnap.recordings.records import FailureRecord, LossReason, LossRecord
from mbsnap.wording import span_of

_MOST_FAILURES = 10  # that get a warning each

# Each is followed by the frames.
_WORDS = {
    LossReason.slow_worker: "the recorder's worker was too slow, so it dropped",
    LossReason.sums_not_written: (
        "the recorder could not write, as on a full disk, and lost the sums of"
    ),
    LossReason.frames_not_written: (
        "the recorder could not write, as on a full disk, and lost the values of"
    ),
    LossReason.over_budget: (
        "the frames to keep were larger than the recorder's memory budget, so it lost the values of"
    ),
    LossReason.interrupted: (
        "an exception was thrown while the game recorded, so the recorder dropped"
    ),
    LossReason.small_records_dropped: "the recorder dropped some notes, inputs or facts of",
}


class TickRanges:
    """Some ranges of ticks that a recorder has lost, which may overlap."""

    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Index the `ranges`, each a first and a last tick, so that they are quick to search."""
        in_order = sorted(ranges)
        self._firsts = [first for first, _ in in_order]
        # For each range, the last tick that it or an earlier one reaches.
        self._furthest = [*accumulate((last for _, last in in_order), max)]

    def overlaps(self, first: int, last: int) -> bool:
        """Return whether any of the ranges has a tick from `first` to `last`."""
        begun = bisect_right(self._firsts, last)
        return begun > 0 and self._furthest[begun - 1] >= first


def loss_findings(file: str, losses: Sequence[LossRecord]) -> Iterator[Finding]:
    """Yield warnings about the ticks that the game's recorder says it could not keep in `file`.

    Each of `losses` is a range of ticks and a reason, such as a full disk. There is one warning for
    each reason, so that the user learns why frames are missing.
    """
    for reason in dict.fromkeys(loss.reason for loss in losses):
        ranges = [loss for loss in losses if loss.reason == reason]
        first, last = min(loss.first for loss in ranges), max(loss.last for loss in ranges)
        frames = span_of(first, last)
        if len(ranges) > 1:
            frames = f"some or all of {frames}"
        yield finding("frame-missing", file, "", f"{_WORDS[reason]} {frames}", frame=first)


def failure_findings(file: str, failures: Sequence[FailureRecord]) -> Iterator[Finding]:
    """Yield a warning for each reason why the recorder of `file` could not do as the game asked.

    An example is an `Expect` file that it could not read. The game then saw no mismatch, which must
    not pass for agreement. Of many reasons, only the first few are given.
    """
    first_ticks: dict[str, int] = {}  # by reason
    for failure in failures:
        first_ticks.setdefault(failure.text, failure.tick)
    for text, tick in list(first_ticks.items())[:_MOST_FAILURES]:
        yield finding("recorder-failed", file, "", f"the recorder failed: {text}", frame=tick)
