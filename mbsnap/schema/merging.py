"""Makes one type from two, for a place that both a user's schema and the built-in one describe."""

from dataclasses import replace

from mbsnap.values.declared import OPEN, ArrayType, Member, ScalarType, StructType, Type


def says_nothing_of_shape(type_: Type) -> bool:
    """Return whether a schema's type declares no members or items: it is a scalar, or only checks.

    Where mbsnap's built-in schema describes the same value, it can then supply that structure.
    """
    return type(type_) in (Type, ScalarType)


def merged(own: Type, builtin: Type) -> Type:
    """Return one type for a value that both the user's schema and mbsnap's built-in one describe.

    The checks of the user's type, `own`, are added to `builtin`, so that both apply. But `own` wins
    outright if it has another shape (an array for a struct, say), or was generated from C++
    headers.
    """
    if says_nothing_of_shape(own):
        # It declares no members or items, and so only its checks, the `keywords`, are added.
        return builtin.with_keywords(own.keywords)
    if isinstance(own, ArrayType) and isinstance(builtin, ArrayType):
        return replace(own, item=merged(own.item, builtin.item))
    if isinstance(own, StructType) and isinstance(builtin, StructType) and not own.is_generated:
        return _merged_struct(own, builtin)
    return own


def _merged_struct(own: StructType, builtin: StructType) -> StructType:
    """Return mbsnap's `builtin` struct with the members and checks of the user's `own` added.

    This is for a hand-written schema that describes the same value, so that both apply. If `own`
    forbids other members (it is `closed`), the built-in ones that it lacks are left out.
    """
    # `others` is the type of any member that a struct does not list. OPEN declares nothing.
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
    """Return one struct member from the user's `own` schema for it and mbsnap's `builtin` one.

    The checks of both must apply, so their types are merged, and it is required if either says so.
    """
    required = own.required or builtin.required
    return replace(builtin, type=merged(own.type, builtin.type), required=required)
