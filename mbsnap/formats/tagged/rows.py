"""The fast path for a struct array whose records all have the same tags."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from mbsnap.formats.table import Table, is_flat, nested
from mbsnap.formats.values import Ticks


class Slot(NamedTuple):
    """Where a number lies. For a bool, `truths` are the bytes that mean false and true."""

    at: int
    code: str
    truths: bytes = b""


def as_table(
    data: bytes, sample: Any, start: int, size: int, count: int, slots: list[Slot]
) -> Table | None:
    """The table, if every row equals the first outside its slots."""
    if not is_flat(sample) or len(slots) != sum(map(_has_slot, _leaves(sample))):
        return None
    layout, fields = _layout(size, tuple((at - start, code) for at, code, _ in slots))
    end = start + size * count
    if any(truths and data[at:end:size].strip(truths) for at, _, truths in slots):
        return None
    rows, blank = bytearray(memoryview(data)[start:end]), bytes(count)
    for offset, width in fields:
        for byte in range(offset, offset + width):
            rows[byte::size] = blank
    if rows != rows[:size] * count:
        return None

    def decode(block: bytes) -> list[Any]:
        columns = zip(slots, zip(*layout.iter_unpack(block), strict=True), strict=True)
        return _columns(sample, count, columns)

    holes = [(start + offset, start + offset + width, "." * width) for offset, width in fields]
    return Table(sample, data, range(start, end + 1, size), holes, decode)


def _has_slot(leaf: Any) -> bool:
    return not isinstance(leaf, str | Ticks)


def _leaves(sample: dict[str, Any]) -> Iterator[Any]:
    for value in sample.values():
        yield from _leaves(value) if isinstance(value, dict) else (value,)


@lru_cache(maxsize=64)
def _layout(
    size: int, slots: tuple[tuple[int, str], ...]
) -> tuple[struct.Struct, list[tuple[int, int]]]:
    layout, fields, at = "<", [], 0
    for offset, code in slots:
        width = struct.calcsize("<" + code)
        layout += f"{offset - at}x{code}"
        fields.append((offset, width))
        at = offset + width
    return struct.Struct(f"{layout}{size - at}x"), fields


def _columns(sample: dict[str, Any], count: int, columns: Iterator[tuple[Slot, Any]]) -> list[Any]:
    result: list[Any] = []
    for first in sample.values():
        if isinstance(first, dict):
            result.append(nested(first, count, _columns(first, count, columns)))
        elif _has_slot(first):
            slot, column = next(columns)
            result.append(tuple(map(slot.truths[1].__eq__, column)) if slot.truths else column)
        else:
            result.append((first,) * count)
    return result
