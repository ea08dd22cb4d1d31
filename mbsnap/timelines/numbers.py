"""Sorted lists of frame numbers. Those of a match's peers are long, and mostly the same."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from math import inf

Span = tuple[float, float]
WHOLE: Span = -inf, inf


def together(lists: Collection[list[int]]) -> list[int]:
    most = max(lists, key=len)
    rest = [one for one in lists if one and one != within(most, (one[0], one[-1]))]
    return sorted(set(most).union(*rest)) if rest else most


def common(lists: Collection[list[int]]) -> list[int]:
    found, *others = lists
    for other in others:
        if found and other:
            found, other = (
                within(found, (other[0], other[-1])),
                within(other, (found[0], found[-1])),
            )
        found = found if found == other else list(filter(set(other).__contains__, found))
    return found


def stops_before_half(numbers: list[int], first: int, last: int) -> bool:
    """Return whether `last` comes before half of the numbers that there are from `first` on."""
    start = bisect_left(numbers, first)
    return 2 * (bisect_right(numbers, last) - start) < len(numbers) - start


def within(numbers: list[int], span: Span) -> list[int]:
    start, end = bisect_left(numbers, span[0]), bisect_right(numbers, span[1])
    return numbers if end - start == len(numbers) else numbers[start:end]
