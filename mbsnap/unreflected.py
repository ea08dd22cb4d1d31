"""Names the structs in a snapshot that have members without UPROPERTY, which are in no dump."""

import re
from collections.abc import Iterable

from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OptionalType, StructType, Type

_MOST_STRUCTS, _MOST_MEMBERS = 8, 4


def unreflected_caveats(*snapshots: Snapshot) -> list[str]:
    """A caveat, if there is need of one."""
    types = (type_ for one in snapshots if one.schema.unreflected for type_ in _types_in(one))
    structs = {
        one.name: one.unreflected
        for one in types
        if isinstance(one, StructType) and one.unreflected
    }
    listed = [f"{name} ({_some(structs[name], _MOST_MEMBERS)})" for name in sorted(structs)]
    return (
        [f"members without UPROPERTY are in no dump: {_some(listed, _MOST_STRUCTS)}"]
        if listed
        else []
    )


def _some(names: Iterable[str], most: int) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _types_in(snapshot: Snapshot) -> Iterable[Type]:
    if snapshot.document.is_checked:
        return {group.type for group in snapshot.root.group.walk()}
    # Without opening it all: whatever its root and the types that its bytes name can hold.
    paths = set(re.findall(rb"/\w++\.\w++", snapshot.source.data))
    waiting = [snapshot.type, *(snapshot.schema.instanced(path.decode()) for path in paths)]
    found: set[Type] = set()
    while waiting:
        if (type_ := waiting.pop()) not in found:
            found.add(type_)
            waiting += (
                type_.key_type,
                type_.item if isinstance(type_, OptionalType) else type_.item_type,
            )
            waiting += (
                (one.type for one in type_.members.values())
                if isinstance(type_, StructType)
                else ()
            )
    return found
