"""Expanding the project macros in a type's body, since one may write its constructors."""

import re
from collections.abc import Callable, Iterator

from mbsnap.schema.headers.source import Source

_USE = re.compile(r"\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b\s*(\()?")
DEEPEST = 4

Defining = Callable[[str], list[Source]]


def definitions(defining: Defining, name: str) -> list[str]:
    """What follows the name in each #define of it."""
    return [text for source in defining(name) for _, text in source.defines.get(name, ())]


def expansions(
    defining: Defining, source: Source, start: int, end: int, depth: int = 0
) -> Iterator[Source]:
    """The text of each macro used outside brackets, and of the macros that those use."""
    for expanded in expanded_once(defining, source, start, end):
        yield expanded
        if depth < DEEPEST:
            yield from expansions(defining, expanded, 0, len(expanded.text), depth + 1)


def expanded_once(defining: Defining, source: Source, start: int, end: int) -> Iterator[Source]:
    """A macro's text comes once for each definition that it has."""
    for use in _USE.finditer(source.outline(start, end)):
        variants, at = dict.fromkeys(definitions(defining, use[1])), start + use.start()
        conditional = len(variants) > 1 or source.added_conditions(start, at, at)
        for definition in variants:
            arguments = _arguments(source, start + use.start(2)) if use[2] else []
            text = _substituted(definition, arguments)
            expanded = Source(source.file, f"#if {use[1]}\n{text}\n#endif" if conditional else text)
            if all(expanded.mask.count(a) == expanded.mask.count(b) for a, b in ("{}", "()")):
                yield expanded


def _arguments(source: Source, opening: int) -> list[str]:
    start, end = opening + 1, source.after_bracket(opening) - 1
    spans = (item.span() for item in re.finditer(r"[^,]+", source.outline(start, end)))
    return [source.code[start + first : start + last].strip() for first, last in spans]


def _substituted(definition: str, arguments: list[str]) -> str:
    parameters, body = "", definition
    if definition.startswith("("):
        parameters, _, body = definition[1:].partition(")")
    given = dict(zip(re.findall(r"\w+", parameters), arguments, strict=False))

    def replaced(word: re.Match[str]) -> str:
        if word[2] not in given:
            return word[0]
        return f'"{given[word[2]]}"' if word[1] else given[word[2]]

    body = re.sub(r'"[^"]*"|((?<!#)#\s*)?(\w+)', replaced, body)
    return re.sub(r"\s*##\s*", "", body)
