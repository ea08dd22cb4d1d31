"""A game's own header, which --offset skips. It is kept as it is, but for any size in it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class GameHeader(NamedTuple):
    data: bytes = b""
    fields: Mapping[int, int] = {}  # by where each size lies: how many wrappers are around its data

    @staticmethod
    def of(data: bytes, sizes: Iterable[int]) -> "GameHeader":
        """`sizes` are those of what follows it, and then of that with each wrapper taken off."""
        depths = {size.to_bytes(8, "little")[:4]: at for at, size in reversed([*enumerate(sizes)])}
        # An int64 starts with the same four bytes. Text in a header may leave its fields unaligned.
        for step in (4, 1):
            words = ((at, data[at : at + 4]) for at in range(0, len(data), step))
            if fields := {at: depths[word] for at, word in words if word in depths}:
                break
        return GameHeader(data, fields)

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
