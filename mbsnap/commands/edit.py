"""edit, and convert --like."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mbsnap import files
from mbsnap.commands.writing import Destination, header_notes, write
from mbsnap.editing.by_hand import Plan, Request
from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.proof import read_back
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.formats.header_checksums import find_checksums, with_checksums
from mbsnap.formats.maker import Unfit
from mbsnap.inputs.loading import edited, read_snapshot
from mbsnap.results.base import WriteResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.validation.structure import check_structure
from mbsnap.values.canonical import plain, strict
from mbsnap.values.paths import printed


def edit_file(file: str, request: Request, to: Destination, settings: Settings) -> WriteResult:
    to.require_free(file)
    data = files.read_file(file, settings.reading.max_size)
    snapshot = read_snapshot(file, settings, data)
    with _blaming(file):
        plan = Plan(snapshot, request)
    new, after, notes = _apply(snapshot, plan.edits, data, settings, file)
    if target := to.target(file, new != data):
        prove = partial(read_back, snapshot, plan.edits, settings.reading)
        write(new.__bytes__, prove, file, target, to, hash(data))
    findings = [*plan.findings(after), *notes, *snapshot.unread()]
    return WriteResult(
        "edit", findings, [file], changed=int(new != data), written=int(bool(target))
    )


def written_like(file: str, original: str, settings: Settings) -> tuple[bytes, list[str]]:
    """The original's bytes, with the edits that make it equal to the file; and any notes."""
    wanted = read_document(file, ReadOptions(max_size=settings.reading.max_size))
    data = files.read_file(original, settings.reading.max_size)
    snapshot = read_snapshot(original, settings, data)
    merger = Merger(snapshot, Edits(snapshot.document))
    with _blaming(file):
        merger.merge(snapshot.root, strict(snapshot.to_python()), strict(plain(wanted.value)))
    new, _, notes = _apply(snapshot, merger.edits, data, settings, file)
    return new, [note.message for note in notes]


@contextmanager
def _blaming(file: str) -> Iterator[None]:
    try:
        yield
    except Unfit as error:
        raise MbsnapError(error.cause, file, printed(error.path)) from None


def _apply(
    snapshot: Snapshot, edits: Edits, data: bytes, settings: Settings, blamed: str
) -> tuple[bytes, Snapshot, list[Finding]]:
    """Return the new data, what it reads back as, and any notes on the game's own header."""
    if not edits:
        return data, snapshot, []
    new, after = edited(snapshot, edits, settings, as_stored=False)
    _refuse_new_faults(snapshot, after, blamed)
    checksums = find_checksums(snapshot.document, data)
    new = with_checksums(checksums, after.document, new)
    if new == data:
        return data, after, []
    notes = header_notes(snapshot.file, snapshot.document.header, after.document.header, checksums)
    return new, after, notes


def _refuse_new_faults(before: Snapshot, after: Snapshot, blamed: str) -> None:
    """A file may have faults of its own, but an edit must add no value that the schema refuses."""
    faults = _faults(after)
    if not faults:
        return
    known = Counter(map(_identity, _faults(before)))
    for fault in faults:
        known[_identity(fault)] -= 1
        if known[_identity(fault)] < 0:
            raise MbsnapError(f"{fault.message}; nothing was written", blamed, fault.path)


def _identity(fault: Finding) -> tuple[str, str, str]:
    """Return what stays the same of a fault that an edit has not touched."""
    return fault.rule, fault.member, repr(fault.details.get("found"))


def _faults(snapshot: Snapshot) -> list[Finding]:
    return [one for one in check_structure(snapshot) if one.rule == "schema"]
