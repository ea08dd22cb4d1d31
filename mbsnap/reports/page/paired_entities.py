"""One list or map of entities on both sides, and the entity that each finding is about.

Which of the client's entities is which of the server's is the comparer's decision. It is only
asked for here, so that the page cannot disagree with the findings.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from mbsnap.comparison.pairing import Pairing
from mbsnap.reports.page.units import CLIENT, SERVER, SceneSource
from mbsnap.values.model import Column, Value
from mbsnap.values.paths import Label, Path, Step, printed
from mbsnap.values.places import Place
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, steps_by_name

NO_ITEMS = Column.of(())


class EntityAt(NamedTuple):
    """An entity, by where the server has it; or by where the client does, if it alone has it."""

    side: int  # CLIENT or SERVER
    position: int  # among that side's entities


class PairedEntities(ABC):
    """The entities at one path, on each side. A subclass is for one kind of container."""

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
        depth, spelling = len(self.path), in_any_spelling(self.path)
        self._findings = {  # those about any of these entities, by position in the page's list
            index: found
            for index, found in source.own_findings.items()
            if len(found.steps) > depth and in_any_spelling(found.steps[:depth]) == spelling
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
        return label_text(self._unique_ids[entity.side].ids[entity.position]) or ""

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


def in_any_spelling(path: Path) -> tuple[str, ...]:
    """Return a path as a key that is the same in any letter case, and for .Hero as for ["Hero"].

    Two files may spell one path differently, and the HTML page must still match their entities and
    findings.
    """
    return tuple([(step.text if step.kind == "item" else step.name).lower() for step in path])


def label_text(label: Label) -> str | None:
    """Return an entity's id as text for the HTML page, or None if it has none.

    `label` is the id as a path holds it. `NO_ID`, the -1 of an entity that was given none, is no
    id.
    """
    return None if label in (None, NO_ID) else str(label)
