"""The page's maps: entities where they stand and agents at their goals, within a budget."""

import gc
from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from mbsnap.comparison.comparer import Comparer
from mbsnap.comparison.concealment import Concealer
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.positions import USUAL_NAMES
from mbsnap.errors import MbsnapError
from mbsnap.findings import Finding
from mbsnap.reconnects.addresses import Addresses
from mbsnap.reports.escape import visible
from mbsnap.reports.page.agent_layer import Agents
from mbsnap.reports.page.cells import Cells
from mbsnap.reports.page.entity_layer import DrawnEntities
from mbsnap.reports.page.finding_rows import with_steps
from mbsnap.reports.page.paired_tasks import paired_tasks
from mbsnap.reports.page.positions import Locator
from mbsnap.reports.page.task_layer import task_units
from mbsnap.reports.page.units import CLIENT, SERVER, Layer, SceneSource
from mbsnap.reports.page.values import Values, size_of
from mbsnap.results.base import Opener, Result
from mbsnap.settings.run import Settings
from mbsnap.snapshot import Snapshot

# Bytes for maps. Values have a budget of their own.
_BUDGET = 12_000_000  # of all scenes but the first
_LEAST_SHARE = 40_000  # of one of those, while the budget lasts
_DOT_BYTES = 80  # of a unit without findings. One with findings has two states, and takes double

_FEWEST_DOTS = 200  # units without findings that a scene has room for, whatever its share
_TASKS_PER_DOT = 0.25  # tasks without findings that a scene keeps beside those units


