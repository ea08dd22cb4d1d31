"""Says what a file that holds no readable snapshot most likely is, and what to do about it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from mbsnap.errors import MbsnapError
from mbsnap.formats import compression, streams
from mbsnap.formats.tagged.header import (
    END,
    MAGIC,
    is_tagged,
    own_bytes_start,
    starts_property_list,
)
from mbsnap.formats.text import line_and_column

_LIKELY_MSGPACK = re.compile(
    rb"[\x81-\x8f](?:[\xa1-\xbf\xd9]|$)|[\x91-\x9f][\x80-\x9f\xde]|[\xdc-\xdf]"
)
_LONGEST_HEADER, _LONGEST_AFTER_GVAS, _TRIES = 1024, 65536, 4
_BINARY = re.compile(rb"[\0-\x08]")
_JSON = re.compile(rb'(?:\[\s*)?\{\s*"')
_MAYBE_TAGGED = re.compile(rb"(?=GVAS|[\0\2]?..[\0\xff]{2})", re.DOTALL)
_COMPRESSED = re.compile(re.escape(compression.CHUNKED) + b"|" + streams.MAGIC.pattern)


def refuse_own_header(data: bytes, skipped: int | None, read: Callable[[bytes], None]) -> None:
    """Advise the offset from which `read` succeeds, if it fails on the whole.

    `skipped` is the offset that led to this data, or None when it came out of a wrapper.
    """
    after_gvas = own_bytes_start(data)
    if after_gvas is None and (is_tagged(data) or _LIKELY_MSGPACK.match(data)):
        return

    def reads(offset: int) -> bool:
        try:
            read(data[offset:])
        except MbsnapError:
            return False
        return True

    starts = _possible_starts(data) if after_gvas is None else _starts_after_gvas(data)
    offset = next(filter(reads, sorted(starts)), 0)
    if not offset or reads(0):
        return
    if after_gvas is None:
        problem, condition = "unknown format", "a game's own header precedes it"
    else:
        problem = "no properties follow the GVAS header"
        condition = "the game puts bytes of its own before it"
    if skipped is None:
        advice = "--offset cannot reach into a wrapper, so unpack the file first"
    else:
        advice = f"if {condition}, pass --offset {skipped + offset}"
    cause = f"{problem}, but readable data starts at byte {offset}; {advice}"
    raise MbsnapError(cause, place=f"byte {after_gvas or 0}")


def _possible_starts(data: bytes) -> Iterator[int]:
    """Of properties and of JSON only the first, since a later start would leave some out."""
    if not (binary := _BINARY.search(data, 0, _LONGEST_HEADER)):
        return
    head = data[:_LONGEST_HEADER]
    yield from (found.start() for found in islice(_COMPRESSED.finditer(head, 1), _TRIES))
    yield from (found.start() for found in islice(_JSON.finditer(head, binary.end()), 1))
    if (offset := _first_tagged(data, 1, _LONGEST_HEADER)) is not None:
        yield offset
        if data.startswith(MAGIC, offset):
            yield from (offset + start for start in _starts_after_gvas(data[offset:]))


def _starts_after_gvas(save: bytes) -> Iterator[int]:
    """Yield where the data may go on, in a save whose game wrote something after the header."""
    if (start := own_bytes_start(save)) is None:
        return
    end = start + _LONGEST_AFTER_GVAS
    yield from (found.start() for found in islice(_COMPRESSED.finditer(save, start, end), _TRIES))
    offset = _first_tagged(save, start, end)
    # What names a property's type is a damaged property, and an offset must not skip that.
    if offset is not None and b"Property\0" not in save[start:offset]:
        yield offset


def _first_tagged(data: bytes, start: int, end: int) -> int | None:
    for found in _MAYBE_TAGGED.finditer(data, start, end):
        if is_tagged(rest := data[found.start() : found.start() + 2200]):
            is_empty = END in rest[: len(END) + 2]  # an end mark alone reads as a snapshot
            return None if is_empty else found.start()
    return None


def not_msgpack(data: bytes, error: MbsnapError) -> MbsnapError:
    """One byte in seven starts a MessagePack container, so other data gets that far by chance."""
    if re.match(rb"\x8c[\x05\x06\x0a-\x0c]", data):
        return MbsnapError(compression.OODLE, place="byte 0")
    if _LIKELY_MSGPACK.match(data):
        return error
    return MbsnapError(
        f"{unknown_binary(data).cause}. As MessagePack: {error.cause}", place=error.place
    )


def unknown_binary(data: bytes) -> MbsnapError:
    return MbsnapError(f"unknown format: {_binary_causes(data)}", place="byte 0")


def _binary_causes(data: bytes) -> str:
    if data[8:11] == b"PlM":
        return compression.OODLE
    if data.startswith(b"\xbf"):
        return "this looks like CBOR, which is not read; dump it as tagged properties or JSON"
    if data.startswith(b"PK\x03\x04"):
        return "this is a zip archive; give the zip itself, under a name that ends in .zip"
    if data.startswith(b"MBREC"):
        return "this is a recording; give it a name that ends in .mbrec"
    if not data.strip(b"\0"):
        return "it holds only zero bytes, as after a failed write or upload; get the file again"
    promised, rest = int.from_bytes(data[:4], "little"), data[4:2204]
    if len(data) < promised < 1 << 29 and (is_tagged(rest) or _JSON.match(rest)):
        return f"its length prefix promises {promised:,} bytes, so the file is cut off"
    class_name = rest[:promised]
    if re.fullmatch(rb"[\w/.]+\0", class_name) and starts_property_list(rest, promised):
        return (
            "this looks like a save from before the GVAS header, and those are not read; "
            "save it again with a later engine"
        )
    return (
        "not JSON, MessagePack or tagged properties. Untagged SerializeBin data and Oodle look "
        "like this; dump the payload as tagged properties instead (see docs/capturing.md)"
    )


def not_json(data: bytes, start: int) -> MbsnapError:
    source = data[start : start + 256].decode(errors="ignore")
    if start == len(data):
        return MbsnapError("the file is empty; it holds no snapshot", place="byte 0")
    if source.startswith("version https://git-lfs"):
        cause = "this is a Git LFS pointer, not the snapshot; run `git lfs pull`"
    elif found := _JSON.search(data, start, start + 65536):
        place = line_and_column(data, found.start())
        cause = f"text such as a log line stands in front of the JSON, which starts at {place}"
        cause += "; remove it"
    elif not source[:40].isascii() and not source[:40].isprintable():
        cause = (
            "this looks like binary data saved as text, as PowerShell's > does; write it with -o"
        )
    else:
        cause = f"unknown format: text that is no JSON object or array ({source[:20]!r})"
    return MbsnapError(cause, place="line 1, column 1")
