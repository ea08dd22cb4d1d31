"""The last step of a migration, which needs no word from the user.

It gives each absent member its known default, and each number its declared type. Where the file may
mean something else than it seems to, it reports an error instead.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import NOT_EDITABLE, Edits
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.file_spelling import FileSpelling
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.other_types import explain_other_members
from mbsnap.migration.retype import retype
from mbsnap.migration.stranded_values import StrandedValues
from mbsnap.schema.deltas import as_delta, as_saved
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Member, ScalarType, StructType, Type, mismatch
from mbsnap.values.describe import brief
from mbsnap.values.model import Struct
from mbsnap.values.naming import Spell, keeps_names, preceding, spelling_among
from mbsnap.values.paths import member_step, printed
from mbsnap.values.places import Group
from mbsnap.values.wire_types import as_written

if TYPE_CHECKING:
    from mbsnap.schema.redirects import Redirects


class Filler:
    def __init__(self, snapshot: Snapshot, redirects: "Redirects | None") -> None:
        self.snapshot, self.schema, self.redirects = snapshot, snapshot.schema, redirects
        self.edits, self.counted = Edits(snapshot.document), CountedFindings(snapshot.file)
        self.spelling = FileSpelling(snapshot.root.group)
        self.stranded = StrandedValues()
        self.is_complete = True  # unless a retyped map holds structs, which wait for another pass
        self.visit(snapshot.root.group, str)
        self.stranded.report(self.counted)

    def findings(self) -> list[Finding]:
        return self.counted.findings()

    def visit(self, group: Group, spell: Spell) -> None:
        declared, sample, struct = group.declared, group.sample, group.type
        if self.redirects:
            from mbsnap.migration.reused_names import report_reused_names

            report_reused_names(group, self.redirects, self.counted)
        # Only a user's schema has types for what lies below an untyped value.
        if isinstance(declared, ScalarType) or (type(declared) is Type and not self.schema.file):
            return
        if isinstance(sample, Struct) and isinstance(struct, StructType):
            if keeps_names(sample):
                spell = str
            elif struct.name:
                spell = spelling_among(sample.names, struct, spell)
            self.stranded.note(group, sample, struct)
            if message := explain_other_members(sample, struct):
                self.counted.add("schema", group, [], message)
            elif not group.is_sparse:
                self.fill(group, sample, struct, spell)
        may_retype = self.may_retype_members(group)
        for child in group.children():
            if may_retype and retype(self.edits, self.counted, child):
                self.is_complete &= not _holds_tagged_structs(child.declared)
            else:
                self.visit(child, spell)

    def may_retype_members(self, group: Group) -> bool:
        """The built-in types are our reading of a manual, and no reason to rewrite a number."""
        sample = group.sample
        return (
            isinstance(sample, Struct)
            and sample.codec.source.records_types
            and group.type.name in self.schema.own
            and self.edits.can_edit(sample)
        )

    def fill(self, group: Group, sample: Struct, struct: StructType, spell: Spell) -> None:
        is_binary = sample.codec.source.records_types
        inserts = []
        for member, insert in _inserts(sample.names, struct, spell, is_binary).items():
            step = member_step(member.name)
            if not self.edits.can_edit(sample):
                place = printed((*group.paths([0])[0], step))
                raise MbsnapError(f"this absent member {NOT_EDITABLE}", self.snapshot.file, place)
            message = f"gets its default, {brief(member.default_value, member.type)}"
            self.counted.add("filled", group, [step], message)
            if _has_class_defaults(group):
                value = as_delta(insert.value, as_saved(struct).child(member.name)[1], self.schema)
            else:
                value = self.spelling.respelled(insert.value, member.type, holder=sample)
            inserts.append(insert._replace(value=value))
        if inserts:
            self.edits.change(group, StructEdit(inserts))


def _holds_tagged_structs(container: Type) -> bool:
    parts = container.key_type, container.item_type
    return any(isinstance(part, StructType) and not part.native for part in parts)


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
