"""What every codec of tagged binary does, and the choice between a type's possible layouts.

A tag does not always settle the layout: legacy maps do not name their structs, and a stream with
no header does not give its vector width. So each type has a list of layouts, the likeliest first,
and the one that uses up exactly the tag's size is taken.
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
from mbsnap.values.wire import FIXED_ARRAY, UNRECORDED, Form, WireType, label

T = TypeVar("T")
V = TypeVar("V", bound=Value)

# Each archive has its own way to write an object, and so any type that refers to one.
_is_reference = re.compile(
    r"(\w*(Object|Class|Delegate)|Interface|FieldPath)Property|Soft(Object|Class)Path"
).fullmatch


class Hole(NamedTuple):
    """The bytes of a scalar that can change while all else in its record stays as it is."""

    start: int
    end: int
    bits: int = 0xFF


class TaggedCodec(Codec):
    """One way in which a type is written. `read` and `skip` raise Misfit for any other."""

    source: "TaggedSource"
    is_native = False  # which a 5.4+ tag announces

    def skip(self, start: int, limit: int) -> int:
        """Where the value that starts here ends."""
        if self.size is None:
            return self.read(start, limit).end
        if start + self.size > limit:
            raise TooShort(self.size, limit - start)
        return start + self.size

    def write(self, value: Value) -> bytes:
        raise NotImplementedError

    def is_damage(self, start: int, limit: int) -> bool:
        """Whether bytes that fit no layout of this type must be damaged, or may be a game's own."""
        return not self.refers_to_object

    @property
    def refers_to_object(self) -> bool:
        return bool(_is_reference(self.type.struct_name or self.type.name))

    def split(self, start: int, limit: int, count: int) -> Column:
        """So many values, one after another."""
        if size := self.size:
            if (end := start + size * count) > limit:
                raise TooShort(size * count, limit - start)
            return Column(
                [self] * count, range(start, end, size), range(start + size, end + 1, size)
            )
        bounds, skip = [start], self.skip
        for _ in range(count):
            bounds.append(start := skip(start, limit))
        return Column([self] * count, bounds[:-1], bounds[1:])

    @property
    def is_usual(self) -> bool:
        """Whether the stream writes the type this way, as far as it has shown."""
        return True

    def hole(self, value: Scalar) -> Hole | None:
        return None

    def read_column(self, packed: bytes, size: int) -> Sequence[Plain]:
        """Scalars of one size that have a hole, one after another."""
        raise NotImplementedError

    def cursor(self, start: int, limit: int) -> Cursor:
        return Cursor(self.data, start, limit)

    def count(self, at: int, limit: int, certain: bool = False) -> int:
        """`certain` says that a count must stand here, so a wild one is damage and not a misfit."""
        if at + 4 > limit:
            raise TooShort(4, limit - at)
        count: int = INT32.unpack_from(self.data, at)[0]
        if 0 <= count <= limit - at - 4:
            return count
        cause = f"a count of {count % (1 << 32):,} is more than the remaining bytes can hold"
        raise self.source.error(at, f"{cause}; {DAMAGED}") if certain else Misfit(cause)

    def kind(self, value: Value | None, kind: type[V]) -> V:
        """The value to write, which must be of this kind."""
        if not isinstance(value, kind):
            raise self.cannot_write()
        return value

    def content(self, value: Value | None, kind: type[T]) -> T:
        if not isinstance(found := self.kind(value, Scalar).value, kind):
            raise self.cannot_write()
        return found

    def packed(self, pack: Callable[[T], bytes], found: T) -> bytes:
        try:
            return pack(found)
        except (struct.error, OverflowError, ValueError):
            raise self.cannot_write() from None

    def cannot_write(self) -> MbsnapError:
        return MbsnapError(f"cannot write this value as a binary {label(self.type)}")


class Choice(TaggedCodec):
    """A value whose size is known, in the first layout that fills it, or else raw."""

    def __init__(
        self, wire: WireType, stream: "TaggedSource", layouts: Sequence[TaggedCodec]
    ) -> None:
        super().__init__("plain", wire, stream)
        self.layouts = layouts
        self.is_native = bool(layouts) and self.usual.is_native
        self.guessed = any(layout.guessed for layout in layouts)

    def read(self, start: int, limit: int) -> Value:
        for layout in self.layouts:
            try:
                value = layout.read(start, limit)
            except TooShort as error:
                if self.type.name == "StrProperty":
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
        return any(layout.is_damage(start, limit) for layout in self.layouts)

    def write(self, value: Value) -> bytes:
        if isinstance(value, Raw) and value.codec is self:
            return value.data
        if not self.layouts:
            raise self.cannot_write()
        return next((one for one in self.layouts if one is value.codec), self.usual).write(value)

    @property
    def usual(self) -> TaggedCodec:
        """For a value that was not read from this stream."""
        return max(self.layouts, key=lambda layout: layout.is_usual)


class TaggedSource(TemplateSource):
    """What a codec needs of its stream: the versions, and a way to find other codecs."""

    dialect: Dialect
    format = "tagged"
    records_widths = records_types = rows_have_one_size = True
    has_second_body = False  # what follows its properties starts like more of them

    def __init__(self, data: bytes, dialect: Dialect, habits: Habits | None) -> None:
        """Only a save's header gives `habits`."""
        super().__init__(data, dialect)
        self.habits, self.is_save = habits or Habits(), habits is not None
        self.has_inner_tags = not dialect.new_tags
        self._assembled: dict[tuple[Form, WireType], Codec] = {}

    @abstractmethod
    def codec(self, wire: WireType) -> Choice: ...

    @abstractmethod
    def codec_of_tag(self, tag: Tag) -> TaggedCodec: ...

    def layouts(self, wire: WireType) -> list[TaggedCodec]:
        return list(self.codec(wire).layouts)

    def fixed_array(self, element: WireType) -> Codec:
        return self.assembled("plain", WireType(FIXED_ARRAY, (element,)))

    def assembled(self, form: Form, wire: WireType = UNRECORDED) -> Codec:
        """For a value that is put together from others, and has no layout of its own."""
        return self._assembled.setdefault((form, wire), Codec(form, wire, self))
