"""The canonical form: declared names, short enum names, vectors as objects."""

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


class Float32(float):
    """A number that was stored in 32 bits, and that MessagePack stores so again."""

    __slots__ = ()


def canonical(value: Value, type_: Type, schema: Definitions) -> object:
    """Plain dicts, lists, bytes and scalars. No member is added or dropped."""
    if type(value) is Scalar and (isinstance(type_, ScalarType) or type(value.value) is float):
        return canonical_scalar(scalar(value, type_))
    return canonical_batch(Batch.of([value]), type_, schema)[0]


def canonical_batch(batch: Batch, declared: Type, schema: Definitions) -> Sequence[object]:
    results: list[object] = [None] * len(batch)
    for rows, resolved, type_ in resolve_batch(batch, declared, schema):
        if rows is None:
            return _convert(resolved, type_, schema)
        _scatter(results, rows, _convert(resolved, type_, schema))
    return results


def canonical_column(column: Column, type_: Type, schema: Definitions) -> Sequence[object]:
    return canonical_part(Part(column, range(len(column)), 0), type_, schema)


def canonical_scalar(value: Scalar) -> Plain:
    found, form = value.value, value.codec.form
    if form == "float32" and type(found) is float:
        return Float32(found)
    return short_name(found) if form == "enum" and type(found) is str else found


def strict(value: object) -> object:
    """A canonical value with only what strict JSON can hold."""
    if isinstance(value, float):
        return value if isfinite(value) else json.dumps(value)
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        is_strict = len(value) > 64 and set(map(type, value)) == {int}  # as a byte array is
        return value if is_strict else [strict(item) for item in value]
    return list(value) if isinstance(value, bytes) else value


def key_step(key: Value, type_: Type, schema: Definitions) -> paths.Step:
    plain = strict(canonical(key, type_, schema))
    return paths.key_step(plain if isinstance(plain, str) else quoted(plain))


def _scatter(results: list[object], rows: Sequence[int], values: Sequence[object]) -> None:
    for row, value in zip(rows, values, strict=True):
        results[row] = value


def _convert(batch: Batch, type_: Type, schema: Definitions) -> Sequence[object]:
    sample = batch.sample
    if isinstance(sample, Scalar):
        return _scalars(batch, type_)
    if isinstance(sample, Raw):
        raws = (value for value in batch if isinstance(value, Raw))
        return [{"$raw": b64encode(raw.data).decode(), "$type": raw.label} for raw in raws]
    if isinstance(sample, Struct):
        columns: dict[str, Sequence[object]] = {}
        for key, part in zip(sample.names, batch.parts, strict=True):
            name, member_type = type_.child(key)
            taken = name != key and (name in columns or name in sample.names)
            columns[key if taken else name] = canonical_part(part, member_type, schema)
        rows = zip(*columns.values(), strict=True) if columns else [()] * len(batch)
        return [dict(zip(columns, row, strict=True)) for row in rows]
    items = _lists(batch, False, type_.item_type, schema)
    if isinstance(sample, Map):
        return list(map(_entries, _lists(batch, True, type_.key_type, schema), items))
    return items


def _scalars(batch: Batch, type_: Type) -> Sequence[Plain]:
    found, codec = batch.scalars(), batch.sample.codec
    kind = type_.kind if isinstance(type_, ScalarType) else None
    usual = {"int": {int}, "double": {float}, "bool": {bool}, "string": {str}}.get(kind or "")
    if codec.form not in ("float32", "enum") and (not kind or usual == set(map(type, found))):
        return found
    return [canonical_scalar(scalar(Scalar(one, codec), type_)) for one in found]


def canonical_part(part: Part, type_: Type, schema: Definitions) -> Sequence[object]:
    results: list[object] = [None] * len(part.owners)
    for rows, batch in part.batches:
        if len(rows) == len(results):
            return canonical_batch(batch, type_, schema)
        _scatter(results, rows, canonical_batch(batch, type_, schema))
    return results


def _lists(batch: Batch, of_keys: bool, type_: Type, schema: Definitions) -> list[list[object]]:
    lists: list[list[object]] = [[] for _ in range(len(batch))]
    for part in batch.parts:
        if part.is_key == of_keys:
            for owner, item in zip(part.owners, canonical_part(part, type_, schema), strict=True):
                lists[owner].append(item)
    return lists


def _entries(keys: list[object], values: list[object]) -> object:
    if len({key.lower() for key in keys if isinstance(key, str)}) == len(keys):
        return dict(zip(keys, values, strict=True))
    return [{"key": key, "value": item} for key, item in zip(keys, values, strict=True)]


class _NoSchema:
    identities: list[str] = []  # noqa: RUF012
    own: set[str] = set()  # noqa: RUF012

    def instanced(self, path: str) -> Type:
        return OPEN

    def decode(self, value: Value, declared: Type) -> Value:
        return value

    whole = decode


def plain(value: Value) -> object:
    """The canonical form of a value that needs no schema."""
    return canonical(value, OPEN, _NoSchema())


def plain_leaf(value: Value) -> object:
    """Of a scalar or a raw value. Text stays text, whatever it spells."""
    return canonical_scalar(value) if isinstance(value, Scalar) else plain(value)
