"""What one container should look like after its edit."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import cast

from mbsnap.formats.editor import Editor
from mbsnap.formats.patch import Change, Insert, ListEdit, Replacement, StructEdit
from mbsnap.values.batches import Batch, batches_of
from mbsnap.values.model import Column, Scalar, Struct, Value

Holds = Callable[[Value, Value], bool]  # whether a value read back is the one that was planned
Positions = Sequence[int | None]  # of each old part in the new container
_NO_EDIT = StructEdit()


class Expected:
    def __init__(self, holds: Holds, editor: Editor) -> None:
        self.holds, self.editor = holds, editor
        self._members = lru_cache(maxsize=256)(_member_positions)

    def positions(self, old: Value, new: Value, change: Change | None) -> Positions | None:
        """None when the new container has other parts than it should."""
        if isinstance(old, Struct) and isinstance(new, Struct):
            is_planned = change is None or isinstance(change, StructEdit)
            positions = self._members(old.names, new.names, change) if is_planned else None
            edit = cast(StructEdit, change) or _NO_EDIT
            is_right = positions is not None and self.editor.are_tags_right(old, new, edit)
            return positions if is_right else None
        if type(old) is not type(new) or not old.columns or isinstance(change, Replacement):
            return None
        size = len(old.columns[0])
        if not isinstance(change, ListEdit):
            return range(size) if size == len(new.columns[0]) else None
        order = item_order(size, change)
        kept = {part: at for at, part in enumerate(order) if isinstance(part, int)}
        return list(map(kept.get, range(size))) if len(order) == len(new.columns[0]) else None

    def are_inserted(
        self, change: Change | None, starts: Sequence[int], news: Sequence[Value]
    ) -> bool:
        """`starts` are those of the old containers."""
        if isinstance(change, ListEdit) and change.inserts:
            items = news[0].columns[0]
            order = item_order(len(items) - len(change.inserts) + len(change.removals), change)
            return all(
                isinstance(one, int) or self.holds(items[at], one) for at, one in enumerate(order)
            )
        for insert in change.inserts if isinstance(change, StructEdit) else ():
            found = [
                (new.values, new.names.index(insert.name))
                for new in news
                if isinstance(new, Struct)
            ]
            column = Column(
                [values.codecs[at] for values, at in found],
                [values.starts[at] for values, at in found],
                [values.ends[at] for values, at in found],
            )
            for rows, batch in batches_of(column):
                own = [starts[row] for row in rows]
                is_right = batch.is_uniform and self._fills(insert, own, batch)
                if not (is_right or all(map(self._is_inserted, [insert] * len(own), own, batch))):
                    return False
        return True

    def are_in_uniform(self, change: Change | None, old: Batch, new: Batch) -> bool:
        if not (isinstance(change, StructEdit) and isinstance(new.sample, Struct)):
            return change is None
        names = new.sample.names
        return all(
            self._fills(
                one,
                old.starts() if one.varying else [0],
                new.below(names.index(one.name)),
            )
            for one in change.inserts
        )

    def _is_inserted(self, insert: Insert, start: int, found: Value) -> bool:
        if not (varying := insert.varying):
            return self.holds(found, insert.value)
        placeholder, varying.value = varying.value, varying.numbers[start]
        is_right = self.holds(found, insert.value)
        varying.value = placeholder
        return is_right

    def _fills(self, insert: Insert, starts: Sequence[int], batch: Batch) -> bool:
        """The first row is as planned, and the others differ from it only in their own numbers."""

        def is_like_first(value: Value, column: Batch) -> bool:
            if insert.varying and value is insert.varying:
                numbers = [insert.varying.numbers[start] for start in starts]
                return isinstance(column.sample, Scalar) and repr(numbers) == repr(
                    list(column.scalars())
                )
            if insert.varying and isinstance(value, Struct):
                return all(
                    is_like_first(one, column.below(at)) for at, one in enumerate(value.values)
                )
            return column.is_constant

        return self._is_inserted(insert, starts[0], batch[0]) and is_like_first(insert.value, batch)


def _member_positions(
    old: tuple[str, ...], new: tuple[str, ...], edit: StructEdit | None
) -> Positions | None:
    edit = edit or _NO_EDIT
    added = {insert.name for insert in edit.inserts}
    before = [at for at, name in enumerate(old) if name not in edit.removals]
    after = [at for at, name in enumerate(new) if name not in added]
    names = [edit.renames.get(old[at], old[at]) for at in before]
    if names != [new[at] for at in after] or len(new) != len(before) + len(edit.inserts):
        return None
    return list(map(dict(zip(before, after, strict=True)).get, range(len(old))))


def item_order(size: int, edit: ListEdit) -> list[int | Value]:
    """The new list: an old position, or an inserted value."""
    kept = [(at, 1, at) for at in range(size) if at not in edit.removals]
    parts: list[tuple[int, int, int | Value]] = [*((at, 0, one) for at, one in edit.inserts), *kept]
    return [part[2] for part in sorted(parts, key=lambda part: part[:2])]
