"""Puts edits into a document's own bytes. What is not edited is never encoded again."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, repeat
from operator import itemgetter
from typing import cast

from mbsnap.editing.edits import Edits
from mbsnap.errors import MbsnapError
from mbsnap.formats.document import gather
from mbsnap.formats.editor import Editor, editor_of
from mbsnap.formats.patch import ListEdit, Patch, Planned, Ranked, Replacement, StructEdit
from mbsnap.values.model import Scalar, Source, Struct

_WHOLE = -1  # the sequence of a patch that replaces a value


def splice(edits: Edits) -> bytes:
    """The whole file with the edits made, wrapped as it was."""
    document, bodies = edits.document, edits.bodies()
    ancestors = cache(edits.ancestors)

    def spliced(source: Source) -> bytes:
        planned = list(edits.planned[source])
        for body in bodies[source]:
            old = body.held_in
            assert old
            new = Replacement(Scalar(spliced(body)), old.codec, old.start, old.end)
            planned.append(Planned(old, new))
        editor = editor_of(source)
        patches = editor.with_sizes(
            _without_overlaps(_in_order(planned, editor)), planned, lambda: ancestors()[source]
        )
        return gather(_pieces(source.data, patches))

    try:
        return document.wrapped(spliced(document.source))
    except MbsnapError as error:
        raise MbsnapError(error.cause, document.file, error.place) from None


def _in_order(planned: list[Planned], editor: Editor) -> Iterator[Ranked]:
    """Edits whose values interleave are sorted together, so that few patches are held at once."""
    pending: list[Ranked] = []
    reach = 0
    for start, end, one in sorted(((*one.extent, one) for one in planned), key=itemgetter(0)):
        if start >= reach:
            yield from sorted(pending)
            pending.clear()
        reach = max(reach, end)
        pending += _ranked(one, editor)
    yield from sorted(pending)


def _ranked(planned: Planned, editor: Editor) -> Iterable[Ranked]:
    value, change, batch, offsets = planned
    if isinstance(change, StructEdit):
        patches = list(editor.struct_patches(cast(Struct, value), change))
    elif isinstance(change, ListEdit):
        patches = list(editor.list_patches(value, change))
    else:
        new = editor.replaced(value, change)
        return [(change.start, change.end, value.end - value.start, _WHOLE, new)]
    size = value.end - value.start
    if batch is None:
        return [
            (
                one.start,
                one.end,
                size,
                at,
                next(_filled(one, [value.start])) if one.varying else one.new,
            )
            for at, one in enumerate(patches)
        ]
    places = {at: offsets(at) for at in {at for patch in patches for at in patch[:2]}}
    return chain.from_iterable(
        zip(
            places[one.start],
            places[one.end],
            repeat(size),
            repeat(at),
            _filled(one, planned.starts) if one.varying else repeat(one.new),
        )
        for at, one in enumerate(patches)
    )


def _filled(patch: Patch, starts: Iterable[int]) -> Iterator[bytes]:
    """The patch of each struct, with that struct's own number for the placeholder."""
    assert patch.varying and isinstance(patch.varying.value, int | float)
    pack, numbers = patch.varying.pack, patch.varying.numbers
    before, _, after = patch.new.rpartition(pack(patch.varying.value))
    return (before + pack(numbers[start]) + after for start in starts)


def _without_overlaps(patches: Iterable[Ranked]) -> Iterator[Ranked]:
    """Without those that lie inside a part that is removed."""
    at, sequence = 0, 0
    for patch in patches:
        if patch[0] >= at:
            _, at, _, sequence, _ = patch
            yield patch
        elif sequence == _WHOLE:
            raise MbsnapError(
                "two changes meet in a value that is written whole; make one at a time"
            )


def _pieces(data: bytes, patches: Iterable[Ranked]) -> Iterator[bytes | memoryview]:
    view, at = memoryview(data), 0
    for start, end, _, _, new in patches:
        yield view[at:start]
        yield new
        at = end
    yield view[at:]
