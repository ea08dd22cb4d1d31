"""One peer's recording. Opening it checks every record, and keeps only an index in memory."""

import os
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from math import inf
from operator import attrgetter
from typing import NamedTuple

from mbsnap.findings import Finding, finding
from mbsnap.recordings.game_inputs import GameInputs
from mbsnap.recordings.layouts import ID_COLUMNS, Layout, LocalState
from mbsnap.recordings.losses import TickRanges, failure_findings, loss_findings
from mbsnap.recordings.moments import Block, Moments
from mbsnap.recordings.record_file import RecordFile, RecordPlace
from mbsnap.recordings.records import (
    FactRecord,
    FailureRecord,
    FrameRecord,
    InputRecord,
    LocalRecord,
    LossReason,
    LossRecord,
    MismatchRecord,
    NoteRecord,
    Record,
    ResyncRecord,
    RewindRecord,
    StopRecord,
    SumsRecord,
    TypeRecord,
)
from mbsnap.recordings.sums import ABSENT
from mbsnap.recordings.ticks import Interlude, interludes_in
from mbsnap.recordings.type_names import with_names
from mbsnap.results.circumstances import Note
from mbsnap.zips import in_zip

_BLOCKS_AT_HAND = 4  # the last that were read, since a tick may reach over several


class StoredFrame(NamedTuple):
    """A whole frame in its file: one with every value, and not just the sums."""

    place: RecordPlace
    head: FrameRecord


