"""Following a constructor's body. What cannot be followed makes what it may touch unknown."""

import re
from dataclasses import replace
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import macros, syntax
from mbsnap.schema.headers.constants import Scope
from mbsnap.schema.headers.functions import Function
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType, child, text
from mbsnap.schema.headers.values import UNSET, Unknown, Values, unevaluable, unknowns

State = dict[str, Any]  # a struct's values by member

_OWN_CALL = re.compile(r"(?:(?<![\w.>:])|(?<=this->)|(?<=Super::))(\w+)\s*\(|^(\w+)\s*;")
_PLAIN_CALL = re.compile(r"(?:this->)?(\w+)\(\);")
_ALL_OF_THIS = re.compile(r"\bthis\b(?!\s*->)")


class Statements:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._index = values.index
        self._running: set[Function] = set()

    def spread(self, owner: Declaration, value: Any) -> State:
        """A struct's value by member, even when it is unknown as a whole."""
        if isinstance(value, Unknown):
            return {member.name: value for member in self._index.all_properties(owner)}
        return dict(value)

    def with_members(self, owner: Declaration, state: State, scope: Scope) -> Scope:
        members = self._index.all_properties(owner)
        held = {member.name: (member.type, state.get(member.name, UNSET)) for member in members}
        return replace(scope, variables={**held, **scope.variables})

    def execute(self, owner: Declaration, function: Function, state: State, scope: Scope) -> State:
        if not function.definition:
            return state
        self._running.add(function)
        certain = True
        for statement in child(function.definition, "body").named_children:
            followed = None
            if certain and not function.depends_on_build(statement):
                followed = self._follow(owner, statement, state, scope)
            words = syntax.identifiers(statement)
            if followed is None:
                line = " ".join(text(statement).split())
                effect = Unknown(f"the constructor runs `{line[:60]}{'...' if line[60:] else ''}`")
                touched = state if self._may_change_anything(owner, statement) else words
                followed = {name: effect if name in touched else state[name] for name in state}
                # Locals, and parameters that may have changed, hide constants of the same name.
                hidden = words & set(scope.variables) | _declared_names(statement)
                unknown = dict.fromkeys(hidden, (CppType(""), effect))
                scope = replace(scope, variables={**scope.variables, **unknown})
            state = followed
            certain = certain and "return" not in words
        self._running.remove(function)
        return state

    def _follow(
        self, owner: Declaration, statement: Node, state: State, scope: Scope
    ) -> State | None:
        if call := _PLAIN_CALL.fullmatch(syntax.name_of(statement)):
            match self._methods(owner, call[1]):
                case [Function(parameters=[], obstacle="") as method] if (
                    method not in self._running
                ):
                    return self.execute(owner, method, state, Scope(method.source, scope.owners))
        elif statement.type == "expression_statement" and statement.named_children:
            return self._assign(owner, statement.named_children[0], state, scope)
        return None

    def _methods(self, owner: Declaration, name: str) -> list[Function]:
        lineage = self._index.lineage(owner)
        found = (self._index.functions(item, name) for item in lineage if item.name != name)
        return next(filter(None, found), [])

    def _may_change_anything(self, owner: Declaration, node: Node) -> bool:
        """Whether it hands out `this`, or calls one of the type's methods or a project macro."""
        code = re.sub(r"\b[FUA][A-Z]\w+::(?=\w+\s*\()", "", syntax.without_strings(node))
        called = {name for names in _OWN_CALL.findall(code) for name in names if name}
        return bool(_ALL_OF_THIS.search(code)) or any(
            self._methods(owner, name) or macros.definitions(self._index.defining, name)
            for name in called - {"TEXT"}
        )

    def _assign(self, owner: Declaration, node: Node, state: State, scope: Scope) -> State | None:
        """The state after `A = B.C = value`, or None for any other expression."""
        targets = []
        while node.type == "assignment_expression" and text(child(node, "operator")) == "=":
            targets.append(syntax.name_of(child(node, "left")))
            node = child(node, "right")
        paths = [target.removeprefix("this->").split(".") for target in targets]
        types = {self._type_at(owner, path) for path in paths}
        shadowed = any(target.split(".")[0] in scope.variables for target in targets)
        cpp_type = types.pop() if len(types) == 1 else None
        if not cpp_type or shadowed:
            return None
        value = self._values.evaluate(node, cpp_type, self.with_members(owner, state, scope))
        if unknowns(value):
            if self._may_change_anything(owner, node):
                return None
            # What cannot be evaluated may also change the members that it mentions.
            touched = syntax.identifiers(node) & set(state)
            state = {**state, **dict.fromkeys(touched, unevaluable(node))}
        for path in paths:
            state = self._stored(owner, state, path, value)
        return state

    def _type_at(self, owner: Declaration | None, path: list[str]) -> CppType | None:
        members = self._index.all_properties(owner) if owner and owner.kind != "enum" else []
        found = next((member.type for member in members if member.name == path[0]), None)
        if found and path[1:]:
            return self._type_at(self._index.find(found.name), path[1:])
        return found

    def _stored(self, owner: Declaration, struct: Any, path: list[str], value: Any) -> State:
        state = self.spread(owner, struct)
        inner_type = self._type_at(owner, path[:1])
        inner = self._index.find(inner_type.name) if inner_type and path[1:] else None
        state[path[0]] = self._stored(inner, state[path[0]], path[1:], value) if inner else value
        return state


def _declared_names(statement: Node) -> set[str]:
    declarators = statement.children_by_field_name("declarator")
    return {name for item in declarators for name in re.findall(r"\w+", text(item))[:1]}
