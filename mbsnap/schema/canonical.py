"""The canonical form: declared names, short enum names, vectors as objects."""

from base64 import b64encode
from typing import Any

from mbsnap.formats.table import Columns
from mbsnap.formats.values import ITEMS, REMOVED, STRUCT_TYPE, Enumerator, Pairs, Raw
from mbsnap.schema import spelling
from mbsnap.schema.load import Schema
from mbsnap.schema.model import OPEN, Array, Enum, Instanced, Map, Optional, Scalar, Struct, Type


def resolve(value: Any, type_: Type, schema: Schema) -> tuple[Any, Type]:
    """The value with one level in its usual spelling, and the type that then applies."""
    if isinstance(type_, Optional):
        return (value, OPEN) if value is None else resolve(value, type_.item, schema)
    if isinstance(type_, Scalar | Enum):
        return spelling.scalar(value, type_), type_
    if isinstance(type_, Struct):
        members = spelling.members(value, type_)
        return (spelling.expand(value), OPEN) if members is None else (members, type_)
    if isinstance(type_, Map):
        entries = None if spelling.split_removed(value)[1] else spelling.entries(value)
        if entries is not None and type(spelling.expand(value)) is not Raw:
            return Pairs((spelling.map_key(key, type_.key), item) for key, item in entries), type_
    value = spelling.expand(value)
    if (
        isinstance(type_, Array | Map)
        and type_.name != "TArray"
        and spelling.split_removed(value)[1]
    ):
        keys = Array("TSet", item=type_.key if isinstance(type_, Map) else type_.item)
        return value, Struct.of({REMOVED: keys, ITEMS: type_})
    if isinstance(type_, Array) and type(value) is not Pairs:
        items = spelling.items(value, type_)
        return (value, OPEN) if items is None else (items, type_)
    if isinstance(type_, Instanced) and value == "None":
        return {}, OPEN
    if isinstance(value, dict) and STRUCT_TYPE in value:
        return value, schema.instanced(value[STRUCT_TYPE])
    return value, OPEN


def child(type_: Type, key: str) -> tuple[str, Type]:
    """A member's declared name and type. One that the schema lacks keeps its spelling."""
    member = spelling.member_of(type_, key)
    return (member.name or key, member.type) if member else (key, OPEN)


def item_type(type_: Type) -> Type:
    return type_.item if isinstance(type_, Array) else OPEN


def entry_types(type_: Type) -> tuple[Type, Type]:
    return (type_.key, type_.value) if isinstance(type_, Map) else (OPEN, OPEN)


def canonical(value: Any, type_: Type, schema: Schema) -> Any:
    """Plain dicts, lists, bytes and scalars. No member is added or dropped."""
    if type(value) is bool or (type_ is OPEN and type(value) in (int, float)):
        return value
    value, type_ = resolve(value, type_, schema)
    if isinstance(value, dict):
        result: dict[str, Any] = {}
        for key, item in value.items():
            name, member_type = child(type_, key)
            taken = name != key and (name in result or name in value)
            result[key if taken else name] = canonical(item, member_type, schema)
        return result
    if isinstance(value, Pairs):
        key_type, value_type = entry_types(type_)
        keys = [canonical(key, key_type, schema) for key, _ in value]
        values = [canonical(item, value_type, schema) for _, item in value]
        if len({key.lower() for key in keys if isinstance(key, str)}) == len(keys):
            return dict(zip(keys, values, strict=True))
        return [{"key": key, "value": item} for key, item in zip(keys, values, strict=True)]
    if isinstance(value, list | Columns):
        return [canonical(item, item_type(type_), schema) for item in value]
    if type(value) is Raw:
        return {"$raw": b64encode(value.data).decode(), "$type": value.type}
    return spelling.short_name(value) if type(value) is Enumerator else value
