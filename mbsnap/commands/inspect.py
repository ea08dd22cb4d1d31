"""The inspect command: what a file is and what it holds."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from mbsnap.comparison.handles import NO_ENTITY, Entity
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.search import find_entities
from mbsnap.entities.size_tables import fragment_table, member_sizes
from mbsnap.errors import MbsnapError, NotFound
from mbsnap.files import is_recording
from mbsnap.findings import Finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.inputs.loading import open_snapshot
from mbsnap.massbattle import rules, summary
from mbsnap.massbattle.battle import Battle
from mbsnap.results.base import Result, Table
from mbsnap.results.inspection import InspectResult, Picked
from mbsnap.settings.run import Settings
from mbsnap.settings.scope import WHOLE, Scope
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

_OVERVIEW_LINES = 60  # in the outline of one value
_ENVELOPE_LINES = 6  # in the outline of what surrounds the tasks
_MOST_OUTLINES = 50  # of the values that a path matches
_MOST_TASK_IDS = 10  # that an error offers in place of a wrong one

Namer = Callable[[Value], Entity | None]  # the entity that a value names, if it is a handle


class Question(NamedTuple):
    """What the user wants to see of a file. With nothing set, it is an overview."""

    task: int | None = None  # a MyTaskID
    agent: int | None = None  # a UniqueID
    paths: Sequence[str] = ()  # from the task or agent, if there is one
    sizes: bool = False

    @property
    def picks_places(self) -> bool:
        """Return whether the user asked to see an order (--task), a unit (--agent) or a --path.

        If not, `inspect` gives an overview of the file as a whole.
        """
        return bool(self.paths) or self.task is not None or self.agent is not None


def inspect_file(file: str, question: Question, settings: Settings, only_text: bool) -> Result:
    """Return what `mbsnap inspect` shows of a file: a snapshot, or a recording of a whole match.

    `question` has what the user asked for, such as --path or --sizes. `only_text` says that just
    the text report is wanted, so a large file need not be read in full. Other formats state how
    many values cannot be decoded, which takes a full read.

    `settings` say how to read the file, and where entities keep their handles (the numbers by which
    others refer to them), so that a reference can be shown as its entity. For a recording, they may
    limit the frames whose events are listed.
    """
    span = Scope.of(settings).span
    # A recording gets an overview, unless the user asks for values or sizes.
    if is_recording(file) and not (question.picks_places or question.sizes):
        from mbsnap.recordings.overview import overview
        from mbsnap.recordings.recording import Recording

        return overview(Recording(file, settings.reading.max_size), *span)
    if span != WHOLE:
        raise MbsnapError("--frames is for the overview of a whole recording; leave it out", file)
    reads_everything = settings.schema_file or question.sizes or not only_text
    snapshot = open_snapshot(file, settings, lazy_from=None if reads_everything else LAZY_FROM)
    return inspect_snapshot(snapshot, question, settings.comparison)


def inspect_snapshot(
    snapshot: Snapshot, question: Question, comparison: Comparison
) -> InspectResult:
    """Return what `inspect` shows of a loaded snapshot: counts, faults, tables and trees of values.

    `question` has any values that the user asked for, as with --path. Otherwise it is an overview
    of the entities and tasks (orders to units). Tables and trees are stored as functions, so that a
    report pays only for what it shows. `comparison` says where entities keep their handles, the
    numbers by which others refer to them, so that a reference can be shown by name.
    """
    battle = Battle(snapshot)
    result = _counted(battle, question)
    entity_lists = () if question.picks_places else find_entities(snapshot)
    # A world is a list of entities that have fragments, which are their data structs.
    worlds = [entities for entities in entity_lists if entities.fragment_lists]
    if worlds:
        result.entities = sum(len(world.items) for world in worlds)
        result.fragment_table = partial(fragment_table, snapshot, worlds)
        if comparison.handles_may_be_absent:
            # An overview of a world shows no entity, and need not read them all for the config.
            comparison = Comparison()
    name_entity = _namer(snapshot, comparison, result)

    if snapshot.task_lists and not question.picks_places:
        result.task_table = partial(summary.task_table, battle)
        result.merge_tree = partial(summary.merge_tree, battle)
        result.outline = partial(_envelope, snapshot, 0 if worlds else _ENVELOPE_LINES, name_entity)
        return result
    places = _picked_places(battle, question) if question.picks_places else [snapshot.root]
    result.picked = Picked(question.task, question.agent, places[0].path)
    result.findings = _findings_within(places, result.findings)
    result.matches = partial(_table_of_values, places, name_entity)
    if worlds:
        result.outline = partial(_envelope, snapshot, 0, name_entity)
    else:
        result.outline = partial(_outlines, places, name_entity)
    return result


def _counted(battle: Battle, question: Question) -> InspectResult:
    """Return the result that `inspect` starts from for any snapshot: faults, remarks and counts.

    `battle` is the snapshot with its tasks (orders, such as move or chase) and their agents (the
    units that have them), which are what is counted. `question` has the user's options, such as
    --sizes. The caller adds the values to show.
    """
    snapshot, findings = battle.snapshot, rules.validate(battle)
    snapshot.add_line_to(findings)
    has_known_layout = snapshot.task_lists or snapshot.schema.root
    lacks_members = any(
        found.rule == "missing-member" and found.severity == "warning" for found in findings
    )
    return InspectResult(
        "inspect",
        findings,
        [snapshot.file],
        caveats=[*snapshot.caveats(), *unreflected_caveats(snapshot)],
        drawn={"": lambda: [snapshot]},
        snapshot=snapshot,
        is_old=lacks_members if has_known_layout else None,
        tasks=battle.tasks.count,
        agents=battle.starts[-1],
        # A shell is a task whose units were merged into another task.
        shells=sum(map(bool, battle.of_tasks("bMergedShell"))),
        is_drilled=question.picks_places,
        size_table=partial(member_sizes, snapshot) if question.sizes else None,
    )


def _namer(snapshot: Snapshot, comparison: Comparison, result: Result) -> Namer:
    """Return a function that gives the entity in `snapshot` which a value refers to.

    It gives None for a value that is no handle. A handle is an entity's index and serial number,
    and `inspect` shows the entity in its place. `comparison.handles` has the user's paths to each
    entity's own handle. If those come from the config and do not fit this file, the function always
    gives None, and `result` gets a remark that says why.
    """
    if not comparison.handles:
        return lambda value: None
    # Most inspections have no use for these.
    from mbsnap.comparison.comparer import Comparer
    from mbsnap.comparison.log import SERVER

    handles = None
    try:
        handles = Comparer(snapshot, snapshot, comparison).handles
    except NotFound as error:
        if not comparison.handles_may_be_absent:
            raise
        caveat = f"handles are shown as numbers: {error.cause}"
        result.caveats = [*(result.caveats or ()), caveat]
    return lambda value: handles.entity(SERVER, value) if handles else None


def _picked_places(battle: Battle, question: Question) -> list[Place]:
    """Return the values, each with its path, that the user's --task, --agent and --path ask to see.

    `question` has those options. `battle` is the snapshot with its tasks (orders to units) and
    agents (those units). Paths start from the chosen task or agent, if there is one. Raise NotFound
    if an option matches nothing.
    """
    if question.agent is not None:
        places = _agent_places(battle, question.agent, question.task)
    elif question.task is not None:
        places = list(map(battle.tasks.place, _task_positions(battle, question.task)))
    else:
        places = [battle.snapshot.root]
    if not question.paths:
        return places
    return [
        place
        for path in question.paths
        for place in follow(places, Pattern(path).steps, battle.snapshot.file, "--path")
    ]


def _task_positions(battle: Battle, task: int) -> list[int]:
    """Return the positions of the tasks (orders to units) whose id, MyTaskID, is `task`.

    `inspect --task` shows those. `battle` holds the snapshot's list of tasks. If none has that id,
    raise a NotFound that lists some ids which the file has.
    """
    task_ids = battle.of_tasks("MyTaskID")
    positions = [position for position, task_id in enumerate(task_ids) if task_id == task]
    if not positions:
        known = ", ".join(map(str, task_ids[:_MOST_TASK_IDS])) or "none"
        if len(task_ids) > _MOST_TASK_IDS:
            known += ", ..."
        raise NotFound(f"no task has MyTaskID {task}; the file has {known}", battle.snapshot.file)
    return positions


def _agent_places(battle: Battle, agent: int, task: int | None) -> list[Place]:
    """Return what `inspect --agent` shows: the snapshot's records of the unit whose id is `agent`.

    Those are its entity, and its progress in each task (an order, such as move or chase) that it
    has. `battle` holds the snapshot's tasks. With `task`, a task's id, the unit must be part of
    that task, and other tasks are left out. Each record comes with its path. Raise NotFound if
    there is none.
    """
    holders = None if task is None else _task_positions(battle, task)
    agents = zip(battle.of_agents("UniqueID"), battle.holders, strict=True)
    places = [
        battle.agents.place(position)
        for position, (unique_id, holder) in enumerate(agents)
        if unique_id == agent and (holders is None or holder in holders)
    ]
    entity_lists = []
    if places or task is None:
        entity_lists = [entities.place for entities in find_entities(battle.snapshot)]
        places += select(entity_lists, [f"[{ENTITY_ID}={agent}]"])
    if not places:
        who = "no task tracks" if task is None else f"task {task} does not track"
        more = ", and no entity has that id" if entity_lists else ""
        raise NotFound(f"{who} an agent with UniqueID {agent}{more}", battle.snapshot.file)
    return places


def _findings_within(places: list[Place], findings: list[Finding]) -> list[Finding]:
    """Return the findings (reported faults) that lie in or below the values in `places`.

    Those are the values that `inspect` shows, each with its path. So a user who asks to see one
    unit gets only its faults.
    """
    if not findings:
        return []  # which saves making each place's path
    shown = {place.path for place in places}
    return [
        found
        for found in findings
        if any(found.steps[:length] in shown for length in range(len(found.steps) + 1))
    ]


def _table_of_values(places: list[Place], name_entity: Namer) -> Table:
    """Return the values that `inspect` was asked for as plain data for a report, a dict each.

    Each has the "path" and "value" of one of the `places`. If the value is a reference to an
    entity, `name_entity` looks that up, and its id is added as "entity" (None if there is no such
    entity).
    """
    rows: Table = []
    for place in places:
        value = canonical(place.value, place.type, place.group.schema)
        row = {"path": printed(place.path), "value": value}
        if entity := name_entity(place.value):
            row["entity"] = None if entity.token == NO_ENTITY else entity.id
        rows.append(row)
    return rows


def _envelope(snapshot: Snapshot, lines: int, name_entity: Namer) -> list[Outline]:
    """Return a tree of all that a snapshot holds besides its first list of tasks, for `inspect`.

    Tasks, the orders given to units, get a table of their own. The result has that one tree, of
    about `lines` lines, or is empty if there is nothing else. `name_entity` looks up the entity
    that a value refers to, so that it can be shown by name.
    """
    rest = Batch.of([without(snapshot.root, snapshot.task_lists[:1])])
    place = Place(Group.root(rest, snapshot.type, snapshot.schema))
    return [_outline(place, "Envelope", lines, name_entity)] if place.size else []


def _outlines(places: list[Place], name_entity: Namer) -> Iterator[Outline]:
    """Yield a tree for `inspect` to print for each of the values in `places`, titled with its path.

    After the first 50, one line counts the rest. `name_entity` looks up the entity that a value
    refers to, so that a reference can be shown by name.
    """
    for place in places[:_MOST_OUTLINES]:
        yield _outline(place, printed(place.path) or "(root)", _OVERVIEW_LINES, name_entity)
    if len(places) > _MOST_OUTLINES:
        yield Outline(f"... {len(places) - _MOST_OUTLINES:,} more matches")


def _outline(place: Place, title: str, lines: int, name_entity: Namer) -> Outline:
    """Return one value of a snapshot as a tree of about `lines` lines under `title`, for `inspect`.

    `place` is the value with its type. A handle, a pair of numbers that refers to an entity, is
    shown as that entity's name, which `name_entity` looks up.
    """

    def target(value: Value) -> str:
        """Return the name of the entity that `value` refers to, for `inspect` to print instead.

        That is for a handle, an entity's index and serial number. One that matches no entity gives
        "no entity", and any other value gives "".
        """
        entity = name_entity(value)
        if not entity:
            return ""
        return NO_ENTITY if entity.token == NO_ENTITY else entity.text

    return outline(place, title, lines, target)
