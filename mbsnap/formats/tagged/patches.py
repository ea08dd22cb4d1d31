"""Writes edits as tags in the stream's own dialect."""

from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache

from mbsnap.errors import MbsnapError
from mbsnap.formats.patch import ListEdit, Patch, Replacement, StructEdit
from mbsnap.formats.tagged.codec import Choice, TaggedCodec
from mbsnap.formats.tagged.containers import Array, Keyed, Tagging
from mbsnap.formats.tagged.cursor import INT32, Misfit, pack_string
from mbsnap.formats.tagged.instanced import Instance
from mbsnap.formats.tagged.known_tags import TagShape
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.scalars import BoolInTag
from mbsnap.formats.tagged.stream import Stream
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import List, Map, Struct, Value
from mbsnap.values.names import Shape
from mbsnap.values.wire import CONTAINERS

Placed = tuple[Tag, int, int, bool]  # where it starts and its value ends; whether it is inner
SizeField = tuple[int, int, int]  # where it is, and where the bytes that it measures start and end


def can_change(container: Value) -> bool:
    return (
        property_list(container) is not None
        or isinstance(container.codec, Array)
        or (isinstance(container.codec, Keyed) and not isinstance(container, Struct))
    )


def replaced(old: Value, new: Replacement) -> bytes:
    codec, source = new.codec, new.codec.source
    assert isinstance(codec, TaggedCodec) and isinstance(source, Stream)
    if isinstance(codec, BoolInTag):
        truth = (1 if codec.bits == 0xFF else codec.bits) * codec.content(new.value, bool)
        return bytes([source.data[new.start] & ~codec.bits | truth])
    source.member_name = getattr(getattr(old.codec, "tag", None), "name", source.member_name)
    # A legacy map's tag does not name its structs, but the new value was made with the schema's.
    made_with = new.value.codec
    if codec.guessed and isinstance(made_with, Keyed) and made_with.source is source:
        return made_with.write(new.value)
    return codec.write(new.value)


def property_list(value: Value) -> Struct | None:
    """The struct that holds a value's tags, if it has any."""
    body = value.body if isinstance(value, Instance) else value
    return body if isinstance(body, Struct) and isinstance(body.shape, TagShape) else None


def tags_of(value: Value) -> list[Placed]:
    """Its own tags, each followed by the inner tags of a legacy container."""
    if (struct := property_list(value)) is None:
        return []
    placed, at, data = [], struct.start, struct.codec.data
    for tag, tagging in _taggings(struct.shape):
        end = (first := at + tag.length) + INT32.unpack_from(data, at + tag.size_at)[0]
        placed.append((tag, at, end, False))
        at = end
        if tagging:
            with suppress(Misfit):
                while tagging:  # an optional may hold an array
                    inner, first, end = tagging.inner(start := first + 4, end)
                    placed.append((inner.tag, start, end, True))
                    tagging = _tagging(inner.codec)
    return placed


@lru_cache(maxsize=256)
def _taggings(shape: Shape) -> list[tuple[Tag, Tagging | None]]:
    assert isinstance(shape, TagShape)
    return list(zip(shape.tags, map(_tagging, shape.codecs), strict=True))


@lru_cache(maxsize=256)
def _tagging(codec: TaggedCodec) -> Tagging | None:
    layouts = codec.layouts if isinstance(codec, Choice) else ()
    return next((one for one in layouts if isinstance(one, Tagging)), None)


def size_fields(value: Value, names: Container[str]) -> list[SizeField]:
    """The one that measures an instanced struct's body, and those of these members."""
    fields = (
        [(value.body.start - 4, value.body.start, value.end)] if isinstance(value, Instance) else []
    )
    name = ""
    for tag, start, end, is_inner in tags_of(value) if names else ():
        if (name := name if is_inner else tag.name) in names:
            fields.append((start + tag.size_at, start + tag.length, end))
    return fields


def list_patches(items: Value, edit: ListEdit) -> Iterator[Patch]:
    codec, starts = items.codec, [*items.columns[0].starts, items.end]
    count = len(starts) - 1 + len(edit.inserts) - len(edit.removals)
    count_at = items.start if isinstance(codec, Array) else starts[0] - INT32.size
    yield Patch(count_at, count_at + INT32.size, INT32.pack(count))
    yield from (Patch(starts[at], starts[at + 1], b"") for at in edit.removals)
    for at, value in edit.inserts:
        yield Patch(starts[at], starts[at], item_codec(items).write(value))


def item_codec(items: Value) -> TaggedCodec:
    """Return the codec that writes a new item of an array or a set."""
    container = items.codec
    assert isinstance(container, Array | Keyed)
    if is_empty(items) and container.type.name in CONTAINERS:
        item_type = container.type.children[0]
        if item_type.struct_name:
            return container.source.codec(item_type).usual
    return container.item if isinstance(container, Array) else container.key


def is_empty(value: Value) -> bool:
    """Whether it is a container without items, which every layout of its items would fit.

    The layout that it was read with therefore says nothing of how the engine writes them.
    """
    return isinstance(value, List | Map) and len(value.columns[0]) == 0


def struct_patches(struct: Struct, edit: StructEdit) -> Iterator[Patch]:
    body = property_list(struct)
    assert body and isinstance(body.codec, PropertyList)
    ends: dict[str | None, int] = dict.fromkeys(
        (None, struct.names[0] if struct.names else None), body.start
    )
    name = ""
    for tag, start, end, is_inner in tags_of(struct):
        if not is_inner:
            ends[name := tag.name] = end
        if name in edit.removals:
            yield from () if is_inner else [Patch(start, end, b"")]
            continue
        if name in edit.renames and tag.name == name:
            yield Patch(start, start + tag.name_end, pack_string(edit.renames[name]))
        if edit.type_paths:
            yield from _retyping(tag, start, edit)
    for insert in edit.inserts:
        at = ends[insert.after]
        yield Patch(at, at, _member(body.codec, insert.name, insert.value), insert.varying)


@lru_cache(maxsize=64)
def _member(struct: PropertyList, name: str, value: Value) -> bytes:
    try:
        return struct.member(name, value)
    except MbsnapError as error:
        raise MbsnapError(f"the value of {name}: {error.cause}") from None


def _retyping(tag: Tag, at: int, edit: StructEdit) -> Iterator[Patch]:
    for name, old_package, start, end in tag.type_names:
        if name in edit.type_paths:
            package, _, new_name = edit.type_paths[name].rpartition(".")
            yield Patch(at + start, at + end, pack_string(new_name))
            if package and old_package:
                first = at + end + INT32.size  # after the count of the name's children
                yield Patch(first, first + len(pack_string(old_package)), pack_string(package))
