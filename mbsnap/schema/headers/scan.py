"""Finds the reflected types of a header, by their macros and brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mbsnap.schema.headers.source import CppSource
from mbsnap.schema.headers.spans import TextSpan

_MACRO = re.compile(r"\bU(?P<kind>STRUCT|CLASS|ENUM)\s*\(")
# What a type's head may hold besides its name and bases, such as UE_DEPRECATED(...).
_DECORATION = re.compile(r"\b(?:[A-Z][A-Z0-9_]+|alignas)\s*\(\s*\)|\[\[.*?\]\]|\bfinal\b")
_STRUCT_HEAD = re.compile(
    r"\s*(?:struct|class)\s+(?:\w+\s+)*?(?P<name>\w+)\s*(?::(?P<bases>[^;]+))?"
)
_ENUM_HEAD = re.compile(
    r"\s*(?P<keyword>enum\s+class|enum\s+struct|enum|namespace)\s+(?:\w+_API\s+)?(?P<name>\w+)"
    r"\s*(?::(?P<base>[\w\s]+))?"
)
_NAMESPACED_ENUM = re.compile(r"\s*enum\s+\w+\s*(?::(?P<base>[\w\s]+))?\{")


@dataclass(eq=False)
class Declaration:
    """A USTRUCT, UCLASS or UENUM. Its body is parsed only if a schema needs it."""

    kind: str  # struct, class or enum
    name: str
    source: CppSource
    position: int  # of its macro
    body: TextSpan  # between the braces
    specifiers: set[str]  # the lower-case names in its macro
    base: str = ""  # its first base, or an enum's underlying type
    scoped: bool = True  # enumerators need the enum's name

    @property
    def description(self) -> str:
        """Return the C++ comment above the type, which its schema repeats, or "" if it has none."""
        return self.source.description(self.position, self.position)

    @property
    def words(self) -> list[str]:
        """Return a C++ type's base and the code of its body, split at spaces.

        Two definitions of one name are compared by these, so that layout and comments do not count.
        """
        start, end = self.body
        return [self.base, *self.source.code[start:end].split()]


def scan(source: CppSource) -> Iterator[Declaration]:
    """Yield each USTRUCT, UCLASS and UENUM of a C++ file: the types that a schema can describe.

    Their bodies are located, but not yet parsed. Raise if no definition follows such a macro.
    """
    for macro in _MACRO.finditer(source.mask):
        kind = macro["kind"].lower()
        start = source.after_macro(macro.end() - 1)
        brace = source.mask.find("{", start)
        # The head lies between the macro and the brace, as in `struct FUnit : public FBase`.
        head_text = _DECORATION.sub(" ", source.outline(start, brace)) if brace >= 0 else ""
        head = (_ENUM_HEAD if kind == "enum" else _STRUCT_HEAD).fullmatch(head_text)
        if not head:
            cause = f"U{macro['kind']} is not followed by the {kind}'s definition"
            raise source.error(macro.start(), cause)
        if kind == "enum":
            base, brace = _enum_base_and_brace(source, head, brace, macro.start())
        else:
            base = _first_base(head["bases"] or "")
        yield Declaration(
            kind,
            head["name"],
            source,
            position=macro.start(),
            body=(brace + 1, source.after_bracket(brace) - 1),
            specifiers=source.specifiers(macro.end() - 1),
            base=base,
            scoped=kind != "enum" or head["keyword"] != "enum",
        )


def _enum_base_and_brace(
    source: CppSource, head: re.Match[str], brace: int, macro_position: int
) -> tuple[str, int]:
    """Return a UENUM's underlying type, and the offset of the brace before its enumerators.

    `source` is its C++ file, and `head` is the match of what lies between UENUM(...) and the first
    `brace`. That brace is not always the right one: in the old form `namespace EKind { enum Type {
    ... } }`, the enumerators follow a second. An error cites `macro_position`, the offset of UENUM.
    """
    base = head["base"]
    if head["keyword"] == "namespace":
        inner = _NAMESPACED_ENUM.match(source.mask, brace + 1)
        if not inner:
            cause = f"namespace {head['name']} does not start with an enum"
            raise source.error(macro_position, cause)
        base, brace = inner["base"], inner.end() - 1
    if not base:
        base = "uint8" if head["keyword"] in ("enum", "namespace") else "int32"
    return base.strip(), brace


def _first_base(bases: str) -> str:
    """Return the first name in a list of bases such as `public FA, public IB`, or "".

    Unreal reflects the first base alone. The others are interfaces and mixins.
    """
    name = re.search(r"[\w:]+", re.sub(r"\b(public|protected|private|virtual)\b", "", bases))
    return name[0] if name else ""
