"""How a stream begins: the GVAS header, and the versions that decide its layout."""

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from mbsnap.errors import MbsnapError
from mbsnap.formats.document import Save
from mbsnap.formats.tagged.cursor import DAMAGED, Cursor, Misfit

GVAS_MAGIC = b"GVAS"
END_MARK = b"\x05\0\0\0None\0"  # the name "None", which ends every property list

_PROPERTY_TYPE = re.compile(rb".\0\0\0\w+Property\0", re.DOTALL)
_LONGEST_NAME = 1025  # characters with the terminator; a larger count is taken for other data
_CONTROL_SIZES = {b"\0": 1, b"\x02": 2}  # of the bytes before an object's properties, by the first

# The GUIDs of the custom versions that bear on the layout.
_EDITOR_OBJECT = "E4B068EDF49442E9A231DA0B2E46BB41"
_RELEASE_STREAM = "D89B5E4224BD4D468412ACA8DF641779"
_FORTNITE_MAIN = "601D1886AC644F84AA16D3DE0DEAC7D6"
_INSTANCED_STRUCT = "E21E1CAAAF47425E89BF6AD44C44A8BB"


class Dialect(NamedTuple):
    """All that the engine's versions decide about the layout of a stream."""

    new_tags: bool = False  # those of Unreal 5.4 and later, which give the type as a tree
    tag_extensions: bool = False  # an extension block ends every legacy tag
    struct_guids: bool = True  # a legacy struct's tag has a GUID
    inner_tags: bool = True  # an array of structs has a tag between its count and its items
    property_guids: bool = True  # a legacy tag says whether a GUID follows
    element_types: bool = True  # the legacy tags of sets and maps name the types of their parts
    reals: str = "df"  # the `struct` codes that a vector's components may have, the likelier first
    soft_path_strings: int = 3  # how many strings make a soft path
    invariant_text: bool = True  # an FText without a history may still hold a string
    always_sign: bool = True  # a formatted number's options start with one more bool
    wide_text_integers: bool = True  # the integer arguments of an FText have 64 bits

    @staticmethod
    def of(ue4: int, ue5: int, custom: dict[str, int]) -> "Dialect":
        """Return the binary layout rules that follow from the engine versions in a save's header.

        Reading and writing both go by them. `ue4` and `ue5` are the package versions, and `ue5` is
        0 for a file that Unreal 4 wrote. `custom` has the engine's custom versions, keyed by GUID.
        """

        def has_change(guid: str, version: int) -> bool:
            """Return whether the save's engine had made a certain change to its format.

            Unreal counts such changes in "custom versions": this one is number `version` in the
            series `guid`. It is asked only of changes from Unreal 4, which every file from Unreal 5
            has.
            """
            return bool(ue5) or custom.get(guid, 0) >= version

        if ue5 >= 1007:
            soft_path_strings = 3
        elif ue4 >= 514:
            soft_path_strings = 2
        else:
            soft_path_strings = 1
        return Dialect(
            new_tags=ue5 >= 1012,
            tag_extensions=ue5 == 1011,
            struct_guids=ue4 >= 441,
            inner_tags=ue4 >= 500 and ue5 < 1012,
            property_guids=ue4 >= 503,
            element_types=ue4 >= 509,
            reals="df" if ue5 >= 1004 else "fd",
            soft_path_strings=soft_path_strings,
            invariant_text=has_change(_EDITOR_OBJECT, 32),
            always_sign=has_change(_EDITOR_OBJECT, 21),
            wide_text_integers=has_change(_RELEASE_STREAM, 12),
        )


@dataclass
class Habits:
    """How new values are to be written: as the header says, until the stream shows otherwise."""

    real: str = ""  # the `struct` code of a vector's components, once one has been read
    soft_path_strings: int = 3
    bare_sub_paths: bool = False  # a soft path's last string is UTF-8, with no terminator
    instanced_version: bool = False  # early Unreal 5 puts a byte before each instanced struct
    instanced_package: str = "/Script/CoreUObject"  # where InstancedStruct is declared

    @staticmethod
    def of(ue5: int, dialect: Dialect, custom: dict[str, int]) -> "Habits":
        """Return a first guess at how edits should write new values, from a save's header.

        It covers details that vary between engines, such as how many strings make an asset's path,
        and the values that are read later may correct it. `ue5` is the package version, `dialect`
        the layout rules that follow from it, and `custom` the engine's custom versions, keyed by
        GUID.
        """
        return Habits(
            soft_path_strings=dialect.soft_path_strings,
            bare_sub_paths=custom.get(_FORTNITE_MAIN, 0) >= 192,
            instanced_version=_INSTANCED_STRUCT not in custom,
            instanced_package="/Script/CoreUObject" if ue5 >= 1013 else "/Script/StructUtils",
        )


