"""Pairs entities that have no id, in whatever order each side holds them."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from math import fsum

from mbsnap.comparison.packing import Leaves, loosened

MOST_RANKED = 40_000  # pairs of items that are each held against each other

Side = dict[int, Leaves]  # by position
Ranked = Iterator[tuple[int, int]]


def pair_equal(
    ours: Side, theirs: Side, in_step: Iterable[tuple[int, int]]
) -> list[tuple[int, int]]:
    """The items that are just the same, those `in_step` first. It takes them out of both sides."""
    staying = [(i, j) for i, j in in_step if i in ours and ours[i] == theirs.get(j)]
    return _take(ours, theirs, staying) + _take(ours, theirs, _equal(ours, theirs))


def pair_alike(ours: Side, theirs: Side) -> Iterator[tuple[int, int]]:
    """As many pairs as the shorter side has items."""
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
