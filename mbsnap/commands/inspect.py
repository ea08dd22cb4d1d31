"""The inspect command: what a file is and what it holds."""

from collections.abc import Callable, Iterator
from functools import partial

from mbsnap.comparison.handles import NO_ENTITY, Entity
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.search import find_entities
from mbsnap.entities.size_tables import fragment_table, member_sizes
from mbsnap.errors import NotFound
from mbsnap.findings import Finding
from mbsnap.massbattle import rules, summary
from mbsnap.massbattle.battle import Battle
from mbsnap.results.base import Table
from mbsnap.results.inspection import InspectResult
from mbsnap.snapshot import Snapshot
from mbsnap.unreflected import unreflected_caveats
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical
from mbsnap.values.model import Value
from mbsnap.values.outline import Outline, outline
from mbsnap.values.paths import Pattern, printed
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import follow, select, without
from mbsnap.values.steps import ENTITY_ID

_OVERVIEW_LINES, _ENVELOPE_LINES, _MOST_SHOWN = 60, 6, 50


Namer = Callable[[Value], Entity | None]  # the entity that a value names, if it is a handle


def inspect(
    snapshot: Snapshot,
    task: int | None,
    agent: int | None,
    paths: list[str],
    sizes: bool,
    comparison: Comparison,
) -> InspectResult:
    battle = Battle(snapshot)
    findings, caveats = (
        rules.validate(battle),
        [*snapshot.caveats(), *unreflected_caveats(snapshot)],
    )
    is_old = any(one.rule == "missing-member" and one.severity == "warning" for one in findings)
    result = InspectResult(
        "inspect",
        findings,
        [snapshot.file],
        caveats=caveats,
        drawn={"": lambda: [snapshot]},
        snapshot=snapshot,
        is_old=is_old if snapshot.task_lists or snapshot.schema.root else None,
        tasks=battle.tasks.count,
        agents=battle.starts[-1],
        shells=sum(map(bool, battle.of_tasks("bMergedShell"))),
        is_drilled=bool(paths) or (task, agent) != (None, None),
        size_table=partial(member_sizes, snapshot) if sizes else None,
    )
    lists = () if result.is_drilled else find_entities(snapshot)
    if worlds := [one for one in lists if one.fragment_lists]:
        result.entities = sum(len(one.items) for one in worlds)
        result.fragment_table = partial(fragment_table, snapshot, worlds)
    # An overview of a world shows no entity, and need not read them all for the config's sake.
    is_idle = worlds and comparison.handles_may_be_absent
    named = _namer(snapshot, Comparison() if is_idle else comparison, caveats)
    if snapshot.task_lists and not result.is_drilled:
        result.task_table = partial(summary.task_table, battle)
        result.merge_tree = partial(summary.merge_tree, battle)
        result.outline = partial(_envelope, snapshot, 0 if worlds else _ENVELOPE_LINES, named)
        return result
    places = _drill(battle, task, agent, paths) if result.is_drilled else [snapshot.root]
    result.findings = list(_concerning(findings, places))
    result.matches = partial(_matches, places, named)
    result.outline = lambda: _envelope(snapshot, 0, named) if worlds else _outlines(places, named)
    return result


def _namer(snapshot: Snapshot, comparison: Comparison, caveats: list[str]) -> Namer:
    handles = None
    try:
        if comparison.handles:
            from mbsnap.comparison.comparer import Comparer

            handles = Comparer(snapshot, snapshot, comparison).handles
    except NotFound as error:
        if not comparison.handles_may_be_absent:
            raise
        caveats.append(f"handles are shown as numbers: {error.cause}")
    return lambda value: handles.entity(1, value) if handles else None


def _matches(places: list[Place], named: Namer) -> Table:
    return [
        {"path": printed(one.path), "value": canonical(one.value, one.type, one.group.schema)}
        | ({"entity": _id_of(entity)} if (entity := named(one.value)) else {})
        for one in places
    ]


def _id_of(entity: Entity) -> object:
    return None if entity.token == NO_ENTITY else entity.id


def _concerning(findings: list[Finding], places: list[Place]) -> Iterator[Finding]:
    shown = {place.path for place in places} if findings else set()
    for one in findings:
        if any(one.steps[:length] in shown for length in range(len(one.steps) + 1)):
            yield one


def _envelope(snapshot: Snapshot, lines: int, named: Namer) -> list[Outline]:
    rest = Batch.of([without(snapshot.root, snapshot.task_lists[:1])])
    place = Place(Group.root(rest, snapshot.type, snapshot.schema))
    return [_outline(place, "Envelope", lines, named)] if place.size else []


def _outline(place: Place, name: str, lines: int, named: Namer) -> Outline:
    def target(value: Value) -> str:
        entity = named(value)
        return "" if not entity else NO_ENTITY if entity.token == NO_ENTITY else entity.text

    return outline(place, name, lines, target)


def _outlines(places: list[Place], named: Namer) -> Iterator[Outline]:
    for place in places[:_MOST_SHOWN]:
        yield _outline(place, printed(place.path) or "(root)", _OVERVIEW_LINES, named)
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
