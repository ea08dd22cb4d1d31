"""The steps that name a list's items: by id where they have one, or else by position.

A diff pairs the items of two lists by the same ids, so most functions here take several lists, the
server's last, and give each its Steps.
"""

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

ENTITY_ID = "UniqueID"
NO_ID = -1  # the UniqueID of an entity that has not been given one

_MOST_FRAGMENTS = 256  # a list this long is not one entity's fragments
_LEAST_DISTINCT = 0.9  # the share of a member's values that must be distinct for it to be an id
_STRUCT_TYPE_OF = attrgetter("struct_type")
_fragment_step = lru_cache(maxsize=1024)(paths.id_step)  # every entity repeats the same few


class Repeat(NamedTuple):
    """The key of an item whose id an earlier item has too. `occurrence` is 2 for the second."""

    label: Hashable
    occurrence: int


class Steps:
    """The path step of each item in one list, made when it is asked for.

    `Steps("UniqueID", [7, None, 7])` gives [UniqueID=7], [1] and [UniqueID=7#2].
    """

    def __init__(self, name: str | None, ids: Sequence[Label], loose: Sequence[int] = ()) -> None:
        """Hold the ids of one list's items, by which paths name them and a diff pairs them.

        `ids` has each item's id, or None. `name` is the member that they come from, or None to go
        by position. `loose` has the positions of the items that lack an id, which a diff must pair
        in some other way.
        """
        self.name = name  # of the member that holds the ids, or None to go by position
        self.ids = ids  # one for each item
        self.loose = loose  # the positions of the entities that have no id
        self.keys = numbered(_lower_case(ids)) if name else range(len(ids))  # what pairs the items

    @staticmethod
    def by(name: str | None, items: Column, type_: Type, schema: Definitions) -> "Steps":
        """Read the member `name` of a list's items as their ids, to name and pair them by.

        Paths then have pieces like [UniqueID=7]. If `name` is None, the items go by position, and
        if it is _structType, by the struct type that each names. `type_` is the items' type in
        `schema`.
        """
        if name == STRUCT_TYPE:
            return _steps_for_types(tuple(_type_paths(items, schema)))
        return Steps(name, _member_ids(items, type_, name) if name else [None] * len(items))

    def __getitem__(self, index: int) -> Step:
        """Return the piece of a path that names the list's item at `index`, such as [UniqueID=7].

        An item without an id is named by position, as [1], and a repeated id as [UniqueID=7#2].
        """
        label, key = self.ids[index], self.keys[index]
        if label is None or self.name is None:
            return paths.position_step(index)
        occurrence = key.occurrence if type(key) is Repeat else 1
        make = _fragment_step if self.name == STRUCT_TYPE else paths.id_step
        return make(self.name, label, occurrence)

    @cached_property
    def are_distinct(self) -> bool:
        """Return whether every item of the list has an id, and no two have the same.

        Only then do the ids alone say which item pairs with which in a diff.
        """
        return None not in self.ids and Repeat not in map(type, self.keys)


def item_steps(lists: Sequence[Column], type_: Type, schema: Definitions) -> list[Steps]:
    """Choose the ids by which paths name some lists' items, and a diff pairs them across the lists.

    `lists` has one list's items from each snapshot, and `type_` is their type in `schema`. Each
    list gets a `Steps`, its items' ids, all of one kind: units get [UniqueID=7], the structs that
    make up a unit (fragments) get [_structType=Health], and numbers get [0].

    The first of these that works is taken: the id that the type declares, the id of another type,
    the items' types if these vary, a UniqueID anywhere inside, the items' types even if they
    repeat, and their positions.
    """
    if isinstance(type_, StructType) and type_.identity:
        return _all_by(type_.identity, lists, type_, schema)
    # A binary file gives the items' struct types without any being decoded.
    recorded = list(map(fragment_steps, lists))
    if all(recorded):
        return list(filter(None, recorded))
    example = next((items for items in reversed(lists) if len(items)), None)
    if example is None:
        return _all_by(None, lists, type_, schema)
    first, last = example[0], example[len(example) - 1]
    if by_identity := _identity_steps(lists, first, last, type_, schema):
        return by_identity
    by_type = _type_steps(lists, type_, schema) if type_path(first, schema) else None
    if by_type and all(map(_are_mostly_distinct, by_type)):
        return by_type
    may_be_entities = by_type or not isinstance(first, Scalar)
    by_id = _entity_steps(lists, type_, schema) if may_be_entities else None
    return by_id or by_type or _all_by(None, lists, type_, schema)


