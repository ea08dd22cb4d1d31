"""Plans the fewest edits that turn a value into some canonical data."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from mbsnap.editing.edits import Edits
from mbsnap.editing.matching import matched
from mbsnap.editing.naming import preceding, spelling_at
from mbsnap.editing.values import TextValues, Unfit, entries_of, like_item, type_of
from mbsnap.formats.patch import Insert, ListEdit, StructEdit
from mbsnap.schema.deltas import as_delta
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, strict
from mbsnap.values.export_text import TEXT
from mbsnap.values.model import List, Map, Struct, Value
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.paths import position_step
from mbsnap.values.places import Place
from mbsnap.values.spelling import lists_removed_keys

if TYPE_CHECKING:
    from mbsnap.editing.binary_values import BinaryValues


class Merger:
    def __init__(self, snapshot: Snapshot, edits: Edits) -> None:
        self.snapshot, self.schema, self.edits = snapshot, snapshot.schema, edits
        self.text = TextValues(self.schema, snapshot.format == "msgpack")
        self._whole: dict[tuple[tuple[int, ...], str | None], tuple[Place, object]] = {}

    @cached_property
    def binary(self) -> "BinaryValues":
        from mbsnap.editing.binary_values import BinaryValues

        return BinaryValues(self.snapshot)

    def data_at(self, place: Place) -> object:
        return strict(canonical(place.value, place.type, self.schema))

    def assign(self, place: Place, new: object) -> None:
        """As merge. What must be written whole waits for `finish`, as more may change in it."""
        lineage = [place]
        while parent := lineage[0].parent:
            lineage.insert(0, parent)
        for depth, one in enumerate(lineage):
            if one.is_absent or _is_change(one):
                key = one.order, one.group.key
                data = self._whole[key][1] if key in self._whole else self.data_at(one)
                self._whole[key] = one, _with_part(data, lineage[depth + 1 :], new)
                return
        self.merge(place, self.data_at(place), new)

    def finish(self) -> None:
        for (_, name), (place, data) in self._whole.items():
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
        if parent.value.codec.source.format != "tagged":
            is_text = place.value.codec.source is TEXT and isinstance(data, dict)
            old = place.value if is_text else place.as_found
            return self.text.make(
                data, old, place.group.declared, place.path, spelling_at(place.group)
            )
        from mbsnap.editing.binary_values import Slot, slot_codec

        codec = slot_codec(parent.value, place.group.position(place.row))
        like = place.value if place.value.codec.source is codec.source else None
        return self.binary.make(data, Slot(codec, like, place.group.declared, place.path))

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
        value = place.value
        if value.codec.source.format == "tagged":
            from mbsnap.editing.binary_values import Slot

            name, made = self.binary.member(
                name, data, Slot(value.codec, value, place.type, place.path)
            )
            made = as_delta(made, place.type.child(name)[1], self.schema)
        else:
            like = value if isinstance(value, Struct) else None
            made_all = self.text.struct(
                {name: data}, like, place.type, place.path, spelling_at(place.group)
            )
            [(name, made)] = made_all.members()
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
                self.edits.insert_item(place, before, self.new_item(place, value, data, j))

    def new_item(self, place: Place, value: List, data: object, position: int) -> Value:
        like, path = like_item(data, value.items), (*place.path, position_step(position))
        if value.codec.source.format != "tagged":
            return self.text.make(data, like, place.type.item_type, path, spelling_at(place.group))
        from mbsnap.editing.binary_values import Slot
        from mbsnap.formats.tagged.editor import item_codec

        return self.binary.make(data, Slot(item_codec(value), like, place.type.item_type, path))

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
    if not way:
        return new
    place, copy = way[0], data.copy()
    at = place.group.position(place.row)
    if isinstance(data, dict):
        name = list(data)[at] if place.group.key is None else place.path[-1].name
        copy[name] = _with_part(data.get(name), way[1:], new)
    elif place.parent and isinstance(place.parent.value, Map):
        copy[at] = data[at] | {"value": _with_part(data[at]["value"], way[1:], new)}
    else:
        copy[at] = _with_part(data[at], way[1:], new)
    return copy


def _has_paths_apart(value: Value) -> bool:
    return isinstance(value, List) and value.codec.type.struct_name == "InstancedStructContainer"


def _is_change(place: Place) -> bool:
    """Whether a binary map or set is held as a change to its default."""
    value = place.value
    is_binary = value.codec.source.format == "tagged"
    return is_binary and (lists_removed_keys(value) or bool(place.type.base and not value.end))


def _is_spread(struct: Struct, position: int) -> bool:
    """A binary C array has a tag for each element."""
    return (
        struct.codec.source.format == "tagged"
        and struct.values[position].codec.type.name == "fixed-array"
    )


def _is_same(old: object, new: object) -> bool:
    """Python takes -0 for 0, and true for 1. A whole number may be typed without its .0."""
    if type(old) is float and type(new) is int:
        return repr(old) == repr(float(new)) and old == new
    if type(old) is int and type(new) is float and 1 << 53 <= abs(old) < 1 << 64:
        return float(old) == new  # it went through a tool that holds every number as a double
    return old == new and repr(old) == repr(new)
