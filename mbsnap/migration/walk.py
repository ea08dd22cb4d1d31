"""Visits the values of a snapshot that can be edited."""

from collections.abc import Callable
from typing import Any

from mbsnap.findings import Finding, Tally, finding
from mbsnap.formats.edits import Edits
from mbsnap.formats.table import Table
from mbsnap.formats.values import Pairs
from mbsnap.schema.canonical import child, entry_types, item_type, resolve
from mbsnap.schema.model import Enum, Scalar, Type
from mbsnap.schema.steps import item_steps, key_step
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import join, member_step

NOT_EDITABLE = (
    "lies inside a byte array or a struct written as text, which cannot be edited; "
    "`convert` the file first, with its --schema and no redirects"
)


class Spot:
    """Where a value is. Its exact path is worked out only for a finding."""

    def __init__(self, pattern: str = "", path: Callable[[], str] = str, count: int = 1) -> None:
        self.pattern, self.path, self.count = pattern, path, count

    def member(self, name: str) -> "Spot":
        step = member_step(name)
        return Spot(join(self.pattern, step), lambda: join(self.path(), step), self.count)

    def item(self, step: Callable[[], str], rows: int = 1) -> "Spot":
        return Spot(f"{self.pattern}[*]", lambda: self.path() + step(), self.count * rows)


class Planner:
    """Collects edits and the findings that report them. A subclass says what to do in `visit`."""

    def __init__(self, snapshot: Snapshot) -> None:
        assert snapshot.document.spans
        self.snapshot, self.schema = snapshot, snapshot.schema
        self.layouts = snapshot.document.spans.layouts
        self.edits = Edits()
        self._tally = Tally()
        self._seen: dict[tuple[str, ...], Finding] = {}

    def plan(self) -> tuple[Edits, list[Finding]]:
        self.visit(self.snapshot.document.value, self.snapshot.type, Spot())
        return self.edits, self._tally.findings()

    def note(self, rule: str, spot: Spot, message: str) -> None:
        key = spot.pattern, rule, message
        if key not in self._seen:
            self._seen[key] = finding(rule, self.snapshot.file, spot.path(), message)
        self._tally.add(spot.pattern, self._seen[key], spot.count)

    def visit(self, value: Any, type_: Type, spot: Spot) -> None:
        raise NotImplementedError

    def resolved(self, value: Any, type_: Type) -> tuple[Any, Type]:
        """Text and bytes that hold structs are left as they are: they have no spans."""
        if isinstance(value, bytes) or isinstance(type_, Scalar | Enum):
            return value, type_
        usual, actual = resolve(value, type_, self.schema)
        editable = not isinstance(usual, dict) or usual is value
        return (usual, actual) if editable else (None, actual)

    def descend(self, value: Any, type_: Type, spot: Spot) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                name, member_type = child(type_, key)
                if not isinstance(item, int | float):
                    self.visit(item, member_type, spot.member(name))
        elif isinstance(value, Pairs):
            key_type, value_type = entry_types(type_)
            for key, item in value:
                inner = spot.item(lambda key=key: key_step(key, key_type, self.schema))  # type: ignore[misc]
                self.visit(key, key_type, inner)
                self.visit(item, value_type, inner)
        elif isinstance(value, list | Table):
            item_kind, rows = item_type(type_), len(value) if isinstance(value, Table) else 1
            for index, item in enumerate([value.sample] if isinstance(value, Table) else value):
                if not isinstance(item, int | float):
                    step = lambda at=index: item_steps(value, item_kind, self.schema)[at]  # noqa: E731
                    self.visit(item, item_kind, spot.item(step, rows))
