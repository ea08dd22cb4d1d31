"""What tells an item of an edited list again: its id, its type, or else its content."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from mbsnap.comparison.alignment import align_keys
from mbsnap.formats.maker import type_of
from mbsnap.values.model import Pair
from mbsnap.values.names import fold

_IDS = "uniqueid", "mytaskid"


def matched(old: Sequence[object], new: Sequence[object]) -> Iterator[Pair]:
    """An item of another type is a new one."""
    for i, j in align_keys(_keys(old), _keys(new)):
        if type_of(old[i]) == type_of(new[j]):
            yield i, j


def _keys(items: Sequence[object]) -> list[Hashable]:
    keys = [(type_of(one), _id_of(one)) for one in items]
    counts = Counter(keys)
    return [
        key if counts[key] == 1 and key != ("", None) else repr(one)
        for key, one in zip(keys, items, strict=True)
    ]


def _id_of(record: object) -> Hashable:
    """Its own, or one in a fragment."""
    if not isinstance(record, dict):
        return None
    lists = (one for one in record.values() if isinstance(one, list) and one and type_of(one[0]))
    holders = (record, *(one for items in lists for one in items if isinstance(one, dict)))
    ids = (one for holder in holders for name, one in holder.items() if fold(name) in _IDS)
    return next((one for one in ids if type(one) is int), None)
