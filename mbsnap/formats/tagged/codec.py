"""What every codec of tagged binary does, and the choice between a type's possible layouts.

A tag does not always settle the layout: legacy maps do not name their structs, and a stream with
no header does not give its vector width. So each type has a list of layouts, the likeliest first,
and the one that uses up exactly the tag's size is taken.

Throughout this package, `start` is a value's first byte, and `limit` is where it must end at the
latest. A `wire` is a type as the file records it.
"""

import re
import struct
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.cursor import DAMAGED, INT32, Cursor, Misfit, TooShort
from mbsnap.formats.tagged.header import Dialect, Habits
from mbsnap.formats.tagged.tags import Tag
from mbsnap.values.model import Codec, Column, Plain, Raw, Scalar, Value
from mbsnap.values.templates import TemplateSource
from mbsnap.values.wire import FIXED_ARRAY, UNRECORDED, WireForm, WireType, label

T = TypeVar("T")
V = TypeVar("V", bound=Value)

WHOLE_BYTE = 0xFF  # as a mask of bits

_OBJECT_REFERENCE = re.compile(
    r"(\w*(Object|Class|Delegate)|Interface|FieldPath)Property|Soft(Object|Class)Path"
)


class Hole(NamedTuple):
    """The bytes of a scalar that can change while all else in its record stays as it is."""

    start: int
    end: int
    bits: int = WHOLE_BYTE  # of each of those bytes


class TaggedCodec(Codec):
    """One way in which a type is written. `read` and `skip` raise Misfit for any other."""

    source: "TaggedSource"
    is_native = False  # the engine serialises it by hand, which a 5.4+ tag announces with a flag

    def __init__(
        self, source: "TaggedSource", wire: WireType = UNRECORDED, form: WireForm = "plain"
    ) -> None:
        super().__init__(form, wire, source)

    def skip(self, start: int, limit: int) -> int:
        """Return where the value at `start` ends, or raise Misfit if that is past `limit`."""
        if self.size is None:
            return self.read(start, limit).end
        if start + self.size > limit:
            raise TooShort(self.size, limit - start)
        return start + self.size

    def split(self, start: int, limit: int, count: int) -> Column:
        """Return `count` values that follow one another from `start`, located but not yet read."""
        if size := self.size:
            end = start + size * count
            if end > limit:
                raise TooShort(size * count, limit - start)
            starts, ends = range(start, end, size), range(start + size, end + 1, size)
            return Column([self] * count, starts, ends)
        skip = self.skip
        bounds = [start]
        for _ in range(count):
            start = skip(start, limit)
            bounds.append(start)
        return Column([self] * count, bounds[:-1], bounds[1:])

    def write(self, value: Value) -> bytes:
        """Return the value's bytes in this layout, without a tag, or raise if it does not fit."""
        raise NotImplementedError

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether these bytes, which fit no layout of the type, must be damaged.

        False means that they may be sound, and written in a way of the game's own.
        """
        return not self.refers_to_object

    @property
    def refers_to_object(self) -> bool:
        """Return whether the type refers to a UObject, which each archive writes in its own way."""
        return bool(_OBJECT_REFERENCE.fullmatch(self.type.struct_name or self.type.name))

    @property
    def is_usual(self) -> bool:
        """Return whether the stream writes the type in this layout, as far as it has shown."""
        return True

    def hole(self, value: Scalar) -> Hole | None:
        """Return the bytes of this scalar that may differ in records that are otherwise alike.

        With None, a record is alike only if it has this very value.
        """
        return None

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Return the values of scalars that have a hole, from `size` bytes of `packed` each."""
        raise NotImplementedError

    def cursor(self, start: int, limit: int) -> Cursor:
        """Return a cursor at `start` in the stream's data, which will not read past `limit`."""
        return Cursor(self.data, start, limit)

    def read_count(self, at: int, limit: int, *, is_certain: bool) -> int:
        """Return the count of items at byte `at`, or raise if so many cannot fit before `limit`.

        If it `is_certain` that a count stands here, a wild one is damage to the file. Otherwise it
        is a Misfit, and another layout may be tried.
        """
        if at + 4 > limit:
            raise TooShort(4, limit - at)
        count: int = INT32.unpack_from(self.data, at)[0]
        if 0 <= count <= limit - at - 4:
            return count
        cause = f"a count of {count % (1 << 32):,} is more than the remaining bytes can hold"
        raise self.source.error(at, f"{cause}; {DAMAGED}") if is_certain else Misfit(cause)

    def expect(self, value: Value | None, kind: type[V]) -> V:
        """Return a value that is to be written, or raise unless it is a `kind`, such as List."""
        if not isinstance(value, kind):
            raise self.cannot_write()
        return value

    def expect_content(self, value: Value | None, kind: type[T]) -> T:
        """Return what a scalar to be written holds, or raise unless that is a `kind`, like str."""
        content = self.expect(value, Scalar).value
        if not isinstance(content, kind):
            raise self.cannot_write()
        return content

    def try_pack(self, pack: Callable[[T], bytes], content: T) -> bytes:
        """Return `pack(content)`, or raise an error for the user if the content is out of range."""
        try:
            return pack(content)
        except (struct.error, OverflowError, ValueError):
            raise self.cannot_write() from None

    def cannot_write(self) -> MbsnapError:
        """Return the error for a value that does not fit this codec's type."""
        return MbsnapError(f"cannot write this value as a binary {label(self.type)}")


