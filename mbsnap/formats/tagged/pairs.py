"""Rewrites structs of two integers, such as entity handles, without opening what holds them."""

import re
from collections.abc import Callable, Iterator

from mbsnap.formats.tagged.cursor import INT32
from mbsnap.formats.tagged.instanced import Instance
from mbsnap.formats.tagged.known_tags import TagShape
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import Pair, Struct

_INT32_LEAST, _INT32_MOST = -(1 << 31), (1 << 31) - 1


def rewritten_pairs(
    holder: Struct, position: int, rewrite: Callable[[Pair], Pair | None]
) -> Iterator[tuple[int, bytes]]:
    """Yield an offset and new bytes for each entity handle in a binary file, to renumber them.

    A handle is a reference to an entity: a struct of two int32 such as (Index, Serial). Client and
    server may number the same entity differently, which a diff must see past. The member at
    `position` in `holder` is one handle, and others are found by searching for bytes like its own.
    `rewrite` gives the two new numbers for each, or None to leave that one out.
    """
    tag, sample = _tag_of(holder, position), holder.values[position]
    if not (tag and isinstance(sample, Struct) and _is_tagged_pair(sample)):
        return
    data = holder.codec.data
    # Every handle has the same bytes around its two numbers, which makes a pattern to search for.
    first_at, second_at = (start - sample.start for start in sample.values.starts)
    sample_bytes = data[sample.start : sample.end]
    pair_size = len(sample_bytes)
    before = sample_bytes[:first_at]
    between = sample_bytes[first_at + 4 : second_at]
    after = sample_bytes[second_at + 4 :]
    pattern = b"....".join(map(re.escape, (before, between, after)))
    size_distance = tag.length - tag.size_at  # from a tag's size field to its value

    def number(at: int) -> int:
        """Return the int32 at this byte of the file, or -1 if that is before the file's start.

        The search for handles, references to entities, reads each one's two numbers so, and the
        size fields before it that confirm it as one.
        """
        return int(INT32.unpack_from(data, at)[0]) if at >= 0 else -1

    for run in re.finditer(b"%s(?:%s)*+" % (pattern, pattern), data, re.DOTALL):
        start, end = run.span()
        size = end - start
        # The last two members of a larger struct look the same. A true handle follows a member's
        # header that gives its size, and an array of them follows its header and its count.
        follows_tag = number(start - size_distance) == size
        follows_count = number(start - 4) * pair_size == size
        if not (follows_tag or (follows_count and number(start - 4 - size_distance) == size + 4)):
            continue
        for at in range(start, end, pair_size):
            new = rewrite((number(at + first_at), number(at + second_at)))
            if new and min(new) >= _INT32_LEAST and max(new) <= _INT32_MOST:
                first, second = map(INT32.pack, new)
                yield at, before + first + between + second + after


def _is_tagged_pair(struct: Struct) -> bool:
    """Return whether a struct has exactly two members, both int32 and each named in the file.

    Handles, the references to entities, have that form, and then can be found by a search of the
    file's bytes.
    """
    types = [codec.type.name for codec in struct.values.codecs]
    return types == ["IntProperty", "IntProperty"] and _tag_of(struct, 0) is not None


def _tag_of(holder: Struct, position: int) -> Tag | None:
    """Return the tag, or header, just before the value of the member at `position` in `holder`.

    A search of the bytes for references to entities learns from it where a value's size field lies,
    to confirm each match. Return None for a bool, which lies inside its tag, and if the struct has
    no tags or has a C array.
    """
    body = holder.body if isinstance(holder, Instance) else holder
    if not (isinstance(body, Struct) and isinstance(body.shape, TagShape)) or body.shape.c_arrays:
        return None
    if body is not holder:
        position -= 1  # an instanced struct's first member is its path, which has no tag
    tag = body.shape.tags[position]
    return None if tag.type.name == "BoolProperty" else tag
