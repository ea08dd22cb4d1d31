"""The codecs of arrays, sets, maps and optionals."""

from dataclasses import replace

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.codec import Choice, TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit
from mbsnap.formats.tagged.known_tags import KnownTag, TagSource
from mbsnap.formats.tagged.properties import PropertyList, size_of
from mbsnap.formats.tagged.scalars import Number
from mbsnap.formats.tagged.tags import Tag, write_tag
from mbsnap.values.batches import MIN_ROWS, are_uniform
from mbsnap.values.model import (
    MAX_RECORDS,
    TOO_MANY,
    Column,
    List,
    Map,
    Raw,
    Scalar,
    Struct,
    Value,
    is_null,
)
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.spelling import as_map, lists_removed_keys
from mbsnap.values.wire import WireType

_REPLACES_DEFAULT = INT32.pack(-1)  # in place of the count of removed keys


class Array(TaggedCodec):
    items_at = 4

    def __init__(
        self, wire: WireType, stream: TaggedSource, item: TaggedCodec, certain: bool = True
    ) -> None:
        super().__init__("plain", wire, stream)
        self.item, self.certain = item, certain
        self.is_native = item.is_native or wire.name == "StructProperty"

    def read(self, start: int, limit: int) -> Value:
        count, first = self.count(start, limit, self.certain), start + self.items_at
        if count > MAX_RECORDS and not isinstance(self.item, Number):
            raise self.source.error(start, TOO_MANY)
        rows = self.rows(first, limit, count) if count >= MIN_ROWS else None
        items = self.item.split(first, limit, count) if rows is None else rows
        return List(items, self, start, items.ends[-1] if count else first)

    @property
    def is_usual(self) -> bool:
        return self.item.is_usual

    def is_damage(self, start: int, limit: int) -> bool:
        return not self.refers_to_object and self.item.is_damage(start + self.items_at, limit)

    def rows(self, first: int, limit: int, count: int) -> Column | None:
        """Records that all have the tags and sizes of the first need not be scanned."""
        if not isinstance(self.item, PropertyList):
            return None
        size = self.item.skip(first, limit) - first
        if size * count != limit - first:
            return None
        starts = range(first, limit, size)
        rows = Column([self.item] * count, starts, range(first + size, limit + 1, size))
        return rows if are_uniform(rows) else None

    def write(self, value: Value) -> bytes:
        return INT32.pack(len(self.kind(value, List).items)) + self.elements(value)

    def elements(self, value: Value) -> bytes:
        return b"".join(map(self.item.write, self.kind(value, List).items))


class Tagging(TaggedCodec):
    """A legacy container that gives its contents a tag of their own, after a count or a bool."""

    source: TagSource

    def __init__(self, wire: WireType, stream: TagSource) -> None:
        super().__init__("plain", wire, stream)
        self.inner_tags: list[KnownTag] = []

    def inner(self, at: int, limit: int) -> tuple[KnownTag, int, int]:
        """The tag, and where its value starts and ends."""
        known = self.source.tags.read(at, limit, self.inner_tags)
        if known is self.source.tags.end:
            raise Misfit("no inner tag")
        first = at + known.length
        return known, first, first + size_of(known.tag, at, limit, self.data)

    def is_damage(self, start: int, limit: int) -> bool:
        try:
            return self.inner(start + 4, limit)[2] != limit
        except Misfit:
            return True


class LegacyStructArray(Tagging):
    def __init__(self, wire: WireType, stream: TagSource) -> None:
        super().__init__(wire, stream)
        self.by_tag: dict[Tag, Choice] = {}

    def arrays(self, tag: Tag) -> Choice:
        if tag not in self.by_tag:
            wire = WireType(self.type.name, (tag.type,))
            arrays = [
                _TaggedArray(wire, self.source, item, tag) for item in self.source.layouts(tag.type)
            ]
            self.by_tag[tag] = Choice(wire, self.source, arrays)
        return self.by_tag[tag]

    def read(self, start: int, limit: int) -> Value:
        self.count(start, limit, certain=True)
        known, first, end = self.inner(start + 4, limit)
        value = self.arrays(known.tag).read(start, end)
        if isinstance(value, Raw):
            value.data, value.codec = self.data[first:end], self
        return value

    def write(self, value: Value) -> bytes:
        if isinstance(value, Raw):
            return self.data[value.start : value.end - len(value.data)] + value.data
        if isinstance(value.codec, _TaggedArray):
            return value.codec.write(value)
        tag = self.source.new_tag(self.source.member_name, self.type.children[0])
        return self.arrays(tag).write(value)


class _TaggedArray(Array):
    source: TagSource

    def __init__(self, wire: WireType, stream: TagSource, item: TaggedCodec, tag: Tag) -> None:
        super().__init__(wire, stream, item)
        self.tag, self.items_at = tag, 4 + tag.length

    def write(self, value: Value) -> bytes:
        tag = replace(self.tag, name=self.source.member_name)
        count, body = len(self.kind(value, List).items), self.elements(value)
        return INT32.pack(count) + write_tag(tag, self.source.dialect, len(body)) + body


