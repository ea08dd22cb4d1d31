"""Private to batches: finds the records in a column that fit one template, and so form a table.

Take the first record that is not yet in a table, make a template of it, and match the rest against
that. Repeat until few records are left, or too many templates have been wasted.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, repeat
from operator import itemgetter, not_, sub
from typing import NamedTuple

from mbsnap import shortcuts
from mbsnap.values.model import Codec, Column, Scalar, Struct, Value
from mbsnap.values.names import shape_of
from mbsnap.values.templates import Sample, Template, TemplateRows, TemplateSource

_MOST_VALUES = 56  # in a sample; larger records seldom repeat exactly
_MOST_MISSES = 8  # templates that fit few records, after which a codec's records are given up on
_SMALL_SHARE = 32  # less than one in this many records is few
_ROWS_PER_VALUE = 4  # that a table of few records needs, for each value in its sample


class TemplateFit(NamedTuple):
    """The records of a column that fit one template."""

    indexes: Sequence[int]  # their positions in the column
    sample: Sample
    rows: TemplateRows


def tabulate(
    column: Column, min_rows: int, *, up_to: str | None = None, stop_at_miss: bool = False
) -> tuple[list[TemplateFit], Sequence[int]]:
    """Find the sets of values in `column` that share a byte layout, and so can be read in bulk.

    Return each set of at least `min_rows` values, and the positions of all the rest. A byte pattern
    (a template) is made from one value and tried on the others, until few are left. With `up_to`,
    structs need only be alike as far as the member of that name. `stop_at_miss` is for a caller
    that wants one set or none: it gives up when a layout does not fit them all.
    """
    # Only some file formats, those that are a TemplateSource, can make byte patterns.
    source = column.codecs[0].source if len(column) >= min_rows else None
    if not (isinstance(source, TemplateSource) and shortcuts.enabled):
        return [], range(len(column))
    matches: list[TemplateFit] = []
    unmatched: list[int] = []
    # A miss is a pattern that fits few values. After too many, that reader's values are left alone.
    misses: Counter[Codec] = Counter()
    most_misses = 0 if stop_at_miss else _MOST_MISSES
    by_size = source.rows_have_one_size and not up_to
    for key, waiting in _candidates(column, up_to, by_size):
        codec = column.codecs[waiting[0]]
        while len(waiting) >= min_rows and codec.source is source and misses[codec] <= most_misses:
            template = _template_for_first(source, column, waiting, key, up_to)
            match, rest = _match(template, column, waiting, min_rows)
            fits_few = not match or len(match.indexes) < len(waiting) // _SMALL_SHARE
            if fits_few or (stop_at_miss and rest):
                misses[codec] += 1
            if match:
                matches.append(match)
                waiting = rest
            else:
                unmatched.append(waiting[0])
                waiting = waiting[1:]
        unmatched += waiting
    return matches, sorted(unmatched)


def _match(
    template: Template | None, column: Column, indexes: Sequence[int], min_rows: int
) -> tuple[TemplateFit | None, Sequence[int]]:
    """Test the values of `column` at `indexes` against a template, the byte layout of one example.

    Return the values that have this layout, which can be read in bulk, and the indexes of the rest.
    The first result is None if there is no template, or if fewer than `min_rows` values fit, which
    is too few to save time.
    """
    if template is None:
        return None, indexes
    fits, rows = template.match(*_bounds(column, indexes))
    if len(rows.starts) < min_rows:
        return None, indexes
    if len(rows.starts) == len(indexes):
        return TemplateFit(indexes, template.sample, rows), ()
    match = TemplateFit(list(compress(indexes, fits)), template.sample, rows)
    return match, list(compress(indexes, map(not_, fits)))


def _bounds(column: Column, indexes: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    """Return the start offsets and the end offsets in the file of the values at `indexes`.

    `column` is a container's undecoded contents. The ranges are wanted for testing many values
    against a byte pattern at once.
    """
    if len(indexes) == len(column):
        return column.starts, column.ends
    pick = itemgetter(*indexes)
    return array("q", pick(column.starts)), array("q", pick(column.ends))


def _candidates(
    column: Column, up_to: str | None, by_size: bool
) -> list[tuple[Hashable, Sequence[int]]]:
    """Split some undecoded values, `column`, into sets that might share a byte layout.

    A layout is then tried only within a set, whose values have one reader (codec) and, with
    `by_size`, one length. Each result is a key to cache the set's layouts under, and the set's
    indexes in `column`. The largest set comes first. If the layouts will cover structs only as far
    as one member, `up_to` is its name. The name goes into the key, so that such layouts are cached
    apart from whole ones.
    """
    codecs, starts, ends = column.codecs, column.starts, column.ends
    # Values that start at even steps have one length.
    if len(set(codecs)) == 1 and (not by_size or isinstance(starts, range)):
        detail = ends[0] - starts[0] if by_size else up_to
        return [((codecs[0], detail), range(len(column)))]
    by_key: dict[Hashable, list[int]] = defaultdict(list)
    details: Iterable[object] = map(sub, ends, starts) if by_size else repeat(up_to)
    for index, key in enumerate(zip(codecs, details, strict=False)):
        by_key[key].append(index)
    return [(key, by_key[key]) for key in sorted(by_key, key=lambda key: -len(by_key[key]))]


def _template_for_first(
    source: TemplateSource, column: Column, indexes: Sequence[int], key: Hashable, up_to: str | None
) -> Template | None:
    """Return a template, a byte pattern, made from the value `column[indexes[0]]`.

    `column` is a container's undecoded values. Those at the other `indexes` are then tested against
    the pattern, to be read without parsing. The file (`source`) caches patterns under `key`, the
    values' reader with their size or `up_to`, and one that fits is reused. With `up_to`, the
    pattern covers a struct only as far as the member of that name. None means that the value is
    unsuitable, or too large to be worth it.
    """
    first = indexes[0]
    start = column.starts[first]
    known = source.templates.setdefault(key, [])
    for candidate in known:
        if candidate.fits(start):
            return candidate
    value = _head(column[first], up_to) if up_to else column[first]
    # An optional's value starts after a flag, so a pattern made from it would not cover the flag.
    if value is None or value.start != start:
        return None
    room = _MOST_VALUES
    if len(indexes) * _SMALL_SHARE < len(column):
        # Few values share this pattern, so it saves time only if they have few members.
        room = min(room, len(indexes) // _ROWS_PER_VALUE)
    sample = Sample.of(value, room)
    template = source.template(sample) if sample else None
    if template:
        known.append(template)
    return template


def _head(record: Value, name: str) -> Struct | None:
    """Return the struct `record` cut off after its member `name`, as an example to match.

    Other structs that begin like the example can have that member, such as an id, read in bulk,
    whatever follows it. Return None unless `record` is a struct, and the member is a scalar whose
    bytes end after those of the earlier members.
    """
    if not isinstance(record, Struct):
        return None
    position = record.shape.find(name)
    if position is None:
        return None
    members = record.values.take(range(position + 1))
    last = members[position]
    if not isinstance(last, Scalar) or last.end < max(members.ends):
        return None
    shape = shape_of(record.names[: position + 1])
    return Struct(shape, members, record.codec, record.start, last.end)