class Scenes:
    """Makes a page's `count` scenes, one after another. Each is the map of a client in one frame.

    The first is whole. The others share a budget, and are thinned out to fit it.
    """

    def __init__(self, result: Result, settings: Settings, count: int) -> None:
        """Prepare to make the `count` maps of a result's HTML page, which share a size budget.

        A map draws the entities of one frame where they stand. The settings say where an entity
        keeps its position, how to pair entities, and what to hide.
        """
        self._position = settings.position
        self._comparison = settings.comparison
        # `reconnect` compares snapshots from before and after a player rejoins, not two peers'.
        self._is_reconnect = result.command == "reconnect"
        self._compares_moments = result.command in ("reconnect", "validate")  # and not peers
        self._has_baselined = bool(result.baselined)

        self._values = Values()
        self._scenes_left, self._bytes_left = count, _BUDGET
        self._is_first = True

    def keep_values_of(self, unit_id: str, task_id: str) -> None:
        """Have the page keep the values of the entity or agent and the task with these ids.

        Either id may be "", for none.
        """
        self._values.followed.add(unit_id)
        self._values.followed_tasks.add(task_id)

    def make(
        self,
        client: str,
        read: Opener | None,
        findings: Sequence[Finding],
        own_positions: Sequence[int] | None = None,
    ) -> dict[str, Any]:
        """Return the data for the page's next map of a client's entities, or for why there is none.

        `read` opens its snapshots, and is None for a frame that has only checksums. `findings` are
        those that the HTML page lists beside it, in that order. The first map is whole, and later
        ones are thinned out to fit the page's size budget. `own_positions` says which findings are
        about these snapshots, if their file does not.
        """
        if read is None:
            return no_scene("only checksums were kept of this frame")

        def read_source() -> SceneSource:
            """Open the snapshots, and bundle them with all else that their map is made from."""
            return self._source(read(), findings, own_positions)

        is_first, self._is_first = self._is_first, False
        scene = None
        if is_first:
            scene = self._read_and_draw(read_source, most_unmarked=inf)
        elif self._bytes_left >= _LEAST_SHARE:
            scene = self._read_and_draw(read_source, self._room_for_dots(client, findings))
            self._bytes_left -= size_of(scene | {"values": 0})
        if scene is None or self._bytes_left < 0:
            scene = no_scene(f"the page's {_BUDGET // 10**6} MB for further maps are spent")
        self._scenes_left -= 1
        return scene | {"client": visible(client)}

    def _room_for_dots(self, client: str, findings: Sequence[Finding]) -> float:
        """Return how many entities without findings the HTML page's next map has room for.

        A map draws a frame's entities as dots. The page's size is limited, so each map gets a share
        of the bytes that are left. Entities with findings are always drawn. So two dots, the
        client's and the server's, are first deducted for each of the `findings` about the peer
        named `client`.
        """
        share = max(self._bytes_left // self._scenes_left, _LEAST_SHARE)
        marks = sum(found.file.startswith(client) for found in findings)
        return max(share / _DOT_BYTES - 2 * marks, _FEWEST_DOTS)

    def _read_and_draw(
        self, read_source: Callable[[], SceneSource], most_unmarked: float
    ) -> dict[str, Any]:
        """Open snapshots with `read_source`, and return the data for the HTML page's map of them.

        It marks the entities that the findings are about, and draws about `most_unmarked` others.
        If a snapshot is damaged, the data only says so, and the rest of the page is still made.
        """
        try:
            scene = self._draw(read_source(), most_unmarked)
        except MbsnapError as error:  # damage in bytes that the comparison had no need to read
            scene = no_scene(f"{error.file} cannot be read: {error.cause}")
        gc.collect(0)  # frees its snapshots, as the program runs without automatic collection
        return scene

    def _source(
        self,
        snapshots: Sequence[Snapshot],
        findings: Sequence[Finding],
        own_positions: Sequence[int] | None,
    ) -> SceneSource:
        """Bundle all that one map of the HTML page is made from, for the code that draws its parts.

        `snapshots` is a client's and the server's, or just one. They get a comparer, which says
        which entity is which, and the findings get parsed paths, by which they mark entities.
        """
        comparison = self._comparison
        # With nothing to compare, only --key matters, as it sets how paths name the entities.
        if len(snapshots) == 1:
            comparison = Comparison(keys=comparison.keys)
        comparer = Comparer(snapshots[CLIENT], snapshots[SERVER], comparison)
        # In two recorded frames, the comparer also ignores what the games have declared local.
        hiding = self._comparison if len(snapshots) == 1 else comparer.settings
        concealer = Concealer(hiding.ignore)
        return SceneSource(
            snapshots, list(map(with_steps, findings)), comparer, concealer, own_positions
        )

    def _draw(self, source: SceneSource, most_unmarked: float) -> dict[str, Any]:
        """Return the data for one of the HTML page's maps of the game world.

        The map has two layers: entities where they stand, and agents (units under a task, an order
        such as move) at their goals. Tables of their members' values come with it. `source` has the
        snapshots and their findings. Every entity or agent with a finding is drawn, and about
        `most_unmarked` others, to keep the page small.

        The data also has the names and files of the "sides", the "tasks" themselves, which of them
        were merged into which ("merges"), whether the settings hide any findings ("hides"), and
        "why" there is no map of entities, if there is none.
        """
        # The ids that earlier frames' maps marked, which stay so that the reader can trace them.
        followed = self._values.followed
        tasks = paired_tasks(source)
        agents = Agents(source, tasks)
        room_for_entities = most_unmarked / 2 if agents.units else most_unmarked
        locator = Locator(self._position, source.schema)
        entities = DrawnEntities(source, locator, agents.by_id(), room_for_entities, followed)
        agents.add_findings(entities.findings_by_agent)
        room_for_agents = most_unmarked / 2 if entities.vectors else most_unmarked
        agent_layer = Layer.thinned(agents.units, room_for_agents, followed)
        both = {"entities": entities.layer, "agents": agent_layer}
        layers = {kind: layer for kind, layer in both.items() if layer.units}

        layer_data = {kind: layer.data() for kind, layer in layers.items()}
        if "entities" in layers:
            layer_data["entities"]["vectors"] = list(map(visible, entities.vectors))
            layer_data["entities"]["agentIds"] = {
                row: visible(unique_id) for row, unique_id in entities.agent_ids.items()
            }
        layers["tasks"] = Layer.thinned(
            task_units(source, tasks), most_unmarked * _TASKS_PER_DOT, self._values.followed_tasks
        )
        values = self._values.of_scene(layers, source.findings, Cells(source), self._scenes_left)
        content = {"layers": layer_data, "tasks": layers["tasks"].data(), "values": values}
        # Snapshots from around a player's rejoining hold network addresses, which are private.
        if self._is_reconnect:
            after, before = source.snapshots
            content = Addresses(before, after).hidden(content)
        return {
            "sides": self._sides(source),
            **content,
            "merges": agents.merge_trees(),
            # If findings are hidden, the client may have an entity that no finding names, so the
            # page must not claim that it has none.
            "hides": self._has_baselined or (source.is_compared and bool(source.concealer)),
            "why": visible(self._why_no_entities(entities, has_agents=bool(agents.units))),
        }

    def _sides(self, source: SceneSource) -> list[dict[str, str]]:
        """Return the label and the file of each snapshot in one of the HTML page's maps.

        `source` is what that map of entities is drawn from, and has one snapshot or two. The labels
        are "client" and "server", or "after" and "before" for two moments of one peer, as when a
        player rejoins or a game restores its own snapshot. A lone snapshot needs none.
        """
        names = [""]
        if source.is_compared:
            names = ["after", "before"] if self._compares_moments else ["client", "server"]
        return [
            {"name": name, "file": visible(snapshot.file)}
            for name, snapshot in zip(names, source.snapshots, strict=True)
        ]

    def _why_no_entities(self, entities: DrawnEntities, has_agents: bool) -> str:
        """Return the HTML page's explanation of why it draws no entities, with any fix; or else "".

        `entities` is what the search for them found. No explanation is needed if they have
        positions (`vectors`), or if there are no entities but `has_agents` says that there are
        agents, units under a task (an order), to draw instead.
        """
        if entities.vectors:
            return ""
        if entities.conceals_positions:
            return (
                "the entities' positions are ignored or local; name another vector with --position"
            )
        if self._position:
            return f"the position {self._position} matches no vector in any entity"
        if entities.layer.count:
            names = f"{', '.join(USUAL_NAMES[:-1])} or {USUAL_NAMES[-1]}"
            return f"no entity has a vector called {names}; name one with --position"
        return "" if has_agents else "the snapshot has no list of entities, and no task has agents"


def no_scene(why: str) -> dict[str, Any]:
    """Return the data that stands in for a map of the entities where none can be drawn.

    The HTML page then prints "No map:" and `why`.
    """
    return {"client": "", "sides": [], "layers": {}, "merges": [], "why": visible(why)}
