"""Finds constructors and the methods that they call, in a header or in a .cpp file."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.source import CppSource, matches_by
from mbsnap.schema.headers.syntax import CppType

OBJECT_INITIALIZER = CppType("FObjectInitializer")  # the parameter that Unreal itself passes

# What precedes a declared name: not the `~` of a destructor, nor the `=` of an initialiser.
_BEFORE_NAME = r"(?:^|[^\s~=,:]|(?:public|protected|private)\s*:)\s*+(?<!operator )"
_DECLARED = re.compile(rf"{_BEFORE_NAME}\b(?P<name>\w++)\s*(?=\()")
_QUALIFIED = re.compile(r"\b(?P<owner>\w++)\s*::\s*(?P<name>\w++)\s*\(")
_AFTER_PARAMETERS = re.compile(
    r"(?:\s*(?:noexcept|override|final))*\s*(?P<token>=\s*\w+|[:{;]|const\b)"
)
_STATIC = re.compile(r"\bstatic\b[^;(){}]*$")
_OPENING = re.compile(r"[({]")
_DECLARED_ONLY = "declared only"  # a function's obstacle, until its definition is found
_STAND_IN_HEAD = "S()"  # is parsed in place of a definition's name and parameters


@dataclass
class Parameter:
    """A parameter of a constructor or method."""

    name: str  # empty if it has none
    type: CppType
    default: Node | None

    @property
    def is_required(self) -> bool:
        """Return whether a C++ call must pass this parameter, to tell which overloads it fits.

        One with a default argument need not be passed, and Unreal passes an FObjectInitializer
        itself.
        """
        return not self.default and self.type != OBJECT_INITIALIZER


@dataclass(eq=False)
class Function:
    """A constructor or method. With neither `definition` nor `obstacle`, it is `= default`."""

    parameters: list[Parameter]
    source: CppSource
    definition: Node | None = None  # its initialiser list and body
    definition_position: int = 0  # where the first character of that node would be in the source
    name_position: int = 0
    obstacle: str = ""  # why its effect cannot be known, if it cannot
    owner: Declaration | None = None
    is_conditional: bool = False  # it is under an #if, so some builds lack it
    is_static: bool = False

    @property
    def parameter_types(self) -> list[CppType]:
        """Return the types of this C++ function's parameters, which tell it from its overloads.

        A declaration in a header is matched with its definition by these.
        """
        return [parameter.type for parameter in self.parameters]

    def accepts(self, count: int) -> bool:
        """Return whether this C++ function can be called with `count` arguments.

        This picks the constructors that a call may mean, such as the default one for 0.
        """
        required = [parameter for parameter in self.parameters if parameter.is_required]
        return len(required) <= count <= len(self.parameters)

    def conditions(self, node: Node) -> list[str]:
        """Return the conditions of the #ifs in this C++ function that decide any of `node`.

        `node` is a parsed statement or initialiser of the function. If there are any, only some
        builds run it, so the defaults that it sets are in doubt.
        """
        assert self.definition is not None
        # The parser counts bytes from the function's start, and the file counts characters.
        byte_offset = node.start_byte - self.definition.start_byte
        offset = byte_offset - bisect_left(self._continuation_bytes, byte_offset)
        start = self.definition_position + offset
        end = start + len(syntax.text(node)) - 1
        return self.source.added_conditions(start, end, beyond=self.name_position)

    @cached_property
    def _continuation_bytes(self) -> list[int]:
        """Return the offset of each byte in this C++ function's UTF-8 that starts no character.

        The parser counts bytes, but positions in a file count characters, so these convert between
        them.
        """
        assert self.definition is not None
        return [byte.start() for byte in re.finditer(rb"[\x80-\xbf]", self.definition.text or b"")]


class _Head(NamedTuple):
    """The place of a function's name in its type's body, before the function is parsed."""

    source: CppSource
    position: int
    is_conditional: bool
    is_static: bool


def qualified_names(source: CppSource) -> dict[str, list[re.Match[str]]]:
    """Return a regex match for each `Owner::Name(` in a C++ file, by the name of the owning type.

    Each may start a constructor or method that is defined outside its type, and that sets defaults.
    """
    return matches_by(_QUALIFIED.finditer(source.mask), "owner")


class Functions:
    """A type's constructors and methods, each parsed only when it is asked for."""

    def __init__(
        self,
        owner: Declaration,
        expansions: Iterable[CppSource],
        elsewhere: Iterable[tuple[CppSource, re.Match[str]]],
    ) -> None:
        """Note where the C++ constructors and methods of the type `owner` are, to parse later.

        They are needed to work out its defaults. `expansions` are the texts of the macros in its
        body, which may declare more. `elsewhere` has each match of `Owner::Name(` with its file,
        which may define what the body only declares.
        """
        self._owner = owner
        self._heads: dict[str, list[_Head]] = defaultdict(list)
        self._generated_constructors: list[Function] = []
        self._note_heads(owner.source, *owner.body)
        for expansion in expansions:
            self._note_heads(expansion, 0, len(expansion.text))
        self._elsewhere: dict[str, list[tuple[CppSource, int]]] = defaultdict(list)
        for source, match in elsewhere:
            self._elsewhere[match["name"]].append((source, match.start("name")))

    def _note_heads(self, source: CppSource, start: int, end: int) -> None:
        """Record the name and position of each function in a type's body, to parse it later.

        The body lies from offset `start` to `end` in `source`, which is a file or a macro's
        expansion. Constructors and the methods that they call are needed to work out the type's
        defaults.
        """
        # The outline has the contents of brackets blanked, so calls inside bodies do not match.
        outline, previous_end = source.outline(start, end), 0
        for match in _DECLARED.finditer(outline):
            position = start + match.start("name")
            is_conditional = bool(source.added_conditions(position, position, beyond=start))
            is_static = bool(_STATIC.search(outline, previous_end, match.start("name")))
            self._heads[match["name"]].append(_Head(source, position, is_conditional, is_static))
            previous_end = match.end()
        if "GENERATED_UCLASS_BODY" in outline:  # this old macro declares a constructor
            parameters = [Parameter("", OBJECT_INITIALIZER, default=None)]
            # Its obstacle, the reason why it cannot be traced, lasts until its definition is found.
            constructor = Function(parameters, source, obstacle=_DECLARED_ONLY)
            self._generated_constructors.append(constructor)

    def named(self, name: str) -> list[Function]:
        """Return the type's C++ functions of this name, whose code may set its defaults.

        The type's own name gives its constructors. Const and deleted overloads are left out, since
        they change no member.
        """
        declared = self._declarations(name)
        # The definitions outside the type's body, such as `FUnit::FUnit() {}` in a .cpp.
        defined = [
            function
            for source, position in self._elsewhere[name]
            if (function := _read_function(source, position))
            and function.obstacle != _DECLARED_ONLY
        ]
        overloads = []
        for function in declared:
            if function.obstacle == _DECLARED_ONLY:
                # The body has no code for it, so that must come from one of the definitions.
                function = _with_definition(function, defined, f"{self._owner.name}::{name}")
            overloads.append(replace(function, owner=self._owner))
        return overloads

    def _declarations(self, name: str) -> list[Function]:
        """Parse and return the C++ functions of this name as the type's own body has them.

        One that is only declared there has no code yet, so the caller seeks its definition
        elsewhere.
        """
        declared = [
            replace(function, is_conditional=head.is_conditional, is_static=head.is_static)
            for head in self._heads[name]
            if (function := _read_function(head.source, head.position))
        ]
        if name == self._owner.name:
            declared += self._generated_constructors
        return declared


