"""Finds values of another type than the declared one, which no default can bring up to date.

Filling {"Pitch": 0, "Yaw": 90, "Roll": 0} as a quaternion would give the identity, and lose the
heading. A binary file records each type. In other formats only a struct's members can tell.
"""

from mbsnap.formats.embedded import is_engine_struct
from mbsnap.migration.stranded_values import possible_renames
from mbsnap.values.declared import (
    ArrayType,
    MapType,
    OptionalType,
    StructType,
    Type,
    mismatch,
)
from mbsnap.values.describe import type_name
from mbsnap.values.model import Struct
from mbsnap.values.wire import FIXED_ARRAY, NUMBERS, WireType, label
from mbsnap.values.wire_types import wire_type

# The tags that stand for one C++ type each. A byte may be an enum, and a reference has many tags.
_UNAMBIGUOUS_TAGS = (NUMBERS.keys() - {"ByteProperty"}) | {
    f"{kind}Property" for kind in ("Str", "Name", "Text", "Enum", "Struct", "Array", "Set", "Map")
}


def explain_other_members(record: Struct, struct: StructType) -> str | None:
    """Return an error's message if the record's members show it to be another struct."""
    absent, unknown = mismatch(record.names, struct)
    if not unknown or possible_renames(record.names, struct):
        return None
    names_its_type = record.struct_type or (struct.name and _names(record.codec.type, struct))
    shares_nothing = bool(absent) and len(unknown) == len(record.names) and not names_its_type
    # The engine's own structs never gain or lose a member.
    if not (struct.native or shares_nothing):
        return None
    members = ", ".join(record.names[:6]) + (", ..." if len(record.names) > 6 else "")
    return (
        f"it has the members {members}, so it is of another type than {struct.name or 'declared'}; "
        "convert it with `mbsnap edit --set`, or --drop the members that are obsolete"
    )


def explain_other_tag(recorded: WireType, declared: Type) -> str | None:
    """Return an error's message if a binary member's tag names another type."""
    if not _differ(recorded, declared):
        return None
    return (
        f"the file holds {label(recorded)}, which migrate cannot convert to {type_name(declared)}; "
        "take it out with `mbsnap edit --remove`, and give it its new value with `--set`"
    )


def _names(recorded: WireType, struct: StructType) -> bool:
    return recorded.struct_name.lower() == wire_type(struct).struct_name.lower()


def _differ(recorded: WireType, declared: Type) -> bool:
    # A C array may show as its first element, and an optional as its value.
    if recorded.name in (FIXED_ARRAY, "OptionalProperty") and recorded.children:
        return _differ(recorded.children[0], declared)
    if isinstance(declared, OptionalType):
        return _differ(recorded, declared.item)
    if declared.name == FIXED_ARRAY:
        return _differ(recorded, declared.item_type)
    expected = wire_type(declared)
    is_undefined = type(declared) is Type
    if is_undefined or not {recorded.name, expected.name} <= _UNAMBIGUOUS_TAGS:
        return False
    if recorded.name != expected.name:
        return True
    if isinstance(declared, StructType):
        # A game's own struct may only have been renamed, so its members decide.
        has_fixed_layout = declared.native or is_engine_struct(recorded.struct_name)
        return has_fixed_layout and recorded.struct_name != "" and not _names(recorded, declared)
    if isinstance(declared, MapType):
        return any(map(_differ, recorded.children, (declared.key, declared.value)))
    if isinstance(declared, ArrayType):
        return any(map(_differ, recorded.children, (declared.item,)))
    return False
