"""The codecs of numbers, bools, strings and paths."""

import struct
import sys
from collections.abc import Callable, Sequence

from mbsnap.formats.tagged.codec import Hole, TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import (
    INT32,
    Cursor,
    Misfit,
    TooShort,
    pack_guid,
    pack_narrow,
    pack_string,
    pack_wide,
)
from mbsnap.formats.tagged.header import starts_property_list
from mbsnap.values.model import Plain, Raw, Scalar, Value
from mbsnap.values.wire import UNRECORDED, Form, WireType

_FORMS: dict[str, Form] = {"f": "float32", "d": "double"}


class Number(TaggedCodec):
    def __init__(
        self, code: str, stream: TaggedSource, wire: WireType = UNRECORDED, form: Form = "plain"
    ) -> None:
        super().__init__(_FORMS.get(code, form), wire, stream)
        self.code, self.layout = code, struct.Struct("<" + code)
        self.size = self.layout.size
        self.signature = sys.intern(f"{self.signature}{code}")  # a native's members record no type
        self.is_native = wire.name == "StructProperty"

    @property
    def bounds(self) -> tuple[int, int]:
        """Of an integer."""
        bits = 8 * self.layout.size
        least = -(1 << bits - 1) if self.code.islower() else 0
        return least, least + (1 << bits) - 1

    def read(self, start: int, limit: int) -> Value:
        if (end := start + self.layout.size) > limit:
            raise TooShort(self.layout.size, limit - start)
        return Scalar(self.layout.unpack_from(self.data, start)[0], self, start, end)

    def write(self, value: Value) -> bytes:
        return self.packed(self.layout.pack, self.kind(value, Scalar).value)

    def hole(self, value: Scalar) -> Hole:
        return Hole(value.start, value.end)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        return list(struct.unpack(f"<{len(packed) // size}{self.code}", packed))


class BoolInTag(TaggedCodec):
    """A bool member has no value of its own: it is a byte, or a bit, of its tag."""

    size = 1

    def __init__(self, wire: WireType, stream: TaggedSource, bits: int) -> None:
        super().__init__("plain", wire, stream)
        self.bits = bits

    def read(self, start: int, limit: int) -> Value:
        return Scalar(self.data[start] & self.bits != 0, self, start, start + 1)

    def write(self, value: Value) -> bytes:
        return b""

    def hole(self, value: Scalar) -> Hole:
        return Hole(value.start, value.end, self.bits)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        bits = self.bits
        return [byte & bits != 0 for byte in packed]


class String(TaggedCodec):
    """An FString. One that is spelled unusually is given a codec that spells it so again."""

    def __init__(
        self,
        stream: TaggedSource,
        form: Form = "string",
        wire: WireType = UNRECORDED,
        pack: Callable[[str], bytes] = pack_string,
    ) -> None:
        super().__init__(form, wire, stream)
        self.pack = pack
        self.unusual: dict[bool, String] = {}

    def skip(self, start: int, limit: int) -> int:
        (cursor := Cursor(self.data, start, limit)).string()
        return cursor.at

    def read(self, start: int, limit: int) -> Value:
        text = (cursor := Cursor(self.data, start, limit)).string()
        is_wide = self.data[start + 3] > 0x7F
        if cursor.at == start + 4 or (text and text.isascii() != is_wide):
            return Scalar(text, self, start, cursor.at)
        if is_wide not in self.unusual:
            pack = pack_wide if is_wide else pack_narrow
            self.unusual[is_wide] = String(self.source, self.form, self.type, pack)
        return Scalar(text, self.unusual[is_wide], start, cursor.at)

    def write(self, value: Value) -> bytes:
        text = self.content(value, str)
        if isinstance(value.codec, String):
            return value.codec.pack(text)
        is_null = text == "None" and self.type.name == "ObjectProperty"
        return pack_string("" if is_null and self.source.dialect.new_tags else text)

    def hole(self, value: Scalar) -> Hole | None:
        is_narrow = self.data[value.start + 3] < 0x80
        return Hole(value.start + 4, value.end - 1) if is_narrow and value.value else None

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        text = packed.decode("latin-1")
        return [text[at + 4 : at + size - 1] for at in range(0, len(text), size)]


