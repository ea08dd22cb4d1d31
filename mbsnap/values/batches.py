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
        """Hold values taken from inside many alike containers, so they can be processed at once.

        `column` has the values. For each, `owners` has the index of the container that it came
        from, and `positions` where it stands in that container; a single number serves for all.
        `is_key` says that they are the keys of maps.
        """
        self.column = column
        self.owners = owners  # for each value, the index of its container
        self.positions = positions  # where each stands in its owner, or one position for all
        self.is_key = is_key  # they are the keys of maps

    def position(self, index: int) -> int:
        """Return the position that the value at `index` has in its own struct, list or map.

        This object pools values from many containers, and `index` counts through them all. For the
        lists [5, 6] and [7], index 2 is the 7, whose position is 0. The position is needed to work
        out the value's path.
        """
        return self.positions if isinstance(self.positions, int) else self.positions[index]

    @property
    def batches(self) -> SortedBatches:
        """Return this part's values sorted into batches, sets of alike values to process at once.

        A part pools values from many containers, such as one member of many structs. Each entry is
        the indexes of a batch's values in the part, and the batch. A walk over a snapshot goes down
        a level this way.
        """
        column = self.column
        # The values are either unsorted (a Column) or one batch already.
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
        """Return these values as a batch, for code that processes many alike values at once.

        There must be at least one, and all must have one kind, type and set of member names.
        """
        return _Opened(values)

    def __init__(self, sample: Value) -> None:
        """Start a batch: values of one kind and type, which are processed together for speed.

        `sample` is one value that stands for them all in questions about type and member names.
        Subclasses hold the values themselves.
        """
        self.sample = sample  # like each of its values, but for their scalars and lengths
        self._parts: list[Part] | None = None

    @abstractmethod
    def __len__(self) -> int:
        """Return how many values the batch holds."""

    @abstractmethod
    def __getitem__(self, row: int) -> Value:
        """Return the value at index `row`, decoding it if need be.

        A batch holds many values of one type and shape, to be processed together. This is for a
        caller that needs one of them by itself.
        """

    def __iter__(self) -> Iterator[Value]:
        """Yield each value of this batch, a set of values of one type and shape, in order."""
        return map(self.__getitem__, range(len(self)))

    @abstractmethod
    def scalars(self) -> Sequence[Plain]:
        """Return all the batch's values as plain Python numbers, strings and so on, in order.

        They must be scalars. Checking or converting them in bulk is far quicker than one by one.
        """

    def copies(self, rows: Sequence[int]) -> Iterable[Value]:
        """Return the values at the indexes `rows`, for a caller that needs only their content.

        This object holds many values of one type and shape. The results may lack their byte ranges
        in the file, which lets a subclass make them much more quickly than `self[row]` would.
        """
        return map(self.__getitem__, rows)

    @property
    def offsets(self) -> Offsets | None:
        """Return a function from a byte offset in the example value to that offset in every value.

        The example is `sample`, and an edit planned for it can thus be repeated for the whole
        batch. That takes values which share a byte layout, so this base class returns None.
        """
        return None

    @property
    def is_constant(self) -> bool:
        """Return whether all the values are known to be equal, so that checking one is enough.

        This base class cannot tell without reading them, and says False.
        """
        return False

    @property
    def may_hold_lists(self) -> bool:
        """Return False only if it is known that no value in the batch is or contains a list.

        A batch is a set of values of one type and shape. A search for some list, such as that of
        the units' orders, can skip the whole batch on False. This base class cannot tell.
        """
        return True

    def has_scalars_of(self, other: "Batch") -> bool:
        """Return whether this batch and `other` hold the same scalars, in order and bit for bit.

        After an edit, the new file is read back and checked against the old one with this.
        """
        # As text, since == takes 0.0 for -0.0, 1 for True, and no NaN for itself.
        return repr(list(self.scalars())) == repr(list(other.scalars()))

    def below(self, position: int, side: int = -1) -> "Batch":
        """Return the member or item at `position` of every value, as a new batch.

        This reads one member of many structs at once. It works only if all the values have one
        layout (`is_uniform`). `side` matters only for maps: 0 takes a key, and the default a value.
        """
        raise NotImplementedError

    def by_position(self, rows: Sequence[int]) -> list[tuple["Column | Batch", Sequence[int]]]:
        """Regroup some structs, or lists of one length, into their first parts, second, etc.

        This object holds many values of one shape, and `rows` are the indexes of those to regroup.
        A diff can then compare one member of many structs at once. Entry n of the result is a pair:
        a sequence of nth members or items, and for each of `rows`, its index in that sequence.
        """
        columns = _transposed([self[row].columns[0] for row in rows])
        return [(column, range(len(rows))) for column in columns]

    def starts(self) -> Sequence[int]:
        """Return the byte offset in the file at which each of the batch's values starts."""
        return [value.start for value in self]

    def lengths(self) -> Sequence[int]:
        """Return how many members, items or entries each value has. They must be containers.

        Here all are as long as `sample`, the value that stands for them. A subclass whose lists may
        vary overrides this.
        """
        return [len(self.sample.columns[0])] * len(self)

    @property
    def parts(self) -> list[Part]:
        """Return all that lies directly inside the batch's values, for a walk to go down a level.

        Each `Part` pools contents from many of the values: one member of all the structs, or the
        items, keys or values of lists and maps. Scalars have no parts. The result is kept.
        """
        if self._parts is None:
            self._parts = list(self._split()) if self.sample.columns else []
        return self._parts

    def member(self, position: int) -> Part:
        """Return the member at `position` of each struct in this batch, all at once for speed.

        A batch is many structs with the same members. For {"Id": 7, "Hp": 90} and {"Id": 8, "Hp":
        12}, position 1 gives 90 and 12. The `Part` holds those values, and which struct each came
        from.
        """
        return self.parts[position]

    def _split(self) -> Iterator[Part]:
        """Yield the members or items of this batch, many values of one type and shape.

        Each `Part` pools, say, the Health of all the structs, so that a file can be visited in
        bulk. The property `parts` caches the result. This base class yields none, as for scalars. A
        subclass that holds containers overrides it.
        """
        return iter(())


