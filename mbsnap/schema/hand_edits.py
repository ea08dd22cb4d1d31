"""Finds the limits that someone has added to a generated schema, so that none is erased unseen.

    "Ammo": {"type": "integer", "minimum": 0, "maximum": 99, "x-unreal-type": "uint8"}

The generator gives every uint8 the maximum 255, so this 99 was written by hand. Comparing the file
with a new schema would not show that, since the sources may have changed too.
"""

import json
import os

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file
from mbsnap.schema.containers import CONTAINERS, keywords_for
from mbsnap.schema.headers.engine import INTEGER_RANGES
from mbsnap.schema.headers.overlay import overlay_of
from mbsnap.schema.limits import read_limits
from mbsnap.schema.vocabulary import Json, assertions, without
from mbsnap.values.wire import FIXED_ARRAY

# These check nothing, but C++ cannot express them either.
_ANNOTATIONS = ("x-unreal-identity", "x-unreal-enum", "x-unreal-labels", "x-unreal-refilled")


def refuse_to_erase_limits(schema_file: str, limits_file: str | None) -> None:
    """Raise if replacing a schema would lose limits, such as a maximum, that were added by hand.

    `schema generate` calls this before it overwrites `schema_file`. Limits are safe once they are
    also in `limits_file`, the separate file for them that the config names, or None if it names
    none.
    """
    by_hand = _limits_by_hand(_read_leniently(schema_file))
    if by_hand and limits_file and os.path.exists(limits_file):
        by_hand = _missing_from(by_hand, read_limits(limits_file))
    if not by_hand:
        return
    if limits_file:
        step = f"add this to {limits_file}"
    else:
        step = 'put limits = "limits.json" in mbsnap.toml, and this in that file'
    cause = (
        "it has limits that were added by hand, so it was not replaced. To discard them, "
        f"delete it. To keep them, {step}: {json.dumps(by_hand, ensure_ascii=False)}"
    )
    raise MbsnapError(cause, schema_file)


def _limits_by_hand(schema: Json) -> Json:
    """Return the keywords, such as a lower maximum, that were added by hand to a generated schema.

    Generating it again would erase them. They keep the schema's shape, so that the user can paste
    them into the separate file for such limits.
    """
    of_root = without(assertions(schema), "$ref")
    definitions = _named_nodes(schema, "$defs")
    by_type = {name: _limits_of_type(name, node) for name, node in definitions.items()}
    return of_root | _non_empty({"$defs": _non_empty(by_type)})


def _limits_of_type(name: str, node: Json) -> Json:
    """Return the keywords added by hand to the struct or enum `name`, or to its members.

    `node` is its definition in a generated JSON Schema. Generating that again would erase them, so
    the user is told first.
    """
    # The overlay is what mbsnap itself adds to some known structs, such as which member is the id.
    kind, overlay = node.get("x-unreal-kind"), overlay_of(name)
    if kind is None:  # the whole definition is by hand
        return node
    if kind == "enum":
        return _added(node, {"type": "string", "enum": list(node.get("x-unreal-values", ()))})
    generated = {"type": "object", "properties": node.get("properties")}
    if identity := overlay.get("identity"):
        generated |= {"x-unreal-identity": identity, "required": [identity]}
    by_member = {
        member: _limits_of_member(member_node, overlay.get("members", {}).get(member, {}))
        for member, member_node in _named_nodes(node, "properties").items()
    }
    return _added(node, generated) | _non_empty({"properties": _non_empty(by_member)})


def _limits_of_member(node: Json, overlay: Json) -> Json:
    """Return the keywords added by hand to a member's JSON Schema `node`, or to its items and keys.

    Generating the schema again would erase them, so the user is told first. `overlay` has the extra
    keywords that mbsnap itself adds to this member, which are not the user's.
    """
    if node.get("x-unreal-type") is None and "$ref" not in node:  # the whole member is by hand
        return node
    by_part = {keyword: _limits_of_member(part, {}) for keyword, part in _parts(node).items()}
    return _added(node, _generated_keywords(node, overlay)) | _non_empty(by_part)


