"""Finds the data members that have no UPROPERTY.

    USTRUCT() struct FHeat { UPROPERTY() int32 Peak; float Drift = 0, Lag; void Stoke(); };

Drift and Lag are in no snapshot, so equal files may hide different state. A type's body may hold
any C++, which the parser would often refuse, so this module goes by patterns in its outline: the
body with the contents of every bracket blanked.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.schema.headers.macros import MAX_DEPTH, SourcesDefining, direct_expansions
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import CppSource
from mbsnap.schema.headers.spans import TextSpan, blank

_ACCESS_OR_ATTRIBUTE = re.compile(r"\b(?:public|protected|private)\s*:(?!:)|\[\[.*?\]\]")
# Macros need no semicolon. One that only a name follows is a type, as SIZE_T is.
_LEADING_MACROS = re.compile(
    r"(?:\s*+(?:(?!decltype)\w++\s*+\(\s*+\)(?!\s*\()"
    r"|[A-Z][A-Z0-9]*_[A-Z0-9_]+\b(?![\s*&]*+\w+\s*[;=,:{\[])))*\s*"
)
_NESTED_TYPE = re.compile(
    r"(?:enum(?:\s+class|\s+struct)?|struct|class|union)\b\s*(?:alignas\(\s*\)\s*)?"
    r"(?:\w+_API\s+)?(?P<name>\w*)(?:\s+final)?\s*(?::(?!:)[^{;]*)?(?P<braces>\{\s*\})"
)
_STATEMENT_END = re.compile(r";|\}(?=\s*+[\w~])|\bPURE_VIRTUAL\s*\(\s*\)|\Z")
_NOT_DATA = re.compile(r"\b(?:static|using|typedef|friend|template|operator)\b")
_QUALIFIER = re.compile(
    r"\b(?:const|volatile|mutable|override|final|noexcept|struct|class|enum|union)\b"
    r"|(?:\b\w++\s*+)?::|(?<=decltype)\s*\(\s*\)"
)
_FUNCTION_POINTER = re.compile(r"[\w\s:*&]+\([\w\s:]*\*\s*(?P<name>\w+)\s*\)\s*\(")

# The rougher patterns of `possible_unreflected_data`.
_LABEL_OR_GENERATED_BODY = re.compile(r"\bGENERATED_\w+\s*\(\s*\)|\b\w+:(?!:)")
_FUNCTION_BODY = re.compile(r"\)[\w\s]*\{\s*\}(?!\s*;)")
_REFLECTED_OR_NOT_DATA = re.compile(
    r"\b(?:UPROPERTY|static|using|typedef|friend|enum|operator)\b|^[^=]*\("
)


class _Statement(NamedTuple):
    """One statement of a type's body. Its positions are those of the file."""

    start: int  # where the previous statement ended
    macros: str  # the macros and spaces that come first
    code: str  # the outline of what follows them, and follows any nested type's braces
    end: int
    has_nested_type: bool  # it defines a struct, class, union or enum
    anonymous_body: TextSpan | None  # the body of a `union { ... };`, whose members are the type's

    @property
    def after_macros(self) -> int:
        """Return the file offset at which this C++ statement starts, after any leading macros.

        `macros` is the text of those, such as UPROPERTY(...). The offset is where the name of a
        member is sought, and where a note about it points.
        """
        return self.start + len(self.macros)

    @property
    def has_uproperty(self) -> bool:
        """Return whether this C++ statement has a UPROPERTY, which makes Unreal see its member."""
        return "UPROPERTY" in self.macros + self.code


def unreflected_members(sources_defining: SourcesDefining, owner: Declaration) -> dict[str, int]:
    """Return the file offset, by name, of each data member of the type `owner` without UPROPERTY.

    No snapshot shows these, so users are warned of them. `sources_defining` gives the files that
    may define a name, so that macros in the type can be expanded.
    """
    return dict(_members(sources_defining, owner.source, owner.body, macro_depth=0))


def _members(
    sources_defining: SourcesDefining, source: CppSource, body: TextSpan, macro_depth: int
) -> Iterator[tuple[str, int]]:
    """Yield the name and offset of each data member without UPROPERTY, which snapshots will miss.

    `body` is the start and end of the C++ to search in `source`. `sources_defining` gives the files
    that may define a macro, and `macro_depth` counts those expanded to reach this code. Unreal does
    not reflect a UPROPERTY that a macro writes, so inside one every data member counts.
    """
    reflects = macro_depth == 0
    for statement in _statements(source, body, reflects):
        if macro_depth < MAX_DEPTH:
            yield from _members_from_macros(sources_defining, source, statement, macro_depth)
        if reflects and statement.has_uproperty:
            continue
        # The members of a nameless `union { ... };` or struct belong to the type around it.
        if statement.anonymous_body:
            yield from _members(sources_defining, source, statement.anonymous_body, macro_depth)
        else:
            yield from ((name, statement.after_macros) for name in _data_names(source, statement))


