"""A schema's types and defaults, in the terms that a format's writer takes."""

from typing import Any

from mbsnap.formats.tagged.writer import FIXED_ARRAY
from mbsnap.formats.values import Node, record
from mbsnap.migration.naming import Spell
from mbsnap.schema.model import Array, Enum, Map, Optional, Struct, Type
from mbsnap.schema.spelling import scalar

_PROPERTIES = {
    "bool": "Bool", "int8": "Int8", "int16": "Int16", "int32": "Int", "int64": "Int64",
    "uint8": "Byte", "uint16": "UInt16", "uint32": "UInt32", "uint64": "UInt64",
    "float": "Float", "double": "Double", "FString": "Str", "FName": "Name", "FText": "Text",
    "object": "Object", "soft-object": "SoftObject",
    "TArray": "Array", "TSet": "Set", "TMap": "Map", "TOptional": "Optional",
}  # fmt: skip
_CORE = "/Script/CoreUObject"
_CORE_STRUCTS = {"FGuid", "FDateTime", "FTimespan", "FSoftObjectPath", "FSoftClassPath"}


def node(type_: Type) -> Node:
    kind = f"{_PROPERTIES.get(type_.name)}Property"
    if isinstance(type_, Map):
        return Node(kind, (node(type_.key), node(type_.value)))
    if isinstance(type_, Array | Optional):
        return Node(FIXED_ARRAY if type_.name == FIXED_ARRAY else kind, (node(type_.item),))
    if isinstance(type_, Enum):
        named = _named(type_.name, type_.package)
        underlying = Node(f"{_PROPERTIES.get(type_.underlying, 'Byte')}Property")
        return (
            Node("ByteProperty", (named,))
            if type_.as_byte
            else Node("EnumProperty", (named, underlying))
        )
    if type_.name in _PROPERTIES:
        return Node(kind)
    if not isinstance(type_, Struct) and not type_.name.startswith("F"):
        return Node(type_.name or "untyped")  # which no binary writer takes
    package = type_.package if isinstance(type_, Struct) else _CORE * (type_.name in _CORE_STRUCTS)
    return Node("StructProperty", (_named(type_.name[1:], package),))


def _named(name: str, package: str) -> Node:
    return Node(name, (Node(package),) if package else ())


def value(default: Any, type_: Type, spell: Spell, binary: bool) -> Any:
    def inner(item: Any, item_type: Type) -> Any:
        return value(item, item_type, spell, binary)

    if isinstance(type_, Struct) and isinstance(default, dict):
        members = [member for member in type_.members.values() if member.name in default]
        values = {
            spell(member.name): inner(default[member.name], member.type) for member in members
        }
        return record(type_.name, values, {member.name: node(member.type) for member in members})
    if isinstance(type_, Map) and isinstance(default, dict):
        return {
            inner(key, type_.key) if binary else key: inner(item, type_.value)
            for key, item in default.items()
        }
    if isinstance(type_, Map) and isinstance(default, list):
        return [
            {"key": inner(one["key"], type_.key), "value": inner(one["value"], type_.value)}
            for one in default
        ]
    if isinstance(type_, Array) and isinstance(default, list):
        return [inner(item, type_.item) for item in default]
    if isinstance(type_, Enum) and binary:
        return f"{type_.name}::{default}" if type_.scoped else default
    return scalar(default, type_)
