"""Picks the few values that settle a table's columns and their types, so the rest can be skipped.

Of 10,000 records with an integer Hp, `query --tables` needs only three: the first, and those with
the least and the greatest Hp. Even of those, a part that cannot widen a type is replaced by null.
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

_Samples = dict[int, Value]  # by their rows in a group
_Parts = dict[tuple[bool, int], Value]  # of one container, by (is a map's key, position)


class TypeSamples:
    """Picks the samples of one snapshot's groups. Nested records are searched only once."""

    def __init__(self) -> None:
        """Prepare to pick the few values that decide the SQL types that `query --tables` shows.

        The picks are cached. A nested struct is needed both for its own table and for the table of
        the struct around it, and would otherwise be searched twice.
        """
        self._known: dict[tuple[Batch, Type], _Samples] = {}

    def of(self, group: Group, ids: Iterable[Sequence[object]]) -> tuple[list[int], Batch]:
        """Return the indexes and copies of the few structs that decide a SQL table's types.

        `group` has the alike structs that would be the table's rows. `query --tables` shows only
        types, so it decodes just these few, such as those with the least and the greatest integer.
        The copies keep only the parts that affect a type. `ids` are the table's id columns, each
        with a value for every struct, and their types count too.
        """
        samples = self._samples(group)
        rows = sorted({*samples, *(row for column in ids for row in _widening_rows(column))})
        return rows, Batch.of([samples.get(row) or _assembled(group.sample, {}) for row in rows])

    def _samples(self, group: Group) -> _Samples:
        """Return, by index, the few of the alike values in `group` that decide their SQL type.

        Those are the first, and each that can widen the type, such as the greatest integer.
        Containers are trimmed to the parts that matter, so that `query --tables`, which shows only
        types, decodes little.
        """
        # `batch` is all the values, and `sample` is one of them, which shows their kind.
        batch, sample = group.batch, group.sample
        if isinstance(sample, Scalar):
            return _scalar_samples(group)
        if not sample.columns:
            return {0: batch[0]}
        # Some cannot be trimmed, such as an untyped map, each of whose keys becomes a SQL field.
        if _depends_on_all_parts(group):
            return dict(enumerate(batch))
        if (batch, group.type) not in self._known:
            self._known[batch, group.type] = self._container_samples(group)
        return self._known[batch, group.type]

    def _container_samples(self, group: Group) -> _Samples:
        """Return, by index, trimmed copies of the few containers that decide a SQL type.

        `group` is the alike structs, lists or maps at one path. Its first container is copied. So
        is any that holds a value which can widen a type, such as the greatest Hp. Only such values
        stay in the copies, so that `query --tables`, which shows only types, decodes little.
        """
        parts_by_row: dict[int, _Parts] = defaultdict(dict, {0: {}})
        for child in group.children():
            # An object with very many members is JSON to SQL whatever they hold, so a blank one
            # will do.
            if _is_too_wide_for_types(child):
                samples = {0: _assembled(child.sample, {})}
            else:
                samples = self._samples(child)
            for row, value in samples.items():
                parts_by_row[child.owner(row)][child.part.is_key, child.position(row)] = value
        return {row: _assembled(group.sample, parts) for row, parts in parts_by_row.items()}


def _scalar_samples(group: Group) -> _Samples:
    """Return, by index, the few scalars that are enough to decide a SQL column's type.

    `group` is the alike scalars at one path, such as every unit's Hp. The result has the first, and
    any that can widen the type, such as the greatest integer. `query --tables` shows only columns'
    types, so it skips the rest.
    """
    batch = group.batch
    # OPEN means no declared type. With one, the values are first put into that type's form.
    if group.type is OPEN:
        scalars: Sequence[object] = batch.scalars()
    else:
        scalars = canonical_batch(batch, group.type, group.schema)
    rows = list({0, *_widening_rows(scalars)})
    return dict(zip(rows, batch.copies(rows), strict=True))


def _is_too_wide_for_types(nested: Group) -> bool:
    """Return whether the objects in `nested` have so many members that SQL holds them as JSON.

    Their content then affects no column's type, and need not be searched. The "value" of a map's
    entry is excepted, since its members become columns.
    """
    sample = nested.sample
    return isinstance(sample, Struct) and len(sample.names) > MOST_FIELDS and nested.key != "value"


def _depends_on_all_parts(group: Group) -> bool:
    """Return whether dropping any item of these lists or maps could change their SQL type.

    `group` is the values of one shape at one path. If so, `query --tables` must decode them whole
    to show that type. Each text key of an untyped map becomes a SQL field. A list that does not fit
    its declared type, such as four numbers for an FVector, might fit if it were shorter.
    """
    if isinstance(group.sample, Map) and group.type.key_type is OPEN:
        batches = (batch for part in group.batch.parts if part.is_key for _, batch in part.batches)
        return any(
            isinstance(keys.sample, Scalar) and str in map(type, keys.scalars()) for keys in batches
        )
    # `type` is OPEN, for none, where the values do not fit their `declared` type.
    return isinstance(group.sample, List) and group.type is OPEN and group.declared is not OPEN


def _assembled(sample: Value, parts: _Parts) -> Value:
    """Return a trimmed container, of the same kind as `sample`, that holds just these parts.

    It stands in for a real one when SQL column types are worked out, and is quicker to decode.
    `parts` are keyed by whether each is a map's key, and its position. A struct keeps its type and
    all of its names, with null for each member that is not given.
    """

    def column(positions: Iterable[int], of_keys: bool = False) -> Column:
        """Return the kept parts at these positions, or else null, to fill a trimmed container.

        A null has no say on a SQL type. With `of_keys`, a map's keys are taken and not its values.
        """
        return Column.of(parts.get((of_keys, position), _LEFT_OUT) for position in positions)

    if isinstance(sample, Struct):
        if sample.shape.type_at is not None:
            parts.setdefault((False, sample.shape.type_at), Scalar(sample.struct_type))
        return Struct(sample.shape, column(range(len(sample.names))))
    positions = sorted({position for _is_key, position in parts})
    if isinstance(sample, Map):
        return Map(column(positions, of_keys=True), column(positions))
    return List(column(positions))


def _widening_rows(values: Sequence[Any]) -> Iterator[int]:
    """Yield the indexes of the few plain values that give a column the same SQL type as all do.

    `query --tables`, which shows only types, can then skip the rest. The few are the least and the
    greatest integer or byte string, a text that is no word such as "NaN", every object and list,
    and one of each other kind.
    """
    kinds = set(map(type, values))
    for kind in kinds:
        rows: Sequence[int] = range(len(values))
        if len(kinds) > 1:
            rows = [row for row in rows if type(values[row]) is kind]
        if kind in (int, bytes):
            of_kind = values if len(kinds) == 1 else [values[row] for row in rows]
            yield rows[of_kind.index(min(of_kind))]
            yield rows[of_kind.index(max(of_kind))]
        elif kind is str:
            yield next((row for row in rows if values[row] not in NON_FINITE), rows[0])
        elif kind in (dict, list):
            yield from rows
        else:
            yield rows[0]
