"""Routes: the way to one place inside each item of a list, such as an id in a fragment."""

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

# A pattern's steps from an item, such as (".Fragments", "[_structType=Ident]", ".UniqueID").
Route = tuple[str, ...]
Wanted = Callable[[str, Value], bool]  # whether a member, given its name and value, ends a route
_Picker = Callable[[Column, Definitions], Iterable[int]]  # gives some of a list's positions

_SAMPLES = 16  # items of a list that are searched for routes
_DEEPEST = 6  # steps, after which a search opens no further struct


class Found(NamedTuple):
    """The member at the end of a route, in one item."""

    value: Value
    type: Type
    name: str  # as the schema or else the file spells it
    holder: Struct  # the struct that it is a member of
    position: int | None  # in the holder, or None if it is absent and `value` is its default


class Follower:
    """Follows one route in each item of a list. `type_` is the type of the items."""

    def __init__(self, route: Route, type_: Type, schema: Definitions) -> None:
        """Prepare to fetch one nested member, such as an id, from each item of a list.

        `route` is the path from an item to that member, in pieces such as ".Fragments",
        "[_structType=Ident]" and ".UniqueID". `type_` is the items' type in `schema`.
        """
        self.route, self.type, self.schema = route, type_, schema
        self.first: Found | None = None  # the first member that it has reached so far
        # Each step is prepared both ways, since it may meet a struct or a list.
        self._names = list(map(paths.member_name, route))
        self._pickers = list(map(_picker, route))

    def column(self, items: Column) -> Iterator[Value | None]:
        """Yield one nested member of each of a list's items, such as its id, or else None.

        `self.route` is the path from an item to that member. The first one found is kept in
        `self.first`, from which callers learn the member's name and type.
        """
        for item in items:
            found = self._follow(item, self.type, 0)
            self.first = self.first or found
            yield found.value if found else None

    def _follow(self, value: Value, type_: Type, depth: int) -> Found | None:
        """Return the member that the rest of the path `self.route` reaches in `value`, or None.

        This fetches something like an id from deep in a list's item. The path's first `depth`
        pieces have led to `value`, whose declared type is `type_`. A member that the file leaves
        out counts as its default.
        """
        value, type_ = resolve(value, type_, self.schema)
        is_last = depth + 1 == len(self.route)
        if isinstance(value, List) and not is_last:
            # This piece of the path picks items, as [*] does. The first with the member wins.
            for index in self._pickers[depth](value.items, self.schema):
                if found := self._follow(value.items[index], type_.item_type, depth + 1):
                    return found
        if not isinstance(value, Struct):
            return None
        position = value.shape.find(self._names[depth])
        if position is not None:
            name, held_type = type_.child(value.names[position])
            held = value.values[position]
        elif (member := type_.member(self._names[depth])) and member.is_defaulted:
            name, held_type, held = member.name, member.type, member.default_value
        else:
            return None
        if is_last:
            return Found(held, held_type, name, value, position)
        return self._follow(held, held_type, depth + 1)


def _picker(step: str) -> _Picker:
    """Return a function that gives the positions of a list's items which one piece of a path names.

    `step` is [*], a position such as [2], or a struct type such as [_structType=Health]. It is
    parsed once here, since the function then runs on a list in every entity.
    """
    if step == "[*]":
        return lambda items, _: range(len(items))
    if step[1:-1].isdecimal():
        return lambda items, _: paths.picked_positions(step, len(items))
    matches = re.compile(paths.step_regex(step), re.IGNORECASE).fullmatch
    is_named = cache(lambda path: bool(path and matches(fragment_step(path))))
    # An item whose bytes lack the longest word of the type's name need not be opened.
    _, _, type_name = step.lower().partition("=")
    word = max(re.findall(r"\w+", type_name), key=len, default="")

    def pick_fragments(items: Column, schema: Definitions) -> Iterator[int]:
        """Yield the positions of the items whose struct type, such as Health, a path asks for.

        `items` are a list's FInstancedStructs, and `schema` helps to decode any that are bytes.
        `is_named` tests a type against the path, and `word` is a part of the type's name.
        """
        for index, codec in enumerate(items.codecs):
            # An item is decoded only if its reader does not know its type, and its bytes may fit.
            path = codec.struct_type
            if not path and (not shortcuts.enabled or _may_hold(items, index, word)):
                path = type_path(items[index], schema)
            if is_named(path):
                yield index

    return pick_fragments


