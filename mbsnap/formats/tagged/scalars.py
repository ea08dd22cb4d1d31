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
        """Set up a reader and writer for one type of number in the binary file `source`.

        `code` is its code in Python's struct module, such as "i" for an int32. `wire` is its type
        as the file records it, if it does, and `form` any special meaning, such as "ticks" for a
        date.
        """
        super().__init__(source, wire, _FLOAT_FORMS.get(code, form))
        self.code = code
        self.packing = struct.Struct("<" + code)
        self.size = self.packing.size
        # Equal bytes prove equal values only under one `signature`, so it must include the code.
        self.signature = sys.intern(f"{self.signature}{code}")
        # A struct that is just a number, such as a date, counts as a custom format to Unreal.
        self.is_native = wire.name == "StructProperty"

    @property
    def bounds(self) -> tuple[int, int]:
        """Return the least and greatest number of this integer type, to check an edit against."""
        bits = 8 * self.packing.size
        is_signed = self.code.islower()
        least = -(1 << (bits - 1)) if is_signed else 0
        return least, least + (1 << bits) - 1

    def read(self, start: int, limit: int) -> Value:
        """Return the number at byte `start` of the file, or raise TooShort if it passes `limit`."""
        end = start + self.packing.size
        if end > limit:
            raise TooShort(self.packing.size, limit - start)
        return Scalar(self.packing.unpack_from(self.data, start)[0], self, start, end)

    def write(self, value: Value) -> bytes:
        """Return a number's little-endian bytes for an edit, or raise if it does not fit."""
        return self.try_pack(self.packing.pack, self.expect(value, Scalar).value)

    def hole(self, value: Scalar) -> Hole:
        """Return the range of this number's bytes, which can change without moving anything else.

        Structs that differ only in such bytes are read in bulk, without parsing each.
        """
        return Hole(value.start, value.end)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the numbers that follow one another in `packed`, each of `size` bytes.

        They are one member's values, cut out of many structs of one layout to be decoded in one
        quick call.
        """
        return list(struct.unpack(f"<{len(packed) // size}{self.code}", packed))


class BoolInTag(TaggedCodec):
    """The codec of a bool member, which has no bytes of its own but is a byte or bit of its tag."""

    size = 1

    def __init__(self, source: TaggedSource, wire: WireType, bits: int) -> None:
        """Set up a reader for bool members of the file `source`, whose recorded type is `wire`.

        Unreal keeps a bool inside its tag, the member's header. `bits` masks it in its byte there:
        the whole byte, or one flag since Unreal 5.4.
        """
        super().__init__(source, wire)
        self._bits = bits

    def read(self, start: int, limit: int) -> Value:
        """Return the bool in the file's byte at `start`, which lies in its member's header, or tag.

        Unreal keeps a bool there, and not after it. It is always one byte, so `limit` is not
        needed.
        """
        return Scalar((self.data[start] & self._bits) != 0, self, start, start + 1)

    def write(self, value: Value) -> bytes:
        """Return no bytes for a bool member, since Unreal keeps its value in its header, or tag."""
        return b""

    def rewritten_byte(self, at: int, value: Value) -> bytes:
        """Return the byte to write at file offset `at`, for an edit that sets a bool to `value`.

        Unreal keeps a bool in its member's header, where it may share the byte with other flags.
        Those are kept.
        """
        other_flags = self.data[at] & ~self._bits
        if not self.expect_content(value, bool):
            return bytes([other_flags])
        return bytes([1 if self._bits == WHOLE_BYTE else other_flags | self._bits])

    def hole(self, value: Scalar) -> Hole:
        """Return the byte and bits of this bool, which can change without moving anything else.

        Structs that differ only in such places are read in bulk, without parsing each.
        """
        return Hole(value.start, value.end, self._bits)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the bool in each byte of `packed`, one member's byte from many structs.

        The bool is the `_bits` of its byte. This is far quicker than parsing each struct. `size`,
        the bytes per value, is always 1.
        """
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
        """Set up a reader and writer for FStrings in the file `source`, of recorded type `wire`.

        `form` says how they compare, such as "name" to ignore letter case. `pack` turns text into
        bytes: in the engine's usual encoding, or always 8-bit or UTF-16.
        """
        super().__init__(source, wire, form)
        self.pack = pack
        self._unusual: dict[bool, String] = {}  # the codecs of other spellings, by whether UTF-16

    def skip(self, start: int, limit: int) -> int:
        """Return where the FString at byte `start` ends, to find what follows it.

        Unless a sound one lies there before byte `limit`, raise Misfit, which tells the caller that
        the bytes are of some other type.
        """
        cursor = Cursor(self.data, start, limit)
        cursor.string()
        return cursor.at

    def read(self, start: int, limit: int) -> Value:
        """Return the FString at byte `start` of the file, which must end by byte `limit`.

        One with an unusual encoding, such as ASCII in UTF-16, gets a codec that writes it so again,
        so that an edit around it does not change its bytes.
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
        """Return the bytes that an edit writes for text as an FString.

        Text from the file keeps its encoding, 8-bit or UTF-16, and new text gets the engine's usual
        one.
        """
        text = self.expect_content(value, str)
        if isinstance(value.codec, String):
            return value.codec.pack(text)
        is_null_object = text == "None" and self.type.name == "ObjectProperty"
        if is_null_object and self.source.dialect.new_tags:  # 5.4+ writes that as an empty string
            return pack_string("")
        return pack_string(text)

    def hole(self, value: Scalar) -> Hole | None:
        """Return the range of this string's characters, which can change without moving anything.

        Structs that differ only in such bytes are read in bulk, without parsing each. An empty or
        UTF-16 string gives None, and so must be the same in all of them.
        """
        is_narrow = self.data[value.start + 3] < _SIGN_BIT
        return Hole(value.start + 4, value.end - 1) if is_narrow and value.value else None

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the 8-bit strings in `packed`, each of `size` bytes with count and terminator.

        They are one member's values, cut out of many structs of one layout to be decoded in one
        quick call.
        """
        text = packed.decode("latin-1")
        return [text[start + 4 : start + size - 1] for start in range(0, len(text), size)]


