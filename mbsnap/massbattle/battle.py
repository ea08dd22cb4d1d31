"""The tasks and agents of a snapshot, a member at a time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, chain, repeat
from typing import Any

from mbsnap.massbattle.tasks import AGENT, TASK, is_one_record, struct
from mbsnap.snapshot import Snapshot
from mbsnap.validation.keywords import validator_of
from mbsnap.values.batches import Batch
from mbsnap.values.declared import ScalarType, StructType
from mbsnap.values.model import Plain, Scalar
from mbsnap.values.paths import Path, member_step
from mbsnap.values.records import Records
from mbsnap.values.spelling import scalar

_AS_FOUND: dict[str, set[type]] = {"int": {int}, "bool": {bool}, "float": {int, float}}


class Battle:
    """An absent member reads as its default. An invalid one, or an absent id, reads as None."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.schema = snapshot, snapshot.schema
        self.task_type, self.agent_type = struct(self.schema, TASK), struct(self.schema, AGENT)
        self.place = next((one for one in snapshot.task_lists if one.size), None)
        self.path: Path = self.place.path if self.place else ()
        self.is_fragment = bool(self.place and is_one_record(self.place))
        self.may_be_invalid = True  # until its structure has been checked
        self._columns: dict[tuple[StructType, str], list[Any]] = {}

    @cached_property
    def tasks(self) -> Records:
        return Records.at(self.place) if self.is_fragment else Records.at(self.place).items()

    @cached_property
    def agents(self) -> Records:
        """Through all tasks in order."""
        return self.tasks.member("TrackedAgents").items()

    def of_tasks(self, name: str) -> list[Any]:
        return self._column(self.tasks, self.task_type, name)

    def of_agents(self, name: str) -> list[Any]:
        return self._column(self.agents, self.agent_type, name)

    def sizes(self, name: str) -> list[int]:
        """How many items each task has in this list."""
        return self.tasks.member(name).sizes()

    @cached_property
    def agent_counts(self) -> list[int]:
        return self.sizes("TrackedAgents")

    @cached_property
    def holders(self) -> list[int]:
        """For each agent, the position of its task."""
        return list(chain.from_iterable(map(repeat, range(self.tasks.count), self.agent_counts)))

    @cached_property
    def starts(self) -> list[int]:
        """For each task, the position of its first agent."""
        return [0, *accumulate(self.agent_counts)]

    def _column(self, records: Records, owner: StructType, name: str) -> list[Any]:
        if (owner, name) not in self._columns:
            member = owner.member(name)
            if member is None or not isinstance(type_ := member.type, ScalarType):
                return [None] * records.count
            found = records.member(name)
            pieces = ((numbers, self._valid(group.batch, type_)) for group, numbers in found.groups)
            self._columns[owner, name] = found.gather(
                member.default if member.is_defaulted else None, pieces
            )
        return self._columns[owner, name]

    def _valid(self, batch: Batch, type_: ScalarType) -> Sequence[Plain]:
        if not isinstance(batch.sample, Scalar):
            return [None] * len(batch)
        found, codec = batch.scalars(), batch.sample.codec
        faults = validator_of(type_, self.schema).faults(batch) if self.may_be_invalid else {}
        kinds = set(map(type, found))
        if not faults and kinds <= _AS_FOUND.get(type_.kind, set()):
            return found
        if kinds in ({int}, {str}):  # each is worked out once
            usual = {one: scalar(Scalar(one, codec), type_).value for one in set(found)}
            return [None if row in faults else usual[one] for row, one in enumerate(found)]
        return [
            None if row in faults else scalar(Scalar(one, codec), type_).value
            for row, one in enumerate(found)
        ]

    def task_path(self, task: int, *members: str) -> Path:
        return *self.tasks.place(task).path, *map(member_step, members)

    def agent_path(self, agent: int, *members: str) -> Path:
        return *self.agents.place(agent).path, *map(member_step, members)

    def task_name(self, task: int) -> str:
        task_id = self.of_tasks("MyTaskID")[task]
        return f"the task at position {task}" if task_id is None else f"task {task_id}"
