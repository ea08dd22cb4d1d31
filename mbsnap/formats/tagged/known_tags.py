"""The tags that a stream has shown: recognised again by their bytes, and copied for new members."""

import struct
from collections.abc import Sequence

from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import Cursor
from mbsnap.formats.tagged.header import END_MARK, Dialect, Habits
from mbsnap.formats.tagged.tags import NATIVE, TRUE, Tag, read_tag, write_tag
from mbsnap.values.model import Scalar, Value
from mbsnap.values.names import Shape
from mbsnap.values.wire import WireType

_MOST_FOLLOWERS = 8
_INSTANCED = "InstancedStruct", "InstancedStructContainer", "InstancedPropertyBag"


class KnownTag:
    """A tag that is recognised by its bytes on either side of its size, which varies."""

    __slots__ = (
        "codec", "cut", "followers", "head", "in_tag", "length", "tag", "tail_at", "tails",
    )  # fmt: skip

    def __init__(self, tag: Tag, head: bytes, tails: tuple[bytes, ...], codec: TaggedCodec) -> None:
        self.tag, self.head, self.tails, self.codec = tag, head, tails, codec
        self.tail_at, self.length = tag.size_at + 4, tag.length
        size, tail = "0s" if head == END_MARK else "i", max(map(len, tails), default=0)
        self.cut = struct.Struct(f"<{len(head)}s{size}{tail}s").unpack_from  # into those three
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
    def __init__(self, stream: TaggedSource) -> None:
        self.stream = stream
        self.end = KnownTag(Tag("None", WireType("")), END_MARK, (b"",), TaggedCodec(source=stream))
        self.shapes: dict[tuple[KnownTag, ...], TagShape] = {}
        self._by_bytes: dict[tuple[bytes, tuple[bytes, ...]], KnownTag] = {}
        self.packages: dict[str, str] = {}  # of the types that they name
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
            self.packages |= {one.name: one.package for one in tag.type_names if one.package}
        return self._by_bytes[key]


class TagSource(TaggedSource):
    """What the codecs that read and write tags need of their stream."""

    def __init__(self, data: bytes, dialect: Dialect, habits: Habits | None) -> None:
        super().__init__(data, dialect, habits)
        self.tags = KnownTags(self)
        self.member_name = ""  # of the one being written, which a legacy array repeats

    def type_paths(self) -> list[str]:
        return [f"{package}.{name}" for name, package in self.tags.packages.items()]

    def tagged(self, tag: Tag, codec: TaggedCodec, value: Value) -> bytes:
        self.member_name = tag.name
        body = codec.write(value)
        truth = tag.type.name == "BoolProperty" and isinstance(value, Scalar) and bool(value.value)
        return write_tag(tag, self.dialect, len(body), truth) + body

    def new_tag(self, name: str, wire: WireType, index: int = 0) -> Tag:
        """It says of its type what the stream's other tags do."""
        tag = Tag(name, self.with_packages(wire), index)
        if known := self.tags.of_type(tag.type):
            tag.flags, tag.struct_guid = known[0].flags & NATIVE, known[0].struct_guid
        elif self.codec(tag.type).is_native:
            tag.flags = NATIVE
        return tag

    def with_packages(self, wire: WireType) -> WireType:
        """A new tag names a type's package as the stream's other tags do."""
        if self.tags.of_type(wire):
            return wire
        if any(child.name.startswith("/") for child in wire.children):
            return wire if self.dialect.new_tags else WireType(wire.name)
        if package := self.tags.packages.get(wire.name) or self._package_of_family(wire.name):
            return WireType(wire.name, (WireType(package),))
        return WireType(wire.name, tuple(map(self.with_packages, wire.children)))

    def _package_of_family(self, name: str) -> str | None:
        if name in _INSTANCED and self.dialect.new_tags:
            named = (self.tags.packages[one] for one in _INSTANCED if one in self.tags.packages)
            return next(named, self.habits.instanced_package)
        *_, outermost = self.outward()
        family = next((one for one in outermost.families if name in one), ())
        known = {self.tags.packages[one] for one in family if one in self.tags.packages}
        return known.pop() if len(known) == 1 else None
