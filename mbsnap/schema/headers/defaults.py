"""Puts the defaults of a struct's members into the form that a schema holds."""

from typing import Any

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.arithmetic import Single
from mbsnap.schema.headers.constants import NameScope
from mbsnap.schema.headers.construction import Construction
from mbsnap.schema.headers.draft import MemberValues, by_member
from mbsnap.schema.headers.index import Index, is_native
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType
from mbsnap.schema.headers.unknown import UNDEFINED, Unknown, unknowns
from mbsnap.schema.vocabulary import Json


class Defaults:
    """Gives the defaults of members in the canonical form, which is the JSON of `convert`."""

    def __init__(self, index: Index, construction: Construction) -> None:
        """Take the types from `index`, and their values from `construction`."""
        self._index = index
        self._construction = construction
        self._values = construction.values

    def of_members(self, struct: Declaration) -> MemberValues:
        """Return the default of each member of a struct or class, by its C++ name.

        Any part of a default may be an Unknown, and an unset TOptional is None.
        """
        members = self._index.members(struct)
        values = by_member(self._new_value(struct), members)
        defaults = {}
        for name, member in members.items():
            if member.is_config and struct.kind == "class":
                defaults[name] = Unknown("an ini file may set it")
            else:
                defaults[name] = self._canonical(values[name], member.type)
        return defaults

    def _new_value(self, struct: Declaration) -> Any:
        """Return what a struct or class holds when Unreal makes one to load a file into."""
        if struct.kind == "class":
            return self._construction.new_object(struct)
        if is_native(struct):
            force_init = syntax.parse_expression("{ForceInit}")
            assert force_init is not None
            return self._values.evaluate(force_init, CppType(struct.name), NameScope(struct.source))
        return self._construction.default(struct, zeroed=False)

    def _canonical(self, value: Any, cpp_type: CppType) -> Any:
        """Return an evaluated value of a type as `convert` would write it. Unknowns stay."""
        if not isinstance(value, dict | list):
            return _plain_scalar(value)
        if cpp_type.name == "TMap":
            return self._canonical_map(value, cpp_type)
        if cpp_type.name == "TOptional":
            return self._canonical(value, cpp_type.arguments[0])
        if isinstance(value, list):
            return [self._canonical(item, cpp_type.arguments[0]) for item in value]
        struct = self._values.declaration(cpp_type)
        return self._canonical_struct(value, struct) if struct else dict(value)

    def _canonical_map(self, entries: Json | list[Json], cpp_type: CppType) -> Json | list[Json]:
        """Return a TMap in the canonical form: a dict, or a list of keys and values, as given."""
        key_type, value_type = cpp_type.arguments
        if isinstance(entries, dict):
            return {key: self._canonical(value, value_type) for key, value in entries.items()}
        return [
            {
                "key": self._canonical(entry["key"], key_type),
                "value": self._canonical(entry["value"], value_type),
            }
            for entry in entries
        ]

    def _canonical_struct(self, values: MemberValues, struct: Declaration) -> Json:
        """Return a struct in the canonical form, without the members that a file may lack."""
        canonical = {
            name: self._canonical(values[name], member.type)
            for name, member in self._index.members(struct).items()
            if not member.flags and values[name] is not None
        }
        if self._index.undefined_base(struct):
            canonical[""] = UNDEFINED  # stands for the members that the base may add
        return canonical

    def known_part(self, default: Any, struct: Declaration) -> Json:
        """Return a struct's partly unknown default with only the members that are known.

        An inner struct keeps its own known part. A container with any Unknown is left out whole.
        """
        if isinstance(default, Unknown):
            return {}
        known = {}
        for name, member in self._index.members(struct).items():
            if name not in default:
                continue
            if not unknowns(default[name]):
                known[name] = default[name]
            elif inner := self._values.struct_of(member.type):
                known[name] = self.known_part(default[name], inner)
        return known


def _plain_scalar(value: Any) -> Any:
    """Return a scalar without its C++ width: a 32-bit float in its fewest digits, or an int."""
    if isinstance(value, Single):
        return value.shortest()
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value
