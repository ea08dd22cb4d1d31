"""Many values at once, sorted into batches of one kind, type and shape.

Work that is done per batch grows with the number of shapes, and not with the number of values.
"""

from abc import ABC, abstractmethod
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, islice, repeat
from operator import attrgetter, itemgetter, not_, sub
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
from mbsnap.values.names import shape_of
from mbsnap.values.templates import Rows, Sample, Template, TemplateSource

MIN_ROWS = 16  # fewer are quicker to read one by one
LONG_LIST = 128  # one that is sorted by itself, and not with its neighbours' items
FIRST_FEW = 15  # too few for a table, whose template would cost more than it saves
_MOST_VALUES = 56  # in a sample; larger records seldom repeat exactly
_MOST_MISSES = 8  # templates that fit few of a column's records

Sorted = list[tuple[Sequence[int], "Batch"]]  # each batch, after its positions in the column
Offsets = Callable[[int], Sequence[int]]  # where a place in a batch's sample lies in each row


class Part:
    """Some of what lies directly below a batch: one member, or items, keys or values."""

    __slots__ = ("column", "is_key", "owners", "positions")

    def __init__(
        self,
        column: "Column | Batch",
        owners: Sequence[int],
        positions: int | Sequence[int],
        is_key: bool = False,
    ) -> None:
        self.column, self.is_key = column, is_key
        self.owners = owners  # for each value, the row of the batch that holds it
        self.positions = positions

    def position(self, index: int) -> int:
        """Where the value stands in its owner."""
        return self.positions if isinstance(self.positions, int) else self.positions[index]

    @property
    def batches(self) -> Sorted:
        column = self.column
        return batches_of(column) if isinstance(column, Column) else [(self.owners, column)]


class Batch(ABC):
    """Values of one kind, type and shape."""

    __slots__ = ("_parts", "sample")
    is_uniform = False  # whether all that lies below its values is alike too, but for the scalars

    @staticmethod
    def of(values: Sequence[Value]) -> "Batch":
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
        """Of a batch of scalars."""

    def copies(self, rows: Sequence[int]) -> Iterable[Value]:
        """Some of its values, which may not know where they lie."""
        return map(self.__getitem__, rows)

    @property
    def offsets(self) -> Offsets | None:
        """Of a uniform batch."""
        return None

    @property
    def is_constant(self) -> bool:
        """Whether every row is known to hold just what the sample does."""
        return False

    @property
    def may_hold_lists(self) -> bool:
        return True

    def has_scalars_of(self, other: "Batch") -> bool:
        """Row for row and bit for bit."""
        return repr(list(self.scalars())) == repr(list(other.scalars()))

    def below(self, position: int, side: int = -1) -> "Batch":
        """Of a uniform batch: what stands at this position in each value."""
        raise NotImplementedError

    def by_position(self, rows: Sequence[int]) -> list[tuple["Column | Batch", Sequence[int]]]:
        """Of structs, or of lists of one length: what these rows hold first, second and so on."""
        columns = _transposed([self[row].columns[0] for row in rows])
        return [(column, range(len(rows))) for column in columns]

    def starts(self) -> Sequence[int]:
        return [value.start for value in self]

    def lengths(self) -> Sequence[int]:
        """Of a batch of containers."""
        return [len(self.sample.columns[0])] * len(self)

    @property
    def parts(self) -> list[Part]:
        """For structs, one for each member in order."""
        if self._parts is None:
            self._parts = list(self._split()) if self.sample.columns else []
        return self._parts

    def member(self, position: int) -> Part:
        return self.parts[position]

    def _split(self) -> Iterator[Part]:
        return iter(())


class _Opened(Batch):
    """Values that were read one by one."""

    __slots__ = ("values",)

    def __init__(self, values: Sequence[Value]) -> None:
        super().__init__(values[0])
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> Value:
        return self.values[row]

    def scalars(self) -> Sequence[Plain]:
        return list(map(attrgetter("value"), self.values))

    def lengths(self) -> Sequence[int]:
        return [len(value.columns[0]) for value in self.values]

    def _split(self) -> Iterator[Part]:
        rows = range(len(self.values))
        for side, columns in enumerate(zip(*(value.columns for value in self.values), strict=True)):
            if isinstance(self.sample, Struct):
                yield from (Part(one, rows, at) for at, one in enumerate(_transposed(columns)))
            else:
                yield from _joined(columns, isinstance(self.sample, Map) and side == 0)


