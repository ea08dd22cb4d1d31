"""Notices a random stream that one side has drawn from more often than the other."""

from collections.abc import Iterator
from itertools import chain

from mbsnap.comparison.divergence import record_depth
from mbsnap.diagnoses.evidence import DiffEvidence, Sign
from mbsnap.diagnoses.member_roles import is_of_a_choice
from mbsnap.findings import Finding
from mbsnap.wording import plural

_FEW_DRAWS = 1000  # any two seeds are some draws apart, so only a small distance says anything

# Each draw from an FRandomStream makes its seed `seed * _MULTIPLIER + _INCREMENT`, in 32 bits.
_MULTIPLIER, _INCREMENT = 196314165, 907633515
_SEED_COUNT = 1 << 32


def rng_diverged(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if one peer has drawn a few more random numbers than the other.

    Example: one more draw turns the server's `Seed` into the client's. At least half of the seeds
    that differ in the diff, which `evidence` has, must be that near.
    """
    seeds = [error for error in evidence.seed_errors if error.rule == "changed"]
    leads = ((seed, draws_apart(seed.client_value, seed.server_value)) for seed in seeds)
    near = [(seed, lead) for seed, lead in leads if 0 < abs(lead) <= _FEW_DRAWS]
    if not near or len(near) * 2 < len(seeds):
        return

    first, lead = near[0]
    side = "ahead of" if lead > 0 else "behind"
    seen = f"the client is {plural(abs(lead), 'draw')} {side} the server in {first.path}"
    if len(near) > 1:
        seen += f", and {len(near) - 1:,} more are near too"
    if reason := _reason_for_draws(first, lead, evidence.errors):
        advice = f"that may only follow from {reason.path}, so look at that first"
        roots = []
    else:
        advice = "look for a draw that only one side makes"
        roots = [seed for seed, _ in near]
    yield Sign(len(near), f"{seen}; {advice}", {"draws": lead}, roots)


def _reason_for_draws(seed: Finding, lead: int, errors: list[Finding]) -> Finding | None:
    """Return one of a diff's `errors` that may explain why a random seed differs, or None.

    The user is told to look at that error first. `seed` is the error about the seed itself. `lead`
    is how many more numbers the client drew, and is negative for fewer. The best explanation is
    that the seed's own entity chose another target. Next is a spawn on the side that is ahead,
    since spawning makes draws, and last a changed target in any entity.
    """
    record = seed.steps[: (record_depth(seed.steps) or 0) + 1]
    in_record = (error for error in errors if error.steps[: len(record)] == record)
    spawn_rule = "only-on-client" if lead > 0 else "only-on-server"
    spawns = (
        error
        for error in errors
        if error.rule == spawn_rule and error.steps and error.steps[-1].label is not None
    )
    reasons = chain(filter(is_of_a_choice, in_record), spawns, filter(is_of_a_choice, errors))
    return next(reasons, None)


def draws_apart(client_seed: object, server_seed: object) -> int:
    """Return how many draws lead from the server's FRandomStream seed to the client's.

    The count is negative if the client is behind, and 0 if either seed is no integer.

    A small count shows that one peer drew a few extra random numbers, and a huge one that the seeds
    are unrelated.
    """
    if type(client_seed) is not int or type(server_seed) is not int:
        return 0
    # 2**n draws flip bit n of a seed and keep the bits below, so each bit decides one jump.
    seed, draws = server_seed, 0
    multiplier, increment = _MULTIPLIER, _INCREMENT  # of a jump by `bit` draws
    for bit in (1 << position for position in range(32)):
        if (seed ^ client_seed) & bit:
            seed = (seed * multiplier + increment) % _SEED_COUNT
            draws |= bit
        increment = increment * (multiplier + 1) % _SEED_COUNT
        multiplier = multiplier**2 % _SEED_COUNT
    return draws if draws < _SEED_COUNT // 2 else draws - _SEED_COUNT
