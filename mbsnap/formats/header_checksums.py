"""Keeps the checksums in a game's own header true of the data that follows it.

Nothing says where a header has one. As with a size, it is found by its value: bytes of the header
that equal a checksum of the data, packed or unpacked, are taken to be that checksum.
"""

import zlib
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Literal, NamedTuple

from mbsnap.formats.document import Document


class Algorithm(NamedTuple):
    """A way to compute a checksum, down to the order of its bytes."""

    name: str
    size: int  # in bytes
    compute: Callable[[bytes], bytes]


class Checksum(NamedTuple):
    """A checksum that was found in a game's header."""

    algorithm: Algorithm
    start: int  # in the header
    layer: int  # of the data that it covers, counted from the outermost


def _packed(
    checksum: Callable[[bytes], int], order: Literal["little", "big"], data: bytes
) -> bytes:
    """Return a 32-bit checksum of the data, such as CRC-32, as four bytes in the given byte order.

    A game's header may hold it in either order, and must be updated when the data is edited.
    """
    return checksum(data).to_bytes(4, order)


def _digest(name: str, data: bytes) -> bytes:
    """Return the data's digest by the hashlib algorithm of this name, such as "md5".

    A game's header may hold such a digest of its snapshot, which an edit must then update.
    """
    import hashlib  # only a file with a header needs it

    return hashlib.new(name, data, usedforsecurity=False).digest()


_ALGORITHMS = (
    Algorithm("CRC-32", 4, partial(_packed, zlib.crc32, "little")),
    Algorithm("CRC-32", 4, partial(_packed, zlib.crc32, "big")),
    Algorithm("Adler-32", 4, partial(_packed, zlib.adler32, "little")),
    Algorithm("Adler-32", 4, partial(_packed, zlib.adler32, "big")),
    Algorithm("MD5", 16, partial(_digest, "md5")),
    Algorithm("SHA-1", 20, partial(_digest, "sha1")),
    Algorithm("SHA-256", 32, partial(_digest, "sha256")),
)


def find_checksums(document: Document, file_data: bytes) -> list[Checksum]:
    """Return the checksums in a game's own file header, in order, so that an edit can update them.

    Four bytes of the header that equal the CRC-32 of the data after it are taken to be that CRC.
    `file_data` is the whole file that `document` was read from, before any edit.
    """
    header = document.header.data
    if not header:
        return []
    by_start: dict[int, Checksum] = {}
    algorithms = [algorithm for algorithm in _ALGORITHMS if algorithm.size <= len(header)]
    for (layer, data), algorithm in product(enumerate(_layers(document, file_data)), algorithms):
        value = algorithm.compute(data)
        for start in range(len(header)):
            if header.startswith(value, start):
                by_start.setdefault(start, Checksum(algorithm, start, layer))
    return [by_start[start] for start in sorted(by_start)]


def with_checksums(checksums: list[Checksum], document: Document, file_data: bytes) -> bytes:
    """Return an edited file with the checksums in the game's own header computed again.

    A game that verifies them would otherwise refuse it. `file_data` is the edited file, `document`
    was read from it, and `checksums` were found before the edit. Each gives an algorithm, an offset
    in the header, and the layer that it covers: 0 for the data as stored, and more for the data
    once unpacked.
    """
    if not checksums:
        return file_data
    layers = _layers(document, file_data)
    header = bytearray(document.header.data)
    for algorithm, start, layer in checksums:
        header[start : start + algorithm.size] = algorithm.compute(layers[layer])
    return bytes(header) + layers[0]


def _layers(document: Document, file_data: bytes) -> list[bytes]:
    """Return each form of a snapshot that a checksum in the game's own header might cover.

    First comes all of `file_data` after the header, and then that with each layer of compression
    taken off. `document` was read from the file. It did not keep the layers in between, so they are
    packed again.
    """
    outermost = file_data[len(document.header.data) :]
    if not document.wrappers:
        return [outermost]
    inner = [document.source.data]
    for wrapper in reversed(document.wrappers[1:]):
        inner.insert(0, wrapper.wrap(inner[0]))
    return [outermost, *inner]
