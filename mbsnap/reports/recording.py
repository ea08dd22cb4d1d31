"""What a recording holds, in words."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

from mbsnap.results.inspection import RecordingResult
from mbsnap.wording import plural, runs_of

# How much the text shows. The JSON report has all.
_MOST_TYPES = 20
_MOST_NOTES = 8
_LONGEST_NOTE = 200  # characters
_LONGEST_CHECKPOINT_LIST = 300  # characters


def recording_lines(result: RecordingResult) -> Iterator[str]:
    """Yield the lines that `inspect` prints about a recording, a peer's record of many frames.

    They say which frames have checksums ("sums") and which have all their values ("whole"), and
    list its checkpoints (saved points within a tick), its types and the game's notes.
    """
    sums = f"sums of {plural(len(result.frames), 'frame')}"
    if result.frames:
        sums += f": {runs_of(result.frames)}"
    yield f"A recording, version {result.version}, with the {sums}"
    if whole := result.whole_frames:
        yield f"Whole: {runs_of(whole)}. Name one as in {result.files[0]}@{whole[-1]}"
    else:
        yield "No frame is whole; the game writes those with Flush"
    if result.checkpoints:
        yield f"Checkpoints: {shorten(', '.join(result.checkpoints), _LONGEST_CHECKPOINT_LIST)}"
    yield from map(_type_line, result.types[:_MOST_TYPES])
    for note in result.notes[:_MOST_NOTES]:
        yield f"Note at frame {note.frame}: {note.text[:_LONGEST_NOTE]}"
    if more := len(result.types[_MOST_TYPES:]) + len(result.notes[_MOST_NOTES:]):
        yield f"... {more:,} more types and notes; --format json lists all"


def _type_line(row: dict[str, Any]) -> str:
    """Return `inspect`'s line on a recorded type: "Body: 40 entities at the end, 6 members".

    `row` sums up one struct type in a recording, a peer's file of many frames. A blob is state that
    the game recorded as plain bytes, and undescribed bytes are those that belong to no recorded
    member.
    """
    if row["is_blob"]:
        return f"{row['name']}: a blob"
    parts = [f"{plural(row['entities'], 'entity')} at the end"]
    parts.append(plural(len(row["members"]), "member") if row["members"] else "no members")
    if row["undescribed_bytes"]:
        parts.append(f"{plural(row['undescribed_bytes'], 'byte')} undescribed")
    return f"{row['name']}: {', '.join(parts)}"
