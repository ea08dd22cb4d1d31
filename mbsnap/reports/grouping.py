"""Groups, orders and words the findings, for all the formats that list them."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from mbsnap.comparison.divergence import error_of
from mbsnap.findings import SEVERITIES, Finding
from mbsnap.wording import plural

_SEVERITY_RANKS = {severity: rank for rank, severity in enumerate(SEVERITIES)}


def by_file(findings: list[Finding]) -> dict[str, list[Finding]]:
    """Return the findings by the file that each is about, in their order, to report file by file.

    A file without findings is not a key.
    """
    files = defaultdict(list)
    for found in findings:
        files[found.file].append(found)
    return files


def by_member(findings: list[Finding]) -> list[list[Finding]]:
    """Return the findings in groups, one for each file, rule and member, such as Units[*].Health.

    A report can then show a few of each kind, however many units have the same fault. The gravest
    groups come first, and among those the likeliest causes of a desync. Within a group, the numbers
    that are furthest off come first.
    """
    groups = defaultdict(list)
    for found in findings:
        groups[found.file, found.severity, found.rule, found.group].append(found)
    for group in groups.values():
        group.sort(key=error_of, reverse=True)
    return sorted(groups.values(), key=lambda group: (gravity(group[0]), group[0].cause_rank()))


def gravity(found: Finding) -> tuple[int, bool]:
    """Return a sort key that puts unreadable files first, and then errors, warnings and notes.

    A report with room for only some findings uses it to show those that matter most.
    """
    return _SEVERITY_RANKS[found.severity], found.rule != "unreadable"


def gravest_lines(findings: list[Finding], word: Callable[[Finding], str], most: int) -> list[str]:
    """Return a line for each of the `most` gravest findings, for a report that limits its size.

    `word` turns one finding into its line. If there are more findings, a last line counts them.
    """
    lines = list(map(word, sorted(findings, key=gravity)[:most]))
    if len(findings) > most:
        lines.append(f"{plural(len(findings) - most, 'more finding')}; --format json lists all")
    return lines


def with_notes_summed(findings: list[Finding]) -> list[Finding]:
    """Return the findings, with each note that several files have in common made into one.

    A note is the mildest kind of finding. A report on updating 200 old files would otherwise say
    200 times that the same member was filled in.
    """
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for position, found in enumerate(findings):
        key = (found.rule, found.group, found.message) if found.severity == "note" else position
        groups[key].append(found)
    summed = []
    for group in groups.values():
        files = {found.file for found in group}
        summed += [_summed_note(group, len(files))] if len(files) > 1 else group
    return summed


def _summed_note(notes: list[Finding], file_count: int) -> Finding:
    """Return one note, of no file, to print in place of equal notes from `file_count` files.

    Its message ends with their extent, such as "(600 records in 200 files)", where a record is one
    struct that a note is about.
    """
    first = notes[0]
    extent = f"{file_count:,} files"
    if first.group:
        extent = f"{plural(sum(note.count for note in notes), 'record')} in {extent}"
    message = f"{first.message} ({extent})"
    return Finding(first.rule, "note", file="", path=first.group, message=message)


def described(found: Finding) -> str:
    """Return a finding's message as reports print it, with a count if it stands for several.

    A finding at a path such as Units[*].Health may sum up many items, and then gets "(40 records)".
    """
    if found.count > 1 and "[*]" in found.path:
        return f"{found.message} ({found.count:,} records)"
    return found.message


def path_and_message(found: Finding) -> str:
    """Return a finding as "Tick: client 5, server 6", for reports that give each one line.

    One without a path is just its message.
    """
    return f"{found.path}: {described(found)}" if found.path else described(found)
