"""Templates for JSON and MessagePack, whose scalars vary in length: a regular expression each."""

import re
from abc import abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from operator import methodcaller

from mbsnap.values.model import MAX_RECORDS, Plain, Scalar
from mbsnap.values.templates import Rows, Sample, Template, TemplateSource, shifted

_MOST_TEMPLATES = 256  # a file with more has too few repeats to repay compiling them
_ROWS_AT_ONCE, _CHUNK = 1024, 1 << 16


def may_have_too_many(data: bytes, openers: Iterable[int], least_size: int) -> bool:
    """By the bytes that could open a container. It reads only as far as it takes to tell."""
    others, most = bytes(set(range(256)).difference(openers)), len(data) / least_size
    for at in range(0, len(data), _CHUNK):
        if most <= MAX_RECORDS:
            break
        chunk = data[at : at + _CHUNK]
        most += len(chunk.translate(None, others)) - len(chunk) / least_size
    return most > MAX_RECORDS


class PatternSource(TemplateSource):
    holes: Sequence[bytes]  # a pattern for each kind of scalar that a column can hold
    boundary = b""  # what must follow a scalar, when nothing else in the pattern does
    separator = b""
    _compiled = 0

    @abstractmethod
    def decode_column(self, packed: bytes, count: int) -> Sequence[Plain]:
        """Scalars that were joined by the separator."""

    def template(self, sample: Sample) -> Template | None:
        self._compiled += 1
        return _Pattern(sample, self) if self._compiled <= _MOST_TEMPLATES else None


class _Pattern(Template):
    def __init__(self, sample: Sample, source: PatternSource) -> None:
        super().__init__(sample)
        self.source = source
        self.ends, self.tokens = [], []  # of the sample's holes
        pattern, data, at = b"", source.data, sample.value.start
        for leaf in sample.scalars():
            token = data[leaf.start : leaf.end]
            if hole := next((one for one in source.holes if re.fullmatch(one, token, re.S)), None):
                pattern += b"%s(%s)" % (re.escape(data[at : leaf.start]), hole)
                self.ends.append(at := leaf.end)
                self.tokens.append(token)
        rest = re.escape(data[at : sample.value.end]) or source.boundary
        self.regex = re.compile(pattern + rest, re.DOTALL)

    def fits(self, start: int) -> bool:
        return self.regex.match(self.source.data, start) is not None

    def match(self, starts: Sequence[int], ends: Sequence[int]) -> tuple[Sequence[bool], Rows]:
        fits: list[bool] = []
        join, chunks = self.source.separator.join, []
        for at in range(0, len(starts), _ROWS_AT_ONCE):
            matches = self.matches(starts[at : at + _ROWS_AT_ONCE])
            fits += map(bool, matches)
            if found := list(map(re.Match.groups, filter(None, matches))):
                chunks.append(list(map(join, zip(*found, strict=True))))
        if not all(fits):
            starts, ends = (array("q", compress(side, fits)) for side in (starts, ends))
        packed = zip(self.ends, self.tokens, map(join, zip(*chunks, strict=True)), strict=False)
        columns = {
            end: one for end, token, one in packed if one != self.repeated(token, len(starts))
        }
        return fits, _Rows(self, starts, ends, columns)

    def repeated(self, token: bytes, count: int) -> bytes:
        return (token + self.source.separator) * (count - 1) + token

    def matches(self, starts: Sequence[int]) -> list[re.Match[bytes] | None]:
        return list(map(self.regex.match, repeat(self.source.data), starts))


class _Rows(Rows):
    def __init__(
        self,
        pattern: _Pattern,
        starts: Sequence[int],
        ends: Sequence[int],
        columns: dict[int, bytes],
    ) -> None:
        self.starts, self._ends, self._pattern = starts, ends, pattern
        self._columns = columns  # those that vary, by the end of the sample's scalar

    def packed(self, leaf: Scalar) -> bytes:
        token = leaf.codec.data[leaf.start : leaf.end]
        return self._columns.get(leaf.end) or self._pattern.repeated(token, len(self.starts))

    def is_constant(self, leaf: Scalar) -> bool:
        return leaf.end not in self._columns

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        if leaf.end not in self._columns:
            return [leaf.value] * len(self.starts)
        return self._pattern.source.decode_column(self._columns[leaf.end], len(self.starts))

    def offsets(self, at: int) -> Sequence[int]:
        pattern = self._pattern
        if not (holes := bisect_right(pattern.ends, at)):
            return shifted(self.starts, at - pattern.sample.value.start)
        if holes == len(pattern.ends):
            return shifted(self._ends, at - pattern.sample.value.end)
        matches = map(pattern.regex.match, repeat(pattern.source.data), self.starts)
        ends = map(methodcaller("end", holes), matches)
        return array("q", map((at - pattern.ends[holes - 1]).__add__, ends))
