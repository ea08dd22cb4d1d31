"""Templates for JSON and MessagePack, whose scalars vary in length: a regular expression each.

The sample {"Id":7,"Alive":true} gives a pattern like {"Id":(number),"Alive":(true|false)}. The
groups are its holes. A record that matches needs no parsing, and what fills one hole in all the
records is decoded in one call.
"""

import re
from abc import abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from operator import methodcaller

from mbsnap.values.model import MAX_RECORDS, Plain, Scalar
from mbsnap.values.templates import Sample, Template, TemplateRows, TemplateSource, shifted

_MOST_TEMPLATES = 256  # a file with more has too few repeats to repay compiling them
_ROWS_AT_ONCE = 1024  # whose match objects are held in memory together
_BYTES_AT_ONCE = 1 << 16  # that are counted before asking whether the answer is clear yet


def may_have_too_many(data: bytes, openers: Iterable[int], least_size: int) -> bool:
    """Return whether the data may hold more containers than the limit on records allows.

    Every byte among `openers` counts as a container, and each container takes at least
    `least_size` bytes. The data is read only as far as it takes to rule that out.
    """
    other_bytes = bytes(set(range(256)).difference(openers))
    most_containers = len(data) / least_size
    for start in range(0, len(data), _BYTES_AT_ONCE):
        if most_containers <= MAX_RECORDS:
            break
        chunk = data[start : start + _BYTES_AT_ONCE]
        counted = len(chunk.translate(None, other_bytes))
        most_containers += counted - len(chunk) / least_size  # in place of the chunk's worst case
    return most_containers > MAX_RECORDS


class PatternSource(TemplateSource):
    """A source whose records are recognised by regular expressions. Each format gives the parts."""

    holes: Sequence[bytes]  # a pattern for each kind of scalar that a column can hold
    boundary = b""  # what must follow a scalar, when nothing else in the pattern does
    separator = b""  # what joins the scalars of a column
    _templates_asked_for = 0

    @abstractmethod
    def decode_column(self, packed: bytes, count: int) -> Sequence[Plain]:
        """Return the values of `count` scalars, whose bytes `packed` joins with the separator."""

    def template(self, sample: Sample) -> Template | None:
        """Return a pattern for records like the sample, or None once the file has had too many."""
        self._templates_asked_for += 1
        return _Pattern(sample, self) if self._templates_asked_for <= _MOST_TEMPLATES else None


class _Pattern(Template):
    """A regular expression made of a sample's bytes, with a hole for each scalar that may vary."""

    def __init__(self, sample: Sample, source: PatternSource) -> None:
        """Compile the pattern. A scalar of a kind that has no hole must be the same in each row."""
        super().__init__(sample)
        self.source = source
        self.hole_ends: list[int] = []  # where each scalar that became a hole ends in the sample
        self.hole_tokens: list[bytes] = []  # and its bytes there
        pattern, data, at = b"", source.data, sample.value.start
        for leaf in sample.scalars():
            token = data[leaf.start : leaf.end]
            hole = next((hole for hole in source.holes if re.fullmatch(hole, token, re.S)), None)
            if hole:
                pattern += b"%s(%s)" % (re.escape(data[at : leaf.start]), hole)
                self.hole_ends.append(leaf.end)
                self.hole_tokens.append(token)
                at = leaf.end
        rest = re.escape(data[at : sample.value.end]) or source.boundary
        self.regex = re.compile(pattern + rest, re.DOTALL)

    def fits(self, start: int) -> bool:
        """Return whether the record that begins at this byte matches the pattern."""
        return self.regex.match(self.source.data, start) is not None

    def match(
        self, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[bool], TemplateRows]:
        """Return whether each record with these bounds matches, and the rows of those that do."""
        # This runs for every record in the file, so `map` keeps the loops out of Python.
        join = self.source.separator.join
        fits: list[bool] = []
        chunks = []  # for each run of records, the joined tokens of each hole
        for first in range(0, len(starts), _ROWS_AT_ONCE):
            matches = list(self.match_each(starts[first : first + _ROWS_AT_ONCE]))
            fits += map(bool, matches)
            tokens_by_row = list(map(re.Match.groups, filter(None, matches)))
            if tokens_by_row:
                chunks.append(list(map(join, zip(*tokens_by_row, strict=True))))
        if not all(fits):
            starts = array("q", compress(starts, fits))
            ends = array("q", compress(ends, fits))
        columns = map(join, zip(*chunks, strict=True))
        varying = {
            end: column
            for end, token, column in zip(self.hole_ends, self.hole_tokens, columns, strict=False)
            if column != self.repeated(token, len(starts))
        }
        return fits, _PatternRows(self, starts, ends, varying)

    def repeated(self, token: bytes, count: int) -> bytes:
        """Return the bytes of a column that holds the same scalar `count` times."""
        return (token + self.source.separator) * (count - 1) + token

    def match_each(self, starts: Sequence[int]) -> Iterable[re.Match[bytes] | None]:
        """Return the match at each of these bytes, or None where the record is different."""
        return map(self.regex.match, repeat(self.source.data), starts)


class _PatternRows(TemplateRows):
    """The records that match one pattern. A `leaf`, a scalar of the sample, names a column."""

    def __init__(
        self,
        pattern: _Pattern,
        starts: Sequence[int],
        ends: Sequence[int],
        varying: dict[int, bytes],
    ) -> None:
        """Keep the rows' bounds, and the bytes of the columns that vary, by their leaf's end."""
        self.starts = starts
        self._ends = ends
        self._pattern = pattern
        self._varying = varying

    def packed(self, leaf: Scalar) -> bytes:
        """Return the bytes of this scalar of the sample in every row, joined by the separator."""
        token = leaf.codec.data[leaf.start : leaf.end]
        return self._varying.get(leaf.end) or self._pattern.repeated(token, len(self.starts))

    def is_constant(self, leaf: Scalar) -> bool:
        """Return whether every row has the same bytes for this scalar as the sample does."""
        return leaf.end not in self._varying

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        """Return the value that each row has in the place of this scalar of the sample."""
        if leaf.end not in self._varying:
            return [leaf.value] * len(self.starts)
        return self._pattern.source.decode_column(self._varying[leaf.end], len(self.starts))

    def offsets(self, at: int) -> Sequence[int]:
        """Return where the sample's byte `at`, which lies between its scalars, is in each row.

        Scalars vary in length, so a place between two holes is found by matching the rows again.
        """
        pattern, sample = self._pattern, self._pattern.sample.value
        holes_before = bisect_right(pattern.hole_ends, at)
        if holes_before == 0:
            return shifted(self.starts, at - sample.start)
        if holes_before == len(pattern.hole_ends):
            return shifted(self._ends, at - sample.end)
        hole_ends = map(methodcaller("end", holes_before), pattern.match_each(self.starts))
        distance = at - pattern.hole_ends[holes_before - 1]
        return array("q", map(distance.__add__, hole_ends))
