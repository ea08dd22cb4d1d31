"""Turns a group of records into rows: their members, and the ids of the records around them."""

from collections.abc import Callable, Collection, Sequence
from itertools import repeat
from typing import Any

from mbsnap import shortcuts
from mbsnap.comparison.settings import Comparison
from mbsnap.queries.completion import Completer
from mbsnap.queries.maps import KEY, OUTER_KEY, are_pairs
from mbsnap.queries.row_ids import RowIds, TableColumns
from mbsnap.queries.type_samples import TypeSamples
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical_part
from mbsnap.values.declared import StructType
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.places import Group

TableRow = dict[str, object]
IsWanted = Callable[[str, Value], bool]  # by a member's name, and one of its values

# The columns that say where a row is from, with their types.
PROVENANCE = {"_file": str, "_path": str, "_frame": int}


class RowMaker:
    """Decodes the records of one snapshot into columns, a group of like records at a time."""

    def __init__(self, snapshot: Snapshot, settings: Comparison) -> None:
        """Prepare for this snapshot. `settings` give the --key and --handle options."""
        self.file = snapshot.file
        self._schema = snapshot.schema
        self._completer = Completer(snapshot, settings)
        self._ids = RowIds(snapshot, settings, self._completer)
        self._type_samples = TypeSamples()

    def columns(self, group: Group, is_wanted: IsWanted) -> TableColumns:
        """Return the ids of all the group's records, and the members that `is_wanted` accepts."""
        return self._columns(group, group.batch, self._ids.of(group), is_wanted)

    def columns_for_types(self, group: Group) -> tuple[Sequence[int], TableColumns]:
        """Return enough of the group's rows to settle every column's type, and what they hold."""
        rows: Sequence[int] = range(len(group))
        batch, ids = group.batch, self._ids.of(group)
        # With --handle no row can be skipped, since any handle may name an id of another type.
        if shortcuts.enabled and not self._completer.handles:
            rows, batch = self._type_samples.of(group, ids.values())
            ids = {name: [values[row] for row in rows] for name, values in ids.items()}
        return rows, self._columns(group, batch, ids, lambda _name, _sample: True)

    def _columns(
        self, group: Group, batch: Batch, ids: TableColumns, is_wanted: IsWanted
    ) -> TableColumns:
        """Return the `ids` and then the wanted members of a batch of the group's records.

        A member hides an outer record's id of the same name.
        """
        members = self._present_members(group, batch, is_wanted)
        members |= self._absent_members(group, len(batch))
        _rename_reserved(members, reserved={*PROVENANCE, *{KEY, OUTER_KEY}.intersection(ids)})
        taken = set(map(str.lower, members))
        return {name: values for name, values in ids.items() if name.lower() not in taken} | members

    def _present_members(self, group: Group, batch: Batch, is_wanted: IsWanted) -> TableColumns:
        """Return a column for each wanted member that this batch of the group's records has.

        For a map's {"key", "value"} pairs, the members of the values are columns too.
        """
        assert isinstance(group.sample, Struct)
        is_pair = are_pairs(group)
        columns: TableColumns = {}
        for position, (key, sample) in enumerate(group.sample.members()):
            if key == STRUCT_TYPE:
                continue
            name, declared = group.type.child(key)
            if is_wanted(name, sample) or (is_pair and not isinstance(sample, List)):
                values = canonical_part(batch.member(position), declared, self._schema)
                columns[name] = self._completer.column(values, declared)
        if is_pair:
            columns |= _members_of_records(columns.get("value", ()))
        return columns

    def _absent_members(self, group: Group, row_count: int) -> TableColumns:
        """Return a column of its known default for each member that the group's records lack."""
        sample, struct = group.sample, group.type
        assert isinstance(sample, Struct)
        if not isinstance(struct, StructType):
            return {}
        columns: TableColumns = {}
        for member in struct.members.values():
            if member.is_defaulted and sample.shape.find(member.name) is None:
                defaults = [self._completer.default_of(member)] * row_count
                columns[member.name] = self._completer.column(defaults, member.type)
        return columns


def as_rows(columns: TableColumns, count: int, file: str, frame: int | None) -> list[TableRow]:
    """Return the `count` rows that the columns hold, each with its _file and _frame."""
    columns = columns | {"_file": [file] * count, "_frame": [frame] * count}
    values_by_row = zip(*columns.values(), strict=True)
    # This is dict(zip(columns, values)) for each row, without a step of Python for each.
    return list(map(dict, map(zip, repeat(columns), values_by_row)))


def _rename_reserved(members: TableColumns, reserved: Collection[str]) -> None:
    """Add underscores to each member that has a reserved name, such as _path, until it is free."""
    taken = set(map(str.lower, members))
    for name in [name for name in members if name.lower() in reserved]:
        new_name = f"{name}_"
        while new_name.lower() in taken:
            new_name += "_"
        members[new_name] = members.pop(name)


def _members_of_records(values: Sequence[Any]) -> TableColumns:
    """Return a column for each member of the records among a map's values, with None for gaps.

    A member whose name would hide the entry's own key or value is left out, and so is the type.
    """
    spellings: dict[str, str] = {}  # both by lower-case name
    columns: dict[str, list[object]] = {}
    for row, record in enumerate(values):
        if not isinstance(record, dict):
            continue
        for name, member in record.items():
            key = name.lower()
            if key not in columns:
                spellings[key], columns[key] = name, [None] * len(values)
            columns[key][row] = member
    left_out = "key", "value", STRUCT_TYPE.lower()
    return {spellings[key]: column for key, column in columns.items() if key not in left_out}
