"""Plans the fewest edits that give a value new content, so that the rest keeps its bytes.

    old  {"Hp": 90, "Tags": ["a", "b"]}
    new  {"Hp": 50, "Tags": ["a", "b", "c"]}

This replaces one number and inserts one item. Content is given as canonical data: plain
dictionaries, lists and scalars, as `mbsnap convert` writes them.

Two kinds of value cannot be edited part by part, and are written whole. One is a member that the
file leaves out. The other is a delta: a map or a set that a save holds as a change to its default.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

from mbsnap.editing.edits import Edits
from mbsnap.editing.item_keys import matched_items
from mbsnap.editing.large_integers import is_large, unrounded
from mbsnap.formats.editor import editor_of
from mbsnap.formats.maker import Maker, Unfit, entries_of, instanced_type_name
from mbsnap.formats.patch import Insert, ListEdit, StructEdit
from mbsnap.schema.deltas import as_delta
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import as_strict_json, canonical
from mbsnap.values.model import List, Map, Pair, Source, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.naming import preceding
from mbsnap.values.places import Group, Place
from mbsnap.values.spelling import lists_removed_keys
from mbsnap.values.wire import FIXED_ARRAY

# Stands in for a removed part until all changes are made, so that the others keep their positions.
_GONE = object()

# A place's order in the file and its name, since absent members all have the same order.
_PlaceKey = tuple[tuple[int, ...], str | None]


class _Rewrite(NamedTuple):
    """A value that must be written whole, and its canonical data with the changes so far."""

    place: Place
    data: object


class _Removal(NamedTuple):
    """Some parts that a container is to lose."""

    holder: Place
    positions: Collection[int]


class Merger:
    """Turns new content into edits. After `assign` or `remove`, call `finish`."""

    def __init__(self, snapshot: Snapshot, edits: Edits) -> None:
        """Prepare to plan changes to the snapshot, which are added to `edits`."""
        self.snapshot, self.schema, self.edits = snapshot, snapshot.schema, edits
        self._makers: dict[Source, Maker] = {}
        self._rewrites: dict[_PlaceKey, _Rewrite] = {}
        self._removals: list[_Removal] = []

    def assign(self, place: Place, new: object) -> None:
        """Plan to give a place new content, as canonical data.

        Inside a value that must be written whole this waits for `finish`, as more may change there.
        """
        lineage = _lineage(place)
        for depth, outer in enumerate(lineage):
            if outer.is_absent or _is_delta(outer):
                key = _key_of(outer)
                data = self._rewrites[key].data if key in self._rewrites else self._data_at(outer)
                self._rewrites[key] = _Rewrite(outer, _with_part(data, lineage[depth + 1 :], new))
                return
        self.merge(place, self._data_at(place), new)

    def remove(self, holder: Place, positions: Collection[int]) -> None:
        """Plan to remove the parts at these positions of a container.

        If the container may lie in a value that must be written whole, this waits for `finish`.
        """
        if may_lie_in_delta(holder.group):
            self._removals.append(_Removal(holder, positions))
        else:
            self.edits.remove(holder, positions)

    def finish(self) -> None:
        """Plan what has been waiting: the removals, and then the values that are written whole."""
        self._finish_removals()
        for place, marked in self._rewrites.values():
            data = _without_gone(marked)
            name, holder = place.group.key, place.parent
            if name and holder and place.is_absent:
                after = preceding(cast(Struct, holder.value).names, holder.type, name)
                self._add_member(holder, name, data, after)
            else:
                self.merge(place, self._data_at(place), data)

    def _finish_removals(self) -> None:
        """Plan each waiting removal, as a cut in the bytes or as part of a rewritten map or set."""
        can_edit = self.edits.can_edit
        # Those that could be cut out come last, since another may have their container rewritten.
        removals = sorted(self._removals, key=lambda removal: can_edit(removal.holder.value))
        for holder, positions in removals:
            delta = next(filter(_is_delta, _lineage(holder)), None)
            if delta and (_key_of(delta) in self._rewrites or not can_edit(holder.value)):
                for position in positions:
                    self.assign(holder.child(position), _GONE)
            else:
                self.edits.remove(holder, positions)

    def merge(self, place: Place, old: object, new: object) -> None:
        """Plan the fewest edits that turn a place's content from `old` to `new`, canonical data."""
        if _is_same(old, new):
            return
        value, is_delta = place.value, _is_delta(place)
        if is_delta or isinstance(value, List | Map):
            new = unrounded(new, old)
        if is_delta or not self._merge_parts(place, value, old, new):
            self._replace(place, new)

    def _merge_parts(self, place: Place, value: Value, old: object, new: object) -> bool:
        """Edit a container part by part. Return False if the value must be replaced instead."""
        if isinstance(value, Struct) and isinstance(old, dict) and isinstance(new, dict):
            return instanced_type_name(old) == instanced_type_name(new) and self._merge_members(
                place, value, old, new
            )
        if isinstance(value, List) and isinstance(old, list) and isinstance(new, list):
            return self._merge_items(place, value, old, new)
        if isinstance(value, Map) and isinstance(new, dict | list):
            return self._merge_entries(place, old, new)
        return False

    def _replace(self, place: Place, data: object) -> None:
        """Plan to replace the whole value at a place by one that is made from canonical data."""
        parent = place.parent
        if parent is None:
            raise Unfit("the root must stay the kind of value that it is", ())
        if _records_item_types_apart(parent.value):
            cause = "this item's type is written apart from it; use --set on the container"
            raise self.edits.refusal(place, cause)
        self.edits.replace(place, self._maker(parent.value).replacement(place, data))

    def _merge_members(
        self, place: Place, struct: Struct, old: dict[str, object], new: dict[str, object]
    ) -> bool:
        """Edit a struct member by member. Return False if it must be replaced whole instead."""
        old_members = list(old.values())
        positions = {name: struct.shape.find(name) for name in new}  # None for a new member
        removed = set(range(len(old_members))) - set(positions.values())
        gains_or_loses = bool(removed) or None in positions.values()
        if _changes_part_without_bytes(struct, old_members, new):
            return False
        if gains_or_loses and not self.edits.can_edit(struct):
            return False

        after = STRUCT_TYPE if struct.shape.type_at is not None else None
        for name, position in positions.items():
            if position is None:
                self._add_member(place, name, new[name], after)
                continue
            after, was, now = struct.names[position], old_members[position], new[name]
            if _is_same(was, now):
                continue
            if _is_tagged_c_array(struct, position) and not _are_lists_of_one_length(was, now):
                self._add_member(place, name, now, after)
                removed.add(position)
            else:
                self.merge(place.child(position), was, now)
        if removed:
            self.edits.remove(place, removed)
        return True

    def _add_member(self, place: Place, name: str, data: object, after: str | None) -> None:
        """Give the struct at a place a new member, behind the member `after` or else first."""
        name, value = self._maker(place.value).new_member(place, name, data)
        _, declared = place.type.child(name)
        insert = Insert(name, as_delta(value, declared, self.schema), after)
        self.edits.edit_of(place, StructEdit).inserts.append(insert)

    def _merge_items(self, place: Place, value: List, old: list[object], new: list[object]) -> bool:
        """Edit a list item by item. Return False if it must be replaced whole instead."""
        if _records_item_types_apart(value) and list(map(instanced_type_name, old)) != list(
            map(instanced_type_name, new)
        ):
            return False
        old_texts, new_texts = list(map(repr, old)), list(map(repr, new))
        pairs = list(matched_items(old, new))
        is_every_item_paired = len(pairs) == len(old) == len(new)
        if not is_every_item_paired:
            if self.edits.can_edit(value):
                self._insert_and_remove_items(place, value, pairs, old_texts, new)
            elif len(old) == len(new):
                pairs = [(position, position) for position in range(len(old))]
            else:
                return False
        for old_position, new_position in pairs:
            if old_texts[old_position] != new_texts[new_position]:
                self.merge(place.child(old_position), old[old_position], new[new_position])
        return True

    def _insert_and_remove_items(
        self, place: Place, value: List, pairs: list[Pair], old_texts: list[str], new: list[object]
    ) -> None:
        """Remove a list's old items that are not in `pairs`, and insert the new ones that are not.

        `pairs` are the old and new positions of the items that stay. `old_texts` has the repr of
        each old item, so that one which has only moved or been copied can keep its bytes.
        """
        old_positions = {new_position: old_position for old_position, new_position in pairs}
        positions_by_text = {text: position for position, text in enumerate(old_texts)}
        edit = self.edits.edit_of(place, ListEdit)
        edit.removals |= set(range(len(value.items))) - set(old_positions.values())
        before = 0
        for position, data in enumerate(new):
            if position in old_positions:
                before = old_positions[position] + 1
                continue
            twin = positions_by_text.get(repr(data))
            if twin is None:
                item = self._maker(value).new_item(place, data, position)
            else:
                item = value.items[twin]
            self.edits.insert_item(place, before, item)

    def _merge_entries(self, place: Place, old: object, new: object) -> bool:
        """Edit a map value by value. Return False if its keys change, so it must be replaced."""
        old_entries, new_entries = entries_of(old, place.path), entries_of(new, place.path)
        if not _is_same([key for key, _ in old_entries], [key for key, _ in new_entries]):
            return False
        for position, ((_, was), (_, now)) in enumerate(zip(old_entries, new_entries, strict=True)):
            if not _is_same(was, now):
                self.merge(place.child(position), was, now)
        return True

    def _maker(self, holder: Value) -> Maker:
        """Return what turns canonical data into new values, in the format of this container."""
        source = holder.codec.source
        if source not in self._makers:
            self._makers[source] = editor_of(source).maker(self.snapshot.root, source)
        return self._makers[source]

    def _data_at(self, place: Place) -> object:
        """Return what the place holds before any edit, as canonical data."""
        return as_strict_json(canonical(place.value, place.type, self.schema))


