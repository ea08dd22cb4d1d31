"""Gives each absent member its known default, and each number its declared type."""

from collections.abc import Iterator
from functools import lru_cache

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.errors import MbsnapError, near_names
from mbsnap.findings import Finding
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.stranded_values import StrandedValues
from mbsnap.schema.deltas import as_delta, as_saved
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import Part
from mbsnap.values.declared import Member, ScalarType, StructType, Type, mismatch
from mbsnap.values.describe import brief
from mbsnap.values.model import Struct
from mbsnap.values.naming import Spell, keeps_names, preceding, spelling_among
from mbsnap.values.paths import member_step, printed
from mbsnap.values.places import Group
from mbsnap.values.wire_types import as_written


class Filler:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.schema = snapshot, snapshot.schema
        self.edits, self.counted = Edits(snapshot.document), CountedFindings(snapshot.file)
        self.stranded = StrandedValues()
        self.is_complete = True  # unless a retyped map holds structs, which wait for another pass
        self.visit(snapshot.root.group, str)

    def findings(self) -> list[Finding]:
        for group, name, message in self.stranded.possible_moves():
            self.counted.add("possible-move", group, [member_step(name)], message)
        return self.counted.findings()

    def visit(self, group: Group, spell: Spell) -> None:
        declared, sample, struct = group.declared, group.sample, group.type
        # Only a user's schema has types for what lies below an untyped value.
        if isinstance(declared, ScalarType) or (type(declared) is Type and not self.schema.file):
            return
        is_binary = sample.codec.source.records_types
        if isinstance(sample, Struct) and isinstance(struct, StructType):
            if keeps_names(sample):
                spell = str
            elif struct.name:
                spell = spelling_among(sample.names, struct, spell)
            self.stranded.note(group, sample, struct)
            if not group.is_sparse:
                self.fill(group, sample.names, struct, spell, is_binary)
        # The built-in types are our reading of a manual, and no reason to rewrite a number.
        may_retype = is_binary and struct.name in self.schema.own and self.edits.can_edit(sample)
        for part in group.batch.parts:
            if not (may_retype and isinstance(sample, Struct) and self.retype(group, sample, part)):
                for child in group.below(part):
                    self.visit(child, spell)

    def retype(self, group: Group, sample: Struct, part: Part) -> bool:
        from mbsnap.migration.retype import retype

        declared = group.type.child(sample.names[part.position(0)])[1]
        if is_retyped := retype(self.edits, self.counted, group, part, declared):
            self.is_complete &= not any(
                isinstance(one, StructType) for one in (declared.key_type, declared.item_type)
            )
        return is_retyped

    def fill(
        self, group: Group, names: tuple[str, ...], struct: StructType, spell: Spell, binary: bool
    ) -> None:
        inserts = _inserts(names, struct, spell, binary)
        for member in inserts:
            step = member_step(member.name)
            if not self.edits.can_edit(group.sample):
                place = printed((*group.paths([0])[0], step))
                raise MbsnapError(f"this absent member {NOT_EDITABLE}", self.snapshot.file, place)
            message = f"gets its default, {brief(member.default_value, member.type)}"
            self.counted.add("filled", group, [step], message)
        if inserts:
            made = list(inserts.values())
            if _has_class_defaults(group):
                types = (as_saved(struct).child(member.name)[1] for member in inserts)
                made = [
                    one._replace(value=as_delta(one.value, type_, self.schema))
                    for one, type_ in zip(made, types, strict=True)
                ]
            self.edits.change(group, StructEdit(made))
        for name, message in _possible_renames(names, struct):
            self.counted.add("possible-rename", group, [member_step(name)], message)


def _has_class_defaults(group: Group) -> bool:
    """Whether it is a save's root, or lies in that through plain structs alone."""
    return all(
        one.sample.codec.source.is_save and type(one.sample) is Struct for one in group.lineage()
    )


@lru_cache(maxsize=1024)
def _inserts(
    names: tuple[str, ...], struct: StructType, spell: Spell, binary: bool
) -> dict[Member, Insert]:
    return {
        member: Insert(
            spell(member.name),
            as_written(member.default_value, member.type, spell, binary),
            preceding(names, struct, member.name),
        )
        for member in mismatch(names, struct)[0]
        if member.is_defaulted
    }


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
