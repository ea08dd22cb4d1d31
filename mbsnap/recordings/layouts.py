"""The types that a game has described to its recorder, and their paths in reports."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Step, id_step, member_step, printed
from mbsnap.values.steps import ENTITY_ID

ENTITIES, FRAGMENTS = "Entities", "Fragments"
ANY_ENTITY: Path = member_step(ENTITIES), ANY_ITEM

# MassBattle's tasks and the agents that they track are two types whose rows are no entities. They
# have the paths that a dump gives them. Each agent has a member that holds its task's id.
TASKS, AGENTS, TASK_ID, TASK_OF_AGENT = "TaskRecords", "TrackedAgents", "MyTaskID", "_TaskID"
ANY_TASK: Path = member_step(TASKS), ANY_ITEM
ANY_AGENT: Path = *ANY_TASK, member_step(AGENTS), ANY_ITEM
_PATHS_BY_TYPE = {"/Tasks.TaskRecords": ANY_TASK, "/Tasks.TrackedAgents": ANY_AGENT}

# A container is recorded as a list for each member of its items, and one that counts the items:
# SpawnFx._Num, SpawnFx.Delay and so on. Items that have no members are under the second name.
COUNT, ITEMS = "_Num", "_Items"

# Each kind of number by its code in the struct module, in the order in which files number them.
KINDS = {
    "?": "bool",
    "b": "int8",
    "B": "uint8",
    "h": "int16",
    "H": "uint16",
    "i": "int32",
    "I": "uint32",
    "q": "int64",
    "Q": "uint64",
    "f": "float",
    "d": "double",
}
INTEGER_CODES, FLOAT_CODES = "bBhHiIqQ", "fd"

# The columns of sums come in pairs like this: the sums of some ids, and then their count. The
# first pair is of all entities, and each type's columns start with another.
ENTITY_IDS_COLUMN, ENTITY_COUNT_COLUMN = 0, 1
ID_COLUMNS = 2


class Form(IntEnum):
    """What a member holds, and so how it is stored. The numbers are those in the file."""

    value = 0  # a number or a bool
    handle = 1  # a reference to an entity, stored as that entity's id
    list = 2
    text = 3
    undescribed = 4  # up to four bytes that no described member covers, such as padding
    blob = 5  # state that belongs to no entity, as the only member of a type


class RecordedMember(NamedTuple):
    """A part of a type that has its own sums and values. A nested struct has one for each leaf."""

    names: tuple[str, ...]  # from the type down, such as ("Location", "X")
    form: Form
    code: str  # the kind of its value or its items, as a key of KINDS
    offset: int  # in the game's struct
    size: int  # in the game's struct
    has_values: bool = True  # in whole frames. Undescribed bytes usually have only sums
    given_name: str = ""  # as the game gave it, which `names` is not if two members clash
    containers: tuple[int, ...] = ()  # how many of `names` lead to each container that it lies in

    @property
    def is_count(self) -> bool:
        """Return whether this member says how many items a container has."""
        return self.names[-1] == COUNT and len(self.names) - 1 in self.containers

    def steps_to(self, depth: int) -> Path:
        """Return the path from the type down to the first `depth` of this member's names.

        The names `SpawnFx.Scale.X` give `SpawnFx[*].Scale.X` if `SpawnFx` is a container. Its count
        has the container's own path.
        """
        steps: list[Step] = []
        for position, name in enumerate(self.names[:depth]):
            if position not in self.containers:
                steps.append(member_step(name))
            elif name == ITEMS:
                steps.append(ANY_ITEM)
            elif name != COUNT:
                steps += ANY_ITEM, member_step(name)
        return tuple(steps)

    @property
    def label(self) -> str:
        """Return this member's data type in words, such as `int32`, `list of float` or `text`.

        Two peers' members are compared only if their labels agree, and the error quotes them if
        not.
        """
        if self.form == Form.value:
            return KINDS[self.code]
        return f"list of {KINDS[self.code]}" if self.form == Form.list else self.form.name

    @property
    def is_integer(self) -> bool:
        """Return whether this member is a single integer, the only kind with bits to call local."""
        return self.form == Form.value and self.code in INTEGER_CODES

    @property
    def every_bit(self) -> int:
        """Return a mask with all the bits of one number of this member, such as 0xFF for int8."""
        return (1 << 8 * struct.calcsize(self.code)) - 1

    @property
    def width(self) -> int | None:
        """Return how many bytes one value of this member takes in a recorded frame.

        Readers step through the values by it. It is None for a list, a text or raw bytes, whose
        size varies.
        """
        # Bytes that the game did not describe, such as padding, are stored as they are, if at all.
        # A handle, which refers to an entity, is stored as a number.
        if self.form == Form.undescribed:
            return self.size
        return struct.calcsize(self.code) if self.form in (Form.value, Form.handle) else None


@dataclass(frozen=True, eq=False)
class Layout:
    """One type in one recording: a kind of fragment, the tasks, their agents, or a blob."""

    name: str  # in paths
    full_name: str  # as the game gave it
    size: int  # of the game's struct
    members: list[RecordedMember]
    ids_column: int  # the first of its columns of sums
    first_block: int  # of sums, among the recording's, that can have any of this type

    @property
    def count_column(self) -> int:
        """Return which column of a recording's checksums says how many entities have this type.

        It is the column after the checksum of their ids. `mbsnap inspect` shows the count.
        """
        return self.ids_column + 1

    @property
    def member_columns(self) -> range:
        """Return the numbers of the checksums of this struct type's members, in member order.

        A recording keeps its checksums in a table, with a numbered column for each member. Peers
        may number their columns differently, so each side's are looked up before comparing.
        """
        first = self.ids_column + ID_COLUMNS
        return range(first, first + len(self.members))

    @property
    def is_blob(self) -> bool:
        """Return whether this recorded type is a blob: state outside entities, as plain bytes.

        A frame shows a blob beside `Entities`, whereas any other type is a struct of an entity's
        data.
        """
        return bool(self.members) and self.members[0].form == Form.blob

    @property
    def is_of_entities(self) -> bool:
        """Return whether this type's rows belong to entities, unlike those of blobs and tasks."""
        return not self.is_blob and self.full_name not in _PATHS_BY_TYPE

    @cached_property
    def path(self) -> Path:
        """Return the path by which reports and the user's patterns name this recorded type.

        That of a fragment, a struct of an entity's data, is like
        `Entities[*].Fragments[_structType=Health]`. That of a blob, which is state outside all
        entities, is just its name, such as `Rules`. That of the tasks is `TaskRecords[*]`.
        """
        if self.is_blob:
            return (member_step(self.name),)
        if not self.is_of_entities:
            return _PATHS_BY_TYPE[self.full_name]
        return *ANY_ENTITY, member_step(FRAGMENTS), id_step(STRUCT_TYPE, self.name)

    @cached_property
    def key(self) -> str:
        """Return this type's path as lower-case text, to find it in another peer's recording."""
        return path_key(self.path)

    @cached_property
    def member_keys(self) -> list[str]:
        """Return each member's path as lower-case text, to find it in another peer's recording."""
        return [path_key(self.path_of(member)) for member in self.members]

    @cached_property
    def stored_members(self) -> dict[str, RecordedMember]:
        """Return the members that have values in a whole frame, in order, by lower-case path.

        The others are bytes that the game did not describe, of which only checksums are kept.
        """
        members = zip(self.member_keys, self.members, strict=True)
        return {key: member for key, member in members if member.has_values}

    @cached_property
    def row_size(self) -> int | None:
        """Return how many bytes one entity's struct of this type takes in a recorded frame.

        With it, a reader skips an unwanted type in one step. It is None if a member varies in size.
        """
        widths = [member.width for member in self.stored_members.values()]
        return None if None in widths else sum(filter(None, widths))

    def path_of(self, member: RecordedMember) -> Path:
        """Return the path by which reports and the user's patterns name a member of this type.

        It has [*] for the entity. A blob, state outside all entities, gives its own path.
        """
        if self.is_blob:
            return self.path
        return *self.path, *member.steps_to(len(member.names))


