"""The rules of the siege, as a healthy peer runs them.

The methods are small so that a faulty peer can replace one of them and inherit the rest.
"""

import copy
import math
import random

from synthetic.battle import f32
from synthetic.siege.commands import commands_in
from synthetic.siege.world import MAP_SIZE, NOBODY, PLAYERS, Entity, Trade, World

MOBILE = "soldier", "catapult"
ARMED = *MOBILE, "tower"
MORTAL = *ARMED, "worker"
SPEED = {"soldier": f32(14.3), "catapult": f32(6.7), "shell": f32(95.5)}
REACH = {"soldier": 60, "catapult": 330, "tower": 260}
RELOAD_TICKS = {"soldier": 3, "catapult": 7, "tower": 9}
ARMOUR = {"soldier": 3, "catapult": 1, "tower": 5, "worker": 2}
SOLDIER_COST, TOWER_COST = 60, 90
TRAINING_TICKS, BUILDING_TICKS, TRADE_TICKS = 4, 5, 3
TAX_EVERY, STORM_EVERY, HEALING_EVERY, DIVIDEND_EVERY = 4, 6, 5, 20
ORE_PER_TICK, FULL_LOAD = 9, 40
HIT_POINTS = {"soldier": 140, "catapult": 110, "tower": 260, "worker": 90}


