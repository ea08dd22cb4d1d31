"""Merged tasks, and the rules about them.

`MergeAgentsMoveToTasks` moves the agents of several MoveTo tasks into one, the *executor*. Each
emptied task stays as a *shell*, whose ExecutorTaskID names the executor. Each moved agent names
its shell in OriginTaskID, so that its events still reach the right Blueprint.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress, count

from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.breach import Breach
from mbsnap.wording import plural

_MOST_TASKS_IN_A_ROUTE = 10  # that the message about a cycle lists


class Merges:
    """Which task runs whose agents, after merges. Tasks and agents are given by position."""

    def __init__(self, battle: Battle) -> None:
        """Work out which task runs whose agents, for the rules about merges and for summaries.

        A task is an order to some agents (units). A merge moves several tasks' agents into one
        task, the executor. Each emptied task stays as a shell that names it. `battle` has the
        snapshot's tasks and agents.
        """
        self.ids = battle.of_tasks("MyTaskID")
        self.is_shell = battle.of_tasks("bMergedShell")  # None where the member is invalid

        uses = Counter(self.ids)
        self.used_ids = uses.keys()
        self.task_by_id: dict[int, int] = {}
        # These are reported already, and may be what an id that matches no task means.
        self.tasks_without_own_id: set[int] = set()
        for task, task_id in enumerate(self.ids):
            if task_id is None or uses[task_id] > 1:
                self.tasks_without_own_id.add(task)
            else:
                self.task_by_id[task_id] = task

        # By shell: the id that it names, and the one task with that id, or None.
        named_ids = battle.of_tasks("ExecutorTaskID")
        self.executor_ids = {shell: named_ids[shell] for shell in compress(count(), self.is_shell)}
        self.executors = {
            shell: self.task_by_id.get(executor_id)
            for shell, executor_id in self.executor_ids.items()
        }
        self.moved_agents = _moved_agents(battle)

        # By shell: the task at the end of its chain of executors, or None if that has no end.
        self.last_executors: dict[int, int | None] = {}
        self.cycles: list[list[int]] = []
        for shell in self.executors:
            self._follow_executors(shell)

    def _follow_executors(self, shell: int) -> None:
        """Find the task that finally runs the agents of the merged task at index `shell`.

        A task is an order to agents (units). A merge empties one, the shell, into another, its
        executor, which may have been merged too. The end of that chain goes into `last_executors`,
        and a loop into `cycles`. The walk stops at a shell whose end is known already, so that
        following every shell takes linear time.
        """
        trail: dict[int, None] = {}  # a set that keeps its order
        task: int | None = shell
        while task in self.executors and task not in trail and task not in self.last_executors:
            trail[task] = None
            task = self.executors[task]
        last = None
        if task in trail:
            shells = list(trail)
            self.cycles.append(shells[shells.index(task) :])
        elif task is not None:
            last = self.last_executors.get(task, task)
        self.last_executors |= dict.fromkeys(trail, last)


def _moved_agents(battle: Battle) -> dict[tuple[int, int], list[int]]:
    """Return the positions of the agents (units) that a merge has moved into another task (order).

    `battle` has the snapshot's tasks and agents. Each key is the position of the task that has them
    now, and the id of the one they came from. Validation checks that those two are linked.
    """
    moved = defaultdict(list)
    origin_ids = battle.of_agents("OriginTaskID")
    for agent in compress(count(), origin_ids):  # which skips a task's own agents quickly
        moved[battle.holders[agent], origin_ids[agent]].append(agent)
    return moved


def merge_rules(battle: Battle) -> Iterator[Breach]:
    """Yield each validation fault in how a snapshot's tasks were merged into one another.

    `battle` has the tasks, orders to agents (units). A merge moves their agents into one task, the
    executor. Each emptied task stays as a shell, and the ids that link them must agree. A file that
    is one task alone is spared the rules that look for other tasks.
    """
    merges = Merges(battle)
    yield from _shells_with_agents(battle, merges)
    yield from _executor_cycles(battle, merges)
    yield from _merged_chases(battle, merges)
    if not battle.is_one_task:
        yield from _bad_executors(battle, merges)
        yield from _bad_origins(battle, merges)


def _shells_with_agents(battle: Battle, merges: Merges) -> Iterator[Breach]:
    """Yield a validation fault for each task that a merge should have emptied, but that has agents.

    `battle` has the tasks, orders to agents (units). `merges` links each merged task (a shell) to
    the one that should now have its agents (its executor).
    """
    for shell in merges.executors:
        if agent_count := battle.agent_counts[shell]:
            message = (
                f"a shell tracks {plural(agent_count, 'agent')}; its executor should hold them"
            )
            path = battle.task_path(shell, "TrackedAgents")
            yield Breach("shell-has-agents", path, message, evidence={"records": agent_count})


def _executor_cycles(battle: Battle, merges: Merges) -> Iterator[Breach]:
    """Yield one validation fault for each ring of tasks that claim to be merged into each other.

    `battle` has the tasks, orders to agents (units). `merges` links each emptied task (a shell) to
    the one that took its agents (its executor). In a ring, no task runs those agents.
    """
    for cycle in merges.cycles:
        task_ids = [merges.ids[task] for task in cycle]
        route = " -> ".join(map(str, [*task_ids[:_MOST_TASKS_IN_A_ROUTE], task_ids[0]]))
        message = f"the executors lead back to this shell ({route}), so no task runs its agents"
        path = battle.task_path(cycle[0], "ExecutorTaskID")
        yield Breach("shell-cycle", path, message, evidence={"tasks": task_ids})


def _merged_chases(battle: Battle, merges: Merges) -> Iterator[Breach]:
    """Yield a validation fault for each ChaseAttack task in a merge, as only MoveTo tasks merge.

    `battle` has the tasks, orders to chase or to move. `merges` links each that gave its units away
    (a shell) to the one that took them (its executor). Either role is a fault.
    """
    task_types = battle.of_tasks("TaskType")
    merged = {*merges.executors, *merges.executors.values()}
    for task in sorted(task for task in merged if task is not None):
        if task_types[task] == "ChaseAttack":
            is_shell = bool(merges.is_shell[task])
            role = "a shell" if is_shell else "an executor"
            message = f"this ChaseAttack task is {role}, but only MoveTo tasks merge"
            path = battle.task_path(task)
            yield Breach("merge-on-chase", path, message, evidence={"shell": is_shell})


def _bad_executors(battle: Battle, merges: Merges) -> Iterator[Breach]:
    """Yield a validation fault for each task merged into a missing or merged-away task.

    `battle` has the tasks, orders to agents (units). A merge leaves an emptied task, the shell, and
    `merges` links it to the executor, the task that took its agents.

    Two cases are reported elsewhere, and so are passed over. One is a ring of shells. The other is
    a missing executor, when the shell's agents sit in a task with a missing or repeated id: that
    task is probably the executor.
    """
    in_cycles = {shell for cycle in merges.cycles for shell in cycle}
    explained_shell_ids = {
        origin_id
        for holder, origin_id in merges.moved_agents
        if holder in merges.tasks_without_own_id
    }
    for shell, executor_id in merges.executor_ids.items():
        if executor_id is None or shell in in_cycles:
            continue
        executor = merges.executors[shell]
        if executor_id not in merges.used_ids and merges.ids[shell] not in explained_shell_ids:
            rule = "shell-executor-missing"
            message = f"no task has MyTaskID {executor_id}, so nothing runs this shell's agents"
        elif executor is not None and merges.is_shell[executor]:
            rule = "shell-chain"
            message = f"its executor, task {executor_id}, is itself a shell"
        else:
            continue
        path = battle.task_path(shell, "ExecutorTaskID")
        yield Breach(rule, path, message, evidence={"value": executor_id})


def _bad_origins(battle: Battle, merges: Merges) -> Iterator[Breach]:
    """Yield a fault where units' OriginTaskID names no task merged into their own.

    `battle` has the tasks, orders to agents (units). `merges` links each task that a merge emptied
    (a shell) to the executor that took its agents. Each moved agent must name its shell, or its
    events reach the wrong Blueprint. The agents of one task that name the same origin share one
    fault. Nothing is yielded where a different fault may be the cause, such as a shell that lacks
    its id.
    """
    a_shell_lacks_its_id = any(merges.is_shell[task] for task in merges.tasks_without_own_id)
    for (holder, origin_id), agents in merges.moved_agents.items():
        origin = merges.task_by_id.get(origin_id)
        if origin is None:
            if a_shell_lacks_its_id or origin_id in merges.used_ids:
                continue
            rule, cause = "origin-not-shell", f"no task has MyTaskID {origin_id}"
        elif merges.is_shell[origin] is False:
            rule, cause = "origin-not-shell", f"task {origin_id} is not a shell"
        else:
            executor = merges.last_executors.get(origin)
            if executor is None or executor == holder or merges.is_shell[holder]:
                continue
            rule = "origin-wrong-executor"
            runner = battle.task_name(executor)
            cause = f"shell {origin_id} is run by {runner}, not by {battle.task_name(holder)}"
        whose = "this agent's" if len(agents) == 1 else f"{len(agents):,} agents'"
        message = f"{cause}, so {whose} events go astray"
        path = battle.agent_path(agents[0], "OriginTaskID")
        yield Breach(rule, path, message, evidence={"value": origin_id}, records=len(agents))
