"""Writes edits as MessagePack."""

from collections.abc import Callable, Iterator
from itertools import chain

import msgpack

from mbsnap.formats.editor import Editor
from mbsnap.formats.msgpack.layout import header
from mbsnap.formats.msgpack.reader import MsgpackSource
from mbsnap.formats.msgpack.writer import dumps
from mbsnap.formats.patch import ListEdit, Patch, Replacement, StructEdit
from mbsnap.values.canonical import plain_leaf
from mbsnap.values.model import List, Map, Scalar, Source, Struct, Value

_PACKER = msgpack.Packer()


def replaced(old: Value, new: Replacement) -> bytes:
    value = new.value
    if isinstance(old, List) and isinstance(value, Scalar) and isinstance(value.value, bytes):
        return dumps(list(value.value))  # a byte array stays a list of numbers
    return _packed(value, old.codec.source)


def struct_patches(struct: Struct, edit: StructEdit) -> Iterator[Patch]:
    growth = len(edit.inserts) - len(edit.removals)
    yield _header(struct, growth, _PACKER.pack_map_header)
    ends: dict[str | None, int] = {None: (at := header(struct.codec.data, struct.start)[1])}
    for name, start, end in zip(
        struct.names, struct.values.starts, struct.values.ends, strict=True
    ):
        if name in edit.renames:
            yield Patch(at, start, dumps(edit.renames[name]))
        elif name in edit.removals:
            yield Patch(at, end, b"")
        ends[name] = at = end
    for name, value, after, _ in edit.inserts:
        yield Patch(ends[after], ends[after], dumps(name) + _packed(value, struct.codec.source))


def list_patches(items: Value, edit: ListEdit) -> Iterator[Patch]:
    pack = _PACKER.pack_map_header if isinstance(items, Map) else _PACKER.pack_array_header
    yield _header(items, len(edit.inserts) - len(edit.removals), pack)
    starts = [*items.columns[0].starts, items.end]
    yield from (Patch(starts[at], starts[at + 1], b"") for at in edit.removals)
    for at, value in edit.inserts:
        yield Patch(starts[at], starts[at], _packed(value, items.codec.source))


def _header(container: Value, growth: int, shortest: Callable[[int], bytes]) -> Patch:
    """A writer that chose a wider header than it needed keeps that width."""
    data, start = container.codec.data, container.start
    count, first = header(data, start)
    width = first - start - 1
    if data[start:first] != shortest(count) and count + growth < 256**width:
        return Patch(start + 1, first, (count + growth).to_bytes(width))
    return Patch(start, first, shortest(count + growth))


def _packed(value: Value, source: Source) -> bytes:
    """What the file holds already keeps its own bytes."""
    assert isinstance(source, MsgpackSource)
    if value.end and value.codec.source is source:
        return source.data[value.start : value.end]
    if not value.columns:
        return dumps(plain_leaf(value), source.has_float32)
    size = len(value.columns[0])
    if isinstance(value, List):
        return bytes(_PACKER.pack_array_header(size)) + b"".join(
            _packed(one, source) for one in value.items
        )
    keys = map(Scalar, value.names) if isinstance(value, Struct) else value.columns[0]
    parts = chain.from_iterable(zip(keys, value.columns[-1], strict=True))
    return bytes(_PACKER.pack_map_header(size)) + b"".join(_packed(one, source) for one in parts)


class MsgpackEditor(Editor):
    struct_patches = staticmethod(struct_patches)
    list_patches = staticmethod(list_patches)
    replaced = staticmethod(replaced)


EDITOR = MsgpackEditor()
