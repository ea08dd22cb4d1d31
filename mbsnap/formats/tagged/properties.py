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
from mbsnap.formats.tagged.known_tags import KnownTag, SourceWithTags, TagShape
from mbsnap.formats.tagged.tags import Tag
from mbsnap.formats.tagged.vague_types import UNNAMED_STRUCT
from mbsnap.values.model import Codec, Column, Held, List, Map, Scalar, Struct, Value
from mbsnap.values.names import first_repeat
from mbsnap.values.wire import FIXED_ARRAY, WireType, struct_type

# A tag or the end mark, whatever the lengths before its names say. Only the end mark has a group.
_LIKE_A_TAG = re.compile(rb".{4}(?:(None)|[\w ]+\0.{4}\w+Property)\0", re.DOTALL)
_int32_at = INT32.unpack_from


def value_size(tag: Tag, at: int, limit: int, data: bytes) -> int:
    """Return the byte size of a member's value, from its tag, the header at byte `at` of `data`.

    The parsed `tag` says only where its size field lies, since sizes vary. Raise Misfit, for bytes
    that are no such member, if the value would pass byte `limit`.
    """
    size: int = _int32_at(data, at + tag.size_at)[0]
    remaining = limit - at - tag.length
    if not 0 <= size <= remaining:
        raise Misfit(_bad_size(tag, size, remaining))
    return size


def _bad_size(tag: Tag, size: int, remaining: int) -> str:
    """Return the error text for a member whose `tag`, or header, gives an impossible `size`.

    That is a negative one, or more than the bytes `remaining` for it.
    """
    return f"{tag.name} has a size of {size:,} and {max(remaining, 0):,} remain"


