"""What a rebuild can lose of a task."""

from mbsnap.comparison.comparer import Comparer
from mbsnap.findings import Finding
from mbsnap.massbattle.tasks import MERGE_MEMBERS, is_one_record
from mbsnap.reconnects.losses import LossPolicy
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Member
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.paths import Path, printed


class TaskPolicy(LossPolicy):
    def __init__(self, before: Snapshot) -> None:
        self.is_one_task = any(map(is_one_record, before.task_lists))
        self.task_paths = {printed(one.path).lower() for one in before.task_lists}

    def loss(self, name: str, reset: bool, was_set: bool) -> tuple[str, str] | None:
        if name == "TemplateKey" and was_set:
            return "binding-lost", "its Blueprint handlers stop firing"
        if not reset or name == "TrackedAgents":  # lost agents are named one by one
            return None
        if name == "bSuccessFired":
            return "latch-reset", "OnAgentSuccess can fire twice"
        if name in MERGE_MEMBERS:
            return "merge-lost", "events reach the wrong task"
        return "state-reset", "it is not captured, or not restored"

    def member(
        self,
        comparer: Comparer,
        a: Value | None,
        b: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        if (
            not self.is_one_task and comparer.owner is None
        ):  # the envelope's defaults are not public
            holds_tasks = a is None and printed(path).lower() in self.task_paths
            comparer.member(List.of([]) if holds_tasks else a, b, member, path)
        elif not (member.refilled and isinstance(a, List) and _is_empty(b)):  # as a rebuild may
            super().member(comparer, a, b, member, holder, path)


def _is_empty(value: Value | None) -> bool:
    return value is None or (isinstance(value, List) and not value.items)


def name_lost_tasks(findings: list[Finding]) -> None:
    for one in findings:
        last = one.steps[-1] if one.steps else None
        if one.rule == "only-on-server" and last and (last.kind, last.name) == ("item", "MyTaskID"):
            one.rule = "task-lost"
            one.message = "the task is gone, so ownership checks on its agents' fragments fail"
