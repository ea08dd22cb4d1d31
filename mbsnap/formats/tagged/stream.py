"""One stream of tagged binary, and the codec of each type in it."""

from itertools import product

from mbsnap.formats.tagged import containers, natives, pairs
from mbsnap.formats.tagged.codec import Choice, TaggedCodec
from mbsnap.formats.tagged.header import Dialect, Habits
from mbsnap.formats.tagged.instanced import Instanced, InstancedContainer
from mbsnap.formats.tagged.known_tags import TagSource
from mbsnap.formats.tagged.localized import Text
from mbsnap.formats.tagged.net_id import PackedNetId, SavedNetId
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.rows import FixedTemplate
from mbsnap.formats.tagged.scalars import (
    BoolInTag,
    Bytes,
    CountedString,
    Guid,
    Number,
    SoftPath,
    String,
    UnnamedStruct,
)
from mbsnap.formats.tagged.tags import TRUE, Tag
from mbsnap.values.templates import Sample, Template
from mbsnap.values.wire import (
    CONTAINERS,
    NUMBERS,
    UNRECORDED,
    WireType,
    struct_type,
)

_NAMES = {f"{kind}Property" for kind in ("Name", "Object", "Class", "WeakObject", "Interface")}
_SOFT_PATHS = {"SoftObjectProperty", "SoftClassProperty", "SoftObjectPath", "SoftClassPath"}
_MULTICASTS = {f"Multicast{kind}DelegateProperty" for kind in ("", "Inline", "Sparse")}
_COUNTED = {"Utf8StrProperty": "utf-8", "AnsiStrProperty": "latin-1"}
_UNNAMED = WireType("StructProperty")
_UNNAMED_SIZES = (24, 16, 12, 8, 4, 32)  # of the engine's usual native structs
_MOST_LAYOUTS = 64


class Stream(TagSource):
    def __init__(
        self, data: bytes, dialect: Dialect, habits: Habits | None = None, nesting: int = 0
    ) -> None:
        super().__init__(data, dialect, habits)
        self.nesting = nesting  # in so many byte arrays
        self._codecs: dict[WireType, Choice] = {}

    def template(self, sample: Sample) -> Template | None:
        return FixedTemplate(sample) if sample.value.end > sample.value.start else None

    rewritten_pairs = staticmethod(pairs.rewritten_pairs)

    def codec(self, wire: WireType) -> Choice:
        if wire not in self._codecs:
            self._codecs[wire] = Choice(wire, self, self._layouts(wire)[:_MOST_LAYOUTS])
        return self._codecs[wire]

    def codec_of_tag(self, tag: Tag) -> TaggedCodec:
        if tag.is_skipped:
            skipped = Choice(tag.type, self, [])
            skipped.signature = skipped
            return skipped
        if tag.type.name == "BoolProperty":
            return BoolInTag(tag.type, self, TRUE if self.dialect.new_tags else 0xFF)
        return self.codec(tag.type)

    def _layouts(self, wire: WireType) -> list[TaggedCodec]:
        if wire.name in CONTAINERS:
            return self._containers(wire) if len(wire.children) == CONTAINERS[wire.name] else []
        if wire.name == "StructProperty":
            return [*self._structs(wire.struct_name, wire), PropertyList(wire, self)]
        return self._scalars(wire)

    def _scalars(self, wire: WireType) -> list[TaggedCodec]:
        kind = wire.name
        if kind == "EnumProperty" or (kind == "ByteProperty" and wire.children):
            return [String(self, "enum", wire)]
        if kind == "ByteProperty":  # a legacy container does not say whether it has an enum
            return [Number("B", self, wire), String(self, "enum", wire)]
        if kind in NUMBERS:
            return [Number(NUMBERS[kind], self, wire)]
        if kind in _NAMES or kind == "StrProperty":
            return [String(self, "name" if kind in _NAMES else "string", wire)]
        if kind in _COUNTED:
            return [CountedString(self, _COUNTED[kind], wire)]
        if kind in _SOFT_PATHS:
            return self._soft_paths(wire)
        if kind == "TextProperty":
            return [Text(wire, self)]
        name = String(self, "name")
        if kind == "FieldPathProperty":
            members = {"Path": containers.Array(UNRECORDED, self, name, False), "Owner": name}
            return [natives.Fields(self, members, wire)]
        delegate = {"Object": name, "Function": name}
        if kind in _MULTICASTS:
            return [containers.Array(wire, self, natives.Fields(self, delegate), False)]
        return [natives.Fields(self, delegate, wire)] if kind == "DelegateProperty" else []

    def _soft_paths(self, wire: WireType) -> list[TaggedCodec]:
        order = dict.fromkeys([self.dialect.soft_path_strings, 3, 2, 1])
        return [SoftPath(self, wire, strings) for strings in order]

    def _structs(self, name: str, wire: WireType) -> list[TaggedCodec]:
        """What to try before a property list, to which any native serialiser may fall back."""
        if name in natives.NATIVES:
            reals = self.dialect.reals if natives.has_reals(name) else "d"
            return [natives.Native(name, real, self) for real in reals]
        if name in _SOFT_PATHS:
            return self._soft_paths(wire)
        match name:
            case "InstancedStruct":
                return [Instanced(wire, self, versioned) for versioned in (False, True)]
            case "InstancedStructContainer":
                return [InstancedContainer(wire, self, Instanced(UNRECORDED, self, False))]
            case "DateTime" | "Timespan":
                return [Number("q", self, wire, "ticks")]
            case "Guid":
                return [Guid("name", wire, self)]
            case "UniqueNetIdRepl":
                return [SavedNetId("net-id", wire, self), PackedNetId("net-id", wire, self)]
            case "GameplayTagContainer":
                return [containers.Array(wire, self, String(self, "name"), False)]
        return []

    def _containers(self, wire: WireType) -> list[TaggedCodec]:
        item = wire.children[0]
        if wire.name == "OptionalProperty":
            optional = containers.Optional if self.dialect.new_tags else containers.LegacyOptional
            return [optional(wire, self)]
        if wire.name == "SetProperty":
            return [containers.Keyed(wire, self, key, None) for key in self._keys(item)]
        if wire.name == "MapProperty":
            return [containers.Keyed(wire, self, key, value) for value, key in self._entries(wire)]
        if item.name == "StructProperty" and self.dialect.inner_tags:
            return [containers.LegacyStructArray(wire, self)]
        arrays: list[TaggedCodec] = [
            containers.Array(wire, self, one) for one in self.layouts(item)
        ]
        return (
            [Bytes("plain", wire, self), *arrays[1:]]
            if item == WireType("ByteProperty")
            else arrays
        )

    def _keys(self, key: WireType) -> list[TaggedCodec]:
        return self.layouts(key) + ([Guid("name", _UNNAMED, self)] if key == _UNNAMED else [])

    def _entries(self, wire: WireType) -> list[tuple[TaggedCodec, TaggedCodec]]:
        """Each layout of the values, with each of the keys."""
        key, value = wire.children
        if value != _UNNAMED:
            return [*product(self.layouts(value), self._keys(key))]
        values = self.layouts(value) + self.layouts(struct_type("InstancedStruct"))[:2]
        # Never with a guessed key: guessing at both sizes would fit almost anything.
        unnamed = [UnnamedStruct(self, size) for size in _UNNAMED_SIZES]
        return [*product(values, self._keys(key)), *product(unnamed, self.layouts(key))]
