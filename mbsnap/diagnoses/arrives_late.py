"""Notices entities or tasks that one side lacks at first, and gets a few frames later."""

import gc
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.divergence import Divergence
from mbsnap.comparison.settings import Comparison
from mbsnap.diagnoses.evidence import EpisodeEvidence, Sign
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.paths import Path, Step
from mbsnap.values.places import Place
from mbsnap.values.selection import select
from mbsnap.wording import plural

_LONGEST_DELAY = 8  # ticks
_MOST_FOLLOWED = 8  # records, since each must be looked up in every frame
_Opener = Callable[[int], Snapshot]  # opens one side's frame, given its number


class _Record(NamedTuple):
    """An entity or a task in one frame."""

    snapshot: Snapshot
    place: Place


class _Arrival(NamedTuple):
    """Some new records that reach one side after the other."""

    records: list[Finding]  # in which they are on one side only
    is_client_late: bool
    delay: int  # in ticks


def arrives_late(evidence: EpisodeEvidence) -> Iterator[Sign]:
    """Yield a diagnosis if new entities or orders that one peer lacks reach it a few frames later.

    Example: the server spawns unit 40 in frame 100, and the client in frame 102. `evidence` has a
    run of frames in which a client differs, and can open the frames around it.
    """
    # Pick the errors about a whole item that only one peer has, in the run's first frame.
    members = Divergence(evidence.episode.findings).members
    one_sided = (error for member in members if member.is_one_sided for error in member.findings)
    lone = [error for error in one_sided if error.steps[-1].name]  # those that have an id
    if not (evidence.episode.has_values and lone):
        return
    try:
        arrival = _find_arrival(lone, evidence)
    except MbsnapError:  # a later frame has no values, or cannot be read
        return
    if not arrival:
        return

    first = arrival.records[0]
    count = len([error for error in lone if error.rule == first.rule])
    what = f"{first.path} and {count - 1:,} more reach" if count > 1 else f"{first.path} reaches"
    late, early = ("client", "server") if arrival.is_client_late else ("server", "client")
    message = (
        f"{what} the {late} {plural(arrival.delay, 'frame')} after the {early}; "
        "look at the tick on which each side runs the command or spawn"
    )
    clients_delay = arrival.delay if arrival.is_client_late else -arrival.delay
    yield Sign(count, message, {"frames": clients_delay}, arrival.records)


