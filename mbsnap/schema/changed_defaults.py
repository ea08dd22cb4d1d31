"""Finds the defaults that differ between two releases.

Unreal omits a member that is at its default, so a new default changes what an old file means.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from mbsnap.schema.pairing import ReleasePairing, flags_of, members_of
from mbsnap.schema.vocabulary import Json, ref_target
from mbsnap.values.declared import UNKNOWN


class ChangedDefault(NamedTuple):
    """A default, or a part of one, that is not what it was. Either value may be UNKNOWN."""

    path: str  # from the member down, such as Limits.Radius or Steps[0]
    old: Any
    new: Any

    @property
    def identity(self) -> tuple[str, str, str]:
        """Return a key that is equal for the same change to a member's default across releases.

        It lets a change that shows both in a struct and in a member of that type be reported once.
        The values are in it as text, so that 0.0 and -0.0 differ.
        """
        return self.path, as_text(self.old), as_text(self.new)


class _Defaults(NamedTuple):
    """The old and new default at one path, which have yet to be compared."""

    path: str
    node: Json  # the type there, in the old schema
    old: Any
    new: Any


def changed_defaults(
    pairing: ReleasePairing, name: str, old_node: Json, new_node: Json
) -> Iterator[ChangedDefault]:
    """Yield each part of a struct member's default that differs between two releases.

    Unreal omits a member at its default, so such a change alters what old files mean. `old_node`
    and `new_node` are the member's JSON Schema in each release, and its `name` starts each reported
    path. `pairing` knows what was renamed between the two.
    """
    return _changes(pairing, _Defaults(name, old_node, _default(old_node), _default(new_node)))


def _changes(pairing: ReleasePairing, defaults: _Defaults) -> Iterator[ChangedDefault]:
    """Yield the smallest parts in which a member's default differs between two releases of a game.

    `defaults` has the member's path, its old JSON Schema and both values. Going into structs and
    containers lets a report name Limits.Radius, and not all of Limits. `pairing` knows what was
    renamed between the releases, so that a rename is no change.
    """
    path, node, old, new = defaults
    # The new name of the member's struct or enum type, if it has such a type.
    successor = pairing.successors.get(ref_target(node))
    # UNKNOWN stands for a default that the schema does not give.
    if old is UNKNOWN:
        if new is not UNKNOWN:
            yield ChangedDefault(path, old, new)
    elif successor and isinstance(old, dict) and isinstance(new, dict):
        yield from _struct_changes(pairing, defaults, successor)
    elif items := _paired_items(defaults):
        for item in items:
            yield from _changes(pairing, item)
    elif _meaning(pairing, node, old, is_old=True) != _meaning(pairing, node, new, is_old=False):
        yield ChangedDefault(path, old, new)


def _struct_changes(
    pairing: ReleasePairing, defaults: _Defaults, successor: str
) -> Iterator[ChangedDefault]:
    """Yield the changes, member by member, between the old and new `defaults` of a struct value.

    `defaults` also has the value's path and its old JSON Schema. `successor` is the struct's name
    in the new schema, and `pairing` holds both schemas. A change that only repeats one in the
    struct type's own defaults is left out, since it is reported for that type.
    """
    new_members = members_of(pairing.new[successor])
    for name, old_node in members_of(pairing.old[ref_target(defaults.node)]).items():
        new_name = pairing.member(successor, name)
        new_node = new_members.get(new_name or "")
        # A member that is gone or has another type is reported for that, not for its default.
        if not new_node or pairing.spelling(old_node, is_old=True) != pairing.spelling(new_node):
            continue
        # These flags, such as transient, mark a member that files may lack.
        if flags_of(old_node) or flags_of(new_node):
            continue  # a struct's default leaves it out
        path = f"{defaults.path}.{name}"
        own = {change.identity for change in changed_defaults(pairing, path, old_node, new_node)}
        old, new = defaults.old.get(name, UNKNOWN), defaults.new.get(new_name, UNKNOWN)
        for change in _changes(pairing, _Defaults(path, old_node, old, new)):
            if change.identity not in own:
                yield change


def _paired_items(defaults: _Defaults) -> list[_Defaults]:
    """Split an old and a new container default into pairs of items, to be compared one by one.

    `defaults` has a member's path, its JSON Schema, and its default in each of two releases; each
    result has the same for one item. Only lists of one length, or maps with the same keys, are
    split. Any others give [], and are compared whole.
    """
    path, node, old, new = defaults
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        item = node.get("x-unreal-item") or node.get("items", {})
        return [
            _Defaults(f"{path}[{index}]", item, old[index], new[index]) for index in range(len(old))
        ]
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        members, item = members_of(node), node.get("additionalProperties") or {}
        return [
            _Defaults(f"{path}[{as_text(key)}]", members.get(key, item), old[key], new[key])
            for key in old
        ]
    return []


def _meaning(pairing: ReleasePairing, node: Json, value: Any, *, is_old: bool) -> str:
    """Return a default `value` as text that is equal across two releases if it means the same.

    Names ignore letter case, and 1 is 1.0 in a float. If the value is the old release's (`is_old`),
    an enumerator gets its new name from `pairing`, which knows the renames. `node` is the JSON
    Schema of the value's type in the old release.
    """
    # The new name of the value's type. If it has one, a string value is an enumerator.
    successor = pairing.successors.get(ref_target(node))
    if isinstance(value, str) and successor:
        if is_old:
            value = pairing.enumerator(successor, value) or value
        value = value.lower()
    elif isinstance(value, str) and node.get("x-unreal-type") == "FName":
        value = value.lower()
    elif type(value) is int and node.get("type") == "number":
        value = float(value)
    return as_text(value)


def _default(node: Json) -> Any:
    """Return the default in a member's JSON Schema `node`, to compare with another release's.

    If the C++ revealed only a part of it, that part is returned, and if nothing, UNKNOWN.
    """
    return node.get("default", node.get("x-unreal-partial-default", UNKNOWN))


def as_text(default: Any) -> str:
    """Return a member's default as JSON text, to quote in a message or to compare exactly.

    As text, 0.0 and -0.0 differ. UNKNOWN, for a default that the schema lacks, gives the bare word
    "unknown".
    """
    return "unknown" if default is UNKNOWN else json.dumps(default, ensure_ascii=False)
