"""Finds the entities in a snapshot, and where each entity keeps its own handle."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mbsnap.comparison.handles import numbers, owned
from mbsnap.entities.positions import Locator
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN, Definitions, StructType, Type
from mbsnap.values.model import Column, List, Pair, Scalar, Struct, Value
from mbsnap.values.names import fold, is_id_key
from mbsnap.values.paths import ANY_ITEM, Path, general, member_name, printed
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route, routes_in, samples, type_path
from mbsnap.values.steps import ENTITY_ID
from mbsnap.values.word_search import may_hold_word

_ENTITY_WORDS = ENTITY_ID.lower(), "/script/"  # that the bytes of an entity are likely to hold
_MOST_OPENED = 64  # items of a list or map that is searched for entities further down
_MANY_ENTITIES = 8
_IS_TARGET_NAME = re.compile("target|trace|owner|parent", re.IGNORECASE).search
_IS_OWN_NAME = re.compile(r"\.(?:own|self|entity|my)*(?:handle)?", re.IGNORECASE).fullmatch


class Entities(NamedTuple):
    """A list of entities, or a map or JSON object that holds them by key."""

    place: Place
    fragment_lists: list[Route]
    is_certain: bool = True  # False when they have only a position, as a spawn point does too

    @property
    def items(self) -> Column:
        return self.place.value.columns[-1]


def find_entities(snapshot: Snapshot, or_handles: bool = False) -> list[Entities]:
    """Lists of records that have fragments, or a number as their UniqueID, or a Handle."""
    return list(_Search(snapshot, or_handles).below(snapshot.root))


def entities_to_draw(snapshot: Snapshot, locator: Locator) -> list[Entities]:
    """Also those held by key. A position alone will do for them, if no surer entity has one."""
    found = list(_Search(snapshot, locator=locator).below(snapshot.root))
    certain = [one for one in found if one.is_certain]
    if certain != found and any(locator.routes(one.place, one.items) for one in certain):
        return certain
    return found


class _Search:
    """Only with a locator does it take a map or a JSON object for entities."""

    def __init__(
        self, snapshot: Snapshot, or_handles: bool = False, locator: Locator | None = None
    ) -> None:
        self.schema, self.or_handles, self.locator = snapshot.schema, or_handles, locator
        self.task_lists = {place.order for place in snapshot.task_lists}
        self.words = [*_ENTITY_WORDS, "serial"] if or_handles else [*_ENTITY_WORDS]
        self.words_to_open = [*self.words, "/game/", *(locator.names if locator else ())]

    def below(self, place: Place) -> Iterator[Entities]:
        value, type_ = place.value, place.type.item_type
        if not value.columns or place.order in self.task_lists:
            return
        if not may_hold_word(value, self.words_to_open):
            return
        if isinstance(value, List):
            has_other_id = isinstance(type_, StructType) and type_.identity
            if found := None if has_other_id else self._in_list(place, value):
                yield found
                return
        elif self.locator and (found := self._by_key(place, value, self.locator)):
            yield found
            if found.fragment_lists:  # other records may be squads, with entities of their own
                return
        if isinstance(value, Struct) or place.size <= _MOST_OPENED:
            for at in range(place.size):
                yield from self.below(place.child(at))

    def _in_list(self, place: Place, value: List) -> Entities | None:
        some, type_ = self._samples(value.items), place.type.item_type
        if self._are_fragments(some):
            return None
        fragments = routes_in(some, type_, self.schema, self._holds_fragments)
        is_found = fragments or routes_in(some, type_, self.schema, self._is_id)
        return Entities(place, fragments) if is_found else None

    def _by_key(self, place: Place, value: Value, locator: Locator) -> Entities | None:
        items, type_ = value.columns[-1], place.type.item_type
        is_struct = isinstance(value, Struct) and not all(map(is_id_key, value.names))
        if is_struct and not self._are_entities_by_name(items):
            return None
        if self._are_fragments(some := self._samples(items)):
            return None
        fragments = _own_routes(routes_in(some, type_, self.schema, self._holds_fragments))
        if fragments or _own_routes(routes_in(some, type_, self.schema, self._is_id)):
            return Entities(place, fragments)
        has_position = _own_routes(locator.routes(place, items))
        return Entities(place, [], is_certain=False) if has_position else None

    def _are_entities_by_name(self, items: Column) -> bool:
        """Keys such as Hero could be any struct's members, so each must plainly be an entity."""
        return len(items) > 1 and all(
            isinstance(one, Struct)
            and any(self._is_id(*held) or self._holds_fragments(*held) for held in one.members())
            for one in islice(items, _MANY_ENTITIES)
        )

    def _samples(self, items: Column) -> list[Value]:
        return [one for word in self.words for one in islice(samples(items, word), 4)]

    def _are_fragments(self, items: Sequence[Value]) -> bool:
        return len({type_path(one, self.schema) for one in items}) > 1

    def _holds_fragments(self, _: str, value: Value) -> bool:
        firsts = value.items.take([0]) if isinstance(value, List) and value.items else ()
        return any(type_path(item, self.schema) for item in firsts)

    def _is_id(self, name: str, value: Value) -> bool:
        is_number = isinstance(value, Scalar) and type(value.value) in (int, float)
        is_own_handle = self.or_handles and _IS_OWN_NAME(f".{fold(name)}") and numbers(value)
        return bool(is_own_handle) or (is_number and fold(name) == ENTITY_ID.lower())


def _own_routes(routes: list[Route]) -> list[Route]:
    """Without those that lead into an inner object of entities, as a level's would."""
    return [one for one in routes if not any(is_id_key(member_name(step)) for step in one[:-1])]


def entity_maps(snapshot: Snapshot) -> Iterator[Path]:
    """Members of the root that hold entities by key, as a map or a JSON object does."""
    root = snapshot.root
    for place in map(root.child, range(root.size)) if isinstance(root.value, Struct) else ():
        value = place.value
        if value.columns and place.size and not isinstance(value, List):
            firsts = value.columns[-1].take(range(min(place.size, 2)))
            has_id = (
                routes_in(
                    [one], OPEN, snapshot.schema, lambda name, _: fold(name) == ENTITY_ID.lower()
                )
                for one in firsts
            )
            if all(has_id):
                yield place.path


def in_each(entities: Path, route: Route) -> str:
    """The pattern for one place in every entity."""
    return printed((*general(entities), ANY_ITEM)) + "".join(route)


def own_handle(
    lists: Sequence[Column], type_: Type, schema: Definitions
) -> tuple[Route, set[Pair]] | None:
    """The handle that most items have set, and no two share; with its values in the last list."""
    items = (item for side in lists for item in samples(side, "serial"))
    routes = routes_in(items, type_, schema, lambda _, value: numbers(value) is not None)
    for route in sorted(routes, key=lambda one: not _IS_OWN_NAME(one[-1])):
        columns = (Follower(route, type_, schema).column(one) for one in lists)
        found = (owned([numbers(value, least=1) for value in column]) for column in columns)
        usable = [[pair for pair in side if pair] for side in found]
        # Under another name it may be a target, unless many entities all have their own.
        sizes = list(map(len, lists))
        is_sure = list(map(len, usable)) == sizes and (
            len(route) == 1 or max(sizes) >= _MANY_ENTITIES
        )
        is_usual = _IS_OWN_NAME(route[-1]) and sum(map(len, usable)) * 2 >= sum(sizes)
        is_target = _IS_TARGET_NAME(route[-1])
        if (is_usual or (is_sure and not is_target)) and all(
            len(set(one)) == len(one) for one in usable
        ):
            return route, set(usable[-1])
    return None
