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
    """A group, with the record number of each of its rows."""

    group: Group
    numbers: Sequence[int]


class Sides(NamedTuple):
    """One record in each of several snapshots, such as a unit on the client and on the server."""

    values: Callable[[], list[Value | None]]  # reads it from each; None where it is absent
    type: Type
    path: Path


class Records:
    """Records numbered from 0 to `count`, however many groups their shapes sort them into.

    `Records.at(units).items().member("Health")` is each unit's health, under the unit's number.
    """

    def __init__(self, groups: list[Numbered], count: int) -> None:
        self.groups = groups
        self.count = count
        self._places: list[Place | None] | None = None

    @staticmethod
    def at(place: Place | None) -> "Records":
        """Return the place as the only record, number 0, or no records if it is None."""
        if place is None:
            return Records([], count=0)
        return Records([Numbered(place.group.only(place.row), [0])], count=1)

    def member(self, name: str) -> "Records":
        """Return this member of each record, under its number. One that lacks it is in no group."""
        members = []
        for group, numbers in self.groups:
            for child in group.member(name):
                is_whole = len(child) == len(group)
                child_numbers = numbers if is_whole else [numbers[row] for row in child.rows]
                members.append(Numbered(child, child_numbers))
        return Records(members, self.count)

    def sizes(self) -> list[int]:
        """Return how many items each record has, which is 0 unless it is a list."""
        lengths = ((numbers, group.batch.lengths()) for group, numbers in self._lists())
        return self.gather(0, lengths)

    def items(self) -> "Records":
        """Return the items of the records that are lists, numbered on from one list to the next."""
        starts = [0, *accumulate(self.sizes())]
        items = [
            Numbered(child, _item_numbers(child, numbers, starts))
            for group, numbers in self._lists()
            for child in group.children()
        ]
        return Records(items, count=starts[-1])

    def gather(self, filler: T, pieces: Iterable[tuple[Sequence[int], Sequence[T]]]) -> list[T]:
        """Return a list with a value for each record, in the order of their numbers.

        Each piece is a group's numbers with its values. A record in no piece gets `filler`.
        """
        column = [filler] * self.count
        for numbers, values in pieces:
            if isinstance(numbers, range):
                column[numbers.start : numbers.stop] = values
            else:
                for number, value in zip(numbers, values, strict=True):
                    column[number] = value
        return column

    def place(self, number: int) -> Place:
        """Return the place of the record with this number, which must be in one of the groups."""
        if self._places is None:
            pieces = ((numbers, list(group.places())) for group, numbers in self.groups)
            self._places = self.gather(None, pieces)
        place = self._places[number]
        assert place, "the record lacks this member"
        return place

    def paths(self) -> list[Path]:
        """Return each record's path, which is empty for a record that is in no group."""
        pieces = ((numbers, group.paths(range(len(group)))) for group, numbers in self.groups)
        return self.gather((), pieces)

    def _lists(self) -> list[Numbered]:
        """Return the groups whose records are lists."""
        return [numbered for numbered in self.groups if isinstance(numbered.group.sample, List)]


def _item_numbers(items: Group, list_numbers: Sequence[int], starts: list[int]) -> Sequence[int]:
    """Return the number of each row of `items`, counting on from one list to the next.

    `list_numbers` numbers the rows of the parent group. `starts` has, by a list's number, the
    number of its first item.
    """

    def number(row: int) -> int:
        """Return an item's number: that of its list's first item, plus its position."""
        return starts[list_numbers[items.owner(row)]] + items.position(row)

    run = range(number(0), number(-1) + 1)  # they ascend, so the ends tell if there is a gap
    return run if len(run) == len(items) else list(map(number, range(len(items))))
