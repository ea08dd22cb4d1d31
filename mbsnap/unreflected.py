"""Names the structs in a snapshot that have members without UPROPERTY, which are in no dump."""

import re
from collections.abc import Iterable, Sequence

from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OptionalType, StructType, Type

_MOST_STRUCTS = 8  # that the caveat names
_MOST_MEMBERS = 4  # that it names of each


def unreflected_caveats(*snapshots: Snapshot) -> list[str]:
    """Return one caveat naming the snapshots' members without UPROPERTY, or an empty list.

    The engine never dumps such members, so a difference in one cannot be seen.
    """
    members_by_struct = {
        type_.name: type_.unreflected
        for snapshot in snapshots
        if snapshot.schema.unreflected
        for type_ in _types_in(snapshot)
        if isinstance(type_, StructType) and type_.unreflected
    }
    if not members_by_struct:
        return []
    structs = [
        f"{name} ({_listed(members, _MOST_MEMBERS)})"
        for name, members in sorted(members_by_struct.items())
    ]
    return [f"members without UPROPERTY are in no dump: {_listed(structs, _MOST_STRUCTS)}"]


def _listed(names: Sequence[str], most: int) -> str:
    """Return the first `most` names with a count of the rest, such as "A, B and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _types_in(snapshot: Snapshot) -> set[Type]:
    """Return the declared types of the snapshot's values.

    A file that has not been read in full is not opened for this. The answer is then every type that
    can lie inside its root, or inside a type whose path occurs in its bytes.
    """
    if snapshot.document.is_checked:
        return {group.type for group in snapshot.root.group.walk()}
    paths = set(re.findall(rb"/\w++\.\w++", snapshot.source.data))
    named = (snapshot.schema.instanced(path.decode()) for path in paths)
    return _with_inner_types([snapshot.type, *named])


def _with_inner_types(types: Iterable[Type]) -> set[Type]:
    """Return these types, and those of their members, keys and items at any depth."""
    waiting = list(types)
    reached: set[Type] = set()
    while waiting:
        type_ = waiting.pop()
        if type_ in reached:
            continue
        reached.add(type_)
        waiting.append(type_.key_type)
        waiting.append(type_.item if isinstance(type_, OptionalType) else type_.item_type)
        if isinstance(type_, StructType):
            waiting += (member.type for member in type_.members.values())
    return reached
