"""The first item of an empty binary container is written as the engine would write it."""

import pytest

from synthetic import encode
from synthetic.encode import Tagged, Typed, keyed
from synthetic.world import fragment
from tests.support import run, schema_of, write
from tests.support.editing import edited, like

HEADER = """
USTRUCT() struct FBuff { UPROPERTY() int32 Power = 1; };
UCLASS() class UBattleSave : public USaveGame {
    UPROPERTY() TArray<FInstancedStruct> Fragments;
    UPROPERTY() TMap<FString, FInstancedStruct> Named;
};"""
BUFF = fragment("Buff", Power=7)
BUFF_TEXT = '{"_structType": "/Script/Demo.Buff", "Power": 7}'
INSTANCED = Tagged().type_of("Fragments", {})
both_tags = pytest.mark.parametrize("new_tags", [False, True], ids=["legacy", "modern"])


def with_version_byte(value):
    """Return an instanced struct with a version byte, which a synthetic save's header asks for."""
    return Typed(INSTANCED, lambda tags, name: b"\0" + tags.struct("InstancedStruct", value))


def save(new_tags, fragments=(), named=None, **others):
    """Return a save with these Fragments, this map Named, and any other members before them."""
    members = {
        "Fragments": list(fragments),
        "Named": keyed(named or {}, like={"": with_version_byte({})}),
    }
    return encode.gvas(others | members, new_tags)


@pytest.fixture
def schema(tmp_path):
    return schema_of(tmp_path, HEADER, "--root", "UBattleSave")


@both_tags
def test_set_writes_the_version_byte_that_the_header_asks_for(new_tags, schema, tmp_path):
    new = edited(tmp_path, save(new_tags), "--set", f"Fragments=[{BUFF_TEXT}]", *schema)[1]
    assert new == save(new_tags, [with_version_byte(BUFF)])


@both_tags
def test_the_first_value_of_a_map_has_it(new_tags, schema, tmp_path):
    new = edited(tmp_path, save(new_tags), "--set", f'Named={{"a": {BUFF_TEXT}}}', *schema)[1]
    assert new == save(new_tags, named={"a": with_version_byte(BUFF)})


@both_tags
def test_convert_like_writes_it(new_tags, schema, tmp_path):
    new = like(tmp_path, save(new_tags), {"Fragments": [BUFF], "Named": {}}, *schema)
    assert new == save(new_tags, [with_version_byte(BUFF)])


@both_tags
def test_a_fragment_that_a_move_makes_has_it(new_tags, tmp_path):
    write(tmp_path / "Demo/Demo.Build.cs", "")
    schema = schema_of(tmp_path / "Demo", HEADER, "--root", "UBattleSave")
    file = write(tmp_path / "save", save(new_tags, Power=7))
    move = "Power=Fragments[_structType=Buff].Power"
    assert run("migrate", file, "--in-place", "--move", move, *schema).code == 0
    assert file.read_bytes() == save(new_tags, [with_version_byte(BUFF)])


@both_tags
def test_the_files_other_instanced_structs_outrank_its_header(new_tags, schema, tmp_path):
    old = save(new_tags, Load=BUFF)
    new = edited(tmp_path, old, "--set", f"Fragments=[{BUFF_TEXT}]", *schema)[1]
    assert new == save(new_tags, [BUFF], Load=BUFF)


@both_tags
def test_a_first_vector_is_as_wide_as_the_files_others(new_tags, tmp_path):
    tags, home = Tagged(new_tags, real="f"), {"X": 1.0, "Y": 2.0, "Z": 3.0}
    old = tags.body({"Locations": [], "Home": home})
    new = edited(tmp_path, old, "--set", 'Locations=[{"X": 4, "Y": 5, "Z": 6}]')[1]
    assert new == tags.body({"Locations": [{"X": 4.0, "Y": 5.0, "Z": 6.0}], "Home": home})
