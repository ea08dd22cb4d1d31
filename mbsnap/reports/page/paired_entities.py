"""One list or map of entities on both sides, and the entity that each finding is about.

Which of the client's entities is which of the server's is the comparer's decision. It is only
asked for here, so that the page cannot disagree with the findings.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from mbsnap.comparison.lists import Paired
from mbsnap.comparison.maps import MapEntries
from mbsnap.comparison.pairing import Pairing, pair_members
from mbsnap.reports.page.entity_search import entities_to_draw
from mbsnap.reports.page.positions import Locator
from mbsnap.reports.page.units import CLIENT, SERVER, SceneSource
from mbsnap.values.canonical import key_step
from mbsnap.values.model import Column, List, Map, Struct, Value
from mbsnap.values.paths import Label, Path, Step, printed
from mbsnap.values.places import Place
from mbsnap.values.spelling import as_map
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, item_steps, steps_by_name
from mbsnap.values.wire import FIXED_ARRAY

_NO_ITEMS = Column.of(())


class EntityAt(NamedTuple):
    """An entity, by where the server has it; or by where the client does, if it alone has it."""

    side: int  # CLIENT or SERVER
    position: int  # among that side's entities


class PairedEntities(ABC):
    """The entities at one path, on each side. A subclass is for a list, or for a map or object."""

    def __init__(self, holders: Sequence[Place | None], source: SceneSource) -> None:
        """Take the list or map on each side, or None on a side that lacks it."""
        self.holders, self._source = holders, source
        place = holders[SERVER] or holders[CLIENT]
        assert place, "some side has it"
        self.path, self._holder_type, self.type = place.path, place.type, place.type.item_type
        depth, spelling = len(self.path), _in_any_spelling(self.path)
        self._findings = {  # those about any of these entities, by position in the page's list
            index: found
            for index, found in source.own_findings.items()
            if len(found.steps) > depth and _in_any_spelling(found.steps[:depth]) == spelling
        }

    @property
    @abstractmethod
    def items(self) -> list[Column]:
        """Return each side's entities, unread. A side that lacks the list or map has none."""

    @abstractmethod
    def id_of(self, entity: EntityAt) -> str | None:
        """Return what the findings call an entity, or None if they go by its position."""

    @abstractmethod
    def servers_ids(self) -> list[str | None]:
        """Return what `id_of` would for each of the server's entities, but far quicker."""

    @abstractmethod
    def step_to(self, entity: EntityAt) -> Step:
        """Return the step by which the user's patterns, as for --ignore, know an entity."""

    @abstractmethod
    def _position_of(self, side: int, step: Step) -> int | None:
        """Return where a side has the entity that a step of a finding's path names, or None."""

    @property
    @abstractmethod
    def _pairing(self) -> Pairing:
        """Return how the comparer pairs the client's entities with the server's."""

    def path_of(self, entity: EntityAt) -> str:
        """Return a name for an entity without an id, such as "Entities[3] of the client"."""
        path = f"{printed(self.path)}[{entity.position}]"
        return f"{path} of the client" if entity.side == CLIENT else path

    def unique_id(self, entity: EntityAt) -> str:
        """Return an entity's UniqueID, by which task records know it; or "" if it has none."""
        return _id_text(self._unique_ids[entity.side].ids[entity.position]) or ""

    @cached_property
    def _unique_ids(self) -> list[Steps]:
        """Return each side's steps to its entities by their UniqueID, wherever they keep that."""
        return self._steps_by(ENTITY_ID)

    def _steps_by(self, member: str) -> list[Steps]:
        """Return each side's steps to its entities, by the id that they have in this member."""
        schema = self._source.schema
        return [steps_by_name(member, items, self.type, schema) for items in self.items]

    def findings_by_entity(self) -> dict[EntityAt, list[int]]:
        """Return the positions in the page's list of each entity's findings, if it has any."""
        depth = len(self.path)
        by_entity = defaultdict(list)
        for index, found in self._findings.items():
            # Only a finding that the server lacks the whole entity has the client's step to it.
            is_clients_alone = found.rule == "only-on-client" and len(found.steps) == depth + 1
            side = CLIENT if is_clients_alone else SERVER
            position = self._position_of(side, found.steps[depth])
            if position is not None:
                by_entity[EntityAt(side, position)].append(index)
        return by_entity

    def values(self, entity: EntityAt) -> list[Value | None]:
        """Read an entity on each side, and return its values, with None where a side lacks it.

        If both sides have the same bytes, it is read once and returned twice.
        """
        positions = self.on_each_side(entity)
        ours, theirs = positions[CLIENT], positions[SERVER]
        if ours is not None and theirs is not None:
            client, server = self.items[CLIENT], self.items[SERVER]
            if not client.differing(server, [(ours, theirs)]):
                return [server[theirs]] * len(positions)
        sides = zip(self.items, positions, strict=True)
        return [None if position is None else items[position] for items, position in sides]

    def unlike_the_servers(self) -> Column:
        """Return the client's entities that have no partner, or other bytes than their partner."""
        client, server = self.items
        pairing = self._pairing
        differing = [ours for ours, _ in client.differing(server, pairing.pairs)]
        return client.take(sorted([*differing, *pairing.lone[CLIENT]]))

    def on_each_side(self, entity: EntityAt) -> list[int | None]:
        """Return an entity's position among each side's entities, or None where a side lacks it."""
        if not self._source.is_compared:
            return [entity.position]
        if entity.side == CLIENT:
            return [entity.position, None]
        return [self._partners.get(entity.position), entity.position]

    @cached_property
    def _partners(self) -> dict[int, int]:
        """Return the client's position of each entity that both sides have, by the server's."""
        return {server: client for client, server in self._pairing.pairs}


