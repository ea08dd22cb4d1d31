"""Compression, found by content: Unreal's chunked records, or a stream of standard frames.

FArchive::SerializeCompressed writes one record, and a file may hold several in a row:

    u32   the magic number
    u32   0 in version 1, or 0x22222222 in version 2
    i64   the chunk size
    u8    the algorithm, in version 2 only; 0 means that its name follows
    i64   the total packed size, and i64 the total plain size
    ...   the same two sizes for each chunk
    ...   the packed chunks
"""

import struct
import zlib
from functools import partial
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.formats import streams
from mbsnap.formats.document import Wrapper

OODLE = (
    "the data looks Oodle-compressed, and Oodle has no open decoder; dump the payload before it "
    "is compressed (see docs/dumps.md), or compress it with zlib, gzip or LZ4"
)
CHUNKED_MAGIC = b"\xc1\x83\x2a\x9e"
_VERSION_2 = b"\x22\x22\x22\x22"
_ALGORITHMS = {1: "none", 2: "oodle", 3: "zlib", 4: "gzip", 5: "lz4"}
_GZIP_START, _ZLIB_START, _OODLE_START = b"\x1f\x8b", b"\x78", b"\x8c"
_DEFAULT_CHUNK_SIZE = 131072  # bytes; meant by a record that has the magic number for its size
_SIZES = struct.Struct("<qq")  # packed and plain


def decompress(data: bytes, limit: int) -> tuple[bytes, Wrapper] | None:
    """Return a compressed snapshot unpacked, and a `Wrapper` that packs edited data the same way.

    Return None if the data is not compressed. Raise if it unpacks to more than `limit` bytes.
    """
    if data.startswith(CHUNKED_MAGIC):
        return _ChunkedReader(data, limit).read()
    if streams.MAGIC.match(data):
        payload, frames = streams.read(data, limit)
        return payload, Wrapper(streams.label(frames), partial(streams.write, frames))
    return None


class _RecordHeader(NamedTuple):
    """The start of a compressed record, up to its total sizes."""

    data: bytes
    version: int
    chunk_size: int


