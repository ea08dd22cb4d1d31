"""Chooses the entities and agents whose values a page holds, within a budget."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any

from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.reports.page_cells import Cells, Wanted
from mbsnap.values.records import Sides

_FIRST, _FURTHER, _LEAST = 1_000_000, 4_000_000, 20_000  # bytes: of the first map, and the others
_FIRST_UNMARKED, _FURTHER_UNMARKED = 500, 50  # each takes about a millisecond
_MOST_FOLLOWED, _FOLLOWED_PER_MAP = 100, 10
Layer = tuple[list[list[Any]], list[Sides]]  # its rows, and the record of each


class Values:
    def __init__(self) -> None:
        self.followed: set[str] = set()  # the first ids to be marked, for every later map
        self._left, self._is_first = _FURTHER, True

    def of_scene(
        self, layers: dict[str, Layer], findings: Sequence[Finding], cells: Cells, scenes_left: int
    ) -> dict[str, Any]:
        """For each layer, lists of names; and by row, the number of such a list and its cells."""
        is_first, self._is_first = self._is_first, False
        share = min(max(self._left // scenes_left, _LEAST), self._left, _FIRST)
        room, unmarked = (_FIRST, _FIRST_UNMARKED) if is_first else (share, _FURTHER_UNMARKED)
        made: dict[str, Any] = {}
        for kind, (rows, records) in sorted(layers.items(), key=lambda pair: len(pair[1][0])):
            order = self._in_order(rows, findings, unmarked)
            wanted = [Wanted(records[at], [findings[one] for one in rows[at][2]]) for at in order]
            made[kind] = _packed(order, wanted, cells, room // (len(layers) - len(made)))
            room -= (spent := size_of(made[kind]))
            self._left -= 0 if is_first else spent
        return made

    def _in_order(
        self, rows: list[list[Any]], findings: Sequence[Finding], unmarked: int
    ) -> list[int]:
        """The first two of each member, those that an earlier map marked, and then the others."""
        places, counts = [], Counter[tuple[str, str]]()
        for one in findings:
            counts[one.rule, one.group] += 1
            places.append(counts[one.rule, one.group])
        ranks = [
            min([2.5 if id_ in self.followed else inf, *(places[at] for at in numbers)])
            for id_, _, numbers, *_ in rows
        ]
        order = sorted(range(len(rows)), key=ranks.__getitem__)
        marked = [rows[at][0] for at in order[:_FOLLOWED_PER_MAP] if rows[at][2]]
        self.followed.update(marked[: _MOST_FOLLOWED - len(self.followed)])
        return order[: sum(one < inf for one in ranks) + unmarked]


def _packed(order: list[int], wanted: list[Wanted], cells: Cells, room: int) -> dict[str, Any]:
    names: dict[tuple[str, ...], int] = {}
    records = {}
    with suppress(MbsnapError):  # in bytes that the comparison had no need to read
        for row, found in zip(order, cells.of(wanted), strict=True) if room > 0 else ():
            own = tuple(found)
            record = [names.get(own, len(names)), list(found.values())]
            room -= size_of([str(row), own * (own not in names), record])
            if room < 0:
                break
            names.setdefault(own, len(names))
            records[row] = record
    return {"names": list(names), "records": records}


def size_of(data: object) -> int:
    return len(json.dumps(data, separators=(",", ":")))
