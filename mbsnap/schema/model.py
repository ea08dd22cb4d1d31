"""The types that a schema gives to a snapshot's values."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

Kind = Literal["bool", "int", "float", "double", "string", "name", "other"]

UNKNOWN: Any = object()  # a default that the source does not give


@dataclass(eq=False)
class Type:
    """A type of which only the name is known, and the base of the others.

    `keywords` are the JSON Schema keywords that a validator checks on the canonical value.
    """

    name: str = ""
    keywords: dict[str, Any] = field(default_factory=dict)


OPEN = Type()


@dataclass(eq=False)
class Scalar(Type):
    kind: Kind = "other"
    labels: dict[int, str] = field(default_factory=dict)  # of an integer that holds an enum


@dataclass(eq=False)
class Enum(Type):
    values: dict[str, int | None] = field(default_factory=dict)
    package: str = ""
    underlying: str = "uint8"
    as_byte: bool = False  # TEnumAsByte
    scoped: bool = True  # binary files spell its values EType::Value

    @cached_property
    def spellings(self) -> dict[str | int, str]:
        """Declared names by lower-case name and by number."""
        names: dict[str | int, str] = {name.lower(): name for name in self.values}
        for name, number in self.values.items():
            if number is not None:
                names.setdefault(number, name)
        return names


@dataclass(eq=False)
class Array(Type):
    """`name` is TArray, TSet or, for a C array, "fixed-array"."""

    item: Type = OPEN


@dataclass(eq=False)
class Map(Type):
    key: Type = OPEN
    value: Type = OPEN


@dataclass(eq=False)
class Optional(Type):
    item: Type = OPEN


@dataclass(eq=False)
class Instanced(Type):
    """An FInstancedStruct: the value names its own type."""


@dataclass(eq=False)
class Member:
    name: str
    type: Type = OPEN
    default: Any = UNKNOWN
    required: bool = False
    optional: bool = False  # a healthy file may lack it: transient, deprecated or editor-only
    refilled: bool = False  # a list that a rebuild may fill

    @property
    def is_defaulted(self) -> bool:
        """Whether its absence means its default. An id's never does."""
        return self.default is not UNKNOWN and not self.required


@dataclass(eq=False)
class Struct(Type):
    members: dict[str, Member] = field(default_factory=dict)  # by lower-case name, in order
    identity: str = ""
    package: str = ""
    bases: tuple[str, ...] = ()
    native: bool = False  # serialised without tags, and may be spelled as a list
    open: bool = False  # may have members that the schema lacks

    @classmethod
    def of(cls, types: dict[str, Type]) -> "Struct":
        """An open struct that types some members. They keep the spelling that a file gives them."""
        members = {key.lower(): Member("", type_, optional=True) for key, type_ in types.items()}
        return cls(members=members, open=True)