def _transposed(columns: Sequence[Column]) -> Iterator[Column]:
    return map(Column, *(zip(*field, strict=True) for field in _fields(columns)))


def _fields(columns: Sequence[Column]) -> list[list[Sequence[object]]]:
    return [list(map(attrgetter(name), columns)) for name in ("codecs", "starts", "ends")]


def _joined(columns: Sequence[Column], is_key: bool) -> Iterator[Part]:
    short = []
    for row, size in enumerate(map(len, columns)):
        if size >= LONG_LIST or (size and len(columns) == 1):
            yield Part(columns[row], [row] * size, range(size), is_key)
        elif size:
            short.append(row)
    if short:
        codecs, starts, ends = _fields([columns[row] for row in short])
        sizes = list(map(len, codecs))
        yield Part(
            Column(*(list(chain.from_iterable(field)) for field in (codecs, starts, ends))),  # type: ignore[arg-type]
            list(chain.from_iterable(map(repeat, short, sizes))),
            list(chain.from_iterable(map(range, sizes))),
            is_key,
        )


class _Table(Batch):
    """The rows that fit a template, or the values at one place inside them."""

    __slots__ = ("_read", "node", "rows")
    is_uniform = True

    def __init__(self, node: Sample, rows: Rows, read: Callable[[int], Value]) -> None:
        super().__init__(node.value)
        self.node, self.rows, self._read = node, rows, read

    def __len__(self) -> int:
        return len(self.rows.starts)

    def __getitem__(self, row: int) -> Value:
        return self._read(row)

    def scalars(self) -> Sequence[Plain]:
        assert isinstance(self.sample, Scalar)
        return self.rows.scalars(self.sample)

    def copies(self, rows: Sequence[int]) -> Iterable[Value]:
        if isinstance(sample := self.sample, Scalar) and type(sample.value) is not bytes:
            return map(Scalar, map(self.scalars().__getitem__, rows), repeat(sample.codec))
        items = self.node.below[0] if isinstance(sample, List) else ()
        if items and all(type(getattr(one.value, "value", None)) is int for one in items):
            columns = [self.below(position).scalars() for position in range(len(items))]
            if set(map(type, chain(*columns))) == {int}:
                return self._integer_lists(list(zip(*columns, strict=True)), rows)
        return super().copies(rows)

    def _integer_lists(self, numbers: list[Any], rows: Sequence[int]) -> Iterator[Value]:
        codec, item_codec = self.sample.codec, self.node.below[0][0].value.codec

        def located(row: int) -> Column:
            return self[row].columns[0]

        for row in rows:
            yield List(Integers(numbers[row], partial(located, row), item_codec), codec)

    def by_position(self, rows: Sequence[int]) -> list[tuple[Column | Batch, Sequence[int]]]:
        return [(self.below(position), rows) for position in range(len(self.node.below[0]))]

    @property
    def offsets(self) -> Offsets:
        return self.rows.offsets

    @property
    def may_hold_lists(self) -> bool:
        return self.node.has_lists

    def has_scalars_of(self, other: Batch) -> bool:
        ours, theirs = self.sample, other.sample
        if isinstance(other, _Table) and isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            return self.rows.packed(ours) == other.rows.packed(theirs)
        return super().has_scalars_of(other)

    def starts(self) -> Sequence[int]:
        return self.rows.offsets(self.sample.start)

    @property
    def is_constant(self) -> bool:
        return all(map(self.rows.is_constant, self.node.scalars()))

    def below(self, position: int, side: int = -1) -> "_Table":
        read = self._read
        return _Table(
            self.node.below[side][position],
            self.rows,
            lambda row: read(row).columns[side][position],
        )

    def member(self, position: int) -> Part:
        return Part(self.below(position), range(len(self)), position)

    @property
    def parts(self) -> list[Part]:
        return list(self._split())  # made afresh, since a file has many tables

    def _split(self) -> Iterator[Part]:
        rows = range(len(self))
        for side, samples in enumerate(self.node.below):
            is_key = isinstance(self.sample, Map) and side == 0
            for position in range(len(samples)):
                yield Part(self.below(position, side), rows, position, is_key)


