"""Validates a snapshot, and has the rules about single tasks and agents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mbsnap.findings import Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.breach import Breach
from mbsnap.massbattle.merging import merge_rules
from mbsnap.validation.structure import check_structure
from mbsnap.values.describe import brief
from mbsnap.values.model import FLOAT32, Scalar, narrow
from mbsnap.wording import plural

_UNSET_UID = -1  # names no entity, whereas 0 is a real UID
_GOAL_ARRAYS = {0: "Locations", 1: "GoalActorPaths", 2: "GoalEntityUIDs"}  # by GoalType
_MOST_TASKS_NAMED = 3  # in the message about an agent that several tasks track


def validate(battle: Battle) -> list[Finding]:
    """Return all that is wrong with a snapshot, for `mbsnap validate` to report.

    Faults in its structure come first, and then broken rules about the plugin's tasks (orders) and
    the agents (units) in them. `battle` has the snapshot and reads those, and its `place` is None
    if there are no tasks.
    """
    snapshot = battle.snapshot
    findings = [*check_structure(snapshot), *snapshot.unread()]
    # Without an error so far, the rules need not check each value again as they read it.
    battle.may_be_invalid = any(finding.severity == "error" for finding in findings)
    if battle.place is None:
        return findings
    for rule in (
        _duplicate_tasks,
        _unset_agents,
        _repeated_agents,
        merge_rules,
        _bad_goal_indexes,
        _bad_path_indexes,
        _chases_without_targets,
        _negative_timers,
    ):
        findings += (breach.as_finding(snapshot.file) for breach in rule(battle))
    return findings


def _repeats(values: Sequence[Any]) -> dict[Any, list[int]]:
    """Return the positions of each value that occurs more than once, other than None.

    Validation finds duplicate ids with it. None stands for a missing or invalid id.
    """
    if len(set(values)) == len(values):  # the usual case, told without a loop in Python
        return {}
    positions_by_value = defaultdict(list)
    for position, value in enumerate(values):
        positions_by_value[value].append(position)
    return {
        value: positions
        for value, positions in positions_by_value.items()
        if len(positions) > 1 and value is not None
    }


def _duplicate_tasks(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault for each MyTaskID that several of a snapshot's tasks share.

    `battle` has those tasks, which are orders to units. A client that rebuilds them from the
    snapshot cannot tell them apart. The fault points at the second of those tasks.
    """
    for task_id, tasks in _repeats(battle.of_tasks("MyTaskID")).items():
        message = f"{len(tasks)} tasks have MyTaskID {task_id}; a rebuild cannot tell them apart"
        path = battle.task_path(tasks[1])
        yield Breach("duplicate-task", path, message, evidence={"records": len(tasks)})


