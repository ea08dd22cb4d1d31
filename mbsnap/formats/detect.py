"""Finds a file's wrappers and format from its content, and reads it."""

import re

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.formats import compression, refusals, text
from mbsnap.formats.document import Document, Format, ReadOptions, Wrapper
from mbsnap.formats.json import reader as json_reader
from mbsnap.formats.tagged import reader as tagged_reader

_MAX_WRAPPERS = 6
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
    if tagged_reader.is_tagged(payload):
        return "tagged"
    return "msgpack" if _MSGPACK_CONTAINER.match(payload) else "json"


def _unwrap(data: bytes, options: ReadOptions, wrappers: list[Wrapper]) -> bytes:
    if options.offset:
        if options.offset >= len(data):
            raise MbsnapError(f"--offset {options.offset} is past its {len(data):,} bytes")
        header, data = data[: options.offset], data[options.offset :]
        wrappers.append(Wrapper(f"{len(header)}-byte header", header.__add__))
    while not tagged_reader.is_tagged(data):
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
    if tagged_reader.is_tagged(data):
        return tagged_reader.read(data, options)
    if _MSGPACK_CONTAINER.match(data):
        from mbsnap.formats.msgpack import reader as msgpack_reader

        try:
            return msgpack_reader.read(data, options)
        except MbsnapError as error:
            raise refusals.not_msgpack(data, error) from None
    if text.unicode_form(data)[1] is None and not _starts_as_text(data):
        raise refusals.unknown_binary(data)
    source, wrapper = text.decode(data, options.encoding)
    start = json_reader.GAP.match(source).end()  # type: ignore[union-attr]
    if not _JSON_START.match(source, start):
        raise refusals.not_json(source, start)
    document = json_reader.read(source, options)
    document.wrappers.append(wrapper)
    document.facts["encoding"] = wrapper.label
    return document


def _starts_as_text(data: bytes) -> bool:
    readable = data[:1].isascii() or "\ufffd" not in data[:32].decode(errors="replace")[:8]
    return readable and (data.startswith(b'{"') or not _CONTROL.search(data, 0, 32))
