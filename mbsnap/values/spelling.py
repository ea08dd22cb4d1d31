"""The spellings that mean the same. Each function reads one level of a value under its type.

A value that fits no spelling stays as it is, for validation to report.
"""

import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice

from mbsnap import shortcuts
from mbsnap.values import export_text
from mbsnap.values.batches import Batch, batches_of, sort_values
from mbsnap.values.declared import (
    OPEN,
    ArrayType,
    Definitions,
    EnumType,
    InstancedType,
    MapType,
    OptionalType,
    ScalarType,
    StructType,
    Type,
)
from mbsnap.values.model import (
    FLOAT32,
    NAME,
    Codec,
    Column,
    List,
    Map,
    Raw,
    Scalar,
    Struct,
    Value,
    is_null,
    narrow,
    text_of,
)
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.wire import FIXED_ARRAY, TEXT_FORMS

NON_FINITE = {"NaN": float("nan"), "Infinity": float("inf"), "-Infinity": -float("inf")}

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_SHORTEST_BODY = 13  # bytes: the end mark and a trailer
_BOOLS = {"true": True, "false": False}
_TICKS_IN_SECOND, _DATES_END = 10**7, 3_155_378_976 * 10**9
_TEXT_MAP = Codec(source=export_text.TEXT)
# For a list with no declared type, one of whose items shows that they are instanced structs.
_FRAGMENT = Type(strict=False)
_FRAGMENTS = ArrayType(item=_FRAGMENT, strict=False)
_MOST_BARE_PATHS = 64  # that are passed over in search of such an item
_LONGEST_PATH = 1024  # bytes, with its quotes and indentation


def resolve(value: Value, type_: Type, schema: Definitions) -> tuple[Value, Type]:
    """The value with one level in its usual spelling, and the type that then applies."""
    if type_ is OPEN:
        value = expand(value, OPEN, schema)
        if _lists_text_fragments(value):
            return value, _FRAGMENTS
    elif isinstance(type_, ScalarType):
        decoded = value if type(value) is Scalar else expand(value, type_, schema)
        return scalar(decoded, type_) if type(decoded) is Scalar else value, type_
    elif isinstance(type_, OptionalType):
        return (value, OPEN) if is_null(value) else resolve(value, type_.item, schema)
    else:
        value = expand(value, type_, schema)
        if isinstance(type_, StructType):
            return _typed(_as_struct(value, type_), value, type_)
        if isinstance(type_, ArrayType | MapType):
            return _container(schema.whole(value, type_) if type_.base else value, type_)
        if (isinstance(type_, InstancedType) or type_ is _FRAGMENT) and (text := text_of(value)):
            if text == "None":
                return Struct.of({}), OPEN
            if value.codec.form not in TEXT_FORMS:
                value = export_text.parse_instanced(export_text.with_brackets(text)) or value
    path = value.struct_type if isinstance(value, Struct) else None
    return value, schema.instanced(path) if path else OPEN


def resolve_batch(
    batch: Batch, type_: Type, schema: Definitions
) -> Iterator[tuple[Sequence[int] | None, Batch, Type]]:
    """The batch resolved, or its pieces with their rows. Scalars of a scalar type stay as found."""
    if actual := type_as_found(batch, type_, schema):
        yield None, batch, actual
        return
    by_type: dict[Type, tuple[list[int], list[Value]]] = defaultdict(lambda: ([], []))
    for row, found in enumerate(batch):
        value, actual = resolve(found, type_, schema)
        by_type[actual][0].append(row)
        by_type[actual][1].append(value)
    for actual, (rows, values) in by_type.items():
        yield from ((some, piece, actual) for some, piece in sort_values(rows, values))


def type_as_found(batch: Batch, type_: Type, schema: Definitions) -> Type | None:
    """The type that applies to the batch, unless its values must first be respelled."""
    sample, held = batch.sample, type_.item if isinstance(type_, OptionalType) else type_
    if type(sample) is Scalar and isinstance(held, ScalarType) and not is_null(sample):
        return held
    if _may_hold_more(batch, held):
        return None
    value, actual = resolve(sample, type_, schema)
    return actual if value is sample else None


def _may_hold_more(batch: Batch, type_: Type) -> bool:
    """Whether the spelling of a value depends on its content, which the sample cannot show."""
    sample = batch.sample
    if type(sample) is Scalar:
        if type(sample.value) is str and sample.codec.form not in TEXT_FORMS:
            texts = set(map(str, batch.scalars()))
            return type_ is not OPEN or any(map(export_text.may_be_instanced, texts))
        return type(sample.value) is bytes or (type(sample.value) is str and type_ is not OPEN)
    if isinstance(sample, Struct):
        return sample.shape.may_be_raw
    if type(sample) is not List:
        return type_ is not OPEN and (type(sample) is Raw or sample.codec.guessed)
    if type_ is not OPEN and (sample.codec.guessed or not isinstance(type_, ArrayType)):
        return True
    if type_ is OPEN and _may_list_text(batch) and any(map(_lists_text_fragments, batch)):
        return True
    if sample.codec.type.name or max(batch.lengths()) < _SHORTEST_BODY:
        return False
    return batch.is_uniform or any(map(_may_be_bytes, batch))


