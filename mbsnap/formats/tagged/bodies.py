"""Byte arrays that hold a tagged body of their own."""

from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import ReadOptions
from mbsnap.formats.tagged.reader import body_start, read
from mbsnap.formats.values import Raw

_MAX_BYTE_ARRAYS = 8  # inside one another


def look_into(data: bytes, level: int = 1) -> Any:
    """The members of a byte array that is exactly a tagged body, or None."""
    if body_start(data) is None:
        return None
    if level > _MAX_BYTE_ARRAYS:
        return Raw("TArray<uint8>", data)
    try:
        document = read(data, ReadOptions())
    except MbsnapError:
        return None
    if document.trailer not in (b"", bytes(4), bytes(8)) or not document.value:
        return None
    return _with_bodies_opened(document.value, level + 1)


def _with_bodies_opened(value: Any, level: int) -> Any:
    """Now and not on demand, since only here is it known how deep they lie."""
    if type(value) is bytes:
        return look_into(value, level) or value
    if type(value) is tuple:
        return tuple(_with_bodies_opened(item, level) for item in value)
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            value[key] = _with_bodies_opened(item, level)
    return value
