"""Brings two untyped values to one shape where formats spell the same thing differently."""

from typing import Any

from mbsnap.formats import export_text
from mbsnap.formats.table import Columns
from mbsnap.formats.tagged import natives
from mbsnap.formats.tagged.text_property import TEXT
from mbsnap.formats.values import Name, Pairs, Raw, Record
from mbsnap.schema import spelling

_VECTORS = {("x", "y"), ("x", "y", "z"), ("x", "y", "z", "w"), ("pitch", "yaw", "roll")}


def like(value: Any, other: Any) -> Any:
    """`value` in the shape of `other`, if it is another spelling of that shape."""
    if isinstance(other, Pairs) and not isinstance(value, Pairs):
        entries = spelling.entries(value)
        return value if entries is None else Pairs(entries)
    if type(other) is bytes:
        data = spelling.as_bytes(value)
        return value if data is None else data
    if isinstance(other, dict):
        return _as_struct(value, other)
    if isinstance(value, dict) and isinstance(other, str):
        is_text = type(value) is Record and value.name == TEXT
        if is_text and value.keys() <= {"flags", "invariant", "namespace", "key", "source"}:
            return value.get("source", value.get("invariant", ""))  # JSON has the display string
    elif (
        isinstance(value, dict) and type(other) is list and all(type(tag) is Name for tag in other)
    ):
        tags = spelling.lookup(value, "GameplayTags")
        if isinstance(tags, list | Columns) and len(value) <= 2:
            return list(spelling.column(tags, "TagName"))
    return value


def _as_struct(value: Any, other: dict[str, Any]) -> Any:
    keys = tuple(key.lower() for key in other)
    if type(value) is list and len(value) == len(other):
        native = type(other) is Record and other.name in natives.NATIVES
        return dict(zip(other, value, strict=True)) if native or keys in _VECTORS else value
    if type(value) is Raw and value.type == "struct" and keys in _VECTORS:
        name = {2: "Vector2D", 3: "Vector", 4: "Vector4"}[len(keys)]
        for real in "df":
            if natives.size(name, real) == len(value.data):
                return dict(
                    zip(other, natives.unpack(name, real, value.data).values(), strict=True)
                )
    return {} if value == "None" and not other else value


def fingerprint(key: Any) -> Any:
    """What pairs a map key or set element with its other spellings. Pairs are still compared."""
    if isinstance(key, str):
        members = export_text.parse_struct(key)
        return fingerprint(members) if members else spelling.short_name(key or "None").lower()
    if isinstance(key, dict):
        return frozenset((spelling.fold(name), fingerprint(item)) for name, item in key.items())
    if isinstance(key, list | Columns | tuple):
        return tuple(map(fingerprint, key))
    if isinstance(key, float) and key.is_integer():
        key = int(key)
    return str(key).lower()
