"""Text encodings, found from the bytes."""

import codecs
import json
import re
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Wrapper

_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


class Decoded(NamedTuple):
    text: str
    wrapper: Wrapper  # the way back
    guessed: bool = False


def starts_as_unicode(data: bytes) -> bool:
    """Whether the first bytes prove text. Zero bytes alone do not, as binary data has them too."""
    mark, name = _unicode_form(data)
    return bool(mark or (name and re.match(r"[\t\n\r -~]{2}", data[:8].decode(name, "replace"))))


def decode(data: bytes, encoding: str | None = None, *, lenient: bool = False) -> Decoded:
    """`encoding` serves for text that is not Unicode.

    `lenient` suits source trees, which mix encodings and have stray bytes in comments: valid UTF-8
    is taken as that, and nothing is refused.
    """
    mark, name = _unicode_form(data)
    body, errors = memoryview(data)[len(mark) :], "strict" if lenient else "surrogatepass"
    try:
        text = str(body, name or "utf-8", errors)
        # Short GBK text can be valid UTF-8 as well, so the user's word decides.
        if name or lenient or not encoding or text.isascii():
            return Decoded(text, _wrapper(name or "utf-8", mark))
    except UnicodeDecodeError as error:
        place = f"byte {error.start + len(mark)}"
        if lenient and (name or not encoding or not _decodes(data, encoding)):
            name = name or _guess_code_page(data, place, lenient)
            return Decoded(str(body, name, "replace"), _wrapper(name, mark, False), guessed=True)
        if name:
            cause = f"not valid {name.upper()} ({error.reason}); the file is cut off or damaged"
            raise MbsnapError(cause, place=place) from None
        if not encoding:
            return decode(data, _guess_code_page(data, place, lenient))._replace(guessed=True)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        cause = f"not valid {encoding} ({error.reason}); check --encoding"
        raise MbsnapError(cause, place=f"byte {error.start}") from None
    reversible = text.encode(encoding, "replace") == data
    return Decoded(text, _wrapper(codecs.lookup(encoding).name, b"", reversible))


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, Wrapper]:
    if data.isascii() and _unicode_form(data)[1] is None:
        return data, Wrapper("UTF-8", bytes)  # which spares a large file two copies
    text, wrapper, _ = decode(data, encoding)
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


def _guess_code_page(data: bytes, place: str, lenient: bool) -> str:
    if lenient:
        return "gb18030" if _decodes(data, "gb18030") else "cp1252"
    fits = [name for name in ("gbk", "cp1252") if _decodes(data, name)]
    if fits == ["gbk"] or (fits == ["cp1252"] and not _UTF8_SEQUENCE.search(data)):
        return fits[0]
    cause = (
        "the text is not UTF-8, and reads as both GBK and Windows-1252"
        if len(fits) == 2
        else "the text is not UTF-8: it is cut off, damaged or in another encoding"
    )
    raise MbsnapError(f"{cause}; pass --encoding gbk, --encoding cp1252 or another", place=place)


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _wrapper(encoding: str, mark: bytes, reversible: bool = True) -> Wrapper:
    def encode(utf8: bytes) -> bytes:
        if not reversible:
            raise MbsnapError(f"{encoding} would not give the same bytes back; save it as UTF-8")
        return mark + utf8.decode("utf-8", "surrogatepass").encode(encoding, "surrogatepass")

    return Wrapper(encoding.upper() + (" with BOM" if mark else ""), encode)
