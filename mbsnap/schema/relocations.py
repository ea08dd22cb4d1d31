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
        """Return whether this location in a file holds a member, and not a struct as a whole.

        Only a member can be relocated when old files are migrated, and only a member has its `type`
        filled in.
        """
        return bool(self.type)

    @property
    def is_in_fragment(self) -> bool:
        """Return whether this path in a file lies in a fragment, one struct of an entity's data.

        Fragments are in a list that could hold any struct, so real files need not have this
        location at all, and advice about it is less certain.
        """
        return _is_in_fragment(self.path)

    @property
    def likeness(self) -> tuple[Path, str, str]:
        """Return what a member keeps when it moves: the list item around it, its name and its type.

        If a member that a new release lost and one that it gained agree in this key, mbsnap
        suggests moving the value from one to the other. The list item is given by its path.
        """
        record = record_of(self.path)
        # With no type for a whole file, paths start with `**`. Its struct then serves as the item.
        if not record and self.path[0].name == _ANYWHERE:
            record = (self.path[0],)
        return record, self.path[-1].name.lower(), self.type


def after_upgrade(
    findings: list[Finding], old: Json, new: Json, upgrade: Upgrade, file: str
) -> Iterator[Finding]:
    """Yield the report entries of `schema diff`, allowing for the user's --move and --drop options.

    `findings` are the changes from the `old` JSON Schema to the `new`, and `upgrade` has those
    options, which relocate or delete data in old files. A lost member that one of them deals with
    gets an entry that says so instead. Any other is followed by advice, if it may have moved.
    `file` names the new release in the entries.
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
    """Return whether an entry of `schema diff` is about a member whose old value --move could save.

    That command compares two releases' schemas, and --move takes a value to another path. It could
    save a member that was removed, or one that was renamed while a new member took its old name.
    """
    is_reused_name = "redirected_to" in change.details.get("evidence", {})
    return change.rule == "member-removed" or is_reused_name


class _Relocations:
    """Works out where `migrate` would put the values of members that a new schema has lost."""

    def __init__(self, old: Json, new: Json, upgrade: Upgrade, file: str) -> None:
        """Prepare to tell whether --move or --drop deals with the members that a release lost.

        `old` and `new` are the two releases' JSON Schemas. A lost member is known by name, such as
        FUnit.Radius, but those options, in `upgrade`, give paths in a file. So this lists every
        path at which a file may hold each member. `file` names the new release in the report.
        """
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
        # A member's likeness is what a move leaves the same: its list item, name and type.
        self._added: dict[tuple[Path, str, str], list[_Place]] = defaultdict(list)  # by likeness
        for place in self._new_members:
            if place.path not in old_paths:
                self._added[place.likeness].append(place)

    def outcome(self, name: str) -> Finding | None:
        """Return a report entry on how a --move or --drop deals with a lost member or struct.

        Those options relocate or delete data as old files are migrated. `name`, such as
        FUnit.Radius, is what the new release lacks. The options must cover every path at which an
        old file surely has that data. Otherwise return None, so that the loss is still reported.
        """
        outcomes = {place: self._outcome_at(place) for place in self._old_places[name]}
        for place, outcome in outcomes.items():
            # A path is only a guess in a list that may hold any struct (a fragment), or if the
            # schema has no root, the type of a whole file.
            is_certain_place = self._has_root and not place.is_in_fragment
            if is_certain_place and not outcome:
                return None
        return next(filter(None, outcomes.values()), None)

    def _outcome_at(self, place: _Place) -> Finding | None:
        """Return a report entry on how the user's --move or --drop deals with one old value.

        Those options relocate or delete data as old files are migrated. `place` is a path at which
        old files hold a member or struct that the new schema lacks. None means that it is neither
        dropped nor moved to a member of the new schema, and so is lost.
        """
        # Moves come first, so a drop is matched against the path after them.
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
        """Return whether a migration of old files, given this --drop, deletes the value at `path`.

        Dropping something that holds the value counts too. But a member that the new release still
        writes to files is kept, even if the pattern `drop` names it.
        """
        prefixes = (path[:length] for length in range(1, len(path) + 1))
        return any(_matches(drop, prefix) and not self._is_saved(prefix) for prefix in prefixes)

    def _is_saved(self, path: Path) -> bool:
        """Return whether the new schema has a member at this path that Unreal writes.

        A user's --drop deletes data from old files as they are migrated, but spares such a member.
        """
        return any(place.is_saved and place.path == path for place in self._new_members)

    def _relocated(self, old: _Place, new: _Place) -> Finding:
        """Return the report entry for a member whose value the user's --move takes to a new path.

        `old` and `new` are its locations in two releases, each with a name and type. The entry
        replaces the report of its loss. It is a note, or an error if the types differ.
        """
        if old.type == new.type:
            return finding("relocated", self._file, old.name, f"moves to {new.name}")
        message = f"moves to {new.name}, and {old.type} became {new.type}"
        return finding("member-retyped", self._file, old.name, message, old=old.type, new=new.type)

    def possible_move(self, name: str) -> Finding | None:
        """Return a warning that suggests a --move for the lost member `name`, or None if none fits.

        `name`, such as FUnit.Radius, is a member that the new release lacks. If the same list item
        gains one of the same name and type, such as Shape.Radius, --move could carry old files'
        values there. A path through a list that may hold any struct is only a guess, and so comes
        last.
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
    """Return how many of these paths in a file lie in a fragment, one struct of an entity's data.

    Any struct could be a fragment, so such a location is only a guess. When a member may have moved
    in a new release, `places` are its old and new path, and the pair with the lowest count is
    suggested to the user.
    """
    return len([place for place in places if place.is_in_fragment])


