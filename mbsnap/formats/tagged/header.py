"""How a stream begins: the GVAS header, and the versions that decide its layout."""

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Save
from mbsnap.formats.tagged.cursor import DAMAGED, Cursor, Misfit

MAGIC = b"GVAS"
END = b"\x05\0\0\0None\0"

_TYPE_NAME = re.compile(rb".\0\0\0\w+Property\0", re.DOTALL)
_EDITOR_OBJECT = "E4B068EDF49442E9A231DA0B2E46BB41"
_RELEASE_STREAM = "D89B5E4224BD4D468412ACA8DF641779"
_FORTNITE_MAIN = "601D1886AC644F84AA16D3DE0DEAC7D6"
_INSTANCED_STRUCT = "E21E1CAAAF47425E89BF6AD44C44A8BB"


class Dialect(NamedTuple):
    """All that the versions decide. A stream with no header counts as Unreal 5's."""

    new_tags: bool = False
    tag_extensions: bool = False  # at the end of every legacy tag
    struct_guids: bool = True
    inner_tags: bool = True
    property_guids: bool = True
    element_types: bool = True  # in the tags of sets and maps
    reals: str = "df"  # the struct codes of a vector's component, the likelier first
    soft_path_strings: int = 3
    invariant_text: bool = True
    always_sign: bool = True  # among a formatted number's options
    wide_text_integers: bool = True

    @staticmethod
    def of(ue4: int, ue5: int, custom: dict[str, int]) -> "Dialect":
        def has(version: str, least: int) -> bool:  # for changes made in Unreal 4
            return bool(ue5) or custom.get(version, 0) >= least

        return Dialect(
            new_tags=ue5 >= 1012,
            tag_extensions=ue5 == 1011,
            struct_guids=ue4 >= 441,
            inner_tags=ue4 >= 500 and ue5 < 1012,
            property_guids=ue4 >= 503,
            element_types=ue4 >= 509,
            reals="df" if ue5 >= 1004 else "fd",
            soft_path_strings=3 if ue5 >= 1007 else 2 if ue4 >= 514 else 1,
            invariant_text=has(_EDITOR_OBJECT, 32),
            always_sign=has(_EDITOR_OBJECT, 21),
            wide_text_integers=has(_RELEASE_STREAM, 12),
        )


@dataclass
class Habits:
    """How new values are to be written: as the header says, until the stream shows otherwise."""

    real: str = ""  # the struct code of a vector's component
    soft_path_strings: int = 3
    bare_sub_paths: bool = False  # UTF-8, with no terminator
    instanced_version: bool = False  # early Unreal 5 puts a byte before each instanced struct
    instanced_package: str = "/Script/CoreUObject"

    @staticmethod
    def of(ue5: int, dialect: Dialect, custom: dict[str, int]) -> "Habits":
        return Habits(
            soft_path_strings=dialect.soft_path_strings,
            bare_sub_paths=custom.get(_FORTNITE_MAIN, 0) >= 192,
            instanced_version=_INSTANCED_STRUCT not in custom,
            instanced_package="/Script/CoreUObject" if ue5 >= 1013 else "/Script/StructUtils",
        )


HEADERLESS = [Dialect.of(522, ue5, {}) for ue5 in (1009, 1012, 1011)]


def starts_property_list(data: bytes, at: int) -> bool:
    """Whether the end mark, or a name and a property type, stand here."""
    count = int.from_bytes(data[at : at + 4], "little", signed=True)
    after = at + 4 + (count if count > 0 else -2 * count)
    named = 0 < abs(count) <= 1025 and data[after - 1 : after] == b"\0"
    return data.startswith(END, at) or (named and _TYPE_NAME.match(data, after) is not None)


def body_start(data: bytes, at: int = 0) -> int | None:
    """Where the property list begins: here, or after an object's control bytes."""
    control = {b"\0": 1, b"\x02": 2}.get(data[at : at + 1], 0)
    # A control byte and a short name's length also read as the length of a very long name.
    return next((at + skip for skip in (control, 0) if starts_property_list(data, at + skip)), None)


def is_tagged(data: bytes) -> bool:
    return data.startswith(MAGIC) or body_start(data) is not None


def read_header(cursor: Cursor) -> tuple[Dialect, Habits, Save]:
    try:
        cursor.take(len(MAGIC))
        save_version = cursor.int32()
        if not 1 <= save_version <= 3:
            cause = f"unknown GVAS save version {save_version}; 1 to 3 are read"
            raise MbsnapError(cause, place=f"byte {cursor.at}")
        ue4, ue5 = cursor.int32(), cursor.int32() if save_version >= 3 else 0
        major, minor, patch, changelist = struct.unpack("<3HI", cursor.take(10))
        branch, custom = cursor.string(), {}
        if save_version >= 2:
            cursor.int32()
            custom = {cursor.guid(): cursor.int32() for _ in range(cursor.int32())}
        save_class = cursor.string()
    except Misfit as error:
        cause = f"in the GVAS header, {error}; {DAMAGED}"
        raise MbsnapError(cause, place=f"byte {cursor.at}") from None
    dialect = Dialect.of(ue4, ue5, custom)
    save = Save(f"{major}.{minor}.{patch}", changelist, branch, save_class)
    return dialect, Habits.of(ue5, dialect, custom), save


def own_bytes_start(data: bytes) -> int | None:
    """Return where a sound GVAS header ends, if something other than properties follows it."""
    if not data.startswith(MAGIC):
        return None
    cursor = Cursor(data, 0, len(data))
    try:
        read_header(cursor)
    except MbsnapError:
        return None
    return cursor.at if body_start(data, cursor.at) is None else None
