"""Numbers as C++ computes them, where 0.1f is not 0.1 and 7 / 2 is 3. None is "unknown"."""

import math
import operator
import re
import struct
from collections.abc import Callable
from typing import Any

from mbsnap.schema.headers.engine import INTEGER_RANGES

Number = int | float
NUMERIC = {"bool", "float", "double", *INTEGER_RANGES}  # the names of C++'s number types

_INTEGER_LITERAL = re.compile(r"([+-]?)(0x[0-9a-f]+|0b[01]+|\d+)([ul]*)")
_REAL_LITERAL = re.compile(r"(?P<digits>[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?P<suffix>f?)")
_WIDEST_BITS = 64  # a shift by this many or more is undefined
_FLOAT_DIGITS = 9  # enough to tell any two 32-bit floats apart


class Single(float):
    """A 32-bit float."""

    def shortest(self) -> float:
        """Return the number with the fewest digits that narrows back to this one, such as 0.1.

        A schema shows a 32-bit default that way, and not as 0.10000000149011612.
        """
        candidates = (float(f"{self:.{digits}g}") for digits in range(1, _FLOAT_DIGITS + 1))
        return next(value for value in candidates if convert(value, "float") == self)


class Unsigned(int):
    """An unsigned integer. Its width is not tracked, so a result that would wrap is unknown."""


def _quotient(left: int, right: int) -> int:
    """Return `left / right` as C++ computes it, rounded towards zero.

    Python's `//` rounds down, which would get a header's negative constants wrong.
    """
    size = abs(left) // abs(right)
    return size if (left < 0) == (right < 0) else -size


def _remainder(left: int, right: int) -> int:
    """Return `left % right` as C++ computes it, with the sign of `left`.

    Python's `%` takes the sign of `right`, which would get a header's negative constants wrong.
    """
    size = abs(left) % abs(right)
    return -size if left < 0 else size


_Operators = dict[str, Callable[[Any, Any], Any]]
_COMMON_OPERATORS: _Operators = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_REAL_OPERATORS: _Operators = {**_COMMON_OPERATORS, "/": operator.truediv}
_INTEGER_OPERATORS: _Operators = {
    **_COMMON_OPERATORS,
    "/": _quotient,
    "%": _remainder,
    "|": operator.or_,
    "&": operator.and_,
    "^": operator.xor,
    "<<": lambda value, bits: value << bits if 0 <= bits < _WIDEST_BITS else None,
    ">>": lambda value, bits: value >> bits if 0 <= bits < _WIDEST_BITS else None,
}


def literal(spelling: str) -> Number | None:
    """Return the value of a C++ literal such as `0x1Fu` or `1.5f`, or None if it is unreadable.

    Defaults in headers are computed from these. The result's class (Unsigned, Single) keeps the
    suffix's meaning, so that later arithmetic matches C++.
    """
    spelling = spelling.lower().replace("'", "")
    if integer := _INTEGER_LITERAL.fullmatch(spelling):
        sign, digits, suffix = integer.groups()
        is_octal = re.fullmatch(r"0\d+", digits)
        if is_octal and not re.fullmatch(r"[0-7]+", digits):
            return None
        value = int(digits, 8 if is_octal else 0)
        return unary(sign or "+", Unsigned(value) if "u" in suffix else value)
    if real := _REAL_LITERAL.fullmatch(spelling):
        return convert(float(real["digits"]), "float" if real["suffix"] else "double")
    return None


def convert(value: Number | None, type_name: str) -> Number | None:
    """Return a number as a C++ cast to `type_name`, such as "uint8" or "float", would leave it.

    A default from a header is thus what the game really stores. None, given or returned, is an
    unknown number, as is one that does not fit.
    """
    if value is None:
        return None
    if type_name == "bool":
        return bool(value)
    if type_name in INTEGER_RANGES:
        return _to_integer(value, type_name)
    try:
        if type_name == "float":
            real: float = Single(*struct.unpack("<f", struct.pack("<f", value)))
        else:
            real = float(value)
    except OverflowError:
        return None
    return real if math.isfinite(real) else None


def _to_integer(value: Number, type_name: str) -> int | None:
    """Return a number cast to a C++ integer type such as "uint8", to work out a header's default.

    An integer wraps around. A real that is out of range gives None, for unknown.
    """
    low, high = INTEGER_RANGES[type_name]
    if isinstance(value, float) and not low <= int(value) <= high:
        return None
    wrapped = (int(value) - low) % (high - low + 1) + low
    # In arithmetic, C++ promotes the narrower unsigned types to a signed int.
    return Unsigned(wrapped) if type_name in ("uint32", "uint64") else wrapped


def unary(symbol: str, value: Number | None) -> Number | None:
    """Apply C++'s `+`, `-`, `!` or `~` to a number, to evaluate an expression in a header.

    None, given or returned, is an unknown number.
    """
    if value is None or symbol == "+":
        return value
    if symbol == "!":
        return not value
    if isinstance(value, float):
        return type(value)(-value) if symbol == "-" else None
    return binary("-", 0 if symbol == "-" else -1, value)  # ~x is -1 - x


def binary(symbol: str, left: Number | None, right: Number | None) -> Number | None:
    """Apply a C++ operator such as `*` or `<<` to two numbers, to evaluate a header's expression.

    None, given or returned, is an unknown number. Division by zero gives that, as does an unsigned
    result that would wrap.
    """
    if left is None or right is None or (symbol in ("/", "%") and right == 0):
        return None
    kinds = {type(left), type(right)}
    if kinds & {float, Single}:
        return _real_result(symbol, left, right, "double" if float in kinds else "float")
    if symbol not in _INTEGER_OPERATORS:
        return None
    result: int | None = _INTEGER_OPERATORS[symbol](left, right)
    if result is None or Unsigned not in kinds:
        return result
    return Unsigned(result) if min(left, right, result) >= 0 else None


def _real_result(symbol: str, left: Number, right: Number, type_name: str) -> Number | None:
    """Apply C++'s `+`, `-`, `*` or `/` in the precision `type_name`, which is "float" or "double".

    Rounding as C++ does makes a header's default match the game's bit for bit. Any other operator,
    or an overflow, gives None.
    """
    if symbol not in _REAL_OPERATORS:
        return None
    result = _REAL_OPERATORS[symbol](convert(left, type_name), convert(right, type_name))
    return convert(result, type_name)
