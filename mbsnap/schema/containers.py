"""The standard keywords by which a generated schema admits a container's canonical forms."""

from typing import Any

from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.wire import FIXED_ARRAY

Json = dict[str, Any]
_INDEX = {"type": "integer", "minimum": 0}


def item_of(node: Json) -> Json | bool:
    """The schema of a container's items or values."""
    standard = "additionalProperties" if node.get("x-unreal-type") == "TMap" else "items"
    item: Json | bool = (
        node["x-unreal-item"] if "x-unreal-item" in node else node.get(standard, True)
    )
    return item


def keywords_for(
    kind: str, item: Json | bool, key: Json | bool = True, *, usual_form_only: bool = False
) -> Json:
    """The usual form leaves out the sets and maps that remove keys, and C arrays with gaps."""
    if kind == "TMap":
        usual: Json = {
            "type": ["object", "array"],
            "additionalProperties": item,
            "items": _entry(key, item),
        }
        return usual if usual_form_only else usual | _with_removed(key, usual)
    usual = {"type": "array", "items": item}
    if kind == "TSet" and not usual_form_only:
        return usual | {"type": ["array", "object"]} | _with_removed(item, usual)
    if kind == FIXED_ARRAY and not usual_form_only:
        return usual | {"items": {"anyOf": [item, _entry(_INDEX, item)]}, "x-unreal-item": item}
    is_bytes = kind == "TArray" and isinstance(item, dict) and item.get("x-unreal-type") == "uint8"
    return usual | {"type": ["array", "object"]} if is_bytes else usual


def _entry(key: Json | bool, value: Json | bool) -> Json:
    return {"type": "object", "properties": {"key": key, "value": value}}


def _with_removed(key: Json | bool, items: Json) -> Json:
    return {"properties": {REMOVED: {"type": "array", "items": key}, ITEMS: items}}


def implied_keywords(node: Json) -> list[str]:
    """Those that are as they were generated, and so say no more than the Unreal type does."""
    kind = node.get("x-unreal-type")
    if kind == "FInstancedStruct":
        return ["type"] if node.get("type") == ["object", "string"] else []
    if kind not in ("TArray", "TSet", "TMap", FIXED_ARRAY) or "prefixItems" in node:
        return []
    item, key = item_of(node), node.get("x-unreal-key", True)
    generated = [keywords_for(str(kind), item, key, usual_form_only=only) for only in (True, False)]
    implied = [name for name in node if any(one.get(name, ()) == node[name] for one in generated)]
    if "patternProperties" in node or ("properties" in node and "properties" not in implied):
        return [name for name in implied if name != "additionalProperties"]
    return implied
