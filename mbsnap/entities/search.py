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
        """Return the entities of this list or map as one sequence, without keys and undecoded."""
        return self.place.value.columns[-1]


class OwnHandle(NamedTuple):
    """The member in which each entity keeps the handle that others refer to it by."""

    route: Route  # from an entity to that member
    handles: set[Pair]  # the index and serial number of each entity that has them


def find_entities(snapshot: Snapshot, or_handles: bool = False) -> list[Entities]:
    """Return each list in the snapshot whose items look like entities.

    Each game names its lists as it likes, so commands such as `inspect` find them by shape.
    {"UniqueID": 7} is an entity, and so is {"Fragments": [{"_structType": "/Script/Game.Health"}]}.
    With `or_handles`, so is {"Handle": {"Index": 3, "Serial": 1}}. The plugin's lists of orders
    (tasks) never count.
    """
    return list(EntitySearch(snapshot, or_handles).below(snapshot.root))


class EntitySearch:
    """Walks a snapshot for lists of entities, and opens only what may hold some."""

    def __init__(
        self, snapshot: Snapshot, or_handles: bool = False, further_words: Sequence[str] = ()
    ) -> None:
        """Prepare to search a snapshot for lists of entities, known by their ids or components.

        A handle is the numbers by which other values refer to an entity. With `or_handles`, an item
        that stores its own handle counts as an entity too. To save time, a value is decoded only if
        its bytes hold a telltale word, such as "uniqueid" or one of `further_words`.
        """
        self.schema, self._or_handles = snapshot.schema, or_handles
        self._task_lists = {place.order for place in snapshot.task_lists}
        self._sample_words = [_ID_WORD, _FRAGMENT_WORD]
        if or_handles:
            self._sample_words.append(_HANDLE_WORD)
        self._words_to_open = [*self._sample_words, _BLUEPRINT_WORD, *further_words]

    def below(self, place: Place) -> Iterator[Entities]:
        """Yield the value at `place` if it is a list of entities, or else any such further down.

        Start at a snapshot's root to find them all. The plugin's lists of orders (tasks) are passed
        over, though they hold ids too.
        """
        value = place.value
        if not value.columns or place.order in self._task_lists:
            return
        # Bytes without a word such as "uniqueid" hold no entity, and need not be decoded.
        if not may_hold_word(value, self._words_to_open):
            return
        is_list = isinstance(value, List)
        if entities := self._in_list(place) if is_list else self.held_by_key(place):
            yield entities
            # A map's structs without components may be squads, with entities of their own.
            if is_list or entities.fragment_lists:
                return
        if isinstance(value, Struct) or place.size <= _MOST_OPENED:
            for position in range(place.size):
                yield from self.below(place.child(position))

    def held_by_key(self, place: Place) -> Entities | None:
        """Return None, as this search takes no map or JSON object at `place` for a set of entities.

        It is a hook: the HTML report's search overrides it to draw entities that are held by key.
        """
        return None

    def _in_list(self, place: Place) -> Entities | None:
        """Return the list at a place in the snapshot as entities, or None if it holds none.

        Games name such lists as they like, so a few items are tried. They are entities if they have
        a UniqueID or a list of fragments (components). The result also says where those lists are.
        """
        type_ = place.type.item_type
        # The schema declares an id for structs such as the plugin's orders, which are no entities.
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
        """Return a few items whose bytes hold a word typical of entities, such as "uniqueid".

        The search judges by these whether the list holds entities, which spares decoding thousands.
        """
        return [
            item
            for word in self._sample_words
            for item in islice(samples(items, word), _SAMPLES_PER_WORD)
        ]

    def are_fragments(self, items: Sequence[Value]) -> bool:
        """Return whether a list's items are of several struct types, as an entity's components are.

        Such a list of fragments must not be taken for a list of entities.
        """
        return len({type_path(item, self.schema) for item in items}) > 1

    def holds_fragments(self, name: str, value: Value) -> bool:
        """Return whether a member's value is a list that begins with a struct naming its type.

        Those are fragments (components), and mark what holds them as an entity. `name` is unused,
        and only lets this serve as a test in a search through members.
        """
        if not (isinstance(value, List) and value.items):
            return False
        return bool(type_path(value.items[0], self.schema))

    def is_id(self, name: str, value: Value) -> bool:
        """Return whether a member of this name and value marks its struct as an entity.

        A number called UniqueID does. So does a handle (an entity's index and serial) with a name
        like Handle or Self, if the search was made with `or_handles`.
        """
        if self._or_handles and _IS_OWN_STEP(f".{fold(name)}") and numbers(value):
            return True
        is_number = isinstance(value, Scalar) and type(value.value) in (int, float)
        return is_number and fold(name) == _ID_WORD


def entity_maps(snapshot: Snapshot) -> Iterator[Path]:
    """Yield the path of each member of the root that holds entities by key, and not in a list.

    An example is {"Units": {"Hero": {"UniqueID": 1}, "Boss": {"UniqueID": 2}}}. Only the first two
    entries are looked at. `mbsnap calibrate`, which learns what to ignore from a healthy match,
    must take such keys for ids and not for a struct's members.
    """

    def has_an_id(record: Value) -> bool:
        """Return whether a value has a member called UniqueID at any depth, as entities do."""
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
    """Return the path pattern for one member in every entity of a list, such as Entities[*].Handle.

    That is how --handle and other settings spell it. `entities` is the list's path, and `route` the
    steps from an entity to the member.
    """
    return printed((*without_ids(entities), ANY_ITEM)) + "".join(route)


def own_handle(lists: Sequence[Column], type_: Type, schema: Definitions) -> OwnHandle | None:
    """Guess which member holds each entity's own handle, to suggest for --handle, or return None.

    A handle is the numbers by which others refer to an entity. Entities with {"Handle": {"Index":
    3, "Serial": 1}, "Target": {"Index": 9, "Serial": 1}} give .Handle. `lists` has the entities in
    each file, and `type_` is an entity's declared type. The result has the path to that member, and
    the handles in the last list.

    `schema` gives the types of the structs inside an entity, so that their members can be read.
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
    """Return the handle that each of `entities` has at `route`, leaving out unset ones.

    A handle is the (index, serial) that refers to an entity. `route` is the path from an entity to
    one of its members, and `type_` is an entity's declared type. If no two entities have the same
    handle there, that member may hold the entity's own handle, and not a reference to another
    entity.

    `schema` gives the types of the structs along the route, so that their members can be read.
    """
    values = Follower(route, type_, schema).column(entities)
    return list(filter(None, owned([numbers(value, least=1) for value in values])))


def _looks_own(route: Route, set_counts: list[int], entity_counts: list[int]) -> bool:
    """Return whether a member seems to hold each entity's own handle, and not a target's.

    A handle is the numbers that refer to an entity, and --handle must name the own one. `route` is
    the member's path in an entity, and no two entities have the same value there. For each file,
    the counts say how many entities have the member set, and how many there are. A name like Handle
    or Self passes if half have it set, and one like Target never does. Any other must be set in all
    entities, which must be many if the member is nested.
    """
    last_step = route[-1]
    if _IS_OWN_STEP(last_step) and sum(set_counts) * 2 >= sum(entity_counts):
        return True
    if _IS_TARGET_NAME(last_step) or set_counts != entity_counts:
        return False
    return len(route) == 1 or max(entity_counts) >= _MANY_ENTITIES
