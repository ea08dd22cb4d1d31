"""The one result that every command yields and every output format renders."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]

_RULE_IDS: dict[Severity, str] = {
    "error": """unreadable schema missing-id non-finite duplicate-task duplicate-agent
        shell-has-agents shell-executor-missing shell-cycle origin-not-shell origin-wrong-executor
        changed only-on-client only-on-server moved needs-migration redirect-conflict
        task-lost binding-lost latch-reset merge-lost state-reset
        player-lost player-not-restored player-ambiguous
        member-removed member-retyped enum-changed default-changed stale-schema""",
    "warning": """missing-member unknown-member unset-agent agent-in-two-tasks shell-chain
        merge-on-chase goal-index path-index chase-without-target negative-timer
        reordered locations-refilled pie-prefix lossy-input trailer-differs frame-missing
        possible-rename""",
    "note": "filled renamed unused-ignore member-added undefined-type unknown-default",
}
RULES: dict[str, Severity] = {
    rule: severity for severity, rules in _RULE_IDS.items() for rule in rules.split()
}


@dataclass(slots=True)
class Finding:
    """One fault. `details` holds the report's further keys, such as client, server and count."""

    rule: str
    severity: Severity
    file: str
    path: str
    message: str
    details: dict[str, Any] = field(default_factory=dict)


def finding(rule: str, file: str, path: str, message: str, **details: Any) -> Finding:
    return Finding(rule, RULES[rule], file, path, message, details)


@dataclass
class Report:
    """What a command found. `facts` are the keys that it adds to the summary."""

    command: str
    findings: list[Finding] = field(default_factory=list)
    hidden: int = 0
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def summary(self) -> dict[str, Any]:
        counts = Counter(item.severity for item in self.findings)
        totals = {f"{severity}s": counts[severity] for severity in _RULE_IDS}
        return {**totals, "hidden": self.hidden, **self.facts}

    @property
    def ok(self) -> bool:
        """True when no finding is an error."""
        return all(item.severity != "error" for item in self.findings)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
