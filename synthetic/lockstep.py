"""A small lockstep battle. Peers agree on the simulation, and on nothing else.

Each has its own handles, order of entities, render tags, flag bits, camera and animation.
"""

import math
import random
import zlib
from dataclasses import dataclass, field

from synthetic.battle import f32, vector
from synthetic.world import fragment

ALIVE, STUNNED, RENDERED, SELECTED = 0x01, 0x02, 0x10, 0x20
UNSET = (0, 0)
SPAWN_EVERY, REACH = 5, 400


def draw(seed):
    """FRandomStream's next seed, as the int32 that it stores."""
    return (seed * 196314165 + 907633515 + (1 << 31)) % (1 << 32) - (1 << 31)


@dataclass
class Entity:
    uid: int  # -1 for an arrow
    x: float
    y: float
    team: int
    seed: int
    health: float = 100.0
    armour: int = 3
    flags: int = ALIVE
    target: tuple = UNSET
    slowed_by: list = field(default_factory=list)


class Peer:
    def __init__(self, match, peer, units=12):
        self.local = random.Random(f"{match} {peer}")
        self.tick, self.seed, self.next_uid = 0, match, 0
        self.entities = {}  # by handle, in the order of spawning
        self.free = self.local.sample(range(1, 20 * units), 20 * units - 1)
        self.serials = {}
        for _ in range(units):
            self.spawn()

    def random(self, limit):
        self.seed = draw(self.seed)
        return (self.seed >> 8) % limit

    def add(self, entity):
        index = self.free.pop()
        self.serials[index] = self.serials.get(index, 0) + self.local.randrange(1, 4)
        self.entities[index, self.serials[index]] = entity

    def remove(self, handle):
        del self.entities[handle]
        self.free.append(handle[0])

    def spawn(self):
        uid, self.next_uid = self.next_uid, self.next_uid + 1
        x, y = self.random(1000) * (1.0 if uid % 2 else -1.0), self.random(2000) - 1000.0
        self.add(Entity(uid, x, y, uid % 2, seed=self.random(1 << 20)))

    def handle(self, uid):
        return next(handle for handle, one in self.entities.items() if one.uid == uid)

    def unit(self, uid):
        return self.entities[self.handle(uid)]

    def step(self, spawns=None):
        self.tick += 1
        for handle, one in list(self.entities.items()):
            if handle in self.entities:
                self.fly(handle, one) if one.uid < 0 else self.fight(handle, one)
        if self.tick % SPAWN_EVERY == 0 if spawns is None else spawns:
            self.spawn()

    def fight(self, handle, one):
        foes = {
            key: foe for key, foe in self.entities.items() if foe.team != one.team and foe.uid >= 0
        }
        if not foes:
            return
        if one.target not in foes:
            one.target = min(foes, key=lambda key: distance(one, foes[key]))
        if approach(one, foes[one.target], 60 / (1 + len(one.slowed_by))) < REACH:
            one.seed = draw(one.seed)
            if one.seed >> 8 & 1:
                arrow = Entity(-1, one.x, one.y, one.team, one.seed, target=one.target)
                arrow.slowed_by = [handle]
                self.add(arrow)

    def fly(self, handle, arrow):
        victim = self.entities.get(arrow.target)
        if victim and approach(arrow, victim, 150) > 150:
            return
        self.remove(handle)
        if victim:
            victim.health = f32(victim.health - (20.3 - victim.armour))
            victim.slowed_by = [*victim.slowed_by[-1:], *arrow.slowed_by]
            if victim.health <= 0:
                self.remove(arrow.target)  # which leaves handles that name no entity

    def dump(self):
        camera = vector(self.local.uniform(-900, 900), self.local.uniform(-900, 900), 2000.0)
        entities = [self.record(handle, one) for handle, one in sorted(self.entities.items())]
        return {"Tick": self.tick, "RandomSeed": self.seed, "Camera": camera, "Entities": entities}

    def record(self, handle, one):
        is_seen, is_selected = self.local.random() < 0.6, self.local.random() < 0.2
        fragments = [
            fragment("Determinism", UniqueID=one.uid),
            fragment("Locating", Location=vector(one.x, one.y, 90.0)),
            fragment("Health", Current=one.health, Armour=one.armour),
            fragment("Statistics", RandomStream={"InitialSeed": 1, "Seed": one.seed}),
            fragment("Tracing", TraceResult=_as_struct(one.target)),
            fragment("Debuffing", SlowCausers=list(map(_as_struct, one.slowed_by))),
            fragment("Flagging", Flags=one.flags | RENDERED * is_seen | SELECTED * is_selected),
            fragment("Visualizing", LOD=self.local.randrange(4), Blend=self.local.random()),
            *[fragment("RenderingTag")] * is_seen,
        ]
        return {"Handle": _as_struct(handle), "Fragments": fragments}


def distance(one, other):
    x, y = one.x - other.x, one.y - other.y
    return math.sqrt(x * x + y * y)  # which rounds alike everywhere, as hypot may not


def approach(one, other, speed):
    gap = distance(one, other)
    if gap > (REACH - speed if one.uid >= 0 else speed):
        one.x += (other.x - one.x) * speed / gap
        one.y += (other.y - one.y) * speed / gap
    return gap


def _as_struct(handle):
    return {"Index": handle[0], "Serial": handle[1]}


def _extra_draw(peer, uid):
    peer.unit(uid).seed = draw(peer.unit(uid).seed)


def _wrong_target(peer, uid):
    one = peer.unit(uid)
    one.target = next(
        handle
        for handle, foe in peer.entities.items()
        if foe.team != one.team and foe.uid >= 0 and handle != one.target
    )


def _resync_loses_armour(peer, uid):
    for one in peer.entities.values():
        one.armour = 0


def _stun(peer, uid):
    peer.unit(uid).flags |= STUNNED


FAULTS = {
    "extra-draw": _extra_draw,
    "wrong-target": _wrong_target,
    "lost-member": _resync_loses_armour,
    "simulation-bit": _stun,
}


def play(match, peer, frames, fault=None, at=None, uid=None, units=12):
    """Each frame's payload. The fault "late-spawn" needs `at` to be a frame that spawns."""
    state = Peer(match, peer, units)
    for frame in range(1, frames + 1):
        is_late = fault == "late-spawn" and frame in (at, at + 1)
        state.step(spawns=frame > at if is_late else None)
        if frame == at and fault in FAULTS:
            FAULTS[fault](state, uid)
        yield frame, state.dump()


def log(*plot, **options):
    """As a game might write it, with a running checksum."""
    lines, checksum = [], 0
    for frame, state in play(*plot, **options):
        fragments = (one["Fragments"][:4] for one in state["Entities"])  # those that are shared
        checksum = zlib.crc32(repr(sorted(map(repr, fragments))).encode(), checksum)
        lines += [f"LogBattle: {len(state['Entities'])} entities"] * (frame % 10 == 1)
        lines.append(f"LogSync: Tick={frame} Sum={checksum:08X}")
    return "\n".join(lines) + "\n"
