"""Pairs entities that have no id, in whatever order each side holds them.

Say that the client has shots at X 7.5 and 1.5, and the server at 1.5 and 7.6. The two at 1.5 are
equal and pair first. That leaves 7.5 with 7.6, which is one difference, where position gives two.
"""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator
from math import fsum

from mbsnap.comparison.packing import Leaves, loosened
from mbsnap.values.model import Pair

_MOST_RANKED = 40_000  # pairs of items, up to which each item is held against every other
_MOST_NEAR = 64  # of the client's items that are tried for each of the server's, under a tolerance
_FRACTION_WEIGHT = 1e3  # how much more a shared fraction says than another value that is as rare

LeavesByItem = dict[int, Leaves]  # the scalars in each of one side's items, by the item's position


def pair_by_content(
    ours: LeavesByItem, theirs: LeavesByItem, in_step: Iterable[Pair], tolerance: float
) -> list[Pair]:
    """Return as many pairs of positions as the shorter side has items. This uses up both sides.

    Equal items pair first, and among those the pairs in `in_step`. Next come items whose floats are
    within the tolerance, and last those that are most alike.
    """
    pairs = pair_equal(ours, theirs, in_step)
    if tolerance:
        pairs += _take(ours, theirs, _near(ours, theirs, tolerance))
    return pairs + _pair_alike(ours, theirs)


def pair_equal(ours: LeavesByItem, theirs: LeavesByItem, in_step: Iterable[Pair]) -> list[Pair]:
    """Return the pairs of positions whose items are just the same, and take them out of the sides.

    The pairs in `in_step` are tried first, so that an item does not swap with its twin.
    """
    staying = [
        (our_index, their_index)
        for our_index, their_index in in_step
        if our_index in ours and ours[our_index] == theirs.get(their_index)
    ]
    return _take(ours, theirs, staying) + _take(ours, theirs, _equal(ours, theirs))


def _pair_alike(ours: LeavesByItem, theirs: LeavesByItem) -> list[Pair]:
    """Return pairs of positions for all the items that are left, from the surest guess down.

    Values count as equal here if formats may spell them alike, such as floats to six decimals.
    """
    ours = {index: loosened(leaves) for index, leaves in ours.items()}
    theirs = {index: loosened(leaves) for index, leaves in theirs.items()}
    pairs = []
    for propose in (_equal, _by_rare_values, _by_shared_values, _in_order):
        if ours and theirs:
            pairs += _take(ours, theirs, propose(ours, theirs))
    return pairs


def _take(ours: LeavesByItem, theirs: LeavesByItem, proposals: Iterable[Pair]) -> list[Pair]:
    """Return each proposed pair whose items are both still free, and take them out of the sides."""
    taken = []
    for our_index, their_index in list(proposals):  # a generator may be reading the sides
        if our_index in ours and their_index in theirs:
            del ours[our_index], theirs[their_index]
            taken.append((our_index, their_index))
    return taken


def _equal(ours: LeavesByItem, theirs: LeavesByItem) -> Iterator[Pair]:
    """Yield the pairs of positions whose items are equal. Several equal items pair in order."""
    waiting: dict[Leaves, deque[int]] = defaultdict(deque)
    for our_index, leaves in ours.items():
        waiting[leaves].append(our_index)
    for their_index, leaves in theirs.items():
        if twins := waiting.get(leaves):
            yield twins.popleft(), their_index


def _near(ours: LeavesByItem, theirs: LeavesByItem, tolerance: float) -> list[Pair]:
    """Return the pairs that differ only in floats, and by at most the tolerance, nearest first.

    Example: shots at X 1.0 and 7.0 that have drifted to 1.00001 and 7.00001 share no value with
    their partners, and may be in any order.
    """
    ours_by_exact_part: dict[Leaves, list[tuple[list[float], int]]] = defaultdict(list)
    for our_index, leaves in ours.items():
        exact, floats = _split_off_floats(leaves)
        ours_by_exact_part[exact].append((floats, our_index))
    for candidates in ours_by_exact_part.values():
        candidates.sort()
    ranked, reach = [], _MOST_NEAR // 2
    for their_index, leaves in theirs.items():
        exact, floats = _split_off_floats(leaves)
        candidates = ours_by_exact_part.get(exact, []) if floats else []
        middle = bisect_left(candidates, (floats, 0))
        for our_floats, our_index in candidates[max(middle - reach, 0) : middle + reach]:
            distance = max(abs(one - other) for one, other in zip(floats, our_floats, strict=True))
            if distance <= tolerance:
                ranked.append((distance, our_index, their_index))
    return [(our_index, their_index) for _, our_index, their_index in sorted(ranked)]


def _split_off_floats(leaves: Leaves) -> tuple[Leaves, list[float]]:
    """Return an item's scalars with its floats blanked, and those floats sorted by their places."""
    floats = sorted((place, value) for place, value in leaves if isinstance(value, float))
    blanked = leaves.difference(floats).union((place, float) for place, _ in floats)
    return blanked, [value for _, value in floats]


def _by_rare_values(ours: LeavesByItem, theirs: LeavesByItem) -> list[Pair]:
    """Return the pairs of items that alone share some value, those that share the most first.

    Example: just one shot on each side has X 7.25, so those two are likely one shot. This is the
    quick way for many items. It gives nothing where they are few enough to rank every pair.
    """
    if len(ours) * len(theirs) <= _MOST_RANKED:
        return []
    our_owners, their_owners = _sole_owners(ours), _sole_owners(theirs)
    votes = Counter(
        (our_index, their_owners[leaf])
        for leaf, our_index in our_owners.items()
        if leaf in their_owners
    )
    return sorted(votes, key=lambda pair: (-votes[pair], pair))


def _sole_owners(side: LeavesByItem) -> dict[Hashable, int]:
    """Return each scalar, with its place, that only one item has, and that item's position."""
    counts = Counter(leaf for leaves in side.values() for leaf in leaves)
    return {leaf: index for index, leaves in side.items() for leaf in leaves if counts[leaf] == 1}


def _by_shared_values(ours: LeavesByItem, theirs: LeavesByItem) -> Iterator[Pair]:
    """Yield every pair of positions, those whose items share the most telling values first.

    Example: two shots with the same X of 7.25 come before two that only share a flag which half of
    all shots have. Ties go to the pair that is nearest in order. Too many items give nothing.
    """
    if len(ours) * len(theirs) > _MOST_RANKED:
        return
    counts = Counter(leaf for side in (ours, theirs) for leaves in side.values() for leaf in leaves)
    weights = {
        (place, value): (_FRACTION_WEIGHT if _is_fraction(value) else 1) / count
        for (place, value), count in counts.items()
    }
    ranked = sorted(
        (
            -fsum(map(weights.__getitem__, our_leaves & their_leaves)),
            abs(our_turn - their_turn),
            our_index,
            their_index,
        )
        for our_turn, (our_index, our_leaves) in enumerate(ours.items())
        for their_turn, (their_index, their_leaves) in enumerate(theirs.items())
    )
    for _, _, our_index, their_index in ranked:
        yield our_index, their_index


def _is_fraction(value: Hashable) -> bool:
    """Return whether a value is spelled like 7.25. Two such are seldom equal by chance."""
    text = str(value)
    return "." in text and text[-1].isdigit()


def _in_order(ours: LeavesByItem, theirs: LeavesByItem) -> Iterator[Pair]:
    """Yield the positions of both sides' first items, then their second, and so on."""
    return zip(ours, theirs, strict=False)
