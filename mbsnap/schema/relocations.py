"""What a later schema has in another place, or lacks: the moves and drops that say so, or may."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mbsnap.findings import Finding, finding
from mbsnap.schema.load import Json, Schema
from mbsnap.schema.moves import Move, move_flag, record_of
from mbsnap.schema.redirects import Redirects, renamed_type
from mbsnap.values.declared import OPEN, InstancedType, OptionalType, StructType, Type
from mbsnap.values.describe import type_name
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Pattern, Step, id_step, member_step

_ANYWHERE = "**"  # where a schema without a root has its structs
_DEEPEST, _MOST_PLACES = 8, 200_000


class _Place(NamedTuple):
    path: Path  # in the names that hold after the redirects
    member: str  # as a finding names it: FUnit.Radius, or FUnit for the struct itself
    type: str = ""  # of a member
    is_saved: bool = False  # it is a member that a file of its schema may hold

    @property
    def is_in_fragment(self) -> bool:
        return any(step.name == STRUCT_TYPE for step in self.path)


class Upgrade(NamedTuple):
    """What migrate is told, in the order in which it applies it."""

    redirects: Redirects
    moves: Sequence[Move]
    drops: Sequence[Pattern]


def after_upgrade(
    findings: list[Finding], old: Json, new: Json, upgrade: Upgrade, file: str
) -> Iterator[Finding]:
    """What a move or a drop deals with is no loss. A member that may have moved gets advice."""
    if not any(map(_loses_value, findings)):
        yield from findings
        return
    olds: dict[str, list[_Place]] = defaultdict(list)
    later = Schema(new, file)
    for place in _places(Schema(old, file), later, upgrade.redirects):
        olds[place.member].append(place)
    known = {one.path for places in olds.values() for one in places}
    news = [one for one in _places(later, later, Redirects()) if one.type]
    added: dict[tuple[Path, str, str], list[_Place]] = defaultdict(list)
    for one in (one for one in news if one.path not in known):
        added[_match_key(one)].append(one)
    for found in findings:
        places = olds[found.path] if _loses_value(found) else []
        # Any struct could be a fragment. One that is also some member's type is taken not to be.
        needed = {one for one in places if not one.is_in_fragment and old.get("$ref")}
        fates = {one: fate for one in places if (fate := _fate(one, upgrade, news, file))}
        if fates and needed <= fates.keys():
            yield next(iter(fates.values()))
            continue
        yield found
        guesses = ((one, to) for one in places if one.type for to in added[_match_key(one)])
        ranked = sorted(guesses, key=lambda pair: sum(one.is_in_fragment for one in pair))
        for source, target in ranked[:1]:
            flag = move_flag(source.path, target.path)
            message = f"it may have moved to {target.member}; if so, pass {flag}"
            advice = finding("possible-move", file, found.path, message)
            advice.severity = "warning"  # the loss itself is the error
            yield advice


def _loses_value(found: Finding) -> bool:
    """Whether it is about a member whose old value a move could save."""
    is_reused_name = "redirected_to" in found.details.get("evidence", {})
    return found.rule == "member-removed" or is_reused_name


def _match_key(place: _Place) -> tuple[Path, str, str]:
    start = place.path[:1] if place.path[0].name == _ANYWHERE else ()
    return record_of(place.path) or start, place.path[-1].name.lower(), place.type


def _fate(place: _Place, upgrade: Upgrade, news: list[_Place], file: str) -> Finding | None:
    path, target = place.path, None
    for move in upgrade.moves if place.type else ():
        if _names(move.source, path):
            path, target = tuple(Step(text, "member") for text in move.target.steps), move.target
    for drop in upgrade.drops:
        named = [path[:end] for end in range(1, len(path) + 1) if _names(drop, path[:end])]
        if not all(_is_saved(prefix, news) for prefix in named):  # migrate keeps what is declared
            return finding("dropped", file, place.member, f"`migrate` drops it, by {drop.text}")
    new = next((one for one in news if target and _names(target, one.path)), None)
    return _relocated(place, new, file) if new else None


def _is_saved(path: Path, places: list[_Place]) -> bool:
    return any(place.is_saved and place.path == path for place in places)


def _names(pattern: Pattern, path: Path) -> bool:
    if path[0].name != _ANYWHERE:
        return pattern.names(path) or [step.text for step in path] == pattern.steps
    tail = "".join(step.text for step in path[1:])
    return bool(tail) and "".join(pattern.steps).lower().endswith(tail.lower())


def _relocated(old: _Place, new: _Place, file: str) -> Finding:
    if old.type == new.type:
        return finding("relocated", file, old.member, f"moves to {new.member}")
    message = f"moves to {new.member}, and {old.type} became {new.type}"
    return finding("member-retyped", file, old.member, message, old=old.type, new=new.type)


def _places(schema: Schema, later: Schema, redirects: Redirects) -> Iterator[_Place]:
    structs = [
        one for name in sorted(schema.own) if isinstance(one := schema.named(name), StructType)
    ]

    def fragments(path: Path) -> Iterator[_Place]:
        for struct in structs:
            name = renamed_type(struct.name, redirects)[1:]
            yield from walk(struct, (*path, id_step(STRUCT_TYPE, name)))

    def renamed(struct: StructType, name: str) -> str:
        successor = later.instanced(renamed_type(struct.name, redirects)[1:])
        owners = struct.name, *struct.bases
        return redirects.member(owners, name, lambda one: bool(successor.member(one))) or name

    def walk(type_: Type, path: Path) -> Iterator[_Place]:
        if len(path) > _DEEPEST:
            return
        if isinstance(type_, OptionalType):
            yield from walk(type_.item, path)
        elif isinstance(type_, StructType):
            yield from [_Place(path, type_.name)] if path else ()
            for member in () if type_.native else type_.members.values():
                below = (*path, member_step(renamed(type_, member.name)))
                name, is_saved = f"{type_.name}.{member.name}", schema.saves(type_, member.name)
                yield _Place(below, name, type_name(member.type), is_saved)
                yield from walk(member.type, below)
        elif isinstance(type_.item_type, InstancedType):
            yield from () if any(step.name == STRUCT_TYPE for step in path) else fragments(path)
        elif type_.item_type is not OPEN:
            yield from walk(type_.item_type, (*path, ANY_ITEM))

    def everything() -> Iterator[_Place]:
        for struct in () if schema.root else structs:  # each is a record of its own
            yield from walk(struct, (Step(".**", "item", _ANYWHERE, struct.name),))
        yield from (
            walk(schema.root, ()) if schema.root else fragments((Step(".**", "item", _ANYWHERE),))
        )

    return islice(everything(), _MOST_PLACES)
