"""Brings two untyped values to one shape where formats spell the same thing differently."""

import re
from typing import Any

from mbsnap.comparison.scalars import PIE_PREFIX
from mbsnap.formats import export_text
from mbsnap.formats.table import Columns
from mbsnap.formats.tagged import natives
from mbsnap.formats.tagged.text_property import TEXT
from mbsnap.formats.values import STRUCT_TYPE, Name, Pairs, Raw, Record
from mbsnap.schema import spelling

_SIX_DECIMALS = re.compile(r"-?[0-9]{1,30}\.[0-9]{6}")
VECTORS = {("x", "y"), ("x", "y", "z"), ("x", "y", "z", "w"), ("pitch", "yaw", "roll")}


def like(value: Any, other: Any) -> Any:
    """`value` in the shape of `other`, if it is another spelling of that shape."""
    if type(value) is export_text.Nothing and isinstance(other, list | bytes):
        return type(other)()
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
        if type(value) is Record and value.name == "PrimaryAssetId" and len(value) == 2:
            kind, name = value.values()
            return Name(f"{spelling.lookup(kind, 'Name')}:{name}".replace("None:None", ""))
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
        return dict(zip(other, value, strict=True)) if native or keys in VECTORS else value
    if type(value) is Raw and value.type == "struct" and keys in VECTORS:
        name = {2: "Vector2D", 3: "Vector", 4: "Vector4"}[len(keys)]
        if vector := natives.unpack_by_size(name, value.data):
            return dict(zip(other, vector.values(), strict=True))
    if STRUCT_TYPE in other and export_text.is_type_path(value):
        return {STRUCT_TYPE: value}
    return {} if value == "None" and not other else value


def fingerprint(key: Any) -> Any:
    """What pairs a map key or set element with its other spellings. Pairs are still compared."""
    if isinstance(key, str):
        if members := export_text.parse_struct(key):
            return fingerprint(members)
        if not _SIX_DECIMALS.fullmatch(key):
            return PIE_PREFIX.sub("", spelling.short_name(key or "None")).lower()
        key = float(key)
    if isinstance(key, dict):
        return frozenset((spelling.fold(name), fingerprint(item)) for name, item in key.items())
    if isinstance(key, list | Columns | tuple | bytes):
        return tuple(map(fingerprint, key))
    if isinstance(key, float):  # JSON's keys have six decimals
        key = int(key) if key.is_integer() else f"{key:.6f}"
    return str(key).lower()
