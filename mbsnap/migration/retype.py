"""Rewrites the numbers of a binary file whose declared type has changed.

That includes the numbers in containers, and in the engine's structs that come in several widths,
such as FVector and FVector3f. No value may change on the way.
"""

import re
from math import copysign, isfinite, isnan

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import Edits
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.numbers import insert_numbers
from mbsnap.migration.other_types import explain_other_tag
from mbsnap.values.declared import OptionalType, StructType, Type, mismatch
from mbsnap.values.describe import brief
from mbsnap.values.model import (
    Codec,
    Column,
    List,
    Map,
    Scalar,
    Source,
    Struct,
    Value,
    is_null,
    narrow,
)
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.places import Group
from mbsnap.values.wire import CONTAINERS, FIXED_ARRAY, NUMBERS, WireType, label
from mbsnap.values.wire_types import as_written, wire_type

# Each pattern matches the names of one engine struct in all of its widths.
_STRUCTS_WITH_WIDTHS = (
    *(f"{name}(3[fd])?" for name in ("Vector", "Rotator", "Box", "Sphere", "Ray", "Transform")),
    *(f"{name}2[Dfd]" for name in ("Vector", "Box")),
    *(f"{name}(4[fd])?" for name in ("Quat", "Plane")),
    "Vector4[fd]?",
    "Matrix(44[fd])?",
    *(f"(Int|Uint)(32|64)?{name}" for name in ("Point", "Vector", "Vector2", "Vector4", "Rect")),
)


class _Inexact(Exception):
    """The new type cannot hold the value, which the exception describes."""


def retype(edits: Edits, counted: CountedFindings, member: Group) -> bool:
    """Plan the new type of one member of some structs, or report why it cannot have it.

    Return False if its type is as declared.
    """
    holder, name = member.parent, member.key
    assert holder and name
    old = _recorded_type(member)
    new = _with_declared_widths(old, wire_type(member.declared))
    is_from_header = isinstance(holder.type, StructType) and holder.type.is_generated
    other_type = explain_other_tag(new, member.declared) if is_from_header else None
    if new == old and not other_type:
        return False
    step, owners = member.pattern[-1], list(member.owners(range(len(member))))
    if other_type:
        counted.add("schema", holder, [step], other_type, owners)
        return True

    def replacing(value: Value) -> Insert:
        return Insert(name, value, after=name)

    stream = holder.sample.codec.source
    is_number = _is_number(new) and isinstance(member.sample, Scalar)
    numbers = {}  # by the holder's row; one edit serves them all
    values = member.batch.scalars() if is_number else member.batch
    for owner, value in zip(owners, values, strict=True):
        try:
            if isinstance(value, Value):
                insert = replacing(_converted(value, new, member.declared, stream))
                edits.change(holder, StructEdit([insert], removals={name}), [owner])
            else:
                numbers[owner] = _exactly(value, new)
        except _Inexact as error:
            message = f"it is now {label(new)}, which cannot hold {error} exactly"
            counted.add("schema", holder, [step], message, [owner])
    if numbers:
        codec = editor_of(stream).number_codec(stream, new)
        insert_numbers(edits, holder, numbers, codec, replacing, {name})
    counted.add("retyped", holder, [step], f"{label(old)} becomes {label(new)}", owners)
    return True


def _recorded_type(member: Group) -> WireType:
    """Return its tag's type, with the names of any structs that a legacy tag leaves out."""
    assert member.parent
    slots, position = member.parent.sample.columns[0], member.position(0)
    tagged = (slots.codecs[position] if slots.ends[position] else slots[position].codec).type
    as_read = member.sample.codec.type
    if tagged.name not in CONTAINERS:
        return tagged
    if tagged.name == as_read.name:
        return as_read
    is_legacy_optional = tagged.name == "OptionalProperty" and tagged.children == (
        WireType(as_read.name),
    )
    return WireType(tagged.name, (as_read,)) if is_legacy_optional else tagged


def _is_number(wire: WireType) -> bool:
    return wire.name in NUMBERS and wire.name != "BoolProperty" and not wire.children


def _is_other_width(recorded: WireType, declared: WireType) -> bool:
    old, new = recorded.struct_name, declared.struct_name
    return old != new and any(
        re.fullmatch(names, old) and re.fullmatch(names, new) for names in _STRUCTS_WITH_WIDTHS
    )


