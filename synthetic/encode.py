"""Writes battles as Unreal would: JSON, MessagePack and tagged properties."""

import json
import struct
from collections.abc import Callable
from typing import NamedTuple

import msgpack

PACKAGE = "/Script/Demo"
FLOATS = {
    "StuckCheckTimer",
    "FailRadius",
    "StuckTimeLimit",
    "Health",
    "Yaw",
    "Score",
    "Current",
    "Maximum",
}
NAMES = {"TemplateKey"}
ENUMS = {"TaskType": "EBPTaskSnapshotType"}
STRUCTS = {
    "TaskRecords": "AgentTaskSnapshotRecord",
    "TrackedAgents": "AgentTaskAgentStateRecord",
    "Locations": "Vector",
    "CustomPaths": "MBCustomPath",
    "FlowFieldLayer": "FlowFieldLayerHandle",
    "FailConditions": "MBMoveFailCondition",
    "Visualization": "AgentTaskVisualizationConfig",
    "Fragments": "InstancedStruct",
    "RandomStream": "DrawStream",
    "Load": "InstancedStruct",
    **dict.fromkeys(["Handle", "TraceResult", "SlowCausers"], "EntityHandle"),
}
EMPTY_LISTS = {"GoalActorPaths": "", "GoalEntityUIDs": 0, "AccumulatedFailedUIDs": 0, "Stacks": 0}


def plain_json(value):
    return (json.dumps(value, indent=2) + "\n").encode()


def respell(name):
    return (name[0].lower() + name[1:]).replace("ID", "Id")


def unreal_json(value, newline="\n"):
    """As FJsonObjectConverter prints: respelled keys, tabs, and every number as %.17g."""

    def text(item, indent):
        inner = indent + "\t"
        if isinstance(item, dict) and item:
            members = (f'"{respell(key)}": {text(one, inner)}' for key, one in item.items())
            return "{" + inner + f",{inner}".join(members) + indent + "}"
        if isinstance(item, list) and item:
            return "[" + inner + f",{inner}".join(text(one, inner) for one in item) + indent + "]"
        return f"{item:.17g}" if isinstance(item, float) else json.dumps(item, ensure_ascii=False)

    return text(value, newline).encode()


def packed(value):
    """With each `float` member in 32 bits."""
    pack, narrow = msgpack.Packer(), msgpack.Packer(use_single_float=True)

    def data(item, name):
        if isinstance(item, dict):
            members = (pack.pack(key) + data(one, key) for key, one in item.items())
            return pack.pack_map_header(len(item)) + b"".join(members)
        if isinstance(item, list):
            return pack.pack_array_header(len(item)) + b"".join(data(one, name) for one in item)
        return (narrow if name in FLOATS else pack).pack(item)

    return data(value, "")


def i32(number):
    return struct.pack("<i", number)


