"""Says what kind of fault a diff shows, for any structs."""

import re
from collections.abc import Iterator

from mbsnap.findings import Diagnosis, Finding
from mbsnap.wording import plural

FEW_ULPS, FEW_DRAWS = 16, 1000
_SEEDS = 1 << 32
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLOCK = re.compile(r"(?:sim|server|current)?(?:tick|frame)s?(?:count|number|num|index|id)?")
_NOT_A_CLOCK = {"rate", "time", "ms", "interval", "delta", "per", "budget"}


def diagnose(findings: list[Finding]) -> Iterator[Diagnosis]:
    errors = [one for one in findings if one.severity == "error"]
    if clocks := list(filter(is_clock, errors)):
        which = f"{clocks[0].path} differs ({clocks[0].message})"
        yield Diagnosis(
            "different-frames", len(clocks), f"{which}, so the files may not be comparable"
        )
    yield from _random_streams(errors)
    ulps = [one.details.get("ulps", 0) for one in errors]
    if ulps and min(ulps) >= 1 and max(ulps) <= FEW_ULPS:
        amount = f"{plural(len(ulps), 'value')} off by at most {plural(max(ulps), 'ULP')}"
        yield Diagnosis("float-drift", len(ulps), f"only float drift: {amount}")
    if not errors and (count := sum(one.rule == "reordered" for one in findings)):
        message = f"only order: {plural(count, 'list')} with the same items in another order"
        yield Diagnosis("order-only", count, message)


def _random_streams(errors: list[Finding]) -> Iterator[Diagnosis]:
    """Any two seeds are some draws apart, so only a small distance, in most of them, counts."""
    seeds = [one for one in errors if one.is_of_a_seed and one.rule == "changed"]
    leads = [(one, _lead(one.details["client"], one.details["server"])) for one in seeds]
    near = [(one, lead) for one, lead in leads if 0 < abs(lead) <= FEW_DRAWS]
    if near and len(near) * 2 >= len(seeds):
        first, lead = near[0]
        more = f", and {len(near) - 1:,} more are near too" if near[1:] else ""
        position = f"{plural(abs(lead), 'draw')} {'ahead of' if lead > 0 else 'behind'}"
        message = f"the client is {position} the server in {first.path}{more}"
        yield Diagnosis("rng-diverged", len(near), message, {"draws": lead})


def _lead(client: object, server: object) -> int:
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
    if found.rule != "changed" or not found.steps or isinstance(found.details.get("client"), bool):
        return False
    return names_a_clock(found.steps[-1].name)


def names_a_clock(name: str) -> bool:
    words = set(map(str.lower, _WORDS.findall(name)))
    return any(map(_CLOCK.fullmatch, words)) and not words & _NOT_A_CLOCK
