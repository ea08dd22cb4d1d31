"""Which tables a snapshot or its schema has, and the records of each."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import compress, count, repeat
from operator import lt
from typing import Literal, NamedTuple

from mbsnap import shortcuts
from mbsnap.comparison.shapes import is_vector
from mbsnap.formats.embedded import is_engine_struct
from mbsnap.massbattle.tasks import AGENT, TASK, struct
from mbsnap.queries.maps import Objects, with_maps
from mbsnap.queries.statement import Needs
from mbsnap.schema.load import Schema
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import Part, sort_values
from mbsnap.values.declared import OPEN, ArrayType, MapType, OptionalType, StructType, Type
from mbsnap.values.model import Column, List, Map, Source, Struct, Value
from mbsnap.values.names import ITEMS
from mbsnap.values.places import Group
from mbsnap.values.steps import ENTITY_ID
from mbsnap.values.wire import short_type_name
from mbsnap.values.word_search import spellings

OWN_TABLES = "root", "tasks", "agents"
Kind = Literal["own", "list", "struct", "map"]


class Name(NamedTuple):
    plain: str
    kind: Kind

    @property
    def spellings(self) -> list[str]:
        """The usual one first. A suffix tells apart a list and a struct of one name."""
        if self.kind == "own":
            return [self.plain]
        if self.kind == "map":
            return [f"{self.plain}_map"]
        return [self.plain, f"{self.plain}_{self.kind}"][self.plain.lower() in OWN_TABLES :]

    def wanted_as(self, needs: Needs) -> list[str]:
        if needs.tables is None:
            return self.spellings[:1]
        return [one for one in self.spellings if one.lower() in needs.tables]


class Declared(NamedTuple):
    name: Name
    type: Type
    ids: tuple[str, ...]  # of the records around it
    key: Type | None = None  # of the map that holds it, or that may


def struct_table(path: str) -> Name:
    return Name(re.sub(r"^F(?=[A-Z][a-z])", "", short_type_name(path)), "struct")


def records(snapshot: Snapshot, needs: Needs) -> Iterator[tuple[Name, Group | None]]:
    """None for an empty list or map. A map is named as a list is, unless that name is taken."""
    found = list(_records(snapshot, needs))
    taken = {name.plain.lower() for name, group in found if group and name.kind != "map"}
    taken |= {*OWN_TABLES, *(name[1:].lower() for name in snapshot.schema.own)}
    for name, group in found:
        is_free = name.kind == "map" and name.plain.lower() not in taken
        if is_free:
            yield Name(name.plain, "list"), group
        if not is_free or needs.tables is not None:
            yield name, group


def _records(snapshot: Snapshot, needs: Needs) -> Iterator[tuple[Name, Group | None]]:
    """What cannot hold a table that is needed is not opened."""
    task_lists = {one.order for one in snapshot.task_lists}
    words = [
        re.sub("_(list|struct|map)$", "", name)
        for name in needs.tables or ()
        if name not in OWN_TABLES
    ]
    task_type, needles = struct(snapshot.schema, TASK), spellings(tuple(words))

    @cache
    def occurrences(source: Source) -> list[int]:
        lowered = source.data.lower()
        return sorted(
            hit.start() for one in needles for hit in re.finditer(re.escape(one), lowered)
        )

    may_hide_names = cache(lambda source: source.may_hide_names(0, len(source.data)))

    def narrowed(part: Part) -> Part:
        column = part.column
        if needs.tables is None or not isinstance(column, Column) or len(column) < 64:
            return part
        source = column.codecs[0].source
        if not (all(column.ends) and needles and shortcuts.enabled) or may_hide_names(source):
            return part
        hits, starts, ends = [*occurrences(source), len(source.data)], column.starts, column.ends
        following = map(hits.__getitem__, map(bisect_left, repeat(hits), starts))
        kept = list(compress(count(), map(lt, following, ends)))
        positions = (
            part.positions
            if isinstance(part.positions, int)
            else [part.positions[at] for at in kept]
        )
        some = column.take(kept)
        if some and not some.codecs[0].struct_type and _has_lists(some[0]):  # too unlike for tables
            some.batches = sort_values(range(len(some)), some)
        return Part(some, [part.owners[at] for at in kept], positions, part.is_key)

    def visit(group: Group, names: list[Name], role: str) -> Iterator[tuple[Name, Group | None]]:
        """`role` says that it is a task, or the list of tasks or of agents."""
        sample = group.sample
        if isinstance(sample, Struct) and not (sample.codec.form == "native" or is_vector(sample)):
            yield from ((name, group) for name in names)
            if sample.struct_type and role not in ("task", "agent"):
                yield struct_table(sample.struct_type), group
        for some in with_maps(group):
            yield from descend(some, role)

    def descend(group: Group, role: str) -> Iterator[tuple[Name, Group | None]]:
        sample = group.sample
        below: list[Name] = []
        if isinstance(sample, List | Map):
            below = [Name(role, "own")] if role and isinstance(sample, List) else _names(group)
            if not any(group.batch.lengths()) and _may_hold_records(group):
                yield from ((name, None) for name in below)
        leads_to_tasks = role or any(
            order[: len(group.pattern)] == group.orders([0])[0] for order in task_lists
        )
        is_whole = leads_to_tasks or any(
            name.plain.lower() in words or name.wanted_as(needs) for name in below
        )
        for part in group.batch.parts if words or is_whole or needs.tables is None else ():
            # A member's name lies outside the bytes of its value.
            key = sample.names[part.position(0)].lower() if isinstance(sample, Struct) else ""
            is_named = any(word in key for word in words)
            if part.is_key and isinstance(group, Objects):
                continue
            for child in group.below(part if is_whole or is_named else narrowed(part)):
                if child.sample.columns:
                    is_fragment = (
                        isinstance(child.sample, Struct)
                        and child.sample.struct_type
                        and _is_nested(group, needs)
                    )
                    is_row = not (part.is_key or (is_fragment and not role))
                    yield from visit(child, below if is_row else [], role_of(child, role))

    def role_of(group: Group, outer: str) -> str:
        if outer in ("tasks", "agents"):
            return outer[:-1]
        if outer == "task":
            return "agents" if (group.key or "").lower() == "trackedagents" else ""
        holds_tasks = (
            group.type.item_type.name == task_type.name or group.orders([0])[0] in task_lists
        )
        return "tasks" if task_lists and isinstance(group.sample, List) and holds_tasks else ""

    root = snapshot.root.group
    if () in task_lists and isinstance(root.sample, Struct):
        return visit(root, [Name("root", "own"), Name("tasks", "own")], "task")
    return visit(root, [Name("root", "own")], role_of(root, ""))


def _has_lists(record: Value) -> bool:
    parts = record.values if isinstance(record, Struct) else [record]
    return any(isinstance(one, List) for one in parts)


def _names(group: Group) -> list[Name]:
    """Of the table of a list's or a map's records."""
    is_map = isinstance(group.sample, Map)
    if is_map and group.key == ITEMS and group.parent:
        group = group.parent
    if group.parent is None:
        return [Name("root", "map" if is_map else "own")]
    return [Name(group.pattern[-1].name, "map" if is_map else "list")] if group.key else []


def _is_nested(items: Group, needs: Needs) -> bool:
    """Inside an object, a list of fragments is not listed, but a query may still name it."""
    return any(
        isinstance(one.sample, List | Map) and (needs.tables is None or type(one) is not Objects)
        for one in items.lineage()[:-1]
    )


def _may_hold_records(items: Group) -> bool:
    recorded, declared = items.sample.codec.type.children, items.type.item_type
    if declared is not OPEN:
        return isinstance(declared, StructType) and not declared.native
    if isinstance(items.sample, Map) and not recorded:
        return False
    name = recorded[-1 if isinstance(items.sample, Map) else 0].struct_name if recorded else None
    return name is None or not (name == "" or is_engine_struct(name))


def declared_tables(schema: Schema) -> Iterator[Declared]:
    seen: set[Type] = set()
    maps: list[Declared] = []

    def lists(type_: Type, ids: tuple[str, ...]) -> Iterator[Declared]:
        if isinstance(type_, StructType) and type_ not in seen:
            seen.add(type_)
            ids += tuple(name for name in schema.identities if type_.member(name))
            for member in type_.members.values():
                held = member.type.item if isinstance(member.type, OptionalType) else member.type
                item = held.item if isinstance(held, ArrayType) else OPEN
                if (
                    isinstance(held, MapType)
                    and isinstance(one := held.value, StructType)
                    and not one.native
                ):
                    maps.append(Declared(Name(member.name, "map"), one, ids, held.key))
                if (
                    isinstance(item, StructType)
                    and not item.native
                    and item.name not in (TASK, AGENT)
                ):
                    yield Declared(Name(member.name, "list"), item, ids)
                yield from lists(held if item is OPEN else item, ids)

    yield Declared(Name("root", "own"), schema.root or OPEN, ())
    yield Declared(Name("tasks", "own"), struct(schema, TASK), ())
    yield Declared(Name("agents", "own"), struct(schema, AGENT), ("MyTaskID",))
    for type_ in (schema.root or OPEN, struct(schema, TASK)):
        yield from lists(type_, ())
    for name in sorted(schema.own - {TASK, AGENT}):
        if isinstance(type_ := schema.named(name), StructType) and not type_.native:
            key = maps[0].key if maps else None
            yield Declared(Name(name[1:], "struct"), type_, (ENTITY_ID,), key)
            yield from lists(type_, (ENTITY_ID,))
    for one in maps:  # last, so that they take no other table's name; this adds those inside
        yield from (one, one._replace(name=Name(one.name.plain, "list")))
        yield from lists(one.type, one.ids)
