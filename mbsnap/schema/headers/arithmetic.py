"""Numbers as C++ computes them, where 0.1f is not 0.1 and 7 / 2 is 3. None is "unknown"."""

import math
import operator
import re
import struct
from collections.abc import Callable
from typing import Any

from mbsnap.schema.headers.engine import INTEGER_RANGES

Number = int | float
NUMERIC = {"bool", "float", "double", *INTEGER_RANGES}

_INTEGER = re.compile(r"([+-]?)(0x[0-9a-f]+|0b[01]+|\d+)([ul]*)")
_REAL = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(f?)")
_ANY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_REALS = {**_ANY, "/": operator.truediv}
_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {
    **_ANY,
    "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "|": operator.or_,
    "&": operator.and_,
    "^": operator.xor,
    "<<": lambda a, b: a << b if 0 <= b < 64 else None,
    ">>": lambda a, b: a >> b if 0 <= b < 64 else None,
}


class Single(float):
    """A 32-bit float."""

    def shortest(self) -> float:
        """The value in the fewest digits that narrow back to it."""
        candidates = (float(f"{self:.{digits}g}") for digits in range(1, 10))
        return next(value for value in candidates if convert(value, "float") == self)


class Unsigned(int):
    """Wraps below zero, at a width that is not tracked, so such a result is unknown."""


def literal(spelling: str) -> Number | None:
    spelling = spelling.lower().replace("'", "")
    if whole := _INTEGER.fullmatch(spelling):
        sign, digits, suffix = whole.groups()
        if not re.fullmatch(r"0\d+", digits):
            value = int(digits, 0)
        elif re.fullmatch(r"[0-7]+", digits):
            value = int(digits, 8)
        else:
            return None
        return unary(sign or "+", Unsigned(value) if "u" in suffix else value)
    real = _REAL.fullmatch(spelling)
    return convert(float(real[1]), "float" if real[2] else "double") if real else None


def convert(value: Number | None, type_name: str) -> Number | None:
    if value is None:
        return None
    if type_name == "bool":
        return bool(value)
    if type_name in INTEGER_RANGES:
        low, high = INTEGER_RANGES[type_name]
        if isinstance(value, float) and not low <= int(value) <= high:
            return None
        wrapped = (int(value) - low) % (high - low + 1) + low
        return Unsigned(wrapped) if type_name in ("uint32", "uint64") else wrapped
    try:
        real = (
            Single(*struct.unpack("<f", struct.pack("<f", value)))
            if type_name == "float"
            else float(value)
        )
    except OverflowError:
        return None
    return real if math.isfinite(real) else None


def unary(sign: str, value: Number | None) -> Number | None:
    if value is None or sign == "+":
        return value
    if sign == "!":
        return not value
    if isinstance(value, float):
        return type(value)(-value) if sign == "-" else None
    return binary("-", 0 if sign == "-" else -1, value)


def binary(sign: str, left: Number | None, right: Number | None) -> Number | None:
    if left is None or right is None or (sign in "/%" and not right):
        return None
    kinds = {type(left), type(right)}
    if kinds & {float, Single}:
        width = "double" if float in kinds else "float"
        if sign not in _REALS:
            return None
        return convert(_REALS[sign](convert(left, width), convert(right, width)), width)
    result: int | None = _INTEGERS[sign](left, right) if sign in _INTEGERS else None
    if result is None or Unsigned not in kinds:
        return result
    return Unsigned(result) if min(left, right, result) >= 0 else None
