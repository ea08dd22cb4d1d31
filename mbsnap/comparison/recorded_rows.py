"""Pairs the rows of two recorded frames that an id does not tell apart.

A recording has a row for each fragment of each entity, in no order. Rows with the id -1, and rows
of one type with the same id, can only be paired by what they hold.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mbsnap.comparison.content_pairing import Side, pair_by_content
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
    """Return whether it is a whole frame of a recording, such as Server.mbrec@112."""
    return ".mbrec@" in snapshot.file.lower()


def is_entity_list(path: Path) -> bool:
    return path == (_ENTITIES,)


def is_fragment_list(path: Path) -> bool:
    return len(path) == 3 and path[0] == _ENTITIES


def entity_steps(entities: Column, type_: Type, packer: Packer) -> Steps:
    """Return the steps that name recorded entities: by id, or by position for the id -1."""
    ids = Steps.by(ENTITY_ID, entities, type_, packer.schema).ids
    without_id = [at for at, id_ in enumerate(ids) if id_ == NO_ID]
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
    """Pairs the items of one list of a recorded frame with those of the server's."""

    def __init__(self, client: Column, server: Column, type_: Type, path: Path, packer: Packer):
        self._lists, self._type, self._path, self._packer = (client, server), type_, path, packer

    def entities(self, steps: Sequence[Steps]) -> Pairing:
        """Pair by id. An entity without one is a single fragment, and pairs within its type."""
        clients = {id_: at for at, id_ in enumerate(steps[0].ids) if id_ is not None}
        pairs = [(clients[id_], at) for at, id_ in enumerate(steps[1].ids) if id_ in clients]
        rows = self._leaves(_Candidates(list(steps[0].loose), list(steps[1].loose)), self._packer)
        type_places = [{at: _types_in(leaves) for at, leaves in side.items()} for side in rows]
        for candidates in _grouped(type_places):
            pairs += self._by_content(candidates, rows)
        return pairing_of(pairs, *map(len, self._lists))

    def fragments(self, steps: Sequence[Steps]) -> Pairing:
        """Pair by type, and by content where a type has several rows."""
        pairs: list[Pair] = []
        for candidates in _grouped([dict(enumerate(side.ids)) for side in steps]):
            if len(candidates.client) == len(candidates.server) == 1:
                pairs.append((candidates.client[0], candidates.server[0]))
            else:
                pairs += self._by_content(candidates, self._leaves(candidates, self._packer))
        return pairing_of(pairs, *map(len, self._lists))

    def _by_content(self, candidates: _Candidates, rows: list[Side]) -> list[Pair]:
        settings = self._packer.hiding.settings
        groups = [candidates]
        if settings.volatile:  # first among the rows that agree in all their other members
            stable = replace(settings, ignore=(*settings.ignore, *settings.volatile))
            packer = Packer(stable, self._packer.schema, None)
            groups = [*_grouped(self._leaves(candidates, packer)), candidates]
        pairs: list[Pair] = []
        waiting = [set(positions) for positions in candidates]
        for group in groups:
            ours, theirs = (
                {at: rows[side][at] for at in group[side] if at in waiting[side]} for side in (0, 1)
            )
            for client, server in pair_by_content(ours, theirs, (), settings.widest_tolerance):
                waiting[0].remove(client)
                waiting[1].remove(server)
                pairs.append((client, server))
        return pairs

    def _leaves(self, candidates: _Candidates, packer: Packer) -> list[Side]:
        return [
            packer.leaves(side, self._lists[side], positions, self._type, self._path)
            if positions
            else {}
            for side, positions in enumerate(candidates)
        ]


def _types_in(leaves: Leaves) -> Hashable:
    return frozenset(value for place, value in leaves if place.endswith(fold(STRUCT_TYPE)))


def _grouped(keys: Sequence[Mapping[int, Hashable]]) -> list[_Candidates]:
    """Return the rows that have the same key, given each side's keys by position."""
    groups: dict[Hashable, _Candidates] = defaultdict(lambda: _Candidates([], []))
    for side, by_position in enumerate(keys):
        for at, key in by_position.items():
            groups[key][side].append(at)
    return list(groups.values())
