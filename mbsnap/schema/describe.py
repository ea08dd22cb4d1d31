"""Values and types in a few words, for messages."""

import json
from math import isfinite
from typing import Any

from mbsnap.findings import plural
from mbsnap.formats.table import Columns
from mbsnap.formats.values import STRUCT_TYPE, Enumerator, Pairs, Raw, Single, narrow
from mbsnap.schema.model import OPEN, Array, Enum, Map, Optional, Scalar, Type
from mbsnap.schema.spelling import short_name
from mbsnap.values.paths import quoted

_LONGEST = 200


def brief(value: Any, type_: Type = OPEN) -> str:
    if isinstance(value, float):
        return _float(value)
    if type(value) is int:
        label = type_.labels.get(value) if isinstance(type_, Scalar) else None
        return f"{value} ({label})" if label else str(value)
    if isinstance(value, str):
        if type(value) is Enumerator or (isinstance(type_, Enum) and value in type_.values):
            return short_name(value)
        return quoted(value if len(value) <= _LONGEST else value[:_LONGEST] + "...")
    if type(value) is Raw:
        return f"{plural(len(value.data), 'raw byte')} ({value.type})"
    if isinstance(value, bytes):
        return plural(len(value), "byte")
    if isinstance(value, dict):
        if STRUCT_TYPE in value:
            return f"a {brief(value[STRUCT_TYPE])}"
        if 0 < len(value) <= 4 and all(isinstance(item, int | float) for item in value.values()):
            return f"({', '.join(f'{key}={brief(item)}' for key, item in value.items())})"
        return f"an object with {plural(len(value), 'member')}"
    if isinstance(value, list | Columns):
        kind = "map" if isinstance(value, Pairs) else "list"
        return f"a {kind} of {plural(len(value), 'item')}" if value else f"an empty {kind}"
    return json.dumps(value)


def _float(value: float) -> str:
    """The fewest digits that still tell it from its neighbours at its width."""
    if not isfinite(value):
        return json.dumps(value)
    if type(value) is Single:
        for digits in (6, 7, 8, 9):
            if narrow(shorter := float(f"{value:.{digits}g}")) == value:
                return repr(shorter)
    return repr(value)


def type_name(type_: Type) -> str:
    if isinstance(type_, Map):
        return f"TMap<{type_name(type_.key) or '?'}, {type_name(type_.value) or '?'}>"
    if isinstance(type_, Array | Optional):
        item = type_name(type_.item) or "?"
        return f"{item}[]" if type_.name == "fixed-array" else f"{type_.name}<{item}>"
    return type_.name
