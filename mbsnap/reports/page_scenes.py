"""The page's maps: entities where they stand and agents at their goals, within a budget."""

import gc
import re
from collections.abc import Sequence
from functools import cache
from itertools import compress, groupby
from math import ceil, inf
from typing import Any

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.concealment import Concealer
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.entities.scene import Agent, EntityLayer
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.massbattle.scene import scene as battle_scene
from mbsnap.reconnects.addresses import Addresses
from mbsnap.reports.escape import visible
from mbsnap.reports.page_cells import Cells
from mbsnap.reports.page_findings import with_steps
from mbsnap.reports.page_values import Values, size_of
from mbsnap.results.base import DiffResult, Opener, Result
from mbsnap.results.triage import TriageResult
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot

_BUDGET = 12_000_000  # bytes, for all maps but the first
_LEAST_SHARE = 40_000
_ROW_BYTES, _FEWEST_DOTS = 80, 200
_MOST_ID_RUNS = 1000


class Scenes:
    """Makes `count` scenes, each the maps of one client in one frame.

    The first is whole, and the others share the budget.
    """

    def __init__(self, result: Result, settings: Settings, count: int) -> None:
        self.position = settings.position
        compares = isinstance(result, DiffResult | TriageResult)
        self.comparison = (
            settings.comparison if compares else Comparison(keys=settings.comparison.keys)
        )
        self._concealer = Concealer(settings.comparison.ignore)
        self._hides_addresses = result.command == "reconnect"
        self.names = ["after", "before"] if result.command == "reconnect" else ["client", "server"]
        self._scenes_left, self._bytes_left, self._is_first = count, _BUDGET, True
        self._values = Values()
        self._hides = bool(result.baselined or self.comparison.ignore)

    def make(self, client: str, read: Opener | None, findings: Sequence[Finding]) -> dict[str, Any]:
        if read is None:
            return no_scene("only checksums were kept of this frame")
        is_whole, self._is_first = self._is_first, False
        share = max(self._bytes_left // self._scenes_left, _LEAST_SHARE)
        marks = 2 * sum(one.file.startswith(client) for one in findings)  # a row with two states
        dots = inf if is_whole else max(share / _ROW_BYTES - marks, _FEWEST_DOTS)
        scene = no_scene(f"the page's {_BUDGET // 10**6} MB for further maps are spent")
        if self._bytes_left >= _LEAST_SHARE:
            try:
                made = self._scene(read(), findings, dots)
            except MbsnapError as error:  # in bytes that the comparison had no need to read
                made = no_scene(f"{error.file} cannot be read: {error.cause}")
            self._bytes_left -= 0 if is_whole else size_of(made | {"values": 0})
            scene = made if self._bytes_left >= 0 else scene
            gc.collect(0)  # frees its snapshots, as the program runs without automatic collection
        self._scenes_left -= 1
        return scene | {"client": visible(client)}

    def _scene(
        self, snapshots: Sequence[Snapshot], findings: Sequence[Finding], most_unmarked: float
    ) -> dict[str, Any]:
        followed = self._values.followed
        comparer = cache(lambda: Comparer(snapshots[0], snapshots[-1], self.comparison))
        findings = list(map(with_steps, findings))
        battle = battle_scene(snapshots, findings, self._concealer)
        goals = battle["agents"]
        agents: dict[str, Agent] = {}
        for uid, states, numbers in goals:
            earlier = agents.get(uid, Agent()).findings  # it may be in two tasks
            agents[uid] = Agent([state and state[0] for state in states], [*earlier, *numbers])
        most_unmarked = most_unmarked / 2 if goals else most_unmarked
        entities = EntityLayer(
            snapshots,
            findings,
            agents,
            self.position,
            comparer,
            self._concealer,
            most_unmarked,
            followed,
        )
        for row in goals:
            row[2] = sorted({*row[2], *entities.findings.get(row[0], ())})
        for row in entities.rows:
            row[0] = visible(row[0])
        stride = max(ceil(len(goals) / most_unmarked / (1 if entities.vectors else 2)), 1)
        kept = [row[2] or not at % stride or row[0] in followed for at, row in enumerate(goals)]
        layers: dict[str, dict[str, Any]] = {
            "entities": {"rows": entities.rows, "count": entities.count, "stride": entities.stride}
            | {"vectors": list(map(visible, entities.vectors)), "ids": _id_runs(entities.ids)},
            "agents": {"rows": list(compress(goals, kept)), "count": len(goals), "stride": stride}
            | {"ids": _id_runs([row[0] for row in goals if stride > 1])},
        }
        records = {"entities": entities.records, "agents": list(compress(battle["records"], kept))}
        handles = comparer().handles if self.comparison.handles and snapshots[1:] else None
        held = {kind: (one["rows"], records[kind]) for kind, one in layers.items() if one["rows"]}
        cells = Cells(snapshots[-1].schema, handles, self._concealer)
        content = {
            "layers": {kind: layers[kind] for kind in held},
            "values": self._values.of_scene(held, findings, cells, self._scenes_left),
        }
        if self._hides_addresses:
            after, before = snapshots
            content = Addresses(before, after).hidden(content)
        return {
            "sides": [
                {"name": name if len(snapshots) == 2 else "", "file": visible(snapshot.file)}
                for name, snapshot in zip(self.names, snapshots, strict=False)
            ],
            **content,
            "merges": battle["merges"],
            "hides": self._hides,  # and so perhaps an entity that only the client has
            "why": visible(self._why_no_entities(entities, bool(goals))),
        }

    def _why_no_entities(self, entities: EntityLayer, has_goals: bool) -> str:
        if entities.vectors:
            return ""
        if entities.conceals_positions:
            return "the entities' positions are ignored; name another vector with --position"
        if self.position:
            return f"the position {self.position} matches no vector in any entity"
        if entities.count:
            names = f"{', '.join(USUAL_NAMES[:-1])} or {USUAL_NAMES[-1]}"
            return f"no entity has a vector called {names}; name one with --position"
        return "" if has_goals else "the snapshot has no list of entities, and no task has agents"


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
