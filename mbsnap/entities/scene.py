"""The entities on the HTML report's map: where each stands on each side, and its findings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.concealment import Concealer
from mbsnap.entities.positions import NO_POSITION, Locator, Position
from mbsnap.entities.scene_pairing import EntityRef, ScenePairing, pairings
from mbsnap.entities.search import in_each
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import ANY_ITEM, Path, Step
from mbsnap.values.records import Sides

_ON_ONE_SIDE = "only-on-client", "only-on-server"
_MOST_UNPLACED = 1000  # entities without a position have rows only for their values


class Agent(NamedTuple):
    """What task records say of an entity."""

    tasks: Sequence[str | None] = (None,)  # on each side, or one for both
    findings: Sequence[int] = ()


class EntityLayer:
    """A row is an entity's id, its state on each side, and the numbers of its findings.

    A state is a task and X, Y and Z. An entity without findings has only the server's.
    An entity without an id has its path instead, and True at the end of its row.
    """

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        findings: Sequence[Finding],
        agents: Mapping[str, Agent],  # by UniqueID
        position: str | None,
        comparer: Callable[[], Comparer],
        concealer: Concealer,
        most_unmarked: float,
        followed: Collection[str],  # ids that are never thinned out
    ) -> None:
        self.rows: list[list[Any]] = []
        self.records: list[Sides] = []  # of each row
        self.ids: list[str | None] = []  # of the server's entities, where some have no row
        self._followed, self._concealer = followed, concealer
        self.conceals_positions = False
        self.vectors: list[str] = []  # the paths of the positions
        self.findings: dict[str, list[int]] = {}  # of each agent's entity
        self._agents, self._locator = agents, Locator(position, snapshots[-1].schema)
        own = [(at, one) for at, one in enumerate(findings) if one.file == snapshots[0].file]
        self._one_sided = [(at, one.steps) for at, one in own if one.rule in _ON_ONE_SIDE]
        found = list(pairings(snapshots, own, self._locator, comparer))
        self.count = sum(len(one.items[-1]) for one in found)
        self.stride = max(ceil(self.count / most_unmarked), 1)  # one in so many is drawn
        for pairing in found:
            self._add(pairing)
        states = (state for row in self.rows for state in row[1] if state)
        if self.conceals_positions and all(None in state[1:3] for state in states):
            self.vectors = []

    def _add(self, pairing: ScenePairing) -> None:
        # The server comes first, so that its routes to a position are preferred.
        sides = [(side, one) for side, one in enumerate(pairing.holders) if one][::-1]
        found = (self._locator.routes(holder, pairing.items[side]) for side, holder in sides)
        routes = next(filter(None, found), [])
        marked = self._marked(pairing)
        self.count += sum(side < pairing.server for side, _ in marked)
        count = len(pairing.items[-1])
        thinned = set(range(0, count if routes else min(count, _MOST_UNPLACED), self.stride))
        if len(thinned) < count:
            self.ids += (ids := [pairing.id_of((pairing.server, at)) for at in range(count)])
            thinned.update(at for at, id_ in enumerate(ids) if id_ in self._followed)
        absent: list[int | None] = [None] * pairing.server
        drawn = {
            one: pairing.on_each_side(one) if one in marked else [*absent, one[1]]
            for one in sorted({*marked, *((pairing.server, at) for at in thinned)})
        }
        positions = {}
        for side, holder in sides:
            wanted = [at for indexes in drawn.values() if (at := indexes[side]) is not None]
            positions[side] = self._locator.positions(holder, pairing.items[side], wanted, routes)
        self.vectors += (in_each(pairing.path, route) for route in routes)
        for entity, indexes in drawn.items():
            tasks = self._agent(pairing, entity).tasks
            # Only patterns need the exact step, which takes time to work out.
            path = (*pairing.path, pairing.step_to(entity) if self._concealer else ANY_ITEM)
            states = [
                None
                if at is None
                else [tasks[-1 if side else 0], *self._shown(positions[side].get(at), path)]
                for side, at in enumerate(indexes)
            ]
            numbers, id_ = marked.get(entity, []), pairing.id_of(entity)
            self.records.append(Sides(partial(pairing.values, entity), pairing.type, path))
            row = [states if numbers else states[-1:], numbers]
            self.rows.append([pairing.path_of(entity), *row, True] if id_ is None else [id_, *row])

    def _shown(self, position: Position | None, entity: Path) -> list[object]:
        if position is None:
            return NO_POSITION
        if not self._concealer:
            return position.coordinates
        vector = (*entity, *(Step(text, "member") for text in position.route))
        shown = self._concealer.position(position.coordinates, vector)
        self.conceals_positions |= None in shown[:2] and None not in position.coordinates[:2]
        return shown

    def _marked(self, pairing: ScenePairing) -> dict[EntityRef, list[int]]:
        """An entity and its agent share their findings."""
        marked = pairing.findings_by_entity()
        if not all(pairing.holders) and (whole := self._about_all_of(pairing.path)):
            for side, items in enumerate(pairing.items):
                marked |= {(side, at): whole for at in range(len(items))}
        if not self._agents:
            return marked
        for entity, numbers in marked.items():
            self.findings.setdefault(pairing.unique_id(entity), []).extend(numbers)
        for entity in {*marked, *((pairing.server, at) for at in range(len(pairing.items[-1])))}:
            if shared := self._agent(pairing, entity).findings:
                marked[entity] = sorted({*marked.get(entity, ()), *shared})
        return marked

    def _about_all_of(self, path: Path) -> list[int]:
        """The findings which say that only one side has the list, or what holds it."""
        return [at for at, steps in self._one_sided if steps and steps == path[: len(steps)]]

    def _agent(self, pairing: ScenePairing, entity: EntityRef) -> Agent:
        return self._agents.get(pairing.unique_id(entity) if self._agents else "") or Agent()
