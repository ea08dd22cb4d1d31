"""Findings grouped by file and member, the gravest and the furthest off first."""

from collections import defaultdict

from mbsnap.comparison.divergence import error_of
from mbsnap.findings import Finding
from mbsnap.wording import plural

_ORDER = {"error": 0, "warning": 1, "note": 2}


def by_file(findings: list[Finding]) -> dict[str, list[Finding]]:
    files = defaultdict(list)
    for one in findings:
        files[one.file].append(one)
    return files


def gravest_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=_gravity)


def _gravity(one: Finding) -> tuple[int, bool]:
    return _ORDER[one.severity], one.rule != "unreadable"


def by_member(findings: list[Finding]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for one in findings:
        groups[one.file, one.severity, one.rule, one.group].append(one)
    for group in groups.values():
        group.sort(key=error_of, reverse=True)
    return sorted(groups.values(), key=lambda group: (_gravity(group[0]), group[0].cause_rank()))


def summed(findings: list[Finding]) -> list[Finding]:
    """With one note, and no file, for a note that several files have."""
    alike = defaultdict(list)
    for one in findings:
        alike[(one.rule, one.group, one.message) if one.severity == "note" else id(one)].append(one)
    result = []
    for key, group in alike.items():
        if isinstance(key, tuple) and len(files := {one.file for one in group}) > 1:
            records = plural(sum(one.details.get("count", 1) for one in group), "record")
            message = f"{key[2]} ({records + ' in ' if key[1] else ''}{len(files):,} files)"
            group = [Finding(key[0], "note", "", key[1], message)]
        result += group
    return result


def described(one: Finding) -> str:
    """The message, with the number of records that it stands for."""
    count = one.details.get("count", 1)
    return f"{one.message} ({count:,} records)" if count > 1 and "[*]" in one.path else one.message
