"""Sorts pairs of values so that each group lies in one batch of the client's and of the server's.

All the pairs in such a group have one kind, type and shape on each side, so a question about the
first pair answers it for the rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from mbsnap.values.batches import Batch, batches_of
from mbsnap.values.model import Column

T = TypeVar("T")

# Some values of one side: a column or batch, and the indexes in it that are meant.
Selection = tuple[Column | Batch, Sequence[int]]


class PairedBatches(NamedTuple):
    """Pairs of values that lie in one batch on each side. Each sequence has an entry per pair."""

    ours: Batch
    theirs: Batch
    our_rows: Sequence[int]
    their_rows: Sequence[int]
    records: Sequence[int]  # the number of the pair of records in which each pair of values lies

    def only(self, indexes: Sequence[int]) -> "PairedBatches":
        """Return a copy that has only the pairs at `indexes`.

        This object holds many pairs of a client's value and a server's. A bulk search for
        differences calls this to drop the pairs that it has proved equal. For each pair, `our_rows`
        has an index into the client's values (`ours`), and `their_rows` into the server's.
        `records` has the number of the list item in which the pair lies.
        """
        return PairedBatches(
            self.ours,
            self.theirs,
            picked(self.our_rows, indexes),
            picked(self.their_rows, indexes),
            picked(self.records, indexes),
        )

    def grouped_by(self, keys: Iterable[T]) -> Iterator[tuple[T, "PairedBatches"]]:
        """Yield each distinct key with the pairs of values that have it, given one key per pair.

        Lists are split by their length in this way, for example, so that each part can be compared
        in bulk.
        """
        groups: dict[T, list[int]] = defaultdict(list)
        for index, key in enumerate(keys):
            groups[key].append(index)
        for key, indexes in groups.items():
            yield key, self if len(groups) == 1 else self.only(indexes)


class _Share(NamedTuple):
    """Those of a selection's values that lie in one batch."""

    indexes: Sequence[int]  # in the selection
    batch: Batch
    rows: Sequence[int]  # of the same values, in the batch


def in_batches(
    ours: Selection, theirs: Selection, records: Sequence[int]
) -> Iterator[PairedBatches]:
    """Sort pairs of a client's and a server's value into groups to compare in bulk.

    `ours` and `theirs` each hold one side's values and a list of indexes into them. The two nth
    indexes make pair n. In each group, the client's values all have one type and the same members,
    and so do the server's. `records` has, for each pair, the number of the list item (such as a
    unit) that it lies in. The groups keep those numbers.
    """
    our_shares, their_shares = _shares(*ours), _shares(*theirs)
    if len(our_shares) == len(their_shares) == 1:
        [own], [other] = our_shares, their_shares
        yield PairedBatches(own.batch, other.batch, own.rows, other.rows, records)
        return
    their_homes = {
        index: (batch, row)
        for indexes, batch, rows in their_shares
        for index, row in zip(indexes, rows, strict=True)
    }
    for indexes, batch, rows in our_shares:
        their_batches, their_rows = zip(*map(their_homes.__getitem__, indexes), strict=True)
        # The server's batch is filled in once the pairs are grouped by it.
        mixed = PairedBatches(batch, batch, rows, their_rows, picked(records, indexes))
        for their_batch, group in mixed.grouped_by(their_batches):
            yield group._replace(theirs=their_batch)


def _shares(values: Column | Batch, indexes: Sequence[int]) -> list[_Share]:
    """Sort the `values` at these indexes into batches of one type and shape.

    A batch can be compared in bulk. `values` are a container's contents, of any kinds, or are one
    batch already. Each `_Share` has a `batch`, and two positions for each chosen value in it: the
    value's place in the argument `indexes`, and its place in the batch.
    """
    if isinstance(values, Column):
        is_one_batch_already = len(values.batches or ()) == 1
        if not is_one_batch_already:
            batches = batches_of(values.take(indexes))
            return [_Share(among, batch, range(len(batch))) for among, batch in batches]
        [(_, values)] = batches_of(values)
    return [_Share(range(len(indexes)), values, indexes)] if indexes else []


def picked(values: Sequence[T], indexes: Sequence[int]) -> Sequence[T]:
    """Return the values at these indexes, without a copy if that is the range of them all.

    A bulk comparison picks from long lists at every step, and often keeps everything.
    """
    return values if indexes == range(len(values)) else [values[index] for index in indexes]
