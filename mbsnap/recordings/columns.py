"""Reads a whole frame as the recorder stores it: each type's ids, and a column for each member."""

import struct
from array import array
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from io import SEEK_CUR, BytesIO
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import BinaryIO, Literal, NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.recordings.layouts import (
    ANY_AGENT,
    ANY_TASK,
    TASK_OF_AGENT,
    Layout,
    RecordedMember,
    path_key,
)
from mbsnap.recordings.recording import RecordedMoment
from mbsnap.recordings.records import FRAME_HEAD, FrameRecord

_UNCOMPRESSED, _LZ4_BLOCK = 0, 1  # any other compression says what it is in its first bytes
_AGENTS_KEY = path_key(ANY_AGENT)
_NUMBER = 4  # bytes in an id, a count or a size
# The code of an unsigned integer in the array and struct modules, by its size.
_UNSIGNED: dict[int, Literal["B", "H", "I", "Q"]] = {1: "B", 2: "H", 4: "I", 8: "Q"}


class MemberColumn(NamedTuple):
    """One member's value in each row of its type."""

    member: RecordedMember
    data: bytes | list[bytes]  # all the values together, or each row's if they vary in size

    def cells(self) -> Sequence[int] | Sequence[bytes]:
        """Return this struct member's recorded value for each entity, as an integer or bytes.

        Two are equal just when the recorded bytes are, so peers' differences show without decoding.
        """
        if isinstance(self.data, list):
            return self.data
        width = self.member.width or 1
        if width in _UNSIGNED:
            return array(_UNSIGNED[width], self.data)
        return [self.data[start : start + width] for start in range(0, len(self.data), width)]

    def only(self, rows: Sequence[int]) -> "MemberColumn":
        """Return a copy of this struct member's recorded values with just the positions `rows`.

        There is a value for each entity with the struct, so this cuts a frame down to the entities
        that are wanted.
        """
        if isinstance(self.data, list):
            return self._replace(data=list(map(self.data.__getitem__, rows)))
        return self._replace(data=_values_in(self.data, self.member.width or 1, rows))


class TypeRows(NamedTuple):
    """One type in a whole frame. It has a row for each fragment, in no particular order."""

    layout: Layout
    ids: "array[int]"  # of each row's entity
    columns: dict[str, MemberColumn]  # by the member's key, for those that were asked for

    def only(self, rows: Sequence[int]) -> "TypeRows":
        """Return this struct type's table of entity ids and values, with just the positions `rows`.

        That lets a few entities of a large frame be converted or compared without the rest.
        """
        columns = {key: column.only(rows) for key, column in self.columns.items()}
        return TypeRows(
            self.layout, array("i", _values_in(self.ids.tobytes(), _NUMBER, rows)), columns
        )


class WholeFrame(NamedTuple):
    """A whole frame, or a part of one."""

    types: dict[str, TypeRows]  # by key
    # The ids of the types that are left out, whose entities exist all the same. Types that are on
    # the same entities have one entry.
    other_ids: list[Sequence[int]]


def read_frame(
    recorded: RecordedMoment, wanted: Container[str] | None = None, local: Container[str] = ()
) -> WholeFrame:
    """Read the entity ids and member values that a recording holds for one point in a tick.

    `recorded` is the recording and that point, which must have a whole frame: values, and not just
    checksums. Raise MbsnapError if it is damaged. To save time, `wanted` has the keys (lower-case
    paths) of the only types and members to read, or is None for all. A member is read only if its
    type is wanted too. `local` has the keys of unwanted types that make no entity exist, since
    each peer may have its own.
    """
    types, other_ids = {}, {}
    with _frame_reader(recorded) as reader:
        for layout in recorded.recording.layouts:
            if reader.is_at_end:  # this type was added later
                break
            ids = reader.take(_NUMBER * int.from_bytes(reader.take(_NUMBER), "little"))
            count = len(ids) // _NUMBER
            # Agents are shown inside their tasks, so they need the ids of those.
            if (
                wanted is None
                or layout.key in wanted
                or (layout.path == ANY_TASK and _AGENTS_KEY in wanted)
            ):
                columns = _read_columns(reader, layout, count, wanted)
                types[layout.key] = TypeRows(layout, array("i", ids), columns)
                continue
            # Skip an unwanted type's values, but keep its ids, as those entities still exist.
            # Blobs and tasks are state outside entities, and so have none to keep.
            _read_columns(reader, layout, count, wanted=())
            if layout.is_of_entities and layout.key not in local:
                other_ids[ids] = array("i", ids)
        if not reader.is_at_end:
            raise ValueError("it has more types than were described")
    return WholeFrame(types, list(other_ids.values()))


