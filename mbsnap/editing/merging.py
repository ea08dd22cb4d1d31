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
        """Prepare to turn new content for a snapshot into the fewest edits, added to `edits`.

        Commands say only what a value should become, and all that stays the same keeps its bytes.
        """
        self.snapshot, self.schema, self.edits = snapshot, snapshot.schema, edits
        # What encodes new values, for the file and for each byte array nested in it.
        self._makers: dict[Source, Maker] = {}
        # Values that must be written whole, and removals that may lie in one. Both wait for
        # `finish`.
        self._rewrites: dict[_PlaceKey, _Rewrite] = {}
        self._removals: list[_Removal] = []

    def assign(self, place: Place, new: object) -> None:
        """Plan to give the value at `place` the content `new`, plain JSON-like data, as --set asks.

        Some values can only be written whole: a member that the file leaves out, and a map or set
        that a save game holds as a change to its default (a delta). A change inside one waits for
        `finish`, as more may change there.
        """
        lineage = _lineage(place)
        for depth, outer in enumerate(lineage):
            if outer.is_absent or _is_delta(outer):
                # `_rewrites` has the content so far of each such value, and this change joins it.
                key = _key_of(outer)
                data = self._rewrites[key].data if key in self._rewrites else self._data_at(outer)
                self._rewrites[key] = _Rewrite(outer, _with_part(data, lineage[depth + 1 :], new))
                return
        self.merge(place, self._data_at(place), new)

    def remove(self, holder: Place, positions: Collection[int]) -> None:
        """Plan to remove the members or items at these positions of the container at `holder`.

        A save game may hold a map or set as a delta, a change to its default, which may have to be
        written whole. So a removal that may lie in one waits for `finish`, when all changes are
        known.
        """
        if may_lie_in_delta(holder.group):
            self._removals.append(_Removal(holder, positions))
        else:
            self.edits.remove(holder, positions)

    def finish(self) -> None:
        """Plan the changes that `assign` and `remove` held back. Call it after the last of those.

        They lie in values that can only be written whole, such as a member that the file leaves
        out, so each such value is written once, with all of its changes.
        """
        self._finish_removals()
        for place, marked in self._rewrites.values():
            # Removed parts were only marked so far, so that the others kept their positions.
            data = _without_gone(marked)
            name, holder = place.group.key, place.parent
            if name and holder and place.is_absent:
                after = preceding(cast(Struct, holder.value).names, holder.type, name)
                self._add_member(holder, name, data, after)
            else:
                self.merge(place, self._data_at(place), data)

    def _finish_removals(self) -> None:
        """Plan the removals of members and items that had to wait for all other changes.

        Each may lie in a delta, a map or set that a save game holds as a change to its default.
        Usually the removed value's bytes are just deleted from the file. But if the delta is to be
        written whole anyway, or cannot be edited in place, the value is left out of the delta's new
        content, by the marker _GONE.
        """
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
        """Plan the fewest edits that turn the value at `place` from `old` into `new`.

        Both are plain JSON-like data, and `old` is what the file holds now. A container is edited
        part by part where it can be, so that the rest keeps its bytes, and is otherwise replaced.
        """
        if _is_same(old, new):
            return
        # A delta is a map or set that a save game holds as a change to its default. It is written
        # whole.
        value, is_delta = place.value, _is_delta(place)
        if is_delta or isinstance(value, List | Map):
            # Restore huge integers, such as ids, that a tool has rounded to doubles on the way.
            new = unrounded(new, old)
        if is_delta or not self._merge_parts(place, value, old, new):
            self._replace(place, new)

    def _merge_parts(self, place: Place, value: Value, old: object, new: object) -> bool:
        """Plan edits to just the differing parts of `value`, the struct, list or map at `place`.

        `old` and `new` are its present and its wanted content, as plain data. Return False if that
        cannot be done, as for a scalar or a change of type, so the caller must replace it whole.
        """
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
        """Plan to replace the whole value at `place` by one made from JSON-like `data`.

        This is for scalars, and for containers that cannot be edited part by part. Raise an error
        for the root, and for an item whose type is stored outside its own bytes.
        """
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
        """Plan to edit the struct at `place` member by member, so the rest keeps its bytes.

        `old` and `new` are its present and its wanted members, as plain data. Return False, with
        nothing planned, if its layout does not allow that and it must be replaced whole.
        """
        old_members = list(old.values())
        positions = {name: struct.shape.find(name) for name in new}  # None for a new member
        removed = set(range(len(old_members))) - set(positions.values())
        gains_or_loses = bool(removed) or None in positions.values()
        # Some parts of an FText, for one, have no bytes of their own to replace.
        if _changes_part_without_bytes(struct, old_members, new):
            return False
        if gains_or_loses and not self.edits.can_edit(struct):
            return False

        # A new member goes behind the one before it, and never before the one that names the type.
        after = STRUCT_TYPE if struct.shape.type_at is not None else None
        for name, position in positions.items():
            if position is None:
                self._add_member(place, name, new[name], after)
                continue
            after, was, now = struct.names[position], old_members[position], new[name]
            if _is_same(was, now):
                continue
            # A binary C array can change its length only by being removed and added anew.
            if _is_tagged_c_array(struct, position) and not _are_lists_of_one_length(was, now):
                self._add_member(place, name, now, after)
                removed.add(position)
            else:
                self.merge(place.child(position), was, now)
        if removed:
            self.edits.remove(place, removed)
        return True

    def _add_member(self, place: Place, name: str, data: object, after: str | None) -> None:
        """Plan to give the struct at `place` a member that it lacks, encoded in the file's format.

        `data` is the member's content, as plain JSON-like data. It goes behind the member named
        `after`, or first if that is None.
        """
        name, value = self._maker(place.value).new_member(place, name, data)
        _, declared = place.type.child(name)
        # A save game holds some maps and sets as a change to their default, which `as_delta` makes.
        insert = Insert(name, as_delta(value, declared, self.schema), after)
        self.edits.edit_of(place, StructEdit).inserts.append(insert)

    def _merge_items(self, place: Place, value: List, old: list[object], new: list[object]) -> bool:
        """Plan to edit the list at `place` item by item, so the rest keeps its bytes.

        `value` is that list, and `old` and `new` are its present and its wanted items, as plain
        data. Return False if its layout does not allow that, so it must be replaced whole.
        """
        # A list that stores its items' types apart from them must be written anew if those change.
        if _records_item_types_apart(value) and list(map(instanced_type_name, old)) != list(
            map(instanced_type_name, new)
        ):
            return False
        old_texts, new_texts = list(map(repr, old)), list(map(repr, new))
        # The old and new index of each item that stays, as recognised by its id or its content.
        pairs = list(matched_items(old, new))
        is_every_item_paired = len(pairs) == len(old) == len(new)
        if not is_every_item_paired:
            if self.edits.can_edit(value):
                self._insert_and_remove_items(place, value, pairs, old_texts, new)
            elif len(old) == len(new):
                # The list can neither gain nor lose items, so each is overwritten where it stands.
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
        """Plan to insert and remove items, so that `value`, the list at `place`, becomes `new`.

        `new` is plain data. `pairs` are the old and new indexes of the items that stay; all other
        old items go, and all other new ones are inserted. `old_texts` has the repr of each old
        item, so that one which has only moved or been copied can keep its bytes.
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
        """Plan to edit the map at `place` value by value, so the rest keeps its bytes.

        `old` and `new` are its present and its wanted content, as plain data. Return False if the
        keys or their order differ, so the map must be replaced whole.
        """
        old_entries, new_entries = entries_of(old, place.path), entries_of(new, place.path)
        if not _is_same([key for key, _ in old_entries], [key for key, _ in new_entries]):
            return False
        for position, ((_, was), (_, now)) in enumerate(zip(old_entries, new_entries, strict=True)):
            if not _is_same(was, now):
                self.merge(place.child(position), was, now)
        return True

    def _maker(self, holder: Value) -> Maker:
        """Return the object that turns plain data into new values for the container `holder`.

        A new value must be encoded like the bytes around it, and a byte array in a file may have a
        format of its own. So one maker is kept for the file, and one for each such array.
        """
        source = holder.codec.source
        if source not in self._makers:
            self._makers[source] = editor_of(source).maker(self.snapshot.root, source)
        return self._makers[source]

    def _data_at(self, place: Place) -> object:
        """Return what the file holds at `place` before any edit, as plain JSON-like data.

        New content comes in the same form, so the two can be compared to find what must change.
        """
        return as_strict_json(canonical(place.value, place.type, self.schema))


def may_lie_in_delta(group: Group) -> bool:
    """Return whether these values are, or lie in, a map or a set that has a class default.

    `group` is the alike values at one path. A save may hold such a container as a delta, a change
    to that default, so a removal in it may need the container rewritten, and not just bytes cut.
    """
    return any(outer.type.base for outer in group.lineage())


def _is_delta(place: Place) -> bool:
    """Return whether a binary file holds the map or set at `place` as a change to its default.

    The file then lists only what was removed and added, and not the content that the user sees. So
    it cannot be edited entry by entry, and is written whole.
    """
    value = place.value
    if not value.codec.source.records_types:
        return False
    # `base` is that default. Content that was merged with it in memory has no end offset.
    is_merged_with_default = bool(place.type.base and not value.end)
    return lists_removed_keys(value) or is_merged_with_default


def _key_of(place: Place) -> _PlaceKey:
    """Return a dictionary key for a location in the file, equal by whichever path it was reached.

    Several changes to one value are gathered under it. It has the positions from the root (`order`)
    and the member's name (`key`), since all the members that a struct leaves out have the same
    position.
    """
    return place.order, place.group.key


def _lineage(place: Place) -> list[Place]:
    """Return the containers around the value at `place` from the root down, and then that value.

    An edit searches them for one that can only be written whole.
    """
    parent = place.parent
    return [*_lineage(parent), place] if parent else [place]


def _with_part(data: Any, way: Sequence[Place], new: object) -> object:
    """Return a copy of JSON-like `data` in which one nested part is replaced by `new`.

    This gathers the changes to a value that will be written whole. `way` has the location of each
    member or item on the way down to that part, and is empty for `data` itself. `new` may be _GONE,
    which marks the part as removed. What is gone already stays so.
    """
    if data is _GONE:
        return data
    if not way:
        return new
    place, rest = way[0], way[1:]
    position, copy = place.group.position(place.row), data.copy()
    if isinstance(data, dict):
        # A place with a `key` is a struct's member. One without is an entry of a map written as an
        # object.
        name = list(data)[position] if place.group.key is None else place.path[-1].name
        copy[name] = _with_part(data.get(name), rest, new)
    elif new is _GONE and not rest:
        copy[position] = _GONE
    elif place.parent and isinstance(place.parent.value, Map) and data[position] is not _GONE:
        # This map is a list of {"key": ..., "value": ...}, and the way goes on in the value.
        entry = data[position]
        copy[position] = entry | {"value": _with_part(entry["value"], rest, new)}
    else:
        copy[position] = _with_part(data[position], rest, new)
    return copy


def _without_gone(data: object) -> object:
    """Return JSON-like data without the parts that are marked as removed by _GONE, at any depth.

    The marks kept the other parts at their positions while changes were gathered, and must go
    before the data is written.
    """
    if isinstance(data, dict):
        return {name: _without_gone(part) for name, part in data.items() if part is not _GONE}
    if isinstance(data, list):
        return [_without_gone(item) for item in data if item is not _GONE]
    return data


def _records_item_types_apart(value: Value) -> bool:
    """Return whether this is a list that writes each item's type outside the item's own bytes.

    That is an FInstancedStructContainer. Replacing one item's bytes would leave its old type
    behind, so a change of type needs the whole list written anew.
    """
    return isinstance(value, List) and value.codec.type.struct_name == "InstancedStructContainer"


def _changes_part_without_bytes(
    struct: Struct, old_members: list[object], new: dict[str, object]
) -> bool:
    """Return whether the wanted members, `new`, change a member of `struct` that has no bytes.

    Some parts of an FText or a player's network id have none of their own to patch, so an edit must
    then replace the whole struct. `old_members` has its present members as plain data, by position.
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
    """Return whether the struct's member at this position is a C array in a binary file.

    Each element of one, such as `int32 Slots[4]`, is stored under a tag of its own. So to change
    its length, the member is removed and added anew.
    """
    is_binary = struct.codec.source.records_types
    return is_binary and struct.values[position].codec.type.name == FIXED_ARRAY


def _are_lists_of_one_length(old: object, new: object) -> bool:
    """Return whether both are lists, and equally long.

    Only then can a binary C array with the content `old` be edited into `new` element by element.
    """
    return isinstance(old, list) and isinstance(new, list) and len(old) == len(new)


def _is_same(old: object, new: object) -> bool:
    """Return whether `new` equals `old`, both plain JSON-like data, so that no edit is needed.

    Unlike ==, this tells -0 from 0 and true from 1. A whole float may be typed without its .0, and
    a huge integer may have been rounded to a double.
    """
    if type(old) is float and type(new) is int:
        return repr(old) == repr(float(new)) and old == new
    if type(old) is int and type(new) is float and is_large(old):
        return float(old) == new  # it went through a tool that holds every number as a double
    return old == new and repr(old) == repr(new)
