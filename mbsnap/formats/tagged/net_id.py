"""FUniqueNetIdRepl, a player's id. A save and a dump write it differently."""

from mbsnap.formats.tagged.codec import TaggedCodec
from mbsnap.formats.tagged.cursor import INT32, Misfit, pack_string
from mbsnap.values.model import NAME, Scalar, Struct, Value, text_of

_ENCODED, _EMPTY, _PADDED = 1, 2, 4
_WITH_SERVICE, _NAMED = 30, 31  # subsystems


class NetId(TaggedCodec):
    is_native = True

    def is_damage(self, start: int, limit: int) -> bool:
        return False  # each subsystem has a say in its layout

    def struct(self, start: int, end: int, subsystem: str | int, id_: str, **more: int) -> Struct:
        members = {"Type": Scalar(subsystem, NAME), "Id": Scalar(id_, NAME)}
        value = Struct.of(members | {name: Scalar(one) for name, one in more.items()}, self)
        value.start, value.end = start, end
        return value


class SavedNetId(NetId):
    def read(self, start: int, limit: int) -> Value:
        cursor = self.cursor(start, limit)
        subsystem, id_ = (cursor.string(), cursor.string()) if cursor.count() else ("", "")
        return self.struct(start, cursor.at, subsystem, id_)

    def write(self, value: Value) -> bytes:
        subsystem, id_ = (
            self.content(self.kind(value, Struct).get(key), str) for key in ("Type", "Id")
        )
        # The size is the id's own in memory, which only its subsystem knows.
        size = (
            self.data[value.start : value.start + 4]
            if value.codec is self
            else INT32.pack(len(id_))
        )
        return size + pack_string(subsystem) + pack_string(id_) if any(size) else size


class PackedNetId(NetId):
    def read(self, start: int, limit: int) -> Value:
        flags = (cursor := self.cursor(start, limit)).byte()
        if flags & _EMPTY:
            if flags != _EMPTY | _ENCODED:
                raise Misfit("an empty id has no subsystem")
            return self.struct(start, cursor.at, "", "")
        if (number := flags >> 3) == _WITH_SERVICE:
            service, id_ = cursor.byte(), cursor.take(cursor.count()).hex()
            return self.struct(start, cursor.at, number, id_, Service=service)
        subsystem = cursor.string() if number == _NAMED else number
        id_ = cursor.take(cursor.byte()).hex() if flags & _ENCODED else cursor.string()
        is_padded = flags & _ENCODED and flags & _PADDED
        return self.struct(start, cursor.at, subsystem, id_[1:] if is_padded else id_)

    def write(self, value: Value) -> bytes:
        if value.codec is not self:
            raise self.cannot_write()
        members, flags = self.kind(value, Struct), self.data[value.start]
        id_, lead = self.content(members.get("Id"), str), bytes([flags])
        if flags & _EMPTY:
            return lead
        if service := members.get("Service"):
            lead += bytes([self.content(service, int)])
            return lead + INT32.pack(len(id_) // 2) + bytes.fromhex(id_)
        if flags >> 3 == _NAMED:
            lead += pack_string(text_of(members.get("Type")) or "")
        if not flags & _ENCODED:
            return lead + pack_string(id_)
        data = bytes.fromhex(id_.zfill(len(id_) + len(id_) % 2))
        return lead + bytes([len(data)]) + data
