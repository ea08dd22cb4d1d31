"""Findings as a compiler prints them, which MSBuild and Visual Studio read.

Source/Unit.h(12): error member-retyped: FUnit.Health: float became int32
Snapshots/a.sav(1): warning negative-timer: Timer: -0.5 is below 0

Horde's log matchers want a code that ends in digits, such as C2065, and a rule's id is a name.
"""

import re

from mbsnap.findings import Finding
from mbsnap.reports.escape import escaped_end, visible
from mbsnap.reports.grouping import described, gravity
from mbsnap.reports.upgrade_advice import advice_lines
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result

# A build tool takes the file's name to end at its first colon, unless that follows a drive letter.
_COLON_IN_NAME = re.compile(r"(?<!^[A-Za-z]):")
# What makes a build tool count a line as a fault, wherever it stands: `error:`, `Warning C4996:`.
_SEVERITY_WORD = re.compile(
    r"\b(?:error|warning)(?=(?: +[^: ]*| ?\([^():]*\)| ?\[[^\[\]:]*\])? *:)", re.IGNORECASE
)


def render(result: Result) -> str:
    """Return exactly one line for each finding of a command's result, the gravest first."""
    return "".join(f"{line_for(found)}\n" for found in sorted(result.findings, key=gravity))


def summary_lines(result: Result) -> list[str]:
    """Return a result's verdict and remarks, as lines that no build tool takes for a fault."""
    return [_SEVERITY_WORD.sub(escaped_end, line) for line in [verdict(result), *remarks(result)]]


def upgrade_lines(result: Result) -> list[str]:
    """Return any advice on upgrades, as lines that no build tool takes for a fault."""
    return [_SEVERITY_WORD.sub(escaped_end, line) for line in advice_lines(result)[1:]]


def line_for(found: Finding) -> str:
    """Return a finding as `file(line): severity rule: path: message`, without a line break.

    The line number is 1 where there is none, as in a snapshot. An empty path is left out, and a
    finding of no one file is put down to mbsnap itself.
    """
    file = _COLON_IN_NAME.sub(escaped_end, found.shown_file) or "mbsnap"
    heading = f"{file}({found.line or 1}): {found.severity} {found.rule}"
    message = described(found).removeprefix(f"line {found.line}: ")
    text = f"{found.path}: {message}" if found.path else message
    if found.severity == "error":
        return visible(f"{heading}: {text}")
    # Words from the user's files must not turn something milder into an error that fails the build.
    if found.severity == "warning":
        return visible(f"{heading}: {_SEVERITY_WORD.sub(escaped_end, text)}")
    return _SEVERITY_WORD.sub(escaped_end, visible(f"{heading}: {text}"))
