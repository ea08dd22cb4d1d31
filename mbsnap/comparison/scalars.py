"""Decides whether two scalars are the same, bit for bit, and measures how they differ.

Floats compare by their bits, at their recorded or declared width. So 0 differs from -0, and a NaN
equals any NaN.
"""

import re
import struct
from datetime import datetime, timedelta
from math import copysign, isfinite, isnan
from typing import NamedTuple

from mbsnap.values.declared import Type
from mbsnap.values.model import FLOAT32, RECORDED, Scalar, Value, narrow, text_of
from mbsnap.values.names import short_name
from mbsnap.values.spelling import EXACT_IN_DOUBLE, NON_FINITE, TICKS_IN_SECOND, number
from mbsnap.values.wire import TEXT_FORMS

PIE_PREFIX = re.compile(r"UEDPIE_\d+_", re.IGNORECASE)  # on a level that is played in the editor
_CLASS_QUOTED = re.compile(r"[\w/.]+'\"?(/.*?)\"?'")  # such as Texture2D'/Game/Icon.Icon'
_TIMESPAN = re.compile(
    r"(?P<sign>[-+])(?:(?P<days>\d{1,9})\.)?"
    r"(?P<hours>\d\d):(?P<minutes>\d\d):(?P<seconds>\d\d)\.(?P<fraction>\d+)"
)
_LATEST_TICKS = 3 * 10**18  # in the year 9507, so that a datetime can hold it

# For each width: how to pack two floats, how to unpack those bytes as integers, and the sign bit.
_SINGLE_BITS = struct.Struct("<2f").pack, struct.Struct("<2i").unpack, 1 << 31
_DOUBLE_BITS = struct.Struct("<2d").pack, struct.Struct("<2q").unpack, 1 << 63

# How far the client's file and the server's can be trusted on types, from 0 up to RECORDED.
Authority = tuple[int, int]


class ScalarChange(NamedTuple):
    """Two values that differ, each at the width at which they were compared."""

    client: Value
    server: Value
    is_tolerable: bool = False  # they are finite floats, so a tolerance may hide the change
    delta: float | None = None  # the client's number minus the server's
    ulps: int | None = None  # how many steps from one float to the next lie between them


def compare_scalars(
    ours: Scalar, theirs: Scalar, is_typed: bool, authority: Authority
) -> ScalarChange | None:
    """Return how the client's number, text or bool differs from the server's, or else None.

    The files may be of different formats, whose spelling must not count. `is_typed` says that a
    schema gave both values their type. `authority` has a rank for the client's file and one for the
    server's, which is higher if the format records more about types. Without a schema, the higher
    one decides whether the values are numbers, and of what width.
    """
    own, other = ours.value, theirs.value
    if type(own) is str or type(other) is str:
        if type(own) is str and type(other) is str:
            return None if _is_same_text(own, other, ours, theirs) else ScalarChange(ours, theirs)
        our_authority, their_authority = authority
        ours, theirs = (
            _as_number(ours, theirs, not is_typed and their_authority > our_authority),
            _as_number(theirs, ours, not is_typed and our_authority > their_authority),
        )
        own, other = ours.value, theirs.value
    if (type(own) is float or type(own) is int) and (type(other) is float or type(other) is int):
        form = ours.codec.form
        if form == theirs.codec.form and form in ("float32", "double"):
            return _compare_numbers(ours, theirs, own, other, form == "float32", is_integral=False)
        return _compare_at_common_width(ours, theirs, own, other, is_typed, authority)
    is_flag = "flag" in (ours.codec.form, theirs.codec.form)  # a bool that may be written as 1
    return None if own is other or (is_flag and own == other) else ScalarChange(ours, theirs)


def _as_number(value: Scalar, other: Scalar, trusts_other: bool) -> Scalar:
    """Return text as the number that it spells if `other` is a number, or else as it is.

    "NaN" and "Infinity" always count as numbers. "12" does only with `trusts_other`, which says
    that the other's file knows more about types.

    This keeps a number that JSON writes as text from being reported as a difference.
    """
    text = value.value
    if type(text) is not str or type(other.value) not in (int, float):
        return value
    # Its own file records it as a string, a name or an enum.
    if value.codec.form in TEXT_FORMS:
        return value
    if trusts_other:
        return Scalar(number(text, integral=type(other.value) is int))
    return Scalar(NON_FINITE.get(text, text))


