"""Proves that edited bytes read back as the old values with just the planned edits.

It walks the old and the new values side by side. Two shortcuts keep that quick: a value with equal
bytes and no planned edit is not opened, and many records of one shape are checked as a batch. A
batch that fails is checked again value by value, so only that check can reject a file.
"""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, compress, islice, repeat
from operator import lt
from typing import cast

from mbsnap import shortcuts
from mbsnap.editing.edits import Edits
from mbsnap.editing.expected import Expected, Positions
from mbsnap.formats.editor import editor_of
from mbsnap.formats.embedded import body_of, read_as
from mbsnap.formats.patch import Change, Planned, Replacement
from mbsnap.values.batches import MIN_ROWS, Batch, Part, batches_of
from mbsnap.values.model import Column, List, Raw, Scalar, Source, Struct, Value

_MAPS_AND_SETS = ("MapProperty", "SetProperty")
_PROBES = 64  # the first values of a column, which tell whether edits are common in it

_RowsByChange = dict[Change | None, list[int]]


class ReadBack:
    """Checks the edits to one source: the file's own bytes, or those of one byte array in it."""

    def __init__(
        self,
        edits: Edits,
        source: Source,
        is_planned_value: Callable[[Source, Value, Value], bool],
        bodies: dict[Source, list[Source]],
    ) -> None:
        """Prepare to check that the edits to some bytes came out as planned, before saving.

        `source` is those bytes before the edit: the file's own, or a byte array's in it.
        `is_planned_value(source, found, planned)` tells whether a new value was read back right.
        `bodies` has the nested byte arrays with edits inside, under the bytes that hold each.
        """
        self._edits, self._source = edits, source
        self._is_planned_value, self._all_bodies = is_planned_value, bodies
        self._expected = Expected(partial(is_planned_value, source), editor_of(source))
        self._plans = edits.planned[source]
        self._bodies = {body.held_in.start: body for body in bodies[source] if body.held_in}

        # A mark is the offset of something that must be looked at. The end of the data is one too,
        # so that every search finds a mark.
        other_marks = [*self._bodies, len(source.data)]
        self._marks, self._plan_indexes = _sorted_marks(self._plans, other_marks)
        # The same without the edits that many structs share, which are checked in bulk.
        single_starts = (planned.starts for planned in self._plans if planned.batch is None)
        self._marks_outside_batches = sorted(chain(other_marks, *single_starts))

    def matches(self, new_root: Value) -> bool:
        """Return whether the edited data holds the old values with just the planned edits.

        `new_root` is its top value, parsed from the new bytes. Any bytes after that must be
        unchanged too. False means that the edit went wrong, and the file must not be saved.
        """
        old_root = self._source.root
        assert old_root
        has_same_trailer = (
            old_root.codec.data[old_root.end :] == new_root.codec.data[new_root.end :]
        )
        return has_same_trailer and self._values_match(old_root, new_root)

    def _change_of(self, value: Value) -> Change | None:
        """Return the change that an edit planned for this value of the old file, or None.

        The edited file is read back and checked, and this tells what difference to expect in
        `value`. A change to a member or item inside the value does not count. The search goes by
        `_marks`, the sorted byte offsets of all edits.
        """
        if not value.end:  # it has no bytes of its own
            return None
        mark = bisect_left(self._marks, value.start)
        # `_plan_indexes` gives the plan at each offset, and points past `_plans` if there is none.
        while self._marks[mark] == value.start and self._plan_indexes[mark] < len(self._plans):
            planned = self._plans[self._plan_indexes[mark]]
            # A value may start where its first part does, and even end with it, as FFrameNumber.
            is_same_kind = bool(planned.value.columns) == bool(value.columns)
            is_same_value = planned.value.end == value.end and is_same_kind
            # A plan with a `batch` serves many structs, and its `value` is only one of them.
            if is_same_value or (planned.batch is not None and value.columns):
                return planned.change
            mark += 1
        return None

    # Value by value

    def _values_match(self, old: Value, new: Value) -> bool:
        """Return whether `new` is `old` with just the edits planned for it and for its parts.

        `old` is a value of the original file, and `new` the same one parsed from the edited bytes.
        This is the recursive heart of the check that an edit must pass to be saved.
        """
        # A byte array that holds encoded values, with edits among them, gets a check of its own.
        if old.end and (body := self._bodies.get(old.start)):
            inner = ReadBack(self._edits, body, self._is_planned_value, self._all_bodies)
            return inner.matches(body_of(new))
        if isinstance(old, List) and isinstance(new, Scalar) and new.value == b"":
            # In the older binary format, an emptied array of enums looks like one of bytes.
            new = List.of([])
        # Where the file does not name a container's structs, use the types that the edit had.
        if old.codec.guessed:
            old, new = self._read_as_planned(old, new)
        change = self._change_of(old)
        if isinstance(change, Replacement):
            return self._expected.is_planned_value(new, change.value)
        if isinstance(old, Scalar) and isinstance(new, Scalar):
            return repr(old.value) == repr(new.value)  # == would take -0 for 0, and never match NaN
        if isinstance(old, Raw):
            return isinstance(new, Raw) and old.data == new.data
        # A container must have the planned parts, and each old one that stays is checked in turn.
        positions = self._expected.new_positions(old, new, change)
        if positions is None or not self._expected.have_inserts(change, [old.start], [new]):
            return False
        return all(
            self._columns_match(old_column, new_column, positions)
            for old_column, new_column in zip(old.columns, new.columns, strict=True)
        )

    def _read_as_planned(self, old: Value, new: Value) -> tuple[Value, Value]:
        """Return a container from before and after an edit, decoded by the edit's own types.

        In Unreal's older binary format a map or set does not name its structs, so a reader guesses
        them, while the edit may have had them from a schema. `old` and `new` must be decoded as the
        edit saw them, to check that it went right. Any other value comes back as it is.
        """
        typed = self._edited_maps.get(old.start)
        if typed is None:
            return old, new
        return read_as(old, typed.codec.type) or old, read_as(new, typed.codec.type) or new

    @cached_property
    def _edited_maps(self) -> dict[int, Value]:
        """Return the old file's maps and sets that are edited or hold an edit, by their first byte.

        They carry the types that the edit was planned with. Unreal's older binary format does not
        name the structs in a map or set, so the check of the edited file decodes by these types.
        """
        # The containers around each edited value, at every level up to the root.
        holders = (
            ancestors.batch[row]
            for ancestors in self._edits.ancestors()[self._source]
            for row in ancestors.rows
        )
        edited = chain(holders, (planned.value for planned in self._plans))
        return {value.start: value for value in edited if value.codec.type.name in _MAPS_AND_SETS}

    def _columns_match(self, old: Column, new: Column, positions: Positions) -> bool:
        """Return whether the members or items of a container came through an edit as planned.

        `old` and `new` are those parts before and after, and `positions` has each old one's new
        index, or None if it is removed. This is part of checking a file before it is saved. A part
        with equal bytes and no planned edit is not decoded.
        """
        # A range means that no part has moved, so many can be checked in bulk first.
        is_in_place = isinstance(positions, range)
        unproved = self._unproved_by_batches(old, new) if is_in_place else range(len(old))
        pairs = [(index, moved) for index in unproved if (moved := positions[index]) is not None]
        to_open = dict(old.differing(new, pairs))
        if len(to_open) < len(pairs):
            # Equal bytes are no proof where an edit was planned, as it may have been left out.
            # `_marks` has the byte offsets of all edits.
            starts = [old.starts[index] for index, _ in pairs]
            ends = [old.ends[index] for index, _ in pairs]
            to_open.update(compress(pairs, _hold_marks(self._marks, starts, ends)))
        return all(self._values_match(old[index], new[moved]) for index, moved in to_open.items())

    # Batch by batch

    def _unproved_by_batches(self, old: Column, new: Column) -> Sequence[int]:
        """Check many values in bulk, and return the indexes of those left to check singly.

        The check is that an edit changed just what it planned to. `old` and `new` are a container's
        parts before and after an edit, in the same order. They are sorted into batches of alike
        values, which is much quicker for a long list. `new` keeps its batches, so a later walk of
        the file need not sort it again.
        """
        if not self._is_worth_batching(old):
            return range(len(old))
        new_batches = {indexes[0]: (indexes, batch) for indexes, batch in batches_of(new)}
        unproved: list[int] = []
        for indexes, old_batch in batches_of(old):
            if indexes[0] in new_batches:
                new_indexes, new_batch = new_batches[indexes[0]]
                if list(new_indexes) == list(indexes) and self._batches_match(old_batch, new_batch):
                    continue
            unproved += indexes
        return unproved

    def _is_worth_batching(self, column: Column) -> bool:
        """Return whether these members or items of the old file are quicker to check in bulk.

        The check is that an edit changed nothing else. Bulk pays if `column` has many values, and
        edits seem common among them, going by `_marks`, the byte offsets of all edits. With few
        edits it is cheaper to skip the values whose bytes are unchanged.
        """
        if not (shortcuts.enabled and MIN_ROWS <= len(column) <= len(self._marks) * MIN_ROWS):
            return False
        return any(islice(_hold_marks(self._marks, column.starts, column.ends), _PROBES))

    def _batches_match(self, old: Batch, new: Batch) -> bool:
        """Return whether each value in `new` is its value in `old` with just the planned edits.

        An edited file is read back and checked before it is saved. Each batch has many values of
        one type and shape, checked together for speed: `old` from before the edit, and `new` from
        after. False proves no fault, and the caller then checks the values one by one.
        """
        # Values that all have one byte layout, called uniform, allow a quicker check.
        if old.is_uniform or new.is_uniform:
            return old.is_uniform and new.is_uniform and self._uniform_batches_match(old, new)
        sample, starts = old.sample, old.starts()
        # Scalars, containers whose types were guessed, and edited byte arrays are checked singly.
        if not sample.columns or sample.codec.guessed or not self._bodies.keys().isdisjoint(starts):
            return False
        rows_by_change: _RowsByChange = defaultdict(list)
        for row, change in enumerate(map(self._change_of, old)):
            rows_by_change[change].append(row)
        parts = self._paired_parts(old, new, rows_by_change)
        if parts is None or not self._rows_have_inserts(new, starts, rows_by_change):
            return False
        return all(
            self._columns_match(
                cast(Column, old_part.column),
                cast(Column, new_part.column),
                range(len(old_part.owners)),
            )
            for old_part, new_part in parts
        )

    def _paired_parts(
        self, old: Batch, new: Batch, rows_by_change: _RowsByChange
    ) -> list[tuple[Part, Part]] | None:
        """Pair the contents of many containers before an edit with their contents after it.

        The edit can then be checked in bulk. `old` and `new` are the containers before and after.
        `rows_by_change` maps each planned change to the indexes of the containers that get it. Each
        pair is an old and a new `Part`: one member of all the structs, such as every unit's Hp, or
        all the lists' items. Return None if they cannot be paired in bulk, as when a member ends up
        at different positions in different structs.
        """
        outcomes = []
        for change, rows in rows_by_change.items():
            # One container speaks for all with its change, except in the older binary format, where
            # alike structs may still record different types inside.
            telling_rows = rows if self._source.has_inner_tags else [rows[0]]
            outcomes += [
                self._expected.new_positions(old[row], new[row], change) for row in telling_rows
            ]
        positions = outcomes[0]
        if positions is None or outcomes.count(positions) < len(outcomes):
            return None
        if isinstance(old.sample, Struct):
            return [
                (old.member(position), new.member(moved))
                for position, moved in enumerate(positions)
                if moved is not None
            ]
        is_unedited = list(rows_by_change) == [None]
        if is_unedited and old.lengths() == new.lengths():
            return list(zip(old.parts, new.parts, strict=True))
        return None

    def _rows_have_inserts(
        self, new: Batch, old_starts: Sequence[int], rows_by_change: _RowsByChange
    ) -> bool:
        """Return whether each container in `new`, read back after an edit, has its added parts.

        If not, the edit went wrong. `rows_by_change` maps each planned change, or None for no
        change, to the indexes of its containers, which are checked together. One change may add a
        member to many structs, with a different number in each. Those numbers are kept by the
        struct's byte offset before the edit, which `old_starts` gives.
        """
        for change, rows in rows_by_change.items():
            if change is None:
                continue
            starts, containers = [old_starts[row] for row in rows], [new[row] for row in rows]
            if not self._expected.have_inserts(change, starts, containers):
                return False
        return True

    def _uniform_batches_match(self, old: Batch, new: Batch) -> bool:
        """Return whether many values, read back from an edited file, had just their shared edits.

        `old` and `new` are the values before and after. Each is uniform: its values have one byte
        layout and differ only in scalars, which allows the quickest check. If any value has an edit
        of its own, return False, so that they are checked singly.
        """
        assert old.offsets
        # `offsets` finds where a byte of the example value, `sample`, lies in each of the values.
        starts, ends = old.offsets(old.sample.start), old.offsets(old.sample.end)
        # These marks are the byte offsets of all edits that are not shared by many structs.
        has_edits_of_single_rows = any(_hold_marks(self._marks_outside_batches, starts, ends))
        return not has_edits_of_single_rows and self._uniform_parts_match(old, new, old[-1])

    def _uniform_parts_match(self, old: Batch, new: Batch, old_value: Value) -> bool:
        """Return whether many values, read back from an edited file, had just their shared edits.

        This is the quickest check before saving. `old` and `new` are the values before and after.
        Each set has one byte layout, so structure is checked on one example, its `sample`, and
        scalars in bulk. `old_value` is one of `old` as it lies in the file, by whose offset the
        edit that they all share is looked up.
        """
        old_sample, new_sample = old.sample, new.sample
        if isinstance(old_sample, Scalar) and isinstance(new_sample, Scalar):
            return old.has_scalars_of(new)
        # Whatever else has no parts must be undecoded bytes, and unchanged.
        if not old_sample.columns:
            return (
                isinstance(old_sample, Raw)
                and isinstance(new_sample, Raw)
                and old_sample.data == new_sample.data
            )
        change = self._change_of(old_value) if isinstance(old_sample, Struct) else None
        positions = self._expected.new_positions(old_sample, new_sample, change)
        if positions is None or not self._expected.uniform_batch_has_inserts(change, old, new):
            return False
        for side in range(len(old_sample.columns)):  # a map has two: its keys and its values
            for position, moved in enumerate(positions):
                if moved is None:
                    continue
                old_part, new_part = old.below(position, side), new.below(moved, side)
                # Only a container's edit is looked up, so a scalar need not be read.
                inner = old_value.columns[side][position] if old_part.sample.columns else old_value
                if not self._uniform_parts_match(old_part, new_part, inner):
                    return False
        return True


