"""Corrects the size fields of tagged binary that measure edited bytes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain
from operator import itemgetter

from mbsnap.formats.patch import Ancestors, ListEdit, Planned, Ranked, StructEdit
from mbsnap.formats.tagged.cursor import INT32
from mbsnap.formats.tagged.patches import SizeField, size_fields
from mbsnap.values.batches import Offsets
from mbsnap.values.model import Struct
from mbsnap.values.templates import shifted


def with_sizes(
    patches: Iterable[Ranked], planned: list[Planned], ancestors: Callable[[], list[Ancestors]]
) -> list[Ranked]:
    patches = list(patches)
    # What a list gains at its end lies past its own tag's bytes, so it counts at the list's start.
    lists = {
        (one.value.end, one.value.end - one.value.start): one.value
        for one in planned
        if isinstance(one.change, ListEdit) and one.change.inserts
    }
    places = list(map(itemgetter(0), patches))
    changes = [len(new) - end + start for start, end, _, _, new in patches]
    appended = Counter[tuple[int, int]]()
    if lists:
        for at, (start, _, size, _, new) in enumerate(patches):
            if items := lists.get((start, size)):
                places[at] = items.start
                # A legacy array's inner tag measures the items alone.
                appended[items.start + getattr(items.codec, "items_at", INT32.size), start] += len(
                    new
                )
        changes = [change for _, change in sorted(zip(places, changes, strict=True))]
        places.sort()
    growth = [0, *accumulate(changes)]
    sizes = {}
    for at, start, end in chain(*map(_holding_fields, ancestors()), *map(_own_fields, planned)):
        first = bisect_left(places, start)
        grown = growth[bisect_left(places, end, first)] - growth[first]
        if grown := grown + (appended[start, end] if appended else 0):
            sizes[at] = at, at + INT32.size, 0, 0, INT32.pack(end - start + grown)
    return sorted([*patches, *sizes.values()])


def _holding_fields(ancestors: Ancestors) -> Iterable[SizeField]:
    batch, rows, positions = ancestors
    if not isinstance(sample := batch.sample, Struct):
        return ()
    names = {name for at, name in enumerate(sample.names) if at in positions}
    if len(rows) * 8 > len(batch) and (offsets := batch.offsets):
        return _in_each_row(size_fields(sample, names), offsets)
    return (field for row in rows for field in size_fields(batch[row], names))


def _own_fields(planned: Planned) -> Iterable[SizeField]:
    """An instanced struct has a size; its members' change only with a new name or type path."""
    value, change, batch, offsets = planned
    if not (isinstance(change, StructEdit) and isinstance(value, Struct)):
        return ()
    fields = size_fields(value, value.names if change.type_paths else change.renames)
    return _in_each_row(fields, offsets) if batch else fields


def _in_each_row(fields: list[SizeField], offsets: Offsets) -> Iterator[SizeField]:
    for at, start, end in fields:
        # What is measured may be empty in the sample, where its start then looks like its end.
        places = offsets(at)
        yield from zip(places, shifted(places, start - at), offsets(end), strict=True)
