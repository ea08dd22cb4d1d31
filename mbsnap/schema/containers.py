"""The standard keywords with which a generated schema admits each form of a container.

A container's usual form is a JSON array, or an object for a map. There are rarer ones too:

    {"$removed": [1], "$items": [2]}     a set or a map that removes keys from its default
    [{"key": 3, "value": 7}]             a C array with gaps
"""

from mbsnap.schema.vocabulary import Json
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.wire import FIXED_ARRAY

CONTAINERS = ("TArray", "TSet", "TMap", FIXED_ARRAY)

_INDEX = {"type": "integer", "minimum": 0}


def item_of(node: Json) -> Json | bool:
    """Return the schema of the items, or a map's values, from a container's JSON Schema `node`.

    Each kind of container keeps it under another keyword, which this spares callers from knowing.
    True is the schema that admits any value.
    """
    if "x-unreal-item" in node:
        keyword = "x-unreal-item"
    else:
        keyword = "additionalProperties" if node.get("x-unreal-type") == "TMap" else "items"
    item: Json | bool = node.get(keyword, True)
    return item


def keywords_for(
    container: str, item: Json | bool, key: Json | bool = True, *, usual_form_only: bool = False
) -> Json:
    """Return the JSON Schema keywords that a generated schema gives an Unreal container.

    `container` is "TArray", "TSet", "TMap" or FIXED_ARRAY (a C array). `item` and `key` are the
    schemas of its items and a map's keys, where True admits anything. `usual_form_only` leaves out
    the rarer ways to save one: a set or map that lists the keys removed from its default, and a C
    array with only some of its indexes.
    """
    if container == "TMap":
        as_map: Json = {
            "type": ["object", "array"],
            "additionalProperties": item,
            "items": _entry(key, item),
        }
        return as_map if usual_form_only else as_map | _removing_keys(key, as_map)
    as_array: Json = {"type": "array", "items": item}
    if container == "TArray":
        is_bytes = isinstance(item, dict) and item.get("x-unreal-type") == "uint8"
        return as_array | {"type": ["array", "object"]} if is_bytes else as_array
    if usual_form_only:
        return as_array
    if container == "TSet":
        return as_array | {"type": ["array", "object"]} | _removing_keys(item, as_array)
    return as_array | {"items": {"anyOf": [item, _entry(_INDEX, item)]}, "x-unreal-item": item}


def _entry(key: Json | bool, value: Json | bool) -> Json:
    """Return the schema of a {"key": ..., "value": ...} object, from the schemas of its two parts.

    A map written as a list is made of these, and so is a C array of which only some indexes were
    saved.
    """
    return {"type": "object", "properties": {"key": key, "value": value}}


def _removing_keys(key: Json | bool, usual_form: Json) -> Json:
    """Return the JSON Schema keywords that admit a set or map saved as a change to its default.

    That looks like {"$removed": [1], "$items": [2]}. `key` is the schema of each removed key, and
    `usual_form` that of the plain container under "$items".
    """
    return {"properties": {REMOVED: {"type": "array", "items": key}, ITEMS: usual_form}}


def implied_keywords(node: Json) -> list[str]:
    """Return the keywords in a container's JSON Schema `node` that only restate its Unreal type.

    `"type": "array"` on a TArray is one: mbsnap itself writes it so when it generates a schema from
    C++. Such keywords need no check of their own when a file is validated, or two schemas are
    compared.
    """
    unreal_type = node.get("x-unreal-type", "")
    # An FInstancedStruct is Unreal's holder for one struct of any type.
    if unreal_type == "FInstancedStruct":
        return ["type"] if node.get("type") == ["object", "string"] else []
    if unreal_type not in CONTAINERS or "prefixItems" in node:
        return []
    item, key = item_of(node), node.get("x-unreal-key", True)
    # Version 1 schemas, and deeply nested containers, have only the usual form.
    forms = [keywords_for(unreal_type, item, key, usual_form_only=only) for only in (True, False)]
    implied = [
        keyword
        for keyword, value in node.items()
        if any(keyword in form and form[keyword] == value for form in forms)
    ]
    # What additionalProperties applies to depends on these two.
    if "patternProperties" in node or ("properties" in node and "properties" not in implied):
        return [keyword for keyword in implied if keyword != "additionalProperties"]
    return implied
