"""Guesses from a member's name what it is for, since a snapshot does not say."""

from mbsnap.findings import Finding
from mbsnap.values.clocks import names_a_clock
from mbsnap.wording import words_of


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


def follows_from_a_spawn(found: Finding) -> bool:
    """Return whether a spawn on one side would by itself make this difference.

    That is so of a new record and all in it, of a random seed, and of a counter such as `NextID`.
    """
    words = set(words_of(found.steps[-1].name)) if found.steps else set()
    is_of_a_counter = bool(words & {"id", "uid"} and words & {"next", "last", "counter"})
    return found.existed_before is False or found.is_of_a_seed or is_of_a_counter
