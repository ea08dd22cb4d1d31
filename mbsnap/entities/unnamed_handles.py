"""Finds references that went unchecked because --handle names only some lists of entities."""

from collections.abc import Iterator

from mbsnap.comparison.comparer import Comparer
from mbsnap.entities.search import find_entities, in_each, own_handle
from mbsnap.findings import Finding, finding_at
from mbsnap.values.paths import Pattern


def unnamed_handles(comparer: Comparer) -> Iterator[Finding]:
    """Two handles that name no known entity count as equal, so a wrong target would pass."""
    log, patterns = comparer.log, set()
    for snapshot, dangling in zip((comparer.client, comparer.server), log.dangling_at, strict=True):
        if not dangling:
            continue
        for entities in find_entities(snapshot):
            path = entities.place.path
            if comparer.pairer.holds_entities(path) or log.hiding.ignoring(path):
                continue
            own = own_handle([entities.items], entities.place.type.item_type, comparer.schema)
            if not own or (pattern := in_each(path, own[0])) in patterns:
                continue
            is_own = Pattern(pattern).names
            if any(handle in own[1] and not is_own(place) for place, handle in dangling):
                patterns.add(pattern)
                message = (
                    "handles that name these entities were not compared; "
                    f'also pass --handle "{pattern}"'
                )
                yield finding_at("not-compared", log.file, path, message)
