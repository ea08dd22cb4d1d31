"""A game's own header, which --offset skips. It is kept, but for its sizes and checksums."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

SIZE_BYTES = 4  # how much of a size field is rewritten; the rest of an int64 stays zero


class GameHeader(NamedTuple):
    """The bytes that a game puts before its snapshot, and the size fields found among them."""

    data: bytes = b""
    # For the start of each size field, the layer that it measures. Layer 0 is all that follows the
    # header, and each wrapper that comes off gives the next.
    fields: Mapping[int, int] = {}

    @staticmethod
    def of(data: bytes, sizes: Iterable[int]) -> "GameHeader":
        """Return the header that a game put before its snapshot, with the size fields in it found.

        An edit must correct those. They are recognised in `data` by their values: before 1,000
        bytes of gzip, E8 03 00 00 is taken to be their size. `sizes` has the size of what follows
        the header, and then of that with each layer of compression taken off.
        """
        layers: dict[bytes, int] = {}  # by the bytes of their size
        for layer, size in enumerate(sizes):
            layers.setdefault(size.to_bytes(8, "little")[:SIZE_BYTES], layer)
        starts = (at for at in range(len(data)) if data[at : at + SIZE_BYTES] in layers)
        fields: dict[int, int] = {}
        taken: set[int] = set()
        # Text in a header may leave its fields unaligned. Of two that overlap, the aligned wins.
        for start in sorted(starts, key=lambda start: start % SIZE_BYTES != 0):
            end = start + SIZE_BYTES
            if taken.isdisjoint(range(start, end)):
                fields[start] = layers[data[start:end]]
                may_be_int64 = data.startswith(bytes(4), end)
                taken.update(range(start, end + 4 if may_be_int64 else end))
        return GameHeader(data, dict(sorted(fields.items())))

    def with_sizes(self, sizes: list[int]) -> bytes:
        """Return the game's header with its size fields corrected, to go before an edited snapshot.

        `fields` gives each field's offset, and the index in `sizes` of the size that it holds.
        `sizes` has the new size of all that follows the header, and then of that with each layer of
        compression taken off.
        """
        data = bytearray(self.data)
        for start, layer in self.fields.items():
            data[start : start + SIZE_BYTES] = sizes[layer].to_bytes(SIZE_BYTES, "little")
        return bytes(data)

    def changes(self, new: "GameHeader") -> list[str]:
        """Return a message for each size field of the game's header that an edit has changed.

        `new` is the header as rewritten. The fields were only recognised by their values, so the
        user is told of each change.
        """
        messages = []
        for start in self.fields:
            was, now = self._size_at(start), new._size_at(start)
            if was != now:
                messages.append(
                    f"the size at byte {start} of the skipped header follows the data, "
                    f"from {was:,} to {now:,}"
                )
        return messages

    def _size_at(self, start: int) -> int:
        """Return the number in the size field that begins at this byte of the header.

        The user is told its old and new value when an edit changes it.
        """
        return int.from_bytes(self.data[start : start + SIZE_BYTES], "little")
