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
    """Return mbsnap's own overlay.json: facts about the plugin's structs that C++ cannot state.

    They are by struct name, such as which member is its id, and are added to generated schemas.
    """
    return dict(json.loads((SCHEMAS / "definitions" / "overlay.json").read_bytes()))


def overlay_of(struct: str) -> Json:
    """Return the facts that mbsnap adds to a struct's schema because C++ cannot state them, or {}.

    They come from overlay.json: `identity` names the member that is the struct's id, and `members`
    has extra keywords by member.
    """
    return dict(_read_overlay().get(struct, {}))


def overlay_enums(struct: str) -> list[str]:
    """Return the names of the enums that a struct's integer members really hold.

    The C++ does not say so, but overlay.json does, mbsnap's file of extra facts about some known
    structs. The schema must include these enums to name the numbers.
    """
    members = overlay_of(struct).get("members", {}).values()
    return [member["x-unreal-enum"] for member in members if "x-unreal-enum" in member]


def apply_overlay(name: str, definitions: Json) -> None:
    """Add facts that C++ cannot state, such as which member is the id, to a struct's schema.

    They come from overlay.json, which mbsnap ships for some of the plugin's structs. `definitions`
    is a generated schema's `$defs`, whose entry `name` is changed in place.
    """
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
        # An integer that holds an enum takes its allowed numbers from the project's own enum.
        enumerators = definitions.get(keywords.get("x-unreal-enum"), {}).get("x-unreal-values")
        if enumerators and "enum" in keywords:
            _allow_enumerators(node, enumerators)


def _allow_enumerators(node: Json, enumerators: dict[str, int | None]) -> None:
    """Limit the JSON Schema `node` of an integer that holds an enum to its numbers, and label them.

    `enumerators` has the numbers by name from the project's own C++, which may differ from the
    built-in list that the node had. If any is unknown (None), the member may hold any number. The
    node is changed in place.
    """
    # Reversed, so that a number with several names keeps its first.
    labels = {number: label for label, number in reversed(enumerators.items())}
    numbers = sorted(number for number in labels if number is not None)
    node["enum"] = numbers
    node["x-unreal-labels"] = {str(number): labels[number] for number in numbers}
    if None in labels:
        del node["enum"]
