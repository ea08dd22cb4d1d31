"""The lockstep battle with each tick in stages, as processors run, and faults between them."""

import random

from synthetic import lockstep
from synthetic.battle import f32, next_f32
from synthetic.lockstep import REACH, SPAWN_EVERY, Entity, Peer, approach, distance, draw
from synthetic.world import fragment

STAGES = "Targeting", "Movement", "Combat", "Supply", "Spawning"


class StagedPeer(Peer):
    def __init__(self, match, peer, units):
        super().__init__(match, peer, units)
        self.name = f"{match} {peer}"
        self.supply_order, self.spawn_delays = 1, {}  # what a fault may change

    def add(self, entity):
        entity.speed, entity.arrows = f32(60.3), 9
        super().add(entity)

    def units(self):
        return [(handle, one) for handle, one in self.entities.items() if one.uid >= 0]

    def targeting(self):
        for _, one in self.units():
            foes = {handle: foe for handle, foe in self.units() if foe.team != one.team}
            if foes and one.target not in foes:
                one.target = min(foes, key=lambda key: distance(one, foes[key]))

    def movement(self):
        for _, one in self.units():
            if foe := self.entities.get(one.target):
                approach(one, foe, one.speed / (1 + len(one.slowed_by)))

    def combat(self):
        for handle, one in list(self.entities.items()):
            if handle in self.entities:
                self.fly(handle, one) if one.uid < 0 else self.shoot(handle, one)

    def shoot(self, handle, one):
        foe = self.entities.get(one.target)
        if foe and one.arrows and distance(one, foe) < REACH:
            one.seed = draw(one.seed)
            if one.seed >> 8 & 1:
                one.arrows -= 1
                self.add(
                    Entity(-1, one.x, one.y, one.team, 0, target=one.target, slowed_by=[handle])
                )

    def supply(self):
        """From the match's own random stream, so it matters who comes first."""
        for _, one in self.units()[:: self.supply_order]:
            one.arrows += self.random(3)

    def spawning(self):
        for due in range(SPAWN_EVERY, self.tick + 1, SPAWN_EVERY):
            if due + self.spawn_delays.get(due, 0) == self.tick:
                self.spawn()

    def dump(self):
        """A dump changes nothing, not even a peer's own handles."""
        local, self.local = self.local, random.Random(f"{self.name} {self.tick}")
        state, self.local = super().dump(), local
        return state

    def record(self, handle, one):
        record = super().record(handle, one)
        record["Fragments"][2:2] = (
            fragment("Moving", Speed=one.speed),
            fragment("Quiver", Arrows=one.arrows),
        )
        return record


def _last_bit(peer, uid):
    peer.unit(uid).speed = next_f32(peer.unit(uid).speed, 1)


def _other_order(peer, uid):
    peer.supply_order = -1


def _late_spawn(peer, uid):
    """By one to three ticks. It needs a tick that spawns."""
    peer.spawn_delays[peer.tick] = 1 + uid % 3


# Each with the stage that it follows.
FAULTS = {
    "wrong-target": ("Targeting", lockstep.FAULTS["wrong-target"]),
    "last-bit": ("Targeting", _last_bit),
    "extra-draw": ("Combat", lockstep.FAULTS["extra-draw"]),
    "simulation-bit": ("Combat", lockstep.FAULTS["simulation-bit"]),
    "other-order": ("Combat", _other_order),
    "late-spawn": ("Supply", _late_spawn),
    "lost-member": ("Spawning", lockstep.FAULTS["lost-member"]),
}


def stages(match, peer, frames, fault=None, at=None, uid=None, units=12):
    """After each stage: the frame, the stage, and the peer."""
    state = StagedPeer(match, peer, units)
    for state.tick in range(1, frames + 1):
        for stage in STAGES:
            getattr(state, stage.lower())()
            if state.tick == at and stage == FAULTS[fault][0]:
                FAULTS[fault][1](state, uid)
            yield state.tick, stage, state
