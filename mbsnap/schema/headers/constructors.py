"""The constructors of a struct or class, in its header or in a .cpp file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.members import is_editor_only
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import Source
from mbsnap.schema.headers.syntax import CppType

OBJECT_INITIALIZER = CppType("FObjectInitializer")

_AFTER_PARAMETERS = re.compile(r"\s*(?:noexcept\s*)?(=\s*default|=\s*delete|[:{;])")
_DECLARED_ONLY = "declared only"
_OPENING = re.compile(r"[({]")


@dataclass
class Parameter:
    name: str
    type: CppType
    default: Node | None


@dataclass(eq=False)
class Constructor:
    """With neither `definition` nor `obstacle`, it is the one that the compiler writes."""

    parameters: list[Parameter]
    source: Source
    definition: Node | None = None
    at: int = 0
    obstacle: str = ""  # why its effect cannot be known

    def accepts(self, count: int) -> bool:
        needed = sum(not p.default and p.type != OBJECT_INITIALIZER for p in self.parameters)
        return needed <= count <= len(self.parameters)

    def depends_on_build(self, node: Node) -> bool:
        """Whether an #if other than the one for editor-only data decides if `node` runs."""
        assert self.definition is not None
        before = (self.definition.text or b"")[: node.start_byte - self.definition.start_byte]
        conditions = self.source.conditions(self.at + len(before.decode()))
        outer = self.source.conditions(self.at)
        return any(c not in outer and not (is_editor_only(c) and "DATA" in c) for c in conditions)


def read_constructors(owner: Declaration, elsewhere: Iterable[Source]) -> list[Constructor]:
    """`elsewhere` are the files that may define what the header only declares."""
    source, start = owner.source, owner.body[0]
    outline = source.outline(*owner.body)
    before = r"(?:^|[^\s~=,:]|(?:public|protected|private)\s*:)\s*(?<!operator )"
    names = re.finditer(rf"{before}\b({owner.name})\s*(?=\()", outline)
    declared = list(_read(source, (start + name.start(1) for name in names)))
    if "GENERATED_UCLASS_BODY" in outline:
        declared.append(
            Constructor([Parameter("", OBJECT_INITIALIZER, None)], source, None, 0, _DECLARED_ONLY)
        )
    qualified = re.compile(rf"\b{owner.name}\s*::\s*({owner.name})\s*\(")
    defined = [
        constructor
        for other in elsewhere
        for constructor in _read(other, (name.start(1) for name in qualified.finditer(other.mask)))
    ]
    return [
        _joined(c, defined, owner.name) if c.obstacle == _DECLARED_ONLY else c for c in declared
    ]


def _joined(declared: Constructor, defined: list[Constructor], name: str) -> Constructor:
    types = [parameter.type for parameter in declared.parameters]
    matches = [c for c in defined if [parameter.type for parameter in c.parameters] == types]
    if len(matches) != 1:
        where = "is defined more than once" if matches else "is not defined in these sources"
        return replace(declared, obstacle=f"the constructor of {name} {where}")
    pairs = zip(matches[0].parameters, declared.parameters, strict=True)
    return replace(matches[0], parameters=[replace(p, default=d.default) for p, d in pairs])


def _read(source: Source, positions: Iterable[int]) -> Iterator[Constructor]:
    for at in positions:
        opening = source.mask.index("(", at)
        closing = source.after_bracket(opening)
        following = _AFTER_PARAMETERS.match(source.mask, closing)
        if following and following[1].endswith("delete"):
            continue
        parameters = _parameters(source.code[opening:closing])
        unreadable = f"the constructor at line {source.line(at)} cannot be parsed"
        if parameters is None or not following:
            # With a parameter that has no default, it is at least not the default constructor.
            code = source.mask[opening + 1 : closing - 1].strip()
            if not code or "=" in code.split(",")[0]:
                yield Constructor([], source, obstacle=unreadable)
            else:
                unknown = [Parameter("", CppType(""), None)] * (code.count(",") + 1)
                yield Constructor(unknown, source, obstacle=unreadable)
        elif following[1] in ":{":
            start = following.start(1)
            node = syntax.parse_member("S()" + source.code[start : _end(source, start)])
            yield Constructor(parameters, source, node, start - 3, "" if node else unreadable)
        else:
            yield Constructor(
                parameters, source, obstacle=_DECLARED_ONLY if following[1] == ";" else ""
            )


def _end(source: Source, at: int) -> int:
    """The end of a definition, from the colon of its initialiser list or its opening brace."""
    while not source.mask.startswith("{", at):
        opening = _OPENING.search(source.mask, at)
        if not opening:
            raise source.error(at, "this constructor has no body")
        at = source.after_bracket(opening.start())
        while source.mask[at : at + 1].isspace():
            at += 1
    return source.after_bracket(at)


def _parameters(code: str) -> list[Parameter] | None:
    # The grammar has no braced default argument, so it is given as a compound literal.
    node = syntax.parse_member(f"void f{re.sub(r'=[ ]*[{]', '= auto_{', code)};")
    if not node:
        return None
    found = []
    for item in syntax.child(syntax.child(node, "declarator"), "parameters").named_children:
        type_node = item.child_by_field_name("type")
        if not type_node:
            return None
        try:
            base = syntax.read_type(type_node)
            name, cpp_type = syntax.declared(base, item.child_by_field_name("declarator"))
        except syntax.MalformedType:
            return None
        default = item.child_by_field_name("default_value")
        if default and syntax.text(default).startswith("auto_{"):
            default = syntax.child(default, "value")
        if cpp_type.name != "void":
            found.append(Parameter(name, cpp_type, default))
    return found
