"""Parses small slices of C++ with tree-sitter, since whole Unreal headers defeat it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_cpp.language()))

# The schema's name for each type that C++ spells in another way.
_ALIASES = {
    "int": "int32",
    "signed": "int32",
    "signed int": "int32",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "TInstancedStruct": "FInstancedStruct",
    **dict.fromkeys(("TObjectPtr", "TWeakObjectPtr", "TSubclassOf"), "object"),
    **dict.fromkeys(("TSoftObjectPtr", "TSoftClassPtr"), "soft-object"),
}
# How many of a template's arguments a schema needs. Later ones, such as an allocator, do not count.
_ARGUMENT_COUNTS = {"TArray": 1, "TSet": 1, "TOptional": 1, "TEnumAsByte": 1, "TMap": 2}


@dataclass(frozen=True)
class CppType:
    """The type of a member, a parameter or a constant."""

    name: str  # the schema's x-unreal-type, or the name of a struct or enum
    arguments: tuple["CppType", ...] = ()  # the types of a container's keys and items
    size: Node | None = None  # the expression between a C array's brackets
    is_template: bool = field(default=False, compare=False)


class Call(NamedTuple):
    """A call `F(a)`, a braced construction `T{a}` or a cast `(T)a`, which all act alike here."""

    callee: str  # the function or the type
    arguments: list[Node]


class Declarator(NamedTuple):
    """A declared name, with its whole type."""

    name: str  # empty for an unnamed parameter or a template's argument
    type: CppType


class MalformedType(Exception):
    """A declaration parses, but has no type that a UPROPERTY could have."""


def text(node: Node) -> str:
    """Return the C++ that a syntax tree's node was parsed from, decoded from the parser's bytes."""
    return (node.text or b"").decode()


def name_of(node: Node) -> str:
    """Return a parsed C++ name without spaces or a leading `::`, so that it can be looked up.

    `:: EKind :: Fire` gives "EKind::Fire". `node` is the name's part of a syntax tree.
    """
    return re.sub(r"\s+", "", text(node)).removeprefix("::")


def child(node: Node, role: str) -> Node:
    """Return the part of a C++ syntax tree's node that has a `role`, such as the "left" of `A + B`.

    This is for parts that the grammar guarantees, and spares callers a check for None.
    """
    part = node.child_by_field_name(role)
    assert part is not None
    return part


def parse_member(code: str) -> Node | None:
    """Parse the C++ of one member of a struct, data or function, and return its syntax tree.

    Whole Unreal headers defeat the parser, so members are parsed one by one. Return None unless
    `code` is exactly one.
    """
    root = _PARSER.parse(f"struct S {{ {code} }};".encode()).root_node
    if root.has_error or root.named_child_count != 1:
        return None
    members = child(root.named_children[0], "body").named_children
    return members[0] if len(members) == 1 else None


def parse_expression(code: str) -> Node | None:
    """Parse a C++ expression or braced list, such as a constant's value, so it can be evaluated.

    Return its syntax tree, or None unless `code` is exactly one.
    """
    member = parse_member(f"int x = {code};")
    values = member.children_by_field_name("default_value") if member else []
    return values[0] if len(values) == 1 else None


def named_type(spelling: str) -> CppType:
    """Return the type that a C++ spelling names, under the one name that a schema has for it.

    `::EKind::Type` gives EKind, and `int` gives int32. Template arguments are dropped.
    """
    name = " ".join(spelling.partition("<")[0].split()).removeprefix("::").removesuffix("::Type")
    return CppType(_ALIASES.get(name, name))


def as_call(node: Node) -> Call | None:
    """Return the function or type, and the arguments, of a parsed C++ `F(a)`, `T{a}` or cast.

    Defaults are evaluated alike for all three. Any other expression gives None.
    """
    if node.type == "call_expression":
        callee = re.sub(r"^static_cast<(.*)>$", r"\1", name_of(child(node, "function")))
        return Call(callee, child(node, "arguments").named_children)
    if node.type == "compound_literal_expression":
        return Call(name_of(child(node, "type")), child(node, "value").named_children)
    if node.type == "cast_expression":
        return Call(text(child(node, "type")), [child(node, "value")])
    return None


def read_type(node: Node) -> CppType:
    """Return the type that parsed C++ such as `TArray<FUnit*>` spells, in the terms of a schema.

    Raise MalformedType if no UPROPERTY could have it.
    """
    if node.type == "type_descriptor":  # a template's argument
        base = read_type(child(node, "type"))
        return read_declarator(base, node.child_by_field_name("declarator")).type
    if node.type in ("class_specifier", "struct_specifier", "enum_specifier"):
        if node.child_by_field_name("body"):
            raise MalformedType("a type cannot be defined inside a UPROPERTY")
        return read_type(child(node, "name"))
    if node.type in ("template_type", "template_function"):
        return _read_template(node)
    cpp_type = named_type(text(node))
    if cpp_type.name in _ARGUMENT_COUNTS:
        # A template such as TArray, written without its arguments.
        raise MalformedType(f"expected {cpp_type.name}<...>")
    return cpp_type


def _read_template(node: Node) -> CppType:
    """Return the type that a parsed C++ template such as `TMap<FName, int32>` spells.

    It keeps only the arguments that a schema needs, and not an allocator, say. Raise MalformedType
    if one of those is missing.
    """
    name = text(child(node, "name"))
    count = _ARGUMENT_COUNTS.get(name, 0)
    arguments = child(node, "arguments").named_children[:count]
    if len(arguments) < count:
        raise MalformedType(f"{name} lacks a template argument")
    return CppType(_ALIASES.get(name, name), tuple(map(read_type, arguments)), is_template=True)


def read_declarator(base: CppType, declarator: Node | None) -> Declarator:
    """Return the name and whole type of a C++ variable, from the two parts that declare it.

    In `int32 Items[4]`, `base` is int32, and the `declarator` `Items[4]` makes it an array. A
    pointer becomes an object reference, and None gives no name. Raise MalformedType if it declares
    no data, as a function's does.
    """
    if declarator is None:
        return Declarator("", base)
    if declarator.type in ("identifier", "field_identifier"):
        return Declarator(text(declarator), base)
    inner = declarator.child_by_field_name("declarator")
    if declarator.type.endswith("pointer_declarator"):
        return read_declarator(CppType("object"), inner)
    if declarator.type.endswith("reference_declarator"):
        return read_declarator(base, next(iter(declarator.named_children), None))
    if declarator.type == "array_declarator":
        size = declarator.child_by_field_name("size")
        return read_declarator(CppType("fixed-array", (base,), size), inner)
    raise MalformedType("this is not a data member")


def without_strings(node: Node) -> str:
    """Return the code of parsed C++ without its string literals, to search it for members' names.

    A word inside a string would otherwise look like one.
    """
    return re.sub(r'"(?:\\.|[^"\\])*"', "", text(node))


def identifiers(node: Node) -> set[str]:
    """Return every word of parsed C++ outside strings, to see which members a statement may touch.

    That includes keywords and numbers as well as names.
    """
    return set(re.findall(r"\w+", without_strings(node)))


def enclosing_scopes(name: str) -> tuple[str, ...]:
    """Return the scopes around a qualified name, nearest first: `A::B::C` gives `A::B` and `A`.

    The names in a C++ constant's or enum's values are looked up in these, in this order.
    """
    parts = name.split("::")
    return tuple("::".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
