"""Rewrites the numbers of a binary file whose declared type has changed.

Once `float Speed` has become `double Speed`:

    before  Speed: FloatProperty 1.5
    after   Speed: DoubleProperty 1.5

That includes the numbers in containers, and in the engine's structs that come in several widths,
such as FVector and FVector3f. No value may change on the way: 1.5 cannot become an int32.
"""

from collections.abc import Callable

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import Edits
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.numbers import insert_numbers
from mbsnap.migration.other_types import explain_other_tag
from mbsnap.migration.widths import Inexact, converted, exactly, is_number, with_declared_widths
from mbsnap.values.declared import StructType
from mbsnap.values.model import Scalar, Value
from mbsnap.values.places import Group
from mbsnap.values.wire import CONTAINERS, WireType, label
from mbsnap.values.wire_types import wire_type


def retype(edits: Edits, counted: CountedFindings, member: Group) -> bool:
    """Plan the declared type for one member of some binary structs, or report why it cannot be.

    Return False if it has that type already, so that there is nothing to plan or report.
    """
    holder = member.parent
    assert holder
    old_type = _recorded_type(member)
    new_type = with_declared_widths(old_type, wire_type(member.declared))
    is_from_header = isinstance(holder.type, StructType) and holder.type.is_generated
    contradiction = explain_other_tag(new_type, member.declared) if is_from_header else None
    if new_type == old_type and not contradiction:
        return False

    step, holder_rows = member.pattern[-1], list(member.owners(range(len(member))))
    if contradiction:
        counted.add("schema", holder, [step], contradiction, holder_rows)
        return True

    def report_inexact(holder_row: int, error: Inexact) -> None:
        """Report that the member of the struct in this row does not fit the new type."""
        message = f"it is now {label(new_type)}, which cannot hold {error} exactly"
        counted.add("schema", holder, [step], message, [holder_row])

    _rewrite_values(edits, member, holder_rows, new_type, report_inexact)
    message = f"{label(old_type)} becomes {label(new_type)}"
    counted.add("retyped", holder, [step], message, holder_rows)
    return True


def _rewrite_values(
    edits: Edits,
    member: Group,
    holder_rows: list[int],
    new_type: WireType,
    report_inexact: Callable[[int, Inexact], None],
) -> None:
    """Plan to write each value of a member again as `new_type`, and report those that cannot be.

    `holder_rows` has the row of each value's struct, which is what `report_inexact` is given.
    """
    holder, name = member.parent, member.key
    assert holder and name
    source = holder.sample.codec.source

    def replacement(value: Value) -> Insert:
        """Return the member with its new value, to stand where the removed one was."""
        return Insert(name, value, after=name)

    # Plain numbers are taken as a column, and share one edit. Any other value needs its own.
    are_numbers = is_number(new_type) and isinstance(member.sample, Scalar)
    values = member.batch.scalars() if are_numbers else member.batch
    numbers = {}
    for row, value in zip(holder_rows, values, strict=True):
        try:
            if isinstance(value, Value):
                insert = replacement(converted(value, new_type, member.declared, source))
                edits.change(holder, StructEdit([insert], removals={name}), [row])
            else:
                numbers[row] = exactly(value, new_type)
        except Inexact as error:
            report_inexact(row, error)
    if numbers:
        codec = editor_of(source).number_codec(source, new_type)
        insert_numbers(edits, holder, numbers, codec, replacement, removals={name})


def _recorded_type(member: Group) -> WireType:
    """Return the type in a binary member's tag, with any struct names that a legacy tag omits."""
    assert member.parent
    slots, position = member.parent.sample.columns[0], member.position(0)
    has_slot = slots.ends[position] != 0
    tagged = slots.codecs[position].type if has_slot else slots[position].codec.type
    if tagged.name not in CONTAINERS:
        return tagged
    as_read = member.sample.codec.type
    if tagged.name == as_read.name:
        return as_read
    # An optional is read as its value, of which a legacy tag gives only the kind.
    if tagged.name == "OptionalProperty" and tagged.children == (WireType(as_read.name),):
        return WireType(tagged.name, (as_read,))
    return tagged
