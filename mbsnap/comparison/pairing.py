"""Pairs the items of two lists by their keys, and the members of two records by their names."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from mbsnap.values.declared import Member, Type
from mbsnap.values.model import Pair, Value, text_of
from mbsnap.values.names import fold
from mbsnap.values.paths import Step, member_step
from mbsnap.values.wire import short_type_name


class Pairing(NamedTuple):
    """Which of the client's items or members goes with which of the server's, by position."""

    pairs: Sequence[Pair]  # a client's position and a server's, in the server's order
    lone: tuple[Sequence[int], Sequence[int]]  # without a partner: the client's, and the server's


def in_step(count: int) -> Pairing:
    """Return the pairing, first with first and so on, of two lists that each have `count` items.

    It is the usual case, in which nothing has moved, so short ones are shared and not made anew.
    """
    return _SHORT_IN_STEP[count] if count < len(_SHORT_IN_STEP) else _new_in_step(count)


def _new_in_step(count: int) -> Pairing:
    """Return a new pairing of each position below `count` with itself, for lists in one order."""
    return Pairing(list(zip(range(count), range(count), strict=True)), ((), ()))


_SHORT_IN_STEP = list(map(_new_in_step, range(32)))  # made once, as every entity needs some


def pair_keys(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> Pairing:
    """Return which client's item is which server's, given each item's key, such as its id.

    The result has the pairs of positions with equal keys, and each side's positions without a
    partner. `ours` are the client's keys and `theirs` the server's. Each side's must be distinct.
    """
    if ours == theirs:
        return in_step(len(ours))
    unmatched = {key: index for index, key in enumerate(ours)}
    pairs, their_lone = [], []
    for their_index, key in enumerate(theirs):
        if key in unmatched:
            pairs.append((unmatched.pop(key), their_index))
        else:
            their_lone.append(their_index)
    return Pairing(pairs, (list(unmatched.values()), their_lone))


def pairing_of(pairs: Sequence[Pair], our_length: int, their_length: int) -> Pairing:
    """Return the full pairing of a client's list and a server's, given their matches.

    It sorts `pairs`, the positions that match, into the server's order, and adds the positions left
    over, which a diff reports as on one side only. The client's list has `our_length` items, and
    the server's `their_length`.
    """
    our_lone = sorted(set(range(our_length)).difference(index for index, _ in pairs))
    their_lone = sorted(set(range(their_length)).difference(index for _, index in pairs))
    return Pairing(sorted(pairs, key=itemgetter(1)), (our_lone, their_lone))


class Members(NamedTuple):
    """How the members of a client's struct and a server's pair, and what each is declared as."""

    pairing: Pairing
    declared: tuple[list[tuple[Member, Step]], ...]  # for each side, by position


@lru_cache(maxsize=4096)
def pair_members(ours: tuple[str, ...], theirs: tuple[str, ...], type_: Type) -> Members:
    """Return which member of a client's struct is which of a server's, by their names.

    `ours` are the client's names and `theirs` the server's. The result also has each member's
    declaration in `type_`, which comparing it needs. Letter case does not count. A name with the
    suffix that Blueprints add pairs with the bare name, but two different suffixes are two members.
    """
    unmatched = {name.lower(): index for index, name in enumerate(ours)}
    partners = [unmatched.pop(name.lower(), None) for name in theirs]
    by_bare_name = {fold(name): name for name in unmatched}
    pairs, their_lone = [], []
    for their_index, (name, partner) in enumerate(zip(theirs, partners, strict=True)):
        if partner is None:
            partner = unmatched.pop(by_bare_name.get(name.lower(), fold(name)), None)
        if partner is None:
            their_lone.append(their_index)
        else:
            pairs.append((partner, their_index))
    declared = tuple([_declared(type_, name) for name in names] for names in (ours, theirs))
    return Members(Pairing(pairs, (list(unmatched.values()), their_lone)), declared)


def _declared(type_: Type, name: str) -> tuple[Member, Step]:
    """Return how a struct's type declares the member of this name, and the path step to it.

    A diff takes the member's type and default from the declaration, and reports it under the step.
    One that the schema lacks gets a nameless declaration.
    """
    spelling, member_type = type_.child(name)
    return type_.member(name) or Member("", member_type), member_step(spelling)


def name_one_type(one: Value, other: Value) -> bool:
    """Return whether two values are paths of one struct type, whatever their packages.

    /Script/Game.Health and /Script/Core.Health are, so a type that has moved is no difference.
    Anything but text gives False.
    """
    path, other_path = text_of(one), text_of(other)
    if not (path and other_path):
        return False
    return short_type_name(path).lower() == short_type_name(other_path).lower()
