"""Tells a member that one side's layout lacks from one that some records leave out.

If a newer build adds Health.Shield, all its entities have that member and none of the older build's
do. That is one difference. A Shield that a few entities leave out is one for each of them.
"""

from collections.abc import Iterator
from functools import cache

from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.model import Struct
from mbsnap.values.names import STRUCT_TYPE, Shape
from mbsnap.values.paths import Path
from mbsnap.values.places import Group
from mbsnap.values.wire import short_type_name


class KnownMembers:
    """Finds which members the records of two snapshots have, and remembers it."""

    def __init__(self, client: Snapshot, server: Snapshot) -> None:
        """Prepare to look up which members the structs have in a client's and a server's file.

        `client` and `server` are the two snapshots being diffed, of which nothing is read yet. If
        one peer's build lacks a member altogether, a diff can then report that once, and not for
        every struct. Answers are cached.
        """
        self._sides = client, server
        self._shapes = cache(self._find_shapes)

    def differ(self, having: int, pattern: Path) -> bool:
        """Return whether every struct in one file has a member, and none in the other file does.

        The builds then differ, which is reported once and not for each struct. `having` is the file
        with the member: 0 for the client, 1 for the server. `pattern` is the member's path, with
        wildcards for items, such as Units[*].Shield.
        """
        records, name = pattern[:-1], pattern[-1].name
        for most in (FIRST_FEW, None):  # a glance mostly says no, and spares reading them all
            for side in range(len(self._sides)):
                for shape in self._shapes(side, records, most):
                    has_member = shape.find(name) is not None
                    if has_member != (side == having):
                        return False
        return True

    def _find_shapes(self, side: int, pattern: Path, most: int | None) -> set[Shape]:
        """Return each set of member names that one file's structs have at the path `pattern`.

        That is a path with wildcards, such as Units[*]. The sets show whether a member is missing
        from all the structs or only from some. `side` is 0 for the client and 1 for the server.
        Only the first `most` items of each list are looked at, or all if it is None.
        """
        groups = groups_at(self._sides[side].root.group, pattern, most)
        return {group.sample.shape for group in groups if isinstance(group.sample, Struct)}


def groups_at(group: Group, pattern: Path, most: int | None) -> Iterator[Group]:
    """Yield the values that a path with wildcards leads to, in groups of one type and shape.

    Callers can so check a member of all entities without visiting each. The path starts at the
    values in `group`. A step to an item takes all items, or all of the struct type that it names.
    Only the first `most` items of each list are looked at, or all if it is None.
    """
    if not pattern:
        yield group
        return
    step = pattern[0]
    if step.kind == "member" and step.name != "*" and isinstance(group.sample, Struct):
        children = group.member(step.name)
    else:
        children = group.beginning(most).children()
    picks_by_type = step.kind != "member" and step.name == STRUCT_TYPE
    for child in children:
        is_wanted = not picks_by_type or _are_fragments_of(child, str(step.label))
        if is_wanted and not child.part.is_key:
            yield from groups_at(child, pattern[1:], most)


def _are_fragments_of(group: Group, type_name: str) -> bool:
    """Return whether a group of like values are structs that name this type, in any letter case.

    An entity's fragments, its components, each name their type. This lets a path's step such as
    [_structType=Health] pick among them.
    """
    type_path = group.sample.struct_type if isinstance(group.sample, Struct) else None
    return short_type_name(type_path or "").lower() == type_name.lower()
