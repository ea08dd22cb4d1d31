"""Names the structs in a snapshot that have members without UPROPERTY, which are in no dump."""

import re
from collections.abc import Iterable, Sequence

from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OptionalType, StructType, Type

_MOST_STRUCTS = 8  # that the caveat names
_MOST_MEMBERS = 4  # that it names of each


def unreflected_caveats(*snapshots: Snapshot) -> list[str]:
    """Return a sentence for the report that names the snapshots' C++ members without UPROPERTY.

    The engine never writes such members to a snapshot, so a difference in one cannot be seen. The
    list holds that one sentence, or is empty if the schema knows of no such members here.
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
    """Return the first `most` names with a count of the rest, such as "A, B and 3 more".

    This keeps a message to one line, however many names there are.
    """
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _types_in(snapshot: Snapshot) -> set[Type]:
    """Return the schema's types for a snapshot's values, to warn of C++ members that go unsaved.

    A large file that has not been read in full is not decoded just for this. The answer is then
    every type that can lie inside its top-level type, or inside a type whose path (/Game.Health)
    occurs in its bytes.
    """
    if snapshot.document.is_checked:
        return {group.type for group in snapshot.root.group.walk()}
    paths = set(re.findall(rb"/\w++\.\w++", snapshot.source.data))
    named = (snapshot.schema.instanced(path.decode()) for path in paths)
    return _with_inner_types([snapshot.type, *named])


def _with_inner_types(types: Iterable[Type]) -> set[Type]:
    """Return these schema types, and those of their members, keys and items at any depth.

    That tells which types a snapshot may hold, without the cost of decoding it.
    """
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
