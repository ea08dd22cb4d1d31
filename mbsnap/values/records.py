"""Records that a caller numbers from 0, and their members as columns in that order."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

from mbsnap.values.declared import Type
from mbsnap.values.model import List, Value
from mbsnap.values.paths import Path
from mbsnap.values.places import Group, Place

T = TypeVar("T")


class Numbered(NamedTuple):
    group: Group
    numbers: Sequence[int]  # of its rows


class Sides(NamedTuple):
    """One record in each of several snapshots."""

    values: Callable[[], list[Value | None]]
    type: Type
    path: Path


class Records:
    def __init__(self, groups: list[Numbered], count: int) -> None:
        self.groups, self.count = groups, count
        self._places: list[Place | None] | None = None

    @staticmethod
    def at(place: Place | None) -> "Records":
        return Records([Numbered(place.group.only(place.row), [0])], 1) if place else Records([], 0)

    def member(self, name: str) -> "Records":
        """It has no group for the records that lack the member."""
        below = [
            Numbered(child, numbers if len(child) == len(group) else _picked(numbers, child.rows))
            for group, numbers in self.groups
            for child in group.member(name)
        ]
        return Records(below, self.count)

    def sizes(self) -> list[int]:
        """How many items each has; none, unless it is a list."""
        return self.gather(
            0, ((numbers, group.batch.lengths()) for group, numbers in self._lists())
        )

    def items(self) -> "Records":
        """Those of all the lists, numbered through."""
        starts, below = [0, *accumulate(self.sizes())], []
        for group, numbers in self._lists():
            for child in group.children():
                below.append(Numbered(child, _numbers(child, numbers, starts)))
        return Records(below, starts[-1])

    def gather(self, filler: T, pieces: Iterable[tuple[Sequence[int], Sequence[T]]]) -> list[T]:
        """A column from the values of some of the groups."""
        column = [filler] * self.count
        for numbers, values in pieces:
            if isinstance(numbers, range):
                column[numbers.start : numbers.stop] = values
            else:
                for number, value in zip(numbers, values, strict=True):
                    column[number] = value
        return column

    def place(self, number: int) -> Place:
        if self._places is None:
            pieces = ((numbers, list(group.places())) for group, numbers in self.groups)
            self._places = self.gather(None, pieces)
        place = self._places[number]
        assert place, "the record lacks this member"
        return place

    def paths(self) -> list[Path]:
        return self.gather(
            (), ((numbers, group.paths(range(len(group)))) for group, numbers in self.groups)
        )

    def _lists(self) -> list[Numbered]:
        return [one for one in self.groups if isinstance(one.group.sample, List)]


def _numbers(items: Group, owners: Sequence[int], starts: list[int]) -> Sequence[int]:
    def number(row: int) -> int:
        return starts[owners[items.owner(row)]] + items.position(row)

    run = range(number(0), number(-1) + 1)  # they ascend, so the ends tell if there is a gap
    return run if len(run) == len(items) else list(map(number, range(len(items))))


def _picked(numbers: Sequence[int], rows: Sequence[int]) -> list[int]:
    return [numbers[row] for row in rows]
