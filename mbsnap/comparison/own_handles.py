"""Reads each entity's own handle, on both sides, from where --handle says that it is."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from mbsnap.comparison.handles import Entity, Handles, numbers, owned
from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.packing import Packer
from mbsnap.errors import NotFound
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical_column
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.describe import brief
from mbsnap.values.model import Column, List, Pair, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import Path, Pattern, general, printed
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route
from mbsnap.values.selection import select, selects_any
from mbsnap.values.steps import Repeat, Steps


class _Lists(NamedTuple):
    """The entities at one path, on each side."""

    path: Path
    places: list[Place | None]
    route: Route


def read_handles(handles: Handles, sides: Sequence[Snapshot], pairer: ListPairer) -> list[Pattern]:
    """Gives the patterns that match nothing, if the settings allow for that."""
    settings, idle, to_pair = pairer.settings, [], []
    for pattern in settings.handles:
        found, met, has_items = _entity_lists(pattern, sides), False, False
        for path, places, route in found:
            a, b = (place.value.columns[0] if place else Column.of([]) for place in places)
            type_ = next((place.type.item_type for place in reversed(places) if place), OPEN)
            owners = []
            for side, items in enumerate((a, b)):
                follower = Follower(route, type_, sides[-1].schema)
                values = follower.column(items)
                owners.append(owned([_own(one, handles, pattern, sides[side]) for one in values]))
                if first := follower.first:
                    handles.sample = handles.sample or (None if side else first)
                    handles.struct_names.add(first.value.codec.type.struct_name)
                    met = True
            has_items = has_items or bool(a or b)
            if met or not has_items:
                pairer.entity_lists.add(printed(path).lower())
                pairer.entity_depth = max(pairer.entity_depth, len(path))
                for side, steps in enumerate(pairer.steps(a, b, type_, path)):
                    _register(handles.entities[side], owners[side], path, steps, sides[side])
                to_pair.append((a, b, type_, path, owners))
        if not found or (has_items and not met):
            if not settings.handles_may_be_absent:
                advice = "name each entity's own handle, as in Entities[*].Handle"
                cause = f"{pattern.text} matches nothing; {advice}"
                if not found and selects_any(sides[-1].root.group, pattern.steps):
                    cause = f"{pattern.text} has no [*] over a list (a map will not do); {advice}"
                raise NotFound(cause, sides[-1].file, "--handle")
            idle.append(pattern)
    for a, b, type_, path, owners in to_pair:
        paired = pairer.pair(a, b, type_, path)
        _adopt_partners(handles.entities[0], owners[0], paired.pairing.pairs, path)
        twins = _twins(handles, pairer.packer, b, paired.lookalikes, type_, path)
        for entities in handles.entities if twins else ():
            entities |= {
                pair: one._replace(token=twins[one.token])
                for pair, one in entities.items()
                if one.token in twins
            }
    return idle


def _twins(
    handles: Handles, packer: Packer, items: Column, some: Sequence[int], type_: Type, path: Path
) -> dict[Hashable, Hashable]:
    """The server's entities without an id that are one target: equal in every bit that shows."""

    def targets(data: object) -> Iterator[Hashable]:
        if entity := handles.in_data(1, data):
            yield from [entity.token] if entity.is_anonymous else ()
        elif isinstance(data, dict | list):
            for part in (*data, *data.values()) if isinstance(data, dict) else data:
                yield from targets(part)

    firsts: dict[Hashable, Hashable] = {}
    twins: dict[Hashable, Hashable] = {}
    for at, data in zip(
        some, canonical_column(items.take(some), type_, packer.schema), strict=True
    ):
        own = _position(path, at)
        others = tuple(None if token == own else token for token in targets(data))
        twins[own] = firsts.setdefault((repr(packer.shown(1, data, path)), others), own)
    return twins


def _entity_lists(pattern: Pattern, sides: Sequence[Snapshot]) -> list[_Lists]:
    """Those at the pattern's last [*] that is not a choice among fragments."""
    steps = pattern.steps
    for at in (at for at in reversed(range(len(steps) - 1)) if steps[at] == "[*]"):
        found: dict[str, _Lists] = {}
        for side, snapshot in enumerate(sides):
            for place in select([snapshot.root], steps[:at]):
                if isinstance(place.value, List):
                    lists = _Lists(place.path, [None, None], tuple(steps[at + 1 :]))
                    found.setdefault(printed(place.path).lower(), lists).places[side] = place
        filled = (one for lists in found.values() for one in lists.places if one and one.size)
        is_outermost = "[*]" not in steps[:at]
        if found and (is_outermost or not any(map(_holds_fragments, filled))):
            return list(found.values())
    return []


def _holds_fragments(place: Place) -> bool:
    return place.group.step(place.row, 0).name == STRUCT_TYPE


def _own(value: Value | None, handles: Handles, pattern: Pattern, side: Snapshot) -> Pair | None:
    if value is None:
        return None
    if (pair := numbers(value, handles.names, least=0)) is not None:
        return pair
    if isinstance(value, Struct) and len(value.names) == 2 and value.codec.form != "native":
        names = fold(value.names[0]), fold(value.names[1])
        if (pair := numbers(value, [names])) is not None:
            handles.names.append(names)
            return pair
    cause = f"{pattern.text} holds {brief(value)}, and a handle is a struct of two integers"
    raise NotFound(cause, side.file, "--handle")


def _register(
    entities: dict[Pair, Entity], own: list[Pair | None], path: Path, steps: Steps, side: Snapshot
) -> None:
    space, is_named = printed(general(path)).lower(), steps.name not in (None, STRUCT_TYPE)
    for at, pair in enumerate(own):
        if pair is None:
            continue
        label, key = steps.ids[at] if is_named else None, steps.keys[at]
        if label is None:
            place = printed((*path, steps[at]))
            entity = Entity(_position(path, at), place, place, is_anonymous=True)
        else:
            repeat = f"#{key.occurrence}" if type(key) is Repeat else ""
            entity = Entity((space, key), label, f"entity {label}{repeat}")
        if pair in entities:
            both = f"{entities[pair].text} and {entity.text}"
            cause = f"{both} have the same handle {pair}, so --handle names no entity's own"
            raise NotFound(cause, side.file, printed((*path, steps[at])))
        entities[pair] = entity


def _position(path: Path, at: int) -> tuple[str, str, int]:
    return "at", printed(path).lower(), at


def _adopt_partners(
    entities: dict[Pair, Entity], own: list[Pair | None], pairs: Sequence[Pair], path: Path
) -> None:
    """A client's entity that has no id is the server's that it pairs with."""
    partners = dict(pairs)
    for at, pair in enumerate(own):
        if pair in entities and (entity := entities[pair]).is_anonymous:
            token = _position(path, partners[at]) if at in partners else ("lone", entity.token)
            entities[pair] = entity._replace(token=token)
