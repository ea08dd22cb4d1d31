"""Reads a recording's records, and checks every one. Whole frames stay in the file."""

import os
import struct
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from io import BytesIO
from math import inf
from typing import BinaryIO, NamedTuple
from zlib import crc32

from mbsnap.errors import MbsnapError
from mbsnap.files import read_file, reading, too_large
from mbsnap.findings import Finding, finding
from mbsnap.recordings.layouts import Layout, read_layout
from mbsnap.recordings.losses import Loss, loss_findings
from mbsnap.recordings.sums import Block
from mbsnap.recordings.type_names import with_names
from mbsnap.results.episodes import Note
from mbsnap.zips import in_zip

Passes = dict[str, list[int]]  # a tick's moments, by checkpoint
VERSION = 1
_MAGIC = b"MBREC\r\n\x1a"
_RECORD, _FRAME = struct.Struct("<4sIII"), struct.Struct("<QBI")


class Held(NamedTuple):
    """A whole frame."""

    at: int  # its record's place in the file
    compression: int
    size: int  # when it is unpacked


class Recording:
    """Its moments are its frames and checkpoints, numbered in the order of their recording."""

    def __init__(self, file: str, limit: int) -> None:
        self.file, self.limit = file, limit
        self.layouts: list[Layout] = []
        self.blocks: list[Block] = []
        self.starts: list[int] = []  # each block's first moment
        self.notes: list[Note] = []
        self._columns = 2
        self._ticks, self._by_serial = array("q"), dict[int, Held]()
        self._losses: list[Loss] = []
        self._cut_at: int | None = None
        self._last_block: Block | None = None
        self._zipped = read_file(file, limit) if in_zip(file) else None
        with self._opened() as stream:
            self._read(stream)
        self.layouts = with_names(self.layouts)
        self.ticks = self._ticks.tolist()  # by moment
        self._order = sorted(range(len(self.ticks)), key=self.ticks.__getitem__)
        self.numbers = list(dict.fromkeys(sorted(self.ticks)))
        self.notes.sort(key=lambda note: note.frame)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with (
            reading(self.file),
            open(self.file, "rb") if self._zipped is None else BytesIO(self._zipped) as stream,
        ):
            yield stream

    def _read(self, stream: BinaryIO) -> None:
        head = stream.read(len(_MAGIC) + 4)
        if len(head) < len(_MAGIC) + 4 or not head.startswith(_MAGIC):
            raise MbsnapError("this is no recording, or its start is damaged", self.file, "byte 0")
        if (version := int.from_bytes(head[-4:], "little")) != VERSION:
            cause = (
                f"its format is version {version}, and this mbsnap reads {VERSION}; upgrade mbsnap"
            )
            raise MbsnapError(cause, self.file, f"byte {len(_MAGIC)}")
        at, tag = len(head), b""
        while record := self._record(stream, at):
            tag, payload = record
            try:
                self._take(tag, payload, at)
            except (ValueError, struct.error) as error:
                raise self.damaged(at, str(error)) from None
            at += _RECORD.size + len(payload)
        if tag != b"STOP" or stream.tell() > at:
            self._cut_at = at

    def _record(self, stream: BinaryIO, at: int) -> tuple[bytes, bytes] | None:
        """None at the end, or where the file is cut off."""
        if len(head := stream.read(_RECORD.size)) < _RECORD.size:
            return None
        tag, size, checksum, of_head = _RECORD.unpack(head)
        if is_sound := crc32(head[:-4]) == of_head:
            if size > self.limit:
                raise MbsnapError(too_large(self.limit), self.file, f"byte {at}")
            if len(payload := stream.read(size)) < size:
                return None
            if crc32(payload) == checksum:
                return tag, payload
        # After a power cut, a file may have its full length and zeros for its end.
        if (payload if is_sound else head).endswith(bytes(_RECORD.size)):
            pieces = iter(lambda: stream.read(1 << 20), b"")
            if not any(piece.strip(b"\0") for piece in pieces):
                return None
        raise self.damaged(at, "its checksum is wrong")

    def _take(self, tag: bytes, payload: bytes, at: int) -> None:
        if tag == b"SUMS":
            self.blocks.append(block := Block(payload, self._columns))
            self.starts.append(len(self._ticks))
            self._ticks.frombytes(block.moments[0])
        elif tag == b"TYPE":
            self.layouts.append(layout := read_layout(payload, self._columns))
            self._columns += 2 + len(layout.members)
        elif tag == b"FRAM":
            serial, compression, size = _FRAME.unpack_from(payload)
            self._by_serial[serial] = Held(at, compression, size)
        elif tag == b"NOTE":
            [tick], text = struct.unpack_from("<q", payload), payload[8:]
            self.notes.append(Note(self.file, tick, text.decode(errors="replace")))
        elif tag == b"LOST":
            self._losses.append(Loss.read(payload))
        elif tag != b"STOP":
            raise ValueError("it is of an unknown kind")

    def damaged(self, at: int, why: str) -> MbsnapError:
        cause = f"a record is damaged ({why}); copy the file again"
        return MbsnapError(cause, self.file, f"byte {at}")

    def findings(self) -> Iterator[Finding]:
        """What it lacks."""
        if self._cut_at is not None:
            end = f"; its sums end with frame {self.ticks[-1]}" if self.ticks else ""
            message = (
                f"the recording is cut off at byte {self._cut_at:,}, by a crash or a full disk"
            )
            yield finding("cut-off", self.file, "", message + end)
        yield from loss_findings(self.file, self._losses)

    def gaps(self) -> list[tuple[float, float]]:
        """Return the ranges of ticks that its findings say it may lack."""
        gaps: list[tuple[float, float]] = [
            (loss.first, loss.last) for loss in self._losses if loss.takes_sums
        ]
        if self._cut_at is not None and self.numbers:
            gaps.append((self.numbers[-1], inf))
        return gaps

    @cached_property
    def partial_ticks(self) -> set[int]:
        """Those that it has, though they may have lost some checkpoints or passes."""
        partial: set[int] = set()
        done = 0  # ranges may overlap
        for loss in sorted(self._losses, key=lambda loss: loss.first):
            if loss.takes_sums:
                start = max(bisect_left(self.numbers, loss.first), done)
                done = max(bisect_right(self.numbers, loss.last), done)
                partial.update(self.numbers[start:done])
        return partial

    def ever_has(self, column: int) -> bool:
        """Return whether a column's sums are other than 0 at any moment. A lacking one is -1."""
        return column >= 0 and any(block.stored(column, column + 1)[1] for block in self.blocks)

    def passes_through(self, tick: int) -> int:
        """Return how many times a tick was run."""
        return max(map(len, self.moments_at(tick).values()), default=0)

    def namesakes_of(self, moment: int) -> list[int]:
        """Return every moment of its tick that has its checkpoint's name, itself included."""
        name = self._checkpoint(moment)
        return [
            other for other in self._in_tick(self.ticks[moment]) if self._checkpoint(other) == name
        ]

    def _in_tick(self, tick: int) -> list[int]:
        start, end = (
            find(self._order, tick, key=self.ticks.__getitem__)
            for find in (bisect_left, bisect_right)
        )
        return self._order[start:end]

    def moments_at(self, tick: int) -> Passes:
        """By checkpoint, with the tick's end last. A tick that was run again has several passes."""
        found: Passes = {}
        seen, last = Counter[str](), -1  # in this pass, where a processor may run twice
        for moment in self._in_tick(tick):
            name = self._checkpoint(moment)
            if moment != last + 1 or "" in seen:
                seen.clear()
            seen[name] += 1
            count, last = seen[name], moment
            found.setdefault(f"{name}#{count}" if count > 1 else name, []).append(moment)
        return (
            dict(sorted(found.items(), key=lambda pair: not pair[0])) if len(found) > 1 else found
        )

    def _checkpoint(self, moment: int) -> str:
        block, at = self.place(moment)
        return _names(block.moments[1])[at]

    def place(self, moment: int) -> tuple[Block, int]:
        at = bisect_right(self.starts, moment) - 1
        return self.blocks[at], moment - self.starts[at]

    def row(self, moment: int) -> list[int]:
        """Each column's sums, and a last 0 for columns that it does not have."""
        block, at = self.place(moment)
        if self._last_block and self._last_block is not block:
            self._last_block.close()
        self._last_block, row = block, block.row(at)
        return row + [0] * (self._columns + 1 - len(row))

    @cached_property
    def held(self) -> dict[int, Held]:
        """By moment. A frame whose sums were lost has no tick, and is left out."""
        serials, found = [block.serial for block in self.blocks], {}
        for serial, frame in self._by_serial.items():
            if (at := bisect_right(serials, serial) - 1) >= 0:
                offset = serial - serials[at]
                if 0 <= 8 * offset < len(self.blocks[at].moments[0]):
                    found[self.starts[at] + offset] = frame
        return found

    @cached_property
    def held_ticks(self) -> list[int]:
        return sorted({self.ticks[moment] for moment in self.held})

    def stored(self, frame: Held) -> bytes:
        with self._opened() as stream:
            stream.seek(frame.at)
            if not (record := self._record(stream, frame.at)) or record[0] != b"FRAM":
                raise MbsnapError("it has changed while it was read; run this again", self.file)
            return record[1][_FRAME.size :]


@lru_cache(maxsize=64)
def _names(data: bytes) -> list[str]:
    return data.decode(errors="backslashreplace").split("\0")


def open_recording(file: str, limit: int) -> Recording:
    """Several of its frames may be named in one run, so the last few stay open."""
    zipped = in_zip(file)
    try:
        status = os.stat(zipped.archive if zipped else file)
    except OSError:
        return Recording(file, limit)  # which says why
    return _cached(file, limit, os.getcwd(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _cached(file: str, limit: int, *_version: object) -> Recording:
    return Recording(file, limit)
