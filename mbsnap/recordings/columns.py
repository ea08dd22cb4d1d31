"""Reads a frame that a recording holds whole: each type's ids, and a column for each member."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.formats import streams
from mbsnap.recordings.layouts import Form, Layout, Member
from mbsnap.recordings.recording import Held, Recording

_NONE, _LZ4_BLOCK = 0, 1


class Rows(NamedTuple):
    layout: Layout
    ids: tuple[int, ...]
    columns: list[Sequence[bytes] | bytes]


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 0

    @property
    def is_done(self) -> bool:
        return self.at == len(self._data)

    def skip(self, size: int) -> None:
        if self.at + size > len(self._data):
            raise ValueError("it ends too soon")
        self.at += size

    def take(self, size: int) -> bytes:
        self.skip(size)
        return self._data[self.at - size : self.at]

    def numbers(self, code: str, count: int) -> tuple[int, ...]:
        return numbers_in(self.take(count * struct.calcsize(code)), code)


def read_rows(recording: Recording, moment: int) -> list[Rows]:
    frame, types = recording.held[moment], []
    try:
        cursor = _Cursor(_unpacked(recording, frame))
        for layout in recording.layouts:
            if not cursor.is_done:  # or else the type was added later
                ids = cursor.numbers("i", cursor.numbers("I", 1)[0])
                types.append(
                    Rows(layout, ids, [_column(cursor, one, len(ids)) for one in layout.members])
                )
        if not cursor.is_done:
            raise ValueError("it has more types than were described")
    except ValueError as error:
        raise recording.damaged(frame.at, str(error)) from None
    return types


def read_ids(recording: Recording, moment: int) -> list[tuple[Layout, bytes]]:
    """Return each type's ids as packed int32, which is far quicker than reading its rows."""
    frame, types = recording.held[moment], []
    try:
        cursor = _Cursor(_unpacked(recording, frame))
        for layout in recording.layouts:
            if not cursor.is_done:
                [count] = cursor.numbers("I", 1)
                types.append((layout, cursor.take(4 * count)))
                for member in layout.members:
                    width = _width(member)
                    cursor.skip(count * width if width else sum(cursor.numbers("I", count)))
    except ValueError as error:
        raise recording.damaged(frame.at, str(error)) from None
    return types


def cells_of(column: Sequence[bytes] | bytes, positions: list[int], rows: int) -> list[bytes]:
    """Return the bytes at these positions, of a column that has this many rows."""
    if not isinstance(column, bytes):
        return [column[at] for at in positions]
    width = len(column) // rows if rows else 0
    return [column[at * width : (at + 1) * width] for at in positions]


def _unpacked(recording: Recording, frame: Held) -> bytes:
    data = recording.stored(frame)
    if frame.size > recording.limit:
        raise MbsnapError(too_large(recording.limit), recording.file, f"byte {frame.at}")
    if frame.compression != _NONE:
        from lz4 import block

        try:
            if frame.compression == _LZ4_BLOCK:
                data = block.decompress(data, uncompressed_size=frame.size)
            else:
                data = streams.read(data, frame.size)[0] if streams.MAGIC.match(data) else b""
        except (block.LZ4BlockError, MbsnapError):
            data = b""
    if len(data) != frame.size:
        raise ValueError("it does not unpack; check the recorder's compressor")
    return data


def _column(cursor: _Cursor, member: Member, count: int) -> Sequence[bytes] | bytes:
    """All its values together, or each row's where they vary in size."""
    if width := _width(member):
        return cursor.take(count * width)
    ends = list(accumulate(cursor.numbers("I", count), initial=0))
    data = cursor.take(ends[-1])
    return [data[start:end] for start, end in pairwise(ends)]


def _width(member: Member) -> int | None:
    """Return the size of each of its values, or None if that varies."""
    if member.form == Form.undescribed:
        return member.size
    return struct.calcsize(member.code) if member.form in (Form.value, Form.handle) else None


def numbers_in(data: bytes, code: str) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // struct.calcsize(code)}{code}", data)
