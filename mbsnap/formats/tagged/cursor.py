"""Unreal's binary primitives."""

import struct

from mbsnap.errors import MbsnapError

INT32 = struct.Struct("<i")
DAMAGED = "the file is cut off or damaged"


class Undecodable(Exception):
    """The bytes do not have the layout that was tried. Another may fit, or they stay raw."""


class Cursor:
    """A position in the data. Reads never pass `end`, which is the end of the current value."""

    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data = data
        self.at = at
        self.end = len(data)

    def error(self, cause: str) -> MbsnapError:
        return MbsnapError(cause, place=f"byte {self.at}")

    def take(self, size: int) -> bytes:
        start = self.at
        if not 0 <= size <= self.end - start:
            raise Undecodable(f"{size:,} bytes are needed and {self.end - start:,} remain")
        self.at = start + size
        return self.data[start : start + size]

    def byte(self) -> int:
        return self.take(1)[0]

    def int32(self) -> int:
        number: int = INT32.unpack(self.take(4))[0]
        return number

    def bool32(self) -> bool:
        number = self.int32()
        if number not in (0, 1):
            raise Undecodable("not a bool")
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
            raise Undecodable("a string has no terminator")
        return text[:-1]

    def guid(self) -> str:
        return "".join(f"{part:08X}" for part in struct.unpack("<4I", self.take(16)))


def pack_string(text: str) -> bytes:
    if not text:
        return INT32.pack(0)
    if text.isascii():
        return INT32.pack(len(text) + 1) + text.encode() + b"\0"
    units = (text + "\0").encode("utf-16-le", "surrogatepass")
    return INT32.pack(-len(units) // 2) + units
