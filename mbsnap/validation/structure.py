"""Checks a snapshot's shape and types, a group of places at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mbsnap.counted_findings import CountedFindings
from mbsnap.errors import suggestion
from mbsnap.findings import Finding, finding_at
from mbsnap.snapshot import Snapshot
from mbsnap.validation.damage import damage
from mbsnap.validation.keywords import Fault, validator_of
from mbsnap.validation.unknown_types import unknown_types
from mbsnap.values.declared import (
    OPEN,
    UNKNOWN,
    ArrayType,
    InstancedType,
    MapType,
    OptionalType,
    ScalarType,
    StructType,
    Type,
    mismatch,
)
from mbsnap.values.describe import brief, type_name
from mbsnap.values.export_text import is_type_path
from mbsnap.values.model import Map, Struct, is_damaged, is_null, text_of
from mbsnap.values.paths import Path, Step, key_step, member_step
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import select
from mbsnap.values.wire import FIXED_ARRAY


class _Faulty(NamedTuple):
    group: Group
    rows: list[int]
    findings: list[Finding]


def check_structure(snapshot: Snapshot) -> list[Finding]:
    checker = _Checker(snapshot)
    checker.check(snapshot.root.group)
    unknown = unknown_types(snapshot, checker.groups)
    return [*damage(snapshot), *_in_order(checker.faulty), *checker.counted.findings(), *unknown]


def _in_order(faulty: list[_Faulty]) -> list[Finding]:
    findings = [found for one in faulty for found in one.findings]
    # Groups that are in order among themselves need no key for each finding.
    ends = [order for one in faulty for order in one.group.orders([one.rows[0], one.rows[-1]])]
    if ends == sorted(ends):
        return findings
    orders = [order for one in faulty for order in one.group.orders(one.rows)]
    return [findings[at] for at in sorted(range(len(orders)), key=orders.__getitem__)]


class _Checker:
    def __init__(self, snapshot: Snapshot) -> None:
        self.file, self.schema = snapshot.file, snapshot.schema
        self.faulty: list[_Faulty] = []
        self.counted = CountedFindings(self.file)
        self.groups: list[Group] = []  # all that a user's schema was applied to

    def check(self, group: Group) -> None:
        if is_damaged(group.sample):
            return
        if self.schema.file:
            self.groups.append(group)
        declared = group.declared
        for declared in _applying(group):
            if declared.keywords:
                self.report(group, validator_of(declared, self.schema).faults(group.batch))
        if group.type is not declared and group.type.keywords:  # an instanced struct's own
            self.report(group, validator_of(group.type, self.schema).faults(group.batch))
        # Only a user's schema can have types for instanced structs below an untyped value.
        if isinstance(declared, ScalarType) or (type(declared) is Type and not self.schema.file):
            return
        if declared.strict and not _fits(group, declared):
            expected, shown = type_name(declared) or "an object", map(brief, group.batch)
            faults = (Fault("schema", f"expected {expected}, found {one}", one) for one in shown)
            self.report(group, dict(enumerate(faults)))
            return
        if isinstance(group.sample, Struct) and isinstance(group.type, StructType):
            self.members(group, group.sample.names, group.type)
        for child in group.children():
            self.check(child)

    def report(self, group: Group, faults: Mapping[int, Fault], *below: Step) -> None:
        if not faults:
            return
        rows, findings = list(faults), []
        for row, path, (rule, message, shown, inside, places) in zip(
            rows, group.paths(rows), faults.values(), strict=True
        ):
            path = _path_inside(Place(group, row), inside) if inside else path + below
            findings.append(found := finding_at(rule, self.file, path, message))
            if shown:
                found.details["found"] = shown
            if places:
                found.details["evidence"] = {"faults": len(places), "first": list(places[:100])}
        self.faulty.append(_Faulty(group, rows, findings))

    def members(self, group: Group, names: tuple[str, ...], struct: StructType) -> None:
        absent, unknown = mismatch(names, struct)
        for name in unknown:
            near = suggestion(name, (member.name for member in absent or struct.members.values()))
            message = f"{struct.name or 'the schema'} has no such member{near}"
            self.counted.add(
                "schema" if struct.closed else "unknown-member", group, [member_step(name)], message
            )
        for member in absent:
            step = member_step(member.name)
            if member.name == struct.identity:
                message = f"{member.name} is absent, so the record cannot be matched or rebuilt"
                self.report(
                    group, dict.fromkeys(range(len(group)), Fault("missing-id", message, "")), step
                )
            elif member.required:
                self.counted.add("schema", group, [step], "this required member is absent")
            elif group.is_sparse:
                continue
            elif member.default is UNKNOWN:
                message = "absent, and its default is unknown"
                self.counted.add("missing-member", group, [step], message, severity="note")
            else:
                default = brief(member.default_value, member.type)
                message = f"absent, so it counts as {default}; `mbsnap migrate` fills it in"
                self.counted.add("missing-member", group, [step], message)


def _path_inside(place: Place, keys: Sequence[str | int]) -> Path:
    """As far as the canonical form's names and positions can be followed."""
    for key in keys:
        step = f"[{key}]" if isinstance(key, int) else key_step(key).text
        if not (found := select([place], [step])):
            break
        place = found[0]
    return place.path


def _applying(group: Group) -> Iterator[Type]:
    """The declared type, and for an optional that is set, the type that it holds."""
    yield (declared := group.declared)
    while isinstance(declared, OptionalType) and not is_null(group.sample):
        yield (declared := declared.item)


def _fits(group: Group, declared: Type) -> bool:
    sample = group.sample
    if isinstance(declared, InstancedType) and text_of(sample):  # a tag, as text
        return all(is_type_path(str(text)) for text in group.batch.scalars())
    if isinstance(declared, InstancedType):
        return isinstance(sample, Struct) and (not sample.names or sample.shape.type_at is not None)
    if isinstance(declared, ArrayType):
        holds_a_body = declared.is_bytes and isinstance(sample, Struct)
        if holds_a_body or (declared.name == FIXED_ARRAY and isinstance(sample, Map)):
            return True
    return group.type is not OPEN or not isinstance(declared, StructType | ArrayType | MapType)
