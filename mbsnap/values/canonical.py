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
    """Return the value as plain dicts, lists, bytes and scalars. No member is added or dropped."""
    if type(value) is Scalar and (isinstance(type_, ScalarType) or type(value.value) is float):
        return _canonical_scalar(scalar(value, type_))
    return canonical_batch(Batch.of([value]), type_, schema)[0]


def canonical_batch(batch: Batch, declared: Type, schema: Definitions) -> Sequence[object]:
    """Return each row of the batch in canonical form, as plain Python data."""
    results: list[object] = [None] * len(batch)
    for rows, resolved, type_ in resolve_batch(batch, declared, schema):
        if rows is None:  # the batch stayed in one piece
            return _convert(resolved, type_, schema)
        _scatter(results, rows, _convert(resolved, type_, schema))
    return results


def canonical_part(part: Part, type_: Type, schema: Definitions) -> Sequence[object]:
    """Return each of the part's values in canonical form, converted a batch at a time."""
    results: list[object] = [None] * len(part.owners)
    for rows, batch in part.batches:
        if len(rows) == len(results):
            return canonical_batch(batch, type_, schema)
        _scatter(results, rows, canonical_batch(batch, type_, schema))
    return results


def canonical_column(column: Column, type_: Type, schema: Definitions) -> Sequence[object]:
    """Return each of the column's values in canonical form. `type_` is the type of each."""
    return canonical_part(Part(column, range(len(column)), 0), type_, schema)


def plain(value: Value) -> object:
    """Return the canonical form of a value that needs no schema."""
    return canonical(value, OPEN, _NoSchema())


def plain_leaf(value: Value) -> object:
    """Return a scalar or a raw value in canonical form. Text stays text, whatever it spells."""
    return _canonical_scalar(value) if isinstance(value, Scalar) else plain(value)


def as_strict_json(value: object) -> object:
    """Return canonical data as strict JSON can hold it: NaN as "NaN", and bytes as a list."""
    if isinstance(value, float):
        return value if isfinite(value) else json.dumps(value)
    if isinstance(value, dict):
        return {key: as_strict_json(item) for key, item in value.items()}
    if isinstance(value, list):
        is_strict = len(value) > _WORTH_SCANNING and set(map(type, value)) == {int}
        return value if is_strict else [as_strict_json(item) for item in value]
    return list(value) if isinstance(value, bytes) else value


def key_step(key: Value, type_: Type, schema: Definitions) -> paths.Step:
    """Return the path step to a map's entry, such as ["Archer"]. `type_` is that of the key."""
    data = as_strict_json(canonical(key, type_, schema))
    return paths.key_step(data if isinstance(data, str) else quoted(data))


def _scatter(results: list[object], rows: Sequence[int], values: Sequence[object]) -> None:
    """Store each value in `results`, at the index that `rows` has for it."""
    for row, value in zip(rows, values, strict=True):
        results[row] = value


def _convert(batch: Batch, type_: Type, schema: Definitions) -> Sequence[object]:
    """Return each row as plain data, for a batch that is already in its usual spelling."""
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
    """Return the scalar's Python value, with a 32-bit float marked and an enum's name shortened."""
    content, form = value.value, value.codec.form
    if form == "float32" and type(content) is float:
        return Float32(content)
    return short_name(content) if form == "enum" and type(content) is str else content


def _scalars(batch: Batch, type_: Type) -> Sequence[Plain]:
    """Return a batch of scalars in canonical form. Most need no work for each row."""
    contents, codec = batch.scalars(), batch.sample.codec
    if codec.form not in ("float32", "enum"):
        if not isinstance(type_, ScalarType):
            return contents
        if _USUAL_TYPES.get(type_.kind) == set(map(type, contents)):
            return contents
    return [_canonical_scalar(scalar(Scalar(content, codec), type_)) for content in contents]


def _structs(
    batch: Batch, keys: tuple[str, ...], type_: Type, schema: Definitions
) -> Sequence[object]:
    """Return a batch of structs, whose members the file calls `keys`, as dicts by declared name."""
    columns: dict[str, Sequence[object]] = {}
    for key, part in zip(keys, batch.parts, strict=True):
        name, member_type = type_.child(key)
        # Two keys may spell one declared name, and neither member may be lost.
        is_taken = name != key and (name in columns or name in keys)
        columns[key if is_taken else name] = canonical_part(part, member_type, schema)
    rows = zip(*columns.values(), strict=True) if columns else [()] * len(batch)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _contents(batch: Batch, type_: Type, schema: Definitions, of_keys: bool) -> list[list[object]]:
    """Return, for each list or map in the batch, its items or values in canonical form.

    With `of_keys`, return each map's keys instead. `type_` is the type of what is asked for.
    """
    contents: list[list[object]] = [[] for _ in range(len(batch))]
    for part in batch.parts:
        if part.is_key == of_keys:
            for owner, item in zip(part.owners, canonical_part(part, type_, schema), strict=True):
                contents[owner].append(item)
    return contents


def _entries(keys: list[object], values: list[object]) -> object:
    """Return a map as a dict if its keys are distinct strings, or else as a list of entries."""
    if len({key.lower() for key in keys if isinstance(key, str)}) == len(keys):
        return dict(zip(keys, values, strict=True))
    return [{"key": key, "value": item} for key, item in zip(keys, values, strict=True)]


class _NoSchema:
    """Stands in for a schema that defines nothing."""

    identities: list[str] = []  # noqa: RUF012
    own: set[str] = set()  # noqa: RUF012

    def instanced(self, path: str) -> Type:
        """Return OPEN, since no struct is defined."""
        return OPEN

    def decode(self, value: Value, declared: Type) -> Value:
        """Return the value as it is, without looking into its bytes."""
        return value

    def whole(self, value: Value, declared: Type) -> Value:
        """Return the value as it is, since no map or set has a default to complete it."""
        return value
