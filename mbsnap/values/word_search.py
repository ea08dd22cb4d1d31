"""Whether a value can hold a name, told from its bytes without opening it."""

from collections.abc import Sequence
from functools import lru_cache

from mbsnap import shortcuts
from mbsnap.values.model import Codec, Value

_CHUNK = 1 << 18  # bytes that are copied and searched at a time
_LOWER = bytes(range(256)).lower()  # a table for bytes.translate


def may_hold_word(value: Value, words: Sequence[str]) -> bool:
    """Return whether the value's bytes may hold any of the lower-case words, in any letter case.

    A search for a member's name uses it to skip values without parsing them. False is certain, and
    True only means that the value is worth a look.
    """
    return range_may_hold_word(value.codec, value.start, value.end, words)


def range_may_hold_word(codec: Codec, start: int, end: int, words: Sequence[str]) -> bool:
    """Return whether a byte range may hold any of the lower-case words, in any letter case.

    The range runs from offset `start` to `end` in the file that `codec` reads. False is certain, so
    a search for a name need not parse it. The answer is True wherever the bytes cannot tell: for a
    value that was made in memory (`end` is 0), for no words at all, and for a word that is not
    ASCII.
    """
    if not (end and words and all(map(str.isascii, words))):
        return True
    needles = list(map(str.encode, words))
    # All the file's names and texts may be known already, which rules out a word without a search.
    all_text = codec.source.all_text
    if shortcuts.enabled and all_text is not None and not any(map(all_text.__contains__, needles)):
        return False
    overlap = 2 * max(map(len, words))  # for a UTF-16 word that lies across two chunks
    for offset in range(start, end, _CHUNK):
        # Without its zeros, UTF-16 text reads as ASCII.
        text = codec.data[offset : min(offset + _CHUNK + overlap, end)].translate(_LOWER, b"\0")
        if any(map(text.__contains__, needles)):
            return True
    # The format may also encode a name in a way that this search misses.
    return codec.source.may_hide_names(start, end)


@lru_cache(maxsize=256)
def encoded_words(words: tuple[str, ...]) -> list[bytes]:
    """Return the bytes of each word in ASCII and in UTF-16, to search a file for without parsing.

    Unreal stores text in either way. The list is empty if any word is not ASCII, since files may
    encode such a word in too many ways for a search of bytes.
    """
    if not all(map(str.isascii, words)):
        return []
    return [word.encode(encoding) for encoding in ("ascii", "utf-16-le") for word in words]
