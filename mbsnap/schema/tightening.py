"""The keywords, written by hand, with which a later schema may refuse what an earlier one took."""

from collections.abc import Iterator
from typing import Any

from mbsnap.schema.containers import implied_keywords, item_of
from mbsnap.schema.vocabulary import assertions

Json = dict[str, Any]


def tightened(old: Any, new: Any) -> Iterator[str]:
    """References and Unreal types are compared elsewhere. A change that cannot be judged counts."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        yield from ["its schema"] if old != new and new is not True else []
        return
    skipped = {"$ref", *implied_keywords(new), *(["type"] if "x-unreal-type" in new else [])}
    if "items" in skipped:
        yield from tightened(item_of(old), item_of(new))
    for keyword, now in assertions(new).items():
        was = old.get(keyword)
        if keyword in skipped or was == now or _is_looser(keyword, was, now):
            continue
        if keyword == "properties" and isinstance(was, dict):
            for name, member in now.items():
                yield from (f"{one} of {name}" for one in tightened(was.get(name, member), member))
        elif keyword == "items" and was is not None:
            yield from tightened(was, now)
        else:
            yield keyword


def _is_looser(keyword: str, was: Any, now: Any) -> bool:
    if was is None:
        return now is True or now == []
    if keyword == "enum":
        return all(one in now for one in was)
    if keyword == "required":
        return set(now) <= set(was)
    if keyword.startswith(("min", "exclusiveMin")):
        return bool(now <= was)
    return keyword.startswith(("max", "exclusiveMax")) and bool(now >= was)
