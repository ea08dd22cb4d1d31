"""Whether a value can hold a name, told from its bytes without opening it."""

from collections.abc import Sequence
from functools import lru_cache

from mbsnap.values.model import Codec, Value

_CHUNK = 1 << 18
_LOWER = bytes(range(256)).lower()


def may_hold_word(value: Value, words: Sequence[str]) -> bool:
    """Whether its bytes hold any of the lower-case words, in any letter case."""
    return range_may_hold_word(value.codec, value.start, value.end, words)


def range_may_hold_word(codec: Codec, start: int, end: int, words: Sequence[str]) -> bool:
    if not (end and words and all(map(str.isascii, words))):  # made in memory, it may hold anything
        return True
    needles, overlap = list(map(str.encode, words)), 2 * max(map(len, words))
    for at in range(start, end, _CHUNK):
        # Without its zeros, wide text is narrow.
        text = codec.data[at : min(at + _CHUNK + overlap, end)].translate(_LOWER, b"\0")
        if any(map(text.__contains__, needles)):
            return True
    return codec.source.may_hide_names(start, end)


@lru_cache(maxsize=256)
def spellings(words: tuple[str, ...]) -> list[bytes]:
    """Their bytes in narrow and in wide text. None, if one is not ASCII and so has too many."""
    is_ascii = all(map(str.isascii, words))
    return [word.encode(form) for form in ("ascii", "utf-16-le") for word in words if is_ascii]
