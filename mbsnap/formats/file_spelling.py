"""Spells a new value in JSON or MessagePack as the file spells others of its type.

A vector is an object or a list, an enum a name or a number, and a byte array a list or
MessagePack's binary. mbsnap reads each in either way, but a game's reader, such as msgpack-cxx,
may take only the one that it writes.
"""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Literal

from mbsnap.values.declared import (
    ArrayType,
    Definitions,
    EnumType,
    MapType,
    OptionalType,
    StructType,
    Type,
)
from mbsnap.values.model import Column, List, Map, Scalar, Struct, Value, text_of
from mbsnap.values.naming import holds_text, keeps_names
from mbsnap.values.places import Group, Place
from mbsnap.values.spelling import as_bytes, scalar

SpelledKind = Literal["engine struct", "enum", "byte array"]
Spelling = Literal["object", "list", "name", "number", "binary"]


class FileSpelling:
    """The spellings that one file uses, which are counted when a new value first needs them."""

    def __init__(self, root: Group) -> None:
        self._root = root
        self._schema: Definitions = root.schema

    def respelled(
        self, value: Value, declared: Type, holder: Value, replaces: Value | None = None
    ) -> Value:
        """Return `value`, a new part of the container `holder`, as this file would spell it.

        It follows the value that it `replaces`, or else the file's others of the `declared` type.
        """
        if keeps_names(holder) or holds_text(holder):  # binary and text have one spelling each
            return value
        return self._respelled(value, declared, replaces)

    def _respelled(self, value: Value, declared: Type, replaces: Value | None = None) -> Value:
        """Return a new value and all its parts, spelled like `replaces` or as is usual here."""
        if value.end:  # it comes from the file
            return value
        if isinstance(declared, OptionalType):
            declared = declared.item
        if isinstance(value, Struct) and value.struct_type:
            declared = self._schema.instanced(value.struct_type)
        value = self._with_parts_respelled(value, declared)
        kind = _kind_of(declared)
        if kind is None:
            return value
        spelling = _spelling_of(replaces, kind) if replaces else None
        return _spelled(value, declared, spelling or self._usual(kind, declared.name))

    def _with_parts_respelled(self, value: Value, declared: Type) -> Value:
        """Return a container with its members or items respelled. Any other value is unchanged."""

        def items(column: Column) -> Column:
            """Return a list's items or a map's values, each respelled."""
            return Column.of(self._respelled(item, declared.item_type) for item in column)

        if isinstance(value, Map):
            return Map(value.keys, items(value.values), value.codec)
        if isinstance(value, List):
            return List(items(value.items), value.codec)
        if isinstance(value, Struct) and isinstance(declared, MapType):
            return Struct(value.shape, items(value.values), value.codec)
        if isinstance(value, Struct):
            members = {
                name: self._respelled(member, declared.child(name)[1])
                for name, member in value.members()
            }
            return Struct.of(members, value.codec)
        return value

    def _usual(self, kind: SpelledKind, type_name: str) -> Spelling | None:
        """Return the file's commonest spelling of this very type, or else of its kind.

        A file with its vectors as lists gets a list for its first rotator too. None means that the
        file holds nothing of the kind.
        """
        by_type = self._counts[kind]
        counts = by_type.get(type_name) or sum(by_type.values(), Counter[Spelling]())
        return counts.most_common(1)[0][0] if counts else None

    @cached_property
    def _counts(self) -> dict[SpelledKind, dict[str, Counter[Spelling]]]:
        """Return how often the file has each spelling, by kind and then by the name of the type."""
        counts: dict[SpelledKind, dict[str, Counter[Spelling]]] = defaultdict(dict)
        waiting = [self._root]
        while waiting:
            group = waiting.pop()
            kind = _kind_of(group.type)
            if kind and (spelling := _spelling_of(Place(group).as_found, kind)):
                counts[kind].setdefault(group.type.name, Counter())[spelling] += len(group)
            if not keeps_names(group.sample) and self._may_hold_typed_values(group):
                waiting += group.children()
        return counts

    def _may_hold_typed_values(self, group: Group) -> bool:
        """Return whether anything below these values can have a declared type, and so be counted.

        Below an untyped value, only an instanced struct can, and only by a user's own schema.
        """
        return type(group.type) is not Type or bool(self._schema.own)


def _kind_of(declared: Type) -> SpelledKind | None:
    """Return which kind of type with several spellings this is, or None if it has only one."""
    if isinstance(declared, StructType) and declared.native:
        return "engine struct"
    if isinstance(declared, EnumType):
        return "enum"
    if isinstance(declared, ArrayType) and declared.is_bytes:
        return "byte array"
    return None


def _spelling_of(value: Value, kind: SpelledKind) -> Spelling | None:
    """Return how a value of this kind is spelled, or None if that spelling is not known."""
    content = value.value if isinstance(value, Scalar) else None
    if kind == "enum":
        if isinstance(content, str):
            return "name"
        return "number" if isinstance(content, int | float) else None
    if isinstance(value, List):
        return "list"
    if kind == "byte array":
        return "binary" if isinstance(content, bytes) else None
    return "object" if isinstance(value, Struct) else None


def _spelled(value: Value, declared: Type, spelling: Spelling | None) -> Value:
    """Return a value of the declared type in the given spelling, or as it is if it cannot be."""
    if isinstance(declared, StructType):
        return _as_list(value, declared) if spelling == "list" else value
    if isinstance(declared, EnumType) and isinstance(value, Scalar):
        name = text_of(scalar(value, declared)) or ""
        if spelling == "number" and declared.values.get(name) is not None:
            return Scalar(declared.values[name])
        if spelling == "name" and name and text_of(value) is None:
            return Scalar(name)
        return value
    data = as_bytes(value)
    if data is not None and spelling == "binary":
        return Scalar(data)
    if data is not None and spelling == "list":
        return List.of(map(Scalar, data))
    return value


def _as_list(value: Value, struct: StructType) -> Value:
    """Return a struct such as a vector as the list of its members, in their declared order.

    A value that does not have exactly the declared members comes back as it is.
    """
    if not isinstance(value, Struct) or len(value.names) != len(struct.members):
        return value
    members = [value.get(member.name) for member in struct.members.values()]
    present = [member for member in members if member is not None]
    return List.of(present) if len(present) == len(members) else value