class CountedString(TaggedCodec):
    """The codec of text that needs no terminator: a count of bytes, and then those bytes."""

    def __init__(
        self, source: TaggedSource, encoding: str, wire: WireType = UNRECORDED, ending: str = ""
    ) -> None:
        """Set up a reader and writer for text in the file `source` that is a count and then bytes.

        Unreal's UTF-8 and ANSI strings are so. `encoding` is Python's name for theirs, and `wire`
        their recorded type, if any. `ending` is a terminator to write, or "" for none.
        """
        super().__init__(source, wire, "string")
        self._encoding = encoding
        self._ending = ending
        self._terminated = self if ending else CountedString(source, encoding, wire, ending="\0")

    def read(self, start: int, limit: int) -> Scalar:
        """Return the text at byte `start`, a count and then bytes, which must end by byte `limit`.

        A negative count means UTF-16. Text that has a terminator, though it needs none, gets a
        codec with which an edit writes one again.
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
        """Return the bytes that an edit writes for a UTF-8 or ANSI string: a count, then the text.

        It gets a terminator only if it was read with one.
        """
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
        """Set up a reader and writer for soft references to assets in the file `source`.

        `wire` is their recorded type. `string_count` is how many strings make one path, from 1 to 3
        by the engine's version.
        """
        super().__init__(source, wire, "name")
        self._string_count = string_count
        self._sub_path = CountedString(source, "utf-8")
        # As a struct, it counts as a custom format to Unreal, which a member's header announces.
        self.is_native = wire.name == "StructProperty"

    def read(self, start: int, limit: int) -> Value:
        """Return the soft reference at byte `start` as one text, such as /Game/Map.Map:Actor.

        Engine versions write it as one, two or three strings, and this reader assumes
        `_string_count` of them. If they end exactly at byte `limit`, the assumption was right for
        this file. That is noted, so that edits write new paths the same way.
        """
        cursor = self.cursor(start, limit)
        path = cursor.string()
        # Three strings are the package, the asset and the sub-path. Two have the first two joined.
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
        """Return whether the file splits a soft reference into as many strings as this reader does.

        That is one to three by the engine's version, and an edit must write new ones alike.
        """
        return self._string_count == self.source.habits.soft_path_strings

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a soft reference such as /Game/Map.Map:Actor.

        It is split into one, two or three strings, as the engine version that this writer is for
        does.
        """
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
        # Newer engines write the part after the colon as UTF-8, without a terminator.
        if self.source.habits.bare_sub_paths:
            return names + self._sub_path.write(Scalar(sub_path))
        return names + pack_string(sub_path)


