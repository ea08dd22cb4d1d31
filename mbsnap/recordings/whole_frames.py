"""Turns a frame that a recording holds whole into MessagePack, which every command reads."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

from msgpack import Packer, packb

from mbsnap.errors import MbsnapError
from mbsnap.files import too_large
from mbsnap.formats.detect import read_document
from mbsnap.formats.document import ReadOptions
from mbsnap.formats.writers import Target
from mbsnap.recordings.columns import numbers_in, read_rows
from mbsnap.recordings.layouts import ENTITIES, FRAGMENTS, Form, Layout, Member
from mbsnap.recordings.recording import Recording
from mbsnap.values.canonical import canonical_batch
from mbsnap.values.declared import OPEN, Definitions
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.steps import ENTITY_ID, NO_ID

Cells = Iterable[bytes]  # one for each row
Tree = dict[str, "Tree | Cells"]
Wanted = Callable[[Layout, Member | None], bool]  # with None, the type itself
_MARKERS = dict(zip("bBhHiIqQfd", b"\xd0\xcc\xd1\xcd\xd2\xce\xd3\xcf\xca\xcb", strict=True))


def as_msgpack(
    recording: Recording, moment: int, schema: Definitions, wanted: Wanted = lambda *_: True
) -> bytes:
    """Return a whole frame as MessagePack, with the entities in the order of their ids.

    Nothing says which rows of a repeated id belong together, so they are all one entity's. Each
    row with the id -1 is an entity by itself.
    """
    types = read_rows(recording, moment)
    if sum(len(one.ids) * _size_of_names(one.layout) for one in types) > recording.limit:
        raise MbsnapError(too_large(recording.limit), recording.file)
    fragments: dict[int, list[bytes]] = {}  # by id
    loose, blobs = list[bytes](), dict[str, bytes]()
    for layout, ids, columns in sorted(types, key=lambda one: one[0].name):
        if layout.is_blob:
            assert not isinstance(columns[0], bytes)
            parts = [_blob(one, schema) for one in columns[0] if wanted(layout, None)]
            blobs |= {layout.name: _list(parts) if parts[1:] else parts[0]} if parts else {}
            continue
        rows = _rows(layout, columns, wanted) if wanted(layout, None) else repeat(b"")
        for id_, row in sorted(zip(ids, rows, strict=False)):
            holder = loose if id_ == NO_ID else fragments.setdefault(id_, [])
            if row:
                holder.append(row)
    entities = sorted(fragments.items())
    entities += ((NO_ID, [row]) for row in loose)
    head, middle = b"\x82" + packb(ENTITY_ID) + b"\xd2", packb(FRAGMENTS)
    records = [head + id_.to_bytes(4, signed=True) + middle + _list(rows) for id_, rows in entities]
    members = {ENTITIES: _list(records)} | blobs
    parts = [part for name, data in members.items() for part in (packb(name), data)]
    return b"".join([Packer().pack_map_header(len(members)), *parts])


def _size_of_names(layout: Layout) -> int:
    return len(layout.name) + sum(len(name) for one in layout.members for name in one.names)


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
    return map(struct.Struct(f">B{code}").pack, repeat(_MARKERS[code]), numbers_in(data, code))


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
