"""Says what kind of fault a diff shows, from its findings alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from mbsnap.comparison.shortcuts import pack
from mbsnap.comparison.walk import Comparer
from mbsnap.findings import Finding, plural
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.tasks import MERGE_MEMBERS
from mbsnap.schema.model import UNKNOWN
from mbsnap.schema.spelling import ABSENT, column, member_of

FEW_ULPS = 16
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLOCK = re.compile(r"(?:sim|server|current)?(?:tick|frame)s?(?:count|number|num|index|id)?")
_NOT_A_CLOCK = {"rate", "time", "ms", "interval", "delta", "per", "budget"}
_MEMBER = re.compile(r"(?:.*\[MyTaskID=[^\]]*\]\.|^)(TrackedAgents\[[^\]]*\]\.)?(\w+)")
_TASK = re.compile(r"\[MyTaskID=(-?\d+)\]$")

Diagnosis = tuple[str, int, str]  # id, count, message


def diagnose(comparer: Comparer, findings: list[Finding]) -> list[dict[str, Any]]:
    errors = [one for one in findings if one.severity == "error"]
    reordered = [one for one in findings if one.rule == "reordered"]
    battles = Battle(comparer.client), Battle(comparer.server)
    found = [
        *_clock(errors),
        *_drift(errors),
        *_order(errors, reordered),
        *_tasks(errors, battles),
        *_members(errors, battles, comparer),
    ]
    return [{"id": name, "count": count, "message": message} for name, count, message in found]


def _is_clock(name: str) -> bool:
    words = set(map(str.lower, _WORDS.findall(name)))
    return any(map(_CLOCK.fullmatch, words)) and not words & _NOT_A_CLOCK


def _clock(errors: list[Finding]) -> Iterator[Diagnosis]:
    clocks = [
        one
        for one in errors
        if one.rule == "changed"
        and "[" not in one.path
        and not isinstance(one.details.get("client"), bool)
        and _is_clock(one.path.rpartition(".")[2])
    ]
    if clocks:
        which = f"{clocks[0].path} differs ({clocks[0].message})"
        yield "different-frames", len(clocks), f"{which}, so the files may not be comparable"


def _drift(errors: list[Finding]) -> Iterator[Diagnosis]:
    ulps = [one.details.get("ulps", 0) for one in errors]
    if ulps and min(ulps) >= 1 and max(ulps) <= FEW_ULPS:
        amount = f"{plural(len(ulps), 'value')} off by at most {plural(max(ulps), 'ULP')}"
        yield "float-drift", len(ulps), f"only float drift: {amount}"


def _order(errors: list[Finding], reordered: list[Finding]) -> Iterator[Diagnosis]:
    if reordered and not errors:
        lists = plural(len(reordered), "list")
        yield (
            "order-only",
            len(reordered),
            f"only order: {lists} with the same items in another order",
        )


def _tasks(errors: list[Finding], battles: tuple[Battle, Battle]) -> Iterator[Diagnosis]:
    lone: list[dict[int, frozenset[int]]] = []
    for rule, battle in zip(("only-on-client", "only-on-server"), battles, strict=True):
        found = (_TASK.search(one.path) for one in errors if one.rule == rule)
        ids = {int(match[1]) for match in found if match}
        uids, starts = (battle.of_agents("UniqueID"), battle.starts) if ids else ([], [])
        tasks = enumerate(battle.of_tasks("MyTaskID") if ids else ())
        lone.append(
            {one: frozenset(uids[starts[at] : starts[at + 1]]) for at, one in tasks if one in ids}
        )
    by_agents = {agents: task for task, agents in lone[1].items() if agents}
    twins = {task: by_agents[agents] for task, agents in lone[0].items() if agents in by_agents}
    if twins:
        client, server = next(iter(twins.items()))
        example = f"client {client} is server {server}"
        message = (
            f"the same agents are under another id in {plural(len(twins), 'task')} ({example})"
        )
        yield "task-renumbered", len(twins), message
    for lacking, tasks_, paired in (
        ("server", lone[0], set(twins)),
        ("client", lone[1], set(twins.values())),
    ):
        if missing := [task for task in tasks_ if task not in paired]:
            ids_text = ", ".join(map(str, missing[:5])) + ", ..." * (len(missing) > 5)
            count = plural(len(missing), "task")
            message = f"the {lacking} never made, or has ended, {count} ({ids_text})"
            yield "task-missing", len(missing), message


def _members(
    errors: list[Finding], battles: tuple[Battle, Battle], comparer: Comparer
) -> Iterator[Diagnosis]:
    records: dict[tuple[bool, str], set[str]] = defaultdict(set)
    prefix = battles[1].path
    for one in errors if battles[1].tasks else ():
        if (
            one.rule != "moved"
            and one.path.startswith(prefix)
            and (match := _MEMBER.match(one.path))
        ):
            records[bool(match[1]), match[2]].add(match[0])
    if merged := sum(len(paths) for (_, name), paths in records.items() if name in MERGE_MEMBERS):
        message = f"merge state differs in {plural(merged, 'place')}: the sides did not merge alike"
        yield "merge-state", merged, message
    for (of_agents, name), paths in records.items():
        member = member_of(battles[1].agent_type if of_agents else battles[1].task_type, name)
        # One record is no pattern: most members are at their default in most records.
        if len(paths) < 2 or member is None or member.default is UNKNOWN or name == "TrackedAgents":
            continue
        for side, battle in zip(("client", "server"), battles, strict=True):
            lists = battle.agent_lists if of_agents else [battle.tasks]
            if all(comparer.same(one, member.default, member.type) for one in _values(lists, name)):
                where = f"and differs in {plural(len(paths), 'record')}"
                message = f"{name} is at its default throughout the {side}, {where}"
                yield "member-at-default", len(paths), message


def _values(lists: list[Sequence[Any]], name: str) -> Iterator[Any]:
    """The member's values but for repeats, lazily: the first few usually settle the question."""
    last = None
    for value in (value for records in lists for value in column(records, name)):
        if value is not ABSENT and (packed := pack(value)) != last:
            last = packed
            yield value
