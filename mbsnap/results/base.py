"""The result that every command has, and those of the commands that write or compare."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from mbsnap.findings import Diagnosis, Finding, Severity
from mbsnap.snapshot import Snapshot

Opener = Callable[[], list[Snapshot]]  # reads one snapshot, or a client's and the server's
Table = list[dict[str, Any]]  # rows for a report, each by the names of its columns
UNCHECKED = "not-compared", "unread-data"  # errors that show no difference, but may hide one


@dataclass
class Result:
    """What every command has. Validating has no more, and nor has a run that could not read."""

    command: str
    findings: list[Finding] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # those that were checked, a test case each
    hidden: int = 0  # how many differences and findings the user's settings have hidden
    caveats: list[str] | None = None  # what was not fully seen. None if nothing was looked at
    baselined: int | None = None  # how many of the hidden a baseline has hidden. None without one
    failing: Collection[str] = ("error",)  # the severities that fail the run
    drawn: dict[str, Opener] = field(default_factory=dict)  # by client, for the page's maps

    @property
    def failures(self) -> list[Finding]:
        """Return the findings that fail the run, and every error even under --fail-on never."""
        failing = {"error", *self.failing}
        return [found for found in self.findings if found.severity in failing]

    @property
    def ok(self) -> bool:
        """Return whether no finding is an error."""
        return all(found.severity != "error" for found in self.findings)

    @property
    def is_only_unchecked(self) -> bool:
        """Return whether it has errors, and they all say that something went unchecked."""
        rules = {found.rule for found in self.findings if found.severity == "error"}
        return bool(rules) and rules.issubset(UNCHECKED)

    @property
    def unreadable(self) -> list[Finding]:
        """Return the findings for files that could not be read, which make the exit code 2."""
        return [found for found in self.findings if found.rule == "unreadable"]

    def severities(self) -> Counter[Severity]:
        """Return how many findings there are of each severity."""
        return Counter(found.severity for found in self.findings)

    def bad_files(self) -> tuple[int, int]:
        """Return how many files failed, and how many more could not be read."""
        unreadable = {found.file for found in self.unreadable}
        failed = {found.file for found in self.failures} - unreadable
        return len(failed), len(unreadable)

    def add_counts(self, other: "Result") -> None:
        """Add another result's counts of what was hidden, and its caveats, to this one's."""
        self.hidden += other.hidden
        if other.caveats is not None:
            self.caveats = self.caveats or []
            self.caveats += other.caveats
        if other.baselined is not None:
            self.baselined = (self.baselined or 0) + other.baselined

    def add(self, other: "Result") -> None:
        """Add another file's result to this total, but for its findings, which the caller sifts."""
        self.add_counts(other)
        self.files += other.files


@dataclass
class WriteResult(Result):
    """The result of `migrate`, `edit` or `schema generate`, with its numbers of files."""

    changed: int = 0  # that needed a change, whether or not it was written
    written: int = 0
    refused: int = 0

    def add(self, other: Result) -> None:
        """Add another file's result to this total, with its numbers of files."""
        super().add(other)
        if isinstance(other, WriteResult):
            self.changed += other.changed
            self.written += other.written
            self.refused += other.refused


@dataclass
class DiffResult(Result):
    """The result of `diff` or `reconnect`."""

    server_file: str | None = None
    diagnoses: list[Diagnosis] | None = None  # None if none were looked for
    dangling_handles: int = 0  # how many handles name no entity
    groups: list[list[str]] | None = None  # of the peers that agree. The server leads the first

    @property
    def odd_one(self) -> str | None:
        """Return the peer that stands alone while all the others, at least two, agree; or None."""
        if not self.groups or len(self.groups) != 2:
            return None
        alone = [group[0] for group in self.groups if len(group) == 1]
        return alone[0] if len(alone) == 1 else None

    def add_counts(self, other: Result) -> None:
        """Add another result's counts and caveats to this one's, its dangling handles included."""
        super().add_counts(other)
        if isinstance(other, DiffResult):
            self.dangling_handles += other.dangling_handles

    def add(self, other: Result) -> None:
        """Add another client's result to this total. Each of its diagnoses names that client."""
        super().add(other)
        if isinstance(other, DiffResult) and other.diagnoses is not None:
            client = other.files[0]
            self.diagnoses = self.diagnoses or []
            self.diagnoses += (diagnosis._replace(file=client) for diagnosis in other.diagnoses)
