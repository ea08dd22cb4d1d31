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
    """Choose a few of a member's differing numbers to compare in place of all, for speed.

    `ours` and `theirs` are the client's and the server's values. `our_rows` and `their_rows` have
    the positions that differ, pair by pair, and the result has indexes into those two lists. Of
    floats, for example, the pair farthest apart is chosen: a tolerance that allows it allows all
    the others. Index 0 is always included, so that members are reported in the order of a full
    diff.
    """
    our_numbers, their_numbers = _numbers(ours, our_rows), _numbers(theirs, their_rows)
    if ours.member.form != Form.undescribed and ours.member.code in FLOAT_CODES:
        return [0, *_for_floats(our_numbers, their_numbers)]
    return [0, *_for_integers(our_numbers, their_numbers, is_int64=ours.member.code == "q")]


def are_reordered(ours: bytes, theirs: bytes, code: str) -> bool:
    """Return whether two lists of integers have the same items, in whatever order.

    `ours` is the client's list and `theirs` the server's, packed as bytes. `code` is the items'
    type in Python's struct module, such as "i". If a list is merely reordered in many entities, the
    caller saves time by comparing it in just one of them.
    """
    if len(ours) != len(theirs) or len(ours) % struct.calcsize(code):
        return False
    return sorted(array(code, ours)) == sorted(array(code, theirs))


def _numbers(column: MemberColumn, rows: list[int]) -> list[Any]:
    """Decode one recorded member's values at the positions `rows`, to measure how peers' differ.

    Bools, and bytes that the game did not describe, give integers.

    `column` has the member's description, and its values in one frame as bytes, end to end.
    """
    assert isinstance(column.data, bytes)
    if column.member.form == Form.undescribed or column.member.code == "?":
        width, data = column.member.width or 1, column.data
        return [int.from_bytes(data[row * width : (row + 1) * width], "little") for row in rows]
    return list(map(array(column.member.code, column.data).__getitem__, rows))


def _for_floats(ours: Sequence[float], theirs: Sequence[float]) -> list[int]:
    """Return the indexes of float pairs that an allowed margin is least likely to excuse.

    Each pair is a client's value in `ours` and the server's at the same index in `theirs`. If the
    user's margin covers those returned, it covers all, so only they need comparing. They are the
    pair that is farthest apart, and each with an infinity or a NaN. For (1.0, 1.1), (2.0, 2.5) and
    (3.0, NaN), that is 1 and 2.
    """
    gaps = list(map(abs, map(sub, ours, theirs)))
    indexes = range(len(gaps))
    if isfinite(sum(gaps)):  # as usual
        return [gaps.index(max(gaps))]
    finite = list(compress(indexes, map(isfinite, gaps)))
    widest = [max(finite, key=gaps.__getitem__)] if finite else []
    return widest + [index for index in indexes if not isfinite(gaps[index])]


def _for_integers(ours: list[int], theirs: list[int], is_int64: bool) -> list[int]:
    """Return the indexes of a few integer pairs to compare in place of all, to save time.

    `ours` and `theirs` are the client's and the server's values of one member, pair by pair. The
    chosen pairs show every bit that differs in any pair, and every bit that is 1 in any value. For
    (1, 33), (1, 33) and (4, 36), that is 0 and 2. The 1 bits help to tell a set of flags from a
    counter, when learning what to ignore. If the member `is_int64`, every pair with unlike signs is
    chosen too.
    """
    flips = list(map(xor, ours, theirs))
    chosen = _covering(list(map(or_, ours, theirs)))
    if is_int64 and min(flips) < 0:
        # How many bits a change of sign flips then depends on the size of the numbers.
        chosen += [index for index, bits in enumerate(flips) if bits < 0]
        flips = [max(bits, 0) for bits in flips]
    return chosen + _covering(flips)


def _covering(masks: list[int]) -> list[int]:
    """Return the index of each of `masks` that has a bit which no earlier one has.

    [0b01, 0b01, 0b11] gives [0, 2]. Each mask has the bits that differ, or that are set, in one
    pair of a client's and a server's integer. The chosen pairs show every such bit, so those few
    can be compared in place of thousands.
    """
    every_bit, covered, indexes = reduce(or_, masks), 0, []
    for index, mask in enumerate(masks):
        if covered == every_bit:
            break
        if mask & ~covered:
            covered |= mask
            indexes.append(index)
    return indexes
