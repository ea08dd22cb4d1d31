"""A comparison that names what went back to its default across a reconnect."""

from typing import Any

from mbsnap.comparison.shapes import VECTORS
from mbsnap.comparison.walk import Comparer
from mbsnap.formats.table import Columns
from mbsnap.formats.values import Raw
from mbsnap.schema.canonical import resolve
from mbsnap.schema.describe import brief
from mbsnap.schema.model import UNKNOWN, Member, Type
from mbsnap.schema.spelling import ABSENT


class LossComparer(Comparer):
    """The capture from after the reconnect is the client's, the one from before the server's."""

    in_vector = False
    sides = ("after", "before")
    change_wording = "before {1}, after {0}"

    def loss(self, name: str, reset: bool, was_set: bool) -> tuple[str, str] | None:
        """The rule and consequence for a member that changed, if the change is a loss."""
        raise NotImplementedError

    def records(self, a: dict[str, Any], b: dict[str, Any], type_: Type, path: str) -> None:
        outer, self.in_vector = self.in_vector, tuple(map(str.lower, b)) in VECTORS
        super().records(a, b, type_, path)
        self.in_vector = outer

    def member(self, a: Any, b: Any, member: Member, path: str) -> None:
        name = member.name or path.rpartition(".")[2]
        was_set = not self.at_default(b, member)
        # A vector that crosses an axis has not been reset.
        reset = was_set and self.at_default(a, member) and not self.in_vector
        if not was_set and (a is ABSENT or b is ABSENT) and self.at_default(a, member):
            return
        loss = self.loss(name, reset, was_set) if not member.refilled else None
        if loss is None or (not reset and self.same(a, b, member.type)):
            super().member(a, b, member, path)
            return
        known = member.default is not UNKNOWN
        a = a if a is not ABSENT else member.default if known else None
        before, after = (
            brief(resolve(one, member.type, self.schema)[0], member.type) for one in (b, a)
        )
        now = "absent" if a is None else "at its default" if after == before else after
        message = f"was {before} and is now {now}: {loss[1]}"
        self.report(loss[0], path, message, self.values(a, b, member.type))

    def at_default(self, value: Any, member: Member) -> bool:
        if value is ABSENT:
            return True
        if member.default is UNKNOWN:
            return is_zero(value)
        return self.same(value, member.default, member.type)


def is_zero(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_zero, value.values()))
    if type(value) is Raw:
        return not any(value.data)
    return value in (None, 0, "", "None") or (
        isinstance(value, list | Columns | bytes) and not value
    )
