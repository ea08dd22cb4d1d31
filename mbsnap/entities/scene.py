"""The plain data of a map of entities: where each stands on each side, and its findings."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import ceil
from typing import Any, NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.positions import NOWHERE, position_routes, positions
from mbsnap.entities.roster import Roster, Seat, entity_lists
from mbsnap.entities.search import in_each
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Path
from mbsnap.values.routes import Route

_ON_ONE_SIDE = "only-on-client", "only-on-server"


class Agent(NamedTuple):
    """What task records say of an entity."""

    tasks: Sequence[str | None] = (None,)  # on each side, or one for both
    findings: Sequence[int] = ()


class World:
    """Its rows are like those of agents. One without findings has only the server's state."""

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        findings: Sequence[Finding],
        agents: Mapping[str, Agent],  # by UniqueID
        position: str | None,
        comparison: Comparison,
        most: float,  # rows without findings
    ) -> None:
        self.agents, self.position, self.schema = agents, position, snapshots[-1].schema
        self.rows: list[list[Any]] = []
        self.vectors: list[str] = []  # the paths of the positions
        self.findings: dict[str, list[int]] = {}  # of each agent's entity
        own = [(at, one) for at, one in enumerate(findings) if one.file == snapshots[0].file]
        pairer = cache(lambda: Comparer(snapshots[0], snapshots[-1], comparison).pairer)
        self._lone = [(at, one.steps) for at, one in own if one.rule in _ON_ONE_SIDE]
        rosters = [Roster(sides, own, self.schema, pairer) for sides in entity_lists(snapshots)]
        self.count = sum(len(one.lists[-1]) for one in rosters)
        self.stride = max(ceil(self.count / most), 1)
        for roster in rosters:
            sides = filter(None, roster.sides[::-1])
            found = (position_routes(one, one.items, position, self.schema) for one in sides)
            self._add(roster, next(filter(None, found), []))

    def _add(self, roster: Roster, routes: list[Route]) -> None:
        marked = self._marked(roster)
        self.count += sum(side < roster.server for side, _ in marked)
        plain = range(0, len(roster.lists[-1]) if routes else 0, self.stride)
        seats = sorted({*marked, *((roster.server, at) for at in plain)})
        absent: list[int | None] = [None] * roster.server
        places = [roster.on_each_side(one) if one in marked else [*absent, one[1]] for one in seats]
        spots: list[dict[int, list[object]]] = [{} for _ in roster.sides]
        for side, entities in reversed(list(enumerate(roster.sides))):  # the server's routes lead
            if entities:
                indexes = [at for row in places if (at := row[side]) is not None]
                spots[side] = positions(entities, indexes, routes, self.position, self.schema)
        self.vectors += (in_each(roster.path, route) for route in routes)
        for seat, place in zip(seats, places, strict=True):
            tasks = self._agent(roster, seat).tasks
            states = [
                None if at is None else [tasks[-1 if side else 0], *spots[side].get(at, NOWHERE)]
                for side, at in enumerate(place)
            ]
            numbers = marked.get(seat, [])
            self.rows.append([roster.label(seat), states if numbers else states[-1:], numbers])

    def _marked(self, roster: Roster) -> dict[Seat, list[int]]:
        """An entity and its agent share their findings."""
        marked = roster.findings_by_seat()
        if not all(roster.sides) and (whole := self._about_all_of(roster.path)):
            for side, items in enumerate(roster.lists):
                marked |= {(side, at): whole for at in range(len(items))}
        if not self.agents:
            return marked
        for (side, at), numbers in marked.items():
            self.findings.setdefault(roster.unique_ids[side][at], []).extend(numbers)
        for seat in {*marked, *((roster.server, at) for at in range(len(roster.lists[-1])))}:
            if shared := self._agent(roster, seat).findings:
                marked[seat] = sorted({*marked.get(seat, ()), *shared})
        return marked

    def _about_all_of(self, path: Path) -> list[int]:
        """The findings which say that only one side has the list, or what holds it."""
        return [at for at, steps in self._lone if steps and steps == path[: len(steps)]]

    def _agent(self, roster: Roster, seat: Seat) -> Agent:
        uid = roster.unique_ids[seat[0]][seat[1]] if self.agents else ""
        return self.agents.get(uid) or Agent()
