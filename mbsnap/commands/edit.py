"""The edit command: changes or removes values, and leaves every other byte as it is."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from mbsnap import files
from mbsnap.editing.by_hand import EditPlan, EditRequest
from mbsnap.editing.edits import Edits
from mbsnap.editing.proof import read_back
from mbsnap.editing.writing import Destination, header_notes, write
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.header_checksums import find_checksums, with_checksums
from mbsnap.formats.maker import Unfit
from mbsnap.inputs.loading import edited, read_snapshot
from mbsnap.results.base import WriteResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.validation.structure import check_structure
from mbsnap.values.paths import printed


class Changed(NamedTuple):
    """A file after its edits."""

    data: bytes
    snapshot: Snapshot  # what the data reads back as
    notes: list[Finding]  # on the game's own header


def edit_file(file: str, request: EditRequest, to: Destination, settings: Settings) -> WriteResult:
    """Make the requested edits to a file, write it to its destination, and return what changed."""
    to.require_free(file)
    data = files.read_file(file, settings.reading.max_size)
    snapshot = read_snapshot(file, settings, data)
    with blaming(file):
        plan = EditPlan(snapshot, request)
    new = apply_edits(snapshot, plan.edits, data, settings, blamed=file)
    is_changed = new.data != data
    target = to.target(file, is_changed)
    if target:
        prove = partial(read_back, snapshot, plan.edits, settings.reading)
        write(lambda: new.data, prove, file=file, target=target, to=to, digest=hash(data))
    findings = [*plan.findings(new.snapshot), *new.notes, *snapshot.unread()]
    return WriteResult("edit", findings, [file], changed=int(is_changed), written=int(bool(target)))


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Turn an error for a value that does not fit its place into one that names `file`."""
    try:
        yield
    except Unfit as error:
        raise MbsnapError(error.cause, file, printed(error.path)) from None


def apply_edits(
    snapshot: Snapshot, edits: Edits, data: bytes, settings: Settings, blamed: str
) -> Changed:
    """Return a snapshot's file, whose bytes are `data`, with the edits made. Nothing is written.

    If they add a value that the schema refuses, raise an MbsnapError that names the file `blamed`.
    """
    if not edits:
        return Changed(data, snapshot, notes=[])
    new, after = edited(snapshot, edits, settings, as_stored=False)
    _refuse_new_faults(snapshot, after, blamed)
    checksums = find_checksums(snapshot.document, data)
    new = with_checksums(checksums, after.document, new)
    if new == data:
        return Changed(data, after, notes=[])
    notes = header_notes(snapshot.file, snapshot.document.header, after.document.header, checksums)
    return Changed(new, after, notes)


def _refuse_new_faults(before: Snapshot, after: Snapshot, blamed: str) -> None:
    """Raise an MbsnapError for the file `blamed` if an edit added a value that the schema refuses.

    The faults that the snapshot had before the edit may stay.
    """
    faults = _schema_faults(after)
    if not faults:
        return
    known = Counter(map(_identity, _schema_faults(before)))
    for fault in faults:
        known[_identity(fault)] -= 1
        if known[_identity(fault)] < 0:
            raise MbsnapError(f"{fault.message}; nothing was written", blamed, fault.path)


def _identity(fault: Finding) -> tuple[str, str, str]:
    """Return what stays the same of a fault that an edit has not touched, even if it has moved."""
    return fault.rule, fault.member, repr(fault.details.get("found"))


def _schema_faults(snapshot: Snapshot) -> list[Finding]:
    """Return the findings for the values in a snapshot that its schema refuses."""
    return [found for found in check_structure(snapshot) if found.rule == "schema"]
