"""In a save, a map or a set is a change to the class's default: keys removed, entries added."""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

from mbsnap.values.canonical import canonical_column
from mbsnap.values.declared import ArrayType, Definitions, MapType, Member, StructType, Type
from mbsnap.values.model import Codec, Column, List, Map, Struct, Value
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.spelling import as_map, lists_removed_keys
from mbsnap.values.wire_types import as_written


@lru_cache(maxsize=256)
def as_saved(type_: Type) -> Type:
    """A save's root, with each such default in its type. The items of a container have none."""
    if not isinstance(type_, StructType):
        return type_
    members = {key: _as_saved(member) for key, member in type_.members.items()}
    return type_ if members == type_.members else replace(type_, members=members)


def _as_saved(member: Member) -> Member:
    type_ = as_saved(member.type)
    if type_.name in ("TMap", "TSet") and member.is_defaulted and member.default:
        type_ = replace(type_, base=as_written(member.default_value, type_, str, binary=True))
    return member if type_ is member.type else replace(member, type=type_)


def whole(value: Value, type_: Type, schema: Definitions) -> Value:
    """What the game holds once it has loaded this value."""
    if lists_removed_keys(value) and isinstance(value, Struct):
        removed, added = value.get(REMOVED), value.get(ITEMS)
    elif value.codec.is_delta(value):
        removed, added = List.of([]), value
    else:
        return value
    added = added and (as_map(added) if isinstance(type_, MapType) else added)
    if not (type_.base and isinstance(removed, List) and isinstance(added, List | Map)):
        return value
    gone = set(_keys(removed.items, type_, schema))
    entries = {key: one for key, one in _entries(type_.base, type_, schema) if key not in gone}
    entries |= _entries(added, type_, schema)
    codec = Codec(added.codec.form, value.codec.type, value.codec.source)
    return _container(list(entries.values()), added, codec)


def as_delta(value: Value, type_: Type, schema: Definitions) -> Value:
    """A new value as a save must hold it, so that the game ends up with just that."""
    if isinstance(type_, StructType) and isinstance(value, Struct) and not value.end:
        members = {key: as_delta(one, type_.child(key)[1], schema) for key, one in value.members()}
        is_same = list(members.values()) == list(value.values)
        return value if is_same else Struct.of(members, value.codec)
    if not (type_.base and isinstance(value, List | Map)) or value.codec.replaces_default(value):
        return value
    old, new = (dict(_entries(one, type_, schema)) for one in (type_.base, value))
    if len(value.columns[0]) - len(new) > len(type_.base.columns[0]) - len(old):
        return value  # with its equal keys, for which the edit is refused

    def content(entry: tuple[Value, ...]) -> str:
        return repr(canonical_column(Column.of(entry[1:]), type_.item_type, schema))

    changed = [new[key] for key in new if key not in old or content(old[key]) != content(new[key])]
    items = _container(changed, value, Codec(value.codec.form, value.codec.type))
    removed = List.of(entry[0] for key, entry in old.items() if key not in new)
    return Struct.of({REMOVED: removed, ITEMS: items}, items.codec) if removed.items else items


def _keys(keys: Column, type_: Type, schema: Definitions) -> list[Hashable]:
    key_type = type_.item_type if isinstance(type_, ArrayType) else type_.key_type
    return [repr(key).lower() for key in canonical_column(keys, key_type, schema)]


def _entries(
    value: Value, type_: Type, schema: Definitions
) -> list[tuple[Hashable, tuple[Value, ...]]]:
    parts = zip(*value.columns, strict=True)
    return list(zip(_keys(value.columns[0], type_, schema), parts, strict=True))


def _container(entries: list[tuple[Value, ...]], like: Value, codec: Codec) -> Value:
    keys, values = (Column.of(entry[side] for entry in entries) for side in (0, -1))
    return Map(keys, values, codec) if isinstance(like, Map) else List(keys, codec)
