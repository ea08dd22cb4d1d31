"""Applies CoreRedirects: renamed members, types and enum values."""

from typing import Any

from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.walk import Comparer
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.edits import Edits
from mbsnap.formats.values import STRUCT_TYPE, Enumerator, Pairs, Record
from mbsnap.migration.naming import Spell, spelling_among, standardize
from mbsnap.migration.walk import NOT_EDITABLE, Planner, Spot
from mbsnap.schema import spelling
from mbsnap.schema.canonical import child, resolve
from mbsnap.schema.describe import brief
from mbsnap.schema.model import OPEN, UNKNOWN, Enum, Map, Optional, Struct, Type
from mbsnap.schema.redirects import Redirects
from mbsnap.snapshot import Snapshot


class Renamer(Planner):
    spell: Spell = str
    read_only = False  # inside a value that has no spans

    def __init__(self, snapshot: Snapshot, redirects: Redirects) -> None:
        super().__init__(snapshot)
        self.redirects = redirects
        self.same = Comparer(snapshot, snapshot, Comparison()).same

    def plan(self) -> tuple[Edits, list[Finding]]:
        document = self.snapshot.document
        assert document.spans
        for name, _, _ in document.spans.type_names:
            package = document.style.packages.get(name)
            new = self.redirects.type_path(f"{package}.{name}" if package else name)
            if new and name not in self.edits.type_paths:
                self.edits.type_paths[name] = new
                self.note("renamed", Spot(), f"the type {name} becomes {new}")
        return super().plan()

    def visit(self, value: Any, type_: Type, spot: Spot) -> None:
        if isinstance(type_, Optional):
            type_ = type_.item
        inner = (
            resolve(value, type_, self.schema)[0] if isinstance(value, str | bytes | list) else None
        )
        if isinstance(inner, dict):
            was, self.read_only = self.read_only, True
            self.visit(inner, type_, spot)
            self.read_only = was
        elif isinstance(value, str):
            if self.is_visited(value) and (new := self.enumerator(value, type_, spot)):
                self.edits.strings[id(value)] = new
        elif isinstance(type_, Map) and not spelling.split_removed(value)[1]:
            self.entries(value, type_, spot)
        else:
            value, type_ = self.resolved(value, type_)
            if isinstance(value, dict) and self.is_visited(value):
                self.record(value, type_, spot)
            else:
                self.descend(value, type_, spot)

    def is_visited(self, value: Any) -> bool:
        return self.read_only or id(value) in self.layouts

    def note(self, rule: str, spot: Spot, message: str) -> None:
        if self.read_only:
            cause = f"a redirect applies here ({message}), but the value {NOT_EDITABLE}"
            raise MbsnapError(cause, self.snapshot.file, spot.path())
        super().note(rule, spot, message)

    def entries(self, value: Any, type_: Map, spot: Spot) -> None:
        self.descend(Pairs(spelling.entries(value) or ()), type_, spot)
        for key in value if isinstance(value, dict) else ():
            if (new := self.enumerator(key, type_.key, spot)) and spelling.key_of(value, new):
                self.note("redirect-conflict", spot, f"{key} becomes {new}, which is a key already")
            elif new:
                self.edits.of(value).renames[key] = standardize(new) if key[:1].islower() else new

    def enumerator(self, value: str, type_: Type, spot: Spot) -> str | None:
        scope, _, name = value.rpartition("::")
        enum = type_.name if isinstance(type_, Enum) else scope
        if not enum or not (isinstance(type_, Enum) or type(value) is Enumerator or type_ is OPEN):
            return None
        declared = isinstance(type_, Enum) and name.lower() in type_.spellings
        name = (None if declared else self.redirects.enumerator(enum, name)) or name
        new = f"{self.redirects.type_path(scope, 'enum') or scope}::{name}" if scope else name
        if new == value:
            return None
        self.note("renamed", spot, f"{value} becomes {new}")
        return new

    def record(self, value: dict[str, Any], type_: Type, spot: Spot) -> None:
        owners = (type_.name, *type_.bases) if isinstance(type_, Struct) and type_.name else ()
        path = value.get(STRUCT_TYPE)
        if isinstance(path, str) and (new_path := self.redirects.type_path(path, "struct")):
            self.edits.strings[id(path)] = new_path
            self.note("renamed", spot.member(STRUCT_TYPE), f"{path} becomes {new_path}")
            path, type_ = new_path, self.schema.instanced(new_path)
            owners = (type_.name, *type_.bases) if isinstance(type_, Struct) else ()
        if not owners and (recorded := path or (type(value) is Record and value.name)):
            current = self.redirects.type_path(str(recorded)) or str(recorded)
            owners = (f"F{current.rpartition('.')[2]}",)
        outer, struct = self.spell, type_ if isinstance(type_, Struct) else None
        if self.snapshot.format != "tagged":
            self.spell = spelling_among(tuple(value), struct, outer)
        names = {key: self.rename(value, key, type_, owners, spot) for key in value}
        removed = self.edits.of(value).removals if id(value) in self.edits.objects else ()
        for key, item in value.items():
            if key not in removed:
                name, member_type = child(type_, names[key])
                self.visit(item, member_type, spot.member(name))
        self.spell = outer

    def rename(
        self, value: dict[str, Any], key: str, type_: Type, owners: tuple[str, ...], spot: Spot
    ) -> str:
        """The member's current name. One that the schema still declares is never redirected."""
        declared = spelling.member_of(type_, key)
        new = None if declared and declared.name else self.redirects.member(owners, key)
        if new is None or new.lower() == key.lower():
            return key
        member, rival = spelling.member_of(type_, new), spelling.key_of(value, new)
        name, member_type = child(type_, new)
        edit, default = self.edits.of(value), member.default if member else UNKNOWN
        conflict = ""
        if new.lower() in map(str.lower, edit.renames.values()):
            conflict = f"{key} and another old name both become {name}"
        elif rival is not None:
            spare = default is not UNKNOWN and self.same(value[rival], default, member_type)
            if spare or self.same(value[rival], value[key], member_type):
                edit.removals.add(rival)
            else:
                conflict = (
                    f"{key} holds {brief(value[key])} and {rival} holds {brief(value[rival])}"
                )
        if conflict:
            self.note("redirect-conflict", spot.member(name), f"{conflict}; remove the wrong one")
        else:
            edit.renames[key] = self.spell(name)
            self.note("renamed", spot.member(name), f"takes over the value of {key}")
        return new
