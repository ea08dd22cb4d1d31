"""Plans the fewest edits that turn a value into some canonical data."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from mbsnap.editing.edits import Edits
from mbsnap.editing.matching import matched
from mbsnap.editing.naming import spelling_at
from mbsnap.editing.values import TextValues, Unfit, entries_of, like_item, type_of
from mbsnap.formats.patch import Insert, ListEdit, StructEdit
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, strict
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

    @cached_property
    def binary(self) -> "BinaryValues":
        from mbsnap.editing.binary_values import BinaryValues

        return BinaryValues(self.snapshot)

    def data_at(self, place: Place) -> object:
        return strict(canonical(place.value, place.type, self.schema))

    def merge(self, place: Place, old: object, new: object) -> None:
        """`old` is what the place holds, as canonical data."""
        if _is_same(old, new):
            return
        value, parent = place.value, place.parent
        if parent and _removes_keys(parent.value):  # whose two parts are written together
            whole = self.data_at(parent)
            assert isinstance(whole, dict)
            self.merge(parent, whole, whole | {place.path[-1].name: new})
            return
        if _removes_keys(value):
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
            return self.text.make(
                data, place.as_found, place.group.declared, place.path, spelling_at(place.group)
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
                edit.inserts.append((before, value.items[twin]))
            else:
                edit.inserts.append((before, self.new_item(place, value, data, j)))

    def new_item(self, place: Place, value: List, data: object, position: int) -> Value:
        like, path = like_item(data, value.items), (*place.path, position_step(position))
        if value.codec.source.format != "tagged":
            return self.text.make(data, like, place.type.item_type, path, spelling_at(place.group))
        from mbsnap.editing.binary_values import Slot
        from mbsnap.formats.tagged.containers import Array

        assert isinstance(value.codec, Array)
        return self.binary.make(data, Slot(value.codec.item, like, place.type.item_type, path))

    def entries(self, place: Place, old: object, new: object) -> bool:
        """A map that keeps its keys."""
        olds, news = entries_of(old, place.path), entries_of(new, place.path)
        if not _is_same([key for key, _ in olds], [key for key, _ in news]):
            return False
        for at, ((_, was), (_, now)) in enumerate(zip(olds, news, strict=True)):
            if not _is_same(was, now):
                self.merge(place.child(at), was, now)
        return True


def _has_paths_apart(value: Value) -> bool:
    return isinstance(value, List) and value.codec.type.struct_name == "InstancedStructContainer"


def _removes_keys(value: Value) -> bool:
    return lists_removed_keys(value) and value.codec.source.format == "tagged"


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
    return old == new and repr(old) == repr(new)
