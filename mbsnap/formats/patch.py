"""Changes to one value, and the changes to bytes that a format makes of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mbsnap.values.batches import Batch, Offsets
from mbsnap.values.model import Codec, Scalar, Value


class Varying(Scalar):
    """A number that differs from one struct to the next, so that one edit can serve them all."""

    __slots__ = ("numbers", "pack")
    numbers: Mapping[int, float]  # by where the edited struct starts
    pack: Callable[[float], bytes]


class Insert(NamedTuple):
    name: str
    value: Value
    after: str | None  # the member that it follows; None puts it first
    varying: Varying | None = None  # the value itself, or one inside it


@dataclass(eq=False)
class StructEdit:
    """A member that is both removed and inserted after itself gets a new type."""

    inserts: list[Insert] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)
    removals: set[str] = field(default_factory=set)
    type_paths: Mapping[str, str] = field(default_factory=dict)  # by the name that its tags give

    def add(self, other: "StructEdit") -> None:
        self.inserts += other.inserts
        self.renames |= other.renames
        self.removals |= other.removals
        self.type_paths = {**self.type_paths, **other.type_paths}


@dataclass(eq=False)
class ListEdit:
    """Of a list, or of a map, which can only lose entries."""

    inserts: list[tuple[int, Value]] = field(default_factory=list)  # each before that old position
    removals: set[int] = field(default_factory=set)


class Replacement(NamedTuple):
    """Another value of the same type, and where the old one lies."""

    value: Value
    codec: Codec
    start: int
    end: int


Change = StructEdit | ListEdit | Replacement


class Patch(NamedTuple):
    start: int
    end: int
    new: bytes
    varying: Varying | None = None  # whose placeholder it holds


# Of two at one place, the inner goes first: a struct can end just where its parent gains a member.
Ranked = tuple[int, int, int, int, bytes]  # start, end, the size of the edited value, sequence, new


class Planned(NamedTuple):
    """A change to one value, or to a uniform batch's sample that stands for each of its rows."""

    value: Value
    change: Change
    batch: Batch | None = None
    offsets: Offsets = lambda at: [at]

    @property
    def starts(self) -> Sequence[int]:
        return self.batch.starts() if self.batch else [self.value.start]

    @property
    def extent(self) -> tuple[int, int]:
        if self.batch is None:
            return self.value.start, self.value.end
        return self.batch[0].start, self.batch[len(self.batch) - 1].end


class Ancestors(NamedTuple):
    """Some of a batch's values, which hold edited ones."""

    batch: Batch
    rows: set[int]
    positions: set[int]  # of the members that do, in a struct