class _Opened(Batch):
    """A batch of values that were read one by one."""

    __slots__ = ("values",)

    def __init__(self, values: Sequence[Value]) -> None:
        """Hold alike values that are already decoded, so that they can be processed as a batch.

        There must be at least one. The first stands for all in questions about type and members.
        """
        super().__init__(values[0])
        self.values = values

    def __len__(self) -> int:
        """Return how many values this batch, a set of alike values handled together, holds."""
        return len(self.values)

    def __getitem__(self, row: int) -> Value:
        """Return the value at index `row`, among these decoded values of one type and shape."""
        return self.values[row]

    def scalars(self) -> Sequence[Plain]:
        """Return the plain Python content of each value, for work in bulk. They must be scalars."""
        return list(map(attrgetter("value"), self.values))

    def lengths(self) -> Sequence[int]:
        """Return how many members, items or entries each of the batch's containers has.

        Lists in one batch may differ in length, so each is measured.
        """
        return [len(value.columns[0]) for value in self.values]

    def _split(self) -> Iterator[Part]:
        """Yield what this batch's structs, lists or maps contain, joined for work in bulk.

        A batch is many values of one type and shape. Each `Part` has contents from several of them,
        or from one long one. Structs give a part for each member, such as every unit's Health.
        Lists give parts of their items, and maps give parts of their keys and then of their values.
        """
        rows = range(len(self.values))
        sides = zip(*(value.columns for value in self.values), strict=True)
        for side, columns in enumerate(sides):
            if isinstance(self.sample, Struct):
                for position, member in enumerate(_transposed(columns)):
                    yield Part(member, rows, position)
            else:
                yield from _pooled(columns, is_key=isinstance(self.sample, Map) and side == 0)


