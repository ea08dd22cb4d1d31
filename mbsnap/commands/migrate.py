"""The migrate command: redirects, moves, drops and defaults, in as few passes as may be."""

import gc
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from mbsnap import files, shortcuts
from mbsnap.editing.edits import Edits
from mbsnap.editing.proof import read_back
from mbsnap.editing.splice import splice
from mbsnap.editing.writing import Destination, header_notes, write
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.formats.header_checksums import find_checksums, with_checksums
from mbsnap.inputs.loading import edited, plan_redirects, read_snapshot, with_root
from mbsnap.inputs.paths import Input
from mbsnap.massbattle.tasks import require_checkable
from mbsnap.migration.fill import Filler
from mbsnap.results.base import WriteResult
from mbsnap.schema.moves import Move
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.validation.structure import check_structure
from mbsnap.values.paths import Pattern

# These stand in for the changes that the file needs, so hiding them would make --check pass.
STRANDED = ("possible-rename", "possible-move")
# A file with one of these errors is left alone.
BLOCKING = ("schema", "damaged", "missing-id", "redirect-conflict", "move-conflict", *STRANDED)
# The notes that each tell of a change to the file.
_CHANGES = ("renamed", "relocated", "retyped", "dropped", "filled")
# A member or a fragment, by its name and with no wildcard.
_PLAIN_STEP = re.compile(r"\.\w+|\[_structType=\w+\]")


class _Stage(NamedTuple):
    """One step of rearranging a file: the redirects, one move, or the drops."""

    plan: Callable[[Snapshot], tuple[Edits, list[Finding]]]
    patterns: Sequence[Pattern]  # the paths that it looks at


class _Draft:
    """A file on its way to the new layout. Each pass replaces its bytes, which frees the old."""

    def __init__(self, file: str, settings: Settings) -> None:
        """Read a snapshot file as it is stored, to make the copy in memory that `migrate` changes.

        Also note its hash, and the game's own header and checksums. Writing needs those later, to
        tell what has changed and to renew the checksums.

        `settings` say how to read the file. They are kept for the later steps, which take the
        user's renames, moves and drops from them.
        """
        self.settings = settings
        self.data = files.read_file(file, settings.reading.max_size)
        self.snapshot = read_snapshot(file, settings, self.data, as_stored=True)
        self.pending = Edits(self.snapshot.document)  # planned, but not yet in the data
        self.old_digest = hash(self.data)
        self.old_header = self.snapshot.document.header
        self.checksums = find_checksums(self.snapshot.document, self.data)

    @property
    def is_changed(self) -> bool:
        """Return whether migrating has changed the file's bytes, or has planned edits that will.

        If not, the file is up to date: --check passes, and --in-place leaves it alone.
        """
        return bool(self.pending) or hash(self.data) != self.old_digest

    def apply_pending(self) -> None:
        """Make the edits planned so far in memory, and parse the result as the new snapshot.

        A step of the migration calls this when it must see what the earlier steps did. Nothing is
        written to disk.
        """
        self.data, self.snapshot = edited(self.snapshot, self.pending, self.settings)
        self.pending = Edits(self.snapshot.document)


def mirror(inputs: Sequence[Input], folder: str) -> list[str]:
    """Return the path to write for each input, when `migrate -o` names an output `folder`.

    Each keeps its path within the folder or glob that it came from. If two would then clash, all
    keep their paths from the folder that they share. Raise MbsnapError if there is none, or
    `folder` is a file.
    """
    names = [source.relative for source in inputs]
    if len(set(map(os.path.normcase, names))) < len(names):
        paths = [os.path.abspath(source.file) for source in inputs]
        try:
            common = os.path.commonpath(paths)
        except ValueError:
            cause = "files on different drives share a name; migrate them apart"
            raise MbsnapError(cause) from None
        names = [os.path.relpath(path, common) for path in paths]
    if os.path.isfile(folder):
        raise MbsnapError("with several inputs -o names a folder, and this is a file", folder)
    return [os.path.join(folder, name) for name in names]


def migrate_file(file: str, to: Destination, settings: Settings) -> WriteResult:
    """Bring an old snapshot file up to date with the game's types, and report the changes.

    Members are renamed, moved, dropped, retyped and filled in. `to` says where to write it, if at
    all. A file with an error that makes this unsafe, such as damage, is left alone, and the result
    then has only those errors.

    `settings` say how to read the file, and give the schema of today's types and the user's
    renames, moves and drops.
    """
    to.require_free(file)
    draft = _Draft(file, settings)
    findings = _rearrange(draft)
    if findings:
        gc.collect(0)  # the file as it was
    # A file whose types are unknown is refused, unless there is a --move or --drop to apply.
    if draft.snapshot.task_lists or settings.schema.root or not (settings.moves or settings.drops):
        require_checkable(draft.snapshot)
    faults = check_structure(draft.snapshot)
    if not _blocking(findings + faults):
        findings += _fill(draft)
    if blocking := _blocking(findings + faults):
        return WriteResult("migrate", blocking, [file], caveats=[], refused=1)
    findings += (fault for fault in faults if fault.rule == "unknown-type")

    is_changed = draft.is_changed
    if not is_changed:
        findings = [found for found in findings if found.rule not in _CHANGES]
    target = to.target(file, is_changed)
    # --check writes nothing, and turns each change into an error.
    if to.check:
        findings = [_as_needed(found) if found.rule in _CHANGES else found for found in findings]
    elif is_changed:
        findings += _write(draft, file, target, to)
    elif target:
        _write(draft, file, target, to)
    findings += draft.snapshot.unread()
    return WriteResult(
        "migrate", findings, [file], caveats=[], changed=int(is_changed), written=int(bool(target))
    )


