"""Chooses the entities, agents and tasks whose values a page holds, within a budget."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.reports.page.cells import Cells, WantedRecord
from mbsnap.reports.page.units import Layer, Unit

# Bytes for values.
_FIRST_BUDGET = 1_000_000  # of the first scene. No other gets more
_FURTHER_BUDGET = 4_000_000  # of all the others together
_LEAST_SHARE = 20_000  # of one of those, while the budget lasts

# Units without findings whose values a layer holds. Each takes about a millisecond.
_FIRST_UNMARKED = 500
_FURTHER_UNMARKED = 50

_MOST_FOLLOWED = 100
_MOST_FOLLOWED_PER_LAYER = 10
_FOLLOWED_RANK = 2.5  # after the units that have a member's first two findings


class Values:
    """Gives out the page's room for values, one scene after another."""

    def __init__(self) -> None:
        """Begin with all of the HTML page's budget of bytes for entities' values still unspent.

        Each of the page's maps has tables of its entities' values, and `of_scene` pays for them
        from this budget. The first map has a budget of its own.
        """
        # The ids of the first entities to have findings. Later maps keep them, so that a reader
        # can follow them through the frames.
        self.followed: set[str] = set()
        self.followed_tasks: set[str] = set()
        self._bytes_left = _FURTHER_BUDGET
        self._is_first = True

    def of_scene(
        self, layers: dict[str, Layer], findings: Sequence[Finding], cells: Cells, scenes_left: int
    ) -> dict[str, Any]:
        """Return the tables of values for as many of a map's entities and agents as fit the page.

        `layers` has the dots on that map of the HTML report. It and the result have the keys
        "entities", "agents" (units under orders) and "tasks" (those orders). `findings` decide
        which matter most, and `cells` turns their values into text. The bytes that are left are
        shared among `scenes_left` maps, counting this one. The smallest layer goes first, and the
        others get what it leaves.
        """
        is_first, self._is_first = self._is_first, False
        # The first map has a budget of its own. `most_unmarked` limits those without findings.
        if is_first:
            room, most_unmarked = _FIRST_BUDGET, _FIRST_UNMARKED
        else:
            even_share = max(self._bytes_left // scenes_left, _LEAST_SHARE)
            room = min(even_share, self._bytes_left, _FIRST_BUDGET)
            most_unmarked = _FURTHER_UNMARKED
        values: dict[str, Any] = {}
        for kind in sorted(layers, key=lambda kind: len(layers[kind].units)):
            units = layers[kind].units
            followed = self.followed_tasks if kind == "tasks" else self.followed
            wanted = {
                row: WantedRecord(
                    units[row].record, [findings[index] for index in units[row].findings]
                )
                for row in _rows_by_worth(units, findings, most_unmarked, followed)
            }
            layers_left = len(layers) - len(values)
            values[kind] = _as_many_as_fit(wanted, cells, room // layers_left)
            spent = size_of(values[kind])
            room -= spent
            if not is_first:
                self._bytes_left -= spent
        return values


def _rows_by_worth(
    units: list[Unit], findings: Sequence[Finding], most_unmarked: int, followed: set[str]
) -> list[int]:
    """Return the indexes of the `units` whose values the HTML page should hold, best first.

    `units` are the dots on one of the page's maps, and not all their values fit. `findings` are
    the problems reported for that map. First come the units with the first two findings about
    each struct member. Next come the units in `followed`, which earlier maps picked, then all
    others with findings, and last up to `most_unmarked` without. The first few units with
    findings join `followed`, so that the reader can trace them through the frames.
    """
    finding_ranks = _ranks_within_members(findings)
    ranks = []
    for unit in units:
        rank = _FOLLOWED_RANK if unit.id in followed else inf
        if unit.findings:
            rank = min(rank, *(finding_ranks[index] for index in unit.findings))
        ranks.append(rank)
    rows = sorted(range(len(units)), key=ranks.__getitem__)
    leaders = [units[row].id for row in rows[:_MOST_FOLLOWED_PER_LAYER] if units[row].findings]
    followed.update(leaders[: _MOST_FOLLOWED - len(followed)])
    ranked_count = len(ranks) - ranks.count(inf)
    return rows[: ranked_count + most_unmarked]


def _ranks_within_members(findings: Sequence[Finding]) -> list[int]:
    """Return, for each finding, 1 if it is the first of its rule and member, 2 if the next, etc.

    The HTML page keeps the values of entities with low ranks first, so that every kind of
    difference has an example before a common one has hundreds.
    """
    ranks, counts = [], Counter[tuple[str, str]]()
    for found in findings:
        counts[found.rule, found.group] += 1
        ranks.append(counts[found.rule, found.group])
    return ranks


def _as_many_as_fit(wanted: dict[int, WantedRecord], cells: Cells, room: int) -> dict[str, Any]:
    """Return the HTML page's value tables for the `wanted` entities that fit `room` bytes.

    `wanted` has the entities by their index on the page's map of the world, and `cells` turns their
    values into text. The result has two keys. "names" has each distinct list of value names once,
    since most entities share one. "records" has, by entity index, the position of its list in
    "names" and the text for each name.
    """
    if room <= 0:
        return {"names": [], "records": {}}
    name_lists: dict[tuple[str, ...], int] = {}  # with the position of each
    records = {}
    with suppress(MbsnapError):  # damage in bytes that the comparison had no need to read
        for row, by_name in zip(wanted, cells.of(list(wanted.values())), strict=True):
            names = tuple(by_name)
            record = [name_lists.get(names, len(name_lists)), list(by_name.values())]
            new_names = () if names in name_lists else names
            room -= size_of([str(row), new_names, record])
            if room < 0:
                break
            name_lists.setdefault(names, len(name_lists))
            records[row] = record
    return {"names": list(name_lists), "records": records}


def size_of(data: object) -> int:
    """Return how many bytes this data takes as JSON, to keep the HTML page within its budget."""
    return len(json.dumps(data, separators=(",", ":")))
