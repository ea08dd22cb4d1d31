"""Finds which tables a snapshot has, and the records of each.

    {"Entities": [{"UniqueID": 7, "Fragments": [{"_structType": "/Script/Game.Health", "Hp": 9}]}]}

This file has the tables root, Entities and Health, with one row each. Fragments is no table, since
a record's instanced structs go into the tables of their types.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mbsnap.comparison.shapes import is_vector
from mbsnap.formats.embedded import is_engine_struct
from mbsnap.massbattle.tasks import TASK, struct
from mbsnap.queries.maps import ObjectMaps, with_maps
from mbsnap.queries.statement import Needs
from mbsnap.queries.table_names import OWN_TABLES, TableName, struct_table
from mbsnap.queries.word_filter import WordFilter
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import Part
from mbsnap.values.declared import OPEN, StructType
from mbsnap.values.model import List, Map, Struct
from mbsnap.values.names import ITEMS
from mbsnap.values.places import Group

# What a value is to the MassBattle plugin: its list of tasks, a task, that task's list of agents,
# or an agent. Any other value has None.
_Role = Literal["tasks", "task", "agents", "agent"] | None


class TableRecords(NamedTuple):
    """Some of a table's records."""

    table: TableName
    group: Group | None  # None for an empty list or map, which makes a table without rows


def records(snapshot: Snapshot, needs: Needs) -> Iterator[TableRecords]:
    """Yield the structs of a snapshot that become SQL rows, in groups, each with its table.

    `needs` has the tables that the query reads, and the rest may be left out. The structs in a list
    or map called Army go into the table Army. A map does not get that name if another table has it,
    but a query can always reach the map as Army_map.
    """
    all_records = list(_RecordSearch(snapshot, needs).from_root())
    taken = {table.plain.lower() for table, group in all_records if group and table.kind != "map"}
    # Also taken are mbsnap's fixed table names, and the user's struct names without their F.
    taken.update(OWN_TABLES, (cpp_name[1:].lower() for cpp_name in snapshot.schema.own))
    for table, group in all_records:
        gets_plain_name = table.kind == "map" and table.plain.lower() not in taken
        if gets_plain_name:
            yield TableRecords(TableName(table.plain, "list"), group)
        # `query --tables`, for which `needs.tables` is None, lists each map under one name only.
        if not gets_plain_name or needs.tables is not None:
            yield TableRecords(table, group)


