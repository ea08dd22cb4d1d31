"""The member that calibrate hides for a difference: the narrowest that serves another match."""

import json
from collections.abc import Iterator

from mbsnap.comparison.absences import groups_at
from mbsnap.comparison.handles import numbers
from mbsnap.comparison.shapes import is_vector
from mbsnap.entities.search import entity_maps
from mbsnap.findings import Finding
from mbsnap.snapshot import Snapshot
from mbsnap.values.batches import FIRST_FEW
from mbsnap.values.export_text import parse_struct
from mbsnap.values.model import List, Struct, Value, from_python
from mbsnap.values.paths import ANY_ITEM, Path, Step, member_step, with_fragments

_ANY_MEMBER = Step(".*", "member", "*")


class LocalMembers:
    def __init__(self, client: Snapshot, server: Snapshot) -> None:
        self.sides = client, server
        self.entity_maps = {path for side in self.sides for path in entity_maps(side)}
        self._samples: dict[Path, list[Value]] = {}

    def pattern(self, path: Path) -> Path:
        """With wildcards for what names an entity or an item, but for the types of fragments."""
        steps = list(with_fragments(path))
        for at, step in enumerate(steps):
            is_id = path[:at] in self.entity_maps
            if step.kind == "entry" and (is_id or _holds_handle(_as_key(step.name))):
                steps[at] = ANY_ITEM
            elif is_id and step.name.removeprefix("-").isdecimal():  # a map, as JSON spells it
                steps[at] = _ANY_MEMBER
        return tuple(steps)

    def of(self, found: Finding) -> Iterator[tuple[Path, object]]:
        """Each member that differs. With it, its value if the other side has none."""
        member = self.pattern(found.steps)
        if found.rule == "changed":
            yield self._whole(member), None
        else:
            yield from self._lone(member, found.details.get("client", found.details.get("server")))

    def _lone(self, member: Path, data: object) -> Iterator[tuple[Path, object]]:
        """A struct may be left out for being at its default, and have other members elsewhere."""
        if (
            isinstance(data, dict)
            and data
            and member[-1].kind == "member"
            and self._is_record(member)
        ):
            for name, one in data.items():
                yield from self._lone((*member, member_step(name)), one)
        else:
            yield self._whole(member), data

    def _whole(self, member: Path) -> Path:
        """A vector, list or set is hidden whole, since another match moves other parts of it."""
        if member[1:] and (member[-1].kind == "entry" or member[-1].name.lower() in tuple("xyzw")):
            holders = self._samples_at(member[:-1])
            is_vector_or_set = (
                isinstance(one, List) or (isinstance(one, Struct) and is_vector(one))
                for one in holders
            )
            if holders and member[-2].kind != "item" and all(is_vector_or_set):
                member = member[:-1]
        while member and member[-1] == ANY_ITEM:
            member = member[:-1]
        return member

    def _is_record(self, member: Path) -> bool:
        return all(
            isinstance(one, Struct) and not one.struct_type for one in self._samples_at(member)
        )

    def _samples_at(self, member: Path) -> list[Value]:
        for most in (FIRST_FEW, None):
            if not self._samples.get(member):
                groups = (
                    one for side in self.sides for one in groups_at(side.root.group, member, most)
                )
                self._samples[member] = [group.sample for group in groups]
        return self._samples[member]


def _as_key(name: str) -> Value | None:
    """A path spells a struct key as JSON, or as the text that the file has."""
    try:
        return from_python(json.loads(name))
    except (ValueError, RecursionError):
        return parse_struct(name)


def _holds_handle(key: Value | None) -> bool:
    return isinstance(key, Struct) and bool(numbers(key) or any(map(_holds_handle, key.values)))
