"""Looks up, in one peer's frame, the paths at which another frame has errors.

`Entities[UniqueID=7].Health` differs in frame 40. What it was in frame 39 shows which peer moved,
and what it is in frame 42 shows whether the other one caught up.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.handles import USUAL_MEMBERS
from mbsnap.comparison.log import SERVER
from mbsnap.comparison.packing import Leaves, loosened
from mbsnap.comparison.settings import Comparison
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical, key_step
from mbsnap.values.declared import Type
from mbsnap.values.describe import brief
from mbsnap.values.model import List, Map, Scalar, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import Path, Step, id_step, member_step
from mbsnap.values.spelling import resolve
from mbsnap.values.steps import ENTITY_ID, Steps, item_steps, steps_by_name

_AT_HAND = 256  # containers


class Held(NamedTuple):
    """A number, text, bool or handle that a frame holds."""

    value: object  # as a finding has its client's and server's values
    text: str  # for a message


class _Typed(NamedTuple):
    """A value in a snapshot, with the type that the schema gives it."""

    value: Value
    type: Type


class FrameValues:
    """One peer's frame, in which many paths can be looked up quickly."""

    def __init__(self, snapshot: Snapshot, comparison: Comparison) -> None:
        """Prepare to look into `snapshot`. `comparison` has the handles, and what is hidden."""
        self._snapshot, self._schema = snapshot, snapshot.schema
        self._comparison = replace(comparison, handles_may_be_absent=True)
        # Errors come entity by entity, and so share the containers that were used last.
        self._container = lru_cache(maxsize=_AT_HAND)(self._find)
        self._positions_in = lru_cache(maxsize=_AT_HAND)(self._read_positions)

    @cached_property
    def _comparer(self) -> Comparer:
        """Return a comparer of this frame with itself, for what it knows of handles and hiding."""
        return Comparer(self._snapshot, self._snapshot, self._comparison)

    def has(self, path: Path) -> bool:
        """Return whether this frame has anything at the path."""
        return self._find(path) is not None

    def is_ambiguous(self, path: Path) -> bool:
        """Return whether a path picks an item by an id or a type that several have here."""
        for depth, step in enumerate(path):
            if step.kind == "item" and step.name:
                second = id_step(step.name, step.label, occurrence=2)
                if second.text.lower() in self._positions_in(path[:depth], step.name):
                    return True
        return False

    def value_of(self, error: Finding) -> Held | None:
        """Return this frame's value at an error's path, or None unless it is a scalar or a handle.

        A handle gives the entity that it names, as in the error itself.
        """
        found = self._find(error.steps)
        if not found or self.is_ambiguous(error.steps):
            return None
        value, type_ = found
        if error.is_of_a_handle and not isinstance(value, Scalar):
            handles = self._comparer.handles
            entity = handles.entity(SERVER, value, is_sure=True) if handles else None
            return Held(entity.id, entity.text) if entity else None
        if not isinstance(value, Scalar) or type(value.value) is bytes:
            return None
        return Held(canonical(value, type_, self._schema), brief(value, type_))

    def records_beside(self, record: Path) -> dict[Step, int]:
        """Return the step to each record with an id in a list or a map, with its position.

        `record` is the path of one of them, such as `Units[UniqueID=7]`, which this frame need not
        have. The steps spell the id's name as that path does.
        """
        last = record[-1]
        steps = enumerate(self._steps_in(record[:-1], last.name if last.kind == "item" else ""))
        return {
            id_step(last.name, step.label) if step.kind == "item" else step: position
            for position, step in steps
            if step.name
        }

    def states(self, record: Path, positions: dict[Step, int]) -> dict[Step, Leaves]:
        """Return what some records of one list or map hold, to know them under other ids.

        `record` is the path of any record in it, and `positions` says where each wanted one lies.
        What the user hides is left out, and so are each record's own id and handle.
        """
        leaves = self._leaves(record[:-1], [*positions.values()])
        # Under --handle, each handle has become a text.
        handles = self._comparer.handles
        entities = handles.entities[SERVER].values() if handles else ()
        with_ids = (entity for entity in entities if not entity.is_anonymous)
        own_handles = {entity.id: entity.stand_in for entity in with_ids}
        id_name = record[-1].name if record[-1].kind == "item" else ENTITY_ID
        return {
            step: _without_own_id(leaves[position], id_name, own_handles.get(step.label))
            for step, position in positions.items()
        }

    def has_same_item(self, item: Path, later: "FrameValues") -> bool:
        """Return whether a position, such as `Units[3]`, seems to hold the same in a `later` frame.

        Items without ids shift as others come and go. So the list must have kept its length, and a
        struct must be more like the one that was in its place than like that one's neighbours.
        """
        old, new = self._container(item[:-1]), later._container(item[:-1])
        if not (old and new and isinstance(old.value, List) and isinstance(new.value, List)):
            return False
        size, position = len(old.value.items), int(item[-1].text[1:-1])
        if not position < size == len(new.value.items):
            return False
        was, now = old.value.items[position], new.value.items[position]
        if not (isinstance(was, Struct) and isinstance(now, Struct)):
            return True
        neighbours = range(max(position - 1, 0), min(position + 2, size))
        state = later._leaves(item[:-1], [position])[position]
        distances = {
            at: len(state ^ held) for at, held in self._leaves(item[:-1], neighbours).items()
        }
        return was.struct_type == now.struct_type and distances[position] == min(distances.values())

    def _leaves(self, path: Path, positions: Sequence[int]) -> dict[int, Leaves]:
        """Return the values of some items in the container at `path`, but for hidden ones."""
        holder = self._container(path)
        assert holder
        items, item_type = holder.value.columns[-1], holder.type.item_type
        return self._comparer.packer.leaves(SERVER, items, positions, item_type, path)

    def _find(self, path: Path) -> _Typed | None:
        """Return the value at a path, or None if this frame has none.

        The schema's default stands in for a member that the file leaves out.
        """
        if not path:
            return _Typed(self._snapshot.root.value, self._snapshot.root.type)
        if not (holder := self._container(path[:-1])):
            return None
        step = path[-1]
        if isinstance(holder.value, Struct):
            child = _member_of(holder.value, holder.type, step.name)
        else:
            name = step.name if step.kind == "item" else ""
            position = self._positions_in(path[:-1], name).get(step.text.lower())
            if position is None:
                return None
            child = _Typed(holder.value.columns[-1][position], holder.type.item_type)
        return _Typed(*resolve(*child, self._schema)) if child else None

    def _read_positions(self, path: Path, id_name: str) -> dict[str, int]:
        """Return where each item or entry lies in the list or map at `path`, by its step's text.

        The texts are in lower case. A list's items go by the member `id_name`, or by position.
        """
        steps = enumerate(self._steps_in(path, id_name))
        return {step.text.lower(): position for position, step in steps}

    def _steps_in(self, path: Path, id_name: str) -> list[Step]:
        """Return the step to each item or entry of the list or map at `path`, or [] if it is none.

        A list's items are named by the member `id_name`, or by position if that is empty.
        """
        if not (holder := self._container(path)):
            return []
        value, type_ = holder
        if isinstance(value, Map):
            return [key_step(key, type_.key_type, self._schema) for key in value.keys]
        if isinstance(value, Struct):  # as JSON spells a map
            return list(map(member_step, value.names))
        if not isinstance(value, List):
            return []
        steps = Steps.by(None, value.items, type_.item_type, self._schema)
        if id_name:
            [steps] = item_steps([value.items], type_.item_type, self._schema)
            if (steps.name or "").lower() != id_name.lower():  # as under --key
                steps = steps_by_name(id_name, value.items, type_.item_type, self._schema)
        return [steps[position] for position in range(len(value.items))]


