"""Records with no partner in their own list, held back because they may have one in another."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from mbsnap.values.declared import Definitions, StructType
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.paths import Label, Path, member_step
from mbsnap.values.steps import Steps


class Stray(NamedTuple):
    path: Path
    value: Value
    type: StructType
    owner: Label  # the id of the record that holds it
    implied: bool = False  # its owner has no partner either, and that finding covers it

    @property
    def label(self) -> Label:
        return self.path[-1].label


class Strays:
    def __init__(self, schema: Definitions) -> None:
        self._schema = schema
        self._sides: list[dict[Hashable, deque[Stray]]] = [defaultdict(deque), defaultdict(deque)]

    def __bool__(self) -> bool:
        return any(self._sides)

    def add(self, side: int, stray: Stray) -> None:
        unset = stray.type.members[stray.type.identity.lower()].default
        if stray.label not in (None, unset) and stray.owner is not None:
            self._sides[side][stray.type.name, stray.label].append(stray)
            return
        # This record cannot have moved, but those inside it can.
        self._sides[side][side].append(stray)
        for member in stray.type.members.values():
            item = member.type.item_type
            if not (
                isinstance(item, StructType) and item.identity and isinstance(stray.value, Struct)
            ):
                continue
            if isinstance(held := stray.value.get(member.name), List):
                steps = Steps.by(item.identity, held.items, item, self._schema)
                for at, value in enumerate(held.items):
                    path = (*stray.path, member_step(member.name), steps[at])
                    self.add(side, Stray(path, value, item, stray.label, implied=True))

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
