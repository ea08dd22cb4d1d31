"""Sorts a whole frame's entities into archetypes: large groups that all have the same types.

The entities of one archetype have one shape, so they can be packed together, a column at a time.
"""

from array import array
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from mbsnap.recordings.columns import TypeRows
from mbsnap.recordings.shared_ids import repeated_ids
from mbsnap.values.steps import NO_ID

_FEWEST = 100  # entities in an archetype; fewer are quicker to pack a fragment at a time


class Archetype(NamedTuple):
    """Entities that have the same types, and one fragment of each."""

    ids: "array[int]"
    types: list[TypeRows]  # each with just these entities' rows, in the order of `ids`


class _Group(NamedTuple):
    """Entities that are alike in the types that have been looked at so far."""

    ids: set[int]
    types: list[TypeRows]  # those that they have, with all of their rows


def large_archetypes(types: list[TypeRows]) -> Iterator[Archetype]:
    """Yield each large group of a recorded frame's entities that all have the same types.

    `types` has a table for each type of fragment (a struct of an entity's data), with a row per
    fragment. Each group keeps the types in that order. Such a group, an archetype, is quicker to
    convert to MessagePack all at once. Entities of a rare archetype are in none, and nor are those
    whose id several rows share.
    """
    row_of: dict[bytes, dict[int, int]] = {}  # each id's row, for each distinct column of ids
    for ids, its_types in _groups(types):
        # The rows of its rarest type are likely all its own, and in the order of its other types.
        rarest = min(its_types, key=lambda rows: len(rows.ids))
        ordered = array("i", filter(ids.__contains__, rarest.ids))
        yield Archetype(ordered, [rows.only(_rows_of(ordered, rows, row_of)) for rows in its_types])


def _groups(types: list[TypeRows]) -> list[_Group]:
    """Sort a frame's entities by which fragment types they have, and return the large groups.

    A fragment is one struct of an entity's data, and `types` has each type's table of them. Each
    group can then be converted to MessagePack at once. That needs one row per entity and type, so
    repeated ids and -1 (no id) are left out.
    """
    columns = {rows.ids.tobytes(): rows.ids for rows in types}  # many types have the same
    id_sets = {packed: set(ids) for packed, ids in columns.items()}
    shared = {NO_ID}.union(*map(repeated_ids, columns.values()))
    groups = [_Group(set().union(*id_sets.values()) - shared, [])]
    for rows in types:
        with_type = id_sets[rows.ids.tobytes()]
        parts = (part for group in groups for part in _split(group, rows, with_type))
        groups = [part for part in parts if len(part.ids) >= _FEWEST]
    return [group for group in groups if group.types]


def _split(group: _Group, rows: TypeRows, with_type: set[int]) -> list[_Group]:
    """Split a group of entities into those that have one more fragment type and those that lack it.

    A fragment is one struct of an entity's data. `rows` is this type's table of them, and
    `with_type` the entity ids in it. An empty part is left out. Doing this for every type leaves
    groups of alike entities, which can be converted in bulk.
    """
    if group.ids.isdisjoint(with_type):
        return [group]
    if group.ids <= with_type:
        return [_Group(group.ids, [*group.types, rows])]
    return [
        _Group(group.ids & with_type, [*group.types, rows]),
        _Group(group.ids - with_type, group.types),
    ]


def _rows_of(
    ids: "array[int]", rows: TypeRows, row_of: dict[bytes, dict[int, int]]
) -> Sequence[int]:
    """Return the position of each of these entity ids in `rows`, one struct type's recorded table.

    The caller cuts the table down to those entities. The result is a range if they lie together, as
    when a game adds similar entities in one go. `row_of` caches each id's position, by a table's
    packed ids.
    """
    all_ids = rows.ids.tobytes()
    first, misalignment = divmod(all_ids.find(ids.tobytes()), ids.itemsize)
    if first >= 0 and not misalignment:
        return range(first, first + len(ids))
    if all_ids not in row_of:
        row_of[all_ids] = dict(zip(rows.ids, count()))
    return list(map(row_of[all_ids].__getitem__, ids))
