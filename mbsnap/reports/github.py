"""GitHub Actions annotations."""

import os

from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import gravest_lines, path_and_message
from mbsnap.reports.upgrade_advice import advice_lines
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}  # by severity
_MOST_ANNOTATIONS = 1000  # the gravest. The JSON and HTML reports have every finding
_MESSAGE_ESCAPES = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | {ord(":"): "%3A", ord(","): "%2C"}


def render(result: Result) -> str:
    """Return a command's result as the lines that make GitHub Actions show annotations.

    There is one for each finding, the gravest first. The report's summary follows as plain text,
    for the job's log.
    """
    annotations = gravest_lines(result.findings, line_for, _MOST_ANNOTATIONS)
    summary = map(visible, [verdict(result), *remarks(result), *advice_lines(result)])
    return "".join(f"{line}\n" for line in [*annotations, *summary])


def line_for(found: Finding) -> str:
    """Return the line that makes GitHub Actions show a finding as an annotation.

    An example is ::error file=a.json,title=changed::Tick: client 5, server 6
    """
    properties = {
        "file": found.shown_file.replace(os.sep, "/"),
        "line": found.line,
        "title": found.rule,
    }
    listed = ",".join(
        f"{key}={visible(str(value).translate(_PROPERTY_ESCAPES))}"
        for key, value in properties.items()
        if value
    )
    message = visible(path_and_message(found).translate(_MESSAGE_ESCAPES))
    return f"::{_LEVELS[found.severity]} {listed}::{message}"
