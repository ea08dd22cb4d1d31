"""A peer's frames as a folder of dumps, on disk or in a zip."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Self

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, same_bytes, size_of, too_large
from mbsnap.findings import Finding, finding
from mbsnap.formats.detect import exactness
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.frame_names import EXTENSION, DumpMoment, checkpoint_of, moment_of
from mbsnap.inputs.loading import open_snapshot
from mbsnap.matches.frames import Capture, Frame, FrameSource, Read, Survey, numbered_in_turn
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff, compare_snapshots
from mbsnap.zips import in_zip

_Listing = dict[
    DumpMoment, list[str]
]  # a folder's files, by the frame and checkpoint in their names


class Dump(Capture):
    """One snapshot file, or the same snapshot's files in several formats."""

    has_values = True

    def __init__(self, files: list[str], number: int = 0) -> None:
        """Take the files of frame `number`, and raise MbsnapError unless they are one snapshot."""
        self.name, self._files, self._number = files[0], files, number
        if _are_several_dumps(files):
            raise _same_frame_twice(files, number)

    def is_large(self) -> bool:
        """Return whether its file is of the size at which snapshots are opened lazily."""
        return size_of(self.name) >= LAZY_FROM

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        """Return the snapshot in the most exact of its files."""
        file, data = self._most_exact(settings)
        return open_snapshot(file, settings, data, lazy_from)

    def surely_equals(self, other: Self, settings: Settings) -> bool:
        """Return whether the two dumps have identical bytes, and so need no decoding."""
        if len(self._files) == len(other._files) == 1:
            return same_bytes(self.name, other.name, settings.reading.max_size)
        _, ours = self._most_exact(settings)
        _, theirs = other._most_exact(settings)
        return bool(ours) and ours == theirs

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return the diff of this dump and the server's, which `read` opens."""
        return compare_snapshots(read(self), read(server), settings.comparison)

    def _most_exact(self, settings: Settings) -> tuple[str, bytes]:
        """Return the name and bytes of the file whose format loses least, as binary before JSON."""
        contents = [(file, read_file(file, settings.reading.max_size)) for file in self._files]
        if len(contents) == 1:
            return contents[0]
        ranks = [exactness(file, data, settings.reading) for file, data in contents]
        if ranks.count(max(ranks)) > 1:
            raise _same_frame_twice(self._files, self._number)
        return contents[ranks.index(max(ranks))]


class DumpFolder(FrameSource):
    """A peer that has a snapshot file for each frame, or for each checkpoint."""

    has_file_per_frame = True
    is_worth_workers = True
    numbering_flags = ("--frame-pattern",)
    why_not_compared = "a checkpoint is missing"
    caveat_if_none_decoded = "every pair of dumps had identical bytes, so none was decoded"

    def __init__(self, listing: _Listing) -> None:
        """Put a folder's files together into frames, with the end of each tick last."""
        in_order = sorted(listing, key=lambda taken: (taken.frame, not taken.name, taken.order))
        self._frames = {
            number: _frame_of(list(moments), listing)
            for number, moments in groupby(in_order, attrgetter("frame"))
        }

    def __getitem__(self, number: int) -> Frame:
        return self._frames[number]

    def __iter__(self) -> Iterator[int]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        """Return a survey with another mark for each frame, since only comparing can judge one."""
        return Survey(numbers, marks=range(1, len(numbers) + 1))

    def missing_frames(self, peer: str, runs: list[list[int]]) -> Iterator[Finding]:
        """Yield a warning for each run of frames that this peer's folder lacks."""
        for run in runs:
            if len(run) == 1:
                message = f"this folder lacks frame {run[0]}"
            else:
                message = f"this folder lacks {len(run):,} frames, {run[0]} to {run[-1]}"
            yield finding("frame-missing", peer, "", message, frame=run[0], count=len(run))


def read_dump_folders(folders: dict[str, list[str]], settings: Settings) -> dict[str, FrameSource]:
    """Return each folder's frames, given its files. No file is opened yet.

    If any folder has several files for a frame, all the folders' names are read as checkpoints.
    """
    pattern, limit = settings.frame_pattern, settings.reading.max_size
    listings = {folder: _by_frame(folder, files, pattern) for folder, files in folders.items()}
    groups_of_files = (files for listing in listings.values() for files in listing.values())
    if any(map(_are_several_dumps, groups_of_files)):
        listings = {
            folder: _by_checkpoint(folder, listing, pattern) for folder, listing in listings.items()
        }
    for folder in filter(in_zip, listings):
        for files in listings[folder].values():
            for file in files:
                if size_of(file) > limit:  # now, before any time goes into unpacking
                    raise MbsnapError(too_large(limit), file)
    return {folder: DumpFolder(listing) for folder, listing in listings.items()}


def name_within(folder: str, file: str) -> str:
    """Return the part of a file's path that comes after the folder's, which it starts with."""
    return file[len(folder) :].lstrip(os.sep)


def _by_frame(folder: str, files: Sequence[str], pattern: str | None) -> _Listing:
    """Return a folder's files by the frame that `pattern` finds in their names, if it finds one."""
    listing = defaultdict(list)
    for file in files:
        if moment := moment_of(name_within(folder, file), pattern):
            listing[moment].append(file)
    return listing


def _by_checkpoint(folder: str, listing: _Listing, pattern: str | None) -> _Listing:
    """Return the listing again, with names like `112_3_Movement.bin` read as checkpoints.

    Where the user has given a frame `pattern`, such a name must agree with it on the frame.
    """
    refined = defaultdict(list)
    for moment, files in listing.items():
        for file in files:
            checkpoint = None if moment.name else checkpoint_of(name_within(folder, file))
            if checkpoint and (not pattern or checkpoint.frame == moment.frame):
                refined[checkpoint].append(file)
            else:
                refined[moment].append(file)
    return refined


def _frame_of(moments: list[DumpMoment], listing: _Listing) -> Frame:
    """Return the frame of one tick's dumps, or raise MbsnapError if their order is in doubt."""
    number = moments[0].frame
    for first, second in pairwise(moments):
        if second.name and (first.order == second.order or not first.order):
            raise _same_frame_twice([*listing[first], *listing[second]], number)
    names = numbered_in_turn([moment.name for moment in moments])
    dumps = [Dump(listing[moment], number) for moment in moments]
    return Frame(dict(zip(names, dumps, strict=True)))


def _are_several_dumps(files: list[str]) -> bool:
    """Return whether the files differ in more than their extension, and so are not one dump."""
    return len(files) > 1 and len({EXTENSION.sub("", file) for file in files}) > 1


def _same_frame_twice(files: list[str], number: int) -> MbsnapError:
    """Return the error for several files whose names all give this frame number."""
    advice = (
        r"say which number is the frame with --frame-pattern, as in frame_(\d+), "
        "or number a tick's dumps in their order, as in 112_3_Movement.bin"
    )
    return MbsnapError(f"this and {files[1]} are both frame {number}; {advice}", files[0])
