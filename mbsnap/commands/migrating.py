"""migrate."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

from mbsnap import files
from mbsnap.commands.inputs import Input
from mbsnap.commands.loading import read_snapshot, redirected
from mbsnap.commands.settings import Settings
from mbsnap.editing.splice import splice
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, Report, finding_at
from mbsnap.massbattle.tasks import require_checkable, share_package
from mbsnap.migration.fill import plan_defaults
from mbsnap.migration.proof import read_back
from mbsnap.validation.structure import check_structure

BLOCKING = ("schema", "missing-id", "redirect-conflict")


@dataclass(frozen=True)
class Destination:
    """Where a migrated file goes. With no output and not in place, nowhere."""

    output: str | None = None
    in_place: bool = False
    force: bool = False
    backup: bool = False
    check: bool = False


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


def migrate_file(file: str, to: Destination, settings: Settings) -> Report:
    if file == files.STDIN and to.in_place:
        raise MbsnapError("standard input cannot be migrated in place; use -o", file)
    if to.output and not to.force:
        files.refuse_overwrite(to.output)
    data = files.read_file(file, settings.reading.max_size)
    digest = hash(data)
    data, findings = redirected(file, settings, data)
    renamed = any(one.rule == "renamed" for one in findings)
    snapshot = read_snapshot(file, settings, data)
    require_checkable(snapshot)
    faults = check_structure(snapshot)
    if blocking := [one for one in findings + faults if one.rule in BLOCKING]:
        facts = {"files_changed": 0, "files_written": 0, "files_refused": 1}
        return Report("migrate", blocking, facts=facts, files=[file])
    share_package(snapshot)
    edits, filled = plan_defaults(snapshot)
    findings += [*filled, *snapshot.unread()]
    changed = renamed or bool(edits)
    target = file if to.in_place and changed else to.output
    if not to.check and (changed or target):
        produce = partial(splice, edits) if edits else data.__bytes__
        _write(
            produce, partial(read_back, snapshot, edits, settings.reading), file, target, to, digest
        )
    if to.check:
        findings = [_needed(one) if one.rule in ("filled", "renamed") else one for one in findings]
    facts = {"files_changed": int(changed), "files_written": int(bool(target)), "files_refused": 0}
    return Report("migrate", findings, facts=facts, files=[file])


def _write(
    produce: Callable[[], bytes],
    prove: Callable[..., None],
    file: str,
    target: str | None,
    to: Destination,
    digest: int,
) -> None:
    """With no target, do all but the writing, so that a dry run fails where a real one would."""
    if target is None or files.is_device(target):
        prove(file, data := produce())
        if target:
            files.write_file(target, data)
        return
    with files.staged(target, produce(), like=file) as (temporary, commit):
        prove(temporary)
        backup: AbstractContextManager[None] = nullcontext()
        if to.in_place:
            original = files.read_file(file, sys.maxsize - 1)
            if hash(original) != digest:
                raise MbsnapError("something else changed it meanwhile; run migrate again", file)
            if to.backup:
                backup = files.backed_up(file, original)
        elif not to.force:
            files.refuse_overwrite(target)
        with backup:
            commit()


def _needed(change: Finding) -> Finding:
    message = f"needs `mbsnap migrate`: {change.message}"
    return finding_at("needs-migration", change.file, change.steps, message, **change.details)
