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
        """Set up a reader and writer for arrays of the type `wire` in the file `source`.

        `item` reads each item. With `is_certain` off, the bytes may be no array at all, so an
        impossible item count only shows a wrong guess, and is not reported as damage.
        """
        super().__init__(source, wire)
        self.item = item
        self._is_certain = is_certain
        # Whether Unreal writes it in a custom format, which a member's header must announce.
        self.is_native = item.is_native or wire.name == "StructProperty"

    def read(self, start: int, limit: int) -> Value:
        """Return the binary array at byte `start` as a list, which must end by byte `limit`.

        Its items are only located, so that each is decoded only if it is asked for.
        """
        count = self.read_count(start, limit, is_certain=self._is_certain)
        if count > MAX_RECORDS and not isinstance(self.item, NumberCodec):
            raise self.source.error(start, TOO_MANY)
        # The items follow the count. Many structs of one layout can be located without scanning
        # each.
        first = start + self.items_at
        items = self._uniform_records(first, limit, count) if count >= MIN_ROWS else None
        if items is None:
            items = self.item.split(first, limit, count)
        return List(items, self, start, items.ends[-1] if count else first)

    def _uniform_records(self, first: int, limit: int, count: int) -> Column | None:
        """Locate an array's `count` structs quickly, if all have the same members and sizes.

        They must fill the bytes from `first` to `limit`. Only one then needs to be scanned. Return
        None for any other items, which must be located one by one.
        """
        # Only ordinary structs, whose members each have a header, are slow to locate.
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
        """Return whether this array reader expects items laid out as the file has them so far.

        Some types have several byte layouts, each with its own reader: vectors may hold floats or
        doubles. An edit asks this so as to write a new array in the layout that the file already
        uses.
        """
        return self.item.is_usual

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether the array from byte `start` to `limit`, which did not decode, is damaged.

        Its items' type decides. False means that the game may have written them in its own way, as
        it may with references to objects, so no damage is reported.
        """
        return not self.refers_to_object and self.item.is_damage(start + self.items_at, limit)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a list as an Unreal array: count and items."""
        items = self.expect(value, List).items
        return INT32.pack(len(items)) + b"".join(map(self.item.write, items))


class Optional(TaggedCodec):
    """The codec of a TOptional under a 5.4+ tag: a bool32, and then the value if that is true."""

    def __init__(self, source: TaggedSource, wire: WireType) -> None:
        """Set up a reader and writer for a TOptional in `source`, a file from Unreal 5.4 or later.

        `wire` is its recorded type, whose one child is the type that it may hold.
        """
        super().__init__(source, wire)
        self._held = source.codec(wire.children[0])
        self.is_native = self._held.is_native

    def read(self, start: int, limit: int) -> Value:
        """Return the value that the TOptional at byte `start` holds, or a null if it is unset.

        A set one ends at byte `limit`. If its content does not decode, raise Misfit, which makes
        the caller keep the whole optional as raw bytes.
        """
        if not Cursor(self.data, start, limit).bool32():
            return Scalar(None, self, start, start + 4)
        value = self._held.read(start + 4, limit)
        if isinstance(value, Raw):
            raise Misfit("its value has no known layout")
        return value

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether the TOptional from `start` to `limit`, which did not decode, is damaged.

        The type that it holds decides. False means that the game may have written it in its own
        way, so no damage is reported.
        """
        return self._held.is_damage(start + 4, limit)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a TOptional of this value, unset for a null."""
        return INT32.pack(0) if is_null(value) else INT32.pack(1) + self._held.write(value)


