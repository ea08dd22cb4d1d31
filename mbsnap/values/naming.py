"""How a new member is spelled, and where it goes among its neighbours."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from mbsnap.values.declared import StructType, Type
from mbsnap.values.export_text import TEXT
from mbsnap.values.model import List, Struct, Value, text_of
from mbsnap.values.names import STRUCT_TYPE
from mbsnap.values.places import Group

Spell = Callable[[str], str]  # from a declared name to a file's key; `str` leaves it as it is


def _lower_first(name: str) -> str:
    """Return the name with its first letter in lower case: uniqueID for UniqueID.

    It is one of the styles in which a file may spell its members' names.
    """
    return name[:1].lower() + name[1:]


def standardize(name: str) -> str:
    """Return the name as Unreal's FJsonObjectConverter writes it: uniqueId for UniqueID.

    A member that is added to such a file, or renamed in it, must be spelled like the others.
    """
    return _lower_first(name).replace("ID", "Id")


_STYLES: tuple[Spell, ...] = (str, standardize, _lower_first, str.lower, str.upper)


@lru_cache(maxsize=1024)
def spelling_among(keys: tuple[str, ...], struct: Type, outer: Spell) -> Spell:
    """Return a function that spells a new member's name in the style of an object's other `keys`.

    An edit uses it so that what it adds looks like the rest of the file. `struct` is the object's
    type in the schema. If that declares UniqueID and Health, the keys uniqueId and health give
    `standardize`, the style of Unreal's JSON writer. The style that explains most keys wins, and in
    a tie that is `outer`, the enclosing object's style.
    """
    declared = {key: member.name for key in keys if (member := struct.member(key))}
    if not any(declared.values()):
        # Only the keys can tell. A bool such as bActive starts in lower case in any style.
        telling = [key for key in keys if key[:1].isalpha() and not key.startswith("b")]
        return standardize if telling and all(key == standardize(key) for key in telling) else outer
    return max(
        (outer, *_STYLES),
        key=lambda spell: sum(spell(name) == key for key, name in declared.items()),
    )


def keeps_names(value: Value) -> bool:
    """Return whether the value's format always spells members' names exactly as they are declared.

    Binary files and Unreal's struct text do, so a new member needs no restyling there. JSON may
    have uniqueId for UniqueID.
    """
    return value.codec.source.records_types or value.codec.source is TEXT


def holds_text(items: Value) -> bool:
    """Return whether the value is a list of structs as strings, like ["/Script/Game.Health(Hp=1)"].

    A struct that an edit adds to it must be written as text too. The first item decides. A list
    that was itself parsed out of such a string (whose source is `TEXT`) does not count.
    """
    first = text_of(items.items[0]) if isinstance(items, List) and items.items else None
    return bool(first and items.codec.source is not TEXT and first.startswith("/"))


def spelling_at(group: Group) -> Spell:
    """Return a function that spells a new member's name in the file's style, such as uniqueId.

    `group` is the alike values that an edit writes into. The style is inferred from the member
    names of all that encloses them, from the top of the file down to their own.
    """
    spell: Spell = str  # which leaves a name as it is declared
    for level in group.lineage():
        if keeps_names(level.sample):  # as binary files and Unreal's struct text do
            spell = str
        elif isinstance(level.sample, Struct):
            spell = spelling_among(level.sample.names, level.type, spell)
    # A struct that is added to a list of structs as text keeps its declared names too.
    return str if holds_text(group.sample) else spell


def preceding(names: Sequence[str], struct: Type, new: str) -> str | None:
    """Return which of a struct's member `names` an added member `new` should follow.

    That is the nearest one that its type in the schema, `struct`, declares before it, so that the
    file keeps the declared order. None means that it goes first. An undeclared member goes last.
    """
    target = struct.member(new)
    if not (isinstance(struct, StructType) and target and target.name):
        return names[-1] if names else None
    present = {struct.member(name): name for name in names}
    after = STRUCT_TYPE if STRUCT_TYPE in names else None
    for member in struct.members.values():
        if member is target:
            break
        after = present.get(member, after)
    return after
