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
    """Return a table for `bytes.translate` that clears these bits in every byte.

    It blanks the bit that holds a bool in many structs at once, so that their other bytes can be
    compared.
    """
    return bytes(byte & ~bits for byte in range(256))


class FixedTemplate(Template):
    """Recognises the records that equal a sample once the scalars of both are blanked."""

    def __init__(self, sample: Sample) -> None:
        """Prepare to recognise values laid out like `sample`, a parsed one, without parsing them.

        It notes which bytes hold its numbers, bools and strings, since only those may differ, and
        keeps a copy of its bytes with those zeroed.
        """
        super().__init__(sample)
        self.data = sample.value.codec.data
        self.start = sample.value.start
        self.size = sample.value.end - self.start
        self.varying: dict[int, TaggedCodec] = {}  # of each scalar with a hole, by its start
        self.varying_bits: dict[int, int] = {}  # by the offset in a record
        # A "hole" is the bytes or bits of one such value that can change without moving anything.
        for leaf in sample.scalars():
            if isinstance(leaf.codec, TaggedCodec) and (hole := leaf.codec.hole(leaf)):
                self.varying[leaf.start] = leaf.codec
                offsets = range(hole.start - self.start, hole.end - self.start)
                self.varying_bits |= dict.fromkeys(offsets, hole.bits)
        self._blank_sample = self._blank(self.copy_records([self.start]))

    def copy_records(self, starts: Sequence[int]) -> bytearray:
        """Return the bytes of the values at these offsets in the file, joined into one block.

        Each is taken to be `size` bytes long, like the parsed value that this template was made
        from, so that all can be compared with it in one step.
        """
        data, size = self.data, self.size
        if isinstance(starts, range) and starts.step == size:  # they are adjacent already
            block = bytearray(memoryview(data)[starts[0] : starts[-1] + size])
        else:
            block = bytearray().join([data[start : start + size] for start in starts])
        block += b"\xff" * (size * len(starts) - len(block))  # the last may end with the file
        return block

    def planes(self, block: bytearray) -> Planes:
        """Return, by offset within a struct, the byte that each of many structs has there.

        `block` is the joined bytes of structs of one size and layout. Only the offsets at which
        they may differ are included. For the structs b"AB" and b"AC", that gives {1: b"BC"}. One
        member's values can be put together from the result, without parsing any struct.
        """
        return {offset: block[offset :: self.size] for offset in self.varying_bits}

    def _blank(self, block: bytearray) -> bytearray:
        """Zero the numbers, bools and strings in `block`, the joined bytes of structs of one size.

        Structs with the same members are then equal, so one comparison recognises them all. The
        block is changed in place, and returned. `varying_bits` says which bits to clear at each
        offset in a struct, since a bool may share its byte.
        """
        size = self.size
        zeros = bytes(len(block) // size)
        for offset, bits in self.varying_bits.items():
            if bits == WHOLE_BYTE:
                block[offset::size] = zeros
            else:
                block[offset::size] = block[offset::size].translate(_table_clearing(bits))
        return block

    def fits(self, start: int) -> bool:
        """Return whether the value at byte `start` is laid out like this template's parsed example.

        Only its numbers, bools and strings may differ. It can then be read without parsing.
        """
        return self._blank(self.copy_records([start])) == self._blank_sample

    def match(
        self, starts: Sequence[int], ends: Sequence[int]
    ) -> tuple[Sequence[bool], TemplateRows]:
        """Test which values are laid out like the one that this template was made from.

        `starts` are their offsets in the file. `ends` is not needed, as all that fit have one size.
        Return whether each fits, and an object that reads any one member of all that do at once,
        without parsing them.
        """
        # With their numbers, bools and strings zeroed, values that fit equal that one byte for
        # byte.
        block, blank_sample = self.copy_records(starts), self._blank_sample
        # Scattered values are slow to gather a second time, so the bytes to be zeroed are kept now.
        planes = {} if isinstance(starts, range) else self.planes(block)
        self._blank(block)
        if block == blank_sample * len(starts):
            return [True] * len(starts), _FixedRows(self, starts, planes)
        fits = [block.startswith(blank_sample, at) for at in range(0, len(block), self.size)]
        return fits, _FixedRows(self, array("q", compress(starts, fits)), planes={})


class _FixedRows(TemplateRows):
    """The records that fit one template. A `leaf`, a scalar of the sample, names a column."""

    def __init__(self, template: FixedTemplate, starts: Sequence[int], planes: Planes) -> None:
        """Hold the structs at the file offsets `starts`, to read one member of them all at once.

        All have one byte layout, which `template` describes. `planes` has, for each offset at which
        they may differ, every struct's byte there. If it is empty, those bytes are cut from the
        file when needed.
        """
        self.starts = starts
        self._template = template
        self._planes = planes

    def _plane(self, at: int) -> bytes | bytearray:
        """Return the byte at one position in each of many structs that share a byte layout.

        `at` gives the position, as a file offset in the one struct that was parsed. A member's
        values in all the structs are put together from such slices, without parsing them.
        """
        template, starts = self._template, self.starts
        offset = at - template.start
        # This byte is no part of a value that may differ, so all have the same one.
        if offset not in template.varying_bits:
            return template.data[at : at + 1] * len(starts)
        # Evenly spaced structs need one slice. Scattered ones are gathered once, and cached.
        if isinstance(starts, range):
            return template.data[starts[0] + offset : starts[-1] + offset + 1 : starts.step]
        if not self._planes:
            self._planes = template.planes(template.copy_records(starts))
        return self._planes[offset]

    def packed(self, leaf: Scalar) -> bytes:
        """Return one member's bytes from each of many structs of one layout, one after another.

        `leaf` is that member in the one struct that was parsed. The result is decoded in one call,
        or a diff compares it undecoded with another file's.
        """
        if not leaf.end:  # it was made in memory, from bytes that every struct shares
            return repr(leaf.value).encode()
        # It is of a kind that must be equal for structs to count as having one layout.
        if leaf.start not in self._template.varying:
            return self._repeated(leaf)
        size = leaf.end - leaf.start
        # Fill in every value's first byte at once, then every second byte, and so on.
        column = bytearray(size * len(self.starts))
        for offset in range(size):
            column[offset::size] = self._plane(leaf.start + offset)
        return bytes(column)

    def is_constant(self, leaf: Scalar) -> bool:
        """Return whether one member has the same bytes in all of many structs of one layout.

        If so, it need not be decoded for each. `leaf` is that member in the one struct that was
        parsed.
        """
        return self.packed(leaf) == self._repeated(leaf)

    def _repeated(self, leaf: Scalar) -> bytes:
        """Return the bytes of `leaf`, repeated once for each of many structs of one layout.

        `leaf` is a member of the one struct that was parsed. The caller compares the result with
        that member's real bytes from all the structs. If they are equal, the member never varies
        and need not be decoded.
        """
        return self._template.data[leaf.start : leaf.end] * len(self.starts)

    def scalars(self, leaf: Scalar) -> Sequence[Plain]:
        """Return one member's value in each of many structs of one layout, such as units' health.

        `leaf` is that member in the one struct that was parsed. The others are decoded in one call,
        which is far quicker than parsing each struct.
        """
        # Only a member that may differ between the structs has a reader here.
        codec = self._template.varying.get(leaf.start) if leaf.end else None
        if codec is None:
            return [leaf.value] * len(self.starts)
        return codec.read_column(self.packed(leaf), leaf.end - leaf.start)

    def offsets(self, at: int) -> Sequence[int]:
        """Return, for each of these structs, the file offset that corresponds to offset `at`.

        The structs all have the byte layout of one parsed example, and `at` lies in that example.
        So the byte is equally far from the start of each. An edit that was planned on the example
        can then be made in every struct.
        """
        return shifted(self.starts, at - self._template.start)
