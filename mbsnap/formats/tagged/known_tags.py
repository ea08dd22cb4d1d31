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
        """Remember a parsed tag, a member's header, so that it is known again by its bytes alone.

        Its size field varies, so `head` is the bytes before that, and `tails` those that may
        follow. A bool has two tails, as its value lies there, and any other tag has one. `codec`
        reads the member's value.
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
        """Work out a struct's member names from its tags, the headers before its values, in order.

        All structs with the same tags share the result. Each tag makes one member, except that a C
        array has a tag per element, and those make one member together.

        Each of `known_tags` is one parsed tag, with the reader for its value.
        """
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
        """Start an empty cache of the tags, or member headers, read from the file `source`.

        A file repeats the same few, so each is parsed once. Edits also model new tags on them.
        """
        self._source = source
        self.end_mark = KnownTag(Tag("None", WireType("")), END_MARK, (b"",), TaggedCodec(source))
        self.shapes: dict[tuple[KnownTag, ...], TagShape] = {}
        self.packages: dict[str, str] = {}  # by the name of each struct or enum that has one
        self._by_bytes: dict[tuple[bytes, tuple[bytes, ...]], KnownTag] = {}  # by head and tails
        self._by_type: dict[WireType, list[Tag]] = {}

    def read(self, at: int, limit: int, followers: list[KnownTag]) -> KnownTag:
        """Return the tag, a member's header, at byte `at`, or the mark that ends a struct.

        Parsing is slow, so the bytes are first compared with `followers`, the tags that were met at
        this point of earlier structs. A newly parsed tag is added to that list. Raise Misfit if the
        bytes before `limit` are neither a tag nor the end mark.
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
        """Return the distinct tags, or member headers, read so far with exactly the type `wire`.

        They show how the engine writes that type, so an edit models new tags on them.
        """
        return self._by_type.get(wire, [])

    def sized_bool(self, known: KnownTag) -> KnownTag:
        """Return a copy of a bool member's tag, or header, for a value stored after the tag.

        A bool usually lies inside its tag, which `known` assumes. But if the tag's size is not 0,
        bytes follow it, and the copy has the reader for those. The copy is cached, so that structs
        with this tag still share one list of member names and types.
        """
        sized = KnownTag(known.tag, known.head, (), self._source.codec(known.tag.type))
        return self._by_bytes.setdefault((known.head + known.tails[0], ()), sized)

    def _parse(self, at: int, limit: int) -> KnownTag:
        """Parse the tag, a member's header, between byte `at` and `limit`, and return it cached.

        A new one is remembered with its type and packages, so that it need not be parsed again and
        edits can copy it. The "None" that ends a struct gives `end_mark`.
        """
        data, dialect = self._source.data, self._source.dialect
        tag = read_tag(Cursor(data, at, limit), dialect)
        if tag is None:
            return self.end_mark
        # A tag is known by the bytes before its size field and after it, since the size varies. A
        # bool has two tails, as its value lies there.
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
    """Return each form that the bytes after the size field can take in a member's header.

    That header, `tag`, recurs in many structs, and matching its bytes is quicker than parsing it.
    `tail` is those bytes from one occurrence, and usually the only form. A bool's value lies in its
    tail, so a bool gives two: for false and for true. `dialect` tells whether that value is a flag
    bit (Unreal 5.4+) or a byte.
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
        """Hold a tagged binary file's bytes, with an empty cache of its member headers, or tags.

        `dialect` is what the engine's version decides about their layout. `habits` say how edits
        write new values, such as vectors of floats or of doubles, and are None for a file without a
        save header.
        """
        super().__init__(data, dialect, habits)
        self.tags = KnownTags(self)
        self.member_name = ""  # of the member being written, which a legacy array's tag repeats

    def type_paths(self) -> list[str]:
        """Return the path, like /Script/Game.Health, of each type read so far that names a package.

        `validate` uses their packages, such as /Script/Game, to judge which packages the schema is
        meant to cover, and so which unknown types to report.
        """
        return [f"{package}.{name}" for name, package in self.tags.packages.items()]

    def write_property(self, tag: Tag, codec: TaggedCodec, value: Value) -> bytes:
        """Return the bytes that an edit writes for a struct's member: its tag and then its value.

        The tag is the header with its name and type, and gets the right size here. `codec` writes
        the value.
        """
        # Before Unreal 5.4, the writer of an array of structs repeats this name inside the array.
        self.member_name = tag.name
        body = codec.write(value)
        # Unreal keeps a bool's value inside its tag.
        truth = tag.type.name == "BoolProperty" and isinstance(value, Scalar) and bool(value.value)
        return write_tag(tag, self.dialect, len(body), truth) + body

    def new_tag(self, name: str, wire: WireType, array_index: int = 0) -> Tag:
        """Return the tag, or header, for a member of this name and type `wire` that an edit adds.

        It copies its flags and GUID from the file's other tags of that type, so that Unreal accepts
        it. `array_index` is for an element of a C array, each of which has a tag.
        """
        tag = Tag(name, self.with_packages(wire), array_index)
        # NATIVE is the flag for a type that Unreal writes in a custom format, such as a vector.
        if alike := self.tags.of_type(tag.type):
            tag.flags = alike[0].flags & NATIVE
            tag.struct_guid = alike[0].struct_guid
        elif self.codec(tag.type).is_native:
            tag.flags = NATIVE
        return tag

    def with_packages(self, wire: WireType) -> WireType:
        """Return the type `wire` as the file must record it for a member that an edit adds.

        Unreal 5.4+ names packages, which are taken from the file's other members:
        StructProperty(Health) may become StructProperty(Health(/Script/Game)). For an earlier file,
        packages are taken out instead.
        """
        # Some member in the file has exactly this type, so it is right as it is.
        if self.tags.of_type(wire):
            return wire
        has_package = any(child.name.startswith("/") for child in wire.children)
        if has_package:
            return wire if self.dialect.new_tags else WireType(wire.name)
        # Take the package that the file gives this type, or else a type known to share one with it.
        if package := self.tags.packages.get(wire.name) or self._package_of_family(wire.name):
            return WireType(wire.name, (WireType(package),))
        return WireType(wire.name, tuple(map(self.with_packages, wire.children)))

    def _package_of_family(self, name: str) -> str | None:
        """Return the Unreal package for `name`, a type new to the file, from types sharing it.

        An edit must record it for a new member in Unreal 5.4+. InstancedStruct gets the package
        that the file gives InstancedStructContainer. Return None if the type has no such relatives
        there, or if they disagree.
        """
        packages = self.tags.packages
        if name in _INSTANCED_FAMILY and self.dialect.new_tags:
            named = (packages[relative] for relative in _INSTANCED_FAMILY if relative in packages)
            return next(named, self.habits.instanced_package)
        # The file itself, even if this is a byte array in it, has the lists of types that are known
        # to share a package.
        *_, outermost = self.outward()
        family = next((family for family in outermost.families if name in family), ())
        candidates = {packages[relative] for relative in family if relative in packages}
        return candidates.pop() if len(candidates) == 1 else None
