"""One stream of tagged binary, and the codec of each type in it."""

from itertools import product

from mbsnap.formats.tagged import pairs
from mbsnap.formats.tagged.codec import WHOLE_BYTE, Choice, TaggedCodec
from mbsnap.formats.tagged.containers import Array, Optional, SetOrMap
from mbsnap.formats.tagged.header import Dialect, Habits
from mbsnap.formats.tagged.instanced import Instanced, InstancedContainer
from mbsnap.formats.tagged.known_tags import SourceWithTags
from mbsnap.formats.tagged.legacy_containers import LegacyOptional, LegacyStructArray
from mbsnap.formats.tagged.localized import Text
from mbsnap.formats.tagged.natives import NATIVES, Fields, Native, has_reals
from mbsnap.formats.tagged.net_id import PackedNetId, SavedNetId
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.rows import FixedTemplate
from mbsnap.formats.tagged.scalars import (
    BoolInTag,
    Bytes,
    CountedString,
    Guid,
    NumberCodec,
    SoftPath,
    String,
    UnnamedStruct,
)
from mbsnap.formats.tagged.tags import TRUE, Tag
from mbsnap.formats.tagged.vague_types import PLAIN_BYTE, UNNAMED_STRUCT
from mbsnap.values.templates import Sample, Template
from mbsnap.values.wire import CONTAINERS, NUMBERS, UNRECORDED, WireType, struct_type

_NAMES = {f"{kind}Property" for kind in ("Name", "Object", "Class", "WeakObject", "Interface")}
_SOFT_PATHS = {"SoftObjectProperty", "SoftClassProperty", "SoftObjectPath", "SoftClassPath"}
_MULTICASTS = {f"Multicast{kind}DelegateProperty" for kind in ("", "Inline", "Sparse")}
_COUNTED_ENCODINGS = {"Utf8StrProperty": "utf-8", "AnsiStrProperty": "latin-1"}
_NATIVE_SIZES = (24, 16, 12, 8, 4, 32)  # bytes of the engine's usual structs, in the order tried
_MOST_LAYOUTS = 64  # that are tried for one type, since those of nested containers multiply