def _member_of(struct: Struct, type_: Type, name: str) -> _Typed | None:
    """Return a struct's member, or its default from `type_` if it is left out, or else None."""
    _, member_type = type_.child(name)
    if (value := struct.get(name)) is not None:
        return _Typed(value, member_type)
    declared = type_.member(name)
    if not (declared and declared.is_defaulted):
        return None
    return _Typed(declared.default_value, member_type)


def _without_own_id(leaves: Leaves, id_name: str, own_handle: str | None) -> Leaves:
    """Return a record's values without its id and handle, which follow the order of spawning.

    `leaves` has them as (path, value) pairs, and `id_name` is the member with the id. `own_handle`
    is the text that stands for its handle, if handles are known.
    """
    endings = tuple(f".{name}" for name in (fold(id_name), *USUAL_MEMBERS))
    return loosened(
        frozenset(
            (place, value)
            for place, value in leaves
            if not place.endswith(endings) and (own_handle is None or value != own_handle)
        )
    )


def names_one_thing(path: Path) -> bool:
    """Return whether a path leads to the same thing in every frame.

    It does not if it goes through an entity without an id, as `Entities[3].Fragments[...]` does, or
    through the second item with some id. Those positions change as others come and go.
    """
    is_by_position = False
    for step in path:
        if step.kind == "item" and not step.name:
            is_by_position = True
        elif (step.kind == "item" and "#" in step.text.rpartition('"')[2]) or (
            is_by_position and step.name == STRUCT_TYPE
        ):
            return False
    return True
