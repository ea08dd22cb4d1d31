"""Reads headers and ini files."""

import re
from pathlib import Path
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.text import STRAY, decode

_BACKSLASH_AFTER_NON_ASCII = re.compile(r"(?<=[^\0-\x7f])\\")


class SourceText(NamedTuple):
    """The decoded contents of a header or an ini file."""

    text: str  # with \n for every line end
    has_stray_bytes: bool  # some bytes did not decode, and became STRAY


def read_text(path: Path, encoding: str | None) -> SourceText:
    """Return the text of a C++ header or ini file, and whether any of its bytes did not decode.

    It is read as Unicode, or else in the code page `encoding`, as editors save it. Bad bytes become
    the placeholder character STRAY and raise no error, since they are usually in comments.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise MbsnapError(f"cannot be read: {error.strerror}", str(path)) from None
    text = decode(data, encoding, lenient=True).text.replace("\r\n", "\n").replace("\r", "\n")
    if STRAY not in text:
        return SourceText(text, has_stray_bytes=False)
    # In GBK and Shift JIS a character can end in a backslash's byte. Taken for one, it would
    # join the next line to a comment, or escape a closing quote.
    return SourceText(_BACKSLASH_AFTER_NON_ASCII.sub(STRAY, text), has_stray_bytes=True)