def _unset_agents(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault for each agent whose UniqueID is -1, and so names no entity.

    An agent is a unit's entry in an order, such as to move. `battle` has all of a snapshot's.
    """
    uids = battle.of_agents("UniqueID")
    if _UNSET_UID not in uids:  # the usual case, told without a loop in Python
        return
    for agent, uid in enumerate(uids):
        if uid == _UNSET_UID:
            message = "UniqueID is -1, so the record names no entity"
            yield Breach("unset-agent", battle.agent_path(agent), message)


def _repeated_agents(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault where one task lists a unit twice, or several tasks list it.

    `battle` has the snapshot's tasks, orders such as to move. Each should have one entry, an agent,
    for every unit that it commands.
    """
    for uid, agents in _repeats(battle.of_agents("UniqueID")).items():
        if uid == _UNSET_UID:
            continue
        agents_by_task = defaultdict(list)
        for agent in agents:
            agents_by_task[battle.holders[agent]].append(agent)
        for task, twins in agents_by_task.items():
            if len(twins) > 1:
                message = f"{battle.task_name(task)} has {len(twins)} records of agent {uid}"
                path = battle.agent_path(twins[1])
                yield Breach("duplicate-agent", path, message, evidence={"records": len(twins)})
        yield from _agent_in_two_tasks(battle, uid, agents_by_task)


def _agent_in_two_tasks(
    battle: Battle, uid: int, agents_by_task: dict[int, list[int]]
) -> Iterator[Breach]:
    """Yield one validation fault if the unit `uid` is in several tasks (orders), at the second.

    `agents_by_task` has the positions of the unit's entries in `battle`, by their task's position.
    A copy of a task does not count, nor does a shell, a task that should have given its units to
    another, since each of those is reported already.
    """
    task_ids, is_shell = battle.of_tasks("MyTaskID"), battle.of_tasks("bMergedShell")
    task_by_id = {task_ids[task]: task for task in agents_by_task if not is_shell[task]}
    tasks = list(task_by_id.values())
    if len(tasks) > 1:
        names = " and ".join(map(battle.task_name, tasks[:_MOST_TASKS_NAMED]))
        message = f"agent {uid} is in {names}; this can be a hand-over in progress"
        path = battle.agent_path(agents_by_task[tasks[1]][0])
        yield Breach("agent-in-two-tasks", path, message, evidence={"tasks": list(task_by_id)})


def _bad_goal_indexes(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault for each unit under a move order whose GoalIndex points at no goal.

    `battle` has the snapshot's orders (tasks). Each one's GoalType says which of its arrays holds
    the goals: of locations, actors or entities.
    """
    task_types, goal_types = battle.of_tasks("TaskType"), battle.of_tasks("GoalType")
    array_names = [
        _GOAL_ARRAYS.get(goal_type) if task_type == "MoveTo" else None
        for task_type, goal_type in zip(task_types, goal_types, strict=True)
    ]
    return _indexes_outside(battle, "goal-index", "GoalIndex", array_names)


def _bad_path_indexes(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault for each unit whose CustomPathIndex points at no path.

    `battle` has the snapshot's tasks, which are orders to units. The index picks the one of its
    task's CustomPaths that the unit follows.
    """
    array_names = ["CustomPaths"] * battle.tasks.count
    return _indexes_outside(battle, "path-index", "CustomPathIndex", array_names)


def _indexes_outside(
    battle: Battle, rule: str, index_member: str, array_names: Sequence[str | None]
) -> Iterator[Breach]:
    """Yield a validation fault for each unit whose `index_member` is outside an array of its task.

    `battle` has the tasks (orders) and their agents (units). `array_names` has the array's name for
    each task, or None to pass over it, and `rule` is the id to report under. An empty array says
    nothing, and an agent that was merged in from another task indexes that one's array, so both are
    passed over.
    """
    sizes_by_name = {name: battle.sizes(name) for name in set(array_names) if name}
    can_merge = battle.agent_type.member("OriginTaskID") is not None
    for task, name in enumerate(array_names):
        if not (name and (size := sizes_by_name[name][task])):
            continue
        # Asked for only here, since most tasks' arrays are empty. The battle keeps the columns.
        indexes, origin_ids = battle.of_agents(index_member), battle.of_agents("OriginTaskID")
        for agent in range(battle.starts[task], battle.starts[task + 1]):
            index = indexes[agent]
            is_own_agent = origin_ids[agent] == 0 or not can_merge
            if index is not None and not 0 <= index < size and is_own_agent:
                message = f"{index} is outside {name}, which has {plural(size, 'item')}"
                path = battle.agent_path(agent, index_member)
                yield Breach(rule, path, message, evidence={"value": index, "items": size})


def _chases_without_targets(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault for each order to chase whose TargetUID is -1, for no target.

    `battle` has the snapshot's tasks, the orders given to units, of which ChaseAttack is one kind.
    """
    task_types, targets = battle.of_tasks("TaskType"), battle.of_tasks("TargetUID")
    for task, (task_type, target) in enumerate(zip(task_types, targets, strict=True)):
        if task_type == "ChaseAttack" and target == _UNSET_UID:
            message = "TargetUID is -1, so this ChaseAttack has nothing to chase"
            yield Breach("chase-without-target", battle.task_path(task, "TargetUID"), message)


def _negative_timers(battle: Battle) -> Iterator[Breach]:
    """Yield a validation fault for each unit whose StuckCheckTimer is below 0.

    The timer adds up time while the game checks whether the unit is stuck. `battle` has the
    snapshot's orders, with an entry (an agent) for each unit in them.
    """
    timers = battle.of_agents("StuckCheckTimer")
    if min(filter(None, timers), default=0) >= 0:  # the usual case, told without a loop in Python
        return
    for agent, timer in enumerate(timers):
        if timer is not None and timer < 0:
            as_float32 = narrow(timer)
            message = f"{brief(Scalar(as_float32, FLOAT32))} is below 0"
            path = battle.agent_path(agent, "StuckCheckTimer")
            yield Breach("negative-timer", path, message, evidence={"value": as_float32})
