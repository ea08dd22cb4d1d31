"""What `inspect` says of a whole recording."""

from mbsnap.recordings.layouts import ANY_AGENT, ANY_TASK, Form, Layout, LocalState
from mbsnap.recordings.local_state import declarations_of
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.records import MismatchRecord
from mbsnap.results.inspection import InputTotals, RecordingResult

_MOST_INPUTS = 1000  # the latest, that a report lists. Its totals count them all
_NOUNS_BY_PATH = {ANY_TASK: "task", ANY_AGENT: "agent"}  # for the rows that are no entities


def overview(recording: Recording, first: float, last: float) -> RecordingResult:
    """Return what `mbsnap inspect` shows for a recording, a file that a game writes during a match.

    That is its frames, checkpoints (named points within a tick), struct types, local state and
    facts, and warnings of what it lacks. What happened in single ticks, such as the players'
    commands and the game's remarks, is listed only for the ticks from `first` to `last`.
    """
    moments, inputs = recording.moments, recording.inputs
    first_input, last_input = inputs.tick_range or (None, None)
    # The last row of checksums also counts the entities that have each type.
    last_sums = recording.row(len(moments) - 1) if moments else None
    return RecordingResult(
        "inspect",
        list(recording.findings()),
        [recording.file],
        version=recording.record_file.version,
        frames=list(moments.ticks),
        checkpoints=moments.checkpoints,
        whole_frames=recording.whole_ticks,
        types=[
            _row_for_type(layout, last_sums[layout.count_column] if last_sums else 0)
            for layout in recording.layouts
        ],
        local=list(map(_row_for_local, declarations_of(recording).values())),
        facts=recording.facts,
        input_totals=InputTotals(
            dict(sorted(inputs.count_by_player.items())), first_input, last_input
        ),
        inputs=[
            {"frame": command.tick, "player": command.player, "text": command.text}
            for command in inputs.latest(_MOST_INPUTS, first, last)
        ],
        notes=[note for note in recording.notes if first <= note.frame <= last],
        resyncs=[resync.tick for resync in recording.resyncs if first <= resync.tick <= last],
        rewinds=[rewind.tick for rewind in recording.rewinds if first <= rewind.tick <= last],
        mismatches=[
            _row_for_mismatch(mismatch)
            for mismatch in recording.mismatches
            if first <= mismatch.tick <= last
        ],
        recorder_failures=[
            {"frame": failure.tick, "text": failure.text} for failure in recording.failures
        ],
    )


def _row_for_local(local: LocalState) -> dict[str, object]:
    """Return the report's line about a type, a member or some bits that the game calls local.

    Its "member" is None for a whole type, and its "bits" are None unless only some are local.
    """
    member = ".".join(local.member.names) if local.member and not local.layout.is_blob else None
    return {"type": local.layout.name, "member": member, "bits": local.mask}


def _row_for_mismatch(mismatch: MismatchRecord) -> dict[str, object]:
    """Return the report's line about a difference that the recorder found while the game ran."""
    return {
        "check": mismatch.check.name.replace("_", "-"),
        "frame": mismatch.tick,
        "checkpoint": mismatch.checkpoint,
        "member": mismatch.member,
        "id": mismatch.entity,
    }


def _row_for_type(layout: Layout, entities: int) -> dict[str, object]:
    """Return the line about one recorded type in the report of `mbsnap inspect`.

    `layout` has the type's name and members, and `entities` is how many have it when the match
    ends. The "noun" says what those are, as tasks and their agents are no entities. Bytes that the
    game did not describe to its recorder, such as padding, are counted and not listed as members. A
    blob, state outside entities, lists none.
    """
    described = [member for member in layout.members if member.form != Form.undescribed]
    undescribed = [member for member in layout.members if member.form == Form.undescribed]
    return {
        "name": layout.name,
        "is_blob": layout.is_blob,
        "entities": entities,
        "noun": _NOUNS_BY_PATH.get(layout.path, "entity"),
        "members": [] if layout.is_blob else [".".join(member.names) for member in described],
        "undescribed_bytes": sum(member.size for member in undescribed),
    }
