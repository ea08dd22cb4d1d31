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
from typing import Any, NamedTuple

from mbsnap.comparison.divergence import each_member_in_turn
from mbsnap.diagnoses.frame_values import FrameValues, Held
from mbsnap.diagnoses.nearby_frames import NearbyFrames
from mbsnap.findings import Finding, Side
from mbsnap.results.episodes import Episode

_MOST_FOLLOWED = 8  # values, since each must be looked up in every frame
_FAR_LARGER = 3  # how many times larger a change must be than another, to stand out beside it

# One value on one peer: before the desync, and then in each frame from its first.
_Course = list[Any]


class Lag(NamedTuple):
    """Which peer makes a change after the other, and how much later."""

    late_side: Side
    frames: int


class LateValues(NamedTuple):
    """The errors of an episode's first frame that are one change, made late."""

    errors: list[Finding]
    lag: Lag


class _Followed(NamedTuple):
    """An error of an episode's first frame, with the course of its value on each peer."""

    error: Finding
    client: _Course
    server: _Course


def find_late_values(episode: Episode, frames: NearbyFrames) -> LateValues | None:
    """Return the values in which a desync begins, if one peer merely changes them later, or None.

    `frames` opens the frames after its start. Most of the values that are followed must be late
    alike, since one among many may catch up by chance.
    """
    errors = list(islice(each_member_in_turn(_changes(episode)), _MOST_FOLLOWED))
    if not errors:
        return None
    numbers, values = _follow(errors, frames)
    # A float that goes on changing, such as a position, mostly follows from the other values.
    values = [value for value in values if not _is_a_moving_float(value)] or values
    lags = [_lag_in(value, numbers) for value in values]
    if not any(lags):
        return None
    [(lag, _)] = Counter(filter(None, lags)).most_common(1)
    late = [value for value, own in zip(values, lags, strict=True) if own == lag]
    # Where other changes fall in the same frames, an amount cannot show which peer is late. It
    # still goes with one that can, as a trade's gold does with its wood.
    if any(map(_is_an_amount, late)):
        delay = numbers.index(numbers[0] + lag.frames)
        unclear = (value for value, own in zip(values, lags, strict=True) if own is None)
        late += [value for value in unclear if _agrees_again_after(delay, value)]
    if len(late) * 2 <= len(values):
        return None
    return LateValues([value.error for value in late], lag)


def _changes(episode: Episode) -> list[Finding]:
    """Return the errors of a desync's first frame that may be a change which one peer makes late.

    A random seed never counts: a peer that is behind in its draws always gets to the other's seed.
    """
    changes = [
        error for error in episode.errors if error.has_value_before and not error.is_of_a_seed
    ]
    if episode.healed_at is not None:
        # In a battle, a unit that dies on one peer is soon dead on both. So a removal or a new
        # fragment counts only if nothing is left of the desync.
        return changes + [error for error in episode.errors if error.is_of_known_presence]
    # A float that has moved on both peers, and does not soon agree again, is merely off.
    return [error for error in changes if error.unmoved_side or not error.is_of_a_float]


def _state_in(frame: FrameValues, error: Finding) -> Held | None:
    """Return a frame's value at an error's path, or for one of presence, whether it has any."""
    return Held(frame.has(error.steps), "") if error.is_of_known_presence else frame.value_of(error)


def _follow(errors: list[Finding], frames: NearbyFrames) -> tuple[list[int], list[_Followed]]:
    """Return the numbers of a desync's first few `frames`, and each error's value in them.

    A value's course ends where either peer no longer has it.
    """
    values = []
    for error in errors:
        before = error.existed_before if error.is_of_known_presence else error.value_before
        values.append(_Followed(error, [before], [before]))

    def look_up(client: FrameValues, server: FrameValues) -> list[tuple[Held | None, Held | None]]:
        """Return each error's value in the client's frame and in the server's."""
        return [(_state_in(client, error), _state_in(server, error)) for error in errors]

    numbers = []
    for number, pairs in frames.from_the_start([error.steps for error in errors], look_up):
        numbers.append(number)
        for value, (ours, theirs) in zip(values, pairs, strict=True):
            is_unbroken = len(value.client) == len(numbers)
            if ours and theirs and is_unbroken:
                value.client.append(ours.value)
                value.server.append(theirs.value)
    return numbers, values


