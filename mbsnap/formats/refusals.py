"""Says what a file that holds no readable snapshot most likely is, and what to do about it."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from mbsnap.errors import MbsnapError
from mbsnap.formats import compression, streams
from mbsnap.formats.hex_dumps import as_hex_dump
from mbsnap.formats.tagged.header import (
    END_MARK,
    GVAS_MAGIC,
    is_tagged,
    own_bytes_start,
    starts_property_list,
)
from mbsnap.formats.text import decode, line_and_column, starts_as_unicode

_LONGEST_HEADER = 1024  # bytes of a game's own header that are searched for the snapshot's start
_LONGEST_AFTER_GVAS = 65536  # the same, for what a game writes after the GVAS header
_LONGEST_TEXT_BEFORE_JSON = 65536  # the same, for log lines
_MOST_COMPRESSED_STARTS = 4  # that are tried, since two bytes can look like zlib by chance
_FIRST_TAG_ROOM = 2200  # bytes; enough for the longest name and the type after it
_LARGEST_LENGTH_PREFIX = 1 << 29  # four bytes that read as more are taken for something else

# A map whose first key is text, an array of containers, or a container with a long count.
_LIKELY_MSGPACK = re.compile(
    rb"[\x81-\x8f](?:[\xa1-\xbf\xd9]|$)|[\x91-\x9f][\x80-\x9f\xde]|[\xdc-\xdf]"
)
# A struct as an array that begins with a few whole numbers, as [Format, Tick, Units] does.
_LIKELY_ENVELOPE = (
    rb"(?s)[\x92-\x9f](?:[\0-\x7f\xff]|\xcc.|\xcd..|\xce....){1,4}[\x80-\x9f\xdc-\xdf]"
)
_LIKELY_OODLE = re.compile(rb"\x8c[\x05\x06\x0a-\x0c]")
_BINARY_BYTE = re.compile(rb"[\0-\x08]")
_JSON_OBJECT = re.compile(rb'(?:\[\s*)?\{\s*"')
# A save, or a name's length after an optional control byte. It is a quick filter for is_tagged.
_MAYBE_TAGGED = re.compile(rb"(?=GVAS|[\0\2]?..[\0\xff]{2})", re.DOTALL)
_COMPRESSED = re.compile(re.escape(compression.CHUNKED_MAGIC) + b"|" + streams.MAGIC.pattern)
_SHORTEST_SNAPSHOT = 4  # bytes
_LONG_RUN_OF_DIGITS = (
    rb"(?:\b(?:0x)?[0-9a-fA-F]{2},?\s+){16}|(?<![\w+/-])[\w+/-]{64}"  # hex or base64
)


def may_start_a_snapshot(head: bytes) -> bool:
    """Return whether these bytes are how a snapshot begins, also compressed or after its length.

    Any words can be decoded as base64, and this tells real base64 from them.
    """
    if len(head) < _SHORTEST_SNAPSHOT:
        return False
    if starts_as_unicode(head):
        head = decode(head, lenient=True).text.encode()
    if _is_likely_msgpack(head):
        return True
    has_length = _MAYBE_TAGGED.match(head) is not None  # of a first name, or of all the rest
    return has_length or bool(_COMPRESSED.match(head) or _JSON_OBJECT.match(head))


def _is_likely_msgpack(data: bytes) -> bool:
    """Return whether data begins as a snapshot in MessagePack does, and other data seldom does."""
    return bool(_LIKELY_MSGPACK.match(data) or re.match(_LIKELY_ENVELOPE, data))


def refuse_own_header(data: bytes, skipped: int | None, read: Callable[[bytes], None]) -> None:
    """Raise an error that advises an --offset, if the data is readable only from a later byte.

    Six bytes of a game's own before a dump give "pass --offset 6". `read` raises MbsnapError for
    data that it cannot read. `skipped` is how many bytes --offset has taken off already, or None if
    the data was unpacked from gzip or the like, where no offset can reach.
    """
    # GVAS is Unreal's save header. This is None unless a game's own bytes follow one.
    gvas_end = own_bytes_start(data)
    if gvas_end is None and (is_tagged(data) or _LIKELY_MSGPACK.match(data)):
        return

    def is_readable_from(offset: int) -> bool:
        """Return whether the data from this byte on is a snapshot, and so an --offset to advise."""
        try:
            read(data[offset:])
        except MbsnapError:
            return False
        return True

    starts = _starts_after_header(data) if gvas_end is None else _starts_after_gvas(data)
    offset = next(filter(is_readable_from, sorted(starts)), 0)
    if not offset or is_readable_from(0):
        return
    if gvas_end is None:
        problem = "unknown format"
        condition = "a game's own header precedes it"
    else:
        problem = "no properties follow the GVAS header"
        condition = "the game puts bytes of its own before it"
    if skipped is None:
        advice = "--offset cannot reach into a wrapper, so unpack the file first"
    else:
        advice = f"if {condition}, pass --offset {skipped + offset}"
    cause = f"{problem}, but readable data starts at byte {offset}; {advice}"
    raise MbsnapError(cause, place=f"byte {gvas_end or 0}")


def _starts_after_header(data: bytes) -> Iterator[int]:
    """Yield each offset at which a snapshot may start, if a game's binary header precedes it.

    Each is then tried, so that the error for an unreadable file can advise the right --offset. They
    are where compressed data, JSON or Unreal's tagged binary seem to begin. Of the last two only
    the first offset counts, since a later start would leave members out.
    """
    first_binary = _BINARY_BYTE.search(data, 0, _LONGEST_HEADER)
    if not first_binary:
        return
    yield from _compressed_starts(data, 1, _LONGEST_HEADER)
    if json_start := _JSON_OBJECT.search(data, first_binary.end(), _LONGEST_HEADER):
        yield json_start.start()
    offset = _first_tagged(data, 1, _LONGEST_HEADER)
    if offset is not None:
        yield offset
        # A game may put more bytes of its own after GVAS, Unreal's save header.
        if data.startswith(GVAS_MAGIC, offset):
            yield from (offset + start for start in _starts_after_gvas(data[offset:]))


def _starts_after_gvas(save: bytes) -> Iterator[int]:
    """Yield the offsets at which a snapshot may start, in a save with a game's own bytes in it.

    The game's bytes follow GVAS, Unreal's save header, and make the file unreadable. Each offset is
    then tried, so that the error can advise the right --offset.
    """
    start = own_bytes_start(save)
    if start is None:
        return
    end = start + _LONGEST_AFTER_GVAS
    yield from _compressed_starts(save, start, end)
    offset = _first_tagged(save, start, end)
    # What names a property's type is a damaged property, and an offset must not skip that.
    if offset is not None and b"Property\0" not in save[start:offset]:
        yield offset


def _compressed_starts(data: bytes, start: int, end: int) -> Iterator[int]:
    """Yield the first few offsets in this range at which compressed data seems to begin.

    A snapshot behind a game's own header may start at one, which an error can advise as --offset.
    """
    for magic in islice(_COMPRESSED.finditer(data, start, end), _MOST_COMPRESSED_STARTS):
        yield magic.start()


def _first_tagged(data: bytes, start: int, end: int) -> int | None:
    """Return the first offset at which an Unreal save or tagged properties begin in `data`.

    Only the bytes from `start` to `end` are searched. An error can then advise the offset as
    --offset. Return None if there is none, or only the "None" that ends a property list, which
    would read as an empty snapshot.
    """
    for candidate in _MAYBE_TAGGED.finditer(data, start, end):
        offset = candidate.start()
        head = data[offset : offset + _FIRST_TAG_ROOM]
        if is_tagged(head):
            is_empty = END_MARK in head[: len(END_MARK) + 2]  # after two control bytes at most
            return None if is_empty else offset
    return None


def not_msgpack(data: bytes, error: MbsnapError) -> MbsnapError:
    """Return the error to show for data on which the MessagePack reader raised `error`.

    That is `error` itself only if the data really looks like MessagePack. One byte in seven starts
    a MessagePack container, so other data reaches that reader by chance, and is then called
    unknown. Data from the Oodle compressor gets its own error: its first byte, 8C, also opens a map
    of twelve entries.
    """
    if _LIKELY_OODLE.match(data):
        return MbsnapError(compression.OODLE, place="byte 0")
    if _is_likely_msgpack(data):
        return error
    cause = f"{unknown_binary(data).cause}. As MessagePack: {error.cause}"
    return MbsnapError(cause, place=error.place)


def unknown_binary(data: bytes) -> MbsnapError:
    """Return the error for binary data in no format that is read, with a guess at what it is."""
    return MbsnapError(f"unknown format: {_guess_binary(data)}", place="byte 0")


def _guess_binary(data: bytes) -> str:
    """Return what unreadable binary data seems to be, and what to do about it.

    Data that starts with "PK", 3 and 4, for example, is a zip archive under another name.
    """
    if data.startswith(b"PlM", 8):  # some games' wrapper has two sizes, and then this for Oodle
        return compression.OODLE
    if data.startswith(b"\xbf"):
        return "this looks like CBOR, which is not read; dump it as tagged properties or JSON"
    if data.startswith(b"PK\x03\x04"):
        return "this is a zip archive; give the zip itself, under a name that ends in .zip"
    # mbsnap's own recording of a match, which is recognised only by its file name.
    if data.startswith(b"MBREC"):
        return "this is a recording; give it a name that ends in .mbrec"
    if not data.strip(b"\0"):
        return "it holds only zero bytes, as after a failed write or upload; get the file again"
    length = int.from_bytes(data[:4], "little")
    rest = data[4 : 4 + _FIRST_TAG_ROOM]
    promises_more = len(data) < length < _LARGEST_LENGTH_PREFIX
    if promises_more and (is_tagged(rest) or _JSON_OBJECT.match(rest)):
        return f"its length prefix promises {length:,} bytes, so the file is cut off"
    starts_with_class_name = re.fullmatch(rb"[\w/.]+\0", rest[:length])
    if starts_with_class_name and starts_property_list(rest, length):
        return (
            "this looks like a save from before the GVAS header, and those are not read; "
            "save it again with a later engine"
        )
    return (
        "not JSON, MessagePack or tagged properties. Untagged SerializeBin data and Oodle look "
        "like this; dump the payload as tagged properties instead (see docs/dumps.md)"
    )


def not_json(utf8: bytes, start: int) -> MbsnapError:
    """Return the error for text that does not start as JSON, with a guess at what it is.

    `LogTemp: {"a": 1}`, for example, is JSON behind a log line. `utf8` is the file's whole text,
    and `start` is its first byte after any white space and comments.
    """
    if start == len(utf8):
        return MbsnapError("the file is empty; it holds no snapshot", place="byte 0")
    if dump := as_hex_dump(utf8):
        return dump
    beginning = utf8[start : start + 256].decode(errors="ignore")[:40]
    if beginning.startswith("version https://git-lfs"):
        cause = "this is a Git LFS pointer, not the snapshot; run `git lfs pull`"
    elif json_start := _JSON_OBJECT.search(utf8, start, start + _LONGEST_TEXT_BEFORE_JSON):
        place = _further_on(utf8, json_start.start())
        cause = (
            f"text such as a log line stands in front of the JSON, which starts at {place}; "
            "remove it"
        )
    elif digits := re.search(_LONG_RUN_OF_DIGITS, utf8[:_LONGEST_TEXT_BEFORE_JSON]):
        cause = (
            "text such as a log line stands in front of what may be hex or base64, which starts at "
            f"{_further_on(utf8, digits.start())}; remove it, from each line"
        )
    elif not beginning.isascii() and not beginning.isprintable():
        cause = (
            "this looks like binary data saved as text, as PowerShell's > does; write it with -o"
        )
    else:
        cause = f"unknown format: text that is not JSON, hex or base64 ({beginning[:20]!r})"
    return MbsnapError(cause, place="line 1, column 1")


def _further_on(utf8: bytes, at: int) -> str:
    """Return where byte `at` of a text is, for an error that is placed at the text's start.

    On the same line that is only a column, which stays true if the text is one line of a series.
    """
    return line_and_column(utf8, at).removeprefix("line 1, ")
