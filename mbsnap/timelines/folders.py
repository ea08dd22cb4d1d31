"""A peer's frames as a folder of dumps, on disk or in a zip."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise

from mbsnap.commands.frame_names import EXTENSION, Moment, checkpoint_of, moment_of
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, same_bytes, size_of, too_large
from mbsnap.formats.detect import exactness
from mbsnap.formats.document import LAZY_FROM
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import Checkpoints, Frame, Frames, in_turn
from mbsnap.zips import in_zip

Listing = dict[Moment, list[str]]


class Dump(Frame):
    """A frame's file, or its files in several formats."""

    has_values = True

    def __init__(self, files: list[str], number: int = 0) -> None:
        self.name, self._files, self._number = files[0], files, number
        if _are_several(files):
            raise _repeated(files, number)

    def is_large(self) -> bool:
        return size_of(self.name) >= LAZY_FROM

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        from mbsnap.commands.loading import open_snapshot

        file, data = self._most_exact(settings)
        return open_snapshot(file, settings, data, lazy_from)

    def surely_equals(self, other: Frame, settings: Settings) -> bool:
        if not isinstance(other, Dump):
            return False
        if len(self._files) == len(other._files) == 1:
            return same_bytes(self.name, other.name, settings.reading.max_size)
        ours, theirs = (one._most_exact(settings)[1] for one in (self, other))
        return bool(ours) and ours == theirs

    def _most_exact(self, settings: Settings) -> tuple[str, bytes]:
        contents = [(file, read_file(file, settings.reading.max_size)) for file in self._files]
        if len(contents) == 1:
            return contents[0]
        ranks = [exactness(file, data, settings.reading) for file, data in contents]
        if ranks.count(max(ranks)) > 1:
            raise _repeated(self._files, self._number)
        return contents[ranks.index(max(ranks))]


def dumps_in(folders: dict[str, list[str]], pattern: str | None, limit: int) -> dict[str, Frames]:
    """From each folder's files. One naming holds for all the peers."""
    listings = {folder: _listing(folder, files, pattern) for folder, files in folders.items()}
    if any(_are_several(files) for one in listings.values() for files in one.values()):
        listings = {name: _by_checkpoint(name, one, pattern) for name, one in listings.items()}
    for folder in filter(in_zip, listings):
        for file in (file for files in listings[folder].values() for file in files):
            if size_of(file) > limit:
                raise MbsnapError(too_large(limit), file)
    return {folder: _frames(listing) for folder, listing in listings.items()}


def _listing(folder: str, files: Sequence[str], pattern: str | None) -> Listing:
    listing = defaultdict(list)
    for file in files:
        if moment := moment_of(within(folder, file), pattern):
            listing[moment].append(file)
    return listing


def _by_checkpoint(folder: str, listing: Listing, pattern: str | None) -> Listing:
    found = defaultdict(list)
    for moment, files in listing.items():
        for file in files:
            checkpoint = None if moment.name else checkpoint_of(within(folder, file))
            fits = checkpoint and (not pattern or checkpoint.frame == moment.frame)
            found[checkpoint if checkpoint and fits else moment].append(file)
    return found


def _frames(listing: Listing) -> Frames:
    frames: dict[int, Frame] = {}
    in_order = sorted(listing, key=lambda one: (one.frame, not one.name, one.order))
    for number, group in groupby(in_order, lambda one: one.frame):
        moments = list(group)
        for first, second in pairwise(moments):
            if second.name and (first.order == second.order or not first.order):
                raise _repeated([*listing[first], *listing[second]], number)
        dumps = [Dump(listing[one], number) for one in moments]
        parts = dict(zip(in_turn([one.name for one in moments]), dumps, strict=True))
        frames[number] = Checkpoints(parts) if moments[0].name else dumps[0]
    return frames


def within(folder: str, file: str) -> str:
    return file[len(folder) :].lstrip(os.sep)


def _are_several(files: list[str]) -> bool:
    """Files that differ only in their extension are one dump."""
    return len(files) > 1 and len({EXTENSION.sub("", file) for file in files}) > 1


def _repeated(files: list[str], number: int) -> MbsnapError:
    advice = (
        r"say which number is the frame with --frame-pattern, as in frame_(\d+), "
        "or number a tick's dumps in their order, as in 112_3_Movement.bin"
    )
    return MbsnapError(f"this and {files[1]} are both frame {number}; {advice}", files[0])
