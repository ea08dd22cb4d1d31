"""The agents on the page's map: where each is heading on each side, and its findings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.summary import merge_tree
from mbsnap.reports.page.paired_agents import AgentAt, paired_agents
from mbsnap.reports.page.paired_tasks import PairedTask
from mbsnap.reports.page.positions import coordinate
from mbsnap.reports.page.units import CLIENT, SERVER, SceneSource, Unit, UnitState, id_text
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

    def __init__(self, source: SceneSource, tasks: Sequence[PairedTask]) -> None:
        """Collect the agents for one of the HTML report's maps of the game world.

        An agent is a unit under a task, an order such as move or chase. `source` has one snapshot,
        or a client's and the server's, and the findings about them. `tasks` pairs their tasks. Each
        agent becomes one of `units`, a dot with its task, its goal and its findings.
        """
        self._source = source
        self._battles = source.battles
        self._states = list(map(_states, self._battles))  # on each side, by the agent's number
        self._unique_ids = [battle.of_agents("UniqueID") for battle in self._battles]
        rows = self._rows(tasks)
        findings = self._findings_by_row(rows)
        self.units = [self._unit(row, findings.get(index, [])) for index, row in enumerate(rows)]

    def by_id(self) -> dict[str, Agent]:
        """Return each agent's task on each side, and the indexes of its findings, by its UniqueID.

        A task is an order, such as move, and an agent is its record of the entity with that
        UniqueID. The HTML page's map of entities uses this to show an entity's task, and to mark it
        when its agent differs.
        """
        agents: dict[str, Agent] = {}
        for unit in self.units:
            tasks = [state[0] if state else None for state in unit.states]
            earlier = agents.get(unit.id, NO_AGENT)  # it may be in two tasks
            agents[unit.id] = Agent(tasks, [*earlier.findings, *unit.findings])
        return agents

    def add_findings(self, of_entities: Mapping[str, list[int]]) -> None:
        """Give each agent, an order's record of one entity, the findings about that entity too.

        The HTML report then marks both on its maps. `of_entities` has, by UniqueID, the indexes of
        each entity's findings in the report's list.
        """
        for unit in self.units:
            unit.findings = sorted({*unit.findings, *of_entities.get(unit.id, ())})

    def merge_trees(self) -> list[list[dict[str, Any]]]:
        """Return each snapshot's trees of which tasks were merged into which, for the HTML page.

        A task is an order, such as move, given to some units. Each tree is a task that has taken
        over other tasks' units, with those emptied tasks under "shells".
        """
        return [list(map(_with_text_ids, merge_tree(battle))) for battle in self._battles]

    def _rows(self, tasks: Sequence[PairedTask]) -> Sequence[_Row]:
        """Return a row for each agent in the tasks, with its index and path on each side.

        A task is an order, such as move, given to some agents (units). The sides are the client and
        the server, or one lone snapshot, and a row has None for a side that lacks the agent. Agents
        are paired as the diff pairs them, so that the HTML report's map agrees with the findings.
        """
        if self._source.is_compared:
            client, server = self._battles
            return paired_agents(client, server, tasks, self._source.comparer)
        paths = self._battles[SERVER].agents.paths()
        return [[AgentAt(number, path)] for number, path in enumerate(paths)]

    def _findings_by_row(self, rows: Sequence[_Row]) -> dict[int, list[int]]:
        """Return the findings about each agent, so that the HTML page can mark the agent's dot.

        An agent is a unit in the list of a task, a command such as move. Each of `rows` has one
        agent's index and path on each side. The result maps an index in `rows` to indexes in the
        page's list of findings.

        A finding is about an agent if its path leads to or into that agent. So is a finding that
        the agent's whole task is on one side only.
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
        """Return one agent as a `Unit`, a dot on the page's map with each side's task and goal.

        An agent is a unit under a task, an order such as move. `row` locates it in each snapshot,
        or has None, and `findings` are indexes into the HTML report's list. If the sides agree on
        task and goal, those are stored once to save room.
        """
        states = [self._shown(side, agent) if agent else None for side, agent in enumerate(row)]
        if repr(states[CLIENT]) == repr(states[SERVER]):  # == would take -0.0 for 0.0
            states = [states[CLIENT]]
        side = SERVER if row[SERVER] else CLIENT
        agent = row[side]
        assert agent, "some side has it"
        # Its other values are read later, and only if the report has room for them.
        record = Sides(partial(self._values, row), self._battles[SERVER].agent_type, agent.path)
        return Unit(id_text(self._unique_ids[side][agent.number]), states, findings, record)

    def _shown(self, side: int, agent: AgentAt) -> UnitState:
        """Return what the HTML page shows of an agent: its task's id, and its goal's X, Y and Z.

        An agent is a unit under a task, an order such as move. `side` is the index of its snapshot.
        A coordinate that --ignore covers becomes None, so that the page does not give it away.
        """
        state = self._states[side][agent.number]
        if not self._source.concealer:
            return state
        task, *goal = state
        return [task, *self._source.concealer.position(goal, (*agent.path, member_step(_GOAL)))]

    def _values(self, row: _Row) -> list[Value | None]:
        """Read one agent's struct from each snapshot, for the HTML page's table of its values.

        An agent is an order's record of one unit, and `row` locates it in each snapshot. Both it
        and the result have None where a side lacks the agent.
        """
        return [
            battle.agents.place(agent.number).value if agent else None
            for battle, agent in zip(self._battles, row, strict=True)
        ]


