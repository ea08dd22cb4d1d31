"""Accounts for lost members by the user's moves and drops, and suggests moves for the rest.

If FUnit.Radius is gone and FUnit.Shape.Radius is new, `--move "Radius=Shape.Radius"` saves the
value. Moves and drops name paths in a file, so both schemas are first unfolded into all of those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mbsnap.findings import Finding, finding
from mbsnap.schema.load import Schema
from mbsnap.schema.moves import Move, move_flag, record_of
from mbsnap.schema.redirects import Redirects, renamed_type
from mbsnap.schema.vocabulary import Json
from mbsnap.values.declared import OPEN, InstancedType, OptionalType, StructType, Type
from mbsnap.values.describe import type_name
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import ANY_ITEM, Path, Pattern, Step, id_step, member_step

_ANYWHERE = "**"  # the first step of each path in a schema that has no root
# Types may hold themselves, and each level multiplies the paths, so the unfolding has limits.
_LONGEST_PATH = 8  # steps
_MOST_PLACES = 200_000


class Upgrade(NamedTuple):
    """What `migrate` is told about a new release, in the order in which it applies it."""

    redirects: Redirects
    moves: Sequence[Move]
    drops: Sequence[Pattern]


class _Place(NamedTuple):
    """A path at which a file may hold a struct, or a member of one."""

    path: Path  # in the names that hold after the redirects
    name: str  # as a finding names it: FUnit.Radius, or FUnit for the struct itself
    type: str = ""  # a member's, and empty for a struct itself
    is_saved: bool = False  # it is a member that Unreal writes

    @property
    def is_member(self) -> bool:
        """Return whether this is a member, as opposed to a struct as a whole."""
        return bool(self.type)

    @property
    def is_in_fragment(self) -> bool:
        """Return whether the path goes through a fragment: an instanced struct in a list."""
        return _is_in_fragment(self.path)

    @property
    def likeness(self) -> tuple[Path, str, str]:
        """Return what a member keeps when it moves: the record around it, its name and its type."""
        record = record_of(self.path)
        if not record and self.path[0].name == _ANYWHERE:
            record = (self.path[0],)
        return record, self.path[-1].name.lower(), self.type


def after_upgrade(
    findings: list[Finding], old: Json, new: Json, upgrade: Upgrade, file: str
) -> Iterator[Finding]:
    """Yield the findings of a schema diff, with the user's moves and drops taken into account.

    A loss that one of those deals with is replaced by a finding that says so. Any other loss is
    followed by advice, if the member may have moved. `file` names the `new` schema in findings.
    """
    if not any(map(_loses_value, findings)):
        yield from findings
        return
    relocations = _Relocations(old, new, upgrade, file)
    for change in findings:
        if not _loses_value(change):
            yield change
        elif outcome := relocations.outcome(change.path):
            yield outcome
        else:
            yield change
            if advice := relocations.possible_move(change.path):
                yield advice


def _loses_value(change: Finding) -> bool:
    """Return whether a finding is about a member whose old value a move could save."""
    is_reused_name = "redirected_to" in change.details.get("evidence", {})
    return change.rule == "member-removed" or is_reused_name


class _Relocations:
    """Works out where `migrate` would put the values of members that a new schema has lost."""

    def __init__(self, old: Json, new: Json, upgrade: Upgrade, file: str) -> None:
        """Unfold an old and a new schema into the places that their files may have."""
        self._upgrade, self._file = upgrade, file
        self._has_root = bool(old.get("$ref"))
        new_schema = Schema(new, file)
        self._old_places: dict[str, list[_Place]] = defaultdict(list)  # by name
        old_paths = set()
        for place in _Unfolder(Schema(old, file), new_schema, upgrade.redirects).places():
            self._old_places[place.name].append(place)
            old_paths.add(place.path)
        new_places = _Unfolder(new_schema, new_schema, Redirects()).places()
        self._new_members = [place for place in new_places if place.is_member]
        self._added: dict[tuple[Path, str, str], list[_Place]] = defaultdict(list)  # by likeness
        for place in self._new_members:
            if place.path not in old_paths:
                self._added[place.likeness].append(place)

    def outcome(self, name: str) -> Finding | None:
        """Return what the moves and drops make of a lost member or struct, such as FUnit.Radius.

        Return None unless they deal with it at every path where an old file must have it.
        """
        outcomes = {place: self._outcome_at(place) for place in self._old_places[name]}
        for place, outcome in outcomes.items():
            # Any struct could be a fragment, and without a root it could lie anywhere.
            is_certain_place = self._has_root and not place.is_in_fragment
            if is_certain_place and not outcome:
                return None
        return next(filter(None, outcomes.values()), None)

    def _outcome_at(self, place: _Place) -> Finding | None:
        """Return a finding on how the value at one old place is dropped or moved, or else None."""
        path, target = place.path, None
        if place.is_member:
            for move in self._upgrade.moves:
                if _matches(move.source, path):
                    path = tuple(Step(text, "member") for text in move.target.steps)
                    target = move.target
        for drop in self._upgrade.drops:
            if self._is_dropped(path, drop):
                message = f"`migrate` drops it, by {drop.text}"
                return finding("dropped", self._file, place.name, message)
        if target:
            for new_place in self._new_members:
                if _matches(target, new_place.path):
                    return self._relocated(place, new_place)
        return None

    def _is_dropped(self, path: Path, drop: Pattern) -> bool:
        """Return whether a drop removes the value at a path, or something that holds it.

        `migrate` keeps a member that the new schema still saves, even if a drop names it.
        """
        prefixes = (path[:length] for length in range(1, len(path) + 1))
        return any(_matches(drop, prefix) and not self._is_saved(prefix) for prefix in prefixes)

    def _is_saved(self, path: Path) -> bool:
        """Return whether the new schema has a member at this path that Unreal writes."""
        return any(place.is_saved and place.path == path for place in self._new_members)

    def _relocated(self, old: _Place, new: _Place) -> Finding:
        """Return the finding for a moved member: a note, or an error if its type changes too."""
        if old.type == new.type:
            return finding("relocated", self._file, old.name, f"moves to {new.name}")
        message = f"moves to {new.name}, and {old.type} became {new.type}"
        return finding("member-retyped", self._file, old.name, message, old=old.type, new=new.type)

    def possible_move(self, name: str) -> Finding | None:
        """Return advice on where a lost member may have moved, or None if no new member is like it.

        If `float Radius` is gone and the same record gains `float Shape.Radius`, it may be that.
        Paths outside fragments are preferred, since any struct could be a fragment.
        """
        guesses = [
            (source, target)
            for source in self._old_places[name]
            if source.is_member
            for target in self._added[source.likeness]
        ]
        if not guesses:
            return None
        source, target = min(guesses, key=_count_in_fragments)
        flag = move_flag(source.path, target.path)
        message = f"it may have moved to {target.name}; if so, pass {flag}"
        advice = finding("possible-move", self._file, name, message)
        advice.severity = "warning"  # the loss itself is the error
        return advice


def _count_in_fragments(places: Sequence[_Place]) -> int:
    """Return how many of some places lie in a fragment: an instanced struct in a list."""
    return len([place for place in places if place.is_in_fragment])


def _is_in_fragment(path: Path) -> bool:
    """Return whether a path picks an item by its type, as `[_structType=Health]` does."""
    return any(step.name == STRUCT_TYPE for step in path)


def _matches(pattern: Pattern, path: Path) -> bool:
    """Return whether the pattern of a move or drop names a path, which may have wildcards too.

    A path from a schema without a root could lie anywhere, so it need only end the pattern.
    """
    first, *rest = path
    if first.name != _ANYWHERE:
        return pattern.names(path) or [step.text for step in path] == pattern.steps
    ending = "".join(step.text for step in rest)
    return bool(ending) and "".join(pattern.steps).lower().endswith(ending.lower())


class _Unfolder:
    """Lists the places at which a file of some schema may hold its structs and their members."""

    def __init__(self, schema: Schema, new_schema: Schema, redirects: Redirects) -> None:
        """Unfold `schema`, with the names that `redirects` give its members in `new_schema`."""
        self._schema, self._new_schema, self._redirects = schema, new_schema, redirects
        own_types = map(schema.named, sorted(schema.own))
        self._structs = [type_ for type_ in own_types if isinstance(type_, StructType)]

    def places(self) -> Iterator[_Place]:
        """Return the places below the schema's root, up to _MOST_PLACES of them."""
        root = self._schema.root
        return islice(self._below(root, ()) if root else self._without_root(), _MOST_PLACES)

    def _without_root(self) -> Iterator[_Place]:
        """Yield the places of a schema with no root, where any struct is a record or a fragment."""
        for struct in self._structs:
            yield from self._below(struct, (Step(".**", "item", _ANYWHERE, struct.name),))
        yield from self._fragments((Step(".**", "item", _ANYWHERE),))

    def _fragments(self, path: Path) -> Iterator[_Place]:
        """Yield the places in a list of instanced structs at `path`, which may hold any struct."""
        for struct in self._structs:
            yield from self._below(struct, (*path, id_step(STRUCT_TYPE, self._saved_name(struct))))

    def _below(self, type_: Type, path: Path) -> Iterator[_Place]:
        """Yield the places in a value of this type that lies at `path`."""
        if len(path) > _LONGEST_PATH:
            return
        if isinstance(type_, OptionalType):
            yield from self._below(type_.item, path)
        elif isinstance(type_, StructType):
            yield from self._in_struct(type_, path)
        elif isinstance(type_.item_type, InstancedType):
            if not _is_in_fragment(path):
                yield from self._fragments(path)
        elif type_.item_type is not OPEN:
            yield from self._below(type_.item_type, (*path, ANY_ITEM))

    def _in_struct(self, struct: StructType, path: Path) -> Iterator[_Place]:
        """Yield the place of a struct at `path`, and those of its members and all below them."""
        if path:
            yield _Place(path, struct.name)
        if struct.native:  # an engine struct such as FVector moves only as a whole
            return
        for member in struct.members.values():
            member_path = (*path, member_step(self._new_member_name(struct, member.name)))
            yield _Place(
                member_path,
                name=f"{struct.name}.{member.name}",
                type=type_name(member.type),
                is_saved=self._schema.saves(struct, member.name),
            )
            yield from self._below(member.type, member_path)

    def _saved_name(self, struct: StructType) -> str:
        """Return the name that files give a struct after the redirects, which lacks C++'s F."""
        return renamed_type(struct.name, self._redirects)[1:]

    def _new_member_name(self, struct: StructType, name: str) -> str:
        """Return the name that a struct's member has once `migrate` has applied the redirects."""
        successor = self._new_schema.instanced(self._saved_name(struct))
        owners = struct.name, *struct.bases
        new_name = self._redirects.member(owners, name, lambda key: bool(successor.member(key)))
        return new_name or name
