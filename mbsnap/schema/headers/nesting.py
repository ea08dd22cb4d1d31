"""Spans of a text that lie inside one another, found by position."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(eq=False)
class Region:
    label: str
    start: int
    end: int = 0
    outer: "Region | None" = None

    def holds(self, at: int) -> bool:
        return self.start <= at < self.end


class Nesting:
    def __init__(self, regions: Iterable[Region]) -> None:
        self._regions = sorted(regions, key=lambda region: region.start)
        self._starts = [region.start for region in self._regions]
        opened: list[Region] = []
        for region in self._regions:
            while opened and not opened[-1].holds(region.start):
                opened.pop()
            region.outer = opened[-1] if opened else None
            opened.append(region)

    def touching(self, start: int, end: int) -> list[Region]:
        """The regions around any position from start to end, outermost first."""
        first = bisect_right(self._starts, start)
        around, region = [], self._regions[first - 1] if first else None
        while region:
            if region.holds(start):
                around.append(region)
            region = region.outer
        return [*reversed(around), *self._regions[first : bisect_right(self._starts, end)]]
