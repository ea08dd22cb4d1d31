"""Finds the entities that the page draws, which a map or a JSON object may hold by key too."""

from itertools import islice

from mbsnap.entities.search import Entities, EntitySearch
from mbsnap.reports.page.positions import Locator
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import Column, Struct, Value
from mbsnap.values.names import is_id_key
from mbsnap.values.paths import member_name
from mbsnap.values.places import Place
from mbsnap.values.routes import Route, routes_in

_MOST_CHECKED = 8  # members of an object that must each plainly be an entity


def entities_to_draw(snapshot: Snapshot, locator: Locator) -> list[Entities]:
    """Return each list, map or object of entities in a snapshot, for the HTML page's map.

    `locator` finds position vectors. Structs that have nothing but a position, as in {"17":
    {"Location": ...}}, may be spawn points. So they count only if no surer entities have a
    position.
    """
    candidates = list(_KeyedSearch(snapshot, locator).below(snapshot.root))
    certain = [entities for entities in candidates if entities.is_certain]
    if len(certain) == len(candidates):
        return certain
    has_positions = any(locator.routes(entities.place, entities.items) for entities in certain)
    return certain if has_positions else candidates


class _KeyedSearch(EntitySearch):
    """A search that also takes a map or a JSON object for entities."""

    def __init__(self, snapshot: Snapshot, locator: Locator) -> None:
        """Prepare to search a snapshot for entities, including those in a map or a JSON object.

        `locator` finds position vectors, which are one more sign that a struct is an entity.
        """
        super().__init__(snapshot, further_words=locator.names)
        self._locator = locator

    def held_by_key(self, place: Place) -> Entities | None:
        """Return the map or object at `place` as entities for the HTML page to draw, or else None.

        An id or a list of fragments (components) shows an entity, and a position suggests one. So
        {"17": {"UniqueID": 4}} holds entities, and {"17": {"Location": ...}} may. {"Start":
        {"Location": ...}} does not, since its key is no id.
        """
        value, type_ = place.value, place.type.item_type
        records = value.columns[-1]
        has_plain_names = isinstance(value, Struct) and not all(map(is_id_key, value.names))
        if has_plain_names and not self._are_plainly_entities(records):
            return None
        some = self.sample_of(records)
        # These are the components of one entity, and no entities themselves.
        if self.are_fragments(some):
            return None
        # A route is a path inside a value. Those that lead into a nested entity do not count.
        fragment_lists = _own_routes(routes_in(some, type_, self.schema, self.holds_fragments))
        if fragment_lists or _own_routes(routes_in(some, type_, self.schema, self.is_id)):
            return Entities(place, fragment_lists)
        if _own_routes(self._locator.routes(place, records)):
            return Entities(place, fragment_lists=[], is_certain=False)
        return None

    def _are_plainly_entities(self, records: Column) -> bool:
        """Return whether an object has several values, and the first few are surely entities.

        `records` are those values. Each one checked must have a UniqueID or a list of components of
        its own. Keys such as Hero and Boss could be an ordinary struct's members, and this test
        keeps the HTML report from drawing such members as entities.
        """
        firsts = islice(records, _MOST_CHECKED)
        return len(records) > 1 and all(map(self._is_plainly_an_entity, firsts))

    def _is_plainly_an_entity(self, record: Value) -> bool:
        """Return whether a value is a struct with a UniqueID or a list of fragments directly in it.

        Fragments are an entity's components. This strict test keeps the HTML page from drawing an
        ordinary struct's members as entities.
        """
        return isinstance(record, Struct) and any(
            self.is_id(name, value) or self.holds_fragments(name, value)
            for name, value in record.members()
        )


def _own_routes(routes: list[Route]) -> list[Route]:
    """Return those paths in a possible entity that pass through no key that is an id.

    Each of `routes` is such a path, as a tuple of parts like ".Location". What lies below an id
    belongs to another entity, and does not make this one an entity. In {"1": {"Units": {"17":
    {"Location": ...}}}}, the position is unit 17's, and not level 1's.
    """
    return [
        route for route in routes if not any(is_id_key(member_name(step)) for step in route[:-1])
    ]
