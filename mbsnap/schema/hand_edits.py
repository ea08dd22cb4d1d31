"""Finds the limits that someone has added to a generated schema, so that none is erased unseen.

The sources may have changed since the file was written, so comparing it with a new one would not
tell. But the generator's keywords follow from each node's Unreal type, and any other is by hand.
"""

import json
import os
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.schema.containers import keywords_for
from mbsnap.schema.headers.engine import INTEGER_RANGES
from mbsnap.schema.headers.overlay import overlay_of
from mbsnap.schema.limits import read_limits
from mbsnap.schema.vocabulary import assertions
from mbsnap.values.wire import FIXED_ARRAY

Json = dict[str, Any]

_CONTAINERS = ("TArray", "TSet", "TMap", FIXED_ARRAY)
# These check nothing, but C++ cannot express them either.
_ANNOTATIONS = ("x-unreal-identity", "x-unreal-enum", "x-unreal-labels", "x-unreal-refilled")


def refuse_to_erase_limits(schema_file: str, limits_file: str | None) -> None:
    """Raise an error if the schema has limits by hand that the file of limits lacks."""
    by_hand = limits_by_hand(_parsed(schema_file))
    if by_hand and limits_file and os.path.exists(limits_file):
        by_hand = _not_in(by_hand, read_limits(limits_file))
    if not by_hand:
        return
    step = (
        f"add this to {limits_file}"
        if limits_file
        else 'put limits = "limits.json" in mbsnap.toml, and this in that file'
    )
    cause = (
        "it has limits that were added by hand, so it was not replaced. To discard them, "
        f"delete it. To keep them, {step}: {json.dumps(by_hand, ensure_ascii=False)}"
    )
    raise MbsnapError(cause, schema_file)


def limits_by_hand(schema: Json) -> Json:
    """Return them in the form of a file of limits."""
    limits = {keyword: value for keyword, value in assertions(schema).items() if keyword != "$ref"}
    by_type = {name: _of_type(name, node) for name, node in _nodes(schema, "$defs").items()}
    return limits | _filled({"$defs": _filled(by_type)})


def _of_type(name: str, node: Json) -> Json:
    kind, overlay = node.get("x-unreal-kind"), overlay_of(name)
    if kind is None:  # the whole definition is by hand
        return node
    if kind == "enum":
        return _added(node, {"type": "string", "enum": list(node.get("x-unreal-values", ()))})
    generated = {"type": "object", "properties": node.get("properties")}
    if identity := overlay.get("identity"):
        generated |= {"x-unreal-identity": identity, "required": [identity]}
    by_member = {
        member: _of_member(inner, overlay.get("members", {}).get(member, {}))
        for member, inner in _nodes(node, "properties").items()
    }
    return _added(node, generated) | _filled({"properties": _filled(by_member)})


def _of_member(node: Json, overlay: Json) -> Json:
    kind = node.get("x-unreal-type")
    if kind is None and "$ref" not in node:  # the whole member is by hand
        return node
    generated = {keyword: node.get(keyword) for keyword in ("$ref", "type")} | overlay
    if "x-unreal-labels" in overlay:  # these follow the project's own copy of that enum
        generated |= {keyword: node.get(keyword) for keyword in ("enum", "x-unreal-labels")}
    if kind in ("float", "double"):
        generated["type"] = "number"
    elif kind in INTEGER_RANGES:
        generated["minimum"], generated["maximum"] = INTEGER_RANGES[kind]
    elif kind in _CONTAINERS:
        generated |= {keyword: node.get(keyword) for keyword in keywords_for(kind, True)}
        if kind == FIXED_ARRAY:
            generated["maxItems"] = node.get("maxItems")
    by_part = {keyword: _of_member(part, {}) for keyword, part in _parts(node).items()}
    return _added(node, generated) | _filled(by_part)


def _parts(node: Json) -> dict[str, Json]:
    """Return the schemas of a container's items and keys, by the keyword that takes limits."""
    kind = node.get("x-unreal-type")
    parts = {keyword: node.get(keyword) for keyword in ("x-unreal-key", "x-unreal-item")}
    if kind == "TMap":
        parts["additionalProperties"] = node.get("additionalProperties")
    elif kind in _CONTAINERS:
        parts["items"] = items = node.get("items")
        if isinstance(items, dict) and "x-unreal-item" in node and items.get("anyOf"):
            parts["items"] = items["anyOf"][0]  # the other choice is for a C array with gaps
    return {keyword: part for keyword, part in parts.items() if isinstance(part, dict)}


def _added(node: Json, generated: Json) -> Json:
    said = assertions(node) | {
        keyword: node[keyword] for keyword in _ANNOTATIONS if keyword in node
    }
    return {keyword: value for keyword, value in said.items() if generated.get(keyword) != value}


def _not_in(by_hand: Json, limits: Json) -> Json:
    """A keyword that the file of limits has with another value has been moved, and then changed."""
    missing = {}
    for key, value in by_hand.items():
        if key not in limits:
            missing[key] = value
        elif isinstance(value, dict) and isinstance(limits[key], dict):
            missing |= _filled({key: _not_in(value, limits[key])})
    return missing


def _nodes(node: Json, keyword: str) -> dict[str, Json]:
    """Return the named schemas under a keyword, with `false` as the object that means the same."""
    named = node.get(keyword)
    if not isinstance(named, dict):
        return {}
    return {
        name: {"not": {}} if inner is False else inner
        for name, inner in named.items()
        if inner is False or isinstance(inner, dict)
    }


def _filled(named: dict[str, Json]) -> Json:
    return {name: limits for name, limits in named.items() if limits}


def _parsed(file: str) -> Json:
    data = read_file(file)
    try:
        schema = json.loads(data)
    except (ValueError, RecursionError):  # such as a file that a merge has left in conflict
        return {}
    return schema if isinstance(schema, dict) else {}
