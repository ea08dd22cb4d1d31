"""Constructors and the methods that they call, in a header or in a .cpp file."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import Source, grouped
from mbsnap.schema.headers.syntax import CppType

OBJECT_INITIALIZER = CppType("FObjectInitializer")

# What precedes a declared name: not the `~` of a destructor, nor the `=` of an initialiser.
_BEFORE_NAME = r"(?:^|[^\s~=,:]|(?:public|protected|private)\s*:)\s*+(?<!operator )"
_DECLARED = re.compile(rf"{_BEFORE_NAME}\b(\w++)\s*(?=\()")
_QUALIFIED = re.compile(r"\b(?P<owner>\w++)\s*::\s*(?P<name>\w++)\s*\(")
_AFTER_PARAMETERS = re.compile(r"(?:\s*(?:noexcept|override|final))*\s*(=\s*\w+|[:{;]|const\b)")
_STATIC = re.compile(r"\bstatic\b[^;(){}]*$")
_OPENING = re.compile(r"[({]")
_DECLARED_ONLY = "declared only"
_STAND_IN_HEAD = "S()"


@dataclass
class Parameter:
    name: str
    type: CppType
    default: Node | None


@dataclass(eq=False)
class Function:
    """With neither `definition` nor `obstacle`, it is one that the compiler writes."""

    parameters: list[Parameter]
    source: Source
    definition: Node | None = None
    at: int = 0
    obstacle: str = ""  # why its effect cannot be known
    head: int = 0  # the position of its name
    owner: Declaration | None = None
    conditional: bool = False  # some builds lack it
    static: bool = False

    def accepts(self, count: int) -> bool:
        needed = sum(not p.default and p.type != OBJECT_INITIALIZER for p in self.parameters)
        return needed <= count <= len(self.parameters)

    def conditions(self, node: Node) -> list[str]:
        """The #if conditions inside the function that decide `node`, or a part of it."""
        assert self.definition is not None
        offset = node.start_byte - self.definition.start_byte
        start = self.at + offset - bisect_left(self._continuation_bytes, offset)
        end = start + len(syntax.text(node)) - 1
        return self.source.added_conditions(self.head, start, end)

    @cached_property
    def _continuation_bytes(self) -> list[int]:
        """The parser counts bytes of UTF-8, and a source counts characters."""
        assert self.definition is not None
        return [byte.start() for byte in re.finditer(rb"[\x80-\xbf]", self.definition.text or b"")]


def qualified_names(source: Source) -> dict[str, list[re.Match[str]]]:
    """Each `Owner::Name(` of a file, by owner."""
    return grouped(_QUALIFIED.finditer(source.mask), "owner")


class Functions:
    """A type's constructors and methods, each parsed when it is first asked for.

    `expansions` are the macros in the type's body, and `elsewhere` the places that may define
    what the header only declares.
    """

    def __init__(
        self,
        owner: Declaration,
        expansions: Iterable[Source],
        elsewhere: Iterable[tuple[Source, re.Match[str]]],
    ) -> None:
        self._owner = owner
        self._declared: dict[str, list[tuple[Source, int, bool, bool]]] = defaultdict(list)
        self._generated: list[Function] = []
        bodies = [(owner.source, *owner.body), *((text, 0, len(text.text)) for text in expansions)]
        for source, start, end in bodies:
            outline, previous = source.outline(start, end), 0
            for match in _DECLARED.finditer(outline):
                at = start + match.start(1)
                conditional = bool(source.added_conditions(start, at, at))
                static = bool(_STATIC.search(outline, previous, match.start(1)))
                self._declared[match[1]].append((source, at, conditional, static))
                previous = match.end()
            if "GENERATED_UCLASS_BODY" in outline:
                parameters = [Parameter("", OBJECT_INITIALIZER, None)]
                self._generated.append(Function(parameters, source, obstacle=_DECLARED_ONLY))
        self._defined: dict[str, list[tuple[Source, int]]] = defaultdict(list)
        for source, match in elsewhere:
            self._defined[match["name"]].append((source, match.start("name")))

    def named(self, name: str) -> list[Function]:
        """The overloads that can change the object."""
        declared = [
            replace(function, conditional=conditional, static=static)
            for source, at, conditional, static in self._declared[name]
            for function in _read(source, at)
        ]
        if name == self._owner.name:
            declared += self._generated
        defined = [
            function
            for source, at in self._defined[name]
            for function in _read(source, at)
            if function.obstacle != _DECLARED_ONLY
        ]
        title = f"{self._owner.name}::{name}"
        joined = (
            _joined(f, defined, title) if f.obstacle == _DECLARED_ONLY else f for f in declared
        )
        return [replace(function, owner=self._owner) for function in joined]