class _RecordSearch:
    """Walks one snapshot for records. What cannot hold a needed table is not opened."""

    def __init__(self, snapshot: Snapshot, needs: Needs) -> None:
        """Prepare to search a snapshot for the structs that become rows of SQL tables.

        `needs` has the tables that the query reads. They are named after members and types, so a
        part of the file that lacks those words can be skipped.
        """
        self._root, self._needs = snapshot.root.group, needs
        # MassBattle's tasks, its orders to units, have a table whatever their list is called. So
        # note their type, and the positions that lead from the root to each list of them.
        self._task_type = struct(snapshot.schema, TASK)
        self._task_list_orders = {place.order for place in snapshot.task_lists}
        # The names of members and types that the needed tables are named after.
        self._words = [
            re.sub("_(list|struct|map)$", "", name)
            for name in needs.tables or ()
            if name not in OWN_TABLES
        ]
        self._filter = WordFilter(self._words)

    def from_root(self) -> Iterator[TableRecords]:
        """Yield each group of alike structs in the file that become SQL rows, with their table.

        The search starts at the file's top value, which goes into the table `root`, and also into
        `tasks` if the file is a single MassBattle task, an order such as move or chase.
        """
        root, tables = self._root, [TableName("root", "own")]
        # `_task_list_orders` has the positions that lead to the file's tasks, and () is the top.
        is_single_task = () in self._task_list_orders and isinstance(root.sample, Struct)
        if is_single_task:
            return self._visit(root, [*tables, TableName("tasks", "own")], "task")
        return self._visit(root, tables, self._role_of(root, outer=None))

    def _visit(self, group: Group, tables: list[TableName], role: _Role) -> Iterator[TableRecords]:
        """Yield the SQL rows that the alike values in `group` make, then those nested in them.

        The values themselves go into each of `tables`. Only structs make rows, and vectors and the
        like do not. A struct that names its own type goes into that type's table too. The
        exceptions are MassBattle's tasks (orders) and agents (units), which have tables of their
        own. `role` says whether the values are tasks, agents or a list of either, and is None
        otherwise.
        """
        sample = group.sample
        if isinstance(sample, Struct) and not (sample.codec.form == "native" or is_vector(sample)):
            for table in tables:
                yield TableRecords(table, group)
            if sample.struct_type and role not in ("task", "agent"):
                yield TableRecords(struct_table(sample.struct_type), group)
        # JSON objects that are really maps are set apart, so that their entries become rows.
        for containers in with_maps(group):
            yield from self._visit_parts(containers, role)

    def _visit_parts(self, group: Group, role: _Role) -> Iterator[TableRecords]:
        """Yield the structs inside some containers that become SQL rows, with their tables.

        `group` is the alike structs, lists or maps at one path. `role` says whether they are
        MassBattle's tasks (orders), their agents (units) or a list of either, and is otherwise
        None. An empty list may yield a table without rows.
        """
        item_tables = _tables_of_items(group, role)
        if item_tables and not any(group.batch.lengths()) and _may_hold_records(group):
            for table in item_tables:
                yield TableRecords(table, None)
        for part in self._parts_to_open(group, item_tables, role):
            for child in group.below(part):
                # Scalars have no parts, and so neither are nor hold rows.
                if not child.sample.columns:
                    continue
                # A fragment, one typed struct of an entity's data, is a row of its type's table
                # only.
                is_fragment = not role and self._are_fragments(child, holder=group)
                tables = [] if part.is_key or is_fragment else item_tables
                yield from self._visit(child, tables, self._role_of(child, outer=role))

    def _parts_to_open(
        self, group: Group, item_tables: list[TableName], role: _Role
    ) -> Iterator[Part]:
        """Yield the contents of some containers, less what cannot hold rows for the SQL query.

        What is skipped need not be decoded. `group` has structs, lists or maps of one shape at one
        path. Each result pools one member of all the structs, or the items of the lists or maps.
        `item_tables` are the SQL tables that those items belong in. `role` is set if the containers
        are MassBattle's tasks (commands to units), a task's units, or lists of either. Nothing in
        those is skipped.
        """
        sample = group.sample
        # Nothing is skipped if these items are rows themselves, or if all tables are being listed.
        needs_all = (
            role is not None
            or self._leads_to_tasks(group)
            or any(map(self._may_be_needed, item_tables))
            or self._needs.tables is None
        )
        # `_words` are the member and type names that the query's tables are named after.
        if not (needs_all or self._words):
            return
        for part in group.batch.parts:
            # The keys of a JSON object that is taken for a map are only text, and hold no rows.
            if part.is_key and isinstance(group, ObjectMaps):
                continue
            # The filter keeps the values whose bytes contain one of those words. A member's name
            # lies outside the bytes of its value, so it is tested here.
            name = sample.names[part.position(0)].lower() if isinstance(sample, Struct) else ""
            if needs_all or any(word in name for word in self._words):
                yield part
            else:
                yield self._filter.narrowed(part)

    def _may_be_needed(self, table: TableName) -> bool:
        """Return whether the SQL query names `table`, so that its rows must not be skipped.

        A query may add _list, _map or _struct to a table's name, as in Army_map, and either
        spelling counts. `_words` are the query's table names without those suffixes, and `_needs`
        has them as typed.
        """
        return table.plain.lower() in self._words or bool(table.wanted_as(self._needs))

    def _leads_to_tasks(self, group: Group) -> bool:
        """Return whether the first value in `group` is, or holds, a list of tasks.

        `group` has alike values at one path in the file. Tasks are MassBattle's commands to units.
        They fill the SQL tables `tasks` and `agents` whatever their list is called, so the search
        for the tables' rows must not skip a value that holds them.
        """
        # An `order` is the positions that lead from the root to a value, so a prefix is a
        # container.
        return any(
            order[: len(group.pattern)] == group.orders([0])[0] for order in self._task_list_orders
        )

    def _are_fragments(self, items: Group, holder: Group) -> bool:
        """Return whether `items` are fragments, the typed structs that make up an entity's data.

        They are if they name their own type, and their lists, `holder`, lie within an item of
        another list or map, as Entities[*].Fragments does. Fragments are rows only of their types'
        SQL tables, such as Health, and not of one named after the list.
        """
        if not (isinstance(items.sample, Struct) and items.sample.struct_type):
            return False
        # ObjectMaps are JSON objects that are only guessed to be maps. Below one, a query can still
        # name the list's table, though `query --tables` leaves it out.
        is_listing = self._needs.tables is None
        return any(
            isinstance(outer.sample, List | Map) and (is_listing or type(outer) is not ObjectMaps)
            for outer in holder.lineage()[:-1]
        )

    def _role_of(self, group: Group, outer: _Role) -> _Role:
        """Return what some values are to MassBattle: "tasks", "task", "agents" or "agent".

        That decides what goes into the SQL tables `tasks` and `agents`. A task is an order such as
        move or chase, and its agents are the units that follow it. The plurals are the lists, and
        anything else gives None. `group` is the alike values at one path, and `outer` is this
        method's answer for their container.
        """
        if outer == "tasks":
            return "task"
        if outer == "agents":
            return "agent"
        if outer == "task":
            return "agents" if (group.key or "").lower() == "trackedagents" else None
        # This has the positions that lead from the root to each list of tasks found in the file.
        if not (self._task_list_orders and isinstance(group.sample, List)):
            return None
        is_declared_so = group.type.item_type.name == self._task_type.name
        return "tasks" if is_declared_so or group.orders([0])[0] in self._task_list_orders else None


