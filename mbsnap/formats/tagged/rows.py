"""Templates for tagged binary, where records that are alike have one size.

Such records differ only in their holes, the bytes of their scalars. With those blanked, thousands
of records are compared with the sample in one step. A scalar's column is then cut out with slices
that step from record to record, one for each of its bytes.
"""

from array import array
from collections.abc import Sequence
from functools import cache
from itertools import compress

from mbsnap.formats.tagged.codec import WHOLE_BYTE, TaggedCodec
from mbsnap.values.model import Plain, Scalar
from mbsnap.values.templates import Sample, Template, TemplateRows, shifted

# A plane is the byte that each record has at one offset. These are by each offset that may vary.
Planes = dict[int, bytearray]


@cache
def _table_clearing(bits: int) -> bytes:
    """Return a table for `bytes.translate` that clears these bits in every byte."""
    return bytes(byte & ~bits for byte in range(256))


class FixedTemplate(Template):
    """Recognises the records that equal a sample once the scalars of both are blanked."""

    def __init__(self, sample: Sample) -> None:
        """Find the sample's holes, and keep its bytes with those blanked."""
        super().__init__(sample)
        self.data = sample.value.codec.data
        self.start = sample.value.start
        self.size = sample.value.end - self.start
        self.varying: dict[int, TaggedCodec] = {}  # of each scalar with a hole, by its start
        self.varying_bits: dict[int, int] = {}  # by the offset in a record
        for leaf in sample.scalars():
            if isinstance(leaf.codec, TaggedCodec) and (hole := leaf.codec.hole(leaf)):
                self.varying[leaf.start] = leaf.codec
                offsets = range(hole.start - self.start, hole.end - self.start)
                self.varying_bits |= dict.fromkeys(offsets, hole.bits)
        self._blank_sample = self._blank(self.copy_records([self.start]))

    def copy_records(self, starts: Sequence[int]) -> bytearray:
        """Return a sample's length of bytes from each of these starts, joined into one block."""
        data, size = self.data, self.size
        if isinstance(starts, range) and starts.step == size:  # they are adjacent already
            block = bytearray(memoryview(data)[starts[0] : starts[-1] + size])
        else:
            block = bytearray().join([data[start : start + size] for start in starts])
        block += b"\xff" * (size * len(starts) - len(block))  # the last may end with the file
        return block

    def planes(self, block: bytearray) -> Planes:
        """Return, for each offset that may vary, the byte there in every record of the block."""
        return {offset: block[offset :: self.size] for offset in self.varying_bits}

    def _blank(self, block: bytearray) -> bytearray:
        """Zero the bits that may vary in every record of the block, in place, and return it."""
        size = self.size
        zeros = bytes(len(block) // size)
        for offset, bits in self.varying_bits.items():
            if bits == WHOLE_BYTE:
                block[offset::size] = zeros
            else:
                block[offset::size] = block[offset::size].translate(_table_clearing(bits))
        return block

    def fits(self, start: int) -> bool:
        """Return whether the record at byte `start` equals the sample in all but its scalars."""
        return self._blank(self.copy_records([start])) == self._blank_sample

    def match(
        self, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[bool], TemplateRows]:
        """Return whether each record at these starts fits the sample, and the rows that do."""
        block, blank_sample = self.copy_records(starts), self._blank_sample
        # Scattered records are slow to gather a second time, so their scalars are kept now.
        planes = {} if isinstance(starts, range) else self.planes(block)
        self._blank(block)
        if block == blank_sample * len(starts):
            return [True] * len(starts), _FixedRows(self, starts, planes)
        fits = [block.startswith(blank_sample, at) for at in range(0, len(block), self.size)]
        return fits, _FixedRows(self, array("q", compress(starts, fits)), planes={})


class _FixedRows(TemplateRows):
    """The records that fit one template. A `leaf`, a scalar of the sample, names a column."""

    def __init__(self, template: FixedTemplate, starts: Sequence[int], planes: Planes) -> None:
        """Take the rows' starts, and their planes if those are at hand. Else they are cut later."""
        self.starts = starts
        self._template = template
        self._planes = planes

    def _plane(self, at: int) -> bytes | bytearray:
        """Return the byte that each row has where the sample has byte `at` of the file."""
        template, starts = self._template, self.starts
        offset = at - template.start
        if offset not in template.varying_bits:
            return template.data[at : at + 1] * len(starts)
        if isinstance(starts, range):
            return template.data[starts[0] + offset : starts[-1] + offset + 1 : starts.step]
        if not self._planes:
            self._planes = template.planes(template.copy_records(starts))
        return self._planes[offset]

    def packed(self, leaf: Scalar) -> bytes:
        """Return the bytes of this scalar of the sample in every row, one after another."""
        if not leaf.end:  # it was made in memory, from bytes that every row shares
            return repr(leaf.value).encode()
        if leaf.start not in self._template.varying:
            return self._repeated(leaf)
        size = leaf.end - leaf.start
        column = bytearray(size * len(self.starts))
        for offset in range(size):
            column[offset::size] = self._plane(leaf.start + offset)
        return bytes(column)

    def is_constant(self, leaf: Scalar) -> bool:
        """Return whether every row has the same bytes for this scalar as the sample does."""
        return self.packed(leaf) == self._repeated(leaf)

    def _repeated(self, leaf: Scalar) -> bytes:
        """Return the sample's own bytes for this scalar, once for each row."""
        return self._template.data[leaf.start : leaf.end] * len(self.starts)

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        """Return the value that each row has in the place of this scalar of the sample."""
        codec = self._template.varying.get(leaf.start) if leaf.end else None
        if codec is None:
            return [leaf.value] * len(self.starts)
        return codec.read_column(self.packed(leaf), leaf.end - leaf.start)

    def offsets(self, at: int) -> Sequence[int]:
        """Return where the sample's byte `at` is in each row: equally far from the row's start."""
        return shifted(self.starts, at - self._template.start)
