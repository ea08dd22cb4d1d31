"""Says what kind of fault a diff shows, for any structs."""

import re
from collections.abc import Iterator
from itertools import chain
from math import fsum, isclose
from operator import sub
from typing import Any

from mbsnap.comparison.divergence import Differences, Divergence, record_depth
from mbsnap.comparison.scalars import ulps_apart
from mbsnap.findings import Diagnosis, Finding
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.model import narrow
from mbsnap.values.paths import Step
from mbsnap.wording import plural, words_of

FEW_ULPS, FEW_DRAWS = 16, 1000
_FLOAT_STEP = 2.0**-23  # a float's last bit, as a share of its value
_USUAL_FACTOR = 1000  # the most that a float is taken to be multiplied by: a speed, a distance
_CANCELLING = 200  # how many times larger than what is left over the differences must be
_MOST_SEARCHED = 1000  # errors, for a 32-bit float to name
_SEEDS = 1 << 32
_CLOCK = re.compile(r"(?:sim|server|current)?(?:tick|frame)s?(?:count|number|num|index|id)?")
_NOT_A_CLOCK = {"rate", "time", "ms", "interval", "delta", "per", "budget"}


def diagnose(findings: list[Finding], divergence: Divergence) -> Iterator[Diagnosis]:
    errors = [one for one in findings if one.severity == "error"]
    if clocks := [one for group in divergence.groups if is_clock(group[0]) for one in group]:
        which = f"{clocks[0].path} differs ({clocks[0].message})"
        advice = "check that both sides dump at the same tick"
        message = f"{which}, so the files may not be comparable; {advice}"
        yield Diagnosis("different-frames", len(clocks), message)
    seeds = [one for group in divergence.groups if group[0].is_of_a_seed for one in group]
    yield from _random_streams([one for one in seeds if one.rule == "changed"], errors)
    if drift := errors and _float_drift(errors):
        yield drift
    elif not seeds:
        yield from _iteration_order(divergence.members)
    if not errors and (count := sum(one.rule == "reordered" for one in findings)):
        message = (
            f"only order: {plural(count, 'list')} with the same items in another order; "
            "check that the simulation does not walk them in that order"
        )
        yield Diagnosis("order-only", count, message)


def _float_drift(errors: list[Finding]) -> Diagnosis | None:
    """Last bits alone, or a float's last bits and errors as small as those could have fed."""
    if not all(one.details.get("ulps") and _may_be_fed(one) for one in errors[:FIRST_FEW]):
        return None
    if not min(ulps := [one.details.get("ulps", 0) for one in errors]):
        return None
    roots, fed = errors, 0
    if max(ulps) > FEW_ULPS:
        if not all(map(_may_be_fed, errors)):
            return None
        floats = list(map(_ulps_as_floats, errors))
        roots = [one for one, count in zip(errors, floats, strict=True) if count]
        fed = sum(not one and other > FEW_ULPS for one, other in zip(floats, ulps, strict=True))
        ulps = [count for count in floats if count]
    if not roots:
        return None
    roots = [*filter(_ulps_as_floats, roots[:_MOST_SEARCHED])] or roots[:_MOST_SEARCHED]
    amount = f"{plural(len(errors) - fed, 'value')} off by at most {plural(max(ulps), 'ULP')}"
    spread = f", and {fed:,} more by as little as that can cause" if fed else ""
    message = f"only float drift: {amount}{spread}; look at the arithmetic behind {roots[0].path}"
    return Diagnosis("float-drift", len(errors), message, {"path": roots[0].path}, roots=roots)


def _ulps_as_floats(found: Finding) -> int:
    """0 unless both are 32-bit floats, whatever holds them, and differ in their last bits."""
    ours, theirs = found.details["client"], found.details["server"]
    if not (type(ours) in (int, float) and type(theirs) in (int, float)):
        return 0
    if found.details["ulps"] > FEW_ULPS and not (ours % 1 or theirs % 1):
        return 0  # any whole number of a few digits fits a float
    are_narrow = all(isclose(narrow(one), one, rel_tol=1e-15) for one in (ours, theirs))
    count = ulps_apart(narrow(ours), narrow(theirs), single=True) if are_narrow else 0
    return count if count <= FEW_ULPS else 0


def _may_be_fed(found: Finding) -> bool:
    value = found.details["server"]
    scale = max(abs(value) if isinstance(value, int | float) else 0, _USUAL_FACTOR)
    return bool(abs(found.details["delta"]) <= FEW_ULPS * _FLOAT_STEP * scale)


