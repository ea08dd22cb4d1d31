"""Turns a frame that a recording holds whole into MessagePack, which every command reads."""

import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat

from msgpack import Packer, packb

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.formats import streams
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.formats.writers import Target
from mbsnap.recordings.layouts import ENTITIES, FRAGMENTS, Form, Layout, Member
from mbsnap.recordings.recording import Held, Recording
from mbsnap.values.canonical import canonical_batch
from mbsnap.values.declared import OPEN, Definitions
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.steps import ENTITY_ID, NO_ID

Cells = Iterable[bytes]  # one for each row
Tree = dict[str, "Tree | Cells"]
Wanted = Callable[[Layout, Member | None], bool]  # with None, the type itself
_MARKERS = dict(zip("bBhHiIqQfd", b"\xd0\xcc\xd1\xcd\xd2\xce\xd3\xcf\xca\xcb", strict=True))
_NONE, _LZ4_BLOCK = 0, 1


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 0

    @property
    def is_done(self) -> bool:
        return self.at == len(self._data)

    def take(self, size: int) -> bytes:
        if (end := self.at + size) > len(self._data):
            raise ValueError("it ends too soon")
        start, self.at = self.at, end
        return self._data[start:end]

    def numbers(self, code: str, count: int) -> tuple[int, ...]:
        return _numbers(self.take(count * struct.calcsize(code)), code)


def as_msgpack(
    recording: Recording, moment: int, schema: Definitions, wanted: Wanted = lambda *_: True
) -> bytes:
    """Entities are in the order of their ids, since that of the rows differs between peers."""
    frame = recording.held[moment]
    fragments: dict[tuple[int, int], list[bytes]] = {}  # by id and occurrence
    loose, blobs, room = list[bytes](), dict[str, bytes](), recording.limit
    try:
        cursor, types = _Cursor(_unpacked(recording, frame)), []
        for layout in recording.layouts:
            if not cursor.is_done:  # or else the type was added later
                ids = cursor.numbers("i", cursor.numbers("I", 1)[0])
                types.append(
                    (layout, ids, [_column(cursor, one, len(ids)) for one in layout.members])
                )
                names = (name for one in layout.members for name in one.names)
                room -= len(ids) * (len(layout.name) + sum(map(len, names)))
        if not cursor.is_done:
            raise ValueError("it has more types than were described")
    except ValueError as error:
        raise recording.damaged(frame.at, str(error)) from None
    if room < 0:
        raise MbsnapError(too_large(recording.limit), recording.file, f"byte {frame.at}")
    for layout, ids, columns in sorted(types, key=lambda one: one[0].name):
        if layout.is_blob:
            assert not isinstance(columns[0], bytes)
            parts = [_blob(one, schema) for one in columns[0] if wanted(layout, None)]
            blobs |= {layout.name: _list(parts) if parts[1:] else parts[0]} if parts else {}
            continue
        rows = _rows(layout, columns, wanted) if wanted(layout, None) else repeat(b"")
        seen = Counter[int]()
        for id_, row in sorted(zip(ids, rows, strict=False)):
            if id_ == NO_ID:  # nothing joins its fragments
                loose += filter(None, [row])
                continue
            seen[id_] += 1
            fragments.setdefault((id_, seen[id_]), []).extend(filter(None, [row]))
    entities = [*((id_, rows) for (id_, _), rows in sorted(fragments.items()))]
    entities += ((NO_ID, [row]) for row in loose)
    head, middle = b"\x82" + packb(ENTITY_ID) + b"\xd2", packb(FRAGMENTS)
    records = [head + id_.to_bytes(4, signed=True) + middle + _list(rows) for id_, rows in entities]
    members = {ENTITIES: _list(records)} | blobs
    parts = [part for name, data in members.items() for part in (packb(name), data)]
    return b"".join([Packer().pack_map_header(len(members)), *parts])


def _unpacked(recording: Recording, frame: Held) -> bytes:
    data = recording.stored(frame)
    if frame.size > recording.limit:
        raise MbsnapError(too_large(recording.limit), recording.file, f"byte {frame.at}")
    if frame.compression != _NONE:
        from lz4 import block

        try:
            if frame.compression == _LZ4_BLOCK:
                data = block.decompress(data, uncompressed_size=frame.size)
            else:
                data = streams.read(data, frame.size)[0] if streams.MAGIC.match(data) else b""
        except (block.LZ4BlockError, MbsnapError):
            data = b""
    if len(data) != frame.size:
        raise ValueError("it does not unpack; check the recorder's compressor")
    return data


def _column(cursor: _Cursor, member: Member, count: int) -> Sequence[bytes] | bytes:
    """All its values together, or each row's where they vary in size."""
    if member.form == Form.undescribed:
        return cursor.take(count * member.size)
    if member.form in (Form.value, Form.handle):
        return cursor.take(count * struct.calcsize(member.code))
    ends = list(accumulate(cursor.numbers("I", count), initial=0))
    data = cursor.take(ends[-1])
    return [data[start:end] for start, end in pairwise(ends)]


def _rows(
    layout: Layout, columns: list[Sequence[bytes] | bytes], wanted: Wanted
) -> Iterator[bytes]:
    tree: Tree = {STRUCT_TYPE: repeat(packb(f"/Script/Recorded.{layout.name}"))}
    for member, column in zip(layout.members, columns, strict=True):
        if wanted(layout, member):
            holder = tree
            for name in member.names[:-1]:
                inner = holder.setdefault(name, {})
                assert isinstance(inner, dict)
                holder = inner
            holder[member.names[-1]] = _cells(member, column)
    return map(b"".join, zip(*_parts(tree), strict=False))


def _parts(tree: Tree) -> Iterator[Cells]:
    yield repeat(Packer().pack_map_header(len(tree)))
    for name, below in tree.items():
        yield repeat(packb(name))
        yield from _parts(below) if isinstance(below, dict) else [below]


def _cells(member: Member, column: Sequence[bytes] | bytes) -> Cells:
    if not isinstance(column, bytes):
        if member.form == Form.list:
            return (_list(list(_packed(one, member.code))) for one in column)
        return (packb(one.decode(errors="backslashreplace")) for one in column)
    if member.form != Form.undescribed:
        return _packed(column, member.code)
    pieces = (column[at : at + member.size] for at in range(0, len(column), member.size))
    return (b"\xce" + one.ljust(4, b"\0")[::-1] for one in pieces)


def _packed(data: bytes, code: str) -> Cells:
    """Each number at its own width, so that all rows of a type have one shape."""
    if code == "?":
        return (b"\xc3" if one else b"\xc2" for one in data)
    return map(struct.Struct(f">B{code}").pack, repeat(_MARKERS[code]), _numbers(data, code))


def _numbers(data: bytes, code: str) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // struct.calcsize(code)}{code}", data)


def _list(items: list[bytes]) -> bytes:
    count = len(items)
    return (bytes([0x90 | count]) if count < 16 else b"\xdd" + count.to_bytes(4)) + b"".join(items)


def _blob(data: bytes, schema: Definitions) -> bytes:
    """Its members, or else its bytes."""
    try:
        document = read_document("", ReadOptions(), data)
        if not any(document.trailer):
            return Target.msgpack.dumps(canonical_batch(document.batch, OPEN, schema)[0])
    except MbsnapError:
        pass
    return bytes(packb(data))
