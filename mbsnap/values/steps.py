"""The steps that name a list's items: by id where they have one, or else by position."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from math import isfinite
from operator import attrgetter
from typing import NamedTuple

from mbsnap.values import paths
from mbsnap.values.batches import leading_scalars
from mbsnap.values.declared import OPEN, Definitions, StructType, Type
from mbsnap.values.model import Column, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, fold, short_name
from mbsnap.values.paths import Label, Step
from mbsnap.values.routes import Follower, Route, routes_in, samples, type_path
from mbsnap.values.spelling import expand, scalar
from mbsnap.values.wire import short_type_name
from mbsnap.wording import quoted

ENTITY_ID, NO_ID = "UniqueID", -1

_MOST_FRAGMENTS = 256
_STRUCT_TYPE_OF = attrgetter("struct_type")
_fragment_step = lru_cache(maxsize=1024)(paths.id_step)


class Repeat(NamedTuple):
    label: Hashable
    occurrence: int


class Steps:
    def __init__(self, name: str | None, ids: Sequence[Label], loose: Sequence[int] = ()) -> None:
        self.name, self.ids = name, ids
        self.loose = loose  # the positions of the entities that have no id
        self.keys = numbered(_folded(ids)) if name else range(len(ids))  # what pairs the items

    @staticmethod
    def by(name: str | None, items: Column, type_: Type, schema: Definitions) -> "Steps":
        if name == STRUCT_TYPE:
            return _by_types(tuple(_type_paths(items, schema)))
        return Steps(name, _ids(items, type_, name) if name else [None] * len(items))

    def __getitem__(self, index: int) -> Step:
        label, key = self.ids[index], self.keys[index]
        if label is None or self.name is None:
            return paths.position_step(index)
        occurrence = key.occurrence if type(key) is Repeat else 1
        make = _fragment_step if self.name == STRUCT_TYPE else paths.id_step
        return make(self.name, label, occurrence)

    @cached_property
    def are_distinct(self) -> bool:
        return None not in self.ids and Repeat not in map(type, self.keys)


def item_steps(lists: Sequence[Column], type_: Type, schema: Definitions) -> list[Steps]:
    """For lists that are to be paired, so all by the same member."""

    def by(name: str | None) -> list[Steps]:
        return [Steps.by(name, items, type_, schema) for items in lists]

    if isinstance(type_, StructType) and type_.identity:
        return by(type_.identity)
    if all(known := list(map(fragment_steps, lists))):
        return list(filter(None, known))
    longest = next((items for items in reversed(lists) if len(items)), None)
    if longest is None:
        return by(None)
    first, last = longest[0], longest[len(longest) - 1]
    if (
        isinstance(first, Struct)
        and isinstance(last, Struct)
        and first.struct_type == last.struct_type
    ):
        for name in schema.identities:
            if (at := first.shape.find(name)) is not None and last.shape.find(name) is not None:
                steps = by(type_.child(first.names[at])[0])
                if all(side.are_distinct for side in steps) and not _has_no_id(name, steps):
                    return steps
    by_type = by(STRUCT_TYPE) if type_path(first, schema) else []
    if by_type and not any(None in side.ids for side in by_type):
        held = (expand(item, OPEN, schema) for items in lists for item in items)
        by_type = by_type if any(isinstance(one, Struct) and one.names for one in held) else []
    else:
        by_type = []
    are_fragments = by_type and all(len(set(side.ids)) * 2 > len(side.ids) for side in by_type)
    is_plain = isinstance(first, Scalar) and not by_type
    by_id = None if are_fragments or is_plain else _entity_steps(lists, type_, schema)
    return by_id or by_type or by(None)


def _has_no_id(name: str, sides: Sequence[Steps]) -> bool:
    return name == ENTITY_ID and any(NO_ID in side.ids for side in sides)


def id_routes(
    lists: Sequence[Column], type_: Type, schema: Definitions, name: str = ENTITY_ID
) -> list[Route]:
    """Where the items have a member of this name. Their own comes first, and hides the others."""
    word = fold(name)
    items = (item for items in reversed(lists) for item in samples(items, word))
    routes = routes_in(items, type_, schema, lambda key, _: fold(key) == word, word)
    return routes[:1] if routes and len(routes[0]) == 1 else routes


def _entity_steps(lists: Sequence[Column], type_: Type, schema: Definitions) -> list[Steps] | None:
    """By a UniqueID at one place, or at several that agree."""
    found = [_steps_at(lists, route, type_, schema) for route in id_routes(lists, type_, schema)]
    if not found or not found[0]:
        return None
    if any([one.ids for one in other or ()] != [one.ids for one in found[0]] for other in found):
        return None
    return found[0] if all(map(_seldom_repeat, found[0])) else None


def keyed_steps(
    lists: Sequence[Column], key: str, type_: Type, schema: Definitions
) -> list[Steps] | None:
    """By the member or path that a user names, if any item has it."""
    if key.lower() == STRUCT_TYPE.lower():
        return [Steps.by(STRUCT_TYPE, items, type_, schema) for items in lists]
    firsts = (items[0] for items in lists if items)
    is_member = any(isinstance(one, Struct) and one.get(key) for one in firsts)
    route = (paths.member_step(key).text,) if is_member else tuple(paths.split(key))
    return _steps_at(lists, route, type_, schema)


def steps_by_name(name: str, items: Column, type_: Type, schema: Definitions) -> Steps:
    """For a path's [NAME=id], wherever the items have that member."""
    steps = Steps.by(name, items, type_, schema)
    if name == STRUCT_TYPE or any(one is not None for one in steps.ids):
        return steps
    found = (
        (route, one)
        for route in id_routes([items], type_, schema, name)
        for one in _steps_at([items], route, type_, schema) or ()
    )
    return max(found, key=lambda pair: _likelihood(*pair), default=((), steps))[1]


