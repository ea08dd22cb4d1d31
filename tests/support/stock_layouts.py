"""The engine's stock types, built by hand from their description."""

import struct

from synthetic.encode import Tagged, i32, legacy, string

LEGACY, MODERN = Tagged(), Tagged(new_tags=True)
END = string("None")


def of(name):
    return "StructProperty", (name,)


def counting(codes):
    return struct.pack(
        f"<{codes}", *range(1, len(struct.unpack(codes, bytes(struct.calcsize(codes)))) + 1)
    )


def axes(*numbers):
    return dict(zip("XYZW", numbers, strict=False))


def member(style, kind, data, name="A"):
    return style.tag(name, kind, len(data)) + data


LIFE = LEGACY.body({"Hp": 3})
LAYOUTS = {
    "Transform3f": (
        MODERN,
        of("Transform3f"),
        counting("10f"),
        {"Rotation": axes(1, 2, 3, 4), "Translation": axes(5, 6, 7), "Scale3D": axes(8, 9, 10)},
    ),
    "Transform3d, tagged": (
        LEGACY,
        of("Transform3d"),
        legacy({"Scale3D": axes(1.0, 2.0, 3.0)}),
        {"Scale3D": axes(1, 2, 3)},
    ),
    "Box": (
        MODERN,
        of("Box"),
        counting("6d") + b"\1",
        {"Min": axes(1, 2, 3), "Max": axes(4, 5, 6), "IsValid": True},
    ),
    "Box2f": (
        MODERN,
        of("Box2f"),
        counting("4f") + b"\0",
        {"Min": axes(1, 2), "Max": axes(3, 4), "bIsValid": False},
    ),
    "Sphere": (LEGACY, of("Sphere"), counting("4f"), {"Center": axes(1, 2, 3), "W": 4}),
    "Ray": (
        MODERN,
        of("Ray"),
        counting("6d"),
        {"Origin": axes(1, 2, 3), "Direction": axes(4, 5, 6)},
    ),
    "TwoVectors": (
        MODERN,
        of("TwoVectors"),
        counting("6d"),
        {"v1": axes(1, 2, 3), "v2": axes(4, 5, 6)},
    ),
    "Matrix44f": (
        MODERN,
        of("Matrix44f"),
        counting("16f"),
        {f"{row}Plane": axes(*range(4 * at + 1, 4 * at + 5)) for at, row in enumerate("XYZW")},
    ),
    "IntRect": (MODERN, of("IntRect"), counting("4i"), {"Min": axes(1, 2), "Max": axes(3, 4)}),
    "Int64Vector2": (MODERN, of("Int64Vector2"), struct.pack("<2q", -1, 2**40), axes(-1, 2**40)),
    "UintVector4": (MODERN, of("UintVector4"), b"\xff" * 16, axes(*[2**32 - 1] * 4)),
    "FrameNumber": (MODERN, of("FrameNumber"), i32(-7), {"Value": -7}),
    "quantized, Unreal 4": (LEGACY, of("Vector_NetQuantize10"), counting("3f"), axes(1, 2, 3)),
    "quantized, Unreal 5": (
        LEGACY,
        of("Vector_NetQuantize"),
        legacy(axes(1.0, 2.0, 3.0)),
        axes(1, 2, 3),
    ),
    "UTF-8": (MODERN, ("Utf8StrProperty",), i32(4) + "战!".encode(), "战!"),
    "ANSI": (MODERN, ("AnsiStrProperty",), i32(3) + b"ok\0", "ok"),
    "container": (
        LEGACY,
        of("InstancedStructContainer"),
        b"\0"
        + i32(2)
        + string("/Script/M.Life")
        + string("/Script/M.Tag")
        + i32(len(LIFE))
        + LIFE
        + i32(9)
        + END,
        [{"_structType": "/Script/M.Life", "Hp": 3}, {"_structType": "/Script/M.Tag"}],
    ),
    "saved id": (
        LEGACY,
        of("UniqueNetIdRepl"),
        i32(2) + string("EOS") + string("a1"),
        {"Type": "EOS", "Id": "a1"},
    ),
    "saved empty id": (LEGACY, of("UniqueNetIdRepl"), i32(0), {"Type": "", "Id": ""}),
    "empty id": (MODERN, of("UniqueNetIdRepl"), b"\3", {"Type": "", "Id": ""}),
    "padded id": (
        MODERN,
        of("UniqueNetIdRepl"),
        bytes([2 << 3 | 5, 2, 0x0A, 0xBC]),
        {"Type": 2, "Id": "abc"},
    ),
    "named id": (
        MODERN,
        of("UniqueNetIdRepl"),
        bytes([31 << 3]) + string("EOS") + string("x-y"),
        {"Type": "EOS", "Id": "x-y"},
    ),
    "service id": (
        MODERN,
        of("UniqueNetIdRepl"),
        bytes([30 << 3, 4]) + i32(1) + b"\xfe",
        {"Type": 30, "Id": "fe", "Service": 4},
    ),
    "property bag": (
        MODERN,
        of("InstancedPropertyBag"),
        b"\1\2\3",
        {"$raw": "AQID", "$type": "InstancedPropertyBag"},
    ),
}
