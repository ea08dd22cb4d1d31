"""The few values that settle a table's columns and their types, so that the rest can be skipped.

They are the first of each group, and the scalars that can widen a type.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mbsnap.queries.columns import MOST_FIELDS
from mbsnap.values.batches import Batch
from mbsnap.values.canonical import canonical_batch
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.model import Column, List, Map, Scalar, Struct, Value
from mbsnap.values.places import Group
from mbsnap.values.spelling import NON_FINITE

_LEFT_OUT = Scalar(None)  # a null has no say on a type
Parts = dict[tuple[bool, int], Value]  # by whether each is a key, and its position


class TypeSamples:
    def __init__(self) -> None:
        self._known: dict[tuple[Batch, Type], dict[int, Value]] = {}

    def of(self, group: Group, ids: Iterable[Sequence[object]]) -> tuple[list[int], Batch]:
        """Some of its rows, and their records with only the parts that count."""
        kept = self._thinned(group)
        rows = sorted({*kept, *(row for column in ids for row in _telling(column))})
        return rows, Batch.of([kept.get(row) or _assembled(group.sample, {}) for row in rows])

    def _thinned(self, group: Group) -> dict[int, Value]:
        batch, sample = group.batch, group.sample
        if isinstance(sample, Scalar):
            is_plain = group.type is OPEN
            scalars = (
                batch.scalars() if is_plain else canonical_batch(batch, group.type, group.schema)
            )
            rows = list({0, *_telling(scalars)})
            return dict(zip(rows, batch.copies(rows), strict=True))
        if not sample.columns:
            return {0: batch[0]}
        if _depends_on_all_parts(group):
            return dict(enumerate(batch))
        if (batch, group.type) not in self._known:
            parts: dict[int, Parts] = defaultdict(dict, {0: {}})
            for child in group.children():
                for row, value in self._nested(child).items():
                    parts[child.owner(row)][child.part.is_key, child.position(row)] = value
            self._known[batch, group.type] = {
                row: _assembled(sample, some) for row, some in parts.items()
            }
        return self._known[batch, group.type]

    def _nested(self, group: Group) -> dict[int, Value]:
        """An object of many members is JSON whatever they hold, unless they become columns."""
        sample = group.sample
        if isinstance(sample, Struct) and len(sample.names) > MOST_FIELDS and group.key != "value":
            return {0: _assembled(sample, {})}
        return self._thinned(group)


def _depends_on_all_parts(group: Group) -> bool:
    """Text keys become fields, and a misfit list might fit its type if it were shorter."""
    if isinstance(group.sample, Map) and group.type.key_type is OPEN:
        keys = (batch for part in group.batch.parts if part.is_key for _, batch in part.batches)
        return any(
            isinstance(one.sample, Scalar) and str in map(type, one.scalars()) for one in keys
        )
    return isinstance(group.sample, List) and group.type is OPEN and group.declared is not OPEN


def _assembled(sample: Value, parts: Parts) -> Value:
    def column(positions: Iterable[int], of_keys: bool = False) -> Column:
        return Column.of(parts.get((of_keys, at), _LEFT_OUT) for at in positions)

    if isinstance(sample, Struct):
        if (at := sample.shape.type_at) is not None:
            parts.setdefault((False, at), Scalar(sample.struct_type))
        return Struct(sample.shape, column(range(len(sample.names))))
    positions = sorted({at for _, at in parts})
    if isinstance(sample, Map):
        return Map(column(positions, of_keys=True), column(positions))
    return List(column(positions))


def _telling(values: Sequence[Any]) -> Iterator[int]:
    kinds = set(map(type, values))
    for kind in kinds:
        rows: Sequence[int] = range(len(values))
        if len(kinds) > 1:
            rows = [row for row in rows if type(values[row]) is kind]
        if kind in (int, bytes):
            some = values if len(kinds) == 1 else [values[row] for row in rows]
            yield from (rows[some.index(min(some))], rows[some.index(max(some))])
        elif kind is str:
            yield next((row for row in rows if values[row] not in NON_FINITE), rows[0])
        else:
            yield from rows if kind in (dict, list) else rows[:1]
