"""Puts a changed snapshot on disk, once it has been read back."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from mbsnap import files
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding
from mbsnap.formats.document import Document
from mbsnap.formats.game_header import SIZE_BYTES, GameHeader
from mbsnap.formats.header_checksums import Checksum


@dataclass(frozen=True, kw_only=True)
class Destination:
    """Where a changed file goes. With no output and not in place, nowhere."""

    output: str | None = None
    in_place: bool = False
    force: bool = False  # the output may replace a file
    backup: bool = False  # a file that is changed in place is kept as FILE.bak
    check: bool = False  # a change that the file needs is an error to report

    def require_free(self, file: str) -> None:
        """Raise MbsnapError now if the changed `file` could not be put here afterwards."""
        if file == files.STDIN and self.in_place:
            raise MbsnapError("standard input cannot be changed in place; use -o", file)
        if self.output and not self.force:
            files.refuse_overwrite(self.output)

    def target(self, file: str, is_changed: bool) -> str | None:
        """Return the name to write `file` under, or None if nothing is to be written."""
        return file if self.in_place and is_changed else self.output


def write(
    produce: Callable[[], bytes],
    prove: Callable[..., Document],
    *,
    file: str,
    target: str | None,
    to: Destination,
    digest: int,
) -> Document:
    """Write the new bytes of `file` to `target`, and return what they have been read back as.

    `produce` makes the bytes late, so that they need not stay in memory. `prove` takes a file's
    name and perhaps its bytes, and raises unless they hold what they should. `digest` is the hash
    of the bytes that `file` had when it was read.

    With no target, do all but the writing, so that a dry run fails where a real one would.
    """
    if target is None or files.is_device(target):
        data = produce()
        written = prove(file, data)
        if target:
            files.write_file(target, data)
        return written
    with files.staged(target, produce(), like=file) as (temporary, commit):
        written = prove(temporary)
        backup: AbstractContextManager[None] = nullcontext()
        if to.in_place:
            original = files.read_file(file, sys.maxsize - 1)
            if hash(original) != digest:
                raise MbsnapError("something else changed it meanwhile; run this again", file)
            if to.backup:
                backup = files.backed_up(file, original)
        elif not to.force:
            files.refuse_overwrite(target)
        with backup:
            commit()
    return written


def header_notes(
    file: str, old: GameHeader, new: GameHeader, checksums: list[Checksum]
) -> list[Finding]:
    """Return notes on what became of the game's own header, in a file whose data has changed."""
    notes = [finding("resized", file, "", message) for message in old.changes(new)]
    for algorithm, start, _ in checksums:
        message = f"the {algorithm.name} at byte {start} of the skipped header follows the data"
        notes.append(finding("checksum-updated", file, "", message))
    updated = SIZE_BYTES * len(old.fields) + sum(checksum.algorithm.size for checksum in checksums)
    if len(old.data) > updated:
        which = "other bytes" if updated else "bytes"
        message = (
            f"the {which} of the skipped header were kept as they were; "
            "correct any that depend on the data, such as a checksum of the game's own"
        )
        notes.append(finding("header-kept", file, "", message))
    return notes
