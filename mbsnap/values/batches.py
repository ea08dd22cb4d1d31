"""Many values at once, sorted into batches of one kind, type and shape.

Work that is done per batch grows with the number of shapes, and not with the number of values.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any

from mbsnap import shortcuts
from mbsnap.values.model import (
    MAX_DEPTH,
    PLAIN,
    TOO_DEEP,
    Codec,
    Column,
    List,
    Map,
    Plain,
    Raw,
    Scalar,
    Struct,
    Value,
)
from mbsnap.values.tabulation import TemplateFit, tabulate
from mbsnap.values.templates import Sample, TemplateRows

MIN_ROWS = 16  # in a table; fewer values are quicker to read one by one
LONG_LIST = 128  # items, from which a list is sorted by itself and not with its neighbours' items
FIRST_FEW = 15  # items to glance at: too few for a table, whose template would cost time

SortedBatches = list[tuple[Sequence[int], "Batch"]]  # each batch, after its positions in the column
Offsets = Callable[[int], Sequence[int]]  # where a place in a batch's sample lies in each row


class Part:
    """Some of what lies directly below a batch: one member, or items, keys or values.

    Below a batch of the lists `[5, 6]` and `[7]` lies a part with the column 5, 6, 7. Its owners
    are 0, 0, 1, and its positions 0, 1, 0.
    """

    __slots__ = ("column", "is_key", "owners", "positions")

    def __init__(
        self,
        column: "Column | Batch",
        owners: Sequence[int],
        positions: int | Sequence[int],
        is_key: bool = False,
    ) -> None:
        self.column = column
        self.owners = owners  # for each value, the row of the batch that holds it
        self.positions = positions  # where each stands in its owner, or one position for all
        self.is_key = is_key  # they are the keys of maps

    def position(self, index: int) -> int:
        """Return where the part's value at `index` stands in the container that holds it."""
        return self.positions if isinstance(self.positions, int) else self.positions[index]

    @property
    def batches(self) -> SortedBatches:
        """Return the part's values sorted into batches, each after its indexes in the part."""
        column = self.column
        return batches_of(column) if isinstance(column, Column) else [(self.owners, column)]


class Batch(ABC):
    """Values of one kind, type and shape, which can be processed together. Each is a row.

    Of `[{"Id": 7, "Health": 90.5}, {"Id": 8, "Health": 12.0}, {"Id": 9}]`, the first two items
    form one batch and the third another. The first batch's `sample` shows the members that all its
    rows have, and `member(1)` gives 90.5 and 12.0 at once.

    A Column is what one container holds, alike or not. A batch is never empty, and its values may
    come from many containers. It knows neither their paths nor their declared type: a Group does.
    """

    __slots__ = ("_parts", "sample")
    is_uniform = False  # whether all that lies below its values is alike too, but for the scalars

    @staticmethod
    def of(values: Sequence[Value]) -> "Batch":
        """Return a batch of these values. There must be at least one, and they must be alike."""
        return _Opened(values)

    def __init__(self, sample: Value) -> None:
        self.sample = sample  # like each of its values, but for their scalars and lengths
        self._parts: list[Part] | None = None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, row: int) -> Value: ...

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    @abstractmethod
    def scalars(self) -> Sequence[Plain]:
        """Return each row's Python value. This must be a batch of scalars."""

    def copies(self, rows: Sequence[int]) -> Iterable[Value]:
        """Return the values of these rows, for a caller that does not need their byte ranges.

        That can be much quicker than indexing the batch.
        """
        return map(self.__getitem__, rows)

    @property
    def offsets(self) -> Offsets | None:
        """Return a function from an offset in the sample to that in each row, if it is uniform."""
        return None

    @property
    def is_constant(self) -> bool:
        """Return whether every row is known to hold just what the sample does."""
        return False

    @property
    def may_hold_lists(self) -> bool:
        """Return False if it is known that no row is or holds a list, so a search can skip it."""
        return True

    def has_scalars_of(self, other: "Batch") -> bool:
        """Return whether two batches of scalars are the same, row for row and bit for bit."""
        # As text, since == takes 0.0 for -0.0, 1 for True, and no NaN for itself.
        return repr(list(self.scalars())) == repr(list(other.scalars()))

    def below(self, position: int, side: int = -1) -> "Batch":
        """Return the batch of what stands at this position in each row. This must be uniform.

        `side` picks one of each value's columns. It matters only for maps, where 0 is the keys.
        """
        raise NotImplementedError

    def by_position(self, rows: Sequence[int]) -> list[tuple["Column | Batch", Sequence[int]]]:
        """Return what these rows hold first, second and so on.

        The rows are structs, or lists of one length. For each position, the result has some values
        and the indexes among them that belong to `rows`.
        """
        columns = _transposed([self[row].columns[0] for row in rows])
        return [(column, range(len(rows))) for column in columns]

    def starts(self) -> Sequence[int]:
        """Return the byte offset at which each row starts."""
        return [value.start for value in self]

    def lengths(self) -> Sequence[int]:
        """Return how many members, items or entries each row has. The rows must be containers."""
        return [len(self.sample.columns[0])] * len(self)

    @property
    def parts(self) -> list[Part]:
        """Return all that lies directly below the rows. Structs have a part for each member."""
        if self._parts is None:
            self._parts = list(self._split()) if self.sample.columns else []
        return self._parts

    def member(self, position: int) -> Part:
        """Return the member at this position in each row. The rows must be structs."""
        return self.parts[position]

    def _split(self) -> Iterator[Part]:
        """Yield the parts below the rows. A subclass that can hold containers overrides this."""
        return iter(())


