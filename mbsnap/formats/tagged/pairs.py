"""Rewrites structs of two integers, such as entity handles, without opening what holds them."""

import re
from collections.abc import Callable, Iterator

from mbsnap.formats.tagged.cursor import INT32
from mbsnap.formats.tagged.instanced import Instance
from mbsnap.formats.tagged.known_tags import TagShape
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import Pair, Struct


def _tag_of(holder: Struct, position: int) -> Tag | None:
    body = holder.body if isinstance(holder, Instance) else holder
    if not (isinstance(body, Struct) and isinstance(body.shape, TagShape)) or body.shape.arrays:
        return None
    tag = body.shape.tags[position - (body is not holder)]
    return None if tag.type.name == "BoolProperty" else tag


def rewritten_pairs(
    holder: Struct, position: int, rewrite: Callable[[Pair], Pair | None]
) -> Iterator[tuple[int, bytes]]:
    """New bytes, and their places, for the members and array items that are like this member.

    That is a struct of two int32. One that `rewrite` gives None for is left out.
    """
    tag, pair, data = _tag_of(holder, position), holder.values[position], holder.codec.data
    if not (tag and isinstance(pair, Struct) and _tag_of(pair, 0)):
        return
    if [codec.type.name for codec in pair.values.codecs] != ["IntProperty"] * 2:
        return
    first, second = (at - pair.start for at in pair.values.starts)
    like = data[pair.start : pair.end]
    parts = like[:first], like[first + 4 : second], like[second + 4 :]
    one, size_back = b"....".join(map(re.escape, parts)), tag.length - tag.size_at

    def number(at: int) -> int:
        return int(INT32.unpack_from(data, at)[0]) if at >= 0 else -1

    for run in re.finditer(b"%s(?:%s)*+" % (one, one), data, re.DOTALL):
        start, size = run.start(), len(run[0])
        # The sizes tell these from the last two members of some larger struct.
        is_counted = number(start - 4) * len(like) == size == number(start - 4 - size_back) - 4
        if number(start - size_back) == size or is_counted:
            for at in range(start, run.end(), len(like)):
                new = rewrite((number(at + first), number(at + second)))
                if new and all(-(1 << 31) <= part < 1 << 31 for part in new):
                    index, serial = map(INT32.pack, new)
                    yield at, parts[0] + index + parts[1] + serial + parts[2]
