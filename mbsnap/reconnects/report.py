"""Puts together what a reconnect lost of tasks and of players."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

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
from mbsnap.reconnects.player_states import find_players, player_type
from mbsnap.reconnects.players import PlayerPolicy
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


class _Dump(NamedTuple):
    """The file from before or after a reconnect, and where its player states are, if it has any."""

    snapshot: Snapshot
    players: Place | None

    @property
    def player_places(self) -> list[Place]:
        """Return the location of this file's player states as a list of one, or [] if it has none.

        A reconnect's players are compared by rules of their own, so the diff of all else takes this
        as its list of places to skip.
        """
        return [self.players] if self.players else []

    def entity_lists(self) -> list[Place]:
        """Return where this file's lists of entities are, which a reconnect must leave intact.

        The player states can look like such a list, but are compared apart, and so are left out.
        """
        lists = [entities.place for entities in find_entities(self.snapshot)]
        if self.players is None:
            return lists
        return [place for place in lists if place.order != self.players.order]

    def holds_only_tasks(self) -> bool:
        """Return whether this file has MassBattle's tasks and nothing else but player states.

        Tasks are its orders to units, and a game may dump those alone. If the file from the other
        side of the reconnect has more, the rest was then not lost, but just not dumped.
        """
        for tasks in self.snapshot.task_lists:
            rest = without(self.snapshot.root, [*self.player_places, tasks])
            if not rest.columns[0]:
                return True
        return False


def reconnect(
    before: Snapshot, after: Snapshot, settings: Comparison, players_path: str | None
) -> DiffResult:
    """Return a report of what tasks, entities and players lost across a reconnect.

    It is the work of `mbsnap reconnect`, given snapshots from `before` a client dropped and `after`
    it returned. Tasks are MassBattle's orders to units. `settings` are the diff's options, such as
    what to ignore. `players_path` is the path from --players, or None to search for the player
    states. Network addresses are masked. Raise if `before` holds nothing that could be lost.
    """
    old = _Dump(before, find_players(before, players_path))
    new = _Dump(after, find_players(after, players_path))
    entity_lists = old.entity_lists()
    if not (before.task_lists or old.players or entity_lists):
        cause = (
            "nothing to check: it holds no task records, entities or player states; see --players"
        )
        raise MbsnapError(cause, before.file)
    # A file of just [] could be a list of tasks or of players, so the other file decides.
    has_tasks = not all(map(_is_bare_empty_array, before.task_lists + after.task_lists))
    old, new = _settle_bare_array(old, has_tasks), _settle_bare_array(new, has_tasks)

    result = _compare_all_but_players(old, new, entity_lists, settings)
    result.server_file = before.file
    # These are the snapshots whose entities an HTML report shows on its map.
    result.drawn = {"": lambda: [after, before]}
    _add_player_losses(result, old, new, settings)
    Addresses(before, after).hide_in(result)
    return result


def _is_bare_empty_array(records: Place) -> bool:
    """Return whether the list at `records` is empty and is its whole file, which holds just `[]`.

    Such a file could be a list of players or of MassBattle's tasks (orders to units), so the check
    of a reconnect has to decide which.
    """
    return not (records.size or records.path)


def _settle_bare_array(dump: _Dump, has_tasks: bool) -> _Dump:
    """Return `dump`, a file from around a reconnect, with a bare `[]` taken as tasks or as players.

    Tasks are MassBattle's orders to units. A file of just `[]` passes for a list of either, but
    must be checked as only one. It stands for tasks if either file clearly has some, as `has_tasks`
    says, and else for players.
    """
    if not has_tasks:
        return dump._replace(snapshot=replace(dump.snapshot, task_lists=[]))
    if dump.players and _is_bare_empty_array(dump.players):
        return dump._replace(players=None)
    return dump


def _compare_all_but_players(
    old: _Dump, new: _Dump, entity_lists: list[Place], settings: Comparison
) -> DiffResult:
    """Return a report of what a reconnect lost or changed in everything but the player states.

    `old` and `new` are the files from before and after, `entity_lists` are the lists of entities in
    `old`, and `settings` are the diff's options. Players are paired by rules of their own, later.
    Tasks, MassBattle's orders to units, must survive intact. A difference that a healthy game may
    have becomes a note, and not an error.
    """
    policy = TaskPolicy(old.snapshot)
    comparer = Comparer(new.snapshot, old.snapshot, settings, policy)
    compare_payloads(comparer, (new.player_places, old.player_places))
    result = conclude(comparer, "reconnect")
    result.caveats = result.caveats or []
    # Add errors for references to entities that --handle left unchecked.
    result.findings += unnamed_handles(comparer)
    name_lost_tasks(result.findings)
    if entity_lists:
        result.diagnoses = diagnose_diff(DiffEvidence(comparer, result.findings), is_reconnect=True)

    task_lists = old.snapshot.task_lists
    if not (task_lists or new.snapshot.task_lists):
        # With no tasks, a tick or the like may well move on between a logout and a login. A change
        # to an entity, or a value that is gone or zeroed, still stays an error.
        for finding in result.findings:
            if not (_is_inside(finding, entity_lists) or _is_gone_or_zeroed(finding)):
                _soften(finding)
    elif not policy.is_one_task and new.holds_only_tasks() != old.holds_only_tasks():
        # A dump of the task records alone has not lost the rest of a payload.
        for finding in result.findings:
            if not _is_inside(finding, task_lists):
                _soften(finding)
        result.findings += _entities_not_compared(entity_lists, new.snapshot, comparer.log)
        result.findings += _entities_not_compared(new.entity_lists(), old.snapshot, comparer.log)
    return result


def _add_player_losses(result: DiffResult, old: _Dump, new: _Dump, settings: Comparison) -> None:
    """Add to `result` the player state that was lost in a reconnect.

    `old` is the file from before the reconnect, and `new` the file from after. A lost player or
    lost state is an error, and other differences between the players become notes. `settings` are
    the diff's options. Nothing is added if `old` has no player states.
    """
    if old.players is None:
        return
    policy = PlayerPolicy()
    comparer = Comparer(new.snapshot, old.snapshot, settings, policy)
    policy.compare(comparer, new.players, old.players)
    # This logs the differences that the comparer held back until the end.
    comparer.settle()
    for finding in comparer.log.finish():
        _soften(finding)
        result.findings.append(finding)
    # These count the differences that the user's options hide.
    result.hidden += comparer.log.hidden
    if old.snapshot.schema.file and player_type(old.players, old.snapshot) is OPEN:
        caveat = "the schema has no player state as its root, so players' defaults count as zero"
        result.caveats = [*(result.caveats or []), caveat]


def _soften(finding: Finding) -> None:
    """Turn a reported error into a note, in place, since a game may move on during a reconnect.

    It stays an error if its rule is in _ALWAYS_ERRORS: a lost player or state, or data left
    unchecked.
    """
    if finding.severity == "error" and finding.rule not in _ALWAYS_ERRORS:
        finding.severity = "note"


def _entities_not_compared(
    entity_lists: list[Place], tasks_only: Snapshot, log: DifferenceLog
) -> Iterator[Finding]:
    """Yield an error for each of one file's `entity_lists`, since the other file holds only tasks.

    Otherwise a reconnect would pass with its entities unchecked. `tasks_only` is that other file,
    with nothing but MassBattle's orders to units. `log`, the diff's report, knows which lists the
    user ignores, and those get no error.
    """
    for place in entity_lists:
        if not log.hiding.ignoring((*place.path, ANY_ITEM)):
            message = (
                f"{tasks_only.file} holds only tasks, so these entities were not compared; dump "
                f'the whole payload both times, or pass --also-ignore "{printed(place.path)}"'
            )
            yield finding_at("not-compared", log.file, place.path, message)


def _is_gone_or_zeroed(finding: Finding) -> bool:
    """Return whether a difference across a reconnect looks like lost state, and so stays an error.

    A Score that goes from 7 to 0 does, and so does a vanished Match.Score. A Tick that goes from 7
    to 90 does not, nor does a top-level member that the later file leaves out. In `finding`,
    "client" is the later file and "server" the earlier.
    """
    if finding.rule == "changed":
        return finding.details.get("client") in (0, "", "None")
    return finding.rule == "only-on-server" and len(finding.steps) > 1


def _is_inside(finding: Finding, lists: list[Place]) -> bool:
    """Return whether a reported difference is about any of these lists, or about something in one.

    `lists` are where a file keeps its entities, or MassBattle's orders to them. A reconnect must
    leave those intact, so a difference there stays an error, while others may become notes.
    """
    steps = finding.steps
    for place in lists:
        path = place.path
        if path and steps[: len(path)] == path:
            return True
        # A list that is its whole file shares the empty path with the other file's root.
        if not path and steps and steps[0].kind == "item":
            return True
    return False
