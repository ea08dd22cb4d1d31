"""Peers that run other code than a healthy one. Whatever then differs follows from the rules.

A mechanism lies dormant until its onset, which stands for the first time that a match takes the
faulty path through the code.
"""

import math
import random

from synthetic.battle import f32
from synthetic.siege.commands import Command
from synthetic.siege.game import MOBILE, TRADE_TICKS, Game
from synthetic.siege.world import NOBODY, PLAYERS, STARTING_GOLD


class Faulty(Game):
    """This is the base of the mechanisms, and by itself a healthy peer."""

    def __init__(self, seed, generator, peer, onset):
        self.onset = onset
        self.chance = random.Random(f"fault {seed} {peer}")
        self.has_struck = False
        self.postponed = []  # pairs of the tick in which something is due, and that thing
        super().__init__(seed, generator, peer)

    @property
    def is_active(self):
        return self.world.tick >= self.onset

    def strikes_once(self):
        """Return true the first time that it is asked from the onset on, and never again."""
        if self.has_struck or not self.is_active:
            return False
        self.has_struck = True
        return True

    def postpone(self, thing):
        self.postponed.append((self.world.tick + self.chance.randint(1, 3), thing))

    def now_due(self):
        return [thing for due, thing in self.postponed if due == self.world.tick]

    def distance_to_camera(self, entity):
        return math.dist(self.camera, (entity.x, entity.y))


# Commands


class LosesMove(Faulty):
    """The queue drops one command."""

    verb = "move"

    def execute(self, command):
        if not (command.verb == self.verb and self.strikes_once()):
            super().execute(command)


class LosesTrade(LosesMove):
    verb = "trade"


class LosesBuild(LosesMove):
    verb = "build"


class RunsCommandLate(Faulty):
    """A command misses its tick, and the peer runs it on arrival instead of waiting for it."""

    def due_commands(self):
        commands = super().due_commands()
        if commands and self.strikes_once():
            self.postpone(commands.pop())
        return self.now_due() + commands


class RunsOwnCommand(Faulty):
    """A button calls the executor itself, so the command is recorded but never sent."""

    def present(self):
        super().present()
        if self.strikes_once():
            player = self.chance.choice(PLAYERS)
            unit_id = self.chance.choice(self.troops[player])
            self.execute(Command(player, "stance", (unit_id, self.chance.randint(1, 2))))


class PanelWritesStance(Faulty):
    """A panel sets the stance of a player's units directly, with no command at all."""

    def present(self):
        super().present()
        if self.strikes_once():
            player, stance = self.chance.choice(PLAYERS), self.chance.randrange(3)
            for unit in self.world.all_of(*MOBILE):
                if unit.owner == player:
                    unit.stance = stance


class ConsoleGivesGold(Faulty):
    """A console command changes the world of the peer that typed it."""

    def present(self):
        super().present()
        if self.strikes_once():
            self.world.players[self.chance.choice(PLAYERS)].gold += 500
            self.notes.append("console: give gold 500")


# Snapshots and caches


class RestoreSkipsCache(Faulty):
    """Loading clears the count of towers, and nothing rebuilds it until a tower comes or goes."""

    def restore(self, snapshot):
        self.world = snapshot
        self.tower_counts = dict.fromkeys(PLAYERS, 0)


class NeverRefreshesCache(Faulty):
    """Only loading counts the towers, so a peer that has just joined is the one that is right."""

    def towers_changed(self):
        pass


class PanelRefreshesCache(NeverRefreshesCache):
    """The count of towers is stale on every peer, until a player opens the panel that shows it."""

    def present(self):
        super().present()
        if self.is_active and self.chance.random() < 0.1:
            self.count_towers()


class RestoreLosesTrades(Faulty):
    """The snapshot lacks the trades that are agreed and not yet settled."""

    def restore(self, snapshot):
        snapshot.trades = []
        super().restore(snapshot)


class RestoreLosesSavings(Faulty):
    """The snapshot lacks the savings, which matter only when the next dividend is paid."""

    def restore(self, snapshot):
        snapshot.savings = dict.fromkeys(PLAYERS, 0)
        super().restore(snapshot)


class RestoreLosesArmour(Faulty):
    """The snapshot lacks a member, which keeps the value that the constructor gave it."""

    member, default = "armour", 0

    def restore(self, snapshot):
        for entity in snapshot.entities.values():
            setattr(entity, self.member, self.default)
        super().restore(snapshot)


class RestoreLosesTargets(RestoreLosesArmour):
    member, default = "target", NOBODY


class RestoreLosesMines(RestoreLosesArmour):
    member, default = "mine", NOBODY


class RestoreGrantsStartingGold(Faulty):
    """The script that starts a match also runs after loading, and hands out gold again."""

    def restore(self, snapshot):
        super().restore(snapshot)
        for account in self.world.players.values():
            account.gold += STARTING_GOLD


class RestoreReorders(Faulty):
    """Loading pops the entities off a stack, so the container ends up backwards."""

    def restore(self, snapshot):
        snapshot.entities = dict(reversed(snapshot.entities.items()))
        super().restore(snapshot)


class RestoreKeepsGenerator(Faulty):
    """The generator is a global, which a rollback does not wind back."""

    def restore(self, snapshot):
        snapshot.generator = self.world.generator
        super().restore(snapshot)


# The start of a match


class KeepsLastMatchsWood(Faulty):
    """One player's stock is not reset between two matches."""

    def set_up(self):
        super().set_up()
        self.world.players[self.chance.choice(PLAYERS)].wood += self.chance.randint(1, 90)


