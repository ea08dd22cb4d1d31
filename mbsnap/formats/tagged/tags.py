"""Property tags, legacy and 5.4+. Both give the type as the same kind of tree.

legacy                                 5.4+
FName  the member's name               FName  the member's name
FName  its type, such as IntProperty   tree   its type: a name, a count, and so many trees
i32    the size of the value           i32    the size of the value
i32    the index in a C array          u8     flags, which hold a bool's value too
...    more fields, by the type        ...    the index, GUID and extension that they announce
u8     1 if a property GUID follows
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit, pack_string
from mbsnap.formats.tagged.header import Dialect
from mbsnap.values.wire import CONTAINERS, WireType

# The flags of a 5.4+ tag.
_HAS_INDEX = 0x01
_HAS_GUID = 0x02
_HAS_EXTENSION = 0x04
NATIVE = 0x08  # the value is serialised by hand
TRUE = 0x10  # a bool's value
_SKIPPED = 0x20

_HAS_OVERRIDE = 0x02  # in the first byte of an extension block: a byte and a bool32 follow
_NAMING_KINDS = ("StructProperty", "EnumProperty", "ByteProperty")  # their first child names a type
# A type tree that is deeper or wider than this is taken for other data.
_MAX_TYPE_DEPTH = 32
_MAX_TYPE_CHILDREN = 8


class TypeName(NamedTuple):
    """A struct or enum that a tag names, and where that name lies, from the start of the tag."""

    name: str
    package: str  # empty in a legacy tag
    start: int
    end: int


@dataclass(eq=False)
class Tag:
    """All that a tag says of a member, but for its size and a bool's value, which vary."""

    name: str
    type: WireType
    array_index: int = 0
    flags: int = 0  # of a 5.4+ tag
    struct_guid: bytes = bytes(16)
    property_guid: bytes = b""
    extension: bytes = b""
    # Where the fields of a tag that was read lie, from its start.
    name_end: int = 0
    size_at: int = 0
    truth_at: int = 0  # the byte that holds a bool's value
    length: int = 0
    type_names: list[TypeName] = field(default_factory=list)

    @property
    def is_skipped(self) -> bool:
        """Return whether this member's value was not serialised, or has an experimental encoding.

        Only a file from Unreal 5.4+ says so. Such a value is not decoded, but kept as raw bytes.
        """
        # The third byte of the header's optional extension block marks the experimental encoding.
        is_experimental = self.flags != 0 and self.extension[2:3] == b"\1"
        return bool(self.flags & _SKIPPED) or is_experimental


def read_tag(cursor: Cursor, dialect: Dialect) -> Tag | None:
    """Read the next tag, the header with a member's name and type, and move the cursor past it.

    Return None for the "None" that ends a struct. `dialect` gives the layout for the file's engine
    version. Raise Misfit if the bytes are no tag in that layout.
    """
    start = cursor.at
    tag = Tag(cursor.string(), WireType(""))
    if tag.name == "None":
        return None
    tag.name_end = cursor.at - start
    if dialect.new_tags:
        _read_new(tag, cursor, start)
    else:
        _read_legacy(tag, cursor, start, dialect)
    if not tag.type.name.endswith("Property") or tag.array_index < 0:
        raise Misfit("this is not a property tag")
    tag.length = cursor.at - start
    return tag


def write_tag(tag: Tag, dialect: Dialect, size: int, truth: bool = False) -> bytes:
    """Return the bytes of a tag, the header that an edit writes before a value of `size` bytes.

    `dialect` gives the layout for the file's engine version. `truth` is a bool member's value,
    which Unreal keeps in the tag.
    """
    if dialect.new_tags:
        return pack_string(tag.name) + _write_new(tag, size, truth)
    return pack_string(tag.name) + _write_legacy(tag, dialect, size, truth)


def _read_legacy(tag: Tag, cursor: Cursor, start: int, dialect: Dialect) -> None:
    """Read the rest of a member's header from before Unreal 5.4, and fill in `tag` from it.

    The cursor is just past the name. Offsets are noted from `start`, the header's first byte, so
    that edits can patch it. `dialect` says which fields the file's engine version writes.
    """
    kind = cursor.string()
    tag.size_at = cursor.at - start
    cursor.int32()  # the size
    tag.array_index = cursor.int32()
    # A bool's value lies here, inside the header.
    tag.truth_at = cursor.at - start
    children: tuple[WireType, ...] = ()
    if kind == "BoolProperty":
        cursor.byte()  # its value
    # A struct, enum or byte gives its type's name. A container gives the types that it holds.
    elif kind in _NAMING_KINDS:
        name_start = cursor.at - start
        type_name = cursor.string()
        tag.type_names.append(TypeName(type_name, "", name_start, cursor.at - start))
        children = () if type_name == "None" else (WireType(type_name),)
        if kind == "StructProperty" and dialect.struct_guids:
            tag.struct_guid = cursor.take(16)
    elif kind == "ArrayProperty" or (kind in CONTAINERS and dialect.element_types):
        children = tuple(WireType(cursor.string()) for _ in range(CONTAINERS[kind]))
    tag.type = WireType(kind, children)
    if dialect.property_guids:
        tag.property_guid = _read_property_guid(cursor)
    if dialect.tag_extensions:
        tag.extension = _read_extension(cursor)


