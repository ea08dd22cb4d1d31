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

# By the kind of a declared type: the Python types that need no conversion to stand for it.
_READY_TYPES: dict[str, set[type]] = {"int": {int}, "bool": {bool}, "float": {int, float}}


class Battle:
    """A snapshot's task records and their agents, read as one list for each member.

    A task is known by its position in the task array, and an agent by its position among the
    agents of all tasks. An absent member reads as its default. An invalid one, or an absent id,
    reads as None, so that a rule can pass over what already has a finding.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        """Prepare to read a snapshot's tasks, the plugin's orders to units, and the agents in them.

        Validation, summaries and diagnoses read them through this. It takes the first of the
        snapshot's task lists that is not empty, and there may be none.
        """
        self.snapshot = snapshot
        self.schema = snapshot.schema
        self.task_type = struct(self.schema, TASK)
        self.agent_type = struct(self.schema, AGENT)
        self.place = next((tasks for tasks in snapshot.task_lists if tasks.size), None)
        self.path: Path = self.place.path if self.place else ()
        # A file may be one task's struct alone, in no list.
        self.is_one_task = self.place is not None and is_one_record(self.place)
        self.may_be_invalid = True  # until its structure has been checked
        self._columns: dict[tuple[StructType, str], list[Any]] = {}

    @cached_property
    def tasks(self) -> Records:
        """Return the structs of all the snapshot's tasks, the plugin's orders to units.

        Validation and `inspect` read one member of all of them at once. `self.place` is their list,
        or the task itself in a file that holds one alone.
        """
        records = Records.at(self.place)
        return records if self.is_one_task else records.items()

    @cached_property
    def agents(self) -> Records:
        """Return a struct for each agent (unit) in each task, a command such as to move.

        Each struct holds one unit's progress. The first task's agents come first, then the
        second's, and so on. Validation rules read one member of all agents at once, and know an
        agent by its index here.
        """
        return self.tasks.member("TrackedAgents").items()

    def of_tasks(self, name: str) -> list[Any]:
        """Return each task's value of the scalar member `name`, such as "MyTaskID", in order.

        A task is an order to some units. Validation rules read these lists. A missing id or an
        invalid value is None, so that they pass over what is already reported.
        """
        return self._column(self.tasks, self.task_type, name)

    def of_agents(self, name: str) -> list[Any]:
        """Return each agent's value of the scalar member `name`, such as "UniqueID".

        An agent is a unit's entry in a task, a command such as to move. The values are listed task
        by task, for validation rules to read. A missing id or an invalid value is None, so that the
        rules skip what is already reported.
        """
        return self._column(self.agents, self.agent_type, name)

    def sizes(self, name: str) -> list[int]:
        """Return how many items each task has in the list member `name`, such as "CustomPaths".

        A task is an order to some units. Validation checks indexes against these sizes, and
        `inspect` shows some.
        """
        return self.tasks.member(name).sizes()

    @cached_property
    def agent_counts(self) -> list[int]:
        """Return how many agents (units) each task, a command such as to move, is given to.

        The list has one count for each task, by the task's index. Validation checks the counts, and
        `inspect` shows them.
        """
        return self.sizes("TrackedAgents")

    @cached_property
    def holders(self) -> list[int]:
        """Return, for each agent (unit), the position of the task, or order, that lists it.

        The agents of all tasks are numbered in one run. This leads a validation rule from an
        agent's number back to its task.
        """
        return list(chain.from_iterable(map(repeat, range(self.tasks.count), self.agent_counts)))

    @cached_property
    def starts(self) -> list[int]:
        """Return where each task's agents start among those of all tasks, and last their total.

        A task is an order, and its agents are the units that it is given to. Those of task `n` can
        so be sliced out of a list of all agents, from `starts[n]` up to `starts[n + 1]`.
        """
        return [0, *accumulate(self.agent_counts)]

    def task_path(self, task: int, *members: str) -> Path:
        """Return the path to the task at this position, or on to the named members inside it.

        A task is an order to some units, such as to move. `validate` uses the path to say where one
        is faulty.
        """
        return *self.tasks.place(task).path, *map(member_step, members)

    def agent_path(self, agent: int, *members: str) -> Path:
        """Return the path to the agent at this position, or on to the named members inside it.

        An agent is a unit's entry in a task, an order such as to move, and `agent` counts through
        those of all tasks. `validate` uses the path to say where one is faulty.
        """
        return *self.agents.place(agent).path, *map(member_step, members)

    def task_name(self, task: int) -> str:
        """Return what a message calls the task at this position: "task 7", if it has an id.

        A task is an order to some units, and the position is in the snapshot's list of those.
        """
        task_id = self.of_tasks("MyTaskID")[task]
        return f"the task at position {task}" if task_id is None else f"task {task_id}"

    def _column(self, records: Records, record_type: StructType, name: str) -> list[Any]:
        """Return the value of the member `name` in each of `records`, the structs of one kind.

        They are all tasks (orders to units) or all agents (the units in those). Several validation
        rules read one member, so the list is cached. An absent value reads as its default, if any,
        and an invalid one as None. All are None if `record_type`, the schema's struct, does not
        declare the member as a scalar.
        """
        if (record_type, name) in self._columns:
            return self._columns[record_type, name]
        member = record_type.member(name)
        if member is None or not isinstance(type_ := member.type, ScalarType):
            return [None] * records.count
        # Values of one type are converted in bulk, and then put back in the structs' order.
        present = records.member(name)
        pieces = (
            (positions, self._valid_values(group.batch, type_))
            for group, positions in present.groups
        )
        if_absent = member.default if member.is_defaulted else None
        column = self._columns[record_type, name] = present.gather(if_absent, pieces)
        return column

    def _valid_values(self, batch: Batch, type_: ScalarType) -> Sequence[Plain]:
        """Return the values in `batch` converted to the schema's `type_`, or None if invalid.

        `batch` has values that the file stores with one type, such as one member of many structs.
        The result has an entry for each. Validation rules then need not mind the file's format: an
        enum that is stored as 1, for example, comes back as "ChaseAttack".
        """
        if not isinstance(batch.sample, Scalar):
            return [None] * len(batch)
        values, codec = batch.scalars(), batch.sample.codec
        # The indexes of the invalid values. There are none if the file has passed its type check.
        faults = validator_of(type_, self.schema).faults(batch) if self.may_be_invalid else {}
        python_types = set(map(type, values))
        if not faults and python_types <= _READY_TYPES.get(type_.kind, set()):
            return values
        if python_types in ({int}, {str}):  # these repeat, so each is converted only once
            spelled = {value: scalar(Scalar(value, codec), type_).value for value in set(values)}
            return [None if row in faults else spelled[value] for row, value in enumerate(values)]
        return [
            None if row in faults else scalar(Scalar(value, codec), type_).value
            for row, value in enumerate(values)
        ]
