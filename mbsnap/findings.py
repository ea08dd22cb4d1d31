"""Findings, which every command yields and every output format renders."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NotRequired, TypedDict

from mbsnap.errors import MbsnapError
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, grouped, grouped_text, printed, printed_in_general
from mbsnap.values.seeds import names_a_seed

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
        healed-desync local-differs changed-between-ticks restore-differs""",
    "warning": """missing-member unknown-member unset-agent agent-in-two-tasks shell-chain
        merge-on-chase goal-index path-index chase-without-target negative-timer
        reordered locations-refilled pie-prefix lossy-input frame-missing task-array-differs
        type-differs redirect-chain unknown-type
        undescribed-bytes cut-off old-release recorder-failed""",
    "note": """filled renamed unused-ignore unused-key member-added undefined-type unknown-default
        unreflected-member relocated retyped dropped edited unused-move unused-drop
        unused-handle resized checksum-updated header-kept
        computed upgraded unused-from""",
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


Side = Literal["client", "server"]
OTHER_SIDE: Mapping[Side, Side] = {"client": "server", "server": "client"}
MemberValue = bool | int | float | str | list[bool | int | float]  # as a recording holds it


class KeptValues(TypedDict, total=False):
    """A member's values in a frame that only one of two recordings has whole."""

    client: MemberValue
    server: MemberValue
    worked_out: Side  # whose value was not kept, but is the nearby one that fits its sums
    local_bits: int  # a mask of those that were cleared in the values, if any