class LocalState(NamedTuple):
    """What the game has declared local: state in which healthy peers may differ."""

    layout: Layout
    member: RecordedMember | None  # None for the whole type
    mask: int | None  # of the local bits, or None for all of them
    column: int | None  # with a mask: the column with the sums of the member's other bits
    first_serial: int  # of the first moment for which it held in the game

    @property
    def path(self) -> Path:
        """Return the path by which reports name the local type or member, in any entity."""
        return self.layout.path_of(self.member) if self.member else self.layout.path


def with_id(path: Path, row_id: int) -> Path:
    """Return the path of a recorded type or member as it is for one entity, task or tracked agent.

    `row_id` is the id of that one. An agent's id does not tell its task, so 37 gives
    `TaskRecords[*].TrackedAgents[UniqueID=37]`.
    """
    if path[: len(ANY_AGENT)] == ANY_AGENT:
        return *ANY_AGENT[:-1], id_step(ENTITY_ID, row_id), *path[len(ANY_AGENT) :]
    id_name = TASK_ID if path[: len(ANY_TASK)] == ANY_TASK else ENTITY_ID
    whole_list, _any_item, *below = path
    return whole_list, id_step(id_name, row_id), *below


def path_key(path: Path) -> str:
    """Return a path, such as that of a recorded struct or member, as text in lower case.

    Two peers' recordings may order or capitalise these differently, and are matched up by this key.
    """
    return printed(path).lower()
