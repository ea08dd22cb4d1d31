"""Gives many structs a member that holds a number of their own, with one edit."""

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
    group: Group,
    numbers: dict[int, float],
    codec: Codec,
    insert: Callable[[Value], Insert],
    removals: set[str],
) -> None:
    """`numbers` are by row. `insert` puts one into a member, and `codec` is a binary number's."""
    varying = editor_of(codec.source).varying(codec) if shortcuts.enabled else None
    if not varying or any(map(isnan, numbers.values())):
        for row, number in numbers.items():
            edits.change(
                group, StructEdit([insert(Scalar(number, codec))], removals=removals), [row]
            )
        return
    starts = group.batch.starts()
    varying.numbers = {starts[row]: number for row, number in numbers.items()}
    edit = StructEdit([insert(varying)._replace(varying=varying)], removals=removals)
    edits.change(group, edit, list(numbers))
