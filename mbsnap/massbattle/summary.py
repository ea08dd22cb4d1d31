"""A battle in brief: its tasks, and the merge tree."""

from collections import defaultdict
from typing import Any

from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.merging import Merges
from mbsnap.values.declared import ScalarType

_DEEPEST_CHAIN = 32


def task_table(battle: Battle) -> list[dict[str, Any]]:
    merges, column = Merges(battle), battle.of_tasks
    executors = set(merges.executors.values())
    failed = battle.sizes("AccumulatedFailedUIDs")
    goal = battle.task_type.member("GoalType")
    labels = goal.type.labels if goal and isinstance(goal.type, ScalarType) else {}
    return [
        {
            "id": merges.ids[task],
            "type": column("TaskType")[task],
            "goal_type": labels.get(column("GoalType")[task], column("GoalType")[task]),
            "target": column("TargetUID")[task],
            "agents": battle.agent_counts[task],
            "failed": failed[task],
            "role": "shell" if merges.is_shell[task] else "executor" if task in executors else None,
            "template": column("TemplateKey")[task],
        }
        for task in range(battle.tasks.count)
    ]


def merge_tree(battle: Battle) -> list[dict[str, Any]]:
    """Each executor with its own agents, and below it each shell with the agents that it gave."""
    merges = Merges(battle)
    shells: dict[int | None, list[int]] = defaultdict(list)
    for shell, executor in merges.executors.items():
        shells[executor].append(shell)
    given: dict[Any, int] = defaultdict(int)
    held: dict[int, int] = defaultdict(int)
    for (holder, origin), agents in merges.origins.items():
        given[origin] += len(agents)
        held[holder] += len(agents)

    def node(task: int, agents: int, depth: int) -> dict[str, Any]:
        below = shells.get(task, []) if depth < _DEEPEST_CHAIN else []
        nodes = [node(shell, given[merges.ids[shell]], depth + 1) for shell in below]
        return {"id": merges.ids[task], "agents": agents, "shells": nodes}

    roots = sorted(task for task in shells if task is not None and not merges.is_shell[task])
    return [node(task, battle.agent_counts[task] - held[task], 0) for task in roots]
