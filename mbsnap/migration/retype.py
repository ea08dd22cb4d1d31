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
    """Plan to rewrite a binary member in the number type that is now declared, as float to double.

    `member` is that member across alike structs. The changes go into `edits`, and notes for the
    user into `counted`, with errors for what cannot be converted. Return False if it has that type
    already, so that there is nothing to plan or report.
    """
    holder = member.parent
    assert holder
    old_type = _recorded_type(member)
    new_type = with_declared_widths(old_type, wire_type(member.declared))
    # Only a schema generated from C++ headers is exact enough to call another type an error.
    is_from_header = isinstance(holder.type, StructType) and holder.type.is_generated
    contradiction = explain_other_tag(new_type, member.declared) if is_from_header else None
    if new_type == old_type and not contradiction:
        return False

    step, holder_rows = member.pattern[-1], list(member.owners(range(len(member))))
    if contradiction:
        counted.add("schema", holder, [step], contradiction, holder_rows)
        return True

    def report_inexact(holder_row: int, error: Inexact) -> None:
        """Report an error for a value that its new number type cannot hold, like 1.5 in an int.

        `holder_row` is the index of its struct among those being retyped, and `error` quotes the
        value.
        """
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
    """Plan, in `edits`, to write a member of many structs again in the binary type `new_type`.

    `member` is its values, whose declared type has changed, and `holder_rows` has the index of each
    one's struct. For a value that the new type cannot hold exactly, `report_inexact` is called with
    its struct's index.
    """
    holder, name = member.parent, member.key
    assert holder and name
    source = holder.sample.codec.source

    def replacement(value: Value) -> Insert:
        """Return the member being retyped with `value` as its converted content, ready to insert.

        A type is changed by removing the member and inserting it after itself, which keeps its
        position.
        """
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
    """Return the type that a binary file stores for a member, to compare with the schema's.

    `member` has that member's values in many structs of one shape. Its `sample` is one such value,
    and `parent.sample` is one such struct. The type comes from the tag, the header before the
    member. In the older format a container's tag omits the names of its structs, so those names are
    taken from the decoded value.
    """
    assert member.parent
    # The struct's own entry for the member, if it has bytes, has the type from the tag.
    slots, position = member.parent.sample.columns[0], member.position(0)
    has_slot = slots.ends[position] != 0
    tagged = slots.codecs[position].type if has_slot else slots[position].codec.type
    if tagged.name not in CONTAINERS:
        return tagged
    as_read = member.sample.codec.type
    if tagged.name == as_read.name:
        return as_read
    # An optional is read as its value, whose type the older format's tag gives only in part.
    if tagged.name == "OptionalProperty" and tagged.children == (WireType(as_read.name),):
        return WireType(tagged.name, (as_read,))
    return tagged
