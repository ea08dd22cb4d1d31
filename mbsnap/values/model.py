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
from mbsnap.values.wire import UNRECORDED, Form, WireType

MAX_DEPTH = 128
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels; the file is probably damaged"
MAX_RECORDS = 20_000_000
TOO_MANY = f"it holds more than the limit of {MAX_RECORDS:,} records; split it"

RECORDED = 2  # the authority of a source that records types

_WORTH_KEEPING = 16384  # bytes; a smaller value is quicker to read again than to hold
_FLOAT32 = struct.Struct("<f")

Plain = None | bool | int | float | str | bytes
Pair = tuple[int, int]


class Origin(NamedTuple):
    """Where a payload came from, for errors."""

    file: str = ""
    wrappers: str = ""

    def error(self, cause: str, place: str) -> MbsnapError:
        if self.wrappers:
            place = f"{place or 'start'} of the payload (inside {self.wrappers})"
        return MbsnapError(cause, self.file, place)


class Source:
    """The bytes that values lie in. Each format has its own kind."""

    format = ""
    records_widths = False  # whether a number is an integer or a float, and of how many bits
    records_types = False  # each value's, as the engine declared it
    families: Sequence[Sequence[str]] = ()  # of types that share a package, which is not known
    held_in: "Value | None" = None  # the byte array that these bytes are
    is_save = False
    has_inner_tags = False  # by which structs of one shape may still differ in their types
    may_be_damaged = False  # by what has been read of it so far, byte arrays included

    def __init__(self, data: bytes = b"", dialect: Hashable = "") -> None:
        self.data = data
        self.dialect = dialect  # all else that decides what bytes mean
        self.origin = Origin()
        self.root: Value | None = None
        self.kept: dict[tuple[object, int], Value] = {}

    def outward(self) -> Iterator["Source"]:
        """Itself, and then what holds it, out to the file."""
        yield self
        if self.held_in is not None:
            yield from self.held_in.codec.source.outward()

    @property
    def authority(self) -> int:
        """How much its word on a type counts. A MessagePack writer may widen what it was given."""
        return self.records_widths + self.records_types

    def type_paths(self) -> list[str]:
        """Of the structs and enums that it records with their packages."""
        return []

    def rewritten_pairs(
        self, holder: "Struct", position: int, rewrite: Callable[[Pair], Pair | None]
    ) -> Iterable[tuple[int, bytes]]:
        """New bytes of the same length for some structs of two integers that are like this one."""
        return ()

    def may_hide_names(self, start: int, end: int) -> bool:
        """Whether a name may lie there without being spelled out in the bytes."""
        return False

    def position(self, at: int) -> str:
        return f"byte {at}"

    def error(self, at: int, cause: str) -> MbsnapError:
        root, self.root = self.root, None  # or the search would come back here
        path = paths.printed(tuple(_steps_to(root, at))[:12]) if root else ""
        self.root = root
        return self.origin.error(cause, self.position(at) + (f", in {path}" if path else ""))


NOWHERE = Source()


class Codec:
    """Reads the values of one type. This base is the type of a value that is made in memory."""

    struct_type: str | None = None  # the path that each of its values names, if it can tell
    size: int | None = None  # when every value has the same, and any bytes make one
    guessed = False  # the file does not name all the structs in it

    def __init__(
        self, form: Form = "plain", wire: WireType = UNRECORDED, source: Source = NOWHERE
    ) -> None:
        self.form, self.type, self.source = form, wire, source
        self.data, self.view = source.data, memoryview(source.data)
        # Under one signature, equal bytes are equal values.
        self.signature: object = sys.intern(repr((source.dialect, form, wire)))

    def read(self, start: int, limit: int) -> "Value":
        raise NotImplementedError

    def is_delta(self, value: "Value") -> bool:
        """Whether this map or set, which removes no key, adds to its default."""
        return False

    def replaces_default(self, value: "Value") -> bool:
        """Whether this map or set says that it is whole."""
        return False


PLAIN, FLOAT32, NAME, ENUM = Codec(), Codec("float32"), Codec("name"), Codec("enum")


class Value:
    __slots__ = ("codec", "end", "start")
    codec: Codec
    start: int
    end: int

    @property
    def columns(self) -> tuple["Column", ...]:
        """What lies directly below it."""
        return ()

    @property
    def batch_key(self) -> tuple[object, ...]:
        """Equal for values that can be treated as one batch."""
        return self.codec, type(self)


class Scalar(Value):
    __slots__ = ("value",)

    def __init__(self, value: Plain, codec: Codec = PLAIN, start: int = 0, end: int = 0) -> None:
        self.value, self.codec = value, codec
        self.start, self.end = start, end

    @property
    def batch_key(self) -> tuple[object, ...]:
        return self.codec, type(self.value)


class Raw(Value):
    """A value that could not be decoded: of a type that is not known, or else damaged."""

    __slots__ = ("data", "is_damaged", "label")

    def __init__(
        self, label: str, data: bytes, codec: Codec = PLAIN, start: int = 0, end: int = 0
    ) -> None:
        self.label, self.data, self.codec, self.is_damaged = label, data, codec, False
        self.start, self.end = start, end


