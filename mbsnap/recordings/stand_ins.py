"""Picks the few rows of a column whose differences stand for those of all the others.

Of 10,000 floats that differ, the pair that is farthest apart will do. If a tolerance excuses that
one, it excuses them all, and if it does not, the member has a difference to report. Nothing here
applies a setting, or decides what differs. The comparer does both, on the rows that are picked.
"""

import struct
from array import array
from collections.abc import Sequence
from functools import reduce
from itertools import compress
from math import isfinite
from operator import or_, sub, xor
from typing import Any

from mbsnap.recordings.columns import MemberColumn
from mbsnap.recordings.layouts import FLOAT_CODES, Form


def for_numbers(
    ours: MemberColumn, our_rows: list[int], theirs: MemberColumn, their_rows: list[int]
) -> list[int]:
    """Return the stand-ins among some pairs of rows whose numbers differ, as indexes of pairs.

    The first pair is always one, so that members come to light in the order that all rows give.
    """
    our_numbers, their_numbers = _numbers(ours, our_rows), _numbers(theirs, their_rows)
    if ours.member.form != Form.undescribed and ours.member.code in FLOAT_CODES:
        return [0, *_for_floats(our_numbers, their_numbers)]
    return [0, *_for_integers(our_numbers, their_numbers, is_int64=ours.member.code == "q")]


def are_reordered(ours: bytes, theirs: bytes, code: str) -> bool:
    """Return whether two packed lists of the integers that a struct code names have the same items.

    Any one such pair of lists stands for all, since only their order differs.
    """
    if len(ours) != len(theirs) or len(ours) % struct.calcsize(code):
        return False
    return sorted(array(code, ours)) == sorted(array(code, theirs))


def _numbers(column: MemberColumn, rows: list[int]) -> list[Any]:
    """Return the numbers in some rows of a column. Bools and undescribed bytes give integers."""
    assert isinstance(column.data, bytes)
    if column.member.form == Form.undescribed or column.member.code == "?":
        width, data = column.member.width or 1, column.data
        return [int.from_bytes(data[row * width : (row + 1) * width], "little") for row in rows]
    return list(map(array(column.member.code, column.data).__getitem__, rows))


def _for_floats(ours: Sequence[float], theirs: Sequence[float]) -> list[int]:
    """Return the index of the pair that is farthest apart, and of each with an infinity or a NaN.

    For (1.0, 1.1), (2.0, 2.5) and (3.0, NaN), that is 1 and 2.
    """
    gaps = list(map(abs, map(sub, ours, theirs)))
    indexes = range(len(gaps))
    if isfinite(sum(gaps)):  # as usual
        return [gaps.index(max(gaps))]
    finite = list(compress(indexes, map(isfinite, gaps)))
    widest = [max(finite, key=gaps.__getitem__)] if finite else []
    return widest + [index for index in indexes if not isfinite(gaps[index])]


def _for_integers(ours: list[int], theirs: list[int], is_int64: bool) -> list[int]:
    """Return the indexes of a few pairs that show every bit that differs, and every bit in use.

    For (1, 33), (1, 33) and (4, 36), that is 0 and 2. The bits in use tell calibrate a set of flags
    from a counter.
    """
    flips = list(map(xor, ours, theirs))
    chosen = _covering(list(map(or_, ours, theirs)))
    if is_int64 and min(flips) < 0:
        # How many bits a change of sign flips then depends on the size of the numbers.
        chosen += [index for index, bits in enumerate(flips) if bits < 0]
        flips = [max(bits, 0) for bits in flips]
    return chosen + _covering(flips)


def _covering(masks: list[int]) -> list[int]:
    """Return the index of each mask that has a bit which none before it has."""
    every_bit, covered, indexes = reduce(or_, masks), 0, []
    for index, mask in enumerate(masks):
        if covered == every_bit:
            break
        if mask & ~covered:
            covered |= mask
            indexes.append(index)
    return indexes
