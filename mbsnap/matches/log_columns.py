"""One checksum through a log, and how to tell that a log holds several matches."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from mbsnap.results.episodes import BLIP

Logged = str | tuple[str, ...]  # several, for a tick that was run again


class Rewind(NamedTuple):
    """Where a log goes back by more than a blip."""

    tick: int
    line: int


class Column(NamedTuple):
    name: str
    sums: dict[int, Logged]  # by tick
    last_tick: int  # in the file
    rewind: Rewind | None = None  # the one that goes back to the earliest tick

    @staticmethod
    def of(name: str, ticks: list[int], sums: list[str], line_of: Callable[[int], int]) -> "Column":
        """Return the column with these rows. `line_of` gives a row's line in the file."""
        by_tick: dict[int, Logged] = dict(zip(ticks, sums, strict=True))
        if len(by_tick) == len(ticks):
            return Column(name, by_tick, ticks[-1])
        passes: dict[int, list[str]] = defaultdict(list)
        for tick, checksum in zip(ticks, sums, strict=True):
            passes[tick].append(checksum)
        by_tick.update((tick, tuple(all_)) for tick, all_ in passes.items() if len(all_) > 1)
        rows = [row for row, (last, tick) in enumerate(pairwise(ticks), 1) if last - tick > BLIP]
        row = min(reversed(rows), key=ticks.__getitem__, default=None)
        rewind = None if row is None else Rewind(ticks[row], line_of(row))
        return Column(name, by_tick, ticks[-1], rewind)

    def passes_at(self, tick: int) -> tuple[str, ...]:
        return passes_of(self.sums.get(tick, ()))

    def starts_over(self, other: "Column", shift: int) -> bool:
        """Return whether its rewind begins another match. The other's tick is its own plus `shift`.

        A game that appends to its log leaves an earlier match there, which would read as a desync.
        A resync also goes back, but not to the start, and not from ticks that never agreed.
        """
        if not self.rewind:
            return False
        shared = [tick for tick in self.sums if tick + shift in other.sums]
        pairs = [(self.passes_at(tick), other.passes_at(tick + shift)) for tick in shared]
        has_other_sums = any(len(set(passes_of(sums))) > 1 for sums in self.sums.values())
        if not has_other_sums or all(len(own) == len(others) for own, others in pairs):
            return False
        if self.rewind.tick <= min(min(self.sums), min(other.sums) - shift):
            return True
        earlier = (
            (own[0], others)
            for tick, (own, others) in zip(shared, pairs, strict=True)
            if tick < self.rewind.tick or len(own) > 1
        )
        return not any(digits_of(first) in map(digits_of, others) for first, others in earlier)


def passes_of(logged: Logged) -> tuple[str, ...]:
    return (logged,) if isinstance(logged, str) else logged


def digits_of(checksum: str) -> str:
    """Hexadecimal may be written in either case, and with or without 0x and leading zeros."""
    return checksum.lower().removeprefix("0x").lstrip("0")