class Integers(Column):
    """A list of integers that was decoded at once, as a byte array in JSON may be."""

    __slots__ = ("_codec", "_locate", "numbers")

    def __init__(
        self, numbers: Sequence[int], locate: Callable[[], Column], codec: Codec = PLAIN
    ) -> None:
        self.numbers, self._locate, self._codec = numbers, locate, codec

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Value:
        return Scalar(self.numbers[index], self._codec)

    def take(self, indexes: Sequence[int]) -> Column:
        return Column.of(map(self.__getitem__, indexes))

    def __getattr__(self, name: str) -> object:
        """Where each number lies is worked out only if that is asked."""
        if name == "batches":
            return [(range(len(self)), _Decoded(self.numbers, self._codec))]
        located = self._locate()
        self.codecs, self.starts, self.ends = located.codecs, located.starts, located.ends
        return getattr(located, name)


class _Decoded(Batch):
    __slots__ = ("_numbers",)

    def __init__(self, numbers: Sequence[int], codec: Codec) -> None:
        super().__init__(Scalar(numbers[0], codec))
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, row: int) -> Value:
        return Scalar(self._numbers[row], self.sample.codec)

    def scalars(self) -> Sequence[Plain]:
        return self._numbers


def integers(column: Column) -> Sequence[int]:
    """Its values, if each is an integer, or else none."""
    if type(column) is Integers:
        return column.numbers
    numbers = []
    for item in column:
        if type(item) is not Scalar or type(item.value) is not int:
            return ()
        numbers.append(item.value)
    return numbers


def batches_of(column: Column) -> Sorted:
    if column.batches is None:
        tables, rest = _tabulate(column)
        column.batches = [*tables, *sort_values(rest, map(column.__getitem__, rest))]
    batches: Sorted = column.batches
    return batches


def sort_values(indexes: Iterable[int], values: Iterable[Value]) -> Sorted:
    alike: dict[Hashable, tuple[list[int], list[Value]]] = defaultdict(lambda: ([], []))
    for index, value in zip(indexes, values, strict=True):
        rows, members = alike[value.batch_key]
        rows.append(index)
        members.append(value)
    return [(rows, _Opened(members)) for rows, members in alike.values()]


def are_uniform(column: Column) -> bool:
    """Whether the column is one uniform batch. When it is not, no value is read to find out."""
    tables, rest = _tabulate(column, most_misses=0)
    if is_one := len(tables) == 1 and not rest:
        column.batches = tables
    return is_one


def leading_scalars(column: Column, name: str) -> Sequence[Plain]:
    """One member of each record, from the bytes up to it. None where that does not settle it."""
    known = column.batches[0][1] if column.batches and len(column.batches) == 1 else None
    if isinstance(known, _Table) and isinstance(known.sample, Struct):
        position = known.sample.shape.find(name)
        if position is not None and isinstance((member := known.below(position)).sample, Scalar):
            return member.scalars()
    found: list[Plain] = [None] * len(column)
    for indexes, table in _tabulate(column, up_to=name)[0]:
        scalars = table.below(-1).scalars()
        if len(scalars) == len(found):
            return scalars
        for index, scalar in zip(indexes, scalars, strict=True):
            found[index] = scalar
    return found


