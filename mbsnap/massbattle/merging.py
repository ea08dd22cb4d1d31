"""The rules about merged tasks: shells, their executors, and where agents came from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import compress, count
from typing import NamedTuple

from mbsnap.massbattle.battle import Battle
from mbsnap.values.paths import Path
from mbsnap.wording import plural


class Breach(NamedTuple):
    rule: str
    path: Path
    message: str
    evidence: dict[str, object] | None = None  # what identifies the fault, beyond its path
    records: int = 1


class Merges:
    """Who runs whose agents. Tasks are given by position."""

    def __init__(self, battle: Battle) -> None:
        self.ids, self.is_shell = battle.of_tasks("MyTaskID"), battle.of_tasks("bMergedShell")
        uses = Counter(self.ids)
        # A task with no id of its own has a finding already, and may be the one that is meant.
        self.nameless = [at for at, one in enumerate(self.ids) if one is None or uses[one] > 1]
        self.by_id = {
            one: at for at, one in enumerate(self.ids) if one is not None and uses[one] == 1
        }
        self.named = uses.keys()
        executor_ids = battle.of_tasks("ExecutorTaskID")
        self.executor_ids = {
            at: executor_ids[at] for at, shell in enumerate(self.is_shell) if shell
        }
        self.executors = {shell: self.by_id.get(one) for shell, one in self.executor_ids.items()}
        self.origins: dict[tuple[int, int], list[int]] = defaultdict(list)
        origins = battle.of_agents("OriginTaskID")
        for agent in compress(count(), origins):
            self.origins[battle.holders[agent], origins[agent]].append(agent)
        self.ends: dict[int, int | None] = {}  # each shell's last executor, if it has one
        self.cycles: list[list[int]] = []
        for shell in self.executors:
            self._follow(shell)

    def _follow(self, shell: int) -> None:
        trail: dict[int, None] = {}
        task: int | None = shell
        while task in self.executors and task not in trail and task not in self.ends:
            trail[task] = None
            task = self.executors[task]
        if task in trail:
            self.cycles.append(list(trail)[list(trail).index(task) :])
        end = None if task in trail or task is None else self.ends.get(task, task)
        self.ends |= dict.fromkeys(trail, end)


def merge_rules(battle: Battle) -> Iterator[Breach]:
    merges = Merges(battle)
    yield from _shells(battle, merges)
    if not battle.is_fragment:
        yield from _executors(battle, merges)
        yield from _origins(battle, merges)


def _shells(battle: Battle, merges: Merges) -> Iterator[Breach]:
    for shell in merges.executors:
        if agents := battle.agent_counts[shell]:
            message = f"a shell tracks {plural(agents, 'agent')}; its executor should hold them"
            yield Breach(
                "shell-has-agents",
                battle.task_path(shell, "TrackedAgents"),
                message,
                {"records": agents},
            )
    for cycle in merges.cycles:
        route = " -> ".join(str(merges.ids[task]) for task in [*cycle[:10], cycle[0]])
        message = f"the executors lead back to this shell ({route}), so no task runs its agents"
        yield Breach(
            "shell-cycle",
            battle.task_path(cycle[0], "ExecutorTaskID"),
            message,
            {"tasks": [merges.ids[task] for task in cycle]},
        )
    kinds = battle.of_tasks("TaskType")
    merged = {*merges.executors, *merges.executors.values()}
    for task in sorted(one for one in merged if one is not None):
        if kinds[task] == "ChaseAttack":
            role = "a shell" if merges.is_shell[task] else "an executor"
            message = f"this ChaseAttack task is {role}, but only MoveTo tasks merge"
            yield Breach(
                "merge-on-chase",
                battle.task_path(task),
                message,
                {"shell": bool(merges.is_shell[task])},
            )


def _executors(battle: Battle, merges: Merges) -> Iterator[Breach]:
    in_cycles = {shell for cycle in merges.cycles for shell in cycle}
    nameless = set(merges.nameless)
    adopted = {origin for holder, origin in merges.origins if holder in nameless}
    for shell, executor_id in merges.executor_ids.items():
        executor, path = merges.executors[shell], partial(battle.task_path, shell, "ExecutorTaskID")
        if executor_id is None or shell in in_cycles:
            continue
        if executor_id not in merges.named and merges.ids[shell] not in adopted:
            message = f"no task has MyTaskID {executor_id}, so nothing runs this shell's agents"
            yield Breach("shell-executor-missing", path(), message, {"value": executor_id})
        elif executor is not None and merges.is_shell[executor]:
            yield Breach(
                "shell-chain",
                path(),
                f"its executor, task {executor_id}, is itself a shell",
                {"value": executor_id},
            )


def _origins(battle: Battle, merges: Merges) -> Iterator[Breach]:
    nameless_shell = any(merges.is_shell[task] for task in merges.nameless)
    for (holder, origin_id), agents in merges.origins.items():
        origin, rule = merges.by_id.get(origin_id), "origin-not-shell"
        if origin is None:
            if nameless_shell or origin_id in merges.named:
                continue
            cause = f"no task has MyTaskID {origin_id}"
        elif merges.is_shell[origin] is False:
            cause = f"task {origin_id} is not a shell"
        else:
            end, rule = merges.ends.get(origin), "origin-wrong-executor"
            if end is None or end == holder or merges.is_shell[holder]:
                continue
            runner = battle.task_name(end)
            cause = f"shell {origin_id} is run by {runner}, not by {battle.task_name(holder)}"
        whose = "this agent's" if len(agents) == 1 else f"{len(agents):,} agents'"
        path = battle.agent_path(agents[0], "OriginTaskID")
        yield Breach(
            rule, path, f"{cause}, so {whose} events go astray", {"value": origin_id}, len(agents)
        )
