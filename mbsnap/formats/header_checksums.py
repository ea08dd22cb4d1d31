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
    name: str
    size: int  # in bytes
    compute: Callable[[bytes], bytes]


class Checksum(NamedTuple):
    algorithm: Algorithm
    start: int  # in the header
    layer: int  # of the data that it covers, counted from the outermost


def _packed(
    checksum: Callable[[bytes], int], order: Literal["little", "big"], data: bytes
) -> bytes:
    return checksum(data).to_bytes(4, order)


def _digest(name: str, data: bytes) -> bytes:
    import hashlib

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
    """Return the checksums in the header of a file that has not been edited."""
    header = document.header.data
    if not header:
        return []
    found: dict[int, Checksum] = {}
    algorithms = [algorithm for algorithm in _ALGORITHMS if algorithm.size <= len(header)]
    for (layer, data), algorithm in product(enumerate(_layers(document, file_data)), algorithms):
        value = algorithm.compute(data)
        for start in range(len(header)):
            if header.startswith(value, start):
                found.setdefault(start, Checksum(algorithm, start, layer))
    return [found[start] for start in sorted(found)]


def with_checksums(checksums: list[Checksum], document: Document, file_data: bytes) -> bytes:
    """Return the data of an edited file, with each of the checksums computed again."""
    if not checksums:
        return file_data
    layers = _layers(document, file_data)
    header = bytearray(document.header.data)
    for algorithm, start, layer in checksums:
        header[start : start + algorithm.size] = algorithm.compute(layers[layer])
    return bytes(header) + layers[0]


def _layers(document: Document, file_data: bytes) -> list[bytes]:
    """Return what follows the header, and then that with each wrapper taken off."""
    outermost = file_data[len(document.header.data) :]
    if not document.wrappers:
        return [outermost]
    inner = [document.source.data]
    for wrapper in reversed(document.wrappers[1:]):
        inner.insert(0, wrapper.wrap(inner[0]))
    return [outermost, *inner]
