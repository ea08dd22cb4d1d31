"""The per-frame dumps in a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from mbsnap.commands.inputs import walk
from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.formats.detect import sniff
from mbsnap.formats.document import ReadOptions

_EXTENSION = re.compile(r"(?:\.[a-z]\w*)(?:\.(?:gz|zst|zlib|lz4|z))?$", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")
_PREFERENCE = ("tagged", "msgpack", "json")


def compile_pattern(pattern: str | None) -> re.Pattern[str] | None:
    try:
        regex = re.compile(pattern) if pattern else None
    except re.error as error:
        raise MbsnapError(f"--frame-pattern is not a regular expression: {error}") from None
    if regex and regex.groups != 1:
        raise MbsnapError(r"--frame-pattern needs one group around the number, as in frame_(\d+)")
    return regex


def list_frames(
    folder: str, pattern: re.Pattern[str] | None, exclude: Sequence[str]
) -> dict[int, list[str]]:
    """The files of each frame. A frame has several only when they share a stem."""
    if not os.path.isdir(folder):
        raise MbsnapError("no such folder; timeline takes folders of per-frame dumps", folder)
    frames = defaultdict(list)
    for file in walk(folder, exclude):
        name = os.path.basename(file)
        match = pattern.search(name) if pattern else _LAST_NUMBER.search(_EXTENSION.sub("", name))
        if match and (match[1] or "").removeprefix("-").isdecimal():
            frames[int(match[1])].append(file)
    for frame, files in frames.items():
        if len(files) > 1 and len({_EXTENSION.sub("", file) for file in files}) > 1:
            raise _repeated(frame, files)
    return dict(frames)


def read_frame(frame: int, files: list[str], options: ReadOptions) -> tuple[str, bytes]:
    """Of two dumps of one frame, the binary one: it is exact."""
    contents = [(file, read_file(file, options.max_size)) for file in files]
    if len(contents) == 1:
        return contents[0]
    ranks = [_PREFERENCE.index(sniff(file, data, options)) for file, data in contents]
    if ranks.count(min(ranks)) > 1:
        raise _repeated(frame, files)
    return contents[ranks.index(min(ranks))]


def _repeated(frame: int, files: list[str]) -> MbsnapError:
    advice = r"say which number is the frame with --frame-pattern, as in frame_(\d+)"
    return MbsnapError(f"this and {files[1]} are both frame {frame}; {advice}", files[0])
