"""Spells a new member's name the way that its neighbours are spelled."""

from collections.abc import Callable
from functools import lru_cache

from mbsnap.values.declared import Type

Spell = Callable[[str], str]


def lower_first(name: str) -> str:
    return name[:1].lower() + name[1:]


def standardize(name: str) -> str:
    """FJsonObjectConverter::StandardizeCase."""
    return lower_first(name).replace("ID", "Id")


_STYLES: tuple[Spell, ...] = (str, standardize, lower_first, str.lower, str.upper)


@lru_cache(maxsize=1024)
def spelling_among(keys: tuple[str, ...], struct: Type, outer: Spell) -> Spell:
    """The style that explains most keys. The enclosing object's wins a tie."""
    declared = {key: member.name for key in keys if (member := struct.member(key))}
    if not any(declared.values()):
        telling = [key for key in keys if key[:1].isalpha() and not key.startswith("b")]
        return standardize if telling and all(key == standardize(key) for key in telling) else outer
    return max(
        (outer, *_STYLES),
        key=lambda spell: sum(spell(name) == key for key, name in declared.items()),
    )