def _iteration_order(members: list[Differences]) -> Iterator[Diagnosis]:
    kinds = [(one, _balance(one)) for one in members]
    if not (balanced := [(one, kind) for one, kind in kinds if kind]):
        return
    involved: set[Step] = set().union(*(one.records() for one, _ in balanced))
    # Hitting another target moves damage between two entities too, but shows in a third.
    is_a_pair = len(involved) == 2
    for one in (one for one, kind in kinds if not kind and (is_a_pair or not one.deltas)):
        is_outside = one.depth is None or not involved.issuperset(one.records())
        if is_outside or is_a_choice(one.findings[0]):
            return
    member, kind = balanced[0]
    count = len(set(member.records()))
    message = (
        f"no seed differs, and {kind.format(member.member)} {plural(count, 'record')}; "
        "look for a loop that writes it, and that the sides run in different orders"
    ) + ", or else for a hit on the wrong one of the two" * is_a_pair
    roots = [one.findings[0] for one, _ in balanced]
    yield Diagnosis("iteration-order", count, message, {"path": member.member}, roots=roots)


def _balance(member: Differences) -> str:
    """How the member's changes amount to none, in words; or else empty."""
    found = member.findings
    if found[0].rule != "changed" or member.depth is None or not found[1:]:
        return ""
    if abs(sum(member.deltas)) * _CANCELLING > sum(map(abs, member.deltas)):
        return ""
    ours, theirs = ([one.details.get(side) for one in found] for side in ("client", "server"))
    is_choice = is_a_choice(found[0])  # two who have each other's target are no pattern
    if len(set(member.records())) < 2 + is_choice or type(ours[0]) is list:
        return ""
    are_numbers = {*map(type, ours), *map(type, theirs)} <= {int, float}
    if (are_numbers and not _cancel(ours, theirs)) or "evidence" in found[0].details:
        return ""
    if sorted(map(repr, ours)) == sorted(map(repr, theirs)):
        return "the values of {} are permuted among"
    return "the differences in {} cancel out across" if are_numbers and not is_choice else ""


def _cancel(ours: list[Any], theirs: list[Any]) -> bool:
    if float not in {*map(type, ours), *map(type, theirs)}:
        return bool(sum(ours) == sum(theirs))
    if not (size := sum(map(abs, ours)) + sum(map(abs, theirs))) < 1e300:
        return False
    is_narrow = all(narrow(one) == one for one in theirs)
    rounding = size * (_FLOAT_STEP if is_narrow else 2.0**-48)
    moved = sum(map(abs, map(sub, ours, theirs)))
    return bool(abs(fsum(ours) - fsum(theirs)) <= rounding < moved / _CANCELLING)


def is_a_choice(found: Finding) -> bool:
    """Of whom to attack or follow."""
    if found.rule != "changed" or not found.steps or "delta" in found.details:
        return False
    name = found.steps[-1].name.lower()
    return "target" in name or name in ("index", "serial") or "is_handle" in found.details


def _random_streams(seeds: list[Finding], errors: list[Finding]) -> Iterator[Diagnosis]:
    """Any two seeds are some draws apart, so only a small distance, in most of them, counts."""
    leads = [(one, draws_apart(one.details["client"], one.details["server"])) for one in seeds]
    near = [(one, lead) for one, lead in leads if 0 < abs(lead) <= FEW_DRAWS]
    if near and len(near) * 2 >= len(seeds):
        first, lead = near[0]
        more = f", and {len(near) - 1:,} more are near too" if near[1:] else ""
        position = f"{plural(abs(lead), 'draw')} {'ahead of' if lead > 0 else 'behind'}"
        record = first.steps[: (record_depth(first.steps) or 0) + 1]
        own = (one for one in errors if one.steps[: len(record)] == record)
        advice = "look for a draw that only one side makes"
        rule = "only-on-client" if lead > 0 else "only-on-server"  # a spawn makes draws
        spawns = (
            one
            for one in errors
            if one.rule == rule and one.steps and one.steps[-1].label is not None
        )
        choices = chain(filter(is_a_choice, own), spawns, filter(is_a_choice, errors))
        if choice := next(choices, None):
            advice = f"that may only follow from {choice.path}, so look at that first"
        message = f"the client is {position} the server in {first.path}{more}; {advice}"
        roots = [] if choice else [one for one, _ in near]
        yield Diagnosis("rng-diverged", len(near), message, {"draws": lead}, roots=roots)


def draws_apart(client: object, server: object) -> int:
    """The draws from the server's FRandomStream seed to the client's, found a bit at a time."""
    if type(client) is not int or type(server) is not int:
        return 0
    seed, multiplier, increment, draws = server, 196314165, 907633515, 0
    for bit in (1 << shift for shift in range(32)):
        if (seed ^ client) & bit:
            seed, draws = (seed * multiplier + increment) % _SEEDS, draws | bit
        multiplier, increment = multiplier**2 % _SEEDS, increment * (multiplier + 1) % _SEEDS
    return draws if draws < _SEEDS // 2 else draws - _SEEDS


def is_clock(found: Finding) -> bool:
    for step in found.steps:
        if step.kind != "member":
            return False
    if found.rule != "changed" or not found.steps or "client" not in found.details:
        return False  # of a blob, a recording may hold only the sums
    return not isinstance(found.details["client"], bool) and names_a_clock(found.steps[-1].name)


def names_a_clock(name: str) -> bool:
    words = set(words_of(name))
    return any(map(_CLOCK.fullmatch, words)) and not words & _NOT_A_CLOCK
