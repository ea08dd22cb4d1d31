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
        """Raise MbsnapError if the changed copy of the input `file` could not be written here.

        Commands ask before they do the work. It catches --in-place on standard input, and an output
        that exists already, without --force.
        """
        if file == files.STDIN and self.in_place:
            raise MbsnapError("standard input cannot be changed in place; use -o", file)
        if self.output and not self.force:
            files.refuse_overwrite(self.output)

    def target(self, file: str, is_changed: bool) -> str | None:
        """Return the path to write the result for the input `file` to, or None to write nothing.

        With --in-place that is `file` itself, but only if its content `is_changed`. Otherwise it is
        the path from -o, if one was given.
        """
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
    """Write the new bytes of the input `file` to `target` safely, and return them as parsed back.

    `produce` makes the bytes late, so that they need not stay in memory. `prove` takes a file's
    name and perhaps its bytes, parses them, and raises unless they hold what they should. `to` has
    the user's options, such as a backup. `digest` is the hash of the bytes that `file` had when it
    was read, so that another program's change to it is not overwritten.

    With no target, do all but the writing, so that a dry run fails where a real one would.
    """
    # A device, such as /dev/stdout, cannot be replaced by a temporary file, so it is written
    # directly.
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
    """Return notes for the user on what an edit of `file` did to the game's own header.

    Some games put such a header before the snapshot's data, and `old` and `new` are the header
    before and after the edit. The notes name each size field and each of `checksums` that was
    updated, and warn that other bytes were kept, since they may depend on the data too.
    """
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
