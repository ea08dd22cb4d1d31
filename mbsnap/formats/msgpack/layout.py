"""The headers of MessagePack's containers, and what they tell of a file that cannot be read."""

from contextlib import suppress
from io import BytesIO
from itertools import count

import msgpack

from mbsnap.formats.patterns import may_have_too_many
from mbsnap.values.model import MAX_DEPTH, MAX_RECORDS, TOO_DEEP

MAPS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
ARRAYS = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])
_COUNT_BYTES = {0xDC: 2, 0xDD: 4, 0xDE: 2, 0xDF: 4}
_CHUNK = 1 << 16


def header(data: bytes, start: int) -> tuple[int, int]:
    """A container's count, and where its first part starts."""
    if (lead := data[start]) not in _COUNT_BYTES:
        return lead & 0x0F, start + 1
    first = start + 1 + _COUNT_BYTES[lead]
    return int.from_bytes(data[start + 1 : first]), first


def array_header(size: int) -> bytes:
    return b"\xdd" + size.to_bytes(4)


def too_many(data: bytes) -> bool:
    """Counted exactly only when enough of its bytes could start a container."""
    if not may_have_too_many(data, MAPS | ARRAYS, least_size=1):
        return False
    met = count(1)

    def meet(_: object) -> None:
        if next(met) > MAX_RECORDS:
            raise OverflowError

    with suppress(OverflowError, ValueError, msgpack.UnpackException):
        msgpack.unpackb(
            data, raw=True, strict_map_key=False, object_pairs_hook=meet, list_hook=meet
        )
    return next(met) > MAX_RECORDS + 1


def first_fault(data: bytes) -> tuple[int, str]:
    """The place and cause of what makes the data invalid."""
    if 0 < (end := skip(data, 0, 1)[-1]) < len(data):
        several = ": the file may hold several snapshots" if data[end:][:1] == data[:1] else ""
        return end, f"{len(data) - end:,} bytes after the MessagePack value{several}; remove them"
    at = 0
    for _ in range(MAX_DEPTH + 1):
        if at < len(data) and data[at] == 0xC1:
            return at, "invalid MessagePack (reserved byte); the file is cut off or damaged"
        if at >= len(data) or data[at] not in MAPS | ARRAYS:
            return len(data), "the MessagePack ends inside a value; the file is cut off"
        size, first = header(data, at)
        if size > len(data) - at:
            cause = f"a count of {size:,} is more than the remaining bytes can hold"
            return at, f"{cause}; the file is cut off or damaged"
        at = skip(data, first, 2 * size if data[at] in MAPS else size)[-1]
    return at, TOO_DEEP


def skip(data: bytes, start: int, values: int) -> list[int]:
    """The start, and then the end of each value up to the first that is damaged."""
    stream, bounds = BytesIO(data), [start]
    stream.seek(start)
    unpacker = msgpack.Unpacker(stream, read_size=_CHUNK, max_buffer_size=len(data) + _CHUNK)
    with suppress(ValueError, msgpack.UnpackException):
        for _ in range(values):
            unpacker.skip()
            bounds.append(start + unpacker.tell())
    return bounds
