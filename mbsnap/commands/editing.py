"""edit, and convert --like."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from mbsnap import files
from mbsnap.commands.loading import edited, read_snapshot
from mbsnap.commands.settings import Settings
from mbsnap.commands.writing import Destination, resized, write
from mbsnap.editing.by_hand import Plan, Request
from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.proof import read_back
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.formats.maker import Unfit
from mbsnap.results import WriteResult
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
    new, after = _apply(snapshot, plan.edits, data, settings, file)
    if target := to.target(file, new != data):
        prove = partial(read_back, snapshot, plan.edits, settings.reading)
        write(new.__bytes__, prove, file, target, to, hash(data))
    notes = [*plan.findings(after), *resized(file, snapshot.document.header, after.document.header)]
    findings = [*notes, *snapshot.unread()]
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
    new, after = _apply(snapshot, merger.edits, data, settings, file)
    return new, snapshot.document.header.changes(after.document.header)


@contextmanager
def _blaming(file: str) -> Iterator[None]:
    try:
        yield
    except Unfit as error:
        raise MbsnapError(error.cause, file, printed(error.path)) from None


def _apply(
    snapshot: Snapshot, edits: Edits, data: bytes, settings: Settings, blamed: str
) -> tuple[bytes, Snapshot]:
    """A file may have faults of its own, but an edit must add no value that the schema refuses."""
    if not edits:
        return data, snapshot
    data, after = edited(snapshot, edits, settings, as_stored=False)
    if faults := _faults(after):
        known = Counter((one.member, one.message) for one in _faults(snapshot))
        for one in faults:
            known[one.member, one.message] -= 1
            if known[one.member, one.message] < 0:
                raise MbsnapError(f"{one.message}; nothing was written", blamed, one.path)
    return data, after


def _faults(snapshot: Snapshot) -> list[Finding]:
    return [one for one in check_structure(snapshot) if one.rule == "schema"]
