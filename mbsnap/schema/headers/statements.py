"""Traces a constructor's body.

A statement that cannot be traced makes unknown whatever it may touch:

    Health = 100;          an assignment is traced
    Reset();               and so is a method without arguments
    Armour += 5;           any other statement makes the members that it mentions unknown
    Register(this);        and one that could reach any member makes them all unknown
"""

import re
from dataclasses import replace
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.constants import NameScope, Variable
from mbsnap.schema.headers.draft import (
    EVERY_MEMBER,
    Draft,
    MemberValues,
    agreed,
    by_member,
    seeing_members,
)
from mbsnap.schema.headers.functions import Function
from mbsnap.schema.headers.members import is_editor_data
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.syntax import CppType, child, text
from mbsnap.schema.headers.unknown import BUILD_DEPENDENT, Unknown, unevaluable, unknowns
from mbsnap.schema.headers.values import Initialisers

_IS_CALLED = r"(?=\s*(?:<[^;]*>\s*)?\()"
# The `Super::`, `FUnit::` or `this->` that may stand before a call of the type's own method.
_OWN_QUALIFIER = re.compile(
    rf"\b(?:[FUA][A-Z]\w*|Super|ThisClass)::(?=\w+{_IS_CALLED})|\bthis\s*->"
)
# A call on no other object, or a lone word, which may be a macro.
_OWN_CALL = re.compile(rf"(?<![\w.:])(?<!->)(\w+){_IS_CALLED}|^(\w+)\s*;")
_PLAIN_CALL = re.compile(r"(?:this->|(?P<qualifier>\w+)::)?(?P<name>\w+)\(\);")
# `this` as a value, or a raw write, which starts at one member and may run on into the next.
_ALL_OF_THIS = re.compile(r"\bthis\b(?!\s*->)|\b[Mm]em(?:zero|set|cpy|move)\s*\(\s*&[^;]*,")
_MAY_MAKE_ALIAS = re.compile(r"[&*\[]")  # a reference, a pointer or a lambda
_LONGEST_QUOTE = 60  # characters of a statement that a note shows


