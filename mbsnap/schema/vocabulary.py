"""The keywords of JSON Schema Draft 2020-12. One that cannot be applied is refused, not ignored.

Throughout this package, a *node* is the JSON object that describes one value, at any depth of a
schema.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote

from mbsnap.errors import MbsnapError, suggestion

Json = dict[str, Any]

# The flags of a member that Unreal never writes. Each is a keyword once `x-unreal-` precedes it.
NEVER_SAVED = "transient", "deprecated", "never-saved"

_ONE_SCHEMA = {
    "items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else",
    "unevaluatedItems", "unevaluatedProperties",
}  # fmt: skip
_SCHEMA_LISTS = {"prefixItems", "allOf", "anyOf", "oneOf"}
_SCHEMA_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_HOLD_ONE_NODE = _ONE_SCHEMA | {"x-unreal-key", "x-unreal-item"}
_HOLD_SEVERAL_NODES = _SCHEMA_LISTS | _SCHEMA_MAPS | {"$defs", "definitions"}
# The keywords that can make a value invalid, and those that only describe it.
_ASSERTIONS = _ONE_SCHEMA | _SCHEMA_LISTS | _SCHEMA_MAPS | {
    "$ref", "type", "enum", "const", "multipleOf", "maximum", "exclusiveMaximum", "minimum",
    "exclusiveMinimum", "maxLength", "minLength", "pattern", "maxItems", "minItems", "uniqueItems",
    "maxContains", "minContains", "maxProperties", "minProperties", "required", "dependentRequired",
}  # fmt: skip
_ANNOTATIONS = {
    "$schema", "$id", "$anchor", "$comment", "$defs", "definitions", "title", "description",
    "default", "deprecated", "readOnly", "writeOnly", "examples", "format",
}  # fmt: skip
# Keywords that mbsnap cannot apply, with what to do instead.
_REFUSED = {
    "$dynamicRef": "use $ref",
    "$recursiveRef": "use $ref",
    "additionalItems": "use prefixItems and items",
    "dependencies": "use dependentRequired or dependentSchemas",
}
_TYPO_LIKENESS = 0.85  # from 0 to 1: an unknown word this like a keyword is taken for a slip


def assertions(node: Json) -> Json:
    """Return the keywords of a node that can make a value invalid, with their values."""
    return {keyword: value for keyword, value in node.items() if keyword in _ASSERTIONS}


def without(node: Json, *keywords: str) -> Json:
    """Return a shallow copy of a node that lacks these keywords."""
    return {keyword: value for keyword, value in node.items() if keyword not in keywords}


def is_keyword(word: str) -> bool:
    """Return whether a word is a keyword that mbsnap supports, or an extension such as x-note."""
    return word in _ASSERTIONS or word in _ANNOTATIONS or word.startswith("x-")


def ref_target(node: Json) -> str:
    """Return the name of the type that a node's `$ref` points to, or "" if it has no `$ref`."""
    return str(node.get("$ref", "")).rpartition("/")[2]


def target_of(reference: str, document: Json) -> Any:
    """Return the schema at a JSON pointer such as #/$defs/FUnit, or raise LookupError."""
    node: Any = document
    for token in unquote(reference).split("/")[1:]:
        key = token.replace("~1", "/").replace("~0", "~")
        if isinstance(node, dict):
            node = node[key]
        elif isinstance(node, list) and key.isdecimal():
            node = node[int(key)]
        else:
            raise LookupError(reference)
    if not isinstance(node, dict | bool):
        raise LookupError(reference)
    return node


def check_keywords(schema: Json, document: Json, file: str) -> None:
    """Raise an error if the schema from `file` has a keyword or `$ref` that cannot be applied.

    Its references are looked up in `document`, which also has the built-in definitions.
    """
    graph = TopologicalSorter[str]()
    for pointer, node in _all_nodes(schema, "#"):
        if cause := next(_faults(node, document), None):
            raise MbsnapError(cause, file, pointer)
        if others := list(_applied_to_same_value(node, pointer)):
            graph.add(pointer, *others)
    try:
        graph.prepare()
    except CycleError as error:
        _, cycle = error.args
        raise MbsnapError(f"{min(cycle)} refers to itself", file) from None


def _applied_to_same_value(node: Json, pointer: str) -> Iterator[str]:
    """Yield a pointer to each schema that the node at `pointer` applies to its very own value.

    `$ref` and `allOf` do that, and `items` does not. A loop of such schemas would never end.
    """
    if "$ref" in node:
        yield unquote(node["$ref"])
    for keyword in ("not", "if", "then", "else"):
        if keyword in node:
            yield f"{pointer}/{keyword}"
    for keyword in ("allOf", "anyOf", "oneOf", "dependentSchemas"):
        for key in _by_key(node.get(keyword, [])):
            yield f"{pointer}/{keyword}/{key}"


def _all_nodes(node: object, pointer: str) -> Iterator[tuple[str, Json]]:
    """Yield the node at a JSON pointer and every node below it, each after its own pointer."""
    if not isinstance(node, dict):
        return
    yield pointer, node
    for keyword, value in node.items():
        if keyword in _HOLD_ONE_NODE:
            yield from _all_nodes(value, f"{pointer}/{keyword}")
        elif keyword in _HOLD_SEVERAL_NODES:
            for key, child in _by_key(value).items():
                yield from _all_nodes(child, f"{pointer}/{keyword}/{key}")


def _by_key(nodes: Json | list[Any]) -> dict[Any, Any]:
    """Return a map or a list of nodes as a dict, by their names or else by their positions."""
    return nodes if isinstance(nodes, dict) else dict(enumerate(nodes))


def _faults(node: Json, document: Json) -> Iterator[str]:
    """Yield a message for each part of one node that could not be applied as its author meant.

    `maximun` is one such: it looks like a keyword, but a validator would pass over it.
    """
    for keyword in node:
        if keyword in _REFUSED:
            yield f"{keyword} cannot be applied; {_REFUSED[keyword]}"
        elif keyword == "$id":
            yield "an $id below the root cannot be applied; remove it"
        elif not is_keyword(keyword):
            from difflib import get_close_matches  # slow to import, and seldom needed

            for near in get_close_matches(keyword, _ASSERTIONS, 1, cutoff=_TYPO_LIKENESS):
                yield f"{keyword} is no keyword, and would check nothing; did you mean {near}?"
    if (reference := node.get("$ref")) is not None:
        yield from _reference_faults(reference, document)
    names = {*node.get("properties", ()), *node.get("required", ())}
    if len({name.lower() for name in names}) < len(names):
        yield "two members differ only in letter case, which Unreal does not tell apart"


def _reference_faults(reference: str, document: Json) -> Iterator[str]:
    """Yield a message if a `$ref` does not point to a schema inside `document`."""
    if reference != "#" and not reference.startswith("#/"):
        yield f"$ref {reference} is not followed; use a pointer such as #/$defs/NAME"
        return
    try:
        target_of(reference, document)
    except LookupError:
        hint = suggestion(reference.rpartition("/")[2], document["$defs"])
        yield f"{reference} is not defined{hint}"
