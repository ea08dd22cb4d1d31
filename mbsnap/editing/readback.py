"""Proves that edited bytes read back as the old values with just the planned edits."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, islice, repeat
from operator import lt
from typing import cast

from mbsnap import shortcuts
from mbsnap.editing.edits import Edits
from mbsnap.editing.expected import Expected, Positions
from mbsnap.formats.editor import editor_of
from mbsnap.formats.embedded import body_of, read_as
from mbsnap.formats.patch import Change, Replacement
from mbsnap.values.batches import MIN_ROWS, Batch, batches_of
from mbsnap.values.model import Column, List, Raw, Scalar, Source, Struct, Value

_KEYED = ("MapProperty", "SetProperty")
_PROBES = 64  # the first values of a column, which tell whether edits are common in it


class ReadBack:
    """For the file's own bytes, or those of one byte array."""

    def __init__(
        self,
        edits: Edits,
        source: Source,
        holds: Callable[[Source, Value, Value], bool],
        holders: dict[Source, list[Source]],
    ) -> None:
        self.edits, self.source, self.expected = (
            edits,
            source,
            Expected(partial(holds, source), editor_of(source)),
        )
        self.holds = holds
        self.bodies = {one.held_in.start: one for one in holders[source] if one.held_in}
        self.planned, self.holders = edits.planned[source], holders
        # Where each edited value starts, and which edit it gets. A byte array gets none.
        count, others = len(self.planned) + 1, [*self.bodies, len(source.data)]
        coded = [start * count + at for at, one in enumerate(self.planned) for start in one.starts]
        coded += ((start + 1) * count - 1 for start in others)
        coded.sort()
        self.marks = array("q", [one // count for one in coded])
        self.edit_at = array("i", [one % count for one in coded])
        singles = (one.starts for one in self.planned if one.batch is None)
        self.singles = sorted(chain(others, *singles))
        self._maps: dict[int, Value] | None = None

    def matches(self, new: Value) -> bool:
        old = self.source.root
        assert old
        if old.codec.data[old.end :] != new.codec.data[new.end :]:
            return False
        return self.values_match(old, new)

    def change_of(self, value: Value) -> Change | None:
        at = bisect_left(self.marks, value.start)
        while value.end and self.marks[at] == value.start and self.edit_at[at] < len(self.planned):
            planned, at = self.planned[self.edit_at[at]], at + 1
            # A value may start where its first part does.
            if planned.value.end == value.end or (planned.batch is not None and value.columns):
                return planned.change
        return None

    def values_match(self, old: Value, new: Value) -> bool:
        if body := self.bodies.get(old.start) if old.end else None:
            return ReadBack(self.edits, body, self.holds, self.holders).matches(body_of(new))
        if isinstance(old, List) and isinstance(new, Scalar) and new.value == b"":
            new = List.of([])  # a legacy array of enums, once it is empty, looks like one of bytes
        if old.codec.guessed:
            old, new = self.as_declared(old, new)
        if isinstance(change := self.change_of(old), Replacement):
            return self.expected.holds(new, change.value)
        if isinstance(old, Scalar) and isinstance(new, Scalar):
            return repr(old.value) == repr(new.value)
        if isinstance(old, Raw):
            return isinstance(new, Raw) and old.data == new.data
        positions = self.expected.positions(old, new, change)
        if positions is None or not self.expected.are_inserted(change, [old.start], [new]):
            return False
        return all(
            self.columns_match(a, b, positions)
            for a, b in zip(old.columns, new.columns, strict=True)
        )

    def declared_maps(self) -> dict[int, Value]:
        if self._maps is None:
            ancestors = self.edits.ancestors()[self.source]
            holders = (batch[row] for batch, rows, _ in ancestors for row in rows)
            changed = *holders, *(one.value for one in self.planned)
            self._maps = {one.start: one for one in changed if one.codec.type.name in _KEYED}
        return self._maps

    def as_declared(self, old: Value, new: Value) -> tuple[Value, Value]:
        """Legacy maps that were read with a schema's types must be read so again."""
        if not (declared := self.declared_maps().get(old.start)):
            return old, new
        return read_as(old, declared.codec.type) or old, read_as(new, declared.codec.type) or new

    def columns_match(self, old: Column, new: Column, positions: Positions) -> bool:
        unproved = self.unproved(old, new) if isinstance(positions, range) else range(len(old))
        pairs = [(i, j) for i in unproved if (j := positions[i]) is not None]
        # Equal bytes need no opening, but where an edit was planned.
        partners = dict(old.differing(new, pairs))
        if len(partners) < len(pairs):
            bounds = ([side[i] for i, _ in pairs] for side in (old.starts, old.ends))
            partners.update(compress(pairs, _holding(self.marks, *bounds)))
        return all(self.values_match(old[i], new[j]) for i, j in partners.items())

    def unproved(self, old: Column, new: Column) -> Sequence[int]:
        """Where edits are common, the new values are sorted just as any later walk needs them."""
        is_long = shortcuts.enabled and MIN_ROWS <= len(old) <= len(self.marks) * MIN_ROWS
        if not (is_long and any(islice(_holding(self.marks, old.starts, old.ends), _PROBES))):
            return range(len(old))
        news = {indexes[0]: (indexes, batch) for indexes, batch in batches_of(new)}
        rest: list[int] = []
        for indexes, batch in batches_of(old):
            theirs = news.get(indexes[0])
            is_paired = theirs and list(theirs[0]) == list(indexes)
            rest += () if theirs and is_paired and self.batches_match(batch, theirs[1]) else indexes
        return rest

    def batches_match(self, old: Batch, new: Batch) -> bool:
        """Row for row. False also when only each value by itself can tell."""
        if old.is_uniform or new.is_uniform:
            return old.is_uniform and new.is_uniform and self.uniform_match(old, new)
        sample, starts = old.sample, old.starts()
        if not sample.columns or sample.codec.guessed or not self.bodies.keys().isdisjoint(starts):
            return False
        by_change: dict[Change | None, list[int]] = defaultdict(list)
        for row, change in enumerate(map(self.change_of, old)):
            by_change[change].append(row)
        found = [
            self.expected.positions(old[row], new[row], change)
            for change, rows in by_change.items()
            for row in (rows if self.source.has_inner_tags else rows[:1])
        ]
        if (positions := found[0]) is None or found.count(positions) < len(found):
            return False
        if isinstance(sample, Struct):
            parts = [
                (old.member(i), new.member(j)) for i, j in enumerate(positions) if j is not None
            ]
        elif list(by_change) == [None] and old.lengths() == new.lengths():
            parts = list(zip(old.parts, new.parts, strict=True))
        else:
            return False
        return all(
            self.expected.are_inserted(
                change, [starts[row] for row in rows], [new[row] for row in rows]
            )
            for change, rows in by_change.items()
            if change
        ) and all(
            self.columns_match(cast(Column, a.column), cast(Column, b.column), range(len(a.owners)))
            for a, b in parts
        )

    def uniform_match(self, old: Batch, new: Batch) -> bool:
        """Whether every row has had the edit that was planned for the batch, and no other."""
        assert old.offsets
        last, spans = old[-1], map(old.offsets, (old.sample.start, old.sample.end))
        return not any(_holding(self.singles, *spans)) and self.below_match(old, new, last)

    def below_match(self, old: Batch, new: Batch, row: Value) -> bool:
        ours, theirs = old.sample, new.sample
        if isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            return old.has_scalars_of(new)
        if not ours.columns:
            return isinstance(ours, Raw) and isinstance(theirs, Raw) and ours.data == theirs.data
        change = self.change_of(row) if isinstance(ours, Struct) else None
        positions = self.expected.positions(ours, theirs, change)
        if positions is None or not self.expected.are_in_uniform(change, old, new):
            return False
        return all(
            self.below_match(
                below := old.below(i, side),
                new.below(j, side),
                row.columns[side][i] if below.sample.columns else row,
            )
            for side in range(len(ours.columns))
            for i, j in enumerate(positions)
            if j is not None
        )


def _holding(marks: Sequence[int], starts: Iterable[int], ends: Iterable[int]) -> Iterator[bool]:
    """Whether each range holds a mark. The last mark is the end of the data."""
    return map(lt, map(marks.__getitem__, map(bisect_left, repeat(marks), starts)), ends)
