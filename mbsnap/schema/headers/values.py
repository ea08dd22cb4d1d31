"""The value that an expression gives to a member of some type, in canonical JSON terms."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tree_sitter import Node

from mbsnap.formats.text import STRAY
from mbsnap.schema.headers import arithmetic, engine, stock, syntax
from mbsnap.schema.headers.arithmetic import NUMERIC
from mbsnap.schema.headers.constants import Scope, find_constant
from mbsnap.schema.headers.index import Index, is_engine
from mbsnap.schema.headers.numbers import Numbers
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType

_PATHS = ("object", "soft-object", "FSoftObjectPath", "FSoftClassPath")
_EMPTY: dict[str, Any] = {
    **dict.fromkeys(("FName", *_PATHS), "None"),
    **dict.fromkeys((*engine.STRINGS, "FText"), ""),
    "FGuid": "0" * 32,
    "FDateTime": 0,
    "FTimespan": 0,
    "TArray": [],
    "TSet": [],
    "TOptional": None,
    "FInstancedStruct": {},
}
_EMPTY_SPELLINGS = {
    **dict.fromkeys(("nullptr", "NULL"), _PATHS),
    "NAME_None": ("FName",),
    "FText::GetEmpty()": ("FText",),
    "FTimespan::Zero()": ("FTimespan",),
    "FTimespan::ZeroValue": ("FTimespan",),
    "FDateTime::MinValue()": ("FDateTime",),
    "NullOpt": ("TOptional",),
}
_STRING_WRAPPERS = ("TEXT", "UTF8TEXT", "ANSITEXT", "FString")
_TEXT_WRAPPERS = ("FText::FromString", "FText::AsCultureInvariant", "INVTEXT")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}
_LONGEST_FIXED_ARRAY = 65536


@dataclass(frozen=True)
class Unknown:
    cause: str


UNSET = Unknown("nothing initialises it")
UNDEFINED = Unknown("it holds a type that is not defined")

Construct = Callable[[Declaration, list[Node], Scope, bool], Any]


def unevaluable(*nodes: Node) -> Unknown:
    code = " ".join(", ".join(map(syntax.text, nodes)).split())
    if STRAY in code:
        return Unknown("the encoding of its text is a guess; name it with --encoding")
    return Unknown(f"cannot evaluate `{code}`")


def unknowns(value: Any) -> list[Unknown]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [unknown for item in items for unknown in unknowns(item)]
    return [value] if isinstance(value, Unknown) else []


class Values:
    """Any part of a value may be an Unknown. Structs are dicts by C++ member name, and are
    built by `construct`. Values are shared, so they are never changed in place."""

    def __init__(self, index: Index, construct: Construct) -> None:
        self.index = index
        self.numbers = Numbers(index)
        self._construct = construct

    def declaration(self, cpp_type: CppType) -> Declaration | None:
        return self.index.find(_unwrapped(cpp_type).name)

    def size(self, array: CppType, scope: Scope) -> int | None:
        size = self.numbers.evaluate(array.size, scope) if array.size else None
        return int(size) if isinstance(size, int) and size > 0 else None

    def initial(self, cpp_type: CppType, scope: Scope, zeroed: bool) -> Any:
        """The value without an initialiser, in memory that is `zeroed` or not."""
        name, declaration = cpp_type.name, self.declaration(cpp_type)
        if name == "TMap":
            return self._map([], cpp_type, scope)
        if name == "fixed-array":
            return self._fixed_array([], cpp_type, scope, zeroed)
        if name in _EMPTY:
            return _EMPTY[name]
        if name in NUMERIC:
            return arithmetic.convert(0, name) if zeroed else UNSET
        if not declaration:
            return UNDEFINED
        if declaration.kind == "enum":
            return self._enumerator_numbered(0, declaration) if zeroed else UNSET
        return self._construct(declaration, [], scope, zeroed)

    def from_arguments(self, arguments: list[Node], cpp_type: CppType, scope: Scope) -> Any:
        """The value of `T(arguments)` or `T{arguments}`."""
        name, declaration = cpp_type.name, self.declaration(cpp_type)
        if declaration and declaration.kind != "enum":
            if len(arguments) == 1 and arguments[0].type != "initializer_list":
                copy = self.evaluate(arguments[0], cpp_type, scope)
                if not isinstance(copy, Unknown):
                    return copy
            # Empty brackets zero the memory, unless a written constructor takes over.
            written = any(
                c.definition or c.obstacle
                for c in self.index.functions(declaration, name)
                if c.accepts(0)
            )
            return self._construct(declaration, arguments, scope, not written)
        if not arguments:
            return self.initial(cpp_type, scope, True)
        if name == "FGuid" and len(arguments) == 4:
            words = [self.evaluate(word, CppType("uint32"), scope) for word in arguments]
            return next(iter(unknowns(words)), None) or "".join(f"{word:08X}" for word in words)
        if len(arguments) != 1:
            return unevaluable(*arguments)
        if name in ("FDateTime", "FTimespan"):
            ticks = self.numbers.evaluate(arguments[0], scope)
            if isinstance(ticks, int):
                return ticks
        return self.evaluate(arguments[0], cpp_type, scope)

    def evaluate(self, node: Node, cpp_type: CppType, scope: Scope) -> Any:
        cpp_type = _unwrapped(cpp_type)
        name, spelling = cpp_type.name, syntax.name_of(node)
        if name in NUMERIC:
            number = arithmetic.convert(self.numbers.evaluate(node, scope), name)
            return unevaluable(node) if number is None else number
        if name in _EMPTY_SPELLINGS.get(spelling, ()):
            return _EMPTY[name]
        if node.type == "initializer_list":
            return self._braced(node.named_children, cpp_type, scope)
        if node.type in ("argument_list", "parenthesized_expression"):
            return self.from_arguments(node.named_children, cpp_type, scope)
        if name == "TOptional" and not spelling.startswith(name):
            return self.evaluate(node, cpp_type.arguments[0], scope)
        value = self._named(spelling, cpp_type, scope) if "identifier" in node.type else None
        return self._computed(node, cpp_type, scope) if value is None else value

    def _named(self, name: str, cpp_type: CppType, scope: Scope) -> Any:
        if name in scope.variables:
            held, value = scope.variables[name]
            return value if _unwrapped(held).name == cpp_type.name else None
        constant = find_constant(self.index, name, scope)
        if constant and (not constant.type or constant.type.name == cpp_type.name):
            return self.evaluate(constant.value, cpp_type, constant.scope)
        found = self.numbers.enumerator(name, scope)
        return found[1] if found and found[0].name == cpp_type.name else None

    def _computed(self, node: Node, cpp_type: CppType, scope: Scope) -> Any:
        name, declaration = cpp_type.name, self.declaration(cpp_type)
        callee, arguments = syntax.call_parts(node) or ("", [])
        same_type = syntax.named_type(callee).name == name
        if declaration and declaration.kind == "enum":
            is_enum = same_type or (node.type == "binary_expression" and name in syntax.text(node))
            number = self.numbers.evaluate(node, scope) if is_enum else None
            if isinstance(number, int):
                return self._enumerator_numbered(number, declaration)
        elif same_type and node.type == "compound_literal_expression":
            return self._braced(arguments, cpp_type, scope)
        elif same_type:
            return self.from_arguments(arguments, cpp_type, scope)
        elif name in engine.SCALABLE and node.type == "binary_expression":
            return self._scaled(node, cpp_type, scope)
        elif name in stock.QUANTIZED_VECTORS and declaration and is_engine(declaration):
            return self.evaluate(node, CppType("FVector"), scope)
        elif name == "FFrameNumber" and declaration and is_engine(declaration):
            return self._construct(declaration, [node], scope, False)
        elif declaration and is_engine(declaration) and not arguments:
            constant = engine.FACTORIES.get(callee.removeprefix(f"{name}::"))
            if value := constant and self._named(f"{name}::{constant}", cpp_type, scope):
                return value
        elif name == "FText" and callee in _TEXT_WRAPPERS and len(arguments) == 1:
            return self.evaluate(arguments[0], CppType("FString"), scope)
        elif name in (*engine.STRINGS, "FName", "FSoftObjectPath", "FSoftClassPath"):
            if callee in _STRING_WRAPPERS and len(arguments) == 1:
                return self.evaluate(arguments[0], cpp_type, scope)
            string = _string(node)
            if STRAY in (string or ""):
                return unevaluable(node)
            if string is not None and (string.isascii() or name != "FAnsiString"):
                return string or _EMPTY[name]
        return unevaluable(node)

    def _scaled(self, node: Node, cpp_type: CppType, scope: Scope) -> Any:
        """`Vector * number`."""
        vector = self.evaluate(syntax.child(node, "left"), cpp_type, scope)
        factor = self.numbers.evaluate(syntax.child(node, "right"), scope)
        if syntax.text(syntax.child(node, "operator")) != "*" or unknowns(vector):
            return unevaluable(node)
        scaled = {axis: arithmetic.binary("*", value, factor) for axis, value in vector.items()}
        return unevaluable(node) if None in scaled.values() else scaled

    def _braced(self, items: list[Node], cpp_type: CppType, scope: Scope) -> Any:
        if cpp_type.name == "TMap":
            return self._map(items, cpp_type, scope)
        if cpp_type.name == "fixed-array":
            return self._fixed_array(items, cpp_type, scope, True)
        if cpp_type.name not in ("TArray", "TSet"):
            return self.from_arguments(items, cpp_type, scope)
        values = [self.evaluate(item, cpp_type.arguments[0], scope) for item in items]
        if cpp_type.name == "TSet":
            distinct: dict[Any, Any] = {}
            for value in values:
                distinct.setdefault(repr(value) if isinstance(value, dict | list) else value, value)
            return list(distinct.values())
        return values

    def _map(self, pairs: list[Node], cpp_type: CppType, scope: Scope) -> Any:
        key_type, value_type = cpp_type.arguments
        entries = {}
        for pair in pairs:
            if pair.type != "initializer_list" or pair.named_child_count != 2:
                return unevaluable(pair)
            key = self.evaluate(pair.named_children[0], key_type, scope)
            if unknowns(key):
                return unevaluable(pair)
            value = self.evaluate(pair.named_children[1], value_type, scope)
            entries[repr(key)] = {"key": key, "value": value}
        if all(isinstance(entry["key"], str) for entry in entries.values()):
            return {entry["key"]: entry["value"] for entry in entries.values()}
        return list(entries.values())

    def _fixed_array(self, items: list[Node], array: CppType, scope: Scope, zeroed: bool) -> Any:
        size, item_type = self.size(array, scope), array.arguments[0]
        if size is None or not len(items) <= size <= _LONGEST_FIXED_ARRAY:
            return Unknown("its size is unknown or too large")
        given = [self.evaluate(item, item_type, scope) for item in items]
        return given + [self.initial(item_type, scope, zeroed)] * (size - len(given))

    def _enumerator_numbered(self, number: int, enum: Declaration) -> Any:
        names = (name for name, held in self.numbers.enumerators(enum).items() if held == number)
        return next(names, Unknown(f"{enum.name} has no name for {number}"))


def _unwrapped(cpp_type: CppType) -> CppType:
    return cpp_type.arguments[0] if cpp_type.name == "TEnumAsByte" else cpp_type


def _string(node: Node) -> str | None:
    pieces = []
    for part in node.named_children if node.type == "concatenated_string" else [node]:
        body = syntax.text(part).partition('"')[2][:-1]
        if part.type != "string_literal" or set(re.findall(r"\\(.)", body, re.S)) - set(_ESCAPES):
            return None
        pieces.append(re.sub(r"\\(.)", lambda escape: _ESCAPES[escape[1]], body))
    return "".join(pieces)
