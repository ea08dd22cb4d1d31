"""A triage in words."""

from collections.abc import Iterator

from mbsnap.reports.frames import Line, table
from mbsnap.results.triage import Bug, TriageResult
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

RULES = "desync", "healed-desync", "unexplained-desync"  # whose findings these lines stand for
_MOST_UNEXPLAINED = 20


def root_of(bug: Bug) -> str:
    root = f"{short_member(bug.root)} {bug.qualifier}".strip()
    return root + f" after {bug.checkpoint}" * bool(bug.checkpoint)


def headline(result: TriageResult) -> str:
    bugs = [one for one in result.bugs if one.matches]
    known = sum(one.is_known for one in bugs)
    desynced = len({name for one in bugs for name in one.matches})
    found = f"{plural(len(bugs), 'bug')} in {desynced:,} of " if bugs else "No bug named in "
    if result.in_sync == result.matches:
        return f"No divergence in {plural(result.matches, 'match')}"
    if bugs and result.baselined is not None:
        return f"{found}{plural(result.matches, 'match')}, {len(bugs) - known or 'none'} new"
    return found + plural(result.matches, "match")


def remarks(result: TriageResult) -> Iterator[str]:
    with_bugs = {name for bug in result.bugs for name in bug.matches}
    only_checksums = set(result.only_checksums) - with_bugs
    counts = {
        "in sync": result.in_sync,
        "desynced with only checksums": len(only_checksums),
        "not fully compared": len(set(result.not_compared) - with_bugs - only_checksums),
        "unreadable": len(result.unreadable),
    }
    if sum(counts.values()) > 0 and result.in_sync < result.matches:
        yield "Other matches: " + ", ".join(f"{n:,} {kind}" for kind, n in counts.items() if n)
    # Any such match may have the bug.
    if not (result.only_checksums or result.not_compared or result.unreadable):
        for bug in result.bugs:
            if not bug.matches:
                yield f"No longer occurs: {bug.id} {root_of(bug)}".rstrip()


def marks_of(bug: Bug) -> list[str]:
    """Return the words that follow a bug's name."""
    marks = {"healed": bug.is_healed, "known": bug.is_known}
    return [word for word, applies in marks.items() if applies]


def bug_lines(result: TriageResult) -> Iterator[Line]:
    bugs = [bug for bug in result.bugs if bug.matches]
    rows = [[f"{len(bug.matches):,}", bug.id, root_of(bug)] for bug in bugs]
    heading, *lines = table(["Matches", "Cause and id", "Root"], rows)
    if bugs:
        yield from (("", "", 0), (heading, "bold", 0))
    for bug, line in zip(bugs, lines, strict=True):
        marked = f"{line} ({', '.join(marks)})" if (marks := marks_of(bug)) else line
        yield marked, "path" if bug.is_known else "path red", 0
        yield bug.command, "path", len("Matches  ")
    yield from _unexplained_lines(result)


def _unexplained_lines(result: TriageResult) -> Iterator[Line]:
    rows = [
        [found.file, found.message]
        for found in result.findings
        if found.rule == "unexplained-desync"
    ]
    if not rows:
        return
    yield from (("", "", 0), ("Only checksums, which name no cause", "bold", 0))
    _, *lines = table(["", ""], rows[:_MOST_UNEXPLAINED])
    yield from ((line, "path", 2) for line in lines)
    if more := rows[_MOST_UNEXPLAINED:]:
        yield f"... {len(more):,} more; --format json lists all", "dim", 2
