"""Random matches for the real recorder, each with the truth about it. Nothing here uses mbsnap."""

import random
from dataclasses import dataclass, field
from itertools import groupby

from tests.recordings.game import frame, play

TYPES = {
    "Unit": ("<fii", [("X", "f", 0), ("Hp", "i", 4), ("Flags", "i", 8)]),
    "Shot": ("<iiif", [("Flags", "i", 0), ("Owner", "i", 4), ("Damage", "i", 8), ("X", "f", 12)]),
    "Look": ("<f", [("Blend", "f", 0)]),
    "Spark": ("<i", [("Age", "i", 0)]),
}
LAST_TICK, QUIET_FROM = 40, 33  # nothing is dropped or run again from there on
VISIBLE_BIT, COSMETIC_BIT = 0x01, 0x20
MOST_WAITING_TICKS = 5  # for a worker, before the recorder drops frames
# By fault: the type that it strikes.
FAULTS = {
    "hp": "Unit",
    "unit-bit": "Unit",
    "unit-x": "Unit",
    "damage": "Shot",
    "shot-bit": "Shot",
    "shot-x": "Shot",
    "swap": "Shot",
    "extra-shot": "Shot",
    "lost-shot": "Shot",
}
# By what healthy peers differ in: the line that hides it.
SETTINGS = {
    "blend": '"**.Blend"',
    "sparks": '"Entities[*].Fragments[_structType=Spark]"',
    "bits": f'ignore_bits = {{ "**.Flags" = {COSMETIC_BIT} }}',
    "jitter": "tolerance = 0.01",
}


@dataclass
class Peer:
    reruns: tuple[int, int] | None = None  # after the second tick, it goes back to the first
    stall: range = range(0)  # the moments during which its worker is stuck


@dataclass
class Match:
    seed: int
    shot_id: int  # -1, or one that all shots share, or a unit's
    has_checkpoints: bool
    cosmetics: set[str]
    keep: int  # whole frames, flushed at the end
    fault: str | None = None
    bad_ticks: range = range(0)
    client: Peer = field(default_factory=Peer)
    server: Peer = field(default_factory=Peer)

    @staticmethod
    def of(seed, cosmetics=tuple(SETTINGS)):
        dice = random.Random(seed)
        match = Match(
            seed,
            shot_id=dice.choice([-1, -1, 900, 2]),
            has_checkpoints=dice.random() < 0.6,
            cosmetics={name for name in cosmetics if dice.random() < 0.4},
            keep=dice.choice([0, 4, 90]),
        )
        if dice.random() < 0.7:
            first = dice.randrange(2, LAST_TICK + 1)
            match.fault = dice.choice(list(FAULTS))
            match.bad_ticks = range(first, first + dice.choice([1, 7, 99]))
        for peer in (match.client, match.server):
            if dice.random() < 0.3:
                first = dice.randrange(2, QUIET_FROM - 8)
                peer.reruns = first, first + dice.randrange(4)
            if dice.random() < 0.35:
                moments = match.moments(peer)
                start = dice.randrange(3, len(moments) // 2)
                length = dice.randrange(6, 11) * len(moments) // LAST_TICK + dice.randrange(3)
                peer.stall = range(start, start + length)
        return match

    def config(self):
        ignored = [SETTINGS[name] for name in ("blend", "sparks") if name in self.cosmetics]
        others = [SETTINGS[name] for name in ("bits", "jitter") if name in self.cosmetics]
        return "\n".join([f"ignore = [{', '.join(ignored)}]", *others])

    def moments(self, peer):
        """Each is a tick, a step in it, and a checkpoint. AI skips ticks, and Move runs twice."""
        ticks = list(range(1, LAST_TICK + 1))
        if peer.reruns:
            first, last = peer.reruns
            ticks[last:last] = range(first, last + 1)
        stages = ["AI", "Move", "Move", ""] if self.has_checkpoints else [""]
        return [
            (tick, step, stage)
            for tick in ticks
            for step, stage in enumerate(stages)
            if stage != "AI" or tick % 2 == 0
        ]

    def world(self, tick, step, is_client):
        clock = tick * 4 + step
        dice = random.Random(f"{self.seed} {clock} {is_client}")
        units = {uid: [uid + clock / 8, 1000 * uid + clock, 2] for uid in (1, 2, 3)}
        shots = [
            [2, owner, owner * 100 + clock, clock - owner / 4] for owner in range(3 + tick % 3)
        ]
        if is_client and tick in self.bad_ticks:
            self.strike(units[2], shots)
        for row, flags, x in [
            *((unit, 2, 0) for unit in units.values()),
            *((shot, 0, 3) for shot in shots),
        ]:
            if "bits" in self.cosmetics and is_client and (row is units[1] or dice.random() < 0.5):
                row[flags] |= COSMETIC_BIT
            if "jitter" in self.cosmetics:
                row[x] += dice.uniform(-0.004, 0.004)
        blend = dice.random() if "blend" in self.cosmetics else 0.5
        world = [(uid, {"Unit": unit, "Look": (blend,)}) for uid, unit in units.items()]
        world += [(self.shot_id, {"Shot": shot}) for shot in shots]
        if "sparks" in self.cosmetics and is_client:
            world += [(-1, {"Spark": (age,)}) for age in range(dice.randrange(3))]
        dice.shuffle(world)
        return world

    def strike(self, unit, shots):
        match self.fault:
            case "hp":
                unit[1] -= 1
            case "unit-bit":
                unit[2] |= VISIBLE_BIT
            case "unit-x":
                unit[0] += 5
            case "damage":
                shots[1][2] += 1
            case "shot-bit":
                shots[1][0] |= VISIBLE_BIT
            case "shot-x":
                shots[1][3] += 5
            case "swap":
                shots[0][2], shots[1][2] = shots[1][2], shots[0][2]
            case "extra-shot":
                shots.append([2, 77, 5, 0.5])
            case "lost-shot":
                del shots[0]

    def record(self, program, folder):
        for name, peer in (("Client", self.client), ("Server", self.server)):
            lines = []
            for at, (tick, step, stage) in enumerate(self.moments(peer)):
                lines += frame(tick, self.world(tick, step, peer is self.client), stage, TYPES)
                if at not in peer.stall:
                    lines.append("wait")
            file = folder / f"{name}.mbrec"
            play(program, file, [*lines, "flush"], "stuck", keep=self.keep, types=TYPES)
        return folder

    # The truth.

    def damaged_ticks(self):
        """Those of which either peer has dropped a moment."""
        damaged = set()
        for peer in (self.client, self.server):
            waiting = []
            for at, (tick, _, _) in enumerate(self.moments(peer)):
                if len(list(groupby([*waiting, tick]))) > MOST_WAITING_TICKS:
                    damaged.add(tick)
                else:
                    waiting.append(tick)
                if at not in peer.stall:
                    waiting.clear()
        return damaged

    @property
    def hides_the_fault_from_sums(self):
        """A swap leaves them as they were. Under a setting they differ, as they do in health."""
        under = {"bit": "bits", "x": "jitter"}.get((self.fault or "").rpartition("-")[2])
        return self.fault == "swap" or under in self.cosmetics

    def ticks_that_must_show(self):
        whole = range(LAST_TICK + 1 - self.keep, LAST_TICK + 1)
        return [
            tick
            for tick in sorted(set(range(1, LAST_TICK + 1)) - self.damaged_ticks())
            if tick in self.bad_ticks and (tick in whole or not self.hides_the_fault_from_sums)
        ]

    @property
    def cannot_be_judged(self):
        return self.keep == 0 and bool(self.cosmetics & {"bits", "jitter"})