def may_lie_in_delta(group: Group) -> bool:
    """Return whether the group's values are, or lie in, a map or a set that has a class default.

    A save may hold such a container as a change to that default.
    """
    return any(outer.type.base for outer in group.lineage())


def _is_delta(place: Place) -> bool:
    """Return whether the place holds a binary map or set as a change to its default."""
    value = place.value
    if not value.codec.source.records_types:
        return False
    is_merged_with_default = bool(place.type.base and not value.end)  # the result has no bytes
    return lists_removed_keys(value) or is_merged_with_default


def _key_of(place: Place) -> _PlaceKey:
    """Return a key that is equal for one place, by whichever path it was reached."""
    return place.order, place.group.key


def _lineage(place: Place) -> list[Place]:
    """Return the places from the root down to this one."""
    parent = place.parent
    return [*_lineage(parent), place] if parent else [place]


def _with_part(data: Any, way: Sequence[Place], new: object) -> object:
    """Return a copy of canonical data with `new` at the end of the way, a place for each step down.

    `new` may be _GONE. What is gone already stays so.
    """
    if data is _GONE:
        return data
    if not way:
        return new
    place, rest = way[0], way[1:]
    position, copy = place.group.position(place.row), data.copy()
    if isinstance(data, dict):
        name = list(data)[position] if place.group.key is None else place.path[-1].name
        copy[name] = _with_part(data.get(name), rest, new)
    elif new is _GONE and not rest:
        copy[position] = _GONE
    elif place.parent and isinstance(place.parent.value, Map) and data[position] is not _GONE:
        entry = data[position]
        copy[position] = entry | {"value": _with_part(entry["value"], rest, new)}
    else:
        copy[position] = _with_part(data[position], rest, new)
    return copy


