"""The agents on the page's map: where each is heading on each side, and its findings."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.summary import merge_tree
from mbsnap.reports.page.paired_agents import AgentAt, paired_agents
from mbsnap.reports.page.positions import coordinate
from mbsnap.reports.page.units import CLIENT, SERVER, Layer, SceneSource, Unit, UnitState
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import as_strict_json
from mbsnap.values.model import Scalar, Struct, Value
from mbsnap.values.paths import Path, member_step
from mbsnap.values.records import Records, Sides

_GOAL = "ResolvedGoalLocation"
_WHOLE_TASK_RULES = {"only-on-client", "only-on-server", "task-lost"}  # which mark all its agents

_Row = Sequence[AgentAt | None]  # one agent on each side, or None where a side lacks it


class Agent(NamedTuple):
    """What the task records say of the entity that has an agent's UniqueID."""

    tasks: Sequence[str | None]  # the id of its task on each side, or one for both
    findings: Sequence[int]  # their positions in the page's list


NO_AGENT = Agent(tasks=[None], findings=[])


class Agents:
    """The agents in a scene's task records, as `units`. The server's come first, in its order."""

    def __init__(self, source: SceneSource) -> None:
        self._source = source
        self._battles = [Battle(snapshot) for snapshot in source.snapshots]
        self._states = list(map(_states, self._battles))  # on each side, by the agent's number
        self._unique_ids = [battle.of_agents("UniqueID") for battle in self._battles]
        rows = self._rows()
        findings = self._findings_by_row(rows)
        self.units = [self._unit(row, findings.get(index, [])) for index, row in enumerate(rows)]

    def by_id(self) -> dict[str, Agent]:
        """Return each agent's tasks and findings by its UniqueID, for the entity that has it."""
        agents: dict[str, Agent] = {}
        for unit in self.units:
            tasks = [state[0] if state else None for state in unit.states]
            earlier = agents.get(unit.id, NO_AGENT)  # it may be in two tasks
            agents[unit.id] = Agent(tasks, [*earlier.findings, *unit.findings])
        return agents

    def add_findings(self, of_entities: Mapping[str, list[int]]) -> None:
        """Give each agent the findings of its entity too, which `of_entities` has by UniqueID."""
        for unit in self.units:
            unit.findings = sorted({*unit.findings, *of_entities.get(unit.id, ())})

    def layer(self, most_unmarked: float, followed: Collection[str]) -> Layer:
        """Return all agents that have findings or a `followed` id, and about so many others."""
        stride = max(ceil(len(self.units) / most_unmarked), 1)
        kept = [
            unit
            for index, unit in enumerate(self.units)
            if unit.findings or index % stride == 0 or unit.id in followed
        ]
        thinned_ids: list[str | None] = [unit.id for unit in self.units] if stride > 1 else []
        return Layer(kept, len(self.units), stride, thinned_ids)

    def merge_trees(self) -> list[list[dict[str, Any]]]:
        """Return, for each side, the tasks that others were merged into, with those below them."""
        return [list(map(_with_text_ids, merge_tree(battle))) for battle in self._battles]

    def _rows(self) -> Sequence[_Row]:
        """Return each agent on each side: as the comparer pairs them, if there are two."""
        if self._source.is_compared:
            client, server = self._battles
            return paired_agents(client, server, self._source.comparer)
        paths = self._battles[SERVER].agents.paths()
        return [[AgentAt(number, path)] for number, path in enumerate(paths)]

    def _findings_by_row(self, rows: Sequence[_Row]) -> dict[int, list[int]]:
        """Return the positions in the page's list of each agent's findings, by its row's index.

        A finding is an agent's if its path leads to or into that agent, or says that its whole
        task is on one side only.
        """
        agents_at: dict[int, dict[Path, int]] = {CLIENT: {}, SERVER: {}}  # each one's row, by path
        tasks_at: dict[int, dict[Path, list[int]]] = {CLIENT: {}, SERVER: {}}  # its agents' rows
        for index, row in enumerate(rows):
            for side in (CLIENT, SERVER):
                if agent := row[side]:
                    agents_at[side][agent.path] = index
                    tasks_at[side].setdefault(agent.path[:-2], []).append(index)
        by_row = defaultdict(list)
        for position, found in self._source.own_findings.items():
            # Where agents go by position, one path may name a different agent on each side.
            path = found.steps
            side = CLIENT if found.rule == "only-on-client" else SERVER
            if found.rule in _WHOLE_TASK_RULES and path in tasks_at[side]:
                own_rows = tasks_at[side][path]
            elif path in agents_at[side]:
                own_rows = [agents_at[side][path]]
            else:
                own_rows = _row_that_holds(path, agents_at[SERVER])
            for index in own_rows:
                by_row[index].append(position)
        return by_row

    def _unit(self, row: _Row, findings: list[int]) -> Unit:
        """Return an agent as a unit, with one state if the sides agree on its task and goal."""
        states = [self._shown(side, agent) if agent else None for side, agent in enumerate(row)]
        if repr(states[CLIENT]) == repr(states[SERVER]):  # == would take -0.0 for 0.0
            states = [states[CLIENT]]
        side = SERVER if row[SERVER] else CLIENT
        agent = row[side]
        assert agent, "some side has it"
        record = Sides(partial(self._values, row), self._battles[SERVER].agent_type, agent.path)
        return Unit(_id_text(self._unique_ids[side][agent.number]), states, findings, record)

    def _shown(self, side: int, agent: AgentAt) -> UnitState:
        """Return an agent's task and goal on one side, with None for an ignored coordinate."""
        state = self._states[side][agent.number]
        if not self._source.concealer:
            return state
        task, *goal = state
        return [task, *self._source.concealer.position(goal, (*agent.path, member_step(_GOAL)))]

    def _values(self, row: _Row) -> list[Value | None]:
        """Read an agent's record on each side, and return them, with None where a side lacks it."""
        return [
            battle.agents.place(agent.number).value if agent else None
            for battle, agent in zip(self._battles, row, strict=True)
        ]


