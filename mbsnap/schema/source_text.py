"""Reads headers and ini files."""

from pathlib import Path

from mbsnap.errors import MbsnapError
from mbsnap.formats.text import decode


def read_text(path: Path, encoding: str | None) -> tuple[str, bool]:
    """The text of a file as editors save it, with \\n for every line end, and whether its
    encoding was guessed."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise MbsnapError(f"cannot be read: {error.strerror}", str(path)) from None
    text, _, guessed = decode(data, encoding, lenient=True)
    return text.replace("\r\n", "\n").replace("\r", "\n"), guessed
