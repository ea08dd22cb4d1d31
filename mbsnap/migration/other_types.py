"""Finds values of another type than the declared one, which no default can bring up to date.

Filling {"Pitch": 0, "Yaw": 90, "Roll": 0} as a quaternion would give the identity, and lose the
heading. A binary file records each type. In other formats only a struct's members can tell.
"""

from mbsnap.formats.embedded import is_engine_struct
from mbsnap.migration.stranded_values import possible_renames
from mbsnap.values.declared import ArrayType, MapType, OptionalType, StructType, Type, mismatch
from mbsnap.values.describe import type_name
from mbsnap.values.model import Struct
from mbsnap.values.wire import FIXED_ARRAY, NUMBERS, WireType, label
from mbsnap.values.wire_types import wire_type

# The tags that stand for one C++ type each. A byte may be an enum, and a reference has many tags.
_UNAMBIGUOUS_TAGS = (NUMBERS.keys() - {"ByteProperty"}) | {
    f"{kind}Property" for kind in ("Str", "Name", "Text", "Enum", "Struct", "Array", "Set", "Map")
}
_MEMBERS_SHOWN = 6  # in a message


def explain_other_members(record: Struct, struct: StructType) -> str | None:
    """Return an error's message if a struct's members show it to be of another type, or else None.

    `record` is from the file, and `struct` is what the schema declares there. It catches {"Pitch":
    0, "Yaw": 90, "Roll": 0} where X, Y, Z and W are declared, since filling in those defaults would
    lose the real value.
    """
    absent, unknown = mismatch(record.names, struct)
    # An unknown member that looks like a renamed one is reported as that instead.
    if not unknown or possible_renames(record.names, struct):
        return None
    is_tagged_as_declared = struct.name and _is_tag_of(record.codec.type, struct)
    names_its_type = record.struct_type or is_tagged_as_declared
    shares_no_member = bool(absent) and len(unknown) == len(record.names)
    # The engine's own structs never gain or lose a member, so for those one unknown name is enough.
    is_other_struct = struct.native or (shares_no_member and not names_its_type)
    if not is_other_struct:
        return None
    members = ", ".join(record.names[:_MEMBERS_SHOWN])
    if len(record.names) > _MEMBERS_SHOWN:
        members += ", ..."
    return (
        f"it has the members {members}, so it is of another type than {struct.name or 'declared'}; "
        "convert it with `mbsnap edit --set`, or --drop the members that are obsolete"
    )


def explain_other_tag(recorded: WireType, declared: Type) -> str | None:
    """Return an error's message if a binary file records another type than declared, or else None.

    `recorded` is the type in a member's tag, the header before it, and `declared` the schema's. It
    catches an IntProperty where an FString is declared, which `migrate` cannot convert and so
    refuses.
    """
    if not _is_other_type(recorded, declared):
        return None
    return (
        f"the file holds {label(recorded)}, which migrate cannot convert to {type_name(declared)}; "
        "take it out with `mbsnap edit --remove`, and give it its new value with `--set`"
    )


def _is_tag_of(recorded: WireType, struct: StructType) -> bool:
    """Return whether the type that a binary file records has the name of this declared struct.

    Letter case is ignored. A migration asks, to tell an outdated struct from one of another type.
    """
    return recorded.struct_name.lower() == wire_type(struct).struct_name.lower()


def _is_other_type(recorded: WireType, declared: Type) -> bool:
    """Return whether the type that a binary file records surely contradicts the schema's.

    Containers are compared by what they hold too. True makes `migrate` refuse the file, so any
    doubt gives False.
    """
    # A C array may show as its first element, and an optional as its value.
    if recorded.name in (FIXED_ARRAY, "OptionalProperty") and recorded.children:
        return _is_other_type(recorded.children[0], declared)
    if isinstance(declared, OptionalType):
        return _is_other_type(recorded, declared.item)
    if declared.name == FIXED_ARRAY:
        return _is_other_type(recorded, declared.item_type)

    expected = wire_type(declared)
    # A plain Type is undeclared. And some recorded types, such as a byte, fit several C++ types.
    is_undefined = type(declared) is Type
    if is_undefined or not {recorded.name, expected.name} <= _UNAMBIGUOUS_TAGS:
        return False
    if recorded.name != expected.name:
        return True
    if isinstance(declared, StructType):
        return _is_other_struct(recorded, declared)
    if isinstance(declared, MapType):
        return any(map(_is_other_type, recorded.children, (declared.key, declared.value)))
    if isinstance(declared, ArrayType):
        return any(map(_is_other_type, recorded.children, (declared.item,)))
    return False


def _is_other_struct(recorded: WireType, declared: StructType) -> bool:
    """Return whether a file surely records another struct than declared, as Rotator for FQuat.

    `migrate` cannot convert such a value. A game's own struct may only have been renamed, so one of
    the two must be the engine's.
    """
    has_fixed_layout = declared.native or is_engine_struct(recorded.struct_name)
    return has_fixed_layout and recorded.struct_name != "" and not _is_tag_of(recorded, declared)
