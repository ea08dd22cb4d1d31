"""The canonical form: plain Python data with declared names, short enum names, vectors as objects.

It is the same whichever format or spelling a value came in.
"""

import json
from base64 import b64encode
from collections.abc import Sequence
from math import isfinite

from mbsnap.values import paths
from mbsnap.values.batches import Batch, Part
from mbsnap.values.declared import OPEN, Definitions, ScalarType, Type
from mbsnap.values.model import Column, Map, Plain, Raw, Scalar, Struct, Value
from mbsnap.values.names import short_name
from mbsnap.values.spelling import resolve_batch, scalar
from mbsnap.wording import quoted

_WORTH_SCANNING = 64  # items; a longer list is first checked, at once, for being all integers
# Scalars of a declared kind are canonical as they stand if they have only these Python types.
_USUAL_TYPES: dict[str, set[type]] = {
    "int": {int},
    "double": {float},
    "bool": {bool},
    "string": {str},
}


class Float32(float):
    """A number that was stored in 32 bits, and that MessagePack stores so again."""

    __slots__ = ()


def canonical(value: Value, type_: Type, schema: Definitions) -> object:
    """Return a snapshot's value as plain dicts, lists, bytes and scalars, the same in any format.

    That makes it fit to print, query or compare. `type_` is its type in `schema`, which gives
    members and enum values their declared names. No member is added or dropped.
    """
    if type(value) is Scalar and (isinstance(type_, ScalarType) or type(value.value) is float):
        return _canonical_scalar(scalar(value, type_))
    return canonical_batch(Batch.of([value]), type_, schema)[0]


def canonical_batch(batch: Batch, declared: Type, schema: Definitions) -> Sequence[object]:
    """Return a batch of alike values as plain Python data that is the same in any file format.

    This is much quicker than converting them one by one. `declared` is their type in `schema`,
    which gives members and enum values their declared names.
    """
    results: list[object] = [None] * len(batch)
    for rows, resolved, type_ in resolve_batch(batch, declared, schema):
        if rows is None:  # the batch stayed in one piece
            return _convert(resolved, type_, schema)
        _scatter(results, rows, _convert(resolved, type_, schema))
    return results


def canonical_part(part: Part, type_: Type, schema: Definitions) -> Sequence[object]:
    """Return the values in `part`, in order, as Python data that no file format affects.

    `part` is values gathered from many containers, such as the Hp of every unit or the items of
    many lists. `type_` is the type that `schema` declares for each value. Alike values are
    converted together, for speed.
    """
    results: list[object] = [None] * len(part.owners)
    for rows, batch in part.batches:
        if len(rows) == len(results):
            return canonical_batch(batch, type_, schema)
        _scatter(results, rows, canonical_batch(batch, type_, schema))
    return results


def canonical_column(column: Column, type_: Type, schema: Definitions) -> Sequence[object]:
    """Return a container's contents as plain Python data that is the same in any file format.

    Map keys, for example, are compared in this form. `type_` is the type that `schema` declares for
    each of the values in `column`.
    """
    return canonical_part(Part(column, range(len(column)), 0), type_, schema)


def plain(value: Value) -> object:
    """Return a snapshot's value as plain dicts, lists, bytes and scalars, without using a schema.

    It is for callers that have no declared type at hand. Members keep the file's names.
    """
    return canonical(value, OPEN, _NoSchema())


def plain_leaf(value: Value) -> object:
    """Return a scalar, or a value that could not be decoded, as Python data for a file's writer.

    Unlike in `plain`, a string that spells a struct stays a string, so it is written unchanged.
    """
    return _canonical_scalar(value) if isinstance(value, Scalar) else plain(value)


def as_strict_json(value: object) -> object:
    """Return Python data as strict JSON can hold it: NaN as "NaN", and bytes as a list of numbers.

    Snapshots can hold those, and infinities, but JSON output and JSON Schema validators cannot.
    """
    if isinstance(value, float):
        return value if isfinite(value) else json.dumps(value)
    if isinstance(value, dict):
        return {key: as_strict_json(item) for key, item in value.items()}
    if isinstance(value, list):
        is_strict = len(value) > _WORTH_SCANNING and set(map(type, value)) == {int}
        return value if is_strict else [as_strict_json(item) for item in value]
    return list(value) if isinstance(value, bytes) else value


def key_step(key: Value, type_: Type, schema: Definitions) -> paths.Step:
    """Return the piece of a path that leads to the map entry with this key, such as ["Archer"].

    `type_` is the type that `schema` declares for the key. With it, a key such as an enum's value
    gives the same path in every file format.
    """
    data = as_strict_json(canonical(key, type_, schema))
    return paths.key_step(data if isinstance(data, str) else quoted(data))


def _scatter(results: list[object], rows: Sequence[int], values: Sequence[object]) -> None:
    """Store each of `values` in `results`, at the index that `rows` has for it.

    Values that were sorted by kind, to be converted together, get their first order back this way.
    """
    for row, value in zip(rows, values, strict=True):
        results[row] = value


