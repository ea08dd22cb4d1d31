"""What a newly made struct holds: its initialisers, then its constructor, run on paper."""

import re
from dataclasses import replace
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.constants import Scope, is_macro
from mbsnap.schema.headers.constructors import OBJECT_INITIALIZER, Constructor
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import has_unreflected_data
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType, child, text
from mbsnap.schema.headers.values import UNSET, Unknown, Values, unevaluable, unknowns

State = dict[str, Any]
Variables = dict[str, tuple[CppType, Any]]

_BARE_CALL = re.compile(r"(?:(?<![\w.>])|(?<=this->))(\w+)\s*\(")
_ALL_OF_THIS = re.compile(r"\bthis\b(?!\s*->)")


class Construction:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.values = Values(index, self._construct)
        self._running: set[tuple[Declaration, Constructor | None]] = set()
        self._defaults: dict[tuple[Declaration, bool], Any] = {}

    def scope(self, owner: Declaration) -> Scope:
        return Scope(owner.source, tuple(item.name for item in self._index.lineage(owner)))

    def default(self, owner: Declaration, zeroed: bool) -> Any:
        if (owner, zeroed) not in self._defaults:
            self._defaults[owner, zeroed] = self._overload(owner, [], self.scope(owner), zeroed)
        return self._defaults[owner, zeroed]

    def _construct(self, owner: Declaration, given: list[Node], scope: Scope, zeroed: bool) -> Any:
        return self._overload(owner, given, scope, zeroed) if given else self.default(owner, zeroed)

    def _overload(self, owner: Declaration, given: list[Node], scope: Scope, zeroed: bool) -> Any:
        """Types of expressions are not tracked, so all constructors that fit must agree."""
        written = self._index.constructors(owner)
        fitting = [constructor for constructor in written if constructor.accepts(len(given))]
        if not given and not fitting:
            return self._run(owner, None, {}, zeroed)
        if not written:
            return self._aggregate(owner, given, scope)
        bound = [
            (constructor, self._bind(owner, constructor, given, scope)) for constructor in fitting
        ]
        results = [
            self._run(owner, constructor, variables, zeroed)
            for constructor, variables in bound
            if not given or not unknowns([value for _, value in variables.values()])
        ]
        if results and all(repr(result) == repr(results[0]) for result in results):
            return results[0]
        return unevaluable(*given) if given else Unknown(f"{owner.name} has several constructors")

    def _bind(
        self, owner: Declaration, constructor: Constructor, given: list[Node], scope: Scope
    ) -> Variables:
        variables: Variables = {}
        for position, parameter in enumerate(constructor.parameters):
            value = None
            if position < len(given):
                value = self.values.evaluate(given[position], parameter.type, scope)
            elif parameter.default and parameter.type != OBJECT_INITIALIZER:
                value = self.values.evaluate(parameter.default, parameter.type, self.scope(owner))
            variables[parameter.name or str(position)] = (parameter.type, value)
        return variables

    def _aggregate(self, owner: Declaration, given: list[Node], scope: Scope) -> Any:
        state, members = self.default(owner, True), self._index.properties(owner)
        by_name = {member.name: member for member in members}
        for position, item in enumerate(given):
            if item.type == "initializer_pair":
                member = by_name.get(text(child(item, "designator")).lstrip(". "))
                item = child(item, "value")
            elif position >= len(members) or owner.base or has_unreflected_data(owner):
                member = None
            else:
                member = members[position]
            if not member or isinstance(state, Unknown):
                return unevaluable(*given)
            state = {**state, member.name: self.values.evaluate(item, member.type, scope)}
        # A lone value of unknown type may be a whole struct to copy.
        lone = len(given) == 1 and given[0].type != "initializer_pair"
        return unevaluable(*given) if lone and unknowns(state[members[0].name]) else state

    def _run(
        self,
        owner: Declaration,
        constructor: Constructor | None,
        variables: Variables,
        zeroed: bool,
    ) -> Any:
        if constructor and constructor.obstacle:
            return Unknown(constructor.obstacle)
        if (owner, constructor) in self._running:
            return Unknown(f"making a {owner.name} needs another {owner.name}")
        self._running.add((owner, constructor))
        scope = replace(self.scope(owner), variables=variables)
        if constructor:
            scope = replace(scope, source=constructor.source)
        state = self._initialise(owner, constructor, scope, zeroed)
        if constructor and constructor.definition:
            state = self._execute(
                owner, constructor, child(constructor.definition, "body"), state, scope
            )
        self._running.remove((owner, constructor))
        return state

    def _initialise(
        self, owner: Declaration, constructor: Constructor | None, scope: Scope, zeroed: bool
    ) -> State:
        listed, doubtful = _initialiser_list(constructor)
        if owner.name in listed:
            delegated = self._overload(owner, listed[owner.name].named_children, scope, zeroed)
            return self.spread(owner, delegated)
        state: State = {}
        for base in self._index.lineage(owner)[1:2]:
            call = listed.get(base.name) or listed.get("Super")
            given = call.named_children if call else []
            if any("Initializer" in text(argument) for argument in given):
                given = []
            state = self.spread(base, self._construct(base, given, scope, zeroed))
        for member in self._index.properties(owner):
            node = listed.get(member.name) or member.initialiser
            where = self._with_members(
                owner, state, scope if member.name in listed else self.scope(owner)
            )
            if member.name in doubtful:
                value = Unknown("an #if decides its initialiser")
            elif node:
                value = self.values.evaluate(node, member.type, where)
            else:
                value = self.values.initial(member.type, where, zeroed)
            state[member.name] = value
        return state

    def spread(self, owner: Declaration, value: Any) -> State:
        """A struct's value by member, even when it is unknown as a whole."""
        if isinstance(value, Unknown):
            return {member.name: value for member in self._index.all_properties(owner)}
        return dict(value)

    def _with_members(self, owner: Declaration, state: State, scope: Scope) -> Scope:
        members = self._index.all_properties(owner)
        held = {member.name: (member.type, state.get(member.name, UNSET)) for member in members}
        return replace(scope, variables={**held, **scope.variables})

    def _execute(
        self, owner: Declaration, constructor: Constructor, body: Node, state: State, scope: Scope
    ) -> State:
        """Plain assignments are followed. Any other statement makes what it may touch unknown."""
        certain = True
        for statement in body.named_children:
            words = syntax.identifiers(statement)
            line = " ".join(text(statement).split())
            effect = Unknown(f"the constructor runs `{line[:60]}{'...' if line[60:] else ''}`")
            assigned = None
            if self._may_change_anything(owner, statement):
                words = set(state)
            elif certain and not constructor.depends_on_build(statement):
                assigned = self._assign(owner, statement, state, scope)
            if assigned is None:
                assigned = {name: effect if name in words else state[name] for name in state}
                # Locals and changed parameters hide any constant of the same name.
                hidden = words & set(scope.variables) | _declared_names(statement)
                unknown = dict.fromkeys(hidden, (CppType(""), effect))
                scope = replace(scope, variables={**scope.variables, **unknown})
            state = assigned
            certain = certain and "return" not in syntax.identifiers(statement)
        return state

    def _may_change_anything(self, owner: Declaration, statement: Node) -> bool:
        """Whether it hands out `this`, or calls one of the type's methods or a project macro."""
        code = re.sub(r'"(?:\\.|[^"\\])*"', "", text(statement))
        outlines = " ".join(item.source.outline(*item.body) for item in self._index.lineage(owner))
        methods = re.findall(r"(?<![=,:\s])\s+[*&]*(\w+)\s*\(\s*\)(?!\s*const\b)", outlines)
        called = set(_BARE_CALL.findall(code)) - {"TEXT", *self.scope(owner).owners}
        macros = called | set(re.findall(r"^\w+(?=\s*;)", code))
        return bool(
            _ALL_OF_THIS.search(code)
            or called.intersection(methods)
            or any(is_macro(self._index, name) for name in macros)
        )

    def _assign(self, owner: Declaration, statement: Node, state: State, scope: Scope) -> Any:
        """The state after `A = B.C = value;`, or None for any other statement."""
        if statement.type != "expression_statement" or not statement.named_children:
            return None
        node, targets = statement.named_children[0], []
        while node.type == "assignment_expression" and text(child(node, "operator")) == "=":
            targets.append(syntax.name_of(child(node, "left")))
            node = child(node, "right")
        paths = [target.removeprefix("this->").split(".") for target in targets]
        types = {self._type_at(owner, path) for path in paths}
        shadowed = any(target.split(".")[0] in scope.variables for target in targets)
        cpp_type = types.pop() if len(types) == 1 else None
        if not cpp_type or shadowed:
            return None
        value = self.values.evaluate(node, cpp_type, self._with_members(owner, state, scope))
        if unknowns(value):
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


def _initialiser_list(constructor: Constructor | None) -> tuple[dict[str, Node], set[str]]:
    """The arguments by member or base, and the names that are under an #if."""
    listed, doubtful = {}, set()
    if constructor and constructor.definition:
        for part in constructor.definition.named_children:
            for item in part.named_children if part.type == "field_initializer_list" else []:
                name = syntax.name_of(item.named_children[0])
                listed[name] = item.named_children[-1]
                if constructor.depends_on_build(item):
                    doubtful.add(name)
    return listed, doubtful


def _declared_names(statement: Node) -> set[str]:
    declarators = statement.children_by_field_name("declarator")
    return {name for item in declarators for name in re.findall(r"\w+", text(item))[:1]}