class LaterValues(TypedDict):
    """A member's values in the first frame after an error's own that both recordings have whole."""

    frame: int
    path: str  # with an entity's id, even if the error's own path has none
    client: MemberValue
    server: MemberValue
    local_bits: NotRequired[int]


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
            """Work out the attribute `path` or `message` when it is first read, and keep it.

            A diff may find millions of differences and show ten, so those texts are left unset
            until then. Any other `name` raises AttributeError.
            """
            if name not in ("path", "message"):
                raise AttributeError(name)
            text = printed(self.steps) if name == "path" else self._word(self.details)
            setattr(self, name, text)
            return text

    @property
    def member(self) -> str:
        """Return the fault's path with wildcards for positions and ids, as in `Units[*].Health`.

        Faults in the same member of different entities share this text, and can be counted
        together.
        """
        return printed_in_general(self.steps) if self.steps else self.path

    @property
    def group(self) -> str:
        """Return the wildcard path, like `Units[*].Health`, that reports list this fault under.

        Unlike `member`, it keeps the type of a fragment (one of an entity's data structs), so that
        members of one name in different types stay apart.
        """
        if not self._group:
            self._group = grouped(self.steps) if self.steps else grouped_text(self.path)
        return self._group

    @property
    def count(self) -> int:
        """Return how many faults this one report entry stands for, which is usually 1.

        A thousand units without Health are reported once, and totals must still count them all.
        """
        count: int = self.details.get("count", 1)
        return count

    @property
    def frame(self) -> int | None:
        """Return the number of the frame in which this fault was found, for reports to show.

        It is None if the fault is of no one frame, as in a diff of two files.
        """
        return self.details.get("frame")

    @property
    def shown_file(self) -> str:
        """Return the file that an editor should open to show this fault, at `line` if it has one.

        That is `file`, except in `schema diff`. There `file` is the whole new release, such as a
        source folder, and this is the header with the change. For a snapshot in JSON Lines, such as
        client.jsonl@105, it is the file that holds it.
        """
        file: str = self.details.get("header", self.file)
        return re.sub(r"@-?[0-9]+(?:~[0-9]+)?$", "", file) if self.line else file

    @property
    def line(self) -> int | None:
        """Return the fault's line in a text such as a header or a log, from 1; or else None."""
        return self.details.get("line")

    @property
    def has_values(self) -> bool:
        """Return whether this reported difference holds the client's actual value.

        One that was found by checksums alone does not, so a diagnosis asks before it reads values.
        """
        return "client" in self.details

    @property
    def client_value(self) -> Any:
        """Return the client's value in this reported difference, or None if it holds none.

        Diagnoses set it against the server's value, to work out what kind of desync this is.
        """
        return self.details.get("client")

    @property
    def server_value(self) -> Any:
        """Return the server's value in this reported difference, or None if it holds none.

        Diagnoses set it against the client's value, to work out what kind of desync this is.
        """
        return self.details.get("server")

    @property
    def has_value_before(self) -> bool:
        """Return whether this difference holds both sides' values, and the one they last shared.

        Only those of a desync's first frame can, and only if the frame before has its values.
        """
        return "before" in self.details and self.has_values

    @property
    def value_before(self) -> Any:
        """Return the value on which client and server last agreed, or None if that is not held."""
        return self.details.get("before")

    @property
    def unmoved_side(self) -> Side | None:
        """Return the side that still has the value on which both last agreed, or None."""
        if not self.has_value_before:
            return None
        if self.client_value == self.value_before:
            return "client"
        return "server" if self.server_value == self.value_before else None

    @property
    def existed_before(self) -> bool | None:
        """Return whether both sides had this before the desync, or None if that is unknown.

        It is known of what only one side has, and of a change in a record that is new.
        """
        return self.details.get("existed_before")

    @property
    def is_of_known_presence(self) -> bool:
        """Return whether this is of something on one side only, whose past is known."""
        return self.rule != "changed" and "existed_before" in self.details

    @property
    def kept_values(self) -> KeptValues | None:
        """Return what one peer's recording has kept of a difference that checksums showed, or None.

        These are only for the user to see. Baselines and diagnoses go by the checksums.
        """
        return self.details.get("kept_values")

    @property
    def has_worked_out_value(self) -> bool:
        """Return whether `kept_values` has both sides, one of them worked out from checksums."""
        return "worked_out" in (self.kept_values or ())

    @property
    def later_values(self) -> LaterValues | None:
        """Return both peers' values in a later frame, for a difference that checksums showed.

        It is None if no later frame has them, or if those of the difference's own frame are known.
        """
        return self.details.get("later_values")

    @property
    def delta(self) -> float | None:
        """Return the client's float minus the server's, or None unless both are finite floats.

        Diagnoses use the size of a difference to tell rounding from a real change.
        """
        return self.details.get("delta")

    @property
    def ulps(self) -> int | None:
        """Return how many representable floats (ULPs) part the client's value from the server's.

        A few suggest rounding, and not a bug in game logic. It is None unless two floats were
        measured.
        """
        return self.details.get("ulps")

    @property
    def is_of_a_float(self) -> bool:
        """Return whether this reports a float that differs between the sides, even if one is NaN.

        Such differences rank last among the likely causes of a desync.
        """
        has_a_float = "delta" in self.details or isinstance(self.details.get("client"), float)
        return has_a_float and self.rule == "changed"

    @property
    def is_of_flag_bits(self) -> bool:
        """Return whether this reports an integer of flags that differs, and names the bits that do.

        That counts when mbsnap guesses in which of the differing members a desync began.
        """
        return "bits" in self.details

    @property
    def is_of_a_handle(self) -> bool:
        """Return whether this reports a handle (a reference to an entity) whose target differs.

        Diagnoses use it to notice that client and server have picked different entities.
        """
        return "is_handle" in self.details

    @property
    def is_of_an_order(self) -> bool:
        """Return whether this reports a list whose items client and server order differently.

        That may be harmless, so it is treated apart from a changed value, both in explaining a
        desync and in choosing what a config should ignore.
        """
        return "displaced" in self.details.get("evidence", ())

    @property
    def is_of_sums(self) -> bool:
        """Return whether this reports a member whose checksums differ, for lack of values."""
        return "sums" in self.details.get("evidence", ())

    @property
    def has_evidence(self) -> bool:
        """Return whether this report entry has `evidence`, extra facts that identify its fault.

        A later run with --baseline recognises the same fault by them. In a diff, they are a hash or
        a count in place of values that are too large to hold, so code that needs the real values
        asks first.
        """
        return "evidence" in self.details

    @property
    def is_of_an_unused_pattern(self) -> bool:
        """Return whether it says that a setting, such as a pattern of --ignore, matched nothing.

        Such a note is about the settings and not the snapshot. It holds for a run over many files
        only if every file has it.
        """
        return self.rule.startswith("unused-")

    @property
    def is_of_a_seed(self) -> bool:
        """Return whether this reported difference is in a member named like a random seed.

        A seed that differs shows that client and server drew different random numbers, a prime
        clue to a desync.
        """
        steps = self.steps
        if not steps:
            return False
        holder = steps[-2] if len(steps) > 1 else ANY_ITEM
        holders_name = str(holder.label) if holder.name == STRUCT_TYPE else holder.name
        return names_a_seed(holders_name, steps[-1].name)

    def cause_rank(self) -> CauseRank:
        """Return a sort key that puts first the difference likeliest to have caused a desync.

        Reports list client-server differences in this order: random seeds, things that are missing
        or have moved, changed exact values such as integers, and last floats.
        """
        if self.is_of_a_seed:
            return CauseRank.seed
        if self.rule != "changed":
            return CauseRank.presence
        return CauseRank.float if self.is_of_a_float else CauseRank.exact_value


