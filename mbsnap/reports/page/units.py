"""What a scene is made from, and the units and layers that are made of that."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.concealment import Concealer
from mbsnap.findings import Finding
from mbsnap.massbattle.battle import Battle
from mbsnap.reports.escape import visible
from mbsnap.snapshot import Snapshot
from mbsnap.values.declared import Definitions
from mbsnap.values.records import Sides

# Indexes into any list that has an item for each side. With one snapshot, both give that one.
CLIENT, SERVER = 0, -1

ONE_SIDED_RULES = "only-on-client", "only-on-server"

_MOST_ID_RUNS = 10_000  # in one layer, at about four bytes each
_EXACT_IN_JAVASCRIPT = re.compile(r"-?[0-9]{1,15}")

# Where one side has a unit: its task's id or None, and then X, Y and Z. A coordinate is a number,
# the name of one that is not finite, or None if it is unknown or ignored.
UnitState = list[Any]


@dataclass
class SceneSource:
    """One snapshot, or a client's and the server's, with what the run has found in them."""

    snapshots: Sequence[Snapshot]
    findings: Sequence[Finding]  # in the page's order. A unit refers to them by position
    comparer: Comparer  # under the run's settings. It says which record is which across the sides
    concealer: Concealer
    # Of the findings about these snapshots, unless those are the ones with the client's file.
    own_positions: Sequence[int] | None = None

    @property
    def is_compared(self) -> bool:
        """Return whether this has a client's and the server's snapshot, and not just one.

        With two, the HTML report's map of the entities pairs them up and shows both sides.
        """
        return len(self.snapshots) > 1

    @property
    def schema(self) -> Definitions:
        """Return the type definitions shared by the snapshots that the HTML page draws here."""
        return self.snapshots[SERVER].schema

    @cached_property
    def battles(self) -> list[Battle]:
        """Return a reader of the tasks (orders to units) and their agents, for each snapshot."""
        return [Battle(snapshot) for snapshot in self.snapshots]

    @cached_property
    def own_findings(self) -> dict[int, Finding]:
        """Return the findings about this map's client, by their indexes in the page's whole list.

        The HTML report draws a map of the entities for each client. Its list of findings may cover
        several clients, and only this one's may mark entities on its map.
        """
        if self.own_positions is not None:
            return {position: self.findings[position] for position in sorted(self.own_positions)}
        file = self.snapshots[CLIENT].file
        return {index: found for index, found in enumerate(self.findings) if found.file == file}


@dataclass(slots=True)
class Unit:
    """An entity, an agent or a task that the reader can select."""

    id: str  # as text, since JavaScript would round a large integer
    # On each side, or None where it is absent; or one for both sides.
    states: list[UnitState | None]
    findings: list[int]  # their positions in the page's list
    record: Sides  # to read its values from, if the page has room for them
    is_path: bool = False  # it has no id, so that `id` is its path

    def row(self) -> list[Any]:
        """Return this entity as the compact list from which the HTML report draws its dot on a map.

        The list has its id, its `states` and the indexes of its findings. A state is the id of the
        order that it is under and its coordinates, on one side. A fourth item, True, says that it
        has no id, so that its path is given instead.
        """
        row = [visible(self.id), self.states, self.findings]
        return [*row, True] if self.is_path else row


@dataclass
class Layer:
    """The entities, agents or tasks of a scene, or as many as the page has room for."""

    units: list[Unit]
    count: int  # of all, including those that have no unit
    stride: int  # one in so many of those without findings is drawn
    thinned_ids: list[str | None]  # of all in each list that was thinned. None for no id

    @staticmethod
    def thinned(units: list[Unit], most_unmarked: float, followed: Collection[str]) -> "Layer":
        """Return a layer of as many of these units as the HTML page has room for.

        It keeps all that have findings, all whose ids are in `followed`, so that the reader can
        trace them through the frames, and an even sample of about `most_unmarked` others.
        """
        stride = max(ceil(len(units) / most_unmarked), 1)
        kept = [
            unit
            for index, unit in enumerate(units)
            if unit.findings or index % stride == 0 or unit.id in followed
        ]
        thinned_ids: list[str | None] = [unit.id for unit in units] if stride > 1 else []
        return Layer(kept, len(units), stride, thinned_ids)

    def data(self) -> dict[str, Any]:
        """Return one layer of dots on the HTML report's map, as plain data for the page's script.

        The dots are entities, or the goals of units under orders. "rows" has those that are drawn,
        out of "count". Of those without findings, one in "stride" is drawn, and "ids" has runs of
        ids so that the page can say which others exist.
        """
        return {
            "rows": [unit.row() for unit in self.units],
            "count": self.count,
            "stride": self.stride,
            "ids": _id_runs(self.thinned_ids),
        }


def id_text(id_: int | None) -> str:
    """Return the id of a unit, or of its order, as text, or "?" if it has no valid one.

    Ids go to the HTML report as text, since JavaScript would round a large integer.
    """
    return "?" if id_ is None else str(id_)


def _id_runs(ids: Sequence[str | None]) -> list[int] | None:
    """Return how many ids to skip and how many follow, in turns: 1, 2, 3 and 7 give 1, 3, 3, 1.

    In a few bytes, the HTML page can then say that an entity exists although it is not drawn. None,
    for no id, is skipped. The result is None if some id is no integer, or if the runs are too many.
    """
    known = [id_ for id_ in ids if id_ is not None]
    if not all(map(_EXACT_IN_JAVASCRIPT.fullmatch, known)):
        return None
    counts: list[int] = []
    end = 0  # just after the last run
    for number in sorted(set(map(int, known))):
        if counts and number == end:
            counts[-1] += 1
        else:
            counts += number - end, 1
        end = number + 1
    return counts if len(counts) <= 2 * _MOST_ID_RUNS else None
