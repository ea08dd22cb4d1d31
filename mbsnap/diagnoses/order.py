"""Notices differences that come from the order in which a list is kept or walked."""

from collections.abc import Iterator
from enum import Enum
from math import fsum
from operator import sub
from typing import Any

from mbsnap.comparison.divergence import Differences
from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, Sign
from mbsnap.diagnoses.float_drift import FLOAT_STEP, float_drift
from mbsnap.diagnoses.member_roles import is_of_a_choice
from mbsnap.values.model import narrow
from mbsnap.values.paths import Step
from mbsnap.wording import plural

_CANCELLING = 200  # how many times larger than what is left over the differences must be
_DOUBLE_ROUNDING = 2.0**-48  # what a few sums of doubles may lose, as a share of their size
_TOO_LARGE = 1e300  # for a sum that is sure not to overflow


class _Balance(Enum):
    """How one member's differences can amount to none, in the words of the message."""

    permuted = "the values of {} are permuted among"
    cancelling = "the differences in {} cancel out across"


def order_only(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a diff found no error, but some lists hold their items in another order.

    Example: the client's units are 2, 1, 3, the server's are 1, 2, 3, and each is equal. A game
    that walks them in that order may desync later.

    `evidence` is that diff's outcome, of which only the list of differences matters here.
    """
    lists = [found for found in evidence.differences if found.rule == "reordered"]
    if lists and not evidence.errors:
        message = (
            f"only order: {plural(len(lists), 'list')} with the same items in another order; "
            "check that the simulation does not walk them in that order"
        )
        yield Sign(len(lists), message)


def changes_that_balance(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis that blames a loop's order, if some member's differences amount to none.

    Example: two workers reach the last gold in one tick. On the client unit 4 gets it, and on the
    server unit 9, so `Gold` is 10 higher in one and 10 lower in the other. No random seed may
    differ in the diff, which `evidence` has.
    """
    if evidence.seed_errors:
        return
    balanced, others = [], []
    for member in evidence.divergence.members:
        if balance := _balance_of(member):
            balanced.append((member, balance))
        else:
            others.append(member)
    if not balanced or any(float_drift(evidence)):  # last bits can cancel out by chance
        return
    # The entities whose differences cancel out. Other errors may still point elsewhere.
    involved = {record for member, _ in balanced for record in member.records()}
    if any(_speaks_against_order(member, involved) for member in others):
        return

    member, balance = balanced[0]
    count = len(set(member.records()))
    message = (
        f"no seed differs, and {balance.value.format(member.member)} {plural(count, 'record')}; "
        "look for a loop that writes it, and that the sides run in different orders"
    )
    if len(involved) == 2:
        message += ", or else for a hit on the wrong one of the two"
    roots = [member.findings[0] for member, _ in balanced]
    yield Sign(count, message, {"path": member.member}, roots)


def _speaks_against_order(member: Differences, involved: set[Step]) -> bool:
    """Return whether one member's errors suggest that loop order did not cause a desync.

    Order is suspected when differences cancel out, as when one unit has 10 more gold and another 10
    less. `involved` has the path steps to those entities, and `member` has the errors in some other
    member. Lost health also cancels out if an attacker hit another target. So a changed target
    gives True, as does a difference outside those entities.
    """
    if member.deltas and len(involved) != 2:
        return False  # among many records, floats may just follow from what was exchanged
    is_elsewhere = member.depth is None or not involved.issuperset(member.records())
    return is_elsewhere or is_of_a_choice(member.findings[0])


def _balance_of(member: Differences) -> _Balance | None:
    """Return `permuted` if entities have swapped a member's values, or `cancelling` if sums agree.

    `member` has the errors in that member of all entities. Either result suggests that the peers
    ran a loop in different orders. It is None if neither holds.
    """
    errors, first = member.findings, member.findings[0]
    if first.rule != "changed" or member.depth is None or len(errors) < 2:
        return None
    # Floats whose differences are far from adding up to 0 are ruled out quickly.
    if abs(sum(member.deltas)) * _CANCELLING > sum(map(abs, member.deltas)):
        return None
    # A choice is a unit's target. Targets can be swapped, but their sum means nothing.
    is_choice = is_of_a_choice(first)
    fewest_records = 3 if is_choice else 2  # two who have each other's target are no pattern
    if len(set(member.records())) < fewest_records:
        return None
    # Lists cannot be added up, nor can values of which the error has only a hash or a count.
    if type(first.client_value) is list or first.has_evidence:
        return None

    ours = [error.client_value for error in errors]
    theirs = [error.server_value for error in errors]
    are_numbers = {*map(type, ours), *map(type, theirs)} <= {int, float}
    if are_numbers and not _have_one_sum(ours, theirs):
        return None
    if sorted(map(repr, ours)) == sorted(map(repr, theirs)):
        return _Balance.permuted
    return _Balance.cancelling if are_numbers and not is_choice else None


def _have_one_sum(ours: list[Any], theirs: list[Any]) -> bool:
    """Return whether the client's numbers (`ours`) and the server's add up to the same.

    An amount such as gold has then only gone to other entities. Sums of floats may differ by
    rounding, but only if the numbers have moved by far more.
    """
    if float not in {*map(type, ours), *map(type, theirs)}:
        return bool(sum(ours) == sum(theirs))
    size = sum(map(abs, ours)) + sum(map(abs, theirs))
    if not size < _TOO_LARGE:  # which also turns a NaN away
        return False
    are_32_bit = all(narrow(number) == number for number in theirs)
    rounding = size * (FLOAT_STEP if are_32_bit else _DOUBLE_ROUNDING)
    moved = sum(map(abs, map(sub, ours, theirs)))
    return bool(abs(fsum(ours) - fsum(theirs)) <= rounding < moved / _CANCELLING)


def order_parted(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if a list's order stopped agreeing just before a desync, or as it began.

    Example: the client's `Entities` are in another order from frame 98, and `Health` differs from
    frame 100. `evidence` has the run of frames that differ, and what came just before.
    """
    errors = evidence.episode.errors
    if len(errors) == 1 and errors[0].is_of_a_seed:
        return  # another order would change more than one random seed
    if lists := _lists_to_blame(evidence):
        # Name the list that went out of order first. The path "" is a frame's named save points.
        path = min(lists, key=lists.__getitem__)
        message = (
            f"the order of {path or 'the checkpoints'} agreed until frame {lists[path]}; "
            "look at what changes that order, and at the loops that follow it"
        )
        yield Sign(len(lists), message, {"path": path})


def _lists_to_blame(evidence: EpisodeEvidence) -> dict[str, int]:
    """Return the paths of the lists whose order may have caused the desync in `evidence`.

    Each maps to the frame in which the client's order stopped agreeing with the server's. A
    diagnosis names the earliest.
    """
    episode, reordered = evidence.episode, evidence.reordered_since
    # Best is a list whose order changed before any value differed.
    earlier = {path: frame for path, frame in reordered.items() if frame < episode.first_frame}
    if earlier:
        return earlier
    # If one side lacks an item, a new order is likely an effect: the last item takes its place.
    errors = episode.errors
    if reordered and all(error.rule in ("changed", "reordered") for error in errors):
        return reordered
    # The peers agreed before, and now differ in nothing but order.
    if episode.matched_at is not None and all(error.is_of_an_order for error in errors):
        return {error.group: episode.first_frame for error in errors}
    return {}
