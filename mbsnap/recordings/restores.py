"""Says where a game has replaced its state, by `Resync` or `Rewind`, around a recorded moment."""

from mbsnap.recordings.recording import RecordedMoment
from mbsnap.recordings.records import ResyncRecord, RewindRecord
from mbsnap.results.episodes import END_OF_TICK

Restore = ResyncRecord | RewindRecord


def restore_shown_by(recorded: RecordedMoment) -> Restore | None:
    """Return the `Resync` or `Rewind` whose result one point of a recording holds, or None.

    It does if the game recorded the restored tick right after that call, with no tick run between.
    """
    moments, moment = recorded.recording.moments, recorded.moment
    if moments.checkpoint_of(moment) != END_OF_TICK and not moments.must_be_unchanged(moment):
        return None
    return recorded.recording.restores.get((moments.serial_of(moment), moments.tick_of(moment)))


def last_end_before(recorded: RecordedMoment, tick: int) -> RecordedMoment | None:
    """Return the latest end of `tick` that a game recorded before the point `recorded`, or None.

    A tick has several ends if the game went back and ran it again.
    """
    ends = recorded.recording.moments.passes(tick).get(END_OF_TICK, ())
    earlier = [end for end in ends if end < recorded.moment]
    return recorded._replace(moment=earlier[-1]) if earlier else None


def is_restored_since(tick: int, until: RecordedMoment) -> bool:
    """Return whether a game called `Resync` or `Rewind` between a tick's end and a later moment.

    `until` is that moment, in the game's recording. If the tick was run again, its last end before
    that moment counts.
    """
    end = last_end_before(until, tick)
    if not end:
        return False
    moments = until.recording.moments
    first, last = moments.serial_of(end.moment), moments.serial_of(until.moment)
    return any(first < next_serial <= last for next_serial, _tick in until.recording.restores)