def _without_gone(data: object) -> object:
    """Return the canonical data without the parts that are marked as removed, at any depth."""
    if isinstance(data, dict):
        return {name: _without_gone(part) for name, part in data.items() if part is not _GONE}
    if isinstance(data, list):
        return [_without_gone(item) for item in data if item is not _GONE]
    return data


def _records_item_types_apart(value: Value) -> bool:
    """Return whether this is a list that writes each item's type outside the item's own bytes."""
    return isinstance(value, List) and value.codec.type.struct_name == "InstancedStructContainer"


def _changes_part_without_bytes(
    struct: Struct, old_members: list[object], new: dict[str, object]
) -> bool:
    """Return whether `new` changes a member that has no bytes of its own to replace.

    Some parts of an FText or a net id are such. `old_members` has the struct's data, by position.
    """
    if struct.codec.form not in ("text", "net-id"):
        return False
    for name, data in new.items():
        position = struct.shape.find(name)
        if position is None or _is_same(old_members[position], data):
            continue
        if not struct.values[position].end:
            return True
    return False


def _is_tagged_c_array(struct: Struct, position: int) -> bool:
    """Return whether this member is a binary C array, which has a tag for each element."""
    is_binary = struct.codec.source.records_types
    return is_binary and struct.values[position].codec.type.name == FIXED_ARRAY


def _are_lists_of_one_length(old: object, new: object) -> bool:
    """Return whether both are lists, and equally long."""
    return isinstance(old, list) and isinstance(new, list) and len(old) == len(new)


def _is_same(old: object, new: object) -> bool:
    """Return whether the canonical data `new` calls for no edit of `old`.

    Unlike ==, this tells -0 from 0 and true from 1. A whole float may be typed without its .0.
    """
    if type(old) is float and type(new) is int:
        return repr(old) == repr(float(new)) and old == new
    if type(old) is int and type(new) is float and is_large(old):
        return float(old) == new  # it went through a tool that holds every number as a double
    return old == new and repr(old) == repr(new)
