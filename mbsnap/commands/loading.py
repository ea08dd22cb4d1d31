"""From a file name to a snapshot."""

from dataclasses import replace

from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.findings import Finding
from mbsnap.formats.detect import read_document
from mbsnap.massbattle.tasks import bind
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN


def read_snapshot(file: str, settings: Settings, data: bytes | None = None) -> Snapshot:
    return bind(read_document(file, settings.reading, data), settings.schema, settings.tasks)


def open_snapshot(
    file: str, settings: Settings, data: bytes | None = None, lazy_from: int | None = None
) -> Snapshot:
    """The snapshot as it would be after the redirects. A lazy one is checked as it is used."""
    if settings.redirects:
        data = read_file(file, settings.reading.max_size) if data is None else data
        data, findings = redirected(file, settings, data)
        for conflict in (one for one in findings if one.rule == "redirect-conflict"):
            raise RedirectConflict(conflict.message, file, conflict.path)
    reading = replace(settings.reading, lazy_from=lazy_from)
    return bind(read_document(file, reading, data), settings.schema, settings.tasks)


class RedirectConflict(MbsnapError):
    """The file can be read, but not with these redirects."""


def redirected(file: str, settings: Settings, data: bytes) -> tuple[bytes, list[Finding]]:
    if not settings.redirects:
        return data, []
    from mbsnap.editing.splice import splice
    from mbsnap.migration.proof import read_back
    from mbsnap.migration.rename import plan_renames

    snapshot = read_snapshot(file, settings, data)
    if settings.schema.root and snapshot.type is OPEN:  # each of its members may have an old name
        snapshot = replace(snapshot, type=settings.schema.root)
    edits, findings = plan_renames(snapshot, settings.redirects)
    if conflicts := [one for one in findings if one.rule == "redirect-conflict"]:
        return data, conflicts
    if edits:
        read_back(snapshot, edits, settings.reading, file, data := splice(edits))
    return data, findings