def _members_from_macros(
    sources_defining: SourcesDefining, source: CppSource, statement: _Statement, macro_depth: int
) -> Iterator[tuple[str, int]]:
    """Yield the name of each data member that the macros before a C++ statement write.

    Unreal does not reflect these, so snapshots miss them. Each comes with the first macro's offset
    in `source`. `sources_defining` gives the files that may define a macro, and `macro_depth`
    counts those already expanded.
    """
    start, end = statement.start, statement.after_macros
    first_macro = end - len(statement.macros.lstrip())
    for expansion in direct_expansions(sources_defining, source, start, end):
        whole = (0, len(expansion.text))
        for name, _ in _members(sources_defining, expansion, whole, macro_depth + 1):
            yield name, first_macro


def _statements(source: CppSource, body: TextSpan, reflects: bool) -> Iterator[_Statement]:
    """Split a C++ type's body into statements, to search them for members without UPROPERTY.

    `body` is its start and end in `source`. `reflects` is false for the text of a macro, where
    Unreal ignores UPROPERTY. If it is true, the member after `UPROPERTY();` is passed over, since
    Unreal allows that semicolon.
    """
    start, end = body
    outline = source.outline(start, end)
    outline = blank(outline, [match.span() for match in _ACCESS_OR_ATTRIBUTE.finditer(outline)])
    offset = 0
    while offset < len(outline):
        statement = _read_statement(outline, offset, start)
        yield statement
        offset = statement.end - start
        if reflects and statement.has_uproperty and not statement.code:
            semicolon = outline.find(";", offset)
            offset = semicolon + 1 if semicolon >= 0 else len(outline)


def _read_statement(outline: str, offset: int, outline_start: int) -> _Statement:
    """Return the one C++ statement at `offset` in a type's body, to see which members it declares.

    `outline` is that body with the contents of its brackets blanked. It starts at `outline_start`
    in the file, so that the result's positions can be the file's.
    """
    macros = _LEADING_MACROS.match(outline, offset)
    assert macros  # it also matches nothing
    nested = _NESTED_TYPE.match(outline, macros.end())
    code_start = nested.end() if nested else macros.end()
    ending = _STATEMENT_END.search(outline, code_start)
    assert ending  # it also matches the end of the text
    code = outline[code_start : ending.start()]
    anonymous_body = None
    # A nameless `union { ... };` or struct, whose members belong to the type around it.
    if nested and not nested["name"] and not code.strip() and not nested[0].startswith("enum"):
        opening, closing = nested.span("braces")
        anonymous_body = (outline_start + opening + 1, outline_start + closing - 1)
    return _Statement(
        start=outline_start + offset,
        macros=macros[0],
        code=code,
        end=outline_start + ending.end(),
        has_nested_type=bool(nested),
        anonymous_body=anonymous_body,
    )


def _data_names(source: CppSource, statement: _Statement) -> list[str]:
    """Return the names of the data members that one C++ statement of a type in `source` declares.

    Without a UPROPERTY, these are state that snapshots miss. A method, alias or static gives none.
    """
    if _NOT_DATA.search(statement.code.partition("=")[0]):
        return []
    if pointer := _FUNCTION_POINTER.match(source.mask, statement.after_macros, statement.end):
        return [pointer["name"]]
    # In `struct FLog { } Log;` the code lacks a type, so it is given one.
    declaration = f"Nested {statement.code}" if statement.has_nested_type else statement.code
    return list(_declared_names(declaration))


def _declared_names(declaration: str) -> Iterator[str]:
    """Yield the variables of a declaration: `TMap<K, V> A, *B[2] = {}` gives A and B.

    This names the members that have no UPROPERTY. It goes by patterns, since such C++ may defeat
    the parser. A function gives none.
    """
    removed = 1
    while removed:  # template arguments and array sizes, from the innermost outwards
        declaration, removed = re.subn(r"<[^<>=]*>|\[[^\[\]]*\]", " ", declaration)
    for number, part in enumerate(_QUALIFIER.sub(" ", declaration).split(",")):
        declarator = re.split(r"[={:]", part)[0]
        words = re.findall(r"\w+", declarator)
        least_words = 2 if number == 0 else 1  # only the first has the type before its name
        if "(" in declarator or len(words) < least_words:
            return
        yield words[-1]


def possible_unreflected_data(owner: Declaration) -> list[str]:
    """Return the C++ of each statement in the type `owner` that may declare data without UPROPERTY.

    `float Drift = Reset();` is one. Defaults depend on these: such a member takes a position in a
    braced list of values, and its initialiser may change other members. A false alarm only makes a
    default unknown, so this search is a rough one.
    """
    start, end = owner.body
    outline, mask = owner.source.outline(start, end), owner.source.mask[start:end]
    outline = blank(outline, [match.span() for match in _LABEL_OR_GENERATED_BODY.finditer(outline)])
    outline = _FUNCTION_BODY.sub(lambda body: ";".rjust(len(body[0])), outline)
    return [
        mask[statement.start() : statement.end()]
        for statement in re.finditer(r"\w[^;]*", outline)
        if not _REFLECTED_OR_NOT_DATA.search(statement[0])
    ]
