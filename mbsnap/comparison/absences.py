"""Tells a member that one side's layout lacks from one that some records leave out."""

from collections.abc import Iterator
from functools import cache

from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.model import Struct
from mbsnap.values.names import STRUCT_TYPE, Shape
from mbsnap.values.paths import Path
from mbsnap.values.places import Group
from mbsnap.values.wire import short_type_name


class Layouts:
    def __init__(self, *sides: Snapshot) -> None:
        self._sides = sides
        self._shapes = cache(self._find_shapes)

    def differ(self, having: int, pattern: Path) -> bool:
        """Whether every record there has the member on one side, and none has on the other."""
        return all(
            (shape.find(pattern[-1].name) is not None) == (side == having)
            for most in (FIRST_FEW, None)
            for side in (0, 1)
            for shape in self._shapes(side, pattern[:-1], most)
        )

    def _find_shapes(self, side: int, pattern: Path, most: int | None) -> set[Shape]:
        groups = groups_at(self._sides[side].root.group, pattern, most)
        return {group.sample.shape for group in groups if isinstance(group.sample, Struct)}


def groups_at(group: Group, pattern: Path, most: int | None) -> Iterator[Group]:
    if not pattern:
        yield group
        return
    step = pattern[0]
    if step.kind == "member" and step.name != "*" and isinstance(group.sample, Struct):
        children = group.member(step.name)
    else:
        children = group.beginning(most).children()
    for child in children:
        is_wanted = (
            step.kind == "member" or step.name != STRUCT_TYPE or _is_of(child, str(step.label))
        )
        if is_wanted and not child.part.is_key:
            yield from groups_at(child, pattern[1:], most)


def _is_of(group: Group, type_name: str) -> bool:
    path = group.sample.struct_type if isinstance(group.sample, Struct) else None
    return short_type_name(path or "").lower() == type_name.lower()
