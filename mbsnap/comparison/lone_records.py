"""Holds back the records that have no partner in their list, as they may have moved to another."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from mbsnap.values.declared import Definitions, StructType
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.paths import Label, Path, member_step
from mbsnap.values.steps import Steps


class LoneRecord(NamedTuple):
    path: Path
    value: Value
    type: StructType
    owner: Label  # the id of the record that holds it
    implied: bool = False  # its owner has no partner either, and that finding covers it

    @property
    def label(self) -> Label:
        return self.path[-1].label


class LoneRecords:
    def __init__(self, schema: Definitions) -> None:
        self._schema = schema
        self._sides: list[dict[Hashable, deque[LoneRecord]]] = [
            defaultdict(deque),
            defaultdict(deque),
        ]

    def __bool__(self) -> bool:
        return any(self._sides)

    def add(self, side: int, record: LoneRecord) -> None:
        unset = record.type.members[record.type.identity.lower()].default
        if record.label not in (None, unset) and record.owner is not None:
            self._sides[side][record.type.name, record.label].append(record)
            return
        # This record cannot have moved, but those inside it can.
        self._sides[side][side].append(record)
        for member in record.type.members.values():
            item = member.type.item_type
            if not (
                isinstance(item, StructType) and item.identity and isinstance(record.value, Struct)
            ):
                continue
            if isinstance(held := record.value.get(member.name), List):
                steps = Steps.by(item.identity, held.items, item, self._schema)
                for at, value in enumerate(held.items):
                    path = (*record.path, member_step(member.name), steps[at])
                    self.add(side, LoneRecord(path, value, item, record.label, implied=True))

    def moves(self) -> Iterator[tuple[LoneRecord, LoneRecord]]:
        """Takes out each client's record that has a partner, with that partner."""
        clients, servers = self._sides
        for key, candidates in servers.items():
            while candidates and clients.get(key):
                yield clients[key].popleft(), candidates.popleft()

    def rest(self) -> Iterator[tuple[int, LoneRecord]]:
        for side, groups in enumerate(self._sides):
            yield from (
                (side, one) for group in groups.values() for one in group if not one.implied
            )
