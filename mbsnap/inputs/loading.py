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
    """Return the document in a file, or in a recording's frame such as Server.mbrec@112.

    `data` is the file's bytes, if they have been read. A payload of `lazy_from` bytes or more is
    checked only where it is looked at.
    """
    reading = (
        settings.reading if lazy_from is None else replace(settings.reading, lazy_from=lazy_from)
    )
    if ".mbrec" in file.lower():
        from mbsnap.recordings.columns import read_frame
        from mbsnap.recordings.frame_paths import moment_at
        from mbsnap.recordings.whole_frames import as_msgpack

        if data is None and (moment := moment_at(file, reading.max_size)):
            data = as_msgpack(read_frame(moment), moment.recording, settings.schema)
            document = read_document(file, replace(reading, offset=0), data)
            document.wrappers.append(Wrapper("a recording", bytes))
            return document
    return read_document(file, reading, data)


def read_snapshot(
    file: str, settings: Settings, data: bytes | None = None, as_stored: bool = False
) -> Snapshot:
    """Return the snapshot in a file, with no redirects applied. `data` is its bytes, if at hand.

    A save stores maps and sets as changes to their defaults, and `as_stored` leaves them so.
    """
    document = _read(file, settings, data)
    return bind(document, settings.schema, settings.tasks, as_stored)


def open_snapshot(
    file: str,
    settings: Settings,
    data: bytes | None = None,
    lazy_from: int | None = None,
    all_text: bytes | None = None,
) -> Snapshot:
    """Return the snapshot in a file, as it would be after the user's redirects.

    `data` is the file's bytes, if they have been read. Without redirects, a payload of `lazy_from`
    bytes or more is checked only where it is looked at. A caller that has made the data itself may
    give `all_text`, each name and text in it, so that no search for a name must read the rest.
    """
    if not settings.redirects:
        document = _read(file, settings, data, lazy_from)
        document.source.all_text = all_text
        return bind(document, settings.schema, settings.tasks)
    snapshot = read_snapshot(file, settings, data, as_stored=True)
    edits, findings = plan_redirects(snapshot, settings)
    for found in findings:
        if found.rule == "redirect-conflict":
            raise RedirectConflict(found.message, file, found.path)
    if edits:
        _, snapshot = edited(snapshot, edits, settings, as_stored=False)
        snapshot.document.check()
    elif snapshot.source.is_save:  # whose maps and sets are still as it stores them
        snapshot = bind(snapshot.document, settings.schema, settings.tasks)
    return snapshot


class RedirectConflict(MbsnapError):
    """The file can be read, but not with these redirects."""


def with_root(snapshot: Snapshot) -> Snapshot:
    """Return the snapshot with the schema's root as its type, if it has no type yet.

    The two may share no member until the redirects and moves have been made.
    """
    root = snapshot.schema.root
    return replace(snapshot, type=root) if root and snapshot.type is OPEN else snapshot


def plan_redirects(snapshot: Snapshot, settings: Settings) -> tuple["Edits", list[Finding]]:
    """Return the edits that the settings' redirects ask of a snapshot, and findings on them."""
    from mbsnap.migration.rename import plan_renames  # most runs have no use for it

    assert settings.redirects
    return plan_renames(with_root(snapshot), settings.redirects)


def edited(
    snapshot: Snapshot, edits: "Edits", settings: Settings, as_stored: bool = True
) -> tuple[bytes, Snapshot]:
    """Return a snapshot's bytes with the edits made, and the snapshot that they read back as.

    Nothing is written. `as_stored` leaves a save's maps and sets as changes to their defaults.
    """
    # Most runs edit nothing, and so do not import these.
    from mbsnap.editing.equal_keys import refuse_equal_keys
    from mbsnap.editing.proof import read_back
    from mbsnap.editing.splice import splice

    data = splice(edits)
    document = read_back(snapshot, edits, settings.reading, snapshot.file, data)
    try:
        after = bind(document, settings.schema, settings.tasks, as_stored)
    except MbsnapError:  # the array that --tasks names is gone
        after = bind(document, settings.schema, None, as_stored)
    refuse_equal_keys(snapshot, after)
    return data, after
