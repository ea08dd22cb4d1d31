"""Works out the value that a C++ expression gives to a member of some type.

A value is JSON data, in which any part may be an Unknown. A struct is a dict by C++ member name.
Values are shared, so they are never changed in place.
"""

import re
from typing import Any, Protocol

from tree_sitter import Node

from mbsnap.formats.text import STRAY
from mbsnap.schema.headers import arithmetic, engine, stock, syntax
from mbsnap.schema.headers.arithmetic import NUMERIC
from mbsnap.schema.headers.constants import NameScope, find_constant
from mbsnap.schema.headers.index import Index, is_engine
from mbsnap.schema.headers.numbers import Numbers
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import Call, CppType
from mbsnap.schema.headers.unknown import UNDEFINED, UNSET, Unknown, unevaluable, unknowns

_REFERENCES = ("object", "soft-object", "FSoftObjectPath", "FSoftClassPath")
_MADE_FROM_STRINGS = (*engine.STRINGS, "FName", "FSoftObjectPath", "FSoftClassPath")
# What a member of each type holds when nothing initialises it.
_EMPTY: dict[str, Any] = {
    **dict.fromkeys(("FName", *_REFERENCES), "None"),
    **dict.fromkeys((*engine.STRINGS, "FText"), ""),
    "FGuid": "0" * 32,
    "FDateTime": 0,
    "FTimespan": 0,
    "TArray": [],
    "TSet": [],
    "TOptional": None,
    "FInstancedStruct": {},
}
# Expressions that mean "empty", with the types for which they do.
_EMPTY_SPELLINGS = {
    **dict.fromkeys(("nullptr", "NULL"), _REFERENCES),
    "NAME_None": ("FName",),
    "FText::GetEmpty()": ("FText",),
    "FTimespan::Zero()": ("FTimespan",),
    "FTimespan::ZeroValue": ("FTimespan",),
    "FDateTime::MinValue()": ("FDateTime",),
    "NullOpt": ("TOptional",),
}
# Calls that give their one argument's text unchanged.
_STRING_WRAPPERS = ("TEXT", "UTF8TEXT", "ANSITEXT", "FString")
_TEXT_WRAPPERS = ("FText::FromString", "FText::AsCultureInvariant", "INVTEXT")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'"}
_LONGEST_FIXED_ARRAY = 65536  # items, since a default spells out each of them
_NO_CALL = Call("", [])


class Construct(Protocol):
    """The way to run a struct's constructors, which in turn need values."""

    def __call__(
        self, struct: Declaration, arguments: list[Node], scope: NameScope, *, zeroed: bool
    ) -> Any:
        """Return the value of `struct(arguments)`, in memory that starts as `zeroed` or not."""


