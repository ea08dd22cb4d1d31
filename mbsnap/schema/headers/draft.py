"""A struct's values while it is being made. A change costs the same however large it is."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mbsnap.schema.headers.members import Property
from mbsnap.schema.headers.syntax import CppType
from mbsnap.schema.headers.values import UNSET, Unknown

EVERY_MEMBER = "*"


class Draft(Mapping[str, Any]):
    def __init__(self, values: Mapping[str, Any]) -> None:
        self._names = dict.fromkeys(values)
        self._recent = dict(values)
        self._others = UNSET

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._recent.get(name, self._others)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def update(self, changes: Mapping[str, Any]) -> None:
        self._names.update(dict.fromkeys(changes))
        self._recent.update(changes)

    def forget(self, names: Collection[str], doubt: Unknown) -> None:
        """Make these values unknown. A name that is no member is passed over."""
        if EVERY_MEMBER in names:
            self._recent, self._others = {}, doubt
        else:
            self._recent.update((name, doubt) for name in names if name in self._names)


class Visible(Mapping[str, tuple[CppType, Any]]):
    """The variables that an expression sees: its function's own, then the struct's members."""

    def __init__(
        self, own: Mapping[str, tuple[CppType, Any]], members: dict[str, Property], draft: Draft
    ) -> None:
        self._own, self._members, self._draft = own, members, draft

    def __getitem__(self, name: str) -> tuple[CppType, Any]:
        return self._own.get(name) or (self._members[name].type, self._draft.get(name, UNSET))

    def __iter__(self) -> Iterator[str]:
        return iter({**self._members, **self._own})

    def __len__(self) -> int:
        return len({*self._members, *self._own})
