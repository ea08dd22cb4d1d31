"""What a file records about a value's type."""

from typing import Literal, NamedTuple

FIXED_ARRAY = "fixed-array"  # a C array. Unreal has no such type, and writes one tag per element
# How many types each container takes as its parameters.
CONTAINERS = {"ArrayProperty": 1, "SetProperty": 1, "OptionalProperty": 1, "MapProperty": 2}
NUMBERS = {  # with the codes of Python's struct module
    "Int8Property": "b", "Int16Property": "h", "IntProperty": "i", "Int64Property": "q",
    "ByteProperty": "B", "UInt16Property": "H", "UInt32Property": "I", "UInt64Property": "Q",
    "FloatProperty": "f", "DoubleProperty": "d", "BoolProperty": "?",
}  # fmt: skip
_LABELS = {  # C++ names, where they are not just the property's name in lower case
    "Int": "int32", "Str": "FString", "Name": "FName", "Text": "FText", "Byte": "uint8",
    "Array": "TArray", "Set": "TSet", "Map": "TMap", "Optional": "TOptional",
}  # fmt: skip

# How a value is spelled and compared, where its content alone does not say.
WireForm = Literal[
    "plain",
    "float32",
    "double",  # a schema that calls it a float must not hide its last bits
    "rounded",  # printed with six decimals
    "ticks",  # an FDateTime or FTimespan
    "flag",  # a byte that is a bool, so 1 is true
    "string",  # declared to be text, so it never stands for a number
    "name",  # letter case does not count, and None is empty
    "enum",
    "native",  # an engine struct with a fixed layout
    "text",  # an FText
    "net-id",
    "instanced",  # as the engine wrote it, which may leave out defaults
    "nothing",  # ExportText's (), an empty struct or an empty container
    "set",
]
TEXT_FORMS = frozenset(["string", "name", "enum"])  # a string in these spells no number or struct


class WireType(NamedTuple):
    """A type as a binary file's tag spells it, such as ArrayProperty(IntProperty)."""

    name: str
    children: tuple["WireType", ...] = ()

    @property
    def struct_name(self) -> str:
        """Return the struct that this type from a file names: Vector for StructProperty(Vector).

        A type that names no struct gives "". Callers use it to recognise a struct without a schema.
        """
        return self.children[0].name if self.name == "StructProperty" and self.children else ""


UNRECORDED = WireType("")


def struct_type(name: str, *details: WireType) -> WireType:
    """Return StructProperty(name), the type that Unreal's binary files record for a struct.

    Readers and writers describe a struct's type with it. `details` are what the file lists below
    the name, such as the struct's package.
    """
    return WireType("StructProperty", (WireType(name, details),))


def short_type_name(path: str) -> str:
    """Return a type's name without its package: Health for /Script/Game.Health.

    Types are matched by this name, since packages change between releases.
    """
    return path.rpartition(".")[2].rstrip("'\"")


def label(wire: WireType) -> str:
    """Return a type that a binary file records as C++ would roughly spell it, for messages.

    ArrayProperty(IntProperty) gives TArray<int32>.
    """
    kind = wire.name.removesuffix("Property")
    if wire.name in CONTAINERS:
        return f"{_LABELS[kind]}<{', '.join(map(label, wire.children))}>"
    if wire.name == FIXED_ARRAY:
        return label(wire.children[0])
    return wire.children[0].name if wire.children else _LABELS.get(kind, kind.lower())


def conflict(one: WireType, other: WireType) -> tuple[str, str] | None:
    """Return the names of two types that files record if they contradict each other, or else None.

    A diff uses them to report that a member's type has changed, as from int32 to float. A detail
    that only one of them records is no contradiction.
    """
    one, other = _unwrapped(one), _unwrapped(other)
    if not (one.name and other.name and _differ(one, other)):
        return None
    # Short names, such as TArray<int32>, serve unless they hide the difference.
    if label(one) != label(other):
        return label(one), label(other)
    return _full_label(one), _full_label(other)


def _unwrapped(wire: WireType) -> WireType:
    """Return the type inside a C array or an optional, and any other recorded type as it is.

    A file may show a C array as its first element, and shows an optional as its value, so the
    wrapper must not count when two files' types are compared.
    """
    is_wrapper = wire.name in (FIXED_ARRAY, "OptionalProperty")
    return wire.children[0] if is_wrapper and wire.children else wire


def _differ(one: WireType, other: WireType) -> bool:
    """Return whether two types that files record differ in name, or in a parameter that both have.

    TArray<int32> differs from TArray<float>. Letter case, packages and a parameter that only one
    file records are ignored, so that a diff reports only real changes of type.
    """
    if short_type_name(one.name).lower() != short_type_name(other.name).lower():
        return True
    return any(map(_differ, _parameters(one), _parameters(other)))


def _parameters(wire: WireType) -> list[WireType]:
    """Return the parameters of a file's recorded type that count when two types are compared.

    A container's item types and a struct's name count. A package or a struct's GUID does not.
    """
    if wire.name == "StructProperty":
        return list(wire.children[:1])
    if wire.name in ("EnumProperty", "ByteProperty"):  # one child is the enum's name
        return list(wire.children)
    return [child for child in wire.children if child.name.endswith("Property")]


def _full_label(wire: WireType) -> str:
    """Return a file's recorded type as text with all its parameters, such as an enum's width.

    A message about two different types needs this when their short names are the same.
    """
    details = ", ".join(map(_full_label, _parameters(wire)))
    if not wire.name.endswith("Property"):
        return f"{wire.name} of {details}" if details else wire.name
    if wire.name == "StructProperty" and details:
        return details
    return f"{wire.name.removesuffix('Property')}({details})" if details else label(wire)
