"""The report for programs. schemas/report.schema.json describes it."""

from collections.abc import Collection
from typing import Any

from mbsnap.findings import Finding, Report
from mbsnap.formats.writers import Target

REPORT_VERSION = 1


def render(report: Report, failing: Collection[str]) -> str:
    document = {
        "report_version": REPORT_VERSION,
        "command": report.command,
        "summary": report.summary,
        "findings": list(map(as_object, report.findings)),
        **{name: section() for name, section in report.sections.items()},
    }
    return Target.json.dumps(document).decode()


def as_object(one: Finding) -> dict[str, Any]:
    head = {"rule": one.rule, "severity": one.severity, "file": one.file, "path": one.path}
    return head | {"message": one.message} | one.details
