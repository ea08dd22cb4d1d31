"""Proves that edited bytes read back as the old values with just the planned edits."""

from array import array
from bisect import bisect_left
from collections.abc import Callable
from heapq import merge
from typing import TypeVar

from mbsnap.editing.edits import Edits
from mbsnap.formats.document import Document
from mbsnap.formats.patch import StructEdit
from mbsnap.values.batches import Table, batches_of
from mbsnap.values.model import Column, Raw, Scalar, Struct, Value

T = TypeVar("T")
Holds = Callable[[Value, Value], bool]  # whether a value read back is the one that was inserted
_NO_EDIT = StructEdit()
_KEYED = ("MapProperty", "SetProperty")


class ReadBack:
    def __init__(self, edits: Edits, holds: Holds) -> None:
        self.old, self.holds = edits.document, holds
        self.planned, count = edits.planned, len(edits.planned)
        # Each edited value's start, times `count`, plus which of the planned edits it gets.
        numbered = (
            start * count + at for at, one in enumerate(self.planned) for start in one.starts
        )
        self.marks = array("q", sorted(numbered))
        # Legacy maps that were read with a schema's types must be read so again.
        ancestors = edits.ancestors() if self.old.format == "tagged" else ()
        self.maps = {
            one.start: one.codec.type for one in ancestors if one.codec.type.name in _KEYED
        }

    def matches(self, new: Document) -> bool:
        return self.old.trailer == new.trailer and self.values_match(self.old.value, new.value)

    def values_match(self, old: Value, new: Value) -> bool:
        if old.codec.guessed and old.start in self.maps:
            from mbsnap.formats.tagged.reader import read_as

            old, new = (read_as(one, self.maps[old.start]) or one for one in (old, new))
        if isinstance(old, Struct) and isinstance(new, Struct):
            kept = self.kept(old, new, old)
            if kept is None:
                return False
            return self.items_match(old.values, new.values, kept)
        if isinstance(old, Scalar) and isinstance(new, Scalar):
            return repr(self.change_of(old, str) or old.value) == repr(new.value)
        if isinstance(old, Raw):
            return isinstance(new, Raw) and old.data == new.data
        return type(old) is type(new) and all(map(self.columns_match, old.columns, new.columns))

    def kept(self, old: Struct, new: Struct, original: Value) -> list[tuple[int, int]] | None:
        """The positions of the members that stay, or None if the new struct is not as planned."""
        edit = self.change_of(original, StructEdit) or _NO_EDIT
        added = {insert.name: insert.value for insert in edit.inserts}
        before = [at for at, name in enumerate(old.names) if name not in edit.removals]
        after = [at for at, name in enumerate(new.names) if name not in added]
        names = [edit.renames.get(old.names[at], old.names[at]) for at in before]
        if names != [new.names[at] for at in after]:
            return None
        if all(
            (found := new.get(name)) and self.holds(found, value) for name, value in added.items()
        ):
            return list(zip(before, after, strict=True))
        return None

    def items_match(self, old: Column, new: Column, pairs: list[tuple[int, int]]) -> bool:
        """Equal bytes do, but not where an edit was planned."""
        planned = [(i, j) for i, j in pairs if self.is_edited(old.starts[i], old.ends[i])]
        pairs = list(dict.fromkeys(merge(planned, old.differing(new, pairs))))
        return all(self.values_match(old[i], new[j]) for i, j in pairs)

    def change_of(self, value: Value, kind: type[T]) -> T | None:
        marks = self.marks[self.marks_in(value.start, value.start + 1)] if value.end else ()
        changes = (self.planned[mark % len(self.planned)].change for mark in marks)
        return next((change for change in changes if isinstance(change, kind)), None)

    def marks_in(self, start: int, end: int) -> slice:
        return slice(*(bisect_left(self.marks, at * len(self.planned)) for at in (start, end)))

    def is_edited(self, start: int, end: int) -> bool:
        marks = self.marks_in(start, end)
        return bool(marks.start < marks.stop)

    def columns_match(self, old: Column, new: Column) -> bool:
        if len(old) != len(new):
            return False
        rest = set(range(len(old)))
        news = {rows[0]: (rows, batch) for rows, batch in batches_of(new)}
        for rows, table in batches_of(old):
            new_rows, new_table = news.get(rows[0], ((), None))
            is_pair = isinstance(table, Table) and isinstance(new_table, Table)
            if is_pair and list(rows) == list(new_rows) and self.tables_match(table, new_table):  # type: ignore[arg-type]
                rest.difference_update(rows)
        new.batches = None  # or all of both files would be held
        return self.items_match(old, new, [(at, at) for at in sorted(rest)])

    def tables_match(self, old: Table, new: Table) -> bool:
        """Whether every row has had the edit that was planned for the first."""
        ours, theirs = old.sample, new.sample
        if isinstance(ours, Scalar) and isinstance(theirs, Scalar):
            return old.rows.packed(ours) == new.rows.packed(theirs)
        if not (isinstance(ours, Struct) and isinstance(theirs, Struct)):
            sizes = [list(map(len, one.node.below)) for one in (old, new)]
            pairs = zip(old.parts, new.parts, strict=False)
            return (
                type(ours) is type(theirs)
                and sizes[0] == sizes[1]
                and (not isinstance(ours, Raw) or self.values_match(ours, theirs))
                and all(self.tables_match(a.column, b.column) for a, b in pairs)  # type: ignore[arg-type]
            )
        kept = self.kept(ours, theirs, old[0])
        if kept is None:
            return False
        added = set(range(len(theirs.names))) - {j for _, j in kept}
        return all(new.below(j).is_constant for j in added) and all(
            self.tables_match(old.below(i), new.below(j)) for i, j in kept
        )
