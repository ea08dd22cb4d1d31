"""Asks the comparer which of the client's tasks is which of the server's."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.massbattle.battle import Battle
from mbsnap.reports.page.units import SERVER, SceneSource
from mbsnap.values.model import Column
from mbsnap.values.paths import Label, Path, Step, member_step

AGENTS = member_step("TrackedAgents")

_NO_ITEMS = Column.of(())


class PairedTask(NamedTuple):
    """One task, an order such as move that is given to some agents, in each snapshot."""

    positions: Sequence[int | None]  # among each side's tasks, or None where it is absent
    path: Path  # as the findings spell it
    owner: Label = None  # its id, or None if its agents cannot have moved to another task


def paired_tasks(source: SceneSource) -> list[PairedTask]:
    """Return the tasks in a scene's snapshots, paired across the sides as a diff pairs them."""
    if not source.is_compared:
        paths = source.battles[SERVER].tasks.paths()
        return [PairedTask([position], path) for position, path in enumerate(paths)]
    client, server = source.battles
    if client.is_one_task and server.is_one_task:  # each file is one task, whatever its id
        return [PairedTask((0, 0), server.path)]
    # The path of the list of tasks, which is the client's if the server has no such list.
    root = server.path if server.place else client.path
    pairer = source.comparer.pairer
    paired = pairer.pair(_task_list(client), _task_list(server), server.task_type, root)
    client_steps, server_steps = paired.steps
    # An agent can only be said to have moved between tasks that go by their own ids.
    has_owners = server_steps.name == server.task_type.identity
    only_clients, only_servers = paired.pairing.lone
    tasks: list[tuple[Sequence[int | None], Step]] = [
        *(((ours, theirs), server_steps[theirs]) for ours, theirs in paired.pairing.pairs),
        *(((ours, None), client_steps[ours]) for ours in only_clients),
        *(((None, theirs), server_steps[theirs]) for theirs in only_servers),
    ]
    return [
        PairedTask(positions, (*root, step), step.label if has_owners else None)
        for positions, step in tasks
    ]


def _task_list(battle: Battle) -> Column:
    """Return a snapshot's task records, not yet decoded, to pair with the other peer's.

    A task is an order, such as move, given to some units. `battle` says where the snapshot has them
    (`place`), if anywhere. A file that is one task alone (`is_one_task`) is compared as a list of
    one.
    """
    if not (battle.place and battle.tasks.count):
        return _NO_ITEMS
    value = battle.place.value
    return Column.of([value]) if battle.is_one_task else value.columns[0]
