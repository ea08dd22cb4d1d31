"""inspect."""

from collections.abc import Iterator
from functools import partial

from mbsnap.entities.census import fragment_table, member_sizes
from mbsnap.entities.search import find_entities
from mbsnap.errors import NotFound
from mbsnap.findings import Finding, Report
from mbsnap.massbattle import rules, summary
from mbsnap.massbattle.battle import Battle
from mbsnap.snapshot import Snapshot
from mbsnap.unseen import unseen_members
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical
from mbsnap.values.outline import Outline, outline
from mbsnap.values.paths import Pattern, printed
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import follow, select, without
from mbsnap.values.steps import ENTITY_ID

_OVERVIEW_LINES, _ENVELOPE_LINES, _MOST_SHOWN = 60, 6, 50


def inspect(
    snapshot: Snapshot, task: int | None, agent: int | None, paths: list[str], sizes: bool
) -> Report:
    document, battle = snapshot.document, Battle(snapshot)
    report = Report("inspect", rules.validate(battle), files=[snapshot.file])
    old = any(one.rule == "missing-member" and one.severity == "warning" for one in report.findings)
    is_typed, encoding = snapshot.task_lists or snapshot.schema.root, document.facts.get("encoding")
    report.facts = {
        "format": snapshot.format,
        **document.facts,
        "wrappers": [label for label in document.layers if label != encoding],
        "trailer_bytes": len(document.trailer),
        "raw_values": snapshot.raw_values,
        "caveats": [*snapshot.caveats(), *unseen_members(snapshot)],
        "layout": ("old" if old else "current") if is_typed else None,
        **summary.counts(battle),
    }
    report.views["is_checked"] = lambda: document.is_checked
    report.views["snapshots"] = lambda: [snapshot]
    report.facts["payload_bytes"] = len(document.source.data)
    if sizes:
        report.sections["sizes"] = partial(member_sizes, snapshot)
    drilled = paths or (task, agent) != (None, None)
    report.views["is_drilled"] = lambda: drilled
    worlds = [] if drilled else [one for one in find_entities(snapshot) if one.fragment_lists]
    if worlds:
        report.facts["entities"] = sum(len(one.items) for one in worlds)
        report.sections["fragments"] = partial(fragment_table, snapshot, worlds)
    if snapshot.task_lists and not drilled:
        report.sections["tasks"] = lambda: summary.task_table(battle)
        report.sections["merge_tree"] = lambda: summary.merge_tree(battle)
        report.views["outline"] = lambda: _envelope(snapshot, 0 if worlds else _ENVELOPE_LINES)
        return report
    places = _drill(battle, task, agent, paths) if drilled else [snapshot.root]
    report.findings = list(_concerning(report.findings, places))
    report.sections["matches"] = lambda: [
        {"path": printed(place.path), "value": canonical(place.value, place.type, snapshot.schema)}
        for place in places
    ]
    report.views["outline"] = lambda: _envelope(snapshot, 0) if worlds else _outlines(places)
    return report


def _concerning(findings: list[Finding], places: list[Place]) -> Iterator[Finding]:
    shown = {place.path for place in places} if findings else set()
    for one in findings:
        if any(one.steps[:length] in shown for length in range(len(one.steps) + 1)):
            yield one


def _envelope(snapshot: Snapshot, lines: int) -> list[Outline]:
    rest = Batch.of([without(snapshot.root, snapshot.task_lists[:1])])
    place = Place(Group.root(rest, snapshot.type, snapshot.schema))
    return [outline(place, "Envelope", lines)] if place.size else []


def _outlines(places: list[Place]) -> Iterator[Outline]:
    for place in places[:_MOST_SHOWN]:
        yield outline(place, printed(place.path) or "(root)", _OVERVIEW_LINES)
    if len(places) > _MOST_SHOWN:
        yield Outline(f"... {len(places) - _MOST_SHOWN:,} more matches")


def _drill(battle: Battle, task: int | None, agent: int | None, paths: list[str]) -> list[Place]:
    """--path is taken from the task or agent when one is given."""
    file, task_ids = battle.snapshot.file, battle.of_tasks("MyTaskID")
    places = [battle.snapshot.root]
    tasks = {at for at, one in enumerate(task_ids) if task in (None, one)}
    if task is not None and not (places := list(map(battle.tasks.place, sorted(tasks)))):
        known = ", ".join(map(str, task_ids[:10])) + (", ..." if len(task_ids) > 10 else "")
        raise NotFound(f"no task has MyTaskID {task}; the file has {known or 'none'}", file)
    if agent is not None:
        agents = enumerate(zip(battle.of_agents("UniqueID"), battle.holders, strict=True))
        places = [
            battle.agents.place(at)
            for at, (uid, holder) in agents
            if uid == agent and holder in tasks
        ]
        lists = [one.place for one in find_entities(battle.snapshot) if places or task is None]
        places += select(lists, [f"[{ENTITY_ID}={agent}]"])
        if not places:
            scope = "no task tracks" if task is None else f"task {task} does not track"
            more = ", and no entity has that id" if lists else ""
            raise NotFound(f"{scope} an agent with UniqueID {agent}{more}", file)
    found = (one for path in paths for one in follow(places, Pattern(path).steps, file, "--path"))
    return list(found) if paths else places