def _row_that_holds(path: Path, rows_by_path: dict[Path, int]) -> list[int]:
    """Return the index of the agent that a finding's path leads into, as a list of one or none.

    An agent is an order's record of one unit, and `rows_by_path` has each agent's index by its
    path. This is how a finding about a member deep inside an agent comes to mark that agent on the
    HTML page's map.
    """
    for depth in reversed(range(1, len(path))):
        if path[:depth] in rows_by_path:
            return [rows_by_path[path[:depth]]]
    return []


def _states(battle: Battle) -> list[UnitState]:
    """Return, for each agent in a snapshot's tasks, its task's id and its goal's X, Y and Z.

    A task is an order, such as move, given to some agents (units). `battle` reads them from the
    snapshot, and its `holders` has each agent's task as an index. The HTML report's map draws each
    agent at its goal.
    """
    task_ids = list(map(id_text, battle.of_tasks("MyTaskID")))
    axes = (_goal_axis(battle.agents, axis) for axis in "XYZ")
    return [[task_ids[task], *goal] for task, *goal in zip(battle.holders, *axes, strict=True)]


def _goal_axis(agents: Records, axis: str) -> list[object]:
    """Return one coordinate of where each agent is heading, for the HTML page's map.

    `agents` has the records of all units that are under an order. `axis` is "X", "Y" or "Z". An
    absent coordinate is 0, and one that is no number is None.
    """
    goals = agents.member(_GOAL)
    # For speed, values of one layout are read as a group. `numbers` are the indexes of a group's
    # agents, and `sample` is one of its values.
    no_vectors = [
        (numbers, [None] * len(numbers))
        for group, numbers in goals.groups
        if not isinstance(group.sample, Struct)
    ]
    given = [(numbers, _coordinates(group.batch)) for group, numbers in goals.member(axis).groups]
    return goals.gather(0.0, [*no_vectors, *given])


def _coordinates(batch: Batch) -> Sequence[object]:
    """Return a batch of like values, such as many goals' X, as coordinates for the HTML page's map.

    Each is a float, a name such as "NaN" where JSON has no such number, or None if it is no number.
    All values in the batch have one type, so its `sample`, one of them, tells how to read them all.
    """
    if not isinstance(batch.sample, Scalar):
        return [None] * len(batch)
    codec = batch.sample.codec
    return [  # a float, as nearly all are, needs no Scalar made for it
        as_strict_json(number) if type(number) is float else coordinate(Scalar(number, codec))
        for number in batch.scalars()
    ]


def _with_text_ids(task: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of a tree of merged tasks with every id as text, for the HTML page's script.

    A task is an order given to some units, and `task["shells"]` has the tasks that were merged into
    this one. JavaScript would round a large id that came as a number.
    """
    return task | {"id": id_text(task["id"]), "shells": list(map(_with_text_ids, task["shells"]))}
