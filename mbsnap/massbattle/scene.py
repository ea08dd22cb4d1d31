"""The plain data of a map: where each agent is heading on each side, and its findings."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mbsnap.findings import Finding
from mbsnap.formats.json.writer import strict
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.summary import merge_tree
from mbsnap.schema import spelling
from mbsnap.schema.model import Scalar
from mbsnap.schema.steps import Steps
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import join

_WHOLE_TASK_RULES = {"only-on-client", "only-on-server", "task-lost"}
_DOUBLE = Scalar("double", kind="double")


class _Record(NamedTuple):
    """An agent as one snapshot has it."""

    uid: int | None
    task_path: str
    path: str
    state: list[Any]  # the task's id, then the goal's X, Y and Z


def scene(snapshots: Sequence[Snapshot], findings: Sequence[Finding]) -> dict[str, Any]:
    """Of one snapshot, or of a client and the server.

    An agent has a state per side, None where it is absent, or one state when the sides agree.
    Its findings are positions in `findings`. Ids are text, as JavaScript rounds large integers.
    """
    battles = [Battle(snapshot) for snapshot in snapshots]
    fragments = all(battle.is_fragment for battle in battles)
    sides = [list(_records(battle, battles[-1].path, fragments)) for battle in battles]
    rows = _paired(*sides) if len(sides) == 2 else [(record,) for record in sides[0]]
    concerning = _findings_by_row(rows, findings, snapshots[0].file)
    agents = []
    for at, row in enumerate(rows):
        states = [record and record.state for record in row]
        agree = repr(states[0]) == repr(states[-1])  # == would take -0.0 for 0.0
        uid = next(record.uid for record in row if record)
        agents.append([_label(uid), states[:1] if agree else states, concerning.get(at, [])])
    return {"agents": agents, "merges": [list(map(_labelled, merge_tree(one))) for one in battles]}


def _label(number: int | None) -> str:
    return "?" if number is None else str(number)


def _labelled(task: dict[str, Any]) -> dict[str, Any]:
    return task | {"id": _label(task["id"]), "shells": list(map(_labelled, task["shells"]))}


def _records(battle: Battle, root: str, is_fragment: bool) -> Iterator[_Record]:
    """With paths as findings spell them: below `root`, where the server keeps its tasks."""
    uids, task_ids = battle.of_agents("UniqueID"), battle.of_tasks("MyTaskID")
    goals = battle.of_agents("ResolvedGoalLocation")
    goals = [goal if isinstance(goal, dict) else dict.fromkeys("XYZ") for goal in goals]
    x, y, z = (list(map(_coordinate, spelling.column(goals, axis))) for axis in "XYZ")
    task_steps = Steps(battle.tasks, battle.task_type, "MyTaskID")
    for task, agents in enumerate(battle.agent_lists):
        task_path = "" if is_fragment else root + task_steps[task]
        list_path, task_id = join(task_path, ".TrackedAgents"), _label(task_ids[task])
        steps = Steps(agents, battle.agent_type, "UniqueID")
        for index, at in enumerate(range(battle.starts[task], battle.starts[task + 1])):
            state = [task_id, x[at], y[at], z[at]]
            yield _Record(uids[at], task_path, list_path + steps[index], state)


def _coordinate(value: Any) -> Any:
    """A number, the name of a non-finite one, or None for any other value."""
    if type(value) is not float:
        value = 0.0 if value is spelling.ABSENT else spelling.scalar(value, _DOUBLE)
    return strict(value) if isinstance(value, float) else None


def _paired(client: list[_Record], server: list[_Record]) -> Sequence[tuple[_Record | None, ...]]:
    """By place, and then by id alone for the agents that are in another task."""
    unpaired = {record.path: record for record in client}
    twins = [unpaired.pop(record.path, None) for record in server]
    strays: dict[int | None, deque[_Record]] = defaultdict(deque)
    for record in unpaired.values():
        strays[record.uid].append(record)
    rows: list[tuple[_Record | None, ...]] = []
    for twin, record in zip(twins, server, strict=True):
        moved = twin is None and record.uid is not None and strays.get(record.uid)
        rows.append((moved.popleft() if moved else twin, record))
    return rows + [(record, None) for group in strays.values() for record in group]


def _findings_by_row(
    rows: Sequence[tuple[_Record | None, ...]], findings: Sequence[Finding], file: str
) -> dict[int, list[int]]:
    by_path, by_task = {}, defaultdict(set)
    for at, row in enumerate(rows):
        for record in filter(None, row):
            by_path[record.path] = at
            by_task[record.task_path].add(at)
    concerning = defaultdict(list)
    for number, one in enumerate(findings):
        if one.file != file:
            continue
        path = one.path
        for at in by_task.get(path, ()) if one.rule in _WHOLE_TASK_RULES else ():
            concerning[at].append(number)
        while path and path not in by_path:
            path = path[: path.rfind("]", 0, -1) + 1]
        if path:
            concerning[by_path[path]].append(number)
    return concerning