# A stream with no header counts as Unreal 5's. It has legacy tags, new tags, or legacy tags with
# extensions, and the first of these wins a tie.
HEADERLESS = [Dialect.of(ue4=522, ue5=ue5, custom={}) for ue5 in (1009, 1012, 1011)]


def starts_property_list(data: bytes, at: int) -> bool:
    """Return whether a struct of Unreal's tagged properties seems to start at `data[at]`.

    One does at a name and a type, such as "Health" and "FloatProperty", and at the "None" that ends
    a struct. Files have no other mark by which to recognise the format.
    """
    if data.startswith(END_MARK, at):
        return True
    count = int.from_bytes(data[at : at + 4], "little", signed=True)
    name_end = at + 4 + (count if count > 0 else -2 * count)
    has_name = 0 < abs(count) <= _LONGEST_NAME and data[name_end - 1 : name_end] == b"\0"
    return has_name and _PROPERTY_TYPE.match(data, name_end) is not None


def body_start(data: bytes, at: int = 0) -> int | None:
    """Return the offset at which tagged properties begin, if they do at byte `at` or just after it.

    An object may put one or two control bytes before its first property, which a reader must skip.
    Return None if the data holds no properties at either place.
    """
    control_size = _CONTROL_SIZES.get(data[at : at + 1])
    # This goes first: a control byte and a short name's length also read as a very long name's.
    if control_size and starts_property_list(data, at + control_size):
        return at + control_size
    return at if starts_property_list(data, at) else None


def is_tagged(data: bytes) -> bool:
    """Return whether a file is in Unreal's tagged binary, so that the right reader is chosen.

    It may be a save, which starts with "GVAS", or just a struct's members, each after a tag with
    its name and type.
    """
    return data.startswith(GVAS_MAGIC) or body_start(data) is not None


def read_header(cursor: Cursor) -> tuple[Dialect, Habits, Save]:
    """Move the cursor past the GVAS header that starts an Unreal save, and return what it tells.

    That is the layout rules for reading the rest, how edits should write new values, and the engine
    version and save class for reports. Raise if it is damaged.
    """
    try:
        cursor.take(len(GVAS_MAGIC))
        save_version = cursor.int32()
        if not 1 <= save_version <= 3:
            cause = f"unknown GVAS save version {save_version}; 1 to 3 are read"
            raise MbsnapError(cause, place=f"byte {cursor.at}")
        ue4 = cursor.int32()
        ue5 = cursor.int32() if save_version >= 3 else 0
        major, minor, patch, changelist = struct.unpack("<3HI", cursor.take(10))
        branch = cursor.string()
        custom = _read_custom_versions(cursor) if save_version >= 2 else {}
        save_class = cursor.string()
    except Misfit as error:
        cause = f"in the GVAS header, {error}; {DAMAGED}"
        raise MbsnapError(cause, place=f"byte {cursor.at}") from None
    dialect = Dialect.of(ue4, ue5, custom)
    save = Save(f"{major}.{minor}.{patch}", changelist, branch, save_class)
    return dialect, Habits.of(ue5, dialect, custom), save


def _read_custom_versions(cursor: Cursor) -> dict[str, int]:
    """Move the cursor past the custom versions in a save's header, and return them by their GUIDs.

    Some of them decide how values later in the file are laid out.
    """
    cursor.int32()  # the format of the table
    count = cursor.int32()
    return {cursor.guid(): cursor.int32() for _ in range(count)}


def own_bytes_start(data: bytes) -> int | None:
    """Return where a save's GVAS header ends, if something other than properties follows it.

    Some games put bytes of their own there, and the error then advises an --offset past them.
    Return None for any other data, or a damaged header.
    """
    if not data.startswith(GVAS_MAGIC):
        return None
    cursor = Cursor(data, 0, len(data))
    try:
        read_header(cursor)
    except MbsnapError:
        return None
    return cursor.at if body_start(data, cursor.at) is None else None
