"""JUnit XML, for GitLab and Jenkins: a test case per file, or per bug."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import described, gravest_first
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.results.triage import TriageResult
from mbsnap.wording import plural

_PER_FILE = 1000


def render(result: Result) -> str:
    name = f"mbsnap {result.command}"
    root = Element("testsuites", name=name)
    suite = SubElement(root, "testsuite", name=name)
    files: dict[str, list[Finding]] = {file: [] for file in result.files}
    bugs = [one for one in result.bugs if one.best] if isinstance(result, TriageResult) else []
    files |= {one.id: [] for one in bugs}
    for one in result.findings:
        files.setdefault(one.details.get("bug", one.file), []).append(one)
    known = {one.id: one for one in bugs if one.is_known}
    for key, findings in (files := files or {name: []}).items():
        title, file = (visible(one or name) for one in (key, findings[0].file if findings else key))
        case = SubElement(
            suite, "testcase", classname=name.replace(" ", "."), name=title, file=file
        )
        if key in known:
            SubElement(case, "skipped", message=visible(f"a known bug; run {known[key].command}"))
        unread = [one for one in findings if one.rule == "unreadable"]
        failed = unread or [one for one in findings if one.severity in result.failing]
        if failed:
            first = gravest_first(failed)[0]
            message = _line(first) + (f" (and {len(failed) - 1:,} more)" if len(failed) > 1 else "")
            outcome = SubElement(
                case, "error" if unread else "failure", type=first.rule, message=message
            )
            outcome.text = _listing(findings)
        elif findings:
            SubElement(case, "system-out").text = _listing(findings)
    SubElement(suite, "system-out").text = "\n".join(
        map(visible, [verdict(result), *remarks(result)])
    )
    for element in (root, suite):
        element.set("tests", str(len(files)))
        element.set("failures", str(len(suite.findall("testcase/failure"))))
        element.set("errors", str(len(suite.findall("testcase/error"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root).decode("ascii")}\n'


def _line(one: Finding) -> str:
    return visible(f"{one.severity} {one.rule}: {one.path}{': ' * bool(one.path)}{described(one)}")


def _listing(findings: list[Finding]) -> str:
    lines = list(map(_line, gravest_first(findings)[:_PER_FILE]))
    if len(findings) > _PER_FILE:
        lines.append(
            f"{plural(len(findings) - _PER_FILE, 'more finding')}; --format json lists all"
        )
    return "\n".join(lines)
