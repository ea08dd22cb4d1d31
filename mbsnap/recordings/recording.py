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
from mbsnap.recordings.layouts import ID_COLUMNS, Layout
from mbsnap.recordings.losses import loss_findings
from mbsnap.recordings.moments import Block, Moments
from mbsnap.recordings.record_file import RecordFile, RecordPlace
from mbsnap.recordings.records import (
    FrameRecord,
    LossRecord,
    NoteRecord,
    Record,
    StopRecord,
    SumsRecord,
    TypeRecord,
)
from mbsnap.recordings.sums import ABSENT
from mbsnap.recordings.type_names import with_names
from mbsnap.results.episodes import Note
from mbsnap.zips import in_zip

_BLOCKS_AT_HAND = 4  # the last that were read, since a tick may reach over several


class StoredFrame(NamedTuple):
    """A whole frame in its file: one with every value, and not just the sums."""

    place: RecordPlace
    head: FrameRecord


class Recording:
    """The types, moments and notes of a recording. Sums and frames are read as they are needed."""

    def __init__(self, file: str, limit: int) -> None:
        """Read a file through, and raise MbsnapError if it is damaged.

        No record may have more bytes than `limit`, and no frame may unpack to more.
        """
        self.file, self.limit = file, limit
        self.record_file = RecordFile(file, limit)
        self.layouts: list[Layout] = []
        self.moments = Moments()
        self.notes: list[Note] = []  # by tick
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
        """Keep what is needed of the file's next record. One of an unknown kind is skipped."""
        match record:
            case SumsRecord():
                if record.table.columns > self._columns:
                    raise self.record_file.damaged(place.start, "its sizes do not add up")
                self.moments.add(place, record)
            case TypeRecord(name, size, members):
                self.layouts.append(Layout(name, name, size, members, ids_column=self._columns))
                self._columns += ID_COLUMNS + len(members)
            case FrameRecord():
                self._frames_by_serial[record.serial] = StoredFrame(place, record)
            case NoteRecord(tick, text):
                self.notes.append(Note(self.file, tick, text))
            case LossRecord():
                self._losses.append(record)

    def findings(self) -> Iterator[Finding]:
        """Yield warnings for what it lacks: its end if that is cut off, and any lost frames."""
        if self._is_cut_off:
            size = self.record_file.sound_size
            message = f"the recording is cut off at byte {size:,}, by a crash or a full disk"
            if self.moments:
                message += (
                    f"; its sums end with frame {self.moments.tick_of(len(self.moments) - 1)}"
                )
            yield finding("cut-off", self.file, "", message)
        yield from loss_findings(self.file, self._losses)

    def gaps(self) -> list[tuple[float, float]]:
        """Return the ranges of ticks that its own findings say it may lack, both ends included."""
        gaps: list[tuple[float, float]] = [
            (loss.first, loss.last) for loss in self._losses if loss.takes_sums
        ]
        if self._is_cut_off and self.moments:
            gaps.append((self.moments.ticks[-1], inf))
        return gaps

    @cached_property
    def partial_ticks(self) -> set[int]:
        """Return the ticks that it has, though they may have lost some checkpoints or passes."""
        ticks = self.moments.ticks
        partial: set[int] = set()
        done = 0  # so that ranges which overlap cost no more
        for loss in sorted(self._losses, key=attrgetter("first")):
            if loss.takes_sums:
                start = max(bisect_left(ticks, loss.first), done)
                done = max(bisect_right(ticks, loss.last), done)
                partial.update(ticks[start:done])
        return partial

    @cached_property
    def whole_frames(self) -> dict[int, StoredFrame]:
        """Return the whole frames by moment. One whose sums were lost has none, and is left out."""
        return {
            moment: frame
            for serial, frame in self._frames_by_serial.items()
            if (moment := self.moments.with_serial(serial)) is not None
        }

    @cached_property
    def whole_ticks(self) -> list[int]:
        """Return the ticks that have at least one whole frame, in rising order."""
        return sorted(set(map(self.moments.tick_of, self.whole_frames)))

    def sums_of(self, block: Block) -> SumsRecord:
        """Return the sums of one block, which are read from the file unless they just were."""
        at_hand = self._blocks_at_hand
        if block.place not in at_hand:
            if len(at_hand) == _BLOCKS_AT_HAND:
                del at_hand[next(iter(at_hand))]
            try:
                at_hand[block.place] = SumsRecord.read(self.record_file.payload(block.place))
            except (ValueError, struct.error):
                raise self.record_file.changed() from None
        return at_hand[block.place]

    def row(self, moment: int) -> list[int]:
        """Return every column's sums at a moment, and then a 0 for any column that it lacks."""
        block = self.moments.block_of(moment)
        row = self.sums_of(block).table.row(moment - block.first_moment)
        return row + [0] * (self._columns + 1 - len(row))

    def ever_has(self, column: int) -> bool:
        """Return whether a column's sums are other than 0 at any moment. This may read them all."""
        tables = (self.sums_of(block).table for block in self.moments.blocks)
        return column != ABSENT and not all(table.is_always_zero(column) for table in tables)


class RecordedMoment(NamedTuple):
    """One moment in one recording: the end of a tick, or a checkpoint within it."""

    recording: Recording
    moment: int

    @property
    def is_whole(self) -> bool:
        """Return whether the recording has this moment's values, and not just its sums."""
        return self.moment in self.recording.whole_frames


def open_recording(file: str, limit: int) -> Recording:
    """Return a recording, which is read only once if a run names several of its frames."""
    zipped = in_zip(file)
    try:
        status = os.stat(zipped.archive if zipped else file)
    except OSError:
        return Recording(file, limit)  # which raises an error that says why
    return _cached_recording(file, limit, (os.getcwd(), status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _cached_recording(file: str, limit: int, _version: tuple[str, int, int]) -> Recording:
    """Return a recording. `_version` only makes the cache notice when the file has changed."""
    return Recording(file, limit)
