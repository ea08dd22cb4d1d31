"""Findings and files as the page's script reads them."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.findings import SEVERITIES, Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import by_file, by_member, described
from mbsnap.results.base import Result
from mbsnap.values import paths
from mbsnap.values.steps import ENTITY_ID
from mbsnap.wording import plural

_VERDICTS = "unreadable", "failed", "passed"
_TASK_ID = "MyTaskID"
_ID_STEP = re.compile(r"\[(\w+)=(-?\d{1,20})?").match


class Listing(NamedTuple):
    findings: list[Finding]  # a member at a time, as in the text report
    rows: list[list[str]]  # the first of each member ends in that member's path


def listing(findings: list[Finding], result: Result) -> Listing:
    listed = Listing([], [])
    for group in by_member(findings):
        first, *rest = (_row(one, result) for one in group)
        listed.findings.extend(group)
        listed.rows.extend([[*first, visible(group[0].group)], *rest])
    return listed


def _row(one: Finding, result: Result) -> list[str]:
    """Its severity, rule, file, path, message, entity and task. The verdict may name the file."""
    file = "" if [one.file] == result.files else one.file
    if "line" in one.details:
        file = f"{one.file}:{one.details['line']}"
    texts = file, one.path, described(one), *_entity_and_task(with_steps(one).steps)
    return [one.severity, one.rule, *map(visible, texts)]


def _entity_and_task(path: paths.Path) -> tuple[str, str]:
    """The outermost id of each kind, or empty text. They serve a page without a map too."""
    entity = task = holder = ""
    for _, kind, name, label in path:
        name = name.lower()
        if label is not None and name == ENTITY_ID.lower():
            entity = entity or str(label)
        elif label is not None and name == _TASK_ID.lower():
            task = task or str(label)
        elif kind != "item" and "entit" in holder and name.isdecimal():  # as in Entities["17"]
            entity = entity or name
        holder = name
    return entity, task


def with_steps(one: Finding) -> Finding:
    """A check's finding has only the text of its path, which may be any that its SQL gives."""
    try:
        return one if one.steps else replace(one, steps=tuple(map(_step, paths.split(one.path))))
    except MbsnapError:
        return one


def _step(text: str) -> paths.Step:
    if paths.is_member_step(text):
        return (paths.member_step if text[0] == "." else paths.key_step)(paths.member_name(text))
    name, label = found.groups() if (found := _ID_STEP(text)) else ("", None)
    return paths.Step(text, "item", name, label and int(label))


def file_verdicts(result: Result) -> list[dict[str, Any]]:
    """The worst first."""
    findings, failed = by_file(result.findings), {one.file for one in result.failures}
    rows = []
    for file in dict.fromkeys(result.files):
        own = findings.get(file, [])
        counts = Counter(one.severity for one in own)
        is_unread = any(one.rule == "unreadable" for one in own)
        verdict = "unreadable" if is_unread else "failed" if file in failed else "passed"
        totals = ", ".join(plural(counts[kind], kind) for kind in SEVERITIES if counts[kind])
        rows.append({"file": visible(file), "verdict": verdict, "totals": totals})
    return sorted(rows, key=lambda row: _VERDICTS.index(row["verdict"]))
