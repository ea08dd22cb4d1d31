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
from mbsnap.matches.recorded_passes import Difference, Rivals, Tick
from mbsnap.matches.recorded_survey import Surveyor
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.pairing import Pairing, Use, path_key
from mbsnap.recordings.recording import Recording
from mbsnap.recordings.shared_ids import types_with_unlike_rows
from mbsnap.recordings.sum_findings import Sums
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
    def __init__(self, recording: Recording, settings: Settings) -> None:
        self.recording, self._settings = recording, settings
        self._pairings: dict[str, Pairing] = {}

    def __getitem__(self, number: int) -> Frame:
        moments = self.recording.moments_at(number)
        parts = {name: _Moment(self, number, name, passes) for name, passes in moments.items()}
        return Frame(parts, is_partial=number in self.recording.partial_ticks)

    def __iter__(self) -> Iterator[int]:
        return iter(self.recording.numbers)

    def __len__(self) -> int:
        return len(self.recording.numbers)

    def notes_within(self, first: int, last: int) -> list[Note]:
        notes, frame = self.recording.notes, attrgetter("frame")
        return notes[bisect_left(notes, first, key=frame) : bisect_right(notes, last, key=frame)]

    def missing_frames(self, peer: str, runs: list[list[int]]) -> Iterator[Finding]:
        """Yield a warning for the frames that it lacks, but for those it has reported as lost."""
        unexplained = outside([number for run in runs for number in run], self.recording.gaps())
        return super().missing_frames(peer, [unexplained])

    def pairing(self, server: "Recorded") -> Pairing:
        if (file := server.recording.file) not in self._pairings:
            self._pairings[file] = Pairing(
                self.recording, server.recording, self._settings.comparison, self._settings.severity
            )
        return self._pairings[file]

    def tick(self, number: int, server: "Recorded", servers_number: int) -> Tick:
        """Return one of its ticks beside one of the server's."""
        sides = (self.recording, number), (server.recording, servers_number)
        return Tick(*sides, self.pairing(server))

    def cannot_judge(self, server: Self, number: int, shift: int, members: list[str]) -> bool:
        unsure = (
            path_key(column.path)
            for _, difference in self.tick(number, server, number + shift).likeliest()
            for column in difference.columns
            if column.use is Use.unsure and not difference.is_whole
        )
        leads = tuple(path + separator for path in unsure for separator in ".[")
        return any(f"{member.lower()}.".startswith(leads) for member in members)

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        pairing = self.pairing(server)
        return Surveyor(self.recording, server.recording, pairing, numbers, shift).survey


class _Moment(Capture):
    """A frame or one of its checkpoints, in every pass that was recorded."""

    glance_skips_values = True

    def __init__(self, peer: Recorded, number: int, checkpoint: str, passes: list[int]) -> None:
        self.peer, self.number, self.checkpoint = peer, number, checkpoint
        self._held = [moment for moment in passes if moment in peer.recording.held]
        self.has_values = bool(self._held)
        self.name = path_of(peer.recording, self._held[-1]) if self._held else peer.recording.file

    def is_large(self) -> bool:
        return self.has_values

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        if not self.has_values:
            return super().open(settings)
        from mbsnap.matches.recorded_values import open_moment

        return open_moment((self.peer.recording, self._held[-1]), settings, lazy_from)

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return the result of the first pass that equals none of its rivals, or the last's."""
        pairing, diff = self.peer.pairing(server.peer), Diff(DiffResult("timeline"))
        for rivals in self._passes(server):
            for difference in rivals:
                diff = _by_values_if_held(difference, pairing, settings)
                if diff.result.ok:
                    break
            else:
                break
        return diff

    def glance(self, server: Self, settings: Settings, read: Read) -> Diff:
        for likeliest, *_ in self._passes(server):
            if likeliest.judged:
                return _by_sums(likeliest)
        return self.compare(server, settings, read)

    def _passes(self, server: "_Moment") -> list[Rivals]:
        if self.checkpoint != server.checkpoint:
            raise MbsnapError("the peers have no checkpoint in common in this frame", self.name)
        return self.peer.tick(self.number, server.peer, server.number).passes(self.checkpoint)


def _by_sums(difference: Difference) -> Diff:
    judged = difference.judged
    return Diff(
        DiffResult("timeline", list(Sums(*difference.sides).findings(judged)) if judged else [])
    )


def _by_values_if_held(difference: Difference, pairing: Pairing, settings: Settings) -> Diff:
    if not difference.is_whole:
        return _by_sums(difference)
    telling = [column for column in difference.columns if column.use in (Use.judged, Use.unsure)]
    telling += types_with_unlike_rows(*difference.sides, pairing)
    if not telling:
        return Diff(DiffResult("timeline"))
    from mbsnap.matches.recorded_values import diff_moments

    return diff_moments(difference.sides, pairing, telling, settings)
