"""FUniqueNetIdRepl, a player's id. A save and a dump write it differently."""

from mbsnap.formats.tagged.codec import TaggedCodec
from mbsnap.formats.tagged.cursor import INT32, Misfit, pack_string
from mbsnap.values.model import NAME, Scalar, Struct, Value, text_of

# A dump's id starts with one byte: these flags, and above them the number of the subsystem.
_ENCODED = 1  # the id is hex digits, packed two to a byte
_EMPTY = 2
_PADDED = 4  # the first of those digits is not part of the id
_SUBSYSTEM_SHIFT = 3
_WITH_SERVICE = 30  # the subsystem whose ids are a service and bytes
_NAMED = 31  # any subsystem whose name follows


class NetId(TaggedCodec):
    """The base of the two codecs of a player's id, which shows as a struct of "Type" and "Id"."""

    is_native = True

    def is_damage(self, start: int, limit: int) -> bool:
        """Return False: a player's id that did not decode is never reported as damage.

        An online subsystem may lay out its ids in a way that is not read. So the id's byte range,
        `start` to `limit`, need not be looked at.
        """
        return False

    def _as_struct(
        self, start: int, end: int, subsystem: str | int, player: str, service: int | None = None
    ) -> Struct:
        """Return a player's online id as a struct of "Type" and "Id", to show and compare it.

        `start` and `end` are its byte range. `subsystem` is the online platform's name or number,
        and `player` the id's own text. Some ids also have a `service`, which becomes "Service".
        """
        members = {"Type": Scalar(subsystem, NAME), "Id": Scalar(player, NAME)}
        if service is not None:
            members["Service"] = Scalar(service)
        struct = Struct.of(members, self)
        struct.start, struct.end = start, end
        return struct


class SavedNetId(NetId):
    """The codec of a player's id in a save: a size and, unless that is 0, two strings."""

    def read(self, start: int, limit: int) -> Value:
        """Return the player's online id at byte `start` of a save, which must end by byte `limit`.

        It shows as a struct of "Type", the online subsystem's name, and "Id". Both are empty if it
        is unset.
        """
        cursor = self.cursor(start, limit)
        subsystem = player = ""
        if cursor.count():
            subsystem = cursor.string()
            player = cursor.string()
        return self._as_struct(start, cursor.at, subsystem, player)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a player's online id in a save.

        The value is a struct of "Type" and "Id". One that was read from the file keeps its size
        field.
        """
        struct = self.expect(value, Struct)
        subsystem = self.expect_content(struct.get("Type"), str)
        player = self.expect_content(struct.get("Id"), str)
        # The size is the id's own in memory, which only its subsystem knows.
        if value.codec is self:
            size = self.data[value.start : value.start + 4]
        else:
            size = INT32.pack(len(player))
        return size + pack_string(subsystem) + pack_string(player) if any(size) else size


class PackedNetId(NetId):
    """The codec of a player's id in a dump: a byte of flags, and then what those announce."""

    def read(self, start: int, limit: int) -> Value:
        """Return the player's online id in Unreal's packed form at byte `start`, up to `limit`.

        It shows as a struct of "Id" and "Type", the online subsystem, which is a number unless the
        bytes name it.
        """
        cursor = self.cursor(start, limit)
        flags = cursor.byte()
        if flags & _EMPTY:
            if flags != _EMPTY | _ENCODED:
                raise Misfit("an empty id has no subsystem")
            return self._as_struct(start, cursor.at, subsystem="", player="")
        # The first byte's upper bits are the subsystem's number. One special number announces a
        # service and raw bytes, and another that the subsystem's name follows.
        number = flags >> _SUBSYSTEM_SHIFT
        if number == _WITH_SERVICE:
            service = cursor.byte()
            player = cursor.take(cursor.count()).hex()
            return self._as_struct(start, cursor.at, number, player, service)
        subsystem = cursor.string() if number == _NAMED else number
        # The id is hex digits packed two to a byte, perhaps after one of padding, or else a string.
        if flags & _ENCODED:
            digits = cursor.take(cursor.byte()).hex()
            player = digits[1:] if flags & _PADDED else digits
        else:
            player = cursor.string()
        return self._as_struct(start, cursor.at, subsystem, player)

    def write(self, value: Value) -> bytes:
        """Return the bytes that an edit writes for a player's online id, in Unreal's packed form.

        The value, a struct of "Type" and "Id", does not show the flags that start it. Those are
        copied from the id that it replaces, so raise if it replaces none.
        """
        if value.codec is not self:
            raise self.cannot_write()
        struct = self.expect(value, Struct)
        player = self.expect_content(struct.get("Id"), str)
        flags = self.data[value.start]
        lead = bytes([flags])
        if flags & _EMPTY:
            return lead
        if service := struct.get("Service"):
            lead += bytes([self.expect_content(service, int)])
            return lead + INT32.pack(len(player) // 2) + bytes.fromhex(player)
        if flags >> _SUBSYSTEM_SHIFT == _NAMED:
            lead += pack_string(text_of(struct.get("Type")) or "")
        # The flags say whether the id is a string, or hex digits packed two to a byte.
        if not flags & _ENCODED:
            return lead + pack_string(player)
        data = bytes.fromhex(player.zfill(len(player) + len(player) % 2))  # to whole bytes
        return lead + bytes([len(data)]) + data
