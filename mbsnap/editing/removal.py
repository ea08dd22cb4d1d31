"""Plans the removal of whatever a pattern names, or of all else in a list."""

from collections import defaultdict
from collections.abc import Callable

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.merging import Merger, may_lie_in_change
from mbsnap.formats.patch import StructEdit
from mbsnap.values.declared import Type
from mbsnap.values.model import Struct
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import Pattern
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import holders, matching


def parts_named(holder: Group, step: str) -> list[Group]:
    """Those that the file has. A fragment's type is no member."""
    return [
        one
        for one in matching(holder, [step])
        if one.parent and one.parent.sample is holder.sample and one.key != STRUCT_TYPE
    ]


def remove_matching(
    merger: Merger,
    counted: CountedFindings,
    root: Group,
    pattern: Pattern,
    keep: Callable[[Type, str], bool] | None = None,
) -> bool:
    """Return False when nothing is removed. Some removals wait for the merger to finish.

    `keep` is given a struct's type and a member's name, and can spare that member.
    """
    is_used, edits = False, merger.edits
    for holder in holders(root, pattern.steps[:-1]):
        positions: dict[int, list[int]] = defaultdict(list)
        for part in parts_named(holder, pattern.steps[-1]):
            if keep and part.key and keep(holder.type, part.key):
                continue
            is_used = True
            counted.add("dropped", part, [], "is removed")
            for row in range(len(part)):
                positions[part.owner(row)].append(part.position(row))
        sample, is_free = holder.sample, positions and not may_lie_in_change(holder)
        if is_free and isinstance(sample, Struct) and edits.can_edit(sample):
            names = {sample.names[at] for at in next(iter(positions.values()))}
            edits.change(holder, StructEdit(removals=names))
        else:
            for row, some in positions.items():
                merger.remove(Place(holder, row), some)
    return is_used