class Game:
    """One peer runs this: the shared world, a cache of it, and what is the peer's own."""

    def __init__(self, seed, generator, peer):
        self.seed = seed
        self.local = random.Random(f"local {seed} {peer}")
        self.camera = self.local.uniform(0, MAP_SIZE), self.local.uniform(0, MAP_SIZE)
        self.selected = NOBODY
        self.executed, self.notes = [], []  # of the latest tick, for the recorder
        self.world = World(generator)
        self.set_up()
        self.troops = {
            player: [unit.id for unit in self.world.all_of(*MOBILE) if unit.owner == player]
            for player in PLAYERS
        }
        self.count_towers()

    # The start, and snapshots

    def set_up(self):
        mines = [self.spawn("mine", 0, *self.random_place()) for _ in range(2)]
        for player in PLAYERS:
            self.spawn("tower", player, *self.random_place())
            for kind in MOBILE:
                self.spawn(kind, player, *self.random_place())
            for mine in mines:
                self.spawn("worker", player, mine.x + 9 * player, mine.y).mine = mine.id
        for entity in self.world.all_of(*ARMED):
            entity.cooldown = self.draw(RELOAD_TICKS[entity.kind])

    def save(self):
        return copy.deepcopy(self.world)

    def restore(self, snapshot):
        self.world = snapshot
        self.count_towers()

    def count_towers(self):
        """Rebuild the cache of how many finished towers each player has."""
        self.tower_counts = dict.fromkeys(PLAYERS, 0)
        for tower in self.world.all_of("tower"):
            self.tower_counts[tower.owner] += tower.work_left == 0

    # One tick

    def step(self):
        self.world.tick += 1
        self.executed, self.notes = [], []
        self.present()
        for command in self.due_commands():
            self.execute(command)
        self.settle_trades()
        self.train_and_build()
        self.dig()
        self.pay()
        for entity in self.world.all_of(*ARMED):
            self.aim(entity)
        for unit in self.world.all_of(*MOBILE):
            self.march(unit)
        for shell in self.world.all_of("shell"):
            self.fly(shell)
        for entity in self.world.all_of(*ARMED):
            self.attack(entity)
        self.storm()
        self.heal()
        self.bury()

    def present(self):
        """Run the view and the interface between two ticks. They must leave the world alone."""
        self.camera = tuple(axis + self.local.uniform(-30, 30) for axis in self.camera)
        if self.local.random() < 0.2:
            self.select()

    def select(self):
        self.selected = self.local.choice(self.world.all_of(*MORTAL)).id

    # Commands

    def due_commands(self):
        return commands_in(self.seed, self.world.tick, self.troops)

    def execute(self, command):
        self.executed.append(command)
        getattr(self, f"obey_{command.verb}")(command.player, *command.arguments)

    def obey_move(self, player, unit_id, x, y):
        if unit := self.world.entities.get(unit_id):
            unit.goal, unit.has_goal = (float(x), float(y)), True

    def obey_stance(self, player, unit_id, stance):
        if unit := self.world.entities.get(unit_id):
            unit.stance = stance

    def obey_trade(self, player, partner, gold):
        self.world.trades.append(Trade(self.world.tick + self.trade_ticks(), player, partner, gold))

    def obey_train(self, player):
        account = self.world.players[player]
        if account.gold >= SOLDIER_COST and not account.training_left:
            account.gold -= SOLDIER_COST
            account.training_left = TRAINING_TICKS

    def obey_build(self, player, x, y):
        account = self.world.players[player]
        if account.gold >= TOWER_COST:
            account.gold -= TOWER_COST
            self.spawn("tower", player, x, y).work_left = BUILDING_TICKS

    # The economy

    def trade_ticks(self):
        return TRADE_TICKS

    def settle_trades(self):
        for trade in [trade for trade in self.world.trades if trade.due <= self.world.tick]:
            self.world.trades.remove(trade)
            buyer, seller = self.world.players[trade.buyer], self.world.players[trade.seller]
            wood = trade.gold // 2
            if buyer.gold >= trade.gold and seller.wood >= wood:
                buyer.gold, seller.gold = buyer.gold - trade.gold, seller.gold + trade.gold
                buyer.wood, seller.wood = buyer.wood + wood, seller.wood - wood

    def train_and_build(self):
        for player, account in self.world.players.items():
            if account.training_left:
                account.training_left -= 1
                if not account.training_left:
                    self.muster(player)
        for tower in self.world.all_of("tower"):
            if tower.work_left:
                tower.work_left -= 1
                if not tower.work_left:
                    self.towers_changed()

    def muster(self, player):
        """Put a newly trained soldier at the player's gate."""
        self.spawn("soldier", player, MAP_SIZE * player / 4, 0)

    def towers_changed(self):
        self.count_towers()

    def dig(self):
        """Share out each mine's ore. There is too little for all, so the first come off best."""
        for mine in self.world.all_of("mine"):
            mine.ore += ORE_PER_TICK
        for worker in self.diggers():
            if worker.ore >= FULL_LOAD:
                self.world.players[worker.owner].gold += worker.ore
                self.world.savings[worker.owner] += worker.ore
                worker.ore = 0
            elif mine := self.world.entities.get(worker.mine):
                taken = min(mine.ore, self.shovel_size())
                mine.ore, worker.ore = mine.ore - taken, worker.ore + taken

    def diggers(self):
        return self.world.all_of("worker")

    def shovel_size(self):
        return 4

    def pay(self):
        for player, account in self.world.players.items():
            if self.world.tick % TAX_EVERY == 0:
                account.gold += self.tax_per_tower() * self.tower_counts[player]
            if self.world.tick % DIVIDEND_EVERY == 0:
                account.gold += self.world.savings[player] // 10
                self.world.savings[player] = 0

    def tax_per_tower(self):
        return 7

    # Fighting

    def aim(self, entity):
        if entity.target == NOBODY and (foes := self.foes_of(entity)):
            entity.target = min(foes, key=lambda foe: self.distance(entity, (foe.x, foe.y))).id

    def foes_of(self, entity):
        return [other for other in self.world.all_of(*ARMED) if other.owner != entity.owner]

    def march(self, unit):
        foe = self.world.entities.get(unit.target)
        if unit.has_goal:
            if self.advance(unit, unit.goal):
                unit.has_goal, unit.target = False, NOBODY
        elif foe and not self.is_in_reach(unit, foe):
            self.advance(unit, (foe.x, foe.y))

    def advance(self, entity, place):
        """Move towards a place, and return whether the entity has arrived."""
        gap, speed = self.distance(entity, place), self.speed_of(entity)
        if gap <= speed:
            entity.x, entity.y = place
            return True
        share = f32(speed / gap)
        entity.x = self.multiply_add(f32(place[0] - entity.x), share, entity.x)
        entity.y = self.multiply_add(f32(place[1] - entity.y), share, entity.y)
        return False

    def speed_of(self, entity):
        return SPEED[entity.kind]

    def multiply_add(self, factor, other_factor, addend):
        return f32(f32(factor * other_factor) + addend)

    def distance(self, entity, place):
        across, along = entity.x - place[0], entity.y - place[1]
        return self.square_root(f32(across * across + along * along))

    def square_root(self, number):
        return f32(math.sqrt(number))

    def is_in_reach(self, entity, foe):
        return self.distance(entity, (foe.x, foe.y)) <= REACH[entity.kind]

    def attack(self, entity):
        entity.cooldown = max(0, entity.cooldown - 1)
        foe = self.world.entities.get(entity.target)
        if foe and self.is_loaded(entity) and self.is_in_reach(entity, foe):
            entity.cooldown = RELOAD_TICKS[entity.kind]
            if entity.kind == "soldier":
                self.wound(foe, self.sword_roll() + 2 * entity.stance)
            else:
                self.fire(entity, foe)

    def is_loaded(self, entity):
        return entity.cooldown == 0 and entity.work_left == 0

    def sword_roll(self):
        return 7 + self.draw(6)

    def fire(self, shooter, foe):
        shell = self.spawn("shell", shooter.owner, shooter.x, shooter.y)
        across, along = self.scatter()
        shell.goal = f32(foe.x + across), f32(foe.y + along)
        shell.target, shell.damage = foe.id, self.shell_damage(shooter)

    def scatter(self):
        return self.draw(21) - 10, self.draw(21) - 10

    def shell_damage(self, shooter):
        return 14 + 2 * shooter.stance

    def fly(self, shell):
        if self.advance(shell, shell.goal):
            del self.world.entities[shell.id]
            if victim := self.world.entities.get(shell.target):
                self.wound(victim, shell.damage)

    def wound(self, victim, damage):
        victim.hit_points -= self.whole(damage * (1 - victim.armour / 16))

    def whole(self, number):
        return int(number)

    def storm(self):
        if self.world.tick % STORM_EVERY == 0:
            self.notes.append("lightning strikes")
            for _ in range(2):
                self.lightning_victim(self.world.all_of(*MORTAL)).hit_points -= 12

    def lightning_victim(self, candidates):
        return candidates[self.draw(len(candidates))]

    def heal(self):
        if self.world.tick % HEALING_EVERY == 0:
            wounded = [
                entity
                for entity in self.world.all_of(*MORTAL)
                if entity.hit_points <= self.full_hit_points(entity.kind) - 8
            ]
            if wounded:
                self.patient(wounded).hit_points += 8

    def patient(self, wounded):
        return min(wounded, key=lambda entity: (entity.hit_points, entity.id))

    def bury(self):
        for dead in [entity for entity in self.world.all_of(*MORTAL) if entity.hit_points <= 0]:
            del self.world.entities[dead.id]
            self.notes.append(f"player {dead.owner} lost a {dead.kind}")
            for entity in self.world.entities.values():
                if entity.target == dead.id:
                    entity.target = NOBODY
            if dead.kind == "tower":
                self.towers_changed()

    # What every rule uses

    def draw(self, limit):
        return self.world.generator.below(limit)

    def random_place(self):
        return self.draw(MAP_SIZE), self.draw(MAP_SIZE)

    def spawn(self, kind, owner, x, y):
        entity = Entity(self.world.next_id, kind, f32(x), f32(y), owner)
        if kind in MORTAL:
            entity.hit_points, entity.armour = self.full_hit_points(kind), ARMOUR[kind]
        self.world.next_id += 1
        self.world.entities[entity.id] = entity
        return entity

    def full_hit_points(self, kind):
        return HIT_POINTS[kind]
