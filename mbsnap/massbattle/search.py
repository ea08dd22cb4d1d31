"""Finds lists of records in an envelope by their shape, since the envelope is not public."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

from mbsnap.errors import MbsnapError
from mbsnap.schema.merging import merged, says_nothing_of_shape
from mbsnap.values.batches import as_entries
from mbsnap.values.declared import (
    OPEN,
    ArrayType,
    InstancedType,
    MapType,
    Member,
    OptionalType,
    StructType,
    Type,
)
from mbsnap.values.model import List, Map, Raw, Struct, Value, is_null, text_of
from mbsnap.values.paths import Pattern
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import select
from mbsnap.values.wire import FIXED_ARRAY
from mbsnap.values.word_search import may_hold_word

SURE = 2
Fit = Callable[[Struct], int]  # how well a record fits: from 0, not at all, to SURE


def named_lists(root: Place, path: str) -> list[Place]:
    found = select([root], Pattern(path).steps)
    if lists := [
        place for place in found if isinstance(place.value, List) and _may_hold(place.value)
    ]:
        return lists
    raise MbsnapError(f"no array is at {path}; see `mbsnap inspect`")


def find_records(
    root: Place, fit: Fit, word: str, struct_name: str = "", telltales: Sequence[str] = ()
) -> list[Place]:
    """The lists whose items fit best, or else the empty ones with `word` in their name.

    An empty one that records its items' type must record `struct_name`, if that is given. With
    `telltales`, a list whose bytes hold none of these names is not opened.
    """
    scores: dict[Place, int] = {}
    empty: list[Place] = []
    in_doubt = False  # an empty list stands for the records only when nothing else might
    waiting = [(root.group, False)]
    while waiting:
        group, in_map = waiting.pop()
        sample, holder = group.sample, group.parent
        is_named = not in_map and (holder is None or _has_word(group.key, word))
        if isinstance(sample, Struct) and (score := fit(sample)):
            if holder is None:
                scores[root] = score
            elif isinstance(holder.sample, List) and not in_map:
                for row in set(map(group.owner, range(len(group)))):
                    scores[Place(holder, row)] = max(score, scores.get(Place(holder, row), 0))
            in_doubt = True
        elif isinstance(sample, List):
            sizes = (
                zip(group.places(), group.batch.lengths(), strict=True)
                if is_named and _may_hold(sample, struct_name)
                else ()
            )
            empty += (place for place, size in sizes if not size)
            if telltales and not in_map and _are_surely_records(group, fit):
                scores |= dict.fromkeys(group.places(), SURE)
                continue
            if telltales and not any(_names_any(value, telltales) for value in group.batch):
                continue
        in_doubt |= is_named and (isinstance(sample, Raw) or is_null(sample) or _is_garbled(group))
        if _is_unrelated(group, fit, word):
            continue
        if sample.columns and (group.batch.may_hold_lists or not scores):
            waiting += ((child, in_map or isinstance(sample, Map)) for child in group.children())
    best = max(scores.values(), default=0)
    found = [place for place in scores if scores[place] == best] or ([] if in_doubt else empty)
    return sorted(found, key=lambda place: place.order)


def _is_unrelated(group: Group, fit: Fit, word: str) -> bool:
    """Of a wide object: whether nothing in it is like a record or is named for them."""
    if not (entries := as_entries(group.batch)):
        return False
    below = Group(entries, OPEN, OPEN, group.schema, group.parent, group.part, group.rows).walk()
    return not any(
        fit(one.sample)
        or any(word in key or key.endswith("records") for key in map(str.lower, one.sample.names))
        for one in chain([group], below)
        if isinstance(one.sample, Struct)
    )


def _names_any(value: Value, names: Sequence[str]) -> bool:
    """A binary file has a name as it is declared, which halves the time of the search."""
    if not (value.codec.type.name and value.end):
        return may_hold_word(value, [name.lower() for name in names])
    return any(value.codec.data.find(name.encode(), value.start, value.end) >= 0 for name in names)


def _may_hold(items: Value, struct_name: str = "") -> bool:
    """Whether the type that a list records, if any, allows for these records."""
    wire = items.codec.type
    if wire.name not in ("ArrayProperty", "SetProperty", FIXED_ARRAY):
        return not wire.name
    item = wire.children[0]
    fits = not struct_name or item.struct_name.lower() in ("", struct_name.lower())
    return item.name == "StructProperty" and fits


def _is_garbled(group: Group) -> bool:
    """Named for records, and not an empty list. If it does hold them, that is found by itself."""
    is_empty = isinstance(group.sample, List) and not any(group.batch.lengths())
    holds_any = isinstance(group.sample, List) or text_of(group.sample) is not None
    return (group.key or "").lower().endswith("records") and holds_any and not is_empty


def _has_word(key: str | None, word: str) -> bool:
    return key is not None and word in key.lower() and not key.lower().endswith("ids")


def _are_surely_records(lists: Group, fit: Fit) -> bool:
    firsts = (value.columns[0][0] if value.columns[0] else None for value in lists.batch)
    return all(isinstance(first, Struct) and fit(first) == SURE for first in firsts)


def _holds_anything(type_: Type, group: Group) -> bool:
    """An instanced struct, or a byte array that holds a body."""
    is_bytes = isinstance(type_, ArrayType) and type_.is_bytes and group.key is not None
    return is_bytes or isinstance(type_, InstancedType)


def graft(type_: Type, groups: Sequence[Group], leaf: Type) -> Type:
    """The type with `leaf` at the last of the groups. What a schema says there still holds."""
    is_open = says_nothing_of_shape(type_) or (bool(groups) and _holds_anything(type_, groups[0]))
    if isinstance(type_, OptionalType):
        return replace(type_, item=graft(type_.item, groups, leaf))
    if not groups:
        return merged(type_, leaf)
    key, rest = groups[0].key, groups[1:]
    if is_open:
        type_ = replace(
            ArrayType("TArray") if key is None else StructType.of({}),
            keywords=type_.keywords,
            strict=False,
        )
    if isinstance(type_, ArrayType) and key is None:
        return replace(type_, item=graft(type_.item, rest, leaf))
    if isinstance(type_, MapType):
        return replace(type_, value=graft(type_.value, rest, leaf))
    if isinstance(type_, StructType) and key is not None:
        member = type_.member(key) or Member("", type_.others, optional=True)
        grafted = replace(member, type=graft(member.type, rest, leaf))
        return replace(type_, members=type_.members | {(member.name or key).lower(): grafted})
    return type_
