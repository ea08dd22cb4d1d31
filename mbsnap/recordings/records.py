"""A class for each kind of record in a recording.

To add a kind, write a class with a `read`, add it to `Record` and `READERS`, and give it a case in
`Recording._take`. Each `read` takes a record's payload, whose checksum is right, and raises
ValueError or struct.error if that makes no sense.
"""

import struct
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from mbsnap.recordings.layouts import COUNT, KINDS, Form, RecordedMember
from mbsnap.recordings.sums import SumsTable
from mbsnap.values.names import STRUCT_TYPE, UNDESCRIBED, fold

_SIZE = struct.Struct("<I")
_MEMBER = struct.Struct("<BBII")  # after its name: form, kind, offset, size
_SUMS_HEAD = struct.Struct("<QIIii")  # serial, moments, columns, least id, greatest id
_UNCHANGED = struct.Struct("<Q")  # follows that head since version 2: a bit for each moment
FRAME_HEAD = struct.Struct("<QBI")  # serial, compression, unpacked size
_TICK = struct.Struct("<q")
_LOSS = struct.Struct("<Bqq")  # reason, first tick, last tick
_LOCAL = struct.Struct("<QIIQ")  # next serial, type, member, mask
_INPUT_HEAD = struct.Struct("<Qqi")  # next serial, tick, player
_SERIAL_AND_TICK = struct.Struct("<Qq")
_MISMATCH_HEAD = struct.Struct("<Bq?i")  # check, tick, whether it has an id, id

ALL_BITS = (1 << 64) - 1
_WHOLE_TYPE = 0xFFFFFFFF  # in place of a member's index
_SUMS_ONLY = 6  # the form of undescribed bytes that whole frames leave out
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
            has_values = form != _SUMS_ONLY
            form = Form(form) if has_values else Form.undescribed
            # Bytes that the game did not describe, such as padding, are named by their offset.
            is_undescribed = form == Form.undescribed
            if kind >= len(_CODES) or (is_undescribed and not 1 <= width <= _MOST_UNDESCRIBED):
                raise ValueError(f"the member {member_name} has an unknown kind")
            path = names.claim(f"{UNDESCRIBED}{offset}" if is_undescribed else member_name)
            members.append(
                RecordedMember(path, form, _CODES[kind], offset, width, has_values, member_name)
            )
        # A blob, state kept as plain bytes, must be its type's only member.
        if len(members) > 1 and any(member.form == Form.blob for member in members):
            raise ValueError("a blob has members")
        return TypeRecord(name, size, _in_their_containers(members))


def _in_their_containers(members: list[RecordedMember]) -> list[RecordedMember]:
    """Return a type's members, each of which now says in which containers it lies.

    A container is known by its count, a list such as `SpawnFx._Num`. Raise ValueError if one has a
    member that cannot hold a value for each item.
    """
    counts = (member for member in members if member.label == "list of int32")
    containers = {count.names[:-1] for count in counts if count.names[-1] == COUNT}
    placed = []
    for member in members:
        depths = range(1, len(member.names))
        around = tuple(depth for depth in depths if member.names[:depth] in containers)
        if around and member.form not in (Form.list, Form.text):
            raise ValueError(f"the member {member.given_name} is no list, but lies in a container")
        placed.append(member._replace(containers=around))
    return placed


