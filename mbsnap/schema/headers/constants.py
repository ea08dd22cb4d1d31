"""Named constants: const and constexpr variables, and macros without parameters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.source import Source
from mbsnap.schema.headers.syntax import CppType


@dataclass(frozen=True)
class Scope:
    """Where an expression stands: what its names can mean."""

    source: Source
    owners: tuple[str, ...] = ()  # the types and namespaces around it, nearest first
    variables: Mapping[str, tuple[CppType, Any]] = field(default_factory=dict)
    expanding: frozenset[str] = frozenset()  # constants being evaluated, to stop a cycle


@dataclass
class Constant:
    type: CppType | None  # None for a macro or auto
    value: Node
    scope: Scope


def find_constant(index: Index, name: str, scope: Scope) -> Constant | None:
    """The constant that `name` means, unless the sources leave any doubt."""
    if name in scope.expanding:
        return None
    short = name.rpartition("::")[2]
    found = [item for source in index.defining(short) for item in _definitions(source, short)]
    for wanted in (*(f"{owner}::{name}" for owner in scope.owners), name):
        visible = [
            item
            for item in found
            if item.name == wanted and (item.shared or item.source is scope.source)
        ]
        if visible:
            return _constant(visible, scope, name)
    return None


@dataclass
class _Definition:
    name: str
    type: str
    code: str
    source: Source
    conditional: bool  # an #if decides it, or a part of it
    shared: bool  # other files can see it


def _constant(definitions: list[_Definition], scope: Scope, name: str) -> Constant | None:
    first = definitions[0]
    doubtful = any(
        (item.type, item.code) != (first.type, first.code) or item.conditional
        for item in definitions
    )
    value = None if doubtful else syntax.parse_expression(first.code)
    expanding = scope.expanding | {name}
    if not value:
        return None
    if not first.type:
        # A macro is pasted as text, so an operator beside it could split an unbracketed sum.
        if value.type in ("binary_expression", "conditional_expression"):
            return None
        return Constant(None, value, Scope(scope.source, scope.owners, scope.variables, expanding))
    parts = first.name.split("::")
    owners = tuple("::".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    cpp_type = None if first.type == "auto" else syntax.named_type(first.type)
    return Constant(cpp_type, value, Scope(first.source, owners, {}, expanding))


def _definitions(source: Source, name: str) -> Iterator[_Definition]:
    in_header = not source.file.lower().endswith(".cpp")
    for at, definition in source.defines.get(name, ()):
        if macro := re.fullmatch(r"\s+(.+)", definition):
            yield _Definition(name, "", macro[1], source, bool(source.conditions(at)), in_header)
    for match in source.constants.get(name, ()):
        scopes = source.scopes(match.start())
        end = None if scopes is None else source.statement_end(match.end())
        if scopes is None or end is None:
            continue
        code = source.code[match.end() : end].strip()
        code = f"{{{code[1:-1]}}}" if code.startswith("(") else code.removeprefix("=").strip()
        full = "::".join([*scopes, match[2]])
        conditional = bool(source.added_conditions(-1, match.start(), end))
        yield _Definition(full, match[1], code, source, conditional, in_header or "::" in match[2])
