"""Says which rules could not run, because the user's schema lacks a member that they read."""

from mbsnap.findings import Finding, finding_at
from mbsnap.massbattle.battle import Battle
from mbsnap.values.paths import without_ids

# The members that the rules read, of each task and of each agent.
_TASK_MEMBERS = (
    "MyTaskID", "TaskType", "GoalType", "TargetUID", "bMergedShell", "ExecutorTaskID",
    "TrackedAgents",
)  # fmt: skip
_AGENT_MEMBERS = "UniqueID", "GoalIndex", "CustomPathIndex", "OriginTaskID", "StuckCheckTimer"


def skipped_rules(battle: Battle) -> tuple[list[Finding], list[str]]:
    """Return errors and remarks about the validation rules that could not run.

    `battle` has the snapshot's tasks (orders) and agents (the units in them). A rule cannot read a
    task's or agent's member that the schema lacks. If the file holds such a member, it went
    unchecked, and gets an error. The members that the file lacks too are named in one remark for
    the report.
    """
    if not battle.snapshot.task_lists:
        return [], []
    findings, never_held = [], []
    for records, type_, names in (
        (battle.tasks, battle.task_type, _TASK_MEMBERS),
        (battle.agents, battle.agent_type, _AGENT_MEMBERS),
    ):
        for name in names:
            if type_.member(name):
                continue
            if held := records.member(name).groups:
                message = (
                    f"{name} was not fully checked, since the schema's {type_.name} "
                    "lacks it; generate the schema from the headers that wrote this file"
                )
                path = without_ids(held[0].group.pattern)
                findings.append(finding_at("not-compared", battle.snapshot.file, path, message))
            else:
                never_held.append(name)
    if not never_held:
        return findings, []
    return findings, [f"rules that need {', '.join(never_held)} did not run: the schema lacks it"]
