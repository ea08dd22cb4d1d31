"""Findings grouped by file and member, the gravest first."""

from collections import defaultdict

from mbsnap.findings import Finding

_ORDER = {"error": 0, "warning": 1, "note": 2}


def by_file(findings: list[Finding]) -> dict[str, list[Finding]]:
    files = defaultdict(list)
    for one in findings:
        files[one.file].append(one)
    return files


def gravest_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda one: (_ORDER[one.severity], one.rule != "unreadable"))


def by_member(findings: list[Finding]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for one in gravest_first(findings):
        groups[one.file, one.severity, one.rule, one.member].append(one)
    return list(groups.values())


def described(one: Finding) -> str:
    """The message, with the number of records that it stands for."""
    count = one.details.get("count", 1)
    return f"{one.message} ({count:,} records)" if count > 1 and "[*]" in one.path else one.message
