"""One checksum through a log, and how to tell that a log holds several matches."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from mbsnap.results.episodes import BLIP

Logged = str | tuple[str, ...]  # a tick's checksum, or one for each pass if it was run again


class Rewind(NamedTuple):
    """Where a log goes back by more than a blip."""

    tick: int
    line: int


class LogColumn(NamedTuple):
    """One named checksum, in every tick that a log has it."""

    name: str
    sums: dict[int, Logged]  # by tick
    last_tick: int  # in the file
    rewind: Rewind | None = None  # the one that goes back to the earliest tick

    @staticmethod
    def of(
        name: str, ticks: list[int], sums: list[str], line_of: Callable[[int], int]
    ) -> "LogColumn":
        """Return the checksum called `name` by tick, from the `ticks` and `sums` of a log's rows.

        A tick that was run again keeps each of its values. The jump back to the earliest tick is
        noted, since it may begin another match, and `line_of` gives that row's line in the file for
        the error.
        """
        by_tick: dict[int, Logged] = dict(zip(ticks, sums, strict=True))
        if len(by_tick) == len(ticks):  # no tick was run again
            return LogColumn(name, by_tick, ticks[-1])
        passes: dict[int, list[str]] = defaultdict(list)
        for tick, checksum in zip(ticks, sums, strict=True):
            passes[tick].append(checksum)
        by_tick.update((tick, tuple(its)) for tick, its in passes.items() if len(its) > 1)
        # A step back of at most BLIP ticks is too short to be a new match.
        jumps = [row for row, (last, tick) in enumerate(pairwise(ticks), 1) if last - tick > BLIP]
        row = min(reversed(jumps), key=ticks.__getitem__, default=None)
        rewind = None if row is None else Rewind(ticks[row], line_of(row))
        return LogColumn(name, by_tick, ticks[-1], rewind)

    def passes_at(self, tick: int) -> tuple[str, ...]:
        """Return this checksum's logged value for each run of a tick, to compare with a peer's.

        There are several after a resync, and none if the log lacks the tick.
        """
        logged = self.sums.get(tick, ())
        return (logged,) if isinstance(logged, str) else logged

    def starts_over(self, other: "LogColumn", shift: int) -> bool:
        """Return whether this log's jump back to an earlier tick, its `rewind`, begins a new match.

        Example: a game appends to its log, so that ticks 1 to 900 are followed by 1 to 700. The
        earlier match would read as a desync. A resync also goes back, but not to the start, and not
        from ticks that never agreed. `other` is the same checksum in another peer's log, whose
        ticks are `shift` higher.
        """
        if not self.rewind:
            return False
        shared = [tick for tick in self.sums if tick + shift in other.sums]
        passes = {tick: (self.passes_at(tick), other.passes_at(tick + shift)) for tick in shared}
        any_pass_differs = any(len(set(self.passes_at(tick))) > 1 for tick in self.sums)
        both_went_back = all(len(own) == len(others) for own, others in passes.values())
        if not any_pass_differs or both_went_back:
            return False
        if self.rewind.tick <= min(min(self.sums), min(other.sums) - shift):
            return True
        for tick, (own, others) in passes.items():
            was_run_before_the_rewind = tick < self.rewind.tick or len(own) > 1
            if was_run_before_the_rewind and digits_of(own[0]) in map(digits_of, others):
                return False
        return True


def digits_of(checksum: str) -> str:
    """Return a checksum as it is compared: in lower case, without 0x or leading zeros.

    Two peers' logs may spell one value differently, which must not read as a desync.
    """
    return checksum.lower().removeprefix("0x").lstrip("0")
