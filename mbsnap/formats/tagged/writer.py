"""Writes edits as tags in the document's own style."""

import struct
from collections.abc import Iterator
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document, Layout
from mbsnap.formats.edits import ObjectEdit
from mbsnap.formats.table import Patch
from mbsnap.formats.tagged import natives
from mbsnap.formats.tagged.cursor import INT32, pack_string
from mbsnap.formats.tagged.decoders import OBJECTS, SOFT_PATHS
from mbsnap.formats.tagged.header import Style
from mbsnap.formats.tagged.tags import CONTAINERS, END, HAS_INDEX, NATIVE, TRUE, type_label
from mbsnap.formats.tagged.text_property import EDITOR_OBJECT_VERSION
from mbsnap.formats.values import Node

FIXED_ARRAY = "fixed-array"  # no type of Unreal's: it stands for one tag per element
_FORTNITE_MAIN_VERSION = "601D1886AC644F84AA16D3DE0DEAC7D6"
_OTHER_NATIVES = {"Guid", "DateTime", "Timespan", "InstancedStruct", *SOFT_PATHS}

string = pack_string


def patches(document: Document, layout: Layout, edit: ObjectEdit) -> Iterator[Patch]:
    ends: dict[str | None, int] = {None: layout.start}
    for span in layout.members:
        ends[span.key] = span.end
        if span.key in edit.renames:
            new_name = pack_string(edit.renames[span.key])
            yield Patch(span.start, span.key_end, new_name)
            if span.echo:
                yield Patch(*span.echo, new_name)
        elif span.key in edit.removals:
            yield Patch(span.start, span.end, b"")
    writer = _Writer(document.style)
    for name, value, node, after in edit.inserts:
        yield Patch(ends[after], ends[after], writer.member(name, node, value))


def type_patches(document: Document, type_paths: dict[str, str]) -> Iterator[Patch]:
    assert document.spans
    for name, start, end in document.spans.type_names:
        if name in type_paths:
            package, _, new_name = type_paths[name].rpartition(".")
            yield Patch(start, end, pack_string(new_name))
            old_package = pack_string(document.style.packages.get(name, "None"))
            if package and document.source.startswith(INT32.pack(1) + old_package, end):
                yield Patch(end + 4, end + 4 + len(old_package), pack_string(package))


class _Writer:
    def __init__(self, style: Style) -> None:
        self.style = style

    def member(self, name: str, node: Node, value: Any, index: int = 0) -> bytes:
        if node.name == FIXED_ARRAY:
            item = node.children[0]
            return b"".join(self.member(name, item, one, at) for at, one in enumerate(value))
        is_bool = node.name == "BoolProperty"
        body = b"" if is_bool else self.value(node, value, name)
        return self.tag(name, node, len(body), index, is_bool and value) + body

    def tag(self, name: str, node: Node, size: int, index: int = 0, truth: bool = False) -> bytes:
        style = self.style
        if style.new_tags:
            flags = TRUE * truth | NATIVE * _is_native(node) | HAS_INDEX * bool(index)
            rest = struct.pack("<iB", size, flags) + INT32.pack(index) * bool(index)
            return pack_string(name) + self.type_tree(node) + rest
        tag = pack_string(name) + pack_string(node.name) + struct.pack("<ii", size, index)
        if node.name == "BoolProperty":
            tag += bytes([truth])
        elif node.name in ("StructProperty", "ByteProperty", "EnumProperty"):
            tag += pack_string(node.children[0].name if node.children else "None")
            tag += bytes(16) * (node.name == "StructProperty" and style.ue4 >= 441)
        elif node.name == "ArrayProperty" or style.ue4 >= 509:
            tag += b"".join(pack_string(child.name) for child in node.children)
        return tag + bytes((style.ue4 >= 503) + (style.ue5 == 1011))

    def type_tree(self, node: Node) -> bytes:
        package = self.style.packages.get(node.name)
        children = (Node(package),) if package else node.children
        head = pack_string(node.name) + INT32.pack(len(children))
        return head + b"".join(map(self.type_tree, children))

    def value(self, node: Node, value: Any, name: str) -> bytes:
        kind = node.name
        if kind in CONTAINERS:
            return self.container(node, value, name)
        if kind == "StructProperty":
            return self.struct(node.children[0].name, value)
        if kind in ("EnumProperty", "ByteProperty") and node.children:
            return pack_string(value)
        if kind in natives.NUMBERS or kind == "BoolProperty":
            return struct.pack("<" + natives.NUMBERS.get(kind, "?"), value)
        if kind in OBJECTS:
            return pack_string("" if value == "None" and self.style.new_tags else value)
        if kind in ("StrProperty", "NameProperty"):
            return pack_string(value)
        if kind in SOFT_PATHS:
            return self.soft_path(value)
        if kind == "TextProperty" and isinstance(value, str):
            if self.style.has(EDITOR_OBJECT_VERSION, 32):
                invariant = pack_string(value) if value else b""
                return struct.pack("<ibi", 2 * bool(value), -1, bool(value)) + invariant
            if not value:
                return struct.pack("<ib", 0, -1)
        raise MbsnapError(f"cannot write the default of {name}, a {type_label(node)}, as binary")

    def container(self, node: Node, value: Any, name: str) -> bytes:
        item = node.children[0]
        if node.name == "OptionalProperty":
            if value is None:
                return INT32.pack(0)
            new = self.style.new_tags
            held = self.value(item, value, name) if new else self.member("Value", item, value)
            return INT32.pack(1) + held
        if node.name == "MapProperty":
            pairs = value.items() if isinstance(value, dict) else map(dict.values, value)
            body = b"".join(
                self.value(item, key, name) + self.value(node.children[1], one, name)
                for key, one in pairs
            )
        else:
            body = b"".join(self.value(item, one, name) for one in value)
        if node.name != "ArrayProperty":
            return struct.pack("<ii", 0, len(value)) + body
        inner = item.name == "StructProperty" and not self.style.new_tags and self.style.ue4 >= 500
        return INT32.pack(len(value)) + (self.tag(name, item, len(body)) if inner else b"") + body

    def struct(self, name: str, value: Any) -> bytes:
        if name in natives.NATIVES:
            return natives.pack(name, self.style.real or self.style.reals[0], value)
        if name in SOFT_PATHS:
            return self.soft_path(value)
        if name == "Guid":
            return b"".join(bytes.fromhex(value[at : at + 8])[::-1] for at in range(0, 32, 8))
        if name in ("DateTime", "Timespan"):
            return struct.pack("<q", value)
        if name == "InstancedStruct":
            return pack_string("" if self.style.new_tags else "None") + INT32.pack(0)
        return b"".join(self.member(key, value.types[key], one) for key, one in value.items()) + END

    def soft_path(self, path: str) -> bytes:
        top, _, sub = (path or "None").partition(":")
        package, _, asset = top.partition(".")
        strings = self.style.soft_path_strings
        if strings < 3:
            return pack_string(top) + pack_string(sub) if strings == 2 else pack_string(path)
        utf8 = self.style.custom_versions.get(_FORTNITE_MAIN_VERSION, 0) >= 192
        tail = INT32.pack(len(sub.encode())) + sub.encode() if utf8 else pack_string(sub)
        return pack_string(package) + pack_string(asset or "None") + tail


def _is_native(node: Node) -> bool:
    if node.name == "StructProperty":
        return node.children[0].name in natives.NATIVES or node.children[0].name in _OTHER_NATIVES
    return node.name in CONTAINERS and any(map(_is_native, node.children))
