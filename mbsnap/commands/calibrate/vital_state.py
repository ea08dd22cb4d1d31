"""The state that calibrate never hides: ids, entities, tasks, the tick and random seeds.

Healthy peers agree in all of these, so a difference there means that the match is not healthy.
"""

import re

from mbsnap.comparison.settings import Comparison
from mbsnap.diagnoses.member_roles import names_a_clock
from mbsnap.entities.search import Entities, entity_maps, find_entities, in_each, own_handle
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.model import Pair
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import ANY_ITEM, Path, printed, split, without_ids
from mbsnap.values.steps import ENTITY_ID, id_routes
from mbsnap.values.word_search import may_hold_word

_NAMES_RANDOMNESS = re.compile("seed|random|rng", re.IGNORECASE).search


class VitalState:
    """Where a game keeps the state that must agree, as far as the frames so far have shown."""

    def __init__(self, given: Comparison) -> None:
        """Start a record of where a game keeps what calibrate must never hide, such as ids.

        `given` is the user's settings for comparing. Their --key and --handle already name some ids
        and entity handles, and `survey` finds the rest in the snapshots.
        """
        self._given_handles = given.handles
        self.handles: dict[str, str] = {}  # the pattern for each entity's own, by their list
        # All these paths are in lower case, with [*] for every item.
        self._references: set[str] = set()  # lists of handles that other lists own
        self._tasks: set[str] = set()
        self._vital: set[str] = set()  # ids, handles, lists of fragments, and entities in maps
        key_names = (fold(split(key)[-1].removeprefix(".")) for _, key in given.keys)
        self._id_names = {ENTITY_ID.lower(), *key_names}

    def survey(self, client: Snapshot, server: Snapshot) -> None:
        """Note where the tasks, entities, ids and entity handles lie in one more pair of snapshots.

        Calibrate does this before it compares a frame, so that it never proposes to ignore those.
        """
        for side in (client, server):
            self._tasks.update(_general_text(tasks.path) for tasks in side.task_lists)
            self._vital.update(in_each(path, ()).lower() for path in entity_maps(side))
        ours, theirs = _entity_lists(client), _entity_lists(server)
        lists = ours | theirs
        owned_handles: set[Pair] = set()
        for name in sorted(lists, key=lambda name: _rank_as_owner(lists[name])):
            sides = [side[name] for side in (ours, theirs) if name in side]
            self._survey_list(name, sides, server, owned_handles)

    def is_in_tasks(self, path: Path) -> bool:
        """Return whether a path in a snapshot leads to or into a list of MassBattle's tasks.

        Tasks must agree between client and server, so calibrate never hides a difference there.
        """
        return any(_covers(tasks, _general_text(path)) for tasks in self._tasks)

    def must_agree(self, found: Finding, member: Path) -> bool:
        """Return whether ignoring the path `member` would hide state that must never differ.

        That is ids, entities, tasks, the tick and global random seeds. `found` is the difference
        that the path was to hide. If so, calibrate takes it for a real desync, and stops.
        """
        if not member or self._holds_vital_place(member) or self._names_an_id(found.steps[-1].name):
            return True
        # What one side lacks altogether may hold any such state.
        lone_value = found.details.get("client", found.details.get("server"))
        if found.rule != "changed" and _holds_vital_name(lone_value, ANY_ITEM not in member):
            return True
        is_outside_lists = all(step.kind != "item" or step.name == STRUCT_TYPE for step in member)
        name = next((step.name for step in reversed(member) if step.kind != "entry"), "")
        return is_outside_lists and (is_random(member) or names_a_clock(name))

    def _survey_list(
        self, name: str, sides: list[Entities], server: Snapshot, owned_handles: set[Pair]
    ) -> None:
        """Note where a list's entities keep ids, data structs and handles, so none is hidden.

        `name` is the list's path, and `sides` has the list from each snapshot that has it. `server`
        gives the schema. `owned_handles` are the handles of the lists before it, and gets this
        one's added. A list that has some of them only refers to those entities.
        """
        entities, schema = sides[-1], server.schema
        path, type_ = entities.place.path, entities.place.type.item_type
        items = [side.items for side in sides]
        routes = [*entities.fragment_lists, *id_routes(items, type_, schema)]
        if own := own_handle(items, type_, schema):
            route, handles = own
            if not owned_handles.isdisjoint(handles):
                self._references.add(name)
                self.handles.pop(name, None)
            if name not in self._references:
                owned_handles |= handles
                if routes:  # a list that has nothing but handles may be cosmetic
                    routes.append(route)
                if not self._is_given_a_handle(path):
                    self.handles.setdefault(name, in_each(path, route))
        self._vital.update(in_each(path, route).lower() for route in routes)

    def _is_given_a_handle(self, entity_list: Path) -> bool:
        """Return whether --handle already says where a list's entities keep their own handles.

        `entity_list` is the list's path. If so, calibrate adds no `handle` of its own for it to the
        config.
        """
        heads = (head for handle in self._given_handles for head in handle.heads())
        return any(head.names(entity_list) for head in heads)

    def _holds_vital_place(self, member: Path) -> bool:
        """Return whether ignoring the path `member` would hide something noted as having to agree.

        That is so if it is an entity in a map, or is or contains an id, an entity's own handle or
        list of data structs, or the tasks. Calibrate never proposes such a path.
        """
        if printed((*without_ids(member[:-1]), ANY_ITEM)).lower() in self._vital:
            return True
        text = printed(member).lower()
        return any(_covers(text, place) for place in self._vital | self._tasks)

    def _names_an_id(self, name: str) -> bool:
        """Return whether a member is named like an id, which calibrate must never hide.

        `UniqueID` and `TargetUniqueID` are, and so is a name that ends in one that the user gave
        with --key. If that is plain `Id`, only that very name counts, since `Grid` ends in it too.
        """
        return fold(name) in self._id_names or fold(name).endswith(tuple(self._id_names - {"id"}))


