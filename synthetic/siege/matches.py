"""Plays a server and a client of the siege side by side, and captures what each sees."""

import random
from dataclasses import dataclass, replace

from synthetic.siege import dumps
from synthetic.siege.faults import AT_ONCE, NOTHING, Fault
from synthetic.siege.generators import Pcg, Xorshift
from synthetic.siege.mechanisms import Faulty
from synthetic.yardstick.captures import TICKS_AFTER, Capture, Input, Match, Note, Resync, Rewind

ROLLBACK_TICKS = 2
FACTS = {"build": "1042 msvc x64", "data": "51b0aa", "taxes": "normal"}
# These differ between most peers, and never matter.
HARMLESS_FACTS = {
    "gpu": ("discrete", "integrated", "none"),
    "language": ("en", "de", "ja", "pt"),
}


@dataclass(frozen=True)
class Plot:
    """A plot has everything about one match that is left to chance."""

    fault: Fault
    seed: int
    onset: int
    faulty_peers: tuple
    generator: str
    shows_counter: bool
    # Games differ in whether they record a restored tick's end, and call Resync when they join.
    records_restored_tick: bool
    marks_join: bool
    restore: str | None  # as in `Fault`, whether or not it is to blame
    restore_tick: int


def desynced_match(fault, dice):
    """Return a match in which the fault leads to a divergence, drawing again until one does."""
    while True:
        plot = _draw_plot(fault, dice)
        match = _play(plot)
        if not _is_as_planned(match, plot):
            continue
        if fault.harmless_restore is None:
            return match
        # Only now is it known when the peers part. The restore must neither cure nor move that.
        restore_tick = match.first_bad_tick - dice.choice(fault.harmless_gaps)
        if restore_tick > ROLLBACK_TICKS:
            decoy = _play(replace(plot, restore=fault.harmless_restore, restore_tick=restore_tick))
            # A client that is never seen to match after joining would be another case.
            has_matched = match.first_bad_tick - 1 in decoy.client.last_passes
            if decoy.first_bad_tick == match.first_bad_tick and has_matched:
                return decoy


def healthy_match(dice, restore=None):
    """Return a match without a fault, whose client may go through a resync, join or rollback."""
    return _play(_draw_plot(Fault(Faulty, NOTHING, restore=restore, delays=range(5)), dice))


def _draw_plot(fault, dice):
    if fault.is_on_both:
        faulty_peers = "Server", "Client"
    elif fault.restore or fault.label_shift or dice.random() < 0.75:
        faulty_peers = ("Client",)
    else:
        faulty_peers = ("Server",)
    onset = dice.choice(fault.onsets)
    return Plot(
        fault,
        seed=dice.getrandbits(30),
        onset=onset,
        faulty_peers=faulty_peers,
        generator=fault.generator or dice.choice(["xorshift", "pcg"]),
        shows_counter=dice.random() < 0.5,
        # What a restore loses can show at once only in a frame of the restored tick.
        records_restored_tick=fault.delays == AT_ONCE or dice.random() < 0.5,
        marks_join=dice.random() < 0.5,
        restore=fault.restore,
        restore_tick=onset,
    )


def _is_as_planned(match, plot):
    if match.first_bad_tick is None:
        return False
    delay = match.first_bad_tick - plot.onset
    # A fault that is meant to show only after a restore must leave a frame that is seen to match.
    is_too_soon = plot.fault.restore and delay == 1 and not plot.records_restored_tick
    return delay in plot.fault.delays and not is_too_soon


def _play(plot):
    """Return the match, which ends soon after the peers part or once they no longer may."""
    fault = plot.fault
    server, client = _Peer(plot, "Server"), _Peer(plot, "Client")
    local_types = [name for name in dumps.LOCAL_TYPES if name != fault.undeclared]
    match = Match(
        server.capture,
        client.capture,
        dumps.config(local_types),
        dict.fromkeys(local_types),
        dumps.SINGLE_FLOATS,
    )
    tick, last_tick = 0, plot.onset + fault.delays[-1]
    while tick < last_tick:
        tick += 1
        server.step()
        _step_client(client, server, plot, tick)
        if match.first_bad_tick is None:
            has_rolled_back = plot.restore == "rollback" and tick == plot.restore_tick
            new_ticks = range(tick - ROLLBACK_TICKS * has_rolled_back, tick + 1)
            match.first_bad_tick = next(filter(match.differs_at, new_ticks), None)
        if match.first_bad_tick is not None:
            last_tick = match.first_bad_tick + TICKS_AFTER
    return match


def _step_client(client, server, plot, tick):
    """Run the client's tick, with any part of the restore that falls in it."""
    ticks_to_go = plot.restore_tick - tick
    if plot.restore == "join" and ticks_to_go >= 0:
        if ticks_to_go == 0:
            server.capture.add(Note(tick, "a player joins"))
            client.load(server.game.save(), Resync if plot.marks_join else None)
        return
    client.step()
    if plot.restore == "resync" and ticks_to_go == 0:
        client.load(server.game.save(), Resync)
    elif plot.restore == "rollback" and ticks_to_go == ROLLBACK_TICKS:
        client.own_snapshot = client.game.save()
    elif plot.restore == "rollback" and ticks_to_go == 0:
        client.load(client.own_snapshot, Rewind)
        for _ in range(ROLLBACK_TICKS):
            client.step()


class _Peer:
    """A peer is a game, and the code around it that tells the recorder what happens."""

    def __init__(self, plot, name):
        fault, is_faulty = plot.fault, name in plot.faulty_peers
        seed = plot.seed + (is_faulty and fault.is_other_match)
        dice = random.Random(f"generator {seed}")
        if plot.generator == "pcg":
            generator = Pcg(dice.getrandbits(63))
        else:
            generator = Xorshift(dice.getrandbits(31) | 1)
        mechanism = fault.mechanism if is_faulty else Faulty
        self.game = mechanism(seed, generator, name, plot.onset)
        self.dumper = dumps.Dumper(f"{seed} {name}", plot.shows_counter)
        self.label_shift = fault.label_shift if is_faulty else 0
        self.records_restored_tick = plot.records_restored_tick
        self.own_snapshot = None
        machine = random.Random(f"machine {seed} {name}")
        harmless = {fact: machine.choice(values) for fact, values in HARMLESS_FACTS.items()}
        self.capture = Capture(FACTS | harmless | (fault.facts if is_faulty else {}))

    @property
    def label(self):
        return self.game.world.tick + self.label_shift

    def step(self):
        self.game.step()
        for command in self.game.executed:
            self.capture.add(Input(self.label, command.player, command.text()))
        for text in self.game.notes:
            self.capture.add(Note(self.label, text))
        self.capture.add(self.dumper.frame(self.game, self.label))

    def load(self, snapshot, mark):
        """Restore a snapshot, and tell the recorder with `mark`: Resync, Rewind or None."""
        self.game.restore(snapshot)
        self.dumper.forget_handles()
        if mark:
            self.capture.add(mark(self.label))
        if self.records_restored_tick:
            self.capture.add(self.dumper.frame(self.game, self.label))
