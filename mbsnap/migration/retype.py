"""Rewrites the numbers of a binary file whose declared type has changed."""

from math import copysign, isfinite, isnan

from mbsnap.counted_findings import CountedFindings
from mbsnap.editing.edits import Edits
from mbsnap.formats.editor import editor_of
from mbsnap.formats.patch import Insert, StructEdit
from mbsnap.migration.numbers import insert_numbers
from mbsnap.values.batches import Part
from mbsnap.values.declared import Type
from mbsnap.values.describe import brief
from mbsnap.values.model import Codec, Column, List, Map, Raw, Scalar, Source, Struct, Value, narrow
from mbsnap.values.names import ITEMS, REMOVED
from mbsnap.values.places import Group
from mbsnap.values.wire import CONTAINERS, FIXED_ARRAY, NUMBERS, WireType, label
from mbsnap.values.wire_types import wire_type


class _Inexact(Exception):
    pass


def retype(
    edits: Edits, counted: CountedFindings, group: Group, part: Part, declared: Type
) -> bool:
    """One member of the group's structs. False when its type is as declared."""
    sample, position = group.sample, part.position(0)
    assert isinstance(sample, Struct)
    name, stream = sample.names[position], sample.codec.source
    slot = sample.values.codecs[position].type if sample.values.ends[position] else None
    old = slot or sample.values[position].codec.type
    if (new := _renumbered(old, wire_type(declared))) == old:
        return False
    step, numbers = group.step(0, position), {}
    for child in group.below(part):
        is_number = not new.children and isinstance(child.sample, Scalar)
        for at, found in enumerate(child.batch.scalars() if is_number else child.batch):
            try:
                if isinstance(found, int | float):
                    numbers[child.owner(at)] = _exactly(found, new)
                    continue
                assert isinstance(found, Value)
                insert = Insert(name, _converted(found, _with_names(new, found), stream), name)
                edits.change(group, StructEdit([insert], removals={name}), [child.owner(at)])
            except _Inexact as error:
                message = f"it is now {label(new)}, which cannot hold {error} exactly"
                counted.add("schema", group, [step], message, [child.owner(at)])
    if numbers:
        codec = editor_of(stream).number_codec(stream, new)
        insert_numbers(edits, group, numbers, codec, lambda one: Insert(name, one, name), {name})
    counted.add("retyped", group, [step], f"{label(old)} becomes {label(new)}")
    return True


def _is_number(wire: WireType) -> bool:
    return wire.name in NUMBERS and wire.name != "BoolProperty" and not wire.children


def _renumbered(recorded: WireType, declared: WireType) -> WireType:
    """The recorded type, with the declared one's numbers."""
    if _is_number(recorded) and _is_number(declared):
        return declared
    if declared.name == FIXED_ARRAY and recorded.name != FIXED_ARRAY:  # its first element alone
        return _renumbered(recorded, declared.children[0])
    is_container = recorded.name in CONTAINERS or recorded.name == FIXED_ARRAY
    if is_container and recorded.name == declared.name and recorded.children:
        return WireType(
            recorded.name, tuple(map(_renumbered, recorded.children, declared.children))
        )
    return recorded


def _with_names(new: WireType, value: Value) -> WireType:
    """A legacy map was read with the schema's names for its structs."""
    if new.name != value.codec.type.name:
        return new
    pairs = zip(new.children, value.codec.type.children, strict=True)
    return WireType(new.name, tuple(ours if _is_number(ours) else read for ours, read in pairs))


def _exactly(number: float, wire: WireType) -> float:
    code = NUMBERS[wire.name]
    if code in "fd":
        result = narrow(number) if code == "f" else float(number)
        if result == number or isnan(number):
            return result
    elif isfinite(number) and number == int(number) and (number or copysign(1, number) > 0):
        return int(number)  # whose range the schema has checked
    raise _Inexact(brief(Scalar(number)))


def _converted(value: Value, wire: WireType, stream: Source) -> Value:
    def each(column: Column, item: WireType) -> Column:
        if not _is_number(item):
            return column
        return Column.of(_converted(one, item, stream) for one in column)

    codec = Codec(wire=wire)
    if isinstance(value, Raw):
        raise _Inexact(brief(value))
    if isinstance(value, Map):
        keys = value.keys if wire.name == FIXED_ARRAY else each(value.keys, wire.children[0])
        return Map(keys, each(value.values, wire.children[-1]), codec)
    if isinstance(value, Struct):  # a set or map that removes keys
        removed = List(each(value.values[0].columns[0], wire.children[0]))
        return Struct.of(
            {REMOVED: removed, ITEMS: _converted(value.values[1], wire, stream)}, codec
        )
    if isinstance(value, List):
        return List(each(value.items, wire.children[0]), codec)
    assert isinstance(value, Scalar)
    if isinstance(value.value, bytes):
        return List(each(Column.of(map(Scalar, value.value)), wire.children[0]), codec)
    if value.value is None:
        return Scalar(None, codec)
    if not isinstance(value.value, int | float):
        raise _Inexact(brief(value))
    number = wire.children[0] if wire.children else wire
    return Scalar(
        _exactly(value.value, number),
        Codec(editor_of(stream).number_codec(stream, number).form, wire),
    )
