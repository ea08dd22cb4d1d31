"""Property tags, legacy and 5.4+. Both give the type as the same kind of tree."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from mbsnap.formats.tagged.cursor import Cursor, Undecodable
from mbsnap.formats.tagged.header import Style
from mbsnap.formats.values import Node

END = b"\x05\0\0\0None\0"
HAS_INDEX, HAS_GUID, HAS_EXTENSION, NATIVE, TRUE, SKIPPED = 0x01, 0x02, 0x04, 0x08, 0x10, 0x20
CONTAINERS = {"ArrayProperty": 1, "SetProperty": 1, "OptionalProperty": 1, "MapProperty": 2}
_TYPE_NAME = re.compile(rb".\0\0\0\w+Property\0", re.DOTALL)
_MAX_TYPE_DEPTH = 32
_MAX_ALIKE = 16  # tags that begin alike; one whose size varies would add itself without end
_LABELS = {
    "Int": "int32", "Str": "FString", "Name": "FName", "Text": "FText", "Byte": "uint8",
    "Array": "TArray", "Set": "TSet", "Map": "TMap", "Optional": "TOptional",
}  # fmt: skip


class Tag(NamedTuple):
    name: str
    name_end: int
    type: Node
    size: int
    size_at: int
    array_index: int
    truth_at: int  # the byte that holds a BoolProperty's value
    skipped: bool = False


def starts_property_list(data: bytes, at: int) -> bool:
    """Whether the end mark, or a name and a property type, stand here."""
    count = int.from_bytes(data[at : at + 4], "little", signed=True)
    after = at + 4 + (count if count > 0 else -2 * count)
    named = 0 < abs(count) <= 1025 and data[after - 1 : after] == b"\0"
    return data.startswith(END, at) or (named and _TYPE_NAME.match(data, after) is not None)


def read_tag(cursor: Cursor, style: Style, type_name: Callable[[], str]) -> Tag | None:
    """The next tag, or None at the end of the list. `type_name` reads a struct's or enum's name."""
    name = cursor.string()
    if name == "None":
        return None
    read = _read_new if style.new_tags else _read_legacy
    tag = read(cursor, style, name, type_name)
    if not tag.type.name.endswith("Property"):
        raise Undecodable("this is not a property tag")
    if not 0 <= tag.size <= cursor.end - cursor.at:
        raise Undecodable(
            f"{name} has a size of {tag.size:,} and {cursor.end - cursor.at:,} remain"
        )
    return tag


class KnownTags:
    """Reads a tag whose very bytes have been met before without parsing it again."""

    def __init__(self, cursor: Cursor, style: Style) -> None:
        self._cursor, self._style = cursor, style
        self._seen: dict[bytes, list[tuple[bytes, int, Tag]]] = {}

    def read(self) -> Tag | None:
        cursor, at = self._cursor, self._cursor.at
        alike = self._seen.setdefault(cursor.data[at : at + len(END)], [])
        for data, first_at, tag in alike:
            if cursor.data.startswith(data, at) and at + len(data) + tag.size <= cursor.end:
                cursor.at, shift = at + len(data), at - first_at
                name, name_end, node, size, size_at, index, truth_at, skipped = tag
                return Tag(
                    name,
                    name_end + shift,
                    node,
                    size,
                    size_at + shift,
                    index,
                    truth_at + shift,
                    skipped,
                )
        new = read_tag(cursor, self._style, cursor.string)
        if new and len(alike) < _MAX_ALIKE:
            alike.append((cursor.data[at : cursor.at], at, new))
        return new


def _read_legacy(cursor: Cursor, style: Style, name: str, type_name: Callable[[], str]) -> Tag:
    name_end, kind = cursor.at, cursor.string()
    size_at, size, index = cursor.at, cursor.int32(), cursor.int32()
    truth_at = cursor.at
    children: tuple[Node, ...] = ()
    if kind == "BoolProperty":
        cursor.byte()
    elif kind in ("StructProperty", "ByteProperty", "EnumProperty"):
        named = type_name()
        children = () if named == "None" else (Node(named),)
        if kind == "StructProperty" and style.ue4 >= 441:
            cursor.take(16)
    elif kind == "ArrayProperty" or (kind in CONTAINERS and style.ue4 >= 509):
        children = tuple(Node(cursor.string()) for _ in range(CONTAINERS[kind]))
    if style.ue4 >= 503 and (has_guid := cursor.byte()):
        cursor.take(16 if has_guid == 1 else -1)
    if style.ue5 == 1011:
        _skip_extension(cursor)
    return Tag(name, name_end, Node(kind, children), size, size_at, index, truth_at)


def _read_new(cursor: Cursor, style: Style, name: str, type_name: Callable[[], str]) -> Tag:
    def read_node(depth: int, read_name: Callable[[], str]) -> Node:
        node_name, count = read_name(), cursor.int32()
        if not 0 <= count <= 8 or depth > _MAX_TYPE_DEPTH:
            raise Undecodable("this is not a property type")
        typed = node_name in ("StructProperty", "EnumProperty", "ByteProperty")
        children = [
            read_node(depth + 1, type_name if typed and index == 0 else cursor.string)
            for index in range(count)
        ]
        if children and children[0].name.startswith("/"):
            style.packages[node_name] = children[0].name
        return Node(node_name, tuple(children))

    name_end, node = cursor.at, read_node(0, cursor.string)
    size_at, size = cursor.at, cursor.int32()
    flags = cursor.byte()
    index = cursor.int32() if flags & HAS_INDEX else 0
    if flags & HAS_GUID:
        cursor.take(16)
    experimental = flags & HAS_EXTENSION and _skip_extension(cursor)
    skipped = bool(flags & SKIPPED or experimental)
    return Tag(name, name_end, node, size, size_at, index, size_at + 4, skipped)


def _skip_extension(cursor: Cursor) -> bool:
    """True when the value uses the experimental container encoding."""
    if not cursor.byte() & 0x02:
        return False
    cursor.byte()
    return cursor.bool32()


@lru_cache(maxsize=1024)
def type_label(node: Node) -> str:
    """The type as C++ would roughly spell it."""
    kind = node.name.removesuffix("Property")
    if node.name in CONTAINERS:
        return f"{_LABELS[kind]}<{', '.join(map(type_label, node.children))}>"
    return node.children[0].name if node.children else _LABELS.get(kind, kind.lower())
