"""Expands a project's macros in a type's body, since one may write constructors or members."""

import re
from collections.abc import Callable, Iterator

from mbsnap.schema.headers.source import CppSource
from mbsnap.schema.headers.spans import has_balanced_brackets

# By convention, a macro's name is in capitals and has an underscore.
_USE = re.compile(r"\b(?P<name>[A-Z][A-Z0-9]*_[A-Z0-9_]+)\b\s*(?P<opening>\()?")
# A string, which stays as it is, or a word, perhaps after the # that puts it in quotes.
_REPLACEABLE = re.compile(r'"[^"]*"|(?P<quoting>(?<!#)#\s*)?(?P<word>\w+)')

MAX_DEPTH = 4  # levels of macros within macros, so that a recursive one ends

SourcesDefining = Callable[[str], list[CppSource]]  # gives the files that may define a name


def definitions(sources_defining: SourcesDefining, name: str) -> list[str]:
    """Return the parameters and text of each #define of the macro `name`, in order to expand it.

    `sources_defining` gives the files that may define a name. A name that is no macro gives [].
    """
    sources = sources_defining(name)
    return [define.text for source in sources for define in source.defines.get(name, ())]


def expansions(
    sources_defining: SourcesDefining, source: CppSource, start: int, end: int, depth: int = 0
) -> Iterator[CppSource]:
    """Yield the C++ that each macro in a type's body expands to, and that of macros within those.

    A macro may write constructors. The body lies from offset `start` to `end` in `source`, and
    `sources_defining` gives the files that may define a name. `depth` counts the levels so far, so
    that a recursive macro ends.
    """
    for expansion in direct_expansions(sources_defining, source, start, end):
        yield expansion
        if depth < MAX_DEPTH:
            yield from expansions(sources_defining, expansion, 0, len(expansion.text), depth + 1)


def direct_expansions(
    sources_defining: SourcesDefining, source: CppSource, start: int, end: int
) -> Iterator[CppSource]:
    """Yield the C++ that each macro in a type's body expands to, since it may declare members.

    Only macros outside brackets, from offset `start` to `end` in `source`, count.
    `sources_defining` gives the files that may define a name. A macro with several definitions
    gives an expansion for each. Those, and a macro used under an #if, are wrapped in an #if, so
    that what they declare counts as depending on the build.
    """
    for use in _USE.finditer(source.outline(start, end)):
        variants = dict.fromkeys(definitions(sources_defining, use["name"]))
        position = start + use.start()
        is_under_if = bool(source.added_conditions(position, position, beyond=start))
        for definition in variants:
            arguments = _arguments(source, start + use.start("opening")) if use["opening"] else []
            text = _substitute(definition, arguments)
            if is_under_if or len(variants) > 1:
                text = f"#if {use['name']}\n{text}\n#endif"
            expansion = CppSource(source.file, text)
            if has_balanced_brackets(expansion.mask):
                yield expansion


def _arguments(source: CppSource, opening: int) -> list[str]:
    """Return the code of each argument in a use of a C++ macro, so that it can be expanded.

    `source` is the file that uses it, and `opening` is the offset there of its `(`. A comma inside
    inner brackets splits nothing.
    """
    start, end = opening + 1, source.after_bracket(opening) - 1
    code = source.code[start:end]
    arguments = re.finditer(r"[^,]+", source.outline(start, end))
    return [code[argument.start() : argument.end()].strip() for argument in arguments]


def _substitute(definition: str, arguments: list[str]) -> str:
    """Expand a C++ macro: put `arguments` in place of its parameters, and apply # and ##.

    This reveals any members or constructors that it writes. `definition` is what follows the name
    in its #define, such as `(T) F##T() {}`.
    """
    parameters, body = "", definition
    if definition.startswith("("):
        parameters, _, body = definition[1:].partition(")")
    by_parameter = dict(zip(re.findall(r"\w+", parameters), arguments, strict=False))

    def replacement(token: re.Match[str]) -> str:
        """Return what one word or string in a macro's text becomes when the macro is expanded.

        A parameter's name becomes its argument, in quotes if # precedes it. Anything else stays.
        """
        if token["word"] not in by_parameter:
            return token[0]
        argument = by_parameter[token["word"]]
        return f'"{argument}"' if token["quoting"] else argument

    return re.sub(r"\s*##\s*", "", _REPLACEABLE.sub(replacement, body))
