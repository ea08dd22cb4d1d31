"""Private to batches and the formats: records that are alike are recognised by their bytes.

One record, the sample, is opened in full. Another that has the same bytes around its scalars has
the same members, order and types, so it needs no parsing, and its scalars are read as columns.
The sample `{"X": 1, "Y": 2}` gives the template `{"X": _, "Y": _}`, which `{"X": 5, "Y": 6}` fits.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from mbsnap.values.model import Map, Plain, Raw, Scalar, Source, Struct, Value

_MOST_BYTES = 8192  # in a sample


def shifted(places: Sequence[int], by: int) -> Sequence[int]:
    """Return these byte offsets with `by` added to each. A range stays a range, which is free."""
    if isinstance(places, range):
        return range(places.start + by, places.stop + by, places.step)
    return [offset + by for offset in places] if by else places


class Sample:
    """A value that has been opened all the way down, to make a template from.

    `below` has a list of samples for each of the value's columns.
    """

    def __init__(self, value: Value, below: list[list["Sample"]]) -> None:
        self.value = value
        self.below = below

    @staticmethod
    def of(value: Value, room: int) -> "Sample | None":
        """Open the value in full. Return None if it is too large, or holds over `room` values."""
        if value.end - value.start > _MOST_BYTES:
            return None
        root = Sample(value, [])
        waiting = [root]
        while waiting:
            sample = waiting.pop()
            room -= sum(map(len, sample.value.columns))
            if room < 0:
                return None
            for column in sample.value.columns:
                parts = [Sample(part, []) for part in column]
                sample.below.append(parts)
                waiting += parts
        return root

    @cached_property
    def height(self) -> int:
        """Return how many levels of values lie below it, which is 0 for a scalar."""
        return max((1 + part.height for column in self.below for part in column), default=0)

    @cached_property
    def may_hold_lists(self) -> bool:
        """Return whether it is or holds a list or map, or text or bytes that might spell one."""
        if isinstance(self.value, Scalar):
            return isinstance(self.value.value, str | bytes)
        if isinstance(self.value, Struct):
            return any(member.may_hold_lists for member in self.below[0])
        return True

    @cached_property
    def raw_values(self) -> int:
        """Return how many undecoded values it holds, at any depth and counting itself."""
        if isinstance(self.value, Raw):
            return 1
        return sum(part.raw_values for column in self.below for part in column)

    def scalars(self) -> Iterator[Scalar]:
        """Yield the scalars that may vary between records of one template: its blanks.

        A map's keys and an instanced struct's type belong to the shape, and so are left out.
        """
        value = self.value
        if isinstance(value, Scalar) and value.end:
            yield value
        type_position = value.shape.type_at if isinstance(value, Struct) else None
        varying_columns = self.below[1:] if isinstance(value, Map) else self.below
        for column in varying_columns:
            for position, part in enumerate(column):
                if position != type_position:
                    yield from part.scalars()


class TemplateRows(ABC):
    """The records that fit a template, read a column at a time.

    A column is named by its `leaf`: the scalar that stands at that place in the sample.
    """

    starts: Sequence[int]  # the byte offset of each record

    @abstractmethod
    def packed(self, leaf: Scalar) -> bytes:
        """Return the bytes that all the records have in the place of the sample's `leaf`."""

    @abstractmethod
    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        """Return the value that each record has in the place of the sample's `leaf`."""

    @abstractmethod
    def is_constant(self, leaf: Scalar) -> bool:
        """Return whether every record has the same value there as the sample's `leaf`."""

    @abstractmethod
    def offsets(self, at: int) -> Sequence[int]:
        """Return each record's offset that matches offset `at`, between the sample's scalars."""


class Template(ABC):
    """Recognises, by their bytes, the records that differ from a sample only in their scalars."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @abstractmethod
    def fits(self, start: int) -> bool:
        """Return whether the record at this byte offset is like the sample."""

    @abstractmethod
    def match(
        self, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[bool], TemplateRows]:
        """Return whether each record in these byte ranges fits, and the rows of those that do."""


class TemplateSource(Source, ABC):
    """A source whose format can make templates. It keeps those that have been made."""

    rows_have_one_size = False  # all the records that fit a template have its sample's length

    def __init__(self, data: bytes, dialect: Hashable) -> None:
        super().__init__(data, dialect)
        self.templates: dict[Hashable, list[Template]] = {}

    @abstractmethod
    def template(self, sample: Sample) -> Template | None:
        """Return a template for the values like this sample, or None if it cannot have one."""
