"""Finds the keywords, written by hand, with which a new schema may refuse what an old one took."""

from collections.abc import Iterator
from typing import Any

from mbsnap.schema.containers import implied_keywords, item_of
from mbsnap.schema.vocabulary import Json, assertions, without


def tightened(old: Json | bool, new: Json | bool) -> Iterator[str]:
    """Yield the keywords by which a `new` JSON Schema may refuse values that the `old` one took.

    Users are warned that old files may then be invalid: `"maximum": 99` in place of 255 gives
    "maximum", or "maximum of Ammo" in a member. A change that cannot be judged counts. A changed
    `$ref` or Unreal type does not, since they are compared elsewhere.
    """
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new and new is not True:
            yield "its schema"
        return
    # The implied keywords only restate a container's Unreal type, but its items may be stricter.
    skipped = ["$ref", *implied_keywords(new)]
    if "x-unreal-type" in new:
        skipped.append("type")
    if "items" in skipped:
        yield from tightened(item_of(old), item_of(new))
    for keyword, new_value in without(assertions(new), *skipped).items():
        yield from _tightened_keyword(keyword, old.get(keyword), new_value)


def _tightened_keyword(keyword: str, old: Any, new: Any) -> Iterator[str]:
    """Yield a JSON Schema `keyword`, or those inside it, if its `new` value may be stricter.

    `schema diff` warns that old files may then be invalid. `old` is its value in the old schema, or
    None if that lacked the keyword.
    """
    if old == new or _is_looser(keyword, old, new):
        return
    if keyword == "properties" and isinstance(old, dict):
        for name, member in new.items():
            for inner_keyword in tightened(old.get(name, member), member):
                yield f"{inner_keyword} of {name}"
    elif keyword == "items" and old is not None:
        yield from tightened(old, new)
    else:
        yield keyword


def _is_looser(keyword: str, old: Any, new: Any) -> bool:
    """Return whether a JSON Schema keyword's `new` value surely admits all that its `old` one did.

    Old files then stay valid, so `schema diff` says nothing. `old` is None if the keyword is new.
    """
    if old is None:
        return new is True or new == []
    if keyword == "enum":
        return all(value in new for value in old)
    if keyword == "required":
        return set(new) <= set(old)
    if keyword.startswith(("min", "exclusiveMin")):
        return bool(new <= old)
    if keyword.startswith(("max", "exclusiveMax")):
        return bool(new >= old)
    return False
