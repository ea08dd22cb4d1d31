"""Compression, found by content: Unreal's chunked records, or a stream of standard frames."""

import struct
import zlib
from functools import partial

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.formats import streams
from mbsnap.formats.document import Wrapper
from mbsnap.formats.streams import cut

OODLE = (
    "the data looks Oodle-compressed, and Oodle has no open decoder; dump the payload before it "
    "is compressed (see docs/capturing.md), or compress it with zlib, gzip or LZ4"
)
_GZIP, CHUNKED = b"\x1f\x8b", b"\xc1\x83\x2a\x9e"
_V2 = b"\x22\x22\x22\x22"
_ALGORITHMS = {1: "none", 2: "oodle", 3: "zlib", 4: "gzip", 5: "lz4"}
_DEFAULT_CHUNK = 131072
_SIZES = struct.Struct("<qq")


def decompress(data: bytes, limit: int) -> tuple[bytes, Wrapper] | None:
    """The payload and the way back, or None when the data is not compressed."""
    if data.startswith(CHUNKED):
        return _read_chunked(data, limit)
    if streams.MAGIC.match(data):
        payload, frames = streams.read(data, limit)
        return payload, Wrapper(streams.label(frames), partial(streams.write, frames))
    return None


def _read_chunked(data: bytes, limit: int) -> tuple[bytes, Wrapper]:
    """FArchive::SerializeCompressed records, one after another."""
    at = 0

    def fail(cause: str) -> MbsnapError:
        return MbsnapError(cause, place=f"byte {at}")

    def take(size: int) -> bytes:
        nonlocal at
        if not 0 <= size <= len(data) - at:
            raise fail("a compressed record is cut off; get the file again")
        at += size
        return data[at - size : at]

    chunks, totals, algorithm = [], [], ""
    room = limit
    while at < len(data):
        start = at
        if take(4) != CHUNKED:
            raise fail("bytes after the last compressed record; the file is damaged")
        v2 = take(4) == _V2
        size_field = take(8)
        chunk_size = int.from_bytes(size_field, "little")
        if size_field.startswith(CHUNKED):
            chunk_size = _DEFAULT_CHUNK
        if v2 and (code := take(1)[0]):
            algorithm = _ALGORITHMS.get(code, f"number {code}")
        elif v2:
            algorithm = take(int.from_bytes(take(4), "little"))[:-1].decode("latin-1").lower()
        header = data[start:at]
        packed_total, total = _SIZES.unpack(take(16))
        if total > room:
            raise fail(f"once decompressed, {too_large(limit)}")
        if chunk_size == 0:
            raise fail("a compressed record has chunks of no size; the file is damaged")
        sizes = list(_SIZES.iter_unpack(take(-(-total // chunk_size) * 16)))
        sums = sum(packed for packed, _ in sizes), sum(plain for _, plain in sizes)
        if sums != (packed_total, total) or any(min(pair) < 0 for pair in sizes):
            raise fail("a compressed record's sizes do not add up; the file is damaged")
        for packed, plain in sizes:
            chunk = take(packed)
            algorithm = algorithm or _sniff(chunk)
            chunks.append(_unpack_chunk(chunk, plain, algorithm, at - packed))
        totals.append(total)
        room -= total
    # The proxy archive writes a record per chunk; a direct call writes one record in all.
    record_size = max(totals[0], 1) if len(totals) > 1 else None
    label = f"Unreal chunked {'v2' if v2 else 'v1'} ({algorithm})"
    return b"".join(chunks), Wrapper(
        label, lambda new: _write_chunked(new, header, algorithm, chunk_size, record_size)
    )


def _sniff(chunk: bytes) -> str:
    """A v1 record does not name its algorithm."""
    if chunk.startswith(_GZIP):
        return "gzip"
    if chunk[:1] == b"\x78" and int.from_bytes(chunk[:2]) % 31 == 0:
        return "zlib"
    return "lz4"


def _unpack_chunk(chunk: bytes, size: int, algorithm: str, at: int) -> bytes:
    place = f"byte {at}"
    if algorithm in ("zlib", "gzip"):
        plain = streams.read(chunk, max(size, _DEFAULT_CHUNK), at)[0]
    elif algorithm == "lz4":
        import lz4.block

        try:
            plain = lz4.block.decompress(chunk, uncompressed_size=size)
        except (lz4.block.LZ4BlockError, OverflowError):
            cause = OODLE if chunk[:1] == b"\x8c" else "an LZ4 chunk is damaged; get the file again"
            raise MbsnapError(cause, place=place) from None
    elif algorithm == "none":
        plain = chunk
    else:
        cause = OODLE if algorithm == "oodle" else f"unknown compression {algorithm!r}"
        raise MbsnapError(cause, place=place)
    if len(plain) != size:
        raise MbsnapError("a chunk is not of its recorded size; the file is damaged", place=place)
    return plain


def _pack_chunk(chunk: bytes, algorithm: str) -> bytes:
    if algorithm == "lz4":
        import lz4.block

        return bytes(lz4.block.compress(chunk, store_size=False))
    if algorithm == "none":
        return chunk
    return zlib.compress(chunk, wbits=31 if algorithm == "gzip" else 15)


def _write_chunked(
    data: bytes, header: bytes, algorithm: str, chunk_size: int, record_size: int | None
) -> bytes:
    pieces: list[bytes] = []
    for plain in cut(data, record_size or len(data)):
        chunks = [(_pack_chunk(chunk, algorithm), len(chunk)) for chunk in cut(plain, chunk_size)]
        pieces += header, _SIZES.pack(sum(len(packed) for packed, _ in chunks), len(plain))
        pieces += (_SIZES.pack(len(packed), size) for packed, size in chunks)
        pieces += (packed for packed, _ in chunks)
    return b"".join(pieces)
