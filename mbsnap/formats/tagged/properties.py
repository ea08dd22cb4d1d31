"""The property list: tags and their values, up to the end mark."""

import re
import struct
from collections.abc import Iterator
from itertools import count, groupby
from operator import eq

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.codec import TaggedCodec
from mbsnap.formats.tagged.cursor import DAMAGED, INT32, Misfit
from mbsnap.formats.tagged.header import END_MARK, starts_property_list
from mbsnap.formats.tagged.known_tags import KnownTag, TagShape, TagSource
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import Codec, Column, Held, List, Map, Scalar, Struct, Value
from mbsnap.values.names import first_repeat
from mbsnap.values.wire import FIXED_ARRAY, WireType, struct_type

# A tag or the end mark, whatever the lengths before its names say.
_LIKE_A_TAG = re.compile(rb".{4}(?:(None)|[\w ]+\0.{4}\w+Property)\0", re.DOTALL).match
_int32_at = INT32.unpack_from


def size_of(tag: Tag, at: int, limit: int, data: bytes) -> int:
    """The size that the tag at this place gives its value."""
    size, remaining = _int32_at(data, at + tag.size_at)[0], limit - at - tag.length
    if not 0 <= size <= remaining:
        raise Misfit(_bad_size(tag, size, remaining))
    return int(size)


def _bad_size(tag: Tag, size: int, remaining: int) -> str:
    return f"{tag.name} has a size of {size:,} and {max(remaining, 0):,} remain"


