"""The steps in which the user replays a match in the game, against one peer's recording."""

import os
from collections.abc import Iterator

from mbsnap.recordings.pairing import PairedColumn
from mbsnap.results.next_step import NextStep
from mbsnap.results.timeline import TimelineResult
from mbsnap.settings.run import Settings
from mbsnap.timelines.recorded_start import RecordedStart
from mbsnap.timelines.trap_span import TrapSpan, is_restored_within
from mbsnap.timelines.traps import REMARKS_AFTER_A_RESTORE, remarks_on_member, trap_text
from mbsnap.zips import in_zip


def replay_with_trap(
    start: RecordedStart, span: TrapSpan, entity: int, column: PairedColumn
) -> NextStep:
    """Return the step that shows each write to one value as a desync begins, at `start`.

    The value is in the entity with this id, and `column` is its member's checksum. `span` has the
    ticks between whose ends to watch it.
    """
    episode, client = start.episode, start.pair.client
    remarks = [
        "Run it in gdb -x MbsnapTrap.gdb twice: as the server ran, and as the client did.",
        "The first write that differs is the fault, or follows from it.",
        *remarks_on_member(column),
    ]
    was_seen_to_agree = span.tick_before in (episode.matched_at, episode.first_frame)
    if not was_seen_to_agree:
        remarks.append("If the value differs before any write, trap an earlier tick.")
    if is_restored_within(span, start):
        remarks += REMARKS_AFTER_A_RESTORE
    return NextStep(
        "trap",
        "replay the match with these options, to see the writes that lead here",
        remarks,
        expect=client.file,
        trap=trap_text(client, span.tick, entity, column),
    )


def replay_for_values(start: RecordedStart, why: str) -> NextStep:
    """Return the step that gets both peers' values of the first frame of a desync, `start`.

    A replay flushes where it first differs from the recording that it expects. So each peer that
    lacks the frame is replayed against the other. `why` says what keeps a trap from helping yet.
    """
    client, server, _ = start.difference
    expected, replayed = (server, "client") if server.is_whole else (client, "server")
    remarks = [f"Run it as the {replayed} did. It flushes where it first differs from that file."]
    if expected.is_whole:
        remarks.append(f"Then give timeline the new recording in place of the {replayed}'s.")
    else:
        remarks.append("Run it as the client did too, and have that expect the server's file.")
        remarks.append("Then give timeline the two new recordings.")
    message = f"replay the match to get the values, since {why}"
    return NextStep("get-values", message, remarks, expect=expected.recording.file)


def with_cautions(
    step: NextStep, start: RecordedStart, result: TimelineResult, settings: Settings
) -> NextStep:
    """Return a step with the path at which a game finds its recording, and what may spoil a replay.

    The step is for the desync at `start`, and comes back as it is if it has no replay. `result` is
    all that the timeline has found, under the user's `settings`.
    """
    if not step.expect:
        return step
    remarks = [*step.remarks, *_cautions(start, result, settings)]
    if in_zip(step.expect):
        remarks.insert(0, "The recorder reads no zip, so first unpack the recording to that path.")
    expect = _unpacked_path(step.expect)
    return step._replace(
        expect=expect,
        absolute_expect=os.path.abspath(expect),
        remarks=remarks,
        is_for_plugin=start.pair.client.is_from_unreal_plugin,
    )


def _cautions(start: RecordedStart, result: TimelineResult, settings: Settings) -> Iterator[str]:
    """Yield a sentence for each thing that may keep `Expect` from finding the desync at `start`.

    The recorder compares more strictly than a timeline does under the user's `settings`, and stops
    at the first difference. `result` is that timeline's.
    """
    episode, comparison = start.episode, settings.comparison
    earliest = next(other for other in result.episodes if other.client == episode.client)
    if earliest is not episode:
        yield f"Expect reports only the first difference, which is in frame {earliest.first_frame}."
    has_excuses = comparison.hides_parts or comparison.any_order or comparison.widest_tolerance
    if has_excuses and (result.hidden or result.unjudged):
        yield "Expect knows no config, so call SetLocal for the state that yours hides."
    if start.pair.columns.has_unlike_layouts:
        yield "The peers' layouts differ, and Expect needs a build with that file's."
    if start.pair.shift:
        yield "Expect knows no --shift, so number the replay's ticks as that file does."


def _unpacked_path(recording: str) -> str:
    """Return the path of a recording, or for one in a zip, where unpacking the zip puts it.

    `Match.zip/Client.mbrec` gives `Match/Client.mbrec`.
    """
    zipped = in_zip(recording)
    if not zipped:
        return recording
    folders = [name[: -len(".zip")] for name in (zipped.archive, zipped.nested) if name]
    return os.path.normpath(os.path.join(*folders, zipped.inner))
