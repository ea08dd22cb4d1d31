"""A class for each kind of record in a recording.

To add a kind, write a class with a `read`, add it to `Record` and `READERS`, and give it a case in
`Recording._take`. Each `read` takes a record's payload, whose checksum is right, and raises
ValueError or struct.error if that makes no sense.
"""

import struct
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from mbsnap.recordings.layouts import KINDS, Form, RecordedMember
from mbsnap.recordings.sums import SumsTable
from mbsnap.values.names import STRUCT_TYPE, UNDESCRIBED, fold

_SIZE = struct.Struct("<I")
_MEMBER = struct.Struct("<BBII")  # after its name: form, kind, offset, size
_SUMS_HEAD = struct.Struct("<QIIii")  # serial, moments, columns, least id, greatest id
FRAME_HEAD = struct.Struct("<QBI")  # serial, compression, unpacked size
_TICK = struct.Struct("<q")
_LOSS = struct.Struct("<Bqq")  # reason, first tick, last tick

_CODES = tuple(KINDS)
_MOST_MOMENTS = 64  # in one block of sums, as a column's mask has a bit for each
_MOST_UNDESCRIBED = 4  # bytes in one member
_DEEPEST = 32  # levels of nested structs in a member's name


class TypeRecord(NamedTuple):
    """TYPE: a struct that the game has described, before the first sums of it."""

    name: str
    size: int
    members: list[RecordedMember]

    @staticmethod
    def read(payload: bytes) -> "TypeRecord":
        """Decode the content of a recording's TYPE chunk: a game struct's name, size and members.

        Frames cannot be read without it. Members whose names clash get distinct ones. Raise
        ValueError or struct.error if it is malformed.
        """
        name, position = _read_string(payload, 0)
        [size] = _SIZE.unpack_from(payload, position)
        position += _SIZE.size
        members, names = [], _MemberNames()
        while position < len(payload):
            member_name, position = _read_string(payload, position)
            form, kind, offset, width = _MEMBER.unpack_from(payload, position)
            position += _MEMBER.size
            # Bytes that the game did not describe, such as padding, are named by their offset.
            is_undescribed = form == Form.undescribed
            if kind >= len(_CODES) or (is_undescribed and not 1 <= width <= _MOST_UNDESCRIBED):
                raise ValueError(f"the member {member_name} has an unknown kind")
            path = names.claim(f"{UNDESCRIBED}{offset}" if is_undescribed else member_name)
            members.append(RecordedMember(path, Form(form), _CODES[kind], offset, width))
        # A blob, state kept as plain bytes, must be its type's only member.
        if len(members) > 1 and any(member.form == Form.blob for member in members):
            raise ValueError("a blob has members")
        return TypeRecord(name, size, members)


class SumsRecord(NamedTuple):
    """SUMS: the checksums of every member at up to 64 moments in a row, which is called a block."""

    serial: int  # of its first moment
    least_id: int  # of any entity in these moments
    greatest_id: int
    ticks: tuple[int, ...]  # one for each moment
    table: SumsTable
    checkpoints: bytes  # each moment's name, ended by a zero byte

    @staticmethod
    def read(payload: bytes) -> "SumsRecord":
        """Decode a recording's SUMS chunk: checksums of game state at up to 64 points in time.

        Each point, or moment, has a tick and a name (its checkpoint). Comparing two peers'
        checksums shows where they desynced. They stay bytes until they are asked for. Raise
        ValueError or struct.error if it is malformed.
        """
        serial, moments, columns, least_id, greatest_id = _SUMS_HEAD.unpack_from(payload)
        masks_start = _SUMS_HEAD.size + _TICK.size * moments
        table, table_end = SumsTable.read(payload, masks_start, columns, moments)
        checkpoints = payload[table_end:]
        has_every_name = checkpoints.count(0) == moments and checkpoints.endswith(b"\0")
        if moments > _MOST_MOMENTS or not has_every_name:
            raise ValueError("its sizes do not add up")
        ticks = struct.unpack_from(f"<{moments}q", payload, _SUMS_HEAD.size)
        return SumsRecord(serial, least_id, greatest_id, ticks, table, checkpoints)


class FrameRecord(NamedTuple):
    """FRAM: the head of a whole frame. The frame's values follow it, and stay in the file."""

    serial: int  # of its moment
    compression: int
    unpacked_size: int

    @staticmethod
    def read(payload: bytes) -> "FrameRecord":
        """Decode the header of a recording's FRAM chunk, which holds all the values of one frame.

        The start of `payload`, the chunk's content, is enough. So a file is indexed without its
        values.
        """
        return FrameRecord(*FRAME_HEAD.unpack_from(payload))


