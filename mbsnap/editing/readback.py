"""Proves that edited bytes read back as the old values with just the planned edits."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mbsnap.editing.edits import Edits
from mbsnap.editing.expected import Expected, Holds, Positions
from mbsnap.formats.patch import Change, Replacement, StructEdit
from mbsnap.schema.embedded import decode
from mbsnap.values.batches import MIN_ROWS, Batch, Part, Table, batches_of
from mbsnap.values.declared import OPEN
from mbsnap.values.model import Column, List, Pair, Raw, Scalar, Source, Struct, Value

_KEYED = ("MapProperty", "SetProperty")


class ReadBack:
    """For the file's own bytes, or those of one byte array."""

    def __init__(
        self, edits: Edits, source: Source, holds: Holds, holders: dict[Source, list[Source]]
    ) -> None:
        self.edits, self.source, self.expected = edits, source, Expected(holds)
        self.bodies = {one.held_in.start: one for one in holders[source] if one.held_in}
        self.planned, self.holders = edits.planned[source], holders
        # Each edited value's start, times `count`, plus which of the planned edits it gets.
        self.count = count = len(self.planned) + 1
        marks = [start * count + at for at, one in enumerate(self.planned) for start in one.starts]
        self.marks = sorted([*marks, *((start + 1) * count - 1 for start in self.bodies)])
        self.singles = sorted(
            [*(one.value.start for one in self.planned if not one.table), *self.bodies]
        )
        self._maps: dict[int, Value] | None = None

    def matches(self, new: Value) -> bool:
        old = self.source.root
        assert old
        has_trailer = self.source.format == "tagged"
        if has_trailer and old.codec.data[old.end :] != new.codec.data[new.end :]:
            return False
        return self.values_match(old, new)

    def change_of(self, value: Value) -> Change | None:
        at = bisect_left(self.marks, value.start * self.count)
        while value.end and at < len(self.marks) and self.marks[at] // self.count == value.start:
            index, at = self.marks[at] % self.count, at + 1
            planned = self.planned[index] if index < len(self.planned) else None
            # A value may start where its first part does.
            if planned and (planned.value.end == value.end or (planned.table and value.columns)):
                return planned.change
        return None

    def values_match(self, old: Value, new: Value) -> bool:
        if body := self.bodies.get(old.start) if old.end else None:
            return ReadBack(self.edits, body, self.expected.holds, self.holders).matches(
                decode(new, OPEN)
            )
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
        pairs = [(i, j) for i, j in enumerate(positions) if j is not None]
        return all(
            self.columns_match(a, b, pairs) for a, b in zip(old.columns, new.columns, strict=True)
        )

    def declared_maps(self) -> dict[int, Value]:
        if self._maps is None:
            changed = *self.edits.ancestors()[self.source], *(one.value for one in self.planned)
            self._maps = {one.start: one for one in changed if one.codec.type.name in _KEYED}
        return self._maps

    def as_declared(self, old: Value, new: Value) -> tuple[Value, Value]:
        """Legacy maps that were read with a schema's types must be read so again."""
        from mbsnap.formats.tagged.reader import read_as

        if not (declared := self.declared_maps().get(old.start)):
            return old, new
        return read_as(old, declared.codec.type) or old, read_as(new, declared.codec.type) or new

    def to_open(self, old: Column, new: Column, pairs: Sequence[Pair]) -> dict[int, int]:
        """Equal bytes need no opening, but where an edit was planned."""
        partners, marks, count = dict(old.differing(new, pairs)), self.marks, self.count
        for i, j in pairs if len(partners) < len(pairs) else ():
            at = bisect_left(marks, old.starts[i] * count)
            if at < len(marks) and marks[at] < old.ends[i] * count:
                partners[i] = j
        return partners

    def columns_match(self, old: Column, new: Column, pairs: Sequence[Pair]) -> bool:
        partners = self.to_open(old, new, pairs)
        for indexes, batch in batches_of(old) if len(partners) >= MIN_ROWS else ():
            rows = [row for row, index in enumerate(indexes) if index in partners]
            positions = [partners[indexes[row]] for row in rows]
            if isinstance(batch, Table) and len(rows) == len(batch):
                [(_, table), *others] = batches_of(new.take(positions))
                is_done = (
                    not others and isinstance(table, Table) and self.tables_match(batch, table)
                )
            elif isinstance(batch, Table) or not batch.sample.columns or batch.sample.codec.guessed:
                is_done = False
            else:
                is_done = self.batch_matches(batch, rows, map(new.__getitem__, positions))
            for row in rows if is_done else ():
                del partners[indexes[row]]
        return all(self.values_match(old[i], new[j]) for i, j in partners.items())

    def batch_matches(self, old: Batch, rows: list[int], values: Iterable[Value]) -> bool:
        """Containers that were opened, a column of their parts at a time."""
        news: dict[int, tuple[Value, Positions]] = {}
        by_change: dict[StructEdit, list[int]] = defaultdict(list)
        for row, new in zip(rows, values, strict=True):
            change = self.change_of(value := old[row])
            positions = self.expected.positions(value, new, change)
            if positions is None or value.start in self.bodies:
                return False
            if isinstance(change, StructEdit):
                by_change[change].append(row)
            elif not self.expected.are_inserted(change, [value.start], [new]):
                return False
            news[row] = new, positions
        return all(
            self.expected.are_inserted(
                change, [old[row].start for row in some], [news[row][0] for row in some]
            )
            for change, some in by_change.items()
        ) and all(self.part_matches(part, news) for part in old.parts)

    def part_matches(self, part: Part, news: dict[int, tuple[Value, Positions]]) -> bool:
        assert isinstance(part.column, Column)
        side, owners = 0 if part.is_key else -1, part.owners
        if isinstance(part.positions, range):  # the items of one list
            if owners[0] not in news:
                return True
            new, positions = news[owners[0]]
            pairs = [(i, j) for i, j in enumerate(positions) if j is not None]
            return self.columns_match(part.column, new.columns[side], pairs)
        columns = {row: (new.columns[side], positions) for row, (new, positions) in news.items()}
        olds = [part.positions] * len(owners) if isinstance(part.positions, int) else part.positions
        found = [
            (index, known[0], at)
            for index, (owner, position) in enumerate(zip(owners, olds, strict=True))
            if (known := columns.get(owner)) and (at := known[1][position]) is not None
        ]
        joined = Column(
            [column.codecs[at] for _, column, at in found],
            [column.starts[at] for _, column, at in found],
            [column.ends[at] for _, column, at in found],
        )
        return self.columns_match(part.column, joined, [(one[0], j) for j, one in enumerate(found)])

    def tables_match(self, old: Table, new: Table) -> bool:
        """Whether every row has had the edit that was planned for the table, and no other."""
        starts, sample, singles = old.rows.starts, old.sample, self.singles
        if self.source.rows_have_one_size:
            spans = [(start, start + sample.end - sample.start) for start in starts if singles]
        else:
            spans = [(starts[0], old[-1].end)]
        has_singles = any(bisect_left(singles, a) < bisect_left(singles, b) for a, b in spans)
        return not has_singles and self.below_match(old, new)

    def below_match(self, old: Table, new: Table) -> bool:
        ours, theirs = old.sample, new.sample
        if isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            return old.rows.packed(ours) == new.rows.packed(theirs)
        if not ours.columns:
            return isinstance(ours, Raw) and isinstance(theirs, Raw) and ours.data == theirs.data
        change = self.change_of(old[0]) if isinstance(ours, Struct) else None
        positions = self.expected.positions(ours, theirs, change)
        if positions is None or not self.expected.are_in_table(change, old, new):
            return False
        return all(
            self.below_match(old.below(i, side), new.below(j, side))
            for side in range(len(ours.columns))
            for i, j in enumerate(positions)
            if j is not None
        )