def _compare_at_common_width(
    ours: Scalar, theirs: Scalar, own: float, other: float, is_typed: bool, authority: Authority
) -> ScalarChange | None:
    """Return how two numbers differ once they have one precision, or None if then equal.

    JSON's 0.1 so equals a binary file's 32-bit 0.1. `own` is the number in the client's scalar,
    `ours`, and `other` that in the server's, `theirs`. The precision comes from the schema if
    `is_typed`, and else from the file that `authority` ranks as knowing more about types.
    """
    forms = ours.codec.form, theirs.codec.form
    if is_typed:
        is_single = "float32" in forms and "double" not in forms
        is_integral = type(own) is int or type(other) is int
    else:
        is_single, is_integral = _untyped_kind(ours, theirs, own, other, authority)
    # One file has the number as text with six decimals, so only those can be compared.
    if "rounded" in forms and not (is_typed and is_integral):
        if f"{own:.6f}" == f"{other:.6f}":
            return None
        return ScalarChange(ours, theirs, is_tolerable=True, delta=own - other)
    if is_single and not is_integral:
        own, other = narrow(own), narrow(other)
        ours, theirs = Scalar(own, FLOAT32), Scalar(other, FLOAT32)
    elif not is_single and "float32" in forms:
        ours, theirs = Scalar(own), Scalar(other)  # so that the digits that differ are shown
    return _compare_numbers(ours, theirs, own, other, is_single and not is_integral, is_integral)


def _compare_numbers(
    ours: Scalar, theirs: Scalar, own: float, other: float, is_single: bool, is_integral: bool
) -> ScalarChange | None:
    """Return how far apart two numbers of one precision are, or None if equal bit for bit.

    Reports show that distance, and tolerances go by it. `own` is the client's number and `other`
    the server's. `ours` and `theirs`, the scalars that hold them, only go into the result. The
    numbers are 32-bit floats if `is_single`. If `is_integral`, they stand for integers, which never
    drift.
    """
    if own == other:
        if own == 0 and copysign(1, own) != copysign(1, other):
            return ScalarChange(ours, theirs, is_tolerable=True, delta=0.0, ulps=0)
        return None
    if is_integral and type(own) is int and type(other) is int:
        return ScalarChange(ours, theirs)
    if not (isfinite(own) and isfinite(other)):
        return None if isnan(own) and isnan(other) else ScalarChange(ours, theirs)
    ulps = ulps_apart(own, other, is_single)
    # Drift makes millions of these, so this skips the slow constructor of a named tuple.
    return tuple.__new__(ScalarChange, (ours, theirs, not is_integral, own - other, ulps))


def _untyped_kind(
    ours: Scalar, theirs: Scalar, own: float, other: float, authority: Authority
) -> tuple[bool, bool]:
    """Return (as 32-bit floats?, as integers?) for comparing two numbers without a schema.

    `own` and `other` are the numbers inside the client's scalar, `ours`, and the server's,
    `theirs`. `authority` ranks how much each of the two files records about types, and the higher
    one decides. So JSON's 0.1 is compared as a 32-bit float if a binary file has such a float
    there.
    """
    highest = max(authority)
    ranked = zip((ours, theirs), authority, strict=True)
    trusted = [scalar for scalar, rank in ranked if rank == highest > 0]
    floats = [scalar for scalar in trusted if type(scalar.value) is float]
    # A file that records its types has an integer here, which settles it.
    if highest == RECORDED and len(floats) < len(trusted):
        return False, True
    if floats:
        return all(scalar.codec.form == "float32" for scalar in trusted), False
    return False, all(type(value) is int or value.is_integer() for value in (own, other))


def ulps_apart(one: float, other: float, single: bool) -> int:
    """Return how many steps from one float to the next lie between two finite floats.

    A few such steps (ULPs) point to rounding, and not to a fault in logic. They count as 32-bit
    floats if `single`, and else as doubles. Neighbours are 1 apart.
    """
    pack_floats, unpack_integers, sign_bit = _SINGLE_BITS if single else _DOUBLE_BITS
    bits, other_bits = unpack_integers(pack_floats(one, other))
    have_one_sign = (bits < 0) == (other_bits < 0)
    ulps: int = abs(bits - other_bits) if have_one_sign else bits + other_bits + sign_bit
    return ulps


def flipped_bits(one: Value, other: Value, type_: Type) -> int | None:
    """Return a mask of the bits in which two integers differ, or None unless both are integers.

    It is held against the bits that the user ignores. If just one is negative, the mask is cut to
    their width, from the file or the declared `type_`, and is None if nothing is left of it.
    """
    integer, other_integer = _as_integer(one), _as_integer(other)
    if integer is None or other_integer is None:
        return None
    flips = integer ^ other_integer
    if flips >= 0:
        return flips
    size = max(one.codec.size or 0, other.codec.size or 0) or _declared_size(type_)
    if not size:
        size = 4 if max(integer.bit_length(), other_integer.bit_length()) <= 32 else 8
    return flips % (1 << 8 * size) or None


