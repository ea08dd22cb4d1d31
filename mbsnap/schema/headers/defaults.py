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
        """Prepare to give the defaults of C++ members as the JSON that a schema holds.

        `index` has the types that the sources declare, and `construction` works out the values that
        their constructors set.
        """
        self._index = index
        self._construction = construction
        self._values = construction.values

    def of_members(self, struct: Declaration) -> MemberValues:
        """Return each member's default in a struct or class, by C++ name, as JSON for a schema.

        Any part that the sources do not reveal is an Unknown, and an unset TOptional is None.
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
        """Return the member values of a struct or class that Unreal makes to load a file into.

        A member that the file omits keeps this value, so it is the default. Any part, or the whole,
        is an Unknown if the C++ does not reveal it.
        """
        if struct.kind == "class":
            return self._construction.new_object(struct)
        # An engine struct such as FVector is made with ForceInit, which sets its members.
        if is_native(struct):
            force_init = syntax.parse_expression("{ForceInit}")
            assert force_init is not None
            return self._values.evaluate(force_init, CppType(struct.name), NameScope(struct.source))
        return self._construction.default(struct, zeroed=False)

    def _canonical(self, value: Any, cpp_type: CppType) -> Any:
        """Return a `value` of `cpp_type`, worked out from C++, in mbsnap's standard JSON form.

        A schema holds defaults in that form, so that they compare with a snapshot's values. Any
        Unknown, a part that could not be worked out, stays.
        """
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
        """Return a TMap's default with its contents as the JSON that a schema holds.

        `entries` is a dict if the keys are strings, or else a list of {"key": ..., "value": ...},
        and the result has the same shape. `cpp_type` is the map's type.
        """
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
        """Return a struct's member `values`, worked out from C++, as JSON for a schema's default.

        The members that a file may lack, such as transient ones or an unset TOptional, are left
        out.
        """
        # A member's `flags` are the reasons why a file may lack it.
        canonical = {
            name: self._canonical(values[name], member.type)
            for name, member in self._index.members(struct).items()
            if not member.flags and values[name] is not None
        }
        if self._index.undefined_base(struct):
            canonical[""] = UNDEFINED  # stands for the members that the base may add
        return canonical

    def known_part(self, default: Any, struct: Declaration) -> Json:
        """Return a struct's `default` without the members whose value the C++ does not reveal.

        The schema keeps this as a partial default. An inner struct keeps its own known part, but a
        container with any Unknown in it, the marker for an unrevealed value, is left out whole.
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
    """Return a value worked out from C++ as a plain Python one, to write as a schema's default.

    A 32-bit float (Single) gets its fewest digits, and an Unsigned becomes an int. Others stay.
    """
    if isinstance(value, Single):
        return value.shortest()
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value
