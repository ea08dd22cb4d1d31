"""The tasks and agents of a snapshot, a member at a time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain, groupby, repeat
from typing import Any

from mbsnap.formats.table import Columns
from mbsnap.formats.values import Record
from mbsnap.massbattle.tasks import AGENT, TASK, struct
from mbsnap.schema import spelling
from mbsnap.schema.canonical import resolve
from mbsnap.schema.model import Array, Enum, Scalar, Struct
from mbsnap.schema.spelling import ABSENT
from mbsnap.schema.steps import Steps
from mbsnap.snapshot import Snapshot
from mbsnap.validation.screen import screen
from mbsnap.values.paths import join


def _records(items: Sequence[Any], type_: Struct) -> Sequence[Any]:
    """With any that are spelled as text or bytes opened."""
    if isinstance(items, Columns) or set(map(type, items)) <= {dict, Record}:
        return items
    return [spelling.members(item, type_) or item for item in items]


class Battle:
    """An absent member reads as its default. An invalid one, or an absent id, reads as None."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.schema = snapshot, snapshot.schema
        self.task_type, self.agent_type = struct(self.schema, TASK), struct(self.schema, AGENT)
        lists = snapshot.task_lists
        _, self.path, value = next((one for one in lists if one.value), ((), "", []))
        self.is_fragment = isinstance(value, dict)
        self.tasks: Sequence[Any] = [value] if self.is_fragment else _records(value, self.task_type)
        self._columns: dict[tuple[Struct, str], Sequence[Any]] = {}
        self._agent_steps: tuple[int, Steps] | None = None

    def of_tasks(self, name: str) -> Sequence[Any]:
        return self._column([self.tasks], self.task_type, name)

    def of_agents(self, name: str) -> Sequence[Any]:
        """The member of every agent, through all tasks in order."""
        return self._column(self._runs, self.agent_type, name)

    @cached_property
    def agent_lists(self) -> list[Sequence[Any]]:
        return [agents or () for agents in self.of_tasks("TrackedAgents")]

    @cached_property
    def holders(self) -> list[int]:
        """For each agent, the position of its task."""
        sizes = enumerate(map(len, self.agent_lists))
        return list(chain.from_iterable(repeat(task, size) for task, size in sizes))

    @cached_property
    def starts(self) -> list[int]:
        """For each task, the position of its first agent."""
        return [0, *accumulate(map(len, self.agent_lists))]

    @cached_property
    def _runs(self) -> list[Sequence[Any]]:
        runs: list[Sequence[Any]] = []
        for is_table, lists in groupby(
            self.agent_lists, lambda agents: isinstance(agents, Columns)
        ):
            run = list(lists)
            runs += run if is_table else [_records(list(chain.from_iterable(run)), self.agent_type)]
        return runs

    def _column(self, runs: list[Sequence[Any]], owner: Struct, name: str) -> Sequence[Any]:
        if (owner, name) not in self._columns:
            values = list(chain.from_iterable(spelling.column(run, name) for run in runs))
            self._columns[owner, name] = self._usable(values, owner, name)
        return self._columns[owner, name]

    def _usable(self, values: list[Any], owner: Struct, name: str) -> Sequence[Any]:
        member = spelling.member_of(owner, name)
        if member is None:
            return [None] * len(values)
        type_ = member.type
        if isinstance(type_, Scalar | Enum) and screen(type_, self.schema).passes(values):
            is_integer = isinstance(type_, Scalar) and type_.kind == "int"
            return list(map(int, values)) if is_integer else values
        default = member.default if member.is_defaulted else None
        values = [default if value is ABSENT else value for value in values]
        if isinstance(type_, Array):
            return [one if spelling.is_list(one) else None for one in values]
        if not isinstance(type_, Scalar | Enum):
            return [resolve(value, type_, self.schema)[0] for value in values]
        faults = screen(type_, self.schema).faults(values)
        return [
            None if at in faults else spelling.scalar(one, type_) for at, one in enumerate(values)
        ]

    @cached_property
    def _task_steps(self) -> Steps:
        return Steps(self.tasks, self.task_type, "MyTaskID")

    def task_path(self, task: int, member: str = "") -> str:
        path = "" if self.is_fragment else self.path + self._task_steps[task]
        return join(path, f".{member}") if member else path

    def agent_path(self, agent: int, member: str = "") -> str:
        task = self.holders[agent]
        if not self._agent_steps or self._agent_steps[0] != task:
            self._agent_steps = task, Steps(self.agent_lists[task], self.agent_type, "UniqueID")
        step = self._agent_steps[1][agent - self.starts[task]]
        return self.task_path(task, "TrackedAgents") + step + f".{member}" * bool(member)

    def task_name(self, task: int) -> str:
        task_id = self.of_tasks("MyTaskID")[task]
        return f"the task at position {task}" if task_id is None else f"task {task_id}"
