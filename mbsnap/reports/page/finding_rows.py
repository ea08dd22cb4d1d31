"""Findings and files as the page's script reads them."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.findings import SEVERITIES, Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import by_file, by_member, described
from mbsnap.results.base import Result
from mbsnap.values import paths
from mbsnap.values.steps import ENTITY_ID
from mbsnap.wording import plural

_VERDICTS = "unreadable", "failed", "passed"  # on a file, the worst first
_ENTITY_ID, _TASK_ID = ENTITY_ID.lower(), "mytaskid"
_ID_STEP = re.compile(r"\[(?P<name>\w+)=(?P<number>-?\d{1,20})?")


class ListedFindings(NamedTuple):
    """Findings in the page's order, and the row of each. A scene refers to them by position."""

    findings: list[Finding]
    rows: list[list[str]]


def listing(findings: list[Finding], result: Result) -> ListedFindings:
    """Return some of a result's findings in the HTML page's order, with a table row for each.

    They are grouped by struct member, as in the text report. The first row of each group has that
    member's path as a further cell.
    """
    listed = ListedFindings(findings=[], rows=[])
    for group in by_member(findings):
        rows = [_row(found, result) for found in group]
        rows[0].append(visible(group[0].group))
        listed.findings.extend(group)
        listed.rows.extend(rows)
    return listed


def _row(found: Finding, result: Result) -> list[str]:
    """Return a finding's row for the HTML page: severity, rule, file, path, message, entity, task.

    The last two are the ids in its path of an entity and of a task (an order to units), for the
    page's search. The file is left empty if it is the result's only one, since the page's headline
    names that.
    """
    file = "" if [found.file] == result.files else found.file
    if found.line:
        file = f"{found.shown_file}:{found.line}"
    entity, task = entity_and_task(with_steps(found).steps)
    texts = file, found.path, described(found), entity, task
    return [found.severity, found.rule, *map(visible, texts)]


def entity_and_task(path: paths.Path) -> tuple[str, str]:
    """Return the outermost entity's id and task's id in a path, each "" if it has none.

    A task is an order given to some units. Tasks[MyTaskID=3].Agents[UniqueID=42] gives 42 and 3. A
    number that is a key, as in Entities["17"], is taken for an entity's id too. The HTML report's
    search finds a finding's row by these ids.
    """
    entity = task = holder = ""
    for _, kind, name, label in path:
        name = name.lower()
        if label is not None and name == _ENTITY_ID:
            entity = entity or str(label)
        elif label is not None and name == _TASK_ID:
            task = task or str(label)
        elif kind != "item" and "entit" in holder and name.isdecimal():
            entity = entity or name
        holder = name
    return entity, task


def with_steps(found: Finding) -> Finding:
    """Return the finding with `steps`, its path in parsed form, by parsing the text if it has none.

    The HTML page needs them to tell which entity it is about. A project's own check gives only
    text, which may be no path at all. Such a finding stays as it is.
    """
    if found.steps:
        return found
    try:
        return replace(found, steps=tuple(map(_parsed_step, paths.split(found.path))))
    except MbsnapError:
        return found


def _parsed_step(text: str) -> paths.Step:
    """Parse one part of a printed path, such as .Health, ["Archer"] or [UniqueID=7], into a `Step`.

    The HTML page needs its name and id to tie a finding whose path is only text to an entity.
    """
    if paths.is_member_step(text):
        name = paths.member_name(text)
        return paths.member_step(name) if text.startswith(".") else paths.key_step(name)
    by_id = _ID_STEP.match(text)
    if not by_id:
        return paths.Step(text, "item")
    label = int(by_id["number"]) if by_id["number"] else None
    return paths.Step(text, "item", by_id["name"], label)


def file_verdicts(result: Result) -> list[dict[str, str]]:
    """Return the HTML page's table of the files in a run over several, the worst first.

    A row has a file's name, whether it was unreadable, failed or passed, and its counts of
    findings.
    """
    findings_of = by_file(result.findings)
    failed = {found.file for found in result.failures}
    unreadable = {found.file for found in result.unreadable}
    rows = []
    for file in dict.fromkeys(result.files):
        verdict = "unreadable" if file in unreadable else "failed" if file in failed else "passed"
        counts = Counter(found.severity for found in findings_of.get(file, []))
        totals = [plural(counts[severity], severity) for severity in SEVERITIES if counts[severity]]
        rows.append({"file": visible(file), "verdict": verdict, "totals": ", ".join(totals)})
    return sorted(rows, key=lambda row: _VERDICTS.index(row["verdict"]))
