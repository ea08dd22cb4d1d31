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
    """Return which client's item is which server's, as pairs of positions, for items without ids.

    `ours` (the client's) and `theirs` map each item's position to the set of its values, and get
    used up. Equal items pair first, and among those the pairs in `in_step`, which would keep the
    lists' order. Next come items whose floats are within the tolerance, and last those that are
    most alike, until the shorter side has none left.
    """
    pairs = pair_equal(ours, theirs, in_step)
    if tolerance:
        pairs += _take(ours, theirs, _near(ours, theirs, tolerance))
    return pairs + _pair_alike(ours, theirs)


def pair_equal(ours: LeavesByItem, theirs: LeavesByItem, in_step: Iterable[Pair]) -> list[Pair]:
    """Return the positions of the client's and the server's items that are equal, in pairs.

    Those need no guessing, and are deleted from `ours` (the client's) and `theirs`, which map each
    item's position to the set of its values. The pairs in `in_step`, which would keep the lists'
    order, are tried first, so that an item does not swap with its twin.
    """
    staying = [
        (our_index, their_index)
        for our_index, their_index in in_step
        if our_index in ours and ours[our_index] == theirs.get(their_index)
    ]
    return _take(ours, theirs, staying) + _take(ours, theirs, _equal(ours, theirs))


def _pair_alike(ours: LeavesByItem, theirs: LeavesByItem) -> list[Pair]:
    """Return the best guess at which client's item is which server's, as pairs of positions.

    It is for items without an id or an exact match. `ours` (the client's) and `theirs` map each
    one's position to the set of its values. The surest guesses are made first, and values count as
    equal if formats may spell them alike, such as floats to six decimals.
    """
    ours = {index: loosened(leaves) for index, leaves in ours.items()}
    theirs = {index: loosened(leaves) for index, leaves in theirs.items()}
    pairs = []
    for propose in (_equal, _by_rare_values, _by_shared_values, _in_order):
        if ours and theirs:
            pairs += _take(ours, theirs, propose(ours, theirs))
    return pairs


def _take(ours: LeavesByItem, theirs: LeavesByItem, proposals: Iterable[Pair]) -> list[Pair]:
    """Return the proposed pairs of a client's and a server's position whose items are both free.

    `ours` (the client's) and `theirs` hold the items that still lack a partner, by position.
    Accepted ones are deleted from them, so that no item pairs twice.
    """
    taken = []
    for our_index, their_index in list(proposals):  # a generator may be reading the sides
        if our_index in ours and their_index in theirs:
            del ours[our_index], theirs[their_index]
            taken.append((our_index, their_index))
    return taken


def _equal(ours: LeavesByItem, theirs: LeavesByItem) -> Iterator[Pair]:
    """Yield the client's and the server's position of items that are equal, and so are partners.

    `ours` (the client's) and `theirs` map each item's position to the set of its values. Several
    equal items pair in order.
    """
    waiting: dict[Leaves, deque[int]] = defaultdict(deque)
    for our_index, leaves in ours.items():
        waiting[leaves].append(our_index)
    for their_index, leaves in theirs.items():
        if twins := waiting.get(leaves):
            yield twins.popleft(), their_index


def _near(ours: LeavesByItem, theirs: LeavesByItem, tolerance: float) -> list[Pair]:
    """Return pairs of positions whose items differ only by float drift, the nearest first.

    Example: shots at X 1.0 and 7.0 that have drifted to 1.00001 and 7.00001 share no value with
    their partners, and may be in any order. They still pair if no float is off by more than
    `tolerance`. `ours` and `theirs` map the client's and the server's positions to each item's
    values.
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
    """Return an item's values with its floats blanked, and those floats sorted by their paths.

    `leaves` has a (path, value) for each, such as (".at.x", 1.5). To pair items under a tolerance,
    the first part must be equal and the floats only near.
    """
    floats = sorted((place, value) for place, value in leaves if isinstance(value, float))
    blanked = leaves.difference(floats).union((place, float) for place, _ in floats)
    return blanked, [value for _, value in floats]


def _by_rare_values(ours: LeavesByItem, theirs: LeavesByItem) -> list[Pair]:
    """Return pairs of positions whose items alone share some value, the best matches first.

    Example: just one shot on each side has X 7.25, so those two are likely one shot. `ours` and
    `theirs` map the client's and the server's positions to each item's values. This is the quick
    way for many items, and gives nothing where they are few enough to rank every pair.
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
    """Return each (path, value) that only one item of a list has, with that item's position.

    `side` maps each item's position to the set of those. Such a value can stand in for an id, to
    find the item in the other file.
    """
    counts = Counter(leaf for leaves in side.values() for leaf in leaves)
    return {leaf: index for index, leaves in side.items() for leaf in leaves if counts[leaf] == 1}


def _by_shared_values(ours: LeavesByItem, theirs: LeavesByItem) -> Iterator[Pair]:
    """Yield every pair of a client's and a server's position, the likeliest to be one item first.

    Example: two shots with the same X of 7.25 come before two that only share a flag which half of
    all shots have. This matches items that have no id. `ours` (the client's) and `theirs` map each
    item's position to the set of its values. Ties go to the pair that is nearest in order. Too many
    items give nothing.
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
    """Return whether a value is spelled like 7.25.

    Two such are seldom equal by chance, so sharing one weighs heavily in pairing items without ids.
    """
    text = str(value)
    return "." in text and text[-1].isdigit()


def _in_order(ours: LeavesByItem, theirs: LeavesByItem) -> Iterator[Pair]:
    """Yield the positions of the client's and the server's first items, second items, and so on.

    This is the last resort for items that nothing else has paired. The keys of `ours` and `theirs`
    are the client's and the server's positions.
    """
    return zip(ours, theirs, strict=False)
