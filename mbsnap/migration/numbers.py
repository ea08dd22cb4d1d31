"""Gives many binary structs a member that holds a number of their own, with one edit.

Moving or retyping a number in 10,000 entities would otherwise encode 10,000 members. Here one is
encoded with a placeholder, and splicing puts each struct's number in its place.
"""

from collections.abc import Callable
from math import isnan

from mbsnap import shortcuts
from mbsnap.editing.edits import Edits
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.values.model import Codec, Scalar, Value
from mbsnap.values.places import Group


def insert_numbers(
    edits: Edits,
    structs: Group,
    numbers: dict[int, float],
    codec: Codec,
    member_holding: Callable[[Value], Insert],
    removals: set[str],
) -> None:
    """Plan to give many binary structs a new member, each with its own number, in one shared edit.

    That is far quicker than encoding each, when a migration moves or retypes a number. `numbers`
    are keyed by index in `structs`, and `codec` is their binary type. `member_holding` returns the
    new member for a given number, and `removals` names old members to take out of the same structs.
    """
    placeholder = editor_of(codec.source).varying(codec) if shortcuts.enabled else None
    # Without a placeholder to patch each number over, or with a NaN, each struct is edited singly.
    if not placeholder or any(map(isnan, numbers.values())):
        for row, number in numbers.items():
            insert = member_holding(Scalar(number, codec))
            edits.change(structs, StructEdit([insert], removals=removals), [row])
        return
    starts = structs.batch.starts()
    placeholder.numbers = {starts[row]: number for row, number in numbers.items()}
    insert = member_holding(placeholder)._replace(varying=placeholder)
    edits.change(structs, StructEdit([insert], removals=removals), list(numbers))