class SumsRecord(NamedTuple):
    """SUMS: the checksums of every member at up to 64 moments in a row, which is called a block."""

    serial: int  # of its first moment
    least_id: int  # of any entity in these moments
    greatest_id: int
    ticks: tuple[int, ...]  # one for each moment
    table: SumsTable
    checkpoints: bytes  # each moment's name, ended by a zero byte
    unchanged: int  # a bit for each moment that must equal the one before it

    @staticmethod
    def read(payload: bytes, version: int) -> "SumsRecord":
        """Decode a recording's SUMS chunk: checksums of game state at up to 64 points in time.

        Each point, or moment, has a tick and a name (its checkpoint). Comparing two peers'
        checksums shows where they desynced. They stay bytes until they are asked for. `version`
        is that of the file's format. Raise ValueError or struct.error if it is malformed.
        """
        serial, moments, columns, least_id, greatest_id = _SUMS_HEAD.unpack_from(payload)
        ticks_start, unchanged = _SUMS_HEAD.size, 0
        if version > 1:
            [unchanged] = _UNCHANGED.unpack_from(payload, ticks_start)
            ticks_start += _UNCHANGED.size
        masks_start = ticks_start + _TICK.size * moments
        table, table_end = SumsTable.read(payload, masks_start, columns, moments)
        checkpoints = payload[table_end:]
        has_every_name = checkpoints.count(0) == moments and checkpoints.endswith(b"\0")
        if moments > _MOST_MOMENTS or not has_every_name:
            raise ValueError("its sizes do not add up")
        ticks = struct.unpack_from(f"<{moments}q", payload, ticks_start)
        return SumsRecord(serial, least_id, greatest_id, ticks, table, checkpoints, unchanged)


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
    small_records_dropped = 5  # notes, inputs and facts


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
        """Return whether the recorder lost these ticks' checksums, and not just values or notes.

        If so, the ticks are missing or incomplete. Otherwise they can still be compared by
        checksum.
        """
        return self.reason in (
            LossReason.slow_worker,
            LossReason.sums_not_written,
            LossReason.interrupted,
        )


class LocalRecord(NamedTuple):
    """LOCL: a type, a member or some of its bits, in which healthy peers may differ."""

    next_serial: int  # of the first moment for which it holds in the game
    type_index: int  # among the file's TYPE records
    member_index: int | None  # among that type's members, or None for the whole type
    mask: int  # of the local bits, or ALL_BITS

    @staticmethod
    def read(payload: bytes) -> "LocalRecord":
        """Decode the content of a recording's LOCL chunk: what a call of `SetLocal` named."""
        next_serial, type_index, member_index, mask = _LOCAL.unpack(payload)
        member = None if member_index == _WHOLE_TYPE else member_index
        return LocalRecord(next_serial, type_index, member, mask)

    @property
    def is_of_some_bits(self) -> bool:
        """Return whether only some bits of a member are local. The rest then get their own sums."""
        return self.mask != ALL_BITS


class FactRecord(NamedTuple):
    """FACT: what the game said about the whole match, such as its build."""

    name: str
    value: str

    @staticmethod
    def read(payload: bytes) -> "FactRecord":
        """Decode the content of a recording's FACT chunk: a name and a value."""
        name, position = _read_string(payload, 0)
        value, _end = _read_string(payload, position)
        return FactRecord(name, value)


class InputRecord(NamedTuple):
    """INPT: a player's command, as the game executed it."""

    next_serial: int  # of the moment that was recorded after it
    tick: int
    player: int
    text: str

    @staticmethod
    def read(payload: bytes) -> "InputRecord":
        """Decode the content of a recording's INPT chunk: when a command ran, whose, and its text.

        A byte that is not UTF-8 becomes an escape, so that unlike commands stay unlike.
        """
        next_serial, tick, player = _INPUT_HEAD.unpack_from(payload)
        text = payload[_INPUT_HEAD.size :].decode(errors="backslashreplace")
        return InputRecord(next_serial, tick, player, text)


class ResyncRecord(NamedTuple):
    """SYNC: the game's state was replaced by the server's."""

    next_serial: int  # of the moment that was recorded after it
    tick: int

    @staticmethod
    def read(payload: bytes) -> "ResyncRecord":
        """Decode the content of a recording's SYNC chunk: when the game called `Resync`."""
        return ResyncRecord(*_SERIAL_AND_TICK.unpack(payload))


class RewindRecord(NamedTuple):
    """RWND: the game restored its own snapshot of a tick's end."""

    next_serial: int  # of the moment that was recorded after it
    tick: int

    @staticmethod
    def read(payload: bytes) -> "RewindRecord":
        """Decode the content of a recording's RWND chunk: when the game called `Rewind`."""
        return RewindRecord(*_SERIAL_AND_TICK.unpack(payload))


