"""One place inside each item of a list, such as an id that lies in a fragment."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from mbsnap import shortcuts
from mbsnap.values import export_text, paths
from mbsnap.values.declared import OPEN, Definitions, Type
from mbsnap.values.model import Column, List, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.spelling import expand, resolve
from mbsnap.values.wire import short_type_name
from mbsnap.values.word_search import range_may_hold_word

Route = tuple[str, ...]  # a pattern's steps, from an item
Wanted = Callable[[str, Value], bool]  # by a member's name and value

_SAMPLES, _DEEPEST = 16, 6


class Found(NamedTuple):
    value: Value
    type: Type
    name: str  # as the schema or else the file spells it
    holder: Struct
    position: int | None  # None for a default


class Follower:
    """Follows one route in each item of a list."""

    def __init__(self, route: Route, type_: Type, schema: Definitions) -> None:
        self.route, self.type, self.schema = route, type_, schema
        self.first: Found | None = None
        self._names = list(map(paths.member_name, route))
        self._pickers = list(map(_picker, route))

    def column(self, items: Column) -> Iterator[Value | None]:
        for item in items:
            found = self._follow(item, self.type, 0)
            self.first = self.first or found
            yield found.value if found else None

    def _follow(self, value: Value, type_: Type, depth: int) -> Found | None:
        value, type_ = resolve(value, type_, self.schema)
        is_last = depth + 1 == len(self.route)
        if isinstance(value, List) and not is_last:
            for at in self._pickers[depth](value.items, self.schema):
                if found := self._follow(value.items[at], type_.item_type, depth + 1):
                    return found
        if not isinstance(value, Struct):
            return None
        if (position := value.shape.find(self._names[depth])) is not None:
            (name, type_), held = type_.child(value.names[position]), value.values[position]
        elif (member := type_.member(self._names[depth])) and member.is_defaulted:
            name, type_, held = member.name, member.type, member.default_value
        else:
            return None
        return (
            Found(held, type_, name, value, position)
            if is_last
            else self._follow(held, type_, depth + 1)
        )


def _picker(step: str) -> Callable[[Column, Definitions], Iterable[int]]:
    """What gives the positions of the items that a step names."""
    if step == "[*]":
        return lambda items, _: range(len(items))
    if step[1:-1].isdecimal():
        return lambda items, _: range(len(items))[int(step[1:-1][:18]) :][:1]
    matches = re.compile(paths.step_regex(step), re.IGNORECASE).fullmatch
    is_named = cache(lambda path: bool(path and matches(fragment_step(path))))
    word = max(re.findall(r"\w+", step.lower().partition("=")[2]), key=len, default="")

    def fragments(items: Column, schema: Definitions) -> Iterator[int]:
        for at, codec in enumerate(items.codecs):
            path = codec.struct_type
            if not path and (not shortcuts.enabled or _may_hold(items, at, word)):
                path = type_path(items[at], schema)
            if is_named(path):
                yield at

    return fragments


def type_path(item: Value, schema: Definitions) -> str | None:
    """Of an instanced struct, in any of its spellings."""
    item = expand(item, OPEN, schema)
    if isinstance(item, Struct):
        return item.struct_type if item.names else "None"
    text = text_of(item)
    return text if text and (text == "None" or export_text.is_type_path(text)) else None


def fragment_step(path: str) -> str:
    return paths.id_step(STRUCT_TYPE, short_type_name(path)).text


def samples(items: Column, word: str) -> Iterator[Value]:
    """A few items from all over the list, of those whose bytes hold the lower-case word."""
    if not (
        items and range_may_hold_word(items.codecs[0], items.starts[0], items.ends[-1], [word])
    ):
        return iter(())
    stride = len(items) // _SAMPLES + 1
    spread = (at for first in range(stride) for at in range(first, len(items), stride))
    likely = (at for at in spread if _may_hold(items, at, word))
    return map(items.__getitem__, islice(likely, _SAMPLES))


def _may_hold(items: Column, at: int, word: str) -> bool:
    return range_may_hold_word(items.codecs[at], items.starts[at], items.ends[at], [word])


def routes_in(
    items: Iterable[Value], type_: Type, schema: Definitions, wanted: Wanted, word: str = ""
) -> list[Route]:
    """Through members and fragments, but through no other list. The shortest come first.

    `word` is in every wanted name, in lower case, so a fragment without it need not be read.
    """

    def search(value: Value, type_: Type, route: Route) -> Iterator[Route]:
        value, type_ = resolve(value, type_, schema)
        if isinstance(value, Struct) and len(route) < _DEEPEST:
            for key, held in value.members():
                name, held_type = type_.child(key)
                below = (*route, paths.member_step(name).text)
                yield from [below] if wanted(key, held) else search(held, held_type, below)
        elif isinstance(value, List) and route:
            for at, codec in enumerate(value.items.codecs):
                may_skip = word and codec.struct_type and shortcuts.enabled
                if may_skip and not _may_hold(value.items, at, word):
                    continue
                if not (path := type_path(item := value.items[at], schema)):
                    return
                yield from search(item, type_.item_type, (*route, fragment_step(path)))

    found = (route for item in items for route in search(item, type_, ()))
    return sorted({"".join(route).lower(): route for route in found}.values(), key=len)
