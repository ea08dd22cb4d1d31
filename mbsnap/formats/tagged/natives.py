"""The engine's structs that serialise themselves: members one after another, with no tags."""

from collections.abc import Mapping
from itertools import accumulate

from mbsnap.formats.tagged.codec import TaggedCodec, TaggedSource
from mbsnap.formats.tagged.scalars import Number
from mbsnap.values.model import Column, Struct, Value
from mbsnap.values.names import shape_of
from mbsnap.values.wire import NUMBERS, UNRECORDED, Form, WireType, struct_type

REAL = "r"  # float before large world coordinates, double since
_WIDTHS = {code: WireType(name) for name, code in NUMBERS.items()}


def _each(members: str, code: str) -> dict[str, str]:
    return dict.fromkeys(members.split(), code)


def _with_reals(code: str, suffixes: dict[str, str]) -> dict[str, dict[str, str]]:
    def named(family: str) -> str:
        return family + suffixes.get(family, "")

    vector, flat = named("Vector"), "Vector2D" if code == REAL else f"Vector2{code}"
    return {
        vector: _each("X Y Z", code),
        flat: _each("X Y", code),
        "Vector4" if code == REAL else f"Vector4{code}": _each("X Y Z W", code),
        named("Rotator"): _each("Pitch Yaw Roll", code),
        named("Quat"): _each("X Y Z W", code),
        named("Plane"): _each("X Y Z W", code),
        named("Matrix"): _each("XPlane YPlane ZPlane WPlane", named("Plane")),
        named("Box"): {**_each("Min Max", vector), "IsValid": "?"},
        flat.replace("Vector", "Box"): {**_each("Min Max", flat), "bIsValid": "?"},
        named("Sphere"): {"Center": vector, "W": code},
        named("Ray"): _each("Origin Direction", vector),
    }


def _sized(code: str) -> dict[str, dict[str, str]]:
    digits = (
        _each("Vector Rotator Box Sphere Ray", "3") | _each("Quat Plane", "4") | {"Matrix": "44"}
    )
    transform = {"Rotation": f"Quat4{code}", **_each("Translation Scale3D", f"Vector3{code}")}
    structs = _with_reals(code, {family: digit + code for family, digit in digits.items()})
    return structs | {f"Transform3{code}": transform}


def _with_integers(prefix: str, code: str) -> dict[str, dict[str, str]]:
    return {
        f"{prefix}Point": _each("X Y", code),
        f"{prefix}Vector2": _each("X Y", code),
        f"{prefix}Vector": _each("X Y Z", code),
        f"{prefix}Vector4": _each("X Y Z W", code),
        f"{prefix}Rect": _each("Min Max", f"{prefix}Point"),
    }


_INTEGERS = {"Int": "i", "Int32": "i", "Int64": "q", "Uint": "I", "Uint32": "I", "Uint64": "Q"}
# Native in Unreal 4, and property lists since.
QUANTIZED = {f"Vector_NetQuantize{kind}" for kind in ("", "10", "100", "Normal")}

# Each member is a struct code or the name of another native struct.
NATIVES: dict[str, dict[str, str]] = {
    **_with_reals(REAL, {}),
    **_sized("f"),
    **_sized("d"),
    **{
        name: members
        for prefix, code in _INTEGERS.items()
        for name, members in _with_integers(prefix, code).items()
    },
    **dict.fromkeys(QUANTIZED, _each("X Y Z", REAL)),
    "TwoVectors": _each("v1 v2", "Vector"),
    "LinearColor": _each("R G B A", "f"),
    "Color": _each("B G R A", "B"),
    "FrameNumber": {"Value": "i"},
}


def has_reals(name: str) -> bool:
    return any(
        code == REAL or (code in NATIVES and has_reals(code)) for code in NATIVES[name].values()
    )


class Fields(TaggedCodec):
    """A struct whose members follow one another."""

    def __init__(
        self,
        stream: TaggedSource,
        members: Mapping[str, TaggedCodec],
        wire: WireType = UNRECORDED,
        form: Form = "plain",
    ) -> None:
        super().__init__(form, wire, stream)
        self.shape, self.members = shape_of(tuple(members)), list(members.values())

    def read(self, start: int, limit: int) -> Value:
        bounds = [start]
        for member in self.members:
            bounds.append(member.skip(bounds[-1], limit))
        values = Column(self.members, bounds[:-1], bounds[1:])
        return Struct(self.shape, values, self, start, bounds[-1])

    def write(self, value: Value) -> bytes:
        found = map(self.kind(value, Struct).get, self.shape.names)
        pairs = zip(self.members, found, strict=True)
        return b"".join(member.write(self.kind(one, Value)) for member, one in pairs)


class Native(Fields):
    is_native = True

    def __init__(
        self, name: str, real: str, stream: TaggedSource, is_recorded: bool = True
    ) -> None:
        def member(code: str) -> TaggedCodec:
            if code in NATIVES:
                return Native(code, real, stream, is_recorded=False)
            return Number(code.replace(REAL, real), stream, form="flag" if code == "?" else "plain")

        self.real = real if has_reals(name) else ""
        wire = struct_type(name, _WIDTHS[real]) if self.real else struct_type(name)
        members = {key: member(code) for key, code in NATIVES[name].items()}
        super().__init__(stream, members, wire if is_recorded else UNRECORDED, "native")
        self.bounds = list(accumulate((one.size or 0 for one in self.members), initial=0))
        self.size = self.bounds[-1]

    @property
    def is_usual(self) -> bool:
        if self.type.struct_name in QUANTIZED and self.source.dialect.reals[0] == "d":
            return False
        return self.real in ("", self.source.habits.real or self.real)

    def read(self, start: int, limit: int) -> Value:
        end, bounds = self.skip(start, limit), list(map(start.__add__, self.bounds))
        if self.real and end == limit:
            self.source.habits.real = self.real
        return Struct(self.shape, Column(self.members, bounds[:-1], bounds[1:]), self, start, end)
