"""The tags that a stream has shown: recognised again by their bytes, and copied for new members.

Parsing a tag is slow, and a file has the same few tags in all its records. So each tag is parsed
once, and remembers which tags have followed it. To read the next tag is then to compare bytes.
"""

import struct
from collections.abc import Sequence

from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import Cursor
from mbsnap.formats.tagged.header import END_MARK, Dialect, Habits
from mbsnap.formats.tagged.tags import NATIVE, TRUE, Tag, read_tag, write_tag
from mbsnap.values.model import Scalar, Value
from mbsnap.values.names import Shape
from mbsnap.values.wire import WireType

_MOST_FOLLOWERS = 8  # tags that are compared at one place before the bytes there are parsed
# These structs share a package, which has moved between releases.
_INSTANCED_FAMILY = "InstancedStruct", "InstancedStructContainer", "InstancedPropertyBag"


class KnownTag:
    """A tag that is recognised by its bytes on either side of its size, which varies."""

    __slots__ = (
        "codec", "followers", "head", "length", "tag", "tail_at", "tails", "truth_at", "unpack",
    )  # fmt: skip

    def __init__(self, tag: Tag, head: bytes, tails: tuple[bytes, ...], codec: TaggedCodec) -> None:
        """Take the bytes before the tag's size, those that may follow it, and its value's codec.

        A bool has two `tails`, one for each value. Any other tag has one.
        """
        self.tag = tag
        self.head = head
        self.tails = tails
        self.codec = codec
        self.tail_at = tag.size_at + 4
        self.length = tag.length
        self.truth_at = tag.truth_at if len(tails) > 1 else 0  # 0 unless the tag holds a bool
        self.followers: list[KnownTag] = []  # what has come next before, and is tried first
        # One call cuts the bytes at some place into a head, a size and a tail of these lengths.
        size_code = "0s" if head == END_MARK else "i"
        tail_size = max(map(len, tails), default=0)
        self.unpack = struct.Struct(f"<{len(head)}s{size_code}{tail_size}s").unpack_from


class TagShape(Shape):
    """The member names of a property list, with its tags and the codecs of their values."""

    def __init__(self, known_tags: Sequence[KnownTag]) -> None:
        """Name one member for each tag, except that all the tags of a C array make one member."""
        self.tags = [known.tag for known in known_tags]
        self.codecs = [known.codec for known in known_tags]
        # A C array has a tag per element, and may leave out those that are at their default.
        self.c_arrays = {tag.name for tag in self.tags if tag.array_index}
        names = [tag.name for tag in self.tags]
        # A true repeat stays among the names, for the reader to refuse.
        has_repeat = len({(tag.name, tag.array_index) for tag in self.tags}) < len(names)
        if self.c_arrays and not has_repeat:
            names = list(dict.fromkeys(names))
        super().__init__(tuple(names))


class KnownTags:
    """All the tags that have been read from one stream, each of them once."""

    def __init__(self, source: TaggedSource) -> None:
        self._source = source
        self.end_mark = KnownTag(Tag("None", WireType("")), END_MARK, (b"",), TaggedCodec(source))
        self.shapes: dict[tuple[KnownTag, ...], TagShape] = {}
        self.packages: dict[str, str] = {}  # by the name of each struct or enum that has one
        self._by_bytes: dict[tuple[bytes, tuple[bytes, ...]], KnownTag] = {}  # by head and tails
        self._by_type: dict[WireType, list[Tag]] = {}

    def read(self, at: int, limit: int, followers: list[KnownTag]) -> KnownTag:
        """Return the tag or the end mark at byte `at`, or raise Misfit if there is neither.

        `followers` are the tags that have stood in such a place before. They are tried first, and
        a tag that is not among them is added.
        """
        data = self._source.data
        for known in followers:
            has_head = data.startswith(known.head, at, limit)
            if has_head and data.startswith(known.tails, at + known.tail_at):
                return known
        known = self._parse(at, limit)
        if len(followers) == _MOST_FOLLOWERS:
            followers.pop()
        followers.append(known)
        return known

    def of_type(self, wire: WireType) -> list[Tag]:
        """Return the distinct tags read so far that have exactly this type."""
        return self._by_type.get(wire, [])

    def sized_bool(self, known: KnownTag) -> KnownTag:
        """Return a twin of a bool's tag, for when its size is not 0 and the value follows it."""
        sized = KnownTag(known.tag, known.head, (), self._source.codec(known.tag.type))
        return self._by_bytes.setdefault((known.head + known.tails[0], ()), sized)

    def _parse(self, at: int, limit: int) -> KnownTag:
        """Parse the tag at byte `at`, and return the KnownTag that all with its bytes share."""
        data, dialect = self._source.data, self._source.dialect
        tag = read_tag(Cursor(data, at, limit), dialect)
        if tag is None:
            return self.end_mark
        head = data[at : at + tag.size_at]
        tails = _possible_tails(tag, data[at + tag.size_at + 4 : at + tag.length], dialect)
        if (head, tails) not in self._by_bytes:
            self._by_bytes[head, tails] = KnownTag(tag, head, tails, self._source.codec_of_tag(tag))
            self._by_type.setdefault(tag.type, []).append(tag)
            self.packages |= {
                named.name: named.package for named in tag.type_names if named.package
            }
        return self._by_bytes[head, tails]


