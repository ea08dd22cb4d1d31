"""What a reconnect lost, of tasks and of players."""

import re
from dataclasses import replace
from typing import Any

from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.walk import Comparer
from mbsnap.errors import MbsnapError
from mbsnap.findings import Report
from mbsnap.massbattle import compare
from mbsnap.massbattle.search import without
from mbsnap.massbattle.tasks import MERGE_MEMBERS
from mbsnap.reconnect.losses import LossComparer
from mbsnap.reconnect.players import PlayerComparer, find_players
from mbsnap.schema.model import OPEN, Member
from mbsnap.schema.spelling import ABSENT
from mbsnap.snapshot import Snapshot

_PLAYER_ERRORS = {"player-lost", "player-not-restored", "player-ambiguous", "state-reset"}


class _TaskComparer(LossComparer):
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

    def member(self, a: Any, b: Any, member: Member, path: str) -> None:
        lone_task = any(isinstance(one.value, dict) for one in self.server.task_lists)
        if lone_task or self.owner is not ABSENT:
            super().member(a, b, member, path)
        else:  # the envelope's defaults are not public
            holds_tasks = any(one.path.lower() == path.lower() for one in self.server.task_lists)
            Comparer.member(self, [] if holds_tasks and a is ABSENT else a, b, member, path)

    def refilled(self, client: int, server: int, path: str) -> None:
        if server:
            super().refilled(client, server, path)

    def report(self, rule: str, path: str, message: str, details: dict[str, Any]) -> None:
        if rule == "only-on-server" and re.search(r"\[MyTaskID=[^\]]*\]$", path):
            rule = "task-lost"
            message = "the task is gone, so ownership checks on its agents' fragments fail"
        super().report(rule, path, message, details)


def _only_tasks(snapshot: Snapshot, value: Any) -> bool:
    """A dump of the task records alone has not lost the rest of a payload."""
    return any(not without(value, one.keys) for one in snapshot.task_lists)


def reconnect(before: Snapshot, after: Snapshot, settings: Comparison, path: str | None) -> Report:
    old, new = find_players(before, path), find_players(after, path)
    # A bare empty array could be either, and is what the other file is.
    has_tasks = any(one.value or one.keys for one in before.task_lists + after.task_lists)
    if not before.task_lists and not old:
        cause = "nothing to check: it holds no task records and no player states; see --players"
        raise MbsnapError(cause, before.file)
    if has_tasks:
        old, new = (one if one and (one.keys or one.value) else None for one in (old, new))
    else:
        before, after = replace(before, task_lists=[]), replace(after, task_lists=[])
    a, b = after.document.value, before.document.value
    rest = [without(value, found.keys) if found else value for value, found in ((a, new), (b, old))]
    report = compare.run(_TaskComparer(after, before, settings), "reconnect", *rest)
    others = [] if has_tasks else list(report.findings)
    lone_task = any(isinstance(one.value, dict) for one in before.task_lists)
    if has_tasks and not lone_task and _only_tasks(after, rest[0]) != _only_tasks(before, rest[1]):
        inside = tuple(one.path or "[" for one in before.task_lists)
        others = [one for one in report.findings if not one.path.startswith(inside)]
    if old:
        players = PlayerComparer(after, before, settings)
        players.players(new, old)
        report.findings += (found := players.finish())
        report.hidden += players.hidden
        others += found
        if before.schema.file and players.player_type(old) is OPEN:
            caveat = (
                "the schema has no player state as its root, so players' defaults count as zero"
            )
            report.facts["caveats"].append(caveat)
    for one in others:
        if one.rule not in _PLAYER_ERRORS and one.severity == "error":
            one.severity = "note"
    return report
