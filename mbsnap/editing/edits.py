"""Changes to a document, independent of its format."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar, cast

from mbsnap.editing.text_structs import (
    Change,
    Route,
    edited_text,
    exported,
    spelled,
    spelled_change,
)
from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Document
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import Ancestors, ListEdit, Planned, Replacement, StructEdit
from mbsnap.schema.deltas import as_delta
from mbsnap.values.batches import Batch
from mbsnap.values.declared import Member, StructType, Type
from mbsnap.values.export_text import TEXT, is_bare, parse_instanced
from mbsnap.values.model import Column, Held, List, Map, Scalar, Source, Struct, Value, text_of
from mbsnap.values.naming import holds_text
from mbsnap.values.paths import printed
from mbsnap.values.places import Group, Place
from mbsnap.values.selection import without_positions
from mbsnap.values.spelling import lists_removed_keys
from mbsnap.values.wire import FIXED_ARRAY

NOT_EDITABLE = "lies in a struct that has a fixed layout, and cannot be edited"
E = TypeVar("E", StructEdit, ListEdit)
_TextChanges = dict[Route, tuple[Change, Type]]  # each with the type of what it changes


class Edits:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._planned: dict[Source, list[Planned]] = defaultdict(list)
        self._added: dict[tuple[object, ...], tuple[Group, Sequence[int], StructEdit]] = {}
        self._extents: dict[Group, tuple[int, int]] = {}
        self._touched: list[tuple[Group, Sequence[int]]] = []
        self._single: dict[tuple[Source, int, int], StructEdit | ListEdit] = {}
        self._texts: dict[tuple[int, ...], tuple[Place, _TextChanges]] = {}  # by the place of each

    def __bool__(self) -> bool:
        return bool(self._added or self._planned or self._texts)

    @property
    def planned(self) -> dict[Source, list[Planned]]:
        while self._texts:  # the innermost first, as one may be quoted in another
            for order in sorted(self._texts, key=len, reverse=True):
                self._plan_text(*self._texts.pop(order))
        added, self._added = list(self._added.values()), {}
        claims = [(group.sample.codec.source, _starts(group, rows)) for group, rows, _ in added]
        counts: dict[Source, Counter[int]] = defaultdict(Counter)
        for source, starts in chain(claims, ((key[0], key[1:2]) for key in self._single if added)):
            counts[source].update(starts)
        for (group, rows, edit), (source, starts) in zip(added, claims, strict=True):
            if all(count == 1 for count in map(counts[source].get, starts)):
                self._plan_group(group, rows, edit)
            else:
                for row in rows:
                    _add(self.of(Place(group, row), StructEdit), edit, group.type)
        return self._planned

    def _plan_text(self, place: Place, typed: _TextChanges) -> None:
        old, schema = place.as_found, place.group.schema
        try:
            changes = {route: spelled_change(*one, schema) for route, one in typed.items()}
            text = edited_text(text_of(old) or "", changes)
            self.replace(place, (is_bare(old) and parse_instanced(text)) or Scalar(text))
        except MbsnapError as error:
            raise self.refusal(place, error.cause) from None

    def change(self, group: Group, edit: StructEdit, rows: Sequence[int] | None = None) -> None:
        """Add to the edits of all of the group's structs, or of some."""
        rows = range(len(group)) if rows is None or len(rows) == len(group) else tuple(rows)
        if group.sample.codec.source is TEXT:
            for row in rows:
                _add(self.of(Place(group, row), StructEdit), edit, group.type)
            return
        if group not in self._extents:  # not its sample's, which other tables share
            self._extents[group] = group.batch[0].start, group.batch[len(group) - 1].end
        key = group.sample.codec.source, self._extents[group], len(group), rows
        _add(self._added.setdefault(key, (group, rows, StructEdit()))[2], edit, group.type)

    def changed_names(self) -> set[str] | None:
        """In lower case. None if more than members change."""
        edits = [edit for _, _, edit in self._added.values()]
        if self._planned or self._texts or any(edit.type_paths for edit in edits):
            return None
        return {
            name.lower()
            for edit in edits
            for name in (
                *edit.removals,
                *edit.renames,
                *edit.renames.values(),
                *(one.name for one in edit.inserts),
            )
        }

    def absorb(self, other: "Edits") -> None:
        """Edits that change only members."""
        for group, rows, edit in other._added.values():
            self.change(group, edit, rows)

    def takes_containers(self) -> bool:
        """Whether it inserts any from the file, in which other edits would be lost."""
        return any(
            not one.varying and _holds_container(one.value)
            for _, _, edit in self._added.values()
            for one in edit.inserts
        )

    def lies_in_file(self, value: Value) -> bool:
        """Directly, or in a byte array."""
        *_, source = value.codec.source.outward()
        return source is self.document.source and bool(value.end)

    def can_edit(self, value: Value) -> bool:
        """For a container, whether it can gain and lose parts."""
        return value.codec.source is TEXT or (
            self.lies_in_file(value)
            and (not value.columns or editor_of(value.codec.source).can_change(value))
        )

    def _plan_group(self, group: Group, rows: Sequence[int], edit: StructEdit) -> None:
        batch = group.batch
        if len(rows) == len(group) and (offsets := batch.offsets):
            self._plan(Planned(batch.sample, edit, batch, offsets))
        else:
            for row in rows:
                self._plan(Planned(batch[row], edit))
        self._touched.append((group, rows))

    def of(self, place: Place, kind: type[E], value: Value | None = None) -> E:
        """The edit of one struct or list, to be added to."""
        value = value or place.value
        if value.codec.source is TEXT:
            changes, route = self._in_text(place)
            return cast(E, changes.setdefault(route, (kind(), place.type))[0])
        if (key := (value.codec.source, value.start, value.end)) not in self._single:
            self._single[key] = kind()
            self._plan(Planned(value, self._single[key]), place)
        return cast(E, self._single[key])

    def _in_text(self, place: Place) -> tuple[_TextChanges, Route]:
        """The changes to the nearest text at or above the place, and the way from there to it."""
        route: Route = ()
        while not (text_of(place.as_found) and place.value.columns) and place.parent:
            route, place = (*_text_steps(place), *route), place.parent
        return self._texts.setdefault(place.order, (place, {}))[1], route

    def replace(self, place: Place, new: Value) -> None:
        """With a value of the same type."""
        old, parent, position = place.as_found, place.parent, place.group.position(place.row)
        if parent is None:
            raise MbsnapError("the root cannot be replaced by another kind of value")
        if place.is_absent:
            raise self.refusal(place, "it is left out at its default; give it a value with --set")
        new = as_delta(new, place.group.declared, place.group.schema)
        column = parent.value.columns[0 if place.group.part.is_key else -1]
        is_quoted = text_of(old) and not is_bare(old)
        if is_quoted and place.value.codec.source is TEXT and isinstance(new, Struct):
            new = self._as_text(place, new, place.group.declared)
        if old.codec.source is TEXT:
            changes, route = self._in_text(parent)
            changes[(*route, *_text_steps(place))] = new, place.group.declared
        elif self.lies_in_file(old):
            slot = column.codecs[position], column.starts[position], column.ends[position]
            own = old.codec, old.start, old.end
            self._plan(Planned(old, Replacement(new, *(slot if slot[2] else own))), place)
        elif column.ends[position]:  # a long list of numbers, which was decoded at once
            old = column.codecs[position].read(column.starts[position], column.ends[position])
            self._plan(Planned(old, Replacement(new, old.codec, old.start, old.end)), place)
        else:
            self.replace(parent, _with(parent.value, position, new))

    def insert_item(self, place: Place, before: int, item: Value) -> None:
        """Among instanced structs that are text, a new one is text too."""
        if isinstance(item, Struct) and item.struct_type and holds_text(place.value):
            item = self._as_text(place, item, place.type.item_type)
        self.of(place, ListEdit).inserts.append((before, item))

    def _as_text(self, place: Place, struct: Struct, declared: Type) -> Scalar:
        try:
            return Scalar(exported(spelled(struct, declared, place.group.schema)))
        except MbsnapError as error:
            raise self.refusal(place, error.cause) from None

    def remove(self, holder: Place, positions: Iterable[int]) -> None:
        value = holder.value
        if not self.can_edit(value):
            found = holder.as_found
            if isinstance(value, Map) and isinstance(found, Struct | List) and self.can_edit(found):
                value = found  # a map, as JSON spells it
            else:
                self._require_resizable(holder)
                self.replace(holder, without_positions(value, set(positions)))
                return
        if isinstance(value, Struct):
            self.of(holder, StructEdit, value).removals.update(value.names[at] for at in positions)
        else:
            self.of(holder, ListEdit, value).removals.update(positions)

    def _require_resizable(self, place: Place) -> None:
        value = place.value
        if place.parent and lists_removed_keys(place.parent.value):
            raise self.refusal(
                place, "this container removes keys from its default; use --set on it"
            )
        if isinstance(value, Struct) or value.codec.type.name == FIXED_ARRAY:
            raise self.refusal(place, "it has a fixed layout, so it can lose no part")

    def refusal(self, place: Place, cause: str) -> MbsnapError:
        return MbsnapError(cause, self.document.file, printed(place.path))

    def _plan(self, planned: Planned, place: Place | None = None) -> None:
        source = planned.value.codec.source
        self._planned[source].append(planned)
        for outer in source.outward():
            self._planned.setdefault(outer, [])
        if place:
            self._touched.append((place.group, [place.row]))

    def bodies(self) -> dict[Source, list[Source]]:
        """The edited byte arrays, by what holds them."""
        bodies = defaultdict(list)
        for source in self.planned:
            if source.held_in is not None:
                bodies[source.held_in.codec.source].append(source)
        return bodies

    def ancestors(self) -> dict[Source, list[Ancestors]]:
        """What holds an edited value. A binary file has sizes in these, and only they change."""
        found: dict[Batch, Ancestors] = {}
        for group, rows in self._touched if self.planned else ():
            while rows and (parent := group.parent) is not None:
                known = found.setdefault(parent.batch, Ancestors(parent.batch, set(), set()))
                known.positions.add(group.position(rows[0]))
                group, rows = parent, list(set(group.owners(rows)) - known.rows)
                known.rows.update(rows)
        by_source = defaultdict(list)
        for batch, one in found.items():
            by_source[batch.sample.codec.source].append(one)
        return by_source


