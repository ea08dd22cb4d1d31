"""Finds where the tags and the size fields of a struct lie, which reading does not keep."""

from collections.abc import Container
from contextlib import suppress
from functools import lru_cache

from mbsnap.formats.tagged.codec import Choice, TaggedCodec
from mbsnap.formats.tagged.cursor import INT32, Misfit
from mbsnap.formats.tagged.instanced import Instance
from mbsnap.formats.tagged.known_tags import TagShape
from mbsnap.formats.tagged.legacy_containers import INNER_TAG_AT, InnerTagged
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import Struct, Value
from mbsnap.values.names import Shape

# These two are plain tuples because a migration makes some for every record.
LocatedTag = tuple[Tag, int, int, bool]  # the tag, its start, its value's end, and if it is inner
SizeField = tuple[int, int, int]  # its own place, and the start and end of what it measures


def property_list(value: Value) -> Struct | None:
    """Return the struct whose members have tags, the headers that an edit must patch, or None.

    That is the value itself, or the content of an FInstancedStruct. A value such as a vector or a
    list has no tags.
    """
    body = value.body if isinstance(value, Instance) else value
    return body if isinstance(body, Struct) and isinstance(body.shape, TagShape) else None


def tags_of(value: Value) -> list[LocatedTag]:
    """Locate each tag, or member header, of a struct, so that an edit can patch or check it.

    Each comes with its start, its value's end, and whether it is an inner tag: a second one inside
    an array or optional from before Unreal 5.4, listed after that member's own. A value without
    tags gives [].
    """
    struct = property_list(value)
    if struct is None:
        return []
    data = struct.codec.data
    located = []
    at = struct.start
    # `container` is the reader that finds a member's inner tag, or None if it can have none.
    for tag, container in _tags_with_containers(struct.shape):
        start = at + tag.length
        end = start + INT32.unpack_from(data, at + tag.size_at)[0]
        located.append((tag, at, end, False))
        at = end
        if container:
            with suppress(Misfit):  # an unset optional has no inner tag
                while container:  # an optional may hold an array
                    inner_tag_start = start + INNER_TAG_AT
                    inner, start, end = container.read_inner_tag(start, end)
                    located.append((inner.tag, inner_tag_start, end, True))
                    container = _inner_tagged(inner.codec)
    return located


@lru_cache(maxsize=256)
def _tags_with_containers(shape: Shape) -> list[tuple[Tag, InnerTagged | None]]:
    """Return each member's tag, or header, with a reader for the second tag inside it, or None.

    Arrays of structs and optionals have one before Unreal 5.4, and edits must patch it too. `shape`
    is the member list that structs with the same tags share, so this is cached by it.
    """
    assert isinstance(shape, TagShape)
    return list(zip(shape.tags, map(_inner_tagged, shape.codecs), strict=True))


@lru_cache(maxsize=256)
def _inner_tagged(codec: TaggedCodec) -> InnerTagged | None:
    """Return the part of a member's reader, `codec`, that finds a second header inside its value.

    Arrays of structs and optionals have such an inner tag before Unreal 5.4, and edits must patch
    it too. Return None for any other member.
    """
    # A `Choice` has one reader for each byte layout that its type may have.
    if not isinstance(codec, Choice):
        return None
    return next((layout for layout in codec.layouts if isinstance(layout, InnerTagged)), None)


def size_fields(value: Value, names: Container[str]) -> list[SizeField]:
    """Locate the size fields of the members `names` in the struct `value`, for an edit.

    The edit may have to correct them. Each comes as its own offset, and the start and end of the
    bytes that it measures. An FInstancedStruct also has the one that measures its whole content.
    """
    fields = []
    if isinstance(value, Instance):
        fields.append((value.body.start - INT32.size, value.body.start, value.end))
    if not names:
        return fields
    member = ""
    # A tag is a member's header. Before Unreal 5.4, an array or optional may have an inner one too,
    # whose size also counts.
    for tag, start, end, is_inner in tags_of(value):
        if not is_inner:
            member = tag.name
        if member in names:
            fields.append((start + tag.size_at, start + tag.length, end))
    return fields
