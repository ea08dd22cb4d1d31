"""Follows the entities or tasks that only one peer makes as a desync begins.

    frame   the server makes      the client makes
    100     tank 40, shell 41     shell 40
    101     shell 42              shell 41
    102                           tank 42

The tank is two frames late. Its id says nothing, since the shells take theirs from the same
counter, so new records are known by what they hold. Had the tank never come, it would be an extra
spawn on the server.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from mbsnap.comparison.divergence import is_lone
from mbsnap.comparison.packing import Leaves
from mbsnap.diagnoses.frame_values import FrameValues
from mbsnap.diagnoses.nearby_frames import NearbyFrames
from mbsnap.findings import Finding, Side
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import Path, Step, printed

_MOST_FOLLOWED = 8  # records, since each is set against all that are made after it
_FRAGMENT = re.compile(r"[^[]*\[(?P<type>\D[^]]*)]")  # how the place of a value in one begins
_TYPE_LEAF = f".{fold(STRUCT_TYPE)}"

_States = dict[Step, Leaves]  # what some records hold, by the step that picks each


@dataclass(kw_only=True)
class Surplus:
    """The records that one peer has made in an episode's first frame, and the other has not."""

    errors: list[Finding]  # in which records are on that peer only
    side: Side
    count: int
    first_path: str  # of the first of them, on that peer
    fragments: list[str]  # the types of that one's, sorted
    delay: int | None = None  # in frames, if the other peer makes them too
    has_shifted_ids: bool = False  # a record that both made later has a higher id on that peer


class _Births(NamedTuple):
    """The records that each peer has made since the frame before."""

    client: _States
    server: _States


class _BirthFinder:
    """Tells, frame after frame, which records each peer has added to one list."""

    def __init__(self, record: Path, before: FrameValues | None) -> None:
        """Begin with the list that holds `record`, as it is in the frame `before`, if held."""
        self._record = record
        # The ids that the client and the server had a frame ago.
        self._old_ids: list[Collection[Step]] = (
            [before.records_beside(record)] * 2 if before else []
        )

    def births(self, client: FrameValues, server: FrameValues) -> _Births:
        """Return the records that are new in the client's next frame, and in the server's."""
        ids = client.records_beside(self._record), server.records_beside(self._record)
        # Without the frame before, those that both peers have are taken to be old.
        old_ids = self._old_ids or [ids[0].keys() & ids[1].keys()] * 2
        self._old_ids = [*ids]
        born = []
        for frame, positions, old in zip((client, server), ids, old_ids, strict=True):
            new = {step: position for step, position in positions.items() if step not in old}
            born.append(frame.states(self._record, new) if new else {})
        return _Births(*born)