class _FrameReader:
    """Goes forwards through a frame's bytes, and raises ValueError rather than pass its end."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        """Prepare to read a recorded frame's values, the next `size` bytes of a stream."""
        self._stream, self._left = stream, size

    @property
    def is_at_end(self) -> bool:
        """Return whether all of a recorded frame's bytes are read.

        A frame stores one struct type's values after another, and this tells when to stop.
        """
        return not self._left

    def take(self, size: int) -> bytes:
        """Return the frame's next `size` bytes, or raise ValueError if it is cut short."""
        data = self._stream.read(min(size, self._left))
        if len(data) < size:
            raise ValueError("it ends too soon")
        self._left -= size
        return data

    def skip(self, size: int) -> None:
        """Pass over the frame's next `size` bytes, so that unwanted values need not be read.

        Raise ValueError if it has fewer, which means that it is damaged.
        """
        if size > self._left:
            raise ValueError("it ends too soon")
        self._stream.seek(size, SEEK_CUR)
        self._left -= size


@contextmanager
def _frame_reader(recorded: RecordedMoment) -> Iterator[_FrameReader]:
    """Give a `with` block a reader of the values that a recording holds for one point in a tick.

    They are decompressed if need be, within the size limit. A ValueError in the block becomes an
    MbsnapError that tells the user where the recording is damaged.

    `recorded` is the recording and that point, which must have values, and not just checksums.
    """
    recording = recorded.recording
    frame = recording.whole_frames[recorded.moment]
    size = frame.head.unpacked_size
    if size > recording.limit:
        raise MbsnapError(too_large(recording.limit), recording.file, f"byte {frame.place.start}")
    try:
        with recording.record_file.payload_stream(frame.place) as stream:
            stream.seek(FRAME_HEAD.size, SEEK_CUR)
            stored_size = frame.place.size - FRAME_HEAD.size
            if frame.head.compression != _UNCOMPRESSED:
                data = _decompressed(stream.read(stored_size), frame.head)
                stream, stored_size = BytesIO(data), len(data)
            if stored_size != size:
                raise ValueError("it does not unpack; check the recorder's compressor")
            yield _FrameReader(stream, size)
    except ValueError as error:
        raise recording.record_file.damaged(frame.place.start, str(error)) from None


def _decompressed(data: bytes, head: FrameRecord) -> bytes:
    """Return a recorded frame's values, unpacked from `data`, or empty bytes if that fails.

    `head` is the frame's header, which gives the compression and the unpacked size. The caller
    reports a result of any other size as damage.
    """
    from lz4 import block  # which a recording without compression need not wait for

    from mbsnap.formats import streams

    try:
        if head.compression == _LZ4_BLOCK:
            return bytes(block.decompress(data, uncompressed_size=head.unpacked_size))
        return streams.read(data, head.unpacked_size)[0] if streams.MAGIC.match(data) else b""
    except (block.LZ4BlockError, MbsnapError):
        return b""


def _read_columns(
    reader: _FrameReader, layout: Layout, count: int, wanted: Container[str] | None
) -> dict[str, MemberColumn]:
    """Read one struct type's values from a recorded frame, and return them member by member.

    `layout` describes the type, and the frame has `count` structs of it. The result is by member
    key, a lower-case path. Members whose keys are not `wanted` are skipped to save time; None wants
    all. The reader ends up at the next type either way.
    """
    is_any_wanted = wanted is None or any(map(wanted.__contains__, layout.member_keys))
    is_any_wanted = is_any_wanted or layout.path == ANY_AGENT
    if not is_any_wanted and layout.row_size is not None:  # as for most types, so in one step
        reader.skip(count * layout.row_size)
        return {}
    columns = {}
    for key, member in layout.stored_members.items():
        width = member.width
        # Lists and texts have no fixed width, so their sizes are stored before them.
        sizes = [] if width else array("I", reader.take(_NUMBER * count))
        total = count * width if width else sum(sizes)
        if wanted is not None and not _is_needed(key, layout, wanted):
            reader.skip(total)
            continue
        data = reader.take(total)
        columns[key] = MemberColumn(member, data if width else _split(data, sizes))
    return columns


def _is_needed(key: str, layout: Layout, wanted: Container[str]) -> bool:
    """Return whether to read the member of `layout` with this key, given the keys that are wanted.

    A container is read whole, since its items need their count and may pair by any member. And an
    agent cannot be shown without its task's id.
    """
    member = layout.stored_members[key]
    if member.containers:
        outermost = member.names[: member.containers[0]]
        return any(
            other_key in wanted and other.names[: len(outermost)] == outermost
            for other_key, other in layout.stored_members.items()
        )
    return key in wanted or (layout.path == ANY_AGENT and member.names == (TASK_OF_AGENT,))


def _split(data: bytes, sizes: Sequence[int]) -> list[bytes]:
    """Return some bytes cut into pieces of these sizes.

    A recording stores a member's lists or texts end to end, and this parts them again.
    """
    return [data[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def _values_in(data: bytes, width: int, rows: Sequence[int]) -> bytes:
    """Return the values at the positions `rows` in `data`, a packed array of `width`-byte values.

    They come packed in the same way. This cuts a recorded member down to some of its entities.
    """
    if isinstance(rows, range) and rows.step == 1:
        return data[rows.start * width : rows.stop * width]
    if width in _UNSIGNED and len(rows) > 1:  # several times as quick as slicing out each value
        code = _UNSIGNED[width]
        return struct.pack(f"{len(rows)}{code}", *itemgetter(*rows)(memoryview(data).cast(code)))
    return b"".join([data[row * width : (row + 1) * width] for row in rows])
