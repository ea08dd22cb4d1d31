"""Markdown, for job summaries and pull requests."""

import re

from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.grouping import by_member, described
from mbsnap.reports.next_step import lines_to_paste, step_to_share
from mbsnap.reports.upgrade_advice import advice_of
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results.base import Result
from mbsnap.results.next_step import NextStep
from mbsnap.wording import cut, plural

# These keep the report within the 1 MiB that a job summary may hold.
_MOST_MEMBERS = 100  # whose worst findings are listed
_MOST_PER_MEMBER = 5  # findings
_LONGEST_TEXT = 400  # characters

# Markdown's own signs, and then those that would make a link of a mention or an address.
_SPECIAL = re.compile(r"[\\`*_\[\]|~$#!<>&]|@|:(?=//)|(?<=www)\.")
_HTML_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def render(result: Result) -> str:
    """Return a command's result as Markdown, for a CI job's summary or a pull request.

    It has the report's headline and the remarks below that, and then a table with the worst few
    findings for each struct member. A report on recordings may end with what to do next.
    """
    lines = [f"### mbsnap {result.command}", "", f"**{_escaped(verdict(result))}**", ""]
    if bullets := [f"- {_escaped(remark)}" for remark in remarks(result)]:
        lines += [*bullets, ""]
    groups = by_member(result.findings)[:_MOST_MEMBERS]
    shown = [found for group in groups for found in group[:_MOST_PER_MEMBER]]
    if shown:
        lines += ["| Severity | Rule | File | Path | Message |", "|---|---|---|---|---|"]
        lines += map(_row, shown)
    if left_out := len(result.findings) - len(shown):
        lines += ["", f"{plural(left_out, 'more finding')}; `--format json` lists all."]
    if step := step_to_share(result):
        lines += _next_step_lines(step)
    advice, toml = advice_of(result)
    if advice:
        lines += ["", _escaped(advice), ""]
    if toml:  # none of its lines begins with a backtick, so none can end the block
        lines += ["```toml", *map(visible, toml), "```"]
    return "\n".join(lines).rstrip() + "\n"


def _next_step_lines(step: NextStep) -> list[str]:
    """Return the Markdown lines on what to do next about a desync, with any options as code."""
    lines = ["", f"**Next: {_escaped(step.message)}**", ""]
    if statements := lines_to_paste(step):
        # Each is one line that begins with `Options` or `-Mbsnap`, so none can end the block.
        lines += [
            "```text" if step.is_for_plugin else "```cpp",
            *map(visible, statements),
            "```",
            "",
        ]
    return lines + [f"- {_escaped(remark)}" for remark in step.remarks]


def _row(found: Finding) -> str:
    """Return a finding as a row of the Markdown table: severity, rule, file, path and message."""
    texts = map(_escaped, [found.file, found.path, described(found)])
    return f"| {' | '.join([found.severity, found.rule, *texts])} |"


def _escaped(text: str) -> str:
    """Return the text, cut short if it is long, so that Markdown shows it and acts on nothing.

    Text from a snapshot could otherwise break the report's table, or become a link or a mention.
    """
    text = visible(cut(text, _LONGEST_TEXT))
    return _SPECIAL.sub(lambda sign: _HTML_ENTITIES.get(sign[0], f"\\{sign[0]}"), text)
