"""Whether two scalars are the same, bit for bit, and how they differ."""

import re
import struct
from datetime import datetime, timedelta
from math import copysign, isfinite, isnan
from typing import NamedTuple

from mbsnap.values.declared import Type
from mbsnap.values.model import FLOAT32, RECORDED, Scalar, Value, narrow, text_of
from mbsnap.values.names import short_name
from mbsnap.values.spelling import NON_FINITE, number
from mbsnap.values.wire import TEXT_FORMS

PIE_PREFIX = re.compile(r"UEDPIE_\d+_", re.IGNORECASE)
_CLASS_QUOTED = re.compile(r"[\w/.]+'\"?(/.*?)\"?'")
_TIMESPAN = re.compile(r"([-+])(?:(\d{1,9})\.)?(\d\d):(\d\d):(\d\d)\.(\d+)")
_BITS = {
    True: (struct.Struct("<2f"), struct.Struct("<2i"), 1 << 31),
    False: (struct.Struct("<2d"), struct.Struct("<2q"), 1 << 63),
}

Authority = tuple[int, int]  # of the client's source, and of the server's


class Change(NamedTuple):
    """Two values that differ, each at the width at which they were compared."""

    client: Value
    server: Value
    tolerable: bool = False
    delta: float | None = None
    ulps: int | None = None


def compare_scalars(a: Scalar, b: Scalar, typed: bool, authority: Authority) -> Change | None:
    if type(a.value) is str and type(b.value) is str:
        return None if _same_text(a.value, b.value, a, b) else Change(a, b)
    if type(a.value) is str or type(b.value) is str:
        a, b = (
            _as_number(a, b, not typed and authority[1] > authority[0]),
            _as_number(b, a, not typed and authority[0] > authority[1]),
        )
    x, y = a.value, b.value
    if (type(x) is float or type(x) is int) and (type(y) is float or type(y) is int):
        return _compare_numbers(a, b, x, y, typed, authority)
    is_flag = "flag" in (a.codec.form, b.codec.form)
    return None if x is y or (is_flag and x == y) else Change(a, b)


def _as_number(value: Scalar, other: Scalar, recorded: bool) -> Scalar:
    """Text stands for a number where the other file records one, and for a non-finite anywhere."""
    if type(text := value.value) is not str or type(other.value) not in (int, float):
        return value
    if value.codec.form in TEXT_FORMS:
        return value
    return Scalar(
        number(text, type(other.value) is int) if recorded else NON_FINITE.get(text, text)
    )


def _kind(a: Scalar, b: Scalar, x: float, y: float, authority: Authority) -> tuple[bool, bool]:
    """For numbers with no schema: whether they are 32-bit floats, and whether integers."""
    most = max(authority)
    recorded = [one for one, rank in zip((a, b), authority, strict=True) if rank == most > 0]
    floats = [one for one in recorded if type(one.value) is float]
    if most == RECORDED and len(floats) < len(recorded):
        return False, True
    if floats:
        return all(one.codec.form == "float32" for one in recorded), False
    return False, all(type(one) is int or one.is_integer() for one in (x, y))


def _compare_numbers(
    a: Scalar, b: Scalar, x: float, y: float, typed: bool, authority: Authority
) -> Change | None:
    forms = a.codec.form, b.codec.form
    if forms[0] == forms[1] in ("float32", "double"):
        single, integral = forms[0] == "float32", False
    elif typed:
        single = "float32" in forms and "double" not in forms
        integral = type(x) is int or type(y) is int
    else:
        single, integral = _kind(a, b, x, y, authority)
    if "rounded" in forms and not (typed and integral):
        return None if f"{x:.6f}" == f"{y:.6f}" else Change(a, b, True, x - y)
    if single and not integral and forms[0] != forms[1]:
        a, b = Scalar(x := narrow(x), FLOAT32), Scalar(y := narrow(y), FLOAT32)
    elif not single and "float32" in forms:  # show the digits in which they differ
        a, b = Scalar(x), Scalar(y)
    if x == y:
        signed = x == 0 and copysign(1, x) != copysign(1, y)
        return Change(a, b, True, 0.0, 0) if signed else None
    if type(x) is int and type(y) is int and integral:
        return Change(a, b)
    if not (isfinite(x) and isfinite(y)):
        return None if isnan(x) and isnan(y) else Change(a, b)
    single = single and not integral
    return Change(a, b, not integral, x - y, ulps_apart(x, y, single))


def flipped_bits(a: Value, b: Value, type_: Type) -> int | None:
    """Those in which two integers differ, at their recorded or declared width."""
    x, y = (one.value if isinstance(one, Scalar) else None for one in (a, b))
    if not (isinstance(x, int | float) and isinstance(y, int | float)) or bool in (
        type(x),
        type(y),
    ):
        return None
    if x % 1 or y % 1:  # which holds for a non-finite too
        return None
    flips = int(x) ^ int(y)
    declared = re.fullmatch(r"u?int(\d+)", type_.name)
    size = max(a.codec.size or 0, b.codec.size or 0) or (int(declared[1]) // 8 if declared else 0)
    size = size or (4 if max(int(x).bit_length(), int(y).bit_length()) <= 32 else 8)
    return flips if flips >= 0 else flips % (1 << 8 * size) or None


def ulps_apart(x: float, y: float, single: bool) -> int:
    """How far apart two floats are in the row of all floats of their width."""
    as_floats, as_integers, sign = _BITS[single]
    ours, theirs = as_integers.unpack(as_floats.pack(x, y))
    ulps: int = abs(ours - theirs) if (ours < 0) == (theirs < 0) else ours + theirs + sign
    return ulps


def _same_text(x: str, y: str, a: Value, b: Value) -> bool:
    if x == y:
        return True
    forms = a.codec.form, b.codec.form
    if "enum" in forms and ("::" not in x or "::" not in y):
        return _name(short_name(x)) == _name(short_name(y))
    return ("name" in forms or "enum" in forms) and _name(x) == _name(y)


def _name(text: str) -> str:
    quoted = _CLASS_QUOTED.fullmatch(text)
    return (quoted[1] if quoted else text or "None").lower()


def is_rounded_text_of(written: Scalar, recorded: Scalar) -> bool:
    """Unreal's JSON has a date to the second, and an int64 or uint64 as a signed double."""
    text, exact = written.value, recorded.value
    if type(exact) is not int:
        return False
    if recorded.codec.form == "ticks":
        return type(text) is str and _is_time_of(text, exact)
    if abs(exact) < 1 << 53 or type(text) not in (int, float):
        return False
    signed = exact - (1 << 64) if exact >= 1 << 63 else exact
    return text != exact and (text == signed or (type(text) is float and text == float(signed)))


def _is_time_of(text: str, ticks: int) -> bool:
    if span := _TIMESPAN.fullmatch(text):
        days, hours, minutes, seconds = (int(part or 0) for part in span.groups()[1:5])
        whole = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        digits = f"{abs(ticks) % 10**7:07}00"
        same_sign = (span[1] == "-") == (ticks < 0)
        return same_sign and abs(ticks) // 10**7 == whole and digits.startswith(span[6])
    moment = datetime.min + timedelta(seconds=min(max(ticks, 0), 3 * 10**18) // 10**7)
    return text == f"{moment.year:04}.{moment:%m.%d-%H.%M.%S}"


def differ_only_by_pie_prefix(a: Value, b: Value) -> bool:
    if (x := text_of(a)) is None or (y := text_of(b)) is None:
        return False
    return _same_text(PIE_PREFIX.sub("", x), PIE_PREFIX.sub("", y), a, b)
