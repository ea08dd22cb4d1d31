"""MessagePack's ext values, timestamps included. They stay raw, with their headers."""

from base64 import b64decode

EXTENSION = "MessagePack extension"
_SIZE_BYTES = {0xC7: 1, 0xC8: 2, 0xC9: 4}
_FIXED_SIZES = {0xD4: 1, 0xD5: 2, 0xD6: 4, 0xD7: 8, 0xD8: 16}
LEADS = frozenset([*_SIZE_BYTES, *_FIXED_SIZES])


def extension(token: bytes) -> bytes | None:
    """Its type and data, whatever the width of its header; None if it is no ext value."""
    if not token or token[0] not in LEADS:
        return None
    first = 1 + _SIZE_BYTES.get(token[0], 0)
    size = _FIXED_SIZES.get(token[0]) or int.from_bytes(token[1:first])
    return token[first:] if len(token) == first + 1 + size else None


def converted_token(raw: dict[str, object]) -> bytes | None:
    """The ext value that a canonical object stands for, if it does."""
    if len(raw) != 2 or raw.get("$type") != EXTENSION:
        return None
    try:
        token = b64decode(str(raw.get("$raw")), validate=True)
    except ValueError:
        return None
    return token if extension(token) else None
