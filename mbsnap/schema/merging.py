"""Makes one type from two, for a place that both a user's schema and the built-in one describe."""

from dataclasses import replace

from mbsnap.values.declared import OPEN, ArrayType, Member, ScalarType, StructType, Type


def says_nothing_of_shape(type_: Type) -> bool:
    """Return whether a type is a scalar or only has keywords, so it gives no members or items."""
    return type(type_) in (Type, ScalarType)


def merged(own: Type, builtin: Type) -> Type:
    """Return the built-in type of a place, with what the user's `own` schema says there added.

    The user's type wins outright if it has another shape, or was generated from their headers.
    """
    if says_nothing_of_shape(own):
        return builtin.with_keywords(own.keywords)
    if isinstance(own, ArrayType) and isinstance(builtin, ArrayType):
        return replace(own, item=merged(own.item, builtin.item))
    if isinstance(own, StructType) and isinstance(builtin, StructType) and not own.is_generated:
        return _merged_struct(own, builtin)
    return own


def _merged_struct(own: StructType, builtin: StructType) -> StructType:
    """Return a built-in struct with the members and keywords of a hand-written one added.

    If the user's `own` forbids other members, the built-in ones that it lacks are left out.
    """
    members = {
        key: _merged_member(own.members.get(key) or Member("", own.others), member)
        for key, member in builtin.members.items()
        if key in own.members or not own.closed
    }
    members |= {key: member for key, member in own.members.items() if key not in members}
    is_open = builtin.open or own.others is not OPEN
    struct = replace(builtin, members=members, closed=own.closed, others=own.others, open=is_open)
    return struct.with_keywords(own.keywords)


def _merged_member(own: Member, builtin: Member) -> Member:
    """Return a built-in member with the user's type merged in, required if either requires it."""
    required = own.required or builtin.required
    return replace(builtin, type=merged(own.type, builtin.type), required=required)
