"""Brings two untyped values to one shape where formats spell the same thing differently."""

import re
from collections.abc import Hashable

from mbsnap.comparison.scalars import PIE_PREFIX
from mbsnap.formats.embedded import read_as
from mbsnap.values import export_text
from mbsnap.values.canonical import plain
from mbsnap.values.model import NAME, List, Map, Raw, Scalar, Struct, Value, narrow, text_of
from mbsnap.values.names import STRUCT_TYPE, fold, short_name
from mbsnap.values.spelling import as_bytes, as_map, number
from mbsnap.values.wire import short_type_name, struct_type

VECTORS = {("x", "y"), ("x", "y", "z"), ("x", "y", "z", "w"), ("pitch", "yaw", "roll")}
_SIX_DECIMALS = re.compile(r"-?[0-9]{1,30}\.[0-9]{6}")
_PLAIN_TEXT = {"flags", "invariant", "namespace", "key", "source"}


def is_vector(struct: Struct) -> bool:
    return tuple(map(str.lower, struct.names)) in VECTORS


def coerce_shape(value: Value, other: Value) -> Value:
    """`value` in the shape of `other`, if it is another spelling of that shape."""
    if isinstance(value, Raw):
        return _decoded_like(value, other) or value
    is_bytes = isinstance(other, Scalar) and type(other.value) is bytes
    if value.codec.form == "nothing" and (is_bytes or isinstance(other, List | Map)):
        value = List.of([])
    if isinstance(other, Map):
        return as_map(value) or value
    if is_bytes:
        return value if (data := as_bytes(value)) is None else Scalar(data)
    if isinstance(other, Struct):
        return _as_struct(value, other) or value
    if isinstance(value, Struct) and (text := text_of(other)) is not None:
        return _as_text(value, text) or value
    if isinstance(value, Struct) and isinstance(other, List):
        return _as_tag_names(value, other) or value
    return value


def _decoded_like(raw: Raw, other: Value) -> Value | None:
    """A legacy map's struct, or what was converted when its type could not be decoded."""
    if isinstance(other, Raw):
        return None
    if not raw.end and other.codec.type.name:
        return read_as(raw, other.codec.type)
    if raw.label == "struct" and isinstance(other, Struct) and is_vector(other):
        vector = read_as(
            raw, struct_type({2: "Vector2D", 3: "Vector", 4: "Vector4"}[len(other.names)])
        )
        return Struct(other.shape, vector.values) if isinstance(vector, Struct) else None
    return None


def _as_struct(value: Value, other: Struct) -> Struct | None:
    if isinstance(value, List) and len(value.items) == len(other.names):
        fits = other.codec.form == "native" or is_vector(other)
        return Struct(other.shape, value.items) if fits else None
    if isinstance(value, Struct) and value.codec.form == "net-id":
        subsystem, id_ = other.get("Type"), value.get("Id")
        # A dump has only a number for the subsystem that a save names.
        is_numbered = text_of(value.get("Type")) is None and text_of(subsystem) is not None
        return (
            Struct.of({"Type": subsystem, "Id": id_}) if is_numbered and subsystem and id_ else None
        )
    text = text_of(value) or ""
    if other.struct_type and export_text.is_type_path(text):
        return Struct.of({STRUCT_TYPE: value})
    return Struct.of({}) if text == "None" and not other.names else None


def _as_text(value: Struct, other: str) -> Value | None:
    """What Unreal's JSON has in its place."""
    if value.codec.form == "text" and set(value.names) <= _PLAIN_TEXT:
        return value.get("source") or value.get("invariant") or Scalar("")
    if value.codec.form == "net-id":
        subsystem, id_ = text_of(value.get("Type")), text_of(value.get("Id"))
        if not id_:
            return Scalar("INVALID" if other else "", NAME)
        # The default subsystem is left out, and a dump has only a number for it.
        prefix = subsystem or other.partition(":")[0]
        return Scalar(id_ if other.lower() == id_.lower() else f"{prefix}:{id_}", NAME)
    if value.codec.type.struct_name == "PrimaryAssetId" and len(value.names) == 2:
        kind, name = value.values
        kind_name = text_of(kind.get("Name")) if isinstance(kind, Struct) else None
        return Scalar(f"{kind_name}:{text_of(name)}".replace("None:None", ""), NAME)
    return None


def _as_tag_names(value: Struct, other: List) -> List | None:
    tags = value.get("GameplayTags")
    if not isinstance(tags, List) or len(value.names) > 2:
        return None
    names = [tag.get("TagName") if isinstance(tag, Struct) else None for tag in tags.items]
    if all(names) and all(tag.codec.form == "name" for tag in other.items):
        return List.of(filter(None, names))
    return None


def key_from_text(key: Value, other: Value) -> Value:
    """JSON makes text of every key, with six decimals of a float."""
    if (text := text_of(key)) is None:
        return key
    if not isinstance(other, Scalar):
        return export_text.parse_struct(text) or key
    if type(other.value) is bool:
        return Scalar({"true": True, "false": False}.get(text.lower(), text))
    found = number(text, integral=type(other.value) is int)
    if type(found) is not float:
        return Scalar(found)
    exact = narrow(found) if other.codec.form == "float32" else found
    return (
        Scalar(exact, other.codec) if exact == other.value else Scalar(found, export_text.ROUNDED)
    )


def fingerprint(key: object) -> Hashable:
    """What pairs a canonical value with its other spellings. Pairs are still compared."""
    if isinstance(key, str):
        if (members := export_text.parse_struct(key)) is not None:
            return fingerprint(plain(members))
        if not _SIX_DECIMALS.fullmatch(key):
            return PIE_PREFIX.sub("", short_name(key or "None")).lower()
        key = float(key)
    if isinstance(key, dict):
        members_ = ((fold(name), item) for name, item in key.items())
        return frozenset(
            (name, fingerprint(short_type_name(str(item)) if name == STRUCT_TYPE.lower() else item))
            for name, item in members_
        )
    if isinstance(key, list | bytes):
        return tuple(map(fingerprint, key))
    if isinstance(key, float):  # JSON's keys have six decimals
        key = int(key) if key.is_integer() else f"{key:.6f}"
    return str(key).lower()
