"""A policy that names what went back to its default across a reconnect."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from mbsnap.comparison.comparer import Comparer, Policy
from mbsnap.comparison.log import Wording
from mbsnap.comparison.shapes import is_vector
from mbsnap.values.declared import UNKNOWN, Member
from mbsnap.values.model import Scalar, Struct, Value, is_null
from mbsnap.values.paths import Path
from mbsnap.values.spelling import resolve
from mbsnap.values.zero import is_zero


class Loss(NamedTuple):
    """A kind of lost state: the rule that reports it, and the words that end its message."""

    rule: str
    consequence: str


class LossPolicy(Policy, ABC):
    """Has a comparer report a member that a reconnect lost as a loss, not as a plain difference.

    The capture from after the reconnect takes the client's side, the one from before the server's.
    """

    wording = Wording(("after", "before"), "before {1}, after {0}", ("later file", "earlier file"))

    @abstractmethod
    def loss(self, path: Path, is_reset: bool, was_set: bool) -> Loss | None:
        """Return how to report a member's change across a reconnect as a loss, or None if none.

        A `Loss` has a rule's name and the consequence to tell the user. Subclasses decide this for
        players and for MassBattle's orders to units. `path` leads to the member. `was_set` says
        that it was not at its default before, and `is_reset` that it has also gone back to it.
        """

    def member(
        self,
        comparer: Comparer,
        after: Value | None,
        before: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        """Report a member as lost if a reconnect wiped it, or else let `comparer` diff it.

        The comparer calls this for each member of a struct, `holder`. `after` and `before` are its
        values around the reconnect, `member` its declaration, and `path` its location. None stands
        for a file that lacks it, which is the same as having its default.
        """
        was_set = not _is_at_default(comparer, before, member)
        is_set = not _is_at_default(comparer, after, member)
        if not (was_set or is_set) and (after is None or before is None):
            return
        # A vector that crosses an axis has not been reset.
        is_reset = was_set and not is_set and not is_vector(holder)
        # A `refilled` list is one that the game may fill again by itself, so it is never a loss.
        loss = None if member.refilled else self.loss(path, is_reset, was_set)
        if loss is None or before is None:
            comparer.member(after, before, member, path)
        elif is_reset or after is None or not comparer.same(after, before, member.type):
            # Some members are lost by any change, and not only by a reset to their default.
            _report_loss(comparer, loss, after, before, member, path)
        else:
            comparer.member(after, before, member, path)


def _is_at_default(comparer: Comparer, value: Value | None, member: Member) -> bool:
    """Return whether `value` is the default of the declared `member`, as `comparer` judges it.

    One that goes back to its default across a reconnect was probably lost. None, for an absent
    member, counts as the default, and an unknown default is taken to be zero.
    """
    if value is None:
        return True
    if member.default is UNKNOWN:
        return is_zero(value)
    return comparer.same(value, member.default_value, member.type)


def _report_loss(
    comparer: Comparer, loss: Loss, after: Value | None, before: Value, member: Member, path: Path
) -> None:
    """Report the member at `path` as lost: "was true and is now false: <consequence>".

    It goes into the comparer's log, and `loss` gives its rule and that consequence. `before` and
    `after` are the values of the declared `member`. `after` is None where the later file lacks it,
    and then shows as its default.
    """
    log = comparer.log
    if after is None:
        after = Scalar(None) if member.default is UNKNOWN else member.default_value
    was = log.brief(*resolve(before, member.type, comparer.schema), path)
    now = log.brief(*resolve(after, member.type, comparer.schema), path)
    if is_null(after):
        now = "absent"
    elif now == was:  # as for two structs, which a few words cannot tell apart
        now = "at its default"
    message = f"was {was} and is now {now}: {loss.consequence}"
    log.report(loss.rule, path, message, **log.values(after, before, member.type))
