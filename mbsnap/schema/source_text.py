"""Decodes headers and ini files."""

import codecs
from pathlib import Path

from mbsnap.errors import MbsnapError


def read_text(path: Path) -> str:
    """The text of a file as editors save it, with \\n for every line end."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise MbsnapError(f"cannot be read: {error.strerror}", str(path)) from None
    return _decode(data).replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if data.startswith(codecs.BOM_UTF8):
        return data.decode("utf-8-sig", "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    for encoding in ("utf-8", "gb18030"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return data.decode("cp1252", "replace")
