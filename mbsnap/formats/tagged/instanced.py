"""FInstancedStruct, the usual holder of a fragment: a type's path, a size, and that struct.

It shows as the struct's own members, after one more that is named "_structType" and has the path.
"""

from mbsnap.errors import MbsnapError
from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.cursor import INT32, Cursor, Misfit, pack_string
from mbsnap.formats.tagged.scalars import String
from mbsnap.values.model import Column, List, Struct, Value
from mbsnap.values.names import STRUCT_TYPE, Shape, shape_of
from mbsnap.values.wire import WireType, short_type_name, struct_type
from mbsnap.wording import quoted

WHOLE_BODY = "$value"  # the member that shows a body which has no members to show, such as a GUID
_WRAPPED = shape_of((STRUCT_TYPE, WHOLE_BODY))
_NULL_PATHS = ("", "None")  # of an instanced struct that is empty
_EDITOR_MARK = b"\xab\xab\xab\xab"  # which early editor builds put before the version byte
_int32_at = INT32.unpack_from


class Instance(Struct):
    """An instanced struct that was read: its type's path, and then the members of its body."""

    __slots__ = ("body",)
    body: Value  # the struct itself, without the path


class Instanced(TaggedCodec):
    """The codec of an instanced struct of any type. It hands each to the codec for its path."""

    is_native = True

    def __init__(self, source: TaggedSource, wire: WireType, *, has_version: bool) -> None:
        """Set up a reader and writer for FInstancedStructs, which name their types, in `source`.

        `wire` is their type as that file records it. `has_version` says that a version byte comes
        before each one's type path, as it does in early Unreal 5.
        """
        super().__init__(source, wire, "instanced")
        self._has_version = has_version
        self._by_lead: dict[bytes, InstancedOfType] = {}  # by the bytes up to the end of the path
        # The codec and the whole length of an item, by its bytes up to the end of its size.
        self._by_opening: dict[bytes, tuple[InstancedOfType, int]] = {}

    def codec_at(self, start: int, limit: int) -> "InstancedOfType":
        """Return the reader for the FInstancedStruct at byte `start`, by the type that it names.

        All that name one type share a reader, so that they can be handled in bulk. Raise Misfit,
        for bytes of some other kind, if no type's path lies there before byte `limit`.
        """
        cursor = Cursor(self.data, start, limit)
        # Early Unreal 5 puts a zero byte before the path. Editor builds may put a mark before that.
        if self._has_version:
            if self.data.startswith(_EDITOR_MARK, start):
                cursor.take(len(_EDITOR_MARK))
            if cursor.byte():
                raise Misfit("unknown instanced struct version")
        version = self.data[start : cursor.at]
        path = cursor.string()
        lead = self.data[start : cursor.at]
        if lead not in self._by_lead:
            self._by_lead[lead] = InstancedOfType(self.source, self.type, path, version, len(lead))
        return self._by_lead[lead]

    def codec_for(self, path: str) -> "InstancedOfType":
        """Return the writer for an FInstancedStruct that an edit adds, given the path of its type.

        The path is like /Script/Game.Health, or "" or "None" for an empty one. Raise for any other.
        """
        if path not in _NULL_PATHS and "/" not in path:
            cause = f"{quoted(path)} is no type's path; write one like /Script/Game.Health"
            raise MbsnapError(cause)
        # Early Unreal 5 puts a zero byte before the path. Writers are cached by these opening
        # bytes.
        version = b"\0" if self._has_version else b""
        lead = version + pack_string(path)
        if lead not in self._by_lead:
            self._by_lead[lead] = InstancedOfType(self.source, self.type, path, version, len(lead))
        return self._by_lead[lead]

    def read(self, start: int, limit: int) -> Value:
        """Return the FInstancedStruct at byte `start`, which must end by byte `limit`.

        It starts with the path of its own type, so the reader for that type does the work.
        """
        return self.codec_at(start, limit).read(start, limit)

    def skip(self, start: int, limit: int) -> int:
        """Return where the FInstancedStruct at byte `start` ends, to find what follows it.

        Its content is not read. Raise Misfit if there is none that ends by byte `limit`.
        """
        return self.codec_at(start, limit).skip(start, limit)

    def split(self, start: int, limit: int, count: int) -> Column:
        """Locate the `count` FInstancedStructs of an array, from byte `start`, leaving them unread.

        Each gets the reader for the type that it names, so that they can be sorted by type unread.
        Raise Misfit if they would pass byte `limit`.
        """
        data, by_opening = self.data, self._by_opening
        codecs, bounds = [], [start]
        # Each struct opens with its type's path and its size. This loop is hot, so an opening that
        # was seen before costs one look-up. It takes 8 bytes plus the path's length, which for a
        # short path is its first byte.
        for _ in range(count):
            try:
                codec, length = by_opening[data[start : start + 8 + data[start]]]
            except LookupError:
                codec = self.codec_at(start, limit)
                length = codec.skip(start, limit) - start
                if codec.body_at == 8 + data[start]:  # unless the path is long, or has a version
                    by_opening[data[start : start + codec.body_at]] = codec, length
            codecs.append(codec)
            start += length
            bounds.append(start)
        if start > limit:
            raise Misfit("not an instanced struct")
        return Column(codecs, bounds[:-1], bounds[1:])

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a struct as an FInstancedStruct.

        The struct must name its type in "_structType", or else have no members, which writes an
        empty one.
        """
        # One that was read from the file has the writer for its type already.
        if isinstance(value.codec, InstancedOfType):
            return value.codec.write(value)
        if isinstance(value, Struct) and value.struct_type:
            return self.codec_for(value.struct_type).write(value)
        if value.columns and len(value.columns[0]):  # it has members, but names no type
            raise self.cannot_write()
        # An empty one's path is "" since Unreal 5.4, and "None" before.
        null_path = "" if self.source.dialect.new_tags else "None"
        return self.codec_for(null_path).write(value)

    @property
    def is_usual(self) -> bool:
        """Return whether this reader and the file agree on an FInstancedStruct's version byte.

        Only early Unreal 5 writes one, and an edit must write new structs as the file does.
        """
        return self._has_version == self.source.habits.instanced_version


class InstancedOfType(TaggedCodec):
    """The codec of the instanced structs that name one type, and so all start alike."""

    def __init__(
        self, source: TaggedSource, wire: WireType, path: str, version: bytes, size_at: int
    ) -> None:
        """Set up a reader and writer for the FInstancedStructs in `source` that hold one type.

        `path` names it, like /Script/Game.Health, while `wire` is their own recorded type. Each
        starts with the `version` bytes, if any, then the path, and `size_at` bytes in, the size of
        its content. Raise Misfit if `path` is no type's path.
        """
        super().__init__(source, wire, "instanced")
        self._is_empty = path in _NULL_PATHS
        if not (self._is_empty or "/" in path):
            raise Misfit("not an instanced struct")
        self.path = path
        self.size_at = size_at
        self.body_at = size_at + 4
        self.struct_type = None if self._is_empty else path
        self._version = version
        self._path_codec = String(source, form="name")
        self._body_codec = source.codec(struct_type(short_type_name(path)))
        self._shapes: dict[Shape, Shape] = {}  # member names with the path's, by those without

    def skip(self, start: int, limit: int) -> int:
        """Return where the FInstancedStruct at byte `start` ends, to find what follows it.

        The size after its type's path tells, so its content is not read. Raise Misfit if it would
        pass byte `limit`.
        """
        # The content starts `body_at` bytes in, just after its four-byte size.
        body_start = start + self.body_at
        size: int = _int32_at(self.data, body_start - 4)[0] if body_start <= limit else -1
        if not 0 <= size <= limit - body_start or (size and self._is_empty):
            raise Misfit("not an instanced struct")
        return body_start + size

    def read(self, start: int, limit: int) -> Value:
        """Return the FInstancedStruct at byte `start`, which must end by byte `limit`.

        If it ends just there, it proves whether the file puts a version byte before such structs.
        That is noted, so that edits write new ones alike.
        """
        end = self.skip(start, limit)
        if end == limit:
            self.source.habits.instanced_version = bool(self._version)
        # The bytes are any version byte, the type's path, a size at `size_at`, and the content.
        path_start, path_end = start + len(self._version), start + self.size_at
        return self.read_instance(path_start, path_end, start + self.body_at, end)

    def read_instance(self, path_start: int, path_end: int, body_start: int, end: int) -> Struct:
        """Return an FInstancedStruct as a struct: "_structType" for its type, then its members.

        In the file's bytes, the type's path lies from `path_start` to `path_end`, and the content
        from `body_start` to `end`. They are given apart because an FInstancedStructContainer keeps
        them apart.
        """
        start = body_start - self.body_at
        if self._is_empty:
            return Struct(shape_of(()), Column.of([]), self, start, end)
        body = self._body_codec.read(body_start, end)
        # The content's members follow "_structType". Content without members, such as a GUID, or
        # with a "_structType" of its own, becomes one member named "$value" instead.
        if isinstance(body, Struct) and body.shape.type_at is None:
            if body.shape not in self._shapes:
                self._shapes[body.shape] = Shape((STRUCT_TYPE, *body.names))
            shape, members = self._shapes[body.shape], body.values
        else:
            shape, members = _WRAPPED, Column([self._body_codec], [body_start], [end])
        codecs = [self._path_codec, *members.codecs]
        values = Column(codecs, [path_start, *members.starts], [path_end, *members.ends])
        instance = Instance(shape, values, self, start, end)
        instance.body = body
        return instance

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a struct as an FInstancedStruct of this type.

        They are any version byte, the type's path, a size, and the struct's members.
        """
        return self._version + pack_string(self.path) + self.write_sized_body(value)

    def write_sized_body(self, value: Value) -> bytes:
        """Return the bytes of an FInstancedStruct after its type's path: a size and its members.

        They are written apart from the path because an FInstancedStructContainer puts all its paths
        first.
        """
        # One that was read from the file has its content, without the path, at hand.
        if isinstance(value, Instance):
            body = self._body_codec.write(value.body)
        elif self._is_empty:
            body = b""
        else:
            members = dict(self.expect(value, Struct).members())
            members.pop(STRUCT_TYPE, None)
            # Content that has no members, such as a GUID, stands in one named "$value".
            body = self._body_codec.write(members.get(WHOLE_BODY) or Struct.of(members))
        return INT32.pack(len(body)) + body


