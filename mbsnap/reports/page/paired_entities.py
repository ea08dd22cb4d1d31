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
        """Prepare to match up the client's and the server's entities in one list or map.

        The HTML report draws each pair as one dot. `holders` has that container on the client and
        then the server, with None where it is absent, or just one for a lone snapshot. `source` has
        the snapshots and their findings. Only the findings about entities in this container are
        kept.
        """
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
        """Return the entities in this list or map, not yet decoded, for each snapshot.

        The HTML report draws them. The client's come before the server's. A side that lacks the
        container has none.
        """

    @abstractmethod
    def id_of(self, entity: EntityAt) -> str | None:
        """Return the id or key by which findings name an entity, which labels it on the HTML page.

        `entity` is its side and its index there. The result is None if findings name it only by
        that index.
        """

    @abstractmethod
    def servers_ids(self) -> list[str | None]:
        """Return the id of each of the server's entities as text, or None where it has none.

        An HTML report that draws only some entities keeps all their ids, so that it can still say
        which exist. This is far quicker than asking `id_of` for each.
        """

    @abstractmethod
    def step_to(self, entity: EntityAt) -> Step:
        """Return the last part of an entity's path, such as [UniqueID=7], as a diff spells it.

        `entity` is a side, client or server, and a position among that side's entities. The HTML
        page matches --ignore patterns against the path, to know which values to blank out.
        """

    @abstractmethod
    def _position_of(self, side: int, step: Step) -> int | None:
        """Return the index of the entity that `step` names on one side, or None if there is none.

        `step` is a part of a finding's path, such as [UniqueID=7], and `side` is CLIENT or SERVER.
        This is how a finding comes to mark its entity on the HTML page's map.
        """

    @property
    @abstractmethod
    def _pairing(self) -> Pairing:
        """Return which of the client's entities is which of the server's, as pairs of indexes.

        It must be the diff's own pairing, so that the HTML page's map cannot disagree with the
        findings.
        """

    def path_of(self, entity: EntityAt) -> str:
        """Return the page's label for an entity without an id, such as "Entities[3] of the client".

        The HTML report needs some name for its dot. The index is the server's, unless only the
        client has the entity.
        """
        path = f"{printed(self.path)}[{entity.position}]"
        return f"{path} of the client" if entity.side == CLIENT else path

    def unique_id(self, entity: EntityAt) -> str:
        """Return an entity's UniqueID as text, or "" if it has none.

        The game's orders, such as move, list their entities by this id. The HTML report uses it to
        show which order an entity is under.
        """
        return _id_text(self._unique_ids[entity.side].ids[entity.position]) or ""

    @cached_property
    def _unique_ids(self) -> list[Steps]:
        """Return the UniqueID of every entity in this list or map, for each snapshot.

        Each `Steps` has them as `ids`, by index, wherever inside an entity they are kept. The HTML
        page uses them to find the order, such as move, that an entity is under.
        """
        return self._steps_by(ENTITY_ID)

    def _steps_by(self, member: str) -> list[Steps]:
        """Return each snapshot's names for the entities in paths, taking `member` for their id.

        For "UniqueID", each `Steps` gives names such as [UniqueID=7], and has the bare `ids`. The
        HTML page finds by these the entity that a finding or an order is about.
        """
        schema = self._source.schema
        return [steps_by_name(member, items, self.type, schema) for items in self.items]

    def findings_by_entity(self) -> dict[EntityAt, list[int]]:
        """Return the findings about each of these entities, to mark it in the page's drawing.

        A key is an entity's side, client or server, and its position there. Its value has indexes
        into the page's list of findings. Entities without findings are left out.
        """
        depth = len(self.path)
        by_entity = defaultdict(list)
        for index, found in self._findings.items():
            # Paths name entities as the server does, except one that only the client has.
            is_clients_alone = found.rule == "only-on-client" and len(found.steps) == depth + 1
            side = CLIENT if is_clients_alone else SERVER
            position = self._position_of(side, found.steps[depth])
            if position is not None:
                by_entity[EntityAt(side, position)].append(index)
        return by_entity

    def values(self, entity: EntityAt) -> list[Value | None]:
        """Decode one entity in each snapshot for the page's table, with None where a side lacks it.

        `entity` is its side and index, and the HTML report shows both sides' values in that table.
        If the client and the server have the same bytes, it is read once and returned twice.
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
        """Return the client's entities that the server lacks, or has with other bytes.

        The HTML report's map needs to find a position vector inside the entities. If the server's
        entities have none, then neither do the client's exact copies, so only the others are worth
        searching.
        """
        client, server = self.items
        pairing = self._pairing
        differing = [ours for ours, _ in client.differing(server, pairing.pairs)]
        return client.take(sorted([*differing, *pairing.lone[CLIENT]]))

    def on_each_side(self, entity: EntityAt) -> list[int | None]:
        """Return an entity's index on the client and on the server, or None where it is absent.

        `entity` locates it on one side, and the HTML page needs both to show them side by side. For
        a lone snapshot, the list has just one index.
        """
        if not self._source.is_compared:
            return [entity.position]
        if entity.side == CLIENT:
            return [entity.position, None]
        return [self._partners.get(entity.position), entity.position]

    @cached_property
    def _partners(self) -> dict[int, int]:
        """Return the client's index of each entity that both peers have, by the server's index.

        The HTML page goes through the server's entities, and looks up here what to show beside
        each.
        """
        return {server: client for client, server in self._pairing.pairs}


class _PairedList(PairedEntities):
    """Entities in a list, which go by an id inside each, or else by position."""

    @cached_property
    def items(self) -> list[Column]:
        """Return the entities in this list, not yet decoded, for each snapshot.

        The HTML report draws them. `holders` has the list in each snapshot, or None, which gives no
        entities.
        """
        return [holder.value.columns[0] if holder else _NO_ITEMS for holder in self.holders]

    @cached_property
    def _comparers_steps(self) -> Sequence[Steps]:
        """Return how a diff names each entity in paths, such as [UniqueID=7], for each snapshot.

        That follows the user's --key. The HTML page needs these names to match findings and
        --ignore patterns to entities.
        """
        if self._source.is_compared:
            return self._paired.steps
        [items] = self.items
        return self._source.comparer.pairer.steps(items, items, self.type, self.path)

    @cached_property
    def _steps(self) -> Sequence[Steps]:
        """Return how the findings name each entity in paths, as [UniqueID=7], for each snapshot.

        The HTML report labels entities and finds their findings by these names. They are the diff's
        if two snapshots were compared, and otherwise go by the schema. But a check that the user
        has written may name entities by any member, so the findings' paths have the last word.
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
        """Return the UniqueID of every entity in this list, for each snapshot.

        Each `Steps` has them as `ids`. The HTML report uses them to find the order, such as move,
        that an entity is under. Findings usually name entities by that id, and then `_steps` has
        already read them.
        """
        if self._steps[SERVER].name == ENTITY_ID:
            return list(self._steps)
        return self._steps_by(ENTITY_ID)

    def id_of(self, entity: EntityAt) -> str | None:
        """Return the id by which findings name an entity, which labels it on the HTML page's map.

        It is "7" if its path ends in [UniqueID=7], and None if in a bare index such as [7].
        """
        return _id_text(self._steps[entity.side].ids[entity.position])

    def servers_ids(self) -> list[str | None]:
        """Return the id of each of the server's entities as text, or None where it has none.

        An HTML report that draws only some entities keeps all their ids, so that it can still say
        which exist.
        """
        return list(map(_id_text, self._steps[SERVER].ids))

    def step_to(self, entity: EntityAt) -> Step:
        """Return the last part of an entity's path as a diff spells it: [UniqueID=7] or [3].

        `entity` is a side, client or server, and a position in that side's list. The HTML page
        matches --ignore patterns against the path, to know which values to blank out.
        """
        return self._comparers_steps[entity.side][entity.position]

    def _position_of(self, side: int, step: Step) -> int | None:
        """Return the index in one side's list of the entity that `step` names, or else None.

        `step` is a part of a finding's path, such as [3] or [UniqueID=7], and `side` is CLIENT or
        SERVER. This is how a finding comes to mark its entity on the HTML page's map.
        """
        if step.name:
            return self._positions_by_step[side].get(step.text.lower())
        digits = step.text[1:-1]
        return int(digits) if digits.isdecimal() and self.holders[side] else None

    @cached_property
    def _positions_by_step(self) -> list[dict[str, int]]:
        """Return, for each snapshot, each entity's index by its name in paths, as "[uniqueid=7]".

        With this table in lower case, the entity that a finding is about is found without a search.
        """
        return [
            {steps[position].text.lower(): position for position in range(len(steps.ids))}
            for steps in self._steps
        ]

    @cached_property
    def _paired(self) -> Paired:
        """Return how a diff pairs the client's list of entities with the server's, and names each.

        It goes by id, or else by content. The HTML page asks the diff's own pairer, so that its map
        cannot disagree with the findings.
        """
        # A C array has a fixed length, and its items are paired by index.
        wire_types = [holder.value.codec.type.name for holder in self.holders if holder]
        is_fixed = FIXED_ARRAY in (self._holder_type.name, *wire_types)
        client, server = self.items
        pairer = self._source.comparer.pairer
        return pairer.pair(client, server, self.type, self.path, is_fixed)

    @property
    def _pairing(self) -> Pairing:
        """Return which items of the client's and the server's list a diff takes for one entity.

        They are pairs of indexes, and the HTML page draws each pair as one entity.
        """
        return self._paired.pairing


