"""The GVAS header, and the versions that decide a stream's layout."""

import struct
from dataclasses import dataclass, field
from typing import Any

from mbsnap.formats.tagged.cursor import DAMAGED, Cursor, Undecodable

MAGIC = b"GVAS"


@dataclass
class Style:
    """How a stream is written. One with no header counts as recent until it shows otherwise."""

    ue4: int = 522
    ue5: int = 1009
    custom_versions: dict[str, int] = field(default_factory=dict)
    real: str = ""  # the struct code of a vector component, once one has been seen
    packages: dict[str, str] = field(default_factory=dict)  # of the types that tags name

    @property
    def new_tags(self) -> bool:
        return self.ue5 >= 1012

    @property
    def reals(self) -> str:
        """Both widths, the likelier first."""
        return "df" if self.ue5 >= 1004 else "fd"

    @property
    def soft_path_strings(self) -> int:
        return 3 if self.ue5 >= 1007 else 2 if self.ue4 >= 514 else 1

    def has(self, custom_version: str, least: int) -> bool:
        """For changes made in Unreal 4, which any later stream has."""
        return bool(self.ue5) or self.custom_versions.get(custom_version, 0) >= least


def read_header(cursor: Cursor) -> tuple[Style, dict[str, Any]]:
    try:
        cursor.take(len(MAGIC))
        save_version = cursor.int32()
        if not 1 <= save_version <= 3:
            raise cursor.error(f"unknown GVAS save version {save_version}; 1 to 3 are read")
        style = Style(cursor.int32(), cursor.int32() if save_version >= 3 else 0)
        major, minor, patch, changelist = struct.unpack("<3HI", cursor.take(10))
        branch = cursor.string()
        if save_version >= 2:
            cursor.int32()
            versions = range(cursor.int32())
            style.custom_versions = {cursor.guid(): cursor.int32() for _ in versions}
        save_class = cursor.string()
    except Undecodable as error:
        raise cursor.error(f"in the GVAS header, {error}; {DAMAGED}") from None
    engine = f"{major}.{minor}.{patch}"
    return style, {
        "engine": engine,
        "changelist": changelist,
        "branch": branch,
        "class": save_class,
    }