def _with_definition(declared: Function, defined: list[Function], full_name: str) -> Function:
    """Return a C++ function that a header only `declared`, joined to the code that defines it.

    That is the one of `defined` with the same parameter types. Without exactly one, the defaults
    that it sets cannot be learned, and the result's `obstacle` is a message that tells the user so,
    with its `full_name`.
    """
    fitting = [other for other in defined if other.parameter_types == declared.parameter_types]
    if len(fitting) != 1:
        problem = "is defined more than once" if fitting else "is not defined in these sources"
        return replace(declared, obstacle=f"{full_name} {problem}")
    [definition] = fitting
    # The body uses the definition's names, but only the declaration has the default arguments.
    parameters = [
        replace(parameter, default=as_declared.default)
        for parameter, as_declared in zip(definition.parameters, declared.parameters, strict=True)
    ]
    return replace(
        definition,
        parameters=parameters,
        is_conditional=declared.is_conditional,
        is_static=declared.is_static,
    )


def _read_function(source: CppSource, position: int) -> Function | None:
    """Parse a function in the C++ file `source`, to learn what members it sets.

    `position` is the offset of its name. Return None if it is deleted or const, since neither can
    change a member. If it cannot be parsed or is only declared, the result's `obstacle` is a
    message that says so.
    """
    # The mask is the file's text with comments and strings blanked.
    opening = source.mask.index("(", position)
    closing = source.after_bracket(opening)
    following = _AFTER_PARAMETERS.match(source.mask, closing)
    if following and following["token"].endswith(("delete", "const")):
        return None
    parameters = _read_parameters(source.code[opening:closing])
    unreadable = f"{source.mask[position:opening].strip()}() cannot be parsed"
    if parameters is None or not following:
        parameters = _stand_in_parameters(source.mask[opening + 1 : closing - 1])
        return Function(parameters, source, obstacle=unreadable)
    if following["token"] not in (":", "{"):
        is_defaulted = following["token"].endswith("default")
        return Function(parameters, source, obstacle="" if is_defaulted else _DECLARED_ONLY)
    start = following.start("token")
    code = source.code[start : _definition_end(source, start)]
    # Only the initialiser list and body are parsed, behind a dummy name.
    definition = syntax.parse_member(_STAND_IN_HEAD + code)
    return Function(
        parameters,
        source,
        definition,
        definition_position=start - len(_STAND_IN_HEAD),
        name_position=position,
        obstacle="" if definition else unreadable,
    )