def _all_by(
    name: str | None, lists: Sequence[Column], type_: Type, schema: Definitions
) -> list[Steps]:
    """Return, for each list, the ids that its items have in the member `name`.

    A diff pairs the lists' items by them, and paths show them, as [UniqueID=7]. If `name` is None,
    the items go by position instead. `type_` is the items' type in `schema`.
    """
    return [Steps.by(name, items, type_, schema) for items in lists]


def _identity_steps(
    lists: Sequence[Column], first: Value, last: Value, type_: Type, schema: Definitions
) -> list[Steps] | None:
    """Return each list's item ids from a member that `schema` uses as an id elsewhere.

    This lets a diff pair structs such as {"UniqueID": 3} whose own type declares no id. `lists` has
    the same list from each snapshot, and `type_` is the items' declared type. `first` and `last`
    are the end items of one list, and only a member that both have is tried. Return None unless
    some such member gives every item in a list a different id.
    """
    if not (isinstance(first, Struct) and isinstance(last, Struct)):
        return None
    if first.struct_type != last.struct_type:
        return None
    for identity in schema.identities:
        position = first.shape.find(identity)
        if position is None or last.shape.find(identity) is None:
            continue
        name, _ = type_.child(first.names[position])
        sides = _all_by(name, lists, type_, schema)
        # A UniqueID of -1 means that the entity has not been given one yet.
        has_unset_id = identity == ENTITY_ID and any(NO_ID in steps.ids for steps in sides)
        if not has_unset_id and all(steps.are_distinct for steps in sides):
            return sides
    return None


def _type_steps(lists: Sequence[Column], type_: Type, schema: Definitions) -> list[Steps] | None:
    """Return each list's items named by their struct types, as [_structType=Health], or None.

    An entity keeps its data in a list of structs of different types, which a diff pairs this way.
    `lists` has that list from each snapshot, and `type_` is the items' declared type in `schema`.
    The result is None unless all items are FInstancedStructs. The text "/Script/Game.Health" alone
    may name a class, so some item must also have members.
    """
    sides = _all_by(STRUCT_TYPE, lists, type_, schema)
    if any(None in steps.ids for steps in sides):
        return None
    opened = (expand(item, OPEN, schema) for items in lists for item in items)
    return sides if any(isinstance(item, Struct) and item.names for item in opened) else None


def _are_mostly_distinct(steps: Steps) -> bool:
    """Return whether a list has over half as many different ids (`steps.ids`) as it has items.

    Here the ids are the items' struct types, and this decides whether a diff pairs items by type.
    That suits one entity's structs, such as Health and Team, and not a list of many alike entities.
    """
    return len(set(steps.ids)) * 2 > len(steps.ids)


def id_routes(
    lists: Sequence[Column], type_: Type, schema: Definitions, name: str = ENTITY_ID
) -> list[Route]:
    """Return the paths from a list's item down to its members called `name`, which may be its id.

    An example is .Fragments[_structType=Ident].UniqueID. Only a few items of `lists` are searched,
    and `type_` is their type in `schema`. If they have such a member directly, that is the only
    path.
    """
    word = fold(name)
    some_items = (item for items in reversed(lists) for item in samples(items, word))
    routes = routes_in(some_items, type_, schema, lambda key, _: fold(key) == word, word)
    is_direct_member = bool(routes) and len(routes[0]) == 1
    return [routes[0]] if is_direct_member else routes


def _entity_steps(lists: Sequence[Column], type_: Type, schema: Definitions) -> list[Steps] | None:
    """Return each list's item ids from a UniqueID that lies anywhere inside the items, or None.

    A diff can then pair entities that keep it in a nested struct. `lists` has the same list from
    each snapshot, and `type_` is the items' type in `schema`. The result is None if there is no
    such member, if several disagree, or if the values repeat too often to be ids.
    """
    routes = id_routes(lists, type_, schema)
    if not routes:
        return None
    sides, *rivals = (_steps_at(lists, route, type_, schema) for route in routes)
    if not sides:
        return None
    ids = [steps.ids for steps in sides]
    for rival in rivals:
        if not rival or [steps.ids for steps in rival] != ids:
            return None
    return sides if all(map(_seldom_repeat, sides)) else None


