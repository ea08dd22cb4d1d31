"""Writes MessagePack: whole values, and edits."""

from collections.abc import Iterator
from typing import Any

import msgpack

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document, Layout
from mbsnap.formats.edits import ObjectEdit
from mbsnap.formats.table import Patch
from mbsnap.formats.values import Single

_PACKER = msgpack.Packer(unicode_errors="surrogatepass")
_NARROW = msgpack.Packer(use_single_float=True)
_COUNT_BYTES = {0xDE: 2, 0xDF: 4}


def dumps(value: Any, singles: bool = True) -> bytes:
    """With `singles`, a 32-bit float keeps its width."""
    packer, narrow = _PACKER, _NARROW if singles else _PACKER
    output = bytearray()

    def write(item: Any) -> None:
        if isinstance(item, dict):
            output.extend(packer.pack_map_header(len(item)))
            for key, member in item.items():
                output.extend(packer.pack(key))
                write(member)
        elif isinstance(item, list):
            output.extend(packer.pack_array_header(len(item)))
            for member in item:
                write(member)
        else:
            try:
                output.extend((narrow if type(item) is Single else packer).pack(item))
            except OverflowError:
                raise MbsnapError(f"MessagePack cannot hold the integer {item}") from None

    write(value)
    return bytes(output)


def string(text: str) -> bytes:
    return bytes(_PACKER.pack(text))


def patches(document: Document, layout: Layout, edit: ObjectEdit) -> Iterator[Patch]:
    lead = document.source[layout.start]
    width = _COUNT_BYTES.get(lead, 0)
    count = len(layout.members) + len(edit.inserts) - len(edit.removals)
    if width and count < 256**width:
        header = bytes([lead]) + count.to_bytes(width)
    else:
        header = _PACKER.pack_map_header(count)
    first = layout.start + 1 + width
    yield Patch(layout.start, first, header)
    ends: dict[str | None, int] = {None: first}
    for span in layout.members:
        ends[span.key] = span.end
        if span.key in edit.renames:
            yield Patch(span.start, span.key_end, string(edit.renames[span.key]))
        elif span.key in edit.removals:
            yield Patch(span.start, span.end, b"")
    for name, value, _, after in edit.inserts:
        yield Patch(ends[after], ends[after], string(name) + dumps(value, singles=document.style))
