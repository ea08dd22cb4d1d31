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
        """Prepare to decode a snapshot's structs into the columns of SQL tables.

        `settings` give --key, which adds id columns, and --handle, which shows references to
        entities as their ids.
        """
        self.file = snapshot.file
        self._schema = snapshot.schema
        self._completer = Completer(snapshot, settings)
        self._ids = RowIds(snapshot, settings, self._completer)
        self._type_samples = TypeSamples()

    def columns(self, group: Group, is_wanted: IsWanted) -> TableColumns:
        """Return the alike structs in `group` as SQL columns by name, each with a value per struct.

        The columns are their ids and their members. `is_wanted` is given a member's name and one of
        its values, and returns False to skip decoding a member that the query does not use.
        """
        return self._columns(group, group.batch, self._ids.of(group), is_wanted)

    def columns_for_types(self, group: Group) -> tuple[Sequence[int], TableColumns]:
        """Return just enough of a SQL table to work out the type of each of its columns.

        `group` is the alike structs at one path, each a row. A few decide the types, such as the
        first and the one with the greatest integer. Return their indexes, and their values by
        column name. `query --tables` shows only types and counts, so it need not decode the rest.
        """
        rows: Sequence[int] = range(len(group))
        batch, ids = group.batch, self._ids.of(group)
        # --handle shows references to entities as their ids, which may differ in type, so with it
        # no row can be skipped.
        if shortcuts.enabled and not self._completer.handles:
            rows, batch = self._type_samples.of(group, ids.values())
            ids = {name: [values[row] for row in rows] for name, values in ids.items()}
        return rows, self._columns(group, batch, ids, lambda _name, _sample: True)

    def _columns(
        self, group: Group, batch: Batch, ids: TableColumns, is_wanted: IsWanted
    ) -> TableColumns:
        """Return the SQL columns, by name, that turn each struct in `batch` into a row.

        `batch` is all or some of `group`, the alike structs at one path with their declared type.
        First come `ids`, the columns for joins, such as the UniqueID of the entity around each
        struct. Then come the members that `is_wanted` accepts, with defaults for absent ones. A
        member replaces an id column of the same name.
        """
        members = self._present_members(group, batch, is_wanted)
        members |= self._absent_members(group, len(batch))
        # A member named like one of mbsnap's own columns, such as _path or _key, gains an
        # underscore.
        _rename_reserved(members, reserved={*PROVENANCE, *{KEY, OUTER_KEY}.intersection(ids)})
        taken = set(map(str.lower, members))
        return {name: values for name, values in ids.items() if name.lower() not in taken} | members

    def _present_members(self, group: Group, batch: Batch, is_wanted: IsWanted) -> TableColumns:
        """Return a SQL column of values for each wanted member of the structs in `batch`.

        `group` is the alike structs at one path, with their member names and schema type. `batch`
        is all or some of those structs. `is_wanted` takes a member's name and an example value, and
        says whether to decode that member. For a map's {"key", "value"} pairs, the members of the
        values are columns too.
        """
        assert isinstance(group.sample, Struct)
        is_pair = are_pairs(group)
        columns: TableColumns = {}
        for position, (key, sample) in enumerate(group.sample.members()):
            # This member only names the struct's type, and is no data.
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
        """Return a SQL column for each member that the alike structs in `group` leave out.

        Each repeats the schema's default `row_count` times, so that a query sees that and not NULL.
        A member without a known default gets no column.
        """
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
    """Turn `columns`, which each have `count` values, into that many rows for a SQL table.

    Each row also gets the snapshot's name as _file and its frame number as _frame, so that a query
    over several files can tell them apart.
    """
    columns = columns | {"_file": [file] * count, "_frame": [frame] * count}
    values_by_row = zip(*columns.values(), strict=True)
    # This is dict(zip(columns, values)) for each row, without a step of Python for each.
    return list(map(dict, map(zip, repeat(columns), values_by_row)))


def _rename_reserved(members: TableColumns, reserved: Collection[str]) -> None:
    """Add underscores, in place, to the name of each column in `members` that is `reserved`.

    mbsnap adds columns of its own, such as _path, so a file's member of that name becomes _path_.
    """
    taken = set(map(str.lower, members))
    for name in [name for name in members if name.lower() in reserved]:
        new_name = f"{name}_"
        while new_name.lower() in taken:
            new_name += "_"
        members[new_name] = members.pop(name)


def _members_of_records(values: Sequence[Any]) -> TableColumns:
    """Return a SQL column for each member of the structs among a map's values, with None for gaps.

    `values` are plain data, and a query can then say Hp for value.Hp. A member whose name would
    hide the entry's own key or value is left out, and so is the struct's type name.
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
