"""Puts together what a reconnect lost of tasks and of players."""

from collections.abc import Iterator
from dataclasses import replace

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.conclusion import conclude
from mbsnap.comparison.log import DifferenceLog
from mbsnap.comparison.settings import Comparison
from mbsnap.diagnoses.evidence import DiffEvidence
from mbsnap.diagnoses.table import diagnose_diff
from mbsnap.entities.search import find_entities
from mbsnap.entities.unnamed_handles import unnamed_handles
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding, finding_at
from mbsnap.massbattle.compare import compare_payloads
from mbsnap.reconnects.addresses import Addresses
from mbsnap.reconnects.players import PlayerPolicy, find_players, player_type
from mbsnap.reconnects.tasks import TaskPolicy, name_lost_tasks
from mbsnap.results.base import DiffResult
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import OPEN
from mbsnap.values.paths import ANY_ITEM, printed
from mbsnap.values.places import Place
from mbsnap.values.selection import without

# These stay errors even where a plain difference is only a note.
_ALWAYS_ERRORS = {
    "player-lost", "player-not-restored", "player-ambiguous", "state-reset",
    "not-compared", "trailer-differs", "unread-data",
}  # fmt: skip


def reconnect(
    before: Snapshot, after: Snapshot, settings: Comparison, path: str | None
) -> DiffResult:
    old, new, whole = find_players(before, path), find_players(after, path), [after, before]
    entities = _entity_lists(before, old)
    if not (before.task_lists or old or entities):
        cause = (
            "nothing to check: it holds no task records, entities or player states; see --players"
        )
        raise MbsnapError(cause, before.file)
    # A bare empty array could be either, and is what the other file is.
    if has_tasks := not all(map(_is_bare_and_empty, before.task_lists + after.task_lists)):
        old, new = (None if one and _is_bare_and_empty(one) else one for one in (old, new))
    else:
        before, after = replace(before, task_lists=[]), replace(after, task_lists=[])
    players = [new] if new else [], [old] if old else []
    policy = TaskPolicy(before)
    compare_payloads(comparer := Comparer(after, before, settings, policy), players)
    result = conclude(comparer, "reconnect")
    result.server_file, result.drawn = before.file, {"": lambda: whole}
    result.caveats = caveats = result.caveats or []
    result.findings += unnamed_handles(comparer)
    name_lost_tasks(result.findings)
    if entities:
        result.diagnoses = diagnose_diff(DiffEvidence(comparer, result.findings), is_reconnect=True)
    lesser = (
        []
        if has_tasks
        else [one for one in result.findings if not (_is_inside(one, entities) or _is_loss(one))]
    )
    is_part = _only_tasks(after, players[0]) != _only_tasks(before, players[1])
    if has_tasks and is_part and not policy.is_one_task:
        lesser = [one for one in result.findings if not _is_inside(one, before.task_lists)]
        result.findings += _not_compared(entities, after, comparer.log)
        result.findings += _not_compared(_entity_lists(after, new), before, comparer.log)
    if old:
        comparer = Comparer(after, before, settings, player_policy := PlayerPolicy())
        player_policy.compare(comparer, new, old)
        comparer.settle()
        result.findings += (found := comparer.log.finish())
        result.hidden += comparer.log.hidden
        lesser += found
        if before.schema.file and player_type(old, before) is OPEN:
            caveat = (
                "the schema has no player state as its root, so players' defaults count as zero"
            )
            caveats.append(caveat)
    for one in lesser:
        if one.rule not in _ALWAYS_ERRORS and one.severity == "error":
            one.severity = "note"
    Addresses(before, after).hide_in(result)
    return result


def _entity_lists(snapshot: Snapshot, players: Place | None) -> list[Place]:
    lists = (entities.place for entities in find_entities(snapshot))
    return [place for place in lists if not players or place.order != players.order]


def _not_compared(entities: list[Place], other: Snapshot, log: DifferenceLog) -> Iterator[Finding]:
    """Yield an error for each list of entities, since the other file holds only tasks."""
    for place in entities:
        if not log.hiding.ignoring((*place.path, ANY_ITEM)):
            message = (
                f"{other.file} holds only tasks, so these entities were not compared; dump the "
                f'whole payload both times, or pass --also-ignore "{printed(place.path)}"'
            )
            yield finding_at("not-compared", log.file, place.path, message)


def _is_loss(found: Finding) -> bool:
    """Around the players, a tick may well move on. Nothing should vanish or go back to zero."""
    is_reset = found.rule == "changed" and found.details.get("client") in (0, "", "None")
    return is_reset or (found.rule == "only-on-server" and found.steps[-1:] != found.steps[:1])


def _is_bare_and_empty(records: Place) -> bool:
    return not (records.size or records.path)


def _only_tasks(snapshot: Snapshot, players: list[Place]) -> bool:
    """A dump of the task records alone has not lost the rest of a payload."""
    rests = (without(snapshot.root, [*players, tasks]) for tasks in snapshot.task_lists)
    return any(not rest.columns[0] for rest in rests)


def _is_inside(found: Finding, lists: list[Place]) -> bool:
    steps = found.steps
    return any(
        steps[: len(one.path)] == one.path if one.path else bool(steps) and steps[0].kind == "item"
        for one in lists
    )
