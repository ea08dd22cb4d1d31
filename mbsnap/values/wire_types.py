"""A schema's types and defaults, in the terms that a format's writer takes."""

from collections.abc import Callable
from functools import lru_cache

from mbsnap.values.declared import (
    ArrayType,
    EnumType,
    MapType,
    OptionalType,
    StructType,
    Type,
)
from mbsnap.values.model import Codec, Column, List, Map, Scalar, Struct, Value
from mbsnap.values.spelling import as_map, scalar
from mbsnap.values.wire import FIXED_ARRAY, WireType

_PROPERTIES = {
    "bool": "Bool", "int8": "Int8", "int16": "Int16", "int32": "Int", "int64": "Int64",
    "uint8": "Byte", "uint16": "UInt16", "uint32": "UInt32", "uint64": "UInt64",
    "float": "Float", "double": "Double", "FString": "Str", "FName": "Name", "FText": "Text",
    "FUtf8String": "Utf8Str", "FAnsiString": "AnsiStr",
    "object": "Object", "soft-object": "SoftObject",
    "TArray": "Array", "TSet": "Set", "TMap": "Map", "TOptional": "Optional",
}  # fmt: skip
# Of the engine's structs that a schema gives no members.
_PACKAGES = {
    **dict.fromkeys(
        (
            "FGuid",
            "FDateTime",
            "FTimespan",
            "FSoftObjectPath",
            "FSoftClassPath",
            "FPrimaryAssetId",
            "FPrimaryAssetType",
        ),
        "/Script/CoreUObject",
    ),
    "FGameplayTagContainer": "/Script/GameplayTags",
    "FUniqueNetIdRepl": "/Script/Engine",
}


@lru_cache(maxsize=1024)
def wire_type(type_: Type) -> WireType:
    kind = f"{_PROPERTIES.get(type_.name)}Property"
    if isinstance(type_, MapType):
        return WireType(kind, (wire_type(type_.key), wire_type(type_.value)))
    if isinstance(type_, ArrayType | OptionalType):
        return WireType(
            FIXED_ARRAY if type_.name == FIXED_ARRAY else kind, (wire_type(type_.item),)
        )
    if isinstance(type_, EnumType):
        named = _named(type_.name, type_.package)
        if type_.as_byte:
            return WireType("ByteProperty", (named,))
        underlying = WireType(f"{_PROPERTIES.get(type_.underlying, 'Byte')}Property")
        return WireType("EnumProperty", (named, underlying))
    if type_.name in _PROPERTIES:
        return WireType(kind)
    if isinstance(type_, StructType):
        return WireType("StructProperty", (_named(type_.name[1:], type_.package),))
    if not type_.name.startswith("F"):
        return WireType(type_.name or "untyped")  # which no binary writer takes
    return WireType("StructProperty", (_named(type_.name[1:], _PACKAGES.get(type_.name, "")),))


def _named(name: str, package: str) -> WireType:
    return WireType(name, (WireType(package),) if package else ())


def as_written(default: Value, type_: Type, spell: Callable[[str], str], binary: bool) -> Value:
    """The default with its names spelled for a file, and with each part's type recorded."""

    def each(column: Column, item_type: Type) -> Column:
        return Column.of(as_written(item, item_type, spell, binary) for item in column)

    codec = Codec(wire=wire_type(type_))
    if isinstance(type_, StructType) and isinstance(default, Struct):
        found = ((member, default.get(member.name)) for member in type_.members.values())
        members = {
            spell(one.name): as_written(value, one.type, spell, binary)
            for one, value in found
            if value
        }
        others = (one for one in default.members() if not type_.member(one[0]))
        members |= {key: as_written(value, type_.others, str, binary) for key, value in others}
        return Struct.of(members, codec)
    if isinstance(type_, MapType) and (entries := as_map(default)):
        is_text = isinstance(default, Struct) and not binary  # JSON's keys stay as they are
        keys = entries.keys if is_text else each(entries.keys, type_.key)
        return Map(keys, each(entries.values, type_.value), codec)
    if isinstance(default, List):
        return List(each(default.items, type_.item_type), codec)
    if isinstance(default, Struct):
        return Struct(default.shape, default.values, codec)
    assert isinstance(default, Scalar)
    usual = scalar(default, type_)
    if isinstance(type_, EnumType) and binary and type_.scoped:
        return Scalar(f"{type_.name}::{usual.value!s}", codec)
    return Scalar(usual.value, Codec(usual.codec.form, codec.type))
