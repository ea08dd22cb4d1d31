"""Joins the results of many files or frames into one."""

from collections.abc import Iterable
from typing import TypeVar

from mbsnap.findings import Finding
from mbsnap.results.base import Result

Total = TypeVar("Total", bound=Result)


def merge(total: Total, results: Iterable[Result]) -> Total:
    """Add each result's findings and counts to `total`, and return it, to report on many files.

    A caveat (a sentence on data that was not fully seen) is kept once. A note that a pattern, as of
    --ignore, matched nothing is kept only if that is so in every file.
    """
    unused = UnusedPatterns()
    for result in results:
        unused.take_from(result)
        total.findings += result.findings
        total.add(result)
    total.findings += unused.notes()
    if total.caveats:
        total.caveats = list(dict.fromkeys(total.caveats))
    return total


class UnusedPatterns:
    """The notes on a user's patterns that match nothing. One holds only if every file has it."""

    def __init__(self) -> None:
        """Begin to track which of the user's paths, such as for --ignore, match in no file.

        Such a path may be misspelled, so the report notes it. `_notes` is None until the first
        file's result has been seen.
        """
        self._notes: dict[tuple[str, str], Finding] | None = None  # by rule and pattern

    def take_from(self, result: Result) -> None:
        """Remove a result's notes that a user's pattern, as of --ignore, matched nothing.

        Only the notes that every result so far has had are remembered, for `notes` to give at the
        end: a pattern that matches in any one file or frame is not unused.
        """
        notes = [found for found in result.findings if found.is_of_an_unused_pattern]
        if notes:
            result.findings = [
                found for found in result.findings if not found.is_of_an_unused_pattern
            ]
        # `caveats` is None if no data was looked at, which says nothing about any pattern.
        was_looked_at = result.caveats is not None
        if was_looked_at:
            unused = {(note.rule, note.details["pattern"]): note for note in notes}
            so_far = unused if self._notes is None else self._notes
            self._notes = {key: note for key, note in so_far.items() if key in unused}

    def notes(self) -> list[Finding]:
        """Return a note for each path pattern of the user's that has never matched anything.

        An example is a path after --ignore. The report lists these, since they may be misspelled.
        """
        return list(self._notes.values()) if self._notes else []
