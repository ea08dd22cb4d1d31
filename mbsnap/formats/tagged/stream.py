"""One stream of tagged binary, and the codec of each type in it."""

from itertools import product

from mbsnap.formats.tagged import containers, natives, pairs
from mbsnap.formats.tagged.codec import Choice, Layout
from mbsnap.formats.tagged.header import Dialect, Habits
from mbsnap.formats.tagged.instanced import Instanced, InstancedContainer
from mbsnap.formats.tagged.localized import Text
from mbsnap.formats.tagged.net_id import PackedNetId, SavedNetId
from mbsnap.formats.tagged.properties import KnownTags, PropertyList
from mbsnap.formats.tagged.rows import FixedTemplate
from mbsnap.formats.tagged.scalars import (
    NUMBERS,
    BoolInTag,
    Bytes,
    CountedString,
    Guid,
    Number,
    SoftPath,
    String,
    UnnamedStruct,
)
from mbsnap.formats.tagged.tags import NATIVE, TRUE, Tag
from mbsnap.values.model import Codec, Source, Value
from mbsnap.values.templates import Sample, Template
from mbsnap.values.wire import CONTAINERS, FIXED_ARRAY, UNRECORDED, Form, WireType, struct_type

_NAMES = {f"{kind}Property" for kind in ("Name", "Object", "Class", "WeakObject", "Interface")}
_SOFT_PATHS = {"SoftObjectProperty", "SoftClassProperty", "SoftObjectPath", "SoftClassPath"}
_MULTICASTS = {f"Multicast{kind}DelegateProperty" for kind in ("", "Inline", "Sparse")}
_COUNTED = {"Utf8StrProperty": "utf-8", "AnsiStrProperty": "latin-1"}
_INSTANCED = "InstancedStruct", "InstancedStructContainer", "InstancedPropertyBag"
_UNNAMED = WireType("StructProperty")
_UNNAMED_SIZES = (24, 16, 12, 8, 4, 32)  # of the engine's usual native structs
_MOST_LAYOUTS = 64


class Stream(Source):
    dialect: Dialect
    format, rows_have_one_size = "tagged", True

    def __init__(
        self, data: bytes, dialect: Dialect, habits: Habits | None = None, nesting: int = 0
    ) -> None:
        super().__init__(data, dialect)
        self.nesting = nesting  # in so many byte arrays
        self.habits, self.is_save = habits or Habits(), habits is not None
        self.packages: dict[str, str] = {}  # of the types that its tags name
        self.member_name = ""  # of the one being written, which a legacy array repeats
        self.has_inner_tags = not dialect.new_tags
        self.has_second_body = False  # what follows its properties starts like more of them
        self.tags = KnownTags(self)
        self.root_codec = PropertyList(UNRECORDED, self)
        self._codecs: dict[WireType, Choice] = {}
        self._others: dict[tuple[Form, WireType], Codec] = {}

    def template(self, sample: Sample) -> Template | None:
        return FixedTemplate(sample) if sample.value.end > sample.value.start else None

    rewritten_pairs = staticmethod(pairs.rewritten_pairs)

    def type_paths(self) -> list[str]:
        return [f"{package}.{name}" for name, package in self.packages.items()]

    def read_as(self, wire: WireType, start: int, end: int) -> Value:
        return self.codec(wire).read(start, end)

    def codec(self, wire: WireType) -> Choice:
        if wire not in self._codecs:
            self._codecs[wire] = Choice(wire, self, self._layouts(wire)[:_MOST_LAYOUTS])
        return self._codecs[wire]

    def layouts(self, wire: WireType) -> list[Layout]:
        return list(self.codec(wire).layouts)

    def codec_of_tag(self, tag: Tag) -> Layout:
        if tag.is_skipped:
            skipped = Choice(tag.type, self, [])
            skipped.signature = skipped
            return skipped
        if tag.type.name == "BoolProperty":
            return BoolInTag(tag.type, self, TRUE if self.dialect.new_tags else 0xFF)
        return self.codec(tag.type)

    def fixed_array(self, element: WireType) -> Codec:
        return self.untyped("plain", WireType(FIXED_ARRAY, (element,)))

    def untyped(self, form: Form, wire: WireType = UNRECORDED) -> Codec:
        """For a value that is put together from others, and has no layout of its own."""
        return self._others.setdefault((form, wire), Codec(form, wire, self))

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
        if package := self.packages.get(wire.name) or self._package_of_family(wire.name):
            return WireType(wire.name, (WireType(package),))
        return WireType(wire.name, tuple(map(self.with_packages, wire.children)))

    def _package_of_family(self, name: str) -> str | None:
        if name in _INSTANCED and self.dialect.new_tags:
            named = (self.packages[one] for one in _INSTANCED if one in self.packages)
            return next(named, self.habits.instanced_package)
        *_, outermost = self.outward()
        family = next((one for one in outermost.families if name in one), ())
        known = {self.packages[one] for one in family if one in self.packages}
        return known.pop() if len(known) == 1 else None

    def _layouts(self, wire: WireType) -> list[Layout]:
        if wire.name in CONTAINERS:
            return self._containers(wire) if len(wire.children) == CONTAINERS[wire.name] else []
        if wire.name == "StructProperty":
            return [*self._structs(wire.struct_name, wire), PropertyList(wire, self)]
        return self._scalars(wire)

    def _scalars(self, wire: WireType) -> list[Layout]:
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

    def _soft_paths(self, wire: WireType) -> list[Layout]:
        order = dict.fromkeys([self.dialect.soft_path_strings, 3, 2, 1])
        return [SoftPath(self, wire, strings) for strings in order]

    def _structs(self, name: str, wire: WireType) -> list[Layout]:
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

    def _containers(self, wire: WireType) -> list[Layout]:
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
        arrays: list[Layout] = [containers.Array(wire, self, one) for one in self.layouts(item)]
        return (
            [Bytes("plain", wire, self), *arrays[1:]]
            if item == WireType("ByteProperty")
            else arrays
        )

    def _keys(self, key: WireType) -> list[Layout]:
        return self.layouts(key) + ([Guid("name", _UNNAMED, self)] if key == _UNNAMED else [])

    def _entries(self, wire: WireType) -> list[tuple[Layout, Layout]]:
        """Each layout of the values, with each of the keys."""
        key, value = wire.children
        if value != _UNNAMED:
            return [*product(self.layouts(value), self._keys(key))]
        values = self.layouts(value) + self.layouts(struct_type("InstancedStruct"))[:2]
        # Never with a guessed key: guessing at both sizes would fit almost anything.
        unnamed = [UnnamedStruct(self, size) for size in _UNNAMED_SIZES]
        return [*product(values, self._keys(key)), *product(unnamed, self.layouts(key))]