def string(text):
    if not text.isascii():
        units = (text + "\0").encode("utf-16-le")
        return i32(-len(units) // 2) + units
    return i32(len(text) + 1) + text.encode() + b"\0" if text else i32(0)


class Typed(NamedTuple):
    """A value whose Python type does not tell its Unreal type."""

    kind: tuple
    write: Callable  # takes the encoder and the member's name


class Tagged:
    """A type is a tuple of its name and its children, as in a 5.4 tag."""

    def __init__(self, new_tags=False, real="d"):
        self.new_tags, self.real = new_tags, real

    def body(self, value):
        return b"".join(self.member(name, item) for name, item in value.items()) + string("None")

    def member(self, name, value):
        kind = self.type_of(name, value)
        data = b"" if kind[0] == "BoolProperty" else self.value(name, kind, value)
        return self.tag(name, kind, len(data), value is True) + data

    def type_of(self, name, value):
        if isinstance(value, Typed):
            return value.kind
        if isinstance(value, list):
            return "ArrayProperty", self.type_of(
                name, value[0] if value else EMPTY_LISTS.get(name, {})
            )
        if isinstance(value, bytes):
            return "ArrayProperty", ("ByteProperty",)
        if isinstance(value, dict):
            named = "Vector" if value.keys() == {"X", "Y", "Z"} else STRUCTS.get(name, name)
            core = named in ("Vector", "InstancedStruct")
            return "StructProperty", (named, ("/Script/CoreUObject" if core else PACKAGE,))
        if name in ENUMS:
            return "EnumProperty", (ENUMS[name], (PACKAGE,)), ("ByteProperty",)
        kind = {bool: "Bool", int: "Int", float: "Double", str: "Str"}[type(value)]
        kind = "Int64" if kind == "Int" and not -(2**31) <= value < 2**31 else kind
        return (f"{'Float' if name in FLOATS else 'Name' if name in NAMES else kind}Property",)

    def tag(self, name, kind, size, truth=False, index=0):
        if self.new_tags:
            native = "/Script/CoreUObject" in str(kind)
            flags = bytes([0x10 * truth | 0x08 * native | bool(index)])
            return string(name) + self.tree(kind) + i32(size) + flags + i32(index) * bool(index)
        extra = bytes([truth]) if kind[0] == "BoolProperty" else b""
        extra += b"".join(string(child[0]) for child in kind[1 : 2 + (kind[0] == "MapProperty")])
        extra += bytes(16) * (kind[0] == "StructProperty")
        return string(name) + string(kind[0]) + i32(size) + i32(index) + extra + b"\0"

    def tree(self, kind):
        return string(kind[0]) + i32(len(kind) - 1) + b"".join(map(self.tree, kind[1:]))

    def value(self, name, kind, value):
        if isinstance(value, Typed):
            return value.write(self, name)
        if isinstance(value, bytes):
            return i32(len(value)) + value
        if isinstance(value, list):
            data = b"".join(self.value(name, kind[1], item) for item in value)
            has_inner_tag = kind[1][0] == "StructProperty" and not self.new_tags
            return (
                i32(len(value))
                + (self.tag(name, kind[1], len(data)) if has_inner_tag else b"")
                + data
            )
        if isinstance(value, dict):
            return self.struct(kind[1][0], value)
        if isinstance(value, str):
            return string(f"{ENUMS[name]}::{value}" if name in ENUMS else value)
        code = {"Bool": "?", "Int": "i", "Int64": "q", "Float": "f", "Double": "d"}[
            kind[0].removesuffix("Property")
        ]
        return struct.pack("<" + code, value)

    def struct(self, name, value):
        if name == "Vector":
            return struct.pack(f"<3{self.real}", *value.values())
        if name != "InstancedStruct":
            return self.body(value)
        members = dict(value)
        path = members.pop("_structType", "")
        data = self.body(members) if path else b""
        return string(path) + i32(len(data)) + data


def keyed(entries, removed=(), like=None):
    """A TMap from a dict, or a TSet from a list. An empty one has the types of `like`."""

    def rows(container):
        return (
            list(container.items())
            if isinstance(container, dict)
            else [(one,) for one in container]
        )

    kinds = [Tagged().type_of("Entry", part) for part in rows(entries or like)[0]]

    def write(tags, name):
        def counted(some):
            parts = (pair for row in some for pair in zip(kinds, row, strict=False))
            return i32(len(some)) + b"".join(tags.value("Entry", *part) for part in parts)

        return counted(rows(list(removed))) + counted(rows(entries))

    return Typed(("MapProperty" if isinstance(entries, dict) else "SetProperty", *kinds), write)


def legacy(value):
    return Tagged().body(value)


def modern(value):
    return Tagged(new_tags=True).body(value)


def gvas(value, new_tags=False):
    """A save from Unreal 5.4 or 5.1."""
    minor, ue5 = (4, 1012) if new_tags else (1, 1008)
    header = b"GVAS" + struct.pack("<3i3HI", 3, 522, ue5, 5, minor, 1, 0)
    header += string(f"++UE5+Release-5.{minor}") + i32(3) + i32(0) + string(f"{PACKAGE}.BattleSave")
    return header + b"\0" * new_tags + Tagged(new_tags).body(value) + bytes(4)


ENCODERS = {
    "json": plain_json,
    "unreal-json": unreal_json,
    "msgpack": packed,
    "legacy": legacy,
    "modern": modern,
    "gvas": gvas,
    "gvas-modern": lambda value: gvas(value, new_tags=True),
}
