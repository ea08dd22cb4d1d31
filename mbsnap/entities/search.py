"""Finds the entities in a snapshot, and where each entity keeps its own handle."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mbsnap.comparison.handles import numbers, owned
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN, Definitions, StructType, Type
from mbsnap.values.model import Column, List, Pair, Scalar, Struct, Value
from mbsnap.values.names import fold
from mbsnap.values.paths import ANY_ITEM, Path, printed, without_ids
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route, routes_in, samples, type_path
from mbsnap.values.steps import ENTITY_ID
from mbsnap.values.word_search import may_hold_word

# Words that the bytes of an entity are likely to hold, in lower case.
_ID_WORD, _FRAGMENT_WORD, _HANDLE_WORD = ENTITY_ID.lower(), "/script/", "serial"
_BLUEPRINT_WORD = "/game/"

_SAMPLES_PER_WORD = 4  # items that are opened to see whether a list holds entities
_MOST_OPENED = 64  # items of a list or map that is searched for entities further down
_MANY_ENTITIES = 8  # so many are unlikely to all have different targets

_IS_TARGET_NAME = re.compile("target|trace|owner|parent", re.IGNORECASE).search
_IS_OWN_STEP = re.compile(r"\.(?:own|self|entity|my)*(?:handle)?", re.IGNORECASE).fullmatch


class Entities(NamedTuple):
    """A list of entities, or a map or JSON object that holds them by key."""

    place: Place
    fragment_lists: list[Route]  # the routes from an entity to its lists of fragments, if any
    is_certain: bool = True  # False when they have only a position, as a spawn point does too

    @property
    def items(self) -> Column:
        """Return the entities themselves, unread and without any keys."""
        return self.place.value.columns[-1]


class OwnHandle(NamedTuple):
    """The member in which each entity keeps the handle that others refer to it by."""

    route: Route  # from an entity to that member
    handles: set[Pair]  # the index and serial number of each entity that has them


def find_entities(snapshot: Snapshot, or_handles: bool = False) -> list[Entities]:
    """Return each list in the snapshot whose records look like entities. Task lists are not such.

    {"UniqueID": 7} is one, and so is {"Fragments": [{"_structType": "/Script/Game.Health"}]}. With
    `or_handles`, so is {"Handle": {"Index": 3, "Serial": 1}}.
    """
    return list(EntitySearch(snapshot, or_handles).below(snapshot.root))


class EntitySearch:
    """Walks a snapshot for lists of entities, and opens only what may hold some."""

    def __init__(
        self, snapshot: Snapshot, or_handles: bool = False, further_words: Sequence[str] = ()
    ) -> None:
        """Prepare to search. A value that holds one of the `further_words` is opened too."""
        self.schema, self._or_handles = snapshot.schema, or_handles
        self._task_lists = {place.order for place in snapshot.task_lists}
        self._sample_words = [_ID_WORD, _FRAGMENT_WORD]
        if or_handles:
            self._sample_words.append(_HANDLE_WORD)
        self._words_to_open = [*self._sample_words, _BLUEPRINT_WORD, *further_words]

    def below(self, place: Place) -> Iterator[Entities]:
        """Yield the entities that this place holds, or else those anywhere further down."""
        value = place.value
        if not value.columns or place.order in self._task_lists:
            return
        if not may_hold_word(value, self._words_to_open):
            return
        is_list = isinstance(value, List)
        if entities := self._in_list(place) if is_list else self.held_by_key(place):
            yield entities
            # Keyed records without fragments may be squads, with entities of their own.
            if is_list or entities.fragment_lists:
                return
        if isinstance(value, Struct) or place.size <= _MOST_OPENED:
            for position in range(place.size):
                yield from self.below(place.child(position))

    def held_by_key(self, place: Place) -> Entities | None:
        """Return None, as this search takes no map or object for entities. A subclass may."""
        return None

    def _in_list(self, place: Place) -> Entities | None:
        """Return the list at this place as entities, or None if it has no fragments or ids."""
        type_ = place.type.item_type
        has_another_id = isinstance(type_, StructType) and type_.identity
        if has_another_id:
            return None
        some = self.sample_of(place.value.columns[0])
        if self.are_fragments(some):
            return None
        fragment_lists = routes_in(some, type_, self.schema, self.holds_fragments)
        if fragment_lists or routes_in(some, type_, self.schema, self.is_id):
            return Entities(place, fragment_lists)
        return None

    def sample_of(self, items: Column) -> list[Value]:
        """Return a few of the items whose bytes hold a word that an entity's would."""
        return [
            item
            for word in self._sample_words
            for item in islice(samples(items, word), _SAMPLES_PER_WORD)
        ]

    def are_fragments(self, items: Sequence[Value]) -> bool:
        """Return whether the items are of several types, as one entity's fragments are."""
        return len({type_path(item, self.schema) for item in items}) > 1

    def holds_fragments(self, name: str, value: Value) -> bool:
        """Return whether a member, of any name, is a list that begins with an instanced struct."""
        if not (isinstance(value, List) and value.items):
            return False
        return bool(type_path(value.items[0], self.schema))

    def is_id(self, name: str, value: Value) -> bool:
        """Return whether a member is a number called UniqueID or, if those count, an own handle."""
        if self._or_handles and _IS_OWN_STEP(f".{fold(name)}") and numbers(value):
            return True
        is_number = isinstance(value, Scalar) and type(value.value) in (int, float)
        return is_number and fold(name) == _ID_WORD


