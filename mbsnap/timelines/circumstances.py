"""Finds what two recordings say around each desync: unlike facts, inputs and notes, and resyncs."""

from bisect import bisect_right
from functools import cached_property
from math import inf
from operator import attrgetter

from mbsnap.matches.match import Match
from mbsnap.matches.recorded import Recorded
from mbsnap.recordings.recording import RecordedMoment, Recording
from mbsnap.recordings.restores import last_end_before, restore_shown_by
from mbsnap.results.circumstances import (
    Circumstances,
    ComparedInputs,
    Note,
    Resync,
    UnlikeFact,
    notes_between,
)
from mbsnap.results.episodes import Episode
from mbsnap.timelines.recorded_start import recorded_start
from mbsnap.timelines.unlike_inputs import InputComparer

_EARLIEST_NOTES, _LATEST_NOTES = 2, 2  # that are shown, of those that one peer alone has
_SHARED_WITHIN = 3  # ticks before a desync, in which a note that both peers have is shown
_MOST_SHARED = 4
_FACTS_FROM = 2  # the first version of the recording format that has them
_FRAME = attrgetter("frame")


class Witness:
    """Tells what one client's recording and the server's say around each of its desyncs."""

    def __init__(self, match: Match, client: str) -> None:
        """Prepare to read the recordings of the peer `client` and of the server in `match`."""
        ours, theirs = match.frames[client], match.source
        assert isinstance(ours, Recorded) and isinstance(theirs, Recorded)
        self._match, self._shift = match, match.shift
        self._ours, self._theirs = ours.recording, theirs.recording
        self._first_frames = match.first_frames[client], match.first_frames[match.server]
        self._inputs = InputComparer(match.shift)

    def circumstances(self, episode: Episode, previous: Episode | None) -> Circumstances:
        """Return what the recordings say around a desync of this client.

        Ask for its desyncs in order. `previous` is the one before this `episode`, if any.
        """
        start = recorded_start(episode, self._match).difference
        clients_resync = _last_resync(start.client, shift=0, is_client=True)
        servers_resync = _last_resync(start.server, self._shift, is_client=False)
        # A real server calls Resync only to arm its check. One that ends a desync is more.
        resyncs = [clients_resync]
        if servers_resync and previous and previous.may_end_by_resync_to(servers_resync.frame):
            resyncs.append(servers_resync)

        shown, left_out = self._lone_notes_to_show(episode)
        return Circumstances(
            facts=self._unlike_facts,
            inputs=self._compared_inputs(start.client, start.server, resyncs, previous),
            lone_recorder_of_inputs=self._lone_recorder_of_inputs,
            is_in_a_restore=_repeats_an_earlier_end(start.client),
            last_resync=clients_resync or servers_resync,
            next_resync=_next_resync(start.client),
            lone_notes=shown,
            more_lone_notes=left_out,
            shared_notes=[] if shown else self._shared_notes(episode.first_frame),
        )

    @cached_property
    def _unlike_facts(self) -> list[UnlikeFact]:
        """Return the facts in which the peers differ, or none if a recorder could not state any."""
        if min(self._ours.record_file.version, self._theirs.record_file.version) < _FACTS_FROM:
            return []
        ours, theirs = self._ours.facts, self._theirs.facts
        facts = (UnlikeFact(name, ours.get(name), theirs.get(name)) for name in theirs | ours)
        return [fact for fact in facts if fact.client != fact.server]

    def _compared_inputs(
        self,
        client: RecordedMoment,
        server: RecordedMoment,
        resyncs: list[Resync | None],
        previous: Episode | None,
    ) -> ComparedInputs | None:
        """Return how the peers' commands compare before a desync, or None unless both record any.

        `client` and `server` are the points at which it begins. Only what came after all the
        `resyncs` counts, since those have replaced the state. `previous` is the desync before it.
        """
        if not (self._ours.inputs and self._theirs.inputs):
            return None
        our_first, their_first = self._first_frames
        first_frame = our_first
        # A late peer's first frame may be the state that it was given, and no tick that it ran.
        if our_first != their_first:
            first_frame = max(our_first, their_first) + 1
        first_frame = max([first_frame, *(resync.frame + 1 for resync in resyncs if resync)])
        if first_frame > client.tick:
            return None
        agreed_at = previous.healed_at if previous and previous.healed_at is not None else -inf
        return self._inputs.up_to(client, server, first_frame, agreed_at)

    @property
    def _lone_recorder_of_inputs(self) -> str | None:
        """Return the recording that has commands, if the other has none."""
        with_inputs = [peer.file for peer in (self._ours, self._theirs) if peer.inputs]
        return with_inputs[0] if len(with_inputs) == 1 else None

    @cached_property
    def _servers_notes(self) -> list[Note]:
        """Return the server's notes in order, with their frames numbered as the client's are."""
        return [note._replace(frame=note.frame - self._shift) for note in self._theirs.notes]

    @cached_property
    def _lone_notes(self) -> tuple[list[Note], list[Note]]:
        """Return, in order, the notes that only the client has, and those that only the server has.

        A note does not count if the other peer had not yet joined, or may have lost it.
        """
        our_first, their_first = self._first_frames
        ours, theirs = self._ours.notes, self._servers_notes
        lone = _lacked_by(ours, theirs, self._theirs, self._shift)
        if their_first > our_first:
            lone = [note for note in lone if note.frame > their_first]
        servers = _lacked_by(theirs, ours, self._ours, shift=0)
        if our_first > their_first:
            servers = [note for note in servers if note.frame > our_first]
        return lone, servers

    def _lone_notes_to_show(self, episode: Episode) -> tuple[list[Note], int]:
        """Return a few notes that only one peer has before a desync, and how many are left out.

        Each peer's earliest and latest are shown, so that one's many do not hide the other's few.
        """
        start = episode.first_frame
        shown, left_out = [], 0
        for notes in self._lone_notes:
            count = bisect_right(notes, start, key=_FRAME)
            first_late = max(count - _LATEST_NOTES, 0)
            early = notes[: min(_EARLIEST_NOTES, first_late)]
            shown += [*early, *notes[first_late:count]]
            left_out += first_late - len(early)
            if episode.healed_at is not None:  # the last note before it heals may say why it did
                shown += notes_between(notes, start + 1, episode.healed_at)[-1:]
        return sorted(shown, key=_FRAME), left_out

    def _shared_notes(self, bad_frame: int) -> list[Note]:
        """Return the last few notes that both peers have in `bad_frame`, or just before it."""
        ours, theirs = (
            notes_between(notes, bad_frame - _SHARED_WITHIN, bad_frame)
            for notes in (self._ours.notes, self._servers_notes)
        )
        on_server = {(note.frame, note.text) for note in theirs}
        shared = [note for note in dict.fromkeys(ours) if (note.frame, note.text) in on_server]
        return shared[-_MOST_SHARED:]


