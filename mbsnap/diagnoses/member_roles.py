"""Guesses from a member's name what it is for, since a snapshot does not say."""

import re

from mbsnap.findings import Finding
from mbsnap.wording import words_of

_CLOCK_WORD = re.compile(r"(?:sim|server|current)?(?:tick|frame)s?(?:count|number|num|index|id)?")
_NOT_A_CLOCK = {"rate", "time", "ms", "interval", "delta", "per", "budget"}


def names_a_clock(name: str) -> bool:
    """Return whether a member's name is like a tick counter's: `SimTick` is, `TickRate` is not."""
    words = set(words_of(name))
    return any(map(_CLOCK_WORD.fullmatch, words)) and not words & _NOT_A_CLOCK


def is_of_a_clock(found: Finding) -> bool:
    """Return whether a finding says that the snapshots' own tick differs, as in `Header.Tick`.

    A tick inside a list, such as `Units[3].SpawnTick`, is ordinary state.
    """
    for step in found.steps:
        if step.kind != "member":
            return False
    if found.rule != "changed" or not found.steps or not found.has_values:
        return False
    return not isinstance(found.client_value, bool) and names_a_clock(found.steps[-1].name)


def is_of_a_choice(found: Finding) -> bool:
    """Return whether a finding says that the sides chose differently whom to attack or follow.

    A changed `TargetID` or entity handle is such a choice. A float like `TargetSpeed` is not.
    """
    if found.rule != "changed" or not found.steps or found.delta is not None:
        return False
    name = found.steps[-1].name.lower()
    return "target" in name or name in ("index", "serial") or found.is_of_a_handle
