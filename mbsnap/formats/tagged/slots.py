"""The place that a new value is to take in tagged binary, and the layout that it needs there."""

from typing import NamedTuple

from mbsnap.formats.tagged.codec import Choice, TaggedCodec
from mbsnap.formats.tagged.containers import Array, SetOrMap
from mbsnap.formats.tagged.instanced import InstancedOfType
from mbsnap.formats.tagged.natives import Fields
from mbsnap.formats.tagged.net_id import NetId
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.scalars import NumberCodec, String
from mbsnap.formats.tagged.stream import Stream
from mbsnap.values.declared import Type
from mbsnap.values.model import Codec, List, Map, Value
from mbsnap.values.paths import Path
from mbsnap.values.wire import CONTAINERS


class Slot(NamedTuple):
    """Where a new value is to go."""

    codec: Codec  # of that place, which may still have several layouts
    like: Value | None  # what the file has in such a place, if anything
    type: Type  # as the schema declares it
    path: Path  # for errors


def slot_codec(holder: Value, position: int) -> Codec:
    """Return the writer for a value that replaces the member, item or map value at this index.

    `holder` is its container. This is the writer for the recorded type, with all its byte layouts,
    whereas the old value knows only the one layout that fitted it.
    """
    # The last column has the members, items or map values, each as a reader and a byte range.
    column = holder.columns[-1]
    lies_in_file = column.ends[position] != 0  # a C array does not, and knows its codec itself
    return column.codecs[position] if lies_in_file else column[position].codec


def item_codec(items: Value) -> TaggedCodec:
    """Return the writer for an item that an edit adds to `items`, an array or a set in the file.

    It is that of the other items. An empty container shows nothing of its structs' byte layout, so
    the file's usual one is taken.
    """
    container = items.codec
    assert isinstance(container, Array | SetOrMap)
    if _is_empty(items) and container.type.name in CONTAINERS:
        item_type = container.type.children[0]
        if item_type.struct_name:
            return container.source.codec(item_type).usual
    return container.item if isinstance(container, Array) else container.key


def layout_for(slot: Slot, stream: Stream) -> Codec:
    """Return the writer for an edit's new value, choosing among its type's byte layouts.

    A vector, say, may be stored as floats or as doubles. The new value gets the layout of the old
    one, or else the usual layout in the file `stream`.

    `slot` describes where the value goes. `slot.like` is any old value there. `slot.codec` is the
    type's writer, which is a `Choice` if there are layouts to choose from.
    """
    codec, like = slot.codec, slot.like
    if isinstance(codec, InstancedOfType):  # the new value may name another type
        return stream.codec(codec.type).usual
    if not isinstance(codec, Choice) or not codec.layouts:
        if like and not codec.type.name and isinstance(like.codec, NumberCodec):
            return like.codec  # an FText's argument, which keeps its kind of number
        return codec
    if not (like and _shows_layout(like, codec, stream)):
        return codec.usual
    # An empty container fits every layout of its structs, and so proves none.
    if _is_empty(like) and any(part.struct_name for part in like.codec.type.children):
        return stream.codec(like.codec.type).usual
    return like.codec


def _shows_layout(like: Value, codec: Codec, stream: Stream) -> bool:
    """Return whether an edit's new value can copy its byte layout from `like`, an old value.

    A vector that replaces one of floats gets floats, for example. `like` must lie in the same file,
    `stream`, and have the kind of type that `codec` writes. It must also be a container, a struct,
    a string or a player's id, since only their layouts are copied.
    """
    if like.codec.source is not stream or like.codec.type.name != codec.type.name:
        return False
    # An old one may have been read as an ordinary struct, a form that Unreal cannot load.
    if codec.type.struct_name == "InstancedStruct":
        return False
    return isinstance(like.codec, Array | SetOrMap | Fields | PropertyList | String | NetId)


def _is_empty(value: Value) -> bool:
    """Return whether a value is an empty list or map, whose items' layout an edit cannot copy.

    Every byte layout of an item fits it, so the one that it was read with says nothing of how the
    engine writes its items.
    """
    return isinstance(value, List | Map) and len(value.columns[0]) == 0