class SetOrMap(TaggedCodec):
    """The codec of a set or a map: a count and the removed keys, then a count and the entries.

    The removed keys are those that it takes out of its class's default. Most have none.
    """

    def __init__(
        self, source: TaggedSource, wire: WireType, key: TaggedCodec, value: TaggedCodec | None
    ) -> None:
        """Set up a reader and writer for sets or maps of the type `wire` in the file `source`.

        `key` and `value` read the two halves of an entry. A set has None for `value`.
        """
        super().__init__(source, wire, "plain" if value else "set")
        self.key = key
        self.value = value
        self._parts = [key, value] if value else [key]  # of one entry
        # Whether Unreal writes it in a custom format, which a member's header must announce.
        self.is_native = any(part.is_native for part in self._parts)
        # Before Unreal 5.4 the file does not name the structs inside, so their layout is a guess.
        self.guessed = UNNAMED_STRUCT in wire.children

    def read(self, start: int, limit: int) -> Value:
        """Return the TSet at byte `start` as a List, or the TMap as a Map, ending by `limit`.

        Unreal may also list keys to remove from the class's default. A set or map with such keys
        becomes a struct of two members, "$removed" and "$items", so that both can be seen.
        """
        removed = Column.of([])
        # The count of removed keys comes first, or -1 if the class's default is replaced whole.
        if not self.data.startswith(_REPLACES_DEFAULT, start):
            removed_count = self.read_count(start, limit, is_certain=True)
            removed = self.key.split(start + 4, limit, removed_count)
        count_at = removed.ends[-1] if removed else start + 4
        # After keys in a layout that may be the wrong one, it is not certain where the count is.
        count = self.read_count(count_at, limit, is_certain=not removed)
        entries = self._read_entries(start, count_at + 4, limit, count)
        if not removed:
            return entries
        # The entries are now only a part of the value, so they get a label that reads nothing.
        entries.codec = self.source.assembled(self.form)
        whole = Struct.of({REMOVED: List(removed), ITEMS: entries}, self)
        whole.start, whole.end = start, entries.end
        return whole

    def _read_entries(self, start: int, first: int, limit: int, count: int) -> List | Map:
        """Return a set as a List or a map as a Map, with its `count` entries located but unread.

        They lie from byte `first`, and must end by `limit`. `start` is where the container itself
        begins, before its counts and any removed keys. `self.key` and `self.value` read the halves
        of an entry, and a set has no `value`.
        """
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
        """Return whether this reader lays out keys and values as the file has done so far.

        A type may have several readers, one for each byte layout: vectors may hold floats or
        doubles, for example. An edit writes new entries with the first reader that agrees with the
        file.
        """
        return all(part.is_usual for part in self._parts)

    def replaces_default(self, value: Value) -> bool:
        """Return whether the set or map `value`, as read from the file, is marked complete.

        The mark is -1 for its count of removed keys. Without it, a save may hold only its changes
        to the class's default, whose entries count too.
        """
        return self.data.startswith(_REPLACES_DEFAULT, value.start)

    def is_delta(self, value: Value) -> bool:
        """Return whether this set or map holds only what it adds to its class's default.

        In a save most do, so their full content also needs the default's entries from the schema.
        """
        return self.source.is_save and not self.replaces_default(value)

    def is_damage(self, start: int, limit: int) -> bool:
        """Return whether the set or map that failed to decode at these bytes is damaged.

        It lies from `start` to `limit`. If False, it may be in a game's own layout, and no damage
        is reported. A TMap<int32, FString> has no such excuse. One with structs in it is damaged
        only if its first entries are in Unreal's usual form, with a header (a tag) before each
        member.
        """
        # `parts` are the readers of a key and, for a map, of a value. A `PropertyList` reads an
        # ordinary struct, and `guessed` means that the file does not name the struct.
        parts = self._parts
        first = start + 8  # after both counts, if no key is removed
        has_tags = any(isinstance(part, PropertyList) for part in parts)
        if not (self.guessed or has_tags):
            return all(part.is_damage(first, limit) for part in parts)
        # For a set, or for entries of a fixed size, only the first key can tell.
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
        """Return the bytes that an edit writes for a TSet or a TMap: removed keys, then entries.

        Unreal may store one as changes to its class's default value, and then lists the default's
        keys to remove. Most list none. `self.key` and `self.value` write the halves of an entry,
        and a set has no `value`.
        """
        if lists_removed_keys(value) and isinstance(value, Struct):
            removed = self.expect(value.values[0], List).items
            removals = INT32.pack(len(removed)) + b"".join(map(self.key.write, removed))
            value = value.values[1]
        # The old value was marked as replacing that default whole, and the mark is kept.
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