def _joined(declared: Function, defined: list[Function], title: str) -> Function:
    types = [parameter.type for parameter in declared.parameters]
    matches = [f for f in defined if [parameter.type for parameter in f.parameters] == types]
    if len(matches) != 1:
        where = "is defined more than once" if matches else "is not defined in these sources"
        return replace(declared, obstacle=f"{title} {where}")
    pairs = zip(matches[0].parameters, declared.parameters, strict=True)
    parameters = [replace(p, default=d.default) for p, d in pairs]
    return replace(
        matches[0], parameters=parameters, conditional=declared.conditional, static=declared.static
    )


def _read(source: Source, at: int) -> Iterator[Function]:
    """The function whose name is here, unless it is deleted or const."""
    opening = source.mask.index("(", at)
    closing = source.after_bracket(opening)
    following = _AFTER_PARAMETERS.match(source.mask, closing)
    if following and following[1].endswith(("delete", "const")):
        return
    parameters = _parameters(source.code[opening:closing])
    unreadable = f"{source.mask[at:opening].strip()}() cannot be parsed"
    if parameters is None or not following:
        # With a parameter that has no default, it is at least not the default constructor.
        parts = source.mask[opening + 1 : closing - 1].split(",")
        count = len(parts) if parts[0].strip() and "=" not in parts[0] else 0
        yield Function([Parameter("", CppType(""), None)] * count, source, obstacle=unreadable)
    elif following[1] in ":{":
        start = following.start(1)
        node = syntax.parse_member(_STAND_IN_HEAD + source.code[start : _end(source, start)])
        obstacle = "" if node else unreadable
        yield Function(parameters, source, node, start - len(_STAND_IN_HEAD), obstacle, at)
    else:
        defaulted = following[1].endswith("default")
        yield Function(parameters, source, obstacle="" if defaulted else _DECLARED_ONLY)


def _end(source: Source, at: int) -> int:
    """The end of a definition, from the colon of its initialiser list or its opening brace."""
    while not source.mask.startswith("{", at):
        opening = _OPENING.search(source.mask, at)
        if not opening:
            return len(source.mask)
        at = source.after_bracket(opening.start())
        while source.mask[at : at + 1].isspace():
            at += 1
    return source.after_bracket(at)


def _parameters(code: str) -> list[Parameter] | None:
    # The grammar has no braced default argument, so it is given as a compound literal.
    node = syntax.parse_member(f"void f{re.sub(r'=[ ]*[{]', '= Braced{', code)};")
    signature = node.child_by_field_name("declarator") if node else None
    if not signature or signature.type != "function_declarator":
        return None
    found = []
    for item in syntax.child(signature, "parameters").named_children:
        type_node = item.child_by_field_name("type")
        if not type_node:
            return None
        try:
            base = syntax.read_type(type_node)
            name, cpp_type = syntax.declared(base, item.child_by_field_name("declarator"))
        except syntax.MalformedType:
            return None
        default = item.child_by_field_name("default_value")
        if default and syntax.text(default).startswith("Braced{"):
            default = syntax.child(default, "value")
        if cpp_type.name != "void":
            found.append(Parameter(name, cpp_type, default))
    return found
