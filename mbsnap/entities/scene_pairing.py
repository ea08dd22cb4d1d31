"""Matches one list or map of entities across the sides, and findings to its entities."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.pairing import pair_keys
from mbsnap.entities.positions import Locator
from mbsnap.entities.search import entities_to_draw
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import key_step
from mbsnap.values.declared import Definitions
from mbsnap.values.model import Column, List, Map, Struct, Value
from mbsnap.values.paths import Path, Step, position_step, printed
from mbsnap.values.places import Place
from mbsnap.values.spelling import as_map
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, item_steps, numbered, steps_by_name

EntityRef = tuple[int, int]  # a side, and an index among its entities
NumberedFindings = Sequence[tuple[int, Finding]]

_NO_ITEMS = Column.of(())


class ScenePairing(ABC):
    """The server is the last side. An entity that both have is referred to by the server's."""

    def __init__(
        self,
        holders: Sequence[Place | None],  # the list or map, on each side that has it
        findings: NumberedFindings,
        schema: Definitions,
        comparer: Callable[[], Comparer],
    ) -> None:
        self.holders, self.schema, self.comparer = holders, schema, comparer
        self.server = len(holders) - 1
        place = next(filter(None, reversed(holders)))
        self.path, self.type, self.key_type = place.path, place.type.item_type, place.type.key_type
        depth, name = len(self.path), _in_any_spelling(self.path)
        self._findings = [
            (number, one, one.steps[depth])
            for number, one in findings
            if one.steps[depth:] and _in_any_spelling(one.steps[:depth]) == name
        ]

    @cached_property
    def items(self) -> list[Column]:
        return [one.value.columns[-1] if one else _NO_ITEMS for one in self.holders]

    @abstractmethod
    def id_of(self, entity: EntityRef) -> str | None:
        """What its findings call it."""

    @abstractmethod
    def step_to(self, entity: EntityRef) -> Step:
        """Return the step that the user's patterns know it by."""

    @abstractmethod
    def _index(self, side: int, step: Step) -> int | None:
        """Of the entity that a step of a finding's path names."""

    @abstractmethod
    def _on_client(self, at: int) -> int | None:
        """The index of the entity that the comparison paired with this one of the server's."""

    def path_of(self, entity: EntityRef) -> str:
        side, at = entity
        return f"{printed(self.path)}[{at}]" + (" of the client" if side < self.server else "")

    def unique_id(self, entity: EntityRef) -> str:
        """What task records know it by."""
        label = self._unique_ids[entity[0]].ids[entity[1]]
        return "" if label in (None, NO_ID) else str(label)

    @cached_property
    def _unique_ids(self) -> list[Steps]:
        return self._named_by(ENTITY_ID)

    def _named_by(self, name: str) -> list[Steps]:
        return [steps_by_name(name, items, self.type, self.schema) for items in self.items]

    def findings_by_entity(self) -> dict[EntityRef, list[int]]:
        found = defaultdict(list)
        for number, one, step in self._findings:
            is_clients = one.rule == "only-on-client" and len(one.steps) == len(self.path) + 1
            side = 0 if is_clients else self.server
            if (at := self._index(side, step)) is not None:
                found[side, at].append(number)
        return found

    def values(self, entity: EntityRef) -> list[Value | None]:
        indexes = zip(self.items, self.on_each_side(entity), strict=True)
        return [None if at is None else items[at] for items, at in indexes]

    def on_each_side(self, entity: EntityRef) -> list[int | None]:
        side, at = entity
        if side < self.server:
            return [at, None]
        return [self._on_client(at), at] if self.server else [at]


