"""inspect."""

from collections.abc import Iterator
from typing import Any

from mbsnap.errors import NotFound, suggestion
from mbsnap.findings import Report
from mbsnap.massbattle import rules, summary
from mbsnap.massbattle.battle import Battle
from mbsnap.massbattle.search import without
from mbsnap.schema.canonical import canonical
from mbsnap.schema.outline import outline
from mbsnap.schema.steps import Place, children, find
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Pattern, join

_OVERVIEW_LINES, _ENVELOPE_LINES, _MOST_SHOWN = 60, 6, 50


def inspect(snapshot: Snapshot, task: int | None, agent: int | None, path: str | None) -> Report:
    document, schema, battle = snapshot.document, snapshot.schema, Battle(snapshot)
    report = Report("inspect", rules.validate(battle), files=[snapshot.file])
    old = any(one.rule == "missing-member" and one.severity == "warning" for one in report.findings)
    encoding = document.facts.get("encoding")
    report.facts = {
        "format": document.format,
        **document.facts,
        "wrappers": [one.label for one in document.wrappers if one.label != encoding],
        "trailer_bytes": len(document.trailer),
        "raw_values": document.raw_values,
        "caveats": document.caveats(),
        "layout": ("old" if old else "current") if snapshot.task_lists or schema.root else None,
        **summary.counts(battle),
    }
    report.views["snapshots"] = lambda: [snapshot]
    drilled = (task, agent, path) != (None, None, None)
    if snapshot.task_lists and not drilled:
        report.sections["tasks"] = lambda: summary.task_table(battle)
        report.sections["merge_tree"] = lambda: summary.merge_tree(battle)
        envelope = Place("", without(document.value, snapshot.task_lists[0].keys), snapshot.type)
        report.views["outline"] = lambda: (
            [outline(envelope, "Envelope", schema, _ENVELOPE_LINES)] * bool(envelope.value)
        )
        return report
    places = _drill(battle, task, agent, path) if drilled else [snapshot.root]
    shown = tuple(place.path.lower() for place in places)
    report.findings = [one for one in report.findings if _concerns(one.path.lower(), shown)]
    report.sections["matches"] = lambda: [
        {"path": place.path, "value": canonical(place.value, place.type, schema)}
        for place in places
    ]
    report.views["outline"] = lambda: _outlines(places, snapshot)
    return report


def _concerns(path: str, shown: tuple[str, ...]) -> bool:
    return (
        shown == ("",)
        or path in shown
        or (
            path.startswith(shown) and any(path.startswith((f"{one}.", f"{one}[")) for one in shown)
        )
    )


def _outlines(places: list[Place], snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    for place in places[:_MOST_SHOWN]:
        yield outline(place, place.path or "(root)", snapshot.schema, _OVERVIEW_LINES)
    if len(places) > _MOST_SHOWN:
        yield {
            "name": f"... {len(places) - _MOST_SHOWN:,} more matches",
            "type": "",
            "value": "",
            "children": [],
        }


def _drill(battle: Battle, task: int | None, agent: int | None, path: str | None) -> list[Place]:
    """--path is taken from the task or agent when one is given."""
    snapshot, task_ids = battle.snapshot, battle.of_tasks("MyTaskID")
    places = [snapshot.root]
    tasks = {at for at, one in enumerate(task_ids) if task in (None, one)}
    if task is not None:
        places = [
            Place(battle.task_path(at), battle.tasks[at], battle.task_type) for at in sorted(tasks)
        ]
        if not places:
            known = ", ".join(map(str, task_ids[:10])) + ", ..." * (len(task_ids) > 10)
            raise NotFound(
                f"no task has MyTaskID {task}; the file has {known or 'none'}", snapshot.file
            )
    if agent is not None:
        places = [
            Place(
                battle.agent_path(at),
                battle.agent_lists[holder][at - battle.starts[holder]],
                battle.agent_type,
            )
            for at, (uid, holder) in enumerate(
                zip(battle.of_agents("UniqueID"), battle.holders, strict=True)
            )
            if uid == agent and holder in tasks
        ]
        if not places:
            scope = "no task tracks" if task is None else f"task {task} does not track"
            raise NotFound(f"{scope} an agent with UniqueID {agent}", snapshot.file)
    return _follow(places, Pattern(path).steps, snapshot) if path is not None else places


def _follow(starts: list[Place], steps: list[str], snapshot: Snapshot) -> list[Place]:
    schema = snapshot.schema

    def reach(count: int) -> list[Place]:
        return [found for start in starts for found in find(start, steps[:count], schema)]

    if found := reach(len(steps)):
        return found
    count = next(count for count in reversed(range(len(steps))) if reach(count))
    last, step = reach(count)[0], steps[count].removeprefix(".")
    near = suggestion(step, (join("", name) for name, _, _ in children(last, schema)))
    raise NotFound(f"{last.path or 'the root'} has no {step}{near}", snapshot.file, "--path")
