"""Reads edited data back, before it replaces anything."""

from dataclasses import replace

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.settings import Comparison
from mbsnap.editing.edits import Edits
from mbsnap.editing.readback import ReadBack
from mbsnap.errors import MbsnapError
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import Document, ReadOptions
from mbsnap.formats.editor import editor_of
from mbsnap.formats.embedded import read_as
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN
from mbsnap.values.model import RECORDED, Source, Value
from mbsnap.values.wire import conflict


def read_back(
    old: Snapshot, edits: Edits, options: ReadOptions, file: str, data: bytes | None = None
) -> Document:
    def holds(source: Source, found: Value, inserted: Value) -> bool:
        if found.codec.guessed and inserted.codec.type.name:
            found = read_as(found, inserted.codec.type) or found
        is_sound = inserted.end or editor_of(source).is_sound(found, source)
        if not is_sound or conflict(found.codec.type, inserted.codec.type):
            return False
        return not comparer.differ(found, inserted, OPEN, ())

    comparer = Comparer(old, old, Comparison())
    comparer.authority = old.source.authority, RECORDED  # a new value knows its types
    try:
        # Lazily, since each byte is either equal to one that was checked, or read to compare it.
        new = read_document(file, replace(options, lazy_from=0), data)
        is_as_planned = ReadBack(edits, old.source, holds, edits.bodies()).matches(new.value)
    except MbsnapError as error:
        cause = f"the new data cannot be read back ({error.cause}); nothing was written"
        raise MbsnapError(cause, old.file) from None
    if not is_as_planned:
        cause = "the new data did not read back as planned, so nothing was written"
        raise MbsnapError(f"{cause}; please report this", old.file)
    return new
