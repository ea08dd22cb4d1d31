"""Maps of records, which JSON and MessagePack may spell as objects or as lists of pairs."""

import re
from collections.abc import Iterator, Sequence

from mbsnap.values import export_text, paths
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical_column
from mbsnap.values.declared import OPEN
from mbsnap.values.model import Column, List, Map, Scalar, Struct, Value, is_null
from mbsnap.values.places import Group

KEY, OUTER_KEY = "_key", "_outer_key"
MANY_NAMES = 8  # fewer are a struct's members

_is_integer = re.compile(r"0|-?[1-9][0-9]{0,19}").fullmatch
_is_id = re.compile(r"-?[0-9]+|\{?[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){6}\}?|\(\w+=.*\)").fullmatch


class Objects(Group):
    """Objects that are walked as maps, so that their entries form batches."""

    __slots__ = ()

    def step(self, row: int, position: int) -> paths.Step:
        """As other commands print it."""
        key = self.batch[row].columns[0][position]
        assert isinstance(key, _Key)
        return paths.member_step(str(key.value))


class _Key(Scalar):
    __slots__ = ()


def with_maps(group: Group) -> Iterator[Group]:
    """The group, or its objects that are maps of records and then its others."""
    sample = group.sample
    is_untyped = group.type is OPEN and not sample.codec.source.records_types
    if not (is_untyped and isinstance(sample, Struct) and _may_be_maps(group.batch, sample)):
        yield group
        return
    keys = Column.of(map(_Key, sample.names))
    maps: dict[int, Value] = {}
    others: dict[int, Value] = {}
    for row, one in zip(group.rows, group.batch, strict=True):
        if _is_map(sample.names, one.columns[0]):
            maps[row] = Map(keys, one.columns[0], one.codec, one.start, one.end)
        else:
            others[row] = one
    for kind, values in ((Objects, maps), (Group, others)):
        if values:
            batch = Batch.of(list(values.values()))
            yield kind(
                batch, group.declared, OPEN, group.schema, group.parent, group.part, [*values]
            )


def _may_be_maps(batch: Batch, sample: Struct) -> bool:
    """Whether any of these objects may be a map of records."""
    names = sample.names
    if not names or sample.struct_type or (len(names) < MANY_NAMES and not _are_ids(names)):
        return False
    return not batch.is_uniform or _is_map(names, sample.values)


def _is_map(names: Sequence[str], values: Column) -> bool:
    shapes = set()
    for value in values:
        if isinstance(value, Struct):
            shapes.add(value.shape)
        elif not is_null(value):
            return False
    if not shapes or _are_ids(names):
        return bool(shapes)
    members = [set(map(str.lower, shape.names)) for shape in shapes if shape.names]
    shared = set.intersection(*members) if members else ()
    return not all(map(_is_id, shared))  # a struct of several maps may have an id in each


def _are_ids(names: Sequence[str]) -> bool:
    return all(map(_is_id, names))


def keys(maps: Group, row: int) -> Sequence[object]:
    """Of one map. An object's are text, which may spell integers or structs."""
    column = maps.batch[row].columns[0]
    found = canonical_column(column, maps.type.key_type, maps.schema)
    if isinstance(maps, Objects):
        texts = list(map(str, found))
        if all(map(_is_integer, texts)):
            return list(map(int, texts))
        if all(structs := list(map(export_text.parse_struct, texts))):
            return canonical_column(Column.of(filter(None, structs)), OPEN, maps.schema)
    return found


def are_pairs(group: Group) -> bool:
    """Whether these are a map's entries as `convert` writes them."""
    sample, parent = group.sample, group.parent
    is_item = parent is not None and isinstance(parent.sample, List)
    return is_item and isinstance(sample, Struct) and sample.names == ("key", "value")
