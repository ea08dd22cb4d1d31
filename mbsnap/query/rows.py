"""A group of records as rows: their members, and the ids of the records around them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.handles import NO_ENTITY, Handles
from mbsnap.comparison.settings import Comparison
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, canonical_part
from mbsnap.values.declared import OPEN, MapType, OptionalType, ScalarType, StructType, Type
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Label, printed
from mbsnap.values.places import Group
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, keyed_steps, steps_by_name

Columns = dict[str, Sequence[Any]]
PROVENANCE = {"_file": str, "_path": str, "_frame": int}


class Rows:
    def __init__(self, snapshot: Snapshot, settings: Comparison) -> None:
        self.snapshot, self.schema, self.settings = snapshot, snapshot.schema, settings
        self._ids: dict[Group, Columns] = {}
        self._lists: dict[tuple[Group, int], list[Steps]] = {}

    @cached_property
    def handles(self) -> Handles | None:
        return (
            Comparer(self.snapshot, self.snapshot, self.settings).handles
            if self.settings.handles
            else None
        )

    def columns(self, group: Group, is_used: Callable[[str], bool]) -> Columns:
        """A list, and the path, are worked out only if the query can use them."""
        sample, type_, own = group.sample, group.type, {}
        assert isinstance(sample, Struct)
        for at, key in enumerate(sample.names):
            name, declared = type_.child(key)
            if key != STRUCT_TYPE and (is_used(name) or not isinstance(sample.values[at], List)):
                own[name] = self.usual(
                    canonical_part(group.batch.member(at), declared, self.schema), declared
                )
        for member in type_.members.values() if isinstance(type_, StructType) else ():
            if member.is_defaulted and sample.shape.find(member.name) is None:
                own[member.name] = self.usual(
                    [self.default(member.default_value, member.type)] * len(group), member.type
                )
        taken = set(map(str.lower, own))
        for name in [one for one in own if one.lower() in PROVENANCE]:
            free = (name + "_" * extra for extra in count(1))
            own[next(one for one in free if one.lower() not in taken)] = own.pop(name)
        ids = {
            name: values for name, values in self.ids(group).items() if name.lower() not in taken
        }
        paths = (
            {"_path": list(map(printed, group.paths(range(len(group)))))}
            if is_used("_path")
            else {}
        )
        return ids | own | paths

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
        owners, sample = list(map(group.owner, range(len(group)))), group.sample
        ids: Columns = {
            name: [values[row] for row in owners] for name, values in self.ids(parent).items()
        }
        is_fragment = isinstance(sample, Struct) and sample.struct_type and ids
        if isinstance(parent.sample, List) and isinstance(sample, Struct) and not is_fragment:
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

    def _root_ids(self, root: Group) -> Columns:
        """A file may be a single task record."""
        name = root.type.identity if isinstance(root.type, StructType) else ""
        found = root.sample.get(name) if isinstance(root.sample, Struct) else None
        return {name: [self.default(found, OPEN)]} if name and found else {}

    def _steps(self, lists: Group, row: int) -> list[Steps]:
        if (lists, row) not in self._lists:
            items, type_ = lists.batch[row].columns[0], lists.type.item_type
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
