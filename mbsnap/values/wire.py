"""What a file records about a value's type."""

from typing import Literal, NamedTuple

FIXED_ARRAY = "fixed-array"  # no type of Unreal's: it stands for one tag per element
CONTAINERS = {"ArrayProperty": 1, "SetProperty": 1, "OptionalProperty": 1, "MapProperty": 2}
NUMBERS = {  # with the codes of Python's struct module
    "Int8Property": "b", "Int16Property": "h", "IntProperty": "i", "Int64Property": "q",
    "ByteProperty": "B", "UInt16Property": "H", "UInt32Property": "I", "UInt64Property": "Q",
    "FloatProperty": "f", "DoubleProperty": "d", "BoolProperty": "?",
}  # fmt: skip
_LABELS = {
    "Int": "int32", "Str": "FString", "Name": "FName", "Text": "FText", "Byte": "uint8",
    "Array": "TArray", "Set": "TSet", "Map": "TMap", "Optional": "TOptional",
}  # fmt: skip

# How a value is spelled and compared, where its content alone does not say.
Form = Literal[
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
TEXT_FORMS = frozenset(["string", "name", "enum"])


class WireType(NamedTuple):
    """A type as a tag spells it, such as ArrayProperty(IntProperty)."""

    name: str
    children: tuple["WireType", ...] = ()

    @property
    def struct_name(self) -> str:
        return self.children[0].name if self.name == "StructProperty" and self.children else ""


UNRECORDED = WireType("")


def struct_type(name: str, *details: WireType) -> WireType:
    return WireType("StructProperty", (WireType(name, details),))


def short_type_name(path: str) -> str:
    """Health, of /Script/Game.Health. Packages change between releases, and do not count."""
    return path.rpartition(".")[2].rstrip("'\"")


def label(wire: WireType) -> str:
    """The type as C++ would roughly spell it."""
    kind = wire.name.removesuffix("Property")
    if wire.name in CONTAINERS:
        return f"{_LABELS[kind]}<{', '.join(map(label, wire.children))}>"
    if wire.name == FIXED_ARRAY:
        return label(wire.children[0])
    return wire.children[0].name if wire.children else _LABELS.get(kind, kind.lower())


def conflict(a: WireType, b: WireType) -> tuple[str, str] | None:
    """The two types in words, if they contradict each other. What one leaves out does not."""
    a, b = _held(a), _held(b)
    if not (a.name and b.name and _differ(a, b)):
        return None
    if label(a) != label(b):
        return label(a), label(b)
    return _in_full(a), _in_full(b)


def _held(wire: WireType) -> WireType:
    """A C array may show as its first element, and an optional shows as its value."""
    is_wrapper = wire.name in (FIXED_ARRAY, "OptionalProperty")
    return wire.children[0] if is_wrapper and wire.children else wire


def _differ(a: WireType, b: WireType) -> bool:
    if short_type_name(a.name).lower() != short_type_name(b.name).lower():
        return True
    return any(map(_differ, _telling(a), _telling(b)))


def _telling(wire: WireType) -> list[WireType]:
    """Its children, but for a package or a Blueprint struct's GUID."""
    if wire.name == "StructProperty":
        return list(wire.children[:1])
    return [
        child for child in wire.children if child.name.endswith("Property") or _names_type(wire)
    ]


def _names_type(wire: WireType) -> bool:
    return wire.name in ("EnumProperty", "ByteProperty")


def _in_full(wire: WireType) -> str:
    details = ", ".join(map(_in_full, _telling(wire)))
    if not wire.name.endswith("Property"):
        return f"{wire.name} of {details}" if details else wire.name
    if wire.name == "StructProperty" and details:
        return details
    return f"{wire.name.removesuffix('Property')}({details})" if details else label(wire)