class Choice(TaggedCodec):
    """The codec of a value whose size is known: the first of its type's layouts that fills it."""

    def __init__(
        self, source: "TaggedSource", wire: WireType, layouts: Sequence[TaggedCodec]
    ) -> None:
        super().__init__(source, wire)
        self.layouts = layouts  # the likeliest first; a type that is not known has none
        self.is_native = bool(layouts) and self.usual.is_native
        self.guessed = any(layout.guessed for layout in layouts)

    def read(self, start: int, limit: int) -> Value:
        """Return the value in the first layout that ends exactly at `limit`, or else as raw."""
        for layout in self.layouts:
            try:
                value = layout.read(start, limit)
            except TooShort as error:
                if self.type.name == "StrProperty":  # which has no other layout to try
                    raise self.source.error(start, f"in a string, {error}; {DAMAGED}") from None
            except Misfit:
                continue
            else:
                if value.end == limit:
                    return value
        raw = Raw(label(self.type), self.data[start:limit], self, start, limit)
        raw.is_damaged = self.is_damage(start, limit)
        self.source.may_be_damaged |= raw.is_damaged
        return raw

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether any of the layouts takes these bytes, which fit none, for damage."""
        return any(layout.is_damage(start, limit) for layout in self.layouts)

    def write(self, value: Value) -> bytes:
        """Return the value's bytes in the layout that it was read with, or else the usual one."""
        if isinstance(value, Raw) and value.codec is self:
            return value.data
        if not self.layouts:
            raise self.cannot_write()
        own_layout = next((layout for layout in self.layouts if layout is value.codec), None)
        return (own_layout or self.usual).write(value)

    @property
    def usual(self) -> TaggedCodec:
        """Return the layout for a new value: the first that the stream uses, or else the first."""
        return next((layout for layout in self.layouts if layout.is_usual), self.layouts[0])


class TaggedSource(TemplateSource):
    """What a codec needs of its stream: the versions, and a way to find other codecs."""

    dialect: Dialect
    format = "tagged"
    records_widths = True
    records_types = True
    rows_have_one_size = True
    has_second_body = False  # what follows its properties starts like more of them

    def __init__(self, data: bytes, dialect: Dialect, habits: Habits | None) -> None:
        """Hold a stream's bytes. `habits` come from a save's header, and are None for a dump."""
        super().__init__(data, dialect)
        self.habits = habits or Habits()
        self.is_save = habits is not None
        self.has_inner_tags = not dialect.new_tags
        self._assembled: dict[tuple[WireForm, WireType], Codec] = {}

    @abstractmethod
    def codec(self, wire: WireType) -> Choice:
        """Return the stream's one codec for a type, which chooses among the type's layouts."""

    @abstractmethod
    def codec_of_tag(self, tag: Tag) -> TaggedCodec:
        """Return the codec for the value of a member that has this tag."""

    def layouts(self, wire: WireType) -> list[TaggedCodec]:
        """Return a codec for each way in which this type may be written, the likeliest first."""
        return list(self.codec(wire).layouts)

    def fixed_array(self, element: WireType) -> Codec:
        """Return the codec for a C array of this type, which is gathered from a tag per element."""
        return self.assembled("plain", WireType(FIXED_ARRAY, (element,)))

    def assembled(self, form: WireForm, wire: WireType = UNRECORDED) -> Codec:
        """Return the codec for a value that is put together from others, and so has no layout.

        The same arguments give the same object, so that such values fall into one batch.
        """
        return self._assembled.setdefault((form, wire), Codec(form, wire, self))
