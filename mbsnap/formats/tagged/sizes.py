"""Corrects the size fields of tagged binary that measure edited bytes."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain
from operator import itemgetter
from typing import NamedTuple

from mbsnap.formats.patch import Ancestors, ListEdit, Planned, RankedPatch, StructEdit
from mbsnap.formats.tagged.containers import Array
from mbsnap.formats.tagged.cursor import INT32
from mbsnap.formats.tagged.located_tags import SizeField, size_fields
from mbsnap.values.batches import Offsets
from mbsnap.values.model import Struct
from mbsnap.values.templates import shifted

# With edits in more than one row of this many, it is quicker to list the fields of every row.
_FEW_ROWS = 8


class _Growth(NamedTuple):
    """The bytes that a set of patches adds to a file, as running totals along the file."""

    places: list[int]  # at which each patch counts, in order
    totals: list[int]  # of the growth before each of those, and then of all of it
    # Bytes that a list gains at its end, by the range of its items. A legacy array's inner tag
    # measures just that range, which leaves out the place where they count.
    appended: Counter[tuple[int, int]]


def with_sizes(
    patches: Iterable[RankedPatch], planned: list[Planned], ancestors: Callable[[], list[Ancestors]]
) -> list[RankedPatch]:
    """Return an edit's byte `patches` in order, with one more for each size field they make wrong.

    Unreal records each member's size, so an edit changes the sizes of all that holds it. A patch is
    new bytes for a range of the file. `planned` lists the edited values with the change to each,
    and `ancestors()` the containers around them. Only their size fields are looked at.
    """
    patches = list(patches)
    # `totals` has the bytes gained before each offset in `places`. `appended` has those that a list
    # gains at its very end, by the range of its items.
    places, totals, appended = _growth_of(patches, planned)
    fields = chain(*map(_fields_of_ancestors, ancestors()), *map(_fields_of_edited, planned))
    size_patches = {}  # by their place, since a field may be listed twice
    # Each size field lies at `at`, and measures the bytes from `start` to `end`.
    for at, start, end in fields:
        first = bisect_left(places, start)
        growth = totals[bisect_left(places, end, first)] - totals[first]
        if appended:
            growth += appended[start, end]
        if growth:
            size_patches[at] = at, at + INT32.size, 0, 0, INT32.pack(end - start + growth)
    return sorted([*patches, *size_patches.values()])


def _growth_of(patches: list[RankedPatch], planned: list[Planned]) -> _Growth:
    """Return running totals of the bytes that an edit's sorted `patches` add to the file.

    They tell how much to correct each size field by. A patch's growth is booked at the offset where
    the patch starts. But an appended item starts just past the bytes that its list's size measures,
    so its growth is booked at the list's start. `planned`, the changes to values, shows which lists
    grow.

    The result has those offsets and the total before each. It also has the number of bytes appended
    to each list, keyed by the start and end of the list's items.
    """
    # A patch is (start, end, the size of the edited value, a sequence number, new bytes).
    places = list(map(itemgetter(0), patches))
    changes = [len(new) - (end - start) for start, end, _, _, new in patches]
    appended = Counter[tuple[int, int]]()
    growing_lists = {  # by their end and their size, which a patch that appends to one has too
        (value.end, value.end - value.start): value
        for value, change, _, _ in planned
        if isinstance(change, ListEdit) and change.inserts
    }
    if growing_lists:
        for index, (start, _, edited_size, _, new) in enumerate(patches):
            if items := growing_lists.get((start, edited_size)):
                places[index] = items.start
                items_at = items.codec.items_at if isinstance(items.codec, Array) else INT32.size
                appended[items.start + items_at, items.end] += len(new)
        changes = [change for _, change in sorted(zip(places, changes, strict=True))]
        places.sort()
    return _Growth(places, [0, *accumulate(changes)], appended)


def _fields_of_ancestors(ancestors: Ancestors) -> Iterable[SizeField]:
    """Return the size fields of the members that hold edited values, to be corrected.

    A size field is the count of bytes that a binary file stores before a value. Each result is a
    field's offset, and the start and end of what it measures. `ancestors` has a `batch`, many
    structs of one shape, and says which of them (`rows`) and which of their members (`positions`)
    hold edits.
    """
    batch, rows = ancestors.batch, ancestors.rows
    sample = batch.sample
    if not isinstance(sample, Struct):
        return ()
    names = {name for position, name in enumerate(sample.names) if position in ancestors.positions}
    # With many edits, it is quicker to locate the fields in one struct, `sample`, and map their
    # offsets to all the others, than to parse each edited struct.
    if len(rows) * _FEW_ROWS > len(batch) and (offsets := batch.offsets):
        return _in_each_row(size_fields(sample, names), offsets)
    return (field for row in rows for field in size_fields(batch[row], names))


def _fields_of_edited(planned: Planned) -> Iterable[SizeField]:
    """Return the recorded sizes inside the edited structs, which may need correcting.

    `planned` has a struct and its change, and any `batch` of same-shaped structs that get it too.
    Each size field comes as its offset, and the start and end of the bytes that it measures. An
    FInstancedStruct has one for its content. A member's field is included if the edit renames the
    member or a type, since an array from before Unreal 5.4 repeats those names inside itself.
    """
    value, change, batch, offsets = planned
    if not (isinstance(change, StructEdit) and isinstance(value, Struct)):
        return ()
    fields = size_fields(value, value.names if change.type_paths else change.renames)
    return _in_each_row(fields, offsets) if batch else fields


def _in_each_row(fields: list[SizeField], offsets: Offsets) -> Iterator[SizeField]:
    """Yield the size fields of many same-shaped structs, from the `fields` of one parsed sample.

    An edit can then correct them all without parsing the rest. `offsets` says where a byte of the
    sample lies in each. A field is its offset, and the start and end of what it measures.
    """
    for at, start, end in fields:
        # What is measured may be empty in the sample, where its start then looks like its end.
        places = offsets(at)
        yield from zip(places, shifted(places, start - at), offsets(end), strict=True)
