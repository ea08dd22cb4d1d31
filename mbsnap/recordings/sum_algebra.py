"""What the difference between two peers' sums says about entities.

For each member, the recorder keeps A, the sum of a hash of each entity's id and value, and B, the
sum of that hash times the id. Both are modulo 2^32. Here they are one number, with B above A.
"""

from mbsnap.values.steps import NO_ID

_WORD = 1 << 32
WIDEST = 1 << 20  # a range of ids. In a wider one, a wrong id would fit too often


def named_entity(ours: int, theirs: int, least: int, greatest: int) -> int | None:
    """Return the id of the one entity that would explain why two sums differ, or None.

    If only entity 37 differs, B differs by 37 times as much as A. It is None unless exactly one id
    from `least` to `greatest` fits in that way.
    """
    plain, by_id = _differences(ours, theirs)
    if not plain or greatest - least > WIDEST:
        return None
    # `plain * id = by_id` has this many solutions, evenly spread, or else none.
    solutions = plain & -plain
    if by_id % solutions:
        return None
    spacing = _WORD // solutions
    solution = by_id // solutions * pow(plain // solutions, -1, spacing)
    first = least + (solution - least) % spacing
    return first if first <= greatest < first + spacing else None


def differ_only_without_id(ours: int, theirs: int) -> bool:
    """Return whether two sums that differ do so only in rows with the id -1, such as sparks."""
    plain, by_id = _differences(ours, theirs)
    return (plain * NO_ID - by_id) % _WORD == 0


def with_no_id(ids: int) -> int:
    """Return the sums of a frame's distinct ids, as they would be with -1 added to those ids."""
    plain = (ids + _HASH_OF_NO_ID) % _WORD
    by_id = (ids // _WORD + _HASH_OF_NO_ID * NO_ID) % _WORD
    return by_id * _WORD + plain


def _differences(ours: int, theirs: int) -> tuple[int, int]:
    """Return by how much two peers differ in the sum A, and in the sum B."""
    return (ours - theirs) % _WORD, (ours // _WORD - theirs // _WORD) % _WORD


def _mix(value: int) -> int:
    """Return a number's hash, as `Detail::Mix` in the recorder computes it."""
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 % _WORD**2
    return (value ^ value >> 29) * 0xBF58476D1CE4E5B9 % _WORD**2


def _hash_as_entity(entity_id: int) -> int:
    """Return what an id adds to the sum A of a frame's distinct ids, as in the recorder's IdSet."""
    hashed = _mix(_mix(entity_id % _WORD + 0x94D049BB133111EB))
    return (hashed ^ hashed >> 32) % _WORD


_HASH_OF_NO_ID = _hash_as_entity(NO_ID)
