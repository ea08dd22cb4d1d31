"""For validation and migration: one finding, with a count, for a fault that many records have."""

from collections.abc import Sequence

from mbsnap.findings import Finding, Severity, finding_at
from mbsnap.values.paths import Path, Step, printed
from mbsnap.values.places import Group

_MOST = 100  # places that an error names, so that a baseline can tell one that has moved


class CountedFindings:
    def __init__(self, file: str, by_fragment: bool = False) -> None:
        self._file, self._by_fragment = file, by_fragment
        self._findings: dict[tuple[Path, str, str], tuple[tuple[int, ...], Finding]] = {}

    def add(
        self,
        rule: str,
        group: Group,
        below: Sequence[Step],
        message: str,
        rows: Sequence[int] | None = None,
        severity: Severity | None = None,
    ) -> None:
        """For the group's rows, or some of them. One alone keeps its exact path."""
        rows = range(len(group)) if rows is None else rows
        pattern = (*(group.fragment_pattern if self._by_fragment else group.pattern), *below)
        [order] = group.orders(rows[:1])
        if (key := (pattern, rule, message)) in self._findings:
            earlier, found = self._findings[key]
            order = min(order, earlier)
        else:
            path = (*group.paths(rows[:1])[0], *below) if len(rows) == 1 else pattern
            found = finding_at(rule, self._file, path, message, count=0)
            found.severity = severity or found.severity
        found.details["count"] += len(rows)
        if found.rule == "schema" and len(places := found.details.setdefault("places", [])) < _MOST:
            places += (
                printed((*path, *below)) for path in group.paths(rows[: _MOST - len(places)])
            )
        if found.details["count"] > 1:
            found.steps, found.path = pattern, printed(pattern)
        self._findings[key] = order, found

    def findings(self) -> list[Finding]:
        """By their first places in the file."""
        return [found for _, found in sorted(self._findings.values(), key=lambda pair: pair[0])]