def _is_a_moving_float(value: _Followed) -> bool:
    """Return whether a value is a float that changes in each of a desync's first three frames."""
    return value.error.is_of_a_float and any(
        all(before != after for before, after in pairwise(course[:4]))
        for course in (value.client, value.server)
    )


def _is_an_amount(value: _Followed) -> bool:
    """Return whether a value is a number to which a game adds, and no flag, name or handle."""
    is_a_number = all(type(held) in (int, float) for held in (*value.client, *value.server))
    return is_a_number and not value.error.is_of_a_handle


def _agrees_again_after(delay: int, value: _Followed) -> bool:
    """Return whether an amount is off by the same for `delay` frames, and agrees in the next."""
    if not _is_an_amount(value) or len(value.client) < delay + 2:
        return False
    pairs = list(zip(value.client, value.server, strict=True))
    gaps = [ours - theirs for ours, theirs in pairs[1 : delay + 1]]
    return all(_are_alike(gap, gaps[0]) for gap in gaps) and _are_alike(*pairs[delay + 1])


def _lag_in(value: _Followed, frames: Sequence[int]) -> Lag | None:
    """Return which peer is late in one value, or None if neither is. `frames` are its course's."""
    find_delay = _delay_of_an_amount if _is_an_amount(value) else _delay_of_a_state
    if delay := find_delay(value.client, value.server):
        return Lag("client", frames[delay] - frames[0])
    if delay := find_delay(value.server, value.client):
        return Lag("server", frames[delay] - frames[0])
    return None


def _delay_of_a_state(late: _Course, early: _Course) -> int | None:
    """Return after how many frames the `late` peer sets a flag or a name as the `early` one did.

    It must keep the old value until then. The result is None if it does not.
    """
    changes = (delay for delay, held in enumerate(late[1:]) if held != late[0])
    delay = next(changes, 0)
    return delay if delay and late[delay + 1] == early[1] else None


def _delay_of_an_amount(late: _Course, early: _Course) -> int | None:
    """Return after how many frames the `late` peer changes a number as the `early` one did.

    Each must take one step of its own, in a frame in which the other takes a usual one. After the
    late step the two must agree, or the late peer must have what the early one had after its step,
    as with a cooldown. The result is None if that is not so.
    """
    late_steps, early_steps = _steps(late), _steps(early)
    unlike = [at for at, step in enumerate(late_steps) if not _are_alike(step, early_steps[at])]
    if len(unlike) < 2:
        return None
    # No step at all is usual, and so is one that both peers take in some frame.
    usual = {0, *(step for at, step in enumerate(late_steps) if at not in unlike)}
    # A countdown may rest at 0 on the late peer, while it runs on the early one.
    delay = next((at for at in unlike[1:] if late_steps[at] not in (0, late_steps[0])), unlike[1])
    # Without a later frame to show it, a countdown's step is known by recurring on the other peer.
    if delay == len(late_steps) - 1 and late_steps[0] == early_steps[delay]:
        usual.add(late_steps[0])

    def stands_out(own_step: float, other_step: float) -> bool:
        """Return whether one peer's step is special beside the other peer's in the same frame."""
        is_far_larger = abs(own_step - other_step) >= _FAR_LARGER * abs(other_step)
        return own_step != 0 and (is_far_larger or (other_step in usual and own_step not in usual))

    has_caught_up = _are_alike(late[delay + 1], early[delay + 1]) or late[delay + 1] == early[1]
    is_early_step_special = stands_out(early_steps[0], late_steps[0])
    is_late_step_special = stands_out(late_steps[delay], early_steps[delay])
    return delay if has_caught_up and is_early_step_special and is_late_step_special else None


def _steps(course: _Course) -> list[float]:
    """Return by how much a number has changed in each frame of its course."""
    return [after - before for before, after in pairwise(course)]


def _are_alike(one: float, other: float) -> bool:
    """Return whether two numbers are equal, but for what a float loses in another order of sums."""
    if isinstance(one, float) or isinstance(other, float):
        return isclose(one, other, rel_tol=1e-5)
    return one == other
