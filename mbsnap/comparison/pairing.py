"""Pairs the items of two lists by their keys, and the members of two records by their names."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mbsnap.values.declared import Member, Type
from mbsnap.values.model import Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.paths import Step, member_step
from mbsnap.values.wire import short_type_name


class Pairing(NamedTuple):
    pairs: Sequence[tuple[int, int]]  # of positions, in the server's order
    lone: tuple[Sequence[int], Sequence[int]]  # the client's, and the server's


def in_step(count: int) -> Pairing:
    return _SHORT[count] if count < len(_SHORT) else _in_step(count)


def _in_step(count: int) -> Pairing:
    return Pairing(list(zip(range(count), range(count), strict=True)), ((), ()))


_SHORT = list(map(_in_step, range(32)))


def pair_keys(a: Sequence[Hashable], b: Sequence[Hashable]) -> Pairing:
    if a == b:
        return in_step(len(a))
    unmatched = {key: index for index, key in enumerate(a)}
    pairs, lone = [], []
    for j, key in enumerate(b):
        if key in unmatched:
            pairs.append((unmatched.pop(key), j))
        else:
            lone.append(j)
    return Pairing(pairs, (list(unmatched.values()), lone))


def pairing_of(pairs: Sequence[tuple[int, int]], clients: int, servers: int) -> Pairing:
    """Return the pairing of two lists of these lengths in which only `pairs` have partners."""
    lone_clients = sorted(set(range(clients)).difference(client for client, _ in pairs))
    lone_servers = sorted(set(range(servers)).difference(server for _, server in pairs))
    return Pairing(sorted(pairs, key=lambda pair: pair[1]), (lone_clients, lone_servers))


class Members(NamedTuple):
    pairing: Pairing
    declared: tuple[list[tuple[Member, Step]], ...]  # for each side, by position


@lru_cache(maxsize=4096)
def pair_members(a: tuple[str, ...], b: tuple[str, ...], type_: Type) -> Members:
    unmatched = {key.lower(): at for at, key in enumerate(a)}
    partners = [unmatched.pop(key.lower(), None) for key in b]
    # Only one side may have a Blueprint suffix: two suffixes are two members.
    suffixed = {fold(key): key for key in unmatched}
    for j, key in enumerate(b):
        if partners[j] is None:
            partners[j] = unmatched.pop(suffixed.get(key.lower(), fold(key)), None)
    pairs = [(i, j) for j, i in enumerate(partners) if i is not None]
    lone = list(unmatched.values()), [j for j, i in enumerate(partners) if i is None]
    declared = (
        [
            (type_.member(key) or Member("", type_.child(key)[1]), member_step(type_.child(key)[0]))
            for key in side
        ]
        for side in (a, b)
    )
    return Members(Pairing(pairs, lone), tuple(declared))


def name_one_type(a: Value, b: Value) -> bool:
    """Whether two paths of an instanced struct's type differ in their packages at most."""
    ours, theirs = (short_type_name(text_of(one) or "").lower() for one in (a, b))
    return bool(text_of(a) and text_of(b)) and ours == theirs
