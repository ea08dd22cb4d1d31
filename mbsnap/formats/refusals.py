"""Says what a file that holds no readable snapshot most likely is, and what to do about it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from mbsnap.errors import MbsnapError
from mbsnap.formats import compression, streams
from mbsnap.formats.tagged.header import END, is_tagged, starts_property_list
from mbsnap.formats.text import line_and_column

_LIKELY_MSGPACK = re.compile(
    rb"[\x81-\x8f](?:[\xa1-\xbf\xd9]|$)|[\x91-\x9f][\x80-\x9f\xde]|[\xdc-\xdf]"
)
_LONGEST_HEADER, _TRIES = 1024, 4
_BINARY = re.compile(rb"[\0-\x08]")
_JSON = re.compile(rb'(?:\[\s*)?\{\s*"')
_MAYBE_TAGGED = re.compile(rb"(?=GVAS|[\0\2]?..[\0\xff]{2})", re.DOTALL)
_COMPRESSED = re.compile(re.escape(compression.CHUNKED) + b"|" + streams.MAGIC.pattern)


def refuse_own_header(data: bytes, skipped: int | None, read: Callable[[bytes], None]) -> None:
    """Advise the offset from which `read` succeeds, if it fails on the whole.

    `skipped` is the offset that led to this data, or None when it came out of a wrapper.
    """
    if is_tagged(data) or _LIKELY_MSGPACK.match(data):
        return

    def reads(offset: int) -> bool:
        try:
            read(data[offset:])
        except MbsnapError:
            return False
        return True

    offset = next(filter(reads, sorted(_possible_starts(data))), 0)
    if offset and not reads(0):
        advice = (
            "--offset cannot reach into a wrapper, so unpack the file first"
            if skipped is None
            else f"if a game's own header precedes it, pass --offset {skipped + offset}"
        )
        cause = f"unknown format, but readable data starts at byte {offset}; {advice}"
        raise MbsnapError(cause, place="byte 0")


def _possible_starts(data: bytes) -> Iterator[int]:
    """Of properties and of JSON only the first, since a later start would leave some out."""
    if not (binary := _BINARY.search(data, 0, _LONGEST_HEADER)):
        return
    head = data[:_LONGEST_HEADER]
    yield from (found.start() for found in islice(_COMPRESSED.finditer(head, 1), _TRIES))
    yield from (found.start() for found in islice(_JSON.finditer(head, binary.end()), 1))
    for offset in (found.start() for found in _MAYBE_TAGGED.finditer(head, 1)):
        if is_tagged(rest := data[offset : offset + 2200]):
            if END not in rest[: len(END) + 2]:  # an end mark alone reads as an empty snapshot
                yield offset
            return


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
