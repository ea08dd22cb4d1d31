"""A peer's frames as a recording: sums for the whole match, and values for some frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Self

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.matches.frame_numbers import outside
from mbsnap.matches.frames import Capture, Frame, FrameSource, Read, Survey
from mbsnap.matches.recorded_passes import Difference, RecordingPair, Rivals
from mbsnap.matches.recorded_survey import Surveyor
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.pairing import SHOWN, ColumnPairing, Use
from mbsnap.recordings.recording import RecordedMoment, Recording
from mbsnap.recordings.type_names import with_names
from mbsnap.results.base import DiffResult
from mbsnap.results.episodes import Note
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff


def read_recordings(files: Mapping[str, str], settings: Settings) -> dict[str, FrameSource]:
    """Return each peer's frames, given its file. A type has the same name in all of them."""
    recordings = {peer: Recording(file, settings.reading.max_size) for peer, file in files.items()}
    layouts = [layout for recording in recordings.values() for layout in recording.layouts]
    for recording in recordings.values():
        recording.layouts = with_names(recording.layouts, layouts)
    return {peer: Recorded(recording, settings) for peer, recording in recordings.items()}


class Recorded(FrameSource):
    """One peer's frames by tick, from its recording."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self.recording, self._settings = recording, settings
        self._pairings: dict[Recording, ColumnPairing] = {}  # by the server's recording
        self._pairs: dict[tuple[Recording, int], RecordingPair] = {}  # by that, and the shift

    def __getitem__(self, number: int) -> Frame:
        """Return the frame of a tick, with a capture for each checkpoint. No sums are read yet."""
        captures = {
            checkpoint: _RecordedCapture(self, number, checkpoint, passes)
            for checkpoint, passes in self.recording.moments.passes(number).items()
        }
        return Frame(captures, is_partial=number in self.recording.partial_ticks)

    def __iter__(self) -> Iterator[int]:
        return iter(self.recording.moments.ticks)

    def __len__(self) -> int:
        return len(self.recording.moments.ticks)

    def beside(self, server: "Recorded", shift: int) -> RecordingPair:
        """Return its recording beside the server's, whose tick N + `shift` goes with its tick N."""
        ours, theirs = self.recording, server.recording
        if theirs not in self._pairings:
            comparison, severity = self._settings.comparison, self._settings.severity
            self._pairings[theirs] = ColumnPairing(ours, theirs, comparison, severity)
        if (theirs, shift) not in self._pairs:
            self._pairs[theirs, shift] = RecordingPair(ours, theirs, self._pairings[theirs], shift)
        return self._pairs[theirs, shift]

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        """Return a survey of these ticks by their sums, which are read as its marks are taken."""
        return Surveyor(self.beside(server, shift), numbers).survey

    def cannot_judge(self, server: Self, number: int, shift: int, members: list[str]) -> bool:
        """Return whether one of these members has sums that differ in a tick, and no values there.

        That is no error under a setting such as a tolerance, which sums cannot apply.
        """
        unsure_keys = (
            column.key
            for _, difference in self.beside(server, shift).tick(number).likeliest()
            for column in difference.columns
            if column.use is Use.unsure and not difference.is_whole
        )
        # A member may lie inside such a column, as a list's item or a blob's member does.
        leads = tuple(key + separator for key in unsure_keys for separator in ".[")
        return any(f"{member.lower()}.".startswith(leads) for member in members)

    def notes_within(self, first: int, last: int) -> list[Note]:
        """Return what the game told its recorder from one tick to another, both included."""
        notes, frame = self.recording.notes, attrgetter("frame")
        return notes[bisect_left(notes, first, key=frame) : bisect_right(notes, last, key=frame)]

    def missing_frames(self, peer: str, runs: list[list[int]]) -> Iterator[Finding]:
        """Yield a warning for the frames that it lacks, but for those it has reported as lost."""
        unexplained = outside([number for run in runs for number in run], self.recording.gaps())
        return super().missing_frames(peer, [unexplained])


