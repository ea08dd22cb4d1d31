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
        """Prepare to evaluate the numbers in C++ defaults, enums and array sizes.

        `index` holds the project's sources, among whose constants and enums names are looked up.
        """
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
        """Return the number of each enumerator of a C++ enum by name, for schemas and for defaults.

        A number is None if it cannot be worked out, as when an #if decides it.
        """
        if enum in self._enumerators:
            return self._enumerators[enum]
        # It is cached while it fills, since an enumerator may name an earlier one.
        numbers = self._enumerators[enum] = {}
        scope = NameScope(enum.source, owners=(enum.name, *syntax.enclosing_scopes(enum.name)))
        next_number: int | None = 0
        for enumerator in read_enumerators(enum):
            if enumerator.is_doubtful:
                # An #if decides a part of its value.
                number = None
            elif enumerator.value:
                value = self.evaluate(enumerator.value, scope)
                number = int(value) if isinstance(value, int) else None
            else:
                number = next_number
            # Two branches of an #if may give one name different numbers.
            is_disputed = numbers.get(enumerator.name, number) != number
            numbers[enumerator.name] = None if is_disputed else number
            # After one that only some builds have, the next has no fixed number.
            next_number = None if number is None or enumerator.is_conditional else number + 1
        return numbers

    def enum_of(self, name: str, scope: NameScope) -> Declaration | None:
        """Return the UENUM that has the enumerator `name`, so that a default can use it, or None.

        The name may be `E::V`, `E::Type::V` or a bare `V`. For a bare one, `scope` tells which
        types are around the expression.
        """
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
        """Return the number that a parsed C++ expression gives, or None if it cannot be known.

        Defaults, enumerators and array sizes need this. `scope` tells what the names in it mean.
        """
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
        """Return the number that C++ brackets such as `(5)` or `{5}` give, as in `int32 Count{5}`.

        `nodes` are the parsed expressions inside, and `scope` tells what their names mean. Empty
        brackets give 0. Several expressions, or an unknown one, give None.
        """
        if not nodes:
            return 0
        return self.evaluate(nodes[0], scope) if len(nodes) == 1 else None

    def _binary(self, node: Node, scope: NameScope) -> Number | None:
        """Return the value of a parsed C++ expression such as `A * 2`, as in a member's default.

        `scope` tells what the names in it mean. None is a value that cannot be known.
        """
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
        """Return the number of a C++ variable, constant or enumerator in an expression, or None.

        None is an unknown one. `scope` tells which variables, types and namespaces are around the
        expression: as in C++, the nearest meaning of the name wins.
        """
        if name in scope.variables:
            value = scope.variables[name].value
            return value if isinstance(value, int | float) else None
        # The owners are the types and namespaces around it. The plain enums include non-UENUMs.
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
        """Return the number of the C++ enumerator `name`, if all the `enums` that have it agree.

        Otherwise return None, so that a default which uses it is unknown and not guessed.
        """
        short_name = name.rpartition("::")[2]
        numbers = {self.enumerators(enum).get(short_name) for enum in enums}
        return numbers.pop() if len(numbers) == 1 else None

    def _call(self, call: syntax.Call, scope: NameScope) -> Number | None:
        """Return the number that a C++ cast or `TNumericLimits<T>::Max()` gives, as in a default.

        `scope` tells what the names in its argument mean. Other calls give None, for unknown.
        """
        if match := _NUMERIC_LIMIT.fullmatch(call.callee):
            return self._numeric_limit(syntax.named_type(match["type"]).name, match["limit"], scope)
        operand = self._in_brackets(call.arguments, scope)
        return self._cast(operand, syntax.named_type(call.callee).name)

    def _numeric_limit(self, type_name: str, limit: str, scope: NameScope) -> Number | None:
        """Return the value of a C++ default `TNumericLimits<type_name>::limit()`, or None.

        `limit` is "Max", "Min" or "Lowest". The value comes from an engine constant such as
        MAX_int32, which is looked up from `scope`, where the expression stands.
        """
        if type_name not in _LARGEST_REALS:
            return self._named(f"MAX_{type_name}" if limit == "Max" else f"MIN_{type_name}", scope)
        largest = self._named(_LARGEST_REALS[type_name], scope)
        if limit == "Lowest":
            return arithmetic.unary("-", largest)
        return largest if limit == "Max" else None  # a real's Min is its smallest above zero

    def _cast(self, value: Number | None, type_name: str) -> Number | None:
        """Return a number as a C++ cast to `type_name` leaves it, as in a default of `uint8(300)`.

        An enum casts as its underlying type. Any other type that is no number gives None, which,
        given or returned, is an unknown value.
        """
        enum = self._index.find(type_name)
        if enum and enum.kind == "enum":
            type_name = syntax.named_type(enum.base).name
        return arithmetic.convert(value, type_name) if type_name in NUMERIC else None
