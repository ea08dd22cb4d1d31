"""What a recording holds, in words."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

from mbsnap.results.inspection import RecordingResult
from mbsnap.wording import plural, runs_of, span_of

# How much the text shows. The JSON report has all.
_MOST_TYPES = 20
_MOST_OF_A_KIND = 8  # notes, facts, inputs or mismatches
_LONGEST_TEXT = 200  # characters, of each that the game gave
_LONGEST_LIST = 300  # characters

# What the recorder found as the game ran, by the check that failed.
_MISMATCHES = {
    "checksum": "the other peer's checksum differs",
    "expect": "the Expect file differs",
    "changed-between-ticks": "the state changed between ticks",
    "restore-differs": "the pass after a rewind differs",
}


def recording_lines(result: RecordingResult) -> Iterator[str]:
    """Yield the lines that `inspect` prints about a recording, a peer's record of many frames.

    They say which frames have checksums ("sums") and which have all their values ("whole"), and
    list its checkpoints (saved points within a tick), its types, and what the game has said.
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
        yield f"Checkpoints: {shorten(', '.join(result.checkpoints), _LONGEST_LIST)}"
    yield from _first_few(list(map(_type_line, result.types)), "types", _MOST_TYPES)
    if result.local:
        yield f"Local: {shorten(', '.join(map(_local_name, result.local)), _LONGEST_LIST)}"
    facts = [f"Fact {_cut(name)}: {_cut(value)}" for name, value in result.facts.items()]
    yield from _first_few(facts, "facts")
    yield from _input_lines(result)
    for noun, frames in (("resync", result.resyncs), ("rewind", result.rewinds)):
        if frames:
            yield f"{plural(len(frames), noun)}, to {runs_of(sorted(set(frames)))}"
    notes = [f"Note at frame {note.frame}: {_cut(note.text)}" for note in result.notes]
    yield from _first_few(notes, "notes")
    mismatches = [_mismatch_line(row, result) for row in result.mismatches]
    yield from _first_few(mismatches, "mismatches")


def _cut(text: str) -> str:
    """Return a text from the game, cut off with "..." if it is too long for a report's line."""
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _first_few(lines: list[str], subject: str, most: int = _MOST_OF_A_KIND) -> Iterator[str]:
    """Yield the first `most` lines about a `subject` such as "notes", and count the rest."""
    yield from lines[:most]
    if more := len(lines[most:]):
        yield f"... {more:,} more of the {subject}; --format json lists all"


def _local_name(row: dict[str, Any]) -> str:
    """Return what one `SetLocal` of a game covers, such as "Looks" or "Vitals.Flags bits 0x30"."""
    name = f"{row['type']}.{row['member']}" if row["member"] else str(row["type"])
    return name if row["bits"] is None else f"{name} bits {row['bits']:#x}"


def _input_lines(result: RecordingResult) -> Iterator[str]:
    """Yield how many commands a recorded game has executed, and then the last few of them.

    Those lie nearest to a desync at the end. Under --frames, they are the last in that range.
    """
    by_player, first, last = result.input_totals
    if first is None or last is None:
        return
    count = sum(by_player.values())
    players = plural(len(by_player), "player")
    yield f"{plural(count, 'input')} of {players}, in {span_of(first, last)}"
    shown = result.inputs[-_MOST_OF_A_KIND:]
    for row in shown:
        yield f"Input at frame {row['frame']}, player {row['player']}: {_cut(row['text'])}"
    if more := count - len(shown):
        yield f"... {plural(more, 'other input')}; choose with --frames, or see --format json"


def whose_mismatch(row: dict[str, Any], result: RecordingResult) -> str:
    """Return the end of a mismatch's line, such as " of task 50", or "" if its `row` has no id.

    Its member starts with the name of one of the `result`'s types, which says what has that id.
    """
    if row["id"] is None:
        return ""
    name = row["member"].partition(".")[0]
    noun = next((one["noun"] for one in result.types if one["name"] == name), "entity")
    return f" of {noun} {row['id']}"


def _mismatch_line(row: dict[str, Any], result: RecordingResult) -> str:
    """Return `inspect`'s line on a difference that the recorder found while the game ran.

    `row` says which check failed and when, and may name a checkpoint, a member and an entity.
    """
    checkpoint = f" ({_cut(row['checkpoint'])})" if row["checkpoint"] else ""
    line = f"Mismatch at frame {row['frame']}{checkpoint}: {_MISMATCHES[row['check']]}"
    if row["member"]:
        line += f", in {_cut(row['member'])}"
    return line + whose_mismatch(row, result)


def _type_line(row: dict[str, Any]) -> str:
    """Return `inspect`'s line on a recorded type: "Body: 40 entities at the end, 6 members".

    `row` sums up one struct type in a recording, a peer's file of many frames. A blob is state that
    the game recorded as plain bytes, and undescribed bytes are those that belong to no recorded
    member.
    """
    if row["is_blob"]:
        return f"{row['name']}: a blob"
    parts = [f"{plural(row['entities'], row['noun'])} at the end"]
    parts.append(plural(len(row["members"]), "member") if row["members"] else "no members")
    if row["undescribed_bytes"]:
        parts.append(f"{plural(row['undescribed_bytes'], 'byte')} undescribed")
    return f"{row['name']}: {', '.join(parts)}"
