"""What identifies a difference too large to show, so that a baseline hides only that one."""

_BLOCK = 4096  # bytes that are compared at once, in search of the first difference


def digest(data: bytes) -> str:
    """Return a hash of these bytes in 16 hex digits, to identify a value too large to report."""
    from hashlib import sha256  # slow to import, and seldom needed

    return sha256(data).hexdigest()[:16]


def locate(one: bytes, other: bytes) -> tuple[int, dict[str, object]]:
    """Return the first offset at which two unequal runs of bytes differ, and a summary of how.

    The summary has both sizes, how many bytes differ, and a hash of the bits that do. It goes into
    the report, so that a user who accepts this difference as known hides no other with it.
    """
    offset = 0
    for stride in (_BLOCK, 1):
        while one[offset : offset + stride] == other[offset : offset + stride]:
            offset += stride
    shorter, longer = sorted((len(one), len(other)))
    flipped = int.from_bytes(one, "little") ^ int.from_bytes(other, "little")
    flips = flipped.to_bytes(longer, "little")
    differing = longer - flips.count(0, 0, shorter)
    return offset, {
        "sizes": [len(one), len(other)],
        "differing": differing,
        "digest": digest(flips),
    }
