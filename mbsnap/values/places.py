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
        self.batch, self.sample, self.schema = batch, batch.sample, schema
        self.declared = declared  # what its parent's type says
        self.type = type_  # what applies to the values; OPEN when they do not fit the declared one
        self.parent = parent  # None for the root
        self.part = part  # the part of the parent's batch that its values come from
        self.rows = rows  # the index of each among that part's values
        self._named: tuple[int, Steps] | None = None  # the last list asked about, and its steps

    @staticmethod
    def root(batch: Batch, declared: Type, schema: Definitions) -> "Group":
        """Return the group at the top of a snapshot, given a batch of just its root value."""
        [(_, resolved, type_)] = resolve_batch(batch, declared, schema)
        part = Part(Column.of(batch), owners=[0], positions=0)
        return Group(resolved, declared, type_, schema, parent=None, part=part, rows=[0])

    def __len__(self) -> int:
        return len(self.rows)

    def places(self) -> Iterator["Place"]:
        """Yield the place of each row."""
        return (Place(self, row) for row in range(len(self)))

    def walk(self) -> Iterator["Group"]:
        """Yield this group and every one below it, depth first."""
        waiting = [self]
        while waiting:
            group = waiting.pop()
            yield group
            waiting += reversed(list(group.children()))

    def children(self) -> Iterator["Group"]:
        """Yield the groups directly below: of members, of items, or of a map's keys and values."""
        for part in self.batch.parts:
            yield from self.below(part)

    def member(self, name: str) -> Iterator["Group"]:
        """Yield the groups that hold this member of the rows, or none if they lack it.

        There are several when the member's values are not all alike.
        """
        position = self.sample.shape.find(name) if isinstance(self.sample, Struct) else None
        return iter(()) if position is None else self.below(self.batch.member(position))

    def below(self, part: Part, declared: Type | None = None) -> Iterator["Group"]:
        """Yield the groups that one part of this group's batch sorts into.

        `declared` overrides the type that this group's own type gives to the part's values.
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
        """Return a group of lists cut down to `most` lists of `most` items, for a quick look.

        Any other group comes back as it is, and so does every group when `most` is None.
        """
        batch = beginning(self.batch, most)
        return self if batch is self.batch else self._with(batch, self.rows[: len(batch)])

    def only(self, row: int) -> "Group":
        """Return a group of just this row, which keeps its path."""
        return self if len(self) == 1 else self._with(Batch.of([self.batch[row]]), [self.rows[row]])

    def showing(self, sample: Value) -> "Group":
        """Return a copy of the group, as if its values had the members of this sample."""
        group = self._with(self.batch, self.rows)
        group.sample = sample
        return group

    def renamed(self, old: str, new: str) -> "Group":
        """Return a copy of this group of structs, in whose paths the member `old` is `new`."""
        sample = self.sample
        assert isinstance(sample, Struct)
        names = tuple(new if name == old else name for name in sample.names)
        return self.showing(Struct(shape_of(names), sample.values, sample.codec))

    def _with(self, batch: Batch, rows: Sequence[int]) -> "Group":
        """Return a group with this one's types and parent, but with other values and rows."""
        return Group(batch, self.declared, self.type, self.schema, self.parent, self.part, rows)

    def lineage(self) -> list["Group"]:
        """Return the groups from the root down to this one."""
        return [*self.parent.lineage(), self] if self.parent is not None else [self]

    @property
    def key(self) -> str | None:
        """Return the name of the member that it is, as the file spells it, or None if no member."""
        holder = None if self.parent is None else self.parent.sample
        return holder.names[self.part.position(0)] if isinstance(holder, Struct) else None

    @property
    def pattern(self) -> Path:
        """Return the path that all its rows share, such as Units[*].Health."""
        if self.parent is None:
            return ()
        step = paths.ANY_ITEM if self.key is None else self.parent.step(0, self.part.position(0))
        return *self.parent.pattern, step

    @property
    def fragment_pattern(self) -> Path:
        """Return the path that all its rows share, with each instanced item named by its type.

        An example is Units[*].Fragments[_structType=Health].Current. The items of a list that is
        the whole file stay [*].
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
        """Return whether a healthy file may leave out these structs' members at their defaults.

        The engine does so in an instanced struct and in its members, but writes items whole.
        """
        if self.sample.codec.form == "instanced":
            return True
        return self.parent is not None and self.key is not None and self.parent.is_sparse

    def owner(self, row: int) -> int:
        """Return the row of the parent group that holds this row."""
        return self.part.owners[self.rows[row]]

    def owners(self, rows: Iterable[int]) -> Iterator[int]:
        """Yield, for each of these rows, the row of the parent group that holds it."""
        return map(self.part.owners.__getitem__, map(self.rows.__getitem__, rows))

    def position(self, row: int) -> int:
        """Return where this row stands among the members, items or entries of what holds it."""
        return self.part.position(self.rows[row])

    def orders(self, rows: Sequence[int]) -> list[tuple[int, ...]]:
        """Return, for each row, its positions from the root down. They sort in the file's order."""
        if self.parent is None:
            return [()] * len(rows)
        owners, positions = self._locate(rows)
        distinct = list(set(owners))
        above = dict(zip(distinct, self.parent.orders(distinct), strict=True))
        return [
            (*above[owner], position) for owner, position in zip(owners, positions, strict=False)
        ]

    def paths(self, rows: Sequence[int]) -> list[Path]:
        """Return the exact path of each of these rows. Ask for many at once, to share the work."""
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
        """Return the parent's row that holds each of these rows, and each one's position in it.

        The positions repeat without end if they are all the same.
        """
        indexes = list(map(self.rows.__getitem__, rows))
        owners = list(map(self.part.owners.__getitem__, indexes))
        positions = self.part.positions
        if isinstance(positions, int):
            return owners, repeat(positions)
        return owners, map(positions.__getitem__, indexes)

    def step(self, row: int, position: int) -> Step:
        """Return the path step from one row's value to what stands at this position in it."""
        if isinstance(self.sample, Struct):
            name, _ = self.type.child(self.sample.names[position])
            return paths.member_step(name)
        if isinstance(self.sample, Map):
            keys = self.batch[row].columns[0]
            return key_step(keys[position], self.type.key_type, self.schema)
        return self._item_steps(row)[position]

    def _item_steps(self, row: int) -> Steps:
        """Return the steps to the items of the list in this row. The last answer is kept."""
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
        """Return the value in its usual spelling, such as a Struct where the file has its text."""
        value, _ = resolve(self.group.batch[self.row], self.type, self.group.schema)
        return value

    @property
    def as_found(self) -> Value:
        """Return the value just as its file spells it, which is what an edit must replace."""
        column, index = self.group.part.column, self.group.rows[self.row]
        return column[index]

    @property
    def as_recorded(self) -> Value:
        """Return the value as found, with its full recorded type, to be written elsewhere.

        A binary optional is read as the value inside it. Here it gets its optional type back.
        """
        value, parent = self.as_found, self.parent
        if parent is None:
            return value
        slot = parent.value.columns[-1].codecs[self.group.position(self.row)]
        if slot.source is not value.codec.source or slot.type.name != "OptionalProperty":
            return value
        wire = slot.type
        if value.codec.type != wire and not wire.children[0].children:
            wire = wire._replace(children=(value.codec.type,))  # as a legacy inner tag has it
        optional = copy(value)
        optional.codec = Codec(value.codec.form, wire)
        return optional

    @property
    def type(self) -> Type:
        """Return the schema's type that applies to the value, or OPEN if none does."""
        return self.group.type

    @property
    def path(self) -> Path:
        """Return its exact path from the root, such as Units[UniqueID=8].Health."""
        return self.group.paths([self.row])[0]

    @property
    def order(self) -> tuple[int, ...]:
        """Return its positions from the root down, which sort places in the file's order."""
        return self.group.orders([self.row])[0]

    @property
    def parent(self) -> "Place | None":
        """Return the place of the container that holds it, or None for the root."""
        group = self.group
        return None if group.parent is None else Place(group.parent, group.owner(self.row))

    @property
    def is_absent(self) -> bool:
        """Return whether it is a member that the file leaves out, and so holds its default."""
        parent = self.parent
        return parent is not None and self.group.position(self.row) >= parent.size

    @property
    def size(self) -> int:
        """Return how many members, items or entries it has, which is 0 for a scalar."""
        columns = self.value.columns
        return len(columns[-1]) if columns else 0

    def named_by(self, steps: Steps) -> "Place":
        """Return this place of a list, with `steps` to name its items in their paths."""
        group = self.group.showing(self.group.sample)
        group._named = self.row, steps
        return Place(group, self.row)

    def child(self, position: int) -> "Place":
        """Return the place of the member, item or map's value at this position in it."""
        part = Part(self.value.columns[-1].take([position]), [self.row], position)
        return Place(next(self.group.below(part)))

    def descend(self, positions: Iterable[int]) -> "Place":
        """Return the place that is reached by taking the child at each position in turn."""
        return reduce(Place.child, positions, self)
