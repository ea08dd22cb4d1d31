"""Pairs entities that have no id, in whatever order each side holds them."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from math import fsum

from mbsnap.comparison.packing import Leaves, loosened

MOST_RANKED = 40_000  # pairs of items that are each held against each other
_MOST_NEAR = 64  # items that are tried for each, under a tolerance

Side = dict[int, Leaves]  # by position
Ranked = Iterator[tuple[int, int]]


def pair_by_content(
    ours: Side, theirs: Side, in_step: Iterable[tuple[int, int]], tolerance: float
) -> list[tuple[int, int]]:
    """Return as many pairs as the shorter side has items: equal, then near, then most alike."""
    pairs = pair_equal(ours, theirs, in_step)
    if tolerance:
        pairs += _take(ours, theirs, _near(ours, theirs, tolerance))
    return [*pairs, *_pair_alike(ours, theirs)]


def pair_equal(
    ours: Side, theirs: Side, in_step: Iterable[tuple[int, int]]
) -> list[tuple[int, int]]:
    """The items that are just the same, those `in_step` first. It takes them out of both sides."""
    staying = [(i, j) for i, j in in_step if i in ours and ours[i] == theirs.get(j)]
    return _take(ours, theirs, staying) + _take(ours, theirs, _equal(ours, theirs))


def _pair_alike(ours: Side, theirs: Side) -> Iterator[tuple[int, int]]:
    ours, theirs = ({at: loosened(one) for at, one in side.items()} for side in (ours, theirs))
    for candidates in (_equal, _by_rare_values, _by_shared_values, _in_order):
        yield from _take(ours, theirs, candidates(ours, theirs)) if ours and theirs else ()


def _take(ours: Side, theirs: Side, candidates: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    taken = []
    for i, j in list(candidates):
        if i in ours and j in theirs:
            del ours[i], theirs[j]
            taken.append((i, j))
    return taken


def _equal(ours: Side, theirs: Side) -> Ranked:
    waiting: dict[Leaves, deque[int]] = defaultdict(deque)
    for i, leaves in ours.items():
        waiting[leaves].append(i)
    return ((waiting[leaves].popleft(), j) for j, leaves in theirs.items() if waiting[leaves])


def _near(ours: Side, theirs: Side, tolerance: float) -> Ranked:
    """Yield the pairs that differ only in floats, and by at most the tolerance, nearest first.

    Shots at X 1.0 and 7.0 that have drifted to 1.00001 and 7.00001 share no value with their
    partners, and may be in any order.
    """
    clients: dict[Leaves, list[tuple[list[float], int]]] = defaultdict(list)
    for i, leaves in ours.items():
        exact, floats = _split_off_floats(leaves)
        clients[exact].append((floats, i))
    for candidates in clients.values():
        candidates.sort()
    ranks = []
    for j, leaves in theirs.items():
        exact, floats = _split_off_floats(leaves)
        candidates = clients.get(exact, []) if floats else []
        at = bisect_left(candidates, (floats, 0))
        for others, i in candidates[max(at - _MOST_NEAR // 2, 0) : at + _MOST_NEAR // 2]:
            distance = max(abs(one - other) for one, other in zip(floats, others, strict=True))
            if distance <= tolerance:
                ranks.append((distance, i, j))
    return ((i, j) for _, i, j in sorted(ranks))


def _split_off_floats(leaves: Leaves) -> tuple[Leaves, list[float]]:
    """Return the leaves with their floats blanked, and those floats by their places."""
    floats = sorted((place, value) for place, value in leaves if isinstance(value, float))
    blanked = leaves.difference(floats).union((place, float) for place, _ in floats)
    return blanked, [value for _, value in floats]


def _by_rare_values(ours: Side, theirs: Side) -> Ranked:
    """A value that only one item has on each side, such as a position, speaks for that pair."""
    if len(ours) * len(theirs) <= MOST_RANKED:
        return iter(())
    a, b = _sole_owners(ours), _sole_owners(theirs)
    votes = Counter((a[leaf], b[leaf]) for leaf in a if leaf in b)
    return iter(sorted(votes, key=lambda pair: (-votes[pair], pair)))


def _sole_owners(side: Side) -> dict[Hashable, int]:
    counts = Counter(leaf for leaves in side.values() for leaf in leaves)
    return {leaf: at for at, leaves in side.items() for leaf in leaves if counts[leaf] == 1}


def _by_shared_values(ours: Side, theirs: Side) -> Ranked:
    if len(ours) * len(theirs) > MOST_RANKED:
        return iter(())
    # A rare value, such as a position, says more than a flag that half of them share.
    counts = Counter(leaf for side in (ours, theirs) for leaves in side.values() for leaf in leaves)
    weights = {
        leaf: (1e3 if _is_fraction(leaf[1]) else 1) / count for leaf, count in counts.items()
    }
    ranks = sorted(
        (-fsum(map(weights.__getitem__, a & b)), abs(m - n), i, j)
        for m, (i, a) in enumerate(ours.items())
        for n, (j, b) in enumerate(theirs.items())
    )
    return ((i, j) for _, _, i, j in ranks)


def _is_fraction(value: Hashable) -> bool:
    """Two of them are seldom equal by chance."""
    return "." in str(value) and str(value)[-1:].isdigit()


def _in_order(ours: Side, theirs: Side) -> Ranked:
    return zip(ours, theirs, strict=False)
