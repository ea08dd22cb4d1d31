"""Holds back the records that have no partner in their list, as they may have moved to another.

If the client has agent 7 in task 1, and the server has it in task 2, that is one agent that moved,
and not two that are each on one side only.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from mbsnap.values.declared import Definitions, StructType
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.paths import Label, Path, member_step
from mbsnap.values.steps import Steps


class LoneRecord(NamedTuple):
    """A record of a type with a declared id, for which the other side's list has no partner."""

    path: Path
    value: Value
    type: StructType
    owner: Label  # the id of the record that holds it
    is_implied: bool = False  # its owner has no partner either, and that finding covers it

    @property
    def label(self) -> Label:
        """Return the id of this struct, or None if it has none.

        The struct has no partner in the other file's list. The id is used to look for it in that
        file's other lists, in case it has only moved.
        """
        return self.path[-1].label


class LoneRecords:
    """Each side's records that still lack a partner. It is false while none has been added."""

    def __init__(self, schema: Definitions) -> None:
        """Start an empty store for the structs with an id that the other file's list lacks.

        They wait here, as one may turn up in another list and has then only moved, as a unit does
        between two orders. `schema` is needed to read their ids.
        """
        self._schema = schema
        # For each side, by type and id. Those that cannot have moved are under the side's number,
        # which the other side has no key to match.
        self._sides: list[dict[Hashable, deque[LoneRecord]]] = [
            defaultdict(deque),
            defaultdict(deque),
        ]

    def __bool__(self) -> bool:
        """Return whether any struct that the other file's list lacks waits here to be reported."""
        return any(self._sides)

    def add(self, side: int, record: LoneRecord) -> None:
        """Keep a struct that the other file's list lacks, as it may have moved to another list.

        `record` has the struct, its path, its type and the id of its owner, as an order owns its
        units. `side` is 0 if the client has the struct, and 1 if the server does. A struct without
        an id or an owner cannot have moved. But the structs inside it may have, so those are then
        kept too.
        """
        unset_id = record.type.members[record.type.identity.lower()].default
        if record.label not in (None, unset_id) and record.owner is not None:
            self._sides[side][record.type.name, record.label].append(record)
            return
        # Under the side's number as its key, it can match nothing of the other side's.
        self._sides[side][side].append(record)
        for inner in self._records_in(record):
            self.add(side, inner)

    def _records_in(self, record: LoneRecord) -> Iterator[LoneRecord]:
        """Yield the structs with a declared id that lie in the lists inside `record`.

        `record` is a list item that has no partner in the other file, such as a task (a command to
        some units). The other file may still have those units, in another task. Each result is
        marked `is_implied`: the report of the missing task covers it, so it is not reported as
        missing too.
        """
        if not isinstance(record.value, Struct):
            return
        for member in record.type.members.values():
            item_type = member.type.item_type
            if not (isinstance(item_type, StructType) and item_type.identity):
                continue
            held = record.value.get(member.name)
            if isinstance(held, List):
                steps = Steps.by(item_type.identity, held.items, item_type, self._schema)
                for index, item in enumerate(held.items):
                    path = (*record.path, member_step(member.name), steps[index])
                    yield LoneRecord(path, item, item_type, owner=record.label, is_implied=True)

    def moves(self) -> Iterator[tuple[LoneRecord, LoneRecord]]:
        """Yield each client's and server's struct that have the same type and id, as a pair.

        This store holds the structs that had no partner in the other file's list. Two that match
        are one struct that moved to another list, such as a unit that is under different orders.
        Each pair is removed from the store.
        """
        ours, theirs = self._sides
        for key, candidates in theirs.items():
            while candidates and ours.get(key):
                yield ours[key].popleft(), candidates.popleft()

    def rest(self) -> Iterator[tuple[int, LoneRecord]]:
        """Yield (side, struct) for each struct with an id that only one file has, to report it.

        The side is 0 for the client and 1 for the server. Call this once `moves` has taken out the
        structs that only moved to another list. A struct inside another that only one file has
        (`is_implied`) is left out, since the outer one's report covers it.
        """
        for side, groups in enumerate(self._sides):
            for records in groups.values():
                yield from ((side, record) for record in records if not record.is_implied)
