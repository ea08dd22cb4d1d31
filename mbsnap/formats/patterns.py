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
    """Return whether a file may hold more objects and arrays than the limit, without parsing it.

    It guards against a file that would exhaust memory. Every byte among `openers`, such as { and [,
    counts as a container, and each takes at least `least_size` bytes. The data is read only as far
    as it takes to rule that out.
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
        """Return the values of `count` numbers, bools or strings, decoded in one quick call.

        They are one member's values in many structs of the same shape. `packed` has their bytes
        from the file, joined by the format's `separator`.
        """

    def template(self, sample: Sample) -> Template | None:
        """Return a regular expression that recognises values laid out like `sample`, a parsed one.

        Those that match need no parsing, which makes large files quick to read. Return None once
        the file has asked for too many for compiling them to pay.
        """
        self._templates_asked_for += 1
        return _Pattern(sample, self) if self._templates_asked_for <= _MOST_TEMPLATES else None


class _Pattern(Template):
    """A regular expression made of a sample's bytes, with a hole for each scalar that may vary."""

    def __init__(self, sample: Sample, source: PatternSource) -> None:
        """Compile a regular expression for the values in the file `source` that are like `sample`.

        `sample` is one fully parsed value, and others that match then need no parsing. The
        expression is the sample's own bytes, with a group, a "hole", in place of each number, bool
        or simple string. A scalar of any other kind must be the same in every match.
        """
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
        # If nothing follows the last hole, `boundary` keeps it from matching only part of a number.
        rest = re.escape(data[at : sample.value.end]) or source.boundary
        self.regex = re.compile(pattern + rest, re.DOTALL)

    def fits(self, start: int) -> bool:
        """Return whether the value at byte `start` of the file matches this regular expression.

        If so, it has the same members as the value that the pattern was made from, and needs no
        parsing.
        """
        return self.regex.match(self.source.data, start) is not None

    def match(
        self, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[bool], TemplateRows]:
        """Test many values against this regular expression, so that matching ones need no parsing.

        `starts` and `ends` are their byte ranges in the file. Return whether each matches, and an
        object that reads any one member of all the matching values at once.
        """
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
        # Each regex group, or "hole", is one member. Keep its joined bytes only if they differ
        # somewhere from those of the parsed value that the expression was made from.
        columns = map(join, zip(*chunks, strict=True))
        varying = {
            end: column
            for end, token, column in zip(self.hole_ends, self.hole_tokens, columns, strict=False)
            if column != self.repeated(token, len(starts))
        }
        return fits, _PatternRows(self, starts, ends, varying)

    def repeated(self, token: bytes, count: int) -> bytes:
        """Return `token`, the bytes of one number, bool or string, `count` times over.

        They are joined by the format's separator, such as a comma. One member's bytes are collected
        from `count` structs in the same way, so one comparison shows that it never varies and need
        not be decoded.
        """
        return (token + self.source.separator) * (count - 1) + token

    def match_each(self, starts: Sequence[int]) -> Iterable[re.Match[bytes] | None]:
        """Return this regular expression's match at each of these file offsets, or None for a miss.

        A match's groups are the numbers, bools and strings of the value there, found without
        parsing.
        """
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
        """Hold the values that matched one regular expression, to read their members in bulk.

        `starts` and `ends` are the values' byte ranges. `pattern` was made from one parsed value,
        the sample. `varying` has an entry for each member that differs among the values. Its key is
        the offset at which that member ends in the sample, and it holds the member's bytes from all
        the values, joined.
        """
        self.starts = starts
        self._ends = ends
        self._pattern = pattern
        self._varying = varying

    def packed(self, leaf: Scalar) -> bytes:
        """Return one member's bytes from each struct that matched a regular expression, joined.

        `leaf` is that member in the one struct that was parsed to make the expression. A diff
        compares the result with another file's, and so need not decode equal members. `_varying`
        has it ready, unless the member is the same in all.
        """
        token = leaf.codec.data[leaf.start : leaf.end]
        return self._varying.get(leaf.end) or self._pattern.repeated(token, len(self.starts))

    def is_constant(self, leaf: Scalar) -> bool:
        """Return whether one member has the same bytes in all structs that matched one pattern.

        If so, it need not be decoded for each. `leaf` is that member in the one struct that was
        parsed to make the pattern. `_varying` has the members that differ, by their end offset in
        that struct.
        """
        return leaf.end not in self._varying

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        """Return one member's value in each struct that matched a pattern, such as units' health.

        `leaf` is that member in the one struct that was parsed to make the pattern. If it differs
        between structs, `_varying` has its bytes from all of them, and decoding those in one call
        is far quicker than parsing each.
        """
        if leaf.end not in self._varying:
            return [leaf.value] * len(self.starts)
        return self._pattern.source.decode_column(self._varying[leaf.end], len(self.starts))

    def offsets(self, at: int) -> Sequence[int]:
        """Return the file offset that corresponds to `at` in each of many structs of one shape.

        `at` lies in one parsed example, the sample, and an edit planned there can then be made in
        all. The structs matched a regular expression with a group, a "hole", for each number, bool
        or string. Holes vary in length, so an offset between two is found by matching again. `at`
        must not be inside a hole.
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
