"""The names of the data members that have no UPROPERTY."""

import re
from collections.abc import Iterator

from mbsnap.schema.headers.macros import DEEPEST, Defining, expanded_once
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import Source, blank

_NOISE = re.compile(r"\b(?:public|protected|private)\s*:(?!:)|\[\[.*?\]\]")
# Macros need no semicolon. One that only a name follows is a type, as SIZE_T is.
_MACROS = re.compile(
    r"(?:\s*+(?:(?!decltype)\w++\s*+\(\s*+\)(?!\s*\()"
    r"|[A-Z][A-Z0-9]*_[A-Z0-9_]+\b(?![\s*&]*+\w+\s*[;=,:{\[])))*\s*"
)
_TYPE_BODY = re.compile(
    r"(?:enum(?:\s+class|\s+struct)?|struct|class|union)\b\s*(?:alignas\(\s*\)\s*)?"
    r"(?:\w+_API\s+)?(\w*)(?:\s+final)?\s*(?::(?!:)[^{;]*)?(\{\s*\})"
)
_END = re.compile(r";|\}(?=\s*+[\w~])|\bPURE_VIRTUAL\s*\(\s*\)|\Z")
_NOT_DATA = re.compile(r"\b(?:static|using|typedef|friend|template|operator)\b")
_QUALIFIER = re.compile(
    r"\b(?:const|volatile|mutable|override|final|noexcept|struct|class|enum|union)\b"
    r"|(?:\b\w++\s*+)?::|(?<=decltype)\s*\(\s*\)"
)
_FUNCTION_POINTER = re.compile(r"[\w\s:*&]+\([\w\s:]*\*\s*(\w+)\s*\)\s*\(")


def unreflected_members(defining: Defining, owner: Declaration) -> dict[str, int]:
    """The position of each."""
    return dict(_members(defining, owner.source, *owner.body, 0))


def _members(
    defining: Defining, source: Source, start: int, end: int, depth: int
) -> Iterator[tuple[str, int]]:
    outline = source.outline(start, end)
    outline, at = blank(outline, [noise.span() for noise in _NOISE.finditer(outline)]), 0
    while at < len(outline):
        lead = _MACROS.match(outline, at)
        assert lead
        first = start + lead.end()
        for expanded in (
            expanded_once(defining, source, start + at, first) if depth < DEEPEST else ()
        ):
            inner = _members(defining, expanded, 0, len(expanded.text), depth + 1)
            yield from ((name, first - len(lead[0].lstrip())) for name, _ in inner)
        nested = _TYPE_BODY.match(outline, lead.end())
        stop = _END.search(outline, nested.end() if nested else lead.end())
        assert stop
        code, at = outline[nested.end() if nested else lead.end() : stop.start()], stop.end()
        # Unreal does not reflect a UPROPERTY that a macro writes.
        if not depth and "UPROPERTY" in lead[0] + code:
            if not code:  # Unreal allows a semicolon after the macro
                at = outline.find(";", at) + 1 or len(outline)
        elif nested and not nested[1] and not code.strip() and not nested[0].startswith("enum"):
            opening, closing = nested.span(2)
            yield from _members(defining, source, start + opening + 1, start + closing - 1, depth)
        elif not _NOT_DATA.search(code.partition("=")[0]):
            pointer = _FUNCTION_POINTER.match(source.mask, first, start + at)
            names = [pointer[1]] if pointer else _names(f"Nested {code}" if nested else code)
            yield from ((name, first) for name in names)


def _names(declaration: str) -> Iterator[str]:
    count = 1
    while count:
        declaration, count = re.subn(r"<[^<>=]*>|\[[^\[\]]*\]", " ", declaration)
    for position, part in enumerate(_QUALIFIER.sub(" ", declaration).split(",")):
        declarator = re.split(r"[={:]", part)[0]
        words = re.findall(r"\w+", declarator)
        if "(" in declarator or len(words) < (1 if position else 2):
            return
        yield words[-1]
