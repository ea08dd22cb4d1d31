"""Checks that one container looks as it should after its edit.

`readback.py` walks the file, and asks here about each container: which old parts should be where,
and whether the new parts are as planned.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from mbsnap.formats.editor import Editor
from mbsnap.formats.patch import Change, Insert, ListEdit, Replacement, StructEdit
from mbsnap.values.batches import Batch, batches_of
from mbsnap.values.model import Column, Scalar, Struct, Value

# Where each old part stands in the new container, or None for one that is removed.
Positions = Sequence[int | None]

_NO_EDIT = StructEdit()


class Expected:
    """Knows what each kind of change should make of a container, in one format."""

    def __init__(self, is_planned_value: Callable[[Value, Value], bool], editor: Editor) -> None:
        """Prepare to check that edited containers, once read back, look as they were planned.

        `is_planned_value(found, planned)` tells whether a value that was read back equals the
        intended one. `editor` knows the file's format, and checks the header that a binary file has
        before each member.
        """
        self.is_planned_value = is_planned_value
        self._editor = editor
        self._member_positions = lru_cache(maxsize=256)(_member_positions)

    def new_positions(self, old: Value, new: Value, change: Change | None) -> Positions | None:
        """Return the index in `new` of each member or item of `old`, or None for a removed one.

        `new` is the same container, read back after its planned `change`, which is None if it had
        none. The caller then compares the parts pair by pair. The whole result is None if `new`
        does not have the parts that it should, which means that the edit went wrong.
        """
        if isinstance(old, Struct) and isinstance(new, Struct):
            edit = change or _NO_EDIT
            if not isinstance(edit, StructEdit):
                return None
            positions = self._member_positions(old.names, new.names, edit)
            if positions is None or not self._editor.are_tags_right(old, new, edit):
                return None
            return positions
        if type(old) is not type(new) or not old.columns or isinstance(change, Replacement):
            return None
        old_size, new_size = len(old.columns[0]), len(new.columns[0])
        if isinstance(change, ListEdit):
            return _item_positions(old_size, new_size, change)
        return range(old_size) if old_size == new_size else None

    def have_inserts(
        self, change: Change | None, old_starts: Sequence[int], containers: Sequence[Value]
    ) -> bool:
        """Return whether `containers` hold every member or item that an edit was to add.

        They are structs or lists of the edited file, which is read back and checked before it is
        saved. `change` is the edit that they all had, or None. One edit may give each struct a
        different number in its new member. Those numbers are filed by the byte at which each struct
        started before the edit, and `old_starts` has those offsets.
        """
        if isinstance(change, ListEdit) and change.inserts:
            return self._has_new_items(containers[0], change)  # no two lists share an edit
        if isinstance(change, StructEdit):
            for insert in change.inserts:
                if not self._have_new_member(containers, old_starts, insert):
                    return False
        return True

    def _has_new_items(self, new_list: Value, edit: ListEdit) -> bool:
        """Return whether a list has each item that `edit` inserts, at the right index.

        `new_list` was read back from the edited bytes, which are saved only if such checks pass.
        """
        items = new_list.columns[0]
        old_size = len(items) - len(edit.inserts) + len(edit.removals)
        return all(
            isinstance(planned, int) or self.is_planned_value(items[position], planned)
            for position, planned in enumerate(item_order(old_size, edit))
        )

    def _have_new_member(
        self, structs: Sequence[Value], old_starts: Sequence[int], insert: Insert
    ) -> bool:
        """Return whether all `structs`, read back after an edit, have the new member `insert`.

        The member must hold its planned value, or the file is not saved. A planned value may
        include a number that differs from struct to struct. That number is looked up by
        `old_starts`, each struct's byte offset before the edit.
        """
        for rows, members in batches_of(_member_column(structs, insert.name)):
            starts = [old_starts[row] for row in rows]
            if members.is_uniform and self._are_all_inserted(insert, starts, members):
                continue
            if not all(map(self._is_inserted, [insert] * len(starts), starts, members)):
                return False
        return True

    def uniform_batch_has_inserts(self, change: Change | None, old: Batch, new: Batch) -> bool:
        """Return whether many structs of one byte layout all have the members `change` adds.

        `old` is the structs before the edit, and `new` the same ones read back. This verifies the
        edit before saving, and is quicker than checking each struct. Return True if `change` is
        None. Return False for any change but an edit of structs, since it cannot be checked this
        way.
        """
        if not (isinstance(change, StructEdit) and isinstance(new.sample, Struct)):
            return change is None
        for insert in change.inserts:
            # A `varying` member has a number of its own in each struct, looked up by its old
            # offset.
            starts = old.starts() if insert.varying else [0]
            members = new.below(new.sample.names.index(insert.name))
            if not self._are_all_inserted(insert, starts, members):
                return False
        return True

    def _is_inserted(self, insert: Insert, old_start: int, found: Value) -> bool:
        """Return whether `found`, a member read back after an edit, has the planned value.

        `insert` is the plan for that new member. One plan may serve many structs, and give the
        member a different number in each (`varying`). Those numbers are filed by the byte at which
        each struct started before the edit, which for this struct is `old_start`.
        """
        varying = insert.varying
        if not varying:
            return self.is_planned_value(found, insert.value)
        # The planned value holds a placeholder, which stands for this struct's number meanwhile.
        placeholder, varying.value = varying.value, varying.numbers[old_start]
        is_right = self.is_planned_value(found, insert.value)
        varying.value = placeholder
        return is_right

    def _are_all_inserted(self, insert: Insert, old_starts: Sequence[int], members: Batch) -> bool:
        """Return whether a member that an edit added to many structs was written as planned.

        An edited file must pass this to be saved. `insert` is the planned member, and `members` are
        its copies as read back, all with one byte layout. To save time, only the first copy is
        checked in full. The others must equal it, except in numbers that the plan sets for each
        struct separately. Those are looked up by `old_starts`, the structs' byte offsets before the
        edit.
        """
        if not self._is_inserted(insert, old_starts[0], members[0]):
            return False
        return _differ_only_as_planned(members, insert.value, insert, old_starts)


def _differ_only_as_planned(
    found: Batch, planned: Value, insert: Insert, old_starts: Sequence[int]
) -> bool:
    """Return whether a member that an edit added to many structs varies only as planned.

    All copies of the member `insert` must be equal, except for one number in it that each struct
    may have its own value for. That spares checking each copy in full. `found` is the member, or
    one part of it, as read back from all the structs, and `planned` is the same part as intended.
    `old_starts` has each struct's byte offset before the edit, the key to its own number.
    """
    # This is the placeholder, if any, that stands in the planned value for each struct's number.
    varying = insert.varying
    if varying and planned is varying:
        numbers = [varying.numbers[start] for start in old_starts]
        return isinstance(found.sample, Scalar) and repr(numbers) == repr(list(found.scalars()))
    if varying and isinstance(planned, Struct):
        return all(
            _differ_only_as_planned(found.below(position), member, insert, old_starts)
            for position, member in enumerate(planned.values)
        )
    return found.is_constant


def _member_column(structs: Sequence[Value], name: str) -> Column:
    """Return the member of this name from each struct, as byte ranges that are not yet decoded.

    In that form, a member that an edit added to thousands of structs can be checked in bulk.
    """
    slots = [
        (struct.values, struct.names.index(name))
        for struct in structs
        if isinstance(struct, Struct)
    ]
    return Column(
        [members.codecs[position] for members, position in slots],
        [members.starts[position] for members, position in slots],
        [members.ends[position] for members, position in slots],
    )


def _member_positions(
    old_names: tuple[str, ...], new_names: tuple[str, ...], edit: StructEdit
) -> Positions | None:
    """Return each old member's index in an edited struct, or None for a member that is removed.

    The names are the struct's before `edit` and as read back after it, and the indexes pair their
    values for checking. The whole result is None if the edit should not have given `new_names`.
    """
    inserted = {insert.name for insert in edit.inserts}
    kept_from = [position for position, name in enumerate(old_names) if name not in edit.removals]
    kept_to = [position for position, name in enumerate(new_names) if name not in inserted]
    kept_names = [old_names[position] for position in kept_from]
    expected_names = [edit.renames.get(name, name) for name in kept_names]
    if expected_names != [new_names[position] for position in kept_to]:
        return None
    if len(new_names) != len(kept_from) + len(edit.inserts):
        return None
    new_positions = dict(zip(kept_from, kept_to, strict=True))
    return list(map(new_positions.get, range(len(old_names))))


def _item_positions(old_size: int, new_size: int, edit: ListEdit) -> Positions | None:
    """Return each old item's index in an edited list, or None for an item that is removed.

    The sizes are the list's before `edit` and as read back after it, and the indexes pair its items
    for checking. The whole result is None if the edit should not have given `new_size` items.
    """
    order = item_order(old_size, edit)
    if len(order) != new_size:
        return None
    new_positions = {old: new for new, old in enumerate(order) if isinstance(old, int)}
    return list(map(new_positions.get, range(old_size)))


def item_order(old_size: int, edit: ListEdit) -> list[int | Value]:
    """Return what a list of `old_size` items holds after the edit: old indexes, and new values.

    Of three items, removing item 0 and inserting X before item 2 gives [1, X, 2]. A list in text is
    written in this order, and any edited list is checked against it.
    """
    kept = [(position, position) for position in range(old_size) if position not in edit.removals]
    placed: list[tuple[int, int | Value]] = [*edit.inserts, *kept]
    # The sort is stable, so the inserts at a position stay in front of the old item there.
    placed.sort(key=itemgetter(0))
    return [item for _position, item in placed]