def _resyncs_before(point: RecordedMoment) -> int:
    """Return how many times a game had called `Resync` by a point in its recording."""
    serial = point.recording.moments.serial_of(point.moment)
    return bisect_right(point.recording.resyncs, serial, key=attrgetter("next_serial"))


def _last_resync(point: RecordedMoment, shift: int, is_client: bool) -> Resync | None:
    """Return the last `Resync` that a game called before a point in its recording, or None.

    The game's ticks are `shift` higher than the frames of the result. `is_client` says whose the
    recording is.
    """
    recording, count = point.recording, _resyncs_before(point)
    if not count:
        return None
    return Resync(recording.file, recording.resyncs[count - 1].tick - shift, is_client)


def _repeats_an_earlier_end(point: RecordedMoment) -> bool:
    """Return whether a point in a recording is a restored tick, which the game had also run."""
    return bool(restore_shown_by(point) and last_end_before(point, point.tick))


def _next_resync(point: RecordedMoment) -> int | None:
    """Return the tick of the first `Resync` that a game called after a point in its recording."""
    recording, count = point.recording, _resyncs_before(point)
    return recording.resyncs[count].tick if count < len(recording.resyncs) else None


def _lacked_by(notes: list[Note], others: list[Note], other: Recording, shift: int) -> list[Note]:
    """Return, once each, those of a peer's `notes` that are not among another peer's `others`.

    `other` is that peer's recording, whose ticks are `shift` higher than the notes' frames. A note
    that its recorder may have lost is not lacking.
    """
    known = {(note.frame, note.text) for note in others}
    return [
        note
        for note in dict.fromkeys(notes)
        if (note.frame, note.text) not in known
        and not other.may_lack_events(note.frame + shift, note.frame + shift)
    ]