def follow_surplus(errors: list[Finding], frames: NearbyFrames) -> Surplus | None:
    """Return what becomes of the new records that only one peer has in a desync's first frame.

    `errors` are that frame's, and `frames` opens those around it. The result is None if there are
    no such records, or if each peer has some of its own.
    """
    lone = [error for error in errors if is_lone(error) and error.steps[-1].name]
    # One that both had before was lost or removed, perhaps to make way for a new one.
    new = [error for error in lone if not error.existed_before]
    new = [error for error in new if error.steps[:-1] == new[0].steps[:-1]]
    if len({error.rule for error in new}) != 1:
        return None
    side: Side = "client" if new[0].rule == "only-on-client" else "server"
    finder = _BirthFinder(new[0].steps, frames.before([new[0].steps]))
    all_births = frames.from_the_start(paths=None, look=finder.births)
    first_frame, first = next(all_births, (0, _Births({}, {})))
    early, late = _by_role(first, side)
    surplus = _without_namesakes(*_without_twins(early, late))
    if not surplus:
        return None

    first_path = printed((*new[0].steps[:-1], next(iter(surplus))))
    fragments = sorted(_fragments(next(iter(surplus.values()))))
    result = Surplus(
        errors=new, side=side, count=len(surplus), first_path=first_path, fragments=fragments
    )
    waiting = list(surplus.values())[:: len(surplus) // _MOST_FOLLOWED + 1]
    rivals = [state for step, state in early.items() if step not in surplus]
    delays = Counter[int]()
    for frame, births in all_births:
        early, late = _by_role(births, side)
        rivals += early.values()
        result.has_shifted_ids |= _has_higher_ids(early, late)
        _, candidates = _without_twins(early, late)
        for original in list(waiting):
            arrived = _copy_of(original, candidates, rivals)
            if arrived is not None:
                del candidates[arrived]
                waiting.remove(original)
                delays[frame - first_frame] += 1
        if not waiting:
            [(result.delay, _)] = delays.most_common(1)
            break
    return result


def _by_role(births: _Births, early_side: Side) -> tuple[_States, _States]:
    """Return the records that the peer `early_side` has made in a frame, and then the other's."""
    if early_side == "client":
        return births.client, births.server
    return births.server, births.client


def _has_higher_ids(one: _States, other: _States) -> bool:
    """Return whether `one` peer has given a higher id to a record that the `other` made with it."""
    other_ids = {state: step.label for step, state in other.items()}
    pairs = (
        (step.label, other_ids.get(state))
        for step, state in one.items()
        if other.get(step) != state
    )
    return any(type(own) is int and type(twin) is int and own > twin for own, twin in pairs)


def _without_twins(one: _States, other: _States) -> tuple[_States, _States]:
    """Return two peers' new records, without those that both have made, under whatever ids."""
    twins = Counter(one.values()) & Counter(other.values())
    remaining = []
    for states in (one, other):
        to_drop, kept = twins.copy(), {}
        for step, state in states.items():
            if to_drop[state] > 0:
                to_drop[state] -= 1
            else:
                kept[step] = state
        remaining.append(kept)
    return remaining[0], remaining[1]


def _without_namesakes(early: _States, late: _States) -> _States:
    """Return the `early` peer's new records that are left once each of the `late` one's has a pair.

    A pair is the most alike record of the same kind. The result is empty if one has none, since
    each peer has then made something of its own.
    """
    if len(late) > _MOST_FOLLOWED**2:
        return {}  # pairing so many would take long, and say little
    surplus = dict(early)
    for state in late.values():
        alike = [step for step, other in surplus.items() if _kind(other) == _kind(state)]
        if not alike:
            return {}
        del surplus[min(alike, key=lambda step: len(state ^ surplus[step]))]
    return surplus


def _copy_of(original: Leaves, candidates: _States, rivals: list[Leaves]) -> Step | None:
    """Return the step to the one among a peer's new records that is `original`, come late, or None.

    It must be of the same kind, hold mostly the same, and be more like the original than like any
    of the `rivals`, which are the other records that the first peer has made since.
    """
    alike = [step for step, state in candidates.items() if _kind(state) == _kind(original)]
    if not alike:
        return None
    nearest = min(alike, key=lambda step: len(candidates[step] ^ original))
    state = candidates[nearest]
    holds_mostly_the_same = len(state & original) * 2 >= len(original)
    is_like_a_rival = any(len(state ^ rival) <= len(state ^ original) for rival in rivals)
    return nearest if holds_mostly_the_same and not is_like_a_rival else None


def _kind(state: Leaves) -> set[str]:
    """Return what kind a record is, from all that it holds: the types of its fragments.

    Tags come and go, so only fragments with a member count.
    """
    return _fragments(frozenset(leaf for leaf in state if not leaf[0].endswith(_TYPE_LEAF)))


def _fragments(leaves: Leaves) -> set[str]:
    """Return the types of the fragments in which some values of a record lie."""
    fragments = (_FRAGMENT.match(place) for place, _ in leaves)
    return {fragment["type"] for fragment in fragments if fragment}
