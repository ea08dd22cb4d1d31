"""What each peer saw of a match, in a form that can become dumps or a recording."""

from dataclasses import dataclass, field
from typing import NamedTuple

NO_ENTITY = -1
# How long a match goes on after its first bad tick, which is enough for every medium.
TICKS_AFTER = 12


class Reference(int):
    """This is the id of the entity that a handle names."""


class Row(NamedTuple):
    """A row is one fragment of one entity, as the game gives it to the recorder."""

    type: str
    id: int
    members: dict


class Frame(NamedTuple):
    tick: int
    dump: dict
    rows: list
    blobs: tuple = ()  # pairs of a name and a struct

    def shared_state(self, local):
        """Return what must be equal on healthy peers. `local` is as in `Match`."""
        rows = [_without_local_bits(row, local) for row in self.rows if row.type not in local]
        # Entities may share an id, so only their contents can put them in order.
        return sorted(map(repr, rows)), self.blobs


class Input(NamedTuple):
    tick: int
    player: int
    text: str


class Note(NamedTuple):
    tick: int
    text: str


class Resync(NamedTuple):
    tick: int


class Rewind(NamedTuple):
    tick: int


@dataclass
class Capture:
    """A capture has one peer's frames, inputs, notes, resyncs and rewinds, as they happened."""

    facts: dict
    events: list = field(default_factory=list)
    last_passes: dict = field(default_factory=dict)  # the latest frame of each tick

    def add(self, event):
        self.events.append(event)
        if isinstance(event, Frame):
            self.last_passes[event.tick] = event


@dataclass
class Match:
    server: Capture
    client: Capture
    config: str  # the mbsnap.toml for its dumps
    local: dict  # for SetLocal: None for each local type, and a mask for each "Type.Member"
    single_floats: frozenset  # the names of the members that are floats, and not doubles
    first_bad_tick: int | None = None

    def peers(self):
        return {"Server": self.server, "Client": self.client}

    def differs_at(self, tick):
        """Return whether both peers have a tick, and disagree about it."""
        ours, theirs = self.server.last_passes.get(tick), self.client.last_passes.get(tick)
        if ours is None or theirs is None:
            return False
        return ours.shared_state(self.local) != theirs.shared_state(self.local)


def entity_rows(entities, ids):
    """Return the rows of a dump's entities, in which each handle has become its entity's id."""
    id_by_handle = {
        tuple(entity["Handle"].values()): entity_id
        for entity, entity_id in zip(entities, ids, strict=True)
    }

    def resolved(value):
        if type(value) is list:
            return [resolved(item) for item in value]
        if type(value) is dict and "Serial" in value:
            return Reference(id_by_handle.get(tuple(value.values()), NO_ENTITY))
        return value

    rows = []
    for entity, entity_id in zip(entities, ids, strict=True):
        rows.append(Row("Handle", entity_id, entity["Handle"]))
        for fragment in entity["Fragments"]:
            members = {name: resolved(value) for name, value in fragment.items()}
            rows.append(Row(members.pop("_structType").rpartition(".")[2], entity_id, members))
    return rows


def _without_local_bits(row, local):
    for path, mask in local.items():
        if mask and path.partition(".")[0] == row.type:
            member = path.partition(".")[2]
            row = row._replace(members=row.members | {member: row.members[member] & ~mask})
    return row
