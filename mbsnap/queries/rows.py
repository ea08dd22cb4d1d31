"""A group of records as rows: their members, and the ids of the records around them."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import count
from typing import Any

from mbsnap import shortcuts
from mbsnap.comparison.handles import NO_ENTITY, Handles
from mbsnap.comparison.settings import Comparison
from mbsnap.queries import maps
from mbsnap.queries.maps import KEY, OUTER_KEY
from mbsnap.queries.type_samples import TypeSamples
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical, canonical_part
from mbsnap.values.declared import OPEN, MapType, OptionalType, ScalarType, StructType, Type
from mbsnap.values.model import List, Map, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Label
from mbsnap.values.places import Group
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, keyed_steps, steps_by_name

Columns = dict[str, Sequence[Any]]
Wanted = Callable[[str, Value], bool]  # by a member's name, and one of its values
PROVENANCE = {"_file": str, "_path": str, "_frame": int}


class Rows:
    def __init__(self, snapshot: Snapshot, settings: Comparison) -> None:
        self.snapshot, self.schema, self.settings = snapshot, snapshot.schema, settings
        self._ids: dict[Group, Columns] = {}
        self._lists: dict[tuple[Group, int], list[Steps]] = {}
        self._keys = cache(
            lambda group, row: self.usual(maps.keys(group, row), group.type.key_type)
        )
        self._type_samples = TypeSamples()

    @cached_property
    def handles(self) -> Handles | None:
        if not self.settings.handles:
            return None
        from mbsnap.comparison.comparer import Comparer  # slow to import, and seldom needed

        return Comparer(self.snapshot, self.snapshot, self.settings).handles

    def columns(self, group: Group, is_wanted: Wanted) -> Columns:
        return self._columns(group, group.batch, self.ids(group), is_wanted)

    def telling_columns(self, group: Group) -> tuple[Sequence[int], Columns]:
        """Enough of its rows to settle every column's type, and what they hold."""
        rows: Sequence[int] = range(len(group))
        batch, ids = group.batch, self.ids(group)
        if shortcuts.enabled and not self.handles:  # any handle may name an id of another type
            rows, batch = self._type_samples.of(group, ids.values())
            ids = {name: [values[row] for row in rows] for name, values in ids.items()}
        return rows, self._columns(group, batch, ids, lambda name, value: True)

    def _columns(self, group: Group, batch: Batch, ids: Columns, is_wanted: Wanted) -> Columns:
        sample, type_, own = group.sample, group.type, {}
        assert isinstance(sample, Struct)
        is_pair = maps.are_pairs(group)
        for at, (key, value) in enumerate(sample.members()):
            name, declared = type_.child(key)
            if key != STRUCT_TYPE and (
                is_wanted(name, value) or (is_pair and not isinstance(value, List))
            ):
                own[name] = self.usual(
                    canonical_part(batch.member(at), declared, self.schema), declared
                )
        if is_pair:
            own |= _spread(own.get("value", ()))
        for member in type_.members.values() if isinstance(type_, StructType) else ():
            if member.is_defaulted and sample.shape.find(member.name) is None:
                own[member.name] = self.usual(
                    [self.default(member.default_value, member.type)] * len(batch), member.type
                )
        taken = set(map(str.lower, own))
        reserved = {*PROVENANCE, *{KEY, OUTER_KEY}.intersection(ids)}
        for name in [one for one in own if one.lower() in reserved]:
            free = (name + "_" * extra for extra in count(1))
            own[next(one for one in free if one.lower() not in taken)] = own.pop(name)
        taken = set(map(str.lower, own))
        return {name: values for name, values in ids.items() if name.lower() not in taken} | own

    def default(self, value: Value, type_: Type) -> object:
        return canonical(value, type_, self.schema)

    def usual(self, values: Sequence[object], type_: Type) -> Sequence[object]:
        is_plain = isinstance(type_, ScalarType) or getattr(type_, "native", False)
        if is_plain or not (self.handles or self.schema.file or type_ is not OPEN):
            return values
        return [self.completed(one, type_) for one in values]

    def completed(self, data: object, type_: Type) -> object:
        """With defaults for absent members, ids for handles, and a declared map as its entries."""
        type_ = type_.item if isinstance(type_, OptionalType) else type_
        if entity := self.handles and self.handles.in_data(1, data):
            return (
                None if entity.token == NO_ENTITY else NO_ID if entity.is_anonymous else entity.id
            )
        if isinstance(type_, MapType) and isinstance(data, dict | list):
            entries = (
                data.items()
                if isinstance(data, dict)
                else (one.values() for one in data if isinstance(one, dict))
            )
            return [
                {"key": self.completed(key, type_.key), "value": self.completed(one, type_.value)}
                for key, one in entries
            ]
        if isinstance(data, list):
            return [self.completed(one, type_.item_type) for one in data]
        if not isinstance(data, dict):
            return data
        if isinstance(path := data.get(STRUCT_TYPE), str):
            type_ = self.schema.instanced(path)
        members = type_.members.values() if isinstance(type_, StructType) else ()
        absent = {
            one.name: self.default(one.default_value, one.type)
            for one in members
            if one.is_defaulted and one.name not in data
        }
        return {
            name: self.completed(one, type_.child(name)[1]) for name, one in (data | absent).items()
        }

    def ids(self, group: Group) -> Columns:
        if group not in self._ids:
            self._ids[group] = (
                self._find_ids(group, group.parent) if group.parent else self._root_ids(group)
            )
        return self._ids[group]

    def _find_ids(self, group: Group, parent: Group) -> Columns:
        owners, sample = list(group.owners(range(len(group)))), group.sample
        ids: Columns = {
            name: [values[row] for row in owners] for name, values in self.ids(parent).items()
        }
        if group.key is not None or group.part.is_key or not isinstance(sample, Struct):
            return ids
        is_fragment = sample.struct_type and ids
        keys: Sequence[object] = ()
        if isinstance(parent.sample, Map) and not (sample.struct_type and KEY in ids):
            keys = [self._keys(parent, one)[group.position(row)] for row, one in enumerate(owners)]
        elif maps.are_pairs(group):
            keys = self._pair_keys(group)
        if keys:
            ids |= {KEY: keys} | ({OUTER_KEY: ids[KEY]} if KEY in ids else {})
        if not is_fragment and self._may_have_ids(parent):
            own: dict[str, list[Label]] = {}
            for row, owner in enumerate(owners):
                for steps in self._steps(parent, owner):
                    name = (
                        ENTITY_ID
                        if str(steps.name).lower() == ENTITY_ID.lower()
                        else str(steps.name)
                    )
                    # NULL would make every NOT IN false, and a check pass.
                    column = own.get(name) or own.setdefault(name, [NO_ID] * len(owners))
                    if (label := steps.ids[group.position(row)]) is not None:
                        column[row] = label
            ids |= own
        return ids

    def _pair_keys(self, pairs: Group) -> Sequence[object]:
        """Of those whose value is a record, if any is."""
        records = (one for one in pairs.member("value") if isinstance(one.sample, Struct))
        if not (rows := {row for one in records for row in one.owners(range(len(one)))}):
            return ()
        keys = self.usual(canonical_part(pairs.batch.member(0), OPEN, self.schema), OPEN)
        return [key if row in rows else None for row, key in enumerate(keys)]

    def _may_have_ids(self, lists: Group) -> bool:
        """Lists that are all alike need not be searched one by one."""
        if self.settings.keys or not lists.batch.is_uniform:
            return True
        shapes = (one.sample.shape for one in lists.walk() if isinstance(one.sample, Struct))
        return any(one.find(name) is not None for one in shapes for name in self.schema.identities)

    def _root_ids(self, root: Group) -> Columns:
        """A file may be a single task record."""
        name = root.type.identity if isinstance(root.type, StructType) else ""
        found = root.sample.get(name) if isinstance(root.sample, Struct) else None
        return {name: [self.default(found, OPEN)]} if name and found else {}

    def _steps(self, lists: Group, row: int) -> list[Steps]:
        if (lists, row) not in self._lists:
            items, type_ = lists.batch[row].columns[-1], lists.type.item_type
            key = self.settings.key(lists.paths([row])[0]) if self.settings.keys else None
            found = (keyed_steps([items], key[1], type_, self.schema) if key else None) or []
            first = items[0]
            names = [
                name
                for name in self.schema.identities
                if name == ENTITY_ID or (isinstance(first, Struct) and first.get(name))
            ]
            found = [
                steps_by_name(name, items, type_, self.schema)
                for name in names
                if not (found and name == ENTITY_ID == found[0].name)
            ] + found
            self._lists[lists, row] = [
                one for one in found if any(label is not None for label in one.ids)
            ]
        return self._lists[lists, row]


def _spread(values: Sequence[Any]) -> Columns:
    """The members of those that are records."""
    columns: dict[str, tuple[str, list[object]]] = {}
    for row, record in enumerate(values):
        for name, member in record.items() if isinstance(record, dict) else ():
            if name.lower() not in columns:
                columns[name.lower()] = name, [None] * len(values)
            columns[name.lower()][1][row] = member
    return dict(
        one for key, one in columns.items() if key not in ("key", "value", STRUCT_TYPE.lower())
    )