class _PairedMap(PairedEntities):
    """Entities in a map or a JSON object, which go by their keys."""

    @cached_property
    def _maps(self) -> list[Map]:
        """Return each snapshot's container of these entities as a `Map`, to read all alike.

        `holders` has that container for each snapshot: a real map, a JSON object, or None if the
        snapshot lacks it. None gives an empty `Map`.
        """
        maps = [as_map(holder.value) if holder else None for holder in self.holders]
        return [map_ or Map(_NO_ITEMS, _NO_ITEMS) for map_ in maps]

    @cached_property
    def items(self) -> list[Column]:
        """Return each snapshot's entities, not yet decoded, for the HTML page to draw.

        The entities are the values of one TMap or JSON object. A snapshot that lacks that container
        has none.
        """
        return [map_.values for map_ in self._maps]

    @cached_property
    def _steps(self) -> list[list[Step]]:
        """Return one list per snapshot, with the last part of each entity's path, as in ["17"].

        These entities are the values of a map or a JSON object, so that part is the entity's key.
        The HTML page uses it as the entity's label, and to tell which entity a finding or an
        --ignore pattern means.
        """
        key_type, schema = self._holder_type.key_type, self._source.schema
        return [[key_step(key, key_type, schema) for key in map_.keys] for map_ in self._maps]

    def id_of(self, entity: EntityAt) -> str:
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
        return super().unique_id(entity) or self.id_of(entity)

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
        key_type = self._holder_type.key_type
        entries = MapEntries(key_type, self.type, self.path, comparer.pairer, comparer.log)
        return entries.pairing(*self._maps)


def paired_entities(source: SceneSource, locator: Locator) -> Iterator[PairedEntities]:
    """Yield each list, map or object of entities in a page's snapshots, matched across the sides.

    `source` has a client's snapshot and the server's, or just one, and the HTML page's map draws
    what this yields. `locator` finds position vectors, which help to recognize entities.
    """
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
        # The search may miss a plain JSON object on one side, so look where the other side has its
        # map.
        holders = [
            holder or _member_at(snapshot.root, place.path)
            for holder, snapshot in zip(holders, source.snapshots, strict=True)
        ]
        yield _PairedMap(holders, source)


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


def _in_any_spelling(path: Path) -> tuple[str, ...]:
    """Return a path as a key that is the same in any letter case, and for .Hero as for ["Hero"].

    Two files may spell one path differently, and the HTML page must still match their entities and
    findings.
    """
    return tuple([(step.text if step.kind == "item" else step.name).lower() for step in path])


def _id_text(label: Label) -> str | None:
    """Return an entity's id as text for the HTML page, or None if it has none.

    `label` is the id as a path holds it. `NO_ID`, the -1 of an entity that was given none, is no
    id.
    """
    return None if label in (None, NO_ID) else str(label)
