"""Applies CoreRedirects: renamed members, types and enum values.

With Hp redirected to Health, OldAim to Aim and Idle to Resting:

    before  {"_structType": "/Script/Game.OldAim", "Hp": 5, "State": "EState::Idle"}
    after   {"_structType": "/Script/Game.Aim", "Health": 5, "State": "EState::Resting"}

A binary file also names structs and enums in the tags of its members, and those are renamed too.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mbsnap.comparison.comparer import same
from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import StructEdit
from mbsnap.schema.redirects import NESTED_PATH_MESSAGE, Redirects
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN, UNKNOWN, EnumType, StructType, Type
from mbsnap.values.describe import brief
from mbsnap.values.export_text import is_type_path
from mbsnap.values.model import Map, Scalar, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE, short_name
from mbsnap.values.naming import Spell, keeps_names, spelling_among, standardize
from mbsnap.values.paths import Step, member_step, printed
from mbsnap.values.places import Group, Place
from mbsnap.values.wire import TEXT_FORMS, short_type_name


class _Key(NamedTuple):
    """A map's key as the file has it, and what a redirect makes of it, if any applies."""

    old: str
    new: str | None


def plan_renames(snapshot: Snapshot, redirects: Redirects) -> tuple[Edits, list[Finding]]:
    """Return the edits that give a snapshot's members, types and enum values their new names.

    `redirects` are the project's CoreRedirects, Unreal's list of renames. With the edits come notes
    for the user on each rename, and errors for any that would lose a value.
    """
    renamer = _Renamer(snapshot, redirects)
    renamer.visit(snapshot.root.group, spell=str)
    return renamer.edits, renamer.counted.findings()


