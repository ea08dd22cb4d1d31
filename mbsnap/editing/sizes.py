"""Corrects the size fields of tagged binary that measure edited bytes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from mbsnap.editing.edits import Planned
from mbsnap.editing.splice import Ranked
from mbsnap.formats.patch import ListEdit, StructEdit
from mbsnap.formats.tagged.cursor import INT32
from mbsnap.formats.tagged.editor import size_fields
from mbsnap.values.model import Value


def with_sizes(
    patches: list[Ranked], planned: list[Planned], ancestors: Iterable[Value]
) -> list[Ranked]:
    # What a list gains at its end lies past its own tag's bytes, so it counts at the list's start.
    lists = {
        (one.value.end, one.value.end - one.value.start): one.value
        for one in planned
        if isinstance(one.change, ListEdit) and one.change.inserts
    }
    changes, appended = [], Counter[tuple[int, int]]()
    for start, end, size, _, new in patches:
        if lists and (items := lists.get((start, size))):
            changes.append((items.start, len(new)))
            # A legacy array's inner tag measures the items alone.
            appended[items.start + getattr(items.codec, "items_at", 0), start] += len(new)
        else:
            changes.append((start, len(new) - end + start))
    changes.sort()
    places = [start for start, _ in changes]
    growth = [0, *accumulate(change for _, change in changes)]
    fields = {field for value in ancestors for field in size_fields(value)}
    for one in planned:
        fields.update(_own_fields(one))
    for at, start, end in fields:
        grown = growth[bisect_left(places, end)] - growth[bisect_left(places, start)]
        if grown := grown + (appended[start, end] if appended else 0):
            patches.append((at, at + INT32.size, 0, 0, INT32.pack(end - start + grown)))
    return sorted(patches)


def _own_fields(planned: Planned) -> Iterator[tuple[int, int, int]]:
    """An instanced struct has a size; its members' change only with a new name or type path."""
    value, change, table = planned
    if not isinstance(change, StructEdit):
        return
    is_renamed = change.renames or change.type_paths
    fields = size_fields(value) if is_renamed or value.codec.struct_type else []
    for field in fields if is_renamed else fields[:1]:
        yield from zip(*map(table.rows.offsets, field), strict=True) if table else [field]
