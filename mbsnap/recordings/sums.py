"""A block of sums: for up to 64 moments, two for each member."""

import struct
from array import array
from functools import cached_property
from itertools import accumulate

_HEAD = struct.Struct("<QIIii")
_WORD = 1 << 32
WIDEST = 1 << 20  # ids. Over more, a wrong one would fit too often


class Block:
    """Raises ValueError or struct.error on nonsense."""

    def __init__(self, data: bytes, most_columns: int) -> None:
        self.serial, count, columns, self.least_id, self.most_id = _HEAD.unpack_from(data)
        start = _HEAD.size + 8 * count
        self._masks = data[start : start + 8 * columns]
        end = start + 8 * (columns + _bits(self._masks))
        self._values = data[start + 8 * columns : end]
        self.moments = data[_HEAD.size : start], data[end:]  # the ticks, and the checkpoints
        if (
            not 0 < count <= 64
            or columns > most_columns
            or data[end:].count(0) != count
            or data[-1]
        ):
            raise ValueError("its sizes do not add up")

    def stored(self, start: int, end: int) -> tuple[bytes, bytes]:
        """Some columns. Of two blocks with the same moments, equal bytes mean equal sums."""
        masks, skipped = self._masks[8 * start : 8 * end], _bits(self._masks[: 8 * start])
        return masks.rstrip(b"\0"), self._values[8 * skipped : 8 * (skipped + _bits(masks))]

    def row(self, at: int) -> list[int]:
        """Each column's two sums as one number. Those that it lacks are 0."""
        (columns, values), so_far = self._opened, (2 << at) - 1
        return [
            values[start + changes] if (changes := (mask & so_far).bit_count()) else 0
            for mask, start in columns
        ]

    @cached_property
    def _opened(self) -> tuple[list[tuple[int, int]], "array[int]"]:
        masks = array("Q", self._masks)
        starts = accumulate(map(int.bit_count, masks), initial=-1)
        return list(zip(masks, starts, strict=False)), array("Q", self._values)

    def close(self) -> None:
        self.__dict__.pop("_opened", None)


def _bits(data: bytes) -> int:
    return int.from_bytes(data).bit_count()


def _mix(value: int) -> int:
    """Hash as `Detail::Mix` in the recorder does."""
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 % _WORD**2
    return (value ^ value >> 29) * 0xBF58476D1CE4E5B9 % _WORD**2


def with_no_id(ids: int) -> int:
    """Return the sums of a frame's distinct ids, as they would be with -1 among those."""
    hashed = _mix(_mix(_WORD - 1 + 0x94D049BB133111EB))
    share = (hashed ^ hashed >> 32) % _WORD
    return (ids + share) % _WORD | ((ids >> 32) - share) % _WORD << 32


def differ_only_without_id(ours: int, theirs: int) -> bool:
    """Return whether two sums that differ do so only in rows with the id -1."""
    return ((ours - theirs) + (ours >> 32) - (theirs >> 32)) % _WORD == 0


def named_entity(ours: int, theirs: int, least: int, most: int) -> int | None:
    """The one id in that range by which two pairs of sums could differ, if there is just one."""
    plain, by_id = (ours - theirs) % _WORD, ((ours >> 32) - (theirs >> 32)) % _WORD
    even = plain & -plain  # plain * id = by_id has this many solutions, evenly spread, or none
    if not plain or by_id % even or most - least > WIDEST:
        return None
    step = _WORD // even
    first = least + (by_id // even * pow(plain // even, -1, step) - least) % step
    return first if first <= most < first + step else None