def _row_that_holds(path: Path, rows_by_path: dict[Path, int]) -> list[int]:
    """Return a list of the one row whose agent this path leads into, or an empty list."""
    for depth in reversed(range(1, len(path))):
        if path[:depth] in rows_by_path:
            return [rows_by_path[path[:depth]]]
    return []


def _states(battle: Battle) -> list[UnitState]:
    """Return the state of each of a battle's agents: its task's id, and its goal's X, Y and Z."""
    task_ids = list(map(_id_text, battle.of_tasks("MyTaskID")))
    axes = (_goal_axis(battle.agents, axis) for axis in "XYZ")
    return [[task_ids[task], *goal] for task, *goal in zip(battle.holders, *axes, strict=True)]


def _goal_axis(agents: Records, axis: str) -> list[object]:
    """Return one coordinate of every agent's goal: 0 where it is absent, and None if no number."""
    goals = agents.member(_GOAL)
    no_vectors = [
        (numbers, [None] * len(numbers))
        for group, numbers in goals.groups
        if not isinstance(group.sample, Struct)
    ]
    given = [(numbers, _coordinates(group.batch)) for group, numbers in goals.member(axis).groups]
    return goals.gather(0.0, [*no_vectors, *given])


def _coordinates(batch: Batch) -> Sequence[object]:
    """Return each of these values as a float, as a name such as "NaN", or None if no number."""
    if not isinstance(batch.sample, Scalar):
        return [None] * len(batch)
    codec = batch.sample.codec
    return [  # a float, as nearly all are, needs no Scalar made for it
        as_strict_json(number) if type(number) is float else coordinate(Scalar(number, codec))
        for number in batch.scalars()
    ]


def _id_text(id_: int | None) -> str:
    """Return a task's or an agent's id as text, or "?" if it has no valid one."""
    return "?" if id_ is None else str(id_)


def _with_text_ids(task: dict[str, Any]) -> dict[str, Any]:
    """Return a task of the merge tree with its id as text, and those of all the shells below it."""
    return task | {"id": _id_text(task["id"]), "shells": list(map(_with_text_ids, task["shells"]))}
