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
        """Hold `count` numbered values, such as a battle's agents, to read their members in bulk.

        `groups` sorts them into sets of alike values, each with its values' numbers. A number that
        is in no set stands for a missing value.
        """
        self.groups = groups
        self.count = count
        self._places: list[Place | None] | None = None

    @staticmethod
    def at(place: Place | None) -> "Records":
        """Return the value at `place` as a collection of one, number 0, or of none for None.

        It is the start of a chain such as `Records.at(units).items().member("Health")`.
        """
        if place is None:
            return Records([], count=0)
        return Records([Numbered(place.group.only(place.row), [0])], count=1)

    def member(self, name: str) -> "Records":
        """Return the member `name` of each of these numbered structs, under the struct's number.

        Several members can thus be read in bulk and still line up. A struct that lacks the member
        leaves a gap at its number.
        """
        members = []
        for group, numbers in self.groups:
            for child in group.member(name):
                is_whole = len(child) == len(group)
                child_numbers = numbers if is_whole else [numbers[row] for row in child.rows]
                members.append(Numbered(child, child_numbers))
        return Records(members, self.count)

    def sizes(self) -> list[int]:
        """Return how many items each of these numbered values has, in order: 0 unless it is a list.

        This tells which list each of the values from `items` belongs to.
        """
        lengths = ((numbers, group.batch.lengths()) for group, numbers in self._lists())
        return self.gather(0, lengths)

    def items(self) -> "Records":
        """Return the items of all those values that are lists, numbered on from list to list.

        The agents of all tasks, for example, become one collection whose members are read in bulk.
        """
        starts = [0, *accumulate(self.sizes())]
        items = [
            Numbered(child, _item_numbers(child, numbers, starts))
            for group, numbers in self._lists()
            for child in group.children()
        ]
        return Records(items, count=starts[-1])

    def gather(self, filler: T, pieces: Iterable[tuple[Sequence[int], Sequence[T]]]) -> list[T]:
        """Return one list with a result for each numbered value, in the order of the numbers.

        Results are worked out for a set of alike values at a time. Each of `pieces` is such a set's
        numbers and its results. A number that is in no piece gets `filler`.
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
        """Return where in the snapshot the value with this number is. It must not be missing.

        Values are read in bulk by number, and this leads back to one of them, to report its path.
        """
        if self._places is None:
            pieces = ((numbers, list(group.places())) for group, numbers in self.groups)
            self._places = self.gather(None, pieces)
        place = self._places[number]
        assert place, "the record lacks this member"
        return place

    def paths(self) -> list[Path]:
        """Return the path of each numbered value, in order, for a report to name it by.

        A missing value, such as a member that its struct lacks, gets the empty path.
        """
        pieces = ((numbers, group.paths(range(len(group)))) for group, numbers in self.groups)
        return self.gather((), pieces)

    def _lists(self) -> list[Numbered]:
        """Return the sets of alike values that are lists, with their numbers, to read items."""
        return [numbered for numbered in self.groups if isinstance(numbered.group.sample, List)]


def _item_numbers(items: Group, list_numbers: Sequence[int], starts: list[int]) -> Sequence[int]:
    """Return a number for each of some alike list items, counting on from one list to the next.

    The items of many lists can then be read as one sequence. `list_numbers` has the number of each
    list that `items` may come from. `starts` has, by a list's number, the number of its first item.
    """

    def number(row: int) -> int:
        """Return the number of the item at the index `row`, counting on across all lists."""
        return starts[list_numbers[items.owner(row)]] + items.position(row)

    run = range(number(0), number(-1) + 1)  # they ascend, so the ends tell if there is a gap
    return run if len(run) == len(items) else list(map(number, range(len(items))))
