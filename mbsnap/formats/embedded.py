"""Decodes the bytes that a file does not describe: byte arrays, raw values and legacy maps.

The reader of tagged binary is imported only when it is needed, since most JSON needs none.
"""

from mbsnap.formats.msgpack.extensions import EXTENSION, type_and_data
from mbsnap.formats.tagged.header import body_start
from mbsnap.formats.tagged.vague_types import UNNAMED_STRUCT
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.model import Raw, Value
from mbsnap.values.spelling import as_bytes
from mbsnap.values.wire import CONTAINERS, WireType, label
from mbsnap.values.wire_types import wire_type

# The members that the engine serialises without their names, so a search of the bytes misses them.
IMPLIED_NAMES = """x y z w pitch yaw roll r g b a min max isvalid bisvalid center origin direction
    v1 v2 xplane yplane zplane wplane rotation translation scale3d value $value $items $removed
    _structtype object function path owner type id service flags history invariant namespace key
    source table format arguments name options culture currency""".split()  # noqa: SIM905


def decode(value: Value, declared: Type) -> Value:
    """Return what a byte array or an undecoded value really holds, to inspect and compare it.

    A byte array may hold a whole object in Unreal's binary format. Undecoded (`Raw`) bytes can be
    read as `declared`, their type in the schema. So can a map from before Unreal 5.4, which does
    not name its structs and so has a `guessed` layout. Any other value comes back as it is.
    """
    if isinstance(value, Raw) or value.codec.guessed:
        # A bare `Type` means that the schema says nothing about the value.
        is_untyped = type(declared) is Type
        return value if is_untyped else _as_declared(value, wire_type(declared))
    data = as_bytes(value)
    if data is None or body_start(data) is None:
        return value
    if not value.end:  # it lies in no file, so it has no place to be remembered by
        return _open_byte_array(value, data)
    # Each array is opened once, and the result is cached on its file by the array's offset.
    kept, key = value.codec.source.kept, ("body", value.start)
    if key not in kept:
        kept[key] = _open_byte_array(value, data)
    return kept[key]


def _open_byte_array(array: Value, data: bytes) -> Value:
    """Return the object that a game serialised into a byte array, or else the array itself.

    `data` is the content of `array`, and is read in Unreal's binary format so that its members can
    be inspected. The result notes which array holds it, so that edits can be written back there.
    """
    from mbsnap.formats.tagged.reader import look_into

    body = look_into(data, array.codec.source) or array
    # Only an array that could be opened gives a value with bytes of its own to link back.
    if body.codec.source is not array.codec.source and body.end:
        body.codec.source.held_in = array
    return body


def body_of(array: Value) -> Value:
    """Return the struct in a byte array that is known to hold Unreal's tagged properties.

    After an edit inside such an array, the result is checked by reading it back. `decode` opens
    most arrays, but leaves one that now has no members, which is then read here.
    """
    from mbsnap.formats.tagged.reader import read

    body = decode(array, OPEN)
    return read(as_bytes(array) or b"").value if body is array else body


def read_as(value: Value, wire: WireType) -> Value | None:
    """Return a value's bytes decoded again as the Unreal type `wire`, or None if they do not fit.

    It helps when the file says too little of a type, and a schema or the other file in a diff knows
    more. Only a value in Unreal's binary format has bytes to decode again, or one that `convert`
    copied undecoded from there.
    """
    from mbsnap.formats.tagged.reader import reread

    return reread(value, wire)


def comparable_bytes(raw: Raw) -> bytes:
    """Return the bytes by which a diff compares a value that could not be decoded.

    A MessagePack extension loses its header, whose width is up to the writer.
    """
    if raw.label == EXTENSION:
        return type_and_data(raw.data) or raw.data
    return raw.data


def is_engine_struct(name: str) -> bool:
    """Return whether Unreal writes the struct of this name in a layout of its own, as for Vector.

    Such a struct is written without its members' names, so migrations and queries treat it apart
    from a game's own structs.
    """
    from mbsnap.formats.tagged.natives import NATIVES

    return name in NATIVES or name == "InstancedStruct"


def _as_declared(value: Value, declared: WireType) -> Value:
    """Return a value decoded again by the schema's type, or unchanged if `declared` does not fit.

    The schema supplies what the file leaves out: a map or set from before Unreal 5.4 does not name
    its structs, and a converted file may hold undecoded (`Raw`) bytes.
    """
    recorded = value.codec.type
    # In such a map or set, put the schema's struct wherever the file has an unnamed one.
    if value.codec.guessed and recorded.name == declared.name:
        children = tuple(
            in_schema if in_file == UNNAMED_STRUCT and in_schema.struct_name else in_file
            for in_file, in_schema in zip(recorded.children, declared.children, strict=True)
        )
        return read_as(value, WireType(declared.name, children)) or value
    # With no `end` offset, the bytes were not read from a binary file but from converted data.
    if isinstance(value, Raw) and not value.end and _label_allows(value.label, declared):
        return read_as(value, declared) or value
    return value


def _label_allows(raw_label: str, wire: WireType) -> bool:
    """Return whether undecoded bytes may be of the type `wire`, which the schema declares for them.

    `raw_label` is what the file calls their type, such as "TMap<int32, struct>". Only the kind of a
    container counts, and "struct" fits any struct. This keeps bytes from being decoded as an
    unrelated type.
    """
    if wire.name in CONTAINERS:
        return raw_label.partition("<")[0] == label(wire).partition("<")[0]
    return raw_label == label(wire) or (raw_label == "struct" and bool(wire.struct_name))
