"""tree-sitter on small slices of C++. Whole Unreal headers defeat it."""

import re
from dataclasses import dataclass, field

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_cpp.language()))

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
_ARGUMENT_COUNTS = {"TArray": 1, "TSet": 1, "TOptional": 1, "TEnumAsByte": 1, "TMap": 2}


@dataclass(frozen=True)
class CppType:
    """`name` is the schema's x-unreal-type, or the name of a struct or enum."""

    name: str
    arguments: tuple["CppType", ...] = ()
    size: Node | None = None  # of a fixed array
    is_template: bool = field(default=False, compare=False)


class MalformedType(Exception):
    pass


def text(node: Node) -> str:
    return (node.text or b"").decode()


def name_of(node: Node) -> str:
    return re.sub(r"\s+", "", text(node)).removeprefix("::")


def child(node: Node, role: str) -> Node:
    """A part that the grammar guarantees, once the slice has parsed without error."""
    found = node.child_by_field_name(role)
    assert found is not None
    return found


def parse(code: str) -> Node | None:
    """The one declaration in `code`, or None when it is not that."""
    root = _PARSER.parse(code.encode()).root_node
    return root.named_children[0] if root.named_child_count == 1 and not root.has_error else None


def parse_member(code: str) -> Node | None:
    struct = parse(f"struct S {{ {code} }};")
    members = child(struct, "body").named_children if struct else []
    return members[0] if len(members) == 1 else None


def parse_expression(code: str) -> Node | None:
    member = parse_member(f"int x = {code};")
    values = member.children_by_field_name("default_value") if member else []
    return values[0] if len(values) == 1 else None


def named_type(spelling: str) -> CppType:
    """The type that a spelling names, less any template arguments."""
    name = " ".join(spelling.partition("<")[0].split()).removeprefix("::").removesuffix("::Type")
    return CppType(_ALIASES.get(name, name))


def call_parts(node: Node) -> tuple[str, list[Node]] | None:
    """The callee and arguments of `F(a)`, and the type and operand of `T{a}` or any cast."""
    if node.type == "call_expression":
        callee = re.sub(r"^static_cast<(.*)>$", r"\1", name_of(child(node, "function")))
        return callee, child(node, "arguments").named_children
    if node.type == "compound_literal_expression":
        return name_of(child(node, "type")), child(node, "value").named_children
    if node.type == "cast_expression":
        return text(child(node, "type")), [child(node, "value")]
    return None


def read_type(node: Node) -> CppType:
    if node.type == "type_descriptor":
        return declared(read_type(child(node, "type")), node.child_by_field_name("declarator"))[1]
    if node.type in ("class_specifier", "struct_specifier", "enum_specifier"):
        if node.child_by_field_name("body"):
            raise MalformedType("a type cannot be defined inside a UPROPERTY")
        return read_type(child(node, "name"))
    if node.type not in ("template_type", "template_function"):
        if named_type(text(node)).name in _ARGUMENT_COUNTS:
            raise MalformedType(f"expected {named_type(text(node)).name}<...>")
        return named_type(text(node))
    name = text(child(node, "name"))
    count = _ARGUMENT_COUNTS.get(name, 0)
    arguments = child(node, "arguments").named_children[:count]
    if len(arguments) < count:
        raise MalformedType(f"{name} lacks a template argument")
    return CppType(_ALIASES.get(name, name), tuple(map(read_type, arguments)), is_template=True)


def declared(base: CppType, declarator: Node | None) -> tuple[str, CppType]:
    """The name and full type that a declarator such as `*Items[4]` gives."""
    if declarator is None:
        return "", base
    if declarator.type in ("identifier", "field_identifier"):
        return text(declarator), base
    inner = declarator.child_by_field_name("declarator")
    if declarator.type.endswith("pointer_declarator"):
        return declared(CppType("object"), inner)
    if declarator.type.endswith("reference_declarator"):
        return declared(base, next(iter(declarator.named_children), None))
    if declarator.type == "array_declarator":
        size = declarator.child_by_field_name("size")
        return declared(CppType("fixed-array", (base,), size), inner)
    raise MalformedType("this is not a data member")


def without_strings(node: Node) -> str:
    return re.sub(r'"(?:\\.|[^"\\])*"', "", text(node))


def identifiers(node: Node) -> set[str]:
    return set(re.findall(r"\w+", without_strings(node)))
