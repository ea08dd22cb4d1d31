"""Finds the lists of entities in a snapshot, and where each entity keeps its own handle."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mbsnap.comparison.handles import numbers, owned
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN, Definitions, StructType, Type
from mbsnap.values.mentions import mentions
from mbsnap.values.model import Column, List, Pair, Scalar, Struct, Value
from mbsnap.values.names import fold
from mbsnap.values.paths import ANY_ITEM, Path, general, printed
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route, routes_in, samples, type_path
from mbsnap.values.steps import ENTITY_ID

_MARKS = ENTITY_ID.lower(), "/script/"  # that the bytes of an entity are likely to hold
_MOST_OPENED = 64  # items of a list that is searched for lists of entities
_SURELY_OWN = 8
_TARGET = re.compile("target|trace|owner|parent", re.IGNORECASE).search
_OWN = re.compile(r"\.(?:own|self|entity|my)*(?:handle)?", re.IGNORECASE).fullmatch


class Entities(NamedTuple):
    place: Place
    fragment_lists: list[Route]

    @property
    def items(self) -> Column:
        return self.place.value.columns[0]


def find_entities(snapshot: Snapshot, or_handles: bool = False) -> list[Entities]:
    """Lists of records that have fragments, or a number as their UniqueID, or a Handle."""
    tasks, schema = {place.order for place in snapshot.task_lists}, snapshot.schema
    marks = [*_MARKS, "serial"] if or_handles else _MARKS

    def holds_fragments(_: str, value: Value) -> bool:
        firsts = value.items.take([0]) if isinstance(value, List) and value.items else ()
        return any(type_path(item, schema) for item in firsts)

    def is_id(name: str, value: Value) -> bool:
        is_number = isinstance(value, Scalar) and type(value.value) in (int, float)
        is_own_handle = or_handles and _OWN(f".{fold(name)}") and numbers(value)
        return bool(is_own_handle) or (is_number and fold(name) == ENTITY_ID.lower())

    def search(place: Place) -> Iterator[Entities]:
        value, type_ = place.value, place.type.item_type
        if not value.columns or place.order in tasks or not mentions(value, [*marks, "/game/"]):
            return
        if isinstance(value, List) and not (isinstance(type_, StructType) and type_.identity):
            some = [one for word in marks for one in islice(samples(value.items, word), 4)]
            fragments = routes_in(some, type_, schema, holds_fragments)
            are_fragments = len({type_path(one, schema) for one in some}) > 1
            if not are_fragments and (fragments or routes_in(some, type_, schema, is_id)):
                yield Entities(place, fragments)
                return
        if isinstance(value, Struct) or place.size <= _MOST_OPENED:
            for at in range(place.size):
                yield from search(place.child(at))

    return list(search(snapshot.root))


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
    for route in sorted(routes, key=lambda one: not _OWN(one[-1])):
        columns = (Follower(route, type_, schema).column(one) for one in lists)
        found = (owned([numbers(value, least=1) for value in column]) for column in columns)
        usable = [[pair for pair in side if pair] for side in found]
        # Under another name it may be a target, unless many entities all have their own.
        sizes = list(map(len, lists))
        is_sure = list(map(len, usable)) == sizes and (len(route) == 1 or max(sizes) >= _SURELY_OWN)
        is_usual = _OWN(route[-1]) and sum(map(len, usable)) * 2 >= sum(sizes)
        is_target = _TARGET(route[-1])
        if (is_usual or (is_sure and not is_target)) and all(
            len(set(one)) == len(one) for one in usable
        ):
            return route, set(usable[-1])
    return None
