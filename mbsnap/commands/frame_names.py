"""The frame number in a file's name."""

import os
import re

from mbsnap.errors import MbsnapError

EXTENSION = re.compile(r"(?:\.[a-z]\w*)(?:\.(?:gz|zst|zlib|lz4|z))?$", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"([0-9]+)[^0-9]*$")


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
    match = regex.search(name) if regex else _LAST_NUMBER.search(EXTENSION.sub("", name))
    return int(match[1]) if match and (match[1] or "").removeprefix("-").isdecimal() else None