def entity_maps(snapshot: Snapshot) -> Iterator[Path]:
    """Yield the path of each member of the root that holds entities by key, and not in a list.

    An example is {"Units": {"Hero": {"UniqueID": 1}, "Boss": {"UniqueID": 2}}}. Only the first two
    entries are looked at.
    """

    def has_an_id(record: Value) -> bool:
        """Return whether a record has a member called UniqueID, at any depth."""
        routes = routes_in([record], OPEN, snapshot.schema, lambda name, _: fold(name) == _ID_WORD)
        return bool(routes)

    root = snapshot.root
    if not isinstance(root.value, Struct):
        return
    for place in map(root.child, range(root.size)):
        is_keyed = place.size > 0 and not isinstance(place.value, List)
        if is_keyed and all(map(has_an_id, islice(place.value.columns[-1], 2))):
            yield place.path


def in_each(entities: Path, route: Route) -> str:
    """Return the pattern for one place in every entity of a list, such as Entities[*].Handle."""
    return printed((*without_ids(entities), ANY_ITEM)) + "".join(route)


def own_handle(lists: Sequence[Column], type_: Type, schema: Definitions) -> OwnHandle | None:
    """Return the member that holds each entity's own handle, or None if none seems to.

    Entities with {"Handle": {"Index": 3, "Serial": 1}, "Target": {"Index": 9, "Serial": 1}} give
    .Handle. `lists` are the entities on each side, and `type_` is an entity's. The handles that
    come back are those in the last list.
    """
    some = (entity for entities in lists for entity in samples(entities, _HANDLE_WORD))
    routes = routes_in(some, type_, schema, lambda _, value: numbers(value) is not None)
    for route in sorted(routes, key=lambda route: not _IS_OWN_STEP(route[-1])):
        sides = [_handles_along(route, entities, type_, schema) for entities in lists]
        are_distinct = all(len(set(handles)) == len(handles) for handles in sides)
        if are_distinct and _looks_own(route, list(map(len, sides)), list(map(len, lists))):
            return OwnHandle(route, set(sides[-1]))
    return None


def _handles_along(route: Route, entities: Column, type_: Type, schema: Definitions) -> list[Pair]:
    """Return the index and serial number at the end of the route, in each entity that has them."""
    values = Follower(route, type_, schema).column(entities)
    return list(filter(None, owned([numbers(value, least=1) for value in values])))


def _looks_own(route: Route, set_counts: list[int], entity_counts: list[int]) -> bool:
    """Return whether a member of distinct handles is the entities' own, and not their targets.

    .Handle or .Self is, if half of the entities have it set. Under another name all must have it,
    and if it is nested they must be many. The counts are of each side.
    """
    last_step = route[-1]
    if _IS_OWN_STEP(last_step) and sum(set_counts) * 2 >= sum(entity_counts):
        return True
    if _IS_TARGET_NAME(last_step) or set_counts != entity_counts:
        return False
    return len(route) == 1 or max(entity_counts) >= _MANY_ENTITIES
