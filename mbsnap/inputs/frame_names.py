"""The frame number in a file's name, and its checkpoint where a frame has several files."""

import os
import re
from typing import NamedTuple

from mbsnap.errors import MbsnapError

EXTENSION = re.compile(r"(?:\.[a-z]\w*)(?:\.(?:gz|zst|zlib|lz4|z))?$", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")
_CHECKPOINT = re.compile(
    r"(?<![0-9])(?P<frame>[0-9]+)[-_. /](?P<order>[0-9]+)[-_. ](?P<name>[^\W\d_][^/]*)$"
)


class Moment(NamedTuple):
    frame: int
    order: tuple[int, ...] = ()  # among the frame's checkpoints
    name: str = ""


def compiled(pattern: str, option: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise MbsnapError(f"{option} is not a regular expression: {error}") from None


def moment_of(file: str, pattern: str | None) -> Moment | None:
    name = os.path.basename(file)
    if not pattern:
        found = _LAST_NUMBER.search(EXTENSION.sub("", name))
    elif (regex := compiled(pattern, "--frame-pattern")).groups == 1:
        found = regex.search(name)
    elif "frame" in regex.groupindex:
        return _from_groups(regex.search(name) or regex.search(file.replace(os.sep, "/")))
    else:
        raise MbsnapError(
            r"--frame-pattern needs one group around the number, as in frame_(\d+), "
            r"or named ones, as in (?P<frame>\d+)-(?P<order>\d+)-(?P<name>\w+)"
        )
    return Moment(int(found[1])) if found and _is_number(found[1]) else None


def frame_of(file: str, pattern: str | None) -> int | None:
    return (moment := moment_of(file, pattern)) and moment.frame


def checkpoint_of(file: str) -> Moment | None:
    """For a name like 112_3_Movement.bin or 112/3_Movement.bin."""
    return _from_groups(_CHECKPOINT.search(EXTENSION.sub("", file).replace(os.sep, "/")))


def _from_groups(found: re.Match[str] | None) -> Moment | None:
    """Of the groups beside the frame's, numbers give the order and words the name."""
    if not (found and _is_number(found["frame"])):
        return None
    rest = [text for group, text in found.groupdict().items() if text and group != "frame"]
    words = [text for text in rest if not _is_number(text)]
    numbers = [*filter(_is_number, rest)] or re.findall(r"^[0-9]+", "".join(words[:1]))
    return Moment(int(found["frame"]), tuple(map(int, numbers)), " ".join(words or numbers))


def _is_number(text: str | None) -> bool:
    return (text or "").removeprefix("-").isdecimal()
