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
        """Return the values, by member, that the C++ `FStruct(arguments)` makes, or an Unknown.

        This serves a schema's default that is itself a struct; an Unknown marks what cannot be
        worked out. `scope` tells what the names in the arguments mean, and `zeroed` whether the
        memory starts as zeros.
        """


class Initialisers:
    """Evaluates initialisers for a given type, such as `{1, 2}` for a TArray<int32>."""

    def __init__(self, index: Index, construct: Construct) -> None:
        """Prepare to evaluate C++ initialisers, such as `= {1, 2}`, for a schema's defaults.

        `index` holds the project's types and constants. `construct` works out what a struct's
        constructor makes, for a value that is itself a struct.
        """
        self.index = index
        self.numbers = Numbers(index)
        self._construct = construct

    def declaration(self, cpp_type: CppType) -> Declaration | None:
        """Return the USTRUCT, UCLASS or UENUM that a C++ type names, in order to read its body.

        TEnumAsByte<E> gives E. Any other type, or one that the sources lack, gives None.
        """
        return self.index.find(_without_enum_as_byte(cpp_type).name)

    def struct_of(self, cpp_type: CppType) -> Declaration | None:
        """Return the USTRUCT or UCLASS that a C++ type names, or None for any other type.

        Callers ask this since a struct's default is worked out member by member.
        """
        declaration = self.declaration(cpp_type)
        return declaration if declaration and declaration.kind != "enum" else None

    def array_size(self, array: CppType, scope: NameScope) -> int | None:
        """Return the length of a C array such as `int32 Pots[Count]`, for its schema and default.

        `scope` tells what the names in its size mean. Return None if it is unknown, or `array` is
        no C array.
        """
        size = self.numbers.evaluate(array.size, scope) if array.size else None
        return int(size) if isinstance(size, int) and size > 0 else None

    def initial(self, cpp_type: CppType, scope: NameScope, *, zeroed: bool) -> Any:
        """Return the default of a C++ member of this type that nothing initialises, as JSON data.

        A string or container is empty. A number or enum is 0 if the memory starts `zeroed`, and
        otherwise UNSET, a marker for an unknown value. So is UNDEFINED, for a type that the sources
        lack. `scope` tells what the names in a C array's size mean.
        """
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
        """Return the value, as JSON data, that a parsed C++ expression gives a `cpp_type`.

        This is how an initialiser becomes a schema's default. `scope` tells what the names in it
        mean. Any part that cannot be worked out is an Unknown, which says why.
        """
        cpp_type = _without_enum_as_byte(cpp_type)
        name, spelling = cpp_type.name, syntax.name_of(node)
        if name in NUMERIC:
            number = arithmetic.convert(self.numbers.evaluate(node, scope), name)
            return unevaluable(node) if number is None else number
        # Spellings such as nullptr or NAME_None give their types' empty values.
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
        """Return the default that `T(arguments)` or `T{arguments}` gives, where T is `cpp_type`.

        `scope` tells what the names in the arguments mean. What cannot be worked out is an Unknown.
        """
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
        """Return the default, by member, that the C++ `FStruct(arguments)` gives, or an Unknown.

        A lone argument of the same type is copied, and otherwise a constructor is traced. An
        Unknown marks what cannot be worked out. `struct` is the declaration of `cpp_type`, and
        `scope` tells what the names in the arguments mean.
        """
        if len(arguments) == 1 and arguments[0].type != "initializer_list":
            copy = self.evaluate(arguments[0], cpp_type, scope)
            if not isinstance(copy, Unknown):
                return copy
        # Empty brackets zero the memory, unless a written default constructor takes over.
        # A constructor with an obstacle has code too, which mbsnap cannot read.
        has_written_constructor = any(
            constructor.definition or constructor.obstacle
            for constructor in self.index.functions(struct, cpp_type.name)
            if constructor.accepts(0)
        )
        return self._construct(struct, arguments, scope, zeroed=not has_written_constructor)

    def _guid(self, arguments: list[Node], scope: NameScope) -> str | Unknown:
        """Return a C++ default `FGuid(A, B, C, D)` as the 32 hex digits in which a schema holds it.

        `scope` tells what the names in the four `arguments` mean. If one cannot be worked out, the
        result is an Unknown, a marker that says why.
        """
        words = [self.evaluate(argument, CppType("uint32"), scope) for argument in arguments]
        if unknown_words := unknowns(words):
            return unknown_words[0]
        return "".join(f"{word:08X}" for word in words)

    def _named(self, name: str, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value of the C++ variable, constant or enumerator `name` in a default.

        `scope` tells where the name stands, and so what it means. Return None if it is nothing of
        the wanted type, `cpp_type`, so that the caller can try to convert it.
        """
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
        """Return the default that a parsed C++ call, cast, operator or string gives a `cpp_type`.

        `scope` tells what the names in it mean. Only common forms are understood, and any other
        gives an Unknown, the marker for a default that cannot be worked out.
        """
        name, declaration = cpp_type.name, self.declaration(cpp_type)
        call = syntax.as_call(node) or _NO_CALL
        if declaration and declaration.kind == "enum":
            return self._computed_enumerator(node, call, declaration, scope)
        if syntax.named_type(call.callee).name == name:
            # The type's own name is called, as in `FRange(1, 5)` or `FRange{1, 5}`.
            if node.type == "compound_literal_expression":
                return self._braced(call.arguments, cpp_type, scope)
            return self._from_arguments(call.arguments, cpp_type, scope)
        if name in engine.SCALABLE and node.type == "binary_expression":
            # A vector times a number.
            return self._scaled(node, cpp_type, scope)
        if declaration and is_engine(declaration):
            return self._engine_struct(node, call, declaration, scope)
        if name == "FText" and call.callee in _TEXT_WRAPPERS and len(call.arguments) == 1:
            # A call such as FText::FromString("a"), which keeps its argument's text.
            return self.evaluate(call.arguments[0], CppType("FString"), scope)
        if name in _MADE_FROM_STRINGS:
            return self._string(node, call, cpp_type, scope)
        return unevaluable(node)

    def _computed_enumerator(
        self, node: Node, call: Call, enum: Declaration, scope: NameScope
    ) -> Any:
        """Return the enumerator's name for a default like `EKind(2)` or `EKind::A | EKind::B`.

        `node` is the parsed C++, `call` its callee and arguments if it is a call or cast, and
        `scope` tells what its names mean. Any other expression, or a number that `enum` does not
        name, gives an Unknown, the marker for a default that cannot be worked out.
        """
        is_cast = syntax.named_type(call.callee).name == enum.name
        is_combination = node.type == "binary_expression" and enum.name in syntax.text(node)
        if is_cast or is_combination:
            number = self.numbers.evaluate(node, scope)
            if isinstance(number, int):
                return self._enumerator_numbered(number, enum)
        return unevaluable(node)

    def _engine_struct(self, node: Node, call: Call, struct: Declaration, scope: NameScope) -> Any:
        """Return an engine struct's default, made as by `FVector::Zero()` or from another type.

        `FFrameNumber Start = 5` is such a conversion. `node` is the parsed C++, `call` its callee
        and arguments if it is a call, and `scope` tells what its names mean. Any other expression
        gives an Unknown, the marker for a default that cannot be worked out.
        """
        # FVector_NetQuantize and its like take their value from a plain FVector.
        if struct.name in stock.QUANTIZED_VECTORS:
            return self.evaluate(node, CppType("FVector"), scope)
        if struct.name == "FFrameNumber":
            return self._construct(struct, [node], scope, zeroed=False)
        # Some static functions only return a constant, as Zero() does ZeroVector.
        constant = engine.FACTORIES.get(call.callee.removeprefix(f"{struct.name}::"))
        if not constant or call.arguments:
            return unevaluable(node)
        value = self._named(f"{struct.name}::{constant}", CppType(struct.name), scope)
        return value or unevaluable(node)

    def _string(self, node: Node, call: Call, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the default that the C++ `"a"` or `TEXT("a")` gives a string, name or path member.

        `node` is the parsed expression, `call` its callee and arguments if it is a call, and
        `scope` tells what its names mean. Any other expression, or text that did not decode, gives
        an Unknown, the marker for a default that cannot be worked out.

        `cpp_type` is the member's type. It decides what empty text becomes ("None" for a name or
        path), and an FAnsiString gives an Unknown unless its text is ASCII.
        """
        if call.callee in _STRING_WRAPPERS and len(call.arguments) == 1:
            return self.evaluate(call.arguments[0], cpp_type, scope)
        string = _literal_text(node)
        # STRAY stands in for bytes that did not decode.
        if string is None or STRAY in string:
            return unevaluable(node)
        if cpp_type.name == "FAnsiString" and not string.isascii():
            return unevaluable(node)
        # An empty name or path is written as "None".
        return string or _EMPTY[cpp_type.name]

    def _scaled(self, node: Node, cpp_type: CppType, scope: NameScope) -> Any:
        """Return the value, by axis, of a parsed C++ default such as `FVector::UpVector * 100`.

        `cpp_type` is the vector's type, and `scope` tells what the names mean. Any other operator,
        or a side that cannot be worked out, gives an Unknown, a marker that leaves the default out
        of the schema.
        """
        vector = self.evaluate(syntax.child(node, "left"), cpp_type, scope)
        factor = self.numbers.evaluate(syntax.child(node, "right"), scope)
        if syntax.text(syntax.child(node, "operator")) != "*" or unknowns(vector):
            return unevaluable(node)
        scaled = {axis: arithmetic.binary("*", value, factor) for axis, value in vector.items()}
        return unevaluable(node) if None in scaled.values() else scaled

    def _braced(self, items: list[Node], cpp_type: CppType, scope: NameScope) -> Any:
        """Return the default that the C++ `{items}` gives a member of `cpp_type`, or an Unknown.

        An Unknown marks what cannot be worked out. A container holds the items, and any other type
        is constructed from them. `scope` tells what the names in them mean.
        """
        if cpp_type.name == "TMap":
            return self._map(items, cpp_type, scope)
        if cpp_type.name == "fixed-array":
            return self._fixed_array(items, cpp_type, scope, zeroed=True)
        if cpp_type.name not in ("TArray", "TSet"):
            return self._from_arguments(items, cpp_type, scope)
        values = [self.evaluate(item, cpp_type.arguments[0], scope) for item in items]
        return _distinct(values) if cpp_type.name == "TSet" else values

    def _map(self, pairs: list[Node], cpp_type: CppType, scope: NameScope) -> Any:
        """Return the default of a TMap, of `cpp_type`, from its C++ `{key, value}` pairs.

        It is a dict if its keys are strings, and otherwise a list of {"key": ..., "value": ...}.
        `scope` tells what the names in the pairs mean. A key that cannot be worked out makes it all
        an Unknown.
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
        """Return the default of a C array, as a list, given the `items` in its C++ `{1, 2}`.

        Items beyond those are made without arguments: a number is 0 if the memory starts `zeroed`,
        and otherwise an Unknown, the marker for what cannot be worked out. The whole result is one
        if the size of the type `array` is unknown or too large. `scope` tells what names mean.
        """
        size, item_type = self.array_size(array, scope), array.arguments[0]
        if size is None or not len(items) <= size <= _LONGEST_FIXED_ARRAY:
            return Unknown("its size is unknown or too large")
        given = [self.evaluate(item, item_type, scope) for item in items]
        return given + [self.initial(item_type, scope, zeroed=zeroed)] * (size - len(given))

    def _enumerator_numbered(self, number: int, enum: Declaration) -> str | Unknown:
        """Return the name of a C++ enum's first enumerator with this number, or else an Unknown.

        A schema gives an enum's default by name, even where the C++ gives a number.
        """
        for name, its_number in self.numbers.enumerators(enum).items():
            if its_number == number:
                return name
        return Unknown(f"{enum.name} has no name for {number}")


def _without_enum_as_byte(cpp_type: CppType) -> CppType:
    """Return the enum in a TEnumAsByte<...>, and any other type as it is.

    That wrapper makes no difference to a member's default, so both are evaluated alike.
    """
    return cpp_type.arguments[0] if cpp_type.name == "TEnumAsByte" else cpp_type


def _distinct(values: list[Any]) -> list[Any]:
    """Return the `values` of a TSet's C++ initialiser without repeats, in order, as its default."""
    distinct: dict[Any, Any] = {}
    for value in values:
        hashable = repr(value) if isinstance(value, dict | list) else value
        distinct.setdefault(hashable, value)
    return list(distinct.values())


def _literal_text(node: Node) -> str | None:
    """Return the text of one or more adjacent C++ string literals, for a string member's default.

    Return None if the parsed `node` is any other expression, or has a rare escape such as a hex
    code.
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
