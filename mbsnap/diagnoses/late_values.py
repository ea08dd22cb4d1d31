"""Finds changes in values that one peer makes, and that the other makes a few frames later.

    frame    99   100  101  102
    server   80    35   40   45
    client   80    85   90   45

`Gold` grows by 5 in each frame. The server paid 50 in frame 100, and the client in frame 102.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from math import isclose
from typing import NamedTuple

from mbsnap.comparison.divergence import each_member_in_turn
from mbsnap.diagnoses.nearby_frames import NearbyFrames
from mbsnap.findings import Finding, Side
from mbsnap.results.episodes import Episode

_MOST_FOLLOWED = 8  # values, since each must be looked up in every frame


class Lag(NamedTuple):
    """Which peer makes a change after the other, and how much later."""

    late_side: Side
    frames: int


class LateValues(NamedTuple):
    """The errors of an episode's first frame that are one change, made late."""

    errors: list[Finding]
    lag: Lag


class _Course(NamedTuple):
    """One value on each peer: before the desync, and then in each frame from its first."""

    client: list[object]
    server: list[object]


def find_late_values(episode: Episode, frames: NearbyFrames) -> LateValues | None:
    """Return the values in which a desync begins, if one peer merely changes them later, or None.

    `frames` opens the frames after its start. Most of the values that are followed must be late
    alike, since one among many may catch up by chance.
    """
    followed = list(islice(each_member_in_turn(_changes(episode)), _MOST_FOLLOWED))
    if not followed:
        return None
    courses = [_Course([error.value_before], [error.value_before]) for error in followed]
    numbers = []
    for number, client, server in frames.from_the_start([error.steps for error in followed]):
        numbers.append(number)
        for error, course in zip(followed, courses, strict=True):
            ours, theirs = client.value_of(error), server.value_of(error)
            is_unbroken = len(course.client) == len(numbers)
            if ours and theirs and is_unbroken:
                course.client.append(ours.value)
                course.server.append(theirs.value)

    # A float that goes on changing, such as a position, mostly follows from the other values.
    pairs = list(zip(followed, courses, strict=True))
    pairs = [pair for pair in pairs if not _is_a_moving_float(*pair)] or pairs
    followed, lags = (
        [error for error, _ in pairs],
        [_lag_in(course, numbers) for _, course in pairs],
    )
    for lag, count in Counter(filter(None, lags)).most_common(1):
        if count * 2 >= len(followed):
            late = [error for error, own in zip(followed, lags, strict=True) if own == lag]
            return LateValues(late, lag)
    return None


def _changes(episode: Episode) -> list[Finding]:
    """Return the errors of a desync's first frame that may be a change which one peer makes late.

    A random seed never counts: a peer that is behind in its draws always gets to the other's seed.
    """
    has_healed = episode.healed_at is not None
    changes = [
        error for error in episode.errors if error.has_value_before and not error.is_of_a_seed
    ]
    if has_healed:
        return changes
    # Once the peers roll different dice, an amount that both have changed may meet by chance.
    # So may a float, which is then merely off.
    have_other_dice = any(error.is_of_a_seed for error in episode.errors)
    return [
        error
        for error in changes
        if error.unmoved_side or not (have_other_dice or error.is_of_a_float)
    ]


def _is_a_moving_float(error: Finding, course: _Course) -> bool:
    """Return whether an error is in a float that has changed again in the frame after it."""
    return error.is_of_a_float and any(
        len(set(values[1:3])) > 1 and values[0] != values[1] for values in course
    )


def _lag_in(course: _Course, frames: Sequence[int]) -> Lag | None:
    """Return which peer is late in one value, or None if neither is. `frames` are the course's."""
    if len(course.client) < 3:
        return None
    if not all(type(value) in (int, float) for value in (*course.client, *course.server)):
        return _lag_in_states(course, frames)
    our_steps, their_steps = (
        [after - before for before, after in pairwise(values)]  # type: ignore[operator]
        for values in course
    )
    is_client_late = _is_the_usual_step(our_steps, their_steps)
    late, early = course if is_client_late else reversed(course)
    late_steps, early_steps = our_steps, their_steps
    if not is_client_late:
        late_steps, early_steps = their_steps, our_steps
    for index in range(1, len(late_steps)):
        if _are_alike(late_steps[index], early_steps[index]):
            continue  # whatever happened in this frame, it happened on both
        # The first time that they part again, it must be the late one catching up.
        closes_the_gap = _are_alike(late[index + 1], early[index + 1])
        repeats_the_change = _are_alike(late[index + 1], early[1])
        has_moved = late_steps[index] != 0
        is_larger = abs(late_steps[index]) > abs(early_steps[index])
        if (closes_the_gap and has_moved and _is_own_step(index, late_steps, early_steps)) or (
            repeats_the_change and is_larger
        ):
            return Lag("client" if is_client_late else "server", frames[index] - frames[0])
        if late_steps[index] != late_steps[0]:
            return None
    return None


def _is_the_usual_step(ours: list[float], theirs: list[float]) -> bool:
    """Return whether it is the client whose value does nothing special as a desync begins.

    `ours` and `theirs` are the steps by which the client's and the server's value change in each
    frame. No step is usual, and so is one that both peers take in some frame. Failing that, the
    smaller is.
    """
    usual = {0, *(own for own, other in zip(ours, theirs, strict=True) if own == other)}
    if (ours[0] in usual) != (theirs[0] in usual):
        return ours[0] in usual
    return abs(ours[0]) < abs(theirs[0])


def _is_own_step(index: int, late: list[float], early: list[float]) -> bool:
    """Return whether it is the late peer that closes a gap, and not the early one that goes back.

    `late` and `early` are the steps of each one's value in each frame, and `index` picks the frame.
    """
    return _is_the_usual_step([early[index], *early[1:]], [late[index], *late[1:]])


def _lag_in_states(course: _Course, frames: Sequence[int]) -> Lag | None:
    """Return which peer is late in a value that is no number, such as a flag, or None.

    That peer keeps the old value for a while, and then takes the one that the other took first.
    `frames` are the course's.
    """
    before = course.client[0]
    sides: list[tuple[Side, list[object], list[object]]] = [
        ("client", course.client, course.server),
        ("server", course.server, course.client),
    ]
    for side, late, early in sides:
        changes = ((at, value) for at, value in enumerate(late[1:]) if value != before)
        index, value = next(changes, (0, None))
        if index > 0 and value == early[1]:
            return Lag(side, frames[index] - frames[0])
    return None


def _are_alike(one: object, other: object) -> bool:
    """Return whether two numbers are equal, but for what a float loses in another order of sums."""
    if isinstance(one, float) and isinstance(other, float):
        return isclose(one, other, rel_tol=1e-6)
    return one == other
