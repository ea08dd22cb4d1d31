"""Findings and files as the page's script reads them."""

from collections import Counter
from typing import Any, NamedTuple

from mbsnap.findings import Finding, Report, Severity
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import by_file, by_member, described, member_of
from mbsnap.wording import plural

_SEVERITIES: tuple[Severity, ...] = "error", "warning", "note"
_VERDICTS = "unreadable", "failed", "passed"


class Listing(NamedTuple):
    findings: list[Finding]  # a member at a time, as in the text report
    rows: list[list[str]]  # the first of each member ends in that member's path


def listing(findings: list[Finding], report: Report) -> Listing:
    result = Listing([], [])
    for group in by_member(findings):
        first, *rest = (_row(one, report) for one in group)
        result.findings.extend(group)
        result.rows.extend([[*first, visible(member_of(group[0]))], *rest])
    return result


def _row(one: Finding, report: Report) -> list[str]:
    """The file is left out when the verdict names it."""
    file = "" if [one.file] == report.files else one.file
    if "line" in one.details:
        file = f"{one.file}:{one.details['line']}"
    return [one.severity, one.rule, visible(file), visible(one.path), visible(described(one))]


def file_verdicts(report: Report) -> list[dict[str, Any]]:
    """The worst first."""
    findings, failed = by_file(report.findings), {one.file for one in report.failures}
    rows = []
    for file in dict.fromkeys(report.files):
        own = findings.get(file, [])
        counts = Counter(one.severity for one in own)
        is_unread = any(one.rule == "unreadable" for one in own)
        verdict = "unreadable" if is_unread else "failed" if file in failed else "passed"
        totals = ", ".join(plural(counts[kind], kind) for kind in _SEVERITIES if counts[kind])
        rows.append({"file": visible(file), "verdict": verdict, "totals": totals})
    return sorted(rows, key=lambda row: _VERDICTS.index(row["verdict"]))
