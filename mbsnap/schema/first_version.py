"""Schema files of version 1, which stay current for as long as their sources do not change.

Sources are generated with only what version 1 knew, and the result may then
differ from the file only by what `agrees` allows.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]

# Version 1 wrote these wherever they applied, so one that appears means that the sources changed.
# It may have lacked any other, being unable to evaluate it or older than it.
_ALWAYS_WRITTEN = {
    "$defs", "$ref", "additionalProperties", "description", "enum", "items", "maximum", "minimum",
    "properties", "required", "type", "x-unreal-bases", "x-unreal-deprecated",
    "x-unreal-editor-only", "x-unreal-enum", "x-unreal-flags", "x-unreal-identity",
    "x-unreal-item", "x-unreal-key", "x-unreal-kind", "x-unreal-labels", "x-unreal-native",
    "x-unreal-open", "x-unreal-package", "x-unreal-refilled", "x-unreal-transient",
    "x-unreal-type", "x-unreal-underlying", "x-unreal-unscoped", "x-unreal-values",
}  # fmt: skip
_HOLD_A_NODE = ("items", "additionalProperties", "x-unreal-key", "x-unreal-item")
_HOLD_NAMED_NODES = ("$defs", "properties")
_VERSION = "x-unreal-schema-version"


def parse(data: bytes) -> Json | None:
    """The schema, if these bytes are one of version 1."""
    try:
        schema = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return schema if isinstance(schema, dict) and wrote(schema) else None


def wrote(schema: Json) -> bool:
    return schema.get(_VERSION) == 1


def undefined_types(schema: Json) -> set[str]:
    """The types that a version 1 file does not know. A later file has none to keep that way."""
    undefined: set[str] = set()
    known: set[str] = set()
    for name, node in _nodes(schema, "") if wrote(schema) else ():
        if node.get("x-unreal-kind") == "unknown":
            undefined.add(name)
        if node.get("x-unreal-open") and isinstance(bases := node.get("x-unreal-bases"), list):
            undefined.update(map(str, bases[-1:]))
        if "x-unreal-type" in node:
            has_shape = node.keys() & {"type", "$ref", "x-unreal-item"}
            (known if has_shape else undefined).add(str(node["x-unreal-type"]))
    # FSoftObjectPath, for one, is undefined as a base but known as a member's type.
    return undefined - known


def _nodes(node: Any, name: str) -> Iterator[tuple[str, Json]]:
    if isinstance(node, dict):
        yield name, node
        for keyword in _HOLD_A_NODE:
            yield from _nodes(node.get(keyword), "")
        for keyword in _HOLD_NAMED_NODES:
            if isinstance(named := node.get(keyword), dict):
                for key, inner in named.items():
                    yield from _nodes(inner, key)


def agrees(file: Json, generated: Json) -> bool:
    """Whether all that the file says still holds, and it could have said no more."""

    def same_node(old: Any, new: Json) -> bool:
        return (
            isinstance(old, dict)
            and not (new.keys() - old.keys()) & _ALWAYS_WRITTEN
            and all(same_keyword(keyword, value, new) for keyword, value in old.items())
        )

    def same_keyword(keyword: str, old: Any, node: Json) -> bool:
        if keyword == "x-unreal-partial-default":
            return is_part(old, node.get("default", node.get(keyword)), node)
        if keyword not in node:
            return False
        new = node[keyword]
        if keyword in _HOLD_A_NODE:
            return same_node(old, new)
        if keyword in _HOLD_NAMED_NODES:
            return _pairwise(old, new, same_node)
        if keyword == "x-unreal-values":
            return _pairwise(old, new, lambda was, now: was is None or _same(was, now))
        return keyword == _VERSION or _same(old, new)

    def is_part(old: Any, new: Any, node: Json) -> bool:
        """Only a struct can be known in part: a map that gained a key has changed."""
        name = node.get("$ref", "").rpartition("/")[2]
        members = generated["$defs"].get(name, {}).get("properties")
        if members is None or not isinstance(old, dict) or not isinstance(new, dict):
            return _same(old, new)
        return all(key in new and is_part(old[key], new[key], members.get(key, {})) for key in old)

    return same_node(file, generated)


def _pairwise(old: Any, new: Json, same: Callable[[Any, Any], bool]) -> bool:
    """Order counts, since members are written in it."""
    return (
        isinstance(old, dict)
        and list(old) == list(new)
        and all(same(old[name], new[name]) for name in new)
    )


def _same(old: Any, new: Any) -> bool:
    """As text, in which 0.0 and -0.0 differ."""
    return json.dumps(old) == json.dumps(new)