class NoteRecord(NamedTuple):
    """NOTE: what the game said about a tick, such as that a player joined."""

    tick: int
    text: str

    @staticmethod
    def read(payload: bytes) -> "NoteRecord":
        """Decode the content of a recording's NOTE chunk: a tick, and the game's remark about it.

        Reports show these near a desync. The text may have been cut within a character.
        """
        [tick] = _TICK.unpack_from(payload)
        return NoteRecord(tick, payload[_TICK.size :].decode(errors="replace"))


class LossReason(IntEnum):
    """Why a recorder could not keep something. The numbers are those in the file."""

    slow_worker = 0
    sums_not_written = 1
    frames_not_written = 2
    over_budget = 3
    interrupted = 4


class LossRecord(NamedTuple):
    """LOST: a range of ticks of which the recorder could not keep everything.

    The first and the last may have lost only some of their checkpoints.
    """

    reason: LossReason
    first: int
    last: int

    @staticmethod
    def read(payload: bytes) -> "LossRecord":
        """Decode the content of a recording's LOST chunk: which ticks the recorder lost, and why.

        The user is warned of them. The lower tick comes first, whatever the order in the file.
        """
        reason, first, last = _LOSS.unpack(payload)
        return LossRecord(LossReason(reason), min(first, last), max(first, last))

    @property
    def takes_sums(self) -> bool:
        """Return whether the recorder lost these ticks' checksums too, and not just their values.

        If so, the ticks are missing or incomplete. Otherwise they can still be compared by
        checksum.
        """
        return self.reason not in (LossReason.frames_not_written, LossReason.over_budget)


class StopRecord(NamedTuple):
    """STOP: the end of a flush or of the file. A file that ends without one is cut off."""

    @staticmethod
    def read(_payload: bytes) -> "StopRecord":
        """Return the marker for the STOP chunk, which a file that is not cut off ends in.

        The chunk is empty. `_payload` is taken only because every kind of chunk is read alike.
        """
        return StopRecord()


class UnknownRecord(NamedTuple):
    """A sound record of a kind that only a later recorder writes. It is skipped."""

    tag: bytes


Record = (
    TypeRecord | SumsRecord | FrameRecord | NoteRecord | LossRecord | StopRecord | UnknownRecord
)


class Reader(NamedTuple):
    """How to read one kind of record."""

    read: Callable[[bytes], Record]
    needs: int | None = None  # how many bytes from the start of the payload, or None for all


READERS = {
    b"TYPE": Reader(TypeRecord.read),
    b"SUMS": Reader(SumsRecord.read),
    b"FRAM": Reader(FrameRecord.read, needs=FRAME_HEAD.size),
    b"NOTE": Reader(NoteRecord.read),
    b"LOST": Reader(LossRecord.read),
    b"STOP": Reader(StopRecord.read),
}


def reader_for(tag: bytes) -> Reader:
    """Return how to decode the chunks of a recording that have this four-letter tag, such as SUMS.

    An unknown tag gets a reader that skips the chunk, so that files of later recorders still open.
    """
    return READERS.get(tag) or Reader(lambda _payload: UnknownRecord(tag), needs=0)


def _read_string(payload: bytes, position: int) -> tuple[str, int]:
    """Return the string at `position` in a recording's chunk, and the position after it.

    Names of types and members are stored so: a 32-bit size, and then that many bytes of UTF-8.
    """
    [size] = _SIZE.unpack_from(payload, position)
    start = position + _SIZE.size
    return payload[start : start + size].decode(errors="backslashreplace"), start + size


class _MemberNames:
    """The names that one type's members have taken, so that none can hide another."""

    def __init__(self) -> None:
        """Begin to track the names that one recorded type's members take, so that none clash.

        `_structType` is taken from the start, since a snapshot gives each struct's type under that
        name. `_leaves` are the names of plain members, and `_structs` those of nested structs.
        """
        self._leaves: set[tuple[str, ...]] = {(fold(STRUCT_TYPE),)}
        self._structs: set[tuple[str, ...]] = set()

    def claim(self, dotted_name: str) -> tuple[str, ...]:
        """Reserve a recorded member's name, numbered if taken, and return it split at its dots.

        Otherwise one member would hide another when a frame is shown as a snapshot. After a member
        `Pose`, neither `pose` nor `Pose.X` is free. They become `pose_2` and `Pose_X_3`.
        """
        names = tuple(dotted_name.split(".", _DEEPEST))
        while True:
            leaf = tuple(map(fold, names))
            structs = {leaf[:end] for end in range(1, len(leaf))}
            is_taken = leaf in self._leaves or leaf in self._structs
            if not is_taken and self._leaves.isdisjoint(structs):
                self._leaves.add(leaf)
                self._structs.update(structs)
                return names
            names = (f"{'_'.join(names)}_{len(self._leaves)}",)
