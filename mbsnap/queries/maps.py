"""Finds maps of records, which JSON and MessagePack may spell as objects or as lists of pairs.

Without a schema, an object does not say whether it is a map or a struct:

    {"7": {"Hp": 90}, "8": {"Hp": 12}}       a map, whose two entries become rows
    {"Head": {"Hp": 90}, "Leg": {"Hp": 12}}  a struct, whose members become columns

The first has ids for keys. With other keys it takes at least 8 entries to be a map.
"""

import re
from collections.abc import Iterator, Sequence

from mbsnap.values import export_text, paths
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical_column
from mbsnap.values.declared import OPEN
from mbsnap.values.model import Column, List, Map, Scalar, Struct, Value, is_null
from mbsnap.values.places import Group

KEY = "_key"  # the column for a record's key in the nearest map around it
OUTER_KEY = "_outer_key"  # and that for its key in the next map out
MANY_NAMES = 8  # fewer are a struct's members

_is_integer = re.compile(r"0|-?[1-9][0-9]{0,19}").fullmatch
# An integer, a GUID, or a struct as text, such as (Index=4,Serial=1).
_is_id = re.compile(r"-?[0-9]+|\{?[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){6}\}?|\(\w+=.*\)").fullmatch


class ObjectMaps(Group):
    """A group of objects that are walked as maps, so that their entries form batches."""

    __slots__ = ()

    def step(self, row: int, position: int) -> paths.Step:
        """Return the piece of path that names an entry of a JSON object which is treated as a map.

        `row` picks the object among this group's, and `position` its entry. It is written as a
        member, such as .Bob, so that the column _path agrees with what other commands print.
        """
        key = self.batch[row].columns[0][position]
        assert isinstance(key, _MemberName)
        return paths.member_step(str(key.value))


class _MemberName(Scalar):
    """The name of an object's member, which stands in as a map's key."""

    __slots__ = ()


def with_maps(group: Group) -> Iterator[Group]:
    """Yield a group of alike values, with the JSON objects that are really maps set apart as such.

    Without a schema, {"7": {"Hp": 90}, "8": {"Hp": 12}} is read as a struct, but its entries should
    be rows of a SQL table. Such objects come first, as an ObjectMaps, and any others follow.
    """
    sample = group.sample
    is_untyped = group.type is OPEN and not sample.codec.source.records_types
    if not (is_untyped and isinstance(sample, Struct) and _may_be_maps(group.batch, sample)):
        yield group
        return
    keys = Column.of(map(_MemberName, sample.names))
    maps: dict[int, Value] = {}
    structs: dict[int, Value] = {}
    for row, value in zip(group.rows, group.batch, strict=True):
        members = value.columns[0]
        if _is_map(sample.names, members):
            maps[row] = Map(keys, members, value.codec, value.start, value.end)
        else:
            structs[row] = value
    if maps:
        yield _part_of(group, maps, ObjectMaps)
    if structs:
        yield _part_of(group, structs, Group)


def _part_of(group: Group, values: dict[int, Value], kind: type[Group]) -> Group:
    """Return a new group, of the class `kind`, that has just some of the values of `group`.

    A group is the values of one shape at one path, such as Units[*].Gear. Without a schema, some
    JSON objects there may be maps and others structs, and this parts them. `values` has those to
    take. Each key is the value's entry in `group.rows`, from which its path is found.
    """
    batch = Batch.of(list(values.values()))
    return kind(batch, group.declared, OPEN, group.schema, group.parent, group.part, list(values))


def _may_be_maps(batch: Batch, sample: Struct) -> bool:
    """Return whether any of the alike JSON objects in `batch` may be a map of structs.

    A map's entries become SQL rows, while a struct's members become columns. A map has many keys,
    or keys that are ids, as in {"7": {"Hp": 90}}. Only `sample`, one of the objects, is looked at,
    so that ordinary structs need not each be opened.
    """
    names = sample.names
    if not names or sample.struct_type:
        return False
    if len(names) < MANY_NAMES and not _are_ids(names):
        return False
    # If all have one byte layout (uniform), the sample's values settle it for them all.
    return not batch.is_uniform or _is_map(names, sample.values)


def _is_map(names: Sequence[str], values: Column) -> bool:
    """Return whether an untyped object is really a map of structs, whose entries are SQL rows.

    `names` and `values` are its members, and the names are known to be many, or ids. It catches
    {"7": {"Hp": 90}, "8": null}. Every value must be an object or null. Unless the names are ids,
    the objects must also share a member, as {"Bob": {"Hp": 1}, "Eve": {"Hp": 2}} do.
    """
    shapes = set()
    for value in values:
        if isinstance(value, Struct):
            shapes.add(value.shape)
        elif not is_null(value):
            return False
    if not shapes:
        return False
    if _are_ids(names):
        return True
    members = [set(map(str.lower, shape.names)) for shape in shapes if shape.names]
    shared = set.intersection(*members) if members else set()
    # A shared id does not count, since a struct of several maps may have the same key in each.
    return any(not _is_id(name) for name in shared)


def _are_ids(names: Sequence[str]) -> bool:
    """Return whether each of a JSON object's keys is an integer, a GUID or a struct as text.

    No member of a struct has such a name, so they show that the object is a map.
    """
    return all(map(_is_id, names))


def keys_of(maps: Group, row: int) -> Sequence[object]:
    """Return the keys of one map as plain data, for the column _key of its entries' table.

    `row` is its index in `maps`, the alike maps at one path. A JSON object's keys are text. If all
    of them spell integers, or all structs, they become those.
    """
    keys = canonical_column(maps.batch[row].columns[0], maps.type.key_type, maps.schema)
    # ObjectMaps are the untyped JSON objects that are taken for maps.
    if not isinstance(maps, ObjectMaps):
        return keys
    texts = list(map(str, keys))
    if all(map(_is_integer, texts)):
        return list(map(int, texts))
    structs = [struct for struct in map(export_text.parse_struct, texts) if struct]
    if len(structs) == len(texts):
        return canonical_column(Column.of(structs), OPEN, maps.schema)
    return keys


def are_pairs(group: Group) -> bool:
    """Return whether these list items are a map's entries, such as {"key": 7, "value": {"Hp": 90}}.

    `group` is the alike values at one path. `mbsnap convert` lists a map that way, and SQL should
    still see the key and the value's members as columns.
    """
    sample, parent = group.sample, group.parent
    is_item = parent is not None and isinstance(parent.sample, List)
    return is_item and isinstance(sample, Struct) and sample.names == ("key", "value")
