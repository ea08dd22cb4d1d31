"""The report for people. A terminal gets colour and wrapping; a pipe gets the same words, plain."""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.comparison.divergence import WIDE, Divergence
from mbsnap.findings import Finding
from mbsnap.reports import bugs, grouping
from mbsnap.reports.escape import visible
from mbsnap.reports.frames import timeline_lines
from mbsnap.reports.grouping import by_member, described, summed
from mbsnap.reports.verdict import remarks, verdict
from mbsnap.reports.wide import extent, wide_lines
from mbsnap.results.base import DiffResult, Result
from mbsnap.results.inspection import InspectResult, RecordingResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.results.triage import TriageResult
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_GROUPS, _PER_GROUP = 30, 5
_GROUPS_IN_INSPECT, _PER_GROUP_IN_INSPECT = 5, 1
_GROUPS_BESIDE_WIDE = 3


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
        whole = style.startswith("path") or " " not in text
        content = Text(visible(text), style.removeprefix("path"))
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
    yield from (
        Line(remark, "" if isinstance(result, RecordingResult) else "bold")
        for remark in remarks(result)
    )
    if isinstance(result, TimelineResult):
        yield from (Line(*line) for line in timeline_lines(result))
    if isinstance(result, TriageResult):
        yield from (Line(*line) for line in bugs.bug_lines(result))
        result = Result("triage", [one for one in result.findings if one.rule not in bugs.RULES])
    limits = (_GROUPS_IN_INSPECT, _PER_GROUP_IN_INSPECT) if inspecting else (_GROUPS, _PER_GROUP)
    yield from _findings(result, *limits)


def _findings(result: Result, most_groups: int, per_group: int) -> Iterator[Line]:
    wide = _wide_files(result)
    parts = result.lead_first if isinstance(result, TimelineResult) else []
    # A file of checksums does not say which frame a finding is in.
    has_checksums = isinstance(result, TimelineResult) and result.has_checksums
    names_frames = has_checksums or result.command == "triage"
    lead = {id(one) for episode in parts[:1] for one in episode.findings}
    findings = [one for one in result.findings if one.severity != "error" or one.file not in wide]
    findings = summed(findings) if len(result.files) > 1 else findings
    groups, shown = by_member(sorted(findings, key=lambda one: id(one) not in lead)), 0
    if wide:  # which leaves room for little else
        most_groups, per_group = _GROUPS_BESIDE_WIDE, 1
    groups.sort(key=lambda group: group[0].rule != "unreadable" and id(group[0]) not in lead)
    by_file: dict[str, list[list[Finding]]] = {}
    for group in groups[:most_groups]:
        by_file.setdefault(group[0].file, []).append(group)
    files = [*(one.file for episode in parts[:1] for one in episode.findings[:1]), *wide, *by_file]
    for file in dict.fromkeys(one for one in files if one in wide or one in by_file):
        yield Line()
        if [file] != result.files:
            yield Line(file or "In several files", "bold underline")
        if file in wide and file == next(iter(wide)):
            yield from (Line(*line) for line in wide_lines(wide[file]))
        elif file in wide:
            suspects = ", ".join(str(one.id) for one in wide[file].suspects())
            yield Line(f"{extent(wide[file])}; suspects: {suspects}", "red")
        for at, group in enumerate(by_file.get(file, ())):
            yield from [Line()] * bool(at or file in wide)
            yield from _group(group, per_group, names_frames)
            shown += min(len(group), per_group)
    if rest := len(findings) - shown:
        yield Line()
        yield Line(f"{plural(rest, 'more finding')}; --format json or html lists all", "dim")


def _wide_files(result: Result) -> dict[str, Divergence]:
    if isinstance(result, TimelineResult):
        parts = [one.findings for one in result.lead_first]
    else:
        is_diff = isinstance(result, DiffResult) and result.command == "diff"
        parts = list(grouping.by_file(result.findings).values()) if is_diff else []
    found = (Divergence(part) for part in parts if len(part) >= WIDE)
    return {one.members[0].findings[0].file: one for one in found if len(one.entities) >= WIDE}


def _group(group: list[Finding], most: int, names_frames: bool) -> Iterator[Line]:
    first = group[0]
    heading = f"{first.severity} {first.rule}"
    if len(group) > 1:
        member = short_member(first.group)
        heading += f": {member}, {len(group):,} times" if member else f", {len(group):,} times"
    yield Line(heading, _COLOURS[first.severity])
    for one in group[:most]:
        if one.path:
            yield Line(one.path, "path", 2)
        frame = one.details.get("frame") if names_frames and one.path else None
        when = "" if frame is None or ".mbrec@" in one.file else f"frame {frame}: "
        yield Line(when + described(one), "", 4 if one.path else 2)
    if len(group) > most:
        yield Line(f"... {len(group) - most:,} more", "dim", 2)