class PropertyList(TaggedCodec):
    source: TagSource

    def __init__(self, wire: WireType, stream: TagSource) -> None:
        super().__init__("plain", wire, stream)
        self.first_tags: list[KnownTag] = []

    def scan(self, start: int, limit: int) -> tuple[TagShape, list[int], list[int], int]:
        """Its shape, where each tag's value starts and ends, and where it ends itself."""
        if start == limit:
            raise Misfit("not a property list")
        data, known_tags = self.data, self.source.tags
        met, starts, ends, at, followers = [], [], [], start, self.first_tags
        while True:
            try:
                for known in followers:
                    head, size, tail = known.cut(data, at)
                    if head == known.head and tail in known.tails:
                        break
                else:
                    raise struct.error
            except struct.error:  # a new tag, or too few bytes for one that was tried
                known = self.learn(start, at, limit, followers)
                size = known.cut(data, at)[1]
            if known is known_tags.end:
                break
            end = (first := at + known.length) + size
            if not first <= end <= limit:
                raise self.source.error(
                    at, f"{_bad_size(known.tag, end - first, limit - first)}; {DAMAGED}"
                )
            if known.in_tag and end == first:
                starts.append(at + known.in_tag)
                ends.append(at + known.in_tag + 1)
            else:
                starts.append(first)
                ends.append(end)
            met.append(known_tags.sized_bool(known) if known.in_tag and end > first else known)
            at, followers = end, known.followers
        if (end := at + len(END_MARK)) > limit:
            self.learn(start, at, limit, [])
        shape = known_tags.shapes.get(key := tuple(met)) or self.new_shape(key, end)
        return shape, starts, ends, end

    def learn(self, start: int, at: int, limit: int, followers: list[KnownTag]) -> KnownTag:
        if at == start and (at == limit or not starts_property_list(self.data, at)):
            raise Misfit("not a property list")
        # In a legacy map, a native struct's numbers may happen to start like a name.
        is_guess = at == start and self.type == WireType("StructProperty")
        try:
            known = self.source.tags.read(at, limit, followers)
        except Misfit as error:
            raise error if is_guess else self.source.error(at, f"{error}; {DAMAGED}") from None
        if known is self.source.tags.end and not self.data.startswith(END_MARK, at):
            raise self.source.error(at, f"the end mark is misspelt; {DAMAGED}")
        return known

    def new_shape(self, known: tuple[KnownTag, ...], at: int) -> TagShape:
        shape = TagShape(known)
        if repeat := first_repeat(shape.names):
            raise self.source.error(at - 1, repeat[1])
        self.source.tags.shapes[known] = shape
        return shape

    def skip(self, start: int, limit: int) -> int:
        return self.scan(start, limit)[3]

    def read(self, start: int, limit: int) -> Struct:
        shape, starts, ends, end = self.scan(start, limit)
        values = Column(shape.codecs, starts, ends)
        return Struct(
            shape, self.gathered(shape, values) if shape.arrays else values, self, start, end
        )

    def is_damage(self, start: int, limit: int) -> bool:
        """A game's own serialiser may write tags too, but then something else before or after."""
        if start == limit:  # its members would pass for those of the root, which then ends early
            return self.source.has_second_body
        if not (first := _LIKE_A_TAG(self.data, start, limit)):
            return False
        try:
            _, starts, ends, end = self.scan(start, limit)
        except (Misfit, MbsnapError):
            return True
        # A last struct whose size became 0 has given the list its members and its end mark.
        if self.data[end:limit] == END_MARK and any(map(eq, starts, ends)):
            return True
        following = _LIKE_A_TAG(self.data, end, limit)
        return end == limit or bool(following and following[1] == first[1])

    def gathered(self, shape: TagShape, values: Column) -> Column:
        """With each C array as one member: a list, or a map from indexes if it has gaps."""
        order = {name: at for at, name in enumerate(shape.names)}
        by_member = sorted(range(len(shape.tags)), key=lambda at: order[shape.tags[at].name])
        members: list[tuple[Codec, int, int]] = []
        for name, run in groupby(by_member, lambda at: shape.tags[at].name):
            elements = values.take(tags := list(run))
            if name not in shape.arrays:
                members.append((elements.codecs[0], elements.starts[0], elements.ends[0]))
                continue
            indexes = [shape.tags[at].array_index for at in tags]
            codec = self.source.fixed_array(shape.tags[tags[0]].type)
            bounds = elements.starts[0], elements.ends[-1]
            if indexes == list(range(len(indexes))):
                members.append((Held(List(elements, codec, *bounds)), 0, 0))
            else:
                members.append(
                    (Held(Map(Column.of(map(Scalar, indexes)), elements, codec, *bounds)), 0, 0)
                )
        return Column(*zip(*members, strict=True))

    def write(self, value: Value) -> bytes:
        record = self.kind(value, Struct)
        if isinstance(shape := record.shape, TagShape):
            members = zip(shape.tags, shape.codecs, _elements(record, shape), strict=True)
            return b"".join(self.source.tagged(*member) for member in members) + END_MARK
        return b"".join(self.member(name, member) for name, member in record.members()) + END_MARK

    def member(
        self, name: str, value: Value, index: int = 0, wire: WireType | None = None
    ) -> bytes:
        """A new member, whose tag is made from its value's type."""
        own = value.codec.type  # which for a native struct has the width in place of a package
        wire = wire or (
            struct_type(own.struct_name)
            if value.codec.form == "native" and isinstance(value.codec, TaggedCodec)
            else own
        )
        if wire.name == FIXED_ARRAY:
            indexes = value.keys if isinstance(value, Map) else map(Scalar, count())
            elements = zip(indexes, self.kind(value, Value).columns[-1], strict=False)
            return b"".join(
                self.member(name, element, self.content(at, int), wire.children[0])
                for at, element in elements
            )
        tag = self.source.new_tag(name, wire, index)
        return self.source.tagged(tag, self.source.codec_of_tag(tag), value)


def _elements(record: Struct, shape: TagShape) -> Iterator[Value]:
    """The value of each of its tags."""
    members = dict(record.members())
    elements = {name: iter(members[name].columns[-1]) for name in shape.arrays}
    return (
        next(elements[tag.name]) if tag.name in elements else members[tag.name]
        for tag in shape.tags
    )