def keyed_steps(
    lists: Sequence[Column], key: str, type_: Type, schema: Definitions
) -> list[Steps] | None:
    """Return each list's item ids from the member or path `key`, which the user chose as the id.

    `lists` has the same list from each snapshot. A diff pairs their items by the ids, and paths
    show them. `type_` is the items' type in `schema`. The key _structType means each item's struct
    type. Return None if no item has that member.
    """
    if key.lower() == STRUCT_TYPE.lower():
        return _all_by(STRUCT_TYPE, lists, type_, schema)
    # A member's name may look like a path, as "a.b" does.
    firsts = (items[0] for items in lists if items)
    is_member = any(isinstance(first, Struct) and first.get(key) for first in firsts)
    route = (paths.member_step(key).text,) if is_member else tuple(paths.split(key))
    return _steps_at(lists, route, type_, schema)


def steps_by_name(name: str, items: Column, type_: Type, schema: Definitions) -> Steps:
    """Return each list item's value of the member `name`, to match a path's [NAME=id].

    For a user's [UniqueID=7], `name` is UniqueID. If any of `items` has that member directly, it is
    used. Otherwise the UniqueID members nested deeper are tried, and the one that looks most like
    an id wins, mainly by seldom repeating. `type_` is the items' type in `schema`.
    """
    direct = Steps.by(name, items, type_, schema)
    if name == STRUCT_TYPE or any(label is not None for label in direct.ids):
        return direct
    deeper: dict[Route, Steps] = {}
    for route in id_routes([items], type_, schema, name):
        if sides := _steps_at([items], route, type_, schema):
            deeper[route] = sides[0]
    if not deeper:
        return direct
    return deeper[max(deeper, key=lambda route: _likelihood(route, deeper[route]))]


def _likelihood(route: Route, steps: Steps) -> tuple[bool, bool, int]:
    """Return a sort key that is higher where a nested member is likelier an entity's own id.

    `route` is the path from an entity to the member, and `steps.ids` has its values in a list of
    entities. A reference to another entity tends to repeat, and to lie deeper than directly in one
    of the entity's data structs (fragments). So Fragments[_structType=Ident].UniqueID outranks
    Fragments[_structType=Ident].Leader.UniqueID.
    """
    is_directly_in_fragment = len(route) > 1 and route[-2].startswith("[")
    return _seldom_repeat(steps), is_directly_in_fragment, len(set(steps.ids))


def _seldom_repeat(steps: Steps) -> bool:
    """Return whether a member's values in a list (`steps.ids`) are distinct enough to be ids.

    A diff then pairs the items by that member. If two in a hundred share a value, that is a fault
    to be shown, but if fifty do, the member is no id. Items that lack it (`steps.loose`) do not
    count.
    """
    with_id = len(steps.ids) - len(steps.loose)
    return len(set(steps.ids) - {None}) >= _LEAST_DISTINCT * with_id


def _steps_at(
    lists: Sequence[Column], route: Route, type_: Type, schema: Definitions
) -> list[Steps] | None:
    """Return each list's item ids, read from the member that the path `route` leads to in an item.

    `lists` has the same list from each snapshot. A diff pairs their items by the ids, and paths
    show them. `type_` is the items' type in `schema`. Return None if no item has an id there.
    """
    follower = Follower(route, type_, schema)
    # The server's list is the last. It is read first, so that its spelling names the member.
    sides = [_ids_along(follower, items) for items in reversed(lists)]
    sides.reverse()
    if not follower.first or all(label is None for ids in sides for label in ids):
        return None
    name = follower.first.name
    return [
        Steps(name, ids, loose=[position for position, label in enumerate(ids) if label is None])
        for ids in sides
    ]


def _ids_along(follower: Follower, items: Column) -> list[Label]:
    """Return the id of each of a list's items, by which a diff pairs it, or None where it has none.

    `follower` knows the path from an item to the member that holds the id, and fetches it. An id of
    -1 (`NO_ID`) means that the game has not given one yet, and so counts as None.
    """
    # Reading up to the first id tells the follower that member's name and type.
    next(filter(None, follower.column(items)), None)
    first = follower.first
    if not first:
        return [None] * len(items)
    labels = (
        _member_ids(items, follower.type, first.name)  # a direct member can be read in bulk
        if len(follower.route) == 1
        else (_as_id(value, first.type) for value in follower.column(items))
    )
    return [None if label == NO_ID else label for label in labels]


