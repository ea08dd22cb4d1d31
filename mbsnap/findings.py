"""Findings, which every command yields and every output format renders."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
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
    """A project's own rule."""

    id: str
    sql: str
    message: str = ""
    severity: Severity = "error"


@dataclass(slots=True)
class Finding:
    """One fault. `details` holds the report's further keys, such as client, server and count."""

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
            """Text is made last, since most of a large report's is never shown."""
            if name not in ("path", "message"):
                raise AttributeError(name)
            text = printed(self.steps) if name == "path" else self._word(self.details)
            setattr(self, name, text)
            return text

    @property
    def group(self) -> str:
        """As `member`, but with the types of fragments: what reports list findings by."""
        if not self._group:
            self._group = grouped(self.steps) if self.steps else grouped_text(self.path)
        return self._group

    @property
    def member(self) -> str:
        """Its path with every position and id made a wildcard."""
        return printed_in_general(self.steps) if self.steps else self.path

    @property
    def is_of_a_seed(self) -> bool:
        name = self.steps[-1].name.lower() if self.steps else ""
        return "seed" in name and "initial" not in name

    def cause_rank(self) -> int:
        """The least for what is likeliest a desync's cause: seeds, ids, exact values, floats."""
        if self.is_of_a_seed:
            return 0
        if self.rule != "changed":
            return 1
        return 3 if "delta" in self.details or isinstance(self.details.get("client"), float) else 2


def finding(rule: str, file: str, path: str, message: str, **details: Any) -> Finding:
    return Finding(rule, RULES[rule], file, path, message, details)


def finding_at(rule: str, file: str, path: Path, message: str, **details: Any) -> Finding:
    found = Finding(rule, RULES[rule], file, "", message, details, path)
    del found.path
    return found


def worded_later(
    rule: str, file: str, path: Path, word: Callable[[dict[str, Any]], str], details: dict[str, Any]
) -> Finding:
    """`word` may go to another process, and must not hold on to a snapshot."""
    found = Finding.__new__(Finding)
    found.rule, found.severity, found.file = rule, RULES[rule], file
    found.details, found.steps, found._word, found._group = details, path, word, ""
    return found


class Diagnosis(NamedTuple):
    """What kind of fault some findings show."""

    id: str
    amount: int
    message: str
    details: dict[str, object] | None = None
    file: str = ""  # the client's, among several
    roots: Sequence[Finding] = ()  # those that may be the fault itself, if it can tell


# Each can explain those after it, and the ones that are not named here.
_EXPLAINS = """frame-shift other-match local-handles several-ids never-matched arrives-late
    ids-shifted iteration-order"""


def causes_first(diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
    ranks = {name: at for at, name in enumerate(_EXPLAINS.split())}
    return sorted(diagnoses, key=lambda one: ranks.get(one.id, len(ranks)))


def unreadable(error: MbsnapError, file: str = "") -> Finding:
    return finding("unreadable", error.file or file, "", error.message)
