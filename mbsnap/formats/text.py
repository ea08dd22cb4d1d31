"""Turns bytes into text. Unicode is told from its first bytes; a code page is never guessed."""

import codecs
import json
import re
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Wrapper

STRAY = "\ufffd"  # stands for bytes that are not valid in the text's encoding


class Decoded(NamedTuple):
    """Text that was read from bytes, with the way to encode it as those were."""

    text: str
    wrapper: Wrapper  # takes UTF-8


def starts_as_unicode(data: bytes) -> bool:
    """Return whether the first bytes prove Unicode text, as 7B 00 22 00 does for UTF-16.

    It takes a byte order mark, or two printable ASCII characters in a wide encoding. Zero bytes
    alone prove nothing, since binary data has them too.
    """
    mark, name = _unicode_form(data)
    if mark:
        return True
    return bool(name and re.match(r"[\t\n\r -~]{2}", data[:8].decode(name, "replace")))


def decode(data: bytes, encoding: str | None = None, *, lenient: bool = False) -> Decoded:
    """Return the text in data that is Unicode, or else in `encoding`. Raise for any other.

    `lenient` suits headers and logs, which have stray bytes in comments and chat. Each of those
    becomes STRAY. Valid UTF-8 is taken as that, since one source tree may mix encodings.
    """
    mark, unicode_name = _unicode_form(data)
    if unicode_name:
        name = unicode_name
    # Short GBK text can be valid UTF-8 as well, so in a snapshot the user's word decides.
    elif encoding and not (data.isascii() or (lenient and _is_utf8(data))):
        name = codecs.lookup(encoding).name
    else:
        name = "utf-8"
    try:
        text = str(memoryview(data)[len(mark) :], name, "replace" if lenient else "surrogatepass")
    except UnicodeDecodeError as error:
        cause = _why_undecodable(error.reason, unicode_name, encoding)
        raise MbsnapError(cause, place=f"byte {error.start + len(mark)}") from None
    # Some code pages have two spellings of one character.
    is_reversible = name in (unicode_name, "utf-8") or text.encode(name, "replace") == data
    return Decoded(text, _wrapper(name, mark, is_reversible))


def _why_undecodable(reason: str, unicode_name: str | None, encoding: str | None) -> str:
    """Return the cause and the advice for text that failed to decode for Python's `reason`.

    `unicode_name` is the encoding that the first bytes showed, and `encoding` is the user's.
    """
    if unicode_name:
        return f"not valid {unicode_name.upper()} ({reason}); the file is cut off or damaged"
    if encoding:
        return f"not valid {encoding} ({reason}); check --encoding"
    return (
        "the text is not Unicode, or else it is cut off or damaged; name its code page "
        "with --encoding, such as cp1252, cp1251 or gbk"
    )


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, Wrapper]:
    """Return text as UTF-8, and a wrapper that turns UTF-8 back into the text's own encoding.

    `encoding` is the code page to use if the data is not Unicode.
    """
    _, unicode_name = _unicode_form(data)
    if unicode_name is None and data.isascii():
        return data, Wrapper("UTF-8", bytes)  # which spares a large file two copies
    text, wrapper = decode(data, encoding)
    return text.encode("utf-8", "surrogatepass"), wrapper


def line_and_column(utf8: bytes, at: int) -> str:
    """Return the place of byte `at` as an editor shows it, such as "line 2, column 10"."""
    line = utf8.count(b"\n", 0, at) + 1
    line_start = utf8.rfind(b"\n", 0, at) + 1
    column = len(utf8[line_start:at].decode(errors="replace")) + 1
    return f"line {line}, column {column}"


def _unicode_form(data: bytes) -> tuple[bytes, str | None]:
    """Return the data's byte order mark, if any, and the encoding that its first bytes show.

    The encoding is None for 8-bit text without a mark, which may be UTF-8 or a code page.
    """
    name: str = json.detect_encoding(data)
    if name == "utf-8":
        return b"", None
    if name in ("utf-16", "utf-32"):
        name += "-le" if data[0] == 0xFF else "-be"
    name = name.removesuffix("-sig")
    mark = "\ufeff".encode(name)
    return mark if data.startswith(mark) else b"", name


def _is_utf8(data: bytes) -> bool:
    """Return whether all of the data is valid UTF-8."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _wrapper(encoding: str, mark: bytes, is_reversible: bool) -> Wrapper:
    """Return the wrapper that writes text in `encoding`, after the byte order mark `mark`.

    Unless `is_reversible`, it refuses to, since text that was not edited would change its bytes.
    """

    def encode(utf8: bytes) -> bytes:
        """Return UTF-8 text in the file's own encoding."""
        if not is_reversible:
            raise MbsnapError(f"{encoding} would not give the same bytes back; save it as UTF-8")
        return mark + utf8.decode("utf-8", "surrogatepass").encode(encoding, "surrogatepass")

    return Wrapper(encoding.upper() + (" with BOM" if mark else ""), encode)