def _is_in_fragment(path: Path) -> bool:
    """Return whether a path picks a list's item by its struct type, as `[_structType=Health]` does.

    Such an item is a fragment, one struct of an entity's data. It could be of any type, so the
    schema cannot tell if real files have it.
    """
    return any(step.name == STRUCT_TYPE for step in path)


def _matches(pattern: Pattern, path: Path) -> bool:
    """Return whether the `pattern` of a user's --move or --drop names a `path` from a schema.

    The path may have wildcards too. One that starts with `**` comes from a schema with no type for
    the whole file, and could lie anywhere, so it need only match the pattern's end. Those options
    relocate or delete data in old files, so this tells which members they affect.
    """
    first, *rest = path
    if first.name != _ANYWHERE:
        return pattern.names(path) or [step.text for step in path] == pattern.steps
    ending = "".join(step.text for step in rest)
    return bool(ending) and "".join(pattern.steps).lower().endswith(ending.lower())


class _Unfolder:
    """Lists the places at which a file of some schema may hold its structs and their members."""

    def __init__(self, schema: Schema, new_schema: Schema, redirects: Redirects) -> None:
        """Prepare to list every path at which a file of `schema` may hold a struct or member.

        The user's --move and --drop, which relocate or delete data in old files, are matched
        against these paths. Both options apply after `redirects`, the renames that ini files
        declare. So the paths use each member's new name, as in `new_schema`, the new release's
        schema.
        """
        self._schema, self._new_schema, self._redirects = schema, new_schema, redirects
        own_types = map(schema.named, sorted(schema.own))
        self._structs = [type_ for type_ in own_types if isinstance(type_, StructType)]

    def places(self) -> Iterator[_Place]:
        """Return each path at which a file of this schema may hold a struct or a member.

        The paths that a user asks to move or drop in old files are matched against these. Nested
        types multiply the paths, so the list ends after _MOST_PLACES.
        """
        # The root is the type of a whole file. Without one, any struct may lie anywhere.
        root = self._schema.root
        return islice(self._below(root, ()) if root else self._without_root(), _MOST_PLACES)

    def _without_root(self) -> Iterator[_Place]:
        """Yield the paths of structs and members, for a schema with no type for a whole file.

        Each struct could then lie anywhere, so its paths start with `**`: once for the struct
        alone, and once as an item in a list that may hold any struct. The paths that a user asks to
        move or drop in old files are matched against these.
        """
        for struct in self._structs:
            yield from self._below(struct, (Step(".**", "item", _ANYWHERE, struct.name),))
        yield from self._fragments((Step(".**", "item", _ANYWHERE),))

    def _fragments(self, path: Path) -> Iterator[_Place]:
        """Yield the possible paths of structs and members in a list of FInstancedStruct at `path`.

        Such a list's items, called fragments, may be any of the user's structs, so each is listed
        in turn, as in `[_structType=Health]`. The paths that a user asks to move or drop in old
        files are matched against these.
        """
        for struct in self._structs:
            yield from self._below(struct, (*path, id_step(STRUCT_TYPE, self._saved_name(struct))))

    def _below(self, type_: Type, path: Path) -> Iterator[_Place]:
        """Yield the path of each struct and member inside a file's value of `type_` at `path`.

        The paths that a user asks to move or drop in old files are matched against these. Types may
        hold themselves, so long paths are cut off.
        """
        if len(path) > _LONGEST_PATH:
            return
        if isinstance(type_, OptionalType):
            yield from self._below(type_.item, path)
        elif isinstance(type_, StructType):
            yield from self._in_struct(type_, path)
        elif isinstance(type_.item_type, InstancedType):
            # This list may hold any struct. All are listed, but not again for a list inside one.
            if not _is_in_fragment(path):
                yield from self._fragments(path)
        elif type_.item_type is not OPEN:
            # Any other container. A scalar has OPEN, for no declared type, as its item type.
            yield from self._below(type_.item_type, (*path, ANY_ITEM))

    def _in_struct(self, struct: StructType, path: Path) -> Iterator[_Place]:
        """Yield the location of a file's struct at `path`, then those of its members at any depth.

        The paths that a user asks to move or drop in old files are matched against these. Renames
        are applied before that, so members get their new names in the paths.
        """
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
        """Return the name that files give a struct once migrated: after any rename, and without F.

        FHealth gives Health. A path picks a struct from a list by this name, as in
        `[_structType=Health]`. The renames are those of the project's ini files.
        """
        return renamed_type(struct.name, self._redirects)[1:]

    def _new_member_name(self, struct: StructType, name: str) -> str:
        """Return what a struct's member `name` is called after the renames that ini files declare.

        A migration moves and drops data only after renaming, so the user's paths for that use this
        name. A name that the struct still has in the new schema is not renamed.
        """
        # The same struct in the new schema, looked up by its name in files.
        successor = self._new_schema.instanced(self._saved_name(struct))
        owners = struct.name, *struct.bases
        new_name = self._redirects.member(owners, name, lambda key: bool(successor.member(key)))
        return new_name or name