def _possible_tails(tag: Tag, tail: bytes, dialect: Dialect) -> tuple[bytes, ...]:
    """Return the bytes that may follow this tag's size, given `tail`, those that do in one place.

    A bool's value lies among them, so it gets one tail for false and one for true.
    """
    if tag.type.name != "BoolProperty" or tag.is_skipped:
        return (tail,)
    index = tag.truth_at - tag.size_at - 4
    byte = tail[index]
    false_and_true = (byte & ~TRUE, byte | TRUE) if dialect.new_tags else (0, byte or 1)
    return tuple(tail[:index] + bytes([truth]) + tail[index + 1 :] for truth in false_and_true)


class SourceWithTags(TaggedSource):
    """What the codecs that read and write tags need of their stream."""

    def __init__(self, data: bytes, dialect: Dialect, habits: Habits | None) -> None:
        super().__init__(data, dialect, habits)
        self.tags = KnownTags(self)
        self.member_name = ""  # of the member being written, which a legacy array's tag repeats

    def type_paths(self) -> list[str]:
        """Return the path, like /Script/Game.Health, of each type that has a package in a tag."""
        return [f"{package}.{name}" for name, package in self.tags.packages.items()]

    def write_property(self, tag: Tag, codec: TaggedCodec, value: Value) -> bytes:
        """Return one member's bytes: its tag, with the right size, and its value in this codec."""
        self.member_name = tag.name
        body = codec.write(value)
        truth = tag.type.name == "BoolProperty" and isinstance(value, Scalar) and bool(value.value)
        return write_tag(tag, self.dialect, len(body), truth) + body

    def new_tag(self, name: str, wire: WireType, array_index: int = 0) -> Tag:
        """Return the tag for a new member, which says of its type what the stream's others do."""
        tag = Tag(name, self.with_packages(wire), array_index)
        if alike := self.tags.of_type(tag.type):
            tag.flags = alike[0].flags & NATIVE
            tag.struct_guid = alike[0].struct_guid
        elif self.codec(tag.type).is_native:
            tag.flags = NATIVE
        return tag

    def with_packages(self, wire: WireType) -> WireType:
        """Return a type as a new tag must give it, with the packages that the stream's tags name.

        StructProperty(Health) may become StructProperty(Health(/Script/Game)). For a legacy
        stream, packages are taken out instead.
        """
        if self.tags.of_type(wire):
            return wire
        has_package = any(child.name.startswith("/") for child in wire.children)
        if has_package:
            return wire if self.dialect.new_tags else WireType(wire.name)
        if package := self.tags.packages.get(wire.name) or self._package_of_family(wire.name):
            return WireType(wire.name, (WireType(package),))
        return WireType(wire.name, tuple(map(self.with_packages, wire.children)))

    def _package_of_family(self, name: str) -> str | None:
        """Return the package of a type that no tag names, from the types that must share it.

        InstancedStruct gets the package that a tag gives InstancedStructContainer. Return None if
        the type has no such relatives in the stream, or if they disagree.
        """
        packages = self.tags.packages
        if name in _INSTANCED_FAMILY and self.dialect.new_tags:
            named = (packages[relative] for relative in _INSTANCED_FAMILY if relative in packages)
            return next(named, self.habits.instanced_package)
        *_, outermost = self.outward()
        family = next((family for family in outermost.families if name in family), ())
        candidates = {packages[relative] for relative in family if relative in packages}
        return candidates.pop() if len(candidates) == 1 else None
