"""The codecs of arrays, sets, maps and optionals."""

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit
from mbsnap.formats.tagged.properties import PropertyList
from mbsnap.formats.tagged.scalars import NumberCodec
from mbsnap.formats.tagged.vague_types import UNNAMED_STRUCT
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
    """The codec of an array: a count, and then so many items in one layout, without tags."""

    items_at = 4  # bytes from its start

    def __init__(
        self, source: TaggedSource, wire: WireType, item: TaggedCodec, *, is_certain: bool = True
    ) -> None:
        """Take the items' codec. With `is_certain` off, a wild count is a misfit, not damage."""
        super().__init__(source, wire)
        self.item = item
        self._is_certain = is_certain
        self.is_native = item.is_native or wire.name == "StructProperty"

    def read(self, start: int, limit: int) -> Value:
        """Return the array at `start` as a list, with its items located but not yet read."""
        count = self.read_count(start, limit, is_certain=self._is_certain)
        if count > MAX_RECORDS and not isinstance(self.item, NumberCodec):
            raise self.source.error(start, TOO_MANY)
        first = start + self.items_at
        items = self._uniform_records(first, limit, count) if count >= MIN_ROWS else None
        if items is None:
            items = self.item.split(first, limit, count)
        return List(items, self, start, items.ends[-1] if count else first)

    def _uniform_records(self, first: int, limit: int, count: int) -> Column | None:
        """Return the `count` structs from byte `first`, if all have the same tags and sizes.

        Only one of those needs to be scanned. Return None for any other items.
        """
        if not isinstance(self.item, PropertyList):
            return None
        size = self.item.skip(first, limit) - first
        if size * count != limit - first:
            return None
        starts, ends = range(first, limit, size), range(first + size, limit + 1, size)
        records = Column([self.item] * count, starts, ends)
        return records if are_uniform(records) else None

    @property
    def is_usual(self) -> bool:
        """Return whether the stream writes the array's items in this layout, as far as it shows."""
        return self.item.is_usual

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether an array that did not decode must be damaged, judged by its items."""
        return not self.refers_to_object and self.item.is_damage(start + self.items_at, limit)

    def write(self, value: Value) -> bytes:
        """Return a list's bytes as an array: its count, and then each item."""
        items = self.expect(value, List).items
        return INT32.pack(len(items)) + b"".join(map(self.item.write, items))