def _read_property_guid(cursor: Cursor) -> bytes:
    """Read the optional GUID in a member's header from before Unreal 5.4, and return its bytes.

    A byte first says whether there is one, and if not, the result is empty. It is kept so that an
    edit can write the header again.

    `cursor` stands at that first byte, and is moved past what is read.
    """
    has_guid = cursor.byte()
    if has_guid > 1:
        raise Misfit("this is not a property tag")
    return cursor.take(16) if has_guid else b""


def _write_legacy(tag: Tag, dialect: Dialect, size: int, truth: bool) -> bytes:
    """Return the bytes after the name in a member's header, for an edit before Unreal 5.4.

    `tag` has the header's fields, such as the type and array index, but for two: `size`, the
    value's size in bytes, and `truth`, a bool's value, which lies in the header. `dialect` says
    which fields the file's engine version writes.
    """
    kind, children = tag.type
    fields = [pack_string(kind), INT32.pack(size), INT32.pack(tag.array_index)]
    if kind == "BoolProperty":
        fields.append(bytes([truth]))
    # A struct, enum or byte gives its type's name. A container gives the types that it holds.
    elif kind in _NAMING_KINDS:
        fields.append(pack_string(children[0].name if children else "None"))
        if kind == "StructProperty" and dialect.struct_guids:
            fields.append(tag.struct_guid)
    elif kind == "ArrayProperty" or dialect.element_types:
        fields.extend(pack_string(child.name) for child in children)
    if dialect.property_guids:
        fields.append(b"\1" + tag.property_guid if tag.property_guid else b"\0")
    if dialect.tag_extensions:
        fields.append(tag.extension or b"\0")
    return b"".join(fields)


def _read_new(tag: Tag, cursor: Cursor, start: int) -> None:
    """Read the rest of a member's header from Unreal 5.4 or later, and fill in `tag` from it.

    The cursor is just past the name. Offsets are noted from `start`, the header's first byte, so
    that edits can patch it.
    """

    def read_type(depth: int, is_type_name: bool) -> WireType:
        """Read a member's type as Unreal 5.4+ writes it: a name and child types, as in Array(Int).

        `depth` is how deep this one lies, which is limited. If it `is_type_name`, that of a struct
        or an enum, its place is noted in `tag`, so that a migration can rename it.
        """
        name_start = cursor.at - start
        name = cursor.string()
        name_end = cursor.at - start
        count = cursor.int32()
        if not 0 <= count <= _MAX_TYPE_CHILDREN or "\0" in name or depth > _MAX_TYPE_DEPTH:
            raise Misfit("this is not a property type")
        children = [
            read_type(depth + 1, is_type_name=index == 0 and name in _NAMING_KINDS)
            for index in range(count)
        ]
        if is_type_name:
            package = children[0].name if children else ""
            tag.type_names.append(TypeName(name, package, name_start, name_end))
        return WireType(name, tuple(children))

    tag.type = read_type(depth=0, is_type_name=False)
    tag.size_at = cursor.at - start
    cursor.int32()  # the size
    # A bool's value is one bit of the flags. It is no part of `tag`, which true and false share.
    tag.truth_at = cursor.at - start
    tag.flags = cursor.byte() & ~TRUE
    tag.array_index = cursor.int32() if tag.flags & _HAS_INDEX else 0
    tag.property_guid = cursor.take(16) if tag.flags & _HAS_GUID else b""
    tag.extension = _read_extension(cursor) if tag.flags & _HAS_EXTENSION else b""


def _write_new(tag: Tag, size: int, truth: bool) -> bytes:
    """Return the bytes after the name in a member's header, for an edit in Unreal 5.4+.

    `tag` has the header's fields, such as the type and flags, but for two: `size`, the value's size
    in bytes, and `truth`, a bool's value, which lies in the header.
    """
    flags = tag.flags | (TRUE if truth else 0) | (_HAS_INDEX if tag.array_index else 0)
    index = INT32.pack(tag.array_index) if flags & _HAS_INDEX else b""
    announced = index + tag.property_guid + tag.extension
    return _write_type(tag.type) + INT32.pack(size) + bytes([flags]) + announced


def _write_type(wire: WireType) -> bytes:
    """Return the bytes that record the type `wire` in a member's header, for edits in Unreal 5.4+.

    They are its name, the count of its child types, such as an array's item type, and each of
    those.
    """
    head = pack_string(wire.name) + INT32.pack(len(wire.children))
    return head + b"".join(map(_write_type, wire.children))


def _read_extension(cursor: Cursor) -> bytes:
    """Read and return the extension block with which newer engines may end a member header.

    `cursor` stands at the block, and is moved past it. Its length varies, so it must be parsed to
    find the value. Its bytes are kept for edits to write again.
    """
    mask = cursor.byte()
    if not mask & _HAS_OVERRIDE:
        return bytes([mask])
    operation = cursor.byte()
    is_experimental = cursor.bool32()
    return bytes([mask, operation]) + INT32.pack(is_experimental)
