"""Changes to one value, and the changes to bytes that a format makes of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from mbsnap.values.model import Codec, Scalar, Struct, Value


class Varying(Scalar):
    """A number that differs from one struct to the next, so that one edit can serve them all."""

    __slots__ = ("numbers",)
    numbers: Mapping[int, float]  # by where the edited struct starts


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
Offsets = Callable[[int], Sequence[int]]  # where a place in a batch's sample lies in each row


class Patch(NamedTuple):
    start: int
    end: int
    new: bytes
    varying: Varying | None = None  # whose placeholder it holds


class Editor(Protocol):
    """Each format's `editor` module."""

    def can_change(self, container: Value) -> bool:
        """Whether it can gain or lose parts, other than by being replaced whole."""

    def struct_patches(self, struct: Struct, edit: StructEdit) -> Iterator[Patch]: ...

    def list_patches(self, items: Value, edit: ListEdit) -> Iterator[Patch]: ...

    def replaced(self, old: Value, new: Replacement) -> bytes: ...
