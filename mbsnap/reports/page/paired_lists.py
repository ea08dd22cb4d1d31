"""The entities of one list, on both sides."""

from collections.abc import Sequence
from functools import cached_property

from mbsnap.comparison.lists import Paired
from mbsnap.comparison.pairing import Pairing
from mbsnap.reports.page.paired_entities import NO_ITEMS, EntityAt, PairedEntities, label_text
from mbsnap.reports.page.units import SERVER
from mbsnap.values.model import Column
from mbsnap.values.paths import Step
from mbsnap.values.steps import ENTITY_ID, Steps, item_steps
from mbsnap.values.wire import FIXED_ARRAY


class PairedList(PairedEntities):
    """Entities in a list, which go by an id inside each, or else by position."""

    @cached_property
    def items(self) -> list[Column]:
        """Return the entities in this list, not yet decoded, for each snapshot.

        The HTML report draws them. `holders` has the list in each snapshot, or None, which gives no
        entities.
        """
        return [holder.value.columns[0] if holder else NO_ITEMS for holder in self.holders]

    @cached_property
    def _comparers_steps(self) -> Sequence[Steps]:
        """Return how a diff names each entity in paths, such as [UniqueID=7], for each snapshot.

        That follows the user's --key. The HTML page needs these names to match findings and
        --ignore patterns to entities.
        """
        if self._source.is_compared:
            return self._paired.steps
        [items] = self.items
        return self._source.comparer.pairer.steps(items, items, self.type, self.path)

    @cached_property
    def _steps(self) -> Sequence[Steps]:
        """Return how the findings name each entity in paths, as [UniqueID=7], for each snapshot.

        The HTML report labels entities and finds their findings by these names. They are the diff's
        if two snapshots were compared, and otherwise go by the schema. But a check that the user
        has written may name entities by any member, so the findings' paths have the last word.
        """
        if self._source.is_compared:
            steps = self._comparers_steps
        else:
            steps = item_steps(self.items, self.type, self._source.schema)
        names = (found.steps[len(self.path)].name for found in self._findings.values())
        member = next(filter(None, names), None)
        return self._steps_by(member) if member and member != steps[SERVER].name else steps

    @cached_property
    def _unique_ids(self) -> list[Steps]:
        """Return the UniqueID of every entity in this list, for each snapshot.

        Each `Steps` has them as `ids`. The HTML report uses them to find the order, such as move,
        that an entity is under. Findings usually name entities by that id, and then `_steps` has
        already read them.
        """
        if self._steps[SERVER].name == ENTITY_ID:
            return list(self._steps)
        return self._steps_by(ENTITY_ID)

    def id_of(self, entity: EntityAt) -> str | None:
        """Return the id by which findings name an entity, which labels it on the HTML page's map.

        It is "7" if its path ends in [UniqueID=7], and None if in a bare index such as [7].
        """
        return label_text(self._steps[entity.side].ids[entity.position])

    def servers_ids(self) -> list[str | None]:
        """Return the id of each of the server's entities as text, or None where it has none.

        An HTML report that draws only some entities keeps all their ids, so that it can still say
        which exist.
        """
        return list(map(label_text, self._steps[SERVER].ids))

    def step_to(self, entity: EntityAt) -> Step:
        """Return the last part of an entity's path as a diff spells it: [UniqueID=7] or [3].

        `entity` is a side, client or server, and a position in that side's list. The HTML page
        matches --ignore patterns against the path, to know which values to blank out.
        """
        return self._comparers_steps[entity.side][entity.position]

    def _position_of(self, side: int, step: Step) -> int | None:
        """Return the index in one side's list of the entity that `step` names, or else None.

        `step` is a part of a finding's path, such as [3] or [UniqueID=7], and `side` is CLIENT or
        SERVER. This is how a finding comes to mark its entity on the HTML page's map.
        """
        if step.name:
            return self._positions_by_step[side].get(step.text.lower())
        digits = step.text[1:-1]
        return int(digits) if digits.isdecimal() and self.holders[side] else None

    @cached_property
    def _positions_by_step(self) -> list[dict[str, int]]:
        """Return, for each snapshot, each entity's index by its name in paths, as "[uniqueid=7]".

        With this table in lower case, the entity that a finding is about is found without a search.
        """
        return [
            {steps[position].text.lower(): position for position in range(len(steps.ids))}
            for steps in self._steps
        ]

    @cached_property
    def _paired(self) -> Paired:
        """Return how a diff pairs the client's list of entities with the server's, and names each.

        It goes by id, or else by content. The HTML page asks the diff's own pairer, so that its map
        cannot disagree with the findings.
        """
        # A C array has a fixed length, and its items are paired by index.
        wire_types = [holder.value.codec.type.name for holder in self.holders if holder]
        is_fixed = FIXED_ARRAY in (self._holder_type.name, *wire_types)
        client, server = self.items
        pairer = self._source.comparer.pairer
        return pairer.pair(client, server, self.type, self.path, is_fixed)

    @property
    def _pairing(self) -> Pairing:
        """Return which items of the client's and the server's list a diff takes for one entity.

        They are pairs of indexes, and the HTML page draws each pair as one entity.
        """
        return self._paired.pairing
