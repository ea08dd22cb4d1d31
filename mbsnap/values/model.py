"""The five kinds of value. Each knows its recorded type and its bytes.

A container holds only where its parts lie. A part is read when it is asked for, one level deep.
"""

import struct
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from mbsnap import shortcuts
from mbsnap.errors import MbsnapError
from mbsnap.values import paths
from mbsnap.values.names import Shape, shape_of
from mbsnap.values.wire import UNRECORDED, WireForm, WireType

MAX_DEPTH = 128
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels; the file is probably damaged"
MAX_RECORDS = 20_000_000
TOO_MANY = f"it holds more than the limit of {MAX_RECORDS:,} records; split it"

RECORDED = 2  # the authority of a source that records types

_WORTH_KEEPING = 16384  # bytes; a smaller value is quicker to read again than to hold
_MOST_STEPS_IN_ERROR = 12  # a damaged file may seem to nest without end
_FLOAT32 = struct.Struct("<f")

Plain = None | bool | int | float | str | bytes
Pair = tuple[int, int]


class Origin(NamedTuple):
    """Where a payload came from, for errors: its file, and any wrappers such as gzip."""

    file: str = ""
    wrappers: str = ""

    def error(self, cause: str, place: str) -> MbsnapError:
        """Return an error about a place in the payload, naming the file and any wrappers."""
        if self.wrappers:
            place = f"{place or 'start'} of the payload (inside {self.wrappers})"
        return MbsnapError(cause, self.file, place)


class Source:
    """The bytes that values lie in, and what their format records. Each format has a subclass."""

    format = ""
    records_widths = False  # it tells integers from floats, and how many bits each has
    records_types = False  # it has each value's type, as the engine declared it
    # Sets of type names that share a package, so that one's recorded package serves for the rest.
    families: Sequence[Sequence[str]] = ()
    held_in: "Value | None" = None  # the byte array, in another source, that these bytes are
    is_save = False  # it is a save game, whose maps and sets may be changes to their defaults
    has_inner_tags = False  # two structs of one shape may still record different types inside
    all_text: bytes | None = None  # each name and text in it, in lower case, if its maker has said
    may_be_damaged = False  # the reading so far has met damage, here or in a byte array inside

    def __init__(self, data: bytes = b"", dialect: Hashable = "") -> None:
        """Hold the bytes. `dialect` is all else that decides their meaning, such as a version."""
        self.data = data
        self.dialect = dialect
        self.origin = Origin()
        self.root: Value | None = None
        # Values that are costly to read again, by what read them and where they start.
        self.kept: dict[tuple[object, int], Value] = {}

    def outward(self) -> Iterator["Source"]:
        """Yield this source, then the one that holds it as a byte array, and so on to the file."""
        yield self
        if self.held_in is not None:
            yield from self.held_in.codec.source.outward()

    @property
    def authority(self) -> int:
        """Return how far its word on a type can be trusted, from 0 for JSON up to RECORDED.

        MessagePack lies between. It records widths, but its writer may widen what it was given.
        """
        if self.records_widths and self.records_types:
            return RECORDED
        return 1 if self.records_widths or self.records_types else 0

    def type_paths(self) -> list[str]:
        """Return the full paths, such as /Script/Game.Health, of the types that it records."""
        return []

    def rewritten_pairs(
        self, holder: "Struct", position: int, rewrite: Callable[[Pair], Pair | None]
    ) -> Iterable[tuple[int, bytes]]:
        """Return patches, each an offset and new bytes, that translate handles in bulk.

        The member of `holder` at `position` is an example: a struct of two integers. `rewrite`
        gives the new integers for each struct like it, or None to leave it. A format may skip any
        of them, and this base skips all.
        """
        return ()

    def may_hide_names(self, start: int, end: int) -> bool:
        """Return whether this range may hold a name that a search of its bytes would miss."""
        return False

    def position(self, at: int) -> str:
        """Return a byte offset in words, for an error."""
        return f"byte {at}"

    def error(self, at: int, cause: str) -> MbsnapError:
        """Return an error about the byte at this offset, with the path to the value it lies in."""
        # Finding the path reads values, and may meet the same fault. That error must not search.
        root, self.root = self.root, None
        path = paths.printed(tuple(_steps_to(root, at))[:_MOST_STEPS_IN_ERROR]) if root else ""
        self.root = root
        return self.origin.error(cause, self.position(at) + (f", in {path}" if path else ""))


NOWHERE = Source()  # the source of values that are made in memory


