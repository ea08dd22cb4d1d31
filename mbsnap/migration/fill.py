"""Gives each absent member its known default."""

from collections.abc import Iterator
from functools import lru_cache

from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.errors import MbsnapError, near_names
from mbsnap.findings import Finding
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.naming import Spell, spelling_among
from mbsnap.schema.wire import as_written
from mbsnap.snapshot import Snapshot
from mbsnap.tally import Tally
from mbsnap.values.declared import Member, ScalarType, StructType, Type, mismatch
from mbsnap.values.describe import brief
from mbsnap.values.model import Struct
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import member_step, printed
from mbsnap.values.places import Group


def plan_defaults(snapshot: Snapshot) -> tuple[Edits, list[Finding]]:
    edits, tally, binary = (
        Edits(snapshot.document),
        Tally(snapshot.file),
        snapshot.format == "tagged",
    )

    def visit(group: Group, spell: Spell) -> None:
        declared, sample, struct = group.declared, group.sample, group.type
        # Only a user's schema has types for what lies below an untyped value.
        if isinstance(declared, ScalarType) or (
            type(declared) is Type and not snapshot.schema.file
        ):
            return
        if isinstance(sample, Struct) and isinstance(struct, StructType) and not group.is_sparse:
            if struct.name and not binary:
                spell = spelling_among(sample.names, struct, spell)
            fill(group, sample.names, struct, spell)
        for child in group.children():
            visit(child, spell)

    def fill(group: Group, names: tuple[str, ...], struct: StructType, spell: Spell) -> None:
        inserts = _inserts(names, struct, spell, binary)
        for member in inserts:
            step = member_step(member.name)
            if not edits.can_edit(group.sample):
                place = printed((*group.paths([0])[0], step))
                raise MbsnapError(f"this absent member {NOT_EDITABLE}", snapshot.file, place)
            message = f"gets its default, {brief(member.default_value, member.type)}"
            tally.add("filled", group, [step], message)
        if inserts:
            edits.change(group, StructEdit(list(inserts.values())))
        for name, message in _possible_renames(names, struct):
            tally.add("possible-rename", group, [member_step(name)], message)

    visit(snapshot.root.group, str)
    return edits, tally.findings()


@lru_cache(maxsize=1024)
def _inserts(
    names: tuple[str, ...], struct: StructType, spell: Spell, binary: bool
) -> dict[Member, Insert]:
    """Each goes after the nearest member declared before it that the record has."""
    absent, present = mismatch(names, struct)[0], {struct.member(name): name for name in names}
    inserts, after = {}, STRUCT_TYPE if STRUCT_TYPE in names else None
    for member in struct.members.values():
        after = present.get(member, after)
        if member in absent and member.is_defaulted:
            value = as_written(member.default_value, member.type, spell, binary)
            inserts[member] = Insert(spell(member.name), value, after)
    return inserts


def _possible_renames(names: tuple[str, ...], struct: StructType) -> Iterator[tuple[str, str]]:
    absent, unknown = mismatch(names, struct)
    lacking = [member.name for member in absent]
    for key in unknown:
        overlapping = [name for name in lacking if len(key) > 3 and key.lower() in name.lower()]
        for name in (near_names(key, lacking) or overlapping)[:1]:
            from mbsnap.schema.redirects import redirect_line

            old = key if key[1:2].isupper() and key[0] == "b" else key[0].upper() + key[1:]
            line = redirect_line(struct.name, old, name, struct.package)
            yield key, f"may be the old name of {name}; if so, pass --redirects with {line}"
