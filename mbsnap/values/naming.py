"""How a new member is spelled, and where it goes among its neighbours."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from mbsnap.values.declared import StructType, Type
from mbsnap.values.export_text import TEXT
from mbsnap.values.model import List, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.places import Group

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


def keeps_names(value: Value) -> bool:
    """Whether its members are named as they are declared, whatever the file's style."""
    return value.codec.source.records_types or value.codec.source is TEXT


def holds_text(items: Value) -> bool:
    """Whether it is a list whose instanced structs are each a string of text."""
    first = text_of(items.items[0]) if isinstance(items, List) and items.items else None
    return bool(first and items.codec.source is not TEXT and first.startswith("/"))


def spelling_at(group: Group) -> Spell:
    spell: Spell = str
    for one in group.lineage():
        if keeps_names(one.sample):
            spell = str
        elif isinstance(one.sample, Struct):
            spell = spelling_among(one.sample.names, one.type, spell)
    return str if holds_text(group.sample) else spell


def preceding(names: Sequence[str], struct: Type, new: str) -> str | None:
    """The nearest member declared before it that the record has. An undeclared one goes last."""
    if not (isinstance(struct, StructType) and (target := struct.member(new)) and target.name):
        return names[-1] if names else None
    present = {struct.member(name): name for name in names}
    after = STRUCT_TYPE if STRUCT_TYPE in names else None
    for member in struct.members.values():
        if member is target:
            break
        after = present.get(member, after)
    return after
