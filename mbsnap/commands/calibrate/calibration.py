"""From the differences between two healthy peers to the narrowest settings that hide them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from mbsnap.commands.calibrate.local_members import LocalMembers
from mbsnap.comparison.hidden_entities import fragments_of
from mbsnap.comparison.settings import Comparison, HidingPatterns
from mbsnap.diagnoses.member_roles import names_a_clock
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


class OutOfSync(Exception):
    """The match has differences that no healthy one has."""

    def __init__(self, frame: int | None, faults: list[Finding]) -> None:
        self.frame, self.faults = frame, faults


class Spawn(NamedTuple):
    """The first sight of an entity without an id that only one peer has, such as a spark."""

    finding: Finding
    frame: int | None


@dataclass
class Evidence:
    """How one member has differed."""

    count: int = 0
    frames: set[int] = field(default_factory=set)  # in which it differs
    among: list[int | None] | None = None  # those in which that could be seen, unless all
    flips: int | None = 0  # the bits that differ; None unless all its values are integers
    seen: int = 0  # the bits that are set in any of them
    is_partial: bool = False  # one side may leave it out

    @property
    def first_frame(self) -> int | None:
        return min(self.frames, default=None)

    def add(self, found: Finding, frame: int | None, lone: object = None) -> None:
        """`lone` is its value on the one side that has it."""
        if frame is not None:
            self.frames.add(frame)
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
        self.spawns: dict[Path, Spawn] = {}  # by each of their fragments
        self.frames: dict[int | None, None] = {}  # in order
        self.caveats: dict[str, None] = {}
        self.is_of_recordings = False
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

    def add(self, findings: list[Finding], frame: int | None) -> None:
        """Learn from a frame's findings. Raises OutOfSync for those that no healthy match has."""
        self.frames[frame] = None
        faults = []
        for found in findings:
            is_in_tasks = any(_covers(tasks, _text(found.steps)) for tasks in self._tasks)
            if "displaced" in found.details.get("evidence", ()) and not is_in_tasks:
                self.orders[self._local.pattern(found.steps)].add(found, frame)
            elif found.severity != "error":
                continue
            elif is_in_tasks or not found.steps:
                faults.append(found)
            elif not self._add_spawn(found, frame):
                members = list(self._local.of(found))
                if any(self._must_agree(found, member) for member, _ in members):
                    faults.append(found)
                else:
                    for member, lone in members:
                        self.members[member].add(found, frame, lone)
        if faults:
            raise OutOfSync(frame, faults)

    def _add_spawn(self, found: Finding, frame: int | None) -> bool:
        """Hide the fragments of an entity without an id on one side only, and return True if so."""
        last = found.steps[-1]
        if not found.rule.startswith("only-on-") or last.kind != "item" or last.name:
            return False
        entity = found.details.get(found.rule.removeprefix("only-on-"))
        if entity is None:  # only the first thousand have their values
            return any(spawn.finding.group == found.group for spawn in self.spawns.values())
        hiding = HidingPatterns(self.given)
        fragments = fragments_of(entity, self._local.pattern(found.steps[:-1]), hiding)
        for fragment in fragments:
            if not hiding.ignoring(fragment):
                self.spawns.setdefault(fragment, Spawn(found, frame))
                self.members[fragment].add(found, frame)
        return bool(fragments)

    def parts_for_good(self, path: Path, evidence: Evidence) -> bool:
        """Return whether it agrees at first and then differs in every frame, as after a desync."""
        if evidence.first_frame is None or path in self.spawns:  # which never agreed
            return False
        frames = evidence.among or list(self.frames)
        first = frames.index(evidence.first_frame)
        return first > 0 and evidence.frames.issuperset(frames[first:])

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
