"""Findings, which every command yields and every output format renders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.values.paths import Path, grouped, grouped_text, printed, printed_in_general

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = "error", "warning", "note"  # the gravest first

_RULE_IDS: dict[Severity, str] = {
    "error": """unreadable schema missing-id non-finite duplicate-task duplicate-agent
        shell-has-agents shell-executor-missing shell-cycle origin-not-shell origin-wrong-executor
        changed only-on-client only-on-server moved needs-migration redirect-conflict move-conflict
        possible-rename possible-move
        task-lost binding-lost latch-reset merge-lost state-reset
        player-lost player-not-restored player-ambiguous
        member-removed member-retyped enum-changed default-changed stale-schema damaged
        layout-differs desync unexplained-desync not-compared trailer-differs unread-data
        healed-desync""",
    "warning": """missing-member unknown-member unset-agent agent-in-two-tasks shell-chain
        merge-on-chase goal-index path-index chase-without-target negative-timer
        reordered locations-refilled pie-prefix lossy-input frame-missing task-array-differs
        type-differs redirect-chain unknown-type
        undescribed-bytes cut-off""",
    "note": """filled renamed unused-ignore unused-key member-added undefined-type unknown-default
        unreflected-member relocated retyped dropped edited unused-move unused-drop
        unused-handle resized checksum-updated header-kept""",
}
RULES: dict[str, Severity] = {
    rule: severity for severity, rules in _RULE_IDS.items() for rule in rules.split()
}


class Check(NamedTuple):
    """A project's own rule: a query, each row of which is a finding."""

    id: str
    sql: str
    message: str = ""
    severity: Severity = "error"


class CauseRank(IntEnum):
    """The kinds of finding, from the likeliest to be a desync's cause to the least likely."""

    seed = auto()
    presence = auto()  # something is on one side only, or has moved
    exact_value = auto()
    float = auto()


@dataclass(slots=True)
class Finding:
    """One fault. `details` holds the report's further keys, such as client, server and count.

    The message is for people. Code that decides something reads the rule and the properties below.
    """

    rule: str
    severity: Severity
    file: str
    path: str
    message: str
    details: dict[str, Any] = field(default_factory=dict)
    steps: Path = field(default=(), repr=False, compare=False)  # of a path inside a snapshot
    _word: Callable[[dict[str, Any]], str] | None = field(default=None, repr=False, compare=False)
    _group: str = field(default="", repr=False, compare=False)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Make `path` or `message` on first use, as most of a large report is never shown."""
            if name not in ("path", "message"):
                raise AttributeError(name)
            text = printed(self.steps) if name == "path" else self._word(self.details)
            setattr(self, name, text)
            return text

    @property
    def member(self) -> str:
        """Return its path with every position and id made a wildcard, as in `Units[*].Health`."""
        return printed_in_general(self.steps) if self.steps else self.path

    @property
    def group(self) -> str:
        """Return the path that reports list it under: its `member`, with fragments' types kept."""
        if not self._group:
            self._group = grouped(self.steps) if self.steps else grouped_text(self.path)
        return self._group

    @property
    def count(self) -> int:
        """Return how many places it stands for, as one finding may sum up many records."""
        count: int = self.details.get("count", 1)
        return count

    @property
    def frame(self) -> int | None:
        """Return the frame of a match in which it was found, or None if it is of no one frame."""
        return self.details.get("frame")

    @property
    def has_values(self) -> bool:
        """Return whether it holds the client's value, which a recording's sums cannot give."""
        return "client" in self.details

    @property
    def client_value(self) -> Any:
        """Return the value that the client has here, or None if the finding holds none."""
        return self.details.get("client")

    @property
    def server_value(self) -> Any:
        """Return the value that the server has here, or None if the finding holds none."""
        return self.details.get("server")

    @property
    def delta(self) -> float | None:
        """Return the client's float minus the server's, or None unless both are finite floats."""
        return self.details.get("delta")

    @property
    def ulps(self) -> int | None:
        """Return how many steps from one float to the next lie between its two floats, or None."""
        return self.details.get("ulps")

    @property
    def is_of_a_float(self) -> bool:
        """Return whether it says that a float has changed, to or from a NaN included."""
        has_a_float = "delta" in self.details or isinstance(self.details.get("client"), float)
        return has_a_float and self.rule == "changed"

    @property
    def is_of_flag_bits(self) -> bool:
        """Return whether it names the bits in which two sets of flags differ."""
        return "bits" in self.details

    @property
    def is_of_a_handle(self) -> bool:
        """Return whether it says that two handles name different entities."""
        return "is_handle" in self.details

    @property
    def is_of_an_order(self) -> bool:
        """Return whether it says that a list holds the same items in another order."""
        return "displaced" in self.details.get("evidence", ())

    @property
    def is_too_large_to_show(self) -> bool:
        """Return whether it has a digest or a count under `evidence`, to stand for its values."""
        return "evidence" in self.details

    @property
    def is_of_a_seed(self) -> bool:
        """Return whether its member is named like a random stream's current seed.

        `Seed` and `RandomSeed` are. `InitialSeed` is not, since no draw changes it.
        """
        name = self.steps[-1].name.lower() if self.steps else ""
        return "seed" in name and "initial" not in name

    def cause_rank(self) -> CauseRank:
        """Return a sort key under which the likeliest cause of a desync comes first."""
        if self.is_of_a_seed:
            return CauseRank.seed
        if self.rule != "changed":
            return CauseRank.presence
        return CauseRank.float if self.is_of_a_float else CauseRank.exact_value


def finding(rule: str, file: str, path: str, message: str, **details: Any) -> Finding:
    """Return a finding at its rule's usual severity. Its `path` is plain text, and may be empty."""
    return Finding(rule, RULES[rule], file, path, message, details)


def finding_at(rule: str, file: str, path: Path, message: str, **details: Any) -> Finding:
    """Return a finding at its rule's usual severity, for a place inside a snapshot."""
    found = Finding(rule, RULES[rule], file, "", message, details, path)
    del found.path  # so that it is printed only if someone reads it
    return found


def worded_later(
    rule: str, file: str, path: Path, word: Callable[[dict[str, Any]], str], details: dict[str, Any]
) -> Finding:
    """Return a finding whose message `word` makes from the details, once someone reads it.

    A diff may make millions, and show ten. `word` may be sent to another process, so it must not
    hold on to a snapshot.
    """
    found = Finding.__new__(Finding)
    found.rule, found.severity, found.file = rule, RULES[rule], file
    found.details, found.steps, found._word, found._group = details, path, word, ""
    return found


def unreadable(error: MbsnapError, file: str = "") -> Finding:
    """Return an error as a finding, so that a run can go on. `file` serves if it names none."""
    return finding("unreadable", error.file or file, "", error.message)


class Diagnosis(NamedTuple):
    """What kind of fault some findings show."""

    id: str
    rank: int  # the position of its row in the table of diagnoses, where the lower leads
    amount: int  # how many values, records or frames show it
    message: str
    details: dict[str, object] | None = None  # further keys for the JSON report
    roots: Sequence[Finding] = ()  # the findings that may be the fault itself, if it can tell
    file: str = ""  # the client's, among several
