"""Maps and sets as a save game holds them: as a delta, which is a change to the class's default.

    the default      {A: 1, B: 2}
    the save         removes A, and adds {C: 3}
    the game holds   {B: 2, C: 3}

The default is the `base` of the container's type.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

from mbsnap.values.canonical import canonical_column
from mbsnap.values.declared import ArrayType, Definitions, MapType, Member, StructType, Type
from mbsnap.values.model import Codec, Column, List, Map, Struct, Value
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.spelling import as_map, lists_removed_keys
from mbsnap.values.wire_types import as_written

_Entry = tuple[Value, ...]  # a map's key and value, or a set's key alone


@lru_cache(maxsize=256)
def as_saved(type_: Type) -> Type:
    """Return a copy of a save game's type in which each map and set has its default as `base`.

    A save holds those containers only as changes to that default, so reading or editing one needs
    it. Those inside another container get no `base`. If no member gets one, `type_` itself is
    returned.
    """
    if not isinstance(type_, StructType):
        return type_
    members = {key: _member_as_saved(member) for key, member in type_.members.items()}
    return type_ if members == type_.members else replace(type_, members=members)


def _member_as_saved(member: Member) -> Member:
    """Return a struct's member with each map's or set's default attached as `type.base`.

    That applies to the member itself, and to the maps and sets in its nested structs. A save game
    holds such a container only as a change to its default, so code that reads or edits one needs
    the default. An empty default is not attached.
    """
    type_ = as_saved(member.type)
    if type_.name in ("TMap", "TSet") and member.is_defaulted and member.default:
        # The default takes the form that it would have in a binary file, to compare with one.
        type_ = replace(type_, base=as_written(member.default_value, type_, str, binary=True))
    return member if type_ is member.type else replace(member, type=type_)


def whole(value: Value, type_: Type, schema: Definitions) -> Value:
    """Return the full map or set that the game holds after loading `value` from a save.

    A save holds only the keys removed from, and the entries added to, the default in `type_.base`,
    but users want to see the result. A value that is no such change comes back as it is. `type_` is
    the container's type in `schema`, by which its keys are read.
    """
    if lists_removed_keys(value) and isinstance(value, Struct):
        removed, added = value.get(REMOVED), value.get(ITEMS)
    elif value.codec.is_delta(value):
        # With no key removed, a change looks like a plain container: only its file can tell.
        removed, added = List.of([]), value
    else:
        return value
    if added and isinstance(type_, MapType):
        added = as_map(added)
    if not (type_.base and isinstance(removed, List) and isinstance(added, List | Map)):
        return value
    removed_keys = set(_comparable_keys(removed.items, type_, schema))
    defaults = _entries(type_.base, type_, schema)
    entries = {key: entry for key, entry in defaults.items() if key not in removed_keys}
    entries |= _entries(added, type_, schema)
    codec = Codec(added.codec.form, value.codec.type, value.codec.source)
    return _container(list(entries.values()), like=added, codec=codec)


def as_delta(value: Value, type_: Type, schema: Definitions) -> Value:
    """Return a new value as a save must hold it, for the game to end up with exactly that value.

    The game loads a map or set as a change to its default, so each one in `value` is turned into
    such a change, for an edit to write. `type_` is the value's type in `schema`, and its `base` is
    that default, if there is one.
    """
    # Only a struct made in memory, whose `end` offset is 0, is new. One read from a file is not.
    if isinstance(type_, StructType) and isinstance(value, Struct) and not value.end:
        members = {
            key: as_delta(member, type_.child(key)[1], schema) for key, member in value.members()
        }
        is_unchanged = list(members.values()) == list(value.values)
        return value if is_unchanged else Struct.of(members, value.codec)
    # A file can mark a container as complete, and the game then ignores the default.
    if type_.base and isinstance(value, List | Map) and not value.codec.replaces_default(value):
        return _change_from(type_.base, value, type_, schema)
    return value


def _change_from(default: Value, value: List | Map, type_: Type, schema: Definitions) -> Value:
    """Return what a save must hold for the game to turn a `default` map or set into `value`.

    A save game stores such a container only as a change: the new and altered entries, in a struct
    with the removed keys if there are any. `type_` is the container's type in `schema`, by which
    entries are read to compare them.
    """
    old, new = _entries(default, type_, schema), _entries(value, type_, schema)
    # `old` and `new` hold equal keys only once, so a shortfall shows that a key is repeated.
    repeated_keys = len(value.columns[0]) - len(new)
    repeated_in_default = len(default.columns[0]) - len(old)
    if repeated_keys > repeated_in_default:
        return value  # with its equal keys, for which the edit is refused

    def content(entry: _Entry) -> str:
        """Return the value of a (key, value) map entry as text, to tell whether it has changed.

        A set's entries are keys alone, so they all give the same text.
        """
        _key, *values = entry
        return repr(canonical_column(Column.of(values), type_.item_type, schema))

    changed = [new[key] for key in new if key not in old or content(old[key]) != content(new[key])]
    items = _container(changed, like=value, codec=Codec(value.codec.form, value.codec.type))
    removed = List.of(entry[0] for key, entry in old.items() if key not in new)
    return Struct.of({REMOVED: removed, ITEMS: items}, items.codec) if removed.items else items


def _comparable_keys(keys: Column, type_: Type, schema: Definitions) -> list[Hashable]:
    """Return the `keys` of a map or set as text that is equal where Unreal sees the same key.

    So letter case is dropped. A save game stores the container as a change to its default, whose
    entries must be matched with the saved ones. `type_` is the container's declared type in
    `schema`.
    """
    key_type = type_.item_type if isinstance(type_, ArrayType) else type_.key_type
    return [repr(key).lower() for key in canonical_column(keys, key_type, schema)]


def _entries(container: Value, type_: Type, schema: Definitions) -> dict[Hashable, _Entry]:
    """Return the entries of a map or set by key, to match a saved one with its default's.

    An entry is (key, value), or (key,) in a set. The dict's keys are text without letter case, made
    by reading each key as `schema` declares it in `type_`, the container's type. Of equal keys, the
    last one counts.
    """
    keys = _comparable_keys(container.columns[0], type_, schema)
    return dict(zip(keys, zip(*container.columns, strict=True), strict=True))


def _container(entries: list[_Entry], *, like: Value, codec: Codec) -> Value:
    """Build a map from (key, value) `entries` if `like` is a Map, or else a set's List of keys.

    A save game stores a map or set as a change to its default, and both that change and the full
    contents are built here. `codec` tells the new value's type and file format.
    """
    keys = Column.of(entry[0] for entry in entries)
    if isinstance(like, Map):
        return Map(keys, Column.of(entry[-1] for entry in entries), codec)
    return List(keys, codec)
