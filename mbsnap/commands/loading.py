"""From a file name to a snapshot."""

from dataclasses import replace

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.findings import Finding
from mbsnap.formats.detect import read_document
from mbsnap.massbattle.tasks import bind
from mbsnap.schema.model import OPEN
from mbsnap.snapshot import Snapshot


def read_snapshot(
    file: str, settings: Settings, data: bytes | None = None, spans: bool = False
) -> Snapshot:
    document = read_document(file, replace(settings.reading, spans=spans), data)
    return bind(document, settings.schema, settings.tasks)


def open_snapshot(file: str, settings: Settings, data: bytes | None = None) -> Snapshot:
    """The snapshot as it would be after the redirects."""
    if not settings.redirects:
        return read_snapshot(file, settings, data)
    data = read_file(file, settings.reading.max_size) if data is None else data
    data, findings = redirected(file, settings, data)
    for conflict in (one for one in findings if one.rule == "redirect-conflict"):
        raise RedirectConflict(conflict.message, file, conflict.path)
    return read_snapshot(file, settings, data)


class RedirectConflict(MbsnapError):
    """The file can be read, but not with these redirects."""


def redirected(file: str, settings: Settings, data: bytes) -> tuple[bytes, list[Finding]]:
    from mbsnap.formats.splice import splice
    from mbsnap.migration.readback import ReadBack
    from mbsnap.migration.rename import Renamer

    if not settings.redirects:
        return data, []
    # A rename depends on each record's values, which a table's sample cannot stand for.
    document = read_document(file, replace(settings.reading, spans=True, tables=False), data)
    snapshot = bind(document, settings.schema, settings.tasks)
    if settings.schema.root and snapshot.type is OPEN:  # each of its members may have an old name
        snapshot.type = settings.schema.root
    edits, findings = Renamer(snapshot, settings.redirects).plan()
    if conflicts := [one for one in findings if one.rule == "redirect-conflict"]:
        return data, conflicts
    if edits:
        data = splice(document, edits)
        ReadBack(document).check(read_document(file, settings.reading, data), edits)
    return data, findings
