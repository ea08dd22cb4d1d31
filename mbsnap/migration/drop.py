"""Removes the members and fragments that a user names."""

from collections.abc import Sequence
from dataclasses import replace

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.removal import remove_matching
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.formats.maker import Unfit
from mbsnap.schema.deltas import as_saved
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Pattern, printed


def plan_drops(snapshot: Snapshot, patterns: Sequence[Pattern]) -> tuple[Edits, list[Finding]]:
    if snapshot.source.is_save:  # paths name what the game would load
        snapshot = replace(snapshot, type=as_saved(snapshot.type))
    edits, counted = Edits(snapshot.document), CountedFindings(snapshot.file, by_fragment=True)
    merger, root = Merger(snapshot, edits), snapshot.root.group
    idle = [one for one in patterns if not remove_matching(merger, counted, root, one)]
    try:
        merger.finish()
    except Unfit as error:
        raise MbsnapError(error.cause, snapshot.file, printed(error.path)) from None
    notes = (
        finding("unused-drop", snapshot.file, "", f"--drop {one.text} matches nothing")
        for one in idle
    )
    return edits, [*counted.findings(), *notes]
