"""Checks a batch of values against JSON Schema keywords.

jsonschema-rs screens the batch at once, and finds the faults inside a container. jsonschema, the
reference, explains each kind of fault in a scalar, once.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any, NamedTuple

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.schema.load import Schema
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical, strict
from mbsnap.values.declared import EnumType, ScalarType, StructType, Type
from mbsnap.values.describe import brief, type_name
from mbsnap.values.model import Scalar, Value, from_python, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.spelling import scalar
from mbsnap.wording import plural

_DOCUMENT, _CHECKED = "urn:mbsnap:schema", "x-checked"
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_FLOAT32_MAX = 3.4028234663852886e38


class Fault(NamedTuple):
    rule: str
    message: str
    found: str  # the value in brief
    inside: Sequence[str | int] = ()  # the names and positions that lead to it
    places: Sequence[object] = ()  # the same, for each fault in a container


class ColumnValidator:
    def __init__(self, type_: Type, schema: Schema) -> None:
        self.type, self.schema = type_, schema
        self.kind = type_.kind if isinstance(type_, ScalarType) else None
        # A float's bounds apply to the narrowed value, so they cannot be checked as it stands.
        as_found = self.kind and (self.kind != "float" or type_.keywords == {"type": "number"})
        self.column = self._compile({"items": type_.keywords if as_found else False}).is_valid
        self.explanations: dict[tuple[object, ...], str] = {}

    @cached_property
    def single(self) -> Any:
        return self._compile(self.type.keywords)

    @cached_property
    def checks(self) -> list[Callable[[Any], bool]]:
        return [self._compile({key: value}).is_valid for key, value in self.type.keywords.items()]

    def _compile(self, keywords: dict[str, Any]) -> Any:
        import jsonschema_rs

        # Inside the schema's document, so that references resolve as they were written.
        document = self.schema.document | {_CHECKED: keywords}
        start = {"$ref": f"{_DOCUMENT}#/{_CHECKED}"} if "$ref" in str(keywords) else keywords
        try:
            return jsonschema_rs.Draft202012Validator(
                start, retriever={_DOCUMENT: document}.__getitem__, mask="the value"
            )
        except ValueError as error:
            cause = f"invalid JSON Schema: {str(error).splitlines()[0]}"
            raise MbsnapError(cause, self.schema.file) from None

    def passes(self, scalars: Sequence[Any]) -> bool:
        """True when every value is valid just as it stands."""
        try:
            valid = self.column(scalars)
        except ValueError:
            return False
        # A bound in the schema would cost jsonschema-rs a microsecond for each float.
        return valid and not (self.kind == "float" and max(map(abs, scalars)) > _FLOAT32_MAX)

    def faults(self, batch: Batch) -> dict[int, Fault]:
        """By row."""
        if not isinstance(batch.sample, Scalar):
            return {row: fault for row, value in enumerate(batch) if (fault := self.fault(value))}
        # A recorded enum is checked by its short name, which only `fault` gives it.
        as_found = batch.sample.codec.form != "enum"
        scalars = batch.scalars()
        if as_found and self.passes(scalars):
            return {}
        # Each distinct value is judged once, and a float by its text, since 0 is not -0.
        kinds = set(map(type, scalars))
        keys = scalars if kinds in ({int}, {str}) else list(map(repr, scalars))
        distinct = dict(zip(keys, scalars, strict=True))
        known = {key: self.fault(Scalar(one, batch.sample.codec)) for key, one in distinct.items()}
        return {row: fault for row, fault in enumerate(map(known.get, keys)) if fault}

    def fault(self, found: Value) -> Fault | None:
        value = scalar(found, self.type) if isinstance(found, Scalar) else found
        is_number = self.kind in ("int", "float", "double") or _BOUNDS & self.type.keywords.keys()
        if is_number and _is_non_finite(value):
            too_large = text_of(found) is None and not _is_non_finite(found)
            cause = f"{brief(found)} overflows a float" if too_large else f"is {brief(value)}"
            message = f"the value {cause}; it spreads to all that is computed from it"
            return Fault("non-finite", message, brief(found))
        plain = self._as_json(value)
        try:
            if self.single.is_valid(plain):
                return None
            if not isinstance(value, Scalar) and not self.kind:
                first, *others = errors = list(self.single.iter_errors(plain))
                more = f"; and {plural(len(others), 'more fault')}" if others else ""
                shown, places = (
                    brief(from_python(first.instance)),
                    [one.instance_path for one in errors],
                )
                return Fault("schema", first.message + more, shown, places[0], places)
            kind = type(plain), *(check(plain) for check in self.checks)
        except ValueError:  # text with a lone surrogate, which only the reference can judge
            expected = self._explain(plain)
        else:
            if kind not in self.explanations:
                self.explanations[kind] = (
                    self._explain(plain) or f"a value that meets {_listed(self.type.keywords)}"
                )
            expected = self.explanations[kind]
        if not expected:
            return None
        text = text_of(value)
        advice = _advice(text, self.type) if text and isinstance(self.type, EnumType) else ""
        return Fault("schema", f"expected {expected}, found {brief(found)}{advice}", brief(found))

    def _as_json(self, value: Value) -> object:
        """As the validators take it: no subclasses, and only what JSON can hold."""
        if isinstance(value, Scalar) and value.codec.form != "enum":
            return strict(value.value)
        plain = json.loads(json.dumps(strict(canonical(value, self.type, self.schema))))
        if isinstance(self.type, StructType) and isinstance(plain, dict):
            plain.pop(STRUCT_TYPE, None)  # which is no member of the struct that it names
        return plain

    def _explain(self, value: Any) -> str:
        """What was expected, or nothing if the reference finds the value valid."""
        from jsonschema import Draft202012Validator

        keywords = self.type.keywords
        errors = (
            Draft202012Validator(self.schema.document).evolve(schema=keywords).iter_errors(value)
        )
        try:
            error = min(errors, key=lambda error: error.validator != "type", default=None)
        except re.error:  # Python's patterns lack some of JSON Schema's, such as \p{L}
            return f"a value that meets {_listed(keywords)}"
        if error is None:
            return ""
        name, limit = type_name(self.type), error.validator_value
        is_enum = isinstance(self.type, EnumType) and error.validator == "type"
        if error.validator == "enum" or (is_enum and "enum" in keywords):
            values: Any = keywords["enum"] if is_enum else limit
            allowed = [brief(from_python(one), self.type) for one in values]
            return f"one of {', '.join(allowed[:12])}{', ...' if len(allowed) > 12 else ''}"
        if error.validator in ("minimum", "maximum"):
            return f"{name} of at {'least' if error.validator == 'minimum' else 'most'} {limit}"
        return (
            name if error.validator == "type" else f"{name} with {error.validator} {limit}".strip()
        )


def _is_non_finite(value: Value) -> bool:
    return isinstance(value, Scalar) and type(value.value) is float and not isfinite(value.value)


@lru_cache(maxsize=256)
def _advice(value: str, enum: EnumType) -> str:
    if value == "None":
        return "; Unreal writes None for a number outside the enum"
    return suggestion(value, enum.values)


def _listed(keywords: dict[str, Any]) -> str:
    return json.dumps(keywords, ensure_ascii=False)[:200]


validator_of = lru_cache(maxsize=4096)(ColumnValidator)
