"""Pairs the rows of two recorded frames that an id does not tell apart.

A recording has a row for each fragment of each entity, in no order. Rows with the id -1, and rows
of one type with the same id, can only be paired by what they hold.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mbsnap.comparison.content_pairing import LeavesByItem, pair_by_content
from mbsnap.comparison.log import CLIENT, SERVER
from mbsnap.comparison.packing import Leaves, Packer
from mbsnap.comparison.pairing import Pairing, pairing_of
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Type
from mbsnap.values.model import Column, Pair
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import Path, member_step
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps

_ENTITIES = member_step("Entities")


class _Candidates(NamedTuple):
    """The positions of some rows on each side, which may pair with each other."""

    client: list[int]
    server: list[int]


def is_recorded(snapshot: Snapshot) -> bool:
    """Return whether a snapshot is a whole frame of a recording, such as Server.mbrec@112."""
    return ".mbrec@" in snapshot.file.lower()


def is_entity_list(path: Path) -> bool:
    """Return whether a list at this path, in a recorded frame, is the list of all its entities."""
    return path == (_ENTITIES,)


def is_fragment_list(path: Path) -> bool:
    """Return whether a list at this path, in a recorded frame, is Entities[...].Fragments."""
    return len(path) == 3 and path[0] == _ENTITIES


def entity_steps(entities: Column, type_: Type, packer: Packer) -> Steps:
    """Return the steps that name recorded entities: by id, or by position for the id -1."""
    ids = Steps.by(ENTITY_ID, entities, type_, packer.schema).ids
    without_id = [position for position, id_ in enumerate(ids) if id_ == NO_ID]
    return Steps(ENTITY_ID, [None if id_ == NO_ID else id_ for id_ in ids], without_id)


def fragment_steps(fragments: Column, type_: Type, packer: Packer) -> Steps:
    """Return the steps that name an entity's fragments by type alone.

    Rows of one type get no `#2`, since they have no order, and a setting must cover them all.
    """
    types = Steps.by(STRUCT_TYPE, fragments, type_, packer.schema).ids
    steps = Steps(STRUCT_TYPE, types)
    steps.keys = types
    return steps


class RowPairer:
    """Pairs the items of one list of a client's recorded frame with those of the server's."""

    def __init__(
        self, client: Column, server: Column, type_: Type, path: Path, packer: Packer
    ) -> None:
        """Hold each side's items of the list at `path`. `type_` is the items' type."""
        self._lists, self._type, self._path, self._packer = (client, server), type_, path, packer

    def entities(self, steps: Sequence[Steps]) -> Pairing:
        """Return the pairing of two lists of entities by the ids in each side's `steps`.

        An entity without an id is a single fragment, and pairs by content within its type.
        """
        ours, theirs = steps
        our_positions = {id_: index for index, id_ in enumerate(ours.ids) if id_ is not None}
        pairs = [
            (our_positions[id_], index)
            for index, id_ in enumerate(theirs.ids)
            if id_ in our_positions
        ]
        rows = self._contents(_Candidates(list(ours.loose), list(theirs.loose)), self._packer)
        types = [{index: _types_in(leaves) for index, leaves in side.items()} for side in rows]
        for candidates in _grouped(types):
            pairs += self._by_content(candidates, rows)
        return pairing_of(pairs, *map(len, self._lists))

    def fragments(self, steps: Sequence[Steps]) -> Pairing:
        """Return the pairing of one entity's fragments by the types in each side's `steps`.

        Where a type has several rows, those pair by their content.
        """
        pairs: list[Pair] = []
        for candidates in _grouped([dict(enumerate(side.ids)) for side in steps]):
            if len(candidates.client) == len(candidates.server) == 1:
                pairs.append((candidates.client[0], candidates.server[0]))
            else:
                pairs += self._by_content(candidates, self._contents(candidates, self._packer))
        return pairing_of(pairs, *map(len, self._lists))

    def _by_content(self, candidates: _Candidates, rows: list[LeavesByItem]) -> list[Pair]:
        """Return the pairs of positions of the candidates that are most alike.

        `rows` has each side's contents by position. If some members are known to differ anyway,
        the rows that agree in all their other members pair first.
        """
        settings = self._packer.hiding.settings
        groups = [candidates]
        if settings.volatile:
            stable = replace(settings, ignore=(*settings.ignore, *settings.volatile))
            packer = Packer(stable, self._packer.schema, None)
            groups = [*_grouped(self._contents(candidates, packer)), candidates]
        pairs: list[Pair] = []
        our_waiting, their_waiting = set(candidates.client), set(candidates.server)
        for group in groups:
            ours = {index: rows[CLIENT][index] for index in group.client if index in our_waiting}
            theirs = {
                index: rows[SERVER][index] for index in group.server if index in their_waiting
            }
            for client, server in pair_by_content(ours, theirs, (), settings.widest_tolerance):
                our_waiting.remove(client)
                their_waiting.remove(server)
                pairs.append((client, server))
        return pairs

    def _contents(self, candidates: _Candidates, packer: Packer) -> list[LeavesByItem]:
        """Return, for each side, the scalars in each candidate row that `packer` does not hide."""
        return [
            packer.leaves(side, self._lists[side], positions, self._type, self._path)
            if positions
            else {}
            for side, positions in enumerate(candidates)
        ]


def _types_in(leaves: Leaves) -> Hashable:
    """Return the set of the fragment types that are named among an entity's scalars."""
    return frozenset(value for place, value in leaves if place.endswith(fold(STRUCT_TYPE)))


def _grouped(keys: Sequence[Mapping[int, Hashable]]) -> list[_Candidates]:
    """Return the groups of rows that have the same key, given each side's keys by position."""
    groups: dict[Hashable, _Candidates] = defaultdict(lambda: _Candidates([], []))
    for side, by_position in enumerate(keys):
        for position, key in by_position.items():
            groups[key][side].append(position)
    return list(groups.values())
