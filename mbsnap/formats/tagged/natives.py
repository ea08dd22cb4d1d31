"""Values with a fixed layout: numbers, and the engine's structs that serialise themselves."""

import struct
from functools import lru_cache
from typing import Any

from mbsnap.formats.values import Node, Record, Single, record

NUMBERS = {
    "Int8Property": "b", "Int16Property": "h", "IntProperty": "i", "Int64Property": "q",
    "ByteProperty": "B", "UInt16Property": "H", "UInt32Property": "I", "UInt64Property": "Q",
    "FloatProperty": "f", "DoubleProperty": "d",
}  # fmt: skip
_NODES = {code: Node(name) for name, code in NUMBERS.items()}

REAL = "r"  # float before large world coordinates, double since
_REAL_STRUCTS = {
    "Vector": "X Y Z",
    "Vector2D": "X Y",
    "Vector4": "X Y Z W",
    "Rotator": "Pitch Yaw Roll",
    "Quat": "X Y Z W",
    "Plane": "X Y Z W",
}
_SIZED = {
    "Vector3": "Vector", "Vector2": "Vector2D", "Vector4": "Vector4",
    "Rotator3": "Rotator", "Quat4": "Quat", "Plane4": "Plane",
}  # fmt: skip

# Each member is a struct code or the name of another native struct.
NATIVES: dict[str, dict[str, str]] = {
    **{name: dict.fromkeys(members.split(), REAL) for name, members in _REAL_STRUCTS.items()},
    **{
        f"{name}{code}": dict.fromkeys(_REAL_STRUCTS[like].split(), code)
        for name, like in _SIZED.items()
        for code in "fd"
    },
    "LinearColor": dict.fromkeys("RGBA", "f"),
    "Color": dict.fromkeys("BGRA", "B"),
    "IntPoint": dict.fromkeys("XY", "i"),
    "IntVector": dict.fromkeys("XYZ", "i"),
    "Box": {"Min": "Vector", "Max": "Vector", "IsValid": "B"},
    "Box2D": {"Min": "Vector2D", "Max": "Vector2D", "bIsValid": "B"},
    "Matrix": dict.fromkeys(["XPlane", "YPlane", "ZPlane", "WPlane"], "Plane"),
}


@lru_cache
def codes(name: str) -> str:
    """The struct codes of a native struct's numbers, in wire order."""
    return "".join(codes(code) if code in NATIVES else code for code in NATIVES[name].values())


@lru_cache
def _types(name: str, real: str) -> dict[str, Node]:
    return {
        member: Node("StructProperty", (Node(code),))
        if code in NATIVES
        else _NODES[code.replace(REAL, real)]
        for member, code in NATIVES[name].items()
    }


def unpack(name: str, real: str, data: bytes) -> Record:
    numbers = iter(struct.unpack("<" + codes(name).replace(REAL, real), data))

    def build(code: str) -> Any:
        if code in NATIVES:
            members = {member: build(inner) for member, inner in NATIVES[code].items()}
            return record(code, members, _types(code, real))
        return Single(next(numbers)) if code.replace(REAL, real) == "f" else next(numbers)

    result: Record = build(name)
    return result


def unpack_by_size(name: str, data: bytes) -> Record | None:
    """At whichever width fills the data exactly, if either does."""
    return next((unpack(name, real, data) for real in "df" if size(name, real) == len(data)), None)


def size(name: str, real: str) -> int:
    return struct.calcsize("<" + codes(name).replace(REAL, real))


def pack(name: str, real: str, value: dict[str, Any]) -> bytes:
    return b"".join(
        pack(code, real, value[member])
        if code in NATIVES
        else struct.pack("<" + code.replace(REAL, real), value[member])
        for member, code in NATIVES[name].items()
    )