class CountedString(TaggedCodec):
    """A byte count and the bytes, which may end in a terminator; or, below zero, UTF-16."""

    def __init__(
        self, stream: TaggedSource, encoding: str, wire: WireType = UNRECORDED, ending: str = ""
    ) -> None:
        super().__init__("string", wire, stream)
        self.encoding, self.ending = encoding, ending
        self.terminated = self if ending else CountedString(stream, encoding, wire, "\0")

    def read(self, start: int, limit: int) -> Scalar:
        count = (cursor := self.cursor(start, limit)).int32()
        data = cursor.take(count if count >= 0 else -2 * count)
        try:
            text = data.decode(self.encoding if count >= 0 else "utf-16-le", "surrogatepass")
        except UnicodeDecodeError:
            raise Misfit("this is not text") from None
        codec = self.terminated if text.endswith("\0") else self
        return Scalar(text.removesuffix("\0"), codec, start, cursor.at)

    def write(self, value: Value) -> bytes:
        codec = value.codec if isinstance(value.codec, CountedString) else self
        text = self.content(value, str) + codec.ending
        data = self.packed(lambda found: found.encode(self.encoding, "surrogatepass"), text)
        return INT32.pack(len(data)) + data


class SoftPath(TaggedCodec):
    """One, two or three strings, as /Game/Map.Map:Actor."""

    def __init__(self, stream: TaggedSource, wire: WireType, strings: int) -> None:
        super().__init__("name", wire, stream)
        self.strings, self.sub_path = strings, CountedString(stream, "utf-8")
        self.is_native = wire.name == "StructProperty"

    def read(self, start: int, limit: int) -> Value:
        cursor = self.cursor(start, limit)
        path, asset = cursor.string(), cursor.string() if self.strings == 3 else ""
        if asset not in ("None", ""):
            path += f".{asset}"
        sub = self.sub_path.read(cursor.at, limit) if self.strings > 1 else None
        if (end := sub.end if sub else cursor.at) == limit:
            self.source.habits.soft_path_strings = self.strings
            self.source.habits.bare_sub_paths |= bool(
                sub and sub.value and sub.codec is self.sub_path
            )
        return Scalar(f"{path}:{sub.value!s}" if sub and sub.value else path, self, start, end)

    @property
    def is_usual(self) -> bool:
        return self.strings == self.source.habits.soft_path_strings

    def write(self, value: Value) -> bytes:
        path = self.content(value, str)
        if self.strings == 1:
            return pack_string(path)
        top, _, sub = (path if value.codec is self else path or "None").partition(":")
        if self.strings == 2:
            return pack_string(top) + pack_string(sub)
        package, _, asset = top.partition(".")
        is_bare = self.source.habits.bare_sub_paths
        ending = self.sub_path.write(Scalar(sub)) if is_bare else pack_string(sub)
        return pack_string(package) + pack_string(asset or "None") + ending


class Guid(TaggedCodec):
    size, is_native = 16, True

    def read(self, start: int, limit: int) -> Value:
        return Scalar(self.cursor(start, limit).guid(), self, start, start + 16)

    def write(self, value: Value) -> bytes:
        return self.packed(pack_guid, self.content(value, str))

    def hole(self, value: Scalar) -> Hole:
        return Hole(value.start, value.end)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        cursor = Cursor(packed, 0, len(packed))
        return [cursor.guid() for _ in range(0, len(packed), size)]


class Bytes(TaggedCodec):
    """A TArray<uint8>."""

    def read(self, start: int, limit: int) -> Value:
        end = start + 4 + self.count(start, limit, certain=True)
        return Scalar(self.data[start + 4 : end], self, start, end)

    def write(self, value: Value) -> bytes:
        items = (self.content(item, int) for column in value.columns for item in column)
        data = self.packed(bytes, items) if value.columns else self.content(value, bytes)
        return INT32.pack(len(data)) + data


class UnnamedStruct(TaggedCodec):
    """Size alone cannot tell a vector from a rotator, so it stays raw; a schema can tell."""

    def __init__(self, stream: TaggedSource, size: int) -> None:
        super().__init__(source=stream)
        self.size = size

    def skip(self, start: int, limit: int) -> int:
        if starts_property_list(self.data, start):  # which a wrong count has cut into pieces
            raise Misfit("not a native struct")
        return super().skip(start, limit)

    def read(self, start: int, limit: int) -> Value:
        end = self.skip(start, limit)
        return Raw("struct", self.data[start:end], self, start, end)

    def is_damage(self, start: int, limit: int) -> bool:
        return False

    def write(self, value: Value) -> bytes:
        return self.kind(value, Raw).data
