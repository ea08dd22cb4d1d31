"""Which items of an edited list are which of the original's."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from mbsnap.formats.maker import type_of
from mbsnap.values.model import Pair
from mbsnap.values.names import fold

_IDS = "uniqueid", "mytaskid"


def matched(old: Sequence[object], new: Sequence[object]) -> Iterator[Pair]:
    """In order: by id, type or content, and between those wherever both lists have as many."""
    a, b = _keys(old), _keys(new)
    first, last = 0, 0
    while first < min(len(a), len(b)) and a[first] == b[first]:
        first += 1
    while first + last < min(len(a), len(b)) and a[-1 - last] == b[-1 - last]:
        last += 1
    counts_a, counts_b = Counter(a), Counter(b)
    sole = {a[i]: i for i in range(first, len(a) - last) if counts_a[a[i]] == counts_b[a[i]] == 1}
    middle = [(sole[b[j]], j) for j in range(first, len(b) - last) if b[j] in sole]
    anchors = [
        *zip(range(first), range(first), strict=True),
        *_ascending(middle),
        *zip(range(len(a) - last, len(a) + 1), range(len(b) - last, len(b) + 1), strict=True),
    ]
    for (i, j), (next_i, next_j) in zip([(-1, -1), *anchors], anchors, strict=False):
        if next_i - i == next_j - j:
            between = zip(range(i + 1, next_i), range(j + 1, next_j), strict=True)
            yield from ((x, y) for x, y in between if type_of(old[x]) == type_of(new[y]))
        if next_i < len(a):
            yield next_i, next_j


def _keys(items: Sequence[object]) -> list[Hashable]:
    keys = [(type_of(one), _id_of(one)) for one in items]
    counts = Counter(keys)
    return [
        key if counts[key] == 1 and key != ("", None) else repr(one)
        for key, one in zip(keys, items, strict=True)
    ]


def _id_of(record: object) -> Hashable:
    """Its own, or one in a fragment."""
    if not isinstance(record, dict):
        return None
    lists = (one for one in record.values() if isinstance(one, list) and one and type_of(one[0]))
    holders = (record, *(one for items in lists for one in items if isinstance(one, dict)))
    ids = (one for holder in holders for name, one in holder.items() if fold(name) in _IDS)
    return next((one for one in ids if type(one) is int), None)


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
