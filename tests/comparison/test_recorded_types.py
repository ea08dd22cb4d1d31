"""Equal bytes prove equality only under equal types."""

import struct

import pytest

from synthetic import encode
from synthetic.encode import Tagged, i32, string
from tests.support import diff

LEGACY, MODERN = Tagged(), Tagged(new_tags=True)
END = string("None")


def of(name, package="/Script/Demo"):
    """Return the property type of the struct with this name."""
    return "StructProperty", (name, (package,))


def enum(name, underlying="ByteProperty"):
    """Return the property type of the enum with this name."""
    return "EnumProperty", (name, ("/Script/Demo",)), (underlying,)


def body(kind, data, style=MODERN):
    """Return a binary file whose one member, A, has this property type and these bytes."""
    return style.tag("A", kind, len(data)) + data + END


def array(kind, count, data):
    """Return a binary file whose member A claims `count` items of a type, in these bytes."""
    return body(("ArrayProperty", kind), i32(count) + data)


TARGET = MODERN.body({"Target": 3})


@pytest.mark.parametrize(
    ("client", "server", "labels"),
    [
        (body(of("Charge"), TARGET), body(of("Rout"), TARGET), ("Charge", "Rout")),
        (
            body(of("Charge"), encode.legacy({"Target": 3}), LEGACY),
            body(of("Rout"), TARGET),
            ("Charge", "Rout"),
        ),
        (
            array(of("Charge"), 40, TARGET * 40),
            array(of("Rout"), 40, TARGET * 40),
            ("TArray<Charge>", "TArray<Rout>"),
        ),
        (
            array(of("Charge"), 0, b""),
            array(of("Rout"), 0, b""),
            ("TArray<Charge>", "TArray<Rout>"),
        ),
        (body(("IntProperty",), i32(1)), body(("UInt32Property",), i32(1)), ("int32", "uint32")),
        (
            body(("FloatProperty",), struct.pack("<f", 1)),
            body(("DoubleProperty",), struct.pack("<d", 1)),
            ("float", "double"),
        ),
        (
            body(of("Vector"), bytes(12), LEGACY),
            body(of("Vector"), bytes(24)),
            ("Vector of float", "Vector of double"),
        ),
        (
            body(enum("EMood"), string("Calm")),
            body(enum("ESea"), string("Calm")),
            ("EMood", "ESea"),
        ),
        (
            body(enum("E"), string("Calm")),
            body(enum("E", "IntProperty"), string("Calm")),
            ("Enum(E, uint8)", "Enum(E, int32)"),
        ),
    ],
)
def test_one_warning_for_a_member(client, server, labels, tmp_path):
    [found] = diff(tmp_path, client, server).findings
    assert (found["rule"], found["severity"], found["path"]) == ("type-differs", "warning", "A")
    assert (found["client"], found["server"]) == labels


def test_save_classes(tmp_path):
    save = encode.gvas({"Gold": 1})
    assert diff(tmp_path, save.replace(b"BattleSave", b"BridgeSave"), save).places == [
        ("type-differs", "")
    ]
    assert diff(tmp_path, save.replace(b"Demo.Battle", b"Game.Battle"), save).findings == []
    assert diff(tmp_path, encode.legacy({"Gold": 1}), save).findings == []


def test_a_package_path_alone_does_not_count(tmp_path):
    def fragment(package):
        return encode.modern({"Fragments": [{"_structType": f"/Script/{package}.Life", "Hp": 1}]})

    assert (
        diff(tmp_path, body(of("Rout", "/Script/Other"), TARGET), body(of("Rout"), TARGET)).findings
        == []
    )
    assert diff(tmp_path, fragment("Old"), fragment("New")).findings == []


@pytest.mark.parametrize("count", [2, 40], ids=["short", "table"])
def test_equal_bytes_of_other_types_or_counts_differ(count, tmp_path):
    data = struct.pack("<3d", 1, 2, 3) * count
    vectors = array(of("Vector"), count, data)
    for other in (array(of("Rotator"), count, data), array(of("Vector"), 2 * count, data)):
        result = diff(tmp_path, other, vectors)
        assert (result.code, result.rules.count("type-differs")) == (1, 1)


def test_a_retyped_member_of_many_fragments_is_one_warning(tmp_path):
    def world(shield):
        """Return 30 entities whose Shield has this value, and the type that it implies."""

        def fragments(uid):
            return [
                {"_structType": "/Script/M.Life", "Shield": shield},
                {"_structType": "/Script/M.Tag"},
            ]

        return encode.modern(
            {"Entities": [{"UniqueID": uid, "Fragments": fragments(uid)} for uid in range(30)]}
        )

    assert diff(tmp_path, world(5), world(5.0)).places == [
        ("type-differs", "Entities[*].Fragments[_structType=Life].Shield")
    ]
    assert diff(tmp_path, world(5), world(5.0), "--ignore", "**.Shield").findings == []


def test_equal_bytes_in_a_signed_and_an_unsigned_point(tmp_path):
    client, server = (body(of(name), i32(-1) + i32(2)) for name in ("IntPoint", "UintPoint"))
    assert diff(tmp_path, client, server).places == [("changed", "A.X"), ("type-differs", "A")]


@pytest.mark.parametrize("other", [None, "NaN"])
def test_a_column_of_zeros_against_one_of_another_kind(other, tmp_path):
    client, server = (
        {"A": [{"UniqueID": uid, "Speed": speed} for uid in range(20)]} for speed in (0.0, other)
    )
    assert diff(tmp_path, client, server).rules == ["changed"] * 20


def test_a_folder_that_is_named_like_a_recorded_frame_holds_plain_files(tmp_path):
    """Only a recording's entities have no order, so these must not pass for one's."""
    entities = [{"UniqueID": 1, "Gold": 5}, {"UniqueID": 2, "Gold": 6}]
    folder = tmp_path / "Server.mbrec@112 dumps"
    result = diff(folder, {"Entities": entities[::-1]}, {"Entities": entities})
    assert result.rules == ["reordered"]
