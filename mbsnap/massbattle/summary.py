"""A battle in brief: its tasks, and the merge tree."""

from collections import Counter, defaultdict
from typing import Any

from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.merging import Merges
from mbsnap.values.declared import ScalarType

_DEEPEST_CHAIN = 32  # levels of the merge tree, so that a long chain cannot exhaust the stack


def task_table(battle: Battle) -> list[dict[str, Any]]:
    """Return a row for each of a snapshot's tasks, for the table that `mbsnap inspect` shows.

    `battle` has the tasks, orders to agents (units). A row has the task's id, type, goal and
    counts, and its role in a merge: "shell" if it gave its agents away, or "executor" if it took
    them.
    """
    merges = Merges(battle)
    roles = dict.fromkeys(merges.executors.values(), "executor")
    roles |= dict.fromkeys(merges.executors, "shell")  # a task that is both counts as a shell
    task_types = battle.of_tasks("TaskType")
    goal_types = _named_goal_types(battle)
    targets = battle.of_tasks("TargetUID")
    failed_counts = battle.sizes("AccumulatedFailedUIDs")
    templates = battle.of_tasks("TemplateKey")
    return [
        {
            "id": merges.ids[task],
            "type": task_types[task],
            "goal_type": goal_types[task],
            "target": targets[task],
            "agents": battle.agent_counts[task],
            "failed": failed_counts[task],
            "role": roles.get(task),
            "template": templates[task],
        }
        for task in range(battle.tasks.count)
    ]


def _named_goal_types(battle: Battle) -> list[Any]:
    """Return the kind of goal that each task (an order to units) has, for `inspect`'s table.

    A file stores GoalType as a number. It becomes a name such as "Actor" if the schema has one.

    `battle` has one snapshot's tasks, and the schema's type for them.
    """
    member = battle.task_type.member("GoalType")
    labels = member.type.labels if member and isinstance(member.type, ScalarType) else {}
    return [labels.get(number, number) for number in battle.of_tasks("GoalType")]


def merge_tree(battle: Battle) -> list[dict[str, Any]]:
    """Return a tree for each task that others were merged into, for `inspect` and the HTML report.

    `battle` has the tasks, which are orders to agents (units). A node has an `id`, a number of
    `agents`, and as `shells` the nodes of the tasks that gave it their agents. The root counts only
    its own agents, and each shell those that it gave away.
    """
    merges = Merges(battle)
    shells_by_executor: dict[int, list[int]] = defaultdict(list)
    for shell, executor in merges.executors.items():
        if executor is not None:
            shells_by_executor[executor].append(shell)
    given_by_id: Counter[int] = Counter()
    received_by_task: Counter[int] = Counter()
    for (holder, origin_id), agents in merges.moved_agents.items():
        given_by_id[origin_id] += len(agents)
        received_by_task[holder] += len(agents)

    def node(task: int, agent_count: int, depth: int) -> dict[str, Any]:
        """Return the tree node for the task (an order to units) at this position, for a report.

        Its "shells" are the nodes of the tasks that were merged into it. `agent_count` is the
        number of units to show for it. `depth` is its level, by which a very long chain is cut off.
        """
        shells = shells_by_executor.get(task, []) if depth < _DEEPEST_CHAIN else []
        below = [node(shell, given_by_id[merges.ids[shell]], depth + 1) for shell in shells]
        return {"id": merges.ids[task], "agents": agent_count, "shells": below}

    roots = sorted(task for task in shells_by_executor if not merges.is_shell[task])
    return [node(task, battle.agent_counts[task] - received_by_task[task], 0) for task in roots]