class Guid(TaggedCodec):
    """The codec of an FGuid, which shows as 32 hex digits."""

    size = 16
    is_native = True

    def read(self, start: int, limit: int) -> Value:
        """Return the FGuid in the 16 bytes at `start` as 32 hex digits, or raise past `limit`."""
        return Scalar(self.cursor(start, limit).guid(), self, start, start + 16)

    def write(self, value: Value) -> bytes:
        """Return the 16 bytes that an edit writes for an FGuid which is given as hex digits."""
        return self.try_pack(pack_guid, self.expect_content(value, str))

    def hole(self, value: Scalar) -> Hole:
        """Return the range of this GUID's bytes, which can change without moving anything else.

        Structs that differ only in such bytes are read in bulk, without parsing each.
        """
        return Hole(value.start, value.end)

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the GUIDs that follow one another in `packed`, `size` bytes each, as hex digits.

        They are one member's values, cut out of many structs of one layout to be decoded without
        parsing each struct.
        """
        cursor = Cursor(packed, 0, len(packed))
        return [cursor.guid() for _ in range(0, len(packed), size)]


class Bytes(TaggedCodec):
    """The codec of a TArray<uint8>, which is read as one scalar and not as a list."""

    def read(self, start: int, limit: int) -> Value:
        """Return the content of the TArray<uint8> at byte `start`, which must end by byte `limit`.

        It comes as one run of bytes, which costs far less than a list of numbers.
        """
        end = start + 4 + self.read_count(start, limit, is_certain=True)
        return Scalar(self.data[start + 4 : end], self, start, end)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a TArray<uint8>: a count and then its content.

        The value may be a list of numbers or one run of bytes. Raise if it is neither.
        """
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
        """Set up a reader for a map's structs in the file `source`, guessed to have `size` bytes.

        Before Unreal 5.4, a map does not name its structs, so several sizes are tried.
        """
        super().__init__(source)
        self.size = size

    def skip(self, start: int, limit: int) -> int:
        """Return where the struct at byte `start` of a map ends, going by a guessed size.

        Before Unreal 5.4, a map does not name its structs' type, so several sizes are tried, as for
        a vector. Raise Misfit if this guess must be wrong: the struct would pass byte `limit`, or
        starts with a member's name and type, which a struct of fixed size does not have.
        """
        if starts_property_list(self.data, start):  # which a wrong count has cut into pieces
            raise Misfit("not a native struct")
        return super().skip(start, limit)

    def read(self, start: int, limit: int) -> Value:
        """Return the struct at byte `start` of a map as undecoded bytes. It must end by `limit`.

        The file does not name its type, and its size alone cannot tell a vector from a rotator.
        """
        end = self.skip(start, limit)
        return Raw("struct", self.data[start:end], self, start, end)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return False: a map's struct that did not decode is never counted as damage.

        Its size was only guessed, so it may be a sound struct of another size. Its byte range,
        `start` to `limit`, therefore need not be looked at.
        """
        return False

    def write(self, value: Value) -> bytes:
        """Return the bytes of a map's undecoded struct as they were read, for an edit of the map.

        Its type is not known, so any other value raises an error.
        """
        return self.expect(value, Raw).data
