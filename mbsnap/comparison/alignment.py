"""Aligns two lists in order, so that one insertion is one difference, or one edit.

By position, [9, 1, 2, 3] differs from [1, 2, 3] in every item. Aligned, only the 9 has no partner.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from operator import ne
from typing import NamedTuple

from mbsnap.comparison.pairing import Pairing, in_step
from mbsnap.values.model import Column, Pair, Value

_LONGEST_ALIGNED = 500  # items between the common ends; the time can grow with the square of this
_FEW_CHANGES = 2  # differences by position, which a removal and an insertion could not better

# Gives a key that is equal for items which look the same. Items that it pairs are still compared.
Pack = Callable[[Value], Hashable]
# Gives those of some pairs of positions in two columns whose values may differ, by their bytes.
Differing = Callable[[Column, Column, Iterable[Pair]], list[Pair]]
_Lone = tuple[list[int], list[int]]  # the positions without a partner, in each of two lists


class _Keys(NamedTuple):
    """One list, as keys that are worked out only when they are needed."""

    size: int
    at: Callable[[int], Hashable]


def align(
    ours: Column, theirs: Column, pack_ours: Pack, pack_theirs: Pack, differing: Differing
) -> Pairing:
    """Return which items of the client's list (`ours`) go with which of the server's, in order.

    It is for items without ids, so that one insertion is one difference and does not shift the
    rest. `differing` drops the pairs of positions whose bytes are equal. The others are matched by
    the key that each side's `pack` function makes of an item's content.
    """
    if len(ours) == len(theirs):
        by_position = in_step(len(ours))
        if len(differing(ours, theirs, by_position.pairs)) <= _FEW_CHANGES:
            return by_position
    our_keys = _Keys(len(ours), cache(lambda index: pack_ours(ours[index])))
    their_keys = _Keys(len(theirs), cache(lambda index: pack_theirs(theirs[index])))

    def is_same(our_index: int, their_index: int) -> bool:
        """Return whether the client's item and the server's at these positions look the same.

        Equal bytes settle it quickly, and otherwise the keys made from their content do. This finds
        the start and end that the lists share, which need no aligning.
        """
        if not differing(ours, theirs, [(our_index, their_index)]):
            return True
        return our_keys.at(our_index) == their_keys.at(their_index)

    return with_lone(len(ours), len(theirs), *_lone_positions(our_keys, their_keys, is_same))


def align_keys(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Pair]:
    """Yield, in order, the old position and the new of each item that was kept or edited in place.

    `old` and `new` have a key for each item of a list, before and after an edit. Editing uses this
    so that kept items keep their bytes. The lists may be of any length: keys that each has just
    once serve as anchors, which cut both into short stretches.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    unique = {
        key: index for index, key in enumerate(old) if old_counts[key] == new_counts[key] == 1
    }
    anchors = _ascending([(unique[key], index) for index, key in enumerate(new) if key in unique])
    bounds = [(-1, -1), *anchors, (len(old), len(new))]
    for (old_anchor, new_anchor), (old_end, new_end) in pairwise(bounds):
        old_start, new_start = old_anchor + 1, new_anchor + 1
        if old_start < old_end and new_start < new_end:
            for old_index, new_index in _sure_pairs(old[old_start:old_end], new[new_start:new_end]):
                yield old_start + old_index, new_start + new_index
        if old_end < len(old):
            yield old_end, new_end


def _sure_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Sequence[Pair]:
    """Return the old and new position of each item that surely survived an edit of a short list.

    `old` and `new` have a key for each item. A changed key counts as an item edited in place,
    unless there is also an insertion or a removal. Nothing then says which item it was, so only
    equal keys pair.
    """

    def is_same(old_index: int, new_index: int) -> bool:
        """Return whether an old item and a new one have equal keys, and so match."""
        return old[old_index] == new[new_index]

    old_keys, new_keys = _Keys(len(old), old.__getitem__), _Keys(len(new), new.__getitem__)
    pairs, lone = with_lone(len(old), len(new), *_lone_positions(old_keys, new_keys, is_same))
    return [pair for pair in pairs if is_same(*pair)] if any(lone) else pairs


