"""The spellings that mean the same. Each function reads one level of a value under its type.

A value that fits no spelling is returned as it is, or gives None, for validation to report.
"""

import re
from base64 import b64decode
from collections.abc import Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

from mbsnap.formats import export_text
from mbsnap.formats.table import Columns
from mbsnap.formats.tagged import natives
from mbsnap.formats.tagged.bodies import look_into
from mbsnap.formats.tagged.cursor import Cursor
from mbsnap.formats.values import (
    ITEMS,
    REMOVED,
    STRUCT_TYPE,
    Double,
    Name,
    Pairs,
    Raw,
    Rounded,
    Single,
    String,
    narrow,
)
from mbsnap.schema.model import Array, Enum, Member, Scalar, Struct, Type

ABSENT: Any = type("Absent", (), {"__repr__": lambda self: "absent"})()
NON_FINITE = {"NaN": float("nan"), "Infinity": float("inf"), "-Infinity": -float("inf")}

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_BLUEPRINT_SUFFIX = re.compile(r"_\d+_[0-9a-f]{32}$")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A member name without its letter case or the suffix that a Blueprint struct adds."""
    return _BLUEPRINT_SUFFIX.sub("", name.lower())


def member_of(type_: Type, key: str) -> Member | None:
    if not isinstance(type_, Struct):
        return None
    return type_.members.get(key.lower()) or type_.members.get(fold(key))


@lru_cache(maxsize=1024)
def mismatch(keys: tuple[str, ...], struct: Struct) -> tuple[list[Member], list[str]]:
    """The members that a record lacks, and its keys that the struct lacks."""
    present = {key: member_of(struct, key) for key in keys}
    found = set(present.values())
    absent = [one for one in struct.members.values() if not one.optional and one not in found]
    unknown = [
        key
        for key, member in present.items()
        if not (member and member.name) and key != STRUCT_TYPE
    ]
    return absent, [] if struct.open else unknown


def key_of(value: dict[str, Any], name: str) -> str | None:
    """How this object spells a member."""
    return name if name in value else _spelled(tuple(value)).get(name.lower())


@lru_cache(maxsize=256)
def _spelled(keys: tuple[str, ...]) -> dict[str, str]:
    return {fold(key): key for key in keys} | {key.lower(): key for key in keys}


def lookup(value: Any, name: str) -> Any:
    key = key_of(value, name) if isinstance(value, dict) else None
    return ABSENT if key is None else value[key]


def column(items: Sequence[Any], name: str) -> Sequence[Any]:
    """One member of every item, ABSENT where an item lacks it."""
    if not items:
        return []
    first = items[0]
    key = key_of(first, name) if isinstance(first, dict) else None
    if isinstance(items, Columns):
        return (ABSENT,) * len(items) if key is None else items.members[key]
    if key is not None:
        try:
            return [item[key] for item in items]
        except (KeyError, TypeError):
            pass
    return [lookup(item, name) for item in items]


def short_name(name: str) -> str:
    return name.rpartition("::")[2]


def scalar(value: Any, type_: Type) -> Any:
    """A number, name or enum as its type holds it."""
    if isinstance(type_, Enum):
        if isinstance(value, str):
            scope, _, name = value.rpartition("::")
            if scope.lower() not in ("", type_.name.lower()):
                return value
            return type_.spellings.get(name.lower(), value)
        return type_.spellings.get(value, value) if type(value) in (int, float) else value
    if not isinstance(type_, Scalar):
        return value
    kind = type_.kind
    if kind == "name":
        if type(value) is Raw and type_.name == "FGuid" and len(value.data) == 16:
            return Name(Cursor(value.data).guid())
        return Name(value or "None") if isinstance(value, str) else value
    if kind not in ("int", "float", "double") or isinstance(value, bool):
        return value
    if isinstance(value, str) and not isinstance(value, String):
        value = number(value, kind)
    if kind == "int":
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if not isinstance(value, int | float) or type(value) in (Rounded, Double):
        return value
    if isinstance(value, int) and value.bit_length() > 1000:
        return value
    return Single(narrow(value)) if kind == "float" else float(value)


def number(text: str, kind: str) -> Any:
    """Unreal's importer takes a number written as a string."""
    if kind == "int":
        return int(text) if _INTEGER.fullmatch(text) else text
    return float(text) if _DECIMAL.fullmatch(text) else NON_FINITE.get(text, text)


def expand(value: Any) -> Any:
    """What a value holds when it is a struct as text, a tagged body as bytes, or converted raw."""
    if isinstance(value, str):
        if value[:1] == "/" and value[-1] == ")" and not isinstance(value, String):
            return export_text.parse_instanced(value) or value
    elif type(value) is bytes:
        return look_into(value) or value
    elif type(value) is list:
        if len(value) > 24 and value[3] == 0 and (data := as_bytes(value)):
            return look_into(data) or value
    elif type(value) is dict and "$raw" in value and value.keys() == {"$raw", "$type"}:
        try:
            return Raw(str(value["$type"]), b64decode(value["$raw"], validate=True))
        except (ValueError, TypeError):
            pass
    return value


def as_bytes(value: Any) -> bytes | None:
    if type(value) is list and set(map(type, value)) <= {int}:
        return bytes(value) if not value or 0 <= min(value) <= max(value) < 256 else None
    return value if type(value) is bytes else None


def is_list(value: Any) -> bool:
    return isinstance(value, list | Columns) and not isinstance(value, Pairs)


def is_bytes(type_: Type) -> bool:
    return isinstance(type_, Array) and type_.name == "TArray" and type_.item.name == "uint8"


def members(value: Any, struct: Struct) -> dict[str, Any] | None:
    value = expand(value)
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and not isinstance(value, String):
        return export_text.parse_struct(value)
    if struct.native and type(value) is list and len(value) == len(struct.members):
        return {
            member.name: item for member, item in zip(struct.members.values(), value, strict=True)
        }
    if (
        type(value) is Raw
        and value.type == "struct"
        and (name := struct.name[1:]) in natives.NATIVES
    ):
        return natives.unpack_by_size(name, value.data)
    return None


def split_removed(value: Any) -> tuple[Any, Any]:
    """A set's or map's items, and the keys that it removes from its default."""
    if type(value) is dict and value.keys() == {REMOVED, ITEMS}:
        return value[ITEMS], value[REMOVED]
    return value, []


def items(value: Any, type_: Type) -> Sequence[Any] | None:
    if type_.name == "fixed-array" and not isinstance(value, list | Columns):
        return [value]  # a binary file that holds only the first element
    listed = isinstance(value, list | Columns) or (type(value) is bytes and is_bytes(type_))
    return value if listed else None


def entries(value: Any) -> Sequence[tuple[Any, Any]] | None:
    if isinstance(value, Pairs):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | Columns):
        listed = list(value)
        if all(isinstance(item, dict) and item.keys() == {"key", "value"} for item in listed):
            return [(item["key"], item["value"]) for item in listed]
    return None


def map_key(key: Any, type_: Type) -> Any:
    """A key as its type holds it. JSON makes text of every key."""
    if isinstance(type_, Scalar) and type_.kind == "bool" and isinstance(key, str):
        return {"true": True, "false": False}.get(key.lower(), key)
    return scalar(key, type_)


def is_non_finite(value: Any) -> bool:
    return isinstance(value, float) and not isfinite(value)
