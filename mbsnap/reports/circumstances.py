"""Words what the recordings say around a desync. None of it is worded as a cause."""

from collections.abc import Iterator

from mbsnap.results.circumstances import ComparedInputs, Note, UnlikeFact
from mbsnap.results.episodes import Episode
from mbsnap.wording import cut, plural, quoted, span_of

_MOST_FACTS = 10  # for one client
_LONGEST_TEXT = 200  # characters of a note or a fact


def fact_lines(episode: Episode, client: str = "client") -> list[str]:
    """Return a report line for each fact, such as the build, in which two desynced peers differ.

    `episode` is their desync, and `client` is what the lines call the client.
    """
    facts = episode.circumstances.facts
    lines = [_fact_line(fact, client) for fact in facts[:_MOST_FACTS]]
    if more := facts[_MOST_FACTS:]:
        lines.append(f"{plural(len(more), 'more fact')}; --format json lists all")
    return lines


def _fact_line(fact: UnlikeFact, client: str) -> str:
    """Return a line such as `The peers differ in build: client "1042", server "1041"`."""
    ours, theirs = (
        "not stated" if value is None else quoted(cut(value, _LONGEST_TEXT))
        for value in (fact.client, fact.server)
    )
    return f"The peers differ in {cut(fact.name, _LONGEST_TEXT)}: {client} {ours}, server {theirs}"


def event_lines(episode: Episode) -> Iterator[str]:
    """Yield report lines on what came before a desync: the inputs, the last resync and notes."""
    circumstances, start = episode.circumstances, episode.first_frame
    if circumstances.inputs and (line := _input_line(circumstances.inputs, start)):
        yield line
    if file := circumstances.lone_recorder_of_inputs:
        yield f"Only {file} has inputs, so the other peer ran none, or does not record them"
    if resync := circumstances.last_resync:
        yield f"{resync.file} last resynced {_when(resync.frame, start)}"
    for note in circumstances.lone_notes:
        yield f"Only {note.file} notes {_quoted(note)} {_when(note.frame, start)}"
    if more := circumstances.more_lone_notes:
        yield f"Only one peer has {plural(more, 'more note')}; `mbsnap inspect` lists each peer's"
    for note in circumstances.shared_notes:
        yield f"Both peers note {_quoted(note)} {_when(note.frame, start)}"


def _input_line(inputs: ComparedInputs, start: int) -> str | None:
    """Return a line on the commands that the peers ran up to frame `start`, where a desync begins.

    It is None if a diagnosis says all that there is to say of them.
    """
    frames = span_of(inputs.first_frame, start)
    if inputs.are_peer_specific:
        return (
            f"Some inputs were not judged, since a peer lacks some in most of {frames}; "
            "record each command on every peer, with the same text"
        )
    if inputs.unlike:
        return None
    what = f"Both peers ran the same {plural(inputs.alike, 'input')}"
    if not inputs.alike:
        what = "Neither peer ran an input"
    return f"{what} in {frames}{', as far as they were kept' if inputs.has_gaps else ''}"


def _when(frame: int, start: int) -> str:
    """Return when something happened, beside a desync's `start`: "in frame 7, 3 ticks earlier"."""
    if frame >= start:
        return f"in frame {frame}"
    return f"in frame {frame}, {plural(start - frame, 'tick')} earlier"


def _quoted(note: Note) -> str:
    """Return a note's text in quotes, cut short if it is long."""
    return quoted(cut(note.text, _LONGEST_TEXT))


def note_text(note: Note) -> str:
    """Return a note that the game recorded as a page labels it: "Reconnect (Client.mbrec)".

    A long text is cut short. The file is the recording that holds it.
    """
    return f"{cut(note.text, _LONGEST_TEXT)} ({note.file})"
