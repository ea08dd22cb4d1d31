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
from mbsnap.values.canonical import as_strict_json, canonical
from mbsnap.values.declared import EnumType, ScalarType, StructType, Type
from mbsnap.values.describe import brief, type_name
from mbsnap.values.model import Scalar, Value, from_python, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.spelling import scalar
from mbsnap.wording import plural

_DOCUMENT = "urn:mbsnap:schema"  # the name by which a validator fetches the schema's document
_CHECKED = "x-checked"  # the key under which the keywords to check are added to that document
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_FLOAT32_MAX = 3.4028234663852886e38
_MOST_CHOICES = 12  # of an enum's values, that a message lists
_LONGEST_KEYWORDS = 200  # characters of JSON Schema that a message quotes


class Fault(NamedTuple):
    """What is wrong with one value. With the value's path, it becomes a finding."""

    rule: str
    message: str
    found: str  # the value in brief
    inside: Sequence[str | int] = ()  # in a container, the names and positions of the first fault
    places: Sequence[object] = ()  # the same, for each of its faults


class ColumnValidator:
    """Checks values against the JSON Schema keywords of one type. Get one from `validator_of`."""

    def __init__(self, type_: Type, schema: Schema) -> None:
        """Prepare to check many values against the JSON Schema keywords of `type_`.

        `schema` is where the type is declared, and resolves its $refs. Most values are valid, so a
        quick test of a whole list of scalars at once (`_screen`) is compiled here.
        """
        self.type = type_
        self.schema = schema
        self._kind = type_.kind if isinstance(type_, ScalarType) else None
        # A float's bounds apply once it is rounded to 32 bits, which the quick test does not do.
        needs_narrowing = self._kind == "float" and type_.keywords != {"type": "number"}
        can_screen = self._kind is not None and not needs_narrowing
        self._screen = self._compile({"items": type_.keywords if can_screen else False}).is_valid
        # What was expected, by a value's Python type and the keywords that it meets.
        self._expectations: dict[tuple[object, ...], str] = {}

    @cached_property
    def _value_validator(self) -> Any:
        """Return a jsonschema-rs validator of one value against the type's JSON Schema keywords.

        It is compiled on first use, since most scalars pass a quicker test in bulk and never need
        it.
        """
        return self._compile(self.type.keywords)

    @cached_property
    def _keyword_tests(self) -> list[Callable[[Any], bool]]:
        """Return, for each of the type's JSON Schema keywords, a test of whether a value meets it.

        Invalid values that fail the same keywords can then share one explanation, which is slow to
        make.
        """
        return [self._compile({key: value}).is_valid for key, value in self.type.keywords.items()]

    def _compile(self, keywords: dict[str, Any]) -> Any:
        """Return a jsonschema-rs validator for JSON Schema keywords, such as {"minimum": 0}.

        Raise an error that names the user's schema file if they are not valid JSON Schema.
        """
        import jsonschema_rs  # slow to import, and most commands never need it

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

    def faults(self, batch: Batch) -> dict[int, Fault]:
        """Check a batch of alike values against the type's JSON Schema keywords, for `validate`.

        Return what is wrong with each invalid value, by its index in the batch.
        """
        if not isinstance(batch.sample, Scalar):
            return {row: fault for row, fault in enumerate(map(self._fault, batch)) if fault}
        codec, scalars = batch.sample.codec, batch.scalars()
        # The quick test cannot take a file's enums, since EKind::Fire must first become Fire.
        if codec.form != "enum" and self._are_all_valid(scalars):
            return {}
        # Each distinct value is judged once, and a float by its text, since 0 is not -0.
        python_types = set(map(type, scalars))
        keys = scalars if python_types in ({int}, {str}) else list(map(repr, scalars))
        distinct = dict(zip(keys, scalars, strict=True))
        judged = {key: self._fault(Scalar(content, codec)) for key, content in distinct.items()}
        return {row: fault for row, fault in enumerate(map(judged.get, keys)) if fault}

    def _are_all_valid(self, scalars: Sequence[Any]) -> bool:
        """Return True if a quick test shows that all the scalars meet their type's JSON Schema.

        The test (`_screen`) takes the whole list at once, and settles most of a snapshot. False is
        not final: the caller then converts each value to its declared type, and checks it alone.
        """
        try:
            if not self._screen(scalars):
                return False
        except ValueError:
            return False
        # A float must fit 32 bits. As a keyword, that would cost a microsecond for each value.
        overflows = self._kind == "float" and max(map(abs, scalars)) > _FLOAT32_MAX
        return not overflows

    def _fault(self, found: Value) -> Fault | None:
        """Return how one value breaks the JSON Schema keywords of `self.type`, or None if valid.

        `found` is the value as its file spells it. The result has the message for the user, such as
        "expected int32 of at least 0, found -5". A number that is NaN or infinite is a fault too. A
        fast library decides whether it is valid, and a slow one (`_expectation`) explains why not.
        """
        value = scalar(found, self.type) if isinstance(found, Scalar) else found
        is_number = self._kind in ("int", "float", "double") or _BOUNDS & self.type.keywords.keys()
        if is_number and _is_non_finite(value):
            return _non_finite_fault(found, value)
        data = self._as_json(value)
        try:
            if self._value_validator.is_valid(data):
                return None
            if not isinstance(value, Scalar) and not self._kind:
                return self._container_fault(data)
            outcome = type(data), *(meets(data) for meets in self._keyword_tests)
        except ValueError:  # text with a lone surrogate, which only the slow one can judge
            expected = self._expectation(data)
        else:
            # Values that fail the same keywords share one answer from the slow library.
            if outcome not in self._expectations:
                self._expectations[outcome] = self._expectation(data) or _meeting(self.type)
            expected = self._expectations[outcome]
        if not expected:
            return None
        text, shown = text_of(value), brief(found)
        advice = _enum_advice(text, self.type) if text and isinstance(self.type, EnumType) else ""
        return Fault("schema", f"expected {expected}, found {shown}{advice}", shown)

    def _container_fault(self, data: object) -> Fault:
        """Return what to report about a struct, list or map that breaks its JSON Schema keywords.

        `data` is the container as JSON data, and must be invalid. The message has its first error
        and a count of the rest, so that one container does not flood the report.
        """
        errors = list(self._value_validator.iter_errors(data))
        first, *others = errors
        more = f"; and {plural(len(others), 'more fault')}" if others else ""
        return Fault(
            "schema",
            message=first.message + more,
            found=brief(from_python(first.instance)),
            inside=first.instance_path,
            places=[error.instance_path for error in errors],
        )

    def _as_json(self, value: Value) -> object:
        """Return a snapshot's value as the JSON Schema validators take it.

        They accept only what JSON can hold, and no subclasses of Python's own types.
        """
        if isinstance(value, Scalar) and value.codec.form != "enum":
            return as_strict_json(value.value)
        data = json.loads(json.dumps(as_strict_json(canonical(value, self.type, self.schema))))
        if isinstance(self.type, StructType) and isinstance(data, dict):
            data.pop(STRUCT_TYPE, None)  # which is no member of the struct that it names
        return data

    def _expectation(self, data: Any) -> str:
        """Return what the type expects instead of this JSON value, such as "int32 of at least 0".

        The words go into the message for the user. The slow `jsonschema` library decides which
        keyword is broken, and "" means that it finds the value valid.
        """
        from jsonschema import Draft202012Validator  # slow to import, and needed only for a fault

        reference = Draft202012Validator(self.schema.document).evolve(schema=self.type.keywords)
        errors = reference.iter_errors(data)
        try:
            # A wrong type comes first, since it explains any other error.
            error = min(errors, key=lambda error: error.validator != "type", default=None)
        except re.error:  # Python's patterns lack some of JSON Schema's, such as \p{L}
            return _meeting(self.type)
        return "" if error is None else _demand(self.type, error.validator, error.validator_value)


