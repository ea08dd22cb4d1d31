"""The engine's stock types: their members in wire order, and what their constructors set."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.support import check, write

REALS = {"f": "float", "d": "double"}
INTEGERS = {
    "Int": "int32", "Int32": "int32", "Int64": "int64",
    "Uint": "uint32", "Uint32": "uint32", "Uint64": "uint64",
}  # fmt: skip
SHAPES = {"Point": "X Y", "Vector": "X Y Z", "Vector2": "X Y", "Vector4": "X Y Z W"}


def each(kind, names):
    return [(name, kind) for name in names.split()]


NATIVE = {
    "FTransform3f": each("FQuat4f", "Rotation") + each("FVector3f", "Translation Scale3D"),
    "FTransform3d": each("FQuat4d", "Rotation") + each("FVector3d", "Translation Scale3D"),
    "FBox": each("FVector", "Min Max") + each("bool", "IsValid"),
    "FBox3f": each("FVector3f", "Min Max") + each("bool", "IsValid"),
    "FBox3d": each("FVector3d", "Min Max") + each("bool", "IsValid"),
    "FBox2D": each("FVector2D", "Min Max") + each("bool", "bIsValid"),
    "FBox2f": each("FVector2f", "Min Max") + each("bool", "bIsValid"),
    "FSphere": [("Center", "FVector"), ("W", "double")],
    "FSphere3f": [("Center", "FVector3f"), ("W", "float")],
    "FSphere3d": [("Center", "FVector3d"), ("W", "double")],
    "FRay": each("FVector", "Origin Direction"),
    "FRay3f": each("FVector3f", "Origin Direction"),
    "FRay3d": each("FVector3d", "Origin Direction"),
    "FTwoVectors": each("FVector", "v1 v2"),
    "FMatrix": each("FPlane", "XPlane YPlane ZPlane WPlane"),
    "FMatrix44f": each("FPlane4f", "XPlane YPlane ZPlane WPlane"),
    "FMatrix44d": each("FPlane4d", "XPlane YPlane ZPlane WPlane"),
    "FRotator3d": each("double", "Pitch Yaw Roll"),
    "FFrameNumber": each("int32", "Value"),
    **{
        f"F{name}4{width}": each(real, "X Y Z W")
        for name in ("Vector", "Quat", "Plane")
        for width, real in REALS.items()
    },
    **{
        f"F{prefix}{shape}": each(scalar, axes)
        for prefix, scalar in INTEGERS.items()
        for shape, axes in SHAPES.items()
    },
    **{f"F{prefix}Rect": each(f"F{prefix}Point", "Min Max") for prefix in INTEGERS},
}
QUANTIZED = [f"FVector_NetQuantize{form}" for form in ("", "10", "100", "Normal")]
OPAQUE = ["FUniqueNetIdRepl", "FInstancedStructContainer", "FInstancedPropertyBag"]


def xyz(*values):
    return dict(zip("XYZW", values, strict=False))


ZERO = xyz(0, 0, 0)
PLANES = ["XPlane", "YPlane", "ZPlane", "WPlane"]
IDENTITY = [xyz(1, 0, 0, 0), xyz(0, 1, 0, 0), xyz(0, 0, 1, 0), xyz(0, 0, 0, 1)]
UNMOVED = {"Rotation": xyz(0, 0, 0, 1), "Translation": ZERO, "Scale3D": xyz(1, 1, 1)}
DEFAULTS = {
    "FBox @": None,
    "FBox @{ForceInit}": {"Min": ZERO, "Max": ZERO, "IsValid": False},
    "FBox @ = FBox(FVector(-1), FVector(2))": {
        "Min": xyz(-1, -1, -1),
        "Max": xyz(2, 2, 2),
        "IsValid": True,
    },
    "FBox2f @{ForceInitToZero}": {"Min": xyz(0, 0), "Max": xyz(0, 0), "bIsValid": False},
    "FSphere @": None,
    "FSphere3f @{FVector3f(1, 2, 3), 4}": {"Center": xyz(1, 2, 3), "W": 4},
    "FRay @": {"Origin": ZERO, "Direction": xyz(0, 0, 1)},
    "FRay3f @{ForceInitToZero}": {"Origin": ZERO, "Direction": xyz(0, 0, 1)},
    "FRay @{FVector(0), FVector(2, 0, 0)}": None,
    "FTwoVectors @": {"v1": ZERO, "v2": ZERO},
    "FMatrix @": None,
    "FMatrix @{ForceInit}": dict.fromkeys(PLANES, xyz(0, 0, 0, 0)),
    "FMatrix44f @ = FMatrix44f::Identity": dict(zip(PLANES, IDENTITY, strict=True)),
    "FTransform3f @": UNMOVED,
    "FTransform3d @{FVector3d(1, 2, 3)}": UNMOVED | {"Translation": xyz(1, 2, 3)},
    "FVector4f @": None,
    "FQuat4d @{ForceInit}": xyz(0, 0, 0, 1),
    "FInt64Point @": None,
    "FInt64Point @{5000000000, -1}": xyz(5000000000, -1),
    "FUintVector4 @{7}": xyz(7, 7, 7, 7),
    "FIntVector2 @ = FIntVector2::NoneValue": xyz(-1, -1),
    "FIntRect @": {"Min": xyz(0, 0), "Max": xyz(0, 0)},
    "FUintRect @{1, 2, 3, 4}": {"Min": xyz(1, 2), "Max": xyz(3, 4)},
    "FFrameNumber @": {"Value": 0},
    "FFrameNumber @ = 24": {"Value": 24},
    "FFrameNumber @ = Now()": None,
    "FVector_NetQuantize @": None,
    "FVector_NetQuantize10 @{ForceInit}": ZERO,
    "FVector_NetQuantize100 @{1, 2, 3}": xyz(1, 2, 3),
    "FVector_NetQuantizeNormal @ = FVector::UpVector": xyz(0, 0, 1),
    "FUtf8String @": "",
    'FUtf8String @ = UTF8TEXT("é")': "é",
    'FAnsiString @ = "plain"': "plain",
    'FAnsiString @ = "é"': None,
}


def generated(folder, members, *flags, more=""):
    body = "".join(f"UPROPERTY() {member};\n" for member in members)
    header = write(folder / "Test.h", f"{more}\nUSTRUCT() struct FTest {{ {body} }};")
    result = check("schema", "generate", header, "-o", folder / "s.json", *flags)
    assert result.code == 0, result.err
    return json.loads((folder / "s.json").read_bytes()), result


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    names = [*NATIVE, *QUANTIZED, *OPAQUE, "FUtf8String", "FAnsiString"]
    return generated(tmp_path_factory.mktemp("all"), [f"{name} My{name}" for name in names])


@pytest.fixture(scope="module")
def defaults(tmp_path_factory):
    members = [member.replace("@", f"M{at}") for at, member in enumerate(DEFAULTS)]
    schema, _ = generated(tmp_path_factory.mktemp("defaults"), members)
    return dict(zip(DEFAULTS, schema["$defs"]["FTest"]["properties"].values(), strict=True))


def layout(definition):
    return [
        (name, node.get("x-unreal-type") or node["$ref"].removeprefix("#/$defs/"))
        for name, node in definition["properties"].items()
    ]


def test_none_is_undefined_and_every_note_is_about_the_project(everything):
    schema, result = everything
    Draft202012Validator.check_schema(schema)
    assert {(note["rule"], note["path"][:6]) for note in result.findings} == {
        ("unknown-default", "FTest.")
    }


@pytest.mark.parametrize("name", NATIVE)
def test_native_structs(everything, name):
    definition = everything[0]["$defs"][name]
    assert layout(definition) == NATIVE[name]
    assert definition["x-unreal-native"]
    assert definition["x-unreal-package"] == "/Script/CoreUObject"


@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized_vectors_are_property_lists(everything, name):
    definition = everything[0]["$defs"][name]
    assert layout(definition) == each("double", "X Y Z")
    assert "x-unreal-native" not in definition
    assert definition["x-unreal-package"] == "/Script/Engine"


@pytest.mark.parametrize("name", ["FUtf8String", "FAnsiString"])
def test_strings(everything, name):
    member = everything[0]["$defs"]["FTest"]["properties"][f"My{name}"]
    assert member == {"type": "string", "x-unreal-type": name, "default": ""}


@pytest.mark.parametrize("name", OPAQUE)
def test_shapeless_types_take_any_value_without_a_note(everything, name):
    schema, result = everything
    assert schema["$defs"]["FTest"]["properties"][f"My{name}"] == {"$ref": f"#/$defs/{name}"}
    assert schema["$defs"][name] == {"x-unreal-kind": "unknown"}
    assert f"FTest.My{name}" not in [note["path"] for note in result.findings]


@pytest.mark.parametrize("member", DEFAULTS)
def test_defaults(defaults, member):
    assert defaults[member].get("default") == DEFAULTS[member]


@pytest.mark.parametrize("name", OPAQUE)
def test_only_a_container_reaches_every_struct(tmp_path, name):
    more = "USTRUCT() struct FOther {};"
    schema, _ = generated(tmp_path, [f"{name} Held"], "--root", "FTest", more=more)
    assert ("FOther" in schema["$defs"]) == (name == "FInstancedStructContainer")


def test_a_projects_own_struct_of_the_same_name_wins(tmp_path):
    more = """USTRUCT() struct FInt64Vector { UPROPERTY() int64 Row = 3;
        static const FInt64Vector ZeroValue{}; };"""
    schema, _ = generated(tmp_path, ["FInt64Vector Cell = FInt64Vector::ZeroValue"], more=more)
    assert schema["$defs"]["FTest"]["properties"]["Cell"]["default"] == {"Row": 3}


def test_diff_does_not_count_stock_structs_as_added_or_removed(tmp_path):
    text = "USTRUCT() struct FTest {{ UPROPERTY() {} At; }};"
    old = write(tmp_path / "Old.h", text.format("FVector_NetQuantize"))
    new = write(tmp_path / "New.h", text.format("FVector_NetQuantize10"))
    assert check("schema", "diff", old, new).places == [("member-retyped", "FTest.At")]
