"""Private to batches and the formats: records that are alike are recognised by their bytes.

One record, the sample, is opened in full. Another that has the same bytes around its scalars has
the same members, order and types, so it needs no parsing, and its scalars are read as columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from mbsnap.values.model import Map, Plain, Raw, Scalar, Source, Struct, Value

_MOST_BYTES = 8192  # in a sample


def shifted(places: Sequence[int], by: int) -> Sequence[int]:
    if isinstance(places, range):
        return range(places.start + by, places.stop + by, places.step)
    return [at + by for at in places] if by else places


class Sample:
    """A value with all that lies below it: a list of samples for each of its columns."""

    def __init__(self, value: Value, below: list[list["Sample"]]) -> None:
        self.value, self.below = value, below

    @staticmethod
    def of(value: Value, room: int) -> "Sample | None":
        """None when the value is too large, or holds more than `room` others."""
        root = Sample(value, [])
        waiting = [root]
        while waiting and value.end - value.start <= _MOST_BYTES:
            sample = waiting.pop()
            if (room := room - sum(map(len, sample.value.columns))) < 0:
                return None
            for column in sample.value.columns:
                sample.below.append([Sample(part, []) for part in column])
                waiting += sample.below[-1]
        return None if waiting else root

    @cached_property
    def height(self) -> int:
        return max((1 + part.height for column in self.below for part in column), default=0)

    @cached_property
    def has_lists(self) -> bool:
        """Or text or bytes, which may hold one."""
        if isinstance(self.value, Scalar):
            return isinstance(self.value.value, str | bytes)
        return not isinstance(self.value, Struct) or any(one.has_lists for one in self.below[0])

    @cached_property
    def raw_values(self) -> int:
        below = sum(part.raw_values for column in self.below for part in column)
        return 1 if isinstance(self.value, Raw) else below

    def scalars(self) -> Iterator[Scalar]:
        """Those that may vary. A map's keys and an instanced struct's type belong to its shape."""
        value = self.value
        if isinstance(value, Scalar) and value.end:
            yield value
        fixed = value.shape.type_at if isinstance(value, Struct) else None
        for column in self.below[1:] if isinstance(value, Map) else self.below:
            for position, part in enumerate(column):
                if position != fixed:
                    yield from part.scalars()


class Rows(ABC):
    """The records that fit a template. A scalar of the sample stands for its column."""

    starts: Sequence[int]

    @abstractmethod
    def packed(self, leaf: Scalar) -> bytes:
        """The column's bytes."""

    @abstractmethod
    def scalars(self, leaf: Scalar) -> Sequence[Plain]: ...

    @abstractmethod
    def is_constant(self, leaf: Scalar) -> bool:
        """Whether the column holds only the sample's value."""

    @abstractmethod
    def offsets(self, at: int) -> Sequence[int]:
        """Where a place between the sample's scalars lies in each row."""


class Template(ABC):
    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @abstractmethod
    def fits(self, start: int) -> bool: ...

    @abstractmethod
    def match(self, starts: Sequence[int], ends: Sequence[int]) -> tuple[Sequence[bool], Rows]:
        """Whether each record fits, and those that do."""


class TemplateSource(Source, ABC):
    rows_have_one_size = False

    def __init__(self, data: bytes, dialect: Hashable) -> None:
        super().__init__(data, dialect)
        self.templates: dict[Hashable, list[Template]] = {}

    @abstractmethod
    def template(self, sample: Sample) -> Template | None:
        """What recognises the values that differ from this one only in their scalars."""
