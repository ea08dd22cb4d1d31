"""Reads anywhere in a file that lies in a zip, without unpacking that file into memory.

A recording is read through once, and then again wherever it is needed. zipfile's own streams would
unpack from the start for each step backwards.
"""

import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from io import SEEK_CUR, SEEK_SET, BufferedReader, BytesIO, RawIOBase
from operator import attrgetter
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from mbsnap.files import read_file
from mbsnap.zips import InZip

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_STORED, _DEFLATED = 0, 8  # a zip's numbers for its usual methods
_ENTRY_HEAD = struct.Struct("<26xHH")  # it ends with the sizes of the two fields that follow it
_PACKED_PIECE = 1 << 15  # bytes to read at once. Each bookmark may keep that many
_UNPACKED_PIECE = 1 << 18  # bytes to unpack at once, only to pass over them
_BOOKMARK_SPACING = 1 << 20  # unpacked bytes
_MOST_BOOKMARKS = 32  # of about 70 KB each


class ZippedFile:
    """A file in a zip, which can be opened many times, and remembers how to get far into it."""

    def __init__(self, path: str, place: InZip, limit: int) -> None:
        """Prepare to seek about in a zipped recording, without holding all of it in memory.

        `path` is its name as the user gave it, and `place` the zip and entry that this leads to.
        One that is neither stored nor deflated must be unpacked whole after all, up to `limit`
        bytes.
        """
        self._place = place
        self._content: _Content | bytes
        if place.is_file() and place.entry().compress_type in (_STORED, _DEFLATED):
            place.read(1)  # which has zipfile check the entry's head
            is_stored = place.entry().compress_type == _STORED
            self._content = _Content(place) if is_stored else _DeflatedContent(place)
        else:
            self._content = read_file(path, limit)  # which also says why if it is no file

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        """Give a `with` block a seekable stream of the zipped file, to read like one on disk.

        The zip is closed again afterwards.
        """
        if isinstance(self._content, bytes):
            yield BytesIO(self._content)
            return
        with self._place.open_archive() as archive:
            yield BufferedReader(_Stream(self._content, archive, self._place))


class _Content:
    """The bytes of a file that a zip stores as they are."""

    def __init__(self, place: InZip) -> None:
        """Find where the data of the zip entry `place` starts, to read any part directly."""
        self._entry = place.entry()
        with place.explaining_errors(), place.open_archive() as archive:
            archive.seek(self._entry.header_offset)
            name_size, extra_size = _ENTRY_HEAD.unpack(archive.read(_ENTRY_HEAD.size))
            self._start = archive.tell() + name_size + extra_size
        self._checked, self._checksum = 0, 0  # how many of the first bytes, and their CRC-32

    def read(self, archive: BinaryIO, position: int, most: int) -> bytes:
        """Return up to `most` bytes from `position` in the zipped file, and none only at its end.

        `archive` is the open zip. This bypasses zipfile to seek quickly, so it checks the CRC
        itself: the first pass that reads to the end raises ValueError if that is wrong.
        """
        size = self._entry.file_size
        if position >= size:
            return b""
        data = self._unpacked(archive, position, min(most, size - position))
        if position <= self._checked < position + len(data):
            self._checksum = zlib.crc32(data[self._checked - position :], self._checksum)
            self._checked = position + len(data)
        if not data or (self._checked == size and self._checksum != self._entry.CRC):
            raise ValueError(f"Bad CRC-32 for file {self._entry.filename!r}")
        return data

    def _unpacked(self, archive: BinaryIO, position: int, most: int) -> bytes:
        """Return up to `most` bytes from `position` in the zipped file, or none if missing.

        `archive` is the open zip. An uncompressed file needs no unpacking; `_DeflatedContent`
        overrides this.
        """
        return self._packed(archive, position, most)

    def _packed(self, archive: BinaryIO, position: int, most: int) -> bytes:
        """Return up to `most` bytes from `position` in the entry's raw data, compressed or not.

        `archive` is the open zip. Reading stops at the entry's end, and never runs into the next
        one.
        """
        archive.seek(self._start + position)
        return archive.read(max(min(most, self._entry.compress_size - position), 0))


class _Bookmark(NamedTuple):
    """A place in a deflated file, with all that it takes to go on unpacking from there."""

    position: int
    packed_position: int
    inflater: "zlib._Decompress"


