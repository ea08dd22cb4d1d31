"""Writes edits as MessagePack."""

from collections.abc import Iterator

import msgpack

from mbsnap.formats.msgpack.layout import header
from mbsnap.formats.msgpack.reader import MsgpackSource
from mbsnap.formats.msgpack.writer import dumps
from mbsnap.formats.patch import Patch, StructEdit
from mbsnap.values.canonical import plain
from mbsnap.values.model import Scalar, Struct


def string(old: Scalar, text: str) -> Patch:
    return Patch(old.start, old.end, dumps(text))


def patches(struct: Struct, edit: StructEdit) -> Iterator[Patch]:
    source = struct.codec.source
    assert isinstance(source, MsgpackSource)
    count, at = header(source.data, struct.start)
    count, width = count + len(edit.inserts) - len(edit.removals), at - struct.start - 1
    if width and count < 256**width:
        yield Patch(struct.start + 1, at, count.to_bytes(width))
    else:
        yield Patch(struct.start, at, msgpack.Packer().pack_map_header(count))
    ends: dict[str | None, int] = {None: at}
    for name, start, end in zip(
        struct.names, struct.values.starts, struct.values.ends, strict=True
    ):
        if name in edit.renames:
            yield Patch(at, start, dumps(edit.renames[name]))
        elif name in edit.removals:
            yield Patch(at, end, b"")
        ends[name] = at = end
    for name, value, after in edit.inserts:
        yield Patch(ends[after], ends[after], dumps(name) + dumps(plain(value), source.has_float32))
