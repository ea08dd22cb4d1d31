"""A game's own header, which --offset skips. It is kept, but for its sizes and checksums."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

SIZE_BYTES = 4  # of a size that are rewritten; the rest of an int64 stays zero


class GameHeader(NamedTuple):
    data: bytes = b""
    fields: Mapping[int, int] = {}  # by where each size lies: how many wrappers are around its data

    @staticmethod
    def of(data: bytes, sizes: Iterable[int]) -> "GameHeader":
        """`sizes` are those of what follows it, and then of that with each wrapper taken off."""
        depths = {size.to_bytes(8, "little")[:4]: at for at, size in reversed([*enumerate(sizes)])}
        matches = (at for at in range(len(data)) if data[at : at + 4] in depths)
        fields: dict[int, int] = {}
        taken: set[int] = set()
        # Text in a header may leave its fields unaligned. Of two that overlap, the aligned wins.
        for at in sorted(matches, key=lambda at: at % 4 != 0):
            if taken.isdisjoint(range(at, at + 4)):
                fields[at] = depths[data[at : at + 4]]
                may_be_int64 = data.startswith(bytes(4), at + 4)
                taken.update(range(at, at + (8 if may_be_int64 else 4)))
        return GameHeader(data, dict(sorted(fields.items())))

    def with_sizes(self, sizes: list[int]) -> bytes:
        data = bytearray(self.data)
        for at, depth in self.fields.items():
            data[at : at + 4] = sizes[depth].to_bytes(4, "little")
        return bytes(data)

    def changes(self, new: "GameHeader") -> list[str]:
        sizes = (
            (at, *(int.from_bytes(one.data[at : at + 4], "little") for one in (self, new)))
            for at in self.fields
        )
        return [
            f"the size at byte {at} of the skipped header follows the data, from {was:,} to {now:,}"
            for at, was, now in sizes
            if was != now
        ]
