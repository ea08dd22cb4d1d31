"""Plain values that also remember what their file recorded about their type."""

import struct
from collections.abc import Iterable
from math import copysign, inf
from typing import Any, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.values.paths import quoted

MAX_DEPTH = 128
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels; the file is probably damaged"

STRUCT_TYPE = "_structType"  # the member in which an instanced struct names its type
ITEMS, REMOVED = "$items", "$removed"  # a set or map that also lists removed keys

_FLOAT32 = struct.Struct("<f")


class Node(NamedTuple):
    """A property's type as a tag spells it, such as ArrayProperty(IntProperty)."""

    name: str
    children: tuple["Node", ...] = ()


class Single(float):
    """A number stored in 32 bits."""

    __slots__ = ()


class Double(float):
    """A DoubleProperty. A schema that calls it a float must not hide its last bits."""

    __slots__ = ()


class Rounded(float):
    """A number that was printed with six decimals."""

    __slots__ = ()


class Ticks(int):
    """An FDateTime or FTimespan."""

    __slots__ = ()


class String(str):
    """Text that its file declares to be text, so it never stands for a number."""

    __slots__ = ()


class Name(String):
    """An FName or an object path: letter case does not count, and None is empty."""

    __slots__ = ()


class Enumerator(Name):
    __slots__ = ()


class Record(dict[str, Any]):
    """A struct with its recorded name and member types."""

    __slots__ = ("name", "types")
    name: str
    types: dict[str, Node]


def record(name: str, members: Any, types: dict[str, Node]) -> Record:
    result = Record(members)
    result.name = name
    result.types = types
    return result


class Pairs(list[tuple[Any, Any]]):
    """A map, as its keys and values in file order."""

    __slots__ = ()


class Set(list[Any]):
    __slots__ = ()


class Raw(NamedTuple):
    """A value that could not be decoded."""

    type: str
    data: bytes


def narrow(number: float) -> float:
    """The nearest 32-bit float."""
    try:
        return float(_FLOAT32.unpack(_FLOAT32.pack(float(number)))[0])
    except OverflowError:
        return copysign(inf, number)


class Keys(dict[tuple[Any, ...], tuple[Any, ...]]):
    """The member lists of a file. Each is checked once, and its records share its strings."""

    def __missing__(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        refuse_repeats(keys)
        self[keys] = keys
        return keys


def refuse_repeats(keys: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for key in keys:
        if key.lower() in seen:
            first = seen[key.lower()]
            spelled = "" if first == key else f" (also spelled {quoted(first)})"
            raise MbsnapError(f"duplicate key {quoted(key)}{spelled} in one object; keep one")
        seen[key.lower()] = key
