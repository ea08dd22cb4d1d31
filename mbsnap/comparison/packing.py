"""Packs the content of an item that has no id into a key, without what the user has hidden.

Such keys only decide which items pair. The comparer still compares each pair, bit for bit.
"""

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

# Each scalar in an item, after its place there. {"At": {"X": 1.5}} has the one leaf (".at.x", 1.5).
Leaves = frozenset[tuple[str, Hashable]]


class Packer:
    """Makes the keys by which items pair. A `side` is 0 for the client and 1 for the server."""

    def __init__(self, settings: Comparison, schema: Definitions, handles: Handles | None) -> None:
        """Prepare to make keys from the content of items, by which those without ids are matched.

        The keys leave out what `settings` ignore, and spell values as `schema` declares them. With
        the table `handles`, a reference to an entity (a handle) counts as the entity that it names.
        """
        self.schema, self.handles = schema, handles
        self.hiding = HidingPatterns(settings)
        self._keeps_all = not (handles or settings.hides_parts)

    def pack(self, side: int, item: Value, type_: Type, path: Path) -> Hashable:
        """Return a key for an item of the list at `path`, to find its equal in the other file.

        The key is the same in any file format, and leaves out what the user ignores. `side` is 0
        for the client and 1 for the server, and `type_` is the item's declared type.
        """
        return fingerprint(self.shown(side, canonical(item, type_, self.schema), path))

    def pack_key(self, side: int, key: Value, type_: Type) -> Hashable:
        """Return a stand-in for a map's key that is alike in any file format, to match entries by.

        `type_` is the key's declared type. It may refer to entities by numbers that each peer picks
        (handles), so `side` says whose it is: 0 for the client, 1 for the server.
        """
        data = canonical(key, type_, self.schema)
        return fingerprint(self._kept(side, data, ()) if self.handles else data)

    def leaves(
        self, side: int, items: Column, positions: Sequence[int], type_: Type, path: Path
    ) -> dict[int, Leaves]:
        """Return the set of values in each of some items, by position, to match items by.

        Each value comes with its path in the item, as in (".at.x", 1.5), and ignored ones are left
        out. `items` are those of the list at `path`, and `type_` is their declared type. `side` is
        0 for the client and 1 for the server.
        """
        all_data = canonical_column(items.take(positions), type_, self.schema)
        return {
            position: frozenset(_leaves(self.shown(side, data, path), ""))
            for position, data in zip(positions, all_data, strict=True)
        }

    def shown(self, side: int, data: object, path: Path) -> object:
        """Return an item of the list at `path`, as Python data, without what the user ignores.

        Only the rest may decide which items match. Each handle, a reference by numbers that each
        peer picks, becomes a name for its entity. `side` says whose they are: 0 for the client, 1
        for the server.
        """
        return data if self._keeps_all else self._kept(side, data, (*path, item_step(data)))

    def _kept(self, side: int, data: object, path: Path) -> object:
        """Return the Python data at `path` without the parts and bits that the user ignores.

        Those must not decide which items match. Each handle, a reference by numbers that each peer
        picks, becomes a name for its entity. `side` says whose they are: 0 for the client, 1 for
        the server.
        """
        if entity_name := self._entity_name(side, data):
            return entity_name
        if isinstance(data, dict):
            members = ((name, held, (*path, member_step(name))) for name, held in data.items())
            return {
                self._entity_name(side, name) or name: self._kept(side, held, place)
                for name, held, place in members
                if not self.hiding.ignoring(place)
            }
        if isinstance(data, list):
            items = ((item, (*path, item_step(item))) for item in data)
            return [
                self._kept(side, item, place)
                for item, place in items
                if not self.hiding.ignoring(place)
            ]
        if type(data) is int and (mask := self.hiding.mask(path)):
            return data & ~mask
        return data

    def _entity_name(self, side: int, data: object) -> str | None:
        """Return a name for the entity that the plain `data` refers to, or None if to none.

        A reference (a handle) has numbers that each peer picks for itself. With names in their
        place, a client's list item can still match the server's by content. `side` is 0 for the
        client's data and 1 for the server's.
        """
        if entity := self.handles and self.handles.in_data(side, data):
            return entity.stand_in
        return None


def item_step(item: object) -> Step:
    """Return the path step to a list's item in Python data, to match ignore patterns against.

    It is such as [_structType=Health] if the item names its struct type, and otherwise [*].
    """
    type_path = item.get(STRUCT_TYPE) if isinstance(item, dict) else None
    if not isinstance(type_path, str):
        return ANY_ITEM
    return id_step(STRUCT_TYPE, short_type_name(type_path))


def _leaves(data: object, place: str) -> Iterator[tuple[str, Hashable]]:
    """Yield each scalar in Python data after its path, as in (".at.x", 1.5), to match items by.

    `place` is the path of `data` itself. A struct that names its type has that in its path, and not
    its position, so the order of an entity's components does not count.
    """
    if isinstance(data, dict):
        for name, member in data.items():
            held = short_type_name(str(member)) if name == STRUCT_TYPE else member
            yield from _leaves(held, f"{place}.{fold(name)}")
    elif isinstance(data, list):
        for position, item in enumerate(data):
            yield from _leaves(item, f"{place}[{item_step(item).label or position}]")
    elif type(data) is bool or data != data or (data == 0 and str(data).startswith("-")):
        # A bool, a NaN or -0 goes as text. Python takes true for 1, -0 for 0, and NaN for nothing.
        yield place, json.dumps(data)
    else:
        yield place, data


def loosened(leaves: Leaves) -> Leaves:
    """Return `leaves` with floats to six decimals, and text in lower case.

    `leaves` are the (path, value) pairs of the scalars in one list item. Items then look alike even
    if their files' formats spell values differently.
    """
    return frozenset((place, fingerprint(value)) for place, value in leaves)
