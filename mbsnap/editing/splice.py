"""Puts edits into a document's own bytes. What is not edited is never encoded again."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import accumulate, chain, repeat
from operator import itemgetter
from typing import cast

from mbsnap.editing.edits import Edits, Planned
from mbsnap.errors import MbsnapError
from mbsnap.formats.document import gather
from mbsnap.formats.patch import Editor, Patch
from mbsnap.values.batches import Table
from mbsnap.values.model import Scalar, Struct

# Of two at one place, the inner goes first: in MessagePack a struct can end just where its parent
# gains a member.
Ranked = tuple[int, int, int, int, bytes]  # start, end, the size of the edited value, sequence, new


def splice(edits: Edits) -> bytes:
    """The whole file with the edits made, wrapped as it was."""
    document = edits.document
    editor = cast(Editor, import_module(f"mbsnap.formats.{document.format}.editor"))
    try:
        patches: Iterable[Ranked] = _in_order(edits, editor)
        if document.format == "tagged":
            patches = _with_sizes(list(patches), edits)
        payload = gather(_pieces(document.source.data, patches))
        for wrapper in reversed(document.wrappers):
            payload = wrapper.wrap(payload)
    except MbsnapError as error:
        raise MbsnapError(error.cause, document.file) from None
    return payload


def _in_order(edits: Edits, editor: Editor) -> Iterator[Ranked]:
    """Edits whose values interleave are sorted together, so that few patches are held at once."""
    pending: list[Ranked] = []
    reach = 0
    for start, end, planned in sorted(
        ((*one.extent, one) for one in edits.planned), key=itemgetter(0)
    ):
        if start >= reach:
            yield from sorted(pending)
            pending.clear()
        reach, patches = max(reach, end), _ranked(planned, editor)
        pending += _in_each_row(patches, planned.table) if planned.table else patches
    yield from sorted(pending)


def _ranked(planned: Planned, editor: Editor) -> list[Ranked]:
    value, change, _ = planned
    patches: Iterable[Patch]
    if isinstance(change, str):
        patches = [editor.string(cast(Scalar, value), change)]
    else:
        patches = editor.patches(cast(Struct, value), change)
    size = value.end - value.start
    return [(start, end, size, at, new) for at, (start, end, new) in enumerate(patches)]


def _in_each_row(patches: list[Ranked], table: Table) -> Iterator[Ranked]:
    offsets = {at: table.rows.offsets(at) for patch in patches for at in patch[:2]}
    columns = (
        zip(offsets[start], offsets[end], *map(repeat, rest), strict=False)
        for start, end, *rest in patches
    )
    return chain.from_iterable(columns)


def _with_sizes(patches: list[Ranked], edits: Edits) -> list[Ranked]:
    """The patches, and a correction for each size field that measures any of them."""
    from mbsnap.formats.tagged.cursor import INT32
    from mbsnap.formats.tagged.editor import size_fields

    patches = list(_without_overlaps(patches))
    starts = [patch[0] for patch in patches]
    growth = [0, *accumulate(len(new) - (end - start) for start, end, _, _, new in patches)]
    fields = {field for value in edits.ancestors() for field in size_fields(value)}
    for value, change, table in edits.planned:
        # Its own members' sizes change only with a new name or type, or for an instanced struct.
        if not isinstance(change, str) and (
            change.renames or change.type_paths or value.codec.struct_type
        ):
            structs = table or [value]
            fields.update(field for struct in structs for field in size_fields(struct))
    for at, start, end in fields:
        if grown := growth[bisect_left(starts, end)] - growth[bisect_left(starts, start)]:
            patches.append((at, at + INT32.size, 0, 0, INT32.pack(end - start + grown)))
    return sorted(patches)


def _without_overlaps(patches: Iterable[Ranked]) -> Iterator[Ranked]:
    """Without those that lie inside a member that is removed."""
    at = 0
    for patch in patches:
        if patch[0] >= at:
            at = patch[1]
            yield patch


def _pieces(data: bytes, patches: Iterable[Ranked]) -> Iterator[bytes | memoryview]:
    view, at = memoryview(data), 0
    for start, end, _, _, new in patches:
        if start >= at:
            yield view[at:start]
            yield new
            at = end
    yield view[at:]