def _rearrange(draft: _Draft) -> list[Finding]:
    """Rename, move and remove members in `draft`, an old snapshot that is being updated in memory.

    The user's --redirects, --move and --drop say which. Return the report's entries on what
    changed. It stops at the first conflict and reports that too, and the file is then left alone.
    """
    findings: list[Finding] = []
    for stage in _stages(draft.settings):
        edits, of_stage = _plan(stage, draft)
        findings += of_stage
        if _blocking(of_stage):
            break
        if draft.pending:
            draft.pending.absorb(edits)
        else:
            draft.pending = edits
    if draft.pending:
        draft.apply_pending()
    return findings


def _stages(settings: Settings) -> Iterator[_Stage]:
    """Yield the first steps in updating an old snapshot: renames, moves and removals.

    `settings` hold the user's --redirects, each --move, and --drop. These give one step each, with
    a function that plans its edits and the paths that it looks at. The file is validated only after
    them. Changes of type come later still, where they cannot fail on a member that is removed.
    """
    if settings.redirects:
        yield _Stage(partial(plan_redirects, settings=settings), patterns=())
    for position, move in enumerate(settings.moves):
        later = settings.moves[position + 1 :]
        yield _Stage(partial(_plan_move, move=move, later=later), patterns=move)
    if settings.drops:
        from mbsnap.migration.drop import plan_drops

        yield _Stage(partial(plan_drops, patterns=settings.drops), patterns=settings.drops)


def _plan_move(
    snapshot: Snapshot, move: Move, later: Sequence[Move]
) -> tuple[Edits, list[Finding]]:
    """Return the edits that move an old snapshot's values to a new path, with report entries.

    `move` is one --move FROM=TO, for a member that now lies elsewhere in the game's structs.
    Nothing is changed yet. `later` are the moves that `migrate` will make after this one.
    """
    from mbsnap.migration.move import plan_move

    return plan_move(with_root(snapshot), move=move, later=later)


def _plan(stage: _Stage, draft: _Draft) -> tuple[Edits, list[Finding]]:
    """Return the edits and report entries for one `stage` in updating an old snapshot.

    A stage renames, moves or removes members. `draft` is the file in memory, with earlier stages'
    edits that may still be pending. If those and the new edits could affect each other, the pending
    ones are applied first. Otherwise they can share one pass over the file, which saves time.
    """
    if not draft.pending:
        return stage.plan(draft.snapshot)
    if _are_apart(draft.pending, stage.patterns):
        edits, findings = stage.plan(draft.snapshot)
        # A struct or list that is copied as it stands would miss the pending edits inside it.
        changes_only_members = edits.changed_names() is not None
        if changes_only_members and not edits.takes_containers():
            return edits, findings
    draft.apply_pending()
    return stage.plan(draft.snapshot)


def _are_apart(edits: Edits, patterns: Sequence[Pattern]) -> bool:
    """Return whether these wildcard paths surely match the same values after the edits as before.

    If so, `migrate` can plan its next move or drop without first making the edits, and saves a pass
    over the file. In any doubt, the answer is False.
    """
    changed_names = edits.changed_names() if shortcuts.enabled else None
    if changed_names is None:
        return False
    steps = [step for pattern in patterns for step in pattern.steps if step != "[*]"]
    names = (step[1:].lower() for step in steps)  # without the dot
    return all(map(_PLAIN_STEP.fullmatch, steps)) and changed_names.isdisjoint(names)


def _fill(draft: _Draft) -> list[Finding]:
    """Convert members to their new types and add missing ones, in the file that is being migrated.

    `draft` is that file in memory. Return the report's entries on each change or obstacle. It may
    take several passes, and the last one's edits are left pending, to be made as the file is
    written.
    """
    findings: list[Finding] = []
    while True:
        filler = Filler(draft.snapshot, draft.settings.redirects)
        findings += filler.findings()
        draft.pending = filler.edits
        if filler.is_complete or _blocking(findings):
            return findings
        draft.apply_pending()


def _write(draft: _Draft, file: str, target: str | None, to: Destination) -> list[Finding]:
    """Write `draft`, the migrated copy of `file` in memory, to the path `target`.

    `to` has the user's --force, --backup and --in-place. With no target, the bytes are only read
    back, so that a dry run fails where a real one would. Return notes for the report on what became
    of any header that the game puts before the data.
    """
    if draft.checksums and draft.pending:  # they need the finished data
        draft.apply_pending()
    draft.data = with_checksums(draft.checksums, draft.snapshot.document, draft.data)
    written = write(
        produce=lambda: splice(draft.pending) if draft.pending else draft.data,
        prove=partial(read_back, draft.snapshot, draft.pending, draft.settings.reading),
        file=file,
        target=target,
        to=to,
        digest=draft.old_digest,
    )
    return header_notes(file, draft.old_header, written.header, draft.checksums)


def _blocking(findings: list[Finding]) -> list[Finding]:
    """Return the findings (reported faults) that make it unsafe for `migrate` to write a file.

    Such are damage, a value that the schema refuses, or conflicting renames. The file is then left
    alone.
    """
    return [found for found in findings if found.rule in BLOCKING]


def _as_needed(change: Finding) -> Finding:
    """Turn a report's note of a change, such as a rename, into an error that the file needs it.

    `migrate --check` writes nothing, and must fail for a file that is out of date.
    """
    message = f"needs `mbsnap migrate`: {change.message}"
    return finding_at("needs-migration", change.file, change.steps, message, **change.details)