class _ChunkedReader:
    """Unpacks a file of Unreal's compressed records, which follow one another."""

    def __init__(self, data: bytes, limit: int) -> None:
        """Prepare to unpack a compressed file's `data`, into no more than `limit` bytes."""
        self._data = data
        self._limit = limit
        self._room = limit  # how many more plain bytes the limit allows
        self._at = 0
        self._algorithm = ""  # until a header names it, or the first chunk shows it
        self._chunks: list[bytes] = []

    def read(self) -> tuple[bytes, Wrapper]:
        """Unpack the whole file, and return its content with a `Wrapper` that can pack it again.

        The file is a run of records, each a header and compressed chunks. The wrapper writes
        records like them, so that an edited snapshot is compressed as the game did it.
        """
        record_sizes = []
        while self._at < len(self._data):
            header = self._read_header()
            record_sizes.append(self._read_chunks(header.chunk_size))
        # Unreal writes either one record for all the data, or one record for each chunk of it.
        record_size = max(record_sizes[0], 1) if len(record_sizes) > 1 else None
        label = f"Unreal chunked v{header.version} ({self._algorithm})"
        wrap = partial(_write_records, header, self._algorithm, record_size)
        return b"".join(self._chunks), Wrapper(label, wrap)

    def _read_header(self) -> _RecordHeader:
        """Move past the header of the file's next compressed record, and return it.

        It gives the chunk size that unpacking needs. A version 2 header also names the algorithm,
        which is kept in `_algorithm`. Raise if no record starts here.
        """
        start = self._at
        if self._take(4) != CHUNKED_MAGIC:
            raise self._error("bytes after the last compressed record; the file is damaged")
        version = 2 if self._take(4) == _VERSION_2 else 1
        size_field = self._take(8)
        # The magic number in place of a size stands for the default size.
        if size_field.startswith(CHUNKED_MAGIC):
            chunk_size = _DEFAULT_CHUNK_SIZE
        else:
            chunk_size = int.from_bytes(size_field, "little")
        if version == 2:
            self._algorithm = self._read_algorithm()
        return _RecordHeader(self._data[start : self._at], version, chunk_size)

    def _read_algorithm(self) -> str:
        """Move past the algorithm field of a version 2 compression header, and return its name.

        The name is in lower case, such as "zlib", and decides how the chunks are unpacked. The
        field is a one-byte code, or else 0 and then the name as a string.
        """
        code = self._take(1)[0]
        if code:
            return _ALGORITHMS.get(code, f"number {code}")
        name_size = int.from_bytes(self._take(4), "little")
        return self._take(name_size)[:-1].decode("latin-1").lower()

    def _read_chunks(self, chunk_size: int) -> int:
        """Unpack the compressed chunks after the header just read, and return their unpacked size.

        Their content is kept, to be joined into the snapshot. `chunk_size` is the unpacked size of
        a full chunk, from that header. Raise if the sizes do not add up, or pass the size limit.
        """
        packed_total, plain_total = _SIZES.unpack(self._take(_SIZES.size))
        if plain_total > self._room:
            raise self._error(f"once decompressed, {too_large(self._limit)}")
        if chunk_size == 0:
            raise self._error("a compressed record has chunks of no size; the file is damaged")
        chunk_count = -(-plain_total // chunk_size)  # rounded up
        sizes = list(_SIZES.iter_unpack(self._take(chunk_count * _SIZES.size)))
        sums = sum(packed for packed, _ in sizes), sum(plain for _, plain in sizes)
        if sums != (packed_total, plain_total) or any(min(pair) < 0 for pair in sizes):
            raise self._error("a compressed record's sizes do not add up; the file is damaged")
        for packed_size, plain_size in sizes:
            start = self._at
            chunk = self._take(packed_size)
            self._algorithm = self._algorithm or _guess_algorithm(chunk)
            self._chunks.append(_unpack_chunk(chunk, plain_size, self._algorithm, start))
        self._room -= plain_total
        return int(plain_total)

    def _take(self, size: int) -> bytes:
        """Return the compressed file's next `size` bytes, and move past them.

        Every read goes through here, so that a file which is cut off raises a clear error.
        """
        if not 0 <= size <= len(self._data) - self._at:
            raise self._error("a compressed record is cut off; get the file again")
        self._at += size
        return self._data[self._at - size : self._at]

    def _error(self, cause: str) -> MbsnapError:
        """Return an error for the user with `cause` and the byte that unpacking has reached."""
        return MbsnapError(cause, place=f"byte {self._at}")


def _guess_algorithm(chunk: bytes) -> str:
    """Return the algorithm that a compressed chunk's first bytes suggest: "zlib" for 78 9C.

    Version 1 of Unreal's compressed format does not name the algorithm that unpacks it. An LZ4
    block has no mark, so it is the default.
    """
    if chunk.startswith(_GZIP_START):
        return "gzip"
    if chunk.startswith(_ZLIB_START) and int.from_bytes(chunk[:2]) % 31 == 0:  # its check bits
        return "zlib"
    return "lz4"


def _unpack_chunk(chunk: bytes, plain_size: int, algorithm: str, start: int) -> bytes:
    """Return the content of one chunk of an Unreal-compressed file, unpacked with `algorithm`.

    Raise unless it is `plain_size` bytes long, as the file says it is, and for Oodle, which has no
    open decoder. `start` is where the chunk lies in its file, for errors.
    """
    place = f"byte {start}"
    if algorithm in ("zlib", "gzip"):
        plain, _ = streams.read(chunk, max(plain_size, _DEFAULT_CHUNK_SIZE), start)
    elif algorithm == "lz4":
        import lz4.block

        try:
            plain = lz4.block.decompress(chunk, uncompressed_size=plain_size)
        except (lz4.block.LZ4BlockError, OverflowError):
            if chunk.startswith(_OODLE_START):
                raise MbsnapError(OODLE, place=place) from None
            raise MbsnapError("an LZ4 chunk is damaged; get the file again", place=place) from None
    elif algorithm == "none":
        plain = chunk
    elif algorithm == "oodle":
        raise MbsnapError(OODLE, place=place)
    else:
        raise MbsnapError(f"unknown compression {algorithm!r}", place=place)
    if len(plain) != plain_size:
        raise MbsnapError("a chunk is not of its recorded size; the file is damaged", place=place)
    return plain


def _pack_chunk(chunk: bytes, algorithm: str) -> bytes:
    """Return one chunk compressed with "lz4", "gzip" or "zlib", or unchanged for "none".

    An edited snapshot is packed again, chunk by chunk, with the algorithm that its file had.
    """
    if algorithm == "lz4":
        import lz4.block

        return bytes(lz4.block.compress(chunk, store_size=False))
    if algorithm == "none":
        return chunk
    wbits = streams.GZIP_WBITS if algorithm == "gzip" else zlib.MAX_WBITS
    return zlib.compress(chunk, wbits=wbits)


def _write_records(
    header: _RecordHeader, algorithm: str, record_size: int | None, payload: bytes
) -> bytes:
    """Return an edited snapshot, `payload`, compressed in Unreal's chunked format as it was read.

    The result is a run of records: each is the old file's `header`, a table of sizes, and chunks
    packed with `algorithm`. A record takes `record_size` bytes of the payload, or all for None.
    """
    pieces: list[bytes] = []
    for content in streams.cut(payload, record_size or len(payload)):
        plain = streams.cut(content, header.chunk_size)
        packed = [_pack_chunk(chunk, algorithm) for chunk in plain]
        pieces.append(header.data)
        pieces.append(_SIZES.pack(sum(map(len, packed)), len(content)))
        pieces.extend(map(_SIZES.pack, map(len, packed), map(len, plain)))
        pieces.extend(packed)
    return b"".join(pieces)