class Initialisers:
    """Evaluates initialisers for a given type, such as `{1, 2}` for a TArray<int32>."""

    def __init__(self, index: Index, construct: Construct) -> None:
        """Look up names in `index`, and leave the making of structs to `construct`."""
        self.index = index
        self.numbers = Numbers(index)
        self._construct = construct

    def declaration(self, cpp_type: CppType) -> Declaration | None:
        """Return the struct, class or enum that a type names, or None for any other type."""
        return self.index.find(_without_enum_as_byte(cpp_type).name)

    def struct_of(self, cpp_type: CppType) -> Declaration | None:
        """Return the struct or class that a type names, or None for any other type."""
        declaration = self.declaration(cpp_type)
        return declaration if declaration and declaration.kind != "enum" else None

    def array_size(self, array: CppType, scope: NameScope) -> int | None:
        """Return how many items a C array has, or None if that is unknown or it is no C array."""
        size = self.numbers.evaluate(array.size, scope) if array.size else None
        return int(size) if isinstance(size, int) and size > 0 else None

    def initial(self, cpp_type: CppType, scope: NameScope, *, zeroed: bool) -> Any:
        """Return a type's value without an initialiser, in memory that is `zeroed` or not."""
        name, declaration = cpp_type.name, self.declaration(cpp_type)
        if name == "TMap":
            return self._map([], cpp_type, scope)
        if name == "fixed-array":
            return self._fixed_array([], cpp_type, scope, zeroed=zeroed)
        if name in _EMPTY:
            return _EMPTY[name]
        if name in NUMERIC:
            return arithmetic.convert(0, name) if zeroed else UNSET
        if not declaration:
            return UNDEFINED
        if declaration.kind == "enum":
            return self._enumerator_numbered(0, declaration) if zeroed else UNSET
        return self._construct(declaration, [], scope, zeroed=zeroed)

    def evaluate(self, node: Node, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value that the expression `node` gives to a type, or an Unknown."""
        cpp_type = _without_enum_as_byte(cpp_type)
        name, spelling = cpp_type.name, syntax.name_of(node)
        if name in NUMERIC:
            number = arithmetic.convert(self.numbers.evaluate(node, scope), name)
            return unevaluable(node) if number is None else number
        if name in _EMPTY_SPELLINGS.get(spelling, ()):
            return _EMPTY[name]
        if node.type == "initializer_list":
            return self._braced(node.named_children, cpp_type, scope)
        if node.type in ("argument_list", "parenthesized_expression"):
            return self._from_arguments(node.named_children, cpp_type, scope)
        if name == "TOptional" and not spelling.startswith(name):
            return self.evaluate(node, cpp_type.arguments[0], scope)
        value = self._named(spelling, cpp_type, scope) if "identifier" in node.type else None
        return self._computed(node, cpp_type, scope) if value is None else value

    def _from_arguments(self, arguments: list[Node], cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value of `T(arguments)` or `T{arguments}`, or an Unknown."""
        if struct := self.struct_of(cpp_type):
            return self._struct_from_arguments(arguments, struct, cpp_type, scope)
        if not arguments:
            return self.initial(cpp_type, scope, zeroed=True)
        if cpp_type.name == "FGuid" and len(arguments) == 4:
            return self._guid(arguments, scope)
        if len(arguments) > 1:
            return unevaluable(*arguments)
        if cpp_type.name in ("FDateTime", "FTimespan"):
            ticks = self.numbers.evaluate(arguments[0], scope)
            if isinstance(ticks, int):
                return ticks
        return self.evaluate(arguments[0], cpp_type, scope)

    def _struct_from_arguments(
        self, arguments: list[Node], struct: Declaration, cpp_type: CppType, scope: NameScope
    ) -> Any:
        """Return the value of `FStruct(arguments)`: a copy of a lone argument, or a new struct."""
        if len(arguments) == 1 and arguments[0].type != "initializer_list":
            copy = self.evaluate(arguments[0], cpp_type, scope)
            if not isinstance(copy, Unknown):
                return copy
        # Empty brackets zero the memory, unless a written default constructor takes over.
        has_written_constructor = any(
            constructor.definition or constructor.obstacle
            for constructor in self.index.functions(struct, cpp_type.name)
            if constructor.accepts(0)
        )
        return self._construct(struct, arguments, scope, zeroed=not has_written_constructor)

    def _guid(self, arguments: list[Node], scope: NameScope) -> str | Unknown:
        """Return the 32 hex digits of `FGuid(A, B, C, D)`, or an Unknown if any argument is one."""
        words = [self.evaluate(argument, CppType("uint32"), scope) for argument in arguments]
        if unknown_words := unknowns(words):
            return unknown_words[0]
        return "".join(f"{word:08X}" for word in words)

    def _named(self, name: str, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value of a variable, constant or enumerator, or None if none has this type."""
        if name in scope.variables:
            variable = scope.variables[name]
            has_type = _without_enum_as_byte(variable.type).name == cpp_type.name
            return variable.value if has_type else None
        constant = find_constant(self.index, name, scope)
        if constant and (not constant.type or constant.type.name == cpp_type.name):
            return self.evaluate(constant.value, cpp_type, constant.scope)
        enum = self.numbers.enum_of(name, scope)
        return name.rpartition("::")[2] if enum and enum.name == cpp_type.name else None

    def _computed(self, node: Node, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value that a call, cast, operator or string gives a type, or an Unknown."""
        name, declaration = cpp_type.name, self.declaration(cpp_type)
        call = syntax.as_call(node) or _NO_CALL
        if declaration and declaration.kind == "enum":
            return self._computed_enumerator(node, call, declaration, scope)
        if syntax.named_type(call.callee).name == name:
            if node.type == "compound_literal_expression":
                return self._braced(call.arguments, cpp_type, scope)
            return self._from_arguments(call.arguments, cpp_type, scope)
        if name in engine.SCALABLE and node.type == "binary_expression":
            return self._scaled(node, cpp_type, scope)
        if declaration and is_engine(declaration):
            return self._engine_struct(node, call, declaration, scope)
        if name == "FText" and call.callee in _TEXT_WRAPPERS and len(call.arguments) == 1:
            return self.evaluate(call.arguments[0], CppType("FString"), scope)
        if name in _MADE_FROM_STRINGS:
            return self._string(node, call, cpp_type, scope)
        return unevaluable(node)

    def _computed_enumerator(
        self, node: Node, call: Call, enum: Declaration, scope: NameScope
    ) -> Any:
        """Return the enumerator that `EKind(2)` or `EKind::A | EKind::B` gives, or an Unknown."""
        is_cast = syntax.named_type(call.callee).name == enum.name
        is_combination = node.type == "binary_expression" and enum.name in syntax.text(node)
        if is_cast or is_combination:
            number = self.numbers.evaluate(node, scope)
            if isinstance(number, int):
                return self._enumerator_numbered(number, enum)
        return unevaluable(node)

    def _engine_struct(self, node: Node, call: Call, struct: Declaration, scope: NameScope) -> Any:
        """Return an engine struct that is converted from another type, or made as by `Zero()`.

        Any other expression gives an Unknown.
        """
        if struct.name in stock.QUANTIZED_VECTORS:
            return self.evaluate(node, CppType("FVector"), scope)
        if struct.name == "FFrameNumber":
            return self._construct(struct, [node], scope, zeroed=False)
        constant = engine.FACTORIES.get(call.callee.removeprefix(f"{struct.name}::"))
        if not constant or call.arguments:
            return unevaluable(node)
        value = self._named(f"{struct.name}::{constant}", CppType(struct.name), scope)
        return value or unevaluable(node)

    def _string(self, node: Node, call: Call, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the text that `"a"` or `TEXT("a")` gives a string, name or path, or an Unknown."""
        if call.callee in _STRING_WRAPPERS and len(call.arguments) == 1:
            return self.evaluate(call.arguments[0], cpp_type, scope)
        string = _literal_text(node)
        if string is None or STRAY in string:
            return unevaluable(node)
        if cpp_type.name == "FAnsiString" and not string.isascii():
            return unevaluable(node)
        return string or _EMPTY[cpp_type.name]

    def _scaled(self, node: Node, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value of `Vector * number`, or an Unknown for any other binary expression."""
        vector = self.evaluate(syntax.child(node, "left"), cpp_type, scope)
        factor = self.numbers.evaluate(syntax.child(node, "right"), scope)
        if syntax.text(syntax.child(node, "operator")) != "*" or unknowns(vector):
            return unevaluable(node)
        scaled = {axis: arithmetic.binary("*", value, factor) for axis, value in vector.items()}
        return unevaluable(node) if None in scaled.values() else scaled

    def _braced(self, items: list[Node], cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value of `{items}`: a container of them, or a value constructed from them."""
        if cpp_type.name == "TMap":
            return self._map(items, cpp_type, scope)
        if cpp_type.name == "fixed-array":
            return self._fixed_array(items, cpp_type, scope, zeroed=True)
        if cpp_type.name not in ("TArray", "TSet"):
            return self._from_arguments(items, cpp_type, scope)
        values = [self.evaluate(item, cpp_type.arguments[0], scope) for item in items]
        return _distinct(values) if cpp_type.name == "TSet" else values

    def _map(self, pairs: list[Node], cpp_type: CppType, scope: NameScope) -> Any:
        """Return the TMap with these `{key, value}` pairs, or an Unknown if any key is unknown.

        It is a dict if its keys are strings, and otherwise a list of {"key": ..., "value": ...}.
        """
        key_type, value_type = cpp_type.arguments
        entries = {}
        for pair in pairs:
            if pair.type != "initializer_list" or pair.named_child_count != 2:
                return unevaluable(pair)
            key_node, value_node = pair.named_children
            key = self.evaluate(key_node, key_type, scope)
            if unknowns(key):
                return unevaluable(pair)
            entries[repr(key)] = {"key": key, "value": self.evaluate(value_node, value_type, scope)}
        if all(isinstance(entry["key"], str) for entry in entries.values()):
            return {entry["key"]: entry["value"] for entry in entries.values()}
        return list(entries.values())

    def _fixed_array(
        self, items: list[Node], array: CppType, scope: NameScope, *, zeroed: bool
    ) -> Any:
        """Return a C array that starts with `items`. The rest is `zeroed` or left as it was."""
        size, item_type = self.array_size(array, scope), array.arguments[0]
        if size is None or not len(items) <= size <= _LONGEST_FIXED_ARRAY:
            return Unknown("its size is unknown or too large")
        given = [self.evaluate(item, item_type, scope) for item in items]
        return given + [self.initial(item_type, scope, zeroed=zeroed)] * (size - len(given))

    def _enumerator_numbered(self, number: int, enum: Declaration) -> str | Unknown:
        """Return the name of an enum's first enumerator with this number, or an Unknown."""
        for name, its_number in self.numbers.enumerators(enum).items():
            if its_number == number:
                return name
        return Unknown(f"{enum.name} has no name for {number}")


def _without_enum_as_byte(cpp_type: CppType) -> CppType:
    """Return the enum in a TEnumAsByte<...>, and any other type as it is."""
    return cpp_type.arguments[0] if cpp_type.name == "TEnumAsByte" else cpp_type


def _distinct(values: list[Any]) -> list[Any]:
    """Return the values without repeats, in order, as a TSet holds them."""
    distinct: dict[Any, Any] = {}
    for value in values:
        hashable = repr(value) if isinstance(value, dict | list) else value
        distinct.setdefault(hashable, value)
    return list(distinct.values())


def _literal_text(node: Node) -> str | None:
    """Return the text of one or more adjacent string literals.

    Return None for any other expression, and for an escape that is not in _ESCAPES.
    """
    literals = node.named_children if node.type == "concatenated_string" else [node]
    pieces = []
    for literal in literals:
        body = syntax.text(literal).partition('"')[2][:-1]
        escaped = set(re.findall(r"\\(.)", body, re.DOTALL))
        if literal.type != "string_literal" or not escaped <= _ESCAPES.keys():
            return None
        pieces.append(re.sub(r"\\(.)", lambda escape: _ESCAPES[escape[1]], body))
    return "".join(pieces)
