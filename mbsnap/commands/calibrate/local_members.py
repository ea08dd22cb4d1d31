"""The member that calibrate hides for a difference: the narrowest that serves another match."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.comparison.absences import groups_at
from mbsnap.comparison.handles import numbers
from mbsnap.comparison.shapes import is_vector
from mbsnap.entities.search import entity_maps
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.canonical import canonical
from mbsnap.values.export_text import parse_struct
from mbsnap.values.model import List, Struct, Value, from_python
from mbsnap.values.paths import ANY_ITEM, Path, Step, member_step, without_ids_keeping_types
from mbsnap.values.places import Place
from mbsnap.values.selection import select

_ANY_MEMBER = Step(".*", "member", "*")
_AXES = "x", "y", "z", "w"


class MemberToHide(NamedTuple):
    """A path with wildcards that would hide a difference."""

    path: Path
    lone_value: object = None  # what it holds, if the other side lacks it


class LocalMembers:
    """Turns the findings between two snapshots into members that each peer may keep to itself."""

    def __init__(self, client: Snapshot, server: Snapshot) -> None:
        """Prepare to turn two snapshots' harmless differences into paths to ignore.

        Those paths go into mbsnap.toml. The `client` and `server` snapshots are kept to look up
        what lies at a path, such as a vector or a map of entities, since that decides how much to
        ignore.
        """
        self._sides = {"client": client, "server": server}
        self._entity_maps = {path for side in (client, server) for path in entity_maps(side)}
        self._samples: dict[Path, list[Value]] = {}
        self._lists: dict[tuple[str, Path], list[Place]] = {}  # by side and path: one, or none

    def pattern(self, path: Path) -> Path:
        """Return a difference's path with wildcards, so that one ignore rule covers all entities.

        `Units[UniqueID=7].Fragments[_structType=Look].Blend` loses its 7, and keeps its `Look`,
        which is a struct's type. A map's key stays, unless it stands for one entity: as an id in
        one of the snapshots' maps of entities, or as a handle (a reference to an entity).
        """
        steps = list(without_ids_keeping_types(path))
        for depth, step in enumerate(steps):
            is_id = path[:depth] in self._entity_maps
            if step.kind == "entry" and (is_id or _holds_handle(_as_struct_key(step.name))):
                steps[depth] = ANY_ITEM
            elif is_id and step.name.removeprefix("-").isdecimal():  # a map, as JSON spells it
                steps[depth] = _ANY_MEMBER
        return tuple(steps)

    def to_hide(self, found: Finding) -> Iterator[MemberToHide]:
        """Yield the wildcard paths that the config must ignore to hide the difference `found`.

        `found` is a value that differs between client and server, or that one of them lacks. It
        usually gives one path, but a missing struct gives one for each of its members. Where a side
        lacks the value, its path comes with what the other side has there.
        """
        member = self.pattern(found.steps)
        if found.rule == "changed":
            yield MemberToHide(self._widened(member))
        else:
            lone_value = found.details.get("client", found.details.get("server"))
            yield from self._leaves_of_lone(member, lone_value)

    def lone_item(self, found: Finding) -> object:
        """Return as plain data the list item that only the client or only the server has, or None.

        `found` reports that difference, and its path must end in a position. The caller looks into
        the item to see whether it is a harmless entity, such as a spark. Only the first thousand
        such differences hold their values. A later item is looked up in its side's snapshot, unless
        its list lies in another list or a map.
        """
        side = found.rule.removeprefix("only-on-")
        *steps, item = found.steps
        if side in found.details or any(step.kind != "member" for step in steps):
            return found.details.get(side)
        snapshot, key = self._sides[side], (side, tuple(steps))
        if key not in self._lists:
            self._lists[key] = select([snapshot.root], [step.text for step in steps])
        position = item.text.strip("[]")
        for place in self._lists[key]:
            if isinstance(place.value, List) and position.isdecimal():
                value = place.value.items[int(position)]
                return canonical(value, place.type.item_type, snapshot.schema)
        return None

    def _leaves_of_lone(self, member: Path, data: object) -> Iterator[MemberToHide]:
        """Yield the narrowest paths for the config to ignore, for a value that one peer lacks.

        `data` is that value, and `member` its path. Each result has a path and the data found
        there. A struct is split into its members, unless it names its own type. That is because a
        file may leave out a struct that is at its default. So `Look: {Blend: 0.5}` on only the
        client shows that `Look.Blend` differs, and says nothing of the rest of `Look`.
        """
        has_members = isinstance(data, dict) and data and member[-1].kind == "member"
        if isinstance(data, dict) and has_members and self._is_plain_struct(member):
            for name, value in data.items():
                yield from self._leaves_of_lone((*member, member_step(name)), value)
        else:
            yield MemberToHide(self._widened(member), data)

    def _widened(self, member: Path) -> Path:
        """Return the path for the config to ignore, if client and server differ at `member`.

        A part of a vector, list or set gives the whole, since another match may change other parts.
        So `Offset.X` gives `Offset`, and `Trail[*]` gives `Trail`. Any other path stays as it is.
        """
        if self._is_part_of_vector_or_set(member):
            member = member[:-1]
        while member and member[-1] == ANY_ITEM:
            member = member[:-1]
        return member

    def _is_part_of_vector_or_set(self, member: Path) -> bool:
        """Return whether the path `member` ends in one axis of a vector, or one key of a set.

        If `Offset.X` differs harmlessly between client and server, the generated config should
        ignore all of `Offset`, since another match may change other parts.
        """
        if len(member) < 2 or member[-2].kind == "item":
            return False
        if member[-1].kind != "entry" and member[-1].name.lower() not in _AXES:
            return False
        holders = self._samples_at(member[:-1])
        return bool(holders) and all(
            isinstance(holder, List) or (isinstance(holder, Struct) and is_vector(holder))
            for holder in holders
        )

    def _is_plain_struct(self, member: Path) -> bool:
        """Return whether all values at the wildcard path `member` are structs naming no type.

        Both the client's and the server's snapshot count. `calibrate` writes a config of
        differences to ignore. Where only one peer has such a struct, the config lists just the
        members seen in it. Any other value, such as an entity's component, which names its own
        type, is ignored whole.
        """
        samples = self._samples_at(member)
        return all(isinstance(sample, Struct) and not sample.struct_type for sample in samples)

    def _samples_at(self, member: Path) -> list[Value]:
        """Return examples of the values that either snapshot has at a wildcard path.

        There is one for each layout of value at `member`. Callers tell from them whether it is a
        vector, a set or a struct, which decides how much of it the config should ignore. The first
        few items of each list are searched first, and all only if that finds nothing.
        """
        for most in (FIRST_FEW, None):
            if not self._samples.get(member):
                self._samples[member] = [
                    group.sample
                    for side in self._sides.values()
                    for group in groups_at(side.root.group, member, most)
                ]
        return self._samples[member]


def _as_struct_key(name: str) -> Value | None:
    """Parse `name`, a map's key as a path spells it in JSON or Unreal's text, or else return None.

    A key such as (Index=3,Serial=1) refers to one entity of one match. The caller looks for those,
    to write a wildcard in their place in the config's paths to ignore.
    """
    try:
        return from_python(json.loads(name))
    except (ValueError, RecursionError):
        return parse_struct(name)


def _holds_handle(key: Value | None) -> bool:
    """Return whether a map's key is a handle (a reference to an entity), or contains one.

    Such a key names one entity of one match, so a path for the config to ignore gets a wildcard in
    its place. None, for a key that did not parse, gives False.
    """
    # `numbers` gives a handle's index and serial number, and None for any other struct.
    return isinstance(key, Struct) and bool(numbers(key) or any(map(_holds_handle, key.values)))
