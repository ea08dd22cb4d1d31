"""Cheap proofs that two values are identical. When one fails, the values are compared in full."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgpack

from mbsnap.formats.table import Columns, Table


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
) -> Iterator[tuple[int, int, Any, Any]]:
    """The pairs of positions whose items may differ, with those items."""
    if isinstance(a, Table) and isinstance(b, Table):
        left, right = a.row_sources(), b.row_sources()
        pairs = [(i, j) for i, j in pairs if left[i] != right[j]]
        if len(pairs) * 3 > len(a):
            a, b = list(a), list(b)  # cheaper than a row at a time
        for i, j in pairs:
            yield i, j, a[i], b[j]
        return
    a, b = (list(items) if isinstance(items, Columns) else items for items in (a, b))
    for i, j in pairs:
        if pack(a[i]) != pack(b[j]):
            yield i, j, a[i], b[j]


def same_table(a: Any, b: Any) -> bool:
    return isinstance(a, Table) and isinstance(b, Table) and a.block == b.block
