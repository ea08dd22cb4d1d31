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
        """Set up a reader for arrays of structs or optionals of type `wire` in the file `source`.

        Before Unreal 5.4, their contents have a second header, the inner tag, which gives their
        type.
        """
        super().__init__(source, wire)
        self._inner_tags: list[KnownTag] = []  # that have been read, and are tried first

    def read_inner_tag(self, start: int, limit: int) -> tuple[KnownTag, int, int]:
        """Return the inner tag of the container at byte `start`, and its contents' start and end.

        Before Unreal 5.4, only this second header says which struct an array or optional holds.
        Raise Misfit if it is missing, or the contents would pass byte `limit`.
        """
        at = start + INNER_TAG_AT
        known = self.source.tags.read(at, limit, self._inner_tags)
        if known is self.source.tags.end_mark:
            raise Misfit("no inner tag")
        first = at + known.length
        return known, first, first + value_size(known.tag, at, limit, self.data)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether the container from `start` to `limit`, which did not decode, is damaged.

        Before Unreal 5.4 its contents have a header of their own, the inner tag. The user is told
        of damage if that is missing, or gives a size that does not end at `limit`.
        """
        try:
            _, _, end = self.read_inner_tag(start, limit)
        except Misfit:
            return True
        return end != limit


class LegacyStructArray(InnerTagged):
    """The codec of a legacy array of structs, which finds the items' codec from the inner tag."""

    def __init__(self, source: SourceWithTags, wire: WireType) -> None:
        """Set up a reader and writer for struct arrays in `source`, a file from before Unreal 5.4.

        Their recorded type, `wire`, does not name the struct. A second header inside each array
        does.
        """
        super().__init__(source, wire)
        self._by_inner_tag: dict[Tag, Choice] = {}

    def _codec_for(self, inner_tag: Tag) -> Choice:
        """Return the reader and writer for the arrays that hold the struct which `inner_tag` names.

        Before Unreal 5.4, only that header inside an array gives its items' type. The reader tries
        each layout that they may have, such as vectors of doubles or of floats.
        """
        if inner_tag not in self._by_inner_tag:
            wire = WireType(self.type.name, (inner_tag.type,))
            layouts = [
                ArrayWithInnerTag(self.source, wire, item, inner_tag)
                for item in self.source.layouts(inner_tag.type)
            ]
            self._by_inner_tag[inner_tag] = Choice(self.source, wire, layouts)
        return self._by_inner_tag[inner_tag]

    def read(self, start: int, limit: int) -> Value:
        """Return the array of structs at byte `start` as a list. It must end by byte `limit`.

        Before Unreal 5.4, a header inside the array names its struct, and so chooses the reader.
        Items that do not decode come back as `Raw` bytes.
        """
        self.read_count(start, limit, is_certain=True)  # which raises for a wild one
        known, first, end = self.read_inner_tag(start, limit)
        value = self._codec_for(known.tag).read(start, end)
        # Only the items are the raw bytes. The count and the header are copied back on writing.
        if isinstance(value, Raw):
            value.data = self.data[first:end]
            value.codec = self
        return value

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for an array of structs in a file before Unreal 5.4.

        They are a count, an inner tag (a header that names the struct) and the items. An array that
        was read from the file keeps its inner tag.
        """
        # Items that could not be decoded go back as they were, after their old count and tag.
        if isinstance(value, Raw):
            count_and_tag = self.data[value.start : value.end - len(value.data)]
            return count_and_tag + value.data
        if isinstance(value.codec, ArrayWithInnerTag):
            return value.codec.write(value)
        # A new array's inner tag repeats the name of the member that is being written.
        inner_tag = self.source.new_tag(self.source.member_name, self.type.children[0])
        return self._codec_for(inner_tag).write(value)


class ArrayWithInnerTag(Array):
    """The codec of the legacy arrays that have one particular inner tag, and one item layout."""

    source: SourceWithTags

    def __init__(
        self, source: SourceWithTags, wire: WireType, item: TaggedCodec, inner_tag: Tag
    ) -> None:
        """Set up a reader and writer for arrays of one struct in `source`, from before Unreal 5.4.

        `wire` is the array's type, and `item` reads each struct. `inner_tag` is the header that
        names the struct, between the count and the items.
        """
        super().__init__(source, wire, item)
        self.inner_tag = inner_tag
        self.items_at = INNER_TAG_AT + inner_tag.length

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a list of structs in a file before Unreal 5.4.

        They are a count, an inner tag and the items. That tag is a header which repeats the name of
        the member being written, as noted in `source.member_name`.
        """
        # The name is taken first, since writing the items' own members changes it.
        inner_tag = replace(self.inner_tag, name=self.source.member_name)
        items = self.expect(value, List).items
        body = b"".join(map(self.item.write, items))
        return INT32.pack(len(items)) + write_tag(inner_tag, self.source.dialect, len(body)) + body


class LegacyOptional(InnerTagged):
    """The codec of a TOptional under a legacy tag, whose value has a tag too if it is set."""

    def read(self, start: int, limit: int) -> Value:
        """Return the value that the TOptional at byte `start` holds, or a null if it is unset.

        It must end by byte `limit`. Before Unreal 5.4, the value has a header of its own, the inner
        tag, which gives its type.
        """
        if not Cursor(self.data, start, limit).bool32():
            return Scalar(None, self, start, start + 4)
        known, first, end = self.read_inner_tag(start, limit)
        # `truth_at` is where a bool's value lies in its tag, and is 0 for any other type.
        if not known.truth_at:
            return known.codec.read(first, end)
        # A bool lies inside the inner tag, so its value is given the whole optional's bytes.
        truth = known.codec.read(start + INNER_TAG_AT + known.truth_at, end)
        return Scalar(self.expect(truth, Scalar).value, self, start, end)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a TOptional of this value, unset for a null.

        Before Unreal 5.4, the value needs a header of its own, the inner tag, which gives its type.
        """
        if is_null(value):
            return INT32.pack(0)
        # A value that was read has the inner tag's type, which says more than the outer tag does.
        has_inner_type = bool(value.end) and value.codec.type != self.type
        wire = value.codec.type if has_inner_type else self.type.children[0]
        # The inner tag gets the name that the file's others have, if any were read.
        name = self._inner_tags[0].tag.name if self._inner_tags else "Value"
        tag = self.source.new_tag(name, wire)
        return INT32.pack(1) + self.source.write_property(tag, self.source.codec_of_tag(tag), value)
