"""A peer's frames as a recording: sums for the whole match, and values for some frames."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from mbsnap import shortcuts
from mbsnap.comparison.comparer import Policy
from mbsnap.comparison.log import Wording
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.formats.document import LAZY_FROM
from mbsnap.matches.frame_numbers import outside
from mbsnap.matches.frames import Capture, Frame, FrameSource, InterludeCapture, Read, Survey
from mbsnap.matches.recorded_passes import Difference, RecordingPair, Rivals
from mbsnap.matches.recorded_survey import Surveyor
from mbsnap.recordings.column_uses import SHOWN, Use
from mbsnap.recordings.frame_paths import path_of
from mbsnap.recordings.pairing import ColumnPairing
from mbsnap.recordings.recording import RecordedMoment, Recording
from mbsnap.recordings.type_names import with_names
from mbsnap.results.base import DiffResult
from mbsnap.results.circumstances import Note, notes_between
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot
from mbsnap.snapshot_diff import Diff
from mbsnap.values.paths import Path


def read_recordings(files: Mapping[str, str], settings: Settings) -> dict[str, FrameSource]:
    """Open each peer's recording, given its file by peer, and return its frames to compare.

    The recorded struct types (layouts) are named so that each has the same name in all of the
    recordings.

    `settings` give the size limit for reading, and are kept to say which differences the user
    excuses.
    """
    recordings = {peer: Recording(file, settings.reading.max_size) for peer, file in files.items()}
    layouts = [layout for recording in recordings.values() for layout in recording.layouts]
    for recording in recordings.values():
        recording.layouts = with_names(recording.layouts, layouts)
    return {peer: Recorded(recording, settings) for peer, recording in recordings.items()}


class Recorded(FrameSource):
    """One peer's frames by tick, from its recording."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        """Present one peer's recording as frames by tick, to be compared under `settings`."""
        self.recording, self._settings = recording, settings
        self._pairings: dict[Recording, ColumnPairing] = {}  # by the server's recording
        self._pairs: dict[tuple[Recording, int], RecordingPair] = {}  # by that, and the shift

    def __getitem__(self, number: int) -> Frame:
        """Return the tick `number` as a frame to compare, without reading checksums or values yet.

        It has an entry for each checkpoint, a named point in the tick at which state was recorded.
        It is partial if the recorder may have dropped some of those.
        """
        moments = self.recording.moments
        captures = {
            checkpoint: _RecordedCapture(self, number, checkpoint, passes)
            for checkpoint, passes in moments.passes(number).items()
        }
        interludes = {
            name: InterludeCapture(follows, _RecordedCapture(self, number, name, its_moments))
            for name, (follows, its_moments) in self.recording.interludes(number).items()
        }
        return Frame(captures, number in self.recording.partial_ticks, interludes)

    def __iter__(self) -> Iterator[int]:
        """Return the ticks that this peer has recorded, in rising order."""
        return iter(self.recording.moments.run_ticks)

    def __len__(self) -> int:
        """Return how many distinct ticks this peer has recorded."""
        return len(self.recording.moments.run_ticks)

    def beside(self, server: "Recorded", shift: int) -> RecordingPair:
        """Return what compares this client's recording with the server's, tick by tick.

        Its tick N goes with the server's N + `shift`. The result is cached, as every frame needs
        it.
        """
        ours, theirs = self.recording, server.recording
        if theirs not in self._pairings:
            comparison, severity = self._settings.comparison, self._settings.severity
            self._pairings[theirs] = ColumnPairing(ours, theirs, comparison, severity)
        if (theirs, shift) not in self._pairs:
            self._pairs[theirs, shift] = RecordingPair(ours, theirs, self._pairings[theirs], shift)
        return self._pairs[theirs, shift]

    def survey(self, server: Self, numbers: list[int], shift: int, settings: Settings) -> Survey:
        """Return a quick look at this client's ticks `numbers`, by checksums alone.

        Each tick is set against the tick `shift` later in the `server`'s recording, and gets a key,
        its mark. The mark is false if the peers agree. Ticks in which the same checksums differ get
        equal marks, so only one in a row of them needs comparing. The checksums are read only as
        the marks are iterated.

        `settings` go unused, since this object was given the user's settings when it was made.
        """
        return Surveyor(self.beside(server, shift), numbers).survey

    def cannot_judge(self, server: Self, number: int, shift: int, members: list[str]) -> bool:
        """Return whether checksums leave it open if some `members` agree in tick `number`.

        `members` are paths of struct members. It is open if the tick has no recorded values, and a
        member's checksum differs from the `server`'s under a setting that may excuse that
        (`unsure`), such as a margin for floats. This is no error, but a report must not name the
        tick as the last good one. The server's tick is `number + shift`.
        """
        unsure_keys = (
            column.key
            for _, difference in self.beside(server, shift).tick(number).likeliest()
            for column in difference.columns
            if column.use is Use.unsure and not difference.is_whole
        )
        # A member may lie inside what one checksum covers, as a list's item does.
        leads = tuple(key + separator for key in unsure_keys for separator in ".[")
        return any(f"{member.lower()}.".startswith(leads) for member in members)

    def notes_within(self, first: int, last: int) -> list[Note]:
        """Return the game's remarks in the ticks `first` to `last`, for a page to mark.

        Both ends are included. A resync counts as such a remark.
        """
        return notes_between(self.recording.notes_and_resyncs, first, last)

    def missing_frames(self, peer: str, runs: list[list[int]]) -> Iterator[Finding]:
        """Yield a warning about the frames that this recording lacks for no known reason.

        `peer` is the recording's path. Each of `runs` has the frame numbers of one gap. Frames that
        the recorder is known to have lost get a warning elsewhere, and are left out.
        """
        unexplained = outside([number for run in runs for number in run], self.recording.gaps())
        return super().missing_frames(peer, [unexplained])


class _RecordedCapture(Capture):
    """The end of a tick or a checkpoint in it, in every pass that one peer has recorded."""

    glance_skips_values = True

    def __init__(self, peer: Recorded, number: int, checkpoint: str, passes: list[int]) -> None:
        """Stand for a peer's recorded state at one point of the tick `number`, for comparing.

        `checkpoint` names that point, or is empty for the tick's end. `passes` has its index in the
        recording for each time that the tick was run. The last of those with values, and not just
        checksums, is the one to open.
        """
        self.peer, self.number, self.checkpoint = peer, number, checkpoint
        recording = peer.recording
        whole = [moment for moment in passes if moment in recording.whole_frames]
        self._last_whole = RecordedMoment(recording, whole[-1]) if whole else None
        self.has_values = bool(whole)
        self.name = path_of(self._last_whole) if self._last_whole else recording.file

    def is_large(self) -> bool:
        """Return whether this recorded state may be slow to open: True unless it is only checksums.

        Its values may be a whole world's. The test for a client that is some frames out of step
        then tries fewer frames.
        """
        return self.has_values

    def open(self, settings: Settings, lazy_from: int = LAZY_FROM) -> Snapshot:
        """Return this recorded state as a snapshot, or raise MbsnapError if it has only checksums.

        If its tick was run again, the last run with values is used. One of at least `lazy_from`
        bytes is decoded only as far as it is looked at.

        `settings` give the size limit, the schema that types the values, and any renames to apply.
        """
        if not self._last_whole:
            return super().open(settings)
        from mbsnap.matches.recorded_values import open_frame  # which sums alone never need

        return open_frame(self._last_whole, settings, lazy_from)

    def open_to_look_up(self, settings: Settings, paths: Sequence[Path] | None) -> Snapshot:
        """Return this recorded state as a snapshot with every entity, but only the `paths`' types.

        It has all types if `paths` is None. Raise MbsnapError if there are only checksums.
        `settings` give the schema and renames.
        """
        # Under these settings, paths are not the recording's own, or depend on other members.
        comparison = settings.comparison
        needs_all = settings.redirect_files or comparison.keys or comparison.handles
        if not (self._last_whole and paths and shortcuts.enabled) or needs_all:
            return super().open_to_look_up(settings, paths)
        from mbsnap.matches.recorded_values import open_types_at  # which sums alone never need

        return open_types_at(paths, self._last_whole, settings)

    def surely_opens_alike(self, server: Self, settings: Settings) -> bool:
        """Return True if this recorded frame would give the same snapshot as the server's.

        One snapshot can then serve for both. Each peer must have recorded values here
        (`_last_whole`), and not just checksums. Their types and all their checksums must be equal,
        even for what the user ignores. Structs that share an entity id must have equal values too,
        since checksums can miss a swap between them.

        `settings` go unused, since equal recorded values open alike under any.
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
        """Return True if checksums prove that this frame's entities differ from the server's.

        mbsnap tests whether a client is merely some frames out of step, by comparing nearby frames.
        True spares that test from decoding these two. The result is False if either frame has only
        checksums and no values. It is also False if the user's `settings` may retype, rename or
        pair values, which checksums know nothing of.
        """
        comparison = settings.comparison
        may_reinterpret = (
            settings.schema_file or settings.redirect_files or comparison.keys or comparison.handles
        )
        if may_reinterpret or not (self._last_whole and server._last_whole):
            return False
        pair = self._pair_with(server)
        judged = pair.difference(self._last_whole.moment, server._last_whole.moment).judged
        # `judged` are the unequal checksums that no setting excuses. Those of texts prove nothing,
        # since names may differ in just the UEDPIE_ prefix that Unreal's editor adds.
        return any(column.is_of_entities or column.holds_numbers for column in judged)

    def compare(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return how this client's recorded state differs from the server's, fit to find a cause.

        It goes by values where both have them, and otherwise by checksums. `read` goes unused,
        since only the struct types that differ are opened.

        `settings` give the schema and renames for reading values, and say which differences to
        hide.
        """
        return self._first_diff_to_fail(server, settings, is_for_diagnosis=True)

    def compare_without_diagnosis(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return how this client's recorded state differs from the server's, reading little.

        It finds what `compare` does, but from only the entities that differ, which is too few to
        diagnose a cause. That will do after a desync's first frame. `read` goes unused.

        `settings` give the schema and renames for reading values, and say which differences to
        hide.
        """
        return self._first_diff_to_fail(server, settings, is_for_diagnosis=False)

    def glance(self, server: Self, settings: Settings, read: Read) -> Diff:
        """Return enough of a diff with the server's recorded state to tell if a desync goes on.

        That is the errors that checksums show, which is quick, or the full comparison if they show
        none. `read`, which opens snapshot files, is only passed on.

        `settings` serve only the full comparison: they say how to read values, and which
        differences to hide.
        """
        # For each run of the tick, take the server's run that fits best. `judged` has the unequal
        # checksums that no setting can excuse.
        for likeliest, *_ in self._passes(server):
            if likeliest.judged:
                return _diff_of_sums(likeliest)
        return self.compare_without_diagnosis(server, settings, read)

    def _first_diff_to_fail(self, server: Self, settings: Settings, is_for_diagnosis: bool) -> Diff:
        """Return the diff between this client state and `server`, the server's at that point.

        A game may go back and run a tick again, so each peer may have several runs of it. Return
        the diff of the first run that has an error, or else of the last run. Where a run may belong
        with any of several of the other peer's, its `rivals`, it fails only if it agrees with none.
        With `is_for_diagnosis`, the diff keeps the entities that agree too, which finding a cause
        needs.

        `settings` give the schema and renames for reading values, and say which differences to
        hide.
        """
        pair, diff = self._pair_with(server), Diff(DiffResult("timeline"))
        for rivals in self._passes(server):
            for difference in rivals:
                diff = fullest_diff(difference, pair, settings, is_for_diagnosis)
                if diff.result.ok:
                    break
            if not diff.result.ok:
                break
        return diff

    def _pair_with(self, server: Self) -> RecordingPair:
        """Return the object that compares this client's recording with the server's.

        `self` and `server` are one recorded state of each peer. Their tick numbers may differ, as
        under --shift, so the recordings are lined up to put those two ticks side by side.
        """
        return self.peer.beside(server.peer, server.number - self.number)

    def _passes(self, server: Self) -> list[Rivals]:
        """Return how this client state's checksums differ from those of the state `server`.

        A game may go back and run a tick again, so there is an entry for each run. It can be
        uncertain which of the other peer's runs is its counterpart. So an entry lists the
        comparison with each possible one, the likeliest first, and one of them must agree. Raise
        MbsnapError if `server` is from another checkpoint, or named point in the tick.
        """
        if self.checkpoint != server.checkpoint:
            raise MbsnapError("the peers have no checkpoint in common in this frame", self.name)
        return self._pair_with(server).tick(self.number).passes(self.checkpoint)


def _diff_of_sums(difference: Difference, wording: Wording | None = None) -> Diff:
    """Return a diff with the errors that a client's and the server's checksums prove, if any.

    It serves where values are missing or not worth reading. Of the unequal checksums in
    `difference`, only the `judged` count: those that none of the user's settings may excuse.
    `wording` may have other names than client and server for the messages.
    """
    judged = difference.judged
    findings = list(difference.sums(wording).findings(judged)) if judged else []
    return Diff(DiffResult("timeline", findings))


def fullest_diff(
    difference: Difference,
    pair: RecordingPair,
    settings: Settings,
    is_for_diagnosis: bool,
    policy: Policy | None = None,
) -> Diff:
    """Return the most detailed diff of a client's and the server's state at one recorded point.

    It is of values if both have them, and otherwise of checksums. `difference` has the two points
    and their unequal checksums, and `pair` the two recordings. If the diff `is_for_diagnosis`, it
    keeps the entities that agree too, which finding a cause needs.

    `settings` serve only a diff of values: they say how to read those, and which differences to
    hide. A `policy` may have other names than client and server for the messages.
    """
    if not difference.is_whole:
        return _diff_of_sums(difference, policy.wording if policy else None)
    # Leave out what the user ignores, and padding. Add the types in which structs that share an
    # entity id have swapped values, which checksums miss.
    columns = [column for column in difference.columns if column.use in SHOWN]
    swapped = pair.swap_finder.types_with_unlike_rows(difference.client, difference.server)
    if not (columns or swapped):
        return Diff(DiffResult("timeline"))
    from mbsnap.matches.recorded_values import diff_frames  # which a healthy match seldom needs

    telling = difference._replace(columns=columns + swapped)
    return diff_frames(telling, pair.columns, settings, is_for_diagnosis, policy)
