"""Layouts that the engine-written files do not show, built by hand from their description."""

import struct

from synthetic.encode import Tagged, i32, string

LEGACY, MODERN = Tagged(), Tagged(new_tags=True)
INT, STRUCT = ("IntProperty",), ("StructProperty",)
INSTANCED = ("StructProperty", ("InstancedStruct",))
FRAGMENT = string("/Script/Demo.Life") + i32(len(LEGACY.body({"Hp": 3}))) + LEGACY.body({"Hp": 3})
LIFE = {"_structType": "/Script/Demo.Life", "Hp": 3}
LAYOUTS = [
    (
        LEGACY,
        ("MapProperty", STRUCT, STRUCT),
        i32(0) + i32(1) + b"\xff" * 28,
        {"$raw": "AAAAAAEAAAD/" + "/" * 36, "$type": "TMap<struct, struct>"},
    ),
    (LEGACY, INSTANCED, FRAGMENT, LIFE),
    (LEGACY, INSTANCED, b"\0" + FRAGMENT, LIFE),
    (LEGACY, INSTANCED, b"\xab\xab\xab\xab\0" + FRAGMENT, LIFE),
    (MODERN, INSTANCED, bytes(8), {}),
    (MODERN, ("OptionalProperty", INT), i32(1) + i32(9), 9),
    (MODERN, ("OptionalProperty", INT), i32(0), None),
    (LEGACY, ("OptionalProperty", INT), i32(1) + LEGACY.member("Value", 9), 9),
    (
        LEGACY,
        ("StructProperty", ("Vector",)),
        struct.pack("<3f", 1, 2, 3),
        {"X": 1, "Y": 2, "Z": 3},
    ),
    (
        MODERN,
        ("StructProperty", ("Color",)),
        bytes([1, 2, 3, 4]),
        {"B": 1, "G": 2, "R": 3, "A": 4},
    ),
    (
        MODERN,
        ("StructProperty", ("Guid",)),
        struct.pack("<4I", 1, 2, 3, 255),
        "000000010000000200000003000000FF",
    ),
    (
        MODERN,
        ("MapProperty", INT, INT),
        i32(-1) + i32(1) + i32(4) + i32(5),
        [{"key": 4, "value": 5}],
    ),
    (
        MODERN,
        ("SetProperty", INT),
        i32(1) + i32(7) + i32(1) + i32(8),
        {"$removed": [7], "$items": [8]},
    ),
    (
        LEGACY,
        ("MapProperty", INT, STRUCT),
        i32(0) + i32(1) + i32(4) + b"\xff" * 12,
        [{"key": 4, "value": {"$raw": "/" * 16, "$type": "struct"}}],
    ),
    (LEGACY, ("SoftObjectProperty",), string("/Game/A.A") + string("Sub"), "/Game/A.A:Sub"),
    (MODERN, ("TextProperty",), i32(0) + b"\x09ab", {"$raw": "AAAAAAlhYg==", "$type": "FText"}),
]