class _PairedList(PairedEntities):
    """Entities in a list, which go by an id inside each, or else by position."""

    @cached_property
    def items(self) -> list[Column]:
        """Return the items of each side's list."""
        return [holder.value.columns[0] if holder else _NO_ITEMS for holder in self.holders]

    @cached_property
    def _comparers_steps(self) -> Sequence[Steps]:
        """Return the steps by which the comparer names each side's entities, --key included."""
        if self._source.is_compared:
            return self._paired.steps
        [items] = self.items
        return self._source.comparer.pairer.steps(items, items, self.type, self.path)

    @cached_property
    def _steps(self) -> Sequence[Steps]:
        """Return the steps by which the findings name each side's entities.

        They are the comparer's if it made the findings. A project's own check may use any id.
        """
        if self._source.is_compared:
            steps = self._comparers_steps
        else:
            steps = item_steps(self.items, self.type, self._source.schema)
        names = (found.steps[len(self.path)].name for found in self._findings.values())
        member = next(filter(None, names), None)
        return self._steps_by(member) if member and member != steps[SERVER].name else steps

    @cached_property
    def _unique_ids(self) -> list[Steps]:
        """Return the steps by UniqueID, which are usually at hand as those of the findings."""
        if self._steps[SERVER].name == ENTITY_ID:
            return list(self._steps)
        return self._steps_by(ENTITY_ID)

    def id_of(self, entity: EntityAt) -> str | None:
        """Return the id in the step to an entity: "7" for [UniqueID=7], and None for [7]."""
        return _id_text(self._steps[entity.side].ids[entity.position])

    def servers_ids(self) -> list[str | None]:
        """Return the id in the step to each of the server's entities, or None where it has none."""
        return list(map(_id_text, self._steps[SERVER].ids))

    def step_to(self, entity: EntityAt) -> Step:
        """Return the comparer's step to an entity, such as [UniqueID=7] or [3]."""
        return self._comparers_steps[entity.side][entity.position]

    def _position_of(self, side: int, step: Step) -> int | None:
        """Return the position that [3] or [UniqueID=7] names in a side's list, or else None."""
        if step.name:
            return self._positions_by_step[side].get(step.text.lower())
        digits = step.text[1:-1]
        return int(digits) if digits.isdecimal() and self.holders[side] else None

    @cached_property
    def _positions_by_step(self) -> list[dict[str, int]]:
        """Return, for each side, each entity's position by the text of its step in lower case."""
        return [
            {steps[position].text.lower(): position for position in range(len(steps.ids))}
            for steps in self._steps
        ]

    @cached_property
    def _paired(self) -> Paired:
        """Return how the comparer names and pairs the two lists: by id, or else by content."""
        wire_types = [holder.value.codec.type.name for holder in self.holders if holder]
        is_fixed = FIXED_ARRAY in (self._holder_type.name, *wire_types)
        client, server = self.items
        pairer = self._source.comparer.pairer
        return pairer.pair(client, server, self.type, self.path, is_fixed)

    @property
    def _pairing(self) -> Pairing:
        """Return which items of the two lists the comparer takes for the same entity."""
        return self._paired.pairing