def _sorted_marks(
    plans: Sequence[Planned], other_marks: Sequence[int]
) -> tuple[Sequence[int], Sequence[int]]:
    """Return the sorted byte offsets of all edited values, and for each its index in `plans`.

    With these, the check of an edited file finds a value's change by binary search. `other_marks`
    are further offsets to include, which have no plan and get the index `len(plans)`.
    """
    # There may be a mark for each record, so each is sorted as one integer and not as a pair.
    no_plan = len(plans)
    base = no_plan + 1
    packed = [
        start * base + index for index, planned in enumerate(plans) for start in planned.starts
    ]
    packed += (start * base + no_plan for start in other_marks)
    packed.sort()
    offsets = array("q", [number // base for number in packed])
    plan_indexes = array("i", [number % base for number in packed])
    return offsets, plan_indexes


def _hold_marks(marks: Sequence[int], starts: Iterable[int], ends: Iterable[int]) -> Iterator[bool]:
    """Yield for each range of bytes, from `starts` and `ends`, whether an edit lies in it.

    `marks` are the sorted offsets of the edits, and the last must be the end of the data. A value
    with an edit in its range has to be decoded and checked, even if its bytes are unchanged.
    """
    # map keeps this loop over every value out of Python.
    next_marks = map(marks.__getitem__, map(bisect_left, repeat(marks), starts))
    return map(lt, next_marks, ends)
