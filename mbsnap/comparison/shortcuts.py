"""Cheap proofs that two values are identical. When one fails, the values are compared in full."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import msgpack

from mbsnap.formats.table import Columns, Table
from mbsnap.formats.values import STRUCT_TYPE, Record


def _other(value: Any) -> Any:
    if isinstance(value, Table):
        block = value.block
        return msgpack.ExtType(0, block if type(block) is bytes else block.encode())
    if isinstance(value, Columns):
        return value.members
    return msgpack.ExtType(1, repr(value).encode())


# `==` would call 0 and -0 the same, and 1 and true; their packed bytes differ.
pack = msgpack.Packer(default=_other, unicode_errors="surrogatepass").pack


def differing(
    a: Sequence[Any], b: Sequence[Any], pairs: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, Any, Any]]:
    """The paired items that may differ, each with the server's position."""
    if isinstance(a, Table) and isinstance(b, Table):
        left, right = a.row_sources(), b.row_sources()
        pairs = [(i, j) for i, j in pairs if left[i] != right[j]]
        if len(pairs) * 3 > len(a):
            a, b = _without_equal_members(a, b, pairs)
        for i, j in pairs:
            yield j, a[i], b[j]
        return
    a, b = (list(items) if isinstance(items, Columns) else items for items in (a, b))
    for i, j in pairs:
        if pack(a[i]) != pack(b[j]):
            yield j, a[i], b[j]


def _without_equal_members(
    a: Table, b: Table, pairs: Sequence[tuple[int, int]]
) -> tuple[list[Any], list[Any]]:
    """All rows at once, less the members that are identical in every pair."""
    # A vector is known by its members, and an instanced struct's type is one of them.
    if len(a.sample) <= 4 or STRUCT_TYPE in a.sample or _names(a) != _names(b):
        return list(a), list(b)
    left, right = (itemgetter(*side) for side in zip(*pairs, strict=True))

    def equal(x: Any, y: Any) -> bool:
        if isinstance(x, Columns) and isinstance(y, Columns):
            return _names(x) == _names(y) and all(
                map(equal, x.members.values(), y.members.values())
            )
        nested = isinstance(x, Columns) or isinstance(y, Columns)
        return not nested and pack(left(x)) == pack(right(y))

    wanted = [not same for same in map(equal, a.members.values(), b.members.values())]
    wanted[0] = True
    return a.rows_with(wanted), b.rows_with(wanted)


def _names(columns: Columns) -> list[str]:
    return [key.lower() for key in columns.sample]


def identical(a: Any, b: Any) -> bool:
    """For scalars and small structs only: a long list has better shortcuts."""
    kind = type(a)
    if kind is not type(b):
        return False
    if kind is dict or kind is Record:
        return len(a) <= 4 and a == b and bool(pack(a) == pack(b))
    if isinstance(a, float):
        return bool(a == b) and (bool(a) or repr(a) == repr(b))
    return (isinstance(a, int | str) or not a) and bool(a == b)


def same_table(a: Any, b: Any) -> bool:
    return isinstance(a, Table) and isinstance(b, Table) and a.block == b.block
