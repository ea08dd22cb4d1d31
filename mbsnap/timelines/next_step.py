"""Chooses what to do next about a desync in recordings.

Entity 37's Health first differs in tick 249. A replay with the trap "249:37:Vitals.Health" shows
each write to it in that tick, and one of those is the fault or follows from it. Where a trap cannot
help, the step says what does.
"""

from functools import partial

from mbsnap.comparison.divergence import Divergence
from mbsnap.diagnoses.roots import member_of, root_of
from mbsnap.findings import Finding
from mbsnap.matches.match import Match
from mbsnap.matches.recorded_passes import Difference
from mbsnap.recordings.pairing import PairedColumn
from mbsnap.recordings.restores import Restore, last_end_before, restore_shown_by
from mbsnap.results.episodes import Episode
from mbsnap.results.next_step import NextStep
from mbsnap.results.timeline import TimelineResult
from mbsnap.settings.run import Settings
from mbsnap.timelines import dead_ends
from mbsnap.timelines.recorded_start import RecordedStart, column_of, entity_of
from mbsnap.timelines.replay_advice import replay_for_values, replay_with_trap, with_cautions
from mbsnap.timelines.trap_span import trap_span


def next_step(
    start: RecordedStart, match: Match, result: TimelineResult, settings: Settings
) -> NextStep | None:
    """Return what the user should do next about the desync at `start`, or None if that is unclear.

    `match` has the recordings, and `result` is all that the timeline has found in them. `settings`
    say what the user hides, which a replay in the game knows nothing of.
    """
    episode = start.episode
    if (
        episode.matched_at is None
        and match.starts[episode.client] < match.shared[episode.client][0]
    ):
        return NextStep("earlier-frames", "run this without --frames, since it may begin earlier")
    if episode.diagnoses and episode.diagnoses[0].id == "different-inputs":
        return _different_inputs()
    has_agreed = episode.matched_at is not None or start.earlier_moments(episode.first_frame)
    if not (has_agreed or episode.may_begin_earlier):
        return _never_matched(episode.first_frame)
    steps = [_step_for(error, start) for error in _likeliest_causes(episode)]
    step = _best_of([step for step in steps if step])
    return step and with_cautions(step, start, result, settings)


def _likeliest_causes(episode: Episode) -> list[Finding]:
    """Return a few of a desync's first errors, of which the first is likeliest to be its cause.

    Those in the member that triage would name the bug by come first. Within one member, those of
    the entities that stand out do.
    """
    root = root_of(episode).member
    groups = Divergence(episode.errors).groups
    in_root = [error for group in groups if member_of(group[0]) == root for error in group]
    causes = []
    for errors in (in_root, episode.errors):
        causes += [suspect.finding for suspect in Divergence(errors).suspects()] or errors[:1]
    return causes


def _best_of(steps: list[NextStep]) -> NextStep | None:
    """Return the most useful of the steps for a desync's errors, which have the likeliest first.

    Any trap leads to a line, so one is taken if there is one. But an entity that only one peer has
    changes all around it, and a trap on those values would only lead back to it.
    """
    if not steps:
        return None
    if steps[0].plan == "one-sided":
        return steps[0]
    return next((step for step in steps if step.plan == "trap"), steps[0])


def _step_for(error: Finding, start: RecordedStart) -> NextStep | None:
    """Return what leads on from one `error` of the desync at `start`, or None if that is unclear.

    It is unclear where a user's setting has given the error a path that no recording has. Local
    state gets no step either: it may differ, and a replay with `Expect` would not notice it.
    """
    column = column_of(error, [*start.difference.columns, *start.pair.columns.columns])
    if not column or start.pair.columns.is_shown_though_local(column):
        return None
    if restore := _restore_that_lost(column, start.difference):
        return dead_ends.lost_in_restore(restore, column)
    get_values = partial(replay_for_values, start)
    if step := dead_ends.dead_end(error, column, start.difference, get_values):
        return step
    entity = entity_of(error)
    return _trap_on(entity, column, start) if entity is not None and column.member else None


def _restore_that_lost(column: PairedColumn, difference: Difference) -> Restore | None:
    """Return the `Resync` or `Rewind` that has made two peers differ in one checksum, or None.

    `difference` has the peers' moments. One of them must hold just what was restored, and `column`
    must be unlike what that peer had at the same tick's end before, if it had got there.
    """
    for side, number in ((difference.client, column.ours), (difference.server, column.theirs)):
        if restore := restore_shown_by(side):
            before, row_at = last_end_before(side, side.tick), side.recording.row
            if not before or row_at(before.moment)[number] != row_at(side.moment)[number]:
                return restore
    return None


def _trap_on(entity: int, column: PairedColumn, start: RecordedStart) -> NextStep:
    """Return the trap on one entity's member, or what helps if the tick before cannot set it.

    `column` is the member's checksum, which differs in the desync that begins at `start`.
    """
    span = trap_span(start)
    if not span:
        return dead_ends.no_tick_before()
    if earlier := start.earlier_moments(span.tick_before):
        _checkpoint, before = earlier[-1]
        if dead_ends.is_new(entity, column, before, start.difference):
            return dead_ends.new_entity(entity, column, span.tick)
    return replay_with_trap(start, span, entity, column)


def _never_matched(tick: int) -> NextStep:
    """Return the step for peers that differ in `tick`, the first frame that both have recorded."""
    return NextStep(
        "never-matched",
        "compare how the peers load or join, since no frame of theirs matches",
        [
            f"A trap is set in the tick before, so record the state before tick {tick} too.",
            "If that frame matches, the fault is in the tick and not in the start.",
        ],
    )


def _different_inputs() -> NextStep:
    """Return the step for peers that have not run the same commands."""
    return NextStep(
        "different-inputs",
        "follow that input from where it is sent to where each peer runs it",
        ["A trap would only lead to the code that obeys it."],
    )