def _add(edit: StructEdit, more: StructEdit, struct: Type) -> None:
    """New members that follow the same one go in the order of their declaration."""
    is_first = not edit.inserts
    edit.add(more)
    if isinstance(struct, StructType) and more.inserts and not is_first:
        order: dict[Member | None, int] = {
            one: at for at, one in enumerate(struct.members.values())
        }
        edit.inserts.sort(key=lambda insert: order.get(struct.member(insert.name), len(order)))


def _text_steps(place: Place) -> Route:
    """From its parent. A map's entry is a pair in text, and so takes two."""
    group, parent = place.group, place.parent
    is_in_pair = parent and isinstance(parent.group.sample, Map) and type(parent.as_found) is List
    position = group.position(place.row)
    return (position, int(not group.part.is_key)) if is_in_pair else (position,)


def _starts(group: Group, rows: Sequence[int]) -> list[int]:
    if len(rows) * 8 < len(group):
        return [group.batch[row].start for row in rows]
    return list(map(group.batch.starts().__getitem__, rows))


def _holds_container(value: Value) -> bool:
    parts = (part for column in value.columns for part in column)
    return bool(value.end and value.columns) or any(map(_holds_container, parts))


def _with(container: Value, position: int, new: Value) -> Value:
    column = container.columns[-1].take(range(len(container.columns[-1])))
    column = Column(
        [*column.codecs[:position], Held(new), *column.codecs[position + 1 :]],
        column.starts,
        column.ends,
    )
    if isinstance(container, Struct):
        return Struct(container.shape, column, container.codec, container.start)
    if isinstance(container, Map):
        return Map(container.keys, column, container.codec, container.start)
    return List(column, container.codec, container.start)
