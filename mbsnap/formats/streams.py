"""gzip, zlib, zstd and LZ4 files: frames one after another, and whatever stands between them."""

import re
import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large

_ZLIB_HEADERS = (
    re.escape(bytes([method, flags]))
    for method in range(0x08, 0x80, 0x10)
    for level in range(0, 0x100, 0x40)
    for flags in range(level, level + 0x20)
    if (method << 8 | flags) % 31 == 0
)
MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<LZ4>\x04\x22\x4d\x18)"
    rb"|(?P<legacy>\x02\x21\x4c\x18)|(?P<skippable>[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<zlib>%b)" % b"|".join(_ZLIB_HEADERS)
)
_PADDING = re.compile(rb"\0+")
_LONGEST_HEADER = 19  # of a zstd or LZ4 frame
_LEGACY_BLOCK, _LEGACY_BOUND = 8 << 20, 8_421_520  # LZ4's first format: plain, and packed at worst
_BGZIP_FIELD, _BGZIP_BLOCK = b"\x06\0BC\x02\0", 0xFF00
_NEXT_FRAME_SIZE = b"\x50\x2a\x4d\x18\x04\0\0\0"  # pzstd puts this before each frame
_SEEK_TABLE, _SEEK_TABLE_END = b"\x5e\x2a\x4d\x18", b"\xb1\xea\x92\x8f"


class Frame(NamedTuple):
    kind: str
    header: bytes  # all of it, when it holds no payload
    size: int = 0  # of its share of the payload
    packed_size: int = 0


def label(frames: Sequence[Frame]) -> str:
    names = {"legacy": "LZ4", "skippable": "", "padding": ""}
    kinds = dict.fromkeys(names.get(frame.kind, frame.kind) for frame in frames)
    return " and ".join(filter(None, kinds)) or "skippable frames"


def read(data: bytes, limit: int, base: int = 0) -> tuple[bytes, list[Frame]]:
    """The payload and its frames. `base` is where the data stands in its file."""
    pieces: list[bytes] = []
    frames: list[Frame] = []
    at = size = 0

    def fail(cause: str) -> MbsnapError:
        return MbsnapError(cause, place=f"near byte {base + at}")

    def take(count: int) -> bytes:
        nonlocal at
        if count > len(data) - at:
            raise fail("the compressed data is cut off; get the file again")
        at += count
        return data[at - count : at]

    def keep(piece: bytes) -> None:
        nonlocal size
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            raise fail(f"once decompressed, {too_large(limit)}")

    def inflate(kind: str) -> None:
        """Feed the input in pieces so small that none can grow far past the limit."""
        nonlocal at
        stream, step, failure = _decompressor(kind)
        while not stream.eof:
            try:
                keep(stream.decompress(take(min(step, len(data) - at) or 1)))
            except failure as error:
                raise fail(f"the {kind} data is damaged ({error}); get the file again") from None
        at -= len(stream.unused_data or b"")

    def inflate_legacy() -> None:
        """It has no end mark: the next magic number is too large to be a block's size."""
        import lz4.block

        take(4)
        while 0 < int.from_bytes(data[at : at + 4], "little") <= _LEGACY_BOUND:
            try:
                keep(lz4.block.decompress(take(int.from_bytes(take(4), "little")), _LEGACY_BLOCK))
            except lz4.block.LZ4BlockError:
                raise fail("the LZ4 data is damaged; get the file again") from None

    while at < len(data):
        start, before = at, size
        found = MAGIC.match(data, at)
        kind = str(found.lastgroup) if found else "padding"
        if kind == "skippable":
            header = take(8)
            header += take(int.from_bytes(header[4:], "little"))
        elif found:
            inflate_legacy() if kind == "legacy" else inflate(kind)
            end = _gzip_header_end(data, start) if kind == "gzip" else start + _LONGEST_HEADER
            header = data[start:end]
        elif zeros := _PADDING.match(data, at):
            header = take(len(zeros[0]))
        else:
            raise fail("these bytes are no compressed data; the file is damaged")
        frames.append(Frame(kind, header, size - before, at - start))
    return b"".join(pieces), frames


