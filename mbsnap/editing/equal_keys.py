"""Keeps an edit from giving a map or a set two equal keys, of which the game would lose one."""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.snapshot import Snapshot
from mbsnap.values.canonical import as_strict_json, canonical_column
from mbsnap.values.declared import Type
from mbsnap.values.model import List, Map, Struct, Value
from mbsnap.values.names import ITEMS
from mbsnap.values.paths import printed
from mbsnap.values.places import Group, Place
from mbsnap.values.spelling import lists_removed_keys
from mbsnap.wording import quoted


class _RepeatedKey(NamedTuple):
    """A key that equals an earlier one of the same map or set."""

    container: Place
    key: object


def refuse_equal_keys(before: Snapshot, after: Snapshot) -> None:
    """Raise an error if a file's maps and sets repeat more keys after an edit than before it.

    The game would load only one of two equal keys, so such an edit must not be written. Repeats
    that the file had already are no reason to refuse.
    """
    repeats = list(_repeated_keys(after))
    if not repeats:
        return
    old_repeats = list(_repeated_keys(before))
    if len(repeats) <= len(old_repeats):
        return
    old_paths = {repeat.container.path for repeat in old_repeats}
    new_repeats = (repeat for repeat in repeats if repeat.container.path not in old_paths)
    container, key = next(new_repeats, repeats[-1])
    case = " in any letter case" if isinstance(key, str) else ""
    cause = f"it would hold the key {quoted(key)} twice{case}; nothing was written"
    raise MbsnapError(cause, before.file, printed(container.path))


def _repeated_keys(snapshot: Snapshot) -> Iterator[_RepeatedKey]:
    """Yield each key that repeats an earlier one of its map or set, with that container.

    All of `snapshot` is searched, and letter case is ignored. Counting these before and after an
    edit shows whether it made a new one.
    """
    for group in snapshot.root.group.walk():
        key_type = _key_type(group)
        if key_type is None:
            continue
        for place in group.places():
            seen: set[str] = set()
            keys = _stored_entries(place).columns[0]
            for key in canonical_column(keys, key_type, snapshot.schema):
                folded = repr(key).lower()
                if folded in seen:
                    yield _RepeatedKey(place, as_strict_json(key))
                seen.add(folded)


def _key_type(group: Group) -> Type | None:
    """Return the declared type of the keys if these values are maps or sets, or else None.

    `group` is the alike values at one path, and a set's keys are its items. The search for repeated
    keys reads them by this type, and skips a group that has None.
    """
    sample, type_ = group.sample, group.type
    if isinstance(sample, List) and (sample.codec.form == "set" or type_.name == "TSet"):
        return type_.item_type
    return type_.key_type if isinstance(sample, Map) else None


def _stored_entries(place: Place) -> Value:
    """Return the entries that the file itself lists for the map or set at `place`.

    They are searched for repeated keys. A save game may hold such a container as a change to its
    default. Its loaded value would not do then, because applying the change merges equal keys.
    """
    # `base` is that default. Without one, the loaded value is just what the file lists.
    if not place.type.base:
        return place.value
    stored: Value | None = place.as_found
    # A change that also removes keys is stored as {"$removed": ..., "$items": ...}.
    if isinstance(stored, Struct) and lists_removed_keys(stored):
        stored = stored.get(ITEMS)
    return stored if isinstance(stored, List | Map) else place.value
