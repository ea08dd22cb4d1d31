"""The engine's stock types, built by hand from their description. No real sample is known."""

import json
import struct

import pytest

import mbsnap
from synthetic.encode import i32, legacy, string
from tests.support import ROOT, check, diff, run, schema_of, write
from tests.support.stock_layouts import (
    END,
    LAYOUTS,
    LEGACY,
    MODERN,
    axes,
    counting,
    member,
    of,
)
from tests.support.tagged_layouts import LAYOUTS as OTHER_LAYOUTS

RELEASED = ROOT / "tests/data/released"


def dump_of(name):
    """Return a dump whose one member, A, has the layout of this name."""
    style, kind, data, _ = LAYOUTS[name]
    return member(style, kind, data) + END


@pytest.mark.parametrize(("style", "kind", "data", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_type_is_decoded_and_equals_its_conversion(style, kind, data, expected, tmp_path):
    file = write(tmp_path / "body", member(style, kind, data) + END)
    converted = json.loads(run("convert", file).data)
    assert converted == {"A": expected}
    assert diff(tmp_path, converted, file.read_bytes()).findings == []


@pytest.mark.parametrize(("style", "kind", "data", "_"), [*LAYOUTS.values(), *OTHER_LAYOUTS])
def test_each_type_is_written_as_it_was_read(style, kind, data, _, tmp_path):
    body = member(style, kind, data) + END
    root = mbsnap.load(write(tmp_path / "body", body)).document.value
    assert root.codec.write(root) == body


@pytest.mark.parametrize(("valid", "rules"), [(True, []), (1, []), (False, ["changed"])])
def test_the_valid_byte_of_a_box_is_a_bool(valid, rules, tmp_path):
    text = {"a": {"min": axes(1, 2, 3), "max": axes(4, 5, 6), "isValid": valid}}
    assert diff(tmp_path, text, dump_of("Box")).rules == rules


@pytest.mark.parametrize(
    ("other", "rules"),
    [
        ({"a": "EOS:abc"}, []),
        ({"a": "abc"}, []),
        ({"a": "STEAM:abc"}, ["changed"]),
        ({"a": "INVALID"}, ["changed"]),
        (dump_of("padded id"), []),
        (dump_of("named id"), ["changed"]),
    ],
)
def test_one_id_in_a_save_a_dump_and_json(other, rules, tmp_path):
    saved = member(LEGACY, of("UniqueNetIdRepl"), i32(3) + string("EOS") + string("abc")) + END
    assert diff(tmp_path, other, saved).rules == rules


@pytest.mark.parametrize("style", [LEGACY, MODERN], ids=["legacy", "modern"])
def test_defaults_are_written(style, tmp_path):
    header = """USTRUCT() struct FA { GENERATED_BODY()
        UPROPERTY() int32 Gold = 0;
        UPROPERTY() FUtf8String Title;
        UPROPERTY() FBox3f Bounds = FBox3f(ForceInit);
        UPROPERTY() FInt64Point Cell = FInt64Point(1, -2);
        UPROPERTY() FVector_NetQuantize At = FVector_NetQuantize(1, 2, 3);
    };"""
    flags = schema_of(tmp_path, header, "--root", "FA")
    file = write(tmp_path / "save", style.body({"Gold": 5}))
    assert run("migrate", file, "--in-place", *flags).code == 0
    data = file.read_bytes()
    assert member(style, ("Utf8StrProperty",), i32(0), "Title") in data
    assert bytes(25) in data and struct.pack("<2q", 1, -2) in data
    assert style.body(axes(1.0, 2.0, 3.0)) in data
    assert check("validate", file, *flags).findings == []


CELLS = """USTRUCT() struct FCamp { GENERATED_BODY()
        UPROPERTY() int32 Tents = 0; UPROPERTY() int32 Fires = 2; };
    USTRUCT() struct FLand { GENERATED_BODY()
        UPROPERTY() TMap<FIntPoint, FCamp> Camps;
        UPROPERTY() TSet<FVector> Wells;
        UPROPERTY() TMap<int32, FRotator> Winds;
    };"""


def land(camp, yaw=2.0):
    """Return a legacy dump of FLand, with one entry in each of its maps and in its set."""
    unnamed = ("StructProperty",)
    one_entry = i32(0) + i32(1)  # after no removed keys
    camps = one_entry + counting("2i") + legacy(camp)
    wells = one_entry + counting("3d")
    winds = one_entry + i32(7) + struct.pack("<3d", 1, yaw, 3)
    return (
        member(LEGACY, ("MapProperty", unnamed, unnamed), camps, "Camps")
        + member(LEGACY, ("SetProperty", unnamed), wells, "Wells")
        + member(LEGACY, ("MapProperty", ("IntProperty",), unnamed), winds, "Winds")
        + END
    )


def test_legacy_maps_and_sets_take_their_structs_from_the_schema(tmp_path):
    flags, camp = schema_of(tmp_path, CELLS, "--root", "FLand"), {"Tents": 4, "Fires": 2}
    result = diff(tmp_path, land(camp, yaw=5.0), land(camp), *flags)
    assert (result.places, result.summary["caveats"]) == ([("changed", 'Winds["7"].Yaw')], [])
    assert json.loads(run("convert", tmp_path / "server", *flags).data) == {
        "Camps": [{"key": axes(1, 2), "value": camp}],
        "Wells": [axes(1, 2, 3)],
        "Winds": [{"key": 7, "value": {"Pitch": 1, "Yaw": 2, "Roll": 3}}],
    }
    without_schema = check("diff", tmp_path / "client", tmp_path / "server")
    assert "3 values could not" in without_schema.summary["caveats"][0]
    old = write(tmp_path / "old", land({"Tents": 4}))
    assert run("migrate", old, "--in-place", *flags).code == 0
    assert old.read_bytes() == land(camp)


def test_a_byte_array_with_only_the_end_mark_and_a_trailer_is_an_empty_body(tmp_path):
    empty, full = (legacy({"Data": legacy(body) + bytes(4)}) for body in ({}, {"Count": 1}))
    assert diff(tmp_path, empty, full).places == [("only-on-server", "Data.Count")]


def stock_body():
    """Return the dump that the first release converted to stock-types.json."""
    body = b""
    for number, name in enumerate(["Transform3f", "Box", "Sphere", "IntRect", "UTF-8", "saved id"]):
        _, kind, data, _ = LAYOUTS[name]
        body += member(MODERN, kind, data, name=f"M{number}")
    return body + END


def test_what_the_first_release_converted_still_equals_its_source(tmp_path):
    converted = (RELEASED / "stock-types.json").read_bytes()
    assert b'"$raw"' in converted and b'"IsValid": 1' in converted
    assert diff(tmp_path, converted, stock_body()).findings == []
    other = stock_body().replace(counting("4i"), struct.pack("<4i", 1, 2, 3, 9))
    assert diff(tmp_path, converted, other).places == [("changed", "M3.Max.Y")]


def test_a_legacy_key_that_looks_like_the_start_of_a_tag(tmp_path):
    unnamed, rest = ("StructProperty",), legacy({"Q": 3})
    entry = i32(0) + i32(1) + i32(10) + i32(1) + rest
    file = write(tmp_path / "grid", member(LEGACY, ("MapProperty", unnamed, unnamed), entry) + END)
    header = """USTRUCT() struct FCell { UPROPERTY() int32 Q = 0; };
        USTRUCT() struct FGrid { UPROPERTY() TMap<FIntPoint, FCell> A; };"""
    converted = run("convert", file, *schema_of(tmp_path, header, "--root", "FGrid")).data
    assert json.loads(converted) == {"A": [{"key": axes(10, 1), "value": {"Q": 3}}]}


def test_the_only_member_of_a_native_struct_can_be_set(tmp_path):
    """The struct and its member have the very same bytes, which must not confuse the read-back."""
    file = write(tmp_path / "body", dump_of("FrameNumber"))
    assert run("edit", file, "--set", "A.Value=3", "--in-place").code == 0
    assert file.read_bytes() == member(MODERN, of("FrameNumber"), i32(3)) + END
