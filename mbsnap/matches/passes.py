"""Which passes through a tick must agree. A tick has several when it runs again after a resync."""

from collections.abc import Callable, Sequence
from math import inf

Pair = tuple[int, int]  # a client's pass and the server's


def passes_that_must_agree(ours: int, theirs: int, has_joined_since: bool) -> list[list[Pair]]:
    """Return groups of pairs, given each peer's number of passes. One pair of each must be equal.

    As many passes pair in order. Otherwise the last ones must agree, and each earlier one must
    equal some pass of the other peer's. One that `has_joined_since` never saw the server's.
    """
    if ours == theirs:
        return [[(at, at)] for at in range(ours)]
    groups = [[(mine, other) for other in range(theirs)] for mine in range(ours - 1)]
    if not has_joined_since:
        groups += [[(mine, other) for mine in range(ours)] for other in range(theirs - 1)]
    return [*groups, [(ours - 1, theirs - 1)]]


def end_of_join(
    ticks: Sequence[int], servers_first: int, server_has_more_passes: Callable[[int], bool]
) -> float:
    """Return the last of a client's first ticks that the server ran before it joined, and again."""
    end = -inf
    for tick in ticks if ticks[0] > servers_first else ():
        if not server_has_more_passes(tick):
            break
        end = tick
    return end
