"""Values and types in a few words, for messages."""

import json
from math import isfinite

from mbsnap.values.declared import (
    OPEN,
    ArrayType,
    EnumType,
    MapType,
    OptionalType,
    ScalarType,
    Type,
)
from mbsnap.values.model import Map, Raw, Scalar, Struct, Value, narrow
from mbsnap.values.names import short_name
from mbsnap.values.spelling import scalar
from mbsnap.values.wire import FIXED_ARRAY
from mbsnap.wording import cut, plural, quoted

_LONGEST = 200


def brief(value: Value, type_: Type = OPEN) -> str:
    if isinstance(value, Scalar):
        return _scalar(value, type_)
    if isinstance(value, Raw):
        return f"{plural(len(value.data), 'raw byte')} ({value.label})"
    if isinstance(value, Struct):
        return _struct(value, type_)
    kind, size = "map" if isinstance(value, Map) else "list", len(value.columns[0])
    return f"a {kind} of {plural(size, 'item')}" if size else f"an empty {kind}"


def _scalar(value: Scalar, type_: Type) -> str:
    found = value.value
    if type(found) is float:
        return brief_float(found, value.codec.form == "float32")
    if type(found) is int:
        label = type_.labels.get(found) if isinstance(type_, ScalarType) else None
        return f"{found} ({label})" if label else str(found)
    if type(found) is str:
        if value.codec.form == "enum" or (isinstance(type_, EnumType) and found in type_.values):
            return short_name(found)
        return quoted(cut(found, _LONGEST))
    return plural(len(found), "byte") if type(found) is bytes else json.dumps(found)


def brief_float(number: float, is_narrow: bool) -> str:
    """The fewest digits that still tell it from its neighbours at its width."""
    if not isfinite(number):
        return json.dumps(number)
    if not is_narrow:
        return repr(number)
    if narrow(seven := float(f"{number:.7g}")) == number:
        six = float(f"{number:.6g}")
        return repr(six if narrow(six) == number else seven)
    eight = float(f"{number:.8g}")
    return repr(eight if narrow(eight) == number else float(f"{number:.9g}"))


def _struct(value: Struct, type_: Type) -> str:
    if value.shape.type_at is not None:
        return f"a {brief(value.values[value.shape.type_at])}"
    parts = []
    for key, item in value.members() if len(value.names) <= 4 else ():
        name, member_type = type_.child(key)
        if isinstance(item, Scalar) and isinstance(item.value, int | float):
            parts.append(f"{name}={brief(scalar(item, member_type))}")
    if parts and len(parts) == len(value.names):
        return f"({', '.join(parts)})"
    return f"an object with {plural(len(value.names), 'member')}"


def type_name(type_: Type) -> str:
    if isinstance(type_, MapType):
        return f"TMap<{type_name(type_.key) or '?'}, {type_name(type_.value) or '?'}>"
    if isinstance(type_, ArrayType | OptionalType):
        item = type_name(type_.item) or "?"
        return f"{item}[]" if type_.name == FIXED_ARRAY else f"{type_.name}<{item}>"
    return type_.name
