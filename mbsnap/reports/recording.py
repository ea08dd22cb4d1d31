"""What a recording holds, in words."""

from collections.abc import Iterator
from textwrap import shorten

from mbsnap.results.inspection import RecordingResult
from mbsnap.wording import plural, runs_of

_TYPES, _NOTES = 20, 8


def recording_lines(result: RecordingResult) -> Iterator[str]:
    frames, whole = result.frames, result.whole_frames
    sums = f"sums of {plural(len(frames), 'frame')}" + (f": {runs_of(frames)}" if frames else "")
    yield f"A recording, version {result.version}, with the {sums}"
    if whole:
        yield f"Whole: {runs_of(whole)}. Name one as in {result.files[0]}@{whole[-1]}"
    else:
        yield "No frame is whole; the game writes those with Flush"
    if result.checkpoints:
        yield f"Checkpoints: {shorten(', '.join(result.checkpoints), 300)}"
    for one in result.types[:_TYPES]:
        parts = [plural(one["entities"], "entity") + " at the end"]
        parts.append(plural(len(one["members"]), "member") if one["members"] else "no members")
        parts += [
            f"{plural(size, 'byte')} undescribed" for size in [one["undescribed_bytes"]] if size
        ]
        yield f"{one['name']}: {'a blob' if one['is_blob'] else ', '.join(parts)}"
    for note in result.notes[:_NOTES]:
        yield f"Note at frame {note.frame}: {note.text[:200]}"
    if more := len(result.types[_TYPES:]) + len(result.notes[_NOTES:]):
        yield f"... {more:,} more types and notes; --format json lists all"
