"""Checks a snapshot's shape and types, a column at a time.

Records with the same members are checked together, member by member, so the work done in Python
grows with the number of shapes and faults and not with the number of values.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

from mbsnap.errors import suggestion
from mbsnap.findings import Finding, Tally, finding
from mbsnap.formats.table import MIN_ROWS, Columns, Table
from mbsnap.formats.values import STRUCT_TYPE, Pairs, Record
from mbsnap.schema import spelling
from mbsnap.schema.canonical import child, entry_types, item_type, resolve
from mbsnap.schema.describe import brief, type_name
from mbsnap.schema.model import (
    OPEN,
    UNKNOWN,
    Array,
    Enum,
    Instanced,
    Map,
    Optional,
    Scalar,
    Struct,
    Type,
)
from mbsnap.schema.steps import item_steps, key_step
from mbsnap.snapshot import Snapshot
from mbsnap.validation.screen import screen
from mbsnap.values.paths import join, member_step


class Where(NamedTuple):
    """The path of each value in a column, and the pattern that covers them all."""

    path: Callable[[int], str]
    pattern: str
    sparse: bool = False  # an instanced struct may leave out its defaults, but not its items'

    def member(self, name: str) -> "Where":
        step = member_step(name)
        return Where(
            lambda index: join(self.path(index), step), join(self.pattern, step), self.sparse
        )

    def only(self, indexes: Sequence[int]) -> "Where":
        return self._replace(path=lambda index: self.path(indexes[index]))


def check_structure(snapshot: Snapshot, checked: Callable[[Table], object] = id) -> list[Finding]:
    """`checked` is called with each table while its decoded columns are at hand."""
    checker = _Checker(snapshot, checked)
    checker.check([snapshot.document.value], snapshot.type, Where(lambda _: "", ""))
    return checker.findings + checker.tally.findings()


class _Checker:
    def __init__(self, snapshot: Snapshot, checked: Callable[[Table], object]) -> None:
        self.checked = checked
        self.file, self.schema = snapshot.file, snapshot.schema
        self.findings: list[Finding] = []
        self.tally = Tally()

    def check(self, values: Sequence[Any], type_: Type, where: Where) -> None:
        if type_.keywords:
            for index, (rule, message, found) in screen(type_, self.schema).faults(values).items():
                self.findings.append(
                    finding(rule, self.file, where.path(index), message, found=found)
                )
        # Only a user's schema can have types for instanced structs below an untyped value.
        if isinstance(type_, Scalar | Enum) or (type(type_) is Type and not self.schema.file):
            return
        if isinstance(type_, Optional):
            held = [index for index, value in enumerate(values) if value is not None]
            self.check([values[index] for index in held], type_.item, where.only(held))
        elif isinstance(values, Columns) and isinstance(type_, Struct):
            self.records(values.members, len(values), type_, where)
        elif (
            isinstance(values, Columns) and type(type_) is Type and STRUCT_TYPE not in values.sample
        ):
            self.records(values.members, len(values), OPEN, where)
        elif type(type_) is not Type or not set(map(type, values)) <= {bool, int, float}:
            self.mixed(values, type_, where)

    def groups(self, values: Sequence[Any], type_: Type, where: Where) -> dict[Any, Any]:
        """The positions and the values of each type and shape. Misfits are reported."""
        kinds, everyone = set(map(type, values)), (range(len(values)), values)
        if isinstance(type_, Struct) and kinds == {dict} and len({*map(tuple, values)}) == 1:
            if values[0].keys().isdisjoint(("$raw", STRUCT_TYPE)):
                return {(type_, tuple(values[0]), False): everyone}
        elif type_.name == "TArray" and kinds == {list} and max(map(len, values)) < MIN_ROWS:
            return {(type_, None, False): everyone}
        groups: dict[Any, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        for index, found in enumerate(values):
            value, actual = resolve(found, type_, self.schema)
            if not _fits(value, actual, type_):
                shown = brief(value)
                message = f"expected {type_name(type_) or 'an object'}, found {shown}"
                self.findings.append(
                    finding("schema", self.file, where.path(index), message, found=shown)
                )
                continue
            if isinstance(value, dict):
                sparse = STRUCT_TYPE in value and isinstance(found, Record | str)
                group = groups[actual, tuple(value), sparse]
            elif isinstance(value, list | Columns):
                # A long list is checked alone, so that it gives the same order as a table.
                alone = index if len(value) >= MIN_ROWS or type(value) is Pairs else None
                group = groups[actual, alone, False]
            else:
                continue
            group[0].append(index)
            group[1].append(value)
        return groups

    def mixed(self, values: Sequence[Any], type_: Type, where: Where) -> None:
        groups = self.groups(values, type_, where)
        for (actual, shape, sparse), (indexes, group_values) in groups.items():
            inner = where.only(indexes)._replace(sparse=sparse or where.sparse)
            if isinstance(shape, tuple):
                columns = zip(*map(dict.values, group_values), strict=True)
                self.records(dict(zip(shape, columns, strict=True)), len(indexes), actual, inner)
            elif type(group_values[0]) is Pairs:
                self.entries(group_values[0], actual, inner)
            else:
                self.lists(group_values, item_type(actual), inner)

    def lists(self, lists: list[Sequence[Any]], item: Type, where: Where) -> None:
        starts = [0, *accumulate(map(len, lists))]

        @lru_cache(maxsize=1)
        def named(owner: int) -> tuple[str, Any]:
            return where.path(owner), item_steps(lists[owner], item, self.schema)

        def path(index: int) -> str:
            owner = bisect_right(starts, index) - 1
            prefix, steps = named(owner)
            return f"{prefix}{steps[index - starts[owner]]}"

        if starts[-1]:
            items = lists[0] if len(lists) == 1 else list(chain.from_iterable(lists))
            self.check(items, item, Where(path, f"{where.pattern}[*]"))
            if isinstance(items, Table):
                self.checked(items)

    def entries(self, pairs: Pairs, type_: Type, where: Where) -> None:
        key_type, value_type = entry_types(type_)

        def path(index: int) -> str:
            return where.path(0) + key_step(pairs[index][0], key_type, self.schema)

        inner = Where(path, f"{where.pattern}[*]")
        self.check([key for key, _ in pairs], key_type, inner)
        self.check([value for _, value in pairs], value_type, inner)

    def records(self, columns: dict[str, Any], count: int, type_: Type, where: Where) -> None:
        for key, values in columns.items():
            name, member_type = child(type_, key)
            self.check(values, member_type, where.member(name))
        if not isinstance(type_, Struct):
            return
        absent, unknown = spelling.mismatch(tuple(columns), type_)
        gather = partial(self.gather, where, count)
        for key in unknown:
            near = suggestion(key, (member.name for member in absent or type_.members.values()))
            gather(key, "unknown-member", f"{type_.name or 'the schema'} has no such member{near}")
        for member in absent:
            if member.name == type_.identity:
                message = f"{member.name} is absent, so the record cannot be matched or rebuilt"
                paths = (where.member(member.name).path(index) for index in range(count))
                self.findings += (finding("missing-id", self.file, path, message) for path in paths)
            elif member.required:
                gather(member.name, "schema", "this required member is absent")
            elif where.sparse:
                continue
            elif member.default is UNKNOWN:
                gather(member.name, "missing-member", "absent, and its default is unknown", True)
            else:
                default = brief(member.default, member.type)
                message = f"absent, so it counts as {default}; `mbsnap migrate` fills it in"
                gather(member.name, "missing-member", message)

    def gather(
        self, where: Where, count: int, name: str, rule: str, message: str, note: bool = False
    ) -> None:
        inner = where.member(name)
        first = finding(rule, self.file, inner.path(0), message)
        if note:
            first.severity = "note"
        self.tally.add(inner.pattern, first, count)


def _fits(value: Any, actual: Type, declared: Type) -> bool:
    if isinstance(declared, Instanced) or spelling.is_bytes(declared):
        if isinstance(value, dict):
            return not isinstance(declared, Instanced) or not value or STRUCT_TYPE in value
        return actual is declared
    if declared.name == "fixed-array" and type(value) is Pairs:
        return True
    return actual is not OPEN or not isinstance(declared, Struct | Array | Map)
