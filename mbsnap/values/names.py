"""Member names, and the spellings of one name."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from mbsnap.wording import quoted

UNDESCRIBED = "_undescribed_"  # and an offset: a recording's bytes that no member describes
STRUCT_TYPE = "_structType"  # the member in which an instanced struct names its type
ITEMS, REMOVED = "$items", "$removed"  # a set or map that also lists removed keys

_BLUEPRINT_SUFFIX = re.compile(r"_\d+_[0-9a-f]{32}$")


class Shape:
    """A struct's member names. Records with the same members share one."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.may_be_raw = "$raw" in names  # as convert writes an undecoded value
        self.type_at = names.index(STRUCT_TYPE) if STRUCT_TYPE in names else None

    @cached_property
    def _positions(self) -> dict[str, int]:
        folded = {fold(name): at for at, name in enumerate(self.names)}
        return folded | {name.lower(): at for at, name in enumerate(self.names)}

    def find(self, name: str) -> int | None:
        """The position of the member, however this record spells it."""
        return self._positions.get(name.lower())


shape_of = lru_cache(maxsize=4096)(Shape)


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A member name without its letter case or the suffix that a Blueprint struct adds."""
    return _BLUEPRINT_SUFFIX.sub("", name.lower())


def short_name(enumerator: str) -> str:
    """Without its enum's name. A flags enum has several, as in EElement::Fire | EElement::Ice."""
    if "|" not in enumerator or "::" not in enumerator:
        return enumerator.rpartition("::")[2]
    return " | ".join(flag.rpartition("::")[2].strip() for flag in enumerator.split("|"))


def first_repeat(names: Sequence[str]) -> tuple[int, str] | None:
    """The position of the first name that has occurred before, and the error's words."""
    seen: dict[str, str] = {}
    for position, name in enumerate(names):
        if name.lower() in seen:
            first = seen[name.lower()]
            spelled = "" if first == name else f" (also spelled {quoted(first)})"
            return position, f"duplicate key {quoted(name)}{spelled} in one object; keep one"
        seen[name.lower()] = name
    return None


def is_id_key(name: str) -> bool:
    """Such as 17, Archer_2, a GUID or (Index=1,Serial=2)."""
    return bool(re.fullmatch(r".*\d\)?|\{?[0-9a-f-]{32,36}}?", fold(name)))