class Codec:
    """Reads the values of one type from one source. Each format has subclasses.

    This base reads nothing. It gives a form and a type to values that are made in memory.
    """

    struct_type: str | None = None  # the type's path, if it reads instanced structs of one type
    size: int | None = None  # in bytes, if all its values have one size and any bytes make one
    guessed = False  # the file does not name all the structs in it, so their layout is a guess

    def __init__(
        self, form: WireForm = "plain", wire: WireType = UNRECORDED, source: Source = NOWHERE
    ) -> None:
        self.form = form
        self.type = wire
        self.source = source
        self.data = source.data
        self.view = memoryview(source.data)
        # Under one signature, equal bytes are equal values. It is interned, to compare by identity.
        self.signature: object = sys.intern(repr((source.dialect, form, wire)))

    def read(self, start: int, limit: int) -> "Value":
        """Return the value whose bytes begin at `start`, and end at `limit` or before it."""
        raise NotImplementedError

    def is_delta(self, value: "Value") -> bool:
        """Return whether this map or set, which removes no key, adds to its class's default."""
        return False

    def replaces_default(self, value: "Value") -> bool:
        """Return whether this map or set is marked as whole, so that its default does not count."""
        return False


PLAIN = Codec()
FLOAT32 = Codec("float32")
NAME = Codec("name")


class Value:
    """One thing in a snapshot: a Scalar, Struct, List or Map, or else Raw bytes.

    In `{"Units": [{"Health": 90.5}]}`, the root is a Struct, `Units` a List and 90.5 a Scalar.

    A value knows the codec that read it and the range of its bytes, which is 0 to 0 if it was made
    in memory. It does not know its path, its parent or what the schema says of it. A Place does.
    """

    __slots__ = ("codec", "end", "start")
    codec: Codec
    start: int
    end: int

    @property
    def columns(self) -> tuple["Column", ...]:
        """Return what lies directly inside: members, items, or keys and then values.

        It is empty for a scalar or a raw value, so it also tells a container from those.
        """
        return ()

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Return a key that is equal for values which are alike enough to share a batch."""
        return self.codec, type(self)


class Scalar(Value):
    """A null, bool, number, string or run of bytes, which `value` holds as Python does."""

    __slots__ = ("value",)

    def __init__(self, value: Plain, codec: Codec = PLAIN, start: int = 0, end: int = 0) -> None:
        self.value, self.codec = value, codec
        self.start, self.end = start, end

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Return a key that scalars share if they have one codec and one Python type."""
        return self.codec, type(self.value)


class Raw(Value):
    """A value that could not be decoded: of a type that is not known, or else damaged.

    `label` names its type, and `data` is its bytes.
    """

    __slots__ = ("data", "is_damaged", "label")

    def __init__(
        self, label: str, data: bytes, codec: Codec = PLAIN, start: int = 0, end: int = 0
    ) -> None:
        self.label, self.data, self.codec = label, data, codec
        self.start, self.end = start, end
        self.is_damaged = False


class Struct(Value):
    """Named members. `shape` has the names, and `values` the members in the same order."""

    __slots__ = ("shape", "values")

    def __init__(
        self, shape: Shape, values: "Column", codec: Codec = PLAIN, start: int = 0, end: int = 0
    ) -> None:
        self.shape, self.values, self.codec = shape, values, codec
        self.start, self.end = start, end

    @staticmethod
    def of(members: Mapping[str, Value], codec: Codec = PLAIN) -> "Struct":
        """Return a struct of these members, made in memory."""
        return Struct(shape_of(tuple(members)), Column.of(members.values()), codec)

    @property
    def names(self) -> tuple[str, ...]:
        """Return its members' names, in the file's order and spelling."""
        return self.shape.names

    @property
    def columns(self) -> tuple["Column", ...]:
        """Return its one column, the members."""
        return (self.values,)

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Return a key that structs share if they have the same codec, names and named type."""
        return self.codec, self.shape, self.struct_type

    @property
    def struct_type(self) -> str | None:
        """Return the type that an instanced struct names, such as /Script/Game.Health, or None."""
        if self.shape.type_at is None:
            return None
        return self.codec.struct_type or text_of(self.values[self.shape.type_at])

    def get(self, name: str) -> Value | None:
        """Return the member of this name, in any letter case, or None if it is absent."""
        position = self.shape.find(name)
        return None if position is None else self.values[position]

    def members(self) -> Iterator[tuple[str, Value]]:
        """Yield each member's name and value, in order."""
        return zip(self.shape.names, self.values, strict=True)


class List(Value):
    """Items in order: an array or a set."""

    __slots__ = ("items",)

    def __init__(self, items: "Column", codec: Codec = PLAIN, start: int = 0, end: int = 0) -> None:
        self.items, self.codec = items, codec
        self.start, self.end = start, end

    @staticmethod
    def of(items: Iterable[Value], codec: Codec = PLAIN) -> "List":
        """Return a list of these items, made in memory."""
        return List(Column.of(items), codec)

    @property
    def columns(self) -> tuple["Column", ...]:
        """Return its one column, the items."""
        return (self.items,)


class Map(Value):
    """Entries in order, as two columns of one length. Unlike a struct's, a key may be any value."""

    __slots__ = ("keys", "values")

    def __init__(
        self, keys: "Column", values: "Column", codec: Codec = PLAIN, start: int = 0, end: int = 0
    ) -> None:
        self.keys, self.values, self.codec = keys, values, codec
        self.start, self.end = start, end

    @property
    def columns(self) -> tuple["Column", ...]:
        """Return its two columns: the keys, and then the values."""
        return self.keys, self.values


