"""Unreal's binary primitives."""

import struct

INT32 = struct.Struct("<i")
DAMAGED = "the file is cut off or damaged"


class Misfit(Exception):
    """The bytes do not have the layout that was tried. Another may fit, or they stay raw."""


class TooShort(Misfit):
    def __init__(self, needed: int, remaining: int) -> None:
        super().__init__(f"{needed:,} bytes are needed and {remaining:,} remain")


class Cursor:
    """A position in the data. Reads never pass `limit`."""

    __slots__ = ("at", "data", "limit")

    def __init__(self, data: bytes, at: int, limit: int) -> None:
        self.data, self.at, self.limit = data, at, limit

    def take(self, size: int) -> bytes:
        start = self.at
        if not 0 <= size <= self.limit - start:
            raise TooShort(size, self.limit - start)
        self.at = start + size
        return self.data[start : start + size]

    def byte(self) -> int:
        return self.take(1)[0]

    def int32(self) -> int:
        return int.from_bytes(self.take(4), "little", signed=True)

    def count(self) -> int:
        if not 0 <= (count := self.int32()) <= self.limit - self.at:
            raise Misfit("not a count")
        return count

    def bool32(self) -> bool:
        number = self.int32()
        if number not in (0, 1):
            raise Misfit("not a bool")
        return number == 1

    def string(self) -> str:
        count = self.int32()
        if count == 0:
            return ""
        if count > 0:
            text = self.take(count).decode("latin-1")
        else:
            text = self.take(-2 * count).decode("utf-16-le", "surrogatepass")
        if text[-1] != "\0":
            raise Misfit("a string has no terminator")
        return text[:-1]

    def guid(self) -> str:
        return "".join(f"{part:08X}" for part in struct.unpack("<4I", self.take(16)))


def pack_string(text: str) -> bytes:
    """As the engine usually spells it."""
    if not text:
        return INT32.pack(0)
    return pack_narrow(text) if text.isascii() else pack_wide(text)


def pack_narrow(text: str) -> bytes:
    return INT32.pack(len(text) + 1) + text.encode("latin-1") + b"\0"


def pack_wide(text: str) -> bytes:
    units = (text + "\0").encode("utf-16-le", "surrogatepass")
    return INT32.pack(-len(units) // 2) + units


def pack_guid(digits: str) -> bytes:
    return b"".join(bytes.fromhex(digits[at : at + 8])[::-1] for at in range(0, 32, 8))
