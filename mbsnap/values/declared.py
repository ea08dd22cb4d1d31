"""The types that a schema gives to a snapshot's values."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, Protocol, Self

from mbsnap.values.model import Value, from_python
from mbsnap.values.names import STRUCT_TYPE, fold

# A flag is the valid byte of an engine struct, which has been written both as 1 and as true.
Kind = Literal["bool", "flag", "int", "float", "double", "string", "name", "other"]

UNKNOWN = object()  # a default that the source does not give


@dataclass(eq=False)
class Type:
    """A type of which only the name is known, and the base of the others.

    `keywords` are the JSON Schema keywords that a validator checks on the canonical value.
    """

    name: str = ""
    keywords: dict[str, Any] = field(default_factory=dict)
    strict: bool = field(default=True, kw_only=True)  # a value of another kind is a fault
    # The class's default, of a map or a set that a save holds as a change to it.
    base: Value | None = field(default=None, kw_only=True)

    def with_keywords(self, keywords: dict[str, Any]) -> Self:
        """With these to be met as well as its own."""
        if not keywords:
            return self
        return replace(
            self, keywords={"allOf": [self.keywords, keywords]} if self.keywords else keywords
        )

    def member(self, key: str) -> "Member | None":
        return None

    def child(self, key: str) -> tuple[str, "Type"]:
        """A member's declared name and type. One that the schema lacks keeps its spelling."""
        return key, OPEN

    @property
    def key_type(self) -> "Type":
        return OPEN

    @property
    def item_type(self) -> "Type":
        """Of a list's items or a map's values."""
        return OPEN


OPEN = Type()


@dataclass(eq=False)
class ScalarType(Type):
    kind: Kind = "other"
    labels: dict[int, str] = field(default_factory=dict)  # of an integer that holds an enum


@dataclass(eq=False)
class EnumType(ScalarType):
    values: dict[str, int | None] = field(default_factory=dict)
    package: str = ""
    underlying: str = "uint8"
    as_byte: bool = False  # TEnumAsByte
    is_flags: bool = False
    scoped: bool = True  # binary files spell its values EType::Value

    @cached_property
    def spellings(self) -> dict[str | float, str]:
        """Declared names by lower-case name and by number."""
        names: dict[str | float, str] = {name.lower(): name for name in self.values}
        for name, number in self.values.items():
            if number is not None:
                names.setdefault(number, name)
        return names


@dataclass(eq=False)
class ArrayType(Type):
    """`name` is TArray, TSet or, for a C array, "fixed-array"."""

    item: Type = OPEN

    @property
    def item_type(self) -> Type:
        return self.item

    @property
    def is_bytes(self) -> bool:
        return self.name == "TArray" and self.item.name == "uint8"


@dataclass(eq=False)
class MapType(Type):
    key: Type = OPEN
    value: Type = OPEN

    @property
    def key_type(self) -> Type:
        return self.key

    @property
    def item_type(self) -> Type:
        return self.value


@dataclass(eq=False)
class OptionalType(Type):
    item: Type = OPEN


@dataclass(eq=False)
class InstancedType(Type):
    """An FInstancedStruct: the value names its own type."""


@dataclass(eq=False)
class Member:
    name: str
    type: Type = OPEN
    default: object = UNKNOWN
    required: bool = False
    optional: bool = False  # a healthy file may lack it: transient, deprecated or editor-only
    refilled: bool = False  # a list that a rebuild may fill

    @property
    def is_defaulted(self) -> bool:
        """Whether its absence means its default. An id's never does."""
        return self.default is not UNKNOWN and not self.required

    @cached_property
    def default_value(self) -> Value:
        return from_python(self.default)


@dataclass(eq=False)
class StructType(Type):
    members: dict[str, Member] = field(default_factory=dict)  # by lower-case name, in order
    identity: str = ""
    package: str = ""
    bases: tuple[str, ...] = ()
    native: bool = False  # serialised without tags, and may be spelled as a list
    open: bool = False  # may have members that the schema lacks
    closed: bool = False  # and to have one is an error
    is_generated: bool = False  # from a header
    others: Type = OPEN  # the type of those
    unreflected: tuple[str, ...] = ()  # its members without UPROPERTY, which are in no dump

    def child(self, key: str) -> tuple[str, Type]:
        if member := self.member(key):
            return member.name or key, member.type
        return key, OPEN if key == STRUCT_TYPE else self.others

    @classmethod
    def of(cls, types: dict[str, Type]) -> "StructType":
        """An open struct that types some members. They keep the spelling that a file gives them."""
        members = {key.lower(): Member("", type_, optional=True) for key, type_ in types.items()}
        return cls(members=members, open=True)

    def member(self, key: str) -> Member | None:
        return self.members.get(key.lower()) or self.members.get(fold(key))


@lru_cache(maxsize=1024)
def mismatch(keys: tuple[str, ...], struct: StructType) -> tuple[list[Member], list[str]]:
    """The members that a record lacks, and its keys that the struct lacks."""
    present = {key: struct.member(key) for key in keys}
    found = set(present.values())
    absent = [one for one in struct.members.values() if not one.optional and one not in found]
    unknown = [
        key
        for key, member in present.items()
        if not (member and member.name) and key != STRUCT_TYPE
    ]
    return absent, [] if struct.open else unknown


class Definitions(Protocol):
    """What values need of a schema."""

    own: set[str]  # the types that the user's file defines

    @property
    def identities(self) -> list[str]:
        """The names of the members that identify records."""

    def instanced(self, path: str) -> Type:
        """The struct that a path such as /Script/Game.Health names, if the schema has it."""

    def decode(self, value: Value, declared: Type) -> Value:
        """What a byte array, a raw value or a guessed container holds; or else itself."""

    def whole(self, value: Value, declared: Type) -> Value:
        """For a type with a `base`: that, with the value's changes made."""
