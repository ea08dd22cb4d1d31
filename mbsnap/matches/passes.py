"""Which passes through a tick must agree. A tick has several when it runs again after a resync."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from math import inf

PassPair = tuple[int, int]  # a client's pass and the server's


def passes_that_must_agree(ours: int, theirs: int, has_joined_since: bool) -> list[list[PassPair]]:
    """Return which runs of one tick to compare, given how often the client and the server ran it.

    Those counts are `ours` and `theirs`. A tick runs again after a resync, and each run is a pass.
    The result is groups of (client's pass, server's pass), and one pair of each group must be
    equal.

    Equally many passes pair in order. Otherwise the last ones must agree, and each earlier one must
    equal some pass of the other peer's. A client that `has_joined_since` the server's earlier
    passes never saw those, and need not match them.
    """
    if ours == theirs:
        return [[(both, both)] for both in range(ours)]
    groups = [[(own, servers) for servers in range(theirs)] for own in range(ours - 1)]
    if not has_joined_since:
        groups += [[(own, servers) for own in range(ours)] for servers in range(theirs - 1)]
    return [*groups, [(ours - 1, theirs - 1)]]


def end_of_join(
    ticks: Sequence[int], servers_first: int, server_has_more_passes: Callable[[int], bool]
) -> float:
    """Return the last tick that the server ran again to let a late client join, or -inf.

    Example: at tick 50 the server goes back to 45 to let a client in. It has then run 45 to 49
    twice and the client once, so this is 49. The client need not match the server's earlier runs of
    those ticks. `ticks` are the client's, and `servers_first` is the server's first tick.
    `server_has_more_passes` says whether the server ran a given tick more often than the client.
    """
    end = -inf
    has_joined_late = ticks[0] > servers_first
    if has_joined_late:
        for tick in takewhile(server_has_more_passes, ticks):
            end = tick
    return end
