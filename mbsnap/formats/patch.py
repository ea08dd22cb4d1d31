"""Changes to one struct, and the changes to bytes that a format makes of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from mbsnap.values.model import Scalar, Struct, Value


class Insert(NamedTuple):
    name: str
    value: Value
    after: str | None  # the member that it follows; None puts it first


@dataclass
class StructEdit:
    inserts: list[Insert] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)
    removals: set[str] = field(default_factory=set)
    type_paths: Mapping[str, str] = field(default_factory=dict)  # by the name that its tags give


class Patch(NamedTuple):
    start: int
    end: int
    new: bytes


class Editor(Protocol):
    """Each format's `editor` module."""

    def patches(self, struct: Struct, edit: StructEdit) -> Iterator[Patch]: ...

    def string(self, old: Scalar, text: str) -> Patch: ...
