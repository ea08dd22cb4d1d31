"""Removes the members and fragments that a user names.

With --drop "Units[*].Timer":

    before  {"Units": [{"Hp": 5, "Timer": 0.2}]}
    after   {"Units": [{"Hp": 5}]}

A member that the schema declares is kept. A drop in the config applies to every file, so it would
otherwise replace the value of a current file with the default.
"""

from collections.abc import Sequence
from dataclasses import replace

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.removal import parts_named, remove_matching
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.formats.maker import Unfit
from mbsnap.schema.deltas import as_saved
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Pattern, printed
from mbsnap.values.places import Group
from mbsnap.values.selection import holders


def plan_drops(snapshot: Snapshot, patterns: Sequence[Pattern]) -> tuple[Edits, list[Finding]]:
    """Return the edits that remove from `snapshot` what the user drops, and notes on them.

    `patterns` are the paths given to `migrate --drop`. A member that the schema declares is kept,
    so that a current file loses nothing. A path that removes nothing gets an `unused-drop` note.
    """
    # A save game holds maps and sets as changes to their defaults. Paths must name what the game
    # would load, so the type is given those defaults.
    if snapshot.source.is_save:
        snapshot = replace(snapshot, type=as_saved(snapshot.type))
    edits = Edits(snapshot.document)
    counted = CountedFindings(snapshot.file, by_fragment=True)
    merger, root = Merger(snapshot, edits), snapshot.root.group
    unused = []
    for pattern in patterns:
        if not remove_matching(merger, counted, root, pattern, keep=snapshot.schema.saves):
            message = _why_unused(root, pattern)
            unused.append(finding("unused-drop", snapshot.file, "", message, pattern=pattern.text))
    try:
        merger.finish()
    except Unfit as error:
        raise MbsnapError(error.cause, snapshot.file, printed(error.path)) from None
    return edits, [*counted.findings(), *unused]


def _why_unused(root: Group, pattern: Pattern) -> str:
    """Return the message that says why --drop of the path `pattern` removed nothing.

    Either it matches nothing below `root`, the top of the file, or it matches only members that the
    schema still declares, which are kept.
    """
    *steps_to_holder, last_step = pattern.steps
    if any(parts_named(holder, last_step) for holder in holders(root, steps_to_holder)):
        return (
            f"--drop {pattern.text} matches only what the schema declares, which is kept; "
            "to remove it anyway, use `mbsnap edit --remove`"
        )
    return f"--drop {pattern.text} matches nothing"
