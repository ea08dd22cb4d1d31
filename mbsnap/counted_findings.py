"""For validation and migration: one finding, with a count, for a fault that many records have."""

from collections.abc import Sequence
from typing import NamedTuple

from mbsnap.findings import Finding, Severity, finding_at
from mbsnap.values.paths import Path, Step, printed
from mbsnap.values.places import Group

_MOST_PLACES = 100  # that a schema error names, so that a baseline can tell one that has moved


class _Entry(NamedTuple):
    """A finding, with the sort key of the first place in the file that it counts."""

    order: tuple[int, ...]
    finding: Finding


class CountedFindings:
    """Collects faults, and merges those with the same rule, message and pattern into one finding.

    A thousand units without Health make one finding at Units[*].Health, with a count of 1,000.
    """

    def __init__(self, file: str, by_fragment: bool = False) -> None:
        """Start collecting the faults of the snapshot `file`, to report alike ones only once.

        An entity's fragments (its data structs) share one list. With `by_fragment`, faults in
        fragments of different types are counted apart.
        """
        self._file = file
        self._by_fragment = by_fragment
        self._entries: dict[tuple[Path, str, str], _Entry] = {}

    def add(
        self,
        rule: str,
        group: Group,
        below: Sequence[Step],
        message: str,
        rows: Sequence[int] | None = None,
        severity: Severity | None = None,
    ) -> None:
        """Count one fault in many values at once, so that the report has one line for them all.

        `group` holds alike values at one wildcard path, such as Units[*]. `rows` are the positions
        of the faulty ones, or None for all. `below` is the rest of the path, from such a value to
        the fault. `rule` is the fault's id, and `severity` overrides that rule's own. `message` is
        the line's text, and only faults with the same text are counted together. A fault that
        occurs only once keeps its exact path.
        """
        if rows is None:
            rows = range(len(group))
        pattern = (*(group.fragment_pattern if self._by_fragment else group.pattern), *below)
        [order] = group.orders([rows[0]])
        key = pattern, rule, message
        if earlier := self._entries.get(key):
            order, finding = min(order, earlier.order), earlier.finding
        else:
            path = (*group.paths(rows)[0], *below) if len(rows) == 1 else pattern
            finding = finding_at(rule, self._file, path, message, count=0)
            finding.severity = severity or finding.severity
        finding.details["count"] += len(rows)
        if rule == "schema":
            _list_places(finding, group, rows, below)
        if finding.details["count"] > 1:
            finding.steps, finding.path = pattern, printed(pattern)
        self._entries[key] = _Entry(order, finding)

    def findings(self) -> list[Finding]:
        """Return one finding (a report entry) for each distinct fault so far, with its count.

        They are sorted by where each first occurs in the file, so that the report reads in that
        order.
        """
        entries = sorted(self._entries.values(), key=lambda entry: entry.order)
        return [entry.finding for entry in entries]


def _list_places(
    finding: Finding, group: Group, rows: Sequence[int], below: Sequence[Step]
) -> None:
    """Note exact paths in a finding (a report entry) that sums up many faults, up to a hundred.

    `rows` are the positions of the faulty values in `group`, the values at one wildcard path, and
    `below` leads on from each to the fault. By these paths, a later run that is checked against
    this report (--baseline) can tell that a known fault has moved to other values.
    """
    places = finding.details.setdefault("places", [])
    room = _MOST_PLACES - len(places)
    if room > 0:
        places += (printed((*path, *below)) for path in group.paths(rows[:room]))
