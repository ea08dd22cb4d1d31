"""What a recorder says that it could not keep."""

import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from mbsnap.findings import Finding, finding
from mbsnap.wording import span_of

_LOSS = struct.Struct("<Bqq")


class Reason(IntEnum):
    """The numbers are those in the file."""

    slow_worker = 0
    sums_not_written = 1
    frames_not_written = 2
    over_budget = 3
    interrupted = 4


_WORDS = {
    Reason.slow_worker: "the recorder's worker was too slow, so it dropped",
    Reason.sums_not_written: (
        "the recorder could not write, as on a full disk, and lost the sums of"
    ),
    Reason.frames_not_written: (
        "the recorder could not write, as on a full disk, and lost the values of"
    ),
    Reason.over_budget: (
        "the frames to keep were larger than the recorder's memory budget, so it lost the values of"
    ),
    Reason.interrupted: "an exception was thrown while the game recorded, so the recorder dropped",
}


class Loss(NamedTuple):
    """A range of ticks, of which the first and the last may have lost only some checkpoints."""

    reason: Reason
    first: int
    last: int

    @staticmethod
    def read(payload: bytes) -> "Loss":
        """Decode a LOST record. Raises ValueError or struct.error on nonsense."""
        reason, first, last = _LOSS.unpack(payload)
        return Loss(Reason(reason), min(first, last), max(first, last))

    @property
    def takes_sums(self) -> bool:
        """Whether the moments are gone altogether, and not just their values."""
        return self.reason not in (Reason.frames_not_written, Reason.over_budget)


def loss_findings(file: str, losses: Sequence[Loss]) -> Iterator[Finding]:
    """Yield one warning for each reason."""
    for reason in dict.fromkeys(loss.reason for loss in losses):
        ranges = [loss for loss in losses if loss.reason == reason]
        first, last = min(loss.first for loss in ranges), max(loss.last for loss in ranges)
        which = span_of(first, last)
        if len(ranges) > 1:
            which = f"some or all of {which}"
        yield finding("frame-missing", file, "", f"{_WORDS[reason]} {which}", frame=first)