def _lone_positions(one: _Keys, other: _Keys, is_same: Callable[[int, int], bool]) -> _Lone:
    """Return the positions of the items in each of two lists that the other list lacks.

    One insertion then makes one difference, and does not shift all later items. `one` and `other`
    give each list's size and a key for each item. `is_same` says whether the items at two
    positions, one in each list, are equal. The lists' equal starts and ends are skipped. If the
    middles are too long, or aligning them does not help, their items pair by position, and only the
    surplus is returned.
    """
    start, end, other_end = 0, one.size, other.size
    while start < min(end, other_end) and is_same(start, start):
        start += 1
    while start < min(end, other_end) and is_same(end - 1, other_end - 1):
        end, other_end = end - 1, other_end - 1
    shorter_end = min(end, other_end)
    if start < shorter_end and max(end, other_end) - start <= _LONGEST_ALIGNED:
        codes: dict[Hashable, int] = {}
        middle, other_middle = (
            tuple(codes.setdefault(keys.at(index), len(codes)) for index in range(start, stop))
            for keys, stop in ((one, end), (other, other_end))
        )
        if edits := _removed_and_added(middle, other_middle):
            removed, added = edits
            return [start + index for index in removed], [start + index for index in added]
    return list(range(shorter_end, end)), list(range(shorter_end, other_end))


def _ascending(pairs: list[Pair]) -> list[Pair]:
    """Return the most pairs of positions in two lists that keep their order in both.

    These serve as fixed points for aligning the lists. `pairs` must be sorted by the second
    position, so this is the longest selection in which the first ones ascend too.
    """
    least_ends: list[int] = []  # for each length of run, the least position that ends such a run
    ranks = []  # for each pair, how many come before it in the longest run that it ends
    for position, _ in pairs:
        rank = bisect_left(least_ends, position)
        least_ends[rank : rank + 1] = [position]  # which appends, for a run longer than any yet
        ranks.append(rank)
    backwards: list[Pair] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(least_ends) - 1 - len(backwards):
            backwards.append(pair)
    return backwards[::-1]


def with_lone(size: int, other_size: int, lone: list[int], other_lone: list[int]) -> Pairing:
    """Return the pairing, in order, of two lists of these sizes, passing over some positions.

    `lone` and `other_lone` are each list's items that have no partner, such as insertions. Leaving
    them out lines up the rest, to be compared pair by pair.
    """
    rest = sorted(set(range(size)) - set(lone))
    other_rest = sorted(set(range(other_size)) - set(other_lone))
    return Pairing(list(zip(rest, other_rest, strict=True)), (lone, other_lone))


@lru_cache(maxsize=1024)
def _removed_and_added(old: tuple[int, ...], new: tuple[int, ...]) -> _Lone | None:
    """Return the positions that DeepDiff finds removed from `old`, and those added in `new`.

    A diff can then report one insertion in place of many shifted items. Return None unless that
    leaves fewer differences than pairing by position does. The lists hold a number for each
    distinct value, since DeepDiff takes -0 for 0 and NaN for a change.
    """
    if set(old).isdisjoint(new):
        return None
    from deepdiff import DeepDiff  # slow to import

    tree = DeepDiff(list(old), list(new), view="tree")
    removed, added = (
        sorted(level.path(output_format="list")[0] for level in tree.get(kind, ()))
        for kind in ("iterable_item_removed", "iterable_item_added")
    )
    if len(old) - len(removed) != len(new) - len(added):
        return None
    pairs = with_lone(len(old), len(new), removed, added).pairs
    changed = sum(old[old_index] != new[new_index] for old_index, new_index in pairs)
    by_position = abs(len(old) - len(new)) + sum(map(ne, old, new))
    return (removed, added) if len(removed) + len(added) + changed < by_position else None