def _may_list_text(batch: Batch) -> bool:
    sample = batch.sample
    if sample.codec.source.records_types:
        return False
    return not batch.is_uniform or any(map(text_of, islice(sample.columns[0], 1)))


def _lists_text_fragments(value: Value) -> bool:
    """A path alone may be a class or an object, so it takes an item with brackets to tell."""
    if type(value) is not List or value.codec.source.records_types:
        return False
    reach = min(value.end, value.start + _MOST_BARE_PATHS * _LONGEST_PATH)
    if shortcuts.enabled and reach and value.codec.data.find(b"(", value.start, reach) < 0:
        return False  # which spares most lists the reading of an item
    for item in islice(value.items, _MOST_BARE_PATHS):
        if not (text := text_of(item)):
            return isinstance(item, Struct) and item.codec.form == "instanced"  # nested in text
        if text != "None" and not export_text.is_type_path(text):
            return export_text.is_instanced(text)
    return False


def _may_be_bytes(value: Value) -> bool:
    """A binary file has a type for byte arrays. Other formats may list the numbers."""
    if type(value) is not List or len(value.items) < _SHORTEST_BODY or value.codec.type.name:
        return False
    fourth = value.items[3]  # the top byte of a name's length
    return type(fourth) is Scalar and fourth.value == 0


def expand(value: Value, type_: Type, schema: Definitions) -> Value:
    """What a value holds when it is a struct as text, a tagged body as bytes, or raw."""
    if type(value) is Scalar:
        text = value.value
        if type(text) is bytes:
            return schema.decode(value, type_)
        is_text = type(text) is str and value.codec.form not in TEXT_FORMS
        if is_text and export_text.may_be_instanced(str(text)):
            return export_text.parse_instanced(str(text)) or value
        return value
    if isinstance(value, Struct) and value.shape.may_be_raw:
        value = _converted_raw(value)
    if type(value) is Raw or value.codec.guessed or _may_be_bytes(value):
        return schema.decode(value, type_)
    return value


def _converted_raw(value: Struct) -> Value:
    data, label = text_of(value.get("$raw")), text_of(value.get("$type"))
    if data is None or label is None or len(value.names) != 2:
        return value
    try:
        return Raw(label, b64decode(data, validate=True))
    except ValueError:
        return value


def scalar(value: Scalar, type_: Type) -> Scalar:
    """A number, name or enum as its type holds it."""
    if not isinstance(type_, ScalarType):
        return value
    found, form, kind = value.value, value.codec.form, type_.kind
    if isinstance(type_, EnumType):
        return Scalar(name) if (name := _enumerator(found, type_)) else value
    if kind == "name":
        return Scalar(found or "None", NAME) if type(found) is str else value
    if kind == "flag":
        return Scalar(bool(found)) if type(found) is int and found in (0, 1) else value
    if kind not in ("int", "float", "double"):
        return value
    if type(found) is str and form not in TEXT_FORMS:
        found = number(found, kind == "int")
    if type(found) is not int and type(found) is not float:
        return value
    if kind == "int":
        if type(found) is float and found.is_integer():
            return Scalar(int(found))
        return value if found is value.value else Scalar(found)
    if form in ("rounded", "double") or (type(found) is int and found.bit_length() > 1000):
        return value
    if kind == "float":
        return value if form == "float32" else Scalar(narrow(found), FLOAT32)
    is_exact = type(found) is float or abs(found) < 1 << 53 or type_.name == "double"
    return Scalar(float(found) if is_exact else found)  # JSON Schema's number holds any integer


def _enumerator(found: object, enum: EnumType) -> str | None:
    if type(found) is int or type(found) is float:
        return enum.spellings.get(found)
    if type(found) is not str:
        return None
    if enum.is_flags and ("|" in found or found.lower() == "none"):
        return _flags(found, enum)
    scope, _, name = found.rpartition("::")
    return enum.spellings.get(name.lower()) if scope.lower() in ("", enum.name.lower()) else None


def _flags(text: str, enum: EnumType) -> str | None:
    """Several in the order of their declaration. Unreal saves zero as None."""
    if "|" not in text:
        return enum.spellings.get("none") or enum.spellings.get(0)
    names = {_enumerator(flag.strip(), enum) for flag in text.split("|")}
    return None if None in names else " | ".join(name for name in enum.values if name in names)


