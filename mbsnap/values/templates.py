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
    """Return the byte offsets `places` with `by` added to each.

    Given where many alike records start, this finds one member in all of them. A range stays a
    range, which costs nothing.
    """
    if isinstance(places, range):
        return range(places.start + by, places.stop + by, places.step)
    return [offset + by for offset in places] if by else places


class Sample:
    """A value that has been opened all the way down, to make a template from.

    `below` has a list of samples for each of the value's columns.
    """

    def __init__(self, value: Value, below: list[list["Sample"]]) -> None:
        """Hold a value of an example record, from which the byte layout of others is learned.

        `below` has its decoded contents: one list of members or items, or for a map two, the keys
        and the values. It is empty for a scalar.
        """
        self.value = value
        self.below = below

    @staticmethod
    def of(value: Value, room: int) -> "Sample | None":
        """Decode a value all the way down, as the example from which a byte layout is learned.

        Other values with that layout then need no parsing. Return None if it has too many bytes to
        be worth it, or holds more than `room` values at all depths.
        """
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
        """Return how many levels of values are nested inside this example value: 0 for a scalar.

        The limit on nesting is checked with it, once for all the records that share its layout.
        """
        return max((1 + part.height for column in self.below for part in column), default=0)

    @cached_property
    def may_hold_lists(self) -> bool:
        """Return whether this example value is or may contain a list or a map.

        If not, a search for lists can skip all the records that share its layout. Text and bytes
        count, since a list may be encoded in them.
        """
        if isinstance(self.value, Scalar):
            return isinstance(self.value.value, str | bytes)
        if isinstance(self.value, Struct):
            return any(member.may_hold_lists for member in self.below[0])
        return True

    @cached_property
    def raw_values(self) -> int:
        """Return how many values in this example stay undecoded bytes, at any depth, itself too.

        The example stands for many structs with the same byte layout. Each has as many, so a file's
        total can be counted without parsing them.
        """
        if isinstance(self.value, Raw):
            return 1
        return sum(part.raw_values for column in self.below for part in column)

    def scalars(self) -> Iterator[Scalar]:
        """Yield the scalars of this example value that may differ in other values of its layout.

        They become the blanks in a byte pattern that recognises such values without parsing. A
        map's keys and the type that an FInstancedStruct names must match, and so are left out, as
        is a scalar that has no bytes. `self.below` has the example's decoded contents.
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
        """Return one scalar's bytes from all the records that share a byte layout, joined.

        `leaf` is that scalar in the example record from which the layout was learned. Two such
        results can be compared without decoding anything.
        """

    @abstractmethod
    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        """Return one scalar's Python value in each of the records that share a byte layout.

        `leaf` is that scalar in the example record from which the layout was learned. This reads a
        member of them all, such as Health, without parsing any record.
        """

    @abstractmethod
    def is_constant(self, leaf: Scalar) -> bool:
        """Return whether one scalar has the same value in many structs of one byte layout.

        `leaf` is that scalar in the example struct from which the layout was learned. If the value
        never varies, a caller need only check the example.
        """

    @abstractmethod
    def offsets(self, at: int) -> Sequence[int]:
        """Return the file offset that corresponds to `at` in each of many alike structs.

        The structs share the byte layout of one example, and `at` lies in that example. An edit
        planned for it can then be repeated for all. `at` must not lie inside a scalar, since those
        may vary in length.
        """


class Template(ABC):
    """Recognises, by their bytes, the records that differ from a sample only in their scalars."""

    def __init__(self, sample: Sample) -> None:
        """Start a byte pattern that recognises records like `sample`, so they need no parsing.

        `sample` is one record, fully decoded. The others may differ from it only in their scalars.
        """
        self.sample = sample

    @abstractmethod
    def fits(self, start: int) -> bool:
        """Return whether the record at the byte offset `start` matches this byte pattern.

        It does if it differs only in its scalars from the example that the pattern was made from.
        This tells whether the pattern can be used again, before a new one is made.
        """

    @abstractmethod
    def match(
        self, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[bool], TemplateRows]:
        """Test many records against this byte pattern, so that those which match need no parsing.

        `starts` and `ends` are each record's byte range. Return whether each one matches, and an
        object that reads the scalars of all the matching ones in bulk.
        """


class TemplateSource(Source, ABC):
    """A source whose format can make templates. It keeps those that have been made."""

    rows_have_one_size = False  # all the records that fit a template have its sample's length

    def __init__(self, data: bytes, dialect: Hashable) -> None:
        """Hold a file's bytes, with a cache of the byte patterns of its repeated structs.

        `dialect` is whatever else decides what the bytes mean, such as the format's version.
        """
        super().__init__(data, dialect)
        self.templates: dict[Hashable, list[Template]] = {}

    @abstractmethod
    def template(self, sample: Sample) -> Template | None:
        """Return a byte pattern that recognises values laid out like `sample`, a decoded one.

        The sample {"X": 1, "Y": 2} gives {"X": _, "Y": _}. Values that differ from it only in their
        scalars can then be read without parsing. Return None if this format cannot make a pattern
        for the sample.
        """