class Struct(Value):
    __slots__ = ("shape", "values")

    def __init__(
        self, shape: Shape, values: "Column", codec: Codec = PLAIN, start: int = 0, end: int = 0
    ) -> None:
        self.shape, self.values, self.codec = shape, values, codec
        self.start, self.end = start, end

    @staticmethod
    def of(members: Mapping[str, Value], codec: Codec = PLAIN) -> "Struct":
        return Struct(shape_of(tuple(members)), Column.of(members.values()), codec)

    @property
    def names(self) -> tuple[str, ...]:
        return self.shape.names

    @property
    def columns(self) -> tuple["Column", ...]:
        return (self.values,)

    @property
    def batch_key(self) -> tuple[object, ...]:
        return self.codec, self.shape, self.struct_type

    @property
    def struct_type(self) -> str | None:
        """The path of an instanced struct's type."""
        if self.shape.type_at is None:
            return None
        return self.codec.struct_type or text_of(self.values[self.shape.type_at])

    def get(self, name: str) -> Value | None:
        position = self.shape.find(name)
        return None if position is None else self.values[position]

    def members(self) -> Iterator[tuple[str, Value]]:
        return zip(self.shape.names, self.values, strict=True)


class List(Value):
    __slots__ = ("items",)

    def __init__(self, items: "Column", codec: Codec = PLAIN, start: int = 0, end: int = 0) -> None:
        self.items, self.codec = items, codec
        self.start, self.end = start, end

    @staticmethod
    def of(items: Iterable[Value], codec: Codec = PLAIN) -> "List":
        return List(Column.of(items), codec)

    @property
    def columns(self) -> tuple["Column", ...]:
        return (self.items,)


class Map(Value):
    __slots__ = ("keys", "values")

    def __init__(
        self, keys: "Column", values: "Column", codec: Codec = PLAIN, start: int = 0, end: int = 0
    ) -> None:
        self.keys, self.values, self.codec = keys, values, codec
        self.start, self.end = start, end

    @property
    def columns(self) -> tuple["Column", ...]:
        return self.keys, self.values


class Column:
    """A sequence of values, each held as its codec and the range of its bytes."""

    __slots__ = ("batches", "codecs", "ends", "starts")

    def __init__(self, codecs: Sequence[Codec], starts: Sequence[int], ends: Sequence[int]) -> None:
        self.codecs, self.starts, self.ends = codecs, starts, ends
        self.batches: Any = None  # what batches_of made of it

    @staticmethod
    def of(values: Iterable[Value]) -> "Column":
        codecs = list(map(Held, values))
        nowhere = [0] * len(codecs)
        return Column(codecs, nowhere, nowhere)

    def __len__(self) -> int:
        return len(self.codecs)

    def __getitem__(self, index: int) -> Value:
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
        codecs, starts, ends = self.codecs, self.starts, self.ends
        return Column(
            [codecs[at] for at in indexes],
            [starts[at] for at in indexes],
            [ends[at] for at in indexes],
        )

    def differing(
        self, other: "Column", pairs: Iterable[Pair], data: bytes | bytearray | None = None
    ) -> list[Pair]:
        """The pairs of positions that equal types and bytes do not prove equal.

        `data` stands in for the bytes of this column's source.
        """
        if not shortcuts.enabled:
            return list(pairs)
        codecs, starts, ends = self.codecs, self.starts, self.ends
        other_codecs, other_starts, other_ends = other.codecs, other.starts, other.ends
        return [
            (i, j)
            for i, j in pairs
            if (ours := codecs[i]).signature is not (theirs := other_codecs[j]).signature
            or ends[i] - (start := starts[i]) != (end := other_ends[j]) - (at := other_starts[j])
            or not (ours.data if data is None else data).startswith(theirs.view[at:end], start)
        ]


class Held(Codec):
    """Lets a value that is at hand stand in a column."""

    source, data, view = NOWHERE, b"", memoryview(b"")

    def __init__(self, value: Value) -> None:
        self.value = self.signature = value

    def read(self, start: int, limit: int) -> Value:
        return self.value


def is_damaged(value: Value) -> bool:
    return type(value) is Raw and value.is_damaged


def from_python(data: object) -> Value:
    """JSON's data, such as a schema's default, as a value."""
    if isinstance(data, dict):
        return Struct.of({name: from_python(item) for name, item in data.items()})
    if isinstance(data, list):
        return List.of(map(from_python, data))
    assert isinstance(data, Plain)
    return Scalar(data)


def text_of(value: Value | None) -> str | None:
    return value.value if type(value) is Scalar and type(value.value) is str else None


def is_null(value: Value) -> bool:
    return type(value) is Scalar and value.value is None


def narrow(number: float) -> float:
    """The nearest 32-bit float."""
    try:
        narrowed: float = _FLOAT32.unpack(_FLOAT32.pack(float(number)))[0]
    except OverflowError:
        return inf if number > 0 else -inf
    return narrowed


def _steps_to(value: Value, at: int) -> Iterator[paths.Step]:
    """The way down to a byte, as far as it can be read."""
    while value.columns:
        column = value.columns[-1]
        inside = (n for n, start in enumerate(column.starts) if start <= at < column.ends[n])
        if (position := next(inside, None)) is None:
            return
        if isinstance(value, Struct):
            yield paths.member_step(value.names[position])
        else:
            yield paths.position_step(position)
        try:
            value = column[position]
        except MbsnapError:
            return