def _convert(batch: Batch, type_: Type, schema: Definitions) -> Sequence[object]:
    """Return a batch of alike values as plain Python data, by the rule for their kind.

    `type_` is their type in `schema`. Other spellings, such as a struct written as text, must
    already have been parsed. Undecoded bytes become {"$raw": base64, "$type": name}.
    """
    sample = batch.sample
    if isinstance(sample, Scalar):
        return _scalars(batch, type_)
    if isinstance(sample, Raw):
        raws = (value for value in batch if isinstance(value, Raw))
        return [{"$raw": b64encode(raw.data).decode(), "$type": raw.label} for raw in raws]
    if isinstance(sample, Struct):
        return _structs(batch, sample.names, type_, schema)
    items = _contents(batch, type_.item_type, schema, of_keys=False)
    if isinstance(sample, Map):
        keys = _contents(batch, type_.key_type, schema, of_keys=True)
        return list(map(_entries, keys, items))
    return items


def _canonical_scalar(value: Scalar) -> Plain:
    """Return a scalar's Python value for output, with EKind::Fire shortened to Fire.

    A 32-bit float comes back as a `Float32`, so that MessagePack stores it in 32 bits again.
    """
    content, form = value.value, value.codec.form
    if form == "float32" and type(content) is float:
        return Float32(content)
    return short_name(content) if form == "enum" and type(content) is str else content


def _scalars(batch: Batch, type_: Type) -> Sequence[Plain]:
    """Return a batch of alike scalars as Python values that are the same in any file format.

    `type_` is what the schema declares, by which "2" becomes 2 for an int. Most batches already
    have the Python types that it calls for, and are returned without work for each value.
    """
    contents, codec = batch.scalars(), batch.sample.codec
    # A 32-bit float or an enum always needs converting: it is marked, or its name is shortened.
    if codec.form not in ("float32", "enum"):
        if not isinstance(type_, ScalarType):
            return contents
        if _USUAL_TYPES.get(type_.kind) == set(map(type, contents)):
            return contents
    return [_canonical_scalar(scalar(Scalar(content, codec), type_)) for content in contents]


def _structs(
    batch: Batch, keys: tuple[str, ...], type_: Type, schema: Definitions
) -> Sequence[object]:
    """Return a batch of alike structs as plain dicts, with the member names that the schema has.

    The result is then the same in any file format. `keys` are the names as the file spells them,
    and `type_` is the structs' type in `schema`. Each member is converted for all structs at once.
    """
    columns: dict[str, Sequence[object]] = {}
    for key, part in zip(keys, batch.parts, strict=True):
        name, member_type = type_.child(key)
        # Two keys may spell one declared name, and neither member may be lost.
        is_taken = name != key and (name in columns or name in keys)
        columns[key if is_taken else name] = canonical_part(part, member_type, schema)
    rows = zip(*columns.values(), strict=True) if columns else [()] * len(batch)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _contents(batch: Batch, type_: Type, schema: Definitions, of_keys: bool) -> list[list[object]]:
    """Return the items of each list, or the values of each map, as plain Python data.

    `batch` is many alike lists or maps, whose contents are converted together, for speed. The
    result has a list for each of them. With `of_keys`, return each map's keys instead. `type_` is
    the type that `schema` declares for those items, values or keys.
    """
    contents: list[list[object]] = [[] for _ in range(len(batch))]
    for part in batch.parts:
        if part.is_key == of_keys:
            for owner, item in zip(part.owners, canonical_part(part, type_, schema), strict=True):
                contents[owner].append(item)
    return contents


def _entries(keys: list[object], values: list[object]) -> object:
    """Return a map's keys and values as a dict if JSON allows, or else as a list of entries.

    This is how maps appear in output. A dict needs keys that are strings, and distinct even when
    letter case is ignored.
    """
    if len({key.lower() for key in keys if isinstance(key, str)}) == len(keys):
        return dict(zip(keys, values, strict=True))
    return [{"key": key, "value": item} for key, item in zip(keys, values, strict=True)]


class _NoSchema:
    """Stands in for a schema that defines nothing."""

    identities: list[str] = []  # noqa: RUF012
    own: set[str] = set()  # noqa: RUF012

    def instanced(self, path: str) -> Type:
        """Return `OPEN`, no declared type, for any type path such as /Script/Game.Health.

        This class stands in where values are converted without a schema, so it knows no structs.
        """
        return OPEN

    def decode(self, value: Value, declared: Type) -> Value:
        """Return the value as it is, since there is no schema to decode its bytes further.

        A real schema would open a byte array, say, by its `declared` type.
        """
        return value

    def whole(self, value: Value, declared: Type) -> Value:
        """Return `value`, a map or set, as it is, since there is no schema to complete it.

        A save game may store only the changes to a default. A real schema finds that default in
        `declared`, the value's type, which is not needed here.
        """
        return value
