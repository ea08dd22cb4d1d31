"""The rules about single tasks and agents. Each is a generator of breaches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mbsnap.findings import Finding, finding_at
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.merging import Breach, merge_rules
from mbsnap.validation.structure import check_structure
from mbsnap.values.describe import brief
from mbsnap.values.model import FLOAT32, Scalar, narrow
from mbsnap.wording import plural

UNSET = -1
_GOAL_ARRAYS = {0: "Locations", 1: "GoalActorPaths", 2: "GoalEntityUIDs"}


def validate(battle: Battle) -> list[Finding]:
    findings = [*check_structure(battle.snapshot), *battle.snapshot.unread()]
    battle.may_be_invalid = any(one.severity == "error" for one in findings)
    for check in (_task_ids, _agent_ids, merge_rules, _indexes, _targets, _timers):
        for rule, path, message, evidence, count in check(battle) if battle.place else ():
            details: dict[str, object] = {"evidence": evidence} if evidence else {}
            details |= {"count": count} if count > 1 else {}
            findings.append(finding_at(rule, battle.snapshot.file, path, message, **details))
    return findings


def _repeats(values: Sequence[Any]) -> dict[Any, list[int]]:
    positions = defaultdict(list)
    for index, value in enumerate(values if len(set(values)) < len(values) else ()):
        positions[value].append(index)
    return {value: at for value, at in positions.items() if len(at) > 1 and value is not None}


def _task_ids(battle: Battle) -> Iterator[Breach]:
    for task_id, tasks in _repeats(battle.of_tasks("MyTaskID")).items():
        message = f"{len(tasks)} tasks have MyTaskID {task_id}; a rebuild cannot tell them apart"
        yield Breach("duplicate-task", battle.task_path(tasks[1]), message, {"records": len(tasks)})


def _agent_ids(battle: Battle) -> Iterator[Breach]:
    uids, task_ids = battle.of_agents("UniqueID"), battle.of_tasks("MyTaskID")
    shells = battle.of_tasks("bMergedShell")
    for agent, uid in enumerate(uids if UNSET in uids else ()):
        if uid == UNSET:
            message = "UniqueID is -1, so the record names no entity"
            yield Breach("unset-agent", battle.agent_path(agent), message)
    for uid, agents in _repeats(uids).items():
        by_task = defaultdict(list)
        for agent in agents if uid != UNSET else ():
            by_task[battle.holders[agent]].append(agent)
        for task, twins in by_task.items():
            if len(twins) > 1:
                message = f"{battle.task_name(task)} has {len(twins)} records of agent {uid}"
                yield Breach(
                    "duplicate-agent", battle.agent_path(twins[1]), message, {"records": len(twins)}
                )
        # A copied task, and a shell that kept its agents, each have a finding already.
        tasks = list({task_ids[task]: task for task in by_task if not shells[task]}.values())
        if len(tasks) > 1:
            names = " and ".join(map(battle.task_name, tasks[:3]))
            message = f"agent {uid} is in {names}; this can be a hand-over in progress"
            path, holders = (
                battle.agent_path(by_task[tasks[1]][0]),
                [task_ids[one] for one in tasks],
            )
            yield Breach("agent-in-two-tasks", path, message, {"tasks": holders})


def _indexes(battle: Battle) -> Iterator[Breach]:
    kinds, goal_types = battle.of_tasks("TaskType"), battle.of_tasks("GoalType")
    goals = [
        _GOAL_ARRAYS.get(goal_type) if kind == "MoveTo" else None
        for kind, goal_type in zip(kinds, goal_types, strict=True)
    ]
    yield from _outside(battle, "goal-index", "GoalIndex", goals)
    yield from _outside(battle, "path-index", "CustomPathIndex", ["CustomPaths"] * len(goals))


def _outside(battle: Battle, rule: str, member: str, arrays: Sequence[Any]) -> Iterator[Breach]:
    """A merged agent's index points into its shell's array, and an empty array says nothing."""
    sizes = {name: battle.sizes(name) for name in set(arrays) - {None}}
    for task, name in enumerate(arrays):
        if name and (size := sizes[name][task]):
            indexes, origins = battle.of_agents(member), battle.of_agents("OriginTaskID")
            can_merge = battle.agent_type.member("OriginTaskID") is not None
            for agent in range(battle.starts[task], battle.starts[task + 1]):
                index = indexes[agent]
                is_own = origins[agent] == 0 or not can_merge
                if index is not None and not 0 <= index < size and is_own:
                    message = f"{index} is outside {name}, which has {plural(size, 'item')}"
                    yield Breach(
                        rule,
                        battle.agent_path(agent, member),
                        message,
                        {"value": index, "items": size},
                    )


def _targets(battle: Battle) -> Iterator[Breach]:
    pairs = zip(battle.of_tasks("TaskType"), battle.of_tasks("TargetUID"), strict=True)
    for task, pair in enumerate(pairs):
        if pair == ("ChaseAttack", UNSET):
            message = "TargetUID is -1, so this ChaseAttack has nothing to chase"
            yield Breach("chase-without-target", battle.task_path(task, "TargetUID"), message)


def _timers(battle: Battle) -> Iterator[Breach]:
    timers = battle.of_agents("StuckCheckTimer")
    for agent, timer in enumerate(() if min(filter(None, timers), default=0) >= 0 else timers):
        if timer and timer < 0:
            path = battle.agent_path(agent, "StuckCheckTimer")
            yield Breach(
                "negative-timer",
                path,
                f"{brief(Scalar(narrow(timer), FLOAT32))} is below 0",
                {"value": narrow(timer)},
            )