def _tabulate(
    column: Column, up_to: str | None = None, most_misses: int = _MOST_MISSES
) -> tuple[list[tuple[Sequence[int], _Table]], Sequence[int]]:
    """The tables among the column's values, and the positions of the other values."""
    source = column.codecs[0].source if len(column) >= MIN_ROWS else None
    if not (isinstance(source, TemplateSource) and shortcuts.enabled):
        return [], range(len(column))
    tables: list[tuple[Sequence[int], _Table]] = []
    others: list[int] = []
    misses: Counter[Codec] = Counter()
    for key, rest in _candidates(column, up_to, source.rows_have_one_size and not up_to):
        codec = column.codecs[rest[0]]
        while len(rest) >= MIN_ROWS and codec.source is source and misses[codec] <= most_misses:
            template = _template(source, column, rest, key, up_to)
            fits, rows = template.match(*_bounds(column, rest)) if template else ((), None)
            count = len(rows.starts) if rows else 0
            if count < max(MIN_ROWS, len(rest) // 32) or (count < len(rest) and not most_misses):
                misses[codec] += 1
            if not (template and rows and count >= MIN_ROWS):
                others.append(rest[0])
                rest = rest[1:]
                continue
            indexes = rest if count == len(rest) else list(compress(rest, fits))
            rest = () if count == len(rest) else list(compress(rest, map(not_, fits)))
            tables.append((indexes, _Table(template.sample, rows, _reader(column, indexes))))
        others += rest
    return tables, sorted(others)


def _reader(column: Column, indexes: Sequence[int]) -> Callable[[int], Value]:
    twin = Column(column.codecs, column.starts, column.ends)  # the column itself would make a cycle
    return lambda row: twin[indexes[row]]


def _bounds(column: Column, indexes: Sequence[int]) -> list[Sequence[int]]:
    bounds = [column.starts, column.ends]
    if len(indexes) == len(column):
        return bounds
    return [array("q", itemgetter(*indexes)(side)) for side in bounds]


def _candidates(
    column: Column, up_to: str | None, by_size: bool
) -> list[tuple[Hashable, Sequence[int]]]:
    """The positions of the values that may fit one template, the most numerous first."""
    codecs, starts, ends = column.codecs, column.starts, column.ends
    if len(set(codecs)) == 1 and (not by_size or isinstance(starts, range)):
        return [((codecs[0], ends[0] - starts[0] if by_size else up_to), range(len(column)))]
    found: dict[Hashable, list[int]] = defaultdict(list)
    sizes: Iterable[object] = map(sub, ends, starts) if by_size else repeat(up_to)
    for index, key in enumerate(zip(codecs, sizes, strict=False)):
        found[key].append(index)
    return sorted(found.items(), key=lambda pair: -len(pair[1]))


def _template(
    source: TemplateSource, column: Column, rows: Sequence[int], key: Hashable, up_to: str | None
) -> Template | None:
    """One that fits the first of these values: a known one, or else one made from it."""
    index, known = rows[0], source.templates.setdefault(key, [])
    if template := next((one for one in known if one.fits(column.starts[index])), None):
        return template
    value = _head(column[index], up_to) if up_to else column[index]
    # Each walk visits all of a sample's values, so many short, wide tables are a loss.
    room = min(_MOST_VALUES, len(rows) // 4) if len(rows) * 32 < len(column) else _MOST_VALUES
    # An optional starts after its own bytes do, and so cannot stand for them.
    sample = Sample.of(value, room) if value and value.start == column.starts[index] else None
    if template := source.template(sample) if sample else None:
        known.append(template)
    return template


def _head(record: Value, name: str) -> Struct | None:
    """The record as far as that member, which must be a scalar."""
    if not isinstance(record, Struct) or (position := record.shape.find(name)) is None:
        return None
    members, shape = record.values.take(range(position + 1)), shape_of(record.names[: position + 1])
    if not isinstance(last := members[position], Scalar) or last.end < max(members.ends):
        return None
    return Struct(shape, members, record.codec, record.start, last.end)


def beginning(batch: Batch, most: int | None) -> Batch:
    """Lists cut down to a few of a few items, which settle most questions that one example can."""
    if most is None or not isinstance(batch.sample, List):
        return batch
    lists = []
    for whole in islice(batch, most):
        items = whole.columns[0].take(range(min(most, len(whole.columns[0]))))
        lists.append(List(items, whole.codec, whole.start, whole.end))
    return _Opened(lists)


def as_entries(batch: Batch) -> Batch | None:
    """Wide structs as lists of their values: an object keyed by id then makes a few batches."""
    sample = batch.sample
    is_wide = isinstance(sample, Struct) and len(sample.names) >= max(LONG_LIST, len(batch))
    if not (is_wide and shortcuts.enabled):
        return None
    return _Opened([List(one.columns[0], one.codec, one.start, one.end) for one in batch])


def check(batch: Batch, most: int | None = None, depth: int = 1) -> int:
    """Read every byte below the batch, so that any damage shows. Gives the number of raw values.

    With `most`, only that many items of each list are read.
    """
    sample = batch.sample
    if isinstance(sample, Raw):
        return len(batch)
    if depth > MAX_DEPTH and sample.columns:
        raise sample.codec.source.error(batch[0].start, TOO_DEEP)
    if isinstance(batch, _Table) and depth + batch.node.height <= MAX_DEPTH:
        return batch.node.raw_values * len(batch)
    parts = beginning(as_entries(batch) or batch, most).parts
    return sum(check(below, most, depth + 1) for part in parts for _, below in part.batches)
