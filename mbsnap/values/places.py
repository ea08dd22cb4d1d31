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
        self.type = type_  # what applies to the values; open when they do not fit the declared one
        self.parent, self.part, self.rows = parent, part, rows  # its rows among the part's values
        self._named: tuple[int, Steps] | None = None

    @staticmethod
    def root(batch: Batch, declared: Type, schema: Definitions) -> "Group":
        [(_, resolved, type_)] = resolve_batch(batch, declared, schema)
        return Group(resolved, declared, type_, schema, None, Part(Column.of(batch), [0], 0), [0])

    def __len__(self) -> int:
        return len(self.rows)

    def places(self) -> Iterator["Place"]:
        return (Place(self, row) for row in range(len(self)))

    def walk(self) -> Iterator["Group"]:
        """This group, and every one below it."""
        waiting = [self]
        while waiting:
            yield (group := waiting.pop())
            waiting += reversed(list(group.children()))

    def children(self) -> Iterator["Group"]:
        for part in self.batch.parts:
            yield from self.below(part)

    def member(self, name: str) -> Iterator["Group"]:
        position = self.sample.shape.find(name) if isinstance(self.sample, Struct) else None
        return iter(()) if position is None else self.below(self.batch.member(position))

    def below(self, part: Part, declared: Type | None = None) -> Iterator["Group"]:
        if declared is None and isinstance(self.sample, Struct):
            declared = self.type.child(self.sample.names[part.position(0)])[1]
        elif declared is None:
            declared = self.type.key_type if part.is_key else self.type.item_type
        for indexes, batch in part.batches:
            for some, resolved, type_ in resolve_batch(batch, declared, self.schema):
                rows = indexes if some is None else [indexes[row] for row in some]
                yield Group(resolved, declared, type_, self.schema, self, part, rows)

    def beginning(self, most: int | None) -> "Group":
        batch = beginning(self.batch, most)
        return self if batch is self.batch else self._with(batch, self.rows[: len(batch)])

    def only(self, row: int) -> "Group":
        return self if len(self) == 1 else self._with(Batch.of([self.batch[row]]), [self.rows[row]])

    def showing(self, sample: Value) -> "Group":
        """The same places, as if their values had the members of this one."""
        group = self._with(self.batch, self.rows)
        group.sample = sample
        return group

    def renamed(self, old: str, new: str) -> "Group":
        """The same structs, with another name in the paths to one member."""
        sample = self.sample
        assert isinstance(sample, Struct)
        names = tuple(new if name == old else name for name in sample.names)
        return self.showing(Struct(shape_of(names), sample.values, sample.codec))

    def _with(self, batch: Batch, rows: Sequence[int]) -> "Group":
        return Group(batch, self.declared, self.type, self.schema, self.parent, self.part, rows)

    def lineage(self) -> list["Group"]:
        """From the root to this group."""
        return [*self.parent.lineage(), self] if self.parent is not None else [self]

    @property
    def key(self) -> str | None:
        """The name of the member that it is, as the file spells it."""
        holder = None if self.parent is None else self.parent.sample
        return holder.names[self.part.position(0)] if isinstance(holder, Struct) else None

    @property
    def pattern(self) -> Path:
        if self.parent is None:
            return ()
        step = paths.ANY_ITEM if self.key is None else self.parent.step(0, self.part.position(0))
        return *self.parent.pattern, step

    @property
    def fragment_pattern(self) -> Path:
        """As its pattern, but an item that is an instanced struct has its type."""
        if self.parent is None:
            return ()
        path = self.sample.struct_type if isinstance(self.sample, Struct) else None
        is_fragment = path and isinstance(self.parent.sample, List) and self.parent.parent
        step = (
            paths.id_step(STRUCT_TYPE, short_type_name(path or ""))
            if is_fragment
            else self.pattern[-1]
        )
        return *self.parent.fragment_pattern, step

    @property
    def is_sparse(self) -> bool:
        """The engine may leave out an instanced struct's defaults, but writes items whole."""
        if self.sample.codec.form == "instanced":
            return True
        return self.parent is not None and self.key is not None and self.parent.is_sparse

    def owner(self, row: int) -> int:
        """The parent's row that holds this one."""
        return self.part.owners[self.rows[row]]

    def owners(self, rows: Iterable[int]) -> Iterator[int]:
        return map(self.part.owners.__getitem__, map(self.rows.__getitem__, rows))

    def position(self, row: int) -> int:
        return self.part.position(self.rows[row])

    def orders(self, rows: Sequence[int]) -> list[tuple[int, ...]]:
        """Keys that sort places as they stand in the file."""
        if self.parent is None:
            return [()] * len(rows)
        owners, positions = self._locate(rows)
        above = dict(zip(distinct := list(set(owners)), self.parent.orders(distinct), strict=True))
        return [(*above[owner], at) for owner, at in zip(owners, positions, strict=False)]

    def paths(self, rows: Sequence[int]) -> list[Path]:
        if self.parent is None:
            return [()] * len(rows)
        (owners, positions), parent = self._locate(rows), self.parent
        above = dict(zip(distinct := sorted(set(owners)), parent.paths(distinct), strict=True))
        if self.key is not None:
            steps: Iterable[Step] = repeat(self.pattern[-1])
        elif len(distinct) == 1 and isinstance(parent.sample, List):
            steps = map(parent._item_steps(distinct[0]).__getitem__, positions)
        else:
            steps = map(parent.step, owners, positions)
        return [(*above[owner], step) for owner, step in zip(owners, steps, strict=False)]

    def _locate(self, rows: Sequence[int]) -> tuple[list[int], Iterable[int]]:
        indexes, positions = list(map(self.rows.__getitem__, rows)), self.part.positions
        owners = list(map(self.part.owners.__getitem__, indexes))
        return owners, repeat(positions) if isinstance(positions, int) else map(
            positions.__getitem__, indexes
        )

    def step(self, row: int, position: int) -> Step:
        """From one of its values to what stands at that position in it."""
        if isinstance(self.sample, Struct):
            return paths.member_step(self.type.child(self.sample.names[position])[0])
        if isinstance(self.sample, Map):
            return key_step(self.batch[row].columns[0][position], self.type.key_type, self.schema)
        return self._item_steps(row)[position]

    def _item_steps(self, row: int) -> Steps:
        if self._named is None or self._named[0] != row:
            items = self.batch[row].columns
            self._named = row, item_steps(items, self.type.item_type, self.schema)[0]
        return self._named[1]


