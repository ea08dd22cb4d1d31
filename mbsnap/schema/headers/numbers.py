"""Evaluates numeric expressions, and the numbers of enumerators."""

import re

from tree_sitter import Node

from mbsnap.schema.headers import arithmetic, syntax
from mbsnap.schema.headers.arithmetic import NUMERIC, Number
from mbsnap.schema.headers.constants import NameScope, find_constant
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import read_enumerators
from mbsnap.schema.headers.plain_enums import PlainEnums
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import child, text

_NUMERIC_LIMIT = re.compile(r"TNumericLimits<(?P<type>\w+)>::(?P<limit>Max|Min|Lowest)")
_LARGEST_REALS = {"float": "MAX_flt", "double": "MAX_dbl"}  # the engine's constants


class Numbers:
    """Works out the numbers that C++ expressions give. None stands for an unknown one."""

    def __init__(self, index: Index) -> None:
        """Prepare to look up names among the constants and enums of `index`."""
        self._index = index
        self._plain_enums = PlainEnums(index)
        self._enumerators: dict[Declaration, dict[str, int | None]] = {}
        # The UENUMs whose enumerators need no prefix, by each word of their bodies.
        self._unscoped_enums: dict[str, list[Declaration]] = {}
        for enum in index.declarations():
            if not enum.scoped:
                for word in set(re.findall(r"\w+", " ".join(enum.words))):
                    self._unscoped_enums.setdefault(word, []).append(enum)

    def enumerators(self, enum: Declaration) -> dict[str, int | None]:
        """Return the number of each of an enum's enumerators by name, or None where unknown."""
        if enum in self._enumerators:
            return self._enumerators[enum]
        # It is cached while it fills, since an enumerator may name an earlier one.
        numbers = self._enumerators[enum] = {}
        scope = NameScope(enum.source, owners=(enum.name, *syntax.enclosing_scopes(enum.name)))
        next_number: int | None = 0
        for enumerator in read_enumerators(enum):
            if enumerator.is_doubtful:
                number = None
            elif enumerator.value:
                value = self.evaluate(enumerator.value, scope)
                number = int(value) if isinstance(value, int) else None
            else:
                number = next_number
            # Two branches of an #if may give one name different numbers.
            is_disputed = numbers.get(enumerator.name, number) != number
            numbers[enumerator.name] = None if is_disputed else number
            next_number = None if number is None or enumerator.is_conditional else number + 1
        return numbers

    def enum_of(self, name: str, scope: NameScope) -> Declaration | None:
        """Return the UENUM that has the enumerator `E::V`, `E::Type::V` or a bare `V`, or None."""
        prefix, _, short_name = name.rpartition("::")
        if prefix:
            candidates = [self._index.find(prefix.removesuffix("::Type"))]
        else:
            candidates = [self._index.find(owner) for owner in scope.owners]
            candidates += self._unscoped_enums.get(short_name, ())
        for enum in candidates:
            if enum and enum.kind == "enum" and short_name in self.enumerators(enum):
                return enum
        return None

    def evaluate(self, node: Node, scope: NameScope) -> Number | None:
        """Return the number that an expression gives in a scope, or None if it cannot be known."""
        match node.type:
            case "number_literal":
                return arithmetic.literal(text(node))
            case "true" | "false":
                return node.type == "true"
            case "char_literal":
                return ord(text(node)[1]) if re.fullmatch(r"'[ -~]'", text(node)) else None
            case "parenthesized_expression" | "initializer_list" | "argument_list":
                return self._in_brackets(node.named_children, scope)
            case "unary_expression":
                operand = self.evaluate(child(node, "argument"), scope)
                return arithmetic.unary(text(child(node, "operator")), operand)
            case "binary_expression":
                return self._binary(node, scope)
            case "identifier" | "qualified_identifier":
                return self._named(syntax.name_of(node), scope)
        call = syntax.as_call(node)
        return self._call(call, scope) if call else None

    def _in_brackets(self, nodes: list[Node], scope: NameScope) -> Number | None:
        """Return the number that brackets around `nodes` give: 0 if empty, and None for several."""
        if not nodes:
            return 0
        return self.evaluate(nodes[0], scope) if len(nodes) == 1 else None

    def _binary(self, node: Node, scope: NameScope) -> Number | None:
        """Return the value of an expression such as `A * 2`, or None if it cannot be known."""
        left, right = child(node, "left"), child(node, "right")
        symbol = text(child(node, "operator"))
        right_value = self.evaluate(right, scope)
        # The grammar reads the cast in `(int32)-1` as a subtraction.
        cast_type = text(left).strip("() ")
        if cast_type in NUMERIC and right.type == "number_literal":
            if symbol not in ("+", "-"):
                return None
            return arithmetic.convert(arithmetic.unary(symbol, right_value), cast_type)
        return arithmetic.binary(symbol, self.evaluate(left, scope), right_value)

    def _named(self, name: str, scope: NameScope) -> Number | None:
        """Return the number that a variable, constant or enumerator holds, or None if unknown.

        As in C++, the nearest meaning of the name wins.
        """
        if name in scope.variables:
            value = scope.variables[name].value
            return value if isinstance(value, int | float) else None
        for owner in scope.owners:
            if enums := self._plain_enums.declaring(f"{owner}::{name}", scope.source):
                return self._agreed_number(enums, name)
        if constant := find_constant(self._index, name, scope):
            value = self.evaluate(constant.value, constant.scope)
            return self._cast(value, constant.type.name) if constant.type else value
        if enum := self.enum_of(name, scope):
            return self._agreed_number([enum], name)
        return self._agreed_number(self._plain_enums.declaring(name, scope.source), name)

    def _agreed_number(self, enums: list[Declaration], name: str) -> int | None:
        """Return the number that all these enums give an enumerator, or else None."""
        short_name = name.rpartition("::")[2]
        numbers = {self.enumerators(enum).get(short_name) for enum in enums}
        return numbers.pop() if len(numbers) == 1 else None

    def _call(self, call: syntax.Call, scope: NameScope) -> Number | None:
        """Return the value of a cast or of `TNumericLimits<T>::Max()`. Other calls give None."""
        if match := _NUMERIC_LIMIT.fullmatch(call.callee):
            return self._numeric_limit(syntax.named_type(match["type"]).name, match["limit"], scope)
        operand = self._in_brackets(call.arguments, scope)
        return self._cast(operand, syntax.named_type(call.callee).name)

    def _numeric_limit(self, type_name: str, limit: str, scope: NameScope) -> Number | None:
        """Return a number type's "Max", "Min" or "Lowest" value, or None if it is not known."""
        if type_name not in _LARGEST_REALS:
            return self._named(f"MAX_{type_name}" if limit == "Max" else f"MIN_{type_name}", scope)
        largest = self._named(_LARGEST_REALS[type_name], scope)
        if limit == "Lowest":
            return arithmetic.unary("-", largest)
        return largest if limit == "Max" else None  # a real's Min is its smallest above zero

    def _cast(self, value: Number | None, type_name: str) -> Number | None:
        """Return a value cast to a number type or an enum, or None for any other type."""
        enum = self._index.find(type_name)
        if enum and enum.kind == "enum":
            type_name = syntax.named_type(enum.base).name
        return arithmetic.convert(value, type_name) if type_name in NUMERIC else None
