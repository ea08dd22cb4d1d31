"""Values of a known type that do not decode. Whatever they hold is lost to every command."""

from collections.abc import Iterable

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import Raw
from mbsnap.values.paths import Pattern
from mbsnap.values.places import Group
from mbsnap.values.selection import holders


def damage(snapshot: Snapshot) -> list[Finding]:
    """None, unless the reading so far has met some."""
    is_damaged = snapshot.source.may_be_damaged
    return _among(snapshot.root.group.walk(), snapshot.file) if is_damaged else []


def refuse_damage(snapshot: Snapshot, patterns: Iterable[Pattern] | None = None) -> None:
    """With `patterns`, only that which may hide a place that they name."""
    found = damage(snapshot)
    if found and patterns is not None:
        heads = (one.steps[:end] for one in patterns for end in range(len(one.steps)))
        groups = (group for steps in heads for group in holders(snapshot.root.group, steps))
        found = _among(groups, snapshot.file)
    if found:
        raise MbsnapError(found[0].message, snapshot.file, found[0].path)


def _among(groups: Iterable[Group], file: str) -> list[Finding]:
    raws = (one for group in groups if isinstance(group.sample, Raw) for one in group.places())
    findings = []
    for place in sorted(raws, key=lambda one: one.order):
        if isinstance(raw := place.value, Raw) and raw.is_damaged:
            where = raw.codec.source.position(raw.start)
            message = f"this {raw.label} at {where} does not decode; the file is damaged"
            findings.append(finding_at("damaged", file, place.path, message))
    return findings
