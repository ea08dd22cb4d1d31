"""Unreal's binary primitives: how to read each with a cursor, and how to pack it again."""

import struct

INT32 = struct.Struct("<i")
DAMAGED = "the file is cut off or damaged"


class Misfit(Exception):
    """The bytes do not have the layout that was tried. Another may fit, or they stay raw."""


class TooShort(Misfit):
    """The layout that was tried needs more bytes than remain."""

    def __init__(self, needed: int, remaining: int) -> None:
        """Word the error for a value that needs more bytes than remain for it in the file."""
        super().__init__(f"{needed:,} bytes are needed and {remaining:,} remain")


class Cursor:
    """A position in the data. Each read moves it on, and raises Misfit before it passes `limit`."""

    __slots__ = ("at", "data", "limit")

    def __init__(self, data: bytes, at: int, limit: int) -> None:
        """Prepare to read Unreal's values in turn, from byte `at` of `data` up to `limit`."""
        self.data = data
        self.at = at
        self.limit = limit

    def take(self, size: int) -> bytes:
        """Return the next `size` bytes and move past them, or raise TooShort if fewer remain.

        Every read goes through here, so that none can run past the value that is being read.
        """
        start = self.at
        if not 0 <= size <= self.limit - start:
            raise TooShort(size, self.limit - start)
        self.at = start + size
        return self.data[start : start + size]

    def byte(self) -> int:
        """Read the next byte of the binary snapshot, and return it as a number from 0 to 255."""
        return self.take(1)[0]

    def int32(self) -> int:
        """Read the next four bytes as Unreal writes an int32: signed and little-endian."""
        return int.from_bytes(self.take(4), "little", signed=True)

    def count(self) -> int:
        """Read the next int32 as a count of items, and return it.

        If so many cannot follow, raise Misfit: the bytes are not what they were taken for.
        """
        count = self.int32()
        if not 0 <= count <= self.limit - self.at:
            raise Misfit("not a count")
        return count

    def bool32(self) -> bool:
        """Read the next bool, which Unreal writes as four bytes, and return it.

        If it is neither 0 nor 1, raise Misfit: the bytes are not what they were taken for.
        """
        number = self.int32()
        if number not in (0, 1):
            raise Misfit("not a bool")
        return number == 1

    def string(self) -> str:
        """Return the next FString, without its terminator.

        The cursor moves past it. Unreal writes text and names so. It starts with a count of
        characters, which is negative if they are UTF-16. Raise Misfit if the bytes are no such
        string.
        """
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
        """Return the next FGuid as Unreal prints it, in 32 upper-case hex digits."""
        return "".join(f"{part:08X}" for part in struct.unpack("<4I", self.take(16)))


def pack_string(text: str) -> bytes:
    """Return text for an edit as Unreal usually writes an FString: 8-bit for ASCII, else UTF-16."""
    if not text:
        return INT32.pack(0)
    return pack_narrow(text) if text.isascii() else pack_wide(text)


def pack_narrow(text: str) -> bytes:
    """Return text as Unreal's 8-bit FString, for an edit: a count, characters and a terminator."""
    return INT32.pack(len(text) + 1) + text.encode("latin-1") + b"\0"


def pack_wide(text: str) -> bytes:
    """Return text as Unreal's UTF-16 FString, for an edit: negative count, text and terminator."""
    units = (text + "\0").encode("utf-16-le", "surrogatepass")
    return INT32.pack(-len(units) // 2) + units


def pack_guid(digits: str) -> bytes:
    """Return the 16 bytes that an edit writes for an FGuid which is given as 32 hex digits.

    Unreal stores it as four little-endian integers.
    """
    return b"".join(bytes.fromhex(digits[at : at + 8])[::-1] for at in range(0, 32, 8))
