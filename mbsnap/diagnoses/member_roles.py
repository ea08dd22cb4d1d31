"""Guesses from a member's name what it is for, since a snapshot does not say."""

import re

from mbsnap.findings import Finding
from mbsnap.wording import words_of

_CLOCK_WORD = re.compile(r"(?:sim|server|current)?(?:tick|frame)s?(?:count|number|num|index|id)?")
_NOT_A_CLOCK = {"rate", "time", "ms", "interval", "delta", "per", "budget"}


def names_a_clock(name: str) -> bool:
    """Return whether a member's name is like a tick counter's: `SimTick` is, `TickRate` is not.

    A snapshot does not say which member is its frame number, so it is guessed by name, as to warn
    that two files are of different ticks.
    """
    words = set(words_of(name))
    return any(map(_CLOCK_WORD.fullmatch, words)) and not words & _NOT_A_CLOCK


def is_of_a_clock(found: Finding) -> bool:
    """Return whether a difference is in the snapshots' own tick counter, as in `Header.Tick`.

    The files may then just be of different frames. A tick inside a list, such as
    `Units[3].SpawnTick`, is ordinary state.
    """
    for step in found.steps:
        if step.kind != "member":
            return False
    if found.rule != "changed" or not found.steps or not found.has_values:
        return False
    return not isinstance(found.client_value, bool) and names_a_clock(found.steps[-1].name)


def is_of_a_choice(found: Finding) -> bool:
    """Return whether a reported difference is in whom a unit chose to attack or follow.

    Such a choice is more likely the cause of a desync than its effect. A changed `TargetID` or
    reference to an entity (a handle) is one. A float like `TargetSpeed` is not.
    """
    if found.rule != "changed" or not found.steps or found.delta is not None:
        return False
    name = found.steps[-1].name.lower()
    return "target" in name or name in ("index", "serial") or found.is_of_a_handle