class _Renamer:
    """Walks a snapshot, plans its renames into `edits`, and reports them in `counted`."""

    def __init__(self, snapshot: Snapshot, redirects: Redirects) -> None:
        """Prepare to apply `redirects`, a project's list of renames, to a snapshot.

        `visit` then collects the changes in `self.edits`, and the notes for the user in
        `self.counted`.
        """
        self.edits = Edits(snapshot.document)
        self.counted = CountedFindings(snapshot.file)
        self._snapshot, self._schema, self._redirects = snapshot, snapshot.schema, redirects
        self._reported_types: set[str] = set()  # by the old name that tags give

    def visit(self, group: Group, spell: Spell) -> None:
        """Plan the renames that the project's CoreRedirects ask for in some values, at any depth.

        Those are Unreal's list of renamed members, types and enum values. `group` is the alike
        values at one path, such as Units[*], and its `sample` is one of them. `spell` writes a new
        member name in the letter case of the structs around it.
        """
        sample = group.sample
        if isinstance(sample, Struct):
            self._visit_structs(group, sample, spell)
            return
        # A JSON object's keys have no bytes of their own as values, so `_rename_keys` does those.
        is_key_of_object = group.part.is_key and not sample.end
        if text_of(sample) is not None and not is_key_of_object:
            self._rename_texts(group)
        elif isinstance(sample, Map):
            for place in group.places():
                self._rename_keys(place)
        for child in group.children():
            self.visit(child, spell)

    def _report(
        self,
        rule: str,
        group: Group,
        below: Sequence[Step],
        message: str,
        rows: Sequence[int] | None = None,
    ) -> None:
        """Note a rename or a conflict for the user, or raise if the values cannot be edited.

        `rule` is the kind of note, such as "renamed", and `message` is its text, which the error
        quotes too. It is about `group`, the alike values at one path, or just those at the indexes
        `rows`. `below` is the path on from them to the member in question, and is empty for the
        values themselves.
        """
        if not self.edits.can_edit(group.sample):
            cause = f"a redirect applies here ({message}), but the value {NOT_EDITABLE}"
            [path] = group.paths([rows[0] if rows else 0])
            raise MbsnapError(cause, self._snapshot.file, printed((*path, *below)))
        self.counted.add(rule, group, below, message, rows)

    # Enum values

    def _rename_texts(self, group: Group) -> None:
        """Plan to replace each string that is the old name of a renamed enum value or struct type.

        `group` is the strings at one path, such as Units[*].State, where "EState::Idle" may become
        "EState::Resting". Strings that are declared as plain text are left alone.
        """
        recorded_enum = _recorded_enum(group.sample)
        if not _may_be_enum(group.type, recorded_enum):
            return
        rows_by_text = defaultdict(list)
        for row, text in enumerate(group.batch.scalars()):
            rows_by_text[str(text)].append(row)
        for old, rows in rows_by_text.items():
            # A typed struct without members is written as its type's path alone. A string that the
            # file records as text (TEXT_FORMS) is never such a struct.
            if is_type_path(old) and group.sample.codec.form not in TEXT_FORMS:
                new = self._redirects.type_path(old, "struct")
            else:
                new = self._new_enum_value(old, group.type, recorded_enum)
            if new:
                self._report("renamed", group, [], f"{old} becomes {new}", rows)
                for row in rows:
                    self.edits.replace(Place(group, row), Scalar(new))

    def _rename_keys(self, place: Place) -> None:
        """Plan new names for the keys of the map at `place` that are renamed enum values.

        Only a map written as a JSON object is edited here. Others hold their keys as values, which
        are renamed when they are visited. For any map, two keys that would get one name are
        reported as a conflict.
        """
        group, written = place.group, place.as_found
        renames = {}
        first_keys: dict[str, _Key] = {}  # by the short name that each ends up with
        for key in place.value.columns[0]:
            old = text_of(key)
            if old is None:
                continue
            new = self._new_enum_value(old, group.type.key_type, _recorded_enum(key))
            first = first_keys.setdefault(short_name(new or old).lower(), _Key(old, new))
            if first.old != old and (new or first.new):
                message = f"the keys {first.old} and {old} both become {new or old}; remove one"
                self.counted.add("redirect-conflict", group, [], message, [place.row])
            elif new and isinstance(written, Struct):
                self.counted.add("renamed", group, [], f"{old} becomes {new}", [place.row])
                # Unreal's JSON may lower a key's first letter, and the new key follows suit.
                renames[old] = standardize(new) if old[:1].islower() else new
        if renames:
            self.edits.edit_of(place, StructEdit, written).renames |= renames

    def _new_enum_value(self, text: str, type_: Type, recorded_enum: str | None) -> str | None:
        """Return the renamed form of a value like "EState::Idle" or "A | B", or None if it stays.

        A migration applies the project's renames this way. The enum is known from `type_`, the
        schema's type for it, or from the text itself, or from `recorded_enum`, the name that a
        binary file stores with it, which is None if there is none.
        """
        if "|" in text:
            return self._new_flags(text, type_, recorded_enum)
        scope, _, name = text.rpartition("::")
        enum = type_.name if isinstance(type_, EnumType) else scope or recorded_enum
        if not enum or not _may_be_enum(type_, recorded_enum):
            return None
        # The redirects, Unreal's list of renames, need the declared names to tell a current one.
        declared = type_.spellings if isinstance(type_, EnumType) else ()
        new = self._redirects.enumerator(enum, name, lambda word: word.lower() in declared) or name
        if scope:
            new = f"{self._redirects.type_path(scope, 'enum') or scope}::{new}"
        return None if new == text else new

    def _new_flags(self, text: str, type_: Type, recorded_enum: str | None) -> str | None:
        """Return enum flags such as "A | B" with the project's renames made, or None if all stay.

        Their enum is known from `type_`, the schema's type for them, or from `recorded_enum`, the
        name that a binary file stores with them, if any. The spacing is kept.
        """
        old_pieces = re.split(r"(\s*\|\s*)", text)  # the separators keep their spaces
        new_pieces = [
            piece if "|" in piece else self._new_enum_value(piece, type_, recorded_enum) or piece
            for piece in old_pieces
        ]
        return None if new_pieces == old_pieces else "".join(new_pieces)

    # Structs

    def _visit_structs(self, group: Group, sample: Struct, spell: Spell) -> None:
        """Plan the renames of some structs' types and members, and then those inside their members.

        `group` is the structs at one path, which all have the members of `sample`. `spell` writes a
        new name in the letter case of the structs around them. A member that has the new name
        already is removed, with a conflict if that would lose a value.
        """
        type_ = self._rename_instanced_type(group, sample)
        # Where the file keeps names exactly as declared, `str` leaves a new one as it is.
        spell = str if keeps_names(sample) else spelling_among(sample.names, type_, spell)
        new_names = self._new_member_names(sample, type_)
        # A binary file names each member's type in a header, its tag, which may need renaming too.
        edit = StructEdit(
            renames={old: spell(new) for old, new in new_names.items()},
            type_paths=self._new_types_in_tags(group),
        )
        for old, new in new_names.items():
            self._report_member_rename(group, old, new_names)
            rival = sample.shape.find(new)
            # In a swap, the member that has the new name is renamed itself.
            if rival is not None and sample.names[rival] not in new_names:
                self._report_lost_values(group, old, new, type_)
                edit.removals.add(sample.names[rival])
        if edit.renames or edit.type_paths:
            self.edits.change(group, edit)

        for key, part in zip(sample.names, group.batch.parts, strict=True):
            if key in edit.removals or key == STRUCT_TYPE:
                continue
            # A renamed member is visited with its new type, and reported under its new name.
            name, declared = type_.child(new_names.get(key, key))
            holder = group.renamed(key, name) if key in new_names else group
            for child in holder.below(part, declared):
                self.visit(child, spell)

    def _rename_instanced_type(self, group: Group, sample: Struct) -> Type:
        """Plan any rename of the type that these structs name, and return their type after it.

        `group` is alike structs, and `sample` one of them, which may name a type like
        /Script/Game.Aim. A chain of redirects, the project's renames, is followed to the first type
        that the schema has, or else to its end. The caller needs the result to look up the renames
        of their members.
        """
        old_path = sample.struct_type
        chain = self._redirects.type_steps(old_path, "struct") if old_path else []
        if not chain:
            return group.type
        # OPEN is what the schema gives for a type that it lacks.
        declared_paths = (path for path in chain if self._schema.instanced(path) is not OPEN)
        new_path = next(declared_paths, chain[-1])
        for paths in group.member(STRUCT_TYPE):
            self._report("renamed", paths, [], f"{old_path} becomes {new_path}")
            for place in paths.places():
                self.edits.replace(place, Scalar(new_path))
        return self._schema.instanced(new_path)

    def _new_member_names(self, record: Struct, type_: Type) -> dict[str, str]:
        """Return the new name of each member of a struct that the project has renamed, by old name.

        `record` is the struct in the file, and `type_` its current type in the schema. The renames
        are Unreal's redirects. Raise an error for one that leads into a nested struct, since that
        takes a --move.
        """
        # A redirect names a member with its struct, so these are the struct's name and its bases'.
        owners = self._owner_names(record, type_)

        def is_declared(name: str) -> bool:
            """Return whether the schema gives the struct being renamed a member of this name.

            The lookup of the project's renames needs this to tell a current name from an outdated
            one.
            """
            member = type_.member(name)
            return bool(member and member.name)

        new_names = {}
        for key in record.names:
            new = self._redirects.member(owners, key, is_declared)
            is_unknown = type_.name and not is_declared(key)
            # In NewName="Motion.Max", Motion should be the struct's own type and not its member.
            new_owner = self._redirects.new_owner(owners, key) if is_unknown else ""
            if is_declared(new_owner) and f"f{new_owner}".lower() not in map(str.lower, owners):
                cause = NESTED_PATH_MESSAGE.format(f"the redirect of {key} to {new_owner}")
                raise MbsnapError(cause, self._snapshot.file)
            if new and new.lower() != key.lower():
                new_names[key], _ = type_.child(new)
        return new_names

    def _owner_names(self, record: Struct, type_: Type) -> tuple[str, ...]:
        """Return the C++ names of a struct and its bases, to look up its members' renames by.

        They come from `type_`, its type in the schema, or else from the type that the file records
        for `record`, the struct itself. With neither there are none. A redirect, one of the
        project's renames, names a member together with its struct.
        """
        if isinstance(type_, StructType) and type_.name:
            return type_.name, *type_.bases
        recorded = record.struct_type or record.codec.type.struct_name
        if not recorded:
            return ()
        # The recorded type may have been renamed itself. Its path lacks the F of the C++ name.
        return (f"F{short_type_name(self._redirects.type_path(recorded) or recorded)}",)

    def _report_member_rename(self, group: Group, old: str, new_names: dict[str, str]) -> None:
        """Tell the user that the member `old` is renamed in the alike structs of `group`.

        `new_names` has all their renames, by old name. If an earlier member gets the same new name,
        a conflict is reported instead, since one of the two values would be lost.
        """
        new = new_names[old]
        first_claimant = next(key for key, name in new_names.items() if name.lower() == new.lower())
        if first_claimant == old:
            self._report("renamed", group, [member_step(new)], f"takes over the value of {old}")
        else:
            message = f"{old} and another old name both become {new}; remove the wrong one"
            self._report("redirect-conflict", group, [member_step(new)], message)

    def _report_lost_values(self, group: Group, old: str, new: str, type_: Type) -> None:
        """Report a conflict for each struct in which renaming `old` to `new` would lose a value.

        The structs in `group`, whose type in the schema is `type_`, have members of both names. The
        rename overwrites the one called `new`, which is harmless if that is at its default or equal
        to `old`. A conflict is an error, so `migrate` then leaves the file as it is.
        """
        member = type_.member(new)
        _, member_type = type_.child(new)
        defaults = [member.default_value] if member and member.default is not UNKNOWN else []
        for row, struct in enumerate(group.batch):
            assert isinstance(struct, Struct)
            kept, overwritten = struct.get(old) or Scalar(None), struct.get(new) or Scalar(None)
            is_spare = any(
                same(overwritten, harmless, member_type, self._snapshot, self._snapshot)
                for harmless in [*defaults, kept]
            )
            if not is_spare:
                holdings = f"{old} holds {brief(kept)} and {new} holds {brief(overwritten)}"
                message = f"{holdings}; remove the wrong one"
                self._report("redirect-conflict", group, [member_step(new)], message, [row])

    def _new_types_in_tags(self, group: Group) -> Mapping[str, str]:
        """Return the new path of each renamed struct or enum type of these structs' members.

        A binary file names a member's type in its tag, the header before it, which must follow the
        project's renames too. `group` is the alike structs at one path, and the result's keys are
        the old names. Each rename is reported the first time that it occurs in the file.
        """
        new_paths = {}
        for name, package in self._types_in_tags(group):
            new_path = self._redirects.type_path(f"{package}.{name}" if package else name)
            if not new_path:
                continue
            new_paths[name] = new_path
            if name not in self._reported_types:
                self._reported_types.add(name)
                message = f"the type {name} becomes {new_path}"
                self.counted.add("renamed", self._snapshot.root.group, [], message)
        return new_paths

    def _types_in_tags(self, group: Group) -> list[tuple[str, str]]:
        """Return the name and package of each struct and enum type of these structs' members.

        A binary file stores those in a tag, a header before each member, where a migration must
        rename them if the project has. `group` is the alike structs at one path. Other formats give
        an empty list.
        """
        source = group.sample.codec.source
        if not (source.records_types and self.edits.lies_in_file(group.sample)):
            return []
        # One struct speaks for all, except in the older binary format. There an array names its
        # items' type in a tag of its own, which can differ unless the structs have one byte layout.
        are_alike = group.batch.is_uniform or not source.has_inner_tags
        structs = [group.sample] if are_alike else group.batch
        type_names = editor_of(source).type_names
        return list(dict.fromkeys(named for struct in structs for named in type_names(struct)))


def _recorded_enum(value: Value) -> str | None:
    """Return the name of the enum that a binary file stores with a value, or None if it is no enum.

    The project's renames of its values can be found by that name, even without a schema. The name
    is empty in a container of the older binary format, which leaves it out.
    """
    if value.codec.form != "enum":
        return None
    parameters = value.codec.type.children
    return parameters[0].name if parameters else ""


def _may_be_enum(type_: Type, recorded_enum: str | None) -> bool:
    """Return whether a string may be an enum's value, so that a project's enum renames apply.

    It may if `type_`, its type in the schema, is an enum or is `OPEN` for undeclared. It also may
    if a binary file stores it as one, in which case `recorded_enum` is not None.
    """
    return isinstance(type_, EnumType) or recorded_enum is not None or type_ is OPEN
