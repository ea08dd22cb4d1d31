"""Finds a file's wrappers and format from its content, and reads it."""

import re
from typing import Literal

from mbsnap import shortcuts
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.formats import compression, refusals, text
from mbsnap.formats.document import TITLES, Document, ReadOptions, Wrapper, describe_layers
from mbsnap.formats.game_header import GameHeader
from mbsnap.formats.json.leniency import GAP
from mbsnap.formats.tagged.header import is_tagged
from mbsnap.values.model import Origin

_MAX_WRAPPERS = 6
_PREFIX = Wrapper("length prefix", lambda data: len(data).to_bytes(4, "little") + data)
_MSGPACK_CONTAINER = re.compile(rb"[\x80-\x9f\xdc-\xdf]")
_JSON_START = re.compile(rb"\{|\[\s*(?:$|[\[\]{\"/]|[-+\w.()]+\s*(?:,|$|\]\s*$))")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def read_document(file: str, options: ReadOptions, data: bytes | None = None) -> Document:
    wrappers: list[Wrapper] = []
    header = GameHeader()

    def origin() -> Origin:
        return Origin(file, ", ".join(describe_layers(header, wrappers)))

    try:
        data = read_file(file, options.max_size) if data is None else data
        header, data = _split(data, options)
        sizes = [len(data)]
        data = _unwrap(data, options, wrappers, sizes)
        _refuse_own_header(data, None if wrappers else len(header.data), options)
        document = _parse(data, options)
        is_large = options.lazy_from is not None and len(data) >= options.lazy_from
        document.check(whole=not (is_large and shortcuts.enabled))
    except MbsnapError as error:
        raise origin().error(error.cause, error.place) from None
    except MemoryError:
        raise MbsnapError("there is not enough memory to read it", file) from None
    document.source.origin = origin()
    document.wrappers[:0], document.header = wrappers, GameHeader.of(header.data, sizes)
    return document


def exactness(file: str, data: bytes, options: ReadOptions) -> int:
    """The higher, the more of a value the data's format keeps."""
    try:
        payload = _unwrap(_split(data, options)[1], options, [], [])
        return list(TITLES).index(_format(payload))
    except MbsnapError as error:
        raise MbsnapError(error.cause, file, error.place) from None


def _format(payload: bytes) -> Literal["json", "msgpack", "tagged"]:
    if is_tagged(payload):
        return "tagged"
    return "msgpack" if _MSGPACK_CONTAINER.match(payload) else "json"


def _split(data: bytes, options: ReadOptions) -> tuple[GameHeader, bytes]:
    offset = options.offset
    if not offset or _has_no_header(data, options):
        return GameHeader(), data
    if offset >= len(data):
        raise MbsnapError(f"--offset {offset} is past its {len(data):,} bytes")
    return GameHeader(data[:offset]), data[offset:]


def _has_no_header(data: bytes, options: ReadOptions) -> bool:
    """Whether --offset would cut into the snapshot, as it would in a save's conversion to JSON."""
    try:
        document = _parse(_unwrap(data, options, [], []), options)
        document.check(whole=False)
    except MbsnapError:
        # JSON with a mistake in it has none either, and its error should name that mistake.
        is_json = _JSON_START.match(data) and not _CONTROL.search(data)
        return bool(is_json) and not _JSON_START.match(data, options.offset)
    starts_in_trailer = len(data) - options.offset <= len(document.trailer)
    return not (any(document.trailer) and starts_in_trailer)


def _unwrap(data: bytes, options: ReadOptions, wrappers: list[Wrapper], sizes: list[int]) -> bytes:
    """It adds each wrapper to the one list, and the size of its content to the other."""
    while not is_tagged(data):
        if len(wrappers) > _MAX_WRAPPERS:
            raise MbsnapError(f"more than {_MAX_WRAPPERS} layers of compression")
        if len(data) > 4 and int.from_bytes(data[:4], "little") == len(data) - 4:
            data, wrapper = data[4:], _PREFIX
        elif found := compression.decompress(data, options.max_size):
            data, wrapper = found
        else:
            break
        wrappers.append(wrapper)
        sizes.append(len(data))
    return data


def _refuse_own_header(payload: bytes, skipped: int | None, options: ReadOptions) -> None:
    def read(rest: bytes) -> None:
        _parse(_unwrap(rest, options, [], []), options).check()

    refusals.refuse_own_header(payload, skipped, read)


def _parse(data: bytes, options: ReadOptions) -> Document:
    """Each format's reader is imported only when it is needed."""
    match _format(data):
        case "tagged":
            from mbsnap.formats.tagged.reader import read as read_tagged

            return read_tagged(data)
        case "msgpack":
            from mbsnap.formats.msgpack.reader import read as read_msgpack

            try:
                return read_msgpack(data)
            except MbsnapError as error:
                raise refusals.not_msgpack(data, error) from None
        case "json":
            return _parse_text(data, options)


def _parse_text(data: bytes, options: ReadOptions) -> Document:
    from mbsnap.formats.json.reader import read

    if not text.starts_as_unicode(data) and not _starts_as_text(data):
        raise refusals.unknown_binary(data)
    data, wrapper = text.as_utf8(data, options.encoding)
    gap = re.match(GAP, data, re.DOTALL)
    start = gap.end() if gap else 0
    if not _JSON_START.match(data, start):
        raise refusals.not_json(data, start)
    document = read(data)
    document.wrappers.append(wrapper)
    document.encoding = wrapper.label
    return document


def _starts_as_text(data: bytes) -> bool:
    readable = data[:1].isascii() or "\ufffd" not in data[:32].decode(errors="replace")[:8]
    return readable and (data.startswith(b'{"') or not _CONTROL.search(data, 0, 32))
