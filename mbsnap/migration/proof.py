"""Reads migrated data back, before it replaces anything."""

from dataclasses import replace

from mbsnap.comparison.comparer import same
from mbsnap.editing.edits import Edits
from mbsnap.editing.readback import ReadBack
from mbsnap.errors import MbsnapError
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN
from mbsnap.values.model import Value


def read_back(
    old: Snapshot, edits: Edits, options: ReadOptions, file: str, data: bytes | None = None
) -> None:
    try:
        new = read_document(file, options, data)
    except MbsnapError as error:
        cause = f"the migrated data cannot be read back ({error.cause}); nothing was written"
        raise MbsnapError(cause, old.file) from None
    # An inserted value knows its types, as a binary file's does.
    planned = replace(old, document=replace(old.document, format="tagged"))

    def holds(found: Value, inserted: Value) -> bool:
        return same(found, inserted, OPEN, old, planned)

    ReadBack(edits, holds).check(new)