def _decompressor(kind: str) -> tuple[Any, int, type[Exception]]:
    """A stream, the most bytes to feed it at once, and what it raises."""
    if kind == "zstd":
        import zstandard

        widest = zstandard.ZstdDecompressor(max_window_size=1 << zstandard.WINDOWLOG_MAX)
        return widest.decompressobj(), 1024, zstandard.ZstdError
    if kind == "LZ4":
        import lz4.frame

        return lz4.frame.LZ4FrameDecompressor(), 32768, RuntimeError
    return zlib.decompressobj(31 if kind == "gzip" else 15), 32768, zlib.error


def _gzip_header_end(data: bytes, start: int) -> int:
    flags, end = data[start + 3], start + 10
    if flags & 4:  # the extra field
        end += 2 + int.from_bytes(data[end : end + 2], "little")
    for name_or_comment in (8, 16):
        if flags & name_or_comment:
            end = data.index(0, end) + 1
    return end + 2 if flags & 2 else end  # its checksum


def write(frames: Sequence[Frame], payload: bytes) -> bytes:
    """Each frame takes as much of the payload as it held before, and the last takes the rest."""
    last = max(index for index, frame in enumerate(frames) if frame.size)
    written: list[bytes] = []
    sizes: list[tuple[int, int]] = []
    at = 0
    for index, frame in enumerate(frames):
        share = payload[at : None if index == last else at + frame.size]
        at += len(share)
        packed = _pack(frame, share)
        # Two kinds of skippable frame describe the others, and would no longer be true.
        if written and written[-1] == _NEXT_FRAME_SIZE + frame.packed_size.to_bytes(4, "little"):
            written[-1] = _NEXT_FRAME_SIZE + len(packed).to_bytes(4, "little")
        if packed.startswith(_SEEK_TABLE) and packed.endswith(_SEEK_TABLE_END):
            table = b"".join(struct.pack("<II", *pair) for pair in sizes)
            table += struct.pack("<IB", len(sizes), 0) + _SEEK_TABLE_END
            packed = _SEEK_TABLE + len(table).to_bytes(4, "little") + table
        written.append(packed)
        sizes.append((len(packed), len(share)))
    return b"".join(written)


def cut(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _pack(frame: Frame, data: bytes) -> bytes:
    header = frame.header
    match frame.kind:
        case "gzip" if header[10:16] == _BGZIP_FIELD:  # which holds the member's own size
            bodies = map(_gzip_body, cut(data, _BGZIP_BLOCK) or [b""])
            return b"".join(
                header[:16] + struct.pack("<H", len(header) + len(body) - 1) + header[18:] + body
                for body in bodies
            )
        case "gzip":
            return header + _gzip_body(data)
        case "zlib":
            level, window = (1, 5, 6, 9)[header[1] >> 6], max(9, 8 + (header[0] >> 4))
            return zlib.compress(data, level, window)
        case "zstd":
            import zstandard

            has_checksum = zstandard.get_frame_parameters(header).has_checksum
            return zstandard.ZstdCompressor(write_checksum=has_checksum).compress(data)
        case "LZ4":
            import lz4.frame

            info = lz4.frame.get_frame_info(header)
            same = {
                key: info[key] for key in ("block_linked", "block_checksum", "content_checksum")
            }
            same |= {"block_size": info["block_size_id"], "store_size": info["content_size"] > 0}
            return bytes(lz4.frame.compress(data, **same))
        case "legacy":
            import lz4.block

            blocks = (lz4.block.compress(one, store_size=False) for one in cut(data, _LEGACY_BLOCK))
            return header[:4] + b"".join(struct.pack("<I", len(one)) + one for one in blocks)
    return header


def _gzip_body(data: bytes) -> bytes:
    return zlib.compress(data, wbits=31)[10:]
