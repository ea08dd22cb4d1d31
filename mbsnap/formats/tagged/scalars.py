"""The codecs of numbers, bools, strings and paths."""

import struct
import sys
from collections.abc import Callable, Sequence

from mbsnap.formats.tagged.codec import WHOLE_BYTE, Hole, TaggedCodec, TaggedSource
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
from mbsnap.values.wire import UNRECORDED, WireForm, WireType

_FLOAT_FORMS: dict[str, WireForm] = {"f": "float32", "d": "double"}
_SIGN_BIT = 0x80  # in the last byte of a string's count, where it means UTF-16


class NumberCodec(TaggedCodec):
    """The codec of an integer, a float, or a bool that takes a byte of its own."""

    def __init__(
        self, source: TaggedSource, code: str, wire: WireType = UNRECORDED, form: WireForm = "plain"
    ) -> None:
        """Take the number's `code` in Python's struct module, such as "i" for an int32."""
        super().__init__(source, wire, _FLOAT_FORMS.get(code, form))
        self.code = code
        self.packing = struct.Struct("<" + code)
        self.size = self.packing.size
        self.signature = sys.intern(f"{self.signature}{code}")  # a native's members record no type
        self.is_native = wire.name == "StructProperty"

    @property
    def bounds(self) -> tuple[int, int]:
        """Return the least and the greatest number that this integer type holds."""
        bits = 8 * self.packing.size
        is_signed = self.code.islower()
        least = -(1 << (bits - 1)) if is_signed else 0
        return least, least + (1 << bits) - 1

    def read(self, start: int, limit: int) -> Value:
        """Return the number at byte `start`, or raise TooShort if it would pass `limit`."""
        end = start + self.packing.size
        if end > limit:
            raise TooShort(self.packing.size, limit - start)
        return Scalar(self.packing.unpack_from(self.data, start)[0], self, start, end)

    def write(self, value: Value) -> bytes:
        """Return a number's little-endian bytes, or raise if this type cannot hold it."""
        return self.try_pack(self.packing.pack, self.expect(value, Scalar).value)

    def hole(self, value: Scalar) -> Hole:
        """Return all the number's bytes, as those that may differ between like records."""
        return Hole(value.start, value.end)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the numbers that follow one another in `packed`, each of `size` bytes."""
        return list(struct.unpack(f"<{len(packed) // size}{self.code}", packed))


class BoolInTag(TaggedCodec):
    """The codec of a bool member, which has no bytes of its own but is a byte or bit of its tag."""

    size = 1

    def __init__(self, source: TaggedSource, wire: WireType, bits: int) -> None:
        """Take the mask of the `bits` that hold the bool: a whole byte, or a 5.4+ tag's flag."""
        super().__init__(source, wire)
        self._bits = bits

    def read(self, start: int, limit: int) -> Value:
        """Return the bool in the byte at `start`, which lies inside a tag."""
        return Scalar((self.data[start] & self._bits) != 0, self, start, start + 1)

    def write(self, value: Value) -> bytes:
        """Return no bytes, since the bool is written as part of its tag."""
        return b""

    def rewritten_byte(self, at: int, value: Value) -> bytes:
        """Return the tag's byte at `at` with a new bool in it, and any other flags as they were."""
        other_flags = self.data[at] & ~self._bits
        if not self.expect_content(value, bool):
            return bytes([other_flags])
        return bytes([1 if self._bits == WHOLE_BYTE else other_flags | self._bits])

    def hole(self, value: Scalar) -> Hole:
        """Return the bool's own bits in its tag, as those that may differ between like records."""
        return Hole(value.start, value.end, self._bits)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the bool in each byte of `packed`, which has one byte of each record's tag."""
        bits = self._bits
        return [(byte & bits) != 0 for byte in packed]