class Place(NamedTuple):
    group: Group
    row: int = 0

    @property
    def value(self) -> Value:
        """In its usual spelling."""
        return resolve(self.group.batch[self.row], self.type, self.group.schema)[0]

    @property
    def as_found(self) -> Value:
        """As its file spells it."""
        column, index = self.group.part.column, self.group.rows[self.row]
        return column[index]

    @property
    def as_recorded(self) -> Value:
        """To be written elsewhere. A binary optional shows as its value, and gets its type back."""
        value, parent = self.as_found, self.parent
        slot = parent.value.columns[-1].codecs[self.group.position(self.row)] if parent else None
        if slot and slot.source is value.codec.source and slot.type.name == "OptionalProperty":
            value, wire = copy(value), slot.type
            if value.codec.type != wire and not wire.children[0].children:
                wire = wire._replace(children=(value.codec.type,))  # as a legacy inner tag has it
            value.codec = Codec(value.codec.form, wire)
        return value

    @property
    def type(self) -> Type:
        return self.group.type

    @property
    def path(self) -> Path:
        return self.group.paths([self.row])[0]

    @property
    def order(self) -> tuple[int, ...]:
        return self.group.orders([self.row])[0]

    @property
    def parent(self) -> "Place | None":
        group = self.group
        return None if group.parent is None else Place(group.parent, group.owner(self.row))

    @property
    def is_absent(self) -> bool:
        """Whether it is a member that the file leaves out, and so holds its default."""
        parent = self.parent
        return parent is not None and self.group.position(self.row) >= parent.size

    @property
    def size(self) -> int:
        """How many members, items or entries it has."""
        columns = self.value.columns
        return len(columns[-1]) if columns else 0

    def named_by(self, steps: Steps) -> "Place":
        """The same list, with other steps to its items."""
        group = self.group.showing(self.group.sample)
        group._named = self.row, steps
        return Place(group, self.row)

    def child(self, position: int) -> "Place":
        part = Part(self.value.columns[-1].take([position]), [self.row], position)
        return Place(next(self.group.below(part)))

    def descend(self, positions: Iterable[int]) -> "Place":
        return reduce(Place.child, positions, self)