def _tables_of_items(group: Group, role: _Role) -> list[TableName]:
    """Return the SQL table for the items of some lists or maps, as a list of one or none.

    `group` is the values at one path, such as Squads[*].Members, and the table is named after that
    member. But if `role` says that they are MassBattle's lists of "tasks" (orders) or "agents"
    (units), that word is the name. Other values get no table, and nor does a container that is
    itself an item, and so has no name.
    """
    if not isinstance(group.sample, List | Map):
        return []
    is_map = isinstance(group.sample, Map)
    if role and not is_map:
        # An "own" table has a fixed name from mbsnap, and none from the file.
        return [TableName(role, "own")]
    # A save game may hold a map as {"$removed": ..., "$items": ...}. The outer member names it.
    if is_map and group.key == ITEMS and group.parent:
        group = group.parent
    if group.parent is None:
        return [TableName("root", "map" if is_map else "own")]
    if not group.key:
        return []
    return [TableName(group.pattern[-1].name, "map" if is_map else "list")]


def _may_hold_records(containers: Group) -> bool:
    """Return whether these empty lists or maps are meant for structs, and so make a SQL table.

    A query on them then gives no rows, and no error. The schema's type tells, or else the one that
    the file records. With neither, a list such as {"Units": []} gives True, and a map False. Engine
    structs such as FVector make no table.
    """
    declared = containers.type.item_type
    if declared is not OPEN:
        return isinstance(declared, StructType) and not declared.native
    is_map = isinstance(containers.sample, Map)
    recorded = containers.sample.codec.type.children
    if not recorded:
        return not is_map
    struct_name = recorded[-1 if is_map else 0].struct_name
    return struct_name != "" and not is_engine_struct(struct_name)
