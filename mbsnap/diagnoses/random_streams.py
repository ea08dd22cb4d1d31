"""Notices a random stream that one side has drawn from more often than the other."""

from collections.abc import Iterator

from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, Sign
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
    if any(_explains_draws(error, lead) for error in evidence.errors):
        return
    side = "ahead of" if lead > 0 else "behind"
    seen = f"the client is {plural(abs(lead), 'draw')} {side} the server in {first.path}"
    if len(near) > 1:
        seen += f", and {len(near) - 1:,} more are near too"
    advice = "look for a draw that only one side makes"
    if len(seeds) < len(evidence.errors):
        advice += ", or for a branch that leads to it among the other differences"
    yield Sign(len(near), f"{seen}; {advice}", {"draws": lead}, [seed for seed, _ in near])


def generator_parted(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a generator of any kind parts, and nothing else explains why it does.

    Its draws cannot be counted. So it must be all that differs as the desync in `evidence` begins,
    but for amounts that have changed on both peers. Example: `RngState` differs, and a hit that
    both peers dealt took 7 on the client and 9 on the server.
    """
    errors = evidence.episode.errors
    seeds = [error for error in errors if error.is_of_a_seed and error.rule == "changed"]
    others = [error for error in errors if not error.is_of_a_seed]
    if not seeds or evidence.is_from_the_start or not all(map(_may_be_another_roll, others)):
        return
    seen = f"only the generator's state differs, in {seeds[0].path}"
    if others:
        seen = (
            f"the generator's state differs in {seeds[0].path}, and otherwise only amounts that "
            "both sides have just set"
        )
    advice = "look for a draw that only one side makes, or for a new seed"
    yield Sign(len(seeds), f"{seen}; {advice}", roots=seeds)


def _may_be_another_roll(error: Finding) -> bool:
    """Return whether a difference is in a number that both peers have just set, as dice would.

    If one peer has kept its number, the two have done different things, and the draws may follow
    from that.
    """
    are_numbers = {type(error.client_value), type(error.server_value)} <= {int, float}
    if error.rule != "changed" or not are_numbers or is_of_a_choice(error):
        return False
    return error.existed_before is False or (error.has_value_before and not error.unmoved_side)


def _explains_draws(error: Finding, lead: int) -> bool:
    """Return whether a difference would by itself make one peer draw more random numbers.

    The seed is then only an effect, and no sign of the cause. That is so of another choice of
    target, and of a spawn on the peer that is ahead. `lead` is how many more the client has drawn,
    and is negative for fewer.
    """
    spawn_rule = "only-on-client" if lead > 0 else "only-on-server"
    is_a_spawn = (
        error.rule == spawn_rule and bool(error.steps) and error.steps[-1].label is not None
    )
    return is_a_spawn or is_of_a_choice(error)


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
