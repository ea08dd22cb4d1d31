"""The page's maps: entities where they stand and agents at their goals, within a budget."""

import gc
import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import compress, groupby, islice
from math import ceil, inf
from typing import Any

from mbsnap.commands.settings import Settings
from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.entities.scene import Agent, EntityLayer
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.massbattle.scene import scene as battle_scene
from mbsnap.reports.escape import visible
from mbsnap.reports.page_findings import with_steps
from mbsnap.reports.page_values import Values, Wanted
from mbsnap.results import DiffResult, Opener, Result
from mbsnap.snapshot import Snapshot
from mbsnap.values.records import Sides

_BUDGET = 12_000_000  # bytes, for all maps but the first
_LEAST_SHARE = 40_000
_ROW_BYTES, _FEWEST_DOTS = 80, 200
_FIRST_VALUES, _FURTHER_VALUES, _LEAST_VALUES = 2_000_000, 6_000_000, 20_000  # bytes
_MOST_FOLLOWED, _MOST_ID_RUNS = 100, 1000


class Scenes:
    """Makes `count` scenes, each the maps of one client in one frame.

    The first is whole, and the others share the budget.
    """

    def __init__(self, result: Result, settings: Settings, count: int) -> None:
        self.position = settings.position
        self.comparison = settings.comparison if isinstance(result, DiffResult) else Comparison()
        self.names = ["after", "before"] if result.command == "reconnect" else ["client", "server"]
        self._scenes_left, self._bytes_left, self._is_first = count, _BUDGET, True
        self._values_left = _FURTHER_VALUES
        self._followed: dict[str, None] = {}  # the first ids to be marked, for every later map

    def make(self, client: str, read: Opener | None, findings: Sequence[Finding]) -> dict[str, Any]:
        if read is None:
            return no_scene("only checksums were kept of this frame")
        is_whole, self._is_first = self._is_first, False
        share = max(self._bytes_left // self._scenes_left, _LEAST_SHARE)
        room = min(max(self._values_left // self._scenes_left, _LEAST_VALUES), self._values_left)
        self._scenes_left -= 1
        marks = 2 * sum(one.file.startswith(client) for one in findings)  # a row with two states
        dots = inf if is_whole else max(share / _ROW_BYTES - marks, _FEWEST_DOTS)
        scene = no_scene(f"the page's {_BUDGET // 10**6} MB for further maps are spent")
        if self._bytes_left >= _LEAST_SHARE:
            try:
                made, values = self._scene(
                    read(), findings, dots, _FIRST_VALUES if is_whole else min(room, _FIRST_VALUES)
                )
            except MbsnapError as error:  # in bytes that the comparison had no need to read
                made, values = no_scene(f"{error.file} cannot be read: {error.cause}"), {}
            if not is_whole:
                self._bytes_left -= _size(made)
                self._values_left -= _size(values)
            scene = made | {"values": values} if self._bytes_left >= 0 else scene
            gc.collect(0)  # frees its snapshots, as the program runs without automatic collection
        return scene | {"client": visible(client)}

    def _scene(
        self,
        snapshots: Sequence[Snapshot],
        findings: Sequence[Finding],
        most_unmarked: float,
        room: int,
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The maps, and the values for each of their layers."""
        comparer = cache(lambda: Comparer(snapshots[0], snapshots[-1], self.comparison))
        findings = list(map(with_steps, findings))
        battle = battle_scene(snapshots, findings)
        goals = battle["agents"]
        agents: dict[str, Agent] = {}
        for uid, states, numbers in goals:
            earlier = agents.get(uid, Agent()).findings  # it may be in two tasks
            agents[uid] = Agent([state and state[0] for state in states], [*earlier, *numbers])
        most_unmarked = most_unmarked / 2 if goals else most_unmarked
        entities = EntityLayer(
            snapshots, findings, agents, self.position, comparer, most_unmarked, self._followed
        )
        for row in goals:
            row[2] = sorted({*row[2], *entities.findings.get(row[0], ())})
        for row in entities.rows:
            row[0] = visible(row[0])
        stride = max(ceil(len(goals) / most_unmarked / (1 if entities.vectors else 2)), 1)
        kept = [
            row[2] or not at % stride or row[0] in self._followed for at, row in enumerate(goals)
        ]
        layers: dict[str, dict[str, Any]] = {
            "entities": {"rows": entities.rows, "count": entities.count, "stride": entities.stride}
            | {
                "vectors": list(map(visible, entities.vectors)),
                "ids": _id_runs(entities.ids),
            },
            "agents": {"rows": list(compress(goals, kept)), "count": len(goals), "stride": stride}
            | {"ids": _id_runs([row[0] for row in goals if stride > 1])},
        }
        records = {"entities": entities.records, "agents": list(compress(battle["records"], kept))}
        handles = comparer().handles if self.comparison.handles and snapshots[1:] else None
        values: dict[str, Any] = {}
        for kind in sorted(layers, key=lambda kind: len(layers[kind]["rows"])):
            share = room // 2 if not values else room  # the larger layer takes what is left
            maker = Values(snapshots[-1].schema, handles, share)
            values[kind] = maker.of(self._wanted(layers[kind]["rows"], records[kind], findings))
            room -= share - max(maker.room, 0)
        scene = {
            "sides": [
                {"name": name if len(snapshots) == 2 else "", "file": visible(snapshot.file)}
                for name, snapshot in zip(self.names, snapshots, strict=False)
            ],
            "layers": {kind: layer for kind, layer in layers.items() if layer["rows"]},
            "merges": battle["merges"],
            "why": visible(self._why_no_entities(entities, bool(goals))),
        }
        return scene, values

    def _wanted(
        self, rows: list[list[Any]], records: list[Sides], findings: Sequence[Finding]
    ) -> list[Wanted]:
        """The first few of each member, those that an earlier map marked, and then the others."""
        places, counts = [], Counter[tuple[str, str]]()
        for one in findings:
            counts[one.rule, one.group] += 1
            places.append(counts[one.rule, one.group])
        firsts = [min((places[at] for at in row[2]), default=inf) for row in rows]
        ranks = [
            min(at, 3) - 0.5 if row[0] in self._followed else at
            for row, at in zip(rows, firsts, strict=True)
        ]
        order = sorted(range(len(rows)), key=ranks.__getitem__)
        marked = (rows[at][0] for at in order if rows[at][2] and rows[at][0] not in self._followed)
        self._followed |= dict.fromkeys(
            islice(marked, min(_MOST_FOLLOWED - len(self._followed), 10))
        )
        return [Wanted(at, records[at], [findings[one] for one in rows[at][2]]) for at in order]

    def _why_no_entities(self, entities: EntityLayer, has_goals: bool) -> str:
        if entities.vectors:
            return ""
        if self.position:
            return f"the position {self.position} matches no vector in any entity"
        if entities.count:
            names = f"{', '.join(USUAL_NAMES[:-1])} or {USUAL_NAMES[-1]}"
            return f"no entity has a vector called {names}; name one with --position"
        return "" if has_goals else "the snapshot has no list of entities, and no task has agents"


def _size(data: object) -> int:
    return len(json.dumps(data, separators=(",", ":")))


def _id_runs(ids: Sequence[str | None]) -> list[list[int]] | None:
    """The first and last of each run of whole numbers; None if that cannot tell them briefly."""
    if not all(one is None or re.fullmatch(r"-?[0-9]{1,15}", one) for one in ids):
        return None
    numbers = sorted({int(one) for one in ids if one})
    groups = (list(run) for _, run in groupby(enumerate(numbers), lambda one: one[1] - one[0]))
    runs = [[run[0][1], run[-1][1]] for run in groups]
    return runs if len(runs) <= _MOST_ID_RUNS else None


def no_scene(why: str) -> dict[str, Any]:
    return {"client": "", "sides": [], "layers": {}, "merges": [], "why": visible(why)}