def _generated_keywords(node: Json, overlay: Json) -> Json:
    """Return the keywords that `schema generate` would write in a member's JSON Schema `node`.

    That command makes a schema from C++, and would erase any other keyword, which must have been
    added by hand. Where the member's Unreal type does not decide a keyword's value, the node's own
    value is trusted. `overlay` has the extra keywords that mbsnap itself adds to this member, such
    as the names of an integer's values ("x-unreal-labels").
    """

    def trusted(*keywords: str) -> Json:
        """Return these keywords as the member's schema has them, so none counts as a hand edit.

        One that it lacks gets None.
        """
        return {keyword: node.get(keyword) for keyword in keywords}

    unreal_type = node.get("x-unreal-type")
    generated = trusted("$ref", "type") | overlay
    if "x-unreal-labels" in overlay:  # these follow the project's own copy of that enum
        generated |= trusted("enum", "x-unreal-labels")
    if unreal_type in ("float", "double"):
        generated["type"] = "number"
    elif unreal_type in INTEGER_RANGES:
        generated["minimum"], generated["maximum"] = INTEGER_RANGES[unreal_type]
    elif unreal_type in CONTAINERS:
        generated |= trusted(*keywords_for(unreal_type, item=True))
        if unreal_type == FIXED_ARRAY:
            generated |= trusted("maxItems")
    return generated


def _parts(node: Json) -> dict[str, Json]:
    """Return the schemas of the items and keys in a container's JSON Schema `node`, by keyword.

    Users may have added checks to those schemas by hand, such as a maximum, which must be found
    before the file is replaced. Each comes under the keyword that holds it. A node that is no
    container gives {}.
    """
    unreal_type = node.get("x-unreal-type")
    parts = {keyword: node.get(keyword) for keyword in ("x-unreal-key", "x-unreal-item")}
    if unreal_type == "TMap":
        parts["additionalProperties"] = node.get("additionalProperties")
    elif unreal_type in CONTAINERS:
        parts["items"] = items = node.get("items")
        if isinstance(items, dict) and "x-unreal-item" in node and items.get("anyOf"):
            parts["items"] = items["anyOf"][0]  # the other choice is for a C array with gaps
    return {keyword: part for keyword, part in parts.items() if isinstance(part, dict)}


def _added(node: Json, generated: Json) -> Json:
    """Return the keywords that someone added to, or changed in, one `node` of a JSON Schema.

    `generated` is what mbsnap writes there when it makes the schema from C++, which would erase
    such edits. Only keywords worth keeping count: those that check values, and a few of mbsnap's
    that C++ cannot express.
    """
    annotations = {keyword: node[keyword] for keyword in _ANNOTATIONS if keyword in node}
    keywords = assertions(node) | annotations
    return {
        keyword: value for keyword, value in keywords.items() if generated.get(keyword) != value
    }


def _missing_from(by_hand: Json, limits: Json) -> Json:
    """Return the keywords added `by_hand` to a schema that generating it again would lose.

    An example is "maximum": 99. `limits` is the contents of the separate file that keeps such
    keywords safe. A keyword that is in `limits` with another value is not missing: the user moved
    it there, and then changed it.
    """
    missing = {}
    for key, value in by_hand.items():
        if key not in limits:
            missing[key] = value
        elif isinstance(value, dict) and isinstance(limits[key], dict):
            missing |= _non_empty({key: _missing_from(value, limits[key])})
    return missing


def _named_nodes(node: Json, keyword: str) -> dict[str, Json]:
    """Return the schemas under a `keyword` of a JSON Schema `node`, such as "properties", by name.

    All come as objects, so that each can be searched for hand edits: `false` becomes {"not": {}},
    which means the same, and anything else that is no object is left out.
    """
    named = node.get(keyword)
    if not isinstance(named, dict):
        return {}
    return {
        name: {"not": {}} if inner is False else inner
        for name, inner in named.items()
        if inner is False or isinstance(inner, dict)
    }


def _non_empty(by_name: dict[str, Json]) -> Json:
    """Return a dict of hand-written schema keywords without its empty entries.

    `by_name` has them grouped under names, such as those of types or members. The user is shown
    these keywords to paste into a file, where empty objects would be clutter.
    """
    return {name: limits for name, limits in by_name.items() if limits}


def _read_leniently(file: str) -> Json:
    """Return the JSON object in a schema file, or {} if it holds anything else.

    The file is only searched for hand edits before it is replaced, so being broken is no error.
    """
    data = read_file(file)
    try:
        schema = json.loads(data)
    except (ValueError, RecursionError):  # such as a file that a merge has left in conflict
        return {}
    return schema if isinstance(schema, dict) else {}
