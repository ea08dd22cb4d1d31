"""Keeps the values that the user ignores out of reports, since they may be secrets.

An ignored member has no finding of its own, but it can lie inside a value that a report shows:

    {"UniqueID": 7, "Token": "abc"}  becomes  {"UniqueID": 7, "Token": "<ignored>"}

Canonical data does not say whether an object is a map, or by what a list's items were paired. So a
pattern counts here if it fits any step that could name a place.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import is_
from typing import TypeGuard

from mbsnap.comparison.packing import item_step
from mbsnap.values import export_text
from mbsnap.values.canonical import as_strict_json, plain
from mbsnap.values.names import STRUCT_TYPE, fold, short_name
from mbsnap.values.paths import (
    ANY_ITEM,
    Path,
    Pattern,
    key_step,
    member_step,
    position_step,
    step_regex,
)
from mbsnap.values.wire import short_type_name
from mbsnap.wording import quoted

IGNORED = "<ignored>"
BODY = "$value"  # holds IGNORED in an ignored fragment, which keeps its type

# For each pattern that fits the way so far, the steps that it has left. Inside `Units`, what is
# left of Units[*].Token is ("[*]", ".Token").
_Rests = frozenset[tuple[str, ...]]
_COVERED = ()  # the rest of a pattern that has been matched to its end
_BY_ID = re.compile(r'\["?(?P<name>[^="]+)"?=(?P<label>.*?)(?:#\d+)?\]', re.DOTALL)  # [UniqueID=7]


class Concealer:
    """Replaces what some patterns cover. It is false if there are none."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        """Prepare to blank out of reports what the user ignores, as it may be secret.

        `patterns` are the wildcard paths to blank, such as Units[*].Token.
        """
        self._at_root = _with_empty_stars(tuple(pattern.steps) for pattern in patterns)

    def __bool__(self) -> bool:
        """Return whether there are any ignore patterns, and so anything to keep out of reports."""
        return bool(self._at_root)

    def concealed(self, data: object, path: Path) -> object:
        """Return `data`, the dicts and lists at `path`, with "<ignored>" for ignored parts.

        Reports show values this way, since what the user ignores may be secret. It is the very same
        object if none of it is ignored.
        """
        # Walk the path, keeping each pattern's unmatched steps, until one is used up or none fits.
        rests = self._at_root
        for step in path:
            if not rests or _COVERED in rests:
                break
            rests = _after(rests, (step.text,))
        return _concealed(data, rests)

    def position(self, coordinates: list[object], path: Path) -> list[object]:
        """Return the X, Y and Z of the vector at a path, with None for each that is ignored.

        The HTML report draws positions, and must not give away what the user's patterns ignore.
        """
        shown = self.concealed(dict(zip("XYZ", coordinates, strict=True)), path)
        if not isinstance(shown, dict):
            return [None] * len(coordinates)
        return [None if number == IGNORED else number for number in shown.values()]


def _with_empty_stars(rests: Iterable[tuple[str, ...]]) -> _Rests:
    """Return the patterns in `rests`, and also each without its leading **.

    Each is a tuple of the path steps that an ignore pattern has yet to match. A ** may match no
    step at all, so the step after it must get its turn in matching too.
    """
    all_rests = set()
    for rest in rests:
        all_rests.add(rest)
        while rest and rest[0] == "**":
            rest = rest[1:]
            all_rests.add(rest)
    return frozenset(all_rests)


@lru_cache(maxsize=4096)
def _after(rests: _Rests, spellings: tuple[str, ...]) -> _Rests:
    """Return what remains of the ignore patterns after going one step deeper into a value.

    `rests` has each pattern's unmatched steps: inside Units, Units[*].Token has ("[*]", ".Token")
    left. `spellings` are the ways to write the step taken, such as [0] and [UniqueID=7]. A pattern
    that fits none of them is dropped.
    """
    left = []
    for rest in rests:
        if rest[0] == "**":
            left.append(rest)
        elif any(re.fullmatch(step_regex(rest[0]), text, re.IGNORECASE) for text in spellings):
            left.append(rest[1:])
    return _with_empty_stars(left)


def _concealed(data: object, rests: _Rests) -> object:
    """Return Python data with "<ignored>" for each part that the user ignores, to show in a report.

    `rests` has the steps of each ignore pattern that remain to be matched from here down. The
    result is `data` itself if they cover nothing. A struct written as text, such as (X=1), is
    looked into as well.
    """
    if not rests:
        return data
    if _COVERED in rests:  # some pattern has been matched to its end
        return IGNORED
    if isinstance(data, dict):
        members = {name: _concealed_member(name, value, rests) for name, value in data.items()}
        return data if all(map(is_, members.values(), data.values())) else members
    if isinstance(data, list):
        items = [_concealed_item(position, item, rests) for position, item in enumerate(data)]
        return data if all(map(is_, items, data)) else items
    if (
        isinstance(data, str)
        and data.startswith("(")
        and (struct := export_text.parse_struct(data))
    ):
        parsed = plain(struct)
        shown = _concealed(parsed, rests)
        return data if shown is parsed else shown
    return data


def _concealed_member(name: str, value: object, rests: _Rests) -> object:
    """Return the value under `name` in a dict, with "<ignored>" for what reports must not show.

    `rests` has the steps of each ignore pattern that remain to be matched from the dict down. The
    member that names a struct's type always shows.
    """
    if name == STRUCT_TYPE:
        return value
    return _concealed(value, _after(rests, (member_step(name).text, key_step(name).text)))


def _concealed_item(position: int, item: object, rests: _Rests) -> object:
    """Return the item at `position` in a list, with "<ignored>" for what reports must not show.

    `rests` has the steps of each ignore pattern that remain to be matched from the list down. An
    ignored struct that names its own type keeps that name.
    """
    below = _after(rests, (position_step(position).text, *_other_steps(item, rests)))
    if _COVERED in below:  # some pattern ignores the whole item
        if isinstance(item, dict) and STRUCT_TYPE in item:
            return {STRUCT_TYPE: item[STRUCT_TYPE], BODY: IGNORED}
    elif _is_entry(item):  # a map's entry, whose value a path reaches without a step to "value"
        value = _concealed(item["value"], below)
        if value is not item["value"]:
            item = item | {"value": value}
    return _concealed(item, below)


def _is_entry(item: object) -> TypeGuard[dict[str, object]]:
    """Return whether a list's item is {"key": ..., "value": ...}, and so may be a map's entry.

    A map whose keys are not text becomes a list of those, and ignore patterns must still reach into
    it.
    """
    return isinstance(item, dict) and item.keys() == {"key", "value"}


def _other_steps(item: object, rests: _Rests) -> Iterator[str]:
    """Yield the ways, besides its position, in which an ignore pattern may name an item.

    They are path steps: by its struct type, by its key in a map or set, or by an id, as in
    [UniqueID=7]. Reports hide `item`, which is plain data, if a pattern covers it under any of
    them. `rests` has each pattern's unmatched steps, such as ("[UniqueID=7]", ".Token"). A key or
    id is tried only if a first step there asks for one.
    """
    if (by_type := item_step(item)) is not ANY_ITEM:
        yield by_type.text
    for step in {rest[0] for rest in rests}:
        if step.startswith('["'):
            key = as_strict_json(item["key"] if _is_entry(item) else item)
            yield key_step(key if isinstance(key, str) else quoted(key)).text
        if (by_id := _BY_ID.fullmatch(step)) and _has_id(item, by_id["name"], by_id["label"]):
            yield step


def _has_id(data: object, name: str, label: str) -> bool:
    """Return whether an ignore pattern's step [name=label], such as [UniqueID=7], may pick `data`.

    `data` is a list's item as dicts and lists. Its own member of that name decides. Without one,
    any that lies deeper inside will do.
    """
    if isinstance(data, list):
        return any(_has_id(item, name, label) for item in data)
    if not isinstance(data, dict):
        return False
    for member, value in data.items():
        if fold(member) == fold(name):
            text = short_type_name(str(value)) if member == STRUCT_TYPE else _as_label(value)
            return label.lower() in (text.lower(), quoted(text).lower())
    return any(_has_id(value, name, label) for value in data.values())


def _as_label(value: object) -> str:
    """Return an id as a path spells it: "7" for 7.0, and "Archer" for EKind::Archer.

    It can then be matched against an ignore pattern's step, such as [UniqueID=7].
    """
    if isinstance(value, dict) and len(value) == 1:  # such as a gameplay tag
        return _as_label(*value.values())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return short_name(str(value))
