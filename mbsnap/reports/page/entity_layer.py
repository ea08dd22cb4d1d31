"""The entities on the page's map: where each stands on each side, and its findings."""

from collections.abc import Collection, Mapping
from functools import partial
from math import ceil

from mbsnap.entities.search import in_each
from mbsnap.reports.page.agent_layer import NO_AGENT, Agent
from mbsnap.reports.page.entity_containers import paired_entities
from mbsnap.reports.page.paired_entities import EntityAt, PairedEntities
from mbsnap.reports.page.positions import NO_POSITION, Locator, Position, has_x_and_y, path_along
from mbsnap.reports.page.units import (
    CLIENT,
    ONE_SIDED_RULES,
    SERVER,
    Layer,
    SceneSource,
    Unit,
    UnitState,
)
from mbsnap.values.paths import ANY_ITEM, Path
from mbsnap.values.records import Sides
from mbsnap.values.routes import Route

_MOST_UNPLACED = 1000  # of a list without positions, whose entities are there only for their values

_Marks = dict[EntityAt, list[int]]  # each entity's findings, by their positions in the page's list


class DrawnEntities:
    """Makes a scene's `layer` of entities.

    An entity with findings is always in it, with a state for each side. One without has only the
    server's state, and may be thinned out.
    """

    def __init__(
        self,
        source: SceneSource,
        locator: Locator,
        agents: Mapping[str, Agent],
        most_unmarked: float,
        followed: Collection[str],
    ) -> None:
        """Find the entities in `source`'s snapshots, and put those to draw in `self.layer`.

        They go on the HTML report's map of the game world. It shows every entity with findings, and
        about `most_unmarked` others. It also shows those whose ids are in `followed`, which earlier
        frames' maps marked. `locator` finds where entities stand.

        A task is a command, such as move, and has an entry for each of its units. `agents` has, by
        UniqueID, the id of an entity's task and the findings about its entry there.
        """
        self._source, self._locator = source, locator
        self._agents, self._followed = agents, followed
        self.vectors: list[str] = []  # the paths of the positions. Empty if there can be no map
        self.conceals_positions = False  # whether --ignore covers some entity's X or Y
        self.findings_by_agent: dict[str, list[int]] = {}  # its entity's own, by UniqueID
        # By position in the layer, the UniqueID of each entity that goes by some other id.
        self.agent_ids: dict[int, str] = {}

        all_paired = list(paired_entities(source, locator))
        count = sum(len(paired.items[SERVER]) for paired in all_paired)
        stride = max(ceil(count / most_unmarked), 1)
        self.layer = Layer(units=[], count=count, stride=stride, thinned_ids=[])
        for paired in all_paired:
            self._add(paired)
        if self.conceals_positions and not self._has_a_position():
            self.vectors = []

    def _has_a_position(self) -> bool:
        """Return whether any entity chosen for the page's map has an X and a Y, in any snapshot.

        If --ignore has blanked out all of them, the HTML page says so in place of an empty map.
        """
        states = (state for unit in self.layer.units for state in unit.states if state)
        return any(has_x_and_y(coordinates) for _, *coordinates in states)

    def _add(self, paired: PairedEntities) -> None:
        """Add the entities of one list or map to those that the page draws, with their positions.

        `paired` is that container on the client and the server. All entities with findings are
        added, and a sample of the rest. The paths of their position vectors go to `vectors`, for
        the HTML page to name them.
        """
        routes = self._routes_to_positions(paired)
        # `marks` has the findings by entity. `layer.count` so far counts only the server's
        # entities.
        marks = self._marks(paired)
        self.layer.count += sum(entity.side == CLIENT for entity in marks)
        unmarked = self._thinned(paired, has_positions=bool(routes))
        # The client's own entities come first, and then the server's.
        entities = sorted({*marks, *unmarked}, key=lambda at: (at.side == SERVER, at.position))

        # The server is read first, so that its routes to a position are preferred.
        on_server = [entity.position for entity in entities if entity.side == SERVER]
        positions = {SERVER: self._positions(paired, SERVER, on_server, routes)}
        if self._source.is_compared:
            # The client's position is read only for entities that have findings.
            partners = (
                paired.on_each_side(entity)[CLIENT] for entity in entities if entity in marks
            )
            on_client = [position for position in partners if position is not None]
            positions[CLIENT] = self._positions(paired, CLIENT, on_client, routes)
        self.vectors += (in_each(paired.path, route) for route in routes)
        for entity in entities:
            unit = self._unit(paired, entity, marks.get(entity, []), positions)
            if self._agents and (unique_id := paired.unique_id(entity)) != unit.id:
                self.agent_ids[len(self.layer.units)] = unique_id
            self.layer.units.append(unit)

    def _routes_to_positions(self, paired: PairedEntities) -> list[Route]:
        """Return the paths inside an entity to its position vector, for the HTML page's map.

        `paired` is one list or map of entities on both sides. The server's are searched, and the
        client's only if that finds nothing. An empty result means that they cannot be drawn.
        """
        # The container on each side, or None where it is absent.
        client, server = paired.holders[CLIENT], paired.holders[SERVER]
        if server and (routes := self._locator.routes(server, paired.items[SERVER])):
            return routes
        if client and self._source.is_compared:
            # A search that finds nothing reads every byte, so it skips what the server has too.
            return self._locator.routes(client, paired.unlike_the_servers())
        return []

    def _thinned(self, paired: PairedEntities, has_positions: bool) -> list[EntityAt]:
        """Return a sample of the server's entities in a list or map, to draw without findings.

        `paired` is that container. The sample has every `stride`-th, to keep the HTML report small,
        and those in `_followed`, which earlier frames' maps marked. Without `has_positions` they
        cannot be drawn, so only the first `_MOST_UNPLACED` are sampled. If some are left out,
        `layer` keeps the ids of all, so that the report can still say which exist.
        """
        count = len(paired.items[SERVER])
        end = count if has_positions else min(count, _MOST_UNPLACED)
        kept = set(range(0, end, self.layer.stride))
        if len(kept) < count:
            ids = paired.servers_ids()
            self.layer.thinned_ids += ids
            kept.update(position for position, id_ in enumerate(ids) if id_ in self._followed)
        return [EntityAt(SERVER, position) for position in kept]

    def _positions(
        self, paired: PairedEntities, side: int, wanted: list[int], routes: list[Route]
    ) -> dict[int, Position]:
        """Return where some entities stand in the world, by their indexes, for the HTML page's map.

        `wanted` has indexes into the list or map `paired` on one `side`, CLIENT or SERVER. `routes`
        are the paths inside an entity at which to look. An entity without a position is left out.
        """
        holder = paired.holders[side]
        return self._locator.positions(holder, paired.items[side], wanted, routes) if holder else {}

    def _unit(
        self,
        paired: PairedEntities,
        entity: EntityAt,
        findings: list[int],
        positions: dict[int, dict[int, Position]],
    ) -> Unit:
        """Return one entity as a `Unit`, a dot on the HTML page's map of the world.

        `paired` is the entity's container on the client and the server, and `entity` is its side
        and index there. `findings` are its indexes into the page's list of findings. The dot has
        coordinates and the id of its task (the order that it is under). It has those for both sides
        if there are findings, and otherwise just the server's. `positions` has where the entities
        stand, by side and then by index.
        """
        # Only --ignore (the `concealer`) needs the exact path, which takes time to work out.
        path = (*paired.path, paired.step_to(entity) if self._source.concealer else ANY_ITEM)
        tasks = self._agent(paired, entity).tasks
        indexes: dict[int, int | None] = {SERVER: entity.position}
        if findings and self._source.is_compared:
            indexes = dict(zip((CLIENT, SERVER), paired.on_each_side(entity), strict=True))
        states: list[UnitState | None] = [
            None if index is None else [tasks[side], *self._shown(positions[side].get(index), path)]
            for side, index in indexes.items()
        ]
        # Its other values are read later, and only if the report has room for them.
        record = Sides(partial(paired.values, entity), paired.type, path)
        id_ = paired.id_of(entity)
        if id_ is None:
            return Unit(paired.path_of(entity), states, findings, record, is_path=True)
        return Unit(id_, states, findings, record)

    def _shown(self, position: Position | None, entity: Path) -> list[object]:
        """Return the X, Y and Z that the HTML page shows of an entity, with None for ignored ones.

        `entity` is its path, against which the `concealer` matches the patterns of --ignore. All
        three are None if it has no `position`. If X or Y gets hidden, that is noted so that the
        page can explain a missing map.
        """
        if position is None:
            return NO_POSITION
        if not self._source.concealer:
            return position.coordinates
        vector = path_along(entity, position.route)
        shown = self._source.concealer.position(position.coordinates, vector)
        if has_x_and_y(position.coordinates) and not has_x_and_y(shown):
            self.conceals_positions = True
        return shown

    def _marks(self, paired: PairedEntities) -> _Marks:
        """Return the findings by entity, so that the HTML page can mark those entities.

        `paired` is one container of entities, on the client and on the server. Each finding is an
        index into the report's list. An entity gets its own findings, any that say only one side
        has the whole container, and those about its agent, the record that an order such as move
        keeps of it. Entities without findings are left out.
        """
        marks = paired.findings_by_entity()
        # `holders` has the container on each side, or None where it is absent.
        if not all(paired.holders) and (of_the_list := self._one_sided_findings(paired.path)):
            side = SERVER if paired.holders[SERVER] else CLIENT
            for position in range(len(paired.items[side])):
                marks[EntityAt(side, position)] = of_the_list
        if self._agents:
            self._share_with_agents(paired, marks)
        return marks

    def _one_sided_findings(self, path: Path) -> list[int]:
        """Return the indexes of the findings that say one peer lacks this path, or what holds it.

        A whole list of entities that is missing has just one finding, but the HTML page's map must
        mark each entity in it.
        """
        return [
            index
            for index, found in self._source.own_findings.items()
            if found.rule in ONE_SIDED_RULES
            and found.steps
            and found.steps == path[: len(found.steps)]
        ]

    def _share_with_agents(self, paired: PairedEntities, marks: _Marks) -> None:
        """Copy findings between each entity and its agent, so that the HTML report marks both.

        A task, a command such as to move, keeps a struct for each of its units, and that struct is
        the entity's agent. `paired` is one list or map of entities, matched between client and
        server. `marks` has the indexes of each entity's findings, and gains those of the entity's
        agent. The entity's own findings go to `findings_by_agent`, under its UniqueID.
        """
        for entity, findings in marks.items():
            self.findings_by_agent.setdefault(paired.unique_id(entity), []).extend(findings)
        on_server = (EntityAt(SERVER, position) for position in range(len(paired.items[SERVER])))
        for entity in {*marks, *on_server}:
            if agents_findings := self._agent(paired, entity).findings:
                marks[entity] = sorted({*marks.get(entity, ()), *agents_findings})

    def _agent(self, paired: PairedEntities, entity: EntityAt) -> Agent:
        """Return the order (such as move) that an entity is under, and the findings about it there.

        `entity` is an index into `paired`, a list or map of entities. The HTML report shows both
        things with the entity. They are looked up by its UniqueID, and the result is NO_AGENT if no
        order lists it.
        """
        if not self._agents:  # so that no UniqueID need be read
            return NO_AGENT
        return self._agents.get(paired.unique_id(entity), NO_AGENT)