class _Opened(Batch):
    """A batch of values that were read one by one."""

    __slots__ = ("values",)

    def __init__(self, values: Sequence[Value]) -> None:
        super().__init__(values[0])
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> Value:
        return self.values[row]

    def scalars(self) -> Sequence[Plain]:
        """Return the Python value inside each row's Scalar."""
        return list(map(attrgetter("value"), self.values))

    def lengths(self) -> Sequence[int]:
        """Return each container's own length, since these need not match the sample's."""
        return [len(value.columns[0]) for value in self.values]

    def _split(self) -> Iterator[Part]:
        """Yield a part for each member of structs, or the pooled contents of lists and maps."""
        rows = range(len(self.values))
        sides = zip(*(value.columns for value in self.values), strict=True)
        for side, columns in enumerate(sides):
            if isinstance(self.sample, Struct):
                for position, member in enumerate(_transposed(columns)):
                    yield Part(member, rows, position)
            else:
                yield from _pooled(columns, is_key=isinstance(self.sample, Map) and side == 0)


def _transposed(columns: Sequence[Column]) -> Iterator[Column]:
    """Yield a column of the first value of each of these, one of their second, and so on."""
    codecs, starts, ends = _fields(columns)
    return map(
        Column, zip(*codecs, strict=True), zip(*starts, strict=True), zip(*ends, strict=True)
    )


def _fields(columns: Sequence[Column]) -> list[list[Sequence[Any]]]:
    """Return three lists: each column's codecs, each one's starts, and each one's ends."""
    return [list(map(attrgetter(name), columns)) for name in ("codecs", "starts", "ends")]


def _pooled(columns: Sequence[Column], is_key: bool) -> Iterator[Part]:
    """Yield the contents of lists or maps, given one column for each row of their batch.

    A long column is a part by itself. The short ones share a part, so that their values form a few
    large batches. `is_key` says that the columns are the keys of maps.
    """
    short_rows = []
    for row, size in enumerate(map(len, columns)):
        if size >= LONG_LIST or (size and len(columns) == 1):
            yield Part(columns[row], [row] * size, range(size), is_key)
        elif size:
            short_rows.append(row)
    if short_rows:
        codecs, starts, ends = _fields([columns[row] for row in short_rows])
        sizes = list(map(len, codecs))
        yield Part(
            column=Column(_flat(codecs), _flat(starts), _flat(ends)),
            owners=_flat(map(repeat, short_rows, sizes)),
            positions=_flat(map(range, sizes)),
            is_key=is_key,
        )


