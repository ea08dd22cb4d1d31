"""Finds a file's wrappers and format from its content, and reads it."""

import re
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.formats import compression, json_reader, text
from mbsnap.formats.document import Document, Format, ReadOptions, Wrapper
from mbsnap.formats.tagged import reader as tagged_reader
from mbsnap.formats.tagged.header import MAGIC
from mbsnap.formats.values import Raw

_MAX_WRAPPERS = 6
_MAX_BYTE_ARRAYS = 8  # inside one another
_PREFIX = Wrapper("length prefix", lambda data: len(data).to_bytes(4, "little") + data)
_MSGPACK_CONTAINER = re.compile(rb"[\x80-\x9f\xdc-\xdf]")
_JSON_START = re.compile(r"\{|\[\s*(?:$|[\[\]{\"/]|[-+\w.()]+\s*(?:,|$|\]\s*$))")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def read_document(file: str, options: ReadOptions, data: bytes | None = None) -> Document:
    wrappers: list[Wrapper] = []
    try:
        payload = _unwrap(
            read_file(file, options.max_size) if data is None else data, options, wrappers
        )
        document = _parse(payload, options)
    except MbsnapError as error:
        inside = ", ".join(wrapper.label for wrapper in wrappers)
        place = (
            f"{error.place or 'start'} of the payload (inside {inside})" if inside else error.place
        )
        raise MbsnapError(error.cause, file, place) from None
    except MemoryError:
        raise MbsnapError("there is not enough memory to read it", file) from None
    document.file = file
    document.wrappers[:0] = wrappers
    return document


def sniff(file: str, data: bytes, options: ReadOptions) -> Format:
    """The format that the data would be read as."""
    try:
        payload = _unwrap(data, options, [])
    except MbsnapError as error:
        raise MbsnapError(error.cause, file, error.place) from None
    return (
        "tagged"
        if _is_tagged(payload)
        else "msgpack"
        if _MSGPACK_CONTAINER.match(payload)
        else "json"
    )


def look_into(data: bytes, level: int = 1) -> Any:
    """The members of a byte array that is exactly a tagged body, or None."""
    if tagged_reader.body_start(data) is None:
        return None
    if level > _MAX_BYTE_ARRAYS:
        return Raw("TArray<uint8>", data)
    try:
        document = tagged_reader.read(data, ReadOptions())
    except MbsnapError:
        return None
    if document.trailer not in (b"", bytes(4), bytes(8)) or not document.value:
        return None
    return _with_bodies_opened(document.value, level + 1)


def _with_bodies_opened(value: Any, level: int) -> Any:
    """Now and not on demand, since only here is it known how deep they lie."""
    if type(value) is bytes:
        return look_into(value, level) or value
    if type(value) is tuple:
        return tuple(_with_bodies_opened(item, level) for item in value)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            value[key] = _with_bodies_opened(item, level)
    return value


def _is_tagged(data: bytes) -> bool:
    return data.startswith(MAGIC) or tagged_reader.body_start(data) is not None


def _unwrap(data: bytes, options: ReadOptions, wrappers: list[Wrapper]) -> bytes:
    if options.offset:
        if options.offset >= len(data):
            raise MbsnapError(f"--offset {options.offset} is past its {len(data):,} bytes")
        header, data = data[: options.offset], data[options.offset :]
        wrappers.append(Wrapper(f"{len(header)}-byte header", header.__add__))
    while not _is_tagged(data):
        if len(wrappers) > _MAX_WRAPPERS:
            raise MbsnapError(f"more than {_MAX_WRAPPERS} layers of compression")
        if len(data) > 4 and int.from_bytes(data[:4], "little") == len(data) - 4:
            data, wrapper = data[4:], _PREFIX
        elif found := compression.decompress(data, options.max_size):
            data, wrapper = found
        else:
            break
        wrappers.append(wrapper)
    return data


def _parse(data: bytes, options: ReadOptions) -> Document:
    if _is_tagged(data):
        return tagged_reader.read(data, options)
    if _MSGPACK_CONTAINER.match(data):
        from mbsnap.formats import msgpack_reader

        try:
            return msgpack_reader.read(data, options)
        except MbsnapError as error:
            if re.match(rb"\x8c[\x05\x06\x0a-\x0c]", data):
                raise MbsnapError(compression.OODLE, place="byte 0") from None
            if not re.match(
                rb"[\x81-\x8f](?:[\xa1-\xbf\xd9]|$)|[\x91-\x9f][\x80-\x9f\xde]|[\xdc-\xdf]", data
            ):
                error.cause = (
                    f"unknown format: {_binary_causes(data)}. As MessagePack: {error.cause}"
                )
            raise
    if text.unicode_form(data)[1] is None and not _starts_as_text(data):
        raise MbsnapError(f"unknown format: {_binary_causes(data)}", place="byte 0")
    source, wrapper = text.decode(data, options.encoding)
    start = json_reader.GAP.match(source).end()  # type: ignore[union-attr]
    if not _JSON_START.match(source, start):
        raise _not_json(source, start)
    document = json_reader.read(source, options)
    document.wrappers.append(wrapper)
    document.facts["encoding"] = wrapper.label
    return document


def _starts_as_text(data: bytes) -> bool:
    readable = data[:1].isascii() or "\ufffd" not in data[:32].decode(errors="replace")[:8]
    return readable and (data.startswith(b'{"') or not _CONTROL.search(data, 0, 32))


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
    if len(data) < promised < 1 << 29 and (_is_tagged(rest) or re.match(rb'\[?\s*\{\s*"', rest)):
        return (
            f"its length prefix promises {promised:,} bytes, so the file is cut off; if that is "
            "no length, pass --offset 4"
        )
    for offset in range(1, min(len(data), 1024)):
        rest = data[offset : offset + 2200]
        if rest.startswith((b"\xc1\x83\x2a\x9e", b"\x1f\x8b\x08", b"\x78\x9c")) or _is_tagged(rest):
            return (
                f"readable data may start at byte {offset}. If a game's own header precedes it, "
                f"pass --offset {offset}; otherwise this may be untagged SerializeBin data, so "
                "dump the payload as tagged properties (see docs/capturing.md)"
            )
    return (
        "not JSON, MessagePack or tagged properties. Untagged SerializeBin data and Oodle look "
        "like this; dump the payload as tagged properties instead (see docs/capturing.md)"
    )


def _not_json(source: str, start: int) -> MbsnapError:
    if start == len(source):
        return MbsnapError("the file is empty; it holds no snapshot", place="byte 0")
    if source.startswith("version https://git-lfs"):
        cause = "this is a Git LFS pointer, not the snapshot; run `git lfs pull`"
    elif found := re.compile(r'(?:\[\s*)?\{\s*"').search(source, start, start + 65536):
        line, column = (
            source.count("\n", 0, found.start()) + 1,
            found.start() - source.rfind("\n", 0, found.start()),
        )
        cause = (
            f"text such as a log line stands in front of the JSON, which starts at line {line}, "
            f"column {column}; remove it"
        )
    elif not source[:40].isascii() and not source[:40].isprintable():
        cause = (
            "this looks like binary data saved as text, as PowerShell's > does; write it with -o"
        )
    else:
        cause = (
            f"unknown format: text that is no JSON object or array ({source[start : start + 20]!r})"
        )
    return MbsnapError(cause, place="line 1, column 1")
