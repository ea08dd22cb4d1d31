"""The plain data of a map: where each agent is heading on each side, and its findings."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from mbsnap.comparison.concealment import Concealer
from mbsnap.findings import Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.summary import merge_tree
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import strict
from mbsnap.values.declared import ScalarType
from mbsnap.values.model import Scalar, Struct, Value
from mbsnap.values.paths import Path, id_step, member_step, position_step
from mbsnap.values.records import Records, Sides
from mbsnap.values.spelling import scalar

_WHOLE_TASK_RULES = {"only-on-client", "only-on-server", "task-lost"}
_GOAL = "ResolvedGoalLocation"
_DOUBLE = ScalarType("double", kind="double")


class _Record(NamedTuple):
    """An agent as one snapshot has it."""

    uid: int | None
    path: Path
    state: list[object]  # the task's id, then the goal's X, Y and Z
    number: int  # among the agents


def scene(
    snapshots: Sequence[Snapshot], findings: Sequence[Finding], concealer: Concealer
) -> dict[str, Any]:
    """Of one snapshot, or of a client and the server.

    An agent has a state per side, None where it is absent, or one state when the sides agree.
    Its findings are positions in `findings`. Ids are text, as JavaScript rounds large integers.
    """
    battles = [Battle(snapshot) for snapshot in snapshots]
    fragments = all(battle.is_fragment for battle in battles)
    sides = [list(_records(battle, battles[-1].path, fragments)) for battle in battles]
    rows = _paired(*sides) if len(sides) == 2 else [(record,) for record in sides[0]]
    concerning = _findings_by_row(rows, findings, snapshots[0].file)
    agents, records = [], []
    for at, row in enumerate(rows):
        states = [record and _shown_state(record, concealer) for record in row]
        agree = repr(states[0]) == repr(states[-1])  # == would take -0.0 for 0.0
        uid = next(record.uid for record in row if record)
        agents.append([_label(uid), states[:1] if agree else states, concerning.get(at, [])])
        path = next(record.path for record in row[::-1] if record)
        records.append(Sides(partial(_values, battles, row), battles[-1].agent_type, path))
    merges = [list(map(_labelled, merge_tree(one))) for one in battles]
    return {"agents": agents, "records": records, "merges": merges}


def _shown_state(record: _Record, concealer: Concealer) -> list[object]:
    if not concealer:
        return record.state
    task, *goal = record.state
    return [task, *concealer.position(goal, (*record.path, member_step(_GOAL)))]


def _values(battles: list[Battle], row: tuple[_Record | None, ...]) -> list[Value | None]:
    sides = zip(battles, row, strict=True)
    return [record and battle.agents.place(record.number).value for battle, record in sides]


def _label(number: int | None) -> str:
    return "?" if number is None else str(number)


def _labelled(task: dict[str, Any]) -> dict[str, Any]:
    return task | {"id": _label(task["id"]), "shells": list(map(_labelled, task["shells"]))}


def _records(battle: Battle, root: Path, all_fragments: bool) -> Iterator[_Record]:
    """With paths as findings spell them: below `root`, where the server keeps its tasks."""
    uids, task_ids = battle.of_agents("UniqueID"), battle.of_tasks("MyTaskID")
    if battle.is_fragment and not all_fragments:  # it was compared as a list of one
        root = *root, position_step(0) if task_ids[0] is None else id_step("MyTaskID", task_ids[0])
    goals = (_axis(battle.agents, axis) for axis in "XYZ")
    agents = zip(uids, battle.holders, battle.agents.paths(), *goals, strict=True)
    for at, (uid, task, path, *goal) in enumerate(agents):
        yield _Record(uid, root + path[len(battle.path) :], [_label(task_ids[task]), *goal], at)


def _axis(agents: Records, axis: str) -> list[object]:
    """For each goal a number, the name of a non-finite one, or None for any other value."""
    goals = agents.member(_GOAL)
    misfits = (one for one in goals.groups if not isinstance(one.group.sample, Struct))
    pieces = [(numbers, [None] * len(numbers)) for _, numbers in misfits]
    found = [(numbers, _coordinates(group.batch)) for group, numbers in goals.member(axis).groups]
    return goals.gather(0.0, [*pieces, *found])


def _coordinates(batch: Batch) -> Sequence[object]:
    if not isinstance(batch.sample, Scalar):
        return [None] * len(batch)
    codec = batch.sample.codec
    numbers = (
        one if type(one) is float else scalar(Scalar(one, codec), _DOUBLE).value
        for one in batch.scalars()
    )
    return [strict(one) if type(one) is float else None for one in numbers]


def _paired(client: list[_Record], server: list[_Record]) -> Sequence[tuple[_Record | None, ...]]:
    """By place, and then by id alone for the agents that are in another task."""
    unpaired = {record.path: record for record in client}
    twins = [unpaired.pop(record.path, None) for record in server]
    by_uid: dict[int | None, deque[_Record]] = defaultdict(deque)
    for record in unpaired.values():
        by_uid[record.uid].append(record)
    rows: list[tuple[_Record | None, ...]] = []
    for twin, record in zip(twins, server, strict=True):
        moved = twin is None and record.uid is not None and by_uid.get(record.uid)
        rows.append((moved.popleft() if moved else twin, record))
    return rows + [(record, None) for group in by_uid.values() for record in group]


def _findings_by_row(
    rows: Sequence[tuple[_Record | None, ...]], findings: Sequence[Finding], file: str
) -> dict[int, list[int]]:
    by_path, by_task = {}, defaultdict(set)
    for at, row in enumerate(rows):
        for record in filter(None, row):
            by_path[record.path] = at
            by_task[record.path[:-2]].add(at)
    concerning = defaultdict(list)
    for number, one in enumerate(findings):
        if one.file != file:
            continue
        path = one.steps
        for at in by_task.get(path, ()) if one.rule in _WHOLE_TASK_RULES else ():
            concerning[at].append(number)
        while path and path not in by_path:
            path = path[:-1]
        if path:
            concerning[by_path[path]].append(number)
    return concerning
