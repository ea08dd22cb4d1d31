"""Gives each absent member its known default."""

from functools import lru_cache
from typing import Any

from mbsnap.errors import near_names
from mbsnap.formats.edits import Insert
from mbsnap.formats.values import STRUCT_TYPE
from mbsnap.migration import wire
from mbsnap.migration.naming import Spell, spelling_among
from mbsnap.migration.walk import Planner, Spot
from mbsnap.schema.describe import brief
from mbsnap.schema.model import Member, Struct, Type
from mbsnap.schema.spelling import member_of, mismatch


class Filler(Planner):
    spell: Spell = str
    sparse = False

    def visit(self, value: Any, type_: Type, spot: Spot) -> None:
        binary = self.snapshot.format == "tagged"
        if type(type_) is Type and not self.schema.file:
            return  # only a user's schema has types for what lies below an untyped value
        value, type_ = self.resolved(value, type_)
        outer = self.spell, self.sparse
        # The engine leaves out an instanced struct's defaults, but writes a list's items whole.
        self.sparse = isinstance(value, dict) and (self.sparse or (binary and STRUCT_TYPE in value))
        if isinstance(type_, Struct) and id(value) in self.layouts and not self.sparse:
            if not binary and type_.name:
                self.spell = spelling_among(tuple(value), type_, self.spell)
            self.fill(value, type_, spot, binary)
        self.descend(value, type_, spot)
        self.spell, self.sparse = outer

    def fill(self, value: dict[str, Any], struct: Struct, spot: Spot, binary: bool) -> None:
        keys = tuple(value)
        for member, insert, message in _inserts(keys, struct, self.spell, binary):
            self.edits.of(value).inserts.append(insert)
            self.note("filled", spot.member(member.name), message)
        for key, message in _possible_renames(keys, struct):
            self.note("possible-rename", spot.member(key), message)


@lru_cache(maxsize=1024)
def _inserts(
    keys: tuple[str, ...], struct: Struct, spell: Spell, binary: bool
) -> list[tuple[Member, Insert, str]]:
    """Each goes after the nearest member declared before it that the record has."""
    absent, present = mismatch(keys, struct)[0], {member_of(struct, key): key for key in keys}
    inserts, after = [], STRUCT_TYPE if STRUCT_TYPE in keys else None
    for member in struct.members.values():
        after = present.get(member, after)
        if member in absent and member.is_defaulted:
            value = wire.value(member.default, member.type, spell, binary)
            insert = Insert(spell(member.name), value, wire.node(member.type), after)
            inserts.append(
                (member, insert, f"gets its default, {brief(member.default, member.type)}")
            )
    return inserts


@lru_cache(maxsize=1024)
def _possible_renames(keys: tuple[str, ...], struct: Struct) -> list[tuple[str, str]]:
    absent, unknown = mismatch(keys, struct)
    names, found = [member.name for member in absent], []
    for key in unknown:
        overlapping = [name for name in names if len(key) > 3 and key.lower() in name.lower()]
        for name in (near_names(key, names) or overlapping)[:1]:
            from mbsnap.schema.redirects import redirect_line

            old = key if key[1:2].isupper() and key[0] == "b" else key[0].upper() + key[1:]
            line = redirect_line(struct.name, old, name, struct.package)
            found.append(
                (key, f"may be the old name of {name}; if so, pass --redirects with {line}")
            )
    return found
