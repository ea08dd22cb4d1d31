"""Says what a file that holds no readable snapshot most likely is, and what to do about it."""

import re

from mbsnap.errors import MbsnapError
from mbsnap.formats import compression
from mbsnap.formats.tagged.header import is_tagged
from mbsnap.formats.text import line_and_column

_LIKELY_MSGPACK = re.compile(
    rb"[\x81-\x8f](?:[\xa1-\xbf\xd9]|$)|[\x91-\x9f][\x80-\x9f\xde]|[\xdc-\xdf]"
)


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
        return "this is a zip archive; unpack it first"
    if not data.strip(b"\0"):
        return "it holds only zero bytes, as after a failed write or upload; get the file again"
    promised, rest = int.from_bytes(data[:4], "little"), data[4:2204]
    if len(data) < promised < 1 << 29 and (is_tagged(rest) or re.match(rb'\[?\s*\{\s*"', rest)):
        return (
            f"its length prefix promises {promised:,} bytes, so the file is cut off; if that is "
            "no length, pass --offset 4"
        )
    for offset in range(1, min(len(data), 1024)):
        rest = data[offset : offset + 2200]
        if rest.startswith((b"\xc1\x83\x2a\x9e", b"\x1f\x8b\x08", b"\x78\x9c")) or is_tagged(rest):
            return (
                f"readable data may start at byte {offset}. If a game's own header precedes it, "
                f"pass --offset {offset}; otherwise this may be untagged SerializeBin data, so "
                "dump the payload as tagged properties (see docs/capturing.md)"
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
    elif found := re.compile(rb'(?:\[\s*)?\{\s*"').search(data, start, start + 65536):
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
