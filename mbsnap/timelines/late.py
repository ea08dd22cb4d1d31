"""Finds out whether the entities or tasks that one side lacks reach it a few frames later."""

import gc
from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.divergence import Divergence
from mbsnap.errors import MbsnapError
from mbsnap.findings import Diagnosis, Finding
from mbsnap.results import Episode
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.match import Match
from mbsnap.values.paths import Path
from mbsnap.values.places import Place
from mbsnap.values.selection import select
from mbsnap.wording import plural

_FEW_FRAMES, _MOST_FOLLOWED = 8, 8
_SIDES = "client", "server"


class _Record(NamedTuple):
    snapshot: Snapshot
    place: Place


def diagnose_late(match: Match, episode: Episode, settings: Settings) -> Diagnosis | None:
    members = (one for one in Divergence(episode.findings).members if one.is_one_sided)
    lone = [one for member in members for one in member.findings if one.steps[-1].name]
    if not episode.has_values or len({one.rule for one in lone}) != 1:
        return None
    late = int(lone[0].rule == "only-on-client")  # the side that lacks them
    draws = [
        one.details["draws"] for one in episode.diagnoses if one.details and "draws" in one.details
    ]
    if any(isinstance(lead, int) and (lead < 0) == bool(late) for lead in draws):
        return None  # a side that has done less cannot have drawn more
    try:
        delay = _delay(match, episode, lone[:: len(lone) // _MOST_FOLLOWED + 1], late, settings)
    except MbsnapError:
        return None
    if not delay:
        return None
    what = lone[0].path + (f" and {len(lone) - 1:,} more reach" if lone[1:] else " reaches")
    message = (
        f"{what} the {_SIDES[late]} {plural(delay, 'frame')} after the {_SIDES[not late]}; "
        "look at the tick on which each side runs the command or spawn"
    )
    frames = -delay if late else delay
    return Diagnosis("arrives-late", len(lone), message, {"frames": frames}, root=lone[0].group)


def _delay(
    match: Match, episode: Episode, lone: list[Finding], late: int, settings: Settings
) -> int:
    """In frames, or 0 unless all these records are new and arrive."""

    @lru_cache(maxsize=3)
    def opened(side: int, number: int) -> Snapshot:
        gc.collect(0)
        return match.pair(episode.client, number, episode.checkpoint)[side].open(settings)

    def record(side: int, number: int, path: Path) -> _Record | None:
        found = select([(snapshot := opened(side, number)).root], [step.text for step in path])
        return _Record(snapshot, found[0]) if found else None

    first, shared, early = episode.first_frame, match.shared[episode.client], 1 - late
    before = episode.matched_at
    if before is not None and any(record(late, before, one.steps) for one in lone):
        return 0  # they were lost, or removed late
    waiting, delays, at = [one.steps for one in lone], Counter[int](), bisect_left(shared, first)
    for previous, number in zip(shared[at:], shared[at + 1 : at + 1 + _FEW_FRAMES], strict=False):
        if number - first > _FEW_FRAMES:
            break
        for path, arrived in [(path, record(late, number, path)) for path in waiting]:
            if not arrived:
                continue
            # After a spawn that never came, the next one takes its id.
            if not delays and (origin := record(early, first, path)):
                rivals = _born(opened(early, previous), opened(early, number), path)
                own = _distance(arrived, origin, settings)
                if any(
                    _distance(arrived, one, settings) - 1 <= own
                    for one in rivals
                    if not record(late, number, one.place.path)
                ):
                    return 0
            waiting.remove(path)
            delays[number - first] += 1
        if not waiting:
            return delays.most_common(1)[0][0]
    return 0


def _born(before: Snapshot, after: Snapshot, path: Path) -> list[_Record]:
    """A few of the records that have joined this one's list."""
    steps = [step.text for step in path[:-1]]
    holders = [select([one.root], steps)[:1] for one in (before, after)]
    old, new = (
        {one.group.step(one.row, at): at for one in holder for at in range(one.size)}
        for holder in holders
    )
    born = [at for step, at in new.items() if step.name and step not in old and step != path[-1]]
    return [_Record(after, holders[1][0].child(at)) for at in born[:_MOST_FOLLOWED]]


def _distance(one: _Record, other: _Record, settings: Settings) -> int:
    """In how many members two records differ."""
    comparer = Comparer(one.snapshot, other.snapshot, replace(settings.comparison, handles=()))
    comparer.differ(one.place.value, other.place.value, one.place.type, one.place.path)
    return len(comparer.log.finish())
