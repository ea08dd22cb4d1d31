"""MessagePack's ext values, timestamps included. They stay raw, with their headers."""

from base64 import b64decode

EXTENSION = "MessagePack extension"  # the label of such a raw value

# An ext value's first byte gives either the width of its size field, or the size itself.
_SIZE_WIDTHS = {0xC7: 1, 0xC8: 2, 0xC9: 4}
_FIXED_SIZES = {0xD4: 1, 0xD5: 2, 0xD6: 4, 0xD7: 8, 0xD8: 16}
EXTENSION_LEADS = frozenset([*_SIZE_WIDTHS, *_FIXED_SIZES])


def type_and_data(token: bytes) -> bytes | None:
    """Return the type byte and data of a MessagePack extension value, without its header.

    The header's width is up to the writer, so a diff must leave it out. Return None unless `token`
    is the bytes of exactly one such value.
    """
    if not token or token[0] not in EXTENSION_LEADS:
        return None
    type_at = 1 + _SIZE_WIDTHS.get(token[0], 0)
    size = _FIXED_SIZES.get(token[0]) or int.from_bytes(token[1:type_at])
    return token[type_at:] if len(token) == type_at + 1 + size else None


def converted_token(members: dict[str, object]) -> bytes | None:
    """Return the bytes of the MessagePack extension that a JSON object stands for, or else None.

    `members` is that object. The `convert` command shows an extension as {"$raw": the bytes in
    base64, "$type": "MessagePack extension"}, and this lets it be written as an extension again.
    """
    if len(members) != 2 or members.get("$type") != EXTENSION:
        return None
    try:
        token = b64decode(str(members.get("$raw")), validate=True)
    except ValueError:
        return None
    return token if type_and_data(token) else None
