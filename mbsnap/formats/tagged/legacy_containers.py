"""The containers that, before Unreal 5.4, give their contents a second tag: the inner tag.

    an array of structs   tag, count, inner tag, items
    an optional           tag, bool32, inner tag, value

Only the inner tag says which struct the container holds.
"""

from dataclasses import replace

from mbsnap.formats.tagged.codec import Choice, TaggedCodec
from mbsnap.formats.tagged.containers import Array
from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit
from mbsnap.formats.tagged.known_tags import KnownTag, SourceWithTags
from mbsnap.formats.tagged.properties import value_size
from mbsnap.formats.tagged.tags import Tag, write_tag
from mbsnap.values.model import List, Raw, Scalar, Value, is_null
from mbsnap.values.wire import WireType

INNER_TAG_AT = 4  # bytes from the container's start: after the count or the bool32


class InnerTagged(TaggedCodec):
    """The codec of a legacy container whose contents have a tag of their own."""

    source: SourceWithTags

    def __init__(self, source: SourceWithTags, wire: WireType) -> None:
        super().__init__(source, wire)
        self._inner_tags: list[KnownTag] = []  # that have been read, and are tried first

    def read_inner_tag(self, start: int, limit: int) -> tuple[KnownTag, int, int]:
        """Return the inner tag of the container at `start`, and its contents' start and end."""
        at = start + INNER_TAG_AT
        known = self.source.tags.read(at, limit, self._inner_tags)
        if known is self.source.tags.end_mark:
            raise Misfit("no inner tag")
        first = at + known.length
        return known, first, first + value_size(known.tag, at, limit, self.data)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether the inner tag is missing, or disagrees with the outer one on the end."""
        try:
            _, _, end = self.read_inner_tag(start, limit)
        except Misfit:
            return True
        return end != limit


class LegacyStructArray(InnerTagged):
    """The codec of a legacy array of structs, which finds the items' codec from the inner tag."""

    def __init__(self, source: SourceWithTags, wire: WireType) -> None:
        super().__init__(source, wire)
        self._by_inner_tag: dict[Tag, Choice] = {}

    def _codec_for(self, inner_tag: Tag) -> Choice:
        """Return the codec of the arrays with this inner tag, which tries each item layout."""
        if inner_tag not in self._by_inner_tag:
            wire = WireType(self.type.name, (inner_tag.type,))
            layouts = [
                ArrayWithInnerTag(self.source, wire, item, inner_tag)
                for item in self.source.layouts(inner_tag.type)
            ]
            self._by_inner_tag[inner_tag] = Choice(self.source, wire, layouts)
        return self._by_inner_tag[inner_tag]

    def read(self, start: int, limit: int) -> Value:
        """Return the array at `start` as a list, or as raw bytes if its items fit no layout."""
        self.read_count(start, limit, is_certain=True)  # which raises for a wild one
        known, first, end = self.read_inner_tag(start, limit)
        value = self._codec_for(known.tag).read(start, end)
        if isinstance(value, Raw):
            value.data = self.data[first:end]
            value.codec = self
        return value

    def write(self, value: Value) -> bytes:
        """Return an array's count, inner tag and items. One that was read keeps its inner tag."""
        if isinstance(value, Raw):
            count_and_tag = self.data[value.start : value.end - len(value.data)]
            return count_and_tag + value.data
        if isinstance(value.codec, ArrayWithInnerTag):
            return value.codec.write(value)
        inner_tag = self.source.new_tag(self.source.member_name, self.type.children[0])
        return self._codec_for(inner_tag).write(value)


class ArrayWithInnerTag(Array):
    """The codec of the legacy arrays that have one particular inner tag, and one item layout."""

    source: SourceWithTags

    def __init__(
        self, source: SourceWithTags, wire: WireType, item: TaggedCodec, inner_tag: Tag
    ) -> None:
        super().__init__(source, wire, item)
        self.inner_tag = inner_tag
        self.items_at = INNER_TAG_AT + inner_tag.length

    def write(self, value: Value) -> bytes:
        """Return a list's count, an inner tag named for the member being written, and the items."""
        # The name is taken first, since writing the items' own members changes it.
        inner_tag = replace(self.inner_tag, name=self.source.member_name)
        items = self.expect(value, List).items
        body = b"".join(map(self.item.write, items))
        return INT32.pack(len(items)) + write_tag(inner_tag, self.source.dialect, len(body)) + body


class LegacyOptional(InnerTagged):
    """The codec of a TOptional under a legacy tag, whose value has a tag too if it is set."""

    def read(self, start: int, limit: int) -> Value:
        """Return the value that the optional at `start` holds, or a null if it is unset."""
        if not Cursor(self.data, start, limit).bool32():
            return Scalar(None, self, start, start + 4)
        known, first, end = self.read_inner_tag(start, limit)
        if not known.truth_at:
            return known.codec.read(first, end)
        # A bool lies inside the inner tag, so its value is given the whole optional's bytes.
        truth = known.codec.read(start + INNER_TAG_AT + known.truth_at, end)
        return Scalar(self.expect(truth, Scalar).value, self, start, end)

    def write(self, value: Value) -> bytes:
        """Return the bytes of an optional that holds this value, or is unset for a null."""
        if is_null(value):
            return INT32.pack(0)
        # A value that was read has the inner tag's type, which says more than the outer tag does.
        has_inner_type = bool(value.end) and value.codec.type != self.type
        wire = value.codec.type if has_inner_type else self.type.children[0]
        name = self._inner_tags[0].tag.name if self._inner_tags else "Value"
        tag = self.source.new_tag(name, wire)
        return INT32.pack(1) + self.source.write_property(tag, self.source.codec_of_tag(tag), value)
