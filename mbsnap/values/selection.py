"""The places that a path pattern selects."""

import re
from collections.abc import Iterable, Iterator, Sequence

from mbsnap.values import paths
from mbsnap.values.batches import Part
from mbsnap.values.model import Column, Held, List, Map, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, shape_of
from mbsnap.values.places import Group, Place
from mbsnap.values.steps import steps_by_name

_SELECTOR = re.compile(r'\[([^="]+|"[^"]*")=.*\]', re.DOTALL)


def select(starts: Iterable[Place], steps: Sequence[str]) -> list[Place]:
    """Every place that the steps lead to, in the file's order."""
    groups = (group for start in starts for group in matching(start.group.only(start.row), steps))
    found = {place.order: place for group in groups for place in group.places()}
    return [found[order] for order in sorted(found)]


def selects_any(root: Group, steps: Sequence[str], most: int | None = None) -> bool:
    """With `most`, only that many items of each list are looked at."""
    return next(matching(root, steps, most), None) is not None


def without(root: Place, places: Iterable[Place]) -> Value:
    """The root's value with the places taken out."""
    return _without(root, [place.order for place in places])


def _without(place: Place, routes: list[tuple[int, ...]]) -> Value:
    value = place.value
    if not routes or () in routes:
        return Struct.of({}) if routes else value
    kept = [at for at in range(place.size) if (at,) not in routes]
    rest = value.columns[-1].take(kept)
    codecs = list(rest.codecs)
    for at in {route[0] for route in routes if route[1:]}.intersection(kept):
        below = [route[1:] for route in routes if route[0] == at]
        codecs[kept.index(at)] = Held(_without(place.child(at), below))
    rest.codecs = codecs
    if isinstance(value, Struct):
        return Struct(shape_of(tuple(value.names[at] for at in kept)), rest, value.codec)
    return (
        Map(value.keys.take(kept), rest, value.codec)
        if isinstance(value, Map)
        else List(rest, value.codec)
    )


def matching(group: Group, steps: Sequence[str], most: int | None = None) -> Iterator[Group]:
    if not steps:
        yield group
        return
    step, rest = steps[0], steps[1:]
    if step == "**":
        yield from matching(group, rest, most)
    if not group.sample.columns:
        return
    for child in _children(group.beginning(most), step):
        yield from matching(child, steps if step == "**" and rest else rest, most)


def _children(group: Group, step: str) -> Iterator[Group]:
    sample, matches = group.sample, re.compile(paths.step_regex(step), re.IGNORECASE).fullmatch
    if isinstance(sample, Struct):
        parts = [
            part for at, part in enumerate(group.batch.parts) if matches(group.step(0, at).text)
        ]
        for part in parts:
            yield from group.below(part)
        yield from () if parts else _defaulted(group, sample, step[1:])
    elif step in ("**", "[*]"):
        yield from (child for child in group.children() if not child.part.is_key)
    elif step[0] == "[" or isinstance(sample, Map):
        for place in group.places():
            holder = _holder(place, step)
            if step[1:-1].isdecimal() and step[0] == "[":
                positions: Iterable[int] = range(place.size)[int(step[1:-1][:18]) :][:1]
            else:
                names = (holder.group.step(holder.row, at).text for at in range(place.size))
                positions = [at for at, name in enumerate(names) if matches(name)]
            yield from (holder.child(position).group for position in positions)


def _holder(place: Place, step: str) -> Place:
    """The list, with its items named by the member that the step picks them by."""
    value, selector = place.value, _SELECTOR.fullmatch(step)
    if not (selector and isinstance(value, List)):
        return place
    item_type, name = place.type.item_type, selector[1].strip('"')
    name = STRUCT_TYPE if name.lower() == STRUCT_TYPE.lower() else item_type.child(name)[0]
    return place.named_by(steps_by_name(name, value.items, item_type, place.group.schema))


def _defaulted(group: Group, sample: Struct, name: str) -> Iterator[Group]:
    """A finding may name a member that is absent, and so holds its default."""
    member = group.type.member(name)
    if member and member.name and member.is_defaulted:
        position = len(sample.names)
        padded = group.showing(Struct(shape_of((*sample.names, member.name)), sample.values))
        defaults = Column.of([member.default_value] * len(group))
        yield from padded.below(Part(defaults, range(len(group)), position))
