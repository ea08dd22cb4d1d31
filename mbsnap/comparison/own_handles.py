"""Reads each entity's own handle, on both sides, from where --handle says that it is.

`--handle Entities[*].Handle` says that the items of `Entities` are entities, and that each has its
own handle in `Handle`. Any other handle with those numbers then names that entity.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from mbsnap.comparison.handles import Entity, Handles, numbers, owned
from mbsnap.comparison.lists import ListPairer
from mbsnap.comparison.log import CLIENT, SERVER
from mbsnap.errors import NotFound
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical_column
from mbsnap.values.declared import Type
from mbsnap.values.describe import brief
from mbsnap.values.model import Column, List, Pair, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import Path, Pattern, printed, without_ids
from mbsnap.values.places import Place
from mbsnap.values.routes import Follower, Route
from mbsnap.values.selection import select, selects_any
from mbsnap.values.steps import Repeat, Steps

_OwnHandles = list[Pair | None]  # for each entity in a list, its handle's numbers if it has any


class _EntityLists(NamedTuple):
    """The client's list of entities at one path, and the server's."""

    path: Path
    ours: Column  # empty on a side that has no list there
    theirs: Column
    type: Type  # of the entities
    route: Route  # from an entity to its own handle


def read_handles(handles: Handles, sides: Sequence[Snapshot], pairer: ListPairer) -> list[Pattern]:
    """Fill in `handles`, the table of which entity has which handle, and return the idle patterns.

    A handle refers to an entity by numbers that each peer picks, so a diff needs the table to
    compare references. `sides` are the client's snapshot and the server's, and `pairer` has the
    --handle patterns and matches the entities. An idle pattern is one that matches nothing. Unless
    the settings allow for that, it raises NotFound.
    """
    reader = _Reader(handles, sides, pairer)
    idle = [pattern for pattern in pairer.settings.handles if not reader.read(pattern)]
    reader.pair_anonymous_entities()
    return idle


class _Reader:
    """Registers the entities of two snapshots under their own handles."""

    def __init__(self, handles: Handles, sides: Sequence[Snapshot], pairer: ListPairer) -> None:
        """Prepare to fill in `handles`, the table of which entity each handle refers to.

        A handle is a reference by numbers that each peer picks for itself. `sides` are the client's
        snapshot and the server's. `pairer` works out which of the client's entities is which of the
        server's.
        """
        self._handles, self._sides, self._pairer = handles, sides, pairer
        self._registered: list[tuple[_EntityLists, _OwnHandles]] = []  # with the client's handles

    def read(self, pattern: Pattern) -> bool:
        """Record which entity owns each handle that a --handle pattern names, in both snapshots.

        A handle is the numbers by which one peer refers to an entity, so references can then be
        compared. Return True on a match. If a pattern such as Entities[*].Handle matches nothing,
        raise, or return False where the settings allow that. Lists that are all empty count as a
        match.
        """
        all_lists = _entity_lists(pattern, self._sides)
        met_a_handle = met_an_entity = False
        for lists in all_lists:
            ours, is_on_client = self._own_handles(CLIENT, lists.ours, lists, pattern)
            theirs, is_on_server = self._own_handles(SERVER, lists.theirs, lists, pattern)
            met_a_handle = met_a_handle or is_on_client or is_on_server
            met_an_entity = met_an_entity or bool(lists.ours or lists.theirs)
            if met_a_handle or not met_an_entity:
                self._pairer.add_entity_list(lists.path)
                steps = self._pairer.steps(lists.ours, lists.theirs, lists.type, lists.path)
                self._register(CLIENT, ours, lists.path, steps[CLIENT])
                self._register(SERVER, theirs, lists.path, steps[SERVER])
                self._registered.append((lists, ours))
        matches = bool(all_lists) and (met_a_handle or not met_an_entity)
        if not (matches or self._pairer.settings.handles_may_be_absent):
            raise _matches_nothing(pattern, self._sides[SERVER], found_lists=bool(all_lists))
        return matches

    def _own_handles(
        self, side: int, entities: Column, lists: _EntityLists, pattern: Pattern
    ) -> tuple[_OwnHandles, bool]:
        """Return each entity's own handle, and whether any entity has a member for its handle.

        A handle is the two numbers, (index, serial), by which others refer to an entity. A missing
        or unset one gives None. `entities` are the client's if `side` is 0, and the server's if 1.
        `lists` has their type and the path from an entity to its handle. `pattern` is the user's
        --handle, for errors. The client's first handle is kept as an example, by which to recognise
        others.
        """
        handles = self._handles
        follower = Follower(lists.route, lists.type, self._sides[SERVER].schema)
        pairs = [
            None if value is None else self._numbers_in(value, side, pattern)
            for value in follower.column(entities)
        ]
        if first := follower.first:
            handles.struct_names.add(first.value.codec.type.struct_name)
            if side == CLIENT and not handles.sample:
                handles.sample = first
        return owned(pairs), first is not None

    def _numbers_in(self, value: Value, side: int, pattern: Pattern) -> Pair:
        """Return the two integers of the entity handle that a --handle `pattern` led to.

        Other entities refer to its owner by those. If the value is no handle, raise an error about
        the file on `side`: 0 for the client, 1 for the server. Unusual names of its members, such
        as Slot and Generation, from now on count for all handles.
        """
        known_names = self._handles.names
        if pair := numbers(value, known_names, least=0):
            return pair
        if isinstance(value, Struct) and len(value.names) == 2 and value.codec.form != "native":
            names = fold(value.names[0]), fold(value.names[1])
            if pair := numbers(value, [names]):
                known_names.append(names)
                return pair
        cause = f"{pattern.text} holds {brief(value)}, and a handle is a struct of two integers"
        raise NotFound(cause, self._sides[side].file, "--handle")

    def _register(self, side: int, own_handles: _OwnHandles, path: Path, steps: Steps) -> None:
        """Record which entity each handle refers to, so that a diff can follow references.

        A handle is the (index, serial) by which others refer to an entity. For each entity in the
        list at `path`, `own_handles` has its handle or None. `steps` has each entity's id, as in
        [UniqueID=7], by which the other file knows it too. `side` is 0 for the client and 1 for the
        server. Raise if two entities have the same handle.
        """
        entities = self._handles.entities[side]
        id_space = printed(without_ids(path)).lower()  # ids in unrelated lists name other entities
        have_ids = steps.name not in (None, STRUCT_TYPE)
        for index, pair in enumerate(own_handles):
            if pair is None:
                continue
            label, key = steps.ids[index] if have_ids else None, steps.keys[index]
            if label is None:
                place = printed((*path, steps[index]))
                entity = Entity(_token_at(path, index), place, place, is_anonymous=True)
            else:
                repeat = f"#{key.occurrence}" if type(key) is Repeat else ""
                entity = Entity((id_space, key), label, f"entity {label}{repeat}")
            if pair in entities:
                both = f"{entities[pair].text} and {entity.text}"
                cause = f"{both} have the same handle {pair}, so --handle names no entity's own"
                raise NotFound(cause, self._sides[side].file, printed((*path, steps[index])))
            entities[pair] = entity

    def pair_anonymous_entities(self) -> None:
        """Work out which entity without an id is which in the other file, by its content.

        A diff needs this to compare references (handles) to such entities. Two references count as
        equal if their entities have the same key, the `token`. So partners get one token, and so do
        entities that cannot be told apart. Call this after `read` has collected every list of
        entities.
        """
        for lists, our_handles in self._registered:
            paired = self._pairer.pair(lists.ours, lists.theirs, lists.type, lists.path)
            self._adopt_partners(our_handles, paired.pairing.pairs, lists.path)
            if shared_tokens := self._tokens_of_twins(lists, paired.lookalikes):
                for entities in self._handles.entities:
                    entities |= {
                        pair: entity._replace(token=shared_tokens[entity.token])
                        for pair, entity in entities.items()
                        if entity.token in shared_tokens
                    }

    def _adopt_partners(self, our_handles: _OwnHandles, pairs: Sequence[Pair], path: Path) -> None:
        """Give each client entity without an id the `token` of its partner on the server.

        Two references count as equal if their entities have the same token. An entity without a
        partner gets a token that matches nothing. `pairs` has the partners' positions in the
        client's and the server's list at `path`. `our_handles` has the (index, serial) by which the
        client refers to each entity in its list.
        """
        entities, partners = self._handles.entities[CLIENT], dict(pairs)
        for index, pair in enumerate(our_handles):
            if pair in entities and (entity := entities[pair]).is_anonymous:
                has_partner = index in partners
                token = _token_at(path, partners[index]) if has_partner else ("lone", entity.token)
                entities[pair] = entity._replace(token=token)

    def _tokens_of_twins(
        self, lists: _EntityLists, positions: Sequence[int]
    ) -> dict[Hashable, Hashable]:
        """Return the keys to replace so that identical entities without an id count as one.

        A diff compares references to entities by such a key, the token. If two arrows are equal in
        all that is not ignored, the result maps both their tokens to the first arrow's. `lists` has
        the client's and the server's entities at one path. Only the server's at `positions` are
        looked at.
        """
        packer = self._pairer.packer
        all_data = canonical_column(lists.theirs.take(positions), lists.type, packer.schema)
        first_with: dict[Hashable, Hashable] = {}
        shared_tokens: dict[Hashable, Hashable] = {}
        for index, data in zip(positions, all_data, strict=True):
            token = _token_at(lists.path, index)
            # In its content all targets without an id look alike, so their keys are added.
            targets = [None if target == token else target for target in self._targets_in(data)]
            content = repr(packer.shown(SERVER, data, lists.path)), tuple(targets)
            shared_tokens[token] = first_with.setdefault(content, token)
        return shared_tokens

    def _targets_in(self, data: object) -> Iterator[Hashable]:
        """Yield a key for each entity without an id that `data` refers to, at any depth.

        `data` is one of the server's entities, or a part of it, as dicts and lists. Each key, or
        token, identifies the entity referred to. With these keys, the caller tells apart two
        entities that look equal but have different targets.
        """
        if entity := self._handles.in_data(SERVER, data):
            if entity.is_anonymous:
                yield entity.token
        elif isinstance(data, dict | list):
            parts = [*data.keys(), *data.values()] if isinstance(data, dict) else data
            for part in parts:
                yield from self._targets_in(part)


def _entity_lists(pattern: Pattern, sides: Sequence[Snapshot]) -> list[_EntityLists]:
    """Return the lists of entities that a --handle pattern runs through, or [] if none.

    The pattern says where each entity keeps its own handle, the numbers by which others refer to
    it. For Entities[*].Fragments[*].Handle, the list is `Entities`: the one at the last [*] that
    does not pick among an entity's fragments (components). `sides` are the client's snapshot and
    the server's, and each result has the same list in both.
    """
    steps = pattern.steps
    wildcards = [depth for depth, step in enumerate(steps[:-1]) if step == "[*]"]
    for depth in reversed(wildcards):
        by_path: dict[str, dict[int, Place]] = {}  # the list that each side has there
        for side, snapshot in enumerate(sides):
            for place in select([snapshot.root], steps[:depth]):
                if isinstance(place.value, List):
                    by_path.setdefault(printed(place.path).lower(), {})[side] = place
        places = (place for by_side in by_path.values() for place in by_side.values())
        is_outermost = depth == wildcards[0]
        if by_path and (is_outermost or not any(map(_holds_fragments, places))):
            route = tuple(steps[depth + 1 :])
            return [_side_by_side(by_side, route) for by_side in by_path.values()]
    return []


def _side_by_side(by_side: dict[int, Place], route: Route) -> _EntityLists:
    """Return the client's and the server's list of entities at one path, to read their handles.

    `by_side` has the client's list under 0 and the server's under 1, and one that is missing counts
    as empty. `route` is the path from an entity to its own handle, the numbers by which others
    refer to it.
    """
    ours, theirs = (
        by_side[side].value.columns[0] if side in by_side else Column.of([])
        for side in (CLIENT, SERVER)
    )
    places = list(by_side.values())  # the client spells the path, and the server gives the type
    return _EntityLists(places[0].path, ours, theirs, places[-1].type.item_type, route)


def _holds_fragments(place: Place) -> bool:
    """Return whether the list at a place in a snapshot has items known by their struct types.

    They are then one entity's fragments (components), and must not be taken for the list of
    entities that a --handle pattern means.
    """
    return bool(place.size) and place.group.step(place.row, 0).name == STRUCT_TYPE


def _token_at(list_path: Path, position: int) -> tuple[str, str, int]:
    """Return a key for an entity without an id, made from its list's path and its position.

    A client's reference and a server's count as naming one entity if they lead to the same key.
    """
    return "at", printed(list_path).lower(), position


def _matches_nothing(pattern: Pattern, server: Snapshot, found_lists: bool) -> NotFound:
    """Return the error that tells the user that a --handle pattern leads to no entity's handle.

    The pattern should say where each entity keeps the numbers that others refer to it by.
    `found_lists` says that it did lead to lists of entities. If not, the server's snapshot is
    checked for a likely mistake, such as a map in place of a list.
    """
    fault = "matches nothing"
    if not found_lists and selects_any(server.root.group, pattern.steps):
        fault = "has no [*] over a list (a map will not do)"
    advice = "name each entity's own handle, as in Entities[*].Handle"
    return NotFound(f"{pattern.text} {fault}; {advice}", server.file, "--handle")
