"""What each of the plugin's rules yields."""

from typing import NamedTuple

from mbsnap.findings import Finding, finding_at
from mbsnap.values.paths import Path


class Breach(NamedTuple):
    """A place where task records break a rule: a finding that does not yet know its file."""

    rule: str
    path: Path
    message: str
    evidence: dict[str, object] | None = None  # what identifies the fault, beyond its path
    records: int = 1  # how many records share the fault, of which the path names the first

    def as_finding(self, file: str) -> Finding:
        """Return this broken rule as an entry for the validation report, about the named file.

        `evidence` has facts that identify the fault beyond its path, such as {"value": 7} for a bad
        id. `records` is how many structs have the same fault, and becomes the entry's count.
        """
        details: dict[str, object] = {}
        if self.evidence:
            details["evidence"] = self.evidence
        if self.records > 1:
            details["count"] = self.records
        return finding_at(self.rule, file, self.path, self.message, **details)