def _transposed(columns: Sequence[Column]) -> Iterator[Column]:
    """Yield a sequence of the first value of each of `columns`, one of their second, and so on.

    Given the members of many alike structs, this gives one sequence per member, to be processed at
    once. The columns must have one length, and no value is decoded.
    """
    codecs, starts, ends = _fields(columns)
    return map(
        Column, zip(*codecs, strict=True), zip(*starts, strict=True), zip(*ends, strict=True)
    )


def _fields(columns: Sequence[Column]) -> list[list[Sequence[Any]]]:
    """Take sequences of undecoded values apart, so that callers can regroup them without decoding.

    The three lists have each sequence's readers (`codecs`), each one's start offsets, and each
    one's end offsets.
    """
    return [list(map(attrgetter(name), columns)) for name in ("codecs", "starts", "ends")]


def _pooled(columns: Sequence[Column], is_key: bool) -> Iterator[Part]:
    """Yield the contents of many lists or maps, with the short ones joined for work in bulk.

    `columns` has the contents of each container, and `is_key` says that these are maps' keys. A
    long one gets a `Part` to itself, and the short ones share one. A part notes which container
    each value came from, and its position there.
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
    """Return the items of all the pieces in one list, to join many short lists' contents."""
    return list(chain.from_iterable(pieces))


