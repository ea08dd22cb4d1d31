"""The report for people. A terminal gets colour and wrapping; a pipe gets the same words, plain."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.findings import Finding
from mbsnap.reports.escape import visible
from mbsnap.reports.frames import timeline_lines
from mbsnap.reports.grouping import by_member, described, summed
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.results import InspectResult, Result, TimelineResult
from mbsnap.wording import plural

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_GROUPS, _PER_GROUP = 30, 5
_GROUPS_IN_INSPECT, _PER_GROUP_IN_INSPECT = 5, 1


class Line(NamedTuple):
    text: str = ""
    style: str = ""
    indent: int = 0


def render(result: Result) -> str:
    return "".join(" " * line.indent + visible(line.text) + "\n" for line in lines(result))


def show(result: Result) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False)
    for text, style, indent in lines(result, console.width):
        # A path is left whole, for the terminal to wrap, so that it can be copied.
        whole = style == "path" or " " not in text
        content = Text(visible(text), "" if style == "path" else style)
        for part in [content] if whole else content.wrap(console, max(console.width - indent, 20)):
            part.rstrip()
            console.print(Text(" " * indent) + part, soft_wrap=True)


def lines(result: Result, width: int = 80) -> Iterator[Line]:
    only_notes = all(one.severity == "note" for one in result.findings)
    colour = "green" if only_notes else "yellow" if result.ok else "red"
    inspecting = isinstance(result, InspectResult)
    if isinstance(result, InspectResult):
        from mbsnap.reports.inspection import inspection_lines

        yield from (Line(*line) for line in inspection_lines(result, width))
        if not result.findings and not result.caveats:
            return
        yield Line()
    yield Line(verdict(result), f"bold {colour}")
    yield from (Line(remark, "bold") for remark in remarks(result))
    if isinstance(result, TimelineResult):
        yield from (Line(*line) for line in timeline_lines(result))
    limits = (_GROUPS_IN_INSPECT, _PER_GROUP_IN_INSPECT) if inspecting else (_GROUPS, _PER_GROUP)
    yield from _findings(result, *limits)


def _findings(result: Result, most_groups: int, per_group: int) -> Iterator[Line]:
    findings = summed(result.findings) if len(result.files) > 1 else result.findings
    groups, shown, file = by_member(findings), 0, None
    order = {
        name: index for index, name in enumerate(dict.fromkeys(group[0].file for group in groups))
    }
    for group in sorted(groups[:most_groups], key=lambda group: order[group[0].file]):
        if group[0].file != file and [group[0].file] != result.files:
            file = group[0].file
            yield from (Line(), Line(file or "In several files", "bold underline"))
        else:
            yield Line()
        yield from _group(group, per_group)
        shown += min(len(group), per_group)
    if rest := len(findings) - shown:
        yield from (
            Line(),
            Line(f"{plural(rest, 'more finding')}; --format json or html lists all", "dim"),
        )


def _group(group: list[Finding], most: int) -> Iterator[Line]:
    first = group[0]
    heading = f"{first.severity} {first.rule}"
    if len(group) > 1:
        inside = re.sub(r".*\[_structType=([^]]*)]", r"[*].\1", first.group)
        member = inside.rpartition("[*].")[2]
        heading += f": {member}, {len(group):,} times" if member else f", {len(group):,} times"
    yield Line(heading, _COLOURS[first.severity])
    for one in group[:most]:
        if one.path:
            yield Line(one.path, "path", 2)
        yield Line(described(one), "", 4 if one.path else 2)
    if len(group) > most:
        yield Line(f"... {len(group) - most:,} more", "dim", 2)
