"""The entities of one map, JSON object or set, on both sides."""

from functools import cached_property

from mbsnap.comparison.maps import MapEntries, as_keys
from mbsnap.comparison.pairing import Pairing, pair_members
from mbsnap.reports.page.paired_entities import NO_ITEMS, EntityAt, PairedEntities, label_text
from mbsnap.reports.page.units import CLIENT, SERVER
from mbsnap.values.canonical import key_step
from mbsnap.values.declared import Type
from mbsnap.values.model import Column, List, Map, Struct
from mbsnap.values.paths import Step
from mbsnap.values.spelling import as_map


class PairedMap(PairedEntities):
    """Entities in a map or a JSON object, which go by their keys."""

    @cached_property
    def _maps(self) -> list[Map]:
        """Return each snapshot's container of these entities as a `Map`, to read all alike.

        `holders` has that container for each snapshot: a real map, a JSON object, or None if the
        snapshot lacks it. None gives an empty `Map`.
        """
        maps = [as_map(holder.value) if holder else None for holder in self.holders]
        return [map_ or Map(NO_ITEMS, NO_ITEMS) for map_ in maps]

    @cached_property
    def items(self) -> list[Column]:
        """Return each snapshot's entities, not yet decoded, for the HTML page to draw.

        The entities are the values of one TMap or JSON object. A snapshot that lacks that container
        has none.
        """
        return [map_.values for map_ in self._maps]

    @property
    def _key_type(self) -> Type:
        """Return the type that the schema declares for the keys of these entities."""
        return self._holder_type.key_type

    @cached_property
    def _steps(self) -> list[list[Step]]:
        """Return one list per snapshot, with the last part of each entity's path, as in ["17"].

        These entities are the values of a map or a JSON object, so that part is the entity's key.
        The HTML page uses it as the entity's label, and to tell which entity a finding or an
        --ignore pattern means.
        """
        key_type, schema = self._key_type, self._source.schema
        return [[key_step(key, key_type, schema) for key in map_.keys] for map_ in self._maps]

    def id_of(self, entity: EntityAt) -> str | None:
        """Return an entity's key in its map or JSON object as text, its label on the HTML page."""
        return self.step_to(entity).name

    def servers_ids(self) -> list[str | None]:
        """Return the keys of the server's map as text, which serve as its entities' ids.

        An HTML report that draws only some entities keeps all their ids, so that it can still say
        which exist.
        """
        return [step.name for step in self._steps[SERVER]]

    def step_to(self, entity: EntityAt) -> Step:
        """Return the last part of an entity's path, which is its key in the map, such as ["17"].

        The HTML page matches --ignore patterns against that path, to know which values to blank
        out.
        """
        return self._steps[entity.side][entity.position]

    def unique_id(self, entity: EntityAt) -> str:
        """Return an entity's UniqueID, or else its key in the map or JSON object that holds it.

        `entity` is its side, client or server, and its index there. The game's orders, such as
        move, list their entities by this id. The HTML report uses it to show which order an entity
        is under.
        """
        return super().unique_id(entity) or self.id_of(entity) or ""

    def _position_of(self, side: int, step: Step) -> int | None:
        """Return the index among one side's entities of the one that `step` names, or None.

        These entities are stored by key, and `step` is such a key in a finding's path, like ["17"]
        or .Hero. `side` is CLIENT or SERVER. This is how a finding comes to mark its entity in the
        HTML report's drawing.
        """
        return None if step.kind == "item" else self._positions_by_key[side].get(step.name.lower())

    @cached_property
    def _positions_by_key(self) -> list[dict[str, int]]:
        """Return, for each snapshot, each entity's index in the map by its key in lower case.

        With this table, the entity that a finding is about is found without a search.
        """
        return [
            {step.name.lower(): position for position, step in enumerate(steps)}
            for steps in self._steps
        ]

    @cached_property
    def _pairing(self) -> Pairing:
        """Return which of the client's entities is which of the server's, as index pairs.

        The entities lie in a map or a JSON object, and pair by key as in a diff, so that the HTML
        page agrees with the findings. Two JSON objects pair by their members' names. But if those
        names are handles (a peer's local references to entities), the objects are paired as maps.
        """
        comparer = self._source.comparer
        client, server = (holder.value if holder else None for holder in self.holders)
        if isinstance(client, Struct) and isinstance(server, Struct):
            first_key = next(iter(client.names or server.names), "")
            has_handles_for_keys = comparer.handles and comparer.handles.in_data(CLIENT, first_key)
            if not has_handles_for_keys:
                return pair_members(client.names, server.names, self._holder_type).pairing
        entries = MapEntries(self._key_type, self.type, self.path, comparer.pairer, comparer.log)
        return entries.pairing(*self._maps)


class PairedSet(PairedMap):
    """Entities in a set, each of which is its own key.

    So a diff takes two that differ in any value for two entities, each on one side only.
    """

    @cached_property
    def _maps(self) -> list[Map]:
        """Return each snapshot's set as a map whose keys are the entities, as a diff reads it."""
        sets = [holder.value if holder else None for holder in self.holders]
        return [as_keys(set_ if isinstance(set_, List) else List.of([])) for set_ in sets]

    @cached_property
    def items(self) -> list[Column]:
        """Return each snapshot's entities, not yet decoded, for the HTML page to draw."""
        return [map_.keys for map_ in self._maps]

    @property
    def _key_type(self) -> Type:
        """Return the declared type of the keys, which in a set are the entities themselves."""
        return self.type

    def id_of(self, entity: EntityAt) -> str | None:
        """Return an entity's UniqueID, or None without one. Its key is too long for a label."""
        return label_text(self._unique_ids[entity.side].ids[entity.position])

    def servers_ids(self) -> list[str | None]:
        """Return the UniqueID of each of the server's entities, or None where it has none."""
        return list(map(label_text, self._unique_ids[SERVER].ids))
