"""A peer's frames as a folder of dumps."""

import os
from collections import defaultdict
from collections.abc import Sequence

from mbsnap.commands.frame_names import EXTENSION, frame_of
from mbsnap.commands.inputs import walk
from mbsnap.commands.settings import Settings
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, same_bytes
from mbsnap.formats.detect import exactness
from mbsnap.formats.document import LAZY_FROM
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.frames import Frame, Frames


class Dump(Frame):
    """A frame's file, or its files in several formats."""

    def __init__(self, files: list[str], number: int = 0) -> None:
        self.name, self._files, self._number = files[0], files, number
        if files[1:] and len({EXTENSION.sub("", file) for file in files}) > 1:
            raise self._repeated()

    @property
    def size(self) -> int:
        return os.path.getsize(self.name)

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        from mbsnap.commands.loading import open_snapshot

        file, data = self._most_exact(settings)
        return open_snapshot(file, settings, data, lazy_from)

    def surely_equals(self, other: Frame, settings: Settings) -> bool:
        if not isinstance(other, Dump):
            return False
        if len(self._files) == len(other._files) == 1:
            return same_bytes(self.name, other.name)
        ours, theirs = (one._most_exact(settings)[1] for one in (self, other))
        return bool(ours) and ours == theirs

    def _most_exact(self, settings: Settings) -> tuple[str, bytes]:
        contents = [(file, read_file(file, settings.reading.max_size)) for file in self._files]
        if len(contents) == 1:
            return contents[0]
        ranks = [exactness(file, data, settings.reading) for file, data in contents]
        if ranks.count(max(ranks)) > 1:
            raise self._repeated()
        return contents[ranks.index(max(ranks))]

    def _repeated(self) -> MbsnapError:
        advice = r"say which number is the frame with --frame-pattern, as in frame_(\d+)"
        cause = f"this and {self._files[1]} are both frame {self._number}; {advice}"
        return MbsnapError(cause, self.name)


def frames_in(folder: str, pattern: str | None, exclude: Sequence[str]) -> Frames:
    if not os.path.isdir(folder):
        raise MbsnapError("no such folder; this takes folders of per-frame dumps", folder)
    files = defaultdict(list)
    for file in walk(folder, exclude):
        if (number := frame_of(file, pattern)) is not None:
            files[number].append(file)
    return {number: Dump(twins, number) for number, twins in files.items()}
