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
        """Prepare for this snapshot. `settings` name any further ids, from --key."""
        self._schema, self._settings, self._completer = snapshot.schema, settings, completer
        self._known: dict[Group, TableColumns] = {}
        # Each of these is asked for once for every item, and is the same for a whole container.
        self._keys_of_map = cache(self._find_keys_of_map)
        self._ids_in_list = cache(self._find_ids_in_list)

    def of(self, group: Group) -> TableColumns:
        """Return the ids and map keys of the group's values, and of the records around them."""
        if group not in self._known:
            parent = group.parent
            self._known[group] = self._ids_below(parent, group) if parent else self._root_ids(group)
        return self._known[group]

    def _root_ids(self, root: Group) -> TableColumns:
        """Return the id of a file that is itself a record, such as a single task; or no column."""
        name = root.type.identity if isinstance(root.type, StructType) else ""
        value = root.sample.get(name) if isinstance(root.sample, Struct) else None
        return {name: [canonical(value, OPEN, self._schema)]} if name and value else {}

    def _ids_below(self, parent: Group, group: Group) -> TableColumns:
        """Return the ids that a group inherits from its parent, and its own if it has records."""
        owners, sample = list(group.owners(range(len(group)))), group.sample
        ids: TableColumns = {
            name: [values[owner] for owner in owners] for name, values in self.of(parent).items()
        }
        is_item = group.key is None and not group.part.is_key
        if not (is_item and isinstance(sample, Struct)):
            return ids
        # An instanced struct inside a record is a fragment of it, and goes by that record's ids.
        is_fragment = bool(sample.struct_type and ids)
        if isinstance(parent.sample, Map) and not (sample.struct_type and KEY in ids):
            keys = self._entry_keys(parent, group, owners)
        else:
            keys = self._pair_keys(group) if are_pairs(group) else ()
        if keys:
            outer_keys = ids.get(KEY)
            ids[KEY] = keys
            if outer_keys is not None:
                ids[OUTER_KEY] = outer_keys
        if not is_fragment and self._may_have_ids(parent):
            ids |= self._own_ids(parent, group, owners)
        return ids

    def _entry_keys(self, maps: Group, entries: Group, owners: list[int]) -> Sequence[object]:
        """Return the key of each of these map values. `owners` has the row of each one's map."""
        return [
            self._keys_of_map(maps, owner)[entries.position(row)]
            for row, owner in enumerate(owners)
        ]

    def _find_keys_of_map(self, maps: Group, row: int) -> Sequence[object]:
        """Return all the keys of the map in this row, as SQL sees them."""
        return self._completer.column(keys_of(maps, row), maps.type.key_type)

    def _pair_keys(self, pairs: Group) -> Sequence[object]:
        """Return the key of each {"key", "value"} pair whose value is a record, and else None.

        The result is empty if no value is a record.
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
        """Return False if no item of these lists can have an id, which saves searching each list.

        That is known only where all the lists have one layout, and there is no --key.
        """
        if self._settings.keys or not lists.batch.is_uniform:
            return True
        shapes = (group.sample.shape for group in lists.walk() if isinstance(group.sample, Struct))
        names = self._schema.identities
        return any(shape.find(name) is not None for shape in shapes for name in names)

    def _own_ids(self, lists: Group, items: Group, owners: list[int]) -> dict[str, list[Label]]:
        """Return a column for each id that these items have. `owners` has each one's list's row."""
        columns: dict[str, list[Label]] = {}
        for row, owner in enumerate(owners):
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
        """Return each id that any item of the list in this row has, with every item's value of it.

        The schema's ids come first, and then that of a --key.
        """
        items, item_type = lists.batch[row].columns[-1], lists.type.item_type
        by_key = self._ids_by_key_option(lists, row)
        key_is_entity_id = bool(by_key) and by_key[0].name == ENTITY_ID
        first_item = items[0]
        by_schema = []
        for name in self._schema.identities:
            if name == ENTITY_ID:  # it may lie in a fragment, so any list is searched for it
                is_worth_reading = not key_is_entity_id
            else:
                is_worth_reading = isinstance(first_item, Struct) and bool(first_item.get(name))
            if is_worth_reading:
                by_schema.append(steps_by_name(name, items, item_type, self._schema))
        return [
            steps for steps in by_schema + by_key if any(label is not None for label in steps.ids)
        ]

    def _ids_by_key_option(self, lists: Group, row: int) -> list[Steps]:
        """Return the ids that a --key gives the items of the list in this row; none without one."""
        key = self._settings.key(lists.paths([row])[0]) if self._settings.keys else None
        if not key:
            return []
        _pattern, member = key
        items = lists.batch[row].columns[-1]
        return keyed_steps([items], member, lists.type.item_type, self._schema) or []
