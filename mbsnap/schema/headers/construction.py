"""Works out what a newly made struct holds, by tracing C++'s order on paper.

That order is the base, then each member's initialiser, then the constructor's body. Several
functions take `zeroed`, which says whether the memory starts as zeros, as a UObject's does. If it
does not, a number that nothing initialises is unknown.
"""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from tree_sitter import Node

from mbsnap.schema.headers import syntax
from mbsnap.schema.headers.constants import NameScope, Variable
from mbsnap.schema.headers.draft import Draft, MemberValues, agreed, by_member, seeing_members
from mbsnap.schema.headers.functions import OBJECT_INITIALIZER, Function
from mbsnap.schema.headers.index import Index
from mbsnap.schema.headers.members import Property, is_editor_data
from mbsnap.schema.headers.scan import Declaration
from mbsnap.schema.headers.statements import Statements
from mbsnap.schema.headers.syntax import child, text
from mbsnap.schema.headers.unknown import BUILD_DEPENDENT, Unknown, unevaluable, unknowns
from mbsnap.schema.headers.unreflected import possible_unreflected_data
from mbsnap.schema.headers.values import Initialisers

# A declaration's initialiser. The braces of a nested type have semicolons, and so do not match.
_INITIALISER = re.compile(r"[={][^;]*$")


@dataclass
class _InitialiserList:
    """The `: Base(1), Member{2}` of a constructor, by the name of each base or member."""

    brackets: dict[str, Node] = field(default_factory=dict)  # each with its arguments
    conditions: dict[str, list[str]] = field(default_factory=dict)  # of the #ifs that decide each

    @classmethod
    def of(cls, constructor: Function | None) -> "_InitialiserList":
        """Read a C++ constructor's `: Base(1), Member{2}`, from which members get their defaults.

        None stands for the constructor that the compiler writes, whose list is empty.
        """
        listed = cls()
        if not (constructor and constructor.definition):
            return listed
        for part in constructor.definition.named_children:
            if part.type == "field_initializer_list":
                for entry in part.named_children:
                    name = syntax.name_of(entry.named_children[0])
                    listed.brackets[name] = entry.named_children[-1]
                    listed.conditions.setdefault(name, []).extend(constructor.conditions(entry))
        return listed

    def depends_on_build(self, member: Property) -> bool:
        """Return whether an #if decides a member's entry in a constructor's `: Member(1)` list.

        Its default is then unknown. For an editor-only member, `#if WITH_EDITORONLY_DATA` does not
        count, since every build that has the member has the entry too.
        """
        conditions = self.conditions.get(member.name, [])
        if "editor-only" in member.flags:
            return not all(map(is_editor_data, conditions))
        return bool(conditions)


