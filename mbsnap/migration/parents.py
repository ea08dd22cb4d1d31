"""Makes the structs and fragments that a moved value needs around it, from their defaults."""

import re
from collections.abc import Sequence

from mbsnap.errors import suggestion
from mbsnap.formats.file_spelling import FileSpelling
from mbsnap.values.declared import OPEN, Member, ScalarType, StructType, Type
from mbsnap.values.model import NAME, Codec, List, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.naming import spelling_at
from mbsnap.values.paths import is_member_step, member_name
from mbsnap.values.places import Group, Place
from mbsnap.values.routes import type_path
from mbsnap.values.wire_types import as_written, wire_type

_FRAGMENT = re.compile(rf"\[{STRUCT_TYPE}=(\w+)\]", re.IGNORECASE)


class UnknownType(Exception):
    pass


class Parents:
    def __init__(self, holder: Group, spelling: FileSpelling) -> None:
        self.holder, self.schema, self.spelling = holder, holder.schema, spelling
        self.spell = spelling_at(holder)
        self.is_binary = holder.sample.codec.source.records_types

    def require_declared(self, type_: Type, steps: Sequence[str]) -> None:
        """A mistyped name would strand the value."""
        for step in steps:
            name = member_name(step)
            if fragment := _FRAGMENT.fullmatch(step):
                if (type_ := self.schema.instanced(fragment[1])) is OPEN and self.schema.own:
                    near = suggestion(fragment[1], (one[1:] for one in self.schema.own))
                    raise UnknownType(f"the schema has no fragment {fragment[1]}{near}")
            elif (
                isinstance(type_, StructType)
                and type_.name in self.schema.own
                and not (type_.open or type_.member(name))
            ):
                near = suggestion(name, (one.name for one in type_.members.values()))
                raise UnknownType(f"{type_.name} has no member {name} to move a value to{near}")
            else:
                type_ = type_.child(name)[1]

    def around(self, type_: Type, steps: Sequence[str], leaf: Value) -> Value:
        """A value of this type that has the leaf at the end of the steps."""
        if not steps:
            return leaf
        if is_member_step(steps[0]):
            struct = Struct.of(self.members(type_, steps, leaf), Codec(wire=wire_type(type_)))
            return self.spelling.respelled(struct, type_, self.holder.sample)
        return List.of([self.item(steps, leaf)], Codec(wire=wire_type(type_)))

    def members(self, type_: Type, steps: Sequence[str], leaf: Value) -> dict[str, Value]:
        name, inner = type_.child(member_name(steps[0]))
        if self.is_binary and not (isinstance(type_, StructType) and type_.name):
            raise UnknownType(f"the struct that is to hold {name} has no known type; pass --schema")
        members = {
            one.name: self.default(one) if one.name != name else leaf
            for one in (type_.members.values() if isinstance(type_, StructType) else ())
            if one.name == name or (one.is_defaulted and not one.optional)
        }
        members[name] = self.around(inner, steps[1:], leaf)
        return {self.spell(key): value for key, value in members.items()}

    def default(self, member: Member) -> Value:
        value = as_written(member.default_value, member.type, self.spell, self.is_binary)
        return self.spelling.respelled(value, member.type, self.holder.sample)

    def item(self, steps: Sequence[str], leaf: Value) -> Value:
        if not (wanted := _FRAGMENT.fullmatch(steps[0])):
            raise UnknownType(f"there is no {steps[0]} here, and only a fragment can be made")
        struct = self.schema.instanced(wanted[1])
        if not (package := getattr(struct, "package", "") or self.package()):
            raise UnknownType(
                f"the package of {wanted[1]} is not known; generate --schema from its module"
            )
        path = Scalar(f"{package}.{struct.name[1:] or wanted[1]}", NAME)
        return Struct.of({STRUCT_TYPE: path, **self.members(struct, steps[1:], leaf)})

    def package(self) -> str:
        """That of the fragments beside it."""
        lists = (one for one in self.holder.batch if isinstance(one, List))
        paths = (type_path(item, self.schema) or "" for one in lists for item in one.items)
        return next(filter(None, (path.rpartition(".")[0] for path in paths)), "")

    def takes_any_number(self, type_: Type, steps: Sequence[str], first: Place) -> bool:
        """Whether the value is a binary number that keeps its own tag at the end of the steps."""
        for step in steps:
            if not is_member_step(step) or getattr(type_, "native", False):
                return False
            type_ = type_.child(member_name(step))[1]
        # An optional stays one, unless its new place is declared as a number.
        sample = first.as_found if isinstance(type_, ScalarType) else first.as_recorded
        is_number = isinstance(sample, Scalar) and type(sample.value) in (int, float)
        is_plain = bool(sample.codec.type.name) and not sample.codec.type.children
        return self.is_binary and is_number and is_plain and type_.name != "TOptional"
