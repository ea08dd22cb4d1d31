"""The faults of both battles, and a match for each fault and seed."""

import random
from collections.abc import Callable
from typing import NamedTuple

from synthetic.siege import faults as siege_faults
from synthetic.siege import matches as siege_matches
from synthetic.yardstick import lockstep_matches


class Battle(NamedTuple):
    faults: dict  # by name. Each has its `truth`, and the `media` in which it can occur
    desynced_match: Callable
    healthy_match: Callable


BATTLES = {
    "lockstep": Battle(
        lockstep_matches.FAULTS, lockstep_matches.desynced_match, lockstep_matches.healthy_match
    ),
    "siege": Battle(siege_faults.FAULTS, siege_matches.desynced_match, siege_matches.healthy_match),
}


def case(battle, fault, seed):
    """Return the desynced match for a battle's and a fault's name. It is the same every time."""
    dice = random.Random(f"{battle} {fault} {seed}")
    return BATTLES[battle].desynced_match(BATTLES[battle].faults[fault], dice)
