"""The one way to walk a snapshot and to address its values.

A group is the places that one pattern names and whose values are alike. A place is one row of a
group. Whole files are walked by groups, and paths are worked out only for the places that need one.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import reduce
from itertools import repeat
from typing import NamedTuple

from mbsnap.values import paths
from mbsnap.values.batches import Batch, Part, beginning
from mbsnap.values.canonical import key_step
from mbsnap.values.declared import Definitions, Type
from mbsnap.values.model import Codec, Column, List, Map, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, shape_of
from mbsnap.values.paths import Path, Step
from mbsnap.values.spelling import resolve, resolve_batch
from mbsnap.values.steps import Steps, item_steps
from mbsnap.values.wire import short_type_name


class Group:
    """A batch of alike values that knows where in the file they are, and what type they have.

    In `{"Units": [{"Health": 90.5}, {"Health": 12.0}]}`, the group `Units[*].Health` has two rows.
    Its parent is the group `Units[*]`. Units of different shapes would make several such groups.

    A Batch is only the values. A Place is one row of a group.
    """

    __slots__ = (
        "_named", "batch", "declared", "parent", "part", "rows", "sample", "schema",
        "type",
    )  # fmt: skip

    def __init__(
        self,
        batch: Batch,
        declared: Type,
        type_: Type,
        schema: Definitions,
        parent: "Group | None",
        part: Part,
        rows: Sequence[int],
    ) -> None:
        """Tie a `batch` of alike values to their location and type, to walk a file in bulk.

        For Units[*].Health, `parent` is the group Units[*]; it is None at the top. `part` has the
        Health of all those units, and `rows` the indexes in it of the values in `batch`. `declared`
        is the type that `schema` expects there. `type_` is the one that really applies, such as the
        type that an FInstancedStruct names.
        """
        self.batch, self.sample, self.schema = batch, batch.sample, schema
        self.declared = declared  # what its parent's type says
        self.type = type_  # what applies to the values; OPEN when they do not fit the declared one
        self.parent = parent  # None for the root
        self.part = part  # the part of the parent's batch that its values come from
        self.rows = rows  # the index of each among that part's values
        self._named: tuple[int, Steps] | None = None  # the last list asked about, and its steps

    @staticmethod
    def root(batch: Batch, declared: Type, schema: Definitions) -> "Group":
        """Return the group of just a snapshot's top-level value, from which every walk starts.

        A group is alike values with their location and type. `batch` holds that one value, and
        `declared` is its type in `schema`.
        """
        [(_, resolved, type_)] = resolve_batch(batch, declared, schema)
        part = Part(Column.of(batch), owners=[0], positions=0)
        return Group(resolved, declared, type_, schema, parent=None, part=part, rows=[0])

    def __len__(self) -> int:
        """Return how many values this holds, such as one for each unit at Units[*].Health."""
        return len(self.rows)

    def places(self) -> Iterator["Place"]:
        """Yield each of the group's values as a `Place`, which knows its own path and parent.

        This is for work that must go one value at a time, such as reporting or editing one.
        """
        return (Place(self, row) for row in range(len(self)))

    def walk(self) -> Iterator["Group"]:
        """Yield this group of alike values and every group nested inside them, depth first.

        From the top, that visits a whole snapshot, with all of Units[*].Health, say, in one go.
        """
        waiting = [self]
        while waiting:
            group = waiting.pop()
            yield group
            waiting += reversed(list(group.children()))

    def children(self) -> Iterator["Group"]:
        """Yield what lies directly inside this group's values, in groups of alike values.

        That is structs' members, lists' items, or maps' keys and values. Code that walks a whole
        snapshot calls this to go down one level.
        """
        for part in self.batch.parts:
            yield from self.below(part)

    def member(self, name: str) -> Iterator["Group"]:
        """Yield the member `name` of all this group's structs, as groups of alike values.

        This reads a member such as Health in bulk. There are several groups if its values differ in
        kind or type, and none if the structs lack it.
        """
        position = self.sample.shape.find(name) if isinstance(self.sample, Struct) else None
        return iter(()) if position is None else self.below(self.batch.member(position))

    def below(self, part: Part, declared: Type | None = None) -> Iterator["Group"]:
        """Yield the values of `part`, sorted into groups of alike values that know their type.

        This is how any walk goes down a level. `part` has values from directly inside this group's
        containers: one member of all the structs, or items, keys or map values. `declared`, if
        given, overrides the type that the schema gives them.
        """
        if declared is None:
            if isinstance(self.sample, Struct):
                _, declared = self.type.child(self.sample.names[part.position(0)])
            else:
                declared = self.type.key_type if part.is_key else self.type.item_type
        for indexes, batch in part.batches:
            for piece_rows, resolved, type_ in resolve_batch(batch, declared, self.schema):
                rows = indexes if piece_rows is None else [indexes[row] for row in piece_rows]
                yield Group(resolved, declared, type_, self.schema, self, part, rows)

    def beginning(self, most: int | None) -> "Group":
        """Return this group of lists cut down to `most` lists of `most` items, for a quick look.

        A search tries that before it pays for a whole file. A group of anything but lists comes
        back as it is, and so does every group when `most` is None.
        """
        batch = beginning(self.batch, most)
        return self if batch is self.batch else self._with(batch, self.rows[: len(batch)])

    def only(self, row: int) -> "Group":
        """Return a group of just the value at the index `row`, which keeps its path and type.

        Code that walks whole groups of alike values can then be run on a single one.
        """
        return self if len(self) == 1 else self._with(Batch.of([self.batch[row]]), [self.rows[row]])

    def showing(self, sample: Value) -> "Group":
        """Return a copy of this group of alike values, with `sample` as the example of them all.

        The values stay the same, but paths take their member names from the example. So this lets a
        path name a member that the file lacks, or that is being renamed.
        """
        group = self._with(self.batch, self.rows)
        group.sample = sample
        return group

    def renamed(self, old: str, new: str) -> "Group":
        """Return a copy of this group of structs, in whose paths the member `old` is called `new`.

        After a migration renames a member, it must reach the values inside it by the new name. No
        value changes: only the example struct (`sample`), from which paths take their names.
        """
        sample = self.sample
        assert isinstance(sample, Struct)
        names = tuple(new if name == old else name for name in sample.names)
        return self.showing(Struct(shape_of(names), sample.values, sample.codec))

    def _with(self, batch: Batch, rows: Sequence[int]) -> "Group":
        """Return a copy of this group that holds only `batch`, some of its values.

        A group is the alike values at one path, such as Units[*].Health. The copy keeps that
        location and its types. `self.part` has the Health of all those units, and `rows` has the
        index there of each value in `batch`. Paths are worked out from those indexes.
        """
        return Group(batch, self.declared, self.type, self.schema, self.parent, self.part, rows)

    def lineage(self) -> list["Group"]:
        """Return the groups of values that enclose these, from the file's top down to this one.

        For Units[*].Health, they are the whole file, Units, Units[*] and Units[*].Health. Callers
        use them to ask what a value lies inside.
        """
        return [*self.parent.lineage(), self] if self.parent is not None else [self]

    @property
    def key(self) -> str | None:
        """Return the name, as the file spells it, of the member that these values are from.

        This object holds alike values at one path. For Units[*].Health, the name may be "health".
        The result is None for a list's items, a map's entries and the top of the file.
        """
        holder = None if self.parent is None else self.parent.sample
        return holder.names[self.part.position(0)] if isinstance(holder, Struct) else None

    @property
    def pattern(self) -> Path:
        """Return the path that all the group's values share, such as Units[*].Health.

        Items and map entries are wildcards, so it names them all at once, in a message or as a key.
        """
        if self.parent is None:
            return ()
        # Only a struct's member has a `key`, its name.
        step = paths.ANY_ITEM if self.key is None else self.parent.step(0, self.part.position(0))
        return *self.parent.pattern, step

    @property
    def fragment_pattern(self) -> Path:
        """Return the wildcard path of this group's values, with list items named by struct type.

        An entity keeps its data in a list of structs of different types, called fragments. A path
        such as Units[*].Fragments[_structType=Health].Current tells the user which is meant, where
        Fragments[*] would not. The items of a list that is the whole file stay [*].
        """
        parent = self.parent
        if parent is None:
            return ()
        type_path = self.sample.struct_type if isinstance(self.sample, Struct) else None
        is_in_inner_list = isinstance(parent.sample, List) and parent.parent is not None
        if type_path and is_in_inner_list:
            step = paths.id_step(STRUCT_TYPE, short_type_name(type_path))
        else:
            step = self.pattern[-1]
        return *parent.fragment_pattern, step

    @property
    def is_sparse(self) -> bool:
        """Return whether a healthy file may omit these structs' members at their defaults.

        This object holds structs of one shape at one path. If the answer is yes, validation reports
        no missing member in them. Unreal omits such members in an FInstancedStruct and in the
        structs that are its members, but writes a list's items whole.
        """
        if self.sample.codec.form == "instanced":
            return True
        return self.parent is not None and self.key is not None and self.parent.is_sparse

    def owner(self, row: int) -> int:
        """Return the index, in the parent group, of the container that holds one value.

        A group is the values of one shape at one path, such as Units[*].Health, and `row` is the
        value's index in it. The parent group is then Units[*], so the result leads from a Health
        back to its unit.
        """
        return self.part.owners[self.rows[row]]

    def owners(self, rows: Iterable[int]) -> Iterator[int]:
        """Yield which container holds each of the group's values at the indexes `rows`.

        Each result is an index into the parent group. It leads from values of Units[*].Health, say,
        back up to their units.
        """
        return map(self.part.owners.__getitem__, map(self.rows.__getitem__, rows))

    def position(self, row: int) -> int:
        """Return where the group's value at the index `row` stands in its struct, list or map.

        A group pools alike values from many containers, so a path or an edit needs this to find
        one.
        """
        return self.part.position(self.rows[row])

    def orders(self, rows: Sequence[int]) -> list[tuple[int, ...]]:
        """Return keys that sort the group's values at the indexes `rows` into the file's order.

        A key is the value's position in each container, from the top of the file down. Values are
        visited in groups of alike ones, and reports restore the order with these.
        """
        if self.parent is None:
            return [()] * len(rows)
        owners, positions = self._locate(rows)
        distinct = list(set(owners))
        above = dict(zip(distinct, self.parent.orders(distinct), strict=True))
        return [
            (*above[owner], position) for owner, position in zip(owners, positions, strict=False)
        ]

    def paths(self, rows: Sequence[int]) -> list[Path]:
        """Return the path, such as Units[UniqueID=8].Hp, of each value at the indexes `rows`.

        Paths are costly, and so made only for values that get reported. Ask for many at once, to
        share the work.
        """
        parent = self.parent
        if parent is None:
            return [()] * len(rows)
        owners, positions = self._locate(rows)
        distinct = sorted(set(owners))
        above = dict(zip(distinct, parent.paths(distinct), strict=True))
        if self.key is not None:  # a member, so every row has the same last step
            steps: Iterable[Step] = repeat(self.pattern[-1])
        elif len(distinct) == 1 and isinstance(parent.sample, List):  # the items of one list
            steps = map(parent._item_steps(distinct[0]).__getitem__, positions)
        else:
            steps = map(parent.step, owners, positions)
        return [(*above[owner], step) for owner, step in zip(owners, steps, strict=False)]

    def _locate(self, rows: Sequence[int]) -> tuple[list[int], Iterable[int]]:
        """Return which container holds each value at the indexes `rows`, and the position in it.

        A group pools alike values from many containers, and their paths are built upwards from
        these two facts. A container is given as an index into the parent group. The positions
        repeat without end if they are all the same.
        """
        indexes = list(map(self.rows.__getitem__, rows))
        owners = list(map(self.part.owners.__getitem__, indexes))
        positions = self.part.positions
        if isinstance(positions, int):
            return owners, repeat(positions)
        return owners, map(positions.__getitem__, indexes)

    def step(self, row: int, position: int) -> Step:
        """Return the piece of a path, such as .Health or [UniqueID=8], that leads into a container.

        The container is the group's value at the index `row`, and the piece leads to its member,
        item or entry at `position`. Members get the schema's spelling, and items their id if they
        have one.
        """
        if isinstance(self.sample, Struct):
            name, _ = self.type.child(self.sample.names[position])
            return paths.member_step(name)
        if isinstance(self.sample, Map):
            keys = self.batch[row].columns[0]
            return key_step(keys[position], self.type.key_type, self.schema)
        return self._item_steps(row)[position]

    def _item_steps(self, row: int) -> Steps:
        """Return the piece of path, such as [UniqueID=8], for each item of one list.

        This object holds many lists of one type, and `row` is the index of the list that is meant.
        Finding the items' ids is costly, and one list is often asked about again, so the last
        answer is kept.
        """
        if self._named is None or self._named[0] != row:
            [steps] = item_steps(self.batch[row].columns, self.type.item_type, self.schema)
            self._named = row, steps
        return self._named[1]


class Place(NamedTuple):
    """One value in a snapshot, with its type, its path and the way back up to the root.

    The place `Units[UniqueID=8].Health` is row 1 of the group `Units[*].Health`. Its `value` is
    12.0, and its `parent` is that unit.

    A Value knows only its own bytes. A Group is many places, and is the quick way to visit them.
    """

    group: Group
    row: int = 0

    @property
    def value(self) -> Value:
        """Return the value at this location in the snapshot, in the same form for any file format.

        For example, the text (X=1,Y=2) that the schema declares as a vector comes back as a Struct.
        """
        value, _ = resolve(self.group.batch[self.row], self.type, self.group.schema)
        return value

    @property
    def as_found(self) -> Value:
        """Return the value at this location just as its file spells it, which an edit must replace.

        A struct that is written as text stays a string here, whereas the property `value` parses
        it.
        """
        column, index = self.group.part.column, self.group.rows[self.row]
        return column[index]

    @property
    def as_recorded(self) -> Value:
        """Return the value at this location with the full type that its file records for it.

        A binary file's TOptional is read as just the value inside it. Here it gets its optional
        type back, so that a migration which moves it writes it as what it was.
        """
        value, parent = self.as_found, self.parent
        if parent is None:
            return value
        # The container's reader for this position still has the type around the value.
        slot = parent.value.columns[-1].codecs[self.group.position(self.row)]
        if slot.source is not value.codec.source or slot.type.name != "OptionalProperty":
            return value
        wire = slot.type
        # Older files give the optional only a bare inner type, and the value has the full one.
        if value.codec.type != wire and not wire.children[0].children:
            wire = wire._replace(children=(value.codec.type,))
        optional = copy(value)
        optional.codec = Codec(value.codec.form, wire)
        return optional

    @property
    def type(self) -> Type:
        """Return the schema's type for the value at this location, or `OPEN` if it gives none."""
        return self.group.type

    @property
    def path(self) -> Path:
        """Return the path by which reports name this value, such as Units[UniqueID=8].Health."""
        return self.group.paths([self.row])[0]

    @property
    def order(self) -> tuple[int, ...]:
        """Return a key by which values sort in the file's order.

        It is this value's position in each container, from the top of the file down.
        """
        return self.group.orders([self.row])[0]

    @property
    def parent(self) -> "Place | None":
        """Return the location of the container that holds this value, or None at the top."""
        group = self.group
        return None if group.parent is None else Place(group.parent, group.owner(self.row))

    @property
    def is_absent(self) -> bool:
        """Return whether this is a member that the file leaves out, and so holds its default.

        A user's path may still name one, and an edit must then add it and not replace it. Such a
        member is given a position after its struct's real ones.
        """
        parent = self.parent
        return parent is not None and self.group.position(self.row) >= parent.size

    @property
    def size(self) -> int:
        """Return how many members, items or entries the value here has, which is 0 for a scalar."""
        columns = self.value.columns
        return len(columns[-1]) if columns else 0

    def named_by(self, steps: Steps) -> "Place":
        """Return a copy of this list's location, in whose paths the items are named by other ids.

        `steps` has the piece of path for each item, such as [Kind=Archer]. A user's path such as
        Units[Kind=Archer] can then be matched, though the items usually go by, say, UniqueID.
        """
        group = self.group.showing(self.group.sample)
        group._named = self.row, steps
        return Place(group, self.row)

    def child(self, position: int) -> "Place":
        """Return the location of the member, item or map value at `position` inside this value.

        Unlike the bare value, it knows its own path and its type in the schema.
        """
        part = Part(self.value.columns[-1].take([position]), [self.row], position)
        return Place(next(self.group.below(part)))

    def descend(self, positions: Iterable[int]) -> "Place":
        """Return the location reached from here by taking the member or item at each position.

        It finds the same nested value again after the snapshot is reopened with fuller types, which
        makes the old locations out of date.
        """
        return reduce(Place.child, positions, self)