class Statements:
    """Applies the bodies of constructors and methods to the draft of a struct."""

    def __init__(self, values: Initialisers) -> None:
        """Prepare to trace the bodies of C++ constructors, to learn the defaults that they assign.

        `values` evaluates the right side of each assignment, and knows the project's types.
        """
        self._values = values
        self._index = values.index
        self._running: set[Function] = set()  # to stop a recursion

    def execute(
        self, struct: Declaration, function: Function, draft: Draft, scope: NameScope
    ) -> None:
        """Change `draft`, a struct's values by member, as the body of a C++ `function` would.

        This learns the defaults that a constructor assigns. A statement that mbsnap cannot trace
        makes unknown whatever it may touch. `scope` holds the function's arguments.
        """
        if not function.definition:
            return
        self._running.add(function)
        variables = dict(scope.variables)
        scope = replace(scope, variables=variables)
        aliases: dict[str, set[str]] = {}  # the members that each local may give access to
        may_have_returned = False
        for statement in child(function.definition, "body").named_children:
            words, conditions = syntax.identifiers(statement), function.conditions(statement)
            aliased = {name for word in words for name in aliases.get(word, ())}
            # A statement is traced only if it uses no alias, and surely runs, at least in the
            # editor.
            changes = None
            if not may_have_returned and not aliased and all(map(is_editor_data, conditions)):
                changes = self._follow(struct, function, statement, draft, scope)
            if changes is None:
                code = syntax.without_strings(statement)
                mentioned = {word for word in words if word in draft}
                touched = aliased | self._touched(struct, code, mentioned)
                _give_up_on(statement, touched, draft, variables, aliases)
            elif conditions:
                draft.update(self._in_editor_builds(struct, changes, draft))
            else:
                draft.update(changes)
            may_have_returned = may_have_returned or "return" in words
        self._running.remove(function)

    def _in_editor_builds(
        self, struct: Declaration, changes: MemberValues, draft: Draft
    ) -> MemberValues:
        """Return the defaults that result when C++ under `#if WITH_EDITORONLY_DATA` sets members.

        `changes` has their new values and `draft` the struct's current ones. An editor-only member
        takes its new value. Any other that changes depends on the build, and so becomes unknown.
        """
        members = self._index.members(struct)
        editor_only = {
            name: value for name, value in changes.items() if "editor-only" in members[name].flags
        }
        return agreed([changes, draft], BUILD_DEPENDENT) | editor_only

    def call(
        self, struct: Declaration, lineage: list[Declaration], name: str, draft: Draft
    ) -> bool:
        """Apply the C++ method `name()` to `draft`, a struct's values. Return True on success.

        Constructors may set defaults through such a call. The method is that of the first type in
        `lineage`, the types to search, that declares it. If none does, it is taken to be the
        engine's and to change nothing. False means that it cannot be traced, and `draft` is
        unchanged.
        """
        methods = self._nearest_methods(lineage, name)
        if not methods:
            return True
        method, *overloads = methods
        # An obstacle is why its code cannot be read. One that is already running is recursive.
        if overloads or method.parameters or method.obstacle or method in self._running:
            return False
        assert method.owner
        scope = NameScope(method.source, self._index.lineage_names(method.owner))
        if not method.is_conditional:
            self.execute(struct, method, draft, scope)
            return True
        # A build that lacks this override runs a base's method instead.
        with_override, without_override = Draft(draft), Draft(draft)
        self.execute(struct, method, with_override, scope)
        _, *bases = self._index.lineage(method.owner)
        if not self.call(struct, bases, name, without_override):
            return False
        draft.update(agreed([with_override, without_override], BUILD_DEPENDENT))
        return True

    def forget_touched(self, struct: Declaration, initialiser: str, *drafts: Draft) -> None:
        """Mark as unknown the members of a struct that a C++ `initialiser` may have changed.

        This is for one that cannot be evaluated, such as `Id = Next(Counter)`, so that no default
        is guessed. Each of `drafts` holds the struct's values by member, and is changed in place.
        """
        mentioned = set(re.findall(r"(?<![\w.:])\w+", initialiser))
        touched = self._touched(struct, initialiser, mentioned)
        for draft in drafts:
            draft.forget(touched, _doubt_from(initialiser))

    def _touched(self, struct: Declaration, code: str, mentioned: set[str]) -> set[str]:
        """Return the names of the members that C++ `code`, which mbsnap cannot trace, may change.

        The code runs while `struct` is made, so their defaults become unknown. Usually they are the
        names `mentioned` in it, but code such as `Register(this)` gives EVERY_MEMBER, which stands
        for all.
        """
        return {EVERY_MEMBER} if self._may_change_anything(struct, code) else mentioned

    def _follow(
        self,
        struct: Declaration,
        function: Function,
        statement: Node,
        draft: Draft,
        scope: NameScope,
    ) -> MemberValues | None:
        """Trace one `statement` of a C++ constructor or method, to learn the defaults that it sets.

        `draft` has the values of `struct` by member, and `scope` the arguments and locals of
        `function`. Return the new values for the caller to store. A method call outside any #if
        changes `draft` itself, and so gives {}. Return None for anything but an assignment, or a
        call without arguments, that can be traced.
        """
        if call := _PLAIN_CALL.fullmatch(syntax.name_of(statement)):
            # The types in which to seek the method, or None if it is not certain which one runs.
            lineage = self._lineage_to_search(struct, function, call["qualifier"], call["name"])
            if lineage is None:
                return None
            if not function.conditions(statement):
                return {} if self.call(struct, lineage, call["name"], draft) else None
            trial = Draft(draft)  # only some builds make the call
            return dict(trial) if self.call(struct, lineage, call["name"], trial) else None
        if statement.type == "expression_statement" and statement.named_children:
            return self._assign(struct, statement.named_children[0], draft, scope)
        return None

    def _lineage_to_search(
        self, struct: Declaration, caller: Function, qualifier: str | None, name: str
    ) -> list[Declaration] | None:
        """Return the types, nearest first, in which to seek a C++ method that `caller` calls.

        `caller` is a constructor or method that runs while `struct` is made. The call is
        `qualifier::name()`, as with Super, or `name()` if `qualifier` is None. Its method is then
        traced to learn defaults, so return None if it is not certain which one would run.
        """
        lineage = self._index.lineage(struct)
        caller_type, *caller_bases = self._index.lineage(caller.owner or struct)
        methods = self._nearest_methods(lineage, name)
        if qualifier in ("Super", caller_type.base):
            return caller_bases
        if qualifier or not methods:
            return None
        # If a derived type has the name too, it may override the method, or only hide it.
        is_redeclared = methods != self._nearest_methods([caller_type, *caller_bases], name)
        return None if is_redeclared else lineage

    def _nearest_methods(self, lineage: list[Declaration], name: str) -> list[Function]:
        """Return the C++ methods that a call of `name` may mean, or [] if there are none.

        `lineage` is a type and then its bases. As in C++, the first that has the name hides the
        others.
        """
        for owner in lineage:
            is_constructor = owner.name == name
            if not is_constructor and (methods := self._index.functions(owner, name)):
                return methods
        return []

    def _may_change_anything(self, struct: Declaration, code: str) -> bool:
        """Return whether some C++ `code` could change members of a struct that it does not mention.

        `Register(this)` could, and so could a call of a non-static method or of a project's macro.
        If a constructor of `struct` runs such code and mbsnap cannot trace it, all defaults set so
        far are unknown.
        """
        if _ALL_OF_THIS.search(code):
            return True
        calls = _OWN_CALL.findall(_OWN_QUALIFIER.sub(" ", code))
        # TEXT("...") is only Unreal's way to write a string.
        names = {called or lone_word for called, lone_word in calls} - {"TEXT"}
        # The struct and its bases, any of which may declare the method.
        lineage = self._index.lineage(struct)
        return any(
            any(not method.is_static for method in self._nearest_methods(lineage, name))
            or self._index.is_macro(name)
            for name in names
        )

    def _assign(
        self, struct: Declaration, node: Node, draft: Draft, scope: NameScope
    ) -> MemberValues | None:
        """Return the new values, by member, that a constructor's `A = B.C = value` gives a struct.

        They become defaults. `draft` has the struct's values so far, and `scope` the function's
        arguments and locals. Return None if `node` is any other expression, or may do more than
        assign to members.
        """
        targets, value_node = _split_assignment(node)
        paths = [target.removeprefix("this->").split(".") for target in targets]
        types = {self._type_at(struct, path) for path in paths}
        cpp_type = types.pop() if len(types) == 1 else None
        sets_a_local = any(target.split(".")[0] in scope.variables for target in targets)
        if not cpp_type or sets_a_local:
            return None
        scope = seeing_members(scope, self._index.members(struct), draft)
        value = self._values.evaluate(value_node, cpp_type, scope)
        changes: MemberValues = {}
        if unknowns(value):
            if self._may_change_anything(struct, syntax.without_strings(value_node)):
                return None
            # What cannot be evaluated may also change the members that it mentions.
            mentioned = (name for name in syntax.identifiers(value_node) if name in draft)
            changes = dict.fromkeys(mentioned, unevaluable(value_node))
        for path in paths:
            member = path[0]
            before = changes.get(member, draft[member])
            changes[member] = self._after_storing(struct, before, path, value)
        return changes

    def _type_at(self, struct: Declaration | None, path: list[str]) -> CppType | None:
        """Return the C++ type of a struct's member at a `path` such as ["Stores", "Bread"].

        A value that a constructor assigns there is evaluated as this type. Return None if there is
        no such member, or `struct` is None.
        """
        if not struct or struct.kind == "enum":
            return None
        name, *rest = path
        member = self._index.members(struct).get(name)
        if not member:
            return None
        return self._type_at(self._index.find(member.type.name), rest) if rest else member.type

    def _after_storing(self, struct: Declaration, before: Any, path: list[str], value: Any) -> Any:
        """Return what the member `path[0]` holds once a constructor stores `value` at `path`.

        For `Stores.Bread = 12` the path is ["Stores", "Bread"], and the result is all of Stores,
        which is what its default needs. `before` is what Stores held, and is not changed.
        """
        name, *rest = path
        inner = self._index.find(self._index.members(struct)[name].type.name)
        if not inner or not rest:
            return value
        state = by_member(before, self._index.members(inner))
        state[rest[0]] = self._after_storing(inner, state[rest[0]], rest, value)
        return state


