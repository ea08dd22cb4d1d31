"""From the differences between two healthy peers to the narrowest settings that hide them."""

import re
from collections import defaultdict
from dataclasses import dataclass

from mbsnap.comparison.diagnosis import names_a_clock
from mbsnap.comparison.settings import Comparison
from mbsnap.entities.local_members import LocalMembers
from mbsnap.entities.search import Entities, find_entities, in_each, own_handle
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import Pair
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import ANY_ITEM, Path, general, printed, split
from mbsnap.values.steps import ENTITY_ID, id_routes
from mbsnap.values.word_search import may_hold_word

_RANDOM = re.compile("seed|random|rng", re.IGNORECASE).search
_FLAGS = re.compile("flag|mask|bit|state", re.IGNORECASE).search


@dataclass
class Evidence:
    count: int = 0
    first_frame: int | None = None
    last_frame: int | None = None
    flips: int | None = 0  # the bits that differ; None unless all its values are integers
    seen: int = 0  # the bits that are set in any of them
    is_partial: bool = False  # one side may leave it out
    frames: int = 0  # in which it differs

    def add(self, found: Finding, frame: int | None, lone: object = None) -> None:
        """`lone` is its value on the one side that has it."""
        self.frames += not self.count or frame != self.last_frame
        self.first_frame, self.last_frame = self.first_frame if self.count else frame, frame
        self.count += found.details.get("count", 1)
        values = [found.details[side] for side in ("client", "server") if side in found.details]
        values = values if lone is None else [lone]
        flips = found.details.get("bits")
        if len(values) == 1 and type(values[0]) is int:  # the other side leaves it out
            flips = (
                values[0] % (1 << (32 if values[0] >= -(1 << 31) else 64))
                if values[0] < 0
                else values[0]
            )
            self.is_partial = True
        if flips is None or self.flips is None or found.steps[-1].kind == "item":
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
        self.frames: list[int | None] = []
        self._references: set[str] = set()  # lists of handles that other lists own
        self._tasks: set[str] = set()
        self._kept: set[str] = set()  # paths that nothing may cover
        self._ids = {ENTITY_ID.lower(), *(fold(split(key)[-1][1:]) for _, key in given.keys)}

    def survey(self, client: Snapshot, server: Snapshot) -> None:
        """Learn where the tasks, entities, ids and handles of the next frame are."""
        self._local = LocalMembers(client, server)
        self._tasks |= {_text(one.path) for side in (client, server) for one in side.task_lists}
        self._kept |= {in_each(one, ()).lower() for one in self._local.entity_maps}
        ours, theirs = (
            {_text(one.place.path): one for one in find_entities(side, or_handles=True)}
            for side in (client, server)
        )
        taken: set[Pair] = set()
        # A list that only refers to entities has no ids or fragments, and is no longer than theirs.
        for name, entities in sorted((ours | theirs).items(), key=lambda pair: _rank(pair[1])):
            path, type_ = entities.place.path, entities.place.type.item_type
            lists = [side[name].items for side in (ours, theirs) if name in side]
            routes = [*entities.fragment_lists, *id_routes(lists, type_, server.schema)]
            own = own_handle(lists, type_, server.schema)
            if own and not taken.isdisjoint(own[1]):
                self._references.add(name)
                self.handles.pop(name, None)
            if own and name not in self._references:
                taken |= own[1]
                routes += [own[0]] if routes else []  # a list with handles alone may be cosmetic
                if not any(head.names(path) for one in self.given.handles for head in one.heads()):
                    self.handles.setdefault(name, in_each(path, own[0]))
            self._kept |= {in_each(path, route).lower() for route in routes}

    def add(self, findings: list[Finding], frame: int | None) -> list[Finding]:
        """Gives the errors that no healthy match has."""
        self.frames.append(frame)
        faults = []
        for one in findings:
            is_in_tasks = any(_covers(tasks, _text(one.steps)) for tasks in self._tasks)
            if "displaced" in one.details.get("evidence", ()) and not is_in_tasks:
                self.orders[self._local.pattern(one.steps)].add(one, frame)
            elif one.severity == "error":
                members = [] if is_in_tasks else list(self._local.of(one))
                if is_in_tasks or any(self._must_agree(one, member) for member, _ in members):
                    faults.append(one)
                else:
                    for member, lone in members:
                        self.members[member].add(one, frame, lone)
        return faults

    def parts_for_good(self, evidence: Evidence) -> bool:
        """Whether it agrees at first, and then differs in every frame, as after a desync."""
        first = self.frames.index(evidence.first_frame)
        return first > 0 and first + evidence.frames == len(self.frames)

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
        in_envelope = all(one.kind != "item" or one.name == STRUCT_TYPE for one in member)
        name = next((one.name for one in reversed(member) if one.kind != "entry"), "")
        return in_envelope and (is_random(member) or names_a_clock(name))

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


def _rank(entities: Entities) -> tuple[bool, bool, int]:
    has_ids = may_hold_word(entities.place.value, [ENTITY_ID.lower()])
    return not entities.fragment_lists, not has_ids, -len(entities.items)


def _text(path: Path) -> str:
    return printed(general(path)).lower()


def _covers(outer: str, inner: str) -> bool:
    return not outer or (inner.startswith(outer) and inner[len(outer) :][:1] in ("", ".", "["))
