"""The state of a siege. A snapshot is a copy of a `World`."""

from dataclasses import dataclass, field

from synthetic.siege.generators import Pcg, Xorshift

NOBODY = -1
PLAYERS = 1, 2, 3  # also their ids, so the counter of ids starts after them
STARTING_GOLD = 400
MAP_SIZE = 600


@dataclass
class Entity:
    """Each kind of entity uses only some of these members, which `dumps` lists."""

    id: int
    kind: str  # mine, worker, soldier, catapult, tower or shell
    x: float
    y: float
    owner: int = 0
    hit_points: int = 0
    armour: int = 0
    target: int = NOBODY
    cooldown: int = 0
    stance: int = 0
    goal: tuple = (0.0, 0.0)  # where a unit was sent, or where a shell will land
    has_goal: bool = False
    mine: int = NOBODY
    ore: int = 0  # in a mine, or on a worker's back
    work_left: int = 0  # until a tower is built
    damage: int = 0


@dataclass
class Player:
    gold: int = STARTING_GOLD
    wood: int = 120
    training_left: int = 0


@dataclass
class Trade:
    """A trade is agreed by a command, and settled a few ticks later."""

    due: int
    buyer: int
    seller: int
    gold: int


@dataclass
class World:
    generator: Xorshift | Pcg
    tick: int = 0
    next_id: int = max(PLAYERS) + 1
    players: dict = field(default_factory=lambda: {number: Player() for number in PLAYERS})
    entities: dict = field(default_factory=dict)  # by id, in the order in which loops visit them
    # Scripts keep the rest. A snapshot has it, but nobody has described it for dumps or recordings.
    trades: list = field(default_factory=list)
    savings: dict = field(default_factory=lambda: dict.fromkeys(PLAYERS, 0))

    def all_of(self, *kinds):
        """Return the entities of these kinds, in the container's order."""
        return [entity for entity in self.entities.values() if entity.kind in kinds]
