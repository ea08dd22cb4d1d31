"""What the difference between two peers' sums says about entities.

For each member, the recorder keeps A, the sum of a hash of each entity's id and value, and B, the
sum of that hash times the id. Both are modulo 2^32. Here they are one number, with B above A.
"""

import struct
from math import isnan

from mbsnap.recordings.layouts import FLOAT_CODES, Form, RecordedMember
from mbsnap.values.steps import NO_ID

_WORD = 1 << 32
# The widest range of ids in which one is named. A wrong id fits with a chance of that range / 2^32.
WIDEST = 1 << 20


def named_entity(ours: int, theirs: int, least: int, greatest: int) -> int | None:
    """Return the id of the one entity that would explain why two peers' checksums differ, or None.

    So a report can name it without any values. `ours` is the client's checksum, and `theirs` the
    server's. Each checksum packs A, a sum of hashes, and above it B, the sum of each hash times its
    entity's id. If only entity 37 differs, B differs by 37 times as much as A. It is None unless
    exactly one id from `least` to `greatest` fits in that way.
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
    """Return whether two peers' unequal checksums differ only in data with no entity id.

    Such data is recorded under the id -1. It is effects, such as sparks, which one healthy peer may
    spawn alone. A checksum has two halves: a plain sum of hashes, and a sum of each hash times its
    id. If only that data differs, the second halves' difference is -1 times the first halves'.

    `ours` and `theirs` are the two 64-bit checksums, in either order.
    """
    plain, by_id = _differences(ours, theirs)
    return (plain * NO_ID - by_id) % _WORD == 0


def with_no_id(ids: int) -> int:
    """Return the checksum of a frame's entity ids as it would be with the id -1 among them.

    `ids` is that checksum: a 32-bit sum of the ids' hashes, and above it the sum of each hash times
    its id. -1 marks data of no entity, so callers use this to discount it where only one peer has
    it.
    """
    plain = (ids + _HASH_OF_NO_ID) % _WORD
    by_id = (ids // _WORD + _HASH_OF_NO_ID * NO_ID) % _WORD
    return by_id * _WORD + plain


def hash_of_value(entity: int, member: RecordedMember, stored: bytes) -> int:
    """Return the 32-bit hash that one value adds to a recorded checksum, as the recorder makes it.

    The value is that of a struct's `member` in the entity with the id `entity`. `stored` has its
    bytes, as a whole frame holds them. This mirrors `Gather` and `SumReaderOutput` in the header.
    """
    hashed = _hash_of_id(entity)
    if member.form == Form.value:
        return _folded(_mix(hashed ^ _canonical_bits(stored, member.code)))
    # Any other form is hashed as its size, and then its bytes a piece at a time.
    hashed = _mix(hashed ^ len(stored))
    step = struct.calcsize(member.code) if member.code in "?f" else 8
    for start in range(0, len(stored), step):
        hashed = _mix(hashed ^ _canonical_bits(stored[start : start + step], member.code))
    return _folded(hashed)


def other_peers_hash(own_hash: int, own_sums: int, other_sums: int) -> int:
    """Return the hash of another peer's value, given that only one entity differs between two.

    `own_hash` is that of the entity's value on this peer. `own_sums` and `other_sums` are the two
    peers' checksums of the member. Every other entity adds the same to both, and so cancels.
    """
    plain, _by_id = _differences(other_sums, own_sums)
    return (own_hash + plain) % _WORD


def _canonical_bits(stored: bytes, code: str) -> int:
    """Return a stored number's bits as the recorder hashes them: alike for every NaN or true.

    `code` is the number's type in the struct module.
    """
    if code == "?":
        return 1 if any(stored) else 0
    is_whole_float = code in FLOAT_CODES and len(stored) == struct.calcsize(code)
    if is_whole_float and isnan(*struct.unpack(f"<{code}", stored)):
        return _WORD**2 - 1
    return int.from_bytes(stored, "little")


def _differences(ours: int, theirs: int) -> tuple[int, int]:
    """Return by how much two peers' checksums differ in their low half and their high.

    Each is the half of `ours` minus that of `theirs`, modulo 2^32. The low half sums hashes, and
    the high sums each hash times its entity's id. So the ratio of the two differences tells which
    entity differs.
    """
    return (ours - theirs) % _WORD, (ours // _WORD - theirs // _WORD) % _WORD


def _mix(value: int) -> int:
    """Return a 64-bit hash of a number, exactly as `Detail::Mix` in the game's recorder does.

    It lets mbsnap work out what an entity id adds to a recorded checksum.
    """
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 % _WORD**2
    return (value ^ value >> 29) * 0xBF58476D1CE4E5B9 % _WORD**2


def _hash_of_id(entity_id: int) -> int:
    """Return the 64-bit hash of an entity's id, as `Detail::HashOfId` in the recorder does."""
    return _mix(entity_id % _WORD + 0x94D049BB133111EB)


def _folded(hashed: int) -> int:
    """Return the 32 bits that the recorder makes of a 64-bit hash, to add to a checksum."""
    return (hashed ^ hashed >> 32) % _WORD


def _hash_as_entity(entity_id: int) -> int:
    """Return the 32-bit hash that an entity id adds to the recorded checksum of a frame's ids.

    It mirrors `IdSet` in the game's C++ recorder. With it, mbsnap can add the id -1, which marks
    data of no entity, to a checksum, and so see if two peers differ only in that.
    """
    return _folded(_mix(_hash_of_id(entity_id)))


_HASH_OF_NO_ID = _hash_as_entity(NO_ID)
