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
        """Hold `count` values numbered from 0, such as all units, to read their members in bulk.

        `groups` sorts them into sets of alike values, each with its values' numbers. A number that
        is in no set stands for a missing value.
        """
        self.groups = groups
        self.count = count
        self._places: list[Place | None] | None = None

    @staticmethod
    def at(place: Place | None) -> "Records":
        """Return a numbered collection of just the value at the location `place`, or an empty one.

        It is empty if `place` is None. Such a collection reads nested values in bulk, and this
        starts a chain such as `Records.at(units).items().member("Health")`.
        """
        if place is None:
            return Records([], count=0)
        return Records([Numbered(place.group.only(place.row), [0])], count=1)

    def member(self, name: str) -> "Records":
        """Return the member `name` of each struct in this collection, as a new collection.

        A `Records` holds snapshot values numbered from 0, in `groups` of alike ones. Each member
        keeps its struct's number, so several members can be read in bulk and still line up. A
        struct that lacks the member leaves a gap at its number.
        """
        members = []
        for group, numbers in self.groups:
            for child in group.member(name):
                is_whole = len(child) == len(group)
                child_numbers = numbers if is_whole else [numbers[row] for row in child.rows]
                members.append(Numbered(child, child_numbers))
        return Records(members, self.count)

    def sizes(self) -> list[int]:
        """Return the length of each list in this collection, with 0 for any other value.

        A `Records` holds snapshot values numbered from 0, and the lengths are in that order. The
        method `items` joins all the lists' items into one collection. These lengths then tell which
        list each item came from.
        """
        lengths = ((numbers, group.batch.lengths()) for group, numbers in self._lists())
        return self.gather(0, lengths)

    def items(self) -> "Records":
        """Return the items of all the lists in this collection, as one new collection.

        A `Records` holds snapshot values numbered from 0. Given the lists [a, b] and [c], the
        result has a, b and c as 0, 1 and 2, so a member of all the items can be read in bulk. A
        value that is no list adds nothing.
        """
        starts = [0, *accumulate(self.sizes())]
        items = [
            Numbered(child, _item_numbers(child, numbers, starts))
            for group, numbers in self._lists()
            for child in group.children()
        ]
        return Records(items, count=starts[-1])

    def gather(self, filler: T, pieces: Iterable[tuple[Sequence[int], Sequence[T]]]) -> list[T]:
        """Merge partial results into one list, with an entry for each value in this collection.

        The collection numbers its values from 0, but they are processed a set of alike ones at a
        time. Each of `pieces` is one such set's numbers and its results. A result goes to the index
        that is its number, and an index that no piece has gets `filler`.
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
        """Return the location in the snapshot of this collection's value with this `number`.

        The collection numbers its values from 0 and reads them in bulk, and this leads back to one
        of them, to report its path. The value must not be missing. The first call locates them all.
        """
        if self._places is None:
            pieces = ((numbers, list(group.places())) for group, numbers in self.groups)
            self._places = self.gather(None, pieces)
        place = self._places[number]
        assert place, "the record lacks this member"
        return place

    def paths(self) -> list[Path]:
        """Return the path of each value in this collection, in order, for a report to name it by.

        The collection numbers its values from 0, and keeps them in `groups` of alike ones. A
        missing value, such as a member that its struct lacks, gets the empty path.
        """
        pieces = ((numbers, group.paths(range(len(group)))) for group, numbers in self.groups)
        return self.gather((), pieces)

    def _lists(self) -> list[Numbered]:
        """Return those of this collection's `groups` that hold lists, whose items can be read.

        The collection numbers its values from 0, and keeps them in groups of alike ones. Each entry
        is one such group, with the number of each value in it.
        """
        return [numbered for numbered in self.groups if isinstance(numbered.group.sample, List)]


def _item_numbers(items: Group, list_numbers: Sequence[int], starts: list[int]) -> Sequence[int]:
    """Return where each of `items` would stand if all their lists were joined into one.

    The items of many lists can then be read as one sequence. `items` are alike values from those
    lists. `list_numbers` has each list's place in the joining order, and `starts`, indexed by that
    place, has where the list's first item would stand.
    """

    def number(row: int) -> int:
        """Return where the value at the index `row` of `items` stands once all lists are joined.

        That is the start of its own list, plus its position in that list.
        """
        return starts[list_numbers[items.owner(row)]] + items.position(row)

    run = range(number(0), number(-1) + 1)  # they ascend, so the ends tell if there is a gap
    return run if len(run) == len(items) else list(map(number, range(len(items))))
