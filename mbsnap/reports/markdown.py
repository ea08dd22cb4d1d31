"""Markdown, for job summaries and pull requests."""

import re

from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import by_member, described
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.wording import cut, plural

# A job summary may hold 1 MiB.
_GROUPS, _PER_GROUP, _LONGEST_CELL = 100, 5, 400
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def render(result: Result) -> str:
    lines = [f"### mbsnap {result.command}", "", f"**{_text(verdict(result))}**", ""]
    if notes := remarks(result):
        lines += [*(f"- {_text(remark)}" for remark in notes), ""]
    shown = [one for group in by_member(result.findings)[:_GROUPS] for one in group[:_PER_GROUP]]
    if shown:
        lines += ["| Severity | Rule | File | Path | Message |", "|---|---|---|---|---|"]
    for one in shown:
        cells = one.severity, one.rule, _text(one.file), _text(one.path), _text(described(one))
        lines.append(f"| {' | '.join(cells)} |")
    if rest := len(result.findings) - len(shown):
        lines += ["", f"{plural(rest, 'more finding')}; `--format json` lists all."]
    return "\n".join(lines).rstrip() + "\n"


def _text(text: str) -> str:
    text = visible(cut(text, _LONGEST_CELL))
    # The last three would make links of addresses and mentions.
    special = r"[\\`*_\[\]|~$#!<>&]|@|:(?=//)|(?<=www)\."
    return re.sub(special, lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), text)
