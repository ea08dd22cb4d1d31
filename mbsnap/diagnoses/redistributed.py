"""Notices amounts that have only gone to other entities on one peer."""

from collections.abc import Iterator
from enum import Enum
from math import fsum
from operator import sub
from typing import Any

from mbsnap.comparison.divergence import Differences, Divergence
from mbsnap.diagnoses.evidence import DiffEvidence, EpisodeEvidence, Sign
from mbsnap.diagnoses.float_drift import FLOAT_STEP, float_drift
from mbsnap.diagnoses.member_roles import is_of_a_choice
from mbsnap.findings import Diagnosis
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


def redistributed(evidence: DiffEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if some member's differences amount to none, which has several causes.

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
    if any(_points_elsewhere(member, involved) for member in others):
        return

    member, balance = balanced[0]
    count = len(set(member.records()))
    message = (
        f"no seed differs, and {balance.value.format(member.member)} {plural(count, 'record')}; "
        "look for a loop in another order, a choice made from local state, or a limit that differs"
    )
    roots = [error for member, _ in balanced for error in member.findings]
    yield Sign(count, message, {"path": member.member}, roots)


def moved_on_both(diagnosis: Diagnosis, _evidence: EpisodeEvidence) -> Sign | None:
    """Return the `diagnosis` of a desync's first frame again, unless only one peer has moved.

    Example: two players trade on the server alone. Their `Gold` cancels out, but the client still
    has what both had before, so it has given nothing to anyone else.
    """
    for member in Divergence(list(diagnosis.roots)).members:
        if {error.unmoved_side for error in member.findings} in ({"client"}, {"server"}):
            return None
    return Sign(diagnosis.amount, diagnosis.message, diagnosis.details, diagnosis.roots)


def _points_elsewhere(member: Differences, involved: set[Step]) -> bool:
    """Return whether one member's errors say more of a desync than those that cancel out.

    Differences cancel out when one unit has 10 more gold, and another has 10 less.
    `involved` has the path steps to those entities, and `member` has the errors in some other
    member. Lost health also cancels out if an attacker hit another target. So a changed target
    gives True, as does a difference outside those entities.
    """
    if member.deltas and len(involved) != 2:
        return False  # among many records, floats may just follow from what was exchanged
    is_elsewhere = member.depth is None or not involved.issuperset(member.records())
    return is_elsewhere or is_of_a_choice(member.findings[0])


def _balance_of(member: Differences) -> _Balance | None:
    """Return `permuted` if entities have swapped a member's values, or `cancelling` if sums agree.

    `member` has the errors in that member of all entities. It is None if neither holds.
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
