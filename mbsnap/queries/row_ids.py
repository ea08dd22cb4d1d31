"""Finds the columns that say whose record a row is, so that tables can be joined.

A row has its own ids and keys, and those of the records around it. In

    {"Army": {"7": {"Units": [{"UniqueID": 3, "Wounds": [{"Depth": 2}]}]}}}

the row of Wounds has Depth 2, UniqueID 3 and _key 7.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from mbsnap.comparison.settings import Comparison
from mbsnap.queries.completion import Completer
from mbsnap.queries.maps import KEY, OUTER_KEY, are_pairs, keys_of
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, canonical_part
from mbsnap.values.declared import OPEN, StructType
from mbsnap.values.model import Map, Struct
from mbsnap.values.paths import Label
from mbsnap.values.places import Group
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, keyed_steps, steps_by_name

TableColumns = dict[str, Sequence[Any]]  # by its name, each column's value in every row


class RowIds:
    """Works out the id columns for the groups of one snapshot, each only once."""

    def __init__(self, snapshot: Snapshot, settings: Comparison, completer: Completer) -> None:
        """Prepare to work out the id columns by which a snapshot's SQL tables can be joined.

        `settings` name any further id members, from --key. `completer` puts map keys into the form
        that SQL sees.
        """
        self._schema, self._settings, self._completer = snapshot.schema, settings, completer
        self._known: dict[Group, TableColumns] = {}
        # Each of these is asked for once for every item, and is the same for a whole container.
        self._keys_of_map = cache(self._find_keys_of_map)
        self._ids_in_list = cache(self._find_ids_in_list)

    def of(self, group: Group) -> TableColumns:
        """Return the id columns for some structs, such as UniqueID and _key, with a value for each.

        `group` is the alike structs at one path. They get their own ids and map keys and those of
        the structs around them, so that SQL can join a nested row to its entity. The answer is
        cached.
        """
        if group not in self._known:
            parent = group.parent
            self._known[group] = self._ids_below(parent, group) if parent else self._root_ids(group)
        return self._known[group]

    def _root_ids(self, root: Group) -> TableColumns:
        """Return the id column for the top value of a file, such as {"MyTaskID": [3]}, or else {}.

        There is one if the file is itself a struct with an id, such as a single MassBattle task (an
        order to some units). The SQL rows of all that is inside it inherit that id.
        """
        name = root.type.identity if isinstance(root.type, StructType) else ""
        value = root.sample.get(name) if isinstance(root.sample, Struct) else None
        return {name: [canonical(value, OPEN, self._schema)]} if name and value else {}

    def _ids_below(self, parent: Group, group: Group) -> TableColumns:
        """Return the SQL id columns, such as UniqueID, with a cell for each value in `group`.

        `group` is the alike values at one path, such as Units[*].Wounds[*], and `parent` is the
        containers that hold them. Each value inherits its container's ids, so that SQL can join a
        wound to its unit. A struct that is an item of a list or map adds its own ids, and its map
        key as _key.
        """
        owners, sample = list(group.owners(range(len(group)))), group.sample
        ids: TableColumns = {
            name: [values[owner] for owner in owners] for name, values in self.of(parent).items()
        }
        is_item = group.key is None and not group.part.is_key
        if not (is_item and isinstance(sample, Struct)):
            return ids
        # A struct that names its own type, inside something with ids, is a fragment: one part of an
        # entity's data. It goes by that entity's ids and key.
        is_fragment = bool(sample.struct_type and ids)
        if isinstance(parent.sample, Map) and not (sample.struct_type and KEY in ids):
            keys = self._entry_keys(parent, group, owners)
        else:
            keys = self._pair_keys(group) if are_pairs(group) else ()
        if keys:
            # In a map within a map, the outer one's key becomes the column _outer_key.
            outer_keys = ids.get(KEY)
            ids[KEY] = keys
            if outer_keys is not None:
                ids[OUTER_KEY] = outer_keys
        if not is_fragment and self._may_have_ids(parent):
            ids |= self._own_ids(parent, group, owners)
        return ids

    def _entry_keys(self, maps: Group, entries: Group, owners: list[int]) -> Sequence[object]:
        """Return the key under which each of some structs lies in a map, for the column _key.

        `entries` is the structs, which become SQL rows, and `maps` is the alike maps that hold
        them. For each struct, `owners` says which of `maps` holds it, by index.
        """
        return [
            self._keys_of_map(maps, owner)[entries.position(row)]
            for row, owner in enumerate(owners)
        ]

    def _find_keys_of_map(self, maps: Group, row: int) -> Sequence[object]:
        """Return all the keys of one map, in the form that the SQL column _key shows them.

        `row` is its index in `maps`, the alike maps at one path. Callers go through a cache of
        this, since each entry asks.
        """
        return self._completer.column(keys_of(maps, row), maps.type.key_type)

    def _pair_keys(self, pairs: Group) -> Sequence[object]:
        """Return the key of each map entry in `pairs`, for the SQL column _key.

        `pairs` has structs like {"key": ..., "value": ...}, from a map that is written as a list.
        The column tells a query under which key a row's struct lies. An entry whose value is no
        struct gets None. If no value is a struct, the result is empty and there is no such column.
        """
        rows_with_records: set[int] = set()
        for values in pairs.member("value"):
            if isinstance(values.sample, Struct):
                rows_with_records.update(values.owners(range(len(values))))
        if not rows_with_records:
            return ()
        keys = self._completer.column(
            canonical_part(pairs.batch.member(0), OPEN, self._schema), OPEN
        )
        return [key if row in rows_with_records else None for row, key in enumerate(keys)]

    def _may_have_ids(self, lists: Group) -> bool:
        """Return False if no item of these alike lists can have an id member, such as UniqueID.

        That saves searching each list for its SQL id columns. It is known only where all the lists
        have one byte layout and there is no --key, so True just means that they must be searched.
        """
        if self._settings.keys or not lists.batch.is_uniform:
            return True
        shapes = (group.sample.shape for group in lists.walk() if isinstance(group.sample, Struct))
        names = self._schema.identities
        return any(shape.find(name) is not None for shape in shapes for name in names)

    def _own_ids(self, lists: Group, items: Group, owners: list[int]) -> dict[str, list[Label]]:
        """Return a SQL column for each id that these items have themselves, such as UniqueID.

        `lists` are the lists at one path, and `items` are alike structs in them. For each item,
        `owners` has the index in `lists` of the list that holds it. An item that lacks the id gets
        NO_ID, which is -1, and not NULL. Queries join tables on these columns.
        """
        columns: dict[str, list[Label]] = {}
        for row, owner in enumerate(owners):
            # Each `steps` is one kind of id: its name, and its value for every item of that list.
            for steps in self._ids_in_list(lists, owner):
                name = str(steps.name)
                if name.lower() == ENTITY_ID.lower():
                    name = ENTITY_ID
                if name not in columns:
                    # NULL for a missing id would make every NOT IN false, and a check pass.
                    columns[name] = [NO_ID] * len(owners)
                if (label := steps.ids[items.position(row)]) is not None:
                    columns[name][row] = label
        return columns

    def _find_ids_in_list(self, lists: Group, row: int) -> list[Steps]:
        """Return each kind of id that the items of one list have, to become SQL columns.

        `row` is the list's index in `lists`. Each `Steps` has an id's name, such as UniqueID, and
        every item's value of it. The schema's ids come first, and then that of a --key.
        """
        items, item_type = lists.batch[row].columns[-1], lists.type.item_type
        by_key = self._ids_by_key_option(lists, row)
        key_is_entity_id = bool(by_key) and by_key[0].name == ENTITY_ID
        first_item = items[0]
        by_schema = []
        # These are the names of the members that the schema marks as ids.
        for name in self._schema.identities:
            # An entity's id may lie in one of its nested structs, so any list is searched for it.
            if name == ENTITY_ID:
                is_worth_reading = not key_is_entity_id
            else:
                is_worth_reading = isinstance(first_item, Struct) and bool(first_item.get(name))
            if is_worth_reading:
                by_schema.append(steps_by_name(name, items, item_type, self._schema))
        return [
            steps for steps in by_schema + by_key if any(label is not None for label in steps.ids)
        ]

    def _ids_by_key_option(self, lists: Group, row: int) -> list[Steps]:
        """Return the id that the user's --key names for one list's items, for a SQL column.

        `lists` is all the lists at one path, such as Squads[*].Members, and `row` is this list's
        index among them. The result is one `Steps`, with the id's name and every item's value of
        it. It is empty if no --key applies to this list.
        """
        key = self._settings.key(lists.paths([row])[0]) if self._settings.keys else None
        if not key:
            return []
        _pattern, member = key
        items = lists.batch[row].columns[-1]
        return keyed_steps([items], member, lists.type.item_type, self._schema) or []
