"""The per-frame dumps in a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from mbsnap.commands.inputs import walk
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.formats.detect import exactness
from mbsnap.formats.document import ReadOptions

_EXTENSION = re.compile(r"(?:\.[a-z]\w*)(?:\.(?:gz|zst|zlib|lz4|z))?$", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")


Listing = dict[int, list[str]]  # the files of each frame


class Match(NamedTuple):
    """Every peer's frames, all numbered as the clients number theirs."""

    clients: dict[str, Listing]  # by folder
    server_folder: str
    server: Listing
    frames: list[int]  # those that the server and any client have
    shift: int

    @staticmethod
    def of(
        clients: Sequence[str],
        server: str,
        pattern: str | None,
        exclude: Sequence[str],
        span: tuple[float, float] = (-inf, inf),
        shift: int = 0,
    ) -> "Match":
        def listed(folder: str, offset: int) -> Listing:
            frames = _list_frames(folder, pattern, exclude).items()
            return {at - offset: files for at, files in frames if span[0] <= at - offset <= span[1]}

        ours, theirs = {folder: listed(folder, 0) for folder in clients}, listed(server, shift)
        for folder in (folder for folder in ours if ours[folder].keys().isdisjoint(theirs)):
            flags = [
                "--frame-pattern",
                *["--frames"] * (span != (-inf, inf)),
                *["--shift"] * bool(shift),
            ]
            advice = f"check the folders and {' and '.join(flags)}"
            raise MbsnapError(f"it has no frame in common with {server}; {advice}", folder)
        # What the shift pushes past the other side's end is not missing there.
        first, last = min(map(min, ours.values())), max(map(max, ours.values()))
        theirs = {
            at: files
            for at, files in theirs.items()
            if not (first - shift <= at < first or last < at <= last - shift)
        }
        start, end = min(theirs), max(theirs)
        for listing in ours.values():
            for at in [
                at for at in listing if start + shift <= at < start or end < at <= end + shift
            ]:
                del listing[at]
        frames = sorted(theirs.keys() & set().union(*ours.values()))
        return Match(ours, server, theirs, frames, shift)

    def clients_at(self, frame: int) -> dict[str, list[str]]:
        return {folder: files[frame] for folder, files in self.clients.items() if frame in files}

    def own_number(self, folder: str, frame: int) -> int:
        return frame + self.shift if folder == self.server_folder else frame


def _compiled(pattern: str | None) -> re.Pattern[str] | None:
    try:
        regex = re.compile(pattern) if pattern else None
    except re.error as error:
        raise MbsnapError(f"--frame-pattern is not a regular expression: {error}") from None
    if regex and regex.groups != 1:
        raise MbsnapError(r"--frame-pattern needs one group around the number, as in frame_(\d+)")
    return regex


def frame_of(file: str, pattern: str | None) -> int | None:
    name, regex = os.path.basename(file), _compiled(pattern)
    match = regex.search(name) if regex else _LAST_NUMBER.search(_EXTENSION.sub("", name))
    return int(match[1]) if match and (match[1] or "").removeprefix("-").isdecimal() else None


def _list_frames(folder: str, pattern: str | None, exclude: Sequence[str]) -> Listing:
    """A frame has several files only when they share a stem."""
    if not os.path.isdir(folder):
        raise MbsnapError("no such folder; this takes folders of per-frame dumps", folder)
    frames = defaultdict(list)
    for file in walk(folder, exclude):
        if (frame := frame_of(file, pattern)) is not None:
            frames[frame].append(file)
    for frame, files in frames.items():
        if len(files) > 1 and len({_EXTENSION.sub("", file) for file in files}) > 1:
            raise _repeated(frame, files)
    return dict(frames)


def read_frame(frame: int, files: list[str], options: ReadOptions) -> tuple[str, bytes]:
    """Of two dumps of one frame, the binary one: it is exact."""
    contents = [(file, read_file(file, options.max_size)) for file in files]
    if len(contents) == 1:
        return contents[0]
    ranks = [-exactness(file, data, options) for file, data in contents]
    if ranks.count(min(ranks)) > 1:
        raise _repeated(frame, files)
    return contents[ranks.index(min(ranks))]


def _repeated(frame: int, files: list[str]) -> MbsnapError:
    advice = r"say which number is the frame with --frame-pattern, as in frame_(\d+)"
    return MbsnapError(f"this and {files[1]} are both frame {frame}; {advice}", files[0])
