"""Following a constructor's body. What cannot be followed makes what it may touch unknown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import macros, syntax
from mbsnap.schema.headers.constants import Scope
from mbsnap.schema.headers.draft import EVERY_MEMBER, Draft, Visible
from mbsnap.schema.headers.functions import Function
from mbsnap.schema.headers.members import is_editor_data
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType, child, text
from mbsnap.schema.headers.values import Unknown, Values, unevaluable, unknowns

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
            return dict.fromkeys(self._index.members(owner), value)
        return dict(value)

    def with_members(self, owner: Declaration, draft: Draft, scope: Scope) -> Scope:
        return replace(scope, variables=Visible(scope.variables, self._index.members(owner), draft))

    def execute(self, owner: Declaration, function: Function, draft: Draft, scope: Scope) -> None:
        if not function.definition:
            return
        self._running.add(function)
        certain = True
        variables = dict(scope.variables)
        scope = replace(scope, variables=variables)
        aliases: dict[str, set[str]] = {}  # what a reference, pointer or lambda may reach
        for statement in child(function.definition, "body").named_children:
            words, conditions = syntax.identifiers(statement), function.conditions(statement)
            reached = {name for word in words for name in aliases.get(word, ())}
            changes = None
            if certain and not reached and all(map(is_editor_data, conditions)):
                changes = self._follow(owner, function, statement, draft, scope)
            if changes is None:
                code, effect = syntax.without_strings(statement), _effect(text(statement))
                touched = reached | self._touched(owner, code, {w for w in words if w in draft})
                draft.forget(touched, effect)
                if re.search(r"[&*\[]", code):
                    aliases |= dict.fromkeys(_declared_names(statement), touched)
                # Locals, and parameters that may have changed, hide constants of the same name.
                hidden = words & variables.keys() | _declared_names(statement)
                variables |= dict.fromkeys(hidden, (CppType(""), effect))
            elif conditions:
                members = self._index.members(owner)
                editor = {n: changes[n] for n in changes if "editor-only" in members[n].flags}
                draft.update(agreed([changes, draft], BUILD_DEPENDENT) | editor)
            else:
                draft.update(changes)
            certain = certain and "return" not in words
        self._running.remove(function)

    def call(self, owner: Declaration, lineage: list[Declaration], name: str, draft: Draft) -> bool:
        """Run the nearest `name()` in `lineage`. False, with nothing changed, if that fails."""
        match self._methods(lineage, name):
            case []:
                return True
            case [Function(parameters=[], obstacle="", owner=Declaration() as home) as method] if (
                method not in self._running
            ):
                scope = Scope(method.source, tuple(item.name for item in self._index.lineage(home)))
                if not method.conditional:
                    self.execute(owner, method, draft, scope)
                    return True
                after, without = Draft(draft), Draft(draft)
                self.execute(owner, method, after, scope)
                if self.call(owner, self._index.lineage(home)[1:], name, without):
                    draft.update(agreed([after, without], BUILD_DEPENDENT))
                    return True
        return False

    def disturb(self, owner: Declaration, initialiser: str, *drafts: Draft) -> None:
        """Allow for the effects of an initialiser that cannot be evaluated."""
        touched = self._touched(owner, initialiser, set(re.findall(r"(?<![\w.:])\w+", initialiser)))
        for draft in drafts:
            draft.forget(touched, _effect(initialiser))

    def _touched(self, owner: Declaration, code: str, mentioned: set[str]) -> set[str]:
        return {EVERY_MEMBER} if self._may_change_anything(owner, code) else mentioned

    def _follow(
        self, owner: Declaration, function: Function, statement: Node, draft: Draft, scope: Scope
    ) -> State | None:
        """The changes that the caller has yet to make, or None if it cannot be followed."""
        if call := _PLAIN_CALL.fullmatch(syntax.name_of(statement)):
            (qualifier, name), lineage = call.groups(), self._index.lineage(owner)
            home, methods = (
                self._index.lineage(function.owner or owner),
                self._methods(lineage, name),
            )
            if qualifier in ("Super", home[0].base):
                lineage = home[1:]
            # An override and a method that only hides another look alike.
            elif qualifier or not methods or methods != self._methods(home, name):
                return None
            if not function.conditions(statement):
                return {} if self.call(owner, lineage, name, draft) else None
            trial = Draft(draft)
            return dict(trial) if self.call(owner, lineage, name, trial) else None
        if statement.type == "expression_statement" and statement.named_children:
            return self._assign(owner, statement.named_children[0], draft, scope)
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

    def _assign(self, owner: Declaration, node: Node, draft: Draft, scope: Scope) -> State | None:
        """The changes of `A = B.C = value`, or None for any other expression."""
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
        value = self._values.evaluate(node, cpp_type, self.with_members(owner, draft, scope))
        changes: State = {}
        if unknowns(value):
            if self._may_change_anything(owner, syntax.without_strings(node)):
                return None
            # What cannot be evaluated may also change the members that it mentions.
            touched = (name for name in syntax.identifiers(node) if name in draft)
            changes = dict.fromkeys(touched, unevaluable(node))
        for path in paths:
            held = changes.get(path[0], draft[path[0]])
            changes[path[0]] = self._stored(owner, held, path, value)
        return changes

    def _type_at(self, owner: Declaration | None, path: list[str]) -> CppType | None:
        members = self._index.members(owner) if owner and owner.kind != "enum" else {}
        found = members[path[0]].type if path[0] in members else None
        if found and path[1:]:
            return self._type_at(self._index.find(found.name), path[1:])
        return found

    def _stored(self, owner: Declaration, held: Any, path: list[str], value: Any) -> Any:
        """What the member that starts `path`, and now holds `held`, holds afterwards."""
        inner = self._index.find(self._index.members(owner)[path[0]].type.name)
        if not inner or not path[1:]:
            return value
        state = self.spread(inner, held)
        state[path[1]] = self._stored(inner, state[path[1]], path[1:], value)
        return state


def agreed(states: Sequence[Mapping[str, Any]], doubt: Unknown) -> State:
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
