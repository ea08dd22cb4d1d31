"""Finds, a column at a time, which members differ between the rows of two tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from math import copysign
from operator import itemgetter, ne, not_

from mbsnap.comparison.pairing import pair_members
from mbsnap.values.batches import Table
from mbsnap.values.declared import OPEN
from mbsnap.values.model import Column, List, Plain, Scalar, Struct, Value
from mbsnap.values.wire import conflict

Pairs = Sequence[tuple[int, int]]


def differing_members(
    a: Table, b: Table, members: Pairs, rows: Pairs
) -> Iterator[tuple[int, int, int, Value, Value]]:
    """Row by row, wherever they may differ: the rows, the server's member, and both values."""
    picks = [itemgetter(*side) for side in zip(*rows, strict=True)]
    found: list[tuple[int, int, Value, Value]] = []
    for i, j in members:
        ours, theirs = a.below(i), b.below(j)
        if hits := sorted(set(_may_differ(ours, theirs, picks, len(rows)))):
            values = (
                _copies(table, [rows[hit][side] for hit in hits])
                for side, table in enumerate((ours, theirs))
            )
            found += zip(hits, repeat(j), *values)
    for hit, member, x, y in sorted(found, key=itemgetter(0, 1)):
        yield *rows[hit], member, x, y


def _may_differ(a: Table, b: Table, picks: list[itemgetter], count: int) -> Iterable[int]:  # type: ignore[type-arg]
    """Positions among the pairs of rows."""
    x, y, everyone = a.sample, b.sample, range(count)
    if conflict(x.codec.type, y.codec.type):
        return everyone
    if isinstance(x, Scalar) and isinstance(y, Scalar):
        if isinstance(x.value, bool) != isinstance(y.value, bool):
            return everyone
        ours, theirs = picks[0](a.scalars()), picks[1](b.scalars())
        hits = [] if ours == theirs else list(compress(everyone, map(ne, ours, theirs)))
        return [*hits, *_signs_differ(ours, theirs)]
    if isinstance(x, Struct) and isinstance(y, Struct):
        pairs, lone = pair_members(x.names, y.names, OPEN).pairing
        if not any(lone):
            return [
                hit for i, j in pairs for hit in _may_differ(a.below(i), b.below(j), picks, count)
            ]
    is_empty = isinstance(x, List) and isinstance(y, List) and not (x.items or y.items)
    return () if is_empty else everyone


def _signs_differ(a: Sequence[Plain], b: Sequence[Plain]) -> Iterable[int]:
    """Python takes -0 for 0."""
    if 0 not in a or float not in {*map(type, a), *map(type, b)}:
        return ()
    zeros = compress(range(len(a)), map(not_, a))
    return (at for at in zeros if a[at] == b[at] == 0 and copysign(1, a[at]) != copysign(1, b[at]))  # type: ignore[arg-type]


def _copies(table: Table, rows: list[int]) -> Iterable[Value]:
    """Made from the columns, which is quicker than reading each row."""
    sample = table.sample
    if isinstance(sample, Scalar):
        return map(Scalar, map(table.scalars().__getitem__, rows), repeat(sample.codec))
    if isinstance(sample, Struct) and sample.names:
        members = (_copies(table.below(at), rows) for at in range(len(sample.names)))
        return (
            Struct(sample.shape, Column.of(row), sample.codec) for row in zip(*members, strict=True)
        )
    return map(table.__getitem__, rows)
