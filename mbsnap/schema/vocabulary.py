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
    """Return the keywords of a JSON Schema `node` that can make a value invalid, with their values.

    Callers thus see what it checks, without descriptions, defaults and the like.
    """
    return {keyword: value for keyword, value in node.items() if keyword in _ASSERTIONS}


def without(node: Json, *keywords: str) -> Json:
    """Return a shallow copy of a JSON Schema object that lacks these keywords.

    Schemas are shared, so keywords are set aside in a copy and never deleted in place.
    """
    return {keyword: value for keyword, value in node.items() if keyword not in keywords}


def is_keyword(word: str) -> bool:
    """Return whether a word is a JSON Schema keyword that mbsnap supports, or one such as x-note.

    Any other word in a user's schema would check nothing, and may be a slip.
    """
    return word in _ASSERTIONS or word in _ANNOTATIONS or word.startswith("x-")


def ref_target(node: Json) -> str:
    """Return the name of the type that a JSON Schema `node` refers to, or "" if it has no `$ref`.

    {"$ref": "#/$defs/FUnit"} gives FUnit, by which the type can be looked up or reported.
    """
    return str(node.get("$ref", "")).rpartition("/")[2]


def target_of(reference: str, document: Json) -> Any:
    """Follow a `$ref` such as #/$defs/FUnit in a JSON Schema `document`, and return what is there.

    Raise LookupError if that is nothing, or no schema.
    """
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
    """Raise if a user's JSON Schema, from `file`, has a keyword or `$ref` that cannot be applied.

    Ignoring it would let bad snapshots pass. References are looked up in `document`, the full
    schema, which also has mbsnap's built-in types.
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
    """Yield a JSON pointer to each schema that a `node` applies to its own value, not to a part.

    `$ref` and `allOf` do that, and `items` does not. A loop of such schemas would make validation
    endless, so the caller refuses one. `pointer` is where the node lies.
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
    """Yield (JSON pointer, object) for a JSON Schema `node` and every schema nested in it.

    `pointer` is the node's own. Each can then be checked for mistakes, with an error that says
    where.
    """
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
    """Return a JSON object or list of schemas as a dict, by name or else by position.

    Keywords such as `properties` and `allOf` can then be walked alike, with keys for JSON pointers.
    """
    return nodes if isinstance(nodes, dict) else dict(enumerate(nodes))


def _faults(node: Json, document: Json) -> Iterator[str]:
    """Yield a message for each part of a user's JSON Schema `node` that would not work as meant.

    `maximun` is one such: it looks like a keyword, but a validator would pass over it. `document`
    is the whole schema, in which a `$ref` must be found.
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
    """Yield a message for the user if a `$ref` does not point into `document`, the whole schema.

    mbsnap follows no other kind of reference, so it could not validate with this one.
    """
    if reference != "#" and not reference.startswith("#/"):
        yield f"$ref {reference} is not followed; use a pointer such as #/$defs/NAME"
        return
    try:
        target_of(reference, document)
    except LookupError:
        hint = suggestion(reference.rpartition("/")[2], document["$defs"])
        yield f"{reference} is not defined{hint}"
