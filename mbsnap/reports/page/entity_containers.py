"""Finds each container of entities on both sides, and chooses how its entities are paired."""

from collections.abc import Iterator

from mbsnap.reports.page.entity_search import entities_to_draw
from mbsnap.reports.page.paired_entities import PairedEntities, in_any_spelling
from mbsnap.reports.page.paired_lists import PairedList
from mbsnap.reports.page.paired_maps import PairedMap, PairedSet
from mbsnap.reports.page.positions import Locator
from mbsnap.reports.page.units import CLIENT, SERVER, SceneSource
from mbsnap.values.model import List, Struct
from mbsnap.values.paths import Path
from mbsnap.values.places import Place


def paired_entities(source: SceneSource, locator: Locator) -> Iterator[PairedEntities]:
    """Yield each list, map or object of entities in a page's snapshots, matched across the sides.

    `source` has a client's snapshot and the server's, or just one, and the HTML page's map draws
    what this yields. `locator` finds position vectors, which help to recognize entities.
    """
    sides = [
        {
            in_any_spelling(entities.place.path): entities.place
            for entities in entities_to_draw(snapshot, locator)
        }
        for snapshot in source.snapshots
    ]
    for spelling, place in (sides[SERVER] | sides[CLIENT]).items():
        holders = [places.get(spelling) for places in sides]
        if all(isinstance(holder.value, List) for holder in holders if holder):
            # A lone snapshot's findings name a set's items as they do a list's.
            pairs_as_set = source.is_compared and any(map(_is_set, filter(None, holders)))
            yield PairedSet(holders, source) if pairs_as_set else PairedList(holders, source)
            continue
        # The search may miss a plain JSON object on one side, so look where the other side has its
        # map.
        holders = [
            holder or _member_at(snapshot.root, place.path)
            for holder, snapshot in zip(holders, source.snapshots, strict=True)
        ]
        yield PairedMap(holders, source)


def _is_set(holder: Place) -> bool:
    """Return whether the schema or the file says that the list at `holder` is a TSet."""
    return holder.type.name == "TSet" or holder.value.codec.form == "set"


def _member_at(place: Place, path: Path) -> Place | None:
    """Return the value that a path of struct members leads to from `place`, or None if absent.

    A `Place` is a value with its type and path. Once one peer's entities are found, this looks up
    the same container in the other's snapshot.
    """
    for step in path:
        position = place.value.shape.find(step.name) if isinstance(place.value, Struct) else None
        if position is None:
            return None
        place = place.child(position)
    return place
