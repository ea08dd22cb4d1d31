"""One type from two, for a place that both a user's schema and the built-in one describe."""

from dataclasses import replace

from mbsnap.values.declared import OPEN, ArrayType, Member, ScalarType, StructType, Type


def says_nothing_of_shape(type_: Type) -> bool:
    return type(type_) in (Type, ScalarType)


def merged(own: Type, builtin: Type) -> Type:
    """A struct that was generated from the user's headers replaces the built-in one."""
    if says_nothing_of_shape(own):
        return builtin.with_keywords(own.keywords)
    if isinstance(own, ArrayType) and isinstance(builtin, ArrayType):
        return replace(own, item=merged(own.item, builtin.item))
    if not (isinstance(own, StructType) and isinstance(builtin, StructType)) or own.is_generated:
        return own
    members = {
        key: _merged_member(own.members.get(key) or Member("", own.others), member)
        for key, member in builtin.members.items()
        if key in own.members or not own.closed
    }
    members |= {key: member for key, member in own.members.items() if key not in members}
    is_open = builtin.open or own.others is not OPEN
    both = replace(builtin, members=members, closed=own.closed, others=own.others, open=is_open)
    return both.with_keywords(own.keywords)


def _merged_member(own: Member, builtin: Member) -> Member:
    required = own.required or builtin.required
    return replace(builtin, type=merged(own.type, builtin.type), required=required)
