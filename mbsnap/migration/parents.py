"""Makes the structs and fragments that a moved value needs around it, from their defaults.

To move 600 to Motion.Max in a record that has no Motion, this makes {"Min": 0, "Max": 600}.
"""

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

_FRAGMENT_STEP = re.compile(rf"\[{STRUCT_TYPE}=(\w+)\]", re.IGNORECASE)


class CannotMakeParent(Exception):
    """The new path of a move leads through something that is unknown. The message says what."""


class Parents:
    """Makes the new values that go into one group of structs or lists."""

    def __init__(self, holder: Group, spelling: FileSpelling) -> None:
        """Prepare to build the structs that a --move's new path needs and the file lacks.

        `holder` is the alike structs or lists that they will go into. `spelling` knows how this
        file writes values, so that the new ones match its style.
        """
        self.spell = spelling_at(holder)  # writes a declared name in the file's letter case
        self._holder, self._schema, self._spelling = holder, holder.schema, spelling
        self._is_binary = holder.sample.codec.source.records_types

    def require_declared(self, type_: Type, steps: Sequence[str]) -> None:
        """Raise CannotMakeParent if a --move's new path names what the user's schema lacks.

        `steps` are the rest of that path, such as ".Motion" and ".Max", from a value of `type_`. A
        mistyped name would put the value where the game never reads it.
        """
        for step in steps:
            # A step such as [_structType=Motion] names a fragment, one struct of an entity's data.
            if fragment := _FRAGMENT_STEP.fullmatch(step):
                type_ = self._declared_fragment(fragment[1])
            else:
                type_ = self._declared_member(type_, member_name(step))

    def _declared_fragment(self, name: str) -> Type:
        """Return the schema's type for a fragment, one of an entity's structs, that a --move names.

        Raise CannotMakeParent, with a near name, if the user's schema lacks it, since it is likely
        mistyped. Without such a schema, an unknown name gives `OPEN`, for no declared type.
        """
        type_ = self._schema.instanced(name)
        if type_ is OPEN and self._schema.own:
            near = suggestion(name, (cpp_name[1:] for cpp_name in self._schema.own))
            raise CannotMakeParent(f"the schema has no fragment {name}{near}")
        return type_

    def _declared_member(self, struct: Type, name: str) -> Type:
        """Return the schema's type for the member `name` of `struct`, on a --move's new path.

        Raise CannotMakeParent, with a near name, if the user's schema says that the struct cannot
        have it, since the game would never read a value there.
        """
        # `own` has the types of the user's schema. An `open` one may have members that it omits.
        may_have_it = struct.name not in self._schema.own or struct.member(name)
        if isinstance(struct, StructType) and not (may_have_it or struct.open):
            near = suggestion(name, (member.name for member in struct.members.values()))
            raise CannotMakeParent(f"{struct.name} has no member {name} to move a value to{near}")
        _, member_type = struct.child(name)
        return member_type

    def around(self, type_: Type, steps: Sequence[str], moved: Value) -> Value:
        """Return `moved` wrapped in the new structs or lists that a --move's path needs.

        `type_` is the schema's type of the outermost, and `steps` lead from that down to the value.
        With ".Max", 600 gives {"Min": 0, "Max": 600}, where Min is a default. With no steps,
        `moved` comes back as it is.
        """
        if not steps:
            return moved
        if is_member_step(steps[0]):
            members = self._members_around(type_, steps, moved)
            struct = Struct.of(members, Codec(wire=wire_type(type_)))
            # Write it in the style that this file has for such structs.
            return self._spelling.respelled(struct, type_, self._holder.sample)
        # A step into a list names a struct type, so the list gets one new struct of that type.
        return List.of([self.fragment_around(steps, moved)], Codec(wire=wire_type(type_)))

    def fragment_around(self, steps: Sequence[str], moved: Value) -> Value:
        """Return a new fragment, one typed struct of an entity's data, to hold the value `moved`.

        It is for an entity that lacks the fragment which a --move leads into. The first of `steps`
        names the type, as in "[_structType=Motion]", and the others lead to the value. Other
        members get their defaults. Raise CannotMakeParent if the type's full path cannot be worked
        out.
        """
        fragment = _FRAGMENT_STEP.fullmatch(steps[0])
        if not fragment:
            raise CannotMakeParent(f"there is no {steps[0]} here, and only a fragment can be made")
        typed_name = fragment[1]
        struct = self._schema.instanced(typed_name)
        package = getattr(struct, "package", "") or self._package_of_neighbours()
        if not package:
            raise CannotMakeParent(
                f"the package of {typed_name} is not known; generate --schema from its module"
            )
        name = struct.name[1:] or typed_name  # a path has no F in front of the name
        path = Scalar(f"{package}.{name}", NAME)
        return Struct.of({STRUCT_TYPE: path, **self._members_around(struct, steps[1:], moved)})

    def _members_around(self, type_: Type, steps: Sequence[str], moved: Value) -> dict[str, Value]:
        """Return the members, by name, of a new struct of `type_` that holds the value `moved`.

        A --move such as Speed=Speed.Max needs such a struct. `steps` are the pieces of path from
        the struct down to `moved`, here [".Max"]. The struct's other members get their known
        defaults. Raise CannotMakeParent if a binary file needs the struct's type and it is unknown.
        """
        name, member_type = type_.child(member_name(steps[0]))
        if self._is_binary and not (isinstance(type_, StructType) and type_.name):
            cause = f"the struct that is to hold {name} has no known type; pass --schema"
            raise CannotMakeParent(cause)
        members: dict[str, Value] = {}
        if isinstance(type_, StructType):
            for member in type_.members.values():
                if member.name == name:
                    members[name] = moved  # keeps its declared position
                elif member.is_defaulted and not member.optional:
                    members[member.name] = self._default(member)
        members[name] = self.around(member_type, steps[1:], moved)
        return {self.spell(key): value for key, value in members.items()}

    def _default(self, member: Member) -> Value:
        """Return the schema's default for a member, in the format and style of this file.

        A --move may need a new struct around its value. To move 600 to Motion.Max where there is no
        Motion, `migrate` builds {"Min": 0, "Max": 600}, and this gives the 0.
        """
        value = as_written(member.default_value, member.type, self.spell, self._is_binary)
        return self._spelling.respelled(value, member.type, self._holder.sample)

    def _package_of_neighbours(self) -> str:
        """Guess the package for a new struct's type from the lists that it will join, or return "".

        A fragment, one of an entity's structs, must name its type in full, and the schema may not
        give the package. `_holder` is the entities' lists of fragments, and the first package in
        them serves: beside /Script/Game.Health, a new Motion is taken to be /Script/Game.Motion.
        """
        for fragments in self._holder.batch:
            if not isinstance(fragments, List):
                continue
            for fragment in fragments.items:
                package, _, _name = (type_path(fragment, self._schema) or "").rpartition(".")
                if package:
                    return package
        return ""

    def can_share_one_edit(self, type_: Type, steps: Sequence[str], source: Place) -> bool:
        """Return whether a --move can carry all values like `source` in one quick, shared edit.

        A --move carries a member's values to a new path, and `source` is one of those values.
        `steps` are the rest of the new path, from a value of `type_`. A shared edit is encoded
        once, and each value is then patched into a copy. That works only for numbers in a binary
        file, and only if each will have its own tag, a member's header, at the new path.
        """
        for step in steps:
            # A list's items have no tags, and nor do the members of a `native` struct such as
            # FVector.
            if not is_member_step(step) or getattr(type_, "native", False):
                return False
            _, type_ = type_.child(member_name(step))
        # A TOptional stays one (`as_recorded`), unless its new place is declared as a number.
        sample = source.as_found if isinstance(type_, ScalarType) else source.as_recorded
        is_number = isinstance(sample, Scalar) and type(sample.value) in (int, float)
        has_plain_tag = bool(sample.codec.type.name) and not sample.codec.type.children
        return self._is_binary and is_number and has_plain_tag and type_.name != "TOptional"