def fragment_steps(items: Column) -> Steps | None:
    """Return a list's items named by struct type, as [_structType=Health], if none needs decoding.

    An entity keeps its data in a list of structs of different types, called fragments. This is the
    quick way for a diff to pair them in a binary file, whose readers (`codecs`) know the types.
    Return None unless the readers show several FInstancedStructs, all of different types.
    """
    if not (1 < len(items.codecs) < _MOST_FRAGMENTS and items.codecs[0].struct_type):
        return None
    steps = _steps_for_types(tuple(map(_STRUCT_TYPE_OF, items.codecs)))
    return steps if steps.are_distinct else None


def numbered(labels: Sequence[Hashable]) -> Sequence[Hashable]:
    """Return a distinct key for each id in `labels`: [7, 8, 7] gives [7, 8, Repeat(7, 2)].

    A diff can then pair the second 7 of one list or map with the second 7 of the other.
    """
    if len(set(labels)) == len(labels):
        return labels
    seen: Counter[Hashable] = Counter()
    keys = []
    for label in labels:
        seen[label] += 1
        keys.append(label if seen[label] == 1 else Repeat(label, seen[label]))
    return keys


def _lower_case(labels: Sequence[Label]) -> Sequence[Label]:
    """Return list items' ids with any text in lower case, for a diff to pair the items by.

    Unreal's names ignore letter case, so Archer and archer are one id.
    """
    if str not in set(map(type, labels)):
        return labels
    return [label.lower() if type(label) is str else label for label in labels]


def _member_ids(items: Column, type_: Type, name: str) -> Sequence[Label]:
    """Return the id that each of a list's items has in its member `name`, or else None.

    Paths name the items by these, and a diff pairs them. `type_` is the items' type in the schema.
    """
    _, member_type = type_.child(name)

    def read(index: int) -> Label:
        """Decode the list's item at `index`, and return the id in its member `name`, or None.

        This is the slow way, for an id that could not be read in bulk.
        """
        item = items[index]
        return _as_id(item.get(name), member_type) if isinstance(item, Struct) else None

    # Integers come in bulk. Any other id needs its item opened.
    glimpsed = leading_scalars(items, name)
    return [label if type(label) is int else read(index) for index, label in enumerate(glimpsed)]


def _as_id(value: Value | None, type_: Type) -> Label:
    """Return a member's value as an id that is the same in every format, or None if it is no id.

    So 7.0 gives 7 and EKind::Archer gives Archer, and a diff can pair the items of a JSON file with
    those of a binary one. `type_` is the member's type in the schema.
    """
    if isinstance(value, Struct) and len(value.names) == 1:  # a wrapper, such as a gameplay tag
        return _as_id(value.values[0], OPEN)
    if type(value) is not Scalar:
        return None
    content = value.value if type(value.value) is int else scalar(value, type_).value
    if type(content) is float:
        if content.is_integer():
            return int(content)
        return content if isfinite(content) else quoted(content)
    if type(content) is str:
        return short_name(content)
    return content if type(content) is int else None


def _type_paths(items: Column, schema: Definitions) -> list[str | None]:
    """Return the struct type that each of a list's items names, such as /Script/Game.Health.

    A diff pairs the structs that make up an entity by these. An item that is no FInstancedStruct
    gives None. An item is decoded, with the help of `schema`, only if its reader (`codec`) does not
    already know the type.
    """
    return [
        codec.struct_type or type_path(items[index], schema)
        for index, codec in enumerate(items.codecs)
    ]


@lru_cache(maxsize=1024)
def _steps_for_types(type_paths: tuple[str | None, ...]) -> Steps:
    """Return the names, such as [_structType=Health], that paths give to list items of these types.

    `type_paths` has each item's type, such as /Script/Game.Health, or None to go by position. The
    result is cached, since each entity has such a list of structs, and many have the same types.
    """
    return Steps(STRUCT_TYPE, [path and short_type_name(path) for path in type_paths])
