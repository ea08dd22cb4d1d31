"""A struct's values while its constructor is followed."""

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
        """Start with a copy of these values."""
        self._names = dict.fromkeys(values)
        self._recent = dict(values)  # what has been set since everything was last forgotten
        self._others = UNSET  # the value of each member that is not in `_recent`

    def __getitem__(self, name: str) -> Any:
        """Return a member's value, which is an Unknown if it has been forgotten."""
        if name not in self._names:
            raise KeyError(name)
        return self._recent.get(name, self._others)

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of the members that have been made so far."""
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def update(self, changes: Mapping[str, Any]) -> None:
        """Set the values of these members, adding any that are new."""
        self._names.update(dict.fromkeys(changes))
        self._recent.update(changes)

    def forget(self, names: Collection[str], doubt: Unknown) -> None:
        """Replace these members' values by `doubt`. A name that is no member is passed over."""
        if EVERY_MEMBER in names:
            self._recent, self._others = {}, doubt
        else:
            self._recent.update((name, doubt) for name in names if name in self._names)


class _VisibleVariables(Mapping[str, Variable]):
    """The variables that an expression sees: its function's own, then the struct's members."""

    def __init__(
        self, own: Mapping[str, Variable], members: dict[str, Property], draft: Draft
    ) -> None:
        """View a function's `own` variables over `members`, whose values are in `draft`."""
        self._own, self._members, self._draft = own, members, draft

    def __getitem__(self, name: str) -> Variable:
        """Return the function's own variable of this name, or else the member as it is now."""
        if name in self._own:
            return self._own[name]
        return Variable(self._members[name].type, self._draft.get(name, UNSET))

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of the members and of the function's variables, each once."""
        return iter({**self._members, **self._own})

    def __len__(self) -> int:
        return len({*self._members, *self._own})


def seeing_members(scope: NameScope, members: dict[str, Property], draft: Draft) -> NameScope:
    """Return a scope in which expressions can also read `members`, with the values of `draft`."""
    return replace(scope, variables=_VisibleVariables(scope.variables, members, draft))


def by_member(value: Any, members: dict[str, Property]) -> MemberValues:
    """Return a struct's value as a new dict. If it is Unknown as a whole, so is each member."""
    return dict.fromkeys(members, value) if isinstance(value, Unknown) else dict(value)


def agreed(states: Sequence[Mapping[str, Any]], doubt: Unknown) -> MemberValues:
    """Return the first state's members, with `doubt` for each value that another state disputes.

    Values are compared as text, in which 0.0 and -0.0 differ.
    """
    return {
        name: value if all(repr(state[name]) == repr(value) for state in states) else doubt
        for name, value in states[0].items()
    }
