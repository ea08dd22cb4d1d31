"""One list of entities on each side, and which of them each finding is about."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from mbsnap.comparison.lists import ListPairer
from mbsnap.entities.search import Entities, find_entities
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Definitions
from mbsnap.values.model import Column
from mbsnap.values.paths import Step, position_step, printed
from mbsnap.values.steps import ENTITY_ID, NO_ID, Steps, item_steps, steps_by_name

Seat = tuple[int, int]  # a side, and a position in its list


class Roster:
    """The server is the last side. An entity that both have goes by its seat there."""

    def __init__(
        self,
        sides: Sequence[Entities | None],
        findings: Sequence[tuple[int, Finding]],
        schema: Definitions,
        pairer: Callable[[], ListPairer],
    ) -> None:
        self.sides, self.schema, self.pairer = sides, schema, pairer
        self.server = len(sides) - 1
        place = next(one.place for one in reversed(sides) if one)
        self.path, self.type = place.path, place.type.item_type
        self.lists = [one.items if one else Column.of(()) for one in sides]
        depth, name = len(self.path), printed(self.path).lower()
        self._findings = [
            (number, one, one.steps[depth])
            for number, one in findings
            if one.steps[depth:] and printed(one.steps[:depth]).lower() == name
        ]
        # With --key, the findings name entities by another id than their own.
        key = next((step.name for _, _, step in self._findings if step.name), None)
        self.steps = item_steps(self.lists, self.type, schema)
        if key and key != self.steps[-1].name:
            self.steps = self._named_by(key)

    def _named_by(self, name: str) -> list[Steps]:
        return [steps_by_name(name, items, self.type, self.schema) for items in self.lists]

    def label(self, seat: Seat) -> str:
        """Its id, or else its position."""
        side, at = seat
        if (label := self.steps[side].ids[at]) not in (None, NO_ID):
            return str(label)
        return f"{printed(self.path)}[{at}]" + (" of the client" if side < self.server else "")

    @cached_property
    def unique_ids(self) -> list[list[str]]:
        """What task records know each entity by."""
        sides = self.steps if self.steps[-1].name == ENTITY_ID else self._named_by(ENTITY_ID)
        return [["" if one in (None, NO_ID) else str(one) for one in side.ids] for side in sides]

    def findings_by_seat(self) -> dict[Seat, list[int]]:
        found = defaultdict(list)
        for number, one, step in self._findings:
            is_clients = one.rule == "only-on-client" and len(one.steps) == len(self.path) + 1
            side = 0 if is_clients else self.server
            if (at := self._position(side, step)) is not None:
                found[side, at].append(number)
        return found

    def _position(self, side: int, step: Step) -> int | None:
        if not step.name:
            digits = step.text[1:-1]
            return int(digits) if digits.isdecimal() and self.sides[side] else None
        return self._by_step[side].get(step.text.lower())

    @cached_property
    def _by_step(self) -> list[dict[str, int]]:
        return [{side[at].text.lower(): at for at in range(len(side.ids))} for side in self.steps]

    def on_each_side(self, seat: Seat) -> list[int | None]:
        side, at = seat
        if side < self.server:
            return [at, None]
        if not self.server:
            return [at]
        step = self.steps[side][at]
        is_loose = step == position_step(at) or step.label == NO_ID
        return [self._partners.get(at) if is_loose else self._position(0, step), at]

    @cached_property
    def _partners(self) -> dict[int, int]:
        """Entities without an id are paired by their content, just as the comparison did."""
        paired = self.pairer().pair(self.lists[0], self.lists[1], self.type, self.path)
        return {theirs: ours for ours, theirs in paired.pairing.pairs}


def entity_lists(snapshots: Sequence[Snapshot]) -> Iterator[list[Entities | None]]:
    """Each list as every side has it."""
    sides = [
        {printed(one.place.path).lower(): one for one in find_entities(snapshot)}
        for snapshot in snapshots
    ]
    return ([side.get(path) for side in sides] for path in sides[-1] | sides[0])
