"""Finds lists of records in an envelope by their shape, since the envelope is not public."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mbsnap.errors import MbsnapError
from mbsnap.values.declared import ArrayType, Member, StructType, Type
from mbsnap.values.model import List, Map, Raw, Struct, is_null
from mbsnap.values.paths import Pattern
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import mentions, select

SURE = 2
Fit = Callable[[Struct], int]  # how well a record fits: from 0, not at all, to SURE


def named_lists(root: Place, path: str) -> list[Place]:
    found = select([root], Pattern(path).steps)
    if lists := [place for place in found if isinstance(place.value, List)]:
        return lists
    raise MbsnapError(f"no array is at {path}; see `mbsnap inspect`")


def find_records(root: Place, fit: Fit, word: str, telltales: Sequence[str] = ()) -> list[Place]:
    """The lists whose items fit best, or else the empty ones with `word` in their name.

    With `telltales`, a list whose bytes hold none of these names is not opened.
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
            sizes = zip(group.places(), group.batch.lengths(), strict=True) if is_named else ()
            empty += (place for place, size in sizes if not size)
            if telltales and not in_map and _are_surely_records(group, fit):
                scores |= dict.fromkeys(group.places(), SURE)
                continue
            if telltales and not any(mentions(value, telltales) for value in group.batch):
                continue
        in_doubt |= is_named and (isinstance(sample, Raw) or is_null(sample))
        if sample.columns:
            waiting += ((child, in_map or isinstance(sample, Map)) for child in group.children())
    best = max(scores.values(), default=0)
    found = [place for place in scores if scores[place] == best] or ([] if in_doubt else empty)
    return sorted(found, key=lambda place: place.order)


def _has_word(key: str | None, word: str) -> bool:
    return key is not None and word in key.lower() and not key.lower().endswith("ids")


def _are_surely_records(lists: Group, fit: Fit) -> bool:
    firsts = (value.columns[0][0] if value.columns[0] else None for value in lists.batch)
    return all(isinstance(first, Struct) and fit(first) == SURE for first in firsts)


def graft(type_: Type, groups: Sequence[Group], leaf: Type) -> Type:
    """The type with `leaf` at the last of the groups, unless a schema says what is there."""
    if not groups:
        declared = type_.item_type if isinstance(type_, ArrayType) else type_
        return leaf if type(declared) is Type else type_
    key, rest = groups[0].key, groups[1:]
    if key is None:
        array = type_ if isinstance(type_, ArrayType) else ArrayType("TArray")
        return replace(array, item=graft(array.item, rest, leaf))
    struct = type_ if isinstance(type_, StructType) else StructType.of({})
    member = struct.member(key) or Member("", optional=True)
    grafted = replace(member, type=graft(member.type, rest, leaf))
    return replace(struct, members=struct.members | {(member.name or key).lower(): grafted})
