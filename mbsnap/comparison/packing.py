"""Packs the content of an item that has no id into a key, without what the user has hidden."""

import json
from collections.abc import Hashable, Iterator, Sequence

from mbsnap.comparison.handles import Handles
from mbsnap.comparison.settings import Comparison, HidingPatterns
from mbsnap.comparison.shapes import fingerprint
from mbsnap.values.canonical import canonical, canonical_column
from mbsnap.values.declared import Definitions, Type
from mbsnap.values.model import Column, Value
from mbsnap.values.names import STRUCT_TYPE, fold
from mbsnap.values.paths import ANY_ITEM, Path, Step, id_step, member_step
from mbsnap.values.wire import short_type_name

Leaves = frozenset[tuple[str, Hashable]]  # each scalar, after its place in the item


class Packer:
    def __init__(self, settings: Comparison, schema: Definitions, handles: Handles | None) -> None:
        self.schema, self.handles = schema, handles
        self.hiding = HidingPatterns(settings)
        self.keeps_all = not (handles or settings.hides_parts)

    def pack(self, side: int, item: Value, type_: Type, path: Path) -> Hashable:
        """`path` is its list's."""
        return fingerprint(self.shown(side, canonical(item, type_, self.schema), path))

    def pack_key(self, side: int, key: Value, type_: Type) -> Hashable:
        data = canonical(key, type_, self.schema)
        return fingerprint(self._kept(side, data, ()) if self.handles else data)

    def leaves(
        self, side: int, items: Column, positions: Sequence[int], type_: Type, path: Path
    ) -> dict[int, Leaves]:
        data = canonical_column(items.take(positions), type_, self.schema)
        found = (frozenset(_leaves(self.shown(side, one, path), "")) for one in data)
        return dict(zip(positions, found, strict=True))

    def shown(self, side: int, data: object, path: Path) -> object:
        """An item's canonical data without its hidden parts, and with ids for its handles."""
        return data if self.keeps_all else self._kept(side, data, (*path, item_step(data)))

    def _kept(self, side: int, data: object, path: Path) -> object:
        if name := self._entity(side, data):
            return name
        if isinstance(data, dict):
            members = ((name, one, (*path, member_step(name))) for name, one in data.items())
            return {
                self._entity(side, name) or name: self._kept(side, one, at)
                for name, one, at in members
                if not self.hiding.ignoring(at)
            }
        if isinstance(data, list):
            items = ((one, (*path, item_step(one))) for one in data)
            return [self._kept(side, one, at) for one, at in items if not self.hiding.ignoring(at)]
        return data & ~(self.hiding.mask(path) or 0) if type(data) is int else data

    def _entity(self, side: int, data: object) -> str | None:
        if entity := self.handles and self.handles.in_data(side, data):
            return "an entity" if entity.is_anonymous else f"entity {entity.token}"
        return None


def item_step(item: object) -> Step:
    """Return the step to an item in canonical form: its type if it is a fragment, or else [*]."""
    path = item.get(STRUCT_TYPE) if isinstance(item, dict) else None
    return id_step(STRUCT_TYPE, short_type_name(path)) if isinstance(path, str) else ANY_ITEM


def _leaves(data: object, place: str) -> Iterator[tuple[str, Hashable]]:
    if isinstance(data, dict):
        for name, one in data.items():
            held = short_type_name(str(one)) if name == STRUCT_TYPE else one
            yield from _leaves(held, f"{place}.{fold(name)}")
    elif isinstance(data, list):
        for at, one in enumerate(data):
            yield from _leaves(one, f"{place}[{item_step(one).label or at}]")
    elif type(data) is bool or data != data or (data == 0 and str(data)[0] == "-"):
        yield place, json.dumps(data)  # Python takes true for 1, -0 for 0, and NaN for nothing
    else:
        yield place, data


def loosened(leaves: Leaves) -> Leaves:
    """As any format may spell them: to six decimals, and in any letter case."""
    return frozenset((place, fingerprint(value)) for place, value in leaves)