class GameCheck(IntEnum):
    """A comparison that the recorder makes as the game runs. The numbers are those in the file."""

    checksum = 0  # `Check`, with another peer's checksum
    expect = 1  # with the recording that `Expect` names
    changed_between_ticks = 2
    restore_differs = 3


class MismatchRecord(NamedTuple):
    """MISM: a difference that the recorder found as the game ran, and told `OnMismatch` of."""

    check: GameCheck
    tick: int
    checkpoint: str  # empty for the tick's end
    member: str  # such as "Vitals.Health", or empty
    entity: int | None

    @staticmethod
    def read(payload: bytes) -> "MismatchRecord":
        """Decode the content of a recording's MISM chunk: which check failed, and where."""
        check, tick, has_id, entity = _MISMATCH_HEAD.unpack_from(payload)
        checkpoint, position = _read_string(payload, _MISMATCH_HEAD.size)
        member, _end = _read_string(payload, position)
        return MismatchRecord(
            GameCheck(check), tick, checkpoint, member, entity if has_id else None
        )


class FailureRecord(NamedTuple):
    """FAIL: why the recorder could not do what the game asked, such as read the `Expect` file."""

    tick: int
    text: str

    @staticmethod
    def read(payload: bytes) -> "FailureRecord":
        """Decode the content of a recording's FAIL chunk: a tick, and the recorder's reason."""
        [tick] = _TICK.unpack_from(payload)
        return FailureRecord(tick, payload[_TICK.size :].decode(errors="replace"))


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
    TypeRecord
    | SumsRecord
    | FrameRecord
    | NoteRecord
    | LossRecord
    | LocalRecord
    | FactRecord
    | InputRecord
    | ResyncRecord
    | RewindRecord
    | MismatchRecord
    | FailureRecord
    | StopRecord
    | UnknownRecord
)


class Reader(NamedTuple):
    """How to read one kind of record."""

    read: Callable[[bytes], Record]
    needs: int | None = None  # how many bytes from the start of the payload, or None for all


_VERSION_1 = {
    b"TYPE": Reader(TypeRecord.read),
    b"SUMS": Reader(partial(SumsRecord.read, version=1)),
    b"FRAM": Reader(FrameRecord.read, needs=FRAME_HEAD.size),
    b"NOTE": Reader(NoteRecord.read),
    b"LOST": Reader(LossRecord.read),
    b"STOP": Reader(StopRecord.read),
}
_VERSION_2 = _VERSION_1 | {
    b"SUMS": Reader(partial(SumsRecord.read, version=2)),
    b"LOCL": Reader(LocalRecord.read),
    b"FACT": Reader(FactRecord.read),
    b"INPT": Reader(InputRecord.read),
    b"SYNC": Reader(ResyncRecord.read),
    b"RWND": Reader(RewindRecord.read),
    b"MISM": Reader(MismatchRecord.read),
    b"FAIL": Reader(FailureRecord.read),
}
READERS = {1: _VERSION_1, 2: _VERSION_2}  # by the version of the file's format, and then by tag


def reader_for(tag: bytes, version: int) -> Reader:
    """Return how to decode the chunks of a recording that have this four-letter tag, such as SUMS.

    `version` is that of the file's format. An unknown tag gets a reader that skips the chunk, so
    that files of later recorders still open.
    """
    return READERS[version].get(tag) or Reader(lambda _payload: UnknownRecord(tag), needs=0)


def _read_string(payload: bytes, position: int) -> tuple[str, int]:
    """Return the string at `position` in a recording's chunk, and the position after it.

    Names of types and members are stored so: a 32-bit size, and then that many bytes of UTF-8.
    """
    [size] = _SIZE.unpack_from(payload, position)
    start = position + _SIZE.size
    if start + size > len(payload):
        raise ValueError("a string runs past its end")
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