class Optional(TaggedCodec):
    """The codec of a TOptional under a 5.4+ tag: a bool32, and then the value if that is true."""

    def __init__(self, source: TaggedSource, wire: WireType) -> None:
        super().__init__(source, wire)
        self._held = source.codec(wire.children[0])
        self.is_native = self._held.is_native

    def read(self, start: int, limit: int) -> Value:
        """Return the value that the optional at `start` holds, or a null if it is unset."""
        if not Cursor(self.data, start, limit).bool32():
            return Scalar(None, self, start, start + 4)
        value = self._held.read(start + 4, limit)
        if isinstance(value, Raw):
            raise Misfit("its value has no known layout")
        return value

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether an optional that did not decode must be damaged, judged by its value."""
        return self._held.is_damage(start + 4, limit)

    def write(self, value: Value) -> bytes:
        """Return the bytes of an optional that holds this value, or is unset for a null."""
        return INT32.pack(0) if is_null(value) else INT32.pack(1) + self._held.write(value)


class SetOrMap(TaggedCodec):
    """The codec of a set or a map: a count and the removed keys, then a count and the entries.

    The removed keys are those that it takes out of its class's default. Most have none.
    """

    def __init__(
        self, source: TaggedSource, wire: WireType, key: TaggedCodec, value: TaggedCodec | None
    ) -> None:
        """Take the codecs of the keys and of the values. A set has None for `value`."""
        super().__init__(source, wire, "plain" if value else "set")
        self.key = key
        self.value = value
        self._parts = [key, value] if value else [key]  # of one entry
        self.is_native = any(part.is_native for part in self._parts)
        self.guessed = UNNAMED_STRUCT in wire.children

    def read(self, start: int, limit: int) -> Value:
        """Return the set at `start` as a List, or the map as a Map.

        One that removes keys becomes a struct of two members, "$removed" and "$items".
        """
        removed = Column.of([])
        if not self.data.startswith(_REPLACES_DEFAULT, start):
            removed_count = self.read_count(start, limit, is_certain=True)
            removed = self.key.split(start + 4, limit, removed_count)
        count_at = removed.ends[-1] if removed else start + 4
        # After keys in a layout that may be the wrong one, it is not certain where the count is.
        count = self.read_count(count_at, limit, is_certain=not removed)
        entries = self._read_entries(start, count_at + 4, limit, count)
        if not removed:
            return entries
        entries.codec = self.source.assembled(self.form)
        whole = Struct.of({REMOVED: List(removed), ITEMS: entries}, self)
        whole.start, whole.end = start, entries.end
        return whole

    def _read_entries(self, start: int, first: int, limit: int, count: int) -> List | Map:
        """Return the `count` entries from byte `first`, as the set or map that began at `start`."""
        if self.value is None:
            keys = self.key.split(first, limit, count)
            return List(keys, self, start, keys.ends[-1] if count else first)
        bounds = [first]  # and then the end of each key and value in turn
        for _ in range(count):
            key_end = self.key.skip(bounds[-1], limit)
            bounds.append(key_end)
            bounds.append(self.value.skip(key_end, limit))
        keys = Column([self.key] * count, bounds[:-1:2], bounds[1::2])
        values = Column([self.value] * count, bounds[1::2], bounds[2::2])
        return Map(keys, values, self, start, bounds[-1])

    @property
    def is_usual(self) -> bool:
        """Return whether the stream writes both the keys and the values in these layouts."""
        return all(part.is_usual for part in self._parts)

    def replaces_default(self, value: Value) -> bool:
        """Return whether this set or map says that it is whole, by a removal count of -1."""
        return self.data.startswith(_REPLACES_DEFAULT, value.start)

    def is_delta(self, value: Value) -> bool:
        """Return whether this set or map only adds to its default, as in a save most of them do."""
        return self.source.is_save and not self.replaces_default(value)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether a set or map that did not decode must be damaged.

        A TMap<int32, FString> must. One with a struct in it may hold a game's own layout, and so
        is damaged only if its first entries show that the struct is a list of tags.
        """
        parts = self._parts
        first = start + 8  # after both counts, if no key is removed
        has_tags = any(isinstance(part, PropertyList) for part in parts)
        if not (self.guessed or has_tags):
            return all(part.is_damage(first, limit) for part in parts)
        if self.value is None or all(part.size for part in parts):
            return isinstance(self.key, PropertyList) and self.key.is_damage(first, limit)
        at = first
        for part in [*parts, *parts]:  # two entries
            try:
                at = part.skip(at, limit)
            except (Misfit, MbsnapError):
                return isinstance(part, PropertyList) and part.is_damage(at, limit)
            if at == limit and part is self.value:
                break
        return has_tags and not any(part.refers_to_object for part in parts)

    def write(self, value: Value) -> bytes:
        """Return the bytes of a set or a map, with its removed keys if it lists any."""
        if lists_removed_keys(value) and isinstance(value, Struct):
            removed = self.expect(value.values[0], List).items
            removals = INT32.pack(len(removed)) + b"".join(map(self.key.write, removed))
            value = value.values[1]
        elif value.codec.replaces_default(value):
            removals = _REPLACES_DEFAULT
        else:
            removals = INT32.pack(0)
        if self.value is None:
            entries = list(map(self.key.write, self.expect(value, List).items))
        else:
            mapping = self.expect(as_map(value), Map)
            pairs = zip(mapping.keys, mapping.values, strict=True)
            entries = [self.key.write(key) + self.value.write(item) for key, item in pairs]
        return removals + INT32.pack(len(entries)) + b"".join(entries)
