"""Recognises the items of a list in its edited copy: by id and type, or else by content.

    old  [{"UniqueID": 7, "Hp": 90}, {"UniqueID": 8, "Hp": 12}]
    new  [{"UniqueID": 8, "Hp": 50}]

Here item 7 is removed and item 8 gets a new Hp, so the rest of item 8 keeps its bytes.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from mbsnap.comparison.alignment import align_keys
from mbsnap.formats.maker import instanced_type_name
from mbsnap.values.model import Pair
from mbsnap.values.names import fold

_ID_NAMES = "uniqueid", "mytaskid"
_ANONYMOUS = "", None  # the type and id of an item that has neither


def matched_items(old: Sequence[object], new: Sequence[object]) -> Iterator[Pair]:
    """Yield the old and the new index of each item that a list and its edited copy share.

    Both are plain JSON-like data, and items are recognised by id and type, or else by content. A
    matched item is edited in place, and so keeps its other bytes. A struct that names its own type
    counts as a new item if that type has changed.
    """
    for old_position, new_position in align_keys(_keys(old), _keys(new)):
        if instanced_type_name(old[old_position]) == instanced_type_name(new[new_position]):
            yield old_position, new_position


def _keys(items: Sequence[object]) -> list[Hashable]:
    """Return a key for each item of a list, to recognise it by in an edited copy of the list.

    The key is the item's struct type and id, which survive a change to its other members. If it has
    neither, or shares both with another item, the key is its whole content as text.
    """
    identities = [(instanced_type_name(item), _id_of(item)) for item in items]
    counts = Counter(identities)
    return [
        identity if counts[identity] == 1 and identity != _ANONYMOUS else repr(item)
        for identity, item in zip(identities, items, strict=True)
    ]


def _id_of(record: object) -> int | None:
    """Return the UniqueID or MyTaskID of a list item, given as plain data, or None if it has none.

    Those identify an entity and a MassBattle order to units. The id tells which item is which after
    an edit. It may be a member of the item itself, or of one of its fragments, the typed structs
    that an entity keeps in a list.
    """
    if not isinstance(record, dict):
        return None
    for holder in (record, *_fragments_of(record)):
        for name, value in holder.items():
            if type(value) is int and fold(name) in _ID_NAMES:
                return value
    return None


def _fragments_of(record: dict[str, object]) -> Iterator[dict[str, object]]:
    """Yield an entity's fragments, the structs that hold its state, to be searched for its id.

    `record` is the entity as plain data. Any of its lists counts as fragments if the first item is
    a struct that names its own type.
    """
    for member in record.values():
        if isinstance(member, list) and member and instanced_type_name(member[0]):
            yield from (item for item in member if isinstance(item, dict))
