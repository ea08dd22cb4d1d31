"""Finding the reflected types of a header, by their macros and brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mbsnap.schema.headers.source import Source

_MACRO = re.compile(r"\bU(STRUCT|CLASS|ENUM)\s*\(")
_DECORATION = re.compile(r"\b(?:[A-Z][A-Z0-9_]+|alignas)\s*\(\s*\)|\[\[.*?\]\]|\bfinal\b")
_RECORD_HEAD = re.compile(r"\s*(?:struct|class)\s+(?:\w+\s+)*?(\w+)\s*(?::([^;]+))?")
_ENUM_HEAD = re.compile(
    r"\s*(enum\s+class|enum\s+struct|enum|namespace)\s+(?:\w+_API\s+)?(\w+)\s*(?::([\w\s]+))?"
)
_NAMESPACED_ENUM = re.compile(r"\s*enum\s+\w+\s*(?::([\w\s]+))?\{")


@dataclass(eq=False)
class Declaration:
    """A USTRUCT, UCLASS or UENUM. Its body is parsed only if a schema needs it."""

    kind: str  # struct, class or enum
    name: str
    source: Source
    at: int
    body: tuple[int, int]  # between the braces
    specifiers: set[str]
    base: str = ""  # an enum's underlying type
    scoped: bool = True  # enumerators need the enum's name

    @property
    def description(self) -> str:
        return self.source.description(self.at, self.at)

    @property
    def code(self) -> list[str]:
        return [self.base, *self.source.code[slice(*self.body)].split()]


def scan(source: Source) -> Iterator[Declaration]:
    for macro in _MACRO.finditer(source.mask):
        kind, at = macro[1].lower(), macro.start()
        start = source.after_macro(macro.end() - 1)
        brace = source.mask.find("{", start)
        head = _DECORATION.sub(" ", source.outline(start, brace)) if brace >= 0 else ""
        match = (_ENUM_HEAD if kind == "enum" else _RECORD_HEAD).fullmatch(head)
        if not match:
            raise source.error(at, f"U{macro[1]} is not followed by the {kind}'s definition")
        if kind == "enum":
            keyword, name, base = match.groups()
            if keyword == "namespace":
                inner = _NAMESPACED_ENUM.match(source.mask, brace + 1)
                if not inner:
                    raise source.error(at, f"namespace {name} does not start with an enum")
                base, brace = inner[1], inner.end() - 1
            base = base or ("uint8" if keyword in ("enum", "namespace") else "int32")
        else:
            keyword, name, base = kind, match[1], _first_base(match[2] or "")
        body = (brace + 1, source.after_bracket(brace) - 1)
        specifiers = source.specifiers(macro.end() - 1)
        yield Declaration(kind, name, source, at, body, specifiers, base.strip(), keyword != "enum")


def _first_base(bases: str) -> str:
    """Unreal reflects the first base alone; the others are interfaces and mixins."""
    name = re.search(r"[\w:]+", re.sub(r"\b(public|protected|private|virtual)\b", "", bases))
    return name[0] if name else ""
