"""Aligns two lists in order, so that one insertion is one difference, or one edit."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from mbsnap.comparison.pairing import Pairing, in_step
from mbsnap.values.model import Column, Pair, Value

LONGEST_ALIGNED = 500  # items between the common ends; the time can grow with the square of this

Pack = Callable[[int, Value], Hashable]  # takes the side. Items that it pairs are still compared
Differing = Callable[[Column, Column, Iterable[Pair]], list[Pair]]


def align(a: Column, b: Column, pack: Pack, differing: Differing) -> Pairing:
    if len(a) == len(b) and len(differing(a, b, in_step(len(a)).pairs)) <= 2:
        return in_step(len(a))  # a removal and an insertion would be no fewer
    ours, theirs = cache(lambda at: pack(0, a[at])), cache(lambda at: pack(1, b[at]))

    def is_same(i: int, j: int) -> bool:
        return not differing(a, b, [(i, j)]) or ours(i) == theirs(j)

    return with_lone(len(a), len(b), *_lone((len(a), len(b)), (ours, theirs), is_same))


def align_keys(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[Pair]:
    """Of any length: the keys that each list has once cut both into short stretches."""
    counts_a, counts_b = Counter(a), Counter(b)
    sole = {key: i for i, key in enumerate(a) if counts_a[key] == counts_b[key] == 1}
    anchors = _ascending([(sole[key], j) for j, key in enumerate(b) if key in sole])
    for (i, j), end in pairwise([(-1, -1), *anchors, (len(a), len(b))]):
        if (ours := a[i + 1 : end[0]]) and (theirs := b[j + 1 : end[1]]):
            pairs, lone = _stretch(ours, theirs)
            # Beside an insertion or a removal, nothing says which item a changed one was.
            sure = ((x, y) for x, y in pairs if ours[x] == theirs[y] or not any(lone))
            yield from ((i + 1 + x, j + 1 + y) for x, y in sure)
        if end[0] < len(a):
            yield end


def _stretch(a: Sequence[Hashable], b: Sequence[Hashable]) -> Pairing:
    lone = _lone((len(a), len(b)), (a.__getitem__, b.__getitem__), lambda i, j: a[i] == b[j])
    return with_lone(len(a), len(b), *lone)


def _lone(
    sizes: Pair, keys: Sequence[Callable[[int], Hashable]], is_same: Callable[[int, int], bool]
) -> tuple[list[int], list[int]]:
    """The positions on each side that get no partner."""
    first, (last_a, last_b) = 0, sizes
    while first < min(last_a, last_b) and is_same(first, first):
        first += 1
    while first < min(last_a, last_b) and is_same(last_a - 1, last_b - 1):
        last_a, last_b = last_a - 1, last_b - 1
    shorter = min(last_a, last_b)
    if first < shorter and max(last_a, last_b) - first <= LONGEST_ALIGNED:
        codes: dict[Hashable, int] = {}
        middles = (
            tuple(codes.setdefault(key(at), len(codes)) for at in range(first, last))
            for key, last in zip(keys, (last_a, last_b), strict=True)
        )
        if found := _removed_and_added(*middles):
            return [first + at for at in found[0]], [first + at for at in found[1]]
    return list(range(shorter, last_a)), list(range(shorter, last_b))


def _ascending(pairs: list[Pair]) -> list[Pair]:
    """The longest run of them that is in order on both sides."""
    tails: list[int] = []
    ranks = []
    for i, _ in pairs:
        ranks.append(rank := bisect_left(tails, i))
        tails[rank : rank + 1] = [i]
    run: list[Pair] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(tails) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def with_lone(size_a: int, size_b: int, lone_a: list[int], lone_b: list[int]) -> Pairing:
    """All the other items pair in order."""
    rest_a, rest_b = (
        sorted(set(range(size_a)) - set(lone_a)),
        sorted(set(range(size_b)) - set(lone_b)),
    )
    return Pairing(list(zip(rest_a, rest_b, strict=True)), (lone_a, lone_b))


@lru_cache(maxsize=1024)
def _removed_and_added(
    a: tuple[int, ...], b: tuple[int, ...]
) -> tuple[list[int], list[int]] | None:
    """DeepDiff gets codes in place of values, since it takes -0 for 0 and NaN for a change."""
    if set(a).isdisjoint(b):
        return None
    from deepdiff import DeepDiff

    tree = DeepDiff(list(a), list(b), view="tree")
    removed, added = (
        sorted(
            level.path(output_format="list")[0] for level in tree.get(f"iterable_item_{kind}", ())
        )
        for kind in ("removed", "added")
    )
    if len(a) - len(removed) != len(b) - len(added):
        return None
    pairs = with_lone(len(a), len(b), removed, added).pairs
    differences = len(removed) + len(added) + sum(a[i] != b[j] for i, j in pairs)
    by_position = abs(len(a) - len(b)) + sum(map(int.__ne__, a, b))
    return (removed, added) if differences < by_position else None
