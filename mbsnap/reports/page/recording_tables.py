"""What a recording holds, as the tables on the page of `inspect`."""

from operator import itemgetter
from typing import Any

from mbsnap.reports.page.tables import table_data
from mbsnap.reports.recording import whose_mismatch
from mbsnap.results.inspection import RecordingResult
from mbsnap.wording import plural, runs_of, span_of


def recording_cards(result: RecordingResult) -> list[list[dict[str, Any]]]:
    """Return the tables for each card on a recording's page, without any that would be empty.

    The cards say what kind of recording it is, which types it has, and what happened in it.
    """
    facts = table_data("Facts", [], list(result.facts.items()))
    types = table_data(
        "Types", ["Type", "Count at the end", "Members"], list(map(_type_row, result.types))
    )
    inputs = [(row["frame"], row["player"], row["text"]) for row in result.inputs]
    other_inputs = sum(result.input_totals.by_player.values()) - len(inputs)
    cards = [
        [table_data("The recording", [], _overview_rows(result)), facts],
        [types],
        [
            table_data("Events", ["Frame", "Kind", "Details"], _event_rows(result)),
            table_data("Inputs", ["Frame", "Player", "Input"], inputs, other_inputs),
        ],
    ]
    filled = ([table for table in card if table["rows"]] for card in cards)
    return [card for card in filled if card]


def _overview_rows(result: RecordingResult) -> list[tuple[str, str]]:
    """Return a recording's version, frames, checkpoints and such, each as a label and a text."""
    rows = [
        ("Version", str(result.version)),
        ("Sums", runs_of(result.frames) if result.frames else "no frames"),
        ("Whole", runs_of(result.whole_frames) if result.whole_frames else "no frames"),
        ("Checkpoints", ", ".join(result.checkpoints)),
        ("Local", ", ".join(map(_local_name, result.local))),
    ]
    by_player, first, last = result.input_totals
    if first is not None and last is not None:
        count, players = plural(sum(by_player.values()), "input"), plural(len(by_player), "player")
        rows.append(("Inputs", f"{count} of {players}, in {span_of(first, last)}"))
    return [(label, text) for label, text in rows if text]


def _local_name(row: dict[str, Any]) -> str:
    """Return what a game has declared local, such as "Vitals.Flags bits 0x30"."""
    name = ".".join(filter(None, (row["type"], row["member"])))
    return name if row["bits"] is None else f"{name} bits {row['bits']:#x}"


def _type_row(row: dict[str, Any]) -> tuple[str, str, str]:
    """Return a recorded type's name, how many entities have it at the end, and its members."""
    if row["is_blob"]:
        return row["name"], "", "a blob"
    members = list(row["members"])
    if row["undescribed_bytes"]:
        members.append(f"{plural(row['undescribed_bytes'], 'byte')} undescribed")
    return row["name"], f"{row['entities']:,}", ", ".join(members)


def _event_rows(result: RecordingResult) -> list[tuple[int, str, str]]:
    """Return a recording's mismatches, notes, resyncs and rewinds, each with its frame and details.

    The mismatches lead, so that a game which rewinds in every tick cannot crowd them out.
    """
    mismatches = [
        (row["frame"], "mismatch", _mismatch_details(row, result)) for row in result.mismatches
    ]
    others = [(note.frame, "note", note.text) for note in result.notes]
    others += [(frame, "resync", "") for frame in result.resyncs]
    rewinds = [(frame, "rewind", "") for frame in result.rewinds]
    return [*mismatches, *sorted(others, key=itemgetter(0)), *rewinds]


def _mismatch_details(row: dict[str, Any], result: RecordingResult) -> str:
    """Return which of the recorder's checks failed as the game ran, and where if it can tell."""
    details = str(row["check"])
    if row["checkpoint"]:
        details += f" at {row['checkpoint']}"
    if row["member"]:
        details += f", in {row['member']}"
    return details + whose_mismatch(row, result)
