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
from mbsnap.formats.tagged.properties import PropertyList, value_size
from mbsnap.formats.tagged.stream import Stream
from mbsnap.formats.tagged.tags import read_tag
from mbsnap.values.model import MAX_RECORDS, TOO_MANY, Raw, Source, Value
from mbsnap.values.wire import UNRECORDED, WireType, short_type_name, struct_type

_MAX_BYTE_ARRAYS = 8  # inside one another, that are opened as tagged properties
_TAGS_TO_TELL = 4096  # sound tags in a row, after which a dialect is taken to be right
_OBJECT_TRAILERS = (bytes(4), bytes(8))  # that may follow an object's properties in a byte array


def read(data: bytes, nesting: int = 0) -> Document:
    """Return the snapshot in an Unreal save, or in the same binary format without a header.

    Only its top level is read so far. `nesting` is how many byte arrays the data lies inside, which
    is 0 for a file, and is counted so that it can be limited.
    """
    cursor = Cursor(data, 0, len(data))
    # A save's GVAS header gives the engine version's layout rules, how edits should write new
    # values, and details for reports. Without one, the rules are worked out from the data.
    dialect = habits = save = None
    if data.startswith(GVAS_MAGIC):
        dialect, habits, save = read_header(cursor)
    start = body_start(data, cursor.at)
    if start is None:
        cause = (
            f"no tagged properties follow the GVAS header: {DAMAGED}, or the game puts bytes of "
            "its own here (skip them and the header with --offset)"
        )
        raise MbsnapError(cause, place=f"byte {cursor.at}")
    stream = Stream(data, dialect or _detect_dialect(data, start), habits, nesting)
    could_hold_too_many = len(data) > len(END_MARK) * MAX_RECORDS
    if could_hold_too_many and data.count(END_MARK) > MAX_RECORDS:
        raise stream.error(start, TOO_MANY)
    save_class = short_type_name(save.class_path) if save else ""
    root_type = struct_type(save_class) if save_class else UNRECORDED
    root = PropertyList(stream, root_type).read(start, len(data))
    trailer = data[root.end :]
    # Note whether more properties follow the top struct, perhaps after four bytes that end an
    # object. That suggests a second snapshot, or damage that ended this one early.
    stream.has_second_body = is_tagged(trailer) or is_tagged(trailer[4:])
    return Document(
        stream,
        root,
        save=save,
        tags="5.4+" if stream.dialect.new_tags else "legacy",
        trailer=trailer,
        has_second_body=stream.has_second_body,
    )


def _detect_dialect(data: bytes, start: int) -> Dialect:
    """Work out which engine version's layout a file without a header has, to read it.

    `data` is the file's bytes, and its properties begin at `start`. A member's header from Unreal
    5.4+ that is read as an older one gives a size that leads nowhere. So the layout under which the
    top-level members hold together longest is taken.
    """
    return max(HEADERLESS, key=lambda dialect: _fit_of(dialect, data, start))


def _fit_of(dialect: Dialect, data: bytes, start: int) -> tuple[bool, int, int]:
    """Rate how well a file's properties parse in `dialect`, one engine version's layout.

    They begin at byte `start` of `data`. A file without a header is read in the layout that rates
    best. Return whether they reach their closing "None", and a score. Each tag, or member header,
    that parses earns a point. It earns another if its size leads to the next tag, and loses the
    first if not. Last comes the offset after that "None", or 0, which breaks a tie: a wrong layout
    may take a member's value of None for the end.
    """
    cursor = Cursor(data, start, len(data))
    score = 0
    with suppress(Misfit):
        while score < 2 * _TAGS_TO_TELL:
            tag_start = cursor.at
            tag = read_tag(cursor, dialect)
            if tag is None:
                return True, score, cursor.at
            score += 1
            cursor.at += value_size(tag, tag_start, len(data), data)
            score += 1 if starts_property_list(data, cursor.at) else -1
    return False, score, 0


def look_into(data: bytes, holder: Source) -> Value | None:
    """Return the struct that a game serialised into a byte array, or None if `data` is not one.

    Such a TArray<uint8> has tagged properties, their end mark and perhaps four zero bytes, and can
    then be inspected like any struct. `holder` is the file or outer array that it lies in. One that
    is nested too deeply stays raw.
    """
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
    # The `trailer` is what follows the closing "None": zeros after an object, and nothing after a
    # struct. But a "None" alone is too little to prove a struct.
    is_struct = not document.trailer and len(document.value.columns[0]) > 0
    if not (is_struct or document.trailer in _OBJECT_TRAILERS):
        return None
    # Damage in here also marks each array around this one, and the file, as suspect.
    for source in holder.outward():
        source.may_be_damaged |= document.source.may_be_damaged
    return document.value


def reread(value: Value, wire: WireType) -> Value | None:
    """Return a value's bytes decoded again as the Unreal type `wire`, or None if they do not fit.

    It helps when a schema or another file knows the type better than this one. A binary file
    (`Stream`) has the bytes of every value. JSON or MessagePack has only those that `convert` left
    undecoded (`Raw`), which are read in the layout from before Unreal 5.4. Its other values give
    None.
    """
    source = value.codec.source
    if isinstance(source, Stream):
        stream, start, end = source, value.start, value.end
    elif isinstance(value, Raw):
        stream, start, end = Stream(value.data, HEADERLESS[0]), 0, len(value.data)
    else:
        return None
    try:
        decoded = stream.codec(wire).read(start, end)
    except MbsnapError:
        return None
    return None if isinstance(decoded, Raw) else decoded
