"""Looks up named constants: const and constexpr variables, and macros without parameters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.source import CppSource, is_cpp_file
from mbsnap.schema.headers.syntax import CppType

_NOWHERE = -1  # a position that no #if is around


class Variable(NamedTuple):
    """A parameter, a local or a member, as an expression sees it."""

    type: CppType
    value: Any


@dataclass(frozen=True)
class NameScope:
    """Where an expression stands, which decides what its names mean."""

    source: CppSource
    owners: tuple[str, ...] = ()  # the types and namespaces around it, nearest first
    variables: Mapping[str, Variable] = field(default_factory=dict)
    expanding: frozenset[str] = frozenset()  # constants being evaluated, to stop a cycle


@dataclass
class Constant:
    """A constant's expression, with the scope in which to evaluate it."""

    type: CppType | None  # None for a macro or auto
    value: Node
    scope: NameScope


@dataclass
class _Definition:
    """One place that defines a constant. Several may, in other files or under #ifs."""

    name: str  # with the namespaces and types around it
    type: str  # empty for a macro
    code: str  # of its value
    source: CppSource
    is_conditional: bool  # an #if decides it, or a part of it
    is_shared: bool  # other files can see it


def find_constant(index: Index, name: str, scope: NameScope) -> Constant | None:
    """Return the C++ constant or macro that `name` means, to evaluate a default that uses it.

    `index` holds the project's sources, and `scope` tells the file, types and namespaces in which
    the name is used. Return None if there is no such constant, or any doubt about its value.
    """
    if name in scope.expanding:
        # It is already being evaluated, so it is defined in terms of itself.
        return None
    short_name = name.rpartition("::")[2]
    visible = [
        definition
        for source in index.sources_defining(short_name)
        for definition in (*_macros(source, short_name), *_variables(source, short_name))
        if definition.is_shared or source is scope.source
    ]
    for full_name in (*(f"{owner}::{name}" for owner in scope.owners), name):
        if definitions := [definition for definition in visible if definition.name == full_name]:
            return _agreed_constant(definitions, replace(scope, expanding=scope.expanding | {name}))
    return None


def _agreed_constant(definitions: list[_Definition], used_in: NameScope) -> Constant | None:
    """Return the one expression that all `definitions` of a C++ constant or macro give it.

    Return None if they disagree, depend on an #if, or cannot be parsed, so that no default is
    guessed. `used_in` is where the name is used, which is where a macro's text must be evaluated.
    """
    first = definitions[0]
    for other in definitions:
        if other.is_conditional or (other.type, other.code) != (first.type, first.code):
            return None
    value = syntax.parse_expression(first.code)
    if not value:
        return None
    # Only a macro has no type.
    if not first.type:
        # A macro is pasted as text, so an operator beside it could split an unbracketed sum.
        could_split = value.type in ("binary_expression", "conditional_expression")
        return None if could_split else Constant(None, value, used_in)
    cpp_type = None if first.type == "auto" else syntax.named_type(first.type)
    owners = syntax.enclosing_scopes(first.name)
    return Constant(cpp_type, value, NameScope(first.source, owners, expanding=used_in.expanding))


def _macros(source: CppSource, name: str) -> Iterator[_Definition]:
    """Yield each `#define NAME value` of this name in a C++ file, since a default may use it.

    A macro with parameters, or with no value, is no constant and is left out.
    """
    for define in source.defines.get(name, ()):
        if value := re.fullmatch(r"\s+(.+)", define.text):
            yield _Definition(
                name,
                type="",
                code=value[1],
                source=source,
                is_conditional=bool(source.conditions(define.position)),
                is_shared=not is_cpp_file(source.file),
            )


def _variables(source: CppSource, short_name: str) -> Iterator[_Definition]:
    """Yield each const or constexpr variable of a name in a C++ file, since a default may use it.

    `short_name` has no `Namespace::` before it. A local of some function is left out.
    """
    for head in source.constants.get(short_name, ()):
        # The namespaces and types around it, or None inside a function.
        scopes = source.scopes(head.start())
        if scopes is None:
            continue
        end = source.statement_end(head.end())
        if end is None:
            continue
        code = source.code[head.end() : end].strip()
        # Alone, `(1, 2)` would parse as the comma operator, so it becomes `{1, 2}`.
        code = "{" + code[1:-1] + "}" if code.startswith("(") else code.removeprefix("=").strip()
        yield _Definition(
            name="::".join([*scopes, head["name"]]),
            type=head["type"],
            code=code,
            source=source,
            is_conditional=bool(source.added_conditions(head.start(), end, beyond=_NOWHERE)),
            # `const int32 FUnit::Max = 3;` in a .cpp defines what a header declares.
            is_shared=not is_cpp_file(source.file) or "::" in head["name"],
        )
