"""Sorted lists of frame numbers.

Those of a match's peers are long, and mostly the same. So these functions return a list that they
were given wherever they can, and nobody may change one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from itertools import groupby

from mbsnap.settings.scope import Span


def in_any(lists: Collection[list[int]]) -> list[int]:
    """Return the frame numbers that any of these sorted lists has, such as any peer's, in order.

    The result may be one of the lists themselves, and must not be changed.
    """
    union = max(lists, key=len)
    for numbers in filter(None, lists):
        before, between, after = _split_around(numbers, union)
        if between and between != _beside(union, between):
            union = sorted({*union, *numbers})
        elif before or after:  # as usual, a peer has merely begun earlier or ended later
            union = [*before, *union, *after]
    return union


def runs_lacking_in(numbers: list[int], every_number: list[int]) -> list[list[int]]:
    """Return the runs of neighbours in `every_number` that a peer's frame `numbers` lack.

    Both lists are sorted, and the first is a part of the second, but not empty. Each run is one gap
    to warn of: [2, 5] lacks [1], [3, 4] and [6] of the frames 1 to 6.
    """
    before, between, after = _split_around(every_number, numbers)
    gaps = []
    if len(between) > len(numbers):
        runs = groupby(between, set(numbers).__contains__)
        gaps = [list(run) for is_present, run in runs if not is_present]
    return [run for run in (before, *gaps, after) if run]


def in_all(lists: Collection[list[int]]) -> list[int]:
    """Return the frame numbers that all these sorted lists have, such as those that peers share.

    They are in order. The result may be one of the lists themselves, and must not be changed.
    """
    shared, *others = lists
    for other in others:
        # Trim each to the other's range. They are then usually equal, and need no set.
        if shared and other:
            shared, other = _beside(shared, other), _beside(other, shared)
        if shared != other:
            shared = list(filter(set(other).__contains__, shared))
    return shared


def within(numbers: list[int], span: Span) -> list[int]:
    """Return the sorted frame numbers that lie in `span`, a first and last frame as --frames gives.

    Both ends are included. If all lie in it, the result is the list itself.
    """
    first, last = span
    start, end = bisect_left(numbers, first), bisect_right(numbers, last)
    return numbers if end - start == len(numbers) else numbers[start:end]


def outside(numbers: list[int], spans: Sequence[Span]) -> list[int]:
    """Return the sorted frame numbers that lie in none of these (first, last) ranges.

    The ranges may overlap. This keeps frames that a recorder says it lost from being reported
    twice.
    """
    kept, done = [], 0
    for first, last in sorted(spans):
        kept += numbers[done : bisect_left(numbers, first)]
        done = max(done, bisect_right(numbers, last))
    return kept + numbers[done:]


def stops_before_half(numbers: list[int], first: int, last: int) -> bool:
    """Return whether a comparison of the frames `first` to `last` covered too little to be trusted.

    That is so if it reached fewer than half of `numbers`, a peer's sorted frames, from `first` on.
    """
    start = bisect_left(numbers, first)
    return 2 * (bisect_right(numbers, last) - start) < len(numbers) - start


def _split_around(numbers: list[int], others: list[int]) -> tuple[list[int], list[int], list[int]]:
    """Return the frame numbers before the first of the others, those among them, and those after.

    Both lists are sorted, and `others` is not empty. Peers mostly differ in the outer parts alone.
    """
    start, end = bisect_left(numbers, others[0]), bisect_right(numbers, others[-1])
    return numbers[:start], _beside(numbers, others), numbers[end:]


def _beside(numbers: list[int], others: list[int]) -> list[int]:
    """Return the sorted frame numbers that lie between the first and the last of `others`.

    Peers' lists mostly differ just at their ends, so once trimmed they can be compared without
    sets.
    """
    return within(numbers, (others[0], others[-1]))