def _flat(pieces: Iterable[Iterable[Any]]) -> list[Any]:
    """Return the items of all the pieces, in one list."""
    return list(chain.from_iterable(pieces))


class _Table(Batch):
    """A uniform batch: the records that fit a template, or the values at one place inside them.

    Its scalars are read a column at a time, without opening the records.
    """

    __slots__ = ("_read", "node", "rows")
    is_uniform = True

    def __init__(self, node: Sample, rows: TemplateRows, read: Callable[[int], Value]) -> None:
        """Stand for one `node` of the template's sample. `read` opens that value in one row."""
        super().__init__(node.value)
        self.node, self.rows, self._read = node, rows, read

    @staticmethod
    def matched(column: Column, match: TemplateFit) -> "_Table":
        """Return the table of those records in the column that fit one template."""
        # The column will hold this table, so the table holds a twin: a cycle would never be freed.
        twin, indexes = Column(column.codecs, column.starts, column.ends), match.indexes
        return _Table(match.sample, match.rows, lambda row: twin[indexes[row]])

    def __len__(self) -> int:
        return len(self.rows.starts)

    def __getitem__(self, row: int) -> Value:
        return self._read(row)

    def scalars(self) -> Sequence[Plain]:
        """Return each row's Python value, decoded as one column."""
        assert isinstance(self.sample, Scalar)
        return self.rows.scalars(self.sample)

    def copies(self, rows: Sequence[int]) -> Iterable[Value]:
        """Return these rows' values. Scalars and integer lists are built without opening a row."""
        sample = self.sample
        if isinstance(sample, Scalar) and type(sample.value) is not bytes:
            return map(Scalar, map(self.scalars().__getitem__, rows), repeat(sample.codec))
        items = self.node.below[0] if isinstance(sample, List) else ()
        if items and all(_is_integer(item.value) for item in items):
            columns = [self.below(position).scalars() for position in range(len(items))]
            if set(map(type, chain(*columns))) == {int}:  # in the other rows too
                return self._integer_lists(list(zip(*columns, strict=True)), rows)
        return super().copies(rows)

    def _integer_lists(self, numbers: list[Any], rows: Sequence[int]) -> Iterator[Value]:
        """Yield a List for each of these rows, where `numbers[row]` is that row's integers."""
        codec, item_codec = self.sample.codec, self.node.below[0][0].value.codec

        def read_items(row: int) -> Column:
            """Return the row's items as read from the file, with their byte ranges."""
            return self[row].columns[0]

        for row in rows:
            yield List(Integers(numbers[row], partial(read_items, row), item_codec), codec)

    def by_position(self, rows: Sequence[int]) -> list[tuple[Column | Batch, Sequence[int]]]:
        """Return the whole table below each position, with `rows` to pick from it."""
        return [(self.below(position), rows) for position in range(len(self.node.below[0]))]

    @property
    def offsets(self) -> Offsets:
        """Return a function from a byte offset in the sample to the matching one in each row."""
        return self.rows.offsets

    @property
    def may_hold_lists(self) -> bool:
        """Return whether the sample may hold a list, which in a table speaks for every row."""
        return self.node.may_hold_lists

    def has_scalars_of(self, other: Batch) -> bool:
        """Return whether two batches of scalars are the same. Two tables compare their bytes."""
        ours, theirs = self.sample, other.sample
        if isinstance(other, _Table) and isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            return self.rows.packed(ours) == other.rows.packed(theirs)
        return super().has_scalars_of(other)

    def starts(self) -> Sequence[int]:
        """Return the byte offset at which each row starts, without opening any."""
        return self.rows.offsets(self.sample.start)

    @property
    def is_constant(self) -> bool:
        """Return whether each scalar of the sample has the same value in every row."""
        return all(map(self.rows.is_constant, self.node.scalars()))

    def below(self, position: int, side: int = -1) -> "_Table":
        """Return the table of what stands at this position in each row. Side 0 is a map's keys."""
        read = self._read
        return _Table(
            self.node.below[side][position],
            self.rows,
            lambda row: read(row).columns[side][position],
        )

    def member(self, position: int) -> Part:
        """Return the member at this position in each row, without making the other parts."""
        return Part(self.below(position), range(len(self)), position)

    @property
    def parts(self) -> list[Part]:
        """Return all that lies directly below the rows. It is not kept: a file has many tables."""
        return list(self._split())

    def _split(self) -> Iterator[Part]:
        """Yield a part for each position in the sample, since even a table's lists are alike."""
        rows = range(len(self))
        for side, samples in enumerate(self.node.below):
            is_key = isinstance(self.sample, Map) and side == 0
            for position in range(len(samples)):
                yield Part(self.below(position, side), rows, position, is_key)


