"""What a newly made struct holds: its initialisers, then its constructor, run on paper."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.constants import Scope
from mbsnap.schema.headers.draft import Draft
from mbsnap.schema.headers.functions import OBJECT_INITIALIZER, Function
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import is_editor_data, unreflected_data
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.statements import BUILD_DEPENDENT, Statements, agreed
from mbsnap.schema.headers.syntax import CppType, child, text
from mbsnap.schema.headers.values import Unknown, Values, unevaluable, unknowns

Variables = dict[str, tuple[CppType, Any]]

_GIVEN = re.compile(r"[={][^;]*$")  # a declaration's initialiser; a nested type has semicolons


class Construction:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.values = Values(index, self._construct)
        self.statements = Statements(self.values)
        self._unreflected_data = cache(unreflected_data)
        self._running: set[tuple[Declaration, Function | None]] = set()
        self._defaults: dict[tuple[Declaration, bool], Any] = {}

    def scope(self, owner: Declaration) -> Scope:
        return Scope(owner.source, tuple(item.name for item in self._index.lineage(owner)))

    def default(self, owner: Declaration, zeroed: bool) -> Any:
        if (owner, zeroed) not in self._defaults:
            self._defaults[owner, zeroed] = self._overload(owner, [], self.scope(owner), zeroed)
        return self._defaults[owner, zeroed]

    def new_object(self, owner: Declaration) -> Any:
        """Unreal zeroes an object's memory, constructs it, and calls PostInitProperties."""
        draft = Draft(self.statements.spread(owner, self.default(owner, zeroed=True)))
        if self.statements.call(owner, self._index.lineage(owner), "PostInitProperties", draft):
            return dict(draft)
        return Unknown("PostInitProperties cannot be followed")

    def _construct(self, owner: Declaration, given: list[Node], scope: Scope, zeroed: bool) -> Any:
        return self._overload(owner, given, scope, zeroed) if given else self.default(owner, zeroed)

    def _overload(self, owner: Declaration, given: list[Node], scope: Scope, zeroed: bool) -> Any:
        """Types of expressions are not tracked, so all constructors that fit must agree."""
        written = self._index.functions(owner, owner.name)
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
        if not given and all(constructor.conditional for constructor in fitting):
            results.append(self._run(owner, None, {}, zeroed))
        if results and all(repr(result) == repr(results[0]) for result in results):
            return results[0]
        if given:
            return unevaluable(*given)
        states = [self.statements.spread(owner, result) for result in results]
        return agreed(states, Unknown(f"the build decides which constructor makes a {owner.name}"))

    def _bind(
        self, owner: Declaration, constructor: Function, given: list[Node], scope: Scope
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
        if isinstance(state, Unknown):
            return unevaluable(*given)
        state, by_name = dict(state), {member.name: member for member in members}
        for position, item in enumerate(given):
            if item.type == "initializer_pair":
                member = by_name.get(text(child(item, "designator")).lstrip(". "))
                item = child(item, "value")
            elif position >= len(members) or owner.base or self._unreflected_data(owner):
                member = None
            else:
                member = members[position]
            if not member:
                return unevaluable(*given)
            state[member.name] = self.values.evaluate(item, member.type, scope)
        # A lone value of unknown type may be a whole struct to copy.
        lone = len(given) == 1 and given[0].type != "initializer_pair"
        return unevaluable(*given) if lone and unknowns(state[members[0].name]) else state

    def _run(
        self,
        owner: Declaration,
        constructor: Function | None,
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
        draft = self._initialise(owner, constructor, scope, zeroed)
        if constructor:
            self.statements.execute(owner, constructor, draft, scope)
        self._running.remove((owner, constructor))
        return dict(draft)

    def _initialise(
        self, owner: Declaration, constructor: Function | None, scope: Scope, zeroed: bool
    ) -> Draft:
        listed, conditions = _initialiser_list(constructor)
        if conditions.get(owner.name):
            return Draft(self.statements.spread(owner, BUILD_DEPENDENT))
        if owner.name in listed:
            delegated = self._overload(owner, listed[owner.name].named_children, scope, zeroed)
            return Draft(self.statements.spread(owner, delegated))
        draft = Draft({})
        for base in self._index.lineage(owner)[1:2]:
            call = listed.get(base.name) or listed.get("Super")
            given = call.named_children if call else []
            if any("Initializer" in text(argument) for argument in given):
                given = []
            draft.update(self.statements.spread(base, self._construct(base, given, scope, zeroed)))
            if conditions.get(base.name) or conditions.get("Super"):
                draft.update(self.statements.spread(base, BUILD_DEPENDENT))
        # A member with no initialiser may keep what an earlier one wrote into it.
        written = Draft(dict.fromkeys(self._index.members(owner)))
        for member in self._index.properties(owner):
            node = listed.get(member.name) or member.initialiser
            where = self.statements.with_members(
                owner, draft, scope if member.name in listed else self.scope(owner)
            )
            editor_only = "editor-only" in member.flags
            if any(
                not (editor_only and is_editor_data(c)) for c in conditions.get(member.name, ())
            ):
                value = BUILD_DEPENDENT
            elif member.obstacle and member.name not in listed:
                value = Unknown(member.obstacle)
            elif node:
                value = self.values.evaluate(node, member.type, where)
            else:
                value = written[member.name] or self.values.initial(member.type, where, zeroed)
            if unknowns(value) and (node or member.obstacle):
                code = syntax.without_strings(node) if node else member.code
                self.statements.disturb(owner, code, draft, written)
            draft.update({member.name: value})
        reflected = {owner.base, "Super", *draft}
        others = [
            syntax.without_strings(item) for name, item in listed.items() if name not in reflected
        ]
        others += (
            found[0] for code in self._unreflected_data(owner) if (found := _GIVEN.search(code))
        )
        for code in others:
            self.statements.disturb(owner, code, draft)
        return draft


def _initialiser_list(constructor: Function | None) -> tuple[dict[str, Node], dict[str, list[str]]]:
    """The arguments, and the #if conditions that decide them, by member or base."""
    listed: dict[str, Node] = {}
    conditions: dict[str, list[str]] = {}
    if constructor and constructor.definition:
        for part in constructor.definition.named_children:
            for item in part.named_children if part.type == "field_initializer_list" else []:
                name = syntax.name_of(item.named_children[0])
                listed[name] = item.named_children[-1]
                conditions.setdefault(name, []).extend(constructor.conditions(item))
    return listed, conditions
