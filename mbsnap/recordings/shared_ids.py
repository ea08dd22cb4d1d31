"""Finds the differences that sums cannot see, among rows of one type that share an id.

Two shots with the id -1 have (Owner 1, Damage 5) and (Owner 2, Damage 9). If they swap their
Damage, each member still has the same values under the same ids, and so the same sums.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import compress

from mbsnap.recordings.columns import Rows, cells_of, read_ids, read_rows
from mbsnap.recordings.pairing import Column, Pairing, Use, path_key
from mbsnap.recordings.sum_findings import Moment


def types_with_unlike_rows(client: Moment, server: Moment, pairing: Pairing) -> list[Column]:
    """Return the id columns of the types whose rows with a shared id differ in two whole frames."""
    shown: dict[Column, set[str]] = defaultdict(set)  # each type's members that are compared
    for column in pairing.columns:
        if column.ids is not None and column.use in (Use.judged, Use.unsure):
            shown[pairing.columns[column.ids]].add(path_key(column.path))
    # A swap needs two members. Where the peers' ids differ, their sums have said so.
    types = {path_key(ids.path): ids for ids, members in shown.items() if len(members) > 1}
    shared = _shared_ids(client, types) if types else {}
    if not shared:
        return []
    ours, theirs = (
        {
            key: _rows_with(shared[key], rows, shown[types[key]])
            for rows in read_rows(*side)
            if (key := path_key(rows.layout.path)) in shared
        }
        for side in (client, server)
    )
    return [types[key] for key in shared if ours[key] != theirs.get(key)]


def _shared_ids(moment: Moment, types: Collection[str]) -> dict[str, set[int]]:
    """Return the ids that several rows have, for each of these types that has any."""
    shared = {}
    by_bytes: dict[bytes, set[int]] = {}  # most types have the same entities
    for layout, ids in read_ids(*moment):
        if (key := path_key(layout.path)) not in types:
            continue
        if ids not in by_bytes:
            by_bytes[ids] = _repeated(memoryview(ids).cast("i").tolist())
        if by_bytes[ids]:
            shared[key] = by_bytes[ids]
    return shared


def _repeated(ids: list[int]) -> set[int]:
    if len(set(ids)) == len(ids):
        return set()
    return {id_ for id_, count in Counter(ids).items() if count > 1}


def _rows_with(ids: set[int], rows: Rows, members: set[str]) -> Counter[tuple[object, ...]]:
    """Return each row that has one of these ids, as its id and the bytes of these members."""
    by_key = {
        path_key(rows.layout.path_of(member)): column
        for member, column in zip(rows.layout.members, rows.columns, strict=True)
    }
    positions = list(compress(range(len(rows.ids)), map(ids.__contains__, rows.ids)))
    cells = [cells_of(by_key[key], positions, len(rows.ids)) for key in sorted(members)]
    return Counter(zip([rows.ids[at] for at in positions], *cells, strict=True))