class _RecordedCapture(Capture):
    """The end of a tick or a checkpoint in it, in every pass that one peer has recorded."""

    glance_skips_values = True

    def __init__(self, peer: Recorded, number: int, checkpoint: str, passes: list[int]) -> None:
        """Stand for a checkpoint of the tick `number`. `passes` are its moments."""
        self.peer, self.number, self.checkpoint = peer, number, checkpoint
        recording = peer.recording
        whole = [moment for moment in passes if moment in recording.whole_frames]
        self._last_whole = RecordedMoment(recording, whole[-1]) if whole else None
        self.has_values = bool(whole)
        self.name = path_of(self._last_whole) if self._last_whole else recording.file

    def is_large(self) -> bool:
        """Return whether it has values, since a whole frame may hold a whole world."""
        return self.has_values

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        """Return the values of its last pass that is whole, or raise MbsnapError if none is."""
        if not self._last_whole:
            return super().open(settings)
        from mbsnap.matches.recorded_values import open_frame  # which sums alone never need

        return open_frame(self._last_whole, settings, lazy_from)

    def surely_opens_alike(self, server: Self, settings: Settings) -> bool:
        """Return True if both whole frames have the same types, and all their sums are equal.

        That includes the sums of what the user hides. Rows that share an id are compared too.
        """
        ours, theirs = self._last_whole, server._last_whole
        if not (ours and theirs):
            return False
        our_types, their_types = (
            [(layout.name, layout.members) for layout in side.recording.layouts]
            for side in (ours, theirs)
        )
        if our_types != their_types:
            return False
        if ours.recording.row(ours.moment) != theirs.recording.row(theirs.moment):
            return False
        return not self._pair_with(server).swap_finder.types_with_unlike_rows(ours, theirs)

    def surely_differs_in_entities(self, server: Self, settings: Settings) -> bool:
        """Return True if the sums show an error in an entity, between the passes that `open` gives.

        Sums know nothing of what a schema, a redirect, a key or a handle may make of the values.
        """
        comparison = settings.comparison
        may_reinterpret = (
            settings.schema_file or settings.redirect_files or comparison.keys or comparison.handles
        )
        if may_reinterpret or not (self._last_whole and server._last_whole):
            return False
        pair = self._pair_with(server)
        judged = pair.difference(self._last_whole.moment, server._last_whole.moment).judged
        # Two texts may differ in just the editor's prefix, which is no error.
        return any(column.is_of_entities or column.holds_numbers for column in judged)

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return how it differs from the server's, by values where both have them, else by sums."""
        return self._first_diff_to_fail(server, settings, is_for_diagnosis=True)

    def compare_without_diagnosis(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return what `compare` finds, for which only the entities that differ are opened."""
        return self._first_diff_to_fail(server, settings, is_for_diagnosis=False)

    def glance(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return the errors that the sums show, or else the full comparison if they show none."""
        for likeliest, *_ in self._passes(server):
            if likeliest.judged:
                return _diff_of_sums(likeliest)
        return self.compare_without_diagnosis(server, settings, read)

    def _first_diff_to_fail(self, server: Self, settings: Settings, is_for_diagnosis: bool) -> Diff:
        """Return the diff of this checkpoint's first pass that has an error, or else its last.

        A pass that may stand beside several of the server's fails only if it equals none of them.
        """
        pair, diff = self._pair_with(server), Diff(DiffResult("timeline"))
        for rivals in self._passes(server):
            for difference in rivals:
                diff = _fullest_diff(difference, pair, settings, is_for_diagnosis)
                if diff.result.ok:
                    break
            if not diff.result.ok:
                break
        return diff

    def _pair_with(self, server: Self) -> RecordingPair:
        """Return the two peers' recordings, shifted so that these captures' ticks go together."""
        return self.peer.beside(server.peer, server.number - self.number)

    def _passes(self, server: Self) -> list[Rivals]:
        """Return each pass of this checkpoint beside the other peer's passes that it may equal."""
        if self.checkpoint != server.checkpoint:
            raise MbsnapError("the peers have no checkpoint in common in this frame", self.name)
        return self._pair_with(server).tick(self.number).passes(self.checkpoint)


def _diff_of_sums(difference: Difference) -> Diff:
    """Return the errors that two moments' sums show for certain, which may be none."""
    judged = difference.judged
    findings = list(difference.sums().findings(judged)) if judged else []
    return Diff(DiffResult("timeline", findings))


def _fullest_diff(
    difference: Difference, pair: RecordingPair, settings: Settings, is_for_diagnosis: bool
) -> Diff:
    """Return the diff of two moments' values if both are whole, and otherwise of their sums."""
    if not difference.is_whole:
        return _diff_of_sums(difference)
    columns = [column for column in difference.columns if column.use in SHOWN]
    swapped = pair.swap_finder.types_with_unlike_rows(difference.client, difference.server)
    if not (columns or swapped):
        return Diff(DiffResult("timeline"))
    from mbsnap.matches.recorded_values import diff_frames  # which a healthy match seldom needs

    telling = difference._replace(columns=columns + swapped)
    return diff_frames(telling, pair.columns, settings, is_for_diagnosis)