def number(text: str, integral: bool) -> int | float | str:
    """Unreal's importer takes a number written as a string."""
    if integral:
        return int(text) if _INTEGER.fullmatch(text) else text
    return float(text) if _DECIMAL.fullmatch(text) else NON_FINITE.get(text, text)


def as_date(ticks: int) -> str | None:
    """As Unreal's text has it, which is to the second."""
    seconds, rest = divmod(ticks, _TICKS_IN_SECOND)
    if rest or not 0 <= ticks < _DATES_END:
        return None
    moment = datetime.min + timedelta(seconds=seconds)
    return f"{moment.year:04}.{moment:%m.%d-%H.%M.%S}"


def as_bytes(value: Value) -> bytes | None:
    if type(value) is Scalar:
        return value.value if type(value.value) is bytes else None
    if type(value) is not List:
        return None
    data = bytearray(len(value.items))
    for indexes, batch in batches_of(value.items):
        numbers = batch.scalars() if type(batch.sample) is Scalar else [None]
        if set(map(type, numbers)) != {int}:
            return None
        try:
            piece = bytes(numbers)  # type: ignore[arg-type]
        except ValueError:
            return None
        if len(piece) == len(data):
            return piece
        for index, byte in zip(indexes, piece, strict=True):
            data[index] = byte
    return bytes(data)


def as_map(value: Value) -> Map | None:
    """A map, or JSON's spellings of one: an object, or a list of keys with values.

    ExportText has a list of pairs.
    """
    if type(value) is Map:
        return value
    if (pairs := _text_pairs(value)) is not None:
        return Map(
            Column.of(one[0] for one in pairs), Column.of(one[1] for one in pairs), _TEXT_MAP
        )
    if isinstance(value, Struct):
        return Map(Column.of(map(Scalar, value.names)), value.values)
    if type(value) is not List:
        return None
    keys, values = [], []
    for entry in value.items:
        if not isinstance(entry, Struct) or sorted(entry.names) != ["key", "value"]:
            return None
        members = dict(entry.members())
        keys.append(members["key"])
        values.append(members["value"])
    return Map(Column.of(keys), Column.of(values))


def _text_pairs(value: Value) -> list[Column] | None:
    if value.codec.source is not export_text.TEXT or not value.columns:
        return None
    items = value.columns[0]
    pairs = [one.items for one in items if type(one) is List and len(one.items) == 2]
    return pairs if len(pairs) == len(items) and (type(value) is List or not items) else None


def lists_removed_keys(value: Value) -> bool:
    return isinstance(value, Struct) and sorted(value.names) == [ITEMS, REMOVED]


def _typed(usual: Value | None, found: Value, type_: Type) -> tuple[Value, Type]:
    return (found, OPEN) if usual is None else (usual, type_)


def _as_struct(value: Value, struct: StructType) -> Struct | None:
    if isinstance(value, Struct):
        return value
    if (text := text_of(value)) and value.codec.form not in TEXT_FORMS:
        return export_text.parse_struct(text)
    if struct.native and type(value) is List and len(value.items) == len(struct.members):
        names = (member.name for member in struct.members.values())
        return Struct.of(dict(zip(names, value.items, strict=True)))
    return None


def _container(value: Value, type_: ArrayType | MapType) -> tuple[Value, Type]:
    if type_.name != "TArray" and lists_removed_keys(value):
        keys = ArrayType("TSet", item=type_.key if isinstance(type_, MapType) else type_.item)
        return value, StructType.of({REMOVED: keys, ITEMS: type_})
    if isinstance(type_, MapType):
        entries = as_map(value)
        if entries and isinstance(type_.key, ScalarType) and type_.key.kind == "bool":
            entries = Map(Column.of(map(_bool_key, entries.keys)), entries.values, entries.codec)
        return _typed(entries, value, type_)
    if type_.name == FIXED_ARRAY and type(value) is List and not type_.item.member("key"):
        with_gaps = as_map(value) if value.items else None  # as convert writes them
        return with_gaps or value, type_
    if type(value) is List or (type_.is_bytes and as_bytes(value) is not None):
        return value, type_
    if type_.name == "TArray" and value.codec.type.name and (data := as_bytes(value)) is not None:
        return List.of(map(Scalar, data)), type_  # of a list that has since got wider numbers
    if type_.name == FIXED_ARRAY and type(value) is not Map:
        return List.of([value]), type_  # a binary file that holds only the first element
    return value, OPEN


def _bool_key(key: Value) -> Value:
    """JSON makes text of every key."""
    text = (text_of(key) or "").lower()
    return Scalar(_BOOLS[text]) if text in _BOOLS else key
