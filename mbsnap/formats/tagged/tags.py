"""Property tags, legacy and 5.4+. Both give the type as the same kind of tree."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit, pack_string
from mbsnap.formats.tagged.header import Dialect
from mbsnap.values.wire import CONTAINERS, WireType

HAS_INDEX, HAS_GUID, HAS_EXTENSION, NATIVE, TRUE, SKIPPED = 0x01, 0x02, 0x04, 0x08, 0x10, 0x20
_NAMING = ("StructProperty", "EnumProperty", "ByteProperty")  # their first child names a type
_MAX_TYPE_DEPTH = 32


class TypeName(NamedTuple):
    """A struct or enum that a tag names, and where: from the start of the tag."""

    name: str
    package: str
    start: int
    end: int


@dataclass(eq=False)
class Tag:
    """All of a tag but its size and a bool's value."""

    name: str
    type: WireType
    array_index: int = 0
    flags: int = 0  # of a 5.4+ tag
    struct_guid: bytes = bytes(16)
    property_guid: bytes = b""
    extension: bytes = b""
    # Where its fields lie, from its start.
    name_end: int = 0
    size_at: int = 0
    truth_at: int = 0
    length: int = 0
    type_names: list[TypeName] = field(default_factory=list)

    @property
    def is_skipped(self) -> bool:
        """Its value was not serialised, or has the experimental container encoding."""
        return bool(self.flags & SKIPPED or (self.flags and self.extension[2:3] == b"\1"))


def read_tag(cursor: Cursor, dialect: Dialect) -> Tag | None:
    """The next tag, or None at the end of the list."""
    start, tag = cursor.at, Tag(cursor.string(), WireType(""))
    if tag.name == "None":
        return None
    tag.name_end = cursor.at - start
    (_read_new if dialect.new_tags else _read_legacy)(tag, cursor, start, dialect)
    if not tag.type.name.endswith("Property") or tag.array_index < 0:
        raise Misfit("this is not a property tag")
    tag.length = cursor.at - start
    return tag


def write_tag(tag: Tag, dialect: Dialect, size: int, truth: bool = False) -> bytes:
    write = _write_new if dialect.new_tags else _write_legacy
    return pack_string(tag.name) + write(tag, dialect, INT32.pack(size), truth)


def _read_legacy(tag: Tag, cursor: Cursor, start: int, dialect: Dialect) -> None:
    kind, tag.size_at = cursor.string(), cursor.at - start
    cursor.int32()
    tag.array_index, tag.truth_at = cursor.int32(), cursor.at - start
    children: tuple[WireType, ...] = ()
    if kind == "BoolProperty":
        cursor.byte()
    elif kind in _NAMING:
        named = cursor.string()
        tag.type_names.append(TypeName(named, "", tag.truth_at, cursor.at - start))
        children = () if named == "None" else (WireType(named),)
        if kind == "StructProperty" and dialect.struct_guids:
            tag.struct_guid = cursor.take(16)
    elif kind == "ArrayProperty" or (kind in CONTAINERS and dialect.element_types):
        children = tuple(WireType(cursor.string()) for _ in range(CONTAINERS[kind]))
    tag.type = WireType(kind, children)
    if dialect.property_guids and (has_guid := cursor.byte()):
        tag.property_guid = cursor.take(16 if has_guid == 1 else -1)
    if dialect.tag_extensions:
        tag.extension = _read_extension(cursor)


def _write_legacy(tag: Tag, dialect: Dialect, size: bytes, truth: bool) -> bytes:
    kind, children = tag.type
    fields = [pack_string(kind), size, INT32.pack(tag.array_index)]
    if kind == "BoolProperty":
        fields.append(bytes([truth]))
    elif kind in _NAMING:
        fields.append(pack_string(children[0].name if children else "None"))
        if kind == "StructProperty" and dialect.struct_guids:
            fields.append(tag.struct_guid)
    elif kind == "ArrayProperty" or dialect.element_types:
        fields += (pack_string(child.name) for child in children)
    if dialect.property_guids:
        fields += bytes([bool(tag.property_guid)]), tag.property_guid
    if dialect.tag_extensions:
        fields.append(tag.extension or b"\0")
    return b"".join(fields)


def _read_new(tag: Tag, cursor: Cursor, start: int, dialect: Dialect) -> None:
    def read_type(depth: int, names_a_type: bool) -> WireType:
        at, name, count = cursor.at - start, cursor.string(), cursor.int32()
        end = cursor.at - 4 - start
        if not 0 <= count <= 8 or "\0" in name or depth > _MAX_TYPE_DEPTH:
            raise Misfit("this is not a property type")
        children = [read_type(depth + 1, not n and name in _NAMING) for n in range(count)]
        if names_a_type:
            tag.type_names.append(TypeName(name, children[0].name if children else "", at, end))
        return WireType(name, tuple(children))

    tag.type, tag.size_at = read_type(0, False), cursor.at - start
    cursor.int32()
    tag.truth_at, tag.flags = cursor.at - start, cursor.byte() & ~TRUE
    tag.array_index = cursor.int32() if tag.flags & HAS_INDEX else 0
    tag.property_guid = cursor.take(16) if tag.flags & HAS_GUID else b""
    tag.extension = _read_extension(cursor) if tag.flags & HAS_EXTENSION else b""


def _write_new(tag: Tag, dialect: Dialect, size: bytes, truth: bool) -> bytes:
    def write_type(wire: WireType) -> bytes:
        head = pack_string(wire.name) + INT32.pack(len(wire.children))
        return head + b"".join(map(write_type, wire.children))

    flags = tag.flags | (TRUE if truth else 0) | (HAS_INDEX if tag.array_index else 0)
    index = INT32.pack(tag.array_index) if flags & HAS_INDEX else b""
    return write_type(tag.type) + size + bytes([flags]) + index + tag.property_guid + tag.extension


def _read_extension(cursor: Cursor) -> bytes:
    mask = cursor.byte()
    if not mask & 0x02:
        return bytes([mask])
    return bytes([mask, cursor.byte()]) + INT32.pack(cursor.bool32())
