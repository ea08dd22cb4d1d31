"""Templates for tagged binary, where records that are alike have one size."""

from array import array
from collections.abc import Sequence
from functools import cache
from itertools import compress

from mbsnap.formats.tagged.codec import Layout
from mbsnap.values.model import Plain, Scalar
from mbsnap.values.templates import Rows, Sample, Template


@cache
def _clearing(bits: int) -> bytes:
    return bytes(byte & ~bits for byte in range(256))


class FixedTemplate(Template):
    """A record fits when it equals the sample once the scalars of both are blanked."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.data, self.start = sample.value.codec.data, sample.value.start
        self.size = sample.value.end - self.start
        self.varying: dict[int, Layout] = {}  # by the start of the sample's scalar
        self.blanks: list[tuple[int, int]] = []  # each offset, and the bits that may vary there
        for leaf in sample.scalars():
            if isinstance(leaf.codec, Layout) and (hole := leaf.codec.hole(leaf)):
                self.varying[leaf.start] = leaf.codec
                self.blanks += ((at - self.start, hole.bits) for at in range(hole.start, hole.end))
        self.blanked = self._blank([self.start])

    def _blank(self, starts: Sequence[int]) -> bytearray:
        data, size = self.data, self.size
        if isinstance(starts, range) and starts.step == size:
            block = bytearray(memoryview(data)[starts[0] : starts[-1] + size])
        else:
            block = bytearray().join([data[at : at + size] for at in starts])
        block = block.ljust(size * len(starts), b"\xff")  # the last may end with the file
        zeros = bytes(len(starts))
        for at, bits in self.blanks:
            block[at::size] = zeros if bits == 0xFF else block[at::size].translate(_clearing(bits))
        return block

    def fits(self, start: int) -> bool:
        return self._blank([start]) == self.blanked

    def match(self, starts: Sequence[int], ends: Sequence[int]) -> tuple[Sequence[bool], Rows]:
        block, blanked = self._blank(starts), self.blanked
        if block == blanked * len(starts):
            return [True] * len(starts), _Rows(self, starts)
        fits = [block.startswith(blanked, at) for at in range(0, len(block), self.size)]
        return fits, _Rows(self, array("q", compress(starts, fits)))


class _Rows(Rows):
    def __init__(self, template: FixedTemplate, starts: Sequence[int]) -> None:
        self.starts, self._template = starts, template

    def packed(self, leaf: Scalar) -> bytes:
        if not leaf.end:  # it was made in memory, from bytes that every row shares
            return repr(leaf.value).encode()
        data, size = self._template.data, leaf.end - leaf.start
        return b"".join([data[at : at + size] for at in self.offsets(leaf.start)])

    def is_constant(self, leaf: Scalar) -> bool:
        return self.packed(leaf) == self._template.data[leaf.start : leaf.end] * len(self.starts)

    def extremes(self, leaf: Scalar) -> Sequence[Plain]:
        codec = self._template.varying.get(leaf.start) if leaf.end else None
        return codec.extremes if codec else [leaf.value]

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        if not leaf.end or (codec := self._template.varying.get(leaf.start)) is None:
            return [leaf.value] * len(self.starts)
        return codec.read_column(
            self.starts, leaf.start - self._template.start, leaf.end - leaf.start
        )

    def offsets(self, at: int) -> Sequence[int]:
        return array("q", map((at - self._template.start).__add__, self.starts))
