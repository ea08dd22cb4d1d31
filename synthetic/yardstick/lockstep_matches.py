"""The faults of the first battle, `synthetic.staged`, each with the truth about it."""

from dataclasses import dataclass

from synthetic.hunts import CONFIG
from synthetic.lockstep import RENDERED, SELECTED, SPAWN_EVERY
from synthetic.staged import STAGES, stages
from synthetic.world import find_fragment
from synthetic.yardstick.captures import TICKS_AFTER, Capture, Frame, Match, Resync, entity_rows
from synthetic.yardstick.truths import MEDIA, Truth, from_anything, from_values

UNITS = 8
LONGEST_DELAY = 3
LOCAL = dict.fromkeys(["Handle", "Visualizing", "RenderingTag"]) | {
    "Flagging.Flags": RENDERED | SELECTED
}
SINGLE_FLOATS = frozenset({"Current", "Speed"})


@dataclass(frozen=True)
class Fault:
    plants: tuple  # names in `synthetic.staged.FAULTS`, of which each match has one
    truth: Truth
    restore: str | None = None  # "resync" or "join", if the client's state comes from one
    media: tuple = MEDIA


FAULTS = {
    "late-spawn": Fault(("late-spawn",), Truth(from_values("arrives-late"))),
    # The joining client makes no draw and no calculation, so neither is to blame for what it was
    # sent. `after-resync` does send the programmer to the snapshot.
    "bad-join": Fault(
        ("extra-draw", "last-bit"),
        Truth(from_anything("never-matched"), also=("after-resync",)),
        restore="join",
    ),
    # `member-at-default` names the member that the snapshot lacks.
    "join-loses-member": Fault(
        ("lost-member",),
        Truth(from_anything("never-matched"), also=("after-resync", "member-at-default")),
        restore="join",
    ),
    # Each peer lists its entities by its own handles, so no file shows the loop's order.
    "other-order": Fault(("other-order",), Truth(from_values("redistributed"))),
    "last-bit": Fault(("last-bit",), Truth(from_values("float-drift"))),
    "extra-draw": Fault(("extra-draw",), Truth(from_values("rng-diverged"))),
    # `after-resync` sends the programmer to the snapshot, which is where the member was lost.
    "lost-member": Fault(
        ("lost-member",),
        Truth(from_values("member-at-default"), also=("after-resync",)),
        restore="resync",
    ),
    # A seed may part in the same tick, but only as a consequence, so `rng-diverged` is wrong.
    "wrong-target": Fault(("wrong-target",), Truth()),
    "simulation-bit": Fault(("simulation-bit",), Truth()),
}


def desynced_match(fault, dice):
    """Return a match in which the fault leads to a divergence, drawing again until one does."""
    while True:
        seed, plant = dice.getrandbits(30), dice.choice(fault.plants)
        is_spawn = plant == "late-spawn"
        onset = SPAWN_EVERY * dice.randrange(1, 5) if is_spawn else dice.randrange(4, 24)
        *_, (_, _, peer) = stages(seed, "", onset, units=UNITS)
        units = [unit for _, unit in peer.units()]
        # A wrong target needs a second foe, and a unit that has been there for the whole tick.
        veterans = [unit.uid for unit in units if unit.uid < UNITS]
        if not veterans or any(sum(unit.team == team for unit in units) < 3 for team in (0, 1)):
            continue
        planted = plant, onset, dice.choice(veterans)
        match = _play(seed, onset + LONGEST_DELAY + TICKS_AFTER, planted, fault.restore, onset)
        window = range(onset, onset + LONGEST_DELAY + 1)
        match.first_bad_tick = next(filter(match.differs_at, window), None)
        if match.first_bad_tick is not None:
            return match


def healthy_match(dice, restore=None):
    """Return a match without a fault, whose client may go through a resync or a join."""
    onset = dice.randrange(4, 24)
    return _play(dice.getrandbits(30), onset + 4, (), restore, onset)


def _play(seed, last_tick, planted, restore, restored_tick):
    server, client = Capture({"build": "1042"}), Capture({"build": "1042"})
    for frame in _frames(seed, "Server", last_tick, ()):
        server.add(frame)
    for frame in _frames(seed, "Client", last_tick, planted):
        if restore == "resync" and frame.tick == restored_tick:
            client.add(Resync(frame.tick))
        if restore != "join" or frame.tick >= restored_tick:
            client.add(frame)
    return Match(server, client, CONFIG, LOCAL, SINGLE_FLOATS)


def _frames(seed, name, last_tick, planted):
    for tick, stage, peer in stages(seed, name, last_tick, *planted, units=UNITS):
        if stage == STAGES[-1]:
            dump = peer.dump()
            ids = [find_fragment(entity, "Determinism")["UniqueID"] for entity in dump["Entities"]]
            # The recorder is given each id beside the rows, so it needs no fragment for that.
            rows = [row for row in entity_rows(dump["Entities"], ids) if row.type != "Determinism"]
            yield Frame(tick, dump, rows, (("Match", {"RandomSeed": dump["RandomSeed"]}),))
