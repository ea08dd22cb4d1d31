"""Whether two scalars are the same, bit for bit, and how they differ."""

import re
import struct
from datetime import datetime, timedelta
from math import copysign, isfinite, isnan
from typing import Any, NamedTuple

from mbsnap.formats.values import Double, Enumerator, Name, Rounded, Single, Ticks, narrow
from mbsnap.schema.spelling import NON_FINITE, number, short_name

# How much a format's word on a number's width counts. JSON has none, and a MessagePack writer
# may widen what it was given.
AUTHORITY = {"json": 0, "msgpack": 1, "tagged": 2}

PIE_PREFIX = re.compile(r"UEDPIE_\d+_", re.IGNORECASE)
_CLASS_QUOTED = re.compile(r"[\w/.]+'\"?(/.*?)\"?'")
_TIMESPAN = re.compile(r"([-+])(?:(\d{1,9})\.)?(\d\d):(\d\d):(\d\d)\.(\d+)")
_BITS = {
    True: (struct.Struct("<f"), struct.Struct("<i"), 1 << 31),
    False: (struct.Struct("<d"), struct.Struct("<q"), 1 << 63),
}


class Change(NamedTuple):
    """Two values that differ, each at the width at which they were compared."""

    client: Any
    server: Any
    tolerable: bool = False
    delta: float | None = None
    ulps: int | None = None


def compare_scalars(a: Any, b: Any, typed: bool, authority: tuple[int, int]) -> Change | None:
    if isinstance(a, str) and isinstance(b, str):
        return None if _same_text(a, b) else Change(a, b)
    if isinstance(a, str) != isinstance(b, str):
        a, b = (
            _as_number(a, b, not typed and authority[1] > authority[0]),
            _as_number(b, a, not typed and authority[0] > authority[1]),
        )
    if _is_number(a) and _is_number(b):
        return _compare_numbers(a, b, typed, authority)
    return None if a is b else Change(a, b)


def _as_number(value: Any, other: Any, recorded: bool) -> Any:
    """Text stands for a number where the other file records one, and for a non-finite anywhere."""
    if not isinstance(value, str) or not _is_number(other):
        return value
    if recorded:
        return number(value, "double" if isinstance(other, float) else "int")
    return NON_FINITE.get(value, value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _kind(a: Any, b: Any, authority: tuple[int, int]) -> tuple[bool, bool]:
    """For numbers with no schema: whether they are 32-bit floats, and whether integers."""
    sides = list(zip((a, b), authority, strict=True))
    recorded = [type(value) for value, rank in sides if rank and rank == max(authority)]
    if max(authority) == AUTHORITY["tagged"] and any(issubclass(kind, int) for kind in recorded):
        return False, True
    whole = all(isinstance(value, int) or value.is_integer() for value in (a, b))
    floats = [kind for kind in recorded if issubclass(kind, float)]
    return bool(floats) and set(recorded) == {Single}, whole and not floats


def _compare_numbers(a: Any, b: Any, typed: bool, authority: tuple[int, int]) -> Change | None:
    if typed:
        single = Single in (kinds := (type(a), type(b))) and Double not in kinds
        integral = isinstance(a, int) or isinstance(b, int)
    else:
        single, integral = _kind(a, b, authority)
    if (type(a) is Rounded or type(b) is Rounded) and not (typed and integral):
        return None if f"{a:.6f}" == f"{b:.6f}" else Change(a, b, True, a - b)
    if single and not integral and type(a) is not type(b):
        a, b = Single(narrow(a)), Single(narrow(b))
    elif not single and Single in (type(a), type(b)):  # show the digits in which they differ
        a, b = (float(one) if type(one) is Single else one for one in (a, b))
    if a == b:
        signed = a == 0 and copysign(1, a) != copysign(1, b)
        return Change(a, b, True, 0.0, 0) if signed else None
    if isinstance(a, int) and isinstance(b, int) and integral:
        return Change(a, b)
    if not (isfinite(a) and isfinite(b)):
        return None if isnan(a) and isnan(b) else Change(a, b)
    return Change(a, b, not integral, a - b, abs(_ordinal(a, single) - _ordinal(b, single)))


def _ordinal(value: float, single: bool) -> int:
    """The float's place in the row of all floats of its width."""
    as_float, as_integer, sign = _BITS[single]
    bits: int = as_integer.unpack(as_float.pack(value))[0]
    return bits if bits >= 0 else -(bits + sign)


def _same_text(a: str, b: str) -> bool:
    if a == b:
        return True
    if Enumerator in (type(a), type(b)) and ("::" not in a or "::" not in b):
        return _name(short_name(a)) == _name(short_name(b))
    return (isinstance(a, Name) or isinstance(b, Name)) and _name(a) == _name(b)


def _name(text: str) -> str:
    quoted = _CLASS_QUOTED.fullmatch(text)
    return (quoted[1] if quoted else text or "None").lower()


def is_rounded_text_of(text: Any, exact: Any) -> bool:
    """Unreal's JSON has a date to the second, and an int64 or uint64 as a signed double."""
    if type(exact) is Ticks and isinstance(text, str):
        if span := _TIMESPAN.fullmatch(text):
            days, hours, minutes, seconds = (int(part or 0) for part in span.groups()[1:5])
            whole = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
            digits = f"{abs(exact) % 10**7:07}00"
            same_sign = (span[1] == "-") == (exact < 0)
            return same_sign and abs(exact) // 10**7 == whole and digits.startswith(span[6])
        moment = datetime.min + timedelta(seconds=min(max(exact, 0), 3 * 10**18) // 10**7)
        return text == f"{moment.year:04}.{moment:%m.%d-%H.%M.%S}"
    if type(exact) is not int or abs(exact) < 1 << 53 or not _is_number(text):
        return False
    signed = exact - (1 << 64) * (exact >= 1 << 63)
    return text != exact and (text == signed or (isinstance(text, float) and text == float(signed)))


def differ_only_by_pie_prefix(a: Any, b: Any) -> bool:
    if not (isinstance(a, str) and isinstance(b, str)):
        return False
    return _same_text(type(a)(PIE_PREFIX.sub("", a)), type(b)(PIE_PREFIX.sub("", b)))
