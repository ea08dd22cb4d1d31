"""Declares a type at one place inside another, as for a task array that a search has found."""

from collections.abc import Sequence
from dataclasses import replace

from mbsnap.schema.merging import merged, says_nothing_of_shape
from mbsnap.values.declared import (
    ArrayType,
    InstancedType,
    MapType,
    Member,
    OptionalType,
    StructType,
    Type,
)
from mbsnap.values.places import Group


def graft(type_: Type, route: Sequence[Group], leaf: Type) -> Type:
    """Return a copy of the declared `type_` in which one value deep inside has the type `leaf`.

    That is how the plugin's list of orders (tasks) gets its type, wherever a search has found it.
    `route` has the file's values at each step down to it, from just below `type_`. With the route
    to `Payload.Tasks`, an undeclared type becomes a struct whose Payload is a struct whose Tasks is
    `leaf`. What the schema already says on the way still holds, and wins where it contradicts the
    route.
    """
    if isinstance(type_, OptionalType):
        return replace(type_, item=graft(type_.item, route, leaf))
    if not route:
        return merged(type_, leaf)
    member_name, rest = route[0].key, route[1:]  # no name, for a step to an item
    if says_nothing_of_shape(type_) or _may_hold_anything(type_, route[0]):
        container = ArrayType("TArray") if member_name is None else StructType.of({})
        type_ = replace(container, keywords=type_.keywords, strict=False)
    if isinstance(type_, ArrayType) and member_name is None:
        return replace(type_, item=graft(type_.item, rest, leaf))
    if isinstance(type_, MapType):
        return replace(type_, value=graft(type_.value, rest, leaf))
    if isinstance(type_, StructType) and member_name is not None:
        member = type_.member(member_name) or Member("", type_.others, optional=True)
        grafted = replace(member, type=graft(member.type, rest, leaf))
        key = (member.name or member_name).lower()
        return replace(type_, members=type_.members | {key: grafted})
    return type_


def _may_hold_anything(type_: Type, content: Group) -> bool:
    """Return whether a declared type is a wrapper, which leaves its content's type open.

    A list that is found inside a wrapper may be given a type. An FInstancedStruct is a wrapper,
    since it holds a struct of any type. So is a byte array in which a struct was found. `content`,
    the values directly inside, shows that: its `key` is a member's name, and None for plain items.
    """
    holds_a_struct = isinstance(type_, ArrayType) and type_.is_bytes and content.key is not None
    return holds_a_struct or isinstance(type_, InstancedType)
