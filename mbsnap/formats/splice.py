"""Puts edits into a document's own bytes. What is not edited is never encoded again."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import accumulate
from typing import Any

from mbsnap.formats.document import Document, gather
from mbsnap.formats.edits import Edits
from mbsnap.formats.table import Patch, Table
from mbsnap.formats.tagged import writer as tagged_writer
from mbsnap.formats.tagged.cursor import INT32

_WRITERS = {"json": "json.writer", "msgpack": "msgpack.writer", "tagged": "tagged.writer"}


@dataclass
class _Rows:
    """A table's new source. It is built only as it is written out, so one is held at a time."""

    table: Table
    patches: list[Patch]

    def __len__(self) -> int:
        growth = sum(len(new) - (end - start) for start, end, new in self.patches)
        return self.table.bounds[-1] - self.table.bounds[0] + growth * len(self.table)


def splice(document: Document, edits: Edits) -> bytes:
    """The whole file with the edits made, wrapped as it was."""
    pieces = _pieces(document.source, _patches(document, edits))
    payload: Any = pieces if document.format == "json" else gather(pieces)
    for wrapper in reversed(document.wrappers):
        payload = wrapper.wrap(payload)
    return bytes(payload)


def _patches(document: Document, edits: Edits) -> list[Patch]:
    spans = document.spans
    assert spans, "the document was read without spans"
    writer = import_module(f"{__package__}.{_WRITERS[document.format]}")
    patches = [
        Patch(spans.layouts[key].start, spans.layouts[key].end, writer.string(text))
        for key, text in edits.strings.items()
    ]
    # Inner objects first: in MessagePack one can end just where its parent gains a member.
    for key in sorted(edits.objects, key=lambda key: -spans.layouts[key].start):
        patches += writer.patches(document, spans.layouts[key], edits.objects[key])
    patches += tagged_writer.type_patches(document, edits.type_paths)
    patches = _without_overlaps(patches)
    starts, sizes = [patch.start for patch in patches], sorted(spans.sizes)
    merged: list[Patch] = []
    inner_sizes, done = set(), 0
    for table in spans.tables:
        start, end = table.bounds[0], table.bounds[1]
        first, last = bisect_left(starts, start), bisect_right(starts, end)
        if first < last:
            row = patches[first:last]
            inside = sizes[bisect_left(sizes, (start,)) : bisect_left(sizes, (end,))]
            inner_sizes.update(inside)
            rows = _Rows(table, _with_sizes(row, inside))
            merged += *patches[done:first], Patch(start, table.bounds[-1], rows)
            done = last
    outer = (size for size in sizes if size not in inner_sizes)
    return _with_sizes([*merged, *patches[done:]], outer)


def _without_overlaps(patches: list[Patch]) -> list[Patch]:
    """In order, and without those that lie inside a member that is removed."""
    result: list[Patch] = []
    for patch in sorted(patches, key=lambda patch: patch[:2]):
        if not result or patch.start >= result[-1].end:
            result.append(patch)
    return result


def _with_sizes(patches: list[Patch], sizes: Iterable[tuple[int, int, int]]) -> list[Patch]:
    """The sorted patches, and a correction for each size field that measures any of them."""
    starts = [patch.start for patch in patches]
    growth = [0, *accumulate(len(new) - (end - start) for start, end, new in patches)]
    corrections = [
        Patch(at, at + 4, INT32.pack(end - start + grown))
        for at, start, end in sizes
        if (grown := growth[bisect_left(starts, end)] - growth[bisect_left(starts, start)])
    ]
    return sorted(patches + corrections, key=lambda patch: patch[:2])


def _pieces(source: Any, patches: list[Patch]) -> Iterator[Any]:
    view, at = source if isinstance(source, str) else memoryview(source), 0
    for start, end, new in patches:
        yield view[at:start]
        yield new.table.patched(new.patches) if isinstance(new, _Rows) else new
        at = end
    yield view[at:]
