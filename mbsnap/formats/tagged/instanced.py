"""FInstancedStruct, the usual holder of a fragment: a type's path, a size, and that struct."""

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit, pack_string
from mbsnap.formats.tagged.scalars import String
from mbsnap.values.model import Column, List, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, Shape, shape_of
from mbsnap.values.wire import WireType, short_type_name, struct_type
from mbsnap.wording import quoted

_EDITOR_MARK = b"\xab\xab\xab\xab"
_WRAPPED = shape_of((STRUCT_TYPE, "$value"))  # for a body that has no members
_int32_at = INT32.unpack_from


class Instance(Struct):
    """The body's members, after the path."""

    __slots__ = ("body",)
    body: Value


class Instanced(TaggedCodec):
    is_native = True

    def __init__(self, wire: WireType, stream: TaggedSource, versioned: bool) -> None:
        super().__init__("instanced", wire, stream)
        self.versioned = versioned  # early Unreal 5 puts a version byte first
        self.holders: dict[bytes, Holder] = {}
        self.openings: dict[bytes, tuple[Holder, int]] = {}  # with the whole size, by path and size

    def holder(self, start: int, limit: int) -> "Holder":
        cursor = Cursor(self.data, start, limit)
        if self.versioned:
            cursor.take(4 if self.data.startswith(_EDITOR_MARK, start) else 0)
            if cursor.byte():
                raise Misfit("unknown instanced struct version")
        version, path = self.data[start : cursor.at], cursor.string()
        if (lead := self.data[start : cursor.at]) not in self.holders:
            self.holders[lead] = Holder(self.type, self.source, path, version, len(lead))
        return self.holders[lead]

    def skip(self, start: int, limit: int) -> int:
        return self.holder(start, limit).skip(start, limit)

    def split(self, start: int, limit: int, count: int) -> Column:
        """Each item gets the codec of its own type, so that types are known without reading."""
        data, known, codecs, bounds = self.data, self.openings, [], [start]
        for _ in range(count):
            try:
                holder, size = known[data[start : start + 8 + data[start]]]
            except LookupError:
                holder = self.holder(start, limit)
                size = holder.skip(start, limit) - start
                if holder.body_at == 8 + data[start]:  # unless the path is long, or has a version
                    known[data[start : start + holder.body_at]] = holder, size
            codecs.append(holder)
            bounds.append(start := start + size)
        if start > limit:
            raise Misfit("not an instanced struct")
        return Column(codecs, bounds[:-1], bounds[1:])

    def read(self, start: int, limit: int) -> Value:
        return self.holder(start, limit).read(start, limit)

    def write(self, value: Value) -> bytes:
        if isinstance(value.codec, Holder):
            return value.codec.write(value)
        if isinstance(value, Struct) and value.struct_type:
            return self.holder_of(value.struct_type).write(value)
        if value.columns and len(value.columns[0]):
            raise self.cannot_write()
        return self.holder_of("" if self.source.dialect.new_tags else "None").write(value)

    def holder_of(self, path: str) -> "Holder":
        if path not in ("", "None") and "/" not in path:
            raise MbsnapError(
                f"{quoted(path)} is no type's path; write one like /Script/Game.Health"
            )
        version = bytes(self.versioned)
        if (lead := version + pack_string(path)) not in self.holders:
            self.holders[lead] = Holder(self.type, self.source, path, version, len(lead))
        return self.holders[lead]

    @property
    def is_usual(self) -> bool:
        return self.versioned == self.source.habits.instanced_version


class Holder(TaggedCodec):
    """The instanced structs of one type."""

    def __init__(
        self, wire: WireType, stream: TaggedSource, path: str, version: bytes, size_at: int
    ) -> None:
        super().__init__("instanced", wire, stream)
        self.is_empty = path in ("", "None")
        if not (self.is_empty or "/" in path):
            raise Misfit("not an instanced struct")
        self.path, self.version, self.body_at = path, version, size_at + 4
        self.struct_type = None if self.is_empty else path
        self.path_codec = String(stream, "name")
        self.body = stream.codec(struct_type(short_type_name(path)))
        self.shapes: dict[Shape, Shape] = {}

    def skip(self, start: int, limit: int) -> int:
        first = start + self.body_at
        size: int = _int32_at(self.data, first - 4)[0] if first <= limit else -1
        if not 0 <= size <= limit - first or (size and self.is_empty):
            raise Misfit("not an instanced struct")
        return first + size

    def read(self, start: int, limit: int) -> Value:
        first, end = start + self.body_at, self.skip(start, limit)
        if end == limit:
            self.source.habits.instanced_version = bool(self.version)
        return self.instance(start + len(self.version), first - 4, first, end)

    def instance(self, path_start: int, path_end: int, first: int, end: int) -> Struct:
        start = first - self.body_at
        if self.is_empty:
            return Struct(shape_of(()), Column.of([]), self, start, end)
        body = self.body.read(first, end)
        if isinstance(body, Struct) and body.shape.type_at is None:
            if body.shape not in self.shapes:
                self.shapes[body.shape] = Shape((STRUCT_TYPE, *body.names))
            shape, members = self.shapes[body.shape], body.values
        else:
            shape, members = _WRAPPED, Column([self.body], [first], [end])
        codecs = [self.path_codec, *members.codecs]
        values = Column(codecs, [path_start, *members.starts], [path_end, *members.ends])
        instance = Instance(shape, values, self, start, end)
        instance.body = body
        return instance

    def write(self, value: Value) -> bytes:
        return self.version + pack_string(self.path) + self.sized_body(value)

    def sized_body(self, value: Value) -> bytes:
        struct = self.kind(value, Struct) if not self.is_empty else None
        if isinstance(value, Instance) or struct is None:
            body = self.body.write(value.body) if isinstance(value, Instance) else b""
        else:
            members = {name: one for name, one in struct.members() if name != STRUCT_TYPE}
            body = self.body.write(members.get("$value") or Struct.of(members))
        return INT32.pack(len(body)) + body


class InstancedContainer(TaggedCodec):
    """FInstancedStructContainer: all the paths, and then all the bodies."""

    is_native = True

    def __init__(self, wire: WireType, stream: TaggedSource, items: Instanced) -> None:
        super().__init__("plain", wire, stream)
        self.items = items

    def read(self, start: int, limit: int) -> Value:
        if (cursor := Cursor(self.data, start, limit)).byte():
            raise Misfit("unknown container version")
        holders, instances = [], []
        for _ in range(cursor.count()):
            holders.append((at := cursor.at, holder := self.items.holder(at, limit)))
            cursor.take(holder.body_at - 4)
        for at, holder in holders:
            first = cursor.at + 4
            cursor.at = holder.skip(first - holder.body_at, limit)
            instances.append(holder.instance(at, at + holder.body_at - 4, first, cursor.at))
        return List(Column.of(instances), self, start, cursor.at)

    def write(self, value: Value) -> bytes:
        items = list(self.kind(value, List).items)
        types = (self.kind(one, Struct).struct_type or "None" for one in items)
        holders = [
            one.codec if isinstance(one.codec, Holder) else self.items.holder_of(path)
            for one, path in zip(items, types, strict=True)
        ]
        paths = (pack_string(holder.path) for holder in holders)
        bodies = map(Holder.sized_body, holders, items)
        return b"\0" + INT32.pack(len(items)) + b"".join(paths) + b"".join(bodies)
