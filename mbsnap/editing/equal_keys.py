"""Keeps an edit from giving a map or a set two equal keys, of which the game would lose one."""

from collections.abc import Hashable, Iterator

from mbsnap.errors import MbsnapError
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import canonical_column, strict
from mbsnap.values.model import List, Map, Struct, Value
from mbsnap.values.names import ITEMS
from mbsnap.values.paths import printed
from mbsnap.values.places import Place
from mbsnap.values.spelling import lists_removed_keys
from mbsnap.wording import quoted


def refuse_equal_keys(before: Snapshot, after: Snapshot) -> None:
    """Those that the file had already may stay."""
    if (found := list(_repeats(after))) and len(found) > len(known := list(_repeats(before))):
        paths = {place.path for place, _ in known}
        place, key = next((one for one in found if one[0].path not in paths), found[-1])
        case = " in any letter case" if isinstance(key, str) else ""
        cause = f"it would hold the key {quoted(key)} twice{case}; nothing was written"
        raise MbsnapError(cause, before.file, printed(place.path))


def _repeats(snapshot: Snapshot) -> Iterator[tuple[Place, object]]:
    for group in snapshot.root.group.walk():
        sample, type_ = group.sample, group.type
        is_set = isinstance(sample, List) and (sample.codec.form == "set" or type_.name == "TSet")
        for place in group.places() if is_set or isinstance(sample, Map) else ():
            seen: set[Hashable] = set()
            key_type = type_.item_type if is_set else type_.key_type
            for key in canonical_column(_stored(place).columns[0], key_type, snapshot.schema):
                if (folded := repr(key).lower()) in seen:
                    yield place, strict(key)
                seen.add(folded)


def _stored(place: Place) -> Value:
    """Of a change to a default, the entries that it adds. Loading them would merge equal keys."""
    found: Value | None = place.as_found if place.type.base else None
    if isinstance(found, Struct) and lists_removed_keys(found):
        found = found.get(ITEMS)
    return found if isinstance(found, List | Map) else place.value
