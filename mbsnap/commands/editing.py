"""edit, and convert --like."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from mbsnap import files
from mbsnap.commands.loading import edited, read_snapshot
from mbsnap.commands.settings import Settings
from mbsnap.commands.writing import Destination, write
from mbsnap.editing.by_hand import Request, plan_request
from mbsnap.editing.edits import Edits
from mbsnap.editing.merging import Merger
from mbsnap.editing.proof import read_back
from mbsnap.editing.values import Unfit
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, Report
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.snapshot import Snapshot
from mbsnap.validation.structure import check_structure
from mbsnap.values.canonical import plain, strict
from mbsnap.values.paths import printed

Plan = Callable[[Snapshot], tuple[Edits, list[Finding]]]


def edit_file(file: str, request: Request, to: Destination, settings: Settings) -> Report:
    to.require_free(file)
    data = files.read_file(file, settings.reading.max_size)
    snapshot = read_snapshot(file, settings, data)
    new, edits, findings = _apply(snapshot, partial(plan_request, request=request), data, settings)
    if target := to.target(file, new != data):
        prove = partial(read_back, snapshot, edits, settings.reading)
        write(new.__bytes__, prove, file, target, to, hash(data))
    facts = {"files_changed": int(new != data), "files_written": int(bool(target))}
    return Report("edit", [*findings, *snapshot.unread()], facts=facts, files=[file])


def written_like(file: str, original: str, settings: Settings) -> bytes:
    """The original's bytes, with the edits that make it equal to the file."""
    wanted = read_document(file, ReadOptions(max_size=settings.reading.max_size))
    data = files.read_file(original, settings.reading.max_size)

    def plan(snapshot: Snapshot) -> tuple[Edits, list[Finding]]:
        merger = Merger(snapshot, Edits(snapshot.document))
        merger.merge(snapshot.root, strict(snapshot.to_python()), strict(plain(wanted.value)))
        return merger.edits, []

    return _apply(read_snapshot(original, settings, data), plan, data, settings, blamed=file)[0]


def _apply(
    snapshot: Snapshot, plan: Plan, data: bytes, settings: Settings, blamed: str = ""
) -> tuple[bytes, Edits, list[Finding]]:
    """A file may have faults of its own, but an edit must add no value that the schema refuses."""
    try:
        edits, findings = plan(snapshot)
    except Unfit as error:
        raise MbsnapError(error.cause, blamed or snapshot.file, printed(error.path)) from None
    if not edits:
        return data, edits, findings
    data, after = edited(snapshot, edits, settings)
    if faults := _faults(after):
        known = Counter((one.member, one.message) for one in _faults(snapshot))
        for one in faults:
            known[one.member, one.message] -= 1
            if known[one.member, one.message] < 0:
                cause = f"{one.message}; nothing was written"
                raise MbsnapError(cause, blamed or snapshot.file, one.path)
    return data, edits, findings


def _faults(snapshot: Snapshot) -> list[Finding]:
    return [one for one in check_structure(snapshot) if one.rule == "schema"]