def type_path(item: Value, schema: Definitions) -> str | None:
    """Return the type that an FInstancedStruct names, such as /Script/Game.Health, or else None.

    An entity keeps its data in a list of such structs, which are told apart by this. `item` may be
    a struct, its text, or bytes that `schema` decodes. An empty one gives the text "None", as
    Unreal writes it.
    """
    item = expand(item, OPEN, schema)
    if isinstance(item, Struct):
        return item.struct_type if item.names else "None"
    text = text_of(item)
    return text if text and (text == "None" or export_text.is_type_path(text)) else None


def fragment_step(path: str) -> str:
    """Return how a path picks an item by type: [_structType=Health] for /Script/Game.Health.

    An entity keeps its data in a list of structs of different types, called fragments. Their order
    may vary, so paths address them by type.
    """
    return paths.id_step(STRUCT_TYPE, short_type_name(path)).text


def samples(items: Column, word: str) -> Iterator[Value]:
    """Yield a few items from all over a list, of those whose bytes may hold the lower-case word.

    They show where the items keep a member with that word in its name, such as an id, without the
    whole list being parsed.
    """
    if not items:
        return iter(())
    if not range_may_hold_word(items.codecs[0], items.starts[0], items.ends[-1], [word]):
        return iter(())
    # Every position in turn, in passes that each stride across the whole list.
    stride = len(items) // _SAMPLES + 1
    spread = (index for first in range(stride) for index in range(first, len(items), stride))
    likely = (index for index in spread if _may_hold(items, index, word))
    return map(items.__getitem__, islice(likely, _SAMPLES))


def _may_hold(items: Column, index: int, word: str) -> bool:
    """Return whether the bytes of the list's item at `index` may hold the lower-case word.

    False is certain, so a search for a name can skip that item without parsing it.
    """
    return range_may_hold_word(items.codecs[index], items.starts[index], items.ends[index], [word])


def routes_in(
    items: Iterable[Value], type_: Type, schema: Definitions, wanted: Wanted, word: str = ""
) -> list[Route]:
    """Return the distinct paths from these list items down to the `wanted` members, shortest first.

    This finds where entities keep, say, an id or a position. `type_` is the items' type in
    `schema`, and `wanted` tests a member's name and value. A path goes through members and lists of
    FInstancedStructs, but no other list. `word` is in every wanted name, in lower case, so a struct
    in such a list whose bytes lack it need not be parsed.
    """

    def search(value: Value, type_: Type, route: Route) -> Iterator[Route]:
        """Yield the path to each member inside `value` that the `wanted` test accepts.

        This finds where a list's items keep, say, an id. `route` is the path so far, from such an
        item to `value`, and `type_` is the declared type of `value`. In a nested list, only the
        structs that name their own type (fragments) are searched.
        """
        value, type_ = resolve(value, type_, schema)
        if isinstance(value, Struct) and len(route) < _DEEPEST:
            for key, member in value.members():
                name, member_type = type_.child(key)
                longer = (*route, paths.member_step(name).text)
                if wanted(key, member):
                    yield longer
                else:
                    yield from search(member, member_type, longer)
        elif isinstance(value, List) and route:
            for path, fragment in _fragments_with(word, value.items, schema):
                yield from search(fragment, type_.item_type, (*route, fragment_step(path)))

    routes = (route for item in items for route in search(item, type_, ()))
    distinct = {"".join(route).lower(): route for route in routes}
    return sorted(distinct.values(), key=len)


def _fragments_with(word: str, items: Column, schema: Definitions) -> Iterator[tuple[str, Value]]:
    """Yield the type's path and the value of each FInstancedStruct in the list `items`.

    The caller searches them for a member with the lower-case `word` in its name, so an item whose
    bytes lack the word may be left out. This stops at the first item that is no FInstancedStruct.
    `schema` helps to decode items.
    """
    for index, codec in enumerate(items.codecs):
        may_skip = word and codec.struct_type and shortcuts.enabled
        if may_skip and not _may_hold(items, index, word):
            continue
        item = items[index]
        path = type_path(item, schema)
        if not path:
            return
        yield path, item
