"""Guesses from a member's name whether it is the state of a random generator."""

from functools import lru_cache

from mbsnap.wording import words_of

_GENERATORS = {"rng", "prng", "random", "rand", "xorshift", "xoshiro", "pcg"}
# With one of those, a name may have only these words, so that RandomOffset is no generator.
_STATE_WORDS = {"state", "generator", "stream", "number", "fragment", "s", "f", "m"}


@lru_cache(maxsize=4096)
def names_a_seed(holder: str, member: str) -> bool:
    """Return whether a `member` of the struct or list named `holder` changes with each draw.

    `Seed`, `RandomSeed`, `RngState`, `Random.State` and an item of `Rng` do. `InitialSeed` does
    not, and nor does `RandomOffset`. A list's item has an empty name.
    """
    if "seed" in member.lower():
        return "initial" not in member.lower()
    words = set(words_of(member))
    if words & _GENERATORS:
        return "state" in words or words <= _GENERATORS | _STATE_WORDS
    return words <= _STATE_WORDS and bool(holder) and names_a_seed("", holder)
