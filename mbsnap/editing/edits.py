"""Collects the changes to a document, whatever its format, until they are spliced in.

A value can lie in three kinds of place, and each is edited in its own way:

- In the file's own bytes, where the change is planned directly.
- In a body, which is a byte array that holds encoded values. It has a `Source` of its own.
- In a struct that is written as text, such as "(X=1,Y=2)". All changes to one text are gathered,
  and then the string is replaced once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar, cast

from mbsnap.editing.text_spelling import TextChange, change_in_text_form, exported, in_text_form
from mbsnap.editing.text_structs import TextRoute, edited_text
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

# For fewer than one row in this many, reading each is quicker than listing where all rows start.
_FEW_ROWS = 8

ContainerEdit = TypeVar("ContainerEdit", StructEdit, ListEdit)


class _GroupEdit(NamedTuple):
    """One edit that serves several structs of a group."""

    group: Group
    rows: Sequence[int]
    edit: StructEdit


class _TypedChange(NamedTuple):
    """A change inside a struct that is written as text, with the type of what it changes."""

    change: TextChange
    declared: Type


class _EditedText(NamedTuple):
    """A string that spells a struct, and the changes to the values inside it."""

    place: Place
    changes: dict[TextRoute, _TypedChange]


class Edits:
    """The changes to one document. Nothing is written until they are passed to `splice`."""

    def __init__(self, document: Document) -> None:
        """Start an empty collection of changes to `document`, a parsed snapshot file.

        The edit and migrate commands gather their changes here, and `splice` then makes them all in
        one pass over the file's bytes.
        """
        self.document = document
        # The changes, under the bytes that they apply to: the file's own or a nested byte array's.
        self._planned: dict[Source, list[Planned]] = defaultdict(list)
        # Where the edited values lie, so that the sizes recorded around them can be corrected.
        self._edited_rows: list[tuple[Group, Sequence[int]]] = []
        # The edit of each single container, by its source, start and end.
        self._single_edits: dict[tuple[Source, int, int], StructEdit | ListEdit] = {}
        self._group_extents: dict[Group, tuple[int, int]] = {}
        # Edits that many structs share, and edits inside strings such as "(X=1)". Both wait until
        # `planned` is read, since more may be added to them.
        self._group_edits: dict[tuple[object, ...], _GroupEdit] = {}
        # The strings are keyed by their positions from the root.
        self._texts: dict[tuple[int, ...], _EditedText] = {}

    def __bool__(self) -> bool:
        """Return whether any change has been asked for, so that the file needs writing anew."""
        return bool(self._group_edits or self._planned or self._texts)

    # What can be edited

    def lies_in_file(self, value: Value) -> bool:
        """Return whether the value has bytes of its own in the file, or in a byte array of it.

        Only then is there something to patch. A value that was made in memory, such as a default
        from the schema, has none.
        """
        *_, outermost = value.codec.source.outward()
        return outermost is self.document.source and bool(value.end)

    def can_edit(self, value: Value) -> bool:
        """Return whether a scalar can be replaced in place, or a container gain and lose parts.

        Code that plans an edit asks first. On False it replaces a larger value whole or refuses, as
        for a new member in a struct with a fixed binary layout. Anything in a struct written as
        text, such as "(X=1,Y=2)", can be edited.
        """
        if value.codec.source is TEXT:
            return True
        if not self.lies_in_file(value):
            return False
        return not value.columns or editor_of(value.codec.source).can_change(value)

    def refusal(self, place: Place, cause: str) -> MbsnapError:
        """Return the error to raise when a value cannot be edited as asked.

        It shows the user the file, the path of the value at `place`, and `cause` as the reason.
        """
        return MbsnapError(cause, self.document.file, printed(place.path))

    # Asking for changes

    def change(self, group: Group, edit: StructEdit, rows: Sequence[int] | None = None) -> None:
        """Plan the same `edit` of members for many structs at once, on top of any that they have.

        `group` is the alike structs at one path, such as Units[*], and `rows` picks some by index,
        or all if None. Sharing one edit keeps the migration of thousands of records quick.
        """
        rows = range(len(group)) if rows is None or len(rows) == len(group) else tuple(rows)
        source = group.sample.codec.source
        # Structs parsed from strings such as "(X=1)" have no bytes of their own to share a patch.
        if source is TEXT:
            self._change_each_row(group, rows, edit)
            return
        # Two walks of a file make different groups of the same structs, so bytes identify them.
        key = source, self._extent_of(group), len(group), rows
        if key not in self._group_edits:
            self._group_edits[key] = _GroupEdit(group, rows, StructEdit())
        _extend_edit(self._group_edits[key].edit, edit, group.type)

    def _change_each_row(self, group: Group, rows: Sequence[int], edit: StructEdit) -> None:
        """Add the changes in `edit` to the separate edit of each of several structs.

        `rows` are their indexes in `group`, the alike structs at one path. This is the slow way,
        for structs that cannot share one edit: those written as text, or with other changes too.
        """
        for row in rows:
            _extend_edit(self.edit_of(Place(group, row), StructEdit), edit, group.type)

    def _extent_of(self, group: Group) -> tuple[int, int]:
        """Return the byte offsets where a group of alike values starts and ends in the file.

        Two walks of a file make separate Group objects for the same structs. The offsets show them
        to be the same, so that their edits are joined. The answer is cached.
        """
        if group not in self._group_extents:
            # The group's example value, `sample`, would not do, as other groups may share it.
            self._group_extents[group] = group.batch[0].start, group.batch[len(group) - 1].end
        return self._group_extents[group]

    def edit_of(
        self, place: Place, kind: type[ContainerEdit], value: Value | None = None
    ) -> ContainerEdit:
        """Return the pending changes of the struct or list at `place`, for the caller to add to.

        A container has only one such edit, and the first call makes an empty one of the class
        `kind`. Pass `value` to edit the container as the file spells it, such as the JSON object
        that stands for a map.
        """
        value = value or place.value
        # A container parsed from a string such as "(X=1)" is changed by rewriting that string.
        if value.codec.source is TEXT:
            text, route = self._enclosing_text(place)
            typed = text.changes.setdefault(route, _TypedChange(kind(), place.type))
            return cast(ContainerEdit, typed.change)
        # Any other is known by its range of bytes.
        key = value.codec.source, value.start, value.end
        if key not in self._single_edits:
            self._single_edits[key] = kind()
            self._plan(Planned(value, self._single_edits[key]), place)
        return cast(ContainerEdit, self._single_edits[key])

    def replace(self, place: Place, new: Value) -> None:
        """Plan to overwrite the value at `place` in the file with `new`, of the same type.

        Both --set and renamed enum values end up here. The new value is adapted to how the file
        holds the old, as in a struct written as text. Raise an error for the root, or for a member
        that the file leaves out.
        """
        old, parent = place.as_found, place.parent
        if parent is None:
            raise MbsnapError("the root cannot be replaced by another kind of value")
        if place.is_absent:
            raise self.refusal(place, "it is left out at its default; give it a value with --set")
        declared = place.group.declared
        # Where a save game holds a map or set as a change to its default, `new` must be one too.
        new = as_delta(new, declared, place.group.schema)
        # TEXT marks what was parsed from a string such as "(X=1)". A struct that the file holds as
        # such a string stays one, and a value inside one is changed by rewriting the string.
        is_quoted = text_of(old) and not is_bare(old)
        if is_quoted and place.value.codec.source is TEXT and isinstance(new, Struct):
            new = self._as_text(place, new, declared)
        if old.codec.source is TEXT:
            text, route = self._enclosing_text(parent)
            text.changes[(*route, *_steps_in_text(place))] = _TypedChange(new, declared)
        else:
            self._replace_bytes(place, parent, old, new)

    def _replace_bytes(self, place: Place, parent: Place, old: Value, new: Value) -> None:
        """Plan to overwrite the bytes of `old`, the value at `place`, with those of `new`.

        `parent` is its container, which knows the byte range that it takes up. A value that has no
        bytes of its own cannot be patched, so the whole container is then replaced by a changed
        copy.
        """
        position = place.group.position(place.row)
        column = parent.value.columns[0 if place.group.part.is_key else -1]
        # The slot is the codec and byte range that the container has for this part. For an optional
        # it covers more than the value inside. An end of 0 means that it has none.
        slot = column.codecs[position], column.starts[position], column.ends[position]
        has_slot = column.ends[position] != 0
        if self.lies_in_file(old):
            where = slot if has_slot else (old.codec, old.start, old.end)
            self._plan(Planned(old, Replacement(new, *where)), place)
        elif has_slot:  # an item of a long list of numbers, which was decoded without offsets
            old = column.codecs[position].read(column.starts[position], column.ends[position])
            self._plan(Planned(old, Replacement(new, old.codec, old.start, old.end)), place)
        else:
            self.replace(parent, _with_part(parent.value, position, new))

    def insert_item(self, place: Place, before: int, item: Value) -> None:
        """Plan to add `item` to the list at `place`, in front of the old item at index `before`.

        An index equal to the list's length appends. If the list's structs are written as text, such
        as "/Script/Game.Aim(X=1)", the new one becomes text too, to match them.
        """
        if isinstance(item, Struct) and item.struct_type and holds_text(place.value):
            item = self._as_text(place, item, place.type.item_type)
        self.edit_of(place, ListEdit).inserts.append((before, item))

    def remove(self, holder: Place, positions: Iterable[int]) -> None:
        """Plan to remove the members, items or map entries at these positions in `holder`.

        `holder` is a container with its location in the file. Their bytes are cut out if its format
        allows, and otherwise it is replaced by a copy without them. Raise an error if neither
        works.
        """
        value = holder.value
        if not self.can_edit(value):
            # A map that JSON spells as an object or a list can be cut in that form instead.
            found = holder.as_found
            is_json_map = isinstance(value, Map) and isinstance(found, Struct | List)
            if not (is_json_map and self.can_edit(found)):
                self._require_resizable(holder)
                self.replace(holder, without_positions(value, set(positions)))
                return
            value = found
        if isinstance(value, Struct):
            names = (value.names[position] for position in positions)
            self.edit_of(holder, StructEdit, value).removals.update(names)
        else:
            self.edit_of(holder, ListEdit, value).removals.update(positions)

    def _require_resizable(self, place: Place) -> None:
        """Raise an error unless the container at `place` may be replaced by a smaller one.

        A removal rewrites the whole container when it cannot just cut out the removed bytes. That
        would spoil a struct or a C array, whose layout is fixed. It would also spoil a map or set
        that a save game stores as changes to its default, if those changes remove keys.
        """
        value = place.value
        if place.parent and lists_removed_keys(place.parent.value):
            cause = "this container removes keys from its default; use --set on it"
            raise self.refusal(place, cause)
        if isinstance(value, Struct) or value.codec.type.name == FIXED_ARRAY:
            raise self.refusal(place, "it has a fixed layout, so it can lose no part")

    def _enclosing_text(self, place: Place) -> tuple[_EditedText, TextRoute]:
        """Return the pending edit of the nearest string, such as "(X=1,Y=2)", that spells a value.

        With it come the positions that lead from the whole string down to the value at `place`. The
        caller files its change under those, so that the string is rewritten once for all changes.
        """
        route: TextRoute = ()
        # Climb to the value that is a string in the file, and a container once it is parsed.
        while not (text_of(place.as_found) and place.value.columns) and place.parent:
            route, place = (*_steps_in_text(place), *route), place.parent
        return self._texts.setdefault(place.order, _EditedText(place, {})), route

    def _as_text(self, place: Place, struct: Struct, declared: Type) -> Scalar:
        """Return a new struct as a string such as "(X=1,Y=2)", for a file that holds it that way.

        `declared` is its type in the schema, which decides how its members are spelled. `place` is
        where it will go, and is only for an error to name.
        """
        try:
            return Scalar(exported(in_text_form(struct, declared, place.group.schema)))
        except MbsnapError as error:
            raise self.refusal(place, error.cause) from None

    # Joining two steps of a migration, so that the file is spliced once for both

    def changed_names(self) -> set[str] | None:
        """Return the lower-case names of the members that these edits add, remove or rename.

        Return None if anything else changes, such as a value, a list or a recorded type. If its
        next step touches none of the names, `migrate` can make both in one pass over the file.
        """
        # Changes of members wait in `_group_edits`. `_planned` and `_texts` have all other kinds.
        edits = [waiting.edit for waiting in self._group_edits.values()]
        if self._planned or self._texts or any(edit.type_paths for edit in edits):
            return None
        names: list[str] = []
        for edit in edits:
            names += edit.removals
            names += edit.renames.keys()
            names += edit.renames.values()
            names += (insert.name for insert in edit.inserts)
        return set(map(str.lower, names))

    def takes_containers(self) -> bool:
        """Return whether any member that these edits add holds a struct, list or map from the file.

        Such a container is copied as it stands, so other edits inside it would be lost. `migrate`
        asks before it joins these edits to those of an earlier step, to rewrite the file only once.
        """
        # An insert that is `varying` carries only a number from each struct, so it is safe.
        return any(
            not insert.varying and _holds_container_of_file(insert.value)
            for waiting in self._group_edits.values()
            for insert in waiting.edit.inserts
        )

    def absorb(self, other: "Edits") -> None:
        """Take over the changes of `other`, which must only add, remove or rename members.

        `migrate` joins the edits of two of its steps, such as renaming and dropping, this way, so
        that the file is rewritten once for both.
        """
        # Such changes are all in `_group_edits`, each with the structs that share it.
        for group, rows, edit in other._group_edits.values():
            self.change(group, edit, rows)

    # The finished plan

    @property
    def planned(self) -> dict[Source, list[Planned]]:
        """Return every change, keyed by the bytes it applies to: the file's or a byte array's.

        Writing the file and checking it afterwards both work from this. Reading it finalises the
        changes that were held back to be combined, so read it once all have been asked for.
        """
        # `_texts` has the edited strings that spell structs, such as "(X=1)".
        while self._texts:  # the innermost first, since one may be quoted in another
            for order in sorted(self._texts, key=len, reverse=True):
                self._plan_text(self._texts.pop(order))
        # These are the edits that many structs share.
        if self._group_edits:
            self._plan_group_edits()
        return self._planned

    def _plan_text(self, text: _EditedText) -> None:
        """Plan to replace a string that spells a struct, such as "(X=1,Y=2)", by its edited form.

        `text` has the string's location and all the changes that were gathered for values inside
        it, so that it is rewritten only once. Raise an error if text cannot hold them.
        """
        place = text.place
        old, schema = place.as_found, place.group.schema
        try:
            changes = {
                route: change_in_text_form(change, declared, schema)
                for route, (change, declared) in text.changes.items()
            }
            new_text = edited_text(text_of(old) or "", changes)
            # A typed struct such as /Script/Game.Aim(X=1) that stood without quotes must not gain
            # any.
            unquoted = parse_instanced(new_text) if is_bare(old) else None
            self.replace(place, unquoted or Scalar(new_text))
        except MbsnapError as error:
            raise self.refusal(place, error.cause) from None

    def _plan_group_edits(self) -> None:
        """Move the held-back edits, each shared by many structs, into the final plan.

        Each struct must end up with a single edit for its bytes to be patched. So a shared edit
        that has a struct in common with any other is split up, and merged into its structs' own
        edits.
        """
        waiting, self._group_edits = list(self._group_edits.values()), {}
        # A struct is known by its first byte. Count the edits, shared or single, that each has.
        claims = [(group.sample.codec.source, _starts(group, rows)) for group, rows, _ in waiting]
        edits_by_start: dict[Source, Counter[int]] = defaultdict(Counter)
        for source, starts in claims:
            edits_by_start[source].update(starts)
        for source, start, _end in self._single_edits:
            edits_by_start[source][start] += 1
        for (group, rows, edit), (source, starts) in zip(waiting, claims, strict=True):
            if all(count == 1 for count in map(edits_by_start[source].get, starts)):
                self._plan_group(group, rows, edit)
            else:
                self._change_each_row(group, rows, edit)

    def _plan_group(self, group: Group, rows: Sequence[int], edit: StructEdit) -> None:
        """Add one `edit` to the final plan, for the structs at the indexes `rows` of `group`.

        A group is the alike structs at one path. If all are edited and have one byte layout, a
        single entry serves them, so the change is encoded only once. Otherwise each gets its own.
        """
        batch = group.batch
        # Only structs of one layout have `offsets`, which finds a byte of `sample` in each of them.
        if len(rows) == len(group) and (offsets := batch.offsets):
            self._plan(Planned(batch.sample, edit, batch, offsets))
        else:
            for row in rows:
                self._plan(Planned(batch[row], edit))
        # Noted so that the recorded sizes of the containers around them can be corrected.
        self._edited_rows.append((group, rows))

    def _plan(self, planned: Planned, place: Place | None = None) -> None:
        """Add `planned`, a value with its change, to the final plan from which the file is patched.

        `place` is where the value lies, and is noted so that the recorded sizes of the containers
        around it can be corrected. With None, the caller must add the location to `_edited_rows`
        itself.
        """
        source = planned.value.codec.source
        self._planned[source].append(planned)
        # `source` is the bytes that the value lies in. If they are a byte array nested in the file,
        # whatever holds that changes too.
        for outer in source.outward():
            self._planned.setdefault(outer, [])
        if place:
            self._edited_rows.append((place.group, [place.row]))

    def bodies(self) -> dict[Source, list[Source]]:
        """Return the byte arrays that have edits inside, listed under what holds each.

        A body is a byte array whose content is itself encoded values. A `Source` is the bytes of a
        body or of the whole file, so each key is the file or an outer body. Writing and checking
        the file use this to go into each body, which must be patched by itself and then replaced as
        a whole.
        """
        bodies = defaultdict(list)
        for source in self.planned:
            # A source is some bytes with edits. `held_in` is its byte array, or None for the file.
            if source.held_in is not None:
                bodies[source.held_in.codec.source].append(source)
        return bodies

    def ancestors(self) -> dict[Source, list[Ancestors]]:
        """Return the containers around each edited value, so their sizes can be corrected.

        A binary file records the sizes of its values, and an edit changes the size of all that
        holds it. Each `Ancestors` has a `batch` of alike containers, the indexes (`rows`) of those
        with an edit inside, and the `positions` of the members that lead to an edit. The result's
        keys are the bytes in which the containers lie: the file's own, or a nested byte array's.
        """
        by_source: dict[Source, list[Ancestors]] = defaultdict(list)
        # Reading `planned` also completes `_edited_rows`, the locations of all edited values.
        if not self.planned:
            return by_source
        by_batch: dict[Batch, Ancestors] = {}
        for group, rows in self._edited_rows:
            while rows and (parent := group.parent) is not None:
                known = by_batch.setdefault(parent.batch, Ancestors(parent.batch, set(), set()))
                known.positions.add(group.position(rows[0]))
                # Climb on only from the rows that no earlier edit has climbed from.
                group, rows = parent, list(set(group.owners(rows)) - known.rows)
                known.rows.update(rows)
        for batch, ancestors in by_batch.items():
            by_source[batch.sample.codec.source].append(ancestors)
        return by_source


def _extend_edit(edit: StructEdit, more: StructEdit, struct: Type) -> None:
    """Add the changes in `more` to `edit`, in place, since a struct can have only one edit.

    `struct` is its type in the schema. New members are sorted as that declares them, so that their
    order in the file does not depend on which was planned first.
    """
    had_inserts = bool(edit.inserts)
    edit.add(more)
    if had_inserts and more.inserts and isinstance(struct, StructType):
        ranks: dict[Member | None, int] = {
            member: rank for rank, member in enumerate(struct.members.values())
        }
        edit.inserts.sort(key=lambda insert: ranks.get(struct.member(insert.name), len(ranks)))


def _steps_in_text(place: Place) -> TextRoute:
    """Return the positions that lead to a value from its container, in a struct written as text.

    They say which part of a string such as "(X=1,Y=2)" to change for the value at `place`. That is
    usually one position, but text spells a map as ((Key,Value),...), so a key or a value takes two.
    """
    group, parent = place.group, place.parent
    position = group.position(place.row)
    if parent and isinstance(parent.group.sample, Map) and type(parent.as_found) is List:
        return position, 0 if group.part.is_key else 1
    return (position,)


def _starts(group: Group, rows: Sequence[int]) -> list[int]:
    """Return the byte offset of each value at the indexes `rows` in a group of alike values.

    An offset identifies a struct, so these reveal two edits that apply to the same one.
    """
    if len(rows) * _FEW_ROWS < len(group):
        return [group.batch[row].start for row in rows]
    return list(map(group.batch.starts().__getitem__, rows))


def _holds_container_of_file(value: Value) -> bool:
    """Return whether the value is or holds a container that was read, and not made in memory.

    Such a container is written by copying its old bytes, which would miss any edit inside it.
    """
    # Only a value that was read has an end offset, and only a container has `columns` of parts.
    if value.end and value.columns:
        return True
    return any(_holds_container_of_file(part) for column in value.columns for part in column)


def _with_part(container: Value, position: int, new: Value) -> Value:
    """Return a copy of the container with `new` as its member, item or map value at this position.

    A part that has no bytes of its own is changed by replacing its whole container with this copy.
    """
    old_parts = container.columns[-1].take(range(len(container.columns[-1])))
    codecs = list(old_parts.codecs)
    codecs[position] = Held(new)
    parts = Column(codecs, old_parts.starts, old_parts.ends)
    if isinstance(container, Struct):
        return Struct(container.shape, parts, container.codec, container.start)
    if isinstance(container, Map):
        return Map(container.keys, parts, container.codec, container.start)
    return List(parts, container.codec, container.start)
