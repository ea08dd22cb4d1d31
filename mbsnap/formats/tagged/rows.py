"""Templates for tagged binary, where records that are alike have one size."""

from array import array
from collections.abc import Sequence
from functools import cache
from itertools import compress

from mbsnap.formats.tagged.codec import TaggedCodec
from mbsnap.values.model import Plain, Scalar
from mbsnap.values.templates import Rows, Sample, Template, shifted

Planes = dict[int, bytearray]  # by each offset that may vary, the byte there in every record


@cache
def _clearing(bits: int) -> bytes:
    return bytes(byte & ~bits for byte in range(256))


class FixedTemplate(Template):
    """A record fits when it equals the sample once the scalars of both are blanked."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.data, self.start = sample.value.codec.data, sample.value.start
        self.size = sample.value.end - self.start
        self.varying: dict[int, TaggedCodec] = {}  # by the start of the sample's scalar
        self.blanks: dict[int, int] = {}  # each offset, and the bits that may vary there
        for leaf in sample.scalars():
            if isinstance(leaf.codec, TaggedCodec) and (hole := leaf.codec.hole(leaf)):
                self.varying[leaf.start] = leaf.codec
                offsets = range(hole.start - self.start, hole.end - self.start)
                self.blanks |= dict.fromkeys(offsets, hole.bits)
        self.blanked = self._blank(self.block([self.start]))

    def block(self, starts: Sequence[int]) -> bytearray:
        """The records, one after another."""
        data, size = self.data, self.size
        if isinstance(starts, range) and starts.step == size:
            block = bytearray(memoryview(data)[starts[0] : starts[-1] + size])
        else:
            block = bytearray().join([data[at : at + size] for at in starts])
        block += b"\xff" * (size * len(starts) - len(block))  # the last may end with the file
        return block

    def planes(self, block: bytearray) -> Planes:
        return {at: block[at :: self.size] for at in self.blanks}

    def _blank(self, block: bytearray) -> bytearray:
        size, zeros = self.size, bytes(len(block) // self.size)
        for at, bits in self.blanks.items():
            block[at::size] = zeros if bits == 0xFF else block[at::size].translate(_clearing(bits))
        return block

    def fits(self, start: int) -> bool:
        return self._blank(self.block([start])) == self.blanked

    def match(self, starts: Sequence[int], ends: Sequence[int]) -> tuple[Sequence[bool], Rows]:
        block, blanked = self.block(starts), self.blanked
        # Scattered records are slow to gather a second time.
        planes = {} if isinstance(starts, range) else self.planes(block)
        if self._blank(block) == blanked * len(starts):
            return [True] * len(starts), _Rows(self, starts, planes)
        fits = [block.startswith(blanked, at) for at in range(0, len(block), self.size)]
        return fits, _Rows(self, array("q", compress(starts, fits)), {})


class _Rows(Rows):
    def __init__(self, template: FixedTemplate, starts: Sequence[int], planes: Planes) -> None:
        self.starts, self._template, self._planes = starts, template, planes

    def _plane(self, at: int) -> bytes | bytearray:
        """Each row's byte at the place of this one of the sample."""
        template, starts = self._template, self.starts
        if (offset := at - template.start) not in template.blanks:
            return template.data[at : at + 1] * len(starts)
        if isinstance(starts, range):
            return template.data[starts[0] + offset : starts[-1] + offset + 1 : starts.step]
        self._planes = self._planes or template.planes(template.block(starts))
        return self._planes[offset]

    def packed(self, leaf: Scalar) -> bytes:
        if not leaf.end:  # it was made in memory, from bytes that every row shares
            return repr(leaf.value).encode()
        size = leaf.end - leaf.start
        if leaf.start not in self._template.varying:
            return self._template.data[leaf.start : leaf.end] * len(self.starts)
        column = bytearray(size * len(self.starts))
        for at in range(size):
            column[at::size] = self._plane(leaf.start + at)
        return bytes(column)

    def is_constant(self, leaf: Scalar) -> bool:
        return self.packed(leaf) == self._template.data[leaf.start : leaf.end] * len(self.starts)

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        if not leaf.end or (codec := self._template.varying.get(leaf.start)) is None:
            return [leaf.value] * len(self.starts)
        return codec.read_column(self.packed(leaf), leaf.end - leaf.start)

    def offsets(self, at: int) -> Sequence[int]:
        return shifted(self.starts, at - self._template.start)
