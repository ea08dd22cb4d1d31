"""A policy that names what went back to its default across a reconnect."""

from abc import ABC, abstractmethod

from mbsnap.comparison.comparer import Comparer, Policy
from mbsnap.comparison.log import Wording
from mbsnap.comparison.shapes import is_vector
from mbsnap.values.declared import UNKNOWN, Member
from mbsnap.values.model import Scalar, Struct, Value, is_null
from mbsnap.values.paths import Path
from mbsnap.values.spelling import resolve
from mbsnap.values.zero import is_zero


class LossPolicy(Policy, ABC):
    """The capture from after the reconnect is the client's, the one from before the server's."""

    wording = Wording(("after", "before"), "before {1}, after {0}", ("later file", "earlier file"))

    @abstractmethod
    def loss(self, name: str, reset: bool, was_set: bool) -> tuple[str, str] | None:
        """The rule and consequence for a member that changed, if the change is a loss."""

    def member(
        self,
        comparer: Comparer,
        a: Value | None,
        b: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        was_set, is_unset = not _at_default(comparer, b, member), _at_default(comparer, a, member)
        if not was_set and is_unset and not (a and b):
            return
        # A vector that crosses an axis has not been reset.
        reset = was_set and is_unset and not is_vector(holder)
        loss = None if member.refilled else self.loss(path[-1].name, reset, was_set)
        if not (loss and b) or (a and not reset and comparer.same(a, b, member.type)):
            comparer.member(a, b, member, path)
            return
        a = a or (Scalar(None) if member.default is UNKNOWN else member.default_value)
        before, after = (
            comparer.log.brief(*resolve(value, member.type, comparer.schema), path)
            for value in (b, a)
        )
        now = "absent" if is_null(a) else "at its default" if after == before else after
        message = f"was {before} and is now {now}: {loss[1]}"
        comparer.log.report(loss[0], path, message, **comparer.log.values(a, b, member.type))


def _at_default(comparer: Comparer, value: Value | None, member: Member) -> bool:
    if value is None:
        return True
    if member.default is UNKNOWN:
        return is_zero(value)
    return comparer.same(value, member.default_value, member.type)
