"""Says what kind of fault a diff shows in tasks and agents."""

from collections import defaultdict
from collections.abc import Iterator

from mbsnap.comparison.comparer import Comparer
from mbsnap.findings import Diagnosis, Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.tasks import MERGE_MEMBERS
from mbsnap.values.batches import FIRST_FEW, Batch
from mbsnap.values.declared import UNKNOWN, Member
from mbsnap.values.model import Value
from mbsnap.values.paths import Label, Path
from mbsnap.values.selection import matching
from mbsnap.wording import plural

Battles = tuple[Battle, Battle]


def diagnose_battle(comparer: Comparer, findings: list[Finding]) -> Iterator[Diagnosis]:
    errors = [one for one in findings if one.severity == "error"]
    battles = Battle(comparer.client), Battle(comparer.server)
    yield from _tasks(errors, battles)
    if battles[1].place:
        yield from _members(errors, battles, comparer)


def _lone_tasks(errors: list[Finding], rule: str, battle: Battle) -> dict[Label, frozenset[int]]:
    """The agents of each task that only this side has."""
    steps = (one.steps[-1] for one in errors if one.rule == rule and one.steps)
    if not (
        ids := {step.label for step in steps if step.name == "MyTaskID" and step.kind == "item"}
    ):
        return {}
    uids, starts = battle.of_agents("UniqueID"), battle.starts
    tasks = enumerate(battle.of_tasks("MyTaskID"))
    return {one: frozenset(uids[starts[at] : starts[at + 1]]) for at, one in tasks if one in ids}


def _tasks(errors: list[Finding], battles: Battles) -> Iterator[Diagnosis]:
    ours, theirs = (
        _lone_tasks(errors, "only-on-client", battles[0]),
        _lone_tasks(errors, "only-on-server", battles[1]),
    )
    by_agents = {agents: task for task, agents in theirs.items() if agents}
    twins = {task: by_agents[agents] for task, agents in ours.items() if agents in by_agents}
    if twins:
        example = "client {} is server {}".format(*next(iter(twins.items())))
        message = (
            f"the same agents are under another id in {plural(len(twins), 'task')} ({example}); "
            "look at the order in which tasks are started"
        )
        yield Diagnosis("task-renumbered", len(twins), message)
    for lacking, lone, paired in (
        ("server", ours, set(twins)),
        ("client", theirs, set(twins.values())),
    ):
        if missing := [task for task in lone if task not in paired]:
            ids = ", ".join(map(str, missing[:5])) + (", ..." if len(missing) > 5 else "")
            message = (
                f"the {lacking} never made, or has ended, {plural(len(missing), 'task')} ({ids}); "
                "look at the command that starts it"
            )
            yield Diagnosis("task-missing", len(missing), message)


def _members(errors: list[Finding], battles: Battles, comparer: Comparer) -> Iterator[Diagnosis]:
    server = battles[1]
    prefix, first = server.path, len(server.path) + (not server.is_fragment)
    records: dict[tuple[bool, str], dict[Path, Finding]] = defaultdict(dict)
    for one in errors:
        steps = one.steps
        if one.rule != "moved" and len(steps) > first and steps[: len(prefix)] == prefix:
            of_agent = steps[first].name == "TrackedAgents" and len(steps) > first + 2
            at = first + 2 if of_agent else first
            records[of_agent, steps[at].name].setdefault(steps[:at], one)
    if merged := sum(len(paths) for (_, name), paths in records.items() if name in MERGE_MEMBERS):
        message = f"merge state differs in {plural(merged, 'place')}: the sides did not merge alike"
        message += "; compare the merge trees that `mbsnap inspect` shows"
        yield Diagnosis("merge-state", merged, message)
    for (of_agent, name), paths in records.items():
        member = (server.agent_type if of_agent else server.task_type).member(name)
        # One record is no pattern: most members are at their default in most records.
        if len(paths) < 2 or member is None or member.default is UNKNOWN or name == "TrackedAgents":
            continue
        for side, battle in zip(("client", "server"), battles, strict=True):
            values = _values(battle, of_agent, member)
            if all(comparer.same(one, member.default_value, member.type) for one in values):
                message = (
                    f"{name} is at its default throughout the {side}, and differs in "
                    f"{plural(len(paths), 'record')}; check that a resync carries it"
                )
                yield Diagnosis("member-at-default", len(paths), message, roots=[*paths.values()])


def _values(battle: Battle, of_agent: bool, member: Member) -> Iterator[Value]:
    """The member's values, lazily: the first few usually settle the question."""
    steps = [] if battle.is_fragment else ["[*]"]
    steps += [".TrackedAgents", "[*]"] if of_agent else []
    for most in (FIRST_FEW, None) if battle.place else ():
        assert battle.place
        start = battle.place.group.only(battle.place.row)
        for group in matching(start, [*steps, f".{member.name}"], most):
            yield from _distinct(group.batch)


def _distinct(batch: Batch) -> Iterator[Value]:
    if batch.is_constant:
        return iter([batch.sample])
    return iter(batch)
