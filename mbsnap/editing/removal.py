"""Plans the removal of whatever a pattern names, for `edit --remove` and `migrate --drop`."""

from collections import defaultdict
from collections.abc import Callable

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.merging import Merger, may_lie_in_delta
from mbsnap.formats.patch import StructEdit
from mbsnap.values.declared import Type
from mbsnap.values.model import Struct
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Pattern
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import holders, matching


def parts_named(holder: Group, step: str) -> list[Group]:
    """Return the members or items that one step of a path, such as ".Hp", names in some containers.

    `holder` is the alike containers at one path, and the result is grouped likewise. It is what can
    be removed or moved, so a member that the file leaves out does not count, and nor does the
    `_structType` that names a struct's type.
    """
    return [
        part
        for part in matching(holder, [step])
        # An absent member is found below a copy of `holder`, which has another example value.
        if part.parent and part.parent.sample is holder.sample and part.key != STRUCT_TYPE
    ]


def remove_matching(
    merger: Merger,
    counted: CountedFindings,
    root: Group,
    pattern: Pattern,
    keep: Callable[[Type, str], bool] | None = None,
) -> bool:
    """Plan to remove all that `pattern` matches, and return whether there is any.

    `pattern` is a --remove or --drop path. The search starts at `root`, the top of the file.
    `merger` takes the removals, some of which wait for its `finish`, and `counted` takes the notes
    for the user. `keep` is given a struct's type and a member's name, and returns True to spare
    that member.
    """
    removes_any = False
    for holder in holders(root, pattern.steps[:-1]):
        parts = parts_named(holder, pattern.steps[-1])
        if keep:
            parts = [part for part in parts if not (part.key and keep(holder.type, part.key))]
        for part in parts:
            counted.add("dropped", part, [], "is removed")
        if parts:
            _remove_parts(merger, holder, parts)
            removes_any = True
    return removes_any


def _remove_parts(merger: Merger, holder: Group, parts: list[Group]) -> None:
    """Plan, through `merger`, to remove the members or items in `parts` from their containers.

    `holder` is those containers: the alike values at one path, such as Units[*]. Structs share one
    edit where they can, which is much quicker than one for each.
    """
    positions_by_row: dict[int, list[int]] = defaultdict(list)
    for part in parts:
        for row in range(len(part)):
            positions_by_row[part.owner(row)].append(part.position(row))
    # No edit is shared inside a delta, a map or set that a save game holds as a change to its
    # default, since that may have to be written whole.
    sample = holder.sample
    if (
        isinstance(sample, Struct)
        and not may_lie_in_delta(holder)
        and merger.edits.can_edit(sample)
    ):
        # The structs of a group have the same members, so any one stands for them all.
        positions = next(iter(positions_by_row.values()))
        names = {sample.names[position] for position in positions}
        merger.edits.change(holder, StructEdit(removals=names))
    else:
        for row, positions in positions_by_row.items():
            merger.remove(Place(holder, row), positions)