class _Table(Batch):
    """A uniform batch: the records that fit a template, or the values at one place inside them.

    Its scalars are read a column at a time, without opening the records.
    """

    __slots__ = ("_read", "node", "rows")
    is_uniform = True

    def __init__(self, node: Sample, rows: TemplateRows, read: Callable[[int], Value]) -> None:
        """Make a batch of one value, such as Health, from each of many structs of one layout.

        `node` is that value in the example struct from which the layout was learned. `rows` reads
        scalars from all the structs in bulk, without parsing them. `read` is the slow way: it
        decodes the value in the struct at one index.
        """
        super().__init__(node.value)
        self.node, self.rows, self._read = node, rows, read

    @staticmethod
    def matched(column: Column, match: TemplateFit) -> "_Table":
        """Return a batch of those values of `column` that were found to share one byte layout.

        `match` says which they are. The batch reads a member of all of them without parsing each.
        """
        # The column will cache this batch, so the batch holds a copy: a cycle would never be freed.
        twin, indexes = Column(column.codecs, column.starts, column.ends), match.indexes
        return _Table(match.sample, match.rows, lambda row: twin[indexes[row]])

    def __len__(self) -> int:
        """Return how many values are in this batch, a set of alike values handled at once.

        It has one value, such as Health, from each of many structs. `rows.starts` has those
        structs' offsets in the file.
        """
        return len(self.rows.starts)

    def __getitem__(self, row: int) -> Value:
        """Decode the batch's value at the index `row` by itself, for a caller that needs just one.

        That is the slow way: the batch can read all of its values' scalars without parsing.
        """
        return self._read(row)

    def scalars(self) -> Sequence[Plain]:
        """Return this batch, many alike scalars such as every unit's Health, as plain data.

        The structs that hold the scalars share a byte layout. So the scalars are decoded all at
        once, and no struct is parsed.
        """
        assert isinstance(self.sample, Scalar)
        return self.rows.scalars(self.sample)

    def copies(self, rows: Sequence[int]) -> Iterable[Value]:
        """Return this batch's values at the indexes `rows`, perhaps without their byte offsets.

        The batch is many values with the byte layout of one example, `sample`. `node` has the
        example's decoded contents. Scalars and lists of integers are built from data that is
        decoded in bulk, which is much quicker than parsing but loses the offsets. Anything else is
        parsed.
        """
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
        """Yield the lists at the indexes `rows`, built from integers decoded in bulk.

        This object holds many lists of integers with one byte layout, and `numbers[row]` has the
        integers of one. Building the lists from those spares parsing each in the file.
        """
        codec, item_codec = self.sample.codec, self.node.below[0][0].value.codec

        def read_items(row: int) -> Column:
            """Parse the list at the index `row`, for a caller that needs its items' byte ranges."""
            return self[row].columns[0]

        for row in rows:
            yield List(Integers(numbers[row], partial(read_items, row), item_codec), codec)

    def by_position(self, rows: Sequence[int]) -> list[tuple[Column | Batch, Sequence[int]]]:
        """Return, for each member or item position, what all these containers hold there.

        This object is a batch: many structs or lists of one layout, processed together. Each result
        is a batch too, so a diff can compare one member of many structs at once. `rows` are the
        indexes of the containers that the caller wants. Cutting a batch down would cost time, so
        each comes whole, paired with `rows`.
        """
        return [(self.below(position), rows) for position in range(len(self.node.below[0]))]

    @property
    def offsets(self) -> Offsets:
        """Return a function from a byte offset in the example value to that offset in every value.

        The batch's values share a byte layout with the example (`sample`), so an edit planned for
        it can thus be repeated for them all.
        """
        return self.rows.offsets

    @property
    def may_hold_lists(self) -> bool:
        """Return whether the values held here may be or contain a list.

        If not, a search for some list, such as that of the commands to units, can skip them all.
        They share one byte layout with a decoded example (`node`), which answers for every one.
        """
        return self.node.may_hold_lists

    def has_scalars_of(self, other: Batch) -> bool:
        """Return whether this batch and `other` hold the same scalars, in order, bit for bit.

        A batch is a set of alike values that are handled at once. An edited file is checked against
        the old one with this. If `other` is a `_Table` too, a batch whose values share a byte
        layout, both give their bytes in bulk and nothing is decoded.
        """
        ours, theirs = self.sample, other.sample
        if isinstance(other, _Table) and isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            return self.rows.packed(ours) == other.rows.packed(theirs)
        return super().has_scalars_of(other)

    def starts(self) -> Sequence[int]:
        """Return the byte offset in the file at which each value starts, without decoding any."""
        return self.rows.offsets(self.sample.start)

    @property
    def is_constant(self) -> bool:
        """Return whether all values in this batch are equal, so that checking one is enough.

        The batch is one value from each of many structs whose bytes are laid out alike. They can
        differ only in their scalars, which `node`, one parsed example, lists.
        """
        return all(map(self.rows.is_constant, self.node.scalars()))

    def below(self, position: int, side: int = -1) -> "_Table":
        """Return the member or item at `position` of each value here, as a new `_Table`.

        A `_Table` holds many values with the same byte layout as one decoded example (`node`). So
        this reaches one member of many structs without parsing any. `side` matters only for maps: 0
        takes a key, and the default a value.
        """
        read = self._read
        return _Table(
            self.node.below[side][position],
            self.rows,
            lambda row: read(row).columns[side][position],
        )

    def member(self, position: int) -> Part:
        """Return the member at `position` of each struct in this batch, all at once for speed.

        A batch is many structs with the same members. The `Part` holds that member's values, and
        which struct each came from. Unlike the base class, this spends no time on the other
        members.
        """
        return Part(self.below(position), range(len(self)), position)

    @property
    def parts(self) -> list[Part]:
        """Return the members or items of this batch's values, to go one level down in bulk.

        A batch is many values of one type and shape. Each `Part` has one member or item from all of
        them, such as every unit's Health. Unlike in the base class, the result is not cached, since
        a file has many such batches.
        """
        return list(self._split())

    def _split(self) -> Iterator[Part]:
        """Yield a `Part` for each member or item, such as the Health of all these structs.

        This batch is many values that share the byte layout of one parsed example (`node`). So even
        lists and maps have one length, and can be split by position as structs are. Code that
        visits a whole file goes one level down in bulk this way.
        """
        rows = range(len(self))
        for side, samples in enumerate(self.node.below):
            is_key = isinstance(self.sample, Map) and side == 0
            for position in range(len(samples)):
                yield Part(self.below(position, side), rows, position, is_key)


