"""The keywords of Draft 2020-12. One that cannot be applied is refused, never passed over."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote

from mbsnap.errors import MbsnapError, suggestion

Json = dict[str, Any]

NEVER_SAVED = "transient", "deprecated", "never-saved"  # a member's flags, each after x-unreal-

_ONE_SCHEMA = {
    "items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else",
    "unevaluatedItems", "unevaluatedProperties",
}  # fmt: skip
_SCHEMA_LISTS = {"prefixItems", "allOf", "anyOf", "oneOf"}
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_ASSERTIONS = _ONE_SCHEMA | _SCHEMA_LISTS | _SCHEMA_MAPS | {
    "$ref", "type", "enum", "const", "multipleOf", "maximum", "exclusiveMaximum", "minimum",
    "exclusiveMinimum", "maxLength", "minLength", "pattern", "maxItems", "minItems", "uniqueItems",
    "maxContains", "minContains", "maxProperties", "minProperties", "required", "dependentRequired",
}  # fmt: skip
_ANNOTATIONS = {
    "$schema", "$id", "$anchor", "$comment", "$defs", "definitions", "title", "description",
    "default", "deprecated", "readOnly", "writeOnly", "examples", "format",
}  # fmt: skip
_REFUSED = {
    "$dynamicRef": "use $ref",
    "$recursiveRef": "use $ref",
    "additionalItems": "use prefixItems and items",
    "dependencies": "use dependentRequired or dependentSchemas",
}


def assertions(node: Json) -> Json:
    return {keyword: value for keyword, value in node.items() if keyword in _ASSERTIONS}


def is_keyword(word: str) -> bool:
    return word in _ASSERTIONS or word in _ANNOTATIONS or word.startswith("x-")


def target_of(reference: str, document: Json) -> Any:
    """Raises LookupError when a JSON pointer leads to no schema."""
    node: Any = document
    for token in unquote(reference).split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        if not isinstance(node, dict | list):
            raise LookupError(reference)
        node = (
            node[int(key) if key.isdecimal() else len(node)]
            if isinstance(node, list)
            else node[key]
        )
    if not isinstance(node, dict | bool):
        raise LookupError(reference)
    return node


def check_keywords(schema: Json, document: Json, file: str) -> None:
    """`document` is the schema with the built-in definitions, to which it may refer."""
    graph = TopologicalSorter[str]()
    for place, node in _subschemas(schema, "#"):
        if cause := next(_faults(node, document), None):
            raise MbsnapError(cause, file, place)
        if others := list(_applied_in_place(node, place)):
            graph.add(place, *others)
    try:
        graph.prepare()
    except CycleError as error:
        raise MbsnapError(f"{min(error.args[1])} refers to itself", file) from None


def _applied_in_place(node: Json, place: str) -> Iterator[str]:
    """The schemas that apply to the very same value, so that a loop of them has no end."""
    if "$ref" in node:
        yield unquote(node["$ref"])
    yield from (f"{place}/{key}" for key in ("not", "if", "then", "else") if key in node)
    for keyword in ("allOf", "anyOf", "oneOf", "dependentSchemas"):
        schemas = node.get(keyword, ())
        keys = schemas if isinstance(schemas, dict) else range(len(schemas))
        yield from (f"{place}/{keyword}/{key}" for key in keys)


def _subschemas(node: object, place: str) -> Iterator[tuple[str, Json]]:
    if not isinstance(node, dict):
        return
    yield place, node
    for keyword, value in node.items():
        if keyword in _ONE_SCHEMA or keyword in ("x-unreal-key", "x-unreal-item"):
            yield from _subschemas(value, f"{place}/{keyword}")
        elif (
            keyword in _SCHEMA_LISTS
            or keyword in _SCHEMA_MAPS
            or keyword in ("$defs", "definitions")
        ):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _subschemas(child, f"{place}/{keyword}/{key}")


def _faults(node: Json, document: Json) -> Iterator[str]:
    for keyword in node:
        if keyword in _REFUSED:
            yield f"{keyword} cannot be applied; {_REFUSED[keyword]}"
        elif keyword == "$id":
            yield "an $id below the root cannot be applied; remove it"
        elif not is_keyword(keyword):
            from difflib import get_close_matches

            for near in get_close_matches(keyword, _ASSERTIONS, 1, cutoff=0.85):
                yield f"{keyword} is no keyword, and would check nothing; did you mean {near}?"
    if (reference := node.get("$ref")) is not None:
        yield from _reference_faults(reference, document)
    names = {*node.get("properties", ()), *node.get("required", ())}
    if len({name.lower() for name in names}) < len(names):
        yield "two members differ only in letter case, which Unreal does not tell apart"


def _reference_faults(reference: str, document: Json) -> Iterator[str]:
    if reference != "#" and not reference.startswith("#/"):
        yield f"$ref {reference} is not followed; use a pointer such as #/$defs/NAME"
        return
    try:
        target_of(reference, document)
    except LookupError:
        near = suggestion(reference.rpartition("/")[2], document["$defs"])
        yield f"{reference} is not defined{near}"


def ref_target(node: Json) -> str:
    return str(node.get("$ref", "")).rpartition("/")[2]