class Stream(SourceWithTags):
    """The bytes of a save, a dump or a byte array in one, with the layouts of every type."""

    def __init__(
        self, data: bytes, dialect: Dialect, habits: Habits | None = None, nesting: int = 0
    ) -> None:
        """Hold the bytes of a save, dump or byte array in Unreal's tagged binary, to read and edit.

        `dialect` is what the engine's version decides about their layout. `habits` say how edits
        write new values, such as vectors of floats or of doubles, and are None without a save
        header. `nesting` is how many byte arrays the data lies inside.
        """
        super().__init__(data, dialect, habits)
        self.nesting = nesting  # how many byte arrays it lies inside
        self._codecs: dict[WireType, Choice] = {}

    rewritten_pairs = staticmethod(pairs.rewritten_pairs)

    def template(self, sample: Sample) -> Template | None:
        """Return a matcher for the values that have the same byte layout as `sample`, a parsed one.

        Those that match need no parsing, which makes large files quick to read. Return None if the
        sample has no bytes.
        """
        return FixedTemplate(sample) if sample.value.end > sample.value.start else None

    def codec(self, wire: WireType) -> Choice:
        """Return this file's one reader and writer for the type `wire`, such as IntProperty.

        It chooses among the byte layouts that the type may have, and is made when it is first asked
        for.
        """
        if wire not in self._codecs:
            self._codecs[wire] = Choice(self, wire, self._new_layouts(wire)[:_MOST_LAYOUTS])
        return self._codecs[wire]

    def codec_of_tag(self, tag: Tag) -> TaggedCodec:
        """Return the reader and writer for the value of a member with this tag, or header.

        Mostly that goes by its type. But a bool lies inside its tag, and a value that the tag marks
        as skipped is kept as raw bytes.
        """
        if tag.is_skipped:
            # With no layouts to try, this reader decodes nothing. Its `signature` is its own, so
            # that a diff does not take equal bytes under another tag for an equal value.
            skipped = Choice(self, tag.type, layouts=[])
            skipped.signature = skipped
            return skipped
        if tag.type.name == "BoolProperty":
            return BoolInTag(self, tag.type, bits=TRUE if self.dialect.new_tags else WHOLE_BYTE)
        return self.codec(tag.type)

    def _new_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return a new reader for each known way to write the type `wire`, likeliest first.

        A file does not always say which it used, so they are tried in turn. An unknown type gets
        none, and its values stay raw bytes.
        """
        # A container cannot be read unless the file records its items' types, or its keys' and
        # values'.
        if wire.name in CONTAINERS:
            names_its_parts = len(wire.children) == CONTAINERS[wire.name]
            return self._container_layouts(wire) if names_its_parts else []
        # A custom format such as a vector's is tried first, and then ordinary named members.
        if wire.name == "StructProperty":
            return [*self._native_layouts(wire), PropertyList(self, wire)]
        return self._scalar_layouts(wire) or self._reference_layouts(wire)

    def _scalar_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for the type `wire`, if it is a number, enum, name or text.

        There is one for each way in which Unreal may write it. Any other type gets an empty list.
        """
        kind = wire.name
        # Before Unreal 5.4, a container records enum names, too, as plain bytes.
        if wire == PLAIN_BYTE:
            return [NumberCodec(self, "B", wire), String(self, wire, "enum")]
        if kind in ("EnumProperty", "ByteProperty"):
            return [String(self, wire, "enum")]
        if kind in NUMBERS:
            return [NumberCodec(self, NUMBERS[kind], wire)]
        if kind in _NAMES:
            return [String(self, wire, "name")]
        if kind == "StrProperty":
            return [String(self, wire, "string")]
        if kind in _COUNTED_ENCODINGS:
            return [CountedString(self, _COUNTED_ENCODINGS[kind], wire)]
        if kind == "TextProperty":
            return [Text(self, wire)]
        return []

    def _reference_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for type `wire`, if it is a soft path, field path or delegate.

        There is one for each way in which Unreal may write it. Any other type gets an empty list.
        """
        if wire.name in _SOFT_PATHS:
            return self._soft_path_layouts(wire)
        name = String(self, form="name")
        if wire.name == "FieldPathProperty":
            path = Array(self, UNRECORDED, name, is_certain=False)
            return [Fields(self, {"Path": path, "Owner": name}, wire)]
        delegate = {"Object": name, "Function": name}
        if wire.name == "DelegateProperty":
            return [Fields(self, delegate, wire)]
        if wire.name in _MULTICASTS:
            return [Array(self, wire, Fields(self, delegate), is_certain=False)]
        return []

    def _soft_path_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for `wire`, a type of soft reference to an asset.

        Engines write one as one, two or three strings. The count that this file's version suggests
        comes first.
        """
        counts = dict.fromkeys([self.dialect.soft_path_strings, 3, 2, 1])
        return [SoftPath(self, wire, string_count) for string_count in counts]

    def _native_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for the struct type `wire`, if Unreal gives it its own format.

        Vector and Guid have one, but most structs get an empty list. These are tried before
        ordinary tagged members, to which any such struct may fall back.
        """
        name = wire.struct_name
        # The engine's structs of numbers. `reals` has "f" and "d", the likelier float width first.
        if name in NATIVES:
            reals = self.dialect.reals if has_reals(name) else "d"  # without any, one layout does
            return [Native(self, name, real) for real in reals]
        if name in _SOFT_PATHS:
            return self._soft_path_layouts(wire)
        match name:
            case "InstancedStruct":
                return [
                    Instanced(self, wire, has_version=False),
                    Instanced(self, wire, has_version=True),
                ]
            case "InstancedStructContainer":
                item = Instanced(self, UNRECORDED, has_version=False)
                return [InstancedContainer(self, wire, item)]
            case "DateTime" | "Timespan":
                return [NumberCodec(self, "q", wire, "ticks")]
            case "Guid":
                return [Guid(self, wire, "name")]
            case "UniqueNetIdRepl":
                return [SavedNetId(self, wire, "net-id"), PackedNetId(self, wire, "net-id")]
            case "GameplayTagContainer":
                return [Array(self, wire, String(self, form="name"), is_certain=False)]
        return []

    def _container_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for `wire`, the type of an optional, a set, a map or an array.

        There is one for each way in which its contents may be written, since the file does not
        always say.
        """
        if wire.name == "OptionalProperty":
            # Before Unreal 5.4, an optional's value has a header of its own, which needs another
            # reader.
            return [Optional(self, wire) if self.dialect.new_tags else LegacyOptional(self, wire)]
        if wire.name == "SetProperty":
            keys = self._key_layouts(wire.children[0])
            return [SetOrMap(self, wire, key, value=None) for key in keys]
        if wire.name == "MapProperty":
            return self._map_layouts(wire)
        return self._array_layouts(wire)

    def _array_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for the array type `wire`: one for each way to write its items.

        Vectors may hold floats or doubles, for example. An array of plain bytes is read as one
        value.
        """
        item = wire.children[0]
        # Before Unreal 5.4, only a header inside the array names its struct, so one reader serves
        # all.
        if item.name == "StructProperty" and self.dialect.inner_tags:
            return [LegacyStructArray(self, wire)]
        arrays: list[TaggedCodec] = [Array(self, wire, layout) for layout in self.layouts(item)]
        if item == PLAIN_BYTE:
            arrays[0] = Bytes(self, wire)  # in place of a list of numbers
        return arrays

    def _key_layouts(self, key: WireType) -> list[TaggedCodec]:
        """Return the readers to try for a set's or a map's keys, whose recorded type is `key`.

        Before Unreal 5.4, a struct key's type is not named, so it is also tried as a GUID.
        """
        layouts = self.layouts(key)
        if key == UNNAMED_STRUCT:
            layouts.append(Guid(self, UNNAMED_STRUCT, "name"))
        return layouts

    def _map_layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return the readers to try for the map type `wire`: one per layout of keys and values.

        Before Unreal 5.4, the file does not name the values' struct. It is tried as tagged members,
        then as an FInstancedStruct, and last as an engine struct of each usual size, such as a
        vector's 24 bytes.
        """
        key_type, value_type = wire.children
        values = self.layouts(value_type)
        sized: list[TaggedCodec] = []
        if value_type == UNNAMED_STRUCT:
            instanced = self.layouts(struct_type("InstancedStruct"))
            values += [layout for layout in instanced if isinstance(layout, Instanced)]
            sized = [UnnamedStruct(self, size) for size in _NATIVE_SIZES]
        entries = [
            *product(values, self._key_layouts(key_type)),
            # Never with a guessed key: guessing at both sizes would fit almost anything.
            *product(sized, self.layouts(key_type)),
        ]
        return [SetOrMap(self, wire, key, value) for value, key in entries]
