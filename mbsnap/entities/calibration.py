"""From the differences between two healthy peers to the narrowest settings that hide them."""

import re
from collections import defaultdict
from dataclasses import dataclass

from mbsnap.comparison.diagnosis import names_a_clock
from mbsnap.comparison.settings import Comparison
from mbsnap.comparison.shapes import VECTORS
from mbsnap.entities.search import entity_maps, find_entities, in_each, own_handle
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import Pair
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import ANY_ITEM, Path, by_fragment, general, printed, split
from mbsnap.values.steps import ENTITY_ID, id_routes

_AXES = {axis for axes in VECTORS for axis in axes if axis not in ("pitch", "yaw", "roll")}
_RANDOM = re.compile("seed|random|rng", re.IGNORECASE).search
_FLAGS = re.compile("flag|mask|bit|state", re.IGNORECASE).search


@dataclass
class Evidence:
    count: int = 0
    first_frame: int | None = None
    flips: int | None = 0  # the bits that differ; None unless all its values are integers
    seen: int = 0  # the bits that are set in any of them
    is_partial: bool = False  # one side may leave it out

    def add(self, found: Finding, frame: int | None) -> None:
        self.first_frame = self.first_frame if self.count else frame
        self.count += found.details.get("count", 1)
        values = [found.details[side] for side in ("client", "server") if side in found.details]
        flips = found.details.get("bits")
        if len(values) == 1 and type(values[0]) is int:  # the other side leaves it out
            flips = (
                values[0] % (1 << (32 if values[0] >= -(1 << 31) else 64))
                if values[0] < 0
                else values[0]
            )
            self.is_partial = True
        if flips is None or self.flips is None or found.steps[-1].kind != "member":
            self.flips = None
        else:
            self.flips |= flips
            for value in values:
                self.seen |= int(value) if len(values) > 1 else flips

    def is_a_count(self, name: str) -> bool:
        """The lowest bits, and all that the integer uses: the next match may need one more."""
        flips = self.flips or 0
        has_gaps = flips & (flips + 1) and not (self.is_partial and flips < 16)
        return not (has_gaps or self.seen & ~flips or _FLAGS(name))


class Calibration:
    def __init__(self, given: Comparison) -> None:
        self.given = given
        self.handles: dict[str, str] = {}  # by the list of entities
        self.members: dict[Path, Evidence] = defaultdict(Evidence)
        self.orders: dict[Path, Evidence] = defaultdict(Evidence)
        self._tasks: set[str] = set()
        self._kept: set[str] = set()  # paths that nothing may cover
        self._ids = {ENTITY_ID.lower(), *(fold(split(key)[-1][1:]) for _, key in given.keys)}

    def survey(self, client: Snapshot, server: Snapshot) -> None:
        """Learn where the tasks, entities, ids and handles are."""
        self._tasks |= {_text(one.path) for side in (client, server) for one in side.task_lists}
        ours = {_text(one.place.path): one for one in find_entities(client)}
        self._kept |= {
            printed((*general(one), ANY_ITEM)).lower()
            for side in (client, server)
            for one in entity_maps(side)
        }
        theirs = {_text(one.place.path): one for one in find_entities(server)}
        taken: set[Pair] = set()
        for name, entities in (ours | theirs).items():
            path, type_ = entities.place.path, entities.place.type.item_type
            lists = [side[name].items for side in (ours, theirs) if name in side]
            routes = [(), *entities.fragment_lists, *id_routes(lists, type_, server.schema)]
            own = None if self.given.handles else own_handle(lists, type_, server.schema)
            if own and taken.isdisjoint(own[1]):
                taken |= own[1]
                routes.append(own[0])
                self.handles.setdefault(name, in_each(path, own[0]))
            self._kept |= {in_each(path, route).lower() for route in routes}

    def add(self, findings: list[Finding], frame: int | None) -> list[Finding]:
        """Gives the errors that no healthy match has."""
        faults = []
        for one in findings:
            is_in_tasks = any(_covers(tasks, _text(one.steps)) for tasks in self._tasks)
            if one.rule == "reordered" and not is_in_tasks:
                self.orders[by_fragment(one.steps)].add(one, frame)
            elif one.severity == "error":
                if is_in_tasks or self._must_agree(one, member := _member(one.steps)):
                    faults.append(one)
                else:
                    self.members[member].add(one, frame)
        return faults

    def _must_agree(self, found: Finding, member: Path) -> bool:
        in_map = printed((*general(member[:-1]), ANY_ITEM)).lower() in self._kept
        if in_map or any(
            _covers(printed(member).lower(), kept) for kept in self._kept | self._tasks
        ):
            return True
        if (
            not member
            or fold(found.steps[-1].name).endswith(tuple(self._ids - {"id"}))
            or fold(found.steps[-1].name) in self._ids
        ):
            return True
        # What one side lacks altogether may hold any of these.
        lone = found.details.get("client", found.details.get("server"))
        if found.rule != "changed" and (_holds_state(lone, ANY_ITEM not in member)):
            return True
        in_envelope = all(one.kind == "member" or one.name == STRUCT_TYPE for one in member)
        return in_envelope and (is_random(member) or names_a_clock(member[-1].name))

    def hidden(self) -> dict[Path, Evidence]:
        """Without those that lie inside another."""
        return {
            path: evidence
            for path, evidence in self.members.items()
            if not any(path[:end] in self.members for end in range(len(path)))
        }


def _holds_state(data: object, in_envelope: bool) -> bool:
    if isinstance(data, list):
        return any(_holds_state(one, False) for one in data)
    return isinstance(data, dict) and any(
        fold(name) == ENTITY_ID.lower()
        or (in_envelope and bool(names_a_clock(name) or _RANDOM(name)))
        or _holds_state(one, in_envelope)
        for name, one in data.items()
    )


def is_random(member: Path) -> bool:
    return any(_RANDOM(str(one.label or one.name)) for one in member)


def _member(path: Path) -> Path:
    """A vector or a list is hidden whole, since another match moves other parts of it."""
    member = by_fragment(path)
    if member and member[-1].kind == "member" and member[-1].name.lower() in _AXES:
        member = member[:-1] if member[:-1] and member[-2].kind == "member" else member
    while member and member[-1] == ANY_ITEM:
        member = member[:-1]
    return member


def _text(path: Path) -> str:
    return printed(general(path)).lower()


def _covers(outer: str, inner: str) -> bool:
    return not outer or (inner.startswith(outer) and inner[len(outer) :][:1] in ("", ".", "["))