def _give_up_on(
    statement: Node,
    touched: set[str],
    draft: Draft,
    variables: dict[str, Variable],
    aliases: dict[str, set[str]],
) -> None:
    """Mark as unknown all that a C++ `statement`, which mbsnap cannot trace, may change.

    That keeps a struct's defaults from being guessed. `draft` has its values by member, and loses
    those named in `touched`. `variables` has the function's parameters and locals, and loses those
    that the statement declares or mentions. A local such as `int32& Ref = Health` is recorded in
    `aliases` with the touched members, since its later uses may change them again.
    """
    doubt, new_locals = _doubt_from(text(statement)), _declared_names(statement)
    draft.forget(touched, doubt)
    if _MAY_MAKE_ALIAS.search(syntax.without_strings(statement)):
        aliases.update(dict.fromkeys(new_locals, touched))
    # An unknown local must still hide a constant of the same name.
    mentioned = syntax.identifiers(statement) & variables.keys()
    variables.update(dict.fromkeys(mentioned | new_locals, Variable(CppType(""), doubt)))


def _split_assignment(node: Node) -> tuple[list[str], Node]:
    """Split a parsed C++ `A = B.C = value` into its targets, ["A", "B.C"], and the value's node.

    This shows which members a constructor's statement sets. Any other expression has no targets.
    """
    targets = []
    while node.type == "assignment_expression" and text(child(node, "operator")) == "=":
        targets.append(syntax.name_of(child(node, "left")))
        node = child(node, "right")
    return targets, node


def _doubt_from(code: str) -> Unknown:
    """Return the marker for a default that is unknown because this C++ `code` may change it.

    It quotes the start of the code, so that the user's note can show the cause.
    """
    line = " ".join(code.split())
    if len(line) > _LONGEST_QUOTE:
        line = line[:_LONGEST_QUOTE] + "..."
    return Unknown(f"making it runs `{line}`")


def _declared_names(statement: Node) -> set[str]:
    """Return the locals that a statement declares: `int32 A = 1, *B;` gives A and B.

    When mbsnap cannot trace a C++ constructor's statement for defaults, these are marked unknown,
    so that none is taken for a member or constant of the same name.
    """
    declarators = statement.children_by_field_name("declarator")
    first_words = (re.search(r"\w+", text(declarator)) for declarator in declarators)
    return {word[0] for word in first_words if word}
