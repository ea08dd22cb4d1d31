"""A triage in words: its headline, the remarks below that, and the table of bugs."""

from collections.abc import Iterator

from mbsnap.reports.lines import Line, table, unwrapped
from mbsnap.results.triage import Bug, TriageResult
from mbsnap.values.paths import short_member
from mbsnap.wording import plural

# The text report does not list the findings of these rules, as `bug_lines` has told of them.
RULES = "desync", "healed-desync", "unexplained-desync"
_MOST_UNEXPLAINED = 20  # matches with only checksums that are listed


def root_of(bug: Bug) -> str:
    """Return where a desync bug begins, in a few words such as "Health.Current after Combat".

    A bug is a group of desyncs with one cause, and reports name it so: by the struct member
    likeliest to be that cause (`root`), any words that tell it from like bugs, and the checkpoint
    (a named point in the tick) at which it first differs.
    """
    root = f"{short_member(bug.root)} {bug.qualifier}".strip()
    return f"{root} after {bug.checkpoint}" if bug.checkpoint else root


def marks_of(bug: Bug) -> list[str]:
    """Return the words that follow a bug's name in a report: "healed", "known", both or neither.

    A bug is a group of desyncs with one cause. It is healed if they were all brief. It is known if
    the user's baseline, a file of accepted bugs, has it.
    """
    marks = {"healed": bug.is_healed, "known": bug.is_known}
    return [word for word, applies in marks.items() if applies]


def headline(result: TriageResult) -> str:
    """Return the first line of `triage`'s report, such as "2 bugs in 3 of 5 matches, 1 new".

    That command groups many matches' desyncs into bugs, by cause. New ones are counted only if the
    user has given a baseline, an earlier report of known bugs.
    """
    all_matches = plural(result.matches, "match")
    if result.in_sync == result.matches:
        return f"No divergence in {all_matches}"
    bugs = _occurring(result)
    if not bugs:
        return f"No bug named in {all_matches}"
    text = f"{plural(len(bugs), 'bug')} in {len(_matches_with_bugs(result)):,} of {all_matches}"
    if result.baselined is None:
        return text
    new = sum(not bug.is_known for bug in bugs)
    return f"{text}, {new or 'none'} new"


def remarks(result: TriageResult) -> Iterator[str]:
    """Yield the sentences below `triage`'s headline, on what its table of bugs does not show.

    That command groups many matches' desyncs into bugs, by cause. One sentence counts the matches
    without a bug. Others name the bugs that the user has accepted as known and that no longer
    occur, but only if no match could be hiding them.
    """
    with_bugs = _matches_with_bugs(result)
    only_checksums = set(result.only_checksums) - with_bugs
    counts = {
        "in sync": result.in_sync,
        "desynced with only checksums": len(only_checksums),
        "not fully compared": len(set(result.not_compared) - with_bugs - only_checksums),
        "unreadable": len(result.unreadable),
    }
    others = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    if others and result.in_sync < result.matches:
        yield f"Other matches: {', '.join(others)}"

    may_hide_a_bug = result.only_checksums or result.not_compared or result.unreadable
    if not may_hide_a_bug:
        for bug in result.bugs:
            if not bug.matches:
                yield f"No longer occurs: {bug.id} {root_of(bug)}".rstrip()


def bug_lines(result: TriageResult) -> Iterator[Line]:
    """Yield the body of `triage`'s text report: a table of the desync bugs that it has found.

    That command groups many matches' desyncs into bugs, by cause. A row has a bug's count of
    matches, its id and the member in which it begins. Below it is a command that shows it in one
    match. A list of the matches that desynced with no known cause comes last.
    """
    bugs = sorted(_occurring(result), key=lambda bug: bug.is_known)  # new ones first
    rows = [[f"{len(bug.matches):,}", bug.id, root_of(bug)] for bug in bugs]
    heading, *texts = table(["Matches", "Cause and id", "Root"], rows)
    if bugs:
        yield Line()
        yield Line(heading, "bold")
    for bug, text in zip(bugs, texts, strict=True):
        # "healed" if its desyncs were all brief, and "known" if the user has accepted it.
        if marks := marks_of(bug):
            text += f" ({', '.join(marks)})"
        yield Line(text, "" if bug.is_known else "red", may_wrap=False)
        yield Line(bug.command, indent=len("Matches  "), may_wrap=False)
    yield from _unexplained_lines(result)


def _unexplained_lines(result: TriageResult) -> Iterator[Line]:
    """Yield the part of `triage`'s text that lists the matches with a desync but no known cause.

    That command groups many matches' desyncs by cause, in a table. Those that only checksums show
    fit no row of it. Without such a match, nothing is yielded.
    """
    rows = [
        [found.file, found.message]
        for found in result.findings
        if found.rule == "unexplained-desync"
    ]
    if not rows:
        return
    yield Line()
    yield Line("Only checksums, which name no cause", "bold")
    _, *texts = table(["", ""], rows[:_MOST_UNEXPLAINED])
    yield from unwrapped(texts, indent=2)
    if more := rows[_MOST_UNEXPLAINED:]:
        yield Line(f"... {len(more):,} more; --format json lists all", "dim", indent=2)


def _occurring(result: TriageResult) -> list[Bug]:
    """Return the desync bugs that some match of this run has, which the report counts and lists.

    A bug is a group of desyncs with one cause. `result.bugs` also has those that the user accepted
    as known in an earlier run, and that now occur in no match.
    """
    return [bug for bug in result.bugs if bug.matches]


def _matches_with_bugs(result: TriageResult) -> set[str]:
    """Return the names of the matches that have a bug, for the report's counts.

    `result` is that of `triage`, which groups many matches' desyncs into bugs, by cause.
    """
    return {match for bug in result.bugs for match in bug.matches}
