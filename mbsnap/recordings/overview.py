"""What inspect says of a whole recording."""

from mbsnap.recordings.layouts import Form
from mbsnap.recordings.recording import VERSION, Recording
from mbsnap.results.inspection import RecordingResult


def overview(recording: Recording) -> RecordingResult:
    row = recording.row(len(recording.ticks) - 1) if recording.ticks else []
    types = []
    for layout in recording.layouts:
        members = [one for one in layout.members if one.form != Form.undescribed]
        undescribed = sum(one.size for one in layout.members if one.form == Form.undescribed)
        types.append(
            {
                "name": layout.name,
                "is_blob": layout.is_blob,
                "entities": row[layout.column + 1] if row else 0,
                "members": [] if layout.is_blob else [".".join(one.names) for one in members],
                "undescribed_bytes": undescribed,
            }
        )
    names = b"".join(dict.fromkeys(block.moments[1] for block in recording.blocks))
    return RecordingResult(
        "inspect",
        list(recording.findings()),
        [recording.file],
        version=VERSION,
        frames=recording.numbers,
        checkpoints=[
            one.decode(errors="backslashreplace")
            for one in dict.fromkeys(names.split(b"\0"))
            if one
        ],
        whole_frames=recording.held_ticks,
        types=types,
        notes=recording.notes,
    )
