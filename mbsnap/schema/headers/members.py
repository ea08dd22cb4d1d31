"""The UPROPERTY members of a struct or class, and the enumerators of an enum."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import Source, Span, blank
from mbsnap.schema.headers.syntax import CppType

_PROPERTY = re.compile(r"\bUPROPERTY\s*\(")
_LEADING_MACRO = re.compile(r"\s*(?:\[\[.*?\]\]|(?:[A-Z][A-Z0-9]*_[A-Z0-9_]+|alignas)\b\s*(\()?)")
_BIT_WIDTH = re.compile(r"^[^={]*?(?<!:)(:\s*\d+)")
_ENUMERATOR_MACRO = re.compile(r"\b(?:UMETA|UE_DEPRECATED\w*)\s*\(")
_EDITOR_ONLY = re.compile(r"(?:^|&&)[\s(]*WITH_EDITOR(?:ONLY_DATA)?\b")
_NOT_DATA = re.compile(r"\b(?:UPROPERTY|static|using|typedef|friend|enum|operator)\b|^[^=]*\(")
_NO_STATEMENT = re.compile(r"\bGENERATED_\w+\s*\(\s*\)|\b\w+:(?!:)")
_FUNCTION_BODY = re.compile(r"\)[\w\s]*\{\s*\}(?!\s*;)")


@dataclass(eq=False)
class Property:
    name: str  # as C++ spells it
    type: CppType
    initialiser: Node | None
    owner: Declaration
    at: int
    description: str
    flags: list[str]  # of transient, deprecated, editor-only and never-saved
    configured: bool  # an ini file may set it
    obstacle: str  # why its initialiser cannot be used
    code: str  # the declaration, without the contents of strings

    @property
    def reflected_name(self) -> str:
        return self.name.removesuffix("_DEPRECATED")


@dataclass
class Enumerator:
    name: str
    value: Node | None
    doubtful: bool  # an #if decides a part of its value
    conditional: bool  # under an #if, so those that follow it have no fixed number


def is_editor_only(condition: str) -> bool:
    return bool(_EDITOR_ONLY.search(condition))


def is_editor_data(condition: str) -> bool:
    """Whether the condition holds wherever editor-only members exist."""
    return condition.strip("() ") == "WITH_EDITORONLY_DATA"


def read_properties(owner: Declaration) -> list[Property]:
    source = owner.source
    found: dict[str, Property] = {}
    for macro in _PROPERTY.finditer(source.mask, *owner.body):
        for member in _read_property(owner, macro.start(), macro.end()):
            if found.setdefault(member.name.lower(), member) is not member:
                raise source.error(member.at, f"{owner.name} declares {member.name} twice")
    return list(found.values())


def unowned_properties(source: Source, declarations: list[Declaration]) -> list[tuple[Source, int]]:
    """Each UPROPERTY that Unreal does not reflect: in a macro, or outside any reflected type."""
    outside = blank(source.mask, [declaration.body for declaration in declarations])
    defines = (item for variants in source.defines.values() for item in variants)
    in_macros = [at for at, definition in defines if _PROPERTY.search(definition)]
    return [(source, at) for at in (*in_macros, *(m.start() for m in _PROPERTY.finditer(outside)))]


def _read_property(owner: Declaration, at: int, specifiers_at: int) -> Iterator[Property]:
    source = owner.source
    start = source.after_macro(specifiers_at - 1)
    specifiers = source.specifiers(specifiers_at - 1)
    while macro := _LEADING_MACRO.match(source.mask, start):
        start = source.after_bracket(macro.start(1)) if macro[1] else macro.end()
    while source.mask[start].isspace():
        start += 1
    end = source.statement_end(start)
    if end is None or _PROPERTY.search(source.mask, start, end):
        raise source.error(start, "this UPROPERTY's declaration does not end with a semicolon")
    width = _BIT_WIDTH.match(source.mask[start:end])
    code = blank(source.code[start:end], [width.span(1)] if width else [])
    obstacle = "an #if decides its initialiser" if source.added_conditions(at, start, end) else ""
    try:
        node = syntax.parse_member(f"{code};")
        if not node:
            obstacle = obstacle or "its initialiser cannot be parsed"
            node = syntax.parse_member(f"{blank(code, _initialisers(source.outline(start, end)))};")
        fields = _fields(node)
    except syntax.MalformedType as error:
        raise source.error(start, f"cannot parse `{' '.join(code.split())}`: {error}") from None
    for name, cpp_type, initialiser in fields:
        flags = {
            "transient": "transient" in specifiers,
            "never-saved": "skipserialization" in specifiers,
            "deprecated": name.endswith("_DEPRECATED"),
            "editor-only": any(map(is_editor_only, source.conditions(at))),
        }
        yield Property(
            name,
            CppType("bool") if width else cpp_type,
            initialiser,
            owner,
            start,
            source.description(at, end),
            [flag for flag, is_set in flags.items() if is_set],
            bool(specifiers & {"config", "globalconfig"}),
            obstacle,
            source.mask[start:end],
        )


def _initialisers(outline: str) -> list[Span]:
    """Where each initialiser lies. A comma between template arguments does not end one."""
    while templates := [match.span() for match in re.finditer(r"<[^<>=]*>", outline)]:
        outline = blank(outline, templates)
    return [match.span() for match in re.finditer(r"[={][^,]*", outline)]


def _fields(node: Node | None) -> list[tuple[str, CppType, Node | None]]:
    if not node or node.type != "field_declaration" or not node.child_by_field_name("declarator"):
        raise syntax.MalformedType("expected a type, a name and perhaps an initialiser")
    base = syntax.read_type(syntax.child(node, "type"))
    fields: list[tuple[str, CppType, Node | None]] = []
    for position, part in enumerate(node.children):
        role = node.field_name_for_child(position)
        if role == "declarator":
            fields.append((*syntax.declared(base, part), None))
        elif role == "default_value":
            fields[-1] = (*fields[-1][:2], part)
    return fields


def unreflected_data(owner: Declaration) -> list[str]:
    """The declarations of the data members that have no UPROPERTY."""
    outline, mask = owner.source.outline(*owner.body), owner.source.mask[slice(*owner.body)]
    outline = blank(outline, [match.span() for match in _NO_STATEMENT.finditer(outline)])
    outline = _FUNCTION_BODY.sub(lambda body: ";".rjust(len(body[0])), outline)
    return [
        mask[slice(*part.span())]
        for part in re.finditer(r"\w[^;]*", outline)
        if not _NOT_DATA.search(part[0])
    ]


def read_enumerators(enum: Declaration) -> Iterator[Enumerator]:
    source, (start, end) = enum.source, enum.body
    code = blank(source.code[start:end], list(_enumerator_macros(source, start, end)))
    for item in re.finditer(r"[^,\s][^,]*", source.outline(start, end)):
        words, at = code[slice(*item.span())], start + item.start()
        parts = re.fullmatch(r"(\w+)\s*(?:=(.+))?", words.strip(), re.DOTALL)
        value = syntax.parse_expression(parts[2]) if parts and parts[2] else None
        doubtful = bool(source.added_conditions(at, at, at + len(words.rstrip())))
        if not parts or (parts[2] and not value and not doubtful):
            raise source.error(at, f"cannot parse the enumerator `{' '.join(words.split())}`")
        yield Enumerator(
            parts[1], value, doubtful, source.conditions(at) != source.conditions(enum.at)
        )


def _enumerator_macros(source: Source, start: int, end: int) -> Iterator[Span]:
    for macro in _ENUMERATOR_MACRO.finditer(source.mask, start, end):
        yield macro.start() - start, source.after_bracket(macro.end() - 1) - start
