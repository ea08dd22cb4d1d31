"""MessagePack. Containers are walked here, to keep float widths and to see repeated keys."""

from io import BytesIO
from typing import Any

import msgpack

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document, Located, ReadOptions, Span, Spans
from mbsnap.formats.table import MIN_ROWS, Hole, Shapes, Table, has_plain_keys, is_flat
from mbsnap.formats.values import MAX_DEPTH, TOO_DEEP, Keys, Pairs, Raw, Single

MAPS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
ARRAYS = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])
_EXTENSIONS = frozenset([0xC7, 0xC8, 0xC9, *range(0xD4, 0xD9)])
_FLOAT32 = 0xCA
_SPECIAL = MAPS | ARRAYS | _EXTENSIONS | {_FLOAT32}
_STRINGS = frozenset([*range(0xA0, 0xC0), 0xD9, 0xDA, 0xDB])

# What a table's holes take. Some writers store a whole float as an integer.
_NUMBER = r"[\x00-\x7f\xe0-\xff]|[\xcb\xcf\xd3].{8}|[\xcc\xd0].|[\xcd\xd1]..|[\xce\xd2]...."
_HOLES = {bool: r"[\xc2\xc3]", int: _NUMBER, float: _NUMBER, Single: r"\xca...."}
_SHORT_STRING = "|".join(rf"\x{0xA0 + size:x}[\x00-\x7f]{{{size}}}" for size in range(32))


def read(data: bytes, options: ReadOptions) -> Document:
    reader = _Reader(data, options)
    try:
        value = reader.value(1)
    except (msgpack.OutOfData, IndexError):
        raise _error(
            len(data), "the MessagePack ends inside a value; the file is cut off"
        ) from None
    except (ValueError, msgpack.UnpackException) as error:
        cause = f"invalid MessagePack ({error or 'reserved byte'}); the file is cut off or damaged"
        raise _error(reader.tell(), cause) from None
    if (end := reader.tell()) < len(data):
        several = ": the file may hold several snapshots" if data[end] == data[0] else ""
        cause = f"{len(data) - end:,} bytes after the MessagePack value{several}; remove them"
        raise _error(end, cause)
    return Document("msgpack", value, data, reader.spans, reader.singles, raw_values=reader.raws)


def _error(at: int, cause: str) -> MbsnapError:
    return MbsnapError(cause, place=f"byte {at}")


class _Reader:
    def __init__(self, data: bytes, options: ReadOptions) -> None:
        self.data = data
        self.unpacker = msgpack.Unpacker(
            BytesIO(data),
            read_size=65536,
            max_buffer_size=len(data) + 65536,
            unicode_errors="surrogatepass",
        )
        self.tell = self.unpacker.tell
        self.unpack = self.unpacker.unpack
        self.spans = Spans() if options.spans else None
        self.shapes = Shapes(data, "msgpack") if options.tables else None
        self.holes: list[Hole] | None = None
        self.keys = Keys()
        self.singles = False
        self.raws = 0

    def value(self, depth: int) -> Any:
        at = self.tell()
        lead = self.data[at]
        if lead in MAPS:
            return self.map(at, self.count(at, self.unpacker.read_map_header(), depth), depth)
        if lead in ARRAYS:
            return self.array(self.count(at, self.unpacker.read_array_header(), depth), depth)
        if lead in _EXTENSIONS:
            self.unpacker.skip()
            self.raws += 1
            return Raw("MessagePack extension", self.data[at : self.tell()])
        value = self.unpack()
        if lead == _FLOAT32:
            value, self.singles = Single(value), True
        if self.holes is not None:
            self.holes.append((at, self.tell(), _HOLES.get(type(value), _SHORT_STRING)))
        if self.spans and lead in _STRINGS:
            return self.spans.add(Located(value), at, self.tell())
        return value

    def count(self, at: int, count: int, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise _error(at, TOO_DEEP)
        if count > len(self.data) - at:
            cause = f"a count of {count:,} is more than the remaining bytes can hold"
            raise _error(at, f"{cause}; the file is cut off or damaged")
        return count

    def map(self, start: int, count: int, depth: int) -> Any:
        data, tell, unpack, spans = self.data, self.tell, self.unpack, self.spans
        keys, values, members, named = [], [], [], True
        noting = spans is not None or self.holes is not None
        for _ in range(count):
            at = tell()
            if data[at] in _STRINGS:
                keys.append(unpack())
            else:
                keys.append(self.value(depth + 1))
                named = False
            key_end = tell()
            plain = not noting and data[key_end] not in _SPECIAL
            values.append(unpack() if plain else self.value(depth + 1))
            if spans:
                members.append(Span(keys[-1], at, key_end, key_end, tell()))
        if not named:
            return self.pairs(start, keys, values)
        try:
            result = dict(zip(self.keys[tuple(keys)], values, strict=True))
        except MbsnapError as error:
            raise _error(start, error.cause) from None
        return spans.add(result, start, tell(), members) if spans else result

    def pairs(self, start: int, keys: list[Any], values: list[Any]) -> Pairs:
        seen = set()
        for key in map(repr, keys):
            if key in seen:
                raise _error(start, f"duplicate key {key} in one map; keep one")
            seen.add(key)
        return Pairs(zip(keys, values, strict=True))

    def array(self, count: int, depth: int) -> Any:
        if count < MIN_ROWS or self.shapes is None:
            return [self.value(depth + 1) for _ in range(count)]
        start = self.tell()
        holes: list[Hole] = []
        self.holes = holes
        sample = self.value(depth + 1)
        self.holes = None
        end = self.tell()
        flat = is_flat(sample) and has_plain_keys(sample)
        found = self.shapes.match(sample, start, end, holes, count) if flat else None
        if found is None or len(found[0]) != count + 1:
            return [sample, *(self.value(depth + 1) for _ in range(count - 1))]
        bounds, decode = found
        for at in range(end, bounds[-1], 65536):
            self.unpacker.read_bytes(min(65536, bounds[-1] - at))
        header = b"\xdd" + count.to_bytes(4)
        table = Table(sample, self.data, bounds, holes, lambda rows: decode(header + rows))
        if self.spans:
            self.spans.tables.append(table)
        return table