class Column:
    """A sequence of unread values, each held as its codec and the range of its bytes.

    The items of `[7, "a", {"X": 1}]` are a column of three ranges, and `column[2]` reads the third
    into a Struct. A diff compares ranges as bytes, and reads only those that differ.

    A column's values may be of any kinds. Those of a Batch are all alike, and `batches_of` sorts
    a column into batches.
    """

    __slots__ = ("batches", "codecs", "ends", "starts")

    def __init__(self, codecs: Sequence[Codec], starts: Sequence[int], ends: Sequence[int]) -> None:
        self.codecs, self.starts, self.ends = codecs, starts, ends
        self.batches: Any = None  # where batches_of keeps its result

    @staticmethod
    def of(values: Iterable[Value]) -> "Column":
        """Return a column of values that are already at hand. Each has an empty range."""
        codecs = list(map(Held, values))
        nowhere = [0] * len(codecs)
        return Column(codecs, nowhere, nowhere)

    def __len__(self) -> int:
        return len(self.codecs)

    def __getitem__(self, index: int) -> Value:
        """Read the value at this position. A large one is read only once, and then kept."""
        codec, start, end = self.codecs[index], self.starts[index], self.ends[index]
        if end - start < _WORTH_KEEPING or codec.source is NOWHERE:
            return codec.read(start, end)
        kept = codec.source.kept
        if (codec, start) not in kept:
            kept[codec, start] = codec.read(start, end)
        return kept[codec, start]

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    def take(self, indexes: Sequence[int]) -> "Column":
        """Return a column of the values at these positions, without reading them."""
        codecs, starts, ends = self.codecs, self.starts, self.ends
        return Column(
            [codecs[index] for index in indexes],
            [starts[index] for index in indexes],
            [ends[index] for index in indexes],
        )

    def differing(
        self, other: "Column", pairs: Iterable[Pair], data: bytes | bytearray | None = None
    ) -> list[Pair]:
        """Return the pairs whose values may differ, since their types or their bytes do.

        Each pair is a position in this column and one in `other`. No value is read. `data` stands
        in for the bytes of this column's source, such as a copy with its handles translated.
        """
        if not shortcuts.enabled:
            return list(pairs)
        codecs, starts, ends = self.codecs, self.starts, self.ends
        other_codecs, other_starts, other_ends = other.codecs, other.starts, other.ends
        # This is a diff's innermost loop, so it is one expression and copies no bytes.
        return [
            (i, j)
            for i, j in pairs
            if (ours := codecs[i]).signature is not (theirs := other_codecs[j]).signature
            or ends[i] - (start := starts[i])
            != (other_end := other_ends[j]) - (other_start := other_starts[j])
            or not (ours.data if data is None else data).startswith(
                theirs.view[other_start:other_end], start
            )
        ]


class Held(Codec):
    """A codec for one value that is already at hand, so that the value can stand in a column."""

    source, data, view = NOWHERE, b"", memoryview(b"")

    def __init__(self, value: Value) -> None:
        # It has no bytes to compare, so only the very same value shares its signature.
        self.value = self.signature = value

    def read(self, start: int, limit: int) -> Value:
        """Return the held value, whatever the range."""
        return self.value


def is_damaged(value: Value) -> bool:
    """Return whether the value has a known type, and yet its bytes did not decode."""
    return type(value) is Raw and value.is_damaged


def from_python(data: object) -> Value:
    """Return a value made from JSON's dicts, lists and scalars, such as a schema's default."""
    if isinstance(data, dict):
        return Struct.of({name: from_python(item) for name, item in data.items()})
    if isinstance(data, list):
        return List.of(map(from_python, data))
    assert isinstance(data, Plain)
    return Scalar(data)


def text_of(value: Value | None) -> str | None:
    """Return the string that a scalar holds, or None for any other value."""
    return value.value if type(value) is Scalar and type(value.value) is str else None


def is_null(value: Value) -> bool:
    """Return whether the value is a null, such as an optional that is not set."""
    return type(value) is Scalar and value.value is None


def narrow(number: float) -> float:
    """Return the nearest 32-bit float, which is an infinity if the number is too large."""
    try:
        narrowed: float = _FLOAT32.unpack(_FLOAT32.pack(float(number)))[0]
    except OverflowError:
        return inf if number > 0 else -inf
    return narrowed


def _steps_to(value: Value, offset: int) -> Iterator[paths.Step]:
    """Yield the steps from the value down to the byte at `offset`, as far as they can be read."""
    while value.columns:
        column = value.columns[-1]
        holding = (
            index
            for index, start in enumerate(column.starts)
            if start <= offset < column.ends[index]
        )
        position = next(holding, None)
        if position is None:
            return
        if isinstance(value, Struct):
            yield paths.member_step(value.names[position])
        else:
            yield paths.position_step(position)
        try:
            value = column[position]
        except MbsnapError:
            return
