"""The places that a path pattern selects."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import product

from mbsnap import shortcuts
from mbsnap.errors import NotFound, suggestion
from mbsnap.values import paths
from mbsnap.values.batches import FIRST_FEW, Batch, Part
from mbsnap.values.model import Column, Held, List, Map, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, is_id_key, shape_of
from mbsnap.values.places import Group, Place
from mbsnap.values.routes import fragment_step
from mbsnap.values.steps import steps_by_name

_SELECTOR = re.compile(r'\[([^="]+|"[^"]*")=.*\]', re.DOTALL)


def select(starts: Iterable[Place], steps: Sequence[str]) -> list[Place]:
    """Every place that the steps lead to, in the file's order."""
    groups = (group for start in starts for group in matching(start.group.only(start.row), steps))
    found = {place.order: place for group in groups for place in group.places()}
    return [found[order] for order in sorted(found)]


def follow(starts: list[Place], steps: list[str], file: str, option: str) -> list[Place]:
    """As select, but an error says how far the steps lead."""
    if found := select(starts, steps):
        return found
    count = next(count for count in reversed(range(len(steps))) if select(starts, steps[:count]))
    last, step = select(starts, steps[:count])[0], steps[count].removeprefix(".")
    names = (paths.printed((last.group.step(last.row, at),)) for at in range(last.size))
    meant = full_path(starts[0].group, steps) if not starts[0].path else None
    hint = f"; did you mean {meant}?" if meant else suggestion(step, names)
    raise NotFound(f"{paths.printed(last.path) or 'the root'} has no {step}{hint}", file, option)


def full_path(root: Group, steps: Sequence[str]) -> str | None:
    """The path that a report's short name, such as Health.Current, stands for."""
    steps = steps[1:] if steps[0] == "**" else steps
    picks = [at + 1 for at, step in enumerate(steps[:-1]) if step[0] == "["]
    head, tail = steps[: max(picks, default=0)], steps[max(picks, default=0) :]
    if "**" in steps or not tail or tail[0][0] != ".":
        return None
    as_fragment = [f"[{STRUCT_TYPE}={tail[0][1:]}]", *tail[1:]]
    for most, rest in product((FIRST_FEW, None), (as_fragment, tail)):
        for start in matching(root, head):
            if found := next(matching(start, ["**", *rest], most), None):
                steps_below = found.fragment_pattern[len(head) :]
                between = (
                    ".*" if step.kind == "member" and is_id_key(step.name) else step.text
                    for step in steps_below[: -len(rest)]
                )
                named = (step.text for step in steps_below[-len(rest) :])
                return "".join([*head, *between, *named]).removeprefix(".")
    return None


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
    gone = {route[0] for route in routes if not route[1:]}
    rest = value.columns[-1].take(range(place.size))
    codecs = list(rest.codecs)
    for at in {route[0] for route in routes} - gone:
        codecs[at] = Held(
            _without(place.child(at), [route[1:] for route in routes if route[0] == at])
        )
    rest.codecs = codecs
    return without_positions(value, gone, rest)


def without_positions(value: Value, gone: Collection[int], parts: Column | None = None) -> Value:
    kept = [at for at in range(len(value.columns[-1])) if at not in gone]
    rest = (value.columns[-1] if parts is None else parts).take(kept)
    if isinstance(value, Struct):
        return Struct(shape_of(tuple(value.names[at] for at in kept)), rest, value.codec)
    if isinstance(value, Map):
        return Map(value.keys.take(kept), rest, value.codec, value.start)
    return List(rest, value.codec, value.start)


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


def holders(group: Group, steps: Sequence[str]) -> Iterator[Group]:
    """For the first steps of a longer pattern, where a last ** goes to any depth."""
    if steps and steps[-1] == "**":
        return (one for start in matching(group, steps[:-1]) for one in start.walk())
    return matching(group, steps)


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
    elif (fragments := _fragments(group, step, matches)) is not None:
        yield from fragments
    elif step[0] == "[" or isinstance(sample, Map):
        for place in group.places():
            holder = _holder(place, step)
            if step[1:-1].isdecimal() and step[0] == "[":
                positions: Iterable[int] = range(place.size)[int(step[1:-1][:18]) :][:1]
            else:
                names = (holder.group.step(holder.row, at).text for at in range(place.size))
                positions = [at for at, name in enumerate(names) if matches(name)]
            yield from (holder.child(position).group for position in positions)


def _fragments(group: Group, step: str, matches: Callable[[str], object]) -> list[Group] | None:
    """Those of a type, in all the lists at once. None if only each list by itself can tell."""
    is_by_type = step.lower().startswith(f"[{STRUCT_TYPE.lower()}=") and "#" not in step
    if not (is_by_type and isinstance(group.sample, List) and len(group) > 1 and shortcuts.enabled):
        return None
    found = []
    for child in group.children():
        if not isinstance(child.sample, Struct):
            return None
        if matches(fragment_step(child.sample.struct_type or "None")):
            found.append(child)
    owners = [child.owner(row) for child in found for row in range(len(child))]
    return found if "*" in step or len(set(owners)) == len(owners) else None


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
        defaults, rows = Column.of([member.default_value]), range(len(group))
        defaults = defaults.take([0] * len(group))
        defaults.batches = [(rows, Batch.of([member.default_value] * len(group)))]
        yield from padded.below(Part(defaults, rows, position))
