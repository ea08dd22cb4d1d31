"""What a rebuild can lose of a task."""

from mbsnap.comparison.comparer import Comparer
from mbsnap.findings import Finding
from mbsnap.massbattle.tasks import MERGE_MEMBERS, is_one_record
from mbsnap.reconnects.losses import Loss, LossPolicy
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Member
from mbsnap.values.model import List, Struct, Value
from mbsnap.values.paths import Path, printed


class TaskPolicy(LossPolicy):
    """Has a comparer name what tasks and their agents lost when a client rebuilt them."""

    def __init__(self, before: Snapshot) -> None:
        """Prepare to judge what MassBattle's tasks lost in a reconnect, given the file `before`.

        A task is an order to some units, such as move or chase, which a returning client must
        rebuild. This notes where the earlier file keeps its tasks, or that it is just one, since
        only members inside them count as lost.
        """
        self.is_one_task = any(map(is_one_record, before.task_lists))
        self._task_list_paths = {printed(tasks.path).lower() for tasks in before.task_lists}

    def loss(self, path: Path, is_reset: bool, was_set: bool) -> Loss | None:
        """Return how to report a change across a reconnect as a loss, or None if it is no loss.

        The member at `path` is in a task, a MassBattle order such as move or chase, or in one of
        the task's agents (units). The member's name decides which consequence the user is told of.
        `was_set` says that the member was not at its default before, and `is_reset` that it is now
        back at its default.
        """
        name = path[-1].name
        # This names the Blueprint that gets the task's events, so any change to it is a loss.
        if name == "TemplateKey" and was_set:
            return Loss("binding-lost", "its Blueprint handlers stop firing")
        if not is_reset or name == "TrackedAgents":  # lost agents are named one by one
            return None
        # This flag keeps the success event from firing more than once.
        if name == "bSuccessFired":
            return Loss("latch-reset", "OnAgentSuccess can fire twice")
        # These record which task took over another's agents when the two were merged.
        if name in MERGE_MEMBERS:
            return Loss("merge-lost", "events reach the wrong task")
        return Loss("state-reset", "it is not captured, or not restored")

    def member(
        self,
        comparer: Comparer,
        after: Value | None,
        before: Value | None,
        member: Member,
        holder: Struct,
        path: Path,
    ) -> None:
        """Report a member of a task as lost if a reconnect wiped it, or else diff it as usual.

        A task is MassBattle's order to some units, such as move or chase. Outside tasks the
        plugin's defaults are not public, so a member that was reset to its default cannot be
        recognised there. `comparer` calls this for each declared `member` of the struct `holder`.
        `path` leads to the member, and `after` and `before` are its values around the reconnect, or
        None if absent.
        """
        # The whole file may be one task. Otherwise `owner` is the id of the task being compared.
        is_inside_a_task = self.is_one_task or comparer.owner is not None
        if not is_inside_a_task:
            if after is None and printed(path).lower() in self._task_list_paths:
                after = List.of([])  # so that each of its tasks is reported as lost
            comparer.member(after, before, member, path)
            return
        # Rebuilding a task may fill a list such as Locations again from its units, which is no
        # loss.
        was_refilled = member.refilled and isinstance(after, List) and _is_absent_or_empty(before)
        if not was_refilled:
            super().member(comparer, after, before, member, holder, path)


def _is_absent_or_empty(value: Value | None) -> bool:
    """Return whether a member is absent, which None stands for, or is a list without items.

    A client that reconnects rebuilds its units' orders, and may fill some lists that were empty
    before. That is not worth reporting.
    """
    return value is None or (isinstance(value, List) and not value.items)


def name_lost_tasks(findings: list[Finding]) -> None:
    """Relabel each reported difference that is a task gone after a reconnect as `task-lost`.

    A task is a MassBattle order to some units (agents), and its id is MyTaskID. The diff only says
    that one file lacks an item, while the new message says what that breaks. In `findings`,
    "server" stands for the earlier file.
    """
    for finding in findings:
        if finding.rule != "only-on-server" or not finding.steps:
            continue
        last_step = finding.steps[-1]
        if last_step.kind == "item" and last_step.name == "MyTaskID":
            finding.rule = "task-lost"
            # A unit's fragments, the structs of its data, likely name its task by that id.
            finding.message = "the task is gone, so ownership checks on its agents' fragments fail"
