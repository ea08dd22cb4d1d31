"""Pairs each type, member and enumerator of an old schema with its successor in a new one.

A successor has the same name, or one that redirects lead to. Unreal's names ignore letter case.
"""

from collections.abc import Collection

from mbsnap.schema.containers import item_of
from mbsnap.schema.redirects import Redirects, reflected_name, renamed_type
from mbsnap.schema.vocabulary import NEVER_SAVED, Json, ref_target


class ReleasePairing:
    """The definitions of two releases, and what became of each name in the old one."""

    def __init__(self, old_schema: Json, new_schema: Json, redirects: Redirects) -> None:
        """Pair the types that the two schemas define."""
        self.old, self.new = _definitions(old_schema), _definitions(new_schema)
        self.redirects = redirects
        # The new name of each old type, or None if it is gone.
        self.successors = {
            name: first_known(self.new, *self.type_steps(name), name) for name in self.old
        }
        self.added_types = [name for name in self.new if name not in self.successors.values()]

    def type_steps(self, old_type: str) -> list[str]:
        """Return the C++ names that a chain of redirects gives an old type in turn, or []."""
        reflected = reflected_name(old_type)
        prefix = old_type.removesuffix(reflected)
        return [prefix + step for step in self.redirects.type_steps(reflected)]

    def new_type_name(self, old_type: str) -> str:
        """Return an old type's name in the new release, even if the new schema lacks the type."""
        return self.successors.get(old_type) or renamed_type(old_type, self.redirects)

    def owners(self, new_struct: str) -> list[str]:
        """Return a new struct's name and its bases', since a redirect may name any of them."""
        return [new_struct, *self.new[new_struct].get("x-unreal-bases", [])]

    def member_steps(self, new_struct: str, old_member: str) -> list[str]:
        """Return the names that a chain of redirects gives an old member in turn, or []."""
        return self.redirects.member_steps(self.owners(new_struct), old_member)

    def member(self, new_struct: str, old_member: str) -> str | None:
        """Return the name that an old member has in a struct of the new schema, or None if gone.

        As in `migrate`, a name that is still declared is not redirected.
        """
        declared = self.new[new_struct].get("properties", {})
        return first_known(declared, old_member, *self.member_steps(new_struct, old_member))

    def enumerator(self, new_enum: str, old_name: str) -> str | None:
        """Return an old enumerator's name in an enum of the new schema, or None if it is gone."""
        steps = self.redirects.enumerator_steps(new_enum, old_name)
        return first_known(enumerators_of(self.new[new_enum]), old_name, *steps)

    def spelling(self, node: Json, *, is_old: bool = False) -> str:
        """Return the type of a member's node as C++ spells it, such as `TArray<FUnit>`.

        A node of the old schema is spelled with the new names, so that the two can be compared.
        """
        name = str(node.get("x-unreal-type", node.get("type", "any")))
        if target := ref_target(node):
            if is_old:
                target = self.new_type_name(target)
            return f"TEnumAsByte<{target}>" if name == "TEnumAsByte" else target
        parts = node.get("x-unreal-key"), item_of(node)
        arguments = [self.spelling(part, is_old=is_old) for part in parts if isinstance(part, dict)]
        if not arguments:
            return name
        if name == "fixed-array":
            return f"{arguments[0]}[{node.get('maxItems', '')}]"
        return f"{name}<{', '.join(arguments)}>"


def _definitions(schema: Json) -> dict[str, Json]:
    """Return a schema's definitions by name, without the types that its sources left undefined."""
    return {
        name: definition
        for name, definition in schema.get("$defs", {}).items()
        if isinstance(definition, dict) and kind_of(definition) != "unknown"
    }


def first_known(known: Collection[str], *names: str) -> str | None:
    """Return the first of `names` that is `known` in any letter case, as spelled there, or None."""
    for name in filter(None, names):
        if name in known:
            return name
        for spelling in known:
            if spelling.lower() == name.lower():
                return spelling
    return None


def kind_of(definition: Json) -> str:
    """Return what a definition describes: "struct", "class", "enum" or "unknown"."""
    return str(definition.get("x-unreal-kind", "enum" if "enum" in definition else "struct"))


def members_of(definition: Json) -> dict[str, Json]:
    """Return the node of each of a struct's members by name, with {} for a boolean schema."""
    members = definition.get("properties", {})
    return {name: node if isinstance(node, dict) else {} for name, node in members.items()}


def enumerators_of(definition: Json) -> dict[str, int | None]:
    """Return the number of each of an enum's enumerators by name, or None where it is unknown."""
    if numbers := definition.get("x-unreal-values"):
        return dict(numbers)
    return dict.fromkeys(map(str, definition.get("enum", [])))


def flags_of(member: Json) -> set[str]:
    """Return the reasons why a file may lack a member, such as "transient" or "editor-only"."""
    return {flag for flag in (*NEVER_SAVED, "editor-only") if member.get(f"x-unreal-{flag}")}


def is_saved(member: Json) -> bool:
    """Return whether Unreal writes a member to files, at least in the editor."""
    return flags_of(member).isdisjoint(NEVER_SAVED)
