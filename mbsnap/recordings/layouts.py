"""A recording's types, and the paths that their members have in reports."""

import struct
from enum import IntEnum
from typing import NamedTuple

from mbsnap.values.names import STRUCT_TYPE, UNDESCRIBED, fold
from mbsnap.values.paths import ANY_ITEM, Path, id_step, member_step

ENTITIES, FRAGMENTS = "Entities", "Fragments"
ANY_ENTITY: Path = member_step(ENTITIES), ANY_ITEM
CODES = "?bBhHiIqQfd"  # of each kind, for the struct module
_KINDS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float double"
_MEMBER = struct.Struct("<BBII")
_DEEPEST = 32


class Form(IntEnum):
    value, handle, list, text, undescribed, blob = range(6)


class Member(NamedTuple):
    names: tuple[str, ...]  # from the type down, through nested structs
    form: Form
    kind: int
    offset: int
    size: int

    @property
    def code(self) -> str:
        return CODES[self.kind]

    @property
    def label(self) -> str:
        kind = _KINDS.split()[self.kind]
        return {Form.value: kind, Form.list: f"list of {kind}"}.get(self.form, self.form.name)


class Layout(NamedTuple):
    name: str  # in paths
    full_name: str  # as the game gave it
    size: int
    members: list[Member]
    column: int  # the first of its sums: of its ids, then their count, then its members

    @property
    def is_blob(self) -> bool:
        return bool(self.members) and self.members[0].form == Form.blob

    @property
    def path(self) -> Path:
        if self.is_blob:
            return (member_step(self.name),)
        return *ANY_ENTITY, member_step(FRAGMENTS), id_step(STRUCT_TYPE, self.name)

    def path_of(self, member: Member) -> Path:
        return (*self.path, *map(member_step, () if self.is_blob else member.names))


def read_layout(data: bytes, column: int) -> Layout:
    """Decode a TYPE record. Raises ValueError or struct.error on nonsense."""
    name, at = _text(data, 0)
    [size], at = struct.unpack_from("<I", data, at), at + 4
    members, leaves, structs = (
        [],
        set[tuple[str, ...]]({(fold(STRUCT_TYPE),)}),
        set[tuple[str, ...]](),
    )
    while at < len(data):
        member_name, at = _text(data, at)
        form, kind, offset, width = _MEMBER.unpack_from(data, at)
        at += _MEMBER.size
        if kind >= len(CODES) or (form == Form.undescribed and not 1 <= width <= 4):
            raise ValueError(f"the member {member_name} has an unknown kind")
        member_name = f"{UNDESCRIBED}{offset}" if form == Form.undescribed else member_name
        names = _free_names(member_name, leaves, structs)
        members.append(Member(names, Form(form), kind, offset, width))
    if members[1:] and any(one.form == Form.blob for one in members):
        raise ValueError("a blob has members")
    return Layout(name, name, size, members, column)


def _free_names(
    name: str, leaves: set[tuple[str, ...]], structs: set[tuple[str, ...]]
) -> tuple[str, ...]:
    """A name that was given twice gets a number, so that neither member hides the other."""
    names = tuple(name.split(".", _DEEPEST))
    while True:
        key = tuple(map(fold, names))
        outer = {key[:end] for end in range(1, len(key))}
        if key not in leaves and key not in structs and leaves.isdisjoint(outer):
            leaves.add(key)
            structs.update(outer)
            return names
        names = (f"{'_'.join(names)}_{len(leaves)}",)


def _text(data: bytes, at: int) -> tuple[str, int]:
    [size] = struct.unpack_from("<I", data, at)
    return data[at + 4 : at + 4 + size].decode(errors="backslashreplace"), at + 4 + size
