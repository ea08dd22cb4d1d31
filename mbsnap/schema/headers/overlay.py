"""What C++ cannot say about the task records, added to any struct of the same name."""

import json
from copy import deepcopy
from functools import cache
from typing import Any

from mbsnap.schema.store import SCHEMAS


@cache
def _overlay() -> dict[str, Any]:
    return dict(json.loads((SCHEMAS / "definitions" / "overlay.json").read_bytes()))


def overlay_of(struct: str) -> dict[str, Any]:
    """Return the struct's `identity`, and the keywords of its `members`, if it has any."""
    return dict(_overlay().get(struct, {}))


def overlay_enums(struct: str) -> list[str]:
    """The enums that the struct's integer members hold."""
    members = overlay_of(struct).get("members", {}).values()
    return [member["x-unreal-enum"] for member in members if "x-unreal-enum" in member]


def apply_overlay(name: str, definition: dict[str, Any], definitions: dict[str, Any]) -> None:
    overlay, members = overlay_of(name), definition.get("properties", {})
    if (identity := overlay.get("identity")) in members:
        definition.update({"x-unreal-identity": identity, "required": [identity]})
    for member, keywords in overlay.get("members", {}).items():
        node = members.get(member)
        # Facts about numbers do not fit a copy in which the member has become a real enum.
        numeric = "enum" in keywords or "x-unreal-enum" in keywords
        if node is None or (numeric and node.get("type") != "integer"):
            continue
        node.update(deepcopy(keywords))
        values = definitions.get(keywords.get("x-unreal-enum"), {}).get("x-unreal-values")
        if values and "enum" in keywords:
            labels = {number: label for label, number in reversed(values.items())}
            numbers = sorted(number for number in labels if number is not None)
            node.update({"enum": numbers, "x-unreal-labels": {str(n): labels[n] for n in numbers}})
            if None in labels:
                del node["enum"]
