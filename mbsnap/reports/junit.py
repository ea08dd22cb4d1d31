"""JUnit XML, for GitLab and Jenkins: a test case per file, or per bug."""

from collections.abc import Collection
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import gravest_lines, gravity, path_and_message
from mbsnap.reports.next_step import next_step_lines, step_to_share
from mbsnap.reports.upgrade_advice import advice_lines
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.results.triage import Bug, TriageResult

_MOST_PER_CASE = 1000  # findings in one test case, the gravest first


def render(result: Result) -> str:
    """Return a command's result as JUnit XML, which CI servers show as test results.

    There is a test case for each file, and for each bug (a group of desyncs with one cause) that
    the `triage` command has found. A bug that the user has accepted as known is marked as skipped.
    """
    suite_name = f"mbsnap {result.command}"
    root = Element("testsuites", name=suite_name)
    suite = SubElement(root, "testsuite", name=suite_name)
    known_bugs = {bug.id: bug for bug in _bugs_that_occur(result) if bug.is_known}
    cases = _findings_by_case(result) or {suite_name: []}
    for name, findings in cases.items():
        file = findings[0].file if findings else name
        case = SubElement(
            suite,
            "testcase",
            classname=suite_name.replace(" ", "."),
            name=visible(name or suite_name),
            file=visible(file or suite_name),
        )
        if bug := known_bugs.get(name):
            SubElement(case, "skipped", message=visible(f"a known bug; run {bug.command}"))
        if findings:
            case.append(_outcome(findings, result.failing))
    SubElement(suite, "system-out").text = "\n".join(map(visible, _summary_lines(result)))
    for element in (root, suite):
        element.set("tests", str(len(cases)))
        element.set("failures", str(len(suite.findall("testcase/failure"))))
        element.set("errors", str(len(suite.findall("testcase/error"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root).decode("ascii")}\n'


def _summary_lines(result: Result) -> list[str]:
    """Return the test suite's own output: the verdict, the remarks on it, and any next step."""
    lines = [verdict(result), *remarks(result), *advice_lines(result)]
    if step := step_to_share(result):
        lines += [line.text for line in next_step_lines(step)]
    return lines


def _bugs_that_occur(result: Result) -> list[Bug]:
    """Return the desync bugs that `triage` has seen in some match, each for a test case.

    That command groups many matches' desyncs into bugs, by cause. The `result` of any other command
    has none. `best` is a bug's clearest occurrence, which one that is only known from an earlier
    run lacks.
    """
    if not isinstance(result, TriageResult):
        return []
    return [bug for bug in result.bugs if bug.best]


def _findings_by_case(result: Result) -> dict[str, list[Finding]]:
    """Return a result's findings by the name of their JUnit test case: a file or a bug id.

    A bug is a group of desyncs with one cause, as the `triage` command finds them. A checked file
    without findings has an empty list, so that it still shows as a test that passed.
    """
    cases: dict[str, list[Finding]] = {file: [] for file in result.files}
    cases |= {bug.id: [] for bug in _bugs_that_occur(result)}
    for found in result.findings:
        cases.setdefault(found.details.get("bug", found.file), []).append(found)
    return cases


def _outcome(findings: list[Finding], failing: Collection[str]) -> Element:
    """Return the element that lists a test case's findings, and says whether it passed.

    It is an <error> for an unreadable file, a <failure> if some finding has a severity among
    `failing`, and otherwise mere output.
    """
    unreadable = [found for found in findings if found.rule == "unreadable"]
    failures = unreadable or [found for found in findings if found.severity in failing]
    if failures:
        gravest = min(failures, key=gravity)
        message = _line(gravest)
        if len(failures) > 1:
            message += f" (and {len(failures) - 1:,} more)"
        outcome = Element("error" if unreadable else "failure", type=gravest.rule, message=message)
    else:
        outcome = Element("system-out")
    outcome.text = "\n".join(gravest_lines(findings, _line, _MOST_PER_CASE))
    return outcome


def _line(found: Finding) -> str:
    """Return a finding as a line of a test case: "error changed: Tick: client 5, server 6"."""
    return visible(f"{found.severity} {found.rule}: {path_and_message(found)}")
