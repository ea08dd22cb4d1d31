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
        """Prepare to turn two snapshots' differences into paths for the config to ignore.

        The snapshots are kept to look up what lies at a path, such as a vector or a map of
        entities.
        """
        self._sides = {"client": client, "server": server}
        self._entity_maps = {path for side in (client, server) for path in entity_maps(side)}
        self._samples: dict[Path, list[Value]] = {}
        self._lists: dict[tuple[str, Path], list[Place]] = {}  # by side and path: one, or none

    def pattern(self, path: Path) -> Path:
        """Return a difference's path with wildcards, so that one config line covers all entities.

        `Units[UniqueID=7].Fragments[_structType=Look].Blend` loses its 7, and keeps its `Look`,
        which is a struct's type. A map's key stays, unless it is an entity's id or handle.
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

        That is usually one, but a struct that one side lacks gives one for each of its members. A
        path comes with its value if only one side has that.
        """
        member = self.pattern(found.steps)
        if found.rule == "changed":
            yield MemberToHide(self._widened(member))
        else:
            lone_value = found.details.get("client", found.details.get("server"))
            yield from self._leaves_of_lone(member, lone_value)

    def lone_item(self, found: Finding) -> object:
        """Return as plain data the list item that `found` says one side lacks, or else None.

        Calibrate looks into it to see whether it is a cosmetic entity. The difference's path must
        end in a position. Only the first thousand such differences hold their values, so an item of
        a list outside all other lists is then looked up in the snapshot.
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
        """Yield the narrowest paths to ignore, with their values, for a member that one side lacks.

        `data` is the other side's value at the path `member`. A plain struct gives each of its own
        members, since a file may leave out a struct that is at its default. `Look: {Blend: 0.5}` on
        one side then shows that `Look.Blend` differs, and says nothing of the rest of `Look`.
        """
        has_members = isinstance(data, dict) and data and member[-1].kind == "member"
        if isinstance(data, dict) and has_members and self._is_plain_struct(member):
            for name, value in data.items():
                yield from self._leaves_of_lone((*member, member_step(name)), value)
        else:
            yield MemberToHide(self._widened(member), data)

    def _widened(self, member: Path) -> Path:
        """Return the path to ignore for a differing `member`: its vector, list or set, if any.

        `Offset.X` gives `Offset`, since another match may move other parts of it.
        """
        if self._is_part_of_vector_or_set(member):
            member = member[:-1]
        while member and member[-1] == ANY_ITEM:
            member = member[:-1]
        return member

    def _is_part_of_vector_or_set(self, member: Path) -> bool:
        """Return whether a path ends in one axis of a vector, or in one key of a set.

        If such a part differs, calibrate ignores the whole, since another match may change other
        parts.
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
        """Return whether both snapshots have only ordinary structs at the wildcard path `member`.

        A struct that names its own type, as an entity's fragments do, is not ordinary. If one side
        lacks an ordinary struct, calibrate ignores just the members that were seen, and not all of
        it.
        """
        samples = self._samples_at(member)
        return all(isinstance(sample, Struct) and not sample.struct_type for sample in samples)

    def _samples_at(self, member: Path) -> list[Value]:
        """Return an example of each shape of value that either snapshot has at the path `member`.

        Callers tell from them whether it is a vector, a set or a struct. The first few items of
        each list are searched first, and all only if that finds nothing.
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

    Calibrate looks into such a key for an entity's handle, which a config line must not depend on.
    """
    try:
        return from_python(json.loads(name))
    except (ValueError, RecursionError):
        return parse_struct(name)


def _holds_handle(key: Value | None) -> bool:
    """Return whether a map's key is a handle (a reference to an entity), or contains one.

    Such a key names one entity of one match, so calibrate writes a wildcard for it in the config.
    None, for a key that did not parse, gives False.
    """
    return isinstance(key, Struct) and bool(numbers(key) or any(map(_holds_handle, key.values)))