def _as_integer(value: Value) -> int | None:
    """Return the whole number in a scalar such as 3 or 3.0, or None for any other value.

    The user may ignore some bits of an integer, such as flags, which a file may spell as a float.
    """
    content = value.value if isinstance(value, Scalar) else None
    if not isinstance(content, int | float) or type(content) is bool:
        return None
    return None if content % 1 else int(content)  # the remainder of a non-finite is NaN


def _declared_size(type_: Type) -> int:
    """Return the size in bytes of an integer type such as uint16, or 0 for any other type.

    It tells how many bits a negative number has, where the file does not.
    """
    match = re.fullmatch(r"u?int(\d+)", type_.name)
    return int(match[1]) // 8 if match else 0


def _is_same_text(our_text: str, their_text: str, ours: Value, theirs: Value) -> bool:
    """Return whether the client's text and the server's mean the same, and so are no difference.

    `ours` and `theirs` are the values that hold them. If either is stored as an Unreal name or an
    enum, letter case does not count. An enum may also lack its scope on one side, as Archer does
    beside EKind::Archer.
    """
    if our_text == their_text:
        return True
    forms = ours.codec.form, theirs.codec.form
    if "enum" in forms and ("::" not in our_text or "::" not in their_text):
        return _as_name(short_name(our_text)) == _as_name(short_name(their_text))
    return ("name" in forms or "enum" in forms) and _as_name(our_text) == _as_name(their_text)


def _as_name(text: str) -> str:
    """Return an Unreal name in one spelling, so that two ways to write it compare as equal.

    That is lower case, with "none" for "", and with no class around a path as in
    Texture2D'/Game/Icon.Icon'.
    """
    if quoted := _CLASS_QUOTED.fullmatch(text):
        return quoted[1].lower()
    return text.lower() or "none"


def differ_only_by_pie_prefix(one: Value, other: Value) -> bool:
    """Return whether two values are texts that are the same without their play-in-editor prefixes.

    Example: /Game/UEDPIE_0_Arena and /Game/UEDPIE_1_Arena, from two players in one editor. That is
    reported as a limit of the comparison, and not as a desync.
    """
    text, other_text = text_of(one), text_of(other)
    if text is None or other_text is None:
        return False
    return _is_same_text(PIE_PREFIX.sub("", text), PIE_PREFIX.sub("", other_text), one, other)


def is_rounded_text_of(written: Scalar, recorded: Scalar) -> bool:
    """Return whether JSON's `written` is Unreal's lossy spelling of a binary file's `recorded`.

    The two are then no difference. Unreal's JSON has a date only to the second, and an int64 or
    uint64 as a signed double. So 9007199254740992.0 may stand for 9007199254740993.
    """
    shown, exact = written.value, recorded.value
    if type(exact) is not int:
        return False
    if recorded.codec.form == "ticks":
        return type(shown) is str and _is_time_of(shown, exact)
    if abs(exact) < EXACT_IN_DOUBLE or type(shown) not in (int, float) or shown == exact:
        return False
    signed = exact - (1 << 64) if exact >= 1 << 63 else exact
    return shown == signed or (type(shown) is float and shown == float(signed))


def _is_time_of(text: str, ticks: int) -> bool:
    """Return whether text such as +01:30:00.000 or 2024.05.17-13.30.00 spells these ticks.

    JSON has a duration or date as such text, and a binary file as ticks of 100 nanoseconds, which
    must compare as equal. Only the digits that the text has are checked.
    """
    if span := _TIMESPAN.fullmatch(text):
        hours = int(span["days"] or 0) * 24 + int(span["hours"])
        written_seconds = (hours * 60 + int(span["minutes"])) * 60 + int(span["seconds"])
        seconds, fraction = divmod(abs(ticks), TICKS_IN_SECOND)
        has_same_sign = (span["sign"] == "-") == (ticks < 0)
        has_same_fraction = f"{fraction:07}00".startswith(span["fraction"])
        return has_same_sign and seconds == written_seconds and has_same_fraction
    seconds = min(max(ticks, 0), _LATEST_TICKS) // TICKS_IN_SECOND
    moment = datetime.min + timedelta(seconds=seconds)
    return text == f"{moment.year:04}.{moment:%m.%d-%H.%M.%S}"