class HasOtherUnitTable(Faulty):
    """A mod has changed the data from which soldiers are made."""

    def full_hit_points(self, kind):
        return super().full_hit_points(kind) + (20 if kind == "soldier" else 0)


class HasOtherTaxSetting(Faulty):
    """A lobby setting was not sent, and nothing reads it until taxes are paid."""

    def tax_per_tower(self):
        return 9 if self.is_active else super().tax_per_tower()


# Timing


class SpawnsLate(Faulty):
    """A new soldier appears only once its model has been streamed in."""

    def muster(self, player):
        if self.strikes_once():
            self.postpone(player)
        else:
            super().muster(player)

    def train_and_build(self):
        for player in self.now_due():
            super().muster(player)
        super().train_and_build()


class SettlesTradeLate(Faulty):
    """The command runs on time, but its settlement waits for an animation to end."""

    def trade_ticks(self):
        return TRADE_TICKS + (self.chance.randint(1, 3) if self.strikes_once() else 0)


class FiresEarly(Faulty):
    """A catapult's or a tower's cooldown counts as over while it still has a tick to run."""

    def is_loaded(self, entity):
        if self.is_active and entity.kind != "soldier":
            return entity.cooldown <= 1 and entity.work_left == 0
        return super().is_loaded(entity)


# Ids


class SpawnsTwice(Faulty):
    """A handler is bound twice, so one order for a soldier yields two."""

    def muster(self, player):
        super().muster(player)
        if self.strikes_once():
            super().muster(player)


class MarkerTakesId(Faulty):
    """The marker under a click is no part of the world, but takes its id from the world."""

    def present(self):
        super().present()
        if self.strikes_once():
            self.world.next_id += 1


# Order, and choices


class RendererSortsEntities(Faulty):
    """The renderer sorts the simulation's own container by depth."""

    def present(self):
        super().present()
        if self.strikes_once():
            by_depth = sorted(self.world.entities.values(), key=self.distance_to_camera)
            self.world.entities = {entity.id: entity for entity in by_depth}


class DigsInAddressOrder(Faulty):
    """The workers are kept in a set of pointers, which no dump shows."""

    def set_up(self):
        super().set_up()
        self.addresses = {entity_id: self.chance.random() for entity_id in self.world.entities}

    def diggers(self):
        workers = super().diggers()
        if self.is_active:
            workers.sort(key=lambda worker: self.addresses[worker.id])
        return workers


class HasOtherShovelLimit(Faulty):
    """An upgrade raises the most that a worker may take in a tick, by more on this peer."""

    def shovel_size(self):
        return super().shovel_size() + self.is_active


class HealsNearCamera(Faulty):
    """The healer takes the first of a list that the view has sorted."""

    def patient(self, wounded):
        if self.is_active:
            return min(wounded, key=self.distance_to_camera)
        return super().patient(wounded)


class AimsAtVisibleFoes(Faulty):
    """The search for a target asks the view which foes there are."""

    def foes_of(self, entity):
        foes = super().foes_of(entity)
        if self.is_active:
            return [foe for foe in foes if self.distance_to_camera(foe) < 300]
        return foes


class MovesByFrameTime(Faulty):
    """Movement is scaled by the time that the last frame took to draw."""

    def present(self):
        super().present()
        self.frame_time = self.chance.uniform(0.9, 1.1) if self.is_active else 1

    def speed_of(self, entity):
        return f32(super().speed_of(entity) * self.frame_time)


class SelectsLate(Faulty):
    """This peer is healthy. Its player just clicks on nothing before the onset."""

    def select(self):
        if self.is_active:
            super().select()


# Generators


class EffectDraws(Faulty):
    """A puff of smoke, which only this peer has on screen, draws from the shared generator."""

    def present(self):
        super().present()
        if self.strikes_once():
            for _ in range(self.chance.randint(1, 3)):
                self.draw(360)


class PicksVictimLocally(Faulty):
    """Lightning picks its victims with the C library's generator."""

    def lightning_victim(self, candidates):
        if self.is_active:
            return self.chance.choice(candidates)
        return super().lightning_victim(candidates)


class RollsDamageLocally(Faulty):
    """A sword's damage comes from the C library's generator."""

    def sword_roll(self):
        return 7 + self.chance.randrange(6) if self.is_active else super().sword_roll()


# Compilers, libraries and memory


class FusesMultiplyAdd(Faulty):
    """The compiler rounds a product and a sum once, where the other rounds twice."""

    def multiply_add(self, factor, other_factor, addend):
        if self.is_active:
            return f32(factor * other_factor + addend)
        return super().multiply_add(factor, other_factor, addend)


class HasOtherSquareRoot(Faulty):
    """A fast library multiplies by the reciprocal root, which rounds another way."""

    def square_root(self, number):
        if self.is_active and number:
            return f32(number * f32(1 / math.sqrt(number)))
        return super().square_root(number)


class EvaluatesRightToLeft(Faulty):
    """Two draws are arguments of one call, and this compiler makes the second one first."""

    def scatter(self):
        across, along = super().scatter()
        return (along, across) if self.is_active else (across, along)


class RoundsToNearest(Faulty):
    """A driver has changed the mode in which floats become integers."""

    def whole(self, number):
        return round(number) if self.is_active else super().whole(number)


class ReadsUninitialisedBonus(Faulty):
    """A shell's bonus is never set. Its memory is mostly zero, and sometimes used."""

    def shell_damage(self, shooter):
        is_dirty = self.is_active and self.chance.random() < 0.3
        return super().shell_damage(shooter) + (self.chance.randrange(256) if is_dirty else 0)
