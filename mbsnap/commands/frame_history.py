"""What a timeline has seen so far, a frame at a time."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mbsnap.commands.batch import is_unused, merge
from mbsnap.findings import Finding, Report
from mbsnap.values.paths import Path, by_fragment, printed

if TYPE_CHECKING:
    from mbsnap.comparison.watch import Watched

Sift = Callable[[Report], None]  # takes out the findings that the user has excused
_SUMMED = "caveats", "baselined", "dangling_handles"


class History:
    def __init__(self, sift: Sift) -> None:
        self.sift = sift
        self.first: int | None = None
        self.divergence: dict[str, Report] = {}  # of the clients that differ in that frame
        self.totals = Report("timeline")  # counts, caveats and unused patterns of all frames
        self.others: dict[tuple[str, str], Finding] = {}  # one of each kind from other frames
        self.rows: list[dict[str, Any]] = []
        self.healed: list[int] = []
        self.compared: dict[str, set[int]] = defaultdict(set)  # by client
        self.watch: list[tuple[int, str, Watched]] = []  # each after its frame and folder
        self._spread: dict[Path, list[int]] = {}  # by member: its first frame, and its count
        self._last_matches: dict[str, int] = {}
        self._diverged: set[str] = set()

    def add(self, frame: int, diffs: dict[str, Report]) -> None:
        counts = {folder: self._client(frame, folder, report) for folder, report in diffs.items()}
        for folder in (folder for folder, count in counts.items() if count is not None):
            self.compared[folder].add(frame)
        matching = {folder for folder, count in counts.items() if count == 0}
        differing = [folder for folder, count in counts.items() if count]
        if self.first is None:
            self._last_matches |= dict.fromkeys(matching, frame)
            self.first = frame if differing else None
        was_diverged, self._diverged = self._diverged, self._diverged - matching | set(differing)
        if was_diverged and not self._diverged:
            self.healed.append(frame)
        # A frame that the diverged client lacks says nothing about it.
        if differing or (matching and not self._diverged):
            differences = sum(count or 0 for count in counts.values())
            self.rows.append({"frame": frame, "differences": differences, "clients": differing})

    def add_watched(self, frame: int, reports: dict[str, Report]) -> None:
        for folder, report in reports.items():
            self.watch += ((frame, folder, row) for row in report.facts.get("watch", ()))
            for one in report.findings:  # of a file that cannot be read
                one.details["frame"] = frame
                self.others.setdefault((one.rule, one.file), one)

    def last_match(self) -> int | None:
        """Of the client that diverges first."""
        folders = self.divergence or self._last_matches
        known = (self._last_matches[one] for one in folders if one in self._last_matches)
        return max(known, default=None)

    def spread(self) -> list[dict[str, Any]]:
        return [
            {"member": printed(member), "first_frame": first, "count": count}
            for member, (first, count) in self._spread.items()
        ]

    def _client(self, frame: int, folder: str, report: Report) -> int | None:
        """The number of differences, or None when a file cannot be read."""
        for one in report.findings:
            one.details["frame"] = frame
        self.sift(report)
        unused = [one for one in report.findings if is_unused(one)]
        report.findings = [one for one in report.findings if not is_unused(one)]
        facts = {key: report.facts[key] for key in _SUMMED if key in report.facts}
        self.totals = merge("timeline", [self.totals, Report("", unused, report.hidden, facts)])
        unread = any(one.rule == "unreadable" for one in report.findings)
        errors = [] if unread else [one for one in report.findings if one.severity == "error"]
        for one in sorted(errors, key=Finding.cause_rank):
            entry = self._spread.setdefault(by_fragment(one.steps), [frame, 0])
            entry[1] += one.details.get("count", 1)
        if self.first is None and errors:
            self.divergence[folder] = report
        elif self.first is None or unread:
            for one in report.findings:
                self.others.setdefault((one.rule, one.file if unread else one.member), one)
        return None if unread else len(errors)
