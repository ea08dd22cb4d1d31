"""What identifies a difference too large to show, so that a baseline hides only that one."""

_BLOCK = 4096


def digest(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()[:16]


def locate(a: bytes, b: bytes) -> tuple[int, dict[str, object]]:
    """The first offset at which two blobs differ, and the evidence of all that do."""
    size = max(len(a), len(b))
    offset = 0
    for step in (_BLOCK, 1):
        while a[offset : offset + step] == b[offset : offset + step]:
            offset += step
    flips = (int.from_bytes(a, "little") ^ int.from_bytes(b, "little")).to_bytes(size, "little")
    shared = min(len(a), len(b))
    differing = size - flips.count(0, 0, shared)
    return offset, {"sizes": [len(a), len(b)], "differing": differing, "digest": digest(flips)}