def _is_integer(value: Value) -> bool:
    """Return whether the value is an integer, which a bool is not."""
    return isinstance(value, Scalar) and type(value.value) is int


class Integers(Column):
    """A column of integers that was decoded at once, as a byte array in JSON may be."""

    __slots__ = ("_codec", "_locate", "numbers")

    def __init__(
        self, numbers: Sequence[int], locate: Callable[[], Column], codec: Codec = PLAIN
    ) -> None:
        """Hold the numbers. `locate` reads them the slow way, if their byte ranges are needed."""
        # The base's slots stay unset, so that a use of one reaches __getattr__.
        self.numbers, self._locate, self._codec = numbers, locate, codec

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Value:
        return Scalar(self.numbers[index], self._codec)

    def take(self, indexes: Sequence[int]) -> Column:
        """Return a column of the integers at these positions, without their byte ranges."""
        return Column.of(map(self.__getitem__, indexes))

    def __getattr__(self, name: str) -> object:
        """Return `batches`, `codecs`, `starts` or `ends`, which are worked out only on demand."""
        if name == "batches":
            return [(range(len(self)), _Decoded(self.numbers, self._codec))]
        located = self._locate()
        self.codecs, self.starts, self.ends = located.codecs, located.starts, located.ends
        return getattr(located, name)


class _Decoded(Batch):
    """The one batch that a column of Integers forms."""

    __slots__ = ("_numbers",)

    def __init__(self, numbers: Sequence[int], codec: Codec) -> None:
        super().__init__(Scalar(numbers[0], codec))
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, row: int) -> Value:
        return Scalar(self._numbers[row], self.sample.codec)

    def scalars(self) -> Sequence[Plain]:
        """Return the integers, which are already decoded."""
        return self._numbers


def integers(column: Column) -> Sequence[int]:
    """Return the column's values if every one is an integer, or else an empty sequence."""
    if type(column) is Integers:
        return column.numbers
    numbers = []
    for item in column:
        if type(item) is not Scalar or type(item.value) is not int:
            return ()
        numbers.append(item.value)
    return numbers


def batches_of(column: Column) -> SortedBatches:
    """Return the column's values sorted into batches, each after its positions in the column.

    Records that fit a template form tables, and the others are read. The column keeps the result.
    """
    if column.batches is None:
        matches, rest = tabulate(column, MIN_ROWS)
        tables = [(match.indexes, _Table.matched(column, match)) for match in matches]
        column.batches = [*tables, *sort_values(rest, map(column.__getitem__, rest))]
    batches: SortedBatches = column.batches
    return batches