def _find_arrival(lone: list[Finding], evidence: EpisodeEvidence) -> _Arrival | None:
    """Return how late a peer gets the entities or tasks that it lacks when a desync begins.

    This tells a delayed spawn from a lost one. `lone` are the errors that report them missing, and
    only a few are followed. `evidence` has the desync's frames, and opens the match's other frames.
    The result has the errors that were followed, the late peer and the delay. It is None unless
    newly made ones are missing on just one peer, and do arrive.
    """
    episode, match = evidence.episode, evidence.match

    @lru_cache(maxsize=3)
    def opened(is_client: bool, number: int) -> Snapshot:
        """Return the client's snapshot of frame `number`, or else the server's, to search it.

        Only the last few are kept, to save memory.
        """
        gc.collect(0)
        client, server = match.captures(episode.client, number, episode.checkpoint)
        return (client if is_client else server).open(evidence.settings)

    new = lone[:: len(lone) // _MOST_FOLLOWED + 1]
    if episode.matched_at is not None:
        # One that both had before was lost or removed, perhaps to make way for a new one.
        before = opened(False, episode.matched_at)
        new = [error for error in new if not _record_at(before, error.steps)]
    if len({error.rule for error in new}) != 1:
        return None
    is_client_late = new[0].rule == "only-on-server"
    if _has_drawn_more(is_client_late, evidence):
        return None  # a peer that has spawned less cannot have drawn more random numbers

    shared = match.shared[episode.client]
    start = bisect_left(shared, episode.first_frame)
    frames = shared[start : bisect_left(shared, episode.first_frame + _LONGEST_DELAY + 1)]
    late, early = partial(opened, is_client_late), partial(opened, not is_client_late)
    paths = [error.steps for error in new]
    delay = _usual_delay(paths, frames, late, early, evidence.settings.comparison)
    return _Arrival(new, is_client_late, delay) if delay else None


def _has_drawn_more(is_client: bool, evidence: EpisodeEvidence) -> bool:
    """Return whether one peer has drawn more random numbers than the other.

    That peer is the client if `is_client`, and otherwise the server. A peer that is merely late in
    spawning an entity cannot be ahead in random numbers, so True rules out such a delay. The answer
    comes from the diagnoses already made of the desync in `evidence`.
    """
    for diagnosis in evidence.episode.diagnoses:
        clients_lead = (diagnosis.details or {}).get("draws")
        if isinstance(clients_lead, int) and (clients_lead > 0) == is_client:
            return True
    return False


def _usual_delay(
    paths: list[Path], frames: list[int], late: _Opener, early: _Opener, comparison: Comparison
) -> int | None:
    """Return the commonest delay in ticks with which entities or orders reach a peer.

    A diagnosis reports this as a delayed spawn. `paths` lead to the entities or orders, which the
    early peer has in the first of `frames`. `late` and `early` open each peer's snapshot by frame
    number. Return None unless the late peer has them all by the last of `frames`. The diff settings
    in `comparison` help to tell an arrival from a later spawn that reused the id.
    """
    waiting, delays = list(paths), Counter[int]()
    for previous, number in pairwise(frames):
        for path in list(waiting):
            arrived = _record_at(late(number), path)
            if not arrived:
                continue
            if not delays and (original := _record_at(early(frames[0]), path)):
                born = _born_beside(path, before=early(previous), after=early(number))
                if _is_a_later_spawn(arrived, original, born, comparison):
                    return None
            waiting.remove(path)
            delays[number - frames[0]] += 1
        if not waiting:
            [(delay, _)] = delays.most_common(1)
            return delay
    return None


def _is_a_later_spawn(
    arrived: _Record, original: _Record, born: list[_Record], comparison: Comparison
) -> bool:
    """Return whether an entity that seems to arrive late is another one with the same id.

    One peer spawned `original`, and some frames later `arrived` appears on the other peer with that
    id. If the spawn was lost, the next entity took its id, which must not pass for a delay.
    `arrived` then resembles one of `born`, the entities that the first peer spawned in that later
    frame. Each entity comes with its snapshot, and `comparison` has the diff's settings.
    """
    own_distance = _distance(arrived, original, comparison)
    rivals = (rival for rival in born if not _record_at(arrived.snapshot, rival.place.path))
    return any(_distance(arrived, rival, comparison) - 1 < own_distance for rival in rivals)


def _record_at(snapshot: Snapshot, path: Path) -> _Record | None:
    """Return the entity or other value that a snapshot has at a path, or None if it has none.

    This is how a missing entity is looked for in other frames.
    """
    places = select([snapshot.root], [step.text for step in path])
    return _Record(snapshot, places[0]) if places else None


def _born_beside(path: Path, before: Snapshot, after: Snapshot) -> list[_Record]:
    """Return a few other items that joined the list of the one at `path` between two frames.

    `before` and `after` are one peer's snapshots. What seems a late arrival on the other peer may
    really be one of these, under another id.
    """
    old_list, new_list = _record_at(before, path[:-1]), _record_at(after, path[:-1])
    if not new_list:
        return []
    known = {*_item_steps(old_list.place), path[-1]} if old_list else {path[-1]}
    positions = {step: position for position, step in enumerate(_item_steps(new_list.place))}
    born = [position for step, position in positions.items() if step.name and step not in known]
    return [_Record(after, new_list.place.child(position)) for position in born[:_MOST_FOLLOWED]]


def _item_steps(items: Place) -> list[Step]:
    """Return the path step that picks each item of a list, such as `[UniqueID=7]`.

    `items` is the list, with its location in a snapshot. The steps of two frames show which items
    are new.
    """
    return [items.group.step(items.row, position) for position in range(items.size)]


def _distance(one: _Record, other: _Record, comparison: Comparison) -> int:
    """Return in how many members two entities or orders differ, to judge whether they are one.

    Each comes with its snapshot. The diff's settings in `comparison` apply, except that references
    to entities (handles) are taken as plain numbers.
    """
    comparer = Comparer(one.snapshot, other.snapshot, replace(comparison, handles=()))
    comparer.differ(one.place.value, other.place.value, one.place.type, one.place.path)
    return len(comparer.log.finish())
