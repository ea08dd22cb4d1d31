"""Finds references that went unchecked because --handle names only some lists of entities."""

from collections.abc import Iterator

from mbsnap.comparison.comparer import Comparer
from mbsnap.entities.search import Entities, find_entities, in_each, own_handle
from mbsnap.findings import Finding, finding_at
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Pattern


def unnamed_handles(comparer: Comparer) -> Iterator[Finding]:
    """Yield an error for each list of entities that is referred to, yet not in --handle.

    A handle is a reference to an entity, and --handle says where entities keep their own. With only
    --handle Units[*].Handle, a unit's target among the Buildings names no known entity. Two such
    handles count as equal, so a wrong target would pass. `comparer` must have finished its diff of
    the client's and the server's snapshot.
    """
    log, advised = comparer.log, set()
    # For each file, the path and numbers of every handle that led to no known entity.
    for snapshot, dangling in zip((comparer.client, comparer.server), log.dangling_at, strict=True):
        if not dangling:
            continue
        for entities in _lists_left_out(snapshot, comparer):
            path = entities.place.path
            own = own_handle([entities.items], entities.place.type.item_type, comparer.schema)
            if not own:
                continue
            pattern = in_each(path, own.route)
            is_own_place = Pattern(pattern).names
            is_referred_to = any(
                handle in own.handles and not is_own_place(place) for place, handle in dangling
            )
            if is_referred_to and pattern not in advised:
                advised.add(pattern)
                message = (
                    "handles that name these entities were not compared; "
                    f'also pass --handle "{pattern}"'
                )
                yield finding_at("not-compared", log.file, path, message)


def _lists_left_out(snapshot: Snapshot, comparer: Comparer) -> Iterator[Entities]:
    """Yield the snapshot's lists of entities that neither --handle names nor --ignore hides.

    A diff can follow references only to the entities that --handle names. So references to these
    went unchecked by `comparer`, which has just compared this snapshot.
    """
    for entities in find_entities(snapshot):
        path = entities.place.path
        if not (comparer.pairer.holds_entities(path) or comparer.log.hiding.ignoring(path)):
            yield entities