def finding(rule: str, file: str, path: str, message: str, **details: Any) -> Finding:
    """Return a new finding: one error, warning or note for a command's report.

    `rule` is its id, such as "unreadable", and decides its severity. `message` is its text for the
    user. `path` says as plain text where in `file` it lies, and may be empty. `details` become
    further keys in the JSON report.
    """
    return Finding(rule, RULES[rule], file, path, message, details)


def finding_at(rule: str, file: str, path: Path, message: str, **details: Any) -> Finding:
    """Return a new finding (an error, warning or note) about one value in a snapshot.

    `rule` is its id, such as "schema", and decides its severity. `message` is its text for the
    user. `path` has the steps to the value in `file`, so that reports can group by it. `details`
    become further keys in the JSON report.
    """
    found = Finding(rule, RULES[rule], file, "", message, details, path)
    del found.path  # so that it is printed only if someone reads it
    return found


def worded_later(
    rule: str, file: str, path: Path, word: Callable[[dict[str, Any]], str], details: dict[str, Any]
) -> Finding:
    """Return a finding (a report entry) whose message is made only once someone reads it.

    A diff may make millions, and show ten. `rule` is its id, and `path` leads to the value in
    `file`. `word` makes the message from `details`, such as both sides' values. It may be sent to
    another process, so it must not hold on to a snapshot.
    """
    found = Finding.__new__(Finding)
    found.rule, found.severity, found.file = rule, RULES[rule], file
    found.details, found.steps, found._word, found._group = details, path, word, ""
    return found


def unreadable(error: MbsnapError, file: str = "") -> Finding:
    """Return an error as the report's entry for an unreadable file, so that the run can go on.

    `file` is the file to blame if the error itself names none.
    """
    details = {"line": error.line} if error.line else {}
    return finding("unreadable", error.file or file, "", error.message, **details)


class Diagnosis(NamedTuple):
    """What kind of fault some findings show."""

    id: str
    rank: int  # the position of its row in the table of diagnoses, where the lower leads
    amount: int  # how many values, records or frames show it
    message: str
    details: dict[str, object] | None = None  # further keys for the JSON report
    roots: Sequence[Finding] = ()  # the findings that may be the fault itself, if it can tell
    file: str = ""  # the client's, among several


def add_line(findings: Iterable[Finding], snapshot_name: str, line: int | None) -> None:
    """Give a snapshot's `line` in JSON Lines to those `findings` that are about that snapshot.

    An editor cannot open a `snapshot_name` such as client.jsonl@105, so reports send it to the file
    and this line. Do nothing if `line` is None, as for a snapshot in a file of its own.
    """
    if line:
        for found in findings:
            if found.file == snapshot_name and not found.is_of_an_unused_pattern:
                found.details |= {"line": line}
