"""The players' commands, which every peer's queue should deliver in the same tick."""

import random
from typing import NamedTuple

from synthetic.siege.world import MAP_SIZE, PLAYERS

VERB_WEIGHTS = {"move": 4, "stance": 2, "trade": 3, "train": 2, "build": 1}
COMMANDS_PER_TICK = 0.25  # from each player


class Command(NamedTuple):
    player: int
    verb: str
    arguments: tuple

    def text(self):
        """Return what the game passes to the recorder's `Input`."""
        return " ".join(map(str, (self.verb, *self.arguments)))


def commands_in(seed, tick, troops):
    """Return the commands that are due in a tick. `troops` has the ids of each player's units."""
    dice = random.Random(f"commands {seed} {tick}")
    return [
        _command(dice, player, troops[player])
        for player in PLAYERS
        if dice.random() < COMMANDS_PER_TICK
    ]


def _command(dice, player, unit_ids):
    [verb] = dice.choices(list(VERB_WEIGHTS), list(VERB_WEIGHTS.values()))
    place = dice.randrange(MAP_SIZE), dice.randrange(MAP_SIZE)
    partner = dice.choice([other for other in PLAYERS if other != player])
    arguments = {
        "move": (dice.choice(unit_ids), *place),
        "stance": (dice.choice(unit_ids), dice.randrange(3)),
        "trade": (partner, 10 * dice.randrange(2, 7)),
        "train": (),
        "build": place,
    }
    return Command(player, verb, arguments[verb])
