"""Pairs the items of two lists, and the members of two records."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from mbsnap.schema.canonical import child
from mbsnap.schema.model import Member, Type
from mbsnap.schema.spelling import fold, member_of
from mbsnap.values.paths import member_step

_UNTYPED = Member("")


def pair_keys(a: Sequence[Any], b: Sequence[Any]) -> tuple[list[tuple[int, int]], list[list[int]]]:
    """The pairs of positions with one key, in the server's order, and each side's leftovers."""
    unmatched = {key: index for index, key in enumerate(a)}
    pairs, lone = [], []
    for j, key in enumerate(b):
        if key in unmatched:
            pairs.append((unmatched.pop(key), j))
        else:
            lone.append(j)
    return pairs, [list(unmatched.values()), lone]


@lru_cache(maxsize=1024)
def pair_members(
    a: tuple[str, ...], b: tuple[str, ...], type_: Type
) -> list[tuple[Any, Any, Member, str]]:
    """Each member's key on either side, or None, with its declaration and its path step."""
    unmatched = {key.lower(): key for key in a}
    partners = {key: unmatched.pop(key.lower(), None) for key in b}
    # Only one side may have a Blueprint suffix: two suffixes are two members.
    suffixed = {fold(key): key for key in unmatched}
    for key in [key for key, partner in partners.items() if partner is None]:
        partners[key] = unmatched.pop(suffixed.get(key.lower(), fold(key)), None)

    def declared(key: str) -> tuple[Member, str]:
        return member_of(type_, key) or _UNTYPED, member_step(child(type_, key)[0])

    return [
        *((key_a, key_b, *declared(key_b)) for key_b, key_a in partners.items()),
        *((key_a, None, *declared(key_a)) for key_a in unmatched.values()),
    ]
