"""Records with no partner in their own list, held back because they may have one in another."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from mbsnap.formats.table import Columns
from mbsnap.schema.model import Array, Struct
from mbsnap.schema.spelling import ABSENT, lookup
from mbsnap.schema.steps import Steps
from mbsnap.values.paths import member_step


class Stray(NamedTuple):
    label: Any
    path: str
    value: Any
    type: Struct
    owner: Any  # the id of the record that holds it
    implied: bool = False  # its owner has no partner either, and that finding covers it


class Strays:
    def __init__(self) -> None:
        self._sides: list[dict[Any, deque[Stray]]] = [defaultdict(deque), defaultdict(deque)]

    def __bool__(self) -> bool:
        return any(self._sides)

    def add(self, side: int, stray: Stray) -> None:
        unset = stray.type.members[stray.type.identity.lower()].default
        if stray.label not in (ABSENT, unset) and stray.owner is not ABSENT:
            self._sides[side][stray.type.name, stray.label].append(stray)
            return
        # This record cannot have moved, but those inside it can.
        self._sides[side][side].append(stray)
        for member in stray.type.members.values():
            item = member.type.item if isinstance(member.type, Array) else None
            items = lookup(stray.value, member.name) if isinstance(item, Struct) else None
            if isinstance(item, Struct) and item.identity and isinstance(items, list | Columns):
                steps, path = (
                    Steps(items, item, item.identity),
                    stray.path + member_step(member.name),
                )
                for at, value in enumerate(items):
                    self.add(
                        side, Stray(steps.ids[at], path + steps[at], value, item, stray.label, True)
                    )

    def moves(self) -> Iterator[tuple[Stray, Stray]]:
        """Takes out each client's record that has a partner, with that partner."""
        clients, servers = self._sides
        for key, candidates in servers.items():
            while candidates and clients.get(key):
                yield clients[key].popleft(), candidates.popleft()

    def rest(self) -> Iterator[tuple[int, Stray]]:
        for side, groups in enumerate(self._sides):
            yield from (
                (side, one) for group in groups.values() for one in group if not one.implied
            )