def _is_integer(value: Value) -> bool:
    """Return whether a snapshot's value is an integer, which a bool is not.

    A list of only integers can be decoded in bulk.
    """
    return isinstance(value, Scalar) and type(value.value) is int


class Integers(Column):
    """A column of integers that was decoded at once, as a byte array in JSON may be."""

    __slots__ = ("_codec", "_locate", "numbers")

    def __init__(
        self, numbers: Sequence[int], locate: Callable[[], Column], codec: Codec = PLAIN
    ) -> None:
        """Hold a list's items as integers that were decoded at once, which is quick for long lists.

        `locate` parses the same items one by one, and is called only if their byte ranges are
        needed. `codec` is the reader whose type each item is given.
        """
        # The base's slots stay unset, so that a use of one reaches __getattr__.
        self.numbers, self._locate, self._codec = numbers, locate, codec

    def __len__(self) -> int:
        """Return how many integers it holds."""
        return len(self.numbers)

    def __getitem__(self, index: int) -> Value:
        """Return the integer at this position as a snapshot value, without its byte range."""
        return Scalar(self.numbers[index], self._codec)

    def take(self, indexes: Sequence[int]) -> Column:
        """Return a new sequence of just the integers at these positions, to filter or cut a list.

        They lack their byte ranges, since finding those would mean parsing the list item by item.
        """
        return Column.of(map(self.__getitem__, indexes))

    def __getattr__(self, name: str) -> object:
        """Work out on demand an attribute that this list of integers leaves unset for speed.

        For the `name` "batches", that is all the integers as one set, for work in bulk. "codecs",
        "starts" and "ends" are each item's reader and byte range, for which the list is parsed item
        by item (`_locate`), once.
        """
        if name == "batches":
            return [(range(len(self)), _Decoded(self.numbers, self._codec))]
        located = self._locate()
        self.codecs, self.starts, self.ends = located.codecs, located.starts, located.ends
        return getattr(located, name)


class _Decoded(Batch):
    """The one batch that a column of Integers forms."""

    __slots__ = ("_numbers",)

    def __init__(self, numbers: Sequence[int], codec: Codec) -> None:
        """Present integers that are already decoded as a batch, for code that works in bulk.

        There must be at least one. `codec` is the file's reader for such items, and tells what type
        the file records for them.
        """
        super().__init__(Scalar(numbers[0], codec))
        self._numbers = numbers

    def __len__(self) -> int:
        """Return how many integers the batch holds."""
        return len(self._numbers)

    def __getitem__(self, row: int) -> Value:
        """Return item `row` of a list of integers that were decoded all at once.

        The integer is wrapped as a `Scalar`, so that callers can treat it like any value of a
        snapshot. It lacks its byte range in the file.
        """
        return Scalar(self._numbers[row], self.sample.codec)

    def scalars(self) -> Sequence[Plain]:
        """Return all the batch's integers at once, for work in bulk. They are already decoded."""
        return self._numbers


def integers(column: Column) -> Sequence[int]:
    """Return a list's items as Python integers, or an empty sequence if any is something else.

    Diffs and queries use it to handle a list of numbers, such as a byte array, in one go.
    """
    if type(column) is Integers:
        return column.numbers
    numbers = []
    for item in column:
        if type(item) is not Scalar or type(item.value) is not int:
            return ()
        numbers.append(item.value)
    return numbers


