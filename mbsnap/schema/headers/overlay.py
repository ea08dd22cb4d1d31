"""Adds what C++ cannot say about the task records to any struct of the same name.

These facts, such as which member is a record's id, are in schemas/definitions/overlay.json.
"""

import json
from copy import deepcopy
from functools import cache

from mbsnap.schema.store import SCHEMAS
from mbsnap.schema.vocabulary import Json


@cache
def _read_overlay() -> Json:
    """Return the contents of overlay.json: the facts to add, by the name of their struct."""
    return dict(json.loads((SCHEMAS / "definitions" / "overlay.json").read_bytes()))


def overlay_of(struct: str) -> Json:
    """Return the struct's `identity` and the keywords of its `members`, or {} if it has none."""
    return dict(_read_overlay().get(struct, {}))


def overlay_enums(struct: str) -> list[str]:
    """Return the enums that overlay.json says the struct's integer members hold."""
    members = overlay_of(struct).get("members", {}).values()
    return [member["x-unreal-enum"] for member in members if "x-unreal-enum" in member]


def apply_overlay(name: str, definitions: Json) -> None:
    """Add overlay.json's facts about the struct `name` to its entry in `definitions`, in place."""
    overlay, definition = overlay_of(name), definitions[name]
    members = definition.get("properties", {})
    identity = overlay.get("identity")
    if identity in members:
        definition.update({"x-unreal-identity": identity, "required": [identity]})
    for member, keywords in overlay.get("members", {}).items():
        node = members.get(member)
        # Facts about numbers do not fit a copy in which the member has become a real enum.
        needs_integer = "enum" in keywords or "x-unreal-enum" in keywords
        if node is None or (needs_integer and node.get("type") != "integer"):
            continue
        node.update(deepcopy(keywords))
        enumerators = definitions.get(keywords.get("x-unreal-enum"), {}).get("x-unreal-values")
        if enumerators and "enum" in keywords:
            _allow_enumerators(node, enumerators)


def _allow_enumerators(node: Json, enumerators: dict[str, int | None]) -> None:
    """Give an integer member's schema the numbers and labels of the project's own copy of an enum.

    If an enumerator's number is unknown (None), the member may hold any number.
    """
    # Reversed, so that a number with several names keeps its first.
    labels = {number: label for label, number in reversed(enumerators.items())}
    numbers = sorted(number for number in labels if number is not None)
    node["enum"] = numbers
    node["x-unreal-labels"] = {str(number): labels[number] for number in numbers}
    if None in labels:
        del node["enum"]
