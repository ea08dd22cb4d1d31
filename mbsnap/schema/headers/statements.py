"""Following a constructor's body. What cannot be followed makes what it may touch unknown."""

import re
from dataclasses import replace
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import macros, syntax
from mbsnap.schema.headers.constants import Scope
from mbsnap.schema.headers.functions import Function
from mbsnap.schema.headers.members import is_editor_data
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType, child, text
from mbsnap.schema.headers.values import UNSET, Unknown, Values, unevaluable, unknowns

State = dict[str, Any]  # a struct's values by member

BUILD_DEPENDENT = Unknown("an #if decides its value")

_CALLED = r"(?=\s*(?:<[^;]*>\s*)?\()"
_OWN_QUALIFIER = re.compile(rf"\b(?:[FUA][A-Z]\w*|Super|ThisClass)::(?=\w+{_CALLED})|\bthis\s*->")
_OWN_CALL = re.compile(rf"(?<![\w.:])(?<!->)(\w+){_CALLED}|^(\w+)\s*;")
_PLAIN_CALL = re.compile(r"(?:this->|(\w+)::)?(\w+)\(\);")
# A raw write that starts at one member may run on into the next.
_ALL_OF_THIS = re.compile(r"\bthis\b(?!\s*->)|\b[Mm]em(?:zero|set|cpy|move)\s*\(\s*&[^;]*,")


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
        aliases: dict[str, set[str]] = {}  # what a reference, pointer or lambda may reach
        for statement in child(function.definition, "body").named_children:
            words, conditions = syntax.identifiers(statement), function.conditions(statement)
            reached = {name for word in words for name in aliases.get(word, ())}
            followed = None
            if certain and not reached and all(map(is_editor_data, conditions)):
                followed = self._follow(owner, function, statement, state, scope)
            if followed is None:
                code = syntax.without_strings(statement)
                effect = _effect(text(statement))
                touched = reached | self._touched(owner, code, state, words)
                followed = {name: effect if name in touched else state[name] for name in state}
                if re.search(r"[&*\[]", code):
                    aliases |= dict.fromkeys(_declared_names(statement), touched)
                # Locals, and parameters that may have changed, hide constants of the same name.
                hidden = words & set(scope.variables) | _declared_names(statement)
                unknown = dict.fromkeys(hidden, (CppType(""), effect))
                scope = replace(scope, variables={**scope.variables, **unknown})
            elif conditions:
                members = self._index.all_properties(owner)
                editor = {m.name: followed[m.name] for m in members if "editor-only" in m.flags}
                followed = agreed([state, followed], BUILD_DEPENDENT) | editor
            state = followed
            certain = certain and "return" not in words
        self._running.remove(function)
        return state

    def call(
        self, owner: Declaration, lineage: list[Declaration], name: str, state: State
    ) -> State | None:
        """The state after the nearest `name()` in `lineage`, or None if it cannot be followed."""
        match self._methods(lineage, name):
            case []:
                return state
            case [Function(parameters=[], obstacle="", owner=Declaration() as home) as method] if (
                method not in self._running
            ):
                names = tuple(item.name for item in self._index.lineage(home))
                after = self.execute(owner, method, state, Scope(method.source, names))
                if not method.conditional:
                    return after
                without = self.call(owner, self._index.lineage(home)[1:], name, state)
                return without and agreed([after, without], BUILD_DEPENDENT)
        return None

    def disturbed(self, owner: Declaration, initialiser: str, state: State) -> State:
        """The state after an initialiser that cannot be evaluated, and so may have effects."""
        words = set(re.findall(r"(?<![\w.:])\w+", initialiser))
        touched = self._touched(owner, initialiser, state, words)
        return state | dict.fromkeys(touched, _effect(initialiser))

    def _touched(self, owner: Declaration, code: str, state: State, words: set[str]) -> set[str]:
        return set(state) if self._may_change_anything(owner, code) else words & set(state)

    def _follow(
        self, owner: Declaration, function: Function, statement: Node, state: State, scope: Scope
    ) -> State | None:
        if call := _PLAIN_CALL.fullmatch(syntax.name_of(statement)):
            (qualifier, name), lineage = call.groups(), self._index.lineage(owner)
            home = self._index.lineage(function.owner or owner)
            if qualifier in ("Super", home[0].base):
                return self.call(owner, home[1:], name, state)
            if not qualifier and self._methods(lineage, name):
                # An override and a method that only hides another look alike.
                overridden = self._methods(lineage, name) != self._methods(home, name)
                return None if overridden else self.call(owner, lineage, name, state)
        elif statement.type == "expression_statement" and statement.named_children:
            return self._assign(owner, statement.named_children[0], state, scope)
        return None

    def _methods(self, lineage: list[Declaration], name: str) -> list[Function]:
        found = (self._index.functions(item, name) for item in lineage if item.name != name)
        return next(filter(None, found), [])

    def _may_change_anything(self, owner: Declaration, code: str) -> bool:
        """Whether it hands out `this`, or calls one of the type's methods or a project macro."""
        calls = _OWN_CALL.findall(_OWN_QUALIFIER.sub(" ", code))
        called, lineage = (
            {name for names in calls for name in names if name},
            self._index.lineage(owner),
        )
        return bool(_ALL_OF_THIS.search(code)) or any(
            any(not method.static for method in self._methods(lineage, name))
            or macros.definitions(self._index.defining, name)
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
            if self._may_change_anything(owner, syntax.without_strings(node)):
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


def agreed(states: list[State], doubt: Unknown) -> State:
    """The values that are the same whichever of the states comes about."""
    return {
        name: value if all(repr(other[name]) == repr(value) for other in states) else doubt
        for name, value in states[0].items()
    }


def _effect(code: str) -> Unknown:
    line = " ".join(code.split())
    return Unknown(f"making it runs `{line[:60]}{'...' if line[60:] else ''}`")


def _declared_names(statement: Node) -> set[str]:
    declarators = statement.children_by_field_name("declarator")
    return {name for item in declarators for name in re.findall(r"\w+", text(item))[:1]}