def _demand(type_: Type, keyword: object, argument: Any) -> str:
    """Return in words what a JSON Schema keyword demands, to follow "expected" in a message.

    For the `type_` int32, the `keyword` minimum and its `argument` 0 give "int32 of at least 0".
    """
    if keyword == "enum":
        return _one_of(argument, type_)
    name = type_name(type_)
    if keyword == "type":
        lists_values = isinstance(type_, EnumType) and "enum" in type_.keywords
        return _one_of(type_.keywords["enum"], type_) if lists_values else name
    if keyword == "minimum":
        return f"{name} of at least {argument}"
    if keyword == "maximum":
        return f"{name} of at most {argument}"
    return f"{name} with {keyword} {argument}".strip()


def _one_of(values: Sequence[object], type_: Type) -> str:
    """Return the allowed values for a message, as "one of Fire, Ice". A long list is cut short.

    `type_` is the type that the schema declares for them, which lets an enum's values show by name.
    """
    shown = [brief(from_python(value), type_) for value in values[:_MOST_CHOICES]]
    more = ", ..." if len(values) > _MOST_CHOICES else ""
    return f"one of {', '.join(shown)}{more}"


def _meeting(type_: Type) -> str:
    """Return "a value that meets" and the type's JSON Schema keywords, for a validation message.

    It follows "expected" when nothing plainer can be said about what is wrong.
    """
    keywords = json.dumps(type_.keywords, ensure_ascii=False)
    return f"a value that meets {keywords[:_LONGEST_KEYWORDS]}"


def _is_non_finite(value: Value) -> bool:
    """Return whether the value is a NaN or an infinity, which validation reports in any number."""
    return isinstance(value, Scalar) and type(value.value) is float and not isfinite(value.value)


def _non_finite_fault(found: Value, declared: Value) -> Fault:
    """Return what to report about a number that is a NaN or an infinity.

    `found` is the value as the file has it, and `declared` the same value converted to its declared
    type. Both are needed, since a finite number may overflow when it is narrowed to a float.
    """
    overflows = text_of(found) is None and not _is_non_finite(found)
    cause = f"{brief(found)} overflows a float" if overflows else f"is {brief(declared)}"
    message = f"the value {cause}; it spreads to all that is computed from it"
    return Fault("non-finite", message, brief(found))


@lru_cache(maxsize=256)
def _enum_advice(name: str, enum: EnumType) -> str:
    """Return a hint for the message about a value, `name`, that the enum lacks, or "" if none.

    It suggests a similar name, or explains where "None" comes from.
    """
    if name == "None":
        return "; Unreal writes None for a number outside the enum"
    return suggestion(name, enum.values)


validator_of = lru_cache(maxsize=4096)(ColumnValidator)