class Construction:
    """Makes structs on paper. Each result is a dict of values by member, or an Unknown."""

    def __init__(self, index: Index) -> None:
        """Prepare to work out what new structs hold, by reading their C++ constructors.

        That gives a schema its defaults. `index` holds all that the project's sources declare.
        """
        self._index = index
        self.values = Initialisers(index, self._construct)
        self._statements = Statements(self.values)
        self._unreflected_data = cache(possible_unreflected_data)
        self._running: set[tuple[Declaration, Function | None]] = set()  # to stop a recursion
        self._defaults: dict[tuple[Declaration, bool], Any] = {}

    def scope(self, struct: Declaration) -> NameScope:
        """Return the context in which to look up the C++ names that are used in a struct's body.

        There, as in a member's initialiser, its own and its bases' constants need no prefix.
        """
        return NameScope(struct.source, self._index.lineage_names(struct))

    def default(self, struct: Declaration, *, zeroed: bool) -> Any:
        """Return the values, by member, that a C++ struct holds when it is made without arguments.

        These become the schema's defaults. `zeroed` says whether the memory starts as zeros; if
        not, a number that nothing initialises is unknown. Whatever the C++ does not reveal, even
        the whole result, is an Unknown, a marker that says why.
        """
        if (struct, zeroed) not in self._defaults:
            self._defaults[struct, zeroed] = self._without_arguments(struct, zeroed)
        return self._defaults[struct, zeroed]

    def new_object(self, uclass: Declaration) -> Any:
        """Return the values, by member, of a new object of a UCLASS: its schema's defaults.

        Unreal zeroes its memory, constructs it, and calls PostInitProperties. What cannot be worked
        out from the C++ is an Unknown, which may be the whole result.
        """
        draft = Draft(self._by_member(uclass, self.default(uclass, zeroed=True)))
        if self._statements.call(uclass, self._index.lineage(uclass), "PostInitProperties", draft):
            return dict(draft)
        return Unknown("PostInitProperties cannot be followed")

    def _by_member(self, struct: Declaration, value: Any) -> MemberValues:
        """Return a struct's worked-out `value` as a new dict by member, which can be changed.

        The value is what tracing its C++ constructor gave. If that failed, it is an Unknown, a
        marker with the reason, and each member gets that marker.
        """
        return by_member(value, self._index.members(struct))

    def _construct(
        self, struct: Declaration, arguments: list[Node], scope: NameScope, *, zeroed: bool
    ) -> Any:
        """Return the values, by member, that the C++ `FStruct(arguments)` makes, or an Unknown.

        This serves a schema's default that is itself a struct; an Unknown marks what cannot be
        worked out. `scope` tells what the names in the arguments mean, and `zeroed` whether the
        memory starts as zeros.
        """
        if arguments:
            return self._with_arguments(struct, arguments, scope, zeroed)
        return self.default(struct, zeroed=zeroed)

    def _without_arguments(self, struct: Declaration, zeroed: bool) -> Any:
        """Return the values, by member, that a struct's C++ default constructor gives.

        These are its defaults in the schema, with an Unknown for whatever cannot be worked out.
        Under #ifs, builds may have different constructors, or none, so a member is known only where
        all agree. `zeroed` says whether the memory starts as zeros.
        """
        constructors = self._index.functions(struct, struct.name)
        fitting = [constructor for constructor in constructors if constructor.accepts(0)]
        results = []
        for constructor in fitting:
            parameters = self._bind(struct, constructor, [], self.scope(struct))
            results.append(self._run(struct, constructor, parameters, zeroed))
        if all(constructor.is_conditional for constructor in fitting):
            # Some build may have none of them, and then the compiler writes one (None).
            results.append(self._run(struct, None, {}, zeroed))
        if _are_all_equal(results):
            return results[0]
        states = [self._by_member(struct, result) for result in results]
        return agreed(states, Unknown(f"the build decides which constructor makes a {struct.name}"))

    def _with_arguments(
        self, struct: Declaration, arguments: list[Node], scope: NameScope, zeroed: bool
    ) -> Any:
        """Return the member values of a C++ default such as `FRange(1, 5)`, or an Unknown.

        The types of expressions are not tracked. So every constructor that can take the one or more
        `arguments` is traced, and unless all agree, the result is the marker Unknown. `scope` tells
        what the names in the arguments mean, and `zeroed` whether the memory starts as zeros.
        """
        constructors = self._index.functions(struct, struct.name)
        # With no constructor, the arguments fill the members directly.
        if not constructors:
            return self._aggregate(struct, arguments, scope)
        calls = [
            (constructor, self._bind(struct, constructor, arguments, scope))
            for constructor in constructors
            if constructor.accepts(len(arguments))
        ]
        results = [
            self._run(struct, constructor, variables, zeroed)
            for constructor, variables in calls
            if not unknowns([variable.value for variable in variables.values()])
        ]
        return results[0] if results and _are_all_equal(results) else unevaluable(*arguments)

    def _bind(
        self, struct: Declaration, constructor: Function, arguments: list[Node], scope: NameScope
    ) -> dict[str, Variable]:
        """Return each parameter's type and value, by name, for one call of a C++ constructor.

        The constructor, of `struct`, is then traced with these to learn the members' defaults.
        `arguments` are the call's C++ expressions, and `scope` tells what their names mean. A
        parameter beyond them takes its default argument.
        """
        variables = {}
        for number, parameter in enumerate(constructor.parameters):
            value = None
            if number < len(arguments):
                value = self.values.evaluate(arguments[number], parameter.type, scope)
            elif parameter.default and parameter.type != OBJECT_INITIALIZER:
                value = self.values.evaluate(parameter.default, parameter.type, self.scope(struct))
            variables[parameter.name or str(number)] = Variable(parameter.type, value)
        return variables

    def _aggregate(self, struct: Declaration, items: list[Node], scope: NameScope) -> Any:
        """Return the member values that `{1, 2}` or `{.B = 2}` gives a struct with no constructor.

        Each of the `items` sets one member, and the others keep their defaults. `scope` tells what
        the names in them mean. If it is not certain which member an item sets, the result is an
        Unknown, the marker for a default that cannot be worked out.
        """
        default = self.default(struct, zeroed=True)
        if isinstance(default, Unknown):
            return unevaluable(*items)
        state, members = dict(default), self._index.own_members(struct)
        by_name = {member.name: member for member in members}
        # A base, or a member without UPROPERTY, would take some of the positions.
        has_known_positions = not struct.base and not self._unreflected_data(struct)
        for number, item in enumerate(items):
            member, value_node = None, item
            if item.type == "initializer_pair":
                member = by_name.get(text(child(item, "designator")).lstrip(". "))
                value_node = child(item, "value")
            elif has_known_positions and number < len(members):
                member = members[number]
            if not member:
                return unevaluable(*items)
            state[member.name] = self.values.evaluate(value_node, member.type, scope)
        # A lone value of unknown type may be a whole struct to copy.
        is_lone_value = len(items) == 1 and items[0].type != "initializer_pair"
        return unevaluable(*items) if is_lone_value and unknowns(state[members[0].name]) else state

    def _run(
        self,
        struct: Declaration,
        constructor: Function | None,
        parameters: dict[str, Variable],
        zeroed: bool,
    ) -> Any:
        """Trace one C++ constructor without running it, and return the values it gives, by member.

        This is how a schema's defaults are learned. What cannot be worked out is an Unknown, which
        says why. A `constructor` of None is the one that the compiler writes. `parameters` has its
        arguments' values, and `zeroed` says whether the memory starts as zeros.
        """
        # An obstacle is why its code cannot be read, such as that the sources do not define it.
        if constructor and constructor.obstacle:
            return Unknown(constructor.obstacle)
        if (struct, constructor) in self._running:
            return Unknown(f"making a {struct.name} needs another {struct.name}")
        self._running.add((struct, constructor))
        source = constructor.source if constructor else struct.source
        scope = replace(self.scope(struct), source=source, variables=parameters)
        draft = self._initialise(struct, _InitialiserList.of(constructor), scope, zeroed)
        if constructor:
            self._statements.execute(struct, constructor, draft, scope)
        self._running.remove((struct, constructor))
        return dict(draft)

    def _initialise(
        self, struct: Declaration, listed: _InitialiserList, scope: NameScope, zeroed: bool
    ) -> Draft:
        """Return the values that a struct's members have when a C++ constructor's body starts.

        Tracing the body then gives the schema's defaults. `listed` is the constructor's initialiser
        list, such as `: Base(1), Member{2}`. `scope` has its parameters' values, and `zeroed` says
        whether the memory starts as zeros. A value that cannot be worked out is an Unknown.
        """
        if struct.name in listed.brackets:
            # It hands over to another of its constructors, as in `FUnit() : FUnit(1) {}`.
            return Draft(self._by_member(struct, self._delegate(struct, listed, scope, zeroed)))
        draft = Draft(self._base_values(struct, listed, scope, zeroed))
        # A member with no initialiser keeps any Unknown that an earlier one's wrote into it.
        overwritten = Draft(dict.fromkeys(self._index.members(struct)))
        for member in self._index.own_members(struct):
            node = listed.brackets.get(member.name) or member.initialiser
            # An obstacle means that it has an initialiser which cannot be read.
            if node or member.obstacle:
                value = self._explicit_value(member, listed, scope, draft)
                if unknowns(value):
                    code = syntax.without_strings(node) if node else member.code
                    self._statements.forget_touched(struct, code, draft, overwritten)
            else:
                value = overwritten[member.name] or self._implicit_value(member, draft, zeroed)
            draft.update({member.name: value})
        # The initialisers of members without UPROPERTY may change the others too.
        for code in self._unreflected_initialisers(struct, listed, draft):
            self._statements.forget_touched(struct, code, draft)
        return draft

    def _delegate(
        self, struct: Declaration, listed: _InitialiserList, scope: NameScope, zeroed: bool
    ) -> Any:
        """Return the member values that the inner call in `FUnit() : FUnit(1) {}` gives.

        The outer constructor's body goes on from these to give the struct's defaults. `listed` is
        its initialiser list, `scope` has its parameters' values, and `zeroed` says whether the
        memory starts as zeros. If an #if decides the call, the result is a marker for an unknown
        value.
        """
        if listed.conditions[struct.name]:
            return BUILD_DEPENDENT
        if arguments := listed.brackets[struct.name].named_children:
            return self._with_arguments(struct, arguments, scope, zeroed)
        return self._without_arguments(struct, zeroed)

    def _base_values(
        self, struct: Declaration, listed: _InitialiserList, scope: NameScope, zeroed: bool
    ) -> MemberValues:
        """Return a struct's inherited members as its base's constructor leaves them, or {}.

        This is the first step in working out its defaults. `listed` is the initialiser list of the
        struct's own constructor, such as `: Base(1)`. `scope` has that constructor's parameters,
        and `zeroed` says whether the memory starts as zeros.
        """
        _, *bases = self._index.lineage(struct)
        if not bases:
            return {}
        base = bases[0]
        brackets = listed.brackets.get(base.name) or listed.brackets.get("Super")
        arguments = brackets.named_children if brackets else []
        if any("Initializer" in text(argument) for argument in arguments):
            arguments = []  # `Super(ObjectInitializer)` runs a class's default constructor
        values = self._by_member(base, self._construct(base, arguments, scope, zeroed=zeroed))
        if listed.conditions.get(base.name) or listed.conditions.get("Super"):
            # An #if decides the base's arguments, so its members' values are unknown.
            return values | self._by_member(base, BUILD_DEPENDENT)
        return values

    def _explicit_value(
        self, member: Property, listed: _InitialiserList, scope: NameScope, draft: Draft
    ) -> Any:
        """Return the default that a C++ initialiser gives `member`, or an Unknown if unclear.

        The member must have an initialiser: an entry in `listed`, the constructor's `: Member(1)`,
        or its own `= 1`. The constructor's entry wins. The expression may use the constructor's
        parameters, in `scope`, and the earlier members' values, in `draft`.
        """
        members = self._index.members(member.owner)
        if listed.depends_on_build(member):
            return BUILD_DEPENDENT
        if brackets := listed.brackets.get(member.name):
            scope = seeing_members(scope, members, draft)
            return self.values.evaluate(brackets, member.type, scope)
        # This says why the member's own initialiser cannot be read.
        if member.obstacle:
            return Unknown(member.obstacle)
        assert member.initialiser
        scope = seeing_members(self.scope(member.owner), members, draft)
        return self.values.evaluate(member.initialiser, member.type, scope)

    def _implicit_value(self, member: Property, draft: Draft, zeroed: bool) -> Any:
        """Return the value that a member starts with if no C++ initialises it, for its default.

        A string is empty, for one, but a number is an Unknown, the marker for a value that cannot
        be told, unless the memory starts `zeroed`. `draft` has the values of the struct's earlier
        members.
        """
        scope = seeing_members(self.scope(member.owner), self._index.members(member.owner), draft)
        return self.values.initial(member.type, scope, zeroed=zeroed)

    def _unreflected_initialisers(
        self, struct: Declaration, listed: _InitialiserList, draft: Draft
    ) -> list[str]:
        """Return the C++ that initialises the parts of a struct that have no UPROPERTY.

        Their values do not matter, but the code may change the UPROPERTY members, and so make their
        defaults unknown. `draft` has those members' values by name. `listed` is the constructor's
        `: Member(1)` list.
        """
        reflected = {struct.base, "Super", *draft}
        in_list = [
            syntax.without_strings(brackets)
            for name, brackets in listed.brackets.items()
            if name not in reflected
        ]
        in_body = map(_INITIALISER.search, self._unreflected_data(struct))
        return in_list + [initialiser[0] for initialiser in in_body if initialiser]


def _are_all_equal(values: list[Any]) -> bool:
    """Return whether the `values` that several possible constructors give are all the same.

    If so, it does not matter which one runs. They are compared as text, in which 0.0 and -0.0
    differ.
    """
    return all(repr(value) == repr(values[0]) for value in values[1:])
