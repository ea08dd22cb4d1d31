"""Constructors and the methods that they call, in a header or in a .cpp file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import Source
from mbsnap.schema.headers.syntax import CppType

OBJECT_INITIALIZER = CppType("FObjectInitializer")

# What precedes a declared name: not the `~` of a destructor, nor the `=` of an initialiser.
_BEFORE_NAME = r"(?:^|[^\s~=,:]|(?:public|protected|private)\s*:)\s*(?<!operator )"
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
        before = (self.definition.text or b"")[: node.start_byte - self.definition.start_byte]
        start = self.at + len(before.decode())
        end = start + len(syntax.text(node)) - 1
        return self.source.added_conditions(self.head, start, end)


def read_functions(
    owner: Declaration, name: str, expansions: Iterable[Source], elsewhere: Iterable[Source]
) -> list[Function]:
    """The overloads of a constructor or method that can change the object.

    `expansions` are the macros in the type's body, and `elsewhere` the files that may define
    what the header only declares.
    """
    bodies = [(owner.source, *owner.body), *((text, 0, len(text.text)) for text in expansions)]
    declared: list[Function] = []
    for source, start, end in bodies:
        outline = source.outline(start, end)
        names = (
            re.finditer(rf"{_BEFORE_NAME}\b({name})\s*(?=\()", outline) if name in outline else ()
        )
        for match in names:
            at = start + match.start(1)
            for function in _read(source, [at]):
                function.conditional = bool(source.added_conditions(start, at, at))
                function.static = bool(_STATIC.search(outline, 0, match.start(1)))
                declared.append(function)
        if name == owner.name and "GENERATED_UCLASS_BODY" in outline:
            parameters = [Parameter("", OBJECT_INITIALIZER, None)]
            declared.append(Function(parameters, source, obstacle=_DECLARED_ONLY))
    qualified = re.compile(rf"{owner.name}\s*::\s*({name})\s*\(")
    defined = [
        function
        for source in elsewhere
        for function in _read(source, (m.start(1) for m in qualified.finditer(source.mask)))
        if function.obstacle != _DECLARED_ONLY
    ]
    title = f"{owner.name}::{name}"
    joined = (_joined(f, defined, title) if f.obstacle == _DECLARED_ONLY else f for f in declared)
    return [replace(function, owner=owner) for function in joined]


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


def _read(source: Source, positions: Iterable[int]) -> Iterator[Function]:
    for at in positions:
        opening = source.mask.index("(", at)
        closing = source.after_bracket(opening)
        following = _AFTER_PARAMETERS.match(source.mask, closing)
        if following and following[1].endswith(("delete", "const")):
            continue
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
