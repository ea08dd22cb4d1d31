"""From a file name to a snapshot."""

from dataclasses import replace
from typing import TYPE_CHECKING

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import Document, Wrapper
from mbsnap.massbattle.tasks import bind
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN

if TYPE_CHECKING:
    from mbsnap.editing.edits import Edits


def _read(
    file: str, settings: Settings, data: bytes | None, lazy_from: int | None = None
) -> Document:
    reading = (
        settings.reading if lazy_from is None else replace(settings.reading, lazy_from=lazy_from)
    )
    if ".mbrec" in file.lower():
        from mbsnap.recordings.frame_paths import moment_at
        from mbsnap.recordings.whole_frames import as_msgpack

        if data is None and (found := moment_at(file, reading.max_size)):
            document = read_document(
                file, replace(reading, offset=0), as_msgpack(*found, settings.schema)
            )
            document.wrappers.append(Wrapper("a recording", bytes))
            return document
    return read_document(file, reading, data)


def read_snapshot(
    file: str, settings: Settings, data: bytes | None = None, as_stored: bool = False
) -> Snapshot:
    document = _read(file, settings, data)
    return bind(document, settings.schema, settings.tasks, as_stored)


def open_snapshot(
    file: str, settings: Settings, data: bytes | None = None, lazy_from: int | None = None
) -> Snapshot:
    """The snapshot as it would be after the redirects. A lazy one is checked as it is used."""
    if not settings.redirects:
        return bind(_read(file, settings, data, lazy_from), settings.schema, settings.tasks)
    snapshot = read_snapshot(file, settings, data, as_stored=True)
    edits, findings = plan_redirects(snapshot, settings)
    for conflict in (one for one in findings if one.rule == "redirect-conflict"):
        raise RedirectConflict(conflict.message, file, conflict.path)
    if edits:
        snapshot = edited(snapshot, edits, settings, as_stored=False)[1]
        snapshot.document.check()
    elif snapshot.source.is_save:
        snapshot = bind(snapshot.document, settings.schema, settings.tasks)
    return snapshot


class RedirectConflict(MbsnapError):
    """The file can be read, but not with these redirects."""


def with_root(snapshot: Snapshot) -> Snapshot:
    """With the schema's root even if they share no member, as each may be renamed or moved."""
    root = snapshot.schema.root
    return replace(snapshot, type=root) if root and snapshot.type is OPEN else snapshot


def plan_redirects(snapshot: Snapshot, settings: Settings) -> tuple["Edits", list[Finding]]:
    from mbsnap.migration.rename import plan_renames

    assert settings.redirects
    return plan_renames(with_root(snapshot), settings.redirects)


def edited(
    snapshot: Snapshot, edits: "Edits", settings: Settings, as_stored: bool = True
) -> tuple[bytes, Snapshot]:
    """The file's new bytes, and what they have been read back as."""
    from mbsnap.editing.equal_keys import refuse_equal_keys
    from mbsnap.editing.proof import read_back
    from mbsnap.editing.splice import splice

    document = read_back(snapshot, edits, settings.reading, snapshot.file, data := splice(edits))
    try:
        after = bind(document, settings.schema, settings.tasks, as_stored)
    except MbsnapError:  # the array that --tasks names is gone
        after = bind(document, settings.schema, None, as_stored)
    refuse_equal_keys(snapshot, after)
    return data, after
