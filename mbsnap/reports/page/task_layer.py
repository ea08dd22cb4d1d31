"""The tasks that a reader of the page can select. They have values, but no place on the map."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from mbsnap.massbattle.battle import Battle
from mbsnap.reports.page.paired_tasks import AGENTS, PairedTask
from mbsnap.reports.page.positions import NO_POSITION
from mbsnap.reports.page.units import CLIENT, SERVER, SceneSource, Unit, UnitState, id_text
from mbsnap.values.model import Struct, Value
from mbsnap.values.records import Sides
from mbsnap.values.selection import without_positions


def task_units(source: SceneSource, tasks: Sequence[PairedTask]) -> list[Unit]:
    """Return a unit for each of a scene's `tasks`, which are orders given to some agents.

    A task's state has no coordinates, and ends with its number of agents. Its findings are those
    about its own members, and not those about one of its agents.
    """
    battles = source.battles
    findings = _findings_by_task(source, tasks)
    ids = [list(map(id_text, battle.of_tasks("MyTaskID"))) for battle in battles]
    units = []
    for index, task in enumerate(tasks):
        states: list[UnitState | None] = [
            None if at is None else [ids[side][at], *NO_POSITION, battles[side].agent_counts[at]]
            for side, at in enumerate(task.positions)
        ]
        *_, task_id = (state[0] for state in states if state)  # the server's, if it has the task
        record = Sides(partial(_values, battles, task), battles[SERVER].task_type, task.path)
        units.append(Unit(task_id, states, findings.get(index, []), record))
    return units


def _findings_by_task(source: SceneSource, tasks: Sequence[PairedTask]) -> dict[int, list[int]]:
    """Return the positions of each task's findings in the page's list, by its index in `tasks`."""
    if not tasks:
        return {}
    depth = len(tasks[0].path)
    # Where tasks go by position, one path may name a different task on each side.
    indexes = {
        (CLIENT if task.positions[SERVER] is None else SERVER, task.path): index
        for index, task in enumerate(tasks)
    }
    by_task = defaultdict(list)
    for position, found in source.own_findings.items():
        path, below = found.steps[:depth], found.steps[depth:]
        is_of_an_agent = len(below) > 1 and below[0] == AGENTS
        side = CLIENT if found.rule == "only-on-client" and not below else SERVER
        if found.steps and not is_of_an_agent and (side, path) in indexes:
            by_task[indexes[side, path]].append(position)
    return by_task


def _values(battles: Sequence[Battle], task: PairedTask) -> list[Value | None]:
    """Read one task from each snapshot for the page's table, with None where a side lacks it."""
    return [
        None if position is None else _without_agents(battle.tasks.place(position).value)
        for battle, position in zip(battles, task.positions, strict=True)
    ]


def _without_agents(task: Value) -> Value:
    """Return a task's struct without its agents, which have tables of their own."""
    position = task.shape.find(AGENTS.name) if isinstance(task, Struct) else None
    return task if position is None else without_positions(task, [position])