class Recording:
    """The types, moments and notes of a recording. Sums and frames are read as they are needed."""

    def __init__(self, file: str, limit: int) -> None:
        """Check and index a file from a game's recorder, or raise MbsnapError if it is damaged.

        Checksums and values stay in the file until they are needed. No chunk of it may have more
        bytes than `limit`, and no frame may unpack to more.
        """
        self.file, self.limit = file, limit
        self.record_file = RecordFile(file, limit)
        self.layouts: list[Layout] = []
        self.moments = Moments()
        self.notes: list[Note] = []  # by tick
        self.facts: dict[str, str] = {}
        self.inputs = GameInputs(self.record_file)
        self.resyncs: list[ResyncRecord] = []  # these four in the order in which they happened
        self.rewinds: list[RewindRecord] = []
        self.mismatches: list[MismatchRecord] = []
        self.failures: list[FailureRecord] = []
        self._mismatches_before_sums = 0  # how many lie before the file's last checksums
        self._locals: list[tuple[LocalRecord, int | None]] = []  # each with its column of sums
        self._columns = ID_COLUMNS  # of sums
        self._frames_by_serial: dict[int, StoredFrame] = {}
        self._losses: list[LossRecord] = []
        self._blocks_at_hand: dict[RecordPlace, SumsRecord] = {}

        record = None
        for place, record in self.record_file.records():
            self._take(record, place)
        self._is_cut_off = self.record_file.has_torn_end or not isinstance(record, StopRecord)
        self.layouts = with_names(self.layouts)
        self.notes.sort(key=attrgetter("frame"))

    def _take(self, record: Record, place: RecordPlace) -> None:
        """Add the file's next record (tagged chunk) to the index that is built on opening it.

        Of checksums and frames, little but their position, `place`, is kept, to read them again
        later. A record of an unknown kind is skipped.
        """
        match record:
            case InputRecord():
                self.inputs.add(place, record)
            case SumsRecord():
                if record.table.columns > self._columns:
                    raise self.record_file.damaged(place.start, "its sizes do not add up")
                self.moments.add(place, record)
                self._mismatches_before_sums = len(self.mismatches)
            case TypeRecord(name, size, members):
                first_block = len(self.moments.blocks)
                self.layouts.append(Layout(name, name, size, members, self._columns, first_block))
                # Each struct type adds columns of checksums: for its entities, and one a member.
                self._columns += ID_COLUMNS + len(members)
            case FrameRecord():
                self._frames_by_serial[record.serial] = StoredFrame(place, record)
            case NoteRecord(tick, text):
                self.notes.append(Note(self.file, tick, text))
            case LossRecord():
                self._losses.append(record)
            case LocalRecord():
                self._take_local(record, place)
            case FactRecord(name, value):
                self.facts[name] = value
            case ResyncRecord():
                self.resyncs.append(record)
                self.moments.add_jump(record.next_serial)
            case RewindRecord():
                self.rewinds.append(record)
                self.moments.add_jump(record.next_serial)
            case MismatchRecord():
                self.mismatches.append(record)
            case FailureRecord():
                self.failures.append(record)

    def _take_local(self, record: LocalRecord, place: RecordPlace) -> None:
        """Keep the file's next declaration of local state, in which healthy peers may differ.

        One for some bits of a member adds a column of checksums, for the other bits. Raise
        MbsnapError, which names `place`, if it does not fit the types that came before it.
        """
        try:
            members = self.layouts[record.type_index].members
            member = None if record.member_index is None else members[record.member_index]
        except IndexError:
            raise self.record_file.damaged(place.start, "it names no known member") from None
        if not record.is_of_some_bits:
            self._locals.append((record, None))
            return
        if not (member and member.is_integer):
            raise self.record_file.damaged(place.start, "it names bits of what is no integer")
        self._locals.append((record, self._columns))
        self._columns += 1

    @property
    def is_from_unreal_plugin(self) -> bool:
        """Return whether the Unreal plugin wrote this, whose user has switches and an ini file."""
        return self.facts.get("recorder") == "Unreal plugin"

    @property
    def local_state(self) -> list[LocalState]:
        """Return what the game declared with `SetLocal`, in the order in which it did.

        Healthy peers may differ in these types, members and bits. A later entry for some bits of a
        member replaces an earlier one, and has its bits too.
        """
        declared = []
        for record, column in self._locals:
            layout = self.layouts[record.type_index]
            member = None if record.member_index is None else layout.members[record.member_index]
            mask = record.mask if record.is_of_some_bits else None
            declared.append(LocalState(layout, member, mask, column, record.next_serial))
        return declared

    def findings(self) -> Iterator[Finding]:
        """Yield warnings about what the recording lacks, and what its recorder failed to do.

        They tell the user why frames are missing from a comparison: a cut-off end, or a loss.
        """
        if self._is_cut_off:
            size = self.record_file.sound_size
            message = f"the recording is cut off at byte {size:,}, by a crash or a full disk"
            if self.moments:
                message += (
                    f"; its sums end with frame {self.moments.tick_of(len(self.moments) - 1)}"
                )
            yield finding("cut-off", self.file, "", message)
        yield from loss_findings(self.file, self._losses)
        yield from failure_findings(self.file, self.failures)

    @cached_property
    def notes_and_resyncs(self) -> list[Note]:
        """Return the game's remarks, and a note "resync" for each resync, sorted by tick.

        A page marks them in a client's strip of frames.
        """
        resyncs = (Note(self.file, resync.tick, "resync") for resync in self.resyncs)
        return sorted([*self.notes, *resyncs], key=attrgetter("frame"))

    @cached_property
    def restores(self) -> dict[tuple[int, int], ResyncRecord | RewindRecord]:
        """Return the game's calls of `Resync` and `Rewind`, by their next serial and tick."""
        calls: list[ResyncRecord | RewindRecord] = [*self.rewinds, *self.resyncs]
        return {(call.next_serial, call.tick): call for call in calls}

    @property
    def must_equal_its_past(self) -> bool:
        """Return whether some moment must equal an earlier one, by `BeginUnchanged` or `Rewind`."""
        return bool(self.rewinds) or self.moments.has_unchanged

    @property
    def mismatches_at_the_cut(self) -> list[MismatchRecord]:
        """Return the mismatches that the game found after the last checksums of a cut-off file.

        The recorder writes such a record before the checksums that show the mismatch.
        """
        return self.mismatches[self._mismatches_before_sums :] if self._is_cut_off else []

    @property
    def lost_ticks(self) -> list[tuple[int, int]]:
        """Return each (first, last) range of ticks in which the recorder says it lost checksums."""
        return [(loss.first, loss.last) for loss in self._losses if loss.takes_sums]

    def gaps(self) -> list[tuple[float, float]]:
        """Return each (first, last) range of ticks whose checksums the recording may lack.

        The game's recorder reported losing them, or the file is cut off there. The user is already
        warned of both, so these need not be reported as missing frames again.
        """
        gaps: list[tuple[float, float]] = [*self.lost_ticks]
        if self._is_cut_off and self.moments:
            gaps.append((self.moments.ticks[-1], inf))
        return gaps

    @cached_property
    def partial_ticks(self) -> set[int]:
        """Return the recorded ticks of which the game's recorder may have dropped some states.

        A tick may have several, from named points within it or from being run again. Such ticks are
        paired with a peer's more cautiously, so that a lost state is not taken for a desync.
        """
        ticks = self.moments.ticks
        partial: set[int] = set()
        done = 0  # so that ranges which overlap cost no more
        for loss in sorted(self._losses, key=attrgetter("first")):
            # A loss of just the values leaves every checksum in place.
            if loss.takes_sums:
                start = max(bisect_left(ticks, loss.first), done)
                done = max(bisect_right(ticks, loss.last), done)
                partial.update(ticks[start:done])
        return partial

    def interludes(self, tick: int) -> dict[str, Interlude]:
        """Return a tick's moments from `BeginUnchanged` by name, to pair with another peer's.

        There are none if the recorder may have dropped some of the tick, since it is then unknown
        at which point in it they were recorded.
        """
        if not self.moments.has_unchanged or tick in self.partial_ticks:
            return {}
        return interludes_in(self.moments.in_tick(tick))

    def has_lost_within(self, first: int, last: int) -> bool:
        """Return whether the recorder may have dropped a state in the ticks `first` to `last`."""
        return self._lost_states.overlaps(first, last)

    def may_lack_events(self, first: int, last: int) -> bool:
        """Return whether the recorder may have dropped an input or a note in some ticks.

        They are the ticks from `first` to `last`.
        """
        return self._lost_events.overlaps(first, last)

    @cached_property
    def _lost_states(self) -> TickRanges:
        """Return the ticks in which the recorder says that it lost checksums, to search them."""
        return TickRanges(self.lost_ticks)

    @cached_property
    def _lost_events(self) -> TickRanges:
        """Return the ticks in which the recorder may have lost inputs or notes, to search them."""
        reasons = LossReason.small_records_dropped, LossReason.sums_not_written
        return TickRanges(
            (loss.first, loss.last) for loss in self._losses if loss.reason in reasons
        )

    @cached_property
    def whole_frames(self) -> dict[int, StoredFrame]:
        """Return where the file has each whole frame: one with every value, and not just checksums.

        Only these can be opened as snapshots. The key is the moment, the frame's index among all
        recorded states. A frame whose checksums were lost has no moment, and is left out.
        """
        return {
            moment: frame
            for serial, frame in self._frames_by_serial.items()
            if (moment := self.moments.with_serial(serial)) is not None
        }

    @cached_property
    def whole_ticks(self) -> list[int]:
        """Return the ticks that can be opened as snapshots, having values and not just checksums.

        They are in rising order.
        """
        return sorted(set(map(self.moments.tick_of, self.whole_frames)))

    def sums_of(self, block: Block) -> SumsRecord:
        """Return the checksums in a block, the file's chunk for up to 64 recorded points in time.

        They are read on demand to save memory, and the last few blocks are cached.
        """
        at_hand = self._blocks_at_hand
        if block.place not in at_hand:
            if len(at_hand) == _BLOCKS_AT_HAND:
                del at_hand[next(iter(at_hand))]
            try:
                payload = self.record_file.payload(block.place)
                at_hand[block.place] = SumsRecord.read(payload, self.record_file.version)
            except (ValueError, struct.error):
                raise self.record_file.changed() from None
        return at_hand[block.place]

    def row(self, moment: int) -> list[int]:
        """Return all checksums at one point in time, to compare with another peer's.

        `moment` is the index of that point. Each checksum has the same index in the list throughout
        the recording. Those of struct types that the game added only later are 0. One more 0 ends
        the list, so that the index `ABSENT` (-1) gives 0 for a checksum that only the other peer
        has.
        """
        block = self.moments.block_of(moment)
        row = self.sums_of(block).table.row(moment - block.first_moment)
        return row + [0] * (self.row_length - len(row))

    @property
    def row_length(self) -> int:
        """Return how many checksums `row` gives for any point in time, with the 0 at its end."""
        return self._columns + 1

    def ever_has(self, column: int) -> bool:
        """Return whether one of the recording's checksums is nonzero at any point in time.

        The checksums are numbered, and `column` picks one. For a struct type's checksum, this shows
        whether any entity ever has that type. A type that only one peer ever has may be a visual
        effect, and no desync. The whole file may be read. `ABSENT`, for a checksum that the
        recording lacks, gives False.
        """
        tables = (self.sums_of(block).table for block in self.moments.blocks)
        return column != ABSENT and not all(table.is_always_zero(column) for table in tables)


class RecordedMoment(NamedTuple):
    """One moment in one recording: the end of a tick, or a checkpoint within it."""

    recording: Recording
    moment: int

    @property
    def tick(self) -> int:
        """Return the tick that this point of the recording lies in, which users see as a frame."""
        return self.recording.moments.tick_of(self.moment)

    @property
    def is_whole(self) -> bool:
        """Return whether this point of the recording has values to open, and not just checksums."""
        return self.moment in self.recording.whole_frames


def open_recording(file: str, limit: int) -> Recording:
    """Return the recording in `file`, read only once even if a run names several of its frames.

    No chunk or unpacked frame of it may have more bytes than `limit`.
    """
    zipped = in_zip(file)
    try:
        status = os.stat(zipped.archive if zipped else file)
    except OSError:
        return Recording(file, limit)  # which raises an error that says why
    return _cached_recording(file, limit, (os.getcwd(), status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _cached_recording(file: str, limit: int, _version: tuple[str, int, int]) -> Recording:
    """Open the recording in `file` through a cache, since opening one reads the whole file.

    `limit` is the most bytes that a chunk of it may have. `_version`, the working folder and the
    file's time and size, only makes the cache notice when the file has changed.
    """
    return Recording(file, limit)
