"""Whether a value can hold a name, told from its bytes without opening it."""

from collections.abc import Sequence

from mbsnap.values.model import Codec, Value

_CHUNK = 1 << 18


def mentions(value: Value, words: Sequence[str]) -> bool:
    """Whether its bytes hold any of the lower-case words, in any letter case."""
    return mentions_at(value.codec, value.start, value.end, words)


def mentions_at(codec: Codec, start: int, end: int, words: Sequence[str]) -> bool:
    needles = [word.encode() for word in words]
    overlap = max(map(len, needles))
    for at in range(start, end, _CHUNK):
        if any(map(codec.data[at : min(at + _CHUNK + overlap, end)].lower().__contains__, needles)):
            return True
    # A value that was made in memory may hold anything.
    return not end or codec.source.may_hide_names(start, end)