class Optional(TaggedCodec):
    """It shows as its value, or as null."""

    def __init__(self, wire: WireType, stream: TagSource) -> None:
        super().__init__("plain", wire, stream)
        self.held = stream.codec(wire.children[0])
        self.is_native = self.held.is_native

    def read(self, start: int, limit: int) -> Value:
        if not Cursor(self.data, start, limit).bool32():
            return Scalar(None, self, start, start + 4)
        if isinstance(value := self.held.read(start + 4, limit), Raw):
            raise Misfit("its value has no known layout")
        return value

    def is_damage(self, start: int, limit: int) -> bool:
        return self.held.is_damage(start + 4, limit)

    def write(self, value: Value) -> bytes:
        return INT32.pack(0) if is_null(value) else INT32.pack(1) + self.held.write(value)


class LegacyOptional(Tagging):
    def read(self, start: int, limit: int) -> Value:
        if not Cursor(self.data, start, limit).bool32():
            return Scalar(None, self, start, start + 4)
        known, first, end = self.inner(start + 4, limit)
        if not known.in_tag:
            return known.codec.read(first, end)
        truth = known.codec.read(start + 4 + known.in_tag, end)
        return Scalar(self.kind(truth, Scalar).value, self, start, end)

    def write(self, value: Value) -> bytes:
        if is_null(value):
            return INT32.pack(0)
        is_own = value.codec.type == self.type or not value.end
        wire = self.type.children[0] if is_own else value.codec.type
        tag = self.source.new_tag(self.inner_tags[0].tag.name if self.inner_tags else "Value", wire)
        return INT32.pack(1) + self.source.tagged(tag, self.source.codec_of_tag(tag), value)


class Keyed(TaggedCodec):
    """A set, or with `value` a map. One that removes keys from its default shows as a struct."""

    def __init__(
        self, wire: WireType, stream: TagSource, key: TaggedCodec, value: TaggedCodec | None
    ) -> None:
        super().__init__("plain" if value else "set", wire, stream)
        self.key, self.value = key, value
        self.is_native = key.is_native or bool(value and value.is_native)
        self.guessed = WireType("StructProperty") in wire.children

    def read(self, start: int, limit: int) -> Value:
        removed, at = Column.of([]), start + 4
        if not self.data.startswith(_REPLACES_DEFAULT, start):
            removed = self.key.split(at, limit, self.count(start, limit, certain=True))
            at = removed.ends[-1] if removed else at
        items = self.entries(start, at + 4, limit, self.count(at, limit, certain=not removed))
        if not removed:
            return items
        items.codec = self.source.assembled(self.form)
        whole = Struct.of({REMOVED: List(removed), ITEMS: items}, self)
        whole.start, whole.end = start, items.end
        return whole

    @property
    def is_usual(self) -> bool:
        return self.key.is_usual and (self.value is None or self.value.is_usual)

    def replaces_default(self, value: Value) -> bool:
        return self.data.startswith(_REPLACES_DEFAULT, value.start)

    def is_delta(self, value: Value) -> bool:
        return self.source.is_save and not self.replaces_default(value)

    def is_damage(self, start: int, limit: int) -> bool:
        """With a struct in it, only if its first entries show that the struct is a list of tags."""
        parts, at = [self.key, *filter(None, [self.value])], start + 8
        if not (self.guessed or any(isinstance(part, PropertyList) for part in parts)):
            return all(part.is_damage(at, limit) for part in parts)
        if self.value is None or all(part.size for part in parts):
            return isinstance(self.key, PropertyList) and self.key.is_damage(at, limit)
        for part in parts * 2:
            try:
                at = part.skip(at, limit)
            except (Misfit, MbsnapError):
                return isinstance(part, PropertyList) and part.is_damage(at, limit)
            if at == limit and part is self.value:
                break
        has_tags = any(isinstance(part, PropertyList) for part in parts)
        return has_tags and not any(part.refers_to_object for part in parts)

    def entries(self, start: int, first: int, limit: int, count: int) -> Value:
        if self.value is None:
            keys = self.key.split(first, limit, count)
            return List(keys, self, start, keys.ends[-1] if count else first)
        bounds = [first]
        for _ in range(count):
            bounds.append(middle := self.key.skip(bounds[-1], limit))
            bounds.append(self.value.skip(middle, limit))
        keys = Column([self.key] * count, bounds[:-1:2], bounds[1::2])
        return Map(
            keys, Column([self.value] * count, bounds[1::2], bounds[2::2]), self, start, bounds[-1]
        )

    def write(self, value: Value) -> bytes:
        lead = INT32.pack(0)
        if lists_removed_keys(value) and isinstance(value, Struct):
            removed, value = self.kind(value.values[0], List).items, value.values[1]
            lead = INT32.pack(len(removed)) + b"".join(map(self.key.write, removed))
        elif value.codec.replaces_default(value):
            lead = _REPLACES_DEFAULT
        if self.value is None:
            parts = list(map(self.key.write, self.kind(value, List).items))
        else:
            entries = self.kind(as_map(value), Map)
            pairs = zip(entries.keys, entries.values, strict=True)
            parts = [self.key.write(key) + self.value.write(item) for key, item in pairs]
        return lead + INT32.pack(len(parts)) + b"".join(parts)
