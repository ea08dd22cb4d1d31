"""Members that a later schema has in another place: the moves that say so, or may."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mbsnap.findings import Finding, finding
from mbsnap.schema.load import Json, Schema
from mbsnap.schema.moves import Move, move_flag, record_of
from mbsnap.values.declared import OPEN, InstancedType, OptionalType, StructType, Type
from mbsnap.values.describe import type_name
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Pattern, Step, id_step, member_step

_ANYWHERE = "**"  # where a schema without a root has its structs
_DEEPEST, _MOST_PLACES = 8, 200_000


class _Place(NamedTuple):
    path: Path
    member: str  # as a finding names it: FUnit.Radius
    type: str

    @property
    def is_in_fragment(self) -> bool:
        return any(step.name == STRUCT_TYPE for step in self.path)


def with_moves(
    findings: list[Finding], old: Json, new: Json, moves: Sequence[Move], file: str
) -> Iterator[Finding]:
    """A removed member that a move takes along is no loss. One that may have moved gets advice."""
    if not any(one.rule == "member-removed" for one in findings):
        yield from findings
        return
    olds: dict[str, list[_Place]] = defaultdict(list)
    for place in _places(old, file):
        olds[place.member].append(place)
    known = {one.path for places in olds.values() for one in places}
    news = list(_places(new, file))
    added: dict[tuple[Path, str, str], list[_Place]] = defaultdict(list)
    for one in (one for one in news if one.path not in known):
        added[_likeness(one)].append(one)
    for found in findings:
        places = olds[found.path] if found.rule == "member-removed" else []
        # Any struct could be a fragment. One that is also some member's type is taken not to be.
        needed = [one for one in places if not one.is_in_fragment]
        moved = [(one, to) for one in places if (to := _destination(one, moves, news))]
        if moved and (old.get("$ref") is None or set(needed) <= {one for one, _ in moved}):
            yield _relocated(*moved[0], file)
            continue
        yield found
        guesses = ((one, to) for one in places for to in added[_likeness(one)])
        ranked = sorted(guesses, key=lambda pair: sum(one.is_in_fragment for one in pair))
        for source, target in ranked[:1]:
            flag = move_flag(source.path, target.path)
            message = f"it may have moved to {target.member}; if so, pass {flag}"
            yield finding("possible-move", file, found.path, message)


def _likeness(place: _Place) -> tuple[Path, str, str]:
    start = place.path[:1] if place.path[0].name == _ANYWHERE else ()
    return record_of(place.path) or start, place.path[-1].name.lower(), place.type


def _destination(place: _Place, moves: Sequence[Move], news: list[_Place]) -> _Place | None:
    targets = (move.target for move in moves if _names(move.source, place.path))
    return next((one for target in targets for one in news if _names(target, one.path)), None)


def _names(pattern: Pattern, path: Path) -> bool:
    if path[0].name != _ANYWHERE:
        return pattern.names(path)
    tail = "".join(step.text for step in path[1:])
    return "".join(pattern.steps).lower().endswith(tail.lower())


def _relocated(old: _Place, new: _Place, file: str) -> Finding:
    if old.type == new.type:
        return finding("relocated", file, old.member, f"moves to {new.member}")
    message = f"moves to {new.member}, and {old.type} became {new.type}"
    return finding("member-retyped", file, old.member, message, old=old.type, new=new.type)


def _places(document: Json, file: str) -> Iterator[_Place]:
    schema = Schema(document, file)
    structs = [
        one for name in sorted(schema.own) if isinstance(one := schema.named(name), StructType)
    ]

    def fragments(path: Path) -> Iterator[_Place]:
        for struct in structs:
            yield from walk(struct, (*path, id_step(STRUCT_TYPE, struct.name[1:])))

    def walk(type_: Type, path: Path) -> Iterator[_Place]:
        if len(path) > _DEEPEST:
            return
        if isinstance(type_, OptionalType):
            yield from walk(type_.item, path)
        elif isinstance(type_, StructType):
            for member in () if type_.native else type_.members.values():
                below = (*path, member_step(member.name))
                yield _Place(below, f"{type_.name}.{member.name}", type_name(member.type))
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
