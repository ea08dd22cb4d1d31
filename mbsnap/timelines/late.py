"""Finds out whether the entities or tasks that one side lacks reach it a few frames later."""

import gc
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.divergence import Divergence
from mbsnap.comparison.log import KEYS
from mbsnap.errors import MbsnapError
from mbsnap.findings import Diagnosis
from mbsnap.results import Episode
from mbsnap.snapshot import Snapshot
from mbsnap.timelines.match import Match
from mbsnap.values.paths import Path
from mbsnap.values.places import Place
from mbsnap.values.selection import select
from mbsnap.wording import plural

_FEW_FRAMES, _MOST_FOLLOWED = 8, 8
_Side = Callable[[int], Snapshot]  # opens a frame


class _Record(NamedTuple):
    snapshot: Snapshot
    place: Place


def diagnose_late(match: Match, episode: Episode, settings: Settings) -> Diagnosis | None:
    members = (one for one in Divergence(episode.findings).members if one.is_one_sided)
    lone = [one for member in members for one in member.findings if one.steps[-1].name]
    if not (episode.has_values and lone):
        return None

    @lru_cache(maxsize=3)
    def opened(side: int, number: int) -> Snapshot:
        gc.collect(0)
        return match.pair(episode.client, number, episode.checkpoint)[side].open(settings)

    shared = match.shared[episode.client]
    frames = shared[(at := bisect_left(shared, episode.first_frame)) : at + 1 + _FEW_FRAMES]
    try:
        # One that both had before was lost or removed, perhaps to make way for a new one.
        new, before = lone[:: len(lone) // _MOST_FOLLOWED + 1], episode.matched_at
        new = [one for one in new if before is None or not _record(opened(1, before), one.steps)]
        if len({one.rule for one in new}) != 1:
            return None
        late = int(new[0].rule == "only-on-client")  # the side that lacks them
        leads = (one.details.get("draws") for one in episode.diagnoses if one.details)
        if any(isinstance(lead, int) and (lead < 0) == bool(late) for lead in leads):
            return None  # a side that has done less cannot have drawn more
        sides = partial(opened, late), partial(opened, 1 - late)
        if not (delay := _delay([one.steps for one in new], frames, *sides, settings)):
            return None
    except MbsnapError:
        return None
    lone = [new[0], *(one for one in lone if one.rule == new[0].rule and one is not new[0])]
    what = lone[0].path + (f" and {len(lone) - 1:,} more reach" if lone[1:] else " reaches")
    message = (
        f"{what} the {KEYS[late]} {plural(delay, 'frame')} after the {KEYS[not late]}; "
        "look at the tick on which each side runs the command or spawn"
    )
    details: dict[str, object] = {"frames": -delay if late else delay}
    return Diagnosis("arrives-late", len(lone), message, details, roots=new)


def _record(snapshot: Snapshot, path: Path) -> _Record | None:
    found = select([snapshot.root], [step.text for step in path])
    return _Record(snapshot, found[0]) if found else None


def _delay(
    waiting: list[Path], frames: list[int], late: _Side, early: _Side, settings: Settings
) -> int:
    """In frames, or 0 unless all these records arrive."""
    delays = Counter[int]()
    for previous, number in pairwise(one for one in frames if one - frames[0] <= _FEW_FRAMES):
        for path, arrived in [(path, _record(late(number), path)) for path in waiting]:
            if not arrived:
                continue
            # After a spawn that never came, the next one takes its id, and differs in that alone.
            if not delays and (origin := _record(early(frames[0]), path)):
                born = _born(early(previous), early(number), path)
                rivals = (one for one in born if not _record(late(number), one.place.path))
                own = _distance(arrived, origin, settings)
                if any(_distance(arrived, one, settings) - 1 < own for one in rivals):
                    return 0
            waiting.remove(path)
            delays[number - frames[0]] += 1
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
