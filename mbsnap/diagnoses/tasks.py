"""Notices tasks that one side lacks, has numbered otherwise, or has merged otherwise."""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.diagnoses.evidence import DiffEvidence, Sign
from mbsnap.findings import Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.tasks import MERGE_MEMBERS
from mbsnap.values.paths import Label
from mbsnap.wording import plural

_MOST_IDS = 5  # that a message lists


class _LoneTasks(NamedTuple):
    """The ids of the tasks that only one side has."""

    on_client: list[Label]
    on_server: list[Label]
    twins: dict[Label, Label]  # from a client's task to the server's that has the same agents


def task_renumbered(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a task that each peer seems to lack is one task under two ids.

    A task is an order to some agents (units). Example: the agents 4 and 5 are in task 8 on the
    client, and in task 7 on the server. `evidence` has two snapshots and their differences.
    """
    if twins := _lone_tasks(evidence).twins:
        ours, theirs = next(iter(twins.items()))
        message = (
            f"the same agents are under another id in {plural(len(twins), 'task')} "
            f"(client {ours} is server {theirs}); look at the order in which tasks are started"
        )
        yield Sign(len(twins), message)


def task_missing(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis for each peer that lacks some tasks, the plugin's orders to units.

    Example: only the server has task 7. It does not count if the client has the same units in a
    task of another id, a twin. `evidence` has two snapshots and their differences.
    """
    lone = _lone_tasks(evidence)
    renumbered_on_server = set(lone.twins.values())
    lacked_by = {
        "server": [task for task in lone.on_client if task not in lone.twins],
        "client": [task for task in lone.on_server if task not in renumbered_on_server],
    }
    for side, missing in lacked_by.items():
        if not missing:
            continue
        ids = ", ".join(map(str, missing[:_MOST_IDS]))
        if len(missing) > _MOST_IDS:
            ids += ", ..."
        message = (
            f"the {side} never made, or has ended, {plural(len(missing), 'task')} ({ids}); "
            "look at the command that starts it"
        )
        yield Sign(len(missing), message)


def merge_state(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if the peers did not merge the same tasks into one another.

    A task is an order to some units, and a merge moves them into another task. Example: task 3 has
    `bMergedShell`, the mark of an emptied task, on the server only. `evidence` has two snapshots
    and their differences.
    """
    by_member = evidence.errors_by_record_member
    count = sum(len(errors) for member, errors in by_member.items() if member.name in MERGE_MEMBERS)
    if count:
        message = (
            f"merge state differs in {plural(count, 'place')}: the sides did not merge alike; "
            "compare the merge trees that `mbsnap inspect` shows"
        )
        yield Sign(count, message)


def _lone_tasks(evidence: DiffEvidence) -> _LoneTasks:
    """Return the ids of the tasks (orders to units) that only the client or only the server has.

    `evidence` has the diff. The result's `twins` map a client's id to a server's where the two
    tasks have the same units. Diagnoses so tell a task that was renumbered from one that is
    missing.
    """
    ours = _agents_of_lone_tasks(evidence.errors, "only-on-client", evidence.client_battle)
    theirs = _agents_of_lone_tasks(evidence.errors, "only-on-server", evidence.server_battle)
    by_agents = {agents: task for task, agents in theirs.items() if agents}
    twins = {task: by_agents[agents] for task, agents in ours.items() if agents in by_agents}
    return _LoneTasks(list(ours), list(theirs), twins)


def _agents_of_lone_tasks(
    errors: list[Finding], rule: str, battle: Battle
) -> dict[Label, frozenset[int]]:
    """Return the units' ids in each task (order) that only one peer has, by the task's id.

    The same units under another id on the other peer show that it was only renumbered. `battle` has
    this peer's tasks. `rule` is "only-on-client" or "only-on-server", and picks them from the
    diff's `errors`.
    """
    last_steps = (error.steps[-1] for error in errors if error.rule == rule and error.steps)
    lone = {step.label for step in last_steps if step.name == "MyTaskID" and step.kind == "item"}
    if not lone:
        return {}
    agent_ids, starts = battle.of_agents("UniqueID"), battle.starts
    return {
        task: frozenset(agent_ids[starts[position] : starts[position + 1]])
        for position, task in enumerate(battle.of_tasks("MyTaskID"))
        if task in lone
    }