def batches_of(column: Column) -> SortedBatches:
    """Sort a container's contents into batches: sets of alike values, to be processed at once.

    Each entry is the positions of a batch's values in `column`, and the batch. Values that share a
    byte layout are batched without being decoded. The result is cached on the column.
    """
    if column.batches is None:
        matches, rest = tabulate(column, MIN_ROWS)
        tables = [(match.indexes, _Table.matched(column, match)) for match in matches]
        column.batches = [*tables, *sort_values(rest, map(column.__getitem__, rest))]
    batches: SortedBatches = column.batches
    return batches


def sort_values(indexes: Iterable[int], values: Iterable[Value]) -> SortedBatches:
    """Sort decoded values into batches: sets of one kind and type, to be processed at once.

    `indexes` has the caller's number for each value. Each entry of the result is the numbers of a
    batch's values and the batch, so that results can be put back in order.
    """
    alike: dict[Hashable, tuple[list[int], list[Value]]] = defaultdict(lambda: ([], []))
    for index, value in zip(indexes, values, strict=True):
        batch_indexes, batch_values = alike[value.batch_key]
        batch_indexes.append(index)
        batch_values.append(value)
    return [
        (batch_indexes, _Opened(batch_values)) for batch_indexes, batch_values in alike.values()
    ]


def are_uniform(column: Column) -> bool:
    """Return whether all the values in `column` share one byte layout.

    The binary reader uses it to confirm that an array's structs are alike, without scanning each.
    Too few values give False. On True, they are cached on the column as one batch, to be read in
    bulk. Unlike `batches_of`, this does not go on to decode those that differ.
    """
    matches, rest = tabulate(column, MIN_ROWS, stop_at_miss=True)
    if len(matches) != 1 or rest:
        return False
    [match] = matches
    column.batches = [(match.indexes, _Table.matched(column, match))]
    return True


def leading_scalars(column: Column, name: str) -> Sequence[Plain]:
    """Return the scalar member `name` of each struct in `column`, without parsing the structs.

    This is the quick way to read the ids in a long list. It works for structs whose bytes are laid
    out alike as far as that member. The result has None for any other, which the caller must parse.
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
    """Return the scalar member `name` of all the structs in `column`, if it is already at hand.

    It is if an earlier pass found that they all share one byte layout, and cached them as a
    `_Table`. Ids can then be read without a new search. Otherwise, or if they have no such scalar,
    return None.
    """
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
    """Return the first `most` lists of a batch of alike values, each cut to its first `most` items.

    A search or a check tries these before it pays for a whole file. A batch of anything but lists
    comes back as it is, and so does any batch when `most` is None.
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
    """Return a batch of structs with very many members as lists of those members' values.

    A walk handles each member of a struct separately, but a list's items in bulk. So an object
    keyed by id, such as {"17": ..., "18": ...}, is far quicker to walk as a list. Return None for
    any other batch.
    """
    sample = batch.sample
    is_wide = isinstance(sample, Struct) and len(sample.names) >= max(LONG_LIST, len(batch))
    if not (is_wide and shortcuts.enabled):
        return None
    return _Opened([List(wide.columns[0], wide.codec, wide.start, wide.end) for wide in batch])


def read_all(batch: Batch, most: int | None = None, depth: int = 1) -> int:
    """Decode everything inside a batch of alike values, and count the values that stay raw bytes.

    Files are decoded lazily, so this is what makes any damage raise an error. With `most`, only
    that many items of each list are read. `depth` is how deeply the batch is nested, and going past
    the limit is an error.
    """
    sample = batch.sample
    if isinstance(sample, Raw):
        return len(batch)
    if depth > MAX_DEPTH and sample.columns:
        raise sample.codec.source.error(batch[0].start, TOO_DEEP)
    # A _Table's values share the byte layout of one example (`node`), which was read in full.
    if isinstance(batch, _Table) and depth + batch.node.height <= MAX_DEPTH:
        return batch.node.raw_values * len(batch)
    # A struct with very many members is quicker to walk as a list.
    parts = beginning(as_entries(batch) or batch, most).parts
    return sum(read_all(below, most, depth + 1) for part in parts for _, below in part.batches)
