"""Plans the fewest edits that turn a value into some canonical data."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any, cast

from mbsnap.editing.edits import Edits
from mbsnap.editing.item_keys import matched
from mbsnap.formats.editor import editor_of
from mbsnap.formats.maker import Maker, Unfit, entries_of, type_of
from mbsnap.formats.patch import Insert, ListEdit, StructEdit
from mbsnap.schema.deltas import as_delta
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, strict
from mbsnap.values.model import List, Map, Source, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.naming import preceding
from mbsnap.values.places import Group, Place
from mbsnap.values.spelling import lists_removed_keys
from mbsnap.values.wire import FIXED_ARRAY

_GONE = object()  # holds the position of a part that is removed, until all changes are made
_Rounded = tuple[tuple[str, ...], float]  # the names that lead to a number, and it as a double


class Merger:
    def __init__(self, snapshot: Snapshot, edits: Edits) -> None:
        self.snapshot, self.schema, self.edits = snapshot, snapshot.schema, edits
        self._makers: dict[Source, Maker] = {}
        self._whole: dict[tuple[tuple[int, ...], str | None], tuple[Place, object]] = {}
        self._removals: list[tuple[Place, Collection[int]]] = []

    def maker(self, holder: Value) -> Maker:
        if (source := holder.codec.source) not in self._makers:
            self._makers[source] = editor_of(source).maker(self.snapshot.root, source)
        return self._makers[source]

    def data_at(self, place: Place) -> object:
        return strict(canonical(place.value, place.type, self.schema))

    def assign(self, place: Place, new: object) -> None:
        """As merge. What must be written whole waits for `finish`, as more may change in it."""
        lineage = _lineage(place)
        for depth, one in enumerate(lineage):
            if one.is_absent or _is_change(one):
                key = one.order, one.group.key
                data = self._whole[key][1] if key in self._whole else self.data_at(one)
                self._whole[key] = one, _with_part(data, lineage[depth + 1 :], new)
                return
        self.merge(place, self.data_at(place), new)

    def remove(self, holder: Place, positions: Collection[int]) -> None:
        """What may have to be written whole waits for `finish`."""
        if may_lie_in_change(holder.group):
            self._removals.append((holder, positions))
        else:
            self.edits.remove(holder, positions)

    def _finish_removals(self) -> None:
        """What can be cut out of the bytes comes last, as the whole may be rewritten by then."""
        can_edit = self.edits.can_edit
        for holder, positions in sorted(self._removals, key=lambda one: can_edit(one[0].value)):
            changes = [(one.order, one.group.key) for one in _lineage(holder) if _is_change(one)]
            if changes and (changes[0] in self._whole or not can_edit(holder.value)):
                for at in positions:
                    self.assign(holder.child(at), _GONE)
            else:
                self.edits.remove(holder, positions)

    def finish(self) -> None:
        self._finish_removals()
        for (_, name), (place, marked) in self._whole.items():
            data = _without_gone(marked)
            if name and place.is_absent and (holder := place.parent):
                names = cast(Struct, holder.value).names
                self.add_member(holder, name, data, preceding(names, holder.type, name))
            else:
                self.merge(place, self.data_at(place), data)

    def merge(self, place: Place, old: object, new: object) -> None:
        """`old` is what the place holds, as canonical data."""
        if _is_same(old, new):
            return
        value, parent = place.value, place.parent
        if isinstance(value, List | Map) or _is_change(place):
            new = _unrounded(new, old)
        if _is_change(place):
            is_done = False
        elif isinstance(value, Struct) and isinstance(old, dict) and isinstance(new, dict):
            is_done = type_of(old) == type_of(new) and self.members(place, value, old, new)
        elif isinstance(value, List) and isinstance(old, list) and isinstance(new, list):
            is_done = self.items(place, value, old, new)
        elif isinstance(value, Map) and isinstance(new, dict | list):
            is_done = self.entries(place, old, new)
        else:
            is_done = False
        if not is_done:
            if parent and _has_paths_apart(parent.value):
                cause = "this item's type is written apart from it; use --set on the container"
                raise self.edits.refusal(place, cause)
            self.edits.replace(place, self.made(place, new))

    def made(self, place: Place, data: object) -> Value:
        """To stand in this place."""
        if not (parent := place.parent):
            raise Unfit("the root must stay the kind of value that it is", ())
        return self.maker(parent.value).replacement(place, data)

    def members(
        self, place: Place, value: Struct, old: dict[str, object], new: dict[str, object]
    ) -> bool:
        olds = list(old.values())
        positions = {name: value.shape.find(name) for name in new}
        gone = set(range(len(olds))) - set(positions.values())
        is_reshaped = bool(gone) or None in positions.values()
        changed = (
            at
            for name, at in positions.items()
            if at is not None and not _is_same(olds[at], new[name])
        )
        # Some parts of an FText or an id have no bytes of their own.
        is_fused = value.codec.form in ("text", "net-id") and not all(
            value.values[at].end for at in changed
        )
        if is_fused or (is_reshaped and not self.edits.can_edit(value)):
            return False
        after = STRUCT_TYPE if value.shape.type_at is not None else None
        for name, at in positions.items():
            if at is None:
                self.add_member(place, name, new[name], after)
                continue
            after, was, now = value.names[at], olds[at], new[name]
            if _is_same(was, now):
                continue
            if _is_spread(value, at) and not self.has_same_length(was, now):
                self.add_member(place, name, now, after)
                gone.add(at)
            else:
                self.merge(place.child(at), was, now)
        if gone:
            self.edits.remove(place, gone)
        return True

    @staticmethod
    def has_same_length(old: object, new: object) -> bool:
        return isinstance(old, list) and isinstance(new, list) and len(old) == len(new)

    def add_member(self, place: Place, name: str, data: object, after: str | None) -> None:
        name, made = self.maker(place.value).new_member(place, name, data)
        made = as_delta(made, place.type.child(name)[1], self.schema)
        self.edits.of(place, StructEdit).inserts.append(Insert(name, made, after))

    def items(self, place: Place, value: List, old: list[object], new: list[object]) -> bool:
        if _has_paths_apart(value) and list(map(type_of, old)) != list(map(type_of, new)):
            return False
        olds, news = list(map(repr, old)), list(map(repr, new))
        pairs = list(matched(old, new))
        if not len(pairs) == len(old) == len(new):
            if not self.edits.can_edit(value):
                if len(old) != len(new):
                    return False
                pairs = list(zip(range(len(old)), range(len(old)), strict=True))
            else:
                self.reshape(
                    place, value, pairs, new, dict(zip(olds, range(len(old)), strict=True)).get
                )
        for i, j in pairs:
            if olds[i] != news[j]:
                self.merge(place.child(i), old[i], new[j])
        return True

    def reshape(
        self,
        place: Place,
        value: List,
        pairs: list[tuple[int, int]],
        new: list[object],
        twin_of: Callable[[str], int | None],
    ) -> None:
        edit, partners, before = self.edits.of(place, ListEdit), {j: i for i, j in pairs}, 0
        edit.removals |= set(range(len(value.items))) - set(partners.values())
        for j, data in enumerate(new):
            if j in partners:
                before = partners[j] + 1
            elif (twin := twin_of(repr(data))) is not None:
                self.edits.insert_item(place, before, value.items[twin])
            else:
                self.edits.insert_item(place, before, self.maker(value).new_item(place, data, j))

    def entries(self, place: Place, old: object, new: object) -> bool:
        """A map that keeps its keys."""
        olds, news = entries_of(old, place.path), entries_of(new, place.path)
        if not _is_same([key for key, _ in olds], [key for key, _ in news]):
            return False
        for at, ((_, was), (_, now)) in enumerate(zip(olds, news, strict=True)):
            if not _is_same(was, now):
                self.merge(place.child(at), was, now)
        return True


def _with_part(data: Any, way: Sequence[Place], new: object) -> object:
    """The canonical data, with a new value at the end of the way down from it."""
    if data is _GONE or not way:
        return data if data is _GONE else new
    place, copy = way[0], data.copy()
    at = place.group.position(place.row)
    if isinstance(data, dict):
        name = list(data)[at] if place.group.key is None else place.path[-1].name
        copy[name] = _with_part(data.get(name), way[1:], new)
    elif new is _GONE and not way[1:]:
        copy[at] = new
    elif place.parent and isinstance(place.parent.value, Map) and data[at] is not _GONE:
        copy[at] = data[at] | {"value": _with_part(data[at]["value"], way[1:], new)}
    else:
        copy[at] = _with_part(data[at], way[1:], new)
    return copy


def _without_gone(data: object) -> object:
    if isinstance(data, dict):
        return {name: _without_gone(one) for name, one in data.items() if one is not _GONE}
    if isinstance(data, list):
        return [_without_gone(one) for one in data if one is not _GONE]
    return data


def _lineage(place: Place) -> list[Place]:
    return [*_lineage(parent), place] if (parent := place.parent) else [place]


def may_lie_in_change(group: Group) -> bool:
    """Whether its values may be, or lie in, a map or a set that has a class default."""
    return any(one.type.base for one in group.lineage())


def _has_paths_apart(value: Value) -> bool:
    return isinstance(value, List) and value.codec.type.struct_name == "InstancedStructContainer"


def _is_change(place: Place) -> bool:
    """Whether a binary map or set is held as a change to its default."""
    value = place.value
    return value.codec.source.records_types and (
        lists_removed_keys(value) or bool(place.type.base and not value.end)
    )


def _is_spread(struct: Struct, position: int) -> bool:
    """A binary C array has a tag for each element."""
    return (
        struct.codec.source.records_types and struct.values[position].codec.type.name == FIXED_ARRAY
    )


def _is_same(old: object, new: object) -> bool:
    """Python takes -0 for 0, and true for 1. A whole number may be typed without its .0."""
    if type(old) is float and type(new) is int:
        return repr(old) == repr(float(new)) and old == new
    if type(old) is int and type(new) is float and _is_large(old):
        return float(old) == new  # it went through a tool that holds every number as a double
    return old == new and repr(old) == repr(new)


def _is_large(integer: int) -> bool:
    """Whether a double may have rounded it."""
    return 1 << 53 <= abs(integer) < 1 << 64


def _unrounded(new: object, old: object) -> object:
    """With each double that stands for just one old integer of the same member as that integer."""
    exact: dict[_Rounded, set[int]] = defaultdict(set)

    def note(data: object, names: tuple[str, ...]) -> None:
        if isinstance(data, dict):
            for name, one in data.items():
                note(one, (*names, name))
        elif isinstance(data, list):
            for one in data:
                note(one, names)
        elif type(data) is int and _is_large(data):
            exact[names, float(data)].add(data)

    def restored(data: object, names: tuple[str, ...]) -> object:
        if isinstance(data, dict):
            return {name: restored(one, (*names, name)) for name, one in data.items()}
        if isinstance(data, list):
            return [restored(one, names) for one in data]
        found = exact.get((names, data), ()) if type(data) is float else ()
        return min(found) if len(found) == 1 else data

    note(old, ())
    return restored(new, ()) if exact else new