class InstancedContainer(TaggedCodec):
    """The codec of an FInstancedStructContainer: all the paths, and then all the bodies."""

    is_native = True

    def __init__(self, source: TaggedSource, wire: WireType, item: Instanced) -> None:
        """Set up a reader and writer for FInstancedStructContainers in the file `source`.

        `wire` is their type as the file records it, and `item` reads the structs inside.
        """
        super().__init__(source, wire)
        self.item = item

    def read(self, start: int, limit: int) -> Value:
        """Return the FInstancedStructContainer at byte `start` as a list of instanced structs.

        The file has all their type paths first and then all their contents, which are paired up
        here. Raise Misfit if there is no such container before byte `limit`.
        """
        cursor = Cursor(self.data, start, limit)
        if cursor.byte():
            raise Misfit("unknown container version")
        paths = []  # where each starts, and the codec for the type that it names
        for _ in range(cursor.count()):
            codec = self.item.codec_at(cursor.at, limit)
            paths.append((cursor.at, codec))
            cursor.take(codec.size_at)
        instances, end = [], cursor.at
        for path_start, codec in paths:
            body_start = end + 4
            end = codec.skip(body_start - codec.body_at, limit)  # as if its path came just before
            path_end = path_start + codec.size_at
            instances.append(codec.read_instance(path_start, path_end, body_start, end))
        return List(Column.of(instances), self, start, end)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a list as an FInstancedStructContainer.

        They are a version, a count, the path of each struct's type, and then each struct's content.
        """
        items = list(self.expect(value, List).items)
        codecs = list(map(self._codec_of, items))
        paths = b"".join(pack_string(codec.path) for codec in codecs)
        bodies = b"".join(map(InstancedOfType.write_sized_body, codecs, items))
        return b"\0" + INT32.pack(len(items)) + paths + bodies

    def _codec_of(self, item: Value) -> InstancedOfType:
        """Return the writer for one struct of an FInstancedStructContainer that an edit writes.

        Each type of struct has its own writer. An `item` from the file has it already, as its
        `codec`, and a new one gets the writer for the type that it names.
        """
        path = self.expect(item, Struct).struct_type or "None"
        return item.codec if isinstance(item.codec, InstancedOfType) else self.item.codec_for(path)
