"""Evaluating numeric expressions and the numbers of enumerators."""

import re

from tree_sitter import Node

from mbsnap.schema.headers import arithmetic, syntax
from mbsnap.schema.headers.arithmetic import NUMERIC, Number
from mbsnap.schema.headers.constants import Scope, find_constant
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import read_enumerators
from mbsnap.schema.headers.plain_enums import PlainEnums
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import child, text

_LIMIT = re.compile(r"TNumericLimits<(\w+)>::(Max|Min|Lowest)")
_LIMIT_NAMES = {"float": "flt", "double": "dbl"}


def _outwards(name: str) -> tuple[str, ...]:
    parts = name.split("::")
    return tuple("::".join(parts[:count]) for count in range(len(parts), 0, -1))


class Numbers:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._plain = PlainEnums(index)
        self._enums: dict[Declaration, dict[str, int | None]] = {}
        self._unscoped: dict[str, list[Declaration]] = {}  # by each word of their bodies
        for enum in index.declarations():
            for word in () if enum.scoped else set(re.findall(r"\w+", " ".join(enum.code))):
                self._unscoped.setdefault(word, []).append(enum)

    def enumerators(self, enum: Declaration) -> dict[str, int | None]:
        if enum not in self._enums:
            # Filled as it goes, since an enumerator may name an earlier one.
            values = self._enums[enum] = {}
            following: Number | None = 0
            for item in read_enumerators(enum):
                if item.doubtful:
                    following = None
                elif item.value:
                    following = self.evaluate(item.value, Scope(enum.source, _outwards(enum.name)))
                number = int(following) if isinstance(following, int) else None
                values[item.name] = number if values.get(item.name, number) == number else None
                following = None if number is None or item.conditional else number + 1
        return self._enums[enum]

    def enumerator(self, name: str, scope: Scope) -> tuple[Declaration, str] | None:
        """The enum and short name that `E::V`, `E::Type::V` or a bare `V` refers to."""
        owner, _, short = name.rpartition("::")
        names = [owner.removesuffix("::Type")] if owner else scope.owners
        for enum in (
            *map(self._index.find, names),
            *(() if owner else self._unscoped.get(short, ())),
        ):
            if enum and enum.kind == "enum" and short in self.enumerators(enum):
                return enum, short
        return None

    def evaluate(self, node: Node, scope: Scope) -> Number | None:
        match node.type:
            case "number_literal":
                return arithmetic.literal(text(node))
            case "true" | "false":
                return node.type == "true"
            case "char_literal":
                return ord(text(node)[1]) if re.fullmatch(r"'[ -~]'", text(node)) else None
            case "parenthesized_expression" | "initializer_list" | "argument_list":
                return self._only(node.named_children, scope)
            case "unary_expression":
                operand = self.evaluate(child(node, "argument"), scope)
                return arithmetic.unary(text(child(node, "operator")), operand)
            case "binary_expression":
                return self._binary(node, scope)
            case "identifier" | "qualified_identifier":
                return self._named(syntax.name_of(node), scope)
        call = syntax.call_parts(node)
        return self._call(*call, scope) if call else None

    def _only(self, nodes: list[Node], scope: Scope) -> Number | None:
        if not nodes:
            return 0
        return self.evaluate(nodes[0], scope) if len(nodes) == 1 else None

    def _binary(self, node: Node, scope: Scope) -> Number | None:
        left, sign, right = child(node, "left"), text(child(node, "operator")), child(node, "right")
        second = self.evaluate(right, scope)
        # The grammar reads the cast in `(int32)-1` as a subtraction.
        if (cast := text(left).strip("() ")) in NUMERIC and right.type == "number_literal":
            return (
                arithmetic.convert(arithmetic.unary(sign, second), cast) if sign in "+-" else None
            )
        return arithmetic.binary(sign, self.evaluate(left, scope), second)

    def _named(self, name: str, scope: Scope) -> Number | None:
        if name in scope.variables:
            value = scope.variables[name][1]
            return value if isinstance(value, int | float) else None
        for owner in scope.owners:
            if enums := self._plain.declaring(f"{owner}::{name}", scope.source):
                return self._agreed_number(enums, name)
        if constant := find_constant(self._index, name, scope):
            value = self.evaluate(constant.value, constant.scope)
            return self._converted(value, constant.type.name) if constant.type else value
        found = self.enumerator(name, scope)
        enums = [found[0]] if found else self._plain.declaring(name, scope.source)
        return self._agreed_number(enums, name)

    def _agreed_number(self, enums: list[Declaration], name: str) -> int | None:
        numbers = {self.enumerators(enum).get(name.rpartition("::")[2]) for enum in enums}
        return numbers.pop() if len(numbers) == 1 else None

    def _call(self, callee: str, arguments: list[Node], scope: Scope) -> Number | None:
        if limit := _LIMIT.fullmatch(callee):
            name = syntax.named_type(limit[1]).name
            if name not in _LIMIT_NAMES:
                return self._named(f"{'MAX' if limit[2] == 'Max' else 'MIN'}_{name}", scope)
            largest = self._named(f"MAX_{_LIMIT_NAMES[name]}", scope)
            return {"Max": largest, "Lowest": arithmetic.unary("-", largest)}.get(limit[2])
        return self._converted(self._only(arguments, scope), syntax.named_type(callee).name)

    def _converted(self, value: Number | None, type_name: str) -> Number | None:
        enum = self._index.find(type_name)
        if enum and enum.kind == "enum":
            type_name = syntax.named_type(enum.base).name
        return arithmetic.convert(value, type_name) if type_name in NUMERIC else None