def is_random(member: Path) -> bool:
    """Return whether a path has a name like a random stream's in it, as `World.RandomSeed` does.

    Random state is seldom cosmetic, so calibrate refuses to hide it, or warns beside the line.
    """
    return any(_NAMES_RANDOMNESS(str(step.label or step.name)) for step in member)


def _entity_lists(snapshot: Snapshot) -> dict[str, Entities]:
    """Return a snapshot's lists of entities, or of items with entity handles, by wildcard path.

    Calibrate searches them for the ids and handles that it must never hide. The paths are in lower
    case, so that the client's and the server's match.
    """
    lists = find_entities(snapshot, or_handles=True)
    return {_general_text(entities.place.path): entities for entities in lists}


def _rank_as_owner(entities: Entities) -> tuple[bool, bool, int]:
    """Return a sort key that puts lists which hold entities before lists that only refer to them.

    Calibrate takes the first list with a handle for that entity's home. A list like `Selection:
    [{Handle}]` has no fragments (data structs) or ids, and is no longer than `Entities`.
    """
    has_ids = may_hold_word(entities.place.value, [ENTITY_ID.lower()])
    return not entities.fragment_lists, not has_ids, -len(entities.items)


def _holds_vital_name(data: object, is_outside_lists: bool) -> bool:
    """Return whether plain data has a UniqueID at any depth, or a tick or seed outside lists.

    `data` is a value that only one side has, and calibrate must not hide it if so.
    `is_outside_lists` says that it is not itself part of a list's item. `{"Header": {"Tick": 7}}`
    counts only then.
    """
    if isinstance(data, list):
        return any(_holds_vital_name(item, is_outside_lists=False) for item in data)
    if not isinstance(data, dict):
        return False
    for name, value in data.items():
        is_tick_or_seed = is_outside_lists and (names_a_clock(name) or _NAMES_RANDOMNESS(name))
        is_id = fold(name) == ENTITY_ID.lower()
        if is_id or is_tick_or_seed or _holds_vital_name(value, is_outside_lists):
            return True
    return False


def _general_text(path: Path) -> str:
    """Return a path as text in lower case, with [*] for every item.

    Calibrate keeps and compares paths in this form, so that neither ids nor letter case matter.
    """
    return printed(without_ids(path)).lower()


def _covers(outer: str, inner: str) -> bool:
    """Return whether the path `inner`, such as "units[*].id", is `outer` itself or lies inside it.

    Ignoring `outer` would then hide it, which calibrate must know. An empty `outer` is the whole
    snapshot.
    """
    return not outer or inner == outer or inner.startswith((f"{outer}.", f"{outer}["))