def sort_values(indexes: Iterable[int], values: Iterable[Value]) -> SortedBatches:
    """Return these values sorted into batches, each after the `indexes` that its values have."""
    alike: dict[Hashable, tuple[list[int], list[Value]]] = defaultdict(lambda: ([], []))
    for index, value in zip(indexes, values, strict=True):
        batch_indexes, batch_values = alike[value.batch_key]
        batch_indexes.append(index)
        batch_values.append(value)
    return [
        (batch_indexes, _Opened(batch_values)) for batch_indexes, batch_values in alike.values()
    ]


def are_uniform(column: Column) -> bool:
    """Return whether all the column's values fit one template. If so, it keeps that batch.

    Unlike `batches_of`, this does not go on to read the values that do not fit.
    """
    matches, rest = tabulate(column, MIN_ROWS, stop_at_miss=True)
    if len(matches) != 1 or rest:
        return False
    [match] = matches
    column.batches = [(match.indexes, _Table.matched(column, match))]
    return True


def leading_scalars(column: Column, name: str) -> Sequence[Plain]:
    """Return the scalar member of this name in each record, such as its id, without opening them.

    Records need only be alike as far as that member. The result has None for each record where
    that does not settle it, and the caller must read those.
    """
    if (known := _tabled_member(column, name)) is not None:
        return known.scalars()
    results: list[Plain] = [None] * len(column)
    matches, _ = tabulate(column, MIN_ROWS, up_to=name)
    for match in matches:
        scalars = _Table.matched(column, match).below(-1).scalars()
        if len(scalars) == len(results):
            return scalars
        for index, scalar in zip(match.indexes, scalars, strict=True):
            results[index] = scalar
    return results


def _tabled_member(column: Column, name: str) -> Batch | None:
    """Return the scalar member of this name, if the column is already one table, or else None."""
    if not column.batches or len(column.batches) != 1:
        return None
    [(_, table)] = column.batches
    if not (isinstance(table, _Table) and isinstance(table.sample, Struct)):
        return None
    position = table.sample.shape.find(name)
    if position is None:
        return None
    member = table.below(position)
    return member if isinstance(member.sample, Scalar) else None


def beginning(batch: Batch, most: int | None) -> Batch:
    """Return the first `most` lists of a batch, each cut down to its first `most` items.

    These settle most questions that one example can. A batch of anything but lists comes back as
    it is, and so does any batch when `most` is None.
    """
    if most is None or not isinstance(batch.sample, List):
        return batch
    lists = []
    for whole in islice(batch, most):
        items = whole.columns[0]
        first_items = items.take(range(min(most, len(items))))
        lists.append(List(first_items, whole.codec, whole.start, whole.end))
    return _Opened(lists)


def as_entries(batch: Batch) -> Batch | None:
    """Return a batch of wide structs as lists of their members' values, or None for any other.

    An object keyed by id, such as {"17": ..., "18": ...}, would make a batch for each member. As a
    list, it makes a few.
    """
    sample = batch.sample
    is_wide = isinstance(sample, Struct) and len(sample.names) >= max(LONG_LIST, len(batch))
    if not (is_wide and shortcuts.enabled):
        return None
    return _Opened([List(wide.columns[0], wide.codec, wide.start, wide.end) for wide in batch])


def read_all(batch: Batch, most: int | None = None, depth: int = 1) -> int:
    """Read every byte below the batch, so that any damage shows. Return how many values are raw.

    With `most`, only that many items of each list are read. `depth` is how deeply the batch is
    nested, and going past the limit is an error.
    """
    sample = batch.sample
    if isinstance(sample, Raw):
        return len(batch)
    if depth > MAX_DEPTH and sample.columns:
        raise sample.codec.source.error(batch[0].start, TOO_DEEP)
    if isinstance(batch, _Table) and depth + batch.node.height <= MAX_DEPTH:
        return batch.node.raw_values * len(batch)  # its sample was read in full, and each row fits
    parts = beginning(as_entries(batch) or batch, most).parts
    return sum(read_all(below, most, depth + 1) for part in parts for _, below in part.batches)