def _with_declared_widths(recorded: WireType, declared: WireType) -> WireType:
    """Return the recorded type, with each number and each engine struct as wide as declared."""
    if (_is_number(recorded) and _is_number(declared)) or _is_other_width(recorded, declared):
        return declared
    if declared.name == FIXED_ARRAY and recorded.name != FIXED_ARRAY:  # its first element alone
        return _with_declared_widths(recorded, declared.children[0])
    is_container = recorded.name in CONTAINERS or recorded.name == FIXED_ARRAY
    if is_container and recorded.name == declared.name and recorded.children:
        parts = map(_with_declared_widths, recorded.children, declared.children)
        return WireType(recorded.name, tuple(parts))
    return recorded


def _exactly(number: object, wire: WireType) -> float:
    if not isinstance(number, int | float):
        raise _Inexact(repr(number))
    code = NUMBERS[wire.name]
    if code in "fd":
        result = narrow(number) if code == "f" else float(number)
        if result == number or isnan(number):
            return result
    elif isfinite(number) and number == int(number) and (number or copysign(1, number) > 0):
        return int(number)  # whose range the schema has checked
    raise _Inexact(brief(Scalar(number)))


def _has_widths(wire: WireType) -> bool:
    name = wire.struct_name
    return _is_number(wire) or any(re.fullmatch(names, name) for names in _STRUCTS_WITH_WIDTHS)


def _converted(value: Value, wire: WireType, declared: Type, stream: Source) -> Value:
    """Return a new value of the type `wire` that equals the given one."""
    if declared.name == FIXED_ARRAY and wire.name != FIXED_ARRAY:  # its first element alone
        return _converted(value.columns[0][0], wire, declared.item_type, stream)
    if isinstance(declared, OptionalType) and wire.name == "OptionalProperty":
        if is_null(value):
            return Scalar(None, Codec(wire=wire))
        held = _converted(value, wire.children[0], declared.item, stream)
        held.codec = Codec(held.codec.form, wire)
        return held
    if isinstance(value, Scalar) and _is_number(wire):
        form = editor_of(stream).number_codec(stream, wire).form
        return Scalar(_exactly(value.value, wire), Codec(form, wire))
    if isinstance(value, Struct) and isinstance(declared, StructType):
        return _converted_struct(value, declared, stream)
    if wire.name in CONTAINERS or wire.name == FIXED_ARRAY:
        return _converted_container(value, wire, declared, stream)
    raise _Inexact(brief(value))


def _converted_struct(value: Struct, declared: StructType, stream: Source) -> Struct:
    if mismatch(value.names, declared)[1]:
        raise _Inexact(brief(value))
    members = {}
    for member in declared.members.values():
        old, wire = value.get(member.name), wire_type(member.type)
        if old is None and not member.is_defaulted:
            raise _Inexact(f"{brief(value)} without {member.name}")
        if old is None:  # a transform is tagged, and so may leave out its defaults
            members[member.name] = as_written(member.default_value, member.type, str, binary=True)
        elif _has_widths(wire):
            members[member.name] = _converted(old, wire, member.type, stream)
        else:
            members[member.name] = old
    return Struct.of(members, Codec(wire=wire_type(declared)))


def _converted_container(value: Value, wire: WireType, declared: Type, stream: Source) -> Value:
    def each(column: Column, part: WireType, part_type: Type) -> Column:
        if not _has_widths(part):
            return column
        return Column.of(_converted(old, part, part_type, stream) for old in column)

    def keys(column: Column) -> Column:
        key_type = declared.key_type if wire.name == "MapProperty" else declared.item_type
        return each(column, wire.children[0], key_type)

    def items(column: Column) -> Column:
        return each(column, wire.children[-1], declared.item_type)

    codec = Codec(wire=wire)
    if isinstance(value, Map):  # or a C array with gaps, whose keys are positions
        return Map(
            value.keys if wire.name == FIXED_ARRAY else keys(value.keys), items(value.values), codec
        )
    if isinstance(value, List):
        return List(items(value.items), codec)
    if isinstance(value, Struct) and value.names == (REMOVED, ITEMS):
        removed, added = value.values
        parts = {
            REMOVED: List(keys(removed.columns[0])),
            ITEMS: _converted_container(added, wire, declared, stream),
        }
        return Struct.of(parts, codec)
    if isinstance(value, Scalar) and isinstance(value.value, bytes):
        return List(items(Column.of(map(Scalar, value.value))), codec)
    raise _Inexact(brief(value))