def _stand_in_parameters(code: str) -> list[Parameter]:
    """Return a placeholder for each part of a C++ parameter list, `code`, that cannot be parsed.

    The search for a struct's default constructor still needs a count. If the first parameter has no
    default argument, the placeholders show that this is not that constructor. Otherwise it may be,
    and so the result is [].
    """
    parts = code.split(",")
    if not parts[0].strip() or "=" in parts[0]:
        return []
    return [Parameter("", CppType(""), default=None)] * len(parts)


def _definition_end(source: CppSource, position: int) -> int:
    """Return the offset just after a C++ function's body, so that it can be parsed alone.

    `source` is its file. `position` is the offset there of the colon before its initialiser list,
    or of its opening brace.
    """
    # The mask is the file's text with comments and strings blanked.
    while not source.mask.startswith("{", position):
        opening = _OPENING.search(source.mask, position)  # of the next entry in the list
        if not opening:
            return len(source.mask)
        position = source.after_bracket(opening.start())
        while source.mask[position : position + 1].isspace():
            position += 1
    return source.after_bracket(position)


def _read_parameters(code: str) -> list[Parameter] | None:
    """Parse a C++ parameter list such as `(int32 A, float B = 1)`, or return None if that fails.

    A call's arguments are matched with these when a constructor is traced to learn its members'
    defaults.
    """
    # The grammar has no braced default argument, so `= {1}` is parsed as `= Braced{1}`.
    code = re.sub(r"=[ ]*[{]", "= Braced{", code)
    node = syntax.parse_member(f"void f{code};")
    signature = node.child_by_field_name("declarator") if node else None
    if not signature or signature.type != "function_declarator":
        return None
    nodes = syntax.child(signature, "parameters").named_children
    try:
        parameters = [_read_parameter(node) for node in nodes]
    except syntax.MalformedType:
        return None
    return [parameter for parameter in parameters if parameter.type.name != "void"]


def _read_parameter(node: Node) -> Parameter:
    """Return the name, type and default of one parsed C++ parameter, such as `float B = 1`.

    A call's argument is later matched with it. Raise MalformedType if its type is unreadable.
    """
    type_node = node.child_by_field_name("type")
    if not type_node:
        raise syntax.MalformedType("a parameter has no type")
    base = syntax.read_type(type_node)
    name, cpp_type = syntax.read_declarator(base, node.child_by_field_name("declarator"))
    default = node.child_by_field_name("default_value")
    if default and syntax.text(default).startswith("Braced{"):  # see _read_parameters
        default = syntax.child(default, "value")
    return Parameter(name, cpp_type, default)
