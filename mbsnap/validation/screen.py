"""Checks a column of values against JSON Schema keywords.

jsonschema-rs screens the column at once. jsonschema, the reference, explains each kind of fault
that the screen finds, once.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from mbsnap.errors import MbsnapError, suggestion
from mbsnap.formats.json.writer import strict
from mbsnap.schema.canonical import canonical
from mbsnap.schema.describe import brief, type_name
from mbsnap.schema.load import Schema
from mbsnap.schema.model import Enum, Scalar, Type
from mbsnap.schema.spelling import is_non_finite, scalar

_FLOAT32_MAX = 3.4028234663852886e38
_PLAIN = {bool, int, float, str, type(None)}

Fault = tuple[str, str, str]  # rule, message, and the value in brief


def _never_fetch(uri: str) -> Any:
    raise ValueError(f"{uri} is not followed")


def _as_they_stand(type_: Type) -> Any:
    """A schema that passes only values which are valid without being made canonical first."""
    if isinstance(type_, Scalar) and type_.kind == "float" and type_.keywords != {"type": "number"}:
        return False  # its bounds apply to the narrowed value
    return isinstance(type_, Scalar | Enum) and type_.keywords


class Screen:
    def __init__(self, type_: Type, schema: Schema) -> None:
        self.type, self.schema = type_, schema
        self.definitions = {"$defs": schema.definitions} if "$ref" in str(type_.keywords) else {}
        self.numeric = isinstance(type_, Scalar) and type_.kind in ("int", "float", "double")
        self.narrowed = isinstance(type_, Scalar) and type_.kind == "float"
        self.column = self._compile({"items": _as_they_stand(type_)})
        self.checks = [self._compile({key: value}) for key, value in type_.keywords.items()]
        self.single = self._compile(type_.keywords)
        self.explanations: dict[tuple[bool, ...], str] = {}

    def _compile(self, keywords: dict[str, Any]) -> Any:
        import jsonschema_rs

        try:
            document = keywords | self.definitions
            return jsonschema_rs.Draft202012Validator(document, retriever=_never_fetch).is_valid
        except ValueError as error:
            cause = f"invalid JSON Schema: {str(error).splitlines()[0]}"
            raise MbsnapError(cause, self.schema.file) from None

    def passes(self, values: Sequence[Any]) -> bool:
        """True when every value is valid just as it stands."""
        try:
            valid = self.column(values)
        except ValueError:
            return False
        # A bound in the schema would cost jsonschema-rs a microsecond for each float.
        return bool(valid) and not (
            self.narrowed and max(map(abs, values), default=0) > _FLOAT32_MAX
        )

    def faults(self, values: Sequence[Any]) -> dict[int, Fault]:
        if self.passes(values):
            return {}
        known: dict[tuple[type, Any], Fault | None] = {}
        faults = {}
        for index, value in enumerate(values):
            if isinstance(value, int | str):
                if (key := (type(value), value)) not in known:
                    known[key] = self._fault(value)
                fault = known[key]
            else:
                fault = self._fault(value)
            if fault:
                faults[index] = fault
        return faults

    def _fault(self, found: Any) -> Fault | None:
        value = scalar(found, self.type)
        if self.numeric and is_non_finite(value):
            too_large = isinstance(found, int | float) and not is_non_finite(found)
            cause = f"{brief(found)} overflows a float" if too_large else f"is {brief(value)}"
            return (
                "non-finite",
                f"the value {cause}; it spreads to all that is computed from it",
                brief(found),
            )
        plain = self.plain(value)
        try:
            if self.single(plain):
                return None
            kind = tuple(check(plain) for check in self.checks)
        except ValueError:  # text with a lone surrogate, which only the reference can judge
            expected = self._explain(plain)
        else:
            if kind not in self.explanations:
                self.explanations[kind] = self._explain(plain)
            expected = self.explanations[kind]
        if not expected:
            return None
        misspelt = isinstance(self.type, Enum) and isinstance(value, str)
        near = _near_enumerator(value, self.type) if misspelt else ""
        return "schema", f"expected {expected}, found {brief(found)}{near}", brief(found)

    def plain(self, value: Any) -> Any:
        """As the validators take it: no subclasses, and only what JSON can hold."""
        if type(value) in _PLAIN and not is_non_finite(value):
            return value
        if isinstance(value, str):
            return str(value)
        if isinstance(value, float):
            return strict(float(value))
        return json.loads(json.dumps(strict(canonical(value, self.type, self.schema))))

    def _explain(self, value: Any) -> str:
        """What was expected, or nothing if the reference finds the value valid."""
        from jsonschema import Draft202012Validator

        errors = Draft202012Validator(self.type.keywords | self.definitions).iter_errors(value)
        error = min(errors, key=lambda error: error.validator != "type", default=None)
        if error is None:
            return ""
        name, limit = type_name(self.type), error.validator_value
        if error.validator == "enum" or (
            isinstance(self.type, Enum) and "enum" in self.type.keywords
        ):
            allowed = [brief(one, self.type) for one in self.type.keywords["enum"]]
            return f"one of {', '.join(allowed[:12])}{', ...' * (len(allowed) > 12)}"
        if error.validator in ("minimum", "maximum"):
            return f"{name} of at {'least' if error.validator == 'minimum' else 'most'} {limit}"
        return (
            name if error.validator == "type" else f"{name} with {error.validator} {limit}".strip()
        )


@lru_cache(maxsize=256)
def _near_enumerator(value: str, enum: Enum) -> str:
    return suggestion(value, enum.values)


@lru_cache(maxsize=4096)
def screen(type_: Type, schema: Schema) -> Screen:
    return Screen(type_, schema)
