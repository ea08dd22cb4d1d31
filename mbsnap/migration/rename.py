"""Applies CoreRedirects: renamed members, types and enum values."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from mbsnap.comparison.comparer import same
from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import StructEdit
from mbsnap.schema.redirects import NESTED, Redirects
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


def plan_renames(snapshot: Snapshot, redirects: Redirects) -> tuple[Edits, list[Finding]]:
    renamer = _Renamer(snapshot, redirects)
    renamer.visit(snapshot.root.group, str)
    return renamer.edits, renamer.counted.findings()


def _recorded_enum(value: Value) -> str | None:
    """Its name, which a legacy container leaves empty."""
    wire = value.codec.type
    return "".join(one.name for one in wire.children[:1]) if value.codec.form == "enum" else None


def _may_be_enum(type_: Type, recorded: str | None) -> bool:
    return isinstance(type_, EnumType) or recorded is not None or type_ is OPEN


class _Renamer:
    def __init__(self, snapshot: Snapshot, redirects: Redirects) -> None:
        self.snapshot, self.schema, self.redirects = snapshot, snapshot.schema, redirects
        self.edits, self.counted = Edits(snapshot.document), CountedFindings(snapshot.file)
        self.type_paths: dict[str, str] = {}  # the new ones, by the name that tags give

    def visit(self, group: Group, spell: Spell) -> None:
        sample = group.sample
        if isinstance(sample, Struct):
            self.struct(group, sample, spell)
            return
        if text_of(sample) is not None and not (group.part.is_key and not sample.end):
            self.enumerators(group)
        elif isinstance(sample, Map):
            self.keys(group)
        for child in group.children():
            self.visit(child, spell)

    def note(
        self,
        rule: str,
        group: Group,
        below: Sequence[Step],
        message: str,
        rows: Sequence[int] | None = None,
    ) -> None:
        holder = group.sample
        if not self.edits.can_edit(holder):
            cause = f"a redirect applies here ({message}), but the value {NOT_EDITABLE}"
            path = group.paths([rows[0] if rows else 0])[0]
            raise MbsnapError(cause, self.snapshot.file, printed((*path, *below)))
        self.counted.add(rule, group, below, message, rows)

    def enumerators(self, group: Group) -> None:
        recorded, by_text = _recorded_enum(group.sample), defaultdict(list)
        if not _may_be_enum(group.type, recorded):
            return
        for row, text in enumerate(group.batch.scalars()):
            by_text[str(text)].append(row)
        for text, rows in by_text.items():
            is_tag = is_type_path(text) and group.sample.codec.form not in TEXT_FORMS
            new = (
                self.redirects.type_path(text, "struct")
                if is_tag
                else self.enumerator(text, group.type, recorded)
            )
            if new:
                self.note("renamed", group, [], f"{text} becomes {new}", rows)
                for row in rows:
                    self.edits.replace(Place(group, row), Scalar(new))

    def enumerator(self, text: str, type_: Type, recorded: str | None = None) -> str | None:
        if "|" in text:  # a flags enum's
            old = re.split(r"(\s*\|\s*)", text)
            flags = [
                flag if "|" in flag else self.enumerator(flag, type_, recorded) or flag
                for flag in old
            ]
            return None if flags == old else "".join(flags)
        scope, _, name = text.rpartition("::")
        enum = type_.name if isinstance(type_, EnumType) else scope or recorded
        if not enum or not _may_be_enum(type_, recorded):
            return None
        declared = type_.spellings if isinstance(type_, EnumType) else ()
        name = self.redirects.enumerator(enum, name, lambda one: one.lower() in declared) or name
        new = f"{self.redirects.type_path(scope, 'enum') or scope}::{name}" if scope else name
        return None if new == text else new

    def keys(self, group: Group) -> None:
        """Two must not become one. Only those of a JSON object are not values, to be visited."""
        for place in group.places():
            written, renames = place.as_found, {}
            taken: dict[str, tuple[str, str | None]] = {}
            for key in place.value.columns[0]:
                if (old := text_of(key)) is None:
                    continue
                new = self.enumerator(old, group.type.key_type, _recorded_enum(key))
                rival, was_renamed = taken.setdefault(short_name(new or old).lower(), (old, new))
                if rival != old and (new or was_renamed):
                    message = f"the keys {rival} and {old} both become {new or old}; remove one"
                    self.counted.add("redirect-conflict", group, [], message, [place.row])
                elif new and isinstance(written, Struct):
                    self.counted.add("renamed", group, [], f"{old} becomes {new}", [place.row])
                    renames[old] = standardize(new) if old[:1].islower() else new
            if renames and isinstance(written, Struct):
                self.edits.edit_of(place, StructEdit, written).renames |= renames

    def struct(self, group: Group, sample: Struct, spell: Spell) -> None:
        type_ = self.current_type(group, sample)
        spell = str if keeps_names(sample) else spelling_among(sample.names, type_, spell)
        names = self.new_names(sample, type_)
        renames = {old: spell(new) for old, new in names.items()}
        edit = StructEdit(renames=renames, type_paths=self.tag_types(group))
        for old, new in names.items():
            rivals = [key for key in names if names[key].lower() == new.lower()]
            if rivals[0] != old:
                message = f"{old} and another old name both become {new}; remove the wrong one"
                self.note("redirect-conflict", group, [member_step(new)], message)
            else:
                self.note("renamed", group, [member_step(new)], f"takes over the value of {old}")
            rival = sample.shape.find(new)
            if rival is not None and sample.names[rival] not in names:  # as in a swap
                self.require_spare(group, old, new, type_)
                edit.removals.add(sample.names[rival])
        if edit.renames or edit.type_paths:
            self.edits.change(group, edit)
        for key, part in zip(sample.names, group.batch.parts, strict=True):
            if key not in edit.removals and key != STRUCT_TYPE:
                name, declared = type_.child(names.get(key, key))
                holder = group.renamed(key, name) if key in names else group
                for child in holder.below(part, declared):
                    self.visit(child, spell)

    def current_type(self, group: Group, sample: Struct) -> Type:
        """With an instanced struct's path redirected."""
        path = sample.struct_type
        if not (path and (steps := self.redirects.type_steps(path, "struct"))):
            return group.type
        new = next((one for one in steps if self.schema.instanced(one) is not OPEN), steps[-1])
        for paths in group.member(STRUCT_TYPE):
            self.note("renamed", paths, [], f"{path} becomes {new}")
            for place in paths.places():
                self.edits.replace(place, Scalar(new))
        return self.schema.instanced(new)

    def new_names(self, sample: Struct, type_: Type) -> dict[str, str]:
        owners = (type_.name, *type_.bases) if isinstance(type_, StructType) and type_.name else ()
        if not owners and (recorded := sample.struct_type or sample.codec.type.struct_name):
            owners = (f"F{short_type_name(self.redirects.type_path(recorded) or recorded)}",)

        def declares(name: str) -> bool:
            return bool((member := type_.member(name)) and member.name)

        names = {}
        for key in sample.names:
            new = self.redirects.member(owners, key, declares)
            owner = "" if declares(key) or not type_.name else self.redirects.new_owner(owners, key)
            if declares(owner) and f"f{owner}".lower() not in map(str.lower, owners):
                raise MbsnapError(
                    NESTED.format(f"the redirect of {key} to {owner}"), self.snapshot.file
                )
            if new and new.lower() != key.lower():
                names[key] = type_.child(new)[0]
        return names

    def require_spare(self, group: Group, old: str, new: str, type_: Type) -> None:
        """Where both names are present, the new one must be at its default or equal to the old."""
        member, member_type = type_.member(new), type_.child(new)[1]
        defaults = [member.default_value] if member and member.default is not UNKNOWN else []
        for row, struct in enumerate(group.batch):
            assert isinstance(struct, Struct)
            kept, rival = struct.get(old) or Scalar(None), struct.get(new) or Scalar(None)
            if not any(
                same(rival, one, member_type, self.snapshot, self.snapshot)
                for one in [*defaults, kept]
            ):
                holdings = f"{old} holds {brief(kept)} and {new} holds {brief(rival)}"
                message = f"{holdings}; remove the wrong one"
                self.note("redirect-conflict", group, [member_step(new)], message, [row])

    def tag_types(self, group: Group) -> Mapping[str, str]:
        """The new paths of the structs and enums that the group's tags name."""
        source = group.sample.codec.source
        if not (source.records_types and self.edits.lies_in_file(group.sample)):
            return {}
        # Only a legacy container's inner tag can differ between structs of one shape.
        is_alike = group.batch.is_uniform or not source.has_inner_tags
        structs = [group.sample] if is_alike else group.batch
        paths, type_names = {}, editor_of(source).type_names
        for name, package in dict.fromkeys(one for struct in structs for one in type_names(struct)):
            if new := self.redirects.type_path(f"{package}.{name}" if package else name):
                if name not in self.type_paths:
                    self.counted.add(
                        "renamed", self.snapshot.root.group, [], f"the type {name} becomes {new}"
                    )
                paths[name] = self.type_paths[name] = new
        return paths