class _DeflatedContent(_Content):
    """The bytes of a deflated file, which can only be unpacked forwards from a bookmark.

    Bookmarks are dense near the last read and sparse far from it. So a short step back is cheap,
    and a walk back through the whole file unpacks it only a few times.
    """

    def __init__(self, place: InZip) -> None:
        """Prepare to seek in the deflated zip entry `place`, with a first bookmark at its start.

        A bookmark is a saved state of the decompressor, from which unpacking can go on.
        """
        super().__init__(place)
        self._bookmarks = [_Bookmark(0, 0, zlib.decompressobj(-zlib.MAX_WBITS))]
        self._go_to(self._bookmarks[0])

    def _unpacked(self, archive: BinaryIO, position: int, most: int) -> bytes:
        """Return up to `most` unpacked bytes from `position`, or none if the data ends before it.

        `archive` is the open zip. Deflate only goes forwards, so this starts from the current
        position or from a bookmark, a saved state of the decompressor, whichever is nearest before.
        """
        nearest = self._bookmarks[self._bookmarks_up_to(position) - 1]
        if not nearest.position <= self._position <= position:
            self._go_to(nearest)
        while self._position < position:
            if not self._inflate(archive, min(position - self._position, _UNPACKED_PIECE)):
                return b""
        return self._inflate(archive, most)

    def _bookmarks_up_to(self, position: int) -> int:
        """Return how many bookmarks lie at or before a position in the unpacked file.

        A bookmark is a saved state of the decompressor. The last of these is the best to resume
        from.
        """
        return bisect_right(self._bookmarks, position, key=attrgetter("position"))

    def _go_to(self, bookmark: _Bookmark) -> None:
        """Have the unpacking go on from a bookmark, a saved state of the decompressor.

        This is how a deflated file seeks. The state is copied, so that it can be used again.
        """
        self._position, self._packed_position = bookmark.position, bookmark.packed_position
        self._inflater = bookmark.inflater.copy()

    def _inflate(self, archive: BinaryIO, most: int) -> bytes:
        """Unpack and return up to `most` further bytes of the file, or none at its end.

        `archive` is the open zip. The decompressor's state is saved now and then, for seeking back.
        """
        data = b""
        while not data and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail
            if not packed:
                packed = self._packed(archive, self._packed_position, _PACKED_PIECE)
                self._packed_position += len(packed)
            data = self._inflater.decompress(packed, most)
            if not packed:
                break
        self._position += len(data)
        self._leave_bookmark()
        return data

    def _leave_bookmark(self) -> None:
        """Save the decompressor's state here as a bookmark, for a later seek to resume from.

        Nothing is saved if one lies shortly before. To bound memory, the least useful may be
        dropped.
        """
        bookmarks, here = self._bookmarks, self._position
        earlier = self._bookmarks_up_to(here)
        if here - bookmarks[earlier - 1].position < _BOOKMARK_SPACING:
            return
        bookmarks.insert(earlier, _Bookmark(here, self._packed_position, self._inflater.copy()))

        def worth(index: int) -> float:
            """Return how useful the saved decompressor state at `index` is, to drop the worst.

            That is the gap that dropping it would leave, over its distance from the current
            position.
            """
            gap = bookmarks[index + 1].position - bookmarks[index - 1].position
            return gap / (abs(bookmarks[index].position - here) + 1)

        if len(bookmarks) > _MOST_BOOKMARKS:
            del bookmarks[min(range(1, len(bookmarks) - 1), key=worth)]


class _Stream(RawIOBase):
    """A zipped file's content as a seekable stream, for as long as the zip is open."""

    def __init__(self, content: _Content, archive: BinaryIO, place: InZip) -> None:
        """Begin a stream over a zipped file, so that it can be read like one on disk.

        `content` fetches its bytes from `archive`, the open zip. `place` names the entry in errors.
        """
        self._content, self._archive, self._place = content, archive, place
        self._position = 0

    def readable(self) -> bool:
        """Return True, which `BufferedReader` requires of a stream that it wraps."""
        return True

    def seekable(self) -> bool:
        """Return True, so that a `BufferedReader` around this stream allows seeking."""
        return True

    def seek(self, offset: int, whence: int = SEEK_SET) -> int:
        """Move to `offset` in the zipped file, and return the new position, unpacking nothing.

        It counts from the current position if `whence` is SEEK_CUR, and otherwise from the start.
        """
        self._position = offset + (self._position if whence == SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        """Put the zipped file's next bytes into a `BufferedReader`'s buffer, and return how many.

        That is 0 at the end. Raise MbsnapError if the zip is damaged.
        """
        room = memoryview(buffer)
        with self._place.explaining_errors():
            data = self._content.read(self._archive, self._position, len(room))
        room[: len(data)] = data
        self._position += len(data)
        return len(data)