class String(TaggedCodec):
    """The codec of an FString, which is also how names, enums and objects are written."""

    def __init__(
        self,
        source: TaggedSource,
        wire: WireType = UNRECORDED,
        form: WireForm = "string",
        pack: Callable[[str], bytes] = pack_string,
    ) -> None:
        """Take `pack`, which turns text into bytes in the usual spelling or in a particular one."""
        super().__init__(source, wire, form)
        self.pack = pack
        self._unusual: dict[bool, String] = {}  # the codecs of other spellings, by whether UTF-16

    def skip(self, start: int, limit: int) -> int:
        """Return where the string at `start` ends, or raise Misfit if there is no sound one."""
        cursor = Cursor(self.data, start, limit)
        cursor.string()
        return cursor.at

    def read(self, start: int, limit: int) -> Value:
        """Return the string at `start`.

        One with an unusual spelling, such as ASCII in UTF-16, gets a codec that writes it so again.
        """
        cursor = Cursor(self.data, start, limit)
        text = cursor.string()
        is_wide = self.data[start + 3] >= _SIGN_BIT
        is_usual = text.isascii() != is_wide if text else cursor.at == start + 4
        if is_usual:
            return Scalar(text, self, start, cursor.at)
        if is_wide not in self._unusual:
            pack = pack_wide if is_wide else pack_narrow
            self._unusual[is_wide] = String(self.source, self.type, self.form, pack)
        return Scalar(text, self._unusual[is_wide], start, cursor.at)

    def write(self, value: Value) -> bytes:
        """Return text as an FString, spelled as it was read or else in the usual way."""
        text = self.expect_content(value, str)
        if isinstance(value.codec, String):
            return value.codec.pack(text)
        is_null_object = text == "None" and self.type.name == "ObjectProperty"
        if is_null_object and self.source.dialect.new_tags:  # 5.4+ writes that as an empty string
            return pack_string("")
        return pack_string(text)

    def hole(self, value: Scalar) -> Hole | None:
        """Return an 8-bit string's characters, as the bytes that may differ between like records.

        An empty or UTF-16 string gives None, and so must be the same in all of them.
        """
        is_narrow = self.data[value.start + 3] < _SIGN_BIT
        return Hole(value.start + 4, value.end - 1) if is_narrow and value.value else None

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the 8-bit strings in `packed`, each of `size` bytes with count and terminator."""
        text = packed.decode("latin-1")
        return [text[start + 4 : start + size - 1] for start in range(0, len(text), size)]


class CountedString(TaggedCodec):
    """The codec of text that needs no terminator: a count of bytes, and then those bytes."""

    def __init__(
        self, source: TaggedSource, encoding: str, wire: WireType = UNRECORDED, ending: str = ""
    ) -> None:
        """Take the text's `encoding`, and the terminator to write as its `ending`, if any."""
        super().__init__(source, wire, "string")
        self._encoding = encoding
        self._ending = ending
        self._terminated = self if ending else CountedString(source, encoding, wire, ending="\0")

    def read(self, start: int, limit: int) -> Scalar:
        """Return the text at `start`, which is UTF-16 if its count is negative.

        Text that has a terminator after all gets a codec that writes one again.
        """
        cursor = self.cursor(start, limit)
        count = cursor.int32()
        size, encoding = (count, self._encoding) if count >= 0 else (-2 * count, "utf-16-le")
        try:
            text = cursor.take(size).decode(encoding, "surrogatepass")
        except UnicodeDecodeError:
            raise Misfit("this is not text") from None
        codec = self._terminated if text.endswith("\0") else self
        return Scalar(text.removesuffix("\0"), codec, start, cursor.at)

    def write(self, value: Value) -> bytes:
        """Return text as a count and bytes, with a terminator only if it was read with one."""
        ending = value.codec._ending if isinstance(value.codec, CountedString) else self._ending
        terminated = self.expect_content(value, str) + ending
        data = self.try_pack(lambda text: text.encode(self._encoding, "surrogatepass"), terminated)
        return INT32.pack(len(data)) + data


