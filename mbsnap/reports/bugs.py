"""A triage in words."""

from collections.abc import Iterator

from mbsnap.reports.frames import Line, table
from mbsnap.results import Bug, TriageResult
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

_APART = {
    "unexplained-desync": "Only checksums, which name no cause",
    "healed-desync": "Only blips that healed",
}
RULES = {"desync", *_APART}  # whose findings these lines stand for
_MOST_APART = 20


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
    counts = {
        "in sync": result.in_sync,
        "desynced with only checksums": len(result.only_checksums),
        "with only blips": len(result.only_blips),
        "unreadable": len(result.unreadable),
    }
    if sum(counts.values()) > 0 and result.in_sync < result.matches:
        yield "Other matches: " + ", ".join(f"{n:,} {kind}" for kind, n in counts.items() if n)
    for one in result.bugs:
        if not one.matches and len(result.unreadable) < result.matches:
            yield f"No longer occurs: {one.id} {root_of(one)}".rstrip()


def bug_lines(result: TriageResult) -> Iterator[Line]:
    bugs = [one for one in result.bugs if one.matches]
    rows = [[f"{len(one.matches):,}", one.id, root_of(one)] for one in bugs]
    heading, *lines = table(["Matches", "Cause and id", "Root"], rows)
    yield from [("", "", 0), (heading, "bold", 0)] if bugs else ()
    for bug, line in zip(bugs, lines, strict=True):
        yield line + " (known)" * bug.is_known, "path" if bug.is_known else "path red", 0
        yield bug.command, "path", len("Matches  ")
    for rule, title in _APART.items():
        found = [[one.file, one.message] for one in result.findings if one.rule == rule]
        yield from [("", "", 0), (title, "bold", 0)] if found else ()
        yield from ((line, "path", 2) for line in [*table(["", ""], found[:_MOST_APART])][1:])
        if more := found[_MOST_APART:]:
            yield f"... {len(more):,} more; --format json lists all", "dim", 2