class _ListPairing(ScenePairing):
    @cached_property
    def _steps(self) -> list[Steps]:
        """With --key, the findings name entities by another id than their own."""
        key = next((step.name for _, _, step in self._findings if step.name), None)
        steps = item_steps(self.items, self.type, self.schema)
        return self._named_by(key) if key and key != steps[-1].name else steps

    @cached_property
    def _unique_ids(self) -> list[Steps]:
        return self._steps if self._steps[-1].name == ENTITY_ID else self._named_by(ENTITY_ID)

    def id_of(self, entity: EntityRef) -> str | None:
        label = self._steps[entity[0]].ids[entity[1]]
        return None if label in (None, NO_ID) else str(label)

    def step_to(self, entity: EntityRef) -> Step:
        return self._compared_steps[-1 if entity[0] else 0][entity[1]]

    @cached_property
    def _compared_steps(self) -> Sequence[Steps]:
        return self.comparer().pairer.steps(self.items[0], self.items[-1], self.type, self.path)

    def _index(self, side: int, step: Step) -> int | None:
        if not step.name:
            digits = step.text[1:-1]
            return int(digits) if digits.isdecimal() and self.holders[side] else None
        return self._by_step[side].get(step.text.lower())

    @cached_property
    def _by_step(self) -> list[dict[str, int]]:
        return [{side[at].text.lower(): at for at in range(len(side.ids))} for side in self._steps]

    def _on_client(self, at: int) -> int | None:
        step = self._steps[-1][at]
        has_no_id = step == position_step(at) or step.label == NO_ID
        return self._paired_by_content.get(at) if has_no_id else self._index(0, step)

    @cached_property
    def _paired_by_content(self) -> dict[int, int]:
        paired = self.comparer().pairer.pair(self.items[0], self.items[1], self.type, self.path)
        return {theirs: ours for ours, theirs in paired.pairing.pairs}


class _KeyedPairing(ScenePairing):
    @cached_property
    def _maps(self) -> list[Map]:
        return [(one and as_map(one.value)) or Map(_NO_ITEMS, _NO_ITEMS) for one in self.holders]

    @cached_property
    def items(self) -> list[Column]:
        return [one.values for one in self._maps]

    @cached_property
    def _keys(self) -> list[list[str]]:
        return [
            [key_step(key, self.key_type, self.schema).name for key in one.keys]
            for one in self._maps
        ]

    def id_of(self, entity: EntityRef) -> str:
        return self._keys[entity[0]][entity[1]]

    def step_to(self, entity: EntityRef) -> Step:
        side, at = entity
        return key_step(self._maps[side].keys[at], self.key_type, self.schema)

    def unique_id(self, entity: EntityRef) -> str:
        return super().unique_id(entity) or self.id_of(entity)

    def _index(self, side: int, step: Step) -> int | None:
        return None if step.kind == "item" else self._by_key[side].get(step.name.lower())

    @cached_property
    def _by_key(self) -> list[dict[str, int]]:
        return [{key.lower(): at for at, key in enumerate(keys)} for keys in self._keys]

    def _on_client(self, at: int) -> int | None:
        key = self._keys[-1][at]
        return self._by_key[0].get(key) if key.isdecimal() else self._paired_by_key.get(at)

    @cached_property
    def _paired_by_key(self) -> dict[int, int]:
        """Formats spell a struct key differently, and each peer has its own handles."""
        comparer = self.comparer()

        def paired_as(side: int, key: Value) -> Hashable:
            named = comparer.handles and comparer.handles.of_key(side, key)
            return named.token if named else comparer.packer.pack_key(side, key, self.key_type)

        keys = ([paired_as(side, key) for key in one.keys] for side, one in enumerate(self._maps))
        return {theirs: ours for ours, theirs in pair_keys(*map(numbered, keys)).pairs}


def pairings(
    snapshots: Sequence[Snapshot],
    findings: NumberedFindings,
    locator: Locator,
    comparer: Callable[[], Comparer],
) -> Iterator[ScenePairing]:
    """One for each list, map or object of entities that any side has."""
    schema = snapshots[-1].schema
    sides = [
        {_in_any_spelling(one.place.path): one.place for one in entities_to_draw(snapshot, locator)}
        for snapshot in snapshots
    ]
    for name, place in (sides[-1] | sides[0]).items():
        holders = [side.get(name) for side in sides]
        if all(isinstance(one.value, List) for one in filter(None, holders)):
            yield _ListPairing(holders, findings, schema, comparer)
        else:  # a JSON object can be too plain to be found, where the other side's map is not
            both = zip(holders, snapshots, strict=True)
            holders = [one or _member_at(snapshot.root, place.path) for one, snapshot in both]
            yield _KeyedPairing(holders, findings, schema, comparer)


def _member_at(place: Place, path: Path) -> Place | None:
    for step in path:
        at = place.value.shape.find(step.name) if isinstance(place.value, Struct) else None
        if at is None:
            return None
        place = place.child(at)
    return place


def _in_any_spelling(path: Path) -> tuple[str, ...]:
    """The same in any letter case, and for a map's key as for a JSON object's member."""
    return tuple([(step.text if step.kind == "item" else step.name).lower() for step in path])
