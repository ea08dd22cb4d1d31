"""The property list: tags and their values, up to the end mark."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import TYPE_CHECKING

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.codec import Layout
from mbsnap.formats.tagged.cursor import DAMAGED, INT32, Cursor, Misfit
from mbsnap.formats.tagged.header import END, starts_property_list
from mbsnap.formats.tagged.tags import TRUE, Tag, read_tag, write_tag
from mbsnap.values.model import Codec, Column, Held, List, Map, Scalar, Struct, Value
from mbsnap.values.names import Shape, first_repeat
from mbsnap.values.wire import FIXED_ARRAY, WireType, struct_type

if TYPE_CHECKING:
    from mbsnap.formats.tagged.stream import Stream

_MOST_FOLLOWERS = 8
# A tag or the end mark, whatever the lengths before its names say.
_LIKE_A_TAG = re.compile(rb".{4}(?:(None)|[\w ]+\0.{4}\w+Property)\0", re.DOTALL).match
_int32_at = INT32.unpack_from


class KnownTag:
    """A tag that is recognised by its bytes on either side of its size, which varies."""

    __slots__ = (
        "codec", "followers", "head", "in_tag", "length", "size_at", "tag", "tail_at", "tails",
    )  # fmt: skip

    def __init__(self, tag: Tag, head: bytes, tails: tuple[bytes, ...], codec: Layout) -> None:
        self.tag, self.head, self.tails, self.codec = tag, head, tails, codec
        self.size_at, self.tail_at, self.length = tag.size_at, tag.size_at + 4, tag.length
        self.in_tag = tag.truth_at if len(tails) > 1 else 0  # where a bool's value is
        self.followers: list[KnownTag] = []  # what has come next before, and is tried first


class TagShape(Shape):
    def __init__(self, known: Sequence[KnownTag]) -> None:
        self.tags, self.codecs = [one.tag for one in known], [one.codec for one in known]
        # A C array has a tag per element, and may leave out those that are at their default.
        self.arrays = {tag.name for tag in self.tags if tag.array_index}
        elements = dict.fromkeys((tag.name, tag.array_index) for tag in self.tags)
        names = [tag.name for tag in self.tags]
        if self.arrays and len(elements) == len(names):
            names = list(dict.fromkeys(names))
        super().__init__(tuple(names))


class KnownTags:
    def __init__(self, stream: "Stream") -> None:
        self.stream = stream
        self.end = KnownTag(Tag("None", WireType("")), END, (b"",), Layout(source=stream))
        self.shapes: dict[tuple[KnownTag, ...], TagShape] = {}
        self._by_bytes: dict[tuple[bytes, tuple[bytes, ...]], KnownTag] = {}
        self._by_type: dict[WireType, list[Tag]] = {}

    def read(self, at: int, limit: int, followers: list[KnownTag]) -> KnownTag:
        data = self.stream.data
        for known in followers:
            if data.startswith(known.head, at, limit) and data.startswith(
                known.tails, at + known.tail_at
            ):
                return known
        known = self._parse(at, limit)
        if len(followers) == _MOST_FOLLOWERS:
            followers.pop()
        followers.append(known)
        return known

    def of_type(self, wire: WireType) -> list[Tag]:
        return self._by_type.get(wire, [])

    def sized_bool(self, known: KnownTag) -> KnownTag:
        """The same tag, for a bool that has a value after it as any other type does."""
        sized = KnownTag(known.tag, known.head, (), self.stream.codec(known.tag.type))
        return self._by_bytes.setdefault((known.head + known.tails[0], ()), sized)

    def _parse(self, at: int, limit: int) -> KnownTag:
        data, dialect = self.stream.data, self.stream.dialect
        if (tag := read_tag(Cursor(data, at, limit), dialect)) is None:
            return self.end
        head, tail = (
            data[at : at + tag.size_at],
            bytearray(data[at + tag.size_at + 4 : at + tag.length]),
        )
        tails = [bytes(tail)]
        if tag.type.name == "BoolProperty" and not tag.is_skipped:
            truth = tail[index := tag.truth_at - tag.size_at - 4]
            truths = (truth & ~TRUE, truth | TRUE) if dialect.new_tags else (0, truth or 1)
            tails = [bytes(tail[:index] + bytes([byte]) + tail[index + 1 :]) for byte in truths]
        if (key := (head, tuple(tails))) not in self._by_bytes:
            self._by_bytes[key] = KnownTag(tag, *key, self.stream.codec_of_tag(tag))
            self._by_type.setdefault(tag.type, []).append(tag)
            self.stream.packages |= {one.name: one.package for one in tag.type_names if one.package}
        return self._by_bytes[key]


def size_of(tag: Tag, at: int, limit: int, data: bytes) -> int:
    """The size that the tag at this place gives its value."""
    size, remaining = _int32_at(data, at + tag.size_at)[0], limit - at - tag.length
    if not 0 <= size <= remaining:
        raise Misfit(_bad_size(tag, size, remaining))
    return int(size)


def _bad_size(tag: Tag, size: int, remaining: int) -> str:
    return f"{tag.name} has a size of {size:,} and {max(remaining, 0):,} remain"


class PropertyList(Layout):
    def __init__(self, wire: WireType, stream: "Stream") -> None:
        super().__init__("plain", wire, stream)
        self.first_tags: list[KnownTag] = []

    def scan(self, start: int, limit: int) -> tuple[TagShape, list[int], list[int], int]:
        """Its shape, where each tag's value starts and ends, and where it ends itself."""
        if start == limit:
            raise Misfit("not a property list")
        data, matches, known_tags = self.data, self.data.startswith, self.source.tags
        met, starts, ends, at, followers = [], [], [], start, self.first_tags
        while True:
            for known in followers:
                if matches(known.head, at) and matches(known.tails, at + known.tail_at):
                    break
            else:
                known = self.learn(start, at, limit, followers)
            if known is known_tags.end:
                break
            end = (first := at + known.length) + _int32_at(data, at + known.size_at)[0]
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
        if (end := at + len(END)) > limit:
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
        if known is self.source.tags.end and not self.data.startswith(END, at):
            raise self.source.error(at, f"the end mark is misspelt; {DAMAGED}")
        return known

    def new_shape(self, known: tuple[KnownTag, ...], at: int) -> TagShape:
        shape = TagShape(known)
        if repeat := first_repeat(shape.names):
            raise self.source.error(at - 1, repeat[1])
        self.source.tags.shapes[known] = shape
        return shape

    def skip(self, start: int, limit: int) -> int:
        """As scan does, but keeping nothing. It is most of the time of a diff."""
        data, matches, end_mark = self.data, self.data.startswith, self.source.tags.end
        at, followers = start, self.first_tags
        while True:
            for known in followers:
                if matches(known.head, at) and matches(known.tails, at + known.tail_at):
                    break
            else:
                known = self.learn(start, at, limit, followers)
            if known is end_mark and at + len(END) <= limit:
                return at + len(END)
            size = _int32_at(data, at + known.size_at)[0]
            at, followers = at + known.length + size, known.followers
            if size < 0 or at > limit or known is end_mark:
                return self.scan(start, limit)[3]  # which words the error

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
            end = self.skip(start, limit)
        except (Misfit, MbsnapError):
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
        struct = self.kind(value, Struct)
        if isinstance(shape := struct.shape, TagShape):
            members = zip(shape.tags, shape.codecs, _elements(struct, shape), strict=True)
            return b"".join(self.tagged(*member) for member in members) + END
        return b"".join(self.member(name, member) for name, member in struct.members()) + END

    def member(
        self, name: str, value: Value, index: int = 0, wire: WireType | None = None
    ) -> bytes:
        """A new member, whose tag is made from its value's type."""
        own = value.codec.type  # which for a native struct has the width in place of a package
        wire = wire or (
            struct_type(own.struct_name)
            if value.codec.form == "native" and isinstance(value.codec, Layout)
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
        return self.tagged(tag, self.source.codec_of_tag(tag), value)

    def tagged(self, tag: Tag, codec: Layout, value: Value) -> bytes:
        self.source.member_name = tag.name
        body = codec.write(value)
        truth = tag.type.name == "BoolProperty" and isinstance(value, Scalar) and bool(value.value)
        return write_tag(tag, self.source.dialect, len(body), truth) + body


def _elements(struct: Struct, shape: TagShape) -> Iterator[Value]:
    """The value of each of its tags."""
    members = dict(struct.members())
    elements = {name: iter(members[name].columns[-1]) for name in shape.arrays}
    return (
        next(elements[tag.name]) if tag.name in elements else members[tag.name]
        for tag in shape.tags
    )
