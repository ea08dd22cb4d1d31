"""The headers of MessagePack's containers, and what they tell of a file that cannot be read."""

from contextlib import suppress
from io import BytesIO

import msgpack

from mbsnap.formats.patterns import may_have_too_many
from mbsnap.values.model import MAX_DEPTH, MAX_RECORDS, TOO_DEEP

# A value's first byte, its lead, gives its kind.
MAP_LEADS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
ARRAY_LEADS = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])
_CONTAINER_LEADS = MAP_LEADS | ARRAY_LEADS
_RESERVED_LEAD = 0xC1
_COUNT_WIDTHS = {0xDC: 2, 0xDD: 4, 0xDE: 2, 0xDF: 4}  # other leads hold the count themselves
_READ_SIZE = 1 << 16  # bytes that the unpacker takes at once


def read_header(data: bytes, start: int) -> tuple[int, int]:
    """Return the count of the MessagePack map or array at byte `start`, and where its parts begin.

    Reading and editing both locate its parts from there, without decoding them.
    """
    lead = data[start]
    if lead not in _COUNT_WIDTHS:
        return lead & 0x0F, start + 1
    first = start + 1 + _COUNT_WIDTHS[lead]
    return int.from_bytes(data[start + 1 : first]), first


def array_header(count: int) -> bytes:
    """Return a MessagePack header that makes an array of the `count` values after it.

    With it in front, a run of values is decoded in one call. It is always the widest form.
    """
    return b"\xdd" + count.to_bytes(4)


def has_too_many_records(data: bytes) -> bool:
    """Return whether MessagePack data holds more maps and arrays than mbsnap's limit.

    Such a file is refused before it can exhaust memory. They are counted exactly only when enough
    of its bytes could start one.
    """
    if not may_have_too_many(data, _CONTAINER_LEADS, least_size=1):
        return False
    containers = 0

    def count(_content: object) -> None:
        """Count one map or array that the MessagePack unpacker has read, and drop its content.

        Raise OverflowError at the limit, to stop unpacking a file that is too large to be read.
        """
        nonlocal containers
        containers += 1
        if containers > MAX_RECORDS:
            raise OverflowError

    with suppress(OverflowError, ValueError, msgpack.UnpackException):
        msgpack.unpackb(
            data, raw=True, strict_map_key=False, object_pairs_hook=count, list_hook=count
        )
    return containers > MAX_RECORDS


def first_fault(data: bytes) -> tuple[int, str]:
    """Return the byte at which undecodable MessagePack goes wrong, and the cause, for the user."""
    # If the top value is sound and ends early, the fault is the bytes after it.
    root_end = value_bounds(data, 0, 1)[-1]
    if 0 < root_end < len(data):
        cause = f"{len(data) - root_end:,} bytes after the MessagePack value"
        if data[root_end] == data[0]:
            cause += ": the file may hold several snapshots"
        return root_end, f"{cause}; remove them"
    # Go down from the root, each time into the first part that cannot be skipped.
    at = 0
    for _ in range(MAX_DEPTH + 1):
        lead = data[at] if at < len(data) else None
        if lead == _RESERVED_LEAD:
            return at, "invalid MessagePack (reserved byte); the file is cut off or damaged"
        if lead not in _CONTAINER_LEADS:
            return len(data), "the MessagePack ends inside a value; the file is cut off"
        count, first = read_header(data, at)
        if count > len(data) - at:
            cause = f"a count of {count:,} is more than the remaining bytes can hold"
            return at, f"{cause}; the file is cut off or damaged"
        at = value_bounds(data, first, 2 * count if lead in MAP_LEADS else count)[-1]
    return at, TOO_DEEP


def value_bounds(data: bytes, start: int, count: int) -> list[int]:
    """Return `start`, and then the end of each of the `count` MessagePack values that follow it.

    They are skipped and not decoded, which locates the parts of a large container cheaply. The list
    stops short at the first value that is damaged, which locates the damage.
    """
    stream = BytesIO(data)
    stream.seek(start)
    unpacker = msgpack.Unpacker(
        stream, read_size=_READ_SIZE, max_buffer_size=len(data) + _READ_SIZE
    )
    bounds = [start]
    with suppress(ValueError, msgpack.UnpackException):
        for _ in range(count):
            unpacker.skip()
            bounds.append(start + unpacker.tell())
    return bounds
