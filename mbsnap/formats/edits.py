"""Changes to a document, independent of its format."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mbsnap.formats.values import Node


class Insert(NamedTuple):
    name: str
    value: Any
    type: Node
    after: str | None  # the key that it follows; None puts it first


@dataclass
class ObjectEdit:
    inserts: list[Insert] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)
    removals: set[str] = field(default_factory=set)


@dataclass
class Edits:
    """Keyed by the id of the value to change. An edit of a table's sample is made in every row."""

    objects: dict[int, ObjectEdit] = field(default_factory=dict)
    strings: dict[int, str] = field(default_factory=dict)
    type_paths: dict[str, str] = field(default_factory=dict)  # by the name that binary tags give

    def of(self, value: dict[str, Any]) -> ObjectEdit:
        return self.objects.setdefault(id(value), ObjectEdit())

    def __bool__(self) -> bool:
        return bool(self.objects or self.strings or self.type_paths)
