"""What a peer of the siege shows of its state, in dumps and to the recorder."""

import random

from synthetic.siege.game import ARMED, MOBILE, MORTAL
from synthetic.siege.world import NOBODY
from synthetic.world import fragment
from synthetic.yardstick.captures import Frame, Row, entity_rows

MATCH_ID = 0  # the entity that holds, in a recording, what belongs to no other
SINGLE_FLOATS = frozenset({"X", "Y"})
# Each type that differs between healthy peers, and the path that hides it in dumps.
LOCAL_PATHS = {"Camera": "Camera", "Selection": "**[_structType=Selection]"}
LOCAL_TYPES = "Handle", *LOCAL_PATHS


def config(local_types=LOCAL_TYPES):
    """Return the mbsnap.toml that tells of these local types."""
    paths = ", ".join(f'"{path}"' for name, path in LOCAL_PATHS.items() if name in local_types)
    handle = 'handle = "Entities[*].Handle"\n' if "Handle" in local_types else ""
    return f"{handle}ignore = [{paths}]\n"


class Dumper:
    """This makes one peer's frames, and gives each entity a handle that is that peer's own."""

    def __init__(self, name, shows_counter):
        self.dice = random.Random(f"handles {name}")
        self.shows_counter = shows_counter  # only some games think of recording it
        self.handles = {}
        self.slots_used = self.dice.randrange(50)

    def forget_handles(self):
        """Have every entity get a new handle, as it does when a snapshot is loaded."""
        self.handles = {}

    def handle(self, entity_id):
        if entity_id == NOBODY:
            return {"Index": 0, "Serial": 0}
        if entity_id not in self.handles:
            self.slots_used += self.dice.randrange(1, 4)
            self.handles[entity_id] = {
                "Index": self.slots_used,
                "Serial": self.dice.randrange(1, 9),
            }
        return self.handles[entity_id]

    def frame(self, game, label):
        """Return the game's present state, as the frame with this number."""
        world = game.world
        match = {"RandomState": world.generator.state}
        if self.shows_counter:
            match["NextId"] = world.next_id
        accounts = {
            number: {"Gold": player.gold, "Wood": player.wood, "TrainingLeft": player.training_left}
            for number, player in world.players.items()
        }
        entities = [
            {
                "UniqueID": entity.id,
                "Handle": self.handle(entity.id),
                "Fragments": list(self.fragments(entity, game)),
            }
            for entity in world.entities.values()
        ]
        dump = {
            "Tick": world.tick,
            "Match": match,
            "Camera": _point(*game.camera),
            "Players": [{"Slot": number} | account for number, account in accounts.items()],
            "Entities": entities,
        }
        rows = [
            Row("Match", MATCH_ID, match),
            Row("Camera", MATCH_ID, dump["Camera"]),
            *(Row("Account", number, account) for number, account in accounts.items()),
            *entity_rows(entities, list(world.entities)),
        ]
        return Frame(label, dump, rows)

    def fragments(self, entity, game):
        yield fragment("Pose", Location=_point(entity.x, entity.y))
        if entity.kind in MORTAL:
            yield fragment(
                "Body", Owner=entity.owner, HitPoints=entity.hit_points, Armour=entity.armour
            )
            yield fragment("Selection", bSelected=entity.id == game.selected)
        if entity.kind in ARMED:
            yield fragment("Weapon", Target=self.handle(entity.target), Cooldown=entity.cooldown)
        if entity.kind in MOBILE:
            yield fragment(
                "Orders", Goal=_point(*entity.goal), bHasGoal=entity.has_goal, Stance=entity.stance
            )
        if entity.kind == "catapult":
            yield fragment("SiegeEngineTag")
        elif entity.kind == "tower":
            yield fragment("Construction", WorkLeft=entity.work_left)
        elif entity.kind == "worker":
            yield fragment("Cargo", Carried=entity.ore, MineId=entity.mine)
        elif entity.kind == "mine":
            yield fragment("Deposit", Ore=entity.ore)
        elif entity.kind == "shell":
            yield fragment(
                "Flight",
                Impact=_point(*entity.goal),
                Victim=self.handle(entity.target),
                Damage=entity.damage,
            )


def _point(x, y):
    return {"X": x, "Y": y}
