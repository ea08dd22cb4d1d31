"""Removes the members and fragments that a user names."""

from collections.abc import Sequence

from mbsnap.editing.edits import Edits
from mbsnap.editing.removal import remove_matching
from mbsnap.findings import Finding, finding
from mbsnap.snapshot import Snapshot
from mbsnap.tally import Tally
from mbsnap.values.paths import Pattern


def plan_drops(snapshot: Snapshot, patterns: Sequence[Pattern]) -> tuple[Edits, list[Finding]]:
    edits, tally = Edits(snapshot.document), Tally(snapshot.file, by_fragment=True)
    idle = [one for one in patterns if not remove_matching(edits, tally, snapshot.root.group, one)]
    notes = (
        finding("unused-drop", snapshot.file, "", f"--drop {one.text} matches nothing")
        for one in idle
    )
    return edits, [*tally.findings(), *notes]