def _likelihood(route: Route, steps: Steps) -> tuple[bool, bool, int]:
    """That these are the items' own ids. A reference tends to repeat, and to lie in a struct."""
    is_in_fragment = len(route) > 1 and route[-2].startswith("[")
    return _seldom_repeat(steps), is_in_fragment, len(set(steps.ids))


def _seldom_repeat(steps: Steps) -> bool:
    """A few repeats are a fault to be shown; more mean that it is no id."""
    return len(set(steps.ids) - {None}) >= 0.9 * (len(steps.ids) - len(steps.loose))


def _steps_at(
    lists: Sequence[Column], route: Route, type_: Type, schema: Definitions
) -> list[Steps] | None:
    follower = Follower(route, type_, schema)

    def ids(items: Column) -> list[Label]:
        next(filter(None, follower.column(items)), None)
        if not (first := follower.first):
            return [None] * len(items)
        found = (
            _ids(items, type_, first.name)
            if len(route) == 1
            else (_id(one, first.type) for one in follower.column(items))
        )
        return [None if one == NO_ID else one for one in found]

    sides = list(map(ids, reversed(lists)))[::-1]  # so that the server spells the name
    if not follower.first or all(one is None for side in sides for one in side):
        return None
    name = follower.first.name
    return [Steps(name, side, [at for at, one in enumerate(side) if one is None]) for side in sides]


def fragment_steps(items: Column) -> Steps | None:
    """For instanced structs of several types, which a binary file tells without a reading."""
    if not (1 < len(items.codecs) < _MOST_FRAGMENTS and items.codecs[0].struct_type):
        return None
    steps = _by_types(tuple(map(_STRUCT_TYPE_OF, items.codecs)))
    return steps if steps.are_distinct else None


def numbered(labels: Sequence[Hashable]) -> Sequence[Hashable]:
    """Distinct keys: a label itself, or with its occurrence from the second on."""
    if len(set(labels)) == len(labels):
        return labels
    seen: Counter[Hashable] = Counter()
    result = []
    for label in labels:
        seen[label] += 1
        result.append(label if seen[label] == 1 else Repeat(label, seen[label]))
    return result


def _folded(labels: Sequence[Label]) -> Sequence[Label]:
    if str not in set(map(type, labels)):
        return labels
    return [label.lower() if type(label) is str else label for label in labels]


def _ids(items: Column, type_: Type, name: str) -> Sequence[Label]:
    member_type = type_.child(name)[1]

    def read(index: int) -> Label:
        item = items[index]
        return _id(item.get(name), member_type) if isinstance(item, Struct) else None

    found = leading_scalars(items, name)
    return [one if type(one) is int else read(index) for index, one in enumerate(found)]


def _id(value: Value | None, type_: Type) -> Label:
    if isinstance(value, Struct) and len(value.names) == 1:  # a handle, such as a gameplay tag
        return _id(value.values[0], OPEN)
    if type(value) is not Scalar:
        return None
    found = value.value if type(value.value) is int else scalar(value, type_).value
    if type(found) is float:
        return int(found) if found.is_integer() else found if isfinite(found) else quoted(found)
    if type(found) is str:
        return short_name(found)
    return found if type(found) is int else None


def _type_paths(items: Column, schema: Definitions) -> list[str | None]:
    return [
        codec.struct_type or type_path(items[index], schema)
        for index, codec in enumerate(items.codecs)
    ]


@lru_cache(maxsize=1024)
def _by_types(type_paths: tuple[str | None, ...]) -> Steps:
    """Entities of one archetype share these."""
    return Steps(STRUCT_TYPE, [path and short_type_name(path) for path in type_paths])
