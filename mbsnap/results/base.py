"""The result that every command has, and those of the commands that write or compare."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from mbsnap.findings import Diagnosis, Finding, Severity
from mbsnap.results.next_step import NextStep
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
    # What leads on from some of the errors, by their file, frame and path. Others have no entry.
    next_steps: dict[tuple[str, int | None, str], NextStep] = field(default_factory=dict)

    @property
    def failures(self) -> list[Finding]:
        """Return the findings (reported problems) for which a file counts as failed in reports.

        They are those of a severity that --fail-on has put in `failing`, and every error, even
        under --fail-on never.
        """
        failing = {"error", *self.failing}
        return [found for found in self.findings if found.severity in failing]

    @property
    def ok(self) -> bool:
        """Return whether the command found no error. Warnings and notes do not count against it."""
        return all(found.severity != "error" for found in self.findings)

    @property
    def is_only_unchecked(self) -> bool:
        """Return whether there are errors, and they all just say that some data went unchecked.

        The report then begins with "Not fully compared" or the like, and claims no real fault.
        """
        rules = {found.rule for found in self.findings if found.severity == "error"}
        return bool(rules) and rules.issubset(UNCHECKED)

    @property
    def unreadable(self) -> list[Finding]:
        """Return the findings for files that could not be read, which make the exit code 2."""
        return [found for found in self.findings if found.rule == "unreadable"]

    def severities(self) -> Counter[Severity]:
        """Return how many errors, warnings and notes were found, for the totals of a report."""
        return Counter(found.severity for found in self.findings)

    def bad_files(self) -> tuple[int, int]:
        """Return how many files failed, and how many more were unreadable, for report totals."""
        unreadable = {found.file for found in self.unreadable}
        failed = {found.file for found in self.failures} - unreadable
        return len(failed), len(unreadable)

    def add_counts(self, other: "Result") -> None:
        """Add another result's counts of hidden findings, and its caveats, to this one's.

        A caveat is a sentence on data that was not fully seen, and `baselined` counts what the
        user's baseline of known findings hid. One report can then cover many files or frames.
        """
        self.hidden += other.hidden
        if other.caveats is not None:
            self.caveats = self.caveats or []
            self.caveats += other.caveats
        if other.baselined is not None:
            self.baselined = (self.baselined or 0) + other.baselined

    def add(self, other: "Result") -> None:
        """Add another file's name, counts and caveats to this total for a run over many files.

        A caveat is a sentence on data that was not fully seen. The findings of `other` are left to
        the caller, which may first want to filter them.
        """
        self.add_counts(other)
        self.files += other.files
        self.next_steps |= other.next_steps


@dataclass
class WriteResult(Result):
    """The result of `migrate`, `edit` or `schema generate`, with its numbers of files."""

    changed: int = 0  # that needed a change, whether or not it was written
    written: int = 0
    refused: int = 0

    def add(self, other: Result) -> None:
        """Add another file's result to this total for a run that may write many files.

        `Result.add` takes its name and general counts. This also sums how many files were changed,
        written and refused, so that one report covers them all.
        """
        super().add(other)
        if isinstance(other, WriteResult):
            self.changed += other.changed
            self.written += other.written
            self.refused += other.refused


@dataclass
class SchemaDiffResult(Result):
    """The result of `schema diff`."""

    upgraded: tuple[str, str] | None = None  # the releases, if the config's upgrades lead between
    remark: str = ""  # on why they do not
    draft: str = ""  # an [[upgrade]] to start from, as TOML

    @property
    def shown_draft(self) -> str:
        """Return the upgrade for reports to offer, or "" if the user has excused every change."""
        return "" if all(found.severity == "note" for found in self.findings) else self.draft


@dataclass
class DiffResult(Result):
    """The result of `diff` or `reconnect`."""

    server_file: str | None = None  # or the server's folder
    server_namesake: str | None = None  # the file in that folder, if only one was compared
    diagnoses: list[Diagnosis] | None = None  # None if none were looked for
    dangling_handles: int = 0  # how many handles name no entity
    groups: list[list[str]] | None = None  # of the peers that agree. The server leads the first

    @property
    def odd_one(self) -> str | None:
        """Return the peer that stands alone while all the others, at least two, agree; or None.

        `groups` lists the names of the peers that agree with each other. Reports name the odd one,
        so that the user knows which machine to look at.
        """
        if not self.groups or len(self.groups) != 2:
            return None
        alone = [group[0] for group in self.groups if len(group) == 1]
        return alone[0] if len(alone) == 1 else None

    def add_counts(self, other: Result) -> None:
        """Add another result's counts and caveats to this total for several clients or frames.

        Beyond the hidden findings and the caveats (sentences on data that was not fully seen), it
        sums the dangling handles: references that point to no entity.
        """
        super().add_counts(other)
        if isinstance(other, DiffResult):
            self.dangling_handles += other.dangling_handles

    def add(self, other: Result) -> None:
        """Add `other`, one client's result, to this total for a diff of several clients.

        Each diagnosis, a likely cause of the differences, is marked with that client's file, so
        that the report can say whose it is.
        """
        super().add(other)
        if isinstance(other, DiffResult) and other.diagnoses is not None:
            client = other.files[0]
            self.diagnoses = self.diagnoses or []
            self.diagnoses += (diagnosis._replace(file=client) for diagnosis in other.diagnoses)