class PropertyList(TaggedCodec):
    """The codec of an ordinary struct, in which each member has a tag before its value."""

    source: SourceWithTags

    def __init__(self, source: SourceWithTags, wire: WireType) -> None:
        """Set up a reader and writer for ordinary structs of the type `wire` in the file `source`.

        Each of their members has a tag before it, a header with its name, type and size.
        """
        super().__init__(source, wire)
        self._first_tags: list[KnownTag] = []  # that structs of this type have started with

    def read(self, start: int, limit: int) -> Struct:
        """Return the ordinary struct at byte `start`, which must end by byte `limit`.

        Its members are only located, so that each is decoded only if it is asked for.
        """
        shape, starts, ends, end = self._scan(start, limit)
        values = Column(shape.codecs, starts, ends)
        # Unreal writes each element of a C array as a member, so those are joined into one.
        if shape.c_arrays:
            values = self._gather_c_arrays(shape, values)
        return Struct(shape, values, self, start, end)

    def skip(self, start: int, limit: int) -> int:
        """Return where the ordinary struct at byte `start` ends, to find what follows it.

        Its members are walked up to the name "None", which Unreal writes after the last. Raise if
        no struct lies there before byte `limit`.
        """
        _, _, _, end = self._scan(start, limit)
        return end

    def _scan(self, start: int, limit: int) -> tuple[TagShape, list[int], list[int], int]:
        """Locate the members of the struct at byte `start` by walking their tags, or headers.

        Return their names and types, each value's start, each value's end, and the struct's own
        end, which must not pass `limit`. Raise Misfit if no struct starts here, and MbsnapError if
        a damaged one does.
        """
        if start == limit:
            raise Misfit("not a property list")
        data, known_tags = self.data, self.source.tags
        tags_met, starts, ends = [], [], []
        at, followers = start, self._first_tags
        # This is the hottest loop in reading binary. So the bytes are first compared with
        # `followers`, the tags that have come next here before, by the `head` before their size
        # field and the `tail` after it. Only a new tag is parsed.
        while True:
            try:
                for known in followers:
                    head, size, tail = known.unpack(data, at)
                    if head == known.head and tail in known.tails:
                        break
                else:
                    raise struct.error
            except struct.error:  # a new tag, or too few bytes for one that was tried
                known = self._read_unexpected_tag(start, at, limit, followers)
                _, size, _ = known.unpack(data, at)
            if known is known_tags.end_mark:
                break
            value_start = at + known.length
            value_end = value_start + size
            if not value_start <= value_end <= limit:
                cause = _bad_size(known.tag, size, limit - value_start)
                raise self.source.error(at, f"{cause}; {DAMAGED}")
            if known.truth_at and size == 0:  # a bool, whose value is one byte of its tag
                starts.append(at + known.truth_at)
                ends.append(at + known.truth_at + 1)
                tags_met.append(known)
            else:
                starts.append(value_start)
                ends.append(value_end)
                tags_met.append(known_tags.sized_bool(known) if known.truth_at else known)
            at, followers = value_end, known.followers
        end = at + len(END_MARK)
        if end > limit:  # the comparison above ignored the limit, and this raises the right error
            self._read_unexpected_tag(start, at, limit, followers=[])
        # Structs with the same tags share one list of names and types.
        tags = tuple(tags_met)
        shape = known_tags.shapes.get(tags) or self._new_shape(tags, end)
        return shape, starts, ends, end

    def _read_unexpected_tag(
        self, start: int, at: int, limit: int, followers: list[KnownTag]
    ) -> KnownTag:
        """Parse and return the member's header (tag), or the struct's closing "None", at byte `at`.

        It is the slow path, for bytes that match none of `followers`, the tags seen there before.
        The new tag is added to that list. The struct begins at `start`, and must end by `limit`. A
        bad first tag raises Misfit, as this may be no struct. A later one is reported as damage.
        """
        is_first = at == start
        if is_first and (at == limit or not starts_property_list(self.data, at)):
            raise Misfit("not a property list")
        try:
            known = self.source.tags.read(at, limit, followers)
        except Misfit as error:
            # Before Unreal 5.4 a map does not name its structs, so this may be a vector or the like
            # whose numbers happen to start like a name.
            if is_first and self.type == UNNAMED_STRUCT:
                raise
            raise self.source.error(at, f"{error}; {DAMAGED}") from None
        if known is self.source.tags.end_mark and not self.data.startswith(END_MARK, at):
            raise self.source.error(at, f"the end mark is misspelt; {DAMAGED}")
        return known

    def _new_shape(self, tags: tuple[KnownTag, ...], end: int) -> TagShape:
        """Return and cache the member names and types of a struct that has these `tags`.

        A tag is the header before a member, with its name and type. All structs with the same tags
        share the result. Raise if a name repeats. `end` is the byte at which the struct ends, for
        that error.
        """
        shape = TagShape(tags)
        if repeat := first_repeat(shape.names):
            _, cause = repeat
            raise self.source.error(end - 1, cause)
        self.source.tags.shapes[tags] = shape
        return shape

    def _gather_c_arrays(self, shape: TagShape, values: Column) -> Column:
        """Return a struct's members, with the elements of each fixed-size C array joined into one.

        Unreal writes each element like a member, under its own tag. `values` has one value per tag,
        and `shape` has those tags and the members' names.
        """
        tags = shape.tags
        order = {name: position for position, name in enumerate(shape.names)}
        by_member = sorted(range(len(tags)), key=lambda position: order[tags[position].name])
        members: list[tuple[Codec, int, int]] = []  # the codec, start and end of each
        for name, run in groupby(by_member, key=lambda position: tags[position].name):
            positions = list(run)
            elements = values.take(positions)
            if name in shape.c_arrays:
                array = self._c_array([tags[position] for position in positions], elements)
                # `Held` stands in for a reader, since the joined array has no one range of bytes.
                members.append((Held(array), 0, 0))
            else:
                members.append((elements.codecs[0], elements.starts[0], elements.ends[0]))
        return Column(*zip(*members, strict=True))

    def _c_array(self, tags: list[Tag], elements: Column) -> List | Map:
        """Return a fixed-size C array's elements as a list, or a map by index if some are missing.

        Unreal may leave out those at their default. `tags` has each element's header, which gives
        its index.
        """
        indexes = [tag.array_index for tag in tags]
        codec = self.source.fixed_array(tags[0].type)
        start, end = elements.starts[0], elements.ends[-1]
        if indexes == list(range(len(indexes))):
            return List(elements, codec, start, end)
        return Map(Column.of(map(Scalar, indexes)), elements, codec, start, end)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether the struct that failed to decode at these bytes is damaged.

        It lies from `start` to `limit`. False means that it may be in a game's own format, so no
        damage is reported. It is damaged if its members' headers (tags) break off, or if its
        closing "None" comes early and further tags follow. A game's serialiser may write tags too,
        but with other bytes around them.
        """
        # If damage made the size 0, the members were read as the top struct's. That then ended
        # early, and what looks like a second snapshot follows it.
        if start == limit:
            return self.source.has_second_body
        first = _LIKE_A_TAG.match(self.data, start, limit)
        if not first:
            return False
        try:
            _, starts, ends, end = self._scan(start, limit)
        except (Misfit, MbsnapError):
            return True
        # If the last member is a struct whose size became 0, its members and its "None" were read
        # as this struct's, and one "None" is left over.
        if self.data[end:limit] == END_MARK and any(map(eq, starts, ends)):
            return True
        following = _LIKE_A_TAG.match(self.data, end, limit)
        goes_on_alike = following is not None and following[1] == first[1]
        return end == limit or goes_on_alike

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for an ordinary struct: its members, then "None".

        Each member gets a tag, a header with its name and type. A struct that was read keeps its
        own tags.
        """
        record = self.expect(value, Struct)
        shape = record.shape
        # Only a struct that was read has a `TagShape`, which lists its tags and their writers.
        if isinstance(shape, TagShape):
            tagged = zip(shape.tags, shape.codecs, _value_per_tag(record, shape), strict=True)
            members = (self.source.write_property(tag, codec, item) for tag, codec, item in tagged)
        else:
            members = (self.write_member(name, member) for name, member in record.members())
        return b"".join(members) + END_MARK

    def write_member(
        self, name: str, value: Value, array_index: int = 0, wire: WireType | None = None
    ) -> bytes:
        """Return the bytes of an edit's new member: its tag (name, type and size) and its value.

        The tag records the type `wire`, or for None the value's own. A C array is written as one
        such member per element, each with its `array_index`.
        """
        wire = wire or _type_for_tag(value)
        if wire.name == FIXED_ARRAY:
            indexes = value.keys if isinstance(value, Map) else map(Scalar, count())
            return b"".join(
                self.write_member(name, element, self.expect_content(index, int), wire.children[0])
                for index, element in zip(indexes, value.columns[-1], strict=False)
            )
        tag = self.source.new_tag(name, wire, array_index)
        return self.source.write_property(tag, self.source.codec_of_tag(tag), value)


def _type_for_tag(value: Value) -> WireType:
    """Return the Unreal type to record in the header of a new member that holds this value.

    It is the value's own, except that a struct like Vector loses the note of its float width, which
    files do not have.
    """
    codec = value.codec
    if codec.form == "native" and isinstance(codec, TaggedCodec):
        return struct_type(codec.type.struct_name)  # without the width of its numbers
    return codec.type


def _value_per_tag(record: Struct, shape: TagShape) -> Iterator[Value]:
    """Yield the value to write after each of a struct's tags, or member headers, listed in `shape`.

    A C array shows as one member of `record`, but has a tag per element, so it is taken apart
    again.
    """
    members = dict(record.members())
    elements = {name: iter(members[name].columns[-1]) for name in shape.c_arrays}
    return (
        next(elements[tag.name]) if tag.name in elements else members[tag.name]
        for tag in shape.tags
    )