class _PairedMap(PairedEntities):
    """Entities in a map or a JSON object, which go by their keys."""

    @cached_property
    def _maps(self) -> list[Map]:
        """Return each side's holder as a map, which is empty if the side has no such thing."""
        maps = [as_map(holder.value) if holder else None for holder in self.holders]
        return [map_ or Map(_NO_ITEMS, _NO_ITEMS) for map_ in maps]

    @cached_property
    def items(self) -> list[Column]:
        """Return the values of each side's map."""
        return [map_.values for map_ in self._maps]

    @cached_property
    def _steps(self) -> list[list[Step]]:
        """Return the step to each entity on each side, such as ["17"]."""
        key_type, schema = self._holder_type.key_type, self._source.schema
        return [[key_step(key, key_type, schema) for key in map_.keys] for map_ in self._maps]

    def id_of(self, entity: EntityAt) -> str:
        """Return an entity's key as text."""
        return self.step_to(entity).name

    def servers_ids(self) -> list[str | None]:
        """Return the keys of the server's map as text."""
        return [step.name for step in self._steps[SERVER]]

    def step_to(self, entity: EntityAt) -> Step:
        """Return the step to an entity by its key, such as ["17"]."""
        return self._steps[entity.side][entity.position]

    def unique_id(self, entity: EntityAt) -> str:
        """Return an entity's UniqueID, or else its key, which stands in for a missing one."""
        return super().unique_id(entity) or self.id_of(entity)

    def _position_of(self, side: int, step: Step) -> int | None:
        """Return where a side has the key that ["17"] or .Hero names, or None if it lacks that."""
        return None if step.kind == "item" else self._positions_by_key[side].get(step.name.lower())

    @cached_property
    def _positions_by_key(self) -> list[dict[str, int]]:
        """Return, for each side, each entity's position by its key in lower case."""
        return [
            {step.name.lower(): position for position, step in enumerate(steps)}
            for steps in self._steps
        ]

    @cached_property
    def _pairing(self) -> Pairing:
        """Return how the comparer pairs the keys: as members' names in objects, or as a map's."""
        comparer = self._source.comparer
        client, server = (holder.value if holder else None for holder in self.holders)
        if isinstance(client, Struct) and isinstance(server, Struct):
            first_key = next(iter(client.names or server.names), "")
            has_handles_for_keys = comparer.handles and comparer.handles.in_data(CLIENT, first_key)
            if not has_handles_for_keys:
                return pair_members(client.names, server.names, self._holder_type).pairing
        key_type = self._holder_type.key_type
        entries = MapEntries(key_type, self.type, self.path, comparer.pairer, comparer.log)
        return entries.pairing(*self._maps)


def paired_entities(source: SceneSource, locator: Locator) -> Iterator[PairedEntities]:
    """Yield each list, map or object of entities that any side has, with the other side's."""
    sides = [
        {
            _in_any_spelling(entities.place.path): entities.place
            for entities in entities_to_draw(snapshot, locator)
        }
        for snapshot in source.snapshots
    ]
    for spelling, place in (sides[SERVER] | sides[CLIENT]).items():
        holders = [places.get(spelling) for places in sides]
        if all(isinstance(holder.value, List) for holder in holders if holder):
            yield _PairedList(holders, source)
            continue
        # A JSON object can be too plain to be found, where the other side's map is not.
        holders = [
            holder or _member_at(snapshot.root, place.path)
            for holder, snapshot in zip(holders, source.snapshots, strict=True)
        ]
        yield _PairedMap(holders, source)


def _member_at(place: Place, path: Path) -> Place | None:
    """Return the place that a path of members leads to from this one, or None if it is absent."""
    for step in path:
        position = place.value.shape.find(step.name) if isinstance(place.value, Struct) else None
        if position is None:
            return None
        place = place.child(position)
    return place


def _in_any_spelling(path: Path) -> tuple[str, ...]:
    """Return a path as a key that is the same in any letter case, and for .Hero as for ["Hero"]."""
    return tuple([(step.text if step.kind == "item" else step.name).lower() for step in path])


def _id_text(label: Label) -> str | None:
    """Return an id as text, or None for no id and for the -1 of an entity that was given none."""
    return None if label in (None, NO_ID) else str(label)
