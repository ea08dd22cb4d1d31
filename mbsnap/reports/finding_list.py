"""The findings of the text report: file by file, and the worst few of each member."""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.comparison.divergence import WIDE, Divergence
from mbsnap.findings import Finding
from mbsnap.reports.grouping import by_file, by_member, described, with_notes_summed
from mbsnap.reports.lines import Line
from mbsnap.reports.wide import wide_lines, wide_summary
from mbsnap.results.base import DiffResult, Result
from mbsnap.results.inspection import InspectResult
from mbsnap.results.timeline import TimelineResult
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}

_Group = list[Finding]  # of one rule and one member, in one file


class _Room(NamedTuple):
    """How many groups of findings the text lists, and how many findings of each."""

    groups: int
    per_group: int


_USUAL_ROOM = _Room(groups=30, per_group=5)  # the 5 worst findings of each of 30 members
_ROOM_IN_INSPECT = _Room(groups=5, per_group=1)
_ROOM_BESIDE_WIDE = _Room(groups=3, per_group=1)


def finding_lines(result: Result) -> Iterator[Line]:
    """Yield the text report's list of findings, file by file, and a count of those left out.

    To stay readable it shows only the worst few for each struct member. A file in which a great
    many entities differ (a `wide` one) gets a summary in place of its errors.
    """
    wide = _wide_files(result)
    # `room` limits how many groups of like findings are shown, and how many of each.
    room = _ROOM_IN_INSPECT if isinstance(result, InspectResult) else _USUAL_ROOM
    if wide:
        room = _ROOM_BESIDE_WIDE
    findings = [
        found for found in result.findings if found.severity != "error" or found.file not in wide
    ]
    if len(result.files) > 1:
        findings = with_notes_summed(findings)
    leading = _leading_findings(result)
    groups = _groups_in_order(findings, leading)[: room.groups]

    # The file in which a timeline first diverges comes first, and then the wide ones.
    files = [*wide, *(group[0].file for group in groups)]
    if leading and leading[0].file in files:
        files.insert(0, leading[0].file)
    for file in dict.fromkeys(files):
        own_groups = [group for group in groups if group[0].file == file]
        yield from _file_lines(result, file, wide, own_groups, room.per_group)

    shown = sum(min(len(group), room.per_group) for group in groups)
    if left_out := len(findings) - shown:
        yield Line()
        yield Line(f"{plural(left_out, 'more finding')}; --format json or html lists all", "dim")


def _wide_files(result: Result) -> dict[str, Divergence]:
    """Return the errors of each file in which at least `WIDE` entities differ, by file.

    Those are too many to list, so the text report sums them up. A `Divergence` holds the errors
    sorted by member. Only `diff` and `timeline` have such files.
    """
    if isinstance(result, TimelineResult):
        parts = [episode.findings for episode in result.lead_first]
    elif isinstance(result, DiffResult) and result.command == "diff":
        parts = list(by_file(result.findings).values())
    else:
        return {}
    candidates = (Divergence(findings) for findings in parts if len(findings) >= WIDE)
    return {
        divergence.members[0].findings[0].file: divergence
        for divergence in candidates
        if len(divergence.entities) >= WIDE
    }


def _leading_findings(result: Result) -> list[Finding]:
    """Return the differences with which a timeline's main desync begins, to be listed first.

    That is the first lasting desync, or else the first of all. Any other result has none.
    """
    if isinstance(result, TimelineResult) and result.episodes:
        return result.lead_first[0].findings
    return []


def _groups_in_order(findings: list[Finding], leading: list[Finding]) -> list[_Group]:
    """Return the findings in groups of one file, rule and struct member, in the order to print.

    The text report shows only the first groups. So unreadable files come first, along with the
    `leading` findings, those with which a timeline's main desync begins.
    """
    leading_ids = set(map(id, leading))

    def may_wait(group: _Group) -> bool:
        """Return a sort key that is False for a group of like findings that must be printed first.

        Those are about an unreadable file, or among the `leading` ones that begin the main desync.
        """
        return group[0].rule != "unreadable" and id(group[0]) not in leading_ids

    leading_first = sorted(findings, key=lambda found: id(found) not in leading_ids)
    return sorted(by_member(leading_first), key=may_wait)


def _file_lines(
    result: Result, file: str, wide: dict[str, Divergence], groups: list[_Group], per_group: int
) -> Iterator[Line]:
    """Yield one file's part of the text report: its name, and then its findings.

    Each of `groups` has the findings of one rule in one struct member, and `per_group` of them are
    shown. `wide` has the errors, by file, of the files in which too many entities differ to list.
    Such a file begins with a summary: several lines for the first such file, and one line for any
    other.

    `result` is the whole run's outcome. It decides whether to name the file, and each finding's
    frame.
    """
    yield Line()
    # The report's first line has already named a lone file.
    if [file] != result.files:
        yield Line(file or "In several files", "bold underline")
    if file in wide:
        is_first = file == next(iter(wide))
        yield from wide_lines(wide[file]) if is_first else [wide_summary(wide[file])]
    # One file of checksums holds many frames, so its name does not say which a finding is in.
    has_checksums = isinstance(result, TimelineResult) and result.has_checksums
    names_frames = has_checksums or result.command == "triage"
    for index, group in enumerate(groups):
        if index > 0 or file in wide:
            yield Line()
        yield from _group_lines(group, per_group, names_frames)


def _group_lines(group: _Group, most: int, names_frames: bool) -> Iterator[Line]:
    """Yield the text report's lines for a group of findings of one rule and struct member.

    They are a heading, and the path and message of the first `most`. With `names_frames`, a message
    begins with its frame, unless the file's name has that, as in Client.mbrec@7.
    """
    yield Line(_heading(group), _COLOURS[group[0].severity])
    for found in group[:most]:
        message = described(found)
        if not found.path:
            yield Line(message, indent=2)
            continue
        if names_frames and found.frame is not None and ".mbrec@" not in found.file:
            message = f"frame {found.frame}: {message}"
        yield Line(found.path, indent=2, may_wrap=False)
        yield Line(message, indent=4)
    if len(group) > most:
        yield Line(f"... {len(group) - most:,} more", "dim", indent=2)


def _heading(group: _Group) -> str:
    """Return the text report's heading over a group of findings of one rule and struct member.

    It is "error changed" for one finding, or "error changed: Health, 3 times" for several.
    """
    first = group[0]
    heading = f"{first.severity} {first.rule}"
    if len(group) == 1:
        return heading
    if member := short_member(first.group):
        heading += f": {member}"
    return f"{heading}, {len(group):,} times"
