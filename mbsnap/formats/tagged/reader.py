"""Reads a save's body, a headerless dump, or a byte array that holds one."""

from contextlib import suppress

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document
from mbsnap.formats.tagged.cursor import DAMAGED, Cursor, Misfit
from mbsnap.formats.tagged.header import (
    END_MARK,
    GVAS_MAGIC,
    HEADERLESS,
    Dialect,
    body_start,
    is_tagged,
    read_header,
    starts_property_list,
)
from mbsnap.formats.tagged.properties import PropertyList, size_of
from mbsnap.formats.tagged.stream import Stream
from mbsnap.formats.tagged.tags import read_tag
from mbsnap.values.model import MAX_RECORDS, TOO_MANY, Raw, Source, Value
from mbsnap.values.wire import UNRECORDED, WireType, short_type_name, struct_type

_MAX_BYTE_ARRAYS = 8  # inside one another
_TAGS_TO_TELL = 4096


def read(data: bytes, nesting: int = 0) -> Document:
    cursor = Cursor(data, 0, len(data))
    dialect, habits, save = (
        read_header(cursor) if data.startswith(GVAS_MAGIC) else (None, None, None)
    )
    if (start := body_start(data, cursor.at)) is None:
        cause = (
            f"no tagged properties follow the GVAS header: {DAMAGED}, or the game puts bytes of "
            "its own here (skip them and the header with --offset)"
        )
        raise MbsnapError(cause, place=f"byte {cursor.at}")
    stream = Stream(data, dialect or _detect_dialect(data, start), habits, nesting)
    if len(data) > len(END_MARK) * MAX_RECORDS and data.count(END_MARK) > MAX_RECORDS:
        raise stream.error(start, TOO_MANY)
    save_class = short_type_name(save.class_path if save else "")
    codec = PropertyList(struct_type(save_class) if save_class else UNRECORDED, stream)
    value = codec.read(start, len(data))
    tags = "5.4+" if stream.dialect.new_tags else "legacy"
    trailer = data[value.end :]
    stream.has_second_body = is_tagged(trailer) or is_tagged(trailer[4:])
    return Document(stream, value, save, tags, trailer, stream.has_second_body)


def _detect_dialect(data: bytes, start: int) -> Dialect:
    """The one under which the top-level list holds together longest."""

    def reach(dialect: Dialect) -> tuple[bool, int]:
        cursor, score = Cursor(data, start, len(data)), 0
        with suppress(Misfit):
            while score < 2 * _TAGS_TO_TELL:
                at = cursor.at
                if (tag := read_tag(cursor, dialect)) is None:
                    return True, score
                score += 1  # a tag that is whole counts for more than none
                cursor.at += size_of(tag, at, len(data), data)
                score += 1 if starts_property_list(data, cursor.at) else -1
        return False, score

    return max(HEADERLESS, key=reach)


def look_into(data: bytes, holder: Source) -> Value | None:
    """The members of a byte array that is exactly a tagged body."""
    if body_start(data) is None:
        return None
    nesting = holder.nesting + 1 if isinstance(holder, Stream) else 1
    if nesting > _MAX_BYTE_ARRAYS:
        return Raw("TArray<uint8>", data)
    try:
        document = read(data, nesting)
        document.check()
    except MbsnapError:
        return None
    # The end mark alone is too little to go by.
    trailers = (b"", bytes(4), bytes(8)) if len(document.value.columns[0]) else (bytes(4), bytes(8))
    if document.trailer not in trailers:
        return None
    for source in holder.outward():
        source.may_be_damaged |= document.source.may_be_damaged
    return document.value


def reread(value: Value, wire: WireType) -> Value | None:
    stream, start, end = value.codec.source, value.start, value.end
    if not isinstance(stream, Stream):
        if not isinstance(value, Raw):
            return None
        stream, start, end = Stream(value.data, HEADERLESS[0]), 0, len(value.data)
    try:
        found = stream.codec(wire).read(start, end)
    except MbsnapError:
        return None
    return None if isinstance(found, Raw) else found
