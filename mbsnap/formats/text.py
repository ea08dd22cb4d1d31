"""Text encodings, found from the bytes."""

import codecs
import re

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Wrapper

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def unicode_form(data: bytes) -> tuple[bytes, str | None]:
    """The byte order mark, and the encoding that the first bytes prove."""
    for mark, name in _MARKS.items():
        if data.startswith(mark):
            return mark, name
    if re.match(rb"(?:[\t\n\r -~]\0){2}", data):
        return b"", "utf-16-le"
    if re.match(rb"(?:\0[\t\n\r -~]){2}", data):
        return b"", "utf-16-be"
    return b"", None


def decode(data: bytes, encoding: str | None = None) -> tuple[str, Wrapper]:
    """The text, and the way back. `encoding` serves for text that is not Unicode."""
    mark, name = unicode_form(data)
    try:
        text = str(memoryview(data)[len(mark) :], name or "utf-8", "surrogatepass")
        # Short GBK text can be valid UTF-8 as well, so the user's word decides.
        if name or not encoding or text.isascii():
            return text, _wrapper(name or "utf-8", mark)
    except UnicodeDecodeError as error:
        place = f"byte {error.start + len(mark)}"
        if name:
            cause = f"not valid {name.upper()} ({error.reason}); the file is cut off or damaged"
            raise MbsnapError(cause, place=place) from None
        encoding = encoding or _guess_code_page(data, place)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        cause = f"not valid {encoding} ({error.reason}); check --encoding"
        raise MbsnapError(cause, place=f"byte {error.start}") from None
    return text, _wrapper(
        codecs.lookup(encoding).name, b"", reversible=text.encode(encoding, "replace") == data
    )


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, Wrapper]:
    if data.isascii() and unicode_form(data)[1] is None:
        return data, Wrapper("UTF-8", bytes)  # which spares a large file two copies
    text, wrapper = decode(data, encoding)
    return text.encode("utf-8", "surrogatepass"), wrapper


def line_and_column(utf8: bytes, at: int) -> str:
    line = utf8[utf8.rfind(b"\n", 0, at) + 1 : at].decode(errors="replace")
    return "line {}, column {}".format(utf8.count(b"\n", 0, at) + 1, len(line) + 1)


def _guess_code_page(data: bytes, place: str) -> str:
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
