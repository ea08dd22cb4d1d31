"""Reads MessagePack one level at a time. msgspec finds where each part ends."""

from array import array
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import msgpack
import msgspec

from mbsnap import shortcuts
from mbsnap.formats.document import Document
from mbsnap.formats.msgpack.extensions import EXTENSION, LEADS
from mbsnap.formats.msgpack.layout import (
    ARRAYS,
    MAPS,
    array_header,
    first_fault,
    header,
    skip,
    too_many,
)
from mbsnap.formats.patterns import PatternSource
from mbsnap.values.batches import LONG_LIST, Integers
from mbsnap.values.canonical import plain
from mbsnap.values.model import (
    TOO_MANY,
    Codec,
    Column,
    List,
    Map,
    Plain,
    Raw,
    Scalar,
    Struct,
    Value,
    text_of,
)
from mbsnap.values.names import Shape, first_repeat

FLOAT32 = 0xCA
_WORTH_NO_COPY = 1 << 20  # bytes
_parts = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


def read(data: bytes) -> Document:
    source = MsgpackSource(data, "msgpack")
    if too_many(data):
        raise source.error(0, TOO_MANY)
    try:
        return Document(source, _Msgpack(source).read(0, len(data)))
    except (msgspec.DecodeError, RecursionError):
        raise source.error(*first_fault(data)) from None


class MsgpackSource(PatternSource):
    format, records_widths = "msgpack", True
    holes = (
        rb"[\xc2\xc3]",
        rb"\xca....",
        # Some writers store a whole float as an integer.
        rb"[\x00-\x7f\xe0-\xff]|[\xcb\xcf\xd3].{8}|[\xcc\xd0].|[\xcd\xd1]..|[\xce\xd2]....",
        b"|".join(rb"\x%x[\x00-\x7f]{%d}" % (0xA0 + size, size) for size in range(32)),
    )
    has_float32 = False  # among the values that have been read

    def decode_column(self, packed: bytes, count: int) -> Sequence[Plain]:
        column: list[Plain] = msgspec.msgpack.decode(array_header(count) + packed)
        return column


class _Msgpack(Codec):
    source: MsgpackSource

    def __init__(self, source: MsgpackSource) -> None:
        super().__init__(source=source)
        self.float32 = Codec("float32", source=source)
        self.shapes: dict[tuple[bytes, ...], tuple[Shape, list[Codec]]] = {}

    def read(self, start: int, limit: int) -> Value:
        lead = self.data[start]
        if lead in MAPS:
            return self.map(start, limit)
        if lead in ARRAYS:
            return List(self.integers(start, limit) or self.items(start, limit), self, start, limit)
        token = self.data[start:limit]
        if lead in LEADS:
            return Raw(EXTENSION, token, self, start, limit)
        try:
            found = msgpack.unpackb(token, unicode_errors="surrogatepass")
        except UnicodeDecodeError as error:
            cause = f"invalid MessagePack ({error}); the file is cut off or damaged"
            raise self.source.error(start, cause) from None
        if lead != FLOAT32:
            return Scalar(found, self, start, limit)
        self.source.has_float32 = True
        return Scalar(found, self.float32, start, limit)

    def map(self, start: int, end: int) -> Struct | Map:
        count, first = header(self.data, start)
        if 2 * count > end - first:
            raise msgspec.DecodeError
        if end - first < _WORTH_NO_COPY:  # msgspec splits only arrays, so the map is made one
            sizes = map(len, _parts(array_header(2 * count) + self.view[first:end]))
            bounds = list(accumulate(sizes, initial=first))
        elif len(bounds := skip(self.data, first, 2 * count)) <= 2 * count or bounds[-1] != end:
            raise msgspec.DecodeError
        keys = tuple(map(self.data.__getitem__, map(slice, bounds[::2], bounds[1::2])))
        if keys not in self.shapes:
            codecs: list[Codec] = [self] * count
            column = Column(codecs, bounds[:-1:2], bounds[1::2])
            names = [name for name in map(text_of, column) if name is not None]
            if len(names) < count:
                self.refuse_repeats(column, start)
                return Map(column, Column(codecs, bounds[1::2], bounds[2::2]), self, start, end)
            if repeat := first_repeat(names):
                raise self.source.error(start, repeat[1])
            self.shapes[keys] = Shape(tuple(names)), codecs
        shape, codecs = self.shapes[keys]
        return Struct(shape, Column(codecs, bounds[1::2], bounds[2::2]), self, start, end)

    def refuse_repeats(self, keys: Column, start: int) -> None:
        seen = set()
        for key in map(repr, map(plain, keys)):
            if key in seen:
                raise self.source.error(start, f"duplicate key {key} in one map; keep one")
            seen.add(key)

    def items(self, start: int, end: int) -> Column:
        sizes = map(len, _parts(self.view[start:end]))
        bounds = memoryview(array("q", accumulate(sizes, initial=header(self.data, start)[1])))
        return Column([self] * (len(bounds) - 1), bounds[:-1], bounds[1:])

    def integers(self, start: int, end: int) -> Integers | None:
        count, first = header(self.data, start)
        if not (
            LONG_LIST <= count <= end - first and self.data[first] < 0x80 and shortcuts.enabled
        ):
            return None
        try:
            numbers = msgspec.msgpack.decode(self.view[start:end], type=list[int])
        except msgspec.DecodeError:
            return None
        return Integers(numbers, partial(self.items, start, end))
