"""The migrate command: redirects, moves, drops and defaults, in as few passes as may be."""

import gc
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from mbsnap import files, shortcuts
from mbsnap.commands.writing import Destination, header_notes, write
from mbsnap.editing.edits import Edits
from mbsnap.editing.proof import read_back
from mbsnap.editing.splice import splice
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.formats.header_checksums import find_checksums, with_checksums
from mbsnap.inputs.loading import edited, plan_redirects, read_snapshot, with_root
from mbsnap.inputs.paths import Input
from mbsnap.massbattle.tasks import require_checkable
from mbsnap.migration.fill import Filler
from mbsnap.results.base import WriteResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.validation.structure import check_structure
from mbsnap.values.paths import Pattern

# These stand in for the changes that the file needs, so hiding them would make --check pass.
STRANDED = ("possible-rename", "possible-move")
# A file with one of these errors is left alone.
BLOCKING = ("schema", "damaged", "missing-id", "redirect-conflict", "move-conflict", *STRANDED)
_CHANGES = ("renamed", "relocated", "retyped", "dropped", "filled")
_PLAIN_STEP = re.compile(r"\.\w+|\[_structType=\w+\]").fullmatch

Stage = Callable[[Snapshot], tuple[Edits, list[Finding]]]


def mirror(inputs: Sequence[Input], folder: str) -> list[str]:
    """Each input's place in the output folder. Files that share a name keep their folders."""
    names = [one.relative for one in inputs]
    if len(set(map(os.path.normcase, names))) < len(names):
        paths = [os.path.abspath(one.file) for one in inputs]
        try:
            names = [os.path.relpath(path, os.path.commonpath(paths)) for path in paths]
        except ValueError:
            raise MbsnapError(
                "files on different drives share a name; migrate them apart"
            ) from None
    if os.path.isfile(folder):
        raise MbsnapError("with several inputs -o names a folder, and this is a file", folder)
    return [os.path.join(folder, name) for name in names]


def migrate_file(file: str, to: Destination, settings: Settings) -> WriteResult:
    to.require_free(file)
    data = files.read_file(file, settings.reading.max_size)
    digest, snapshot = hash(data), read_snapshot(file, settings, data, as_stored=True)
    header, checksums = snapshot.document.header, find_checksums(snapshot.document, data)
    data, snapshot, findings = _rearranged(data, snapshot, settings)
    if findings:
        gc.collect(0)  # the file as it was
    if snapshot.task_lists or settings.schema.root or not (settings.moves or settings.drops):
        require_checkable(snapshot)
    faults = check_structure(snapshot)
    while not _blocking(findings + faults):
        filler = Filler(snapshot, settings.redirects)
        findings += filler.findings()
        if filler.is_complete or _blocking(findings):
            break
        data, snapshot = edited(snapshot, filler.edits, settings)
    if blocking := _blocking(findings + faults):
        return WriteResult("migrate", blocking, [file], caveats=[], refused=1)
    findings += (one for one in faults if one.rule == "unknown-type")
    edits = filler.edits
    changed = bool(edits) or hash(data) != digest
    if not changed:
        findings = [found for found in findings if found.rule not in _CHANGES]
    target = to.target(file, changed)
    if not to.check and (changed or target):
        if checksums and edits:  # they need the finished data
            data, snapshot = edited(snapshot, edits, settings)
            edits = Edits(snapshot.document)
        data = with_checksums(checksums, snapshot.document, data)
        produce = partial(splice, edits) if edits else data.__bytes__
        prove = partial(read_back, snapshot, edits, settings.reading)
        written = write(produce, prove, file, target, to, digest)
        if changed:
            findings += header_notes(file, header, written.header, checksums)
    if to.check:
        findings = [_needed(one) if one.rule in _CHANGES else one for one in findings]
    findings += snapshot.unread()
    return WriteResult(
        "migrate", findings, [file], caveats=[], changed=int(changed), written=int(bool(target))
    )


def _rearranged(
    data: bytes, snapshot: Snapshot, settings: Settings
) -> tuple[bytes, Snapshot, list[Finding]]:
    """After the redirects, moves and drops, or as many as went without a conflict."""
    findings: list[Finding] = []
    pending = Edits(snapshot.document)
    for stage, patterns in _stages(settings):
        edits, found = (
            stage(snapshot) if not pending or _are_apart(pending, patterns) else (None, [])
        )
        if pending and (edits is None or edits.changed_names() is None or edits.takes_containers()):
            data, snapshot = edited(snapshot, pending, settings)
            pending, (edits, found) = Edits(snapshot.document), stage(snapshot)
        assert edits is not None
        findings += found
        if _blocking(found):
            break
        if pending:
            pending.absorb(edits)
        else:
            pending = edits
    if pending:
        data, snapshot = edited(snapshot, pending, settings)
    return data, snapshot, findings


def _stages(settings: Settings) -> Iterator[tuple[Stage, Sequence[Pattern]]]:
    """Those before the file is validated. Retyping comes last, where it cannot fail on a drop."""
    if settings.redirects:
        yield partial(plan_redirects, settings=settings), ()
    for at, move in enumerate(settings.moves):
        from mbsnap.migration.move import plan_move

        plan = partial(plan_move, move=move, later=settings.moves[at + 1 :])
        yield (lambda snapshot: plan(with_root(snapshot))), move  # noqa: B023
    if settings.drops:
        from mbsnap.migration.drop import plan_drops

        yield partial(plan_drops, patterns=settings.drops), settings.drops


def _are_apart(edits: Edits, patterns: Sequence[Pattern]) -> bool:
    """Whether the patterns match the same before the edits as after, so that one pass does both."""
    names = edits.changed_names() if shortcuts.enabled else None
    steps = [step for pattern in patterns for step in pattern.steps if step != "[*]"]
    is_plain = all(_PLAIN_STEP(step) for step in steps)
    return is_plain and names is not None and names.isdisjoint(step[1:].lower() for step in steps)


def _blocking(findings: list[Finding]) -> list[Finding]:
    return [one for one in findings if one.rule in BLOCKING]


def _needed(change: Finding) -> Finding:
    message = f"needs `mbsnap migrate`: {change.message}"
    return finding_at("needs-migration", change.file, change.steps, message, **change.details)
