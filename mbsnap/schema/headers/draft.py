"""A struct's values while its constructor is traced."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mbsnap.schema.headers.constants import NameScope, Variable
from mbsnap.schema.headers.members import Property
from mbsnap.schema.headers.unknown import UNSET, Unknown

MemberValues = dict[str, Any]  # a struct's values, by the member's C++ name

EVERY_MEMBER = "*"  # stands for all names in `Draft.forget`


class Draft(Mapping[str, Any]):
    """The values of a struct that is being made, by member.

    It is no plain dict, so that forgetting every value costs the same however large it is.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        """Start from a copy of a struct's `values` by member name.

        They then change as its C++ constructor is traced step by step, and end up as its defaults
        in the schema.
        """
        self._names = dict.fromkeys(values)
        self._recent = dict(values)  # what has been set since everything was last forgotten
        self._others = UNSET  # the value of each member that is not in `_recent`

    def __getitem__(self, name: str) -> Any:
        """Return a member's value at this point in a C++ constructor that is traced for defaults.

        A member that is not in `_recent` has not been set since some untraceable code may have
        changed them all. It gets `_others`, a marker for an unknown value.
        """
        if name not in self._names:
            raise KeyError(name)
        return self._recent.get(name, self._others)

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of the members that the C++ constructor being traced has made."""
        return iter(self._names)

    def __len__(self) -> int:
        """Return how many members the C++ constructor being traced has made so far."""
        return len(self._names)

    def update(self, changes: Mapping[str, Any]) -> None:
        """Store the values, by member name, that a step of a C++ constructor gives the struct.

        The values that it ends up with become the schema's defaults. A new name is added as a
        member.
        """
        self._names.update(dict.fromkeys(changes))
        self._recent.update(changes)

    def forget(self, names: Collection[str], doubt: Unknown) -> None:
        """Mark members' values as unknown, after C++ that mbsnap cannot trace may have set them.

        No default is then guessed for them: `doubt` takes each one's place, and tells the user why.
        EVERY_MEMBER among `names` stands for all, and a name that is no member is passed over.
        """
        if EVERY_MEMBER in names:
            self._recent, self._others = {}, doubt
        else:
            self._recent.update((name, doubt) for name in names if name in self._names)


class _VisibleVariables(Mapping[str, Variable]):
    """The variables that an expression sees: its function's own, then the struct's members."""

    def __init__(
        self, own: Mapping[str, Variable], members: dict[str, Property], draft: Draft
    ) -> None:
        """Make one lookup of the names that a C++ expression in a constructor or method can read.

        Defaults such as `Health = MaxHealth` are evaluated with it. The function's `own` parameters
        and locals hide the struct's `members`, whose current values are in `draft`.
        """
        self._own, self._members, self._draft = own, members, draft

    def __getitem__(self, name: str) -> Variable:
        """Return the type and current value of what a name means in a C++ constructor or method.

        Expressions such as `Health = MaxHealth` are evaluated with these. As in C++, the function's
        own parameter or local hides a member of the same name. A member that has no value yet is
        UNSET.
        """
        if name in self._own:
            return self._own[name]
        return Variable(self._members[name].type, self._draft.get(name, UNSET))

    def __iter__(self) -> Iterator[str]:
        """Iterate over the distinct names that a C++ method sees: members, parameters, locals."""
        return iter({**self._members, **self._own})

    def __len__(self) -> int:
        """Return how many distinct names a C++ method can read: members, parameters and locals."""
        return len({*self._members, *self._own})


def seeing_members(scope: NameScope, members: dict[str, Property], draft: Draft) -> NameScope:
    """Return a copy of `scope`, the names that a C++ expression can use, with a struct's `members`.

    This lets a default such as `Health = MaxHealth` be evaluated. `draft` has the values that the
    constructor has given the members so far.
    """
    return replace(scope, variables=_VisibleVariables(scope.variables, members, draft))


def by_member(value: Any, members: dict[str, Property]) -> MemberValues:
    """Return a struct's worked-out `value` as a new dict by member, so that members can be changed.

    The value is what tracing its C++ constructor gave. If that failed, it is an Unknown, a marker
    with the reason, and each of `members` gets that marker.
    """
    return dict.fromkeys(members, value) if isinstance(value, Unknown) else dict(value)


def agreed(states: Sequence[Mapping[str, Any]], doubt: Unknown) -> MemberValues:
    """Merge the member values that a struct may have in different builds, keeping those that agree.

    Each of `states` is one possibility, and the first decides the names. A value that differs
    becomes `doubt`, which says why that default is unknown. Values are compared as text, in which
    0.0 and -0.0 differ.
    """
    return {
        name: value if all(repr(state[name]) == repr(value) for state in states) else doubt
        for name, value in states[0].items()
    }