class SoftPath(TaggedCodec):
    """The codec of a soft reference, which shows as one text such as /Game/Map.Map:Actor.

    By the engine's version, that is written as one string, as two (the asset's path and the
    sub-path after the colon), or as three (the package, the asset and the sub-path).
    """

    def __init__(self, source: TaggedSource, wire: WireType, string_count: int) -> None:
        super().__init__(source, wire, "name")
        self._string_count = string_count
        self._sub_path = CountedString(source, "utf-8")
        self.is_native = wire.name == "StructProperty"

    def read(self, start: int, limit: int) -> Value:
        """Return the path at `start` as one text. If it fills its bytes, new paths follow it."""
        cursor = self.cursor(start, limit)
        path = cursor.string()
        if self._string_count == 3:
            asset = cursor.string()
            if asset not in ("None", ""):
                path += f".{asset}"
        end, has_bare_sub_path = cursor.at, False
        if self._string_count > 1:
            sub_path = self._sub_path.read(cursor.at, limit)
            end = sub_path.end
            if sub_path.value:
                path += f":{sub_path.value!s}"
                has_bare_sub_path = sub_path.codec is self._sub_path  # it had no terminator
        if end == limit:
            self.source.habits.soft_path_strings = self._string_count
            self.source.habits.bare_sub_paths |= has_bare_sub_path
        return Scalar(path, self, start, end)

    @property
    def is_usual(self) -> bool:
        """Return whether the stream writes its soft paths as this many strings."""
        return self._string_count == self.source.habits.soft_path_strings

    def write(self, value: Value) -> bytes:
        """Return a path such as /Game/Map.Map:Actor as this layout's one, two or three strings."""
        path = self.expect_content(value, str)
        if self._string_count == 1:
            return pack_string(path)
        if not path and value.codec is not self:
            path = "None"  # as the engine writes an empty one
        asset_path, _, sub_path = path.partition(":")
        if self._string_count == 2:
            return pack_string(asset_path) + pack_string(sub_path)
        package, _, asset = asset_path.partition(".")
        names = pack_string(package) + pack_string(asset or "None")
        if self.source.habits.bare_sub_paths:
            return names + self._sub_path.write(Scalar(sub_path))
        return names + pack_string(sub_path)


class Guid(TaggedCodec):
    """The codec of an FGuid, which shows as 32 hex digits."""

    size = 16
    is_native = True

    def read(self, start: int, limit: int) -> Value:
        """Return the GUID in the 16 bytes at `start`, as text."""
        return Scalar(self.cursor(start, limit).guid(), self, start, start + 16)

    def write(self, value: Value) -> bytes:
        """Return the 16 bytes of a GUID that is given as hex digits."""
        return self.try_pack(pack_guid, self.expect_content(value, str))

    def hole(self, value: Scalar) -> Hole:
        """Return all the GUID's bytes, as those that may differ between like records."""
        return Hole(value.start, value.end)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the GUIDs that follow one another in `packed`, each as text."""
        cursor = Cursor(packed, 0, len(packed))
        return [cursor.guid() for _ in range(0, len(packed), size)]


class Bytes(TaggedCodec):
    """The codec of a TArray<uint8>, which is read as one scalar and not as a list."""

    def read(self, start: int, limit: int) -> Value:
        """Return the content of the byte array at `start`, without its count."""
        end = start + 4 + self.read_count(start, limit, is_certain=True)
        return Scalar(self.data[start + 4 : end], self, start, end)

    def write(self, value: Value) -> bytes:
        """Return a byte array's count and content, from either bytes or a list of numbers."""
        if value.columns:
            items = (item for column in value.columns for item in column)
            data = self.try_pack(bytes, (self.expect_content(item, int) for item in items))
        else:
            data = self.expect_content(value, bytes)
        return INT32.pack(len(data)) + data


class UnnamedStruct(TaggedCodec):
    """The codec of a native struct in a legacy map, of which only a guessed size is known.

    Size alone cannot tell a vector from a rotator, so it stays raw until a schema names it.
    """

    def __init__(self, source: TaggedSource, size: int) -> None:
        super().__init__(source)
        self.size = size

    def skip(self, start: int, limit: int) -> int:
        """Return where the struct at `start` ends, or raise Misfit if it starts with a tag."""
        if starts_property_list(self.data, start):  # which a wrong count has cut into pieces
            raise Misfit("not a native struct")
        return super().skip(start, limit)

    def read(self, start: int, limit: int) -> Value:
        """Return the bytes of the struct at `start`, as a raw value."""
        end = self.skip(start, limit)
        return Raw("struct", self.data[start:end], self, start, end)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return False: bytes that miss a guessed size may be a sound struct of another size."""
        return False

    def write(self, value: Value) -> bytes:
        """Return the bytes of a raw value as they were read. No other value can be written."""
        return self.expect(value, Raw).data
