"""Turns bytes into text. Unicode is told from its first bytes; a code page is never guessed."""

import codecs
import json
import re
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Wrapper

STRAY = "\ufffd"  # stands for bytes that are not valid in the text's encoding


class Decoded(NamedTuple):
    text: str
    wrapper: Wrapper  # the way back


def starts_as_unicode(data: bytes) -> bool:
    """Whether the first bytes prove text. Zero bytes alone do not, as binary data has them too."""
    mark, name = _unicode_form(data)
    return bool(mark or (name and re.match(r"[\t\n\r -~]{2}", data[:8].decode(name, "replace"))))


def decode(data: bytes, encoding: str | None = None, *, lenient: bool = False) -> Decoded:
    """Decode Unicode, or else text in `encoding`, and refuse any other.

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
        if unicode_name:
            cause = f"not valid {name.upper()} ({error.reason}); the file is cut off or damaged"
        elif encoding:
            cause = f"not valid {encoding} ({error.reason}); check --encoding"
        else:
            cause = (
                "the text is not Unicode, or else it is cut off or damaged; name its code page "
                "with --encoding, such as cp1252, cp1251 or gbk"
            )
        raise MbsnapError(cause, place=f"byte {error.start + len(mark)}") from None
    # Some code pages have two spellings of one character.
    is_reversible = name in (unicode_name, "utf-8") or text.encode(name, "replace") == data
    return Decoded(text, _wrapper(name, mark, is_reversible))


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, Wrapper]:
    if data.isascii() and _unicode_form(data)[1] is None:
        return data, Wrapper("UTF-8", bytes)  # which spares a large file two copies
    text, wrapper = decode(data, encoding)
    return text.encode("utf-8", "surrogatepass"), wrapper


def line_and_column(utf8: bytes, at: int) -> str:
    line = utf8[utf8.rfind(b"\n", 0, at) + 1 : at].decode(errors="replace")
    return "line {}, column {}".format(utf8.count(b"\n", 0, at) + 1, len(line) + 1)


def _unicode_form(data: bytes) -> tuple[bytes, str | None]:
    """The byte order mark, and the encoding that the first bytes show."""
    name: str = json.detect_encoding(data)
    if name == "utf-8":
        return b"", None
    if name in ("utf-16", "utf-32"):
        name += "-le" if data[0] == 0xFF else "-be"
    name = name.removesuffix("-sig")
    mark = "\ufeff".encode(name)
    return mark if data.startswith(mark) else b"", name


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _wrapper(encoding: str, mark: bytes, is_reversible: bool) -> Wrapper:
    def encode(utf8: bytes) -> bytes:
        if not is_reversible:
            raise MbsnapError(f"{encoding} would not give the same bytes back; save it as UTF-8")
        return mark + utf8.decode("utf-8", "surrogatepass").encode(encoding, "surrogatepass")

    return Wrapper(encoding.upper() + (" with BOM" if mark else ""), encode)
