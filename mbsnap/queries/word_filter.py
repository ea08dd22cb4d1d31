"""Skips the values of a long list that cannot hold a table, by a search of the file's bytes.

A table is named after a member or a type, and a file spells those names out. So for
`select * from Health`, an entity whose bytes do not contain "health" is never opened.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import compress, count, repeat
from operator import lt

from mbsnap import shortcuts
from mbsnap.values.batches import Part, sort_values
from mbsnap.values.model import Column, List, Source, Struct, Value
from mbsnap.values.word_search import encoded_words

_WORTH_FILTERING = 64  # values; fewer are simply opened


class WordFilter:
    """Keeps the values whose bytes contain one of some words, in any letter case."""

    def __init__(self, words: Sequence[str]) -> None:
        """Prepare to search a file's bytes for `words`, a query's table names in lower case.

        A table is named after a member or a type, and files spell those names out. So a value whose
        bytes contain none of the words holds no row of those tables, and need not be decoded. If
        `words` is empty, no value is skipped.
        """
        self._needles = encoded_words(tuple(words))
        self._hits_in = cache(self._find_hits)

    def narrowed(self, part: Part) -> Part:
        """Return `part` without the values whose bytes contain none of the query's table names.

        A `Part` is the items of some lists, or one member across many structs. What is left out
        need not be decoded. If the values are few, or their bytes cannot tell, it comes back whole.
        """
        column = part.column
        if not isinstance(column, Column) or len(column) < _WORTH_FILTERING:
            return part
        # `_needles` are the table names as bytes, and the hits are the offsets where they occur.
        all_have_bytes = all(column.ends)
        if not (all_have_bytes and self._needles and shortcuts.enabled):
            return part
        hits = self._hits_in(column.codecs[0].source)
        if hits is None:
            return part
        # A value is kept if the next hit from its start lies before its end. map keeps this quick.
        next_hits = map(hits.__getitem__, map(bisect_left, repeat(hits), column.starts))
        return _only(part, column, list(compress(count(), map(lt, next_hits, column.ends))))

    def _find_hits(self, source: Source) -> list[int] | None:
        """Return the sorted offsets at which a SQL query's table names occur in a file's bytes.

        `source` holds those bytes. A table is named after a member or a type, which the file spells
        out, so a value whose bytes have no such offset can be skipped. The length of the data comes
        last, so that every search finds an offset. Return None if the data may hold a name without
        spelling it out.
        """
        if source.may_hide_names(0, len(source.data)):
            return None
        lowered = source.data.lower()
        hits = (hit for needle in self._needles for hit in re.finditer(re.escape(needle), lowered))
        return [*sorted(hit.start() for hit in hits), len(source.data)]


def _only(part: Part, column: Column, indexes: list[int]) -> Part:
    """Return a copy of `part` with only the values at these indexes, which a query has to decode.

    A `Part` is the items of some lists, or one member across many structs, and `column` is its
    values. Each kept one still knows its container and position, so its path stays right.
    """
    kept = column.take(indexes)
    if kept and not kept.codecs[0].struct_type and _has_lists(kept[0]):
        # Untyped structs with lists seldom share a byte layout. Sorting them into alike batches
        # here skips the search for one.
        kept.batches = sort_values(range(len(kept)), kept)
    positions = part.positions
    if not isinstance(positions, int):
        positions = [positions[index] for index in indexes]
    return Part(kept, [part.owners[index] for index in indexes], positions, part.is_key)


def _has_lists(record: Value) -> bool:
    """Return whether the value is a list, or a struct with a list among its own members.

    Such values vary in length, so it is not worth looking for a byte layout that many share.
    """
    if isinstance(record, Struct):
        return any(isinstance(member, List) for member in record.values)
    return isinstance(record, List)
