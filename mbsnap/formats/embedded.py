"""Decodes the bytes that a file does not describe: byte arrays, raw values and legacy maps."""

from mbsnap.formats.msgpack.extensions import EXTENSION, extension
from mbsnap.formats.tagged.header import body_start
from mbsnap.values.declared import OPEN, Type
from mbsnap.values.model import Raw, Value
from mbsnap.values.spelling import as_bytes
from mbsnap.values.wire import CONTAINERS, WireType, label
from mbsnap.values.wire_types import wire_type

# Of members that the engine serialises by hand, without their names.
IMPLIED_NAMES = """x y z w pitch yaw roll r g b a min max isvalid bisvalid center origin direction
    v1 v2 xplane yplane zplane wplane rotation translation scale3d value $value $items $removed
    _structtype object function path owner type id service flags history invariant namespace key
    source table format arguments name options culture currency""".split()  # noqa: SIM905
_UNNAMED = WireType("StructProperty")


def decode(value: Value, declared: Type) -> Value:
    if isinstance(value, Raw) or value.codec.guessed:
        return value if type(declared) is Type else _as_declared(value, wire_type(declared))
    data = as_bytes(value)
    if data is None or body_start(data) is None:
        return value
    from mbsnap.formats.tagged.reader import look_into

    kept, key = value.codec.source.kept if value.end else {}, ("body", value.start)
    if key not in kept:
        kept[key] = look_into(data, value.codec.source) or value
        if kept[key].codec.source is not value.codec.source and kept[key].end:
            kept[key].codec.source.held_in = value
    return kept[key]


def body_of(array: Value) -> Value:
    """Even one that has lost its last member, and so no longer looks like a body."""
    from mbsnap.formats.tagged.reader import read

    held = decode(array, OPEN)
    return read(as_bytes(array) or b"").value if held is array else held


def read_as(value: Value, wire: WireType) -> Value | None:
    """The bytes of a binary value, or of a converted raw one, under another type."""
    from mbsnap.formats.tagged.reader import reread

    return reread(value, wire)


def content_of(raw: Raw) -> bytes:
    """Its bytes, without a header whose width is up to the writer."""
    return (raw.label == EXTENSION and extension(raw.data)) or raw.data


def is_engine_struct(name: str) -> bool:
    """Whether the engine writes it by hand, as a vector or an instanced struct."""
    from mbsnap.formats.tagged.natives import NATIVES

    return name in NATIVES or name == "InstancedStruct"


def _as_declared(value: Value, wire: WireType) -> Value:
    """A legacy map or set does not name its structs, and a converted file may hold raw values."""
    recorded = value.codec.type
    if value.codec.guessed and recorded.name == wire.name:
        pairs = zip(recorded.children, wire.children, strict=True)
        named = (new if old == _UNNAMED and new.struct_name else old for old, new in pairs)
        return read_as(value, WireType(wire.name, tuple(named))) or value
    if isinstance(value, Raw) and not value.end and _may_be(value.label, wire):
        return read_as(value, wire) or value
    return value


def _may_be(raw_label: str, wire: WireType) -> bool:
    if wire.name in CONTAINERS:
        return raw_label.partition("<")[0] == label(wire).partition("<")[0]
    return raw_label == label(wire) or (raw_label == "struct" and bool(wire.struct_name))
