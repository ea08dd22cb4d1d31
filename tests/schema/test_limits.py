"""Limits in a file of their own, and those that were added to a generated schema by hand."""

import json
from functools import reduce

import pytest

import mbsnap
from synthetic import encode
from synthetic.battle import skirmish
from tests.support import ROOT, check, refused, run, write

HEADER = """
UENUM() enum class EGait : uint8 { Walk, Run };
USTRUCT() struct FBase { UPROPERTY() int32 Ammo = 30; };
USTRUCT() struct FSave : public FBase {
    UPROPERTY() float Speed = 1;
    UPROPERTY() EGait Gait = EGait::Walk;
    UPROPERTY() FVector Home = FVector::ZeroVector;
    UPROPERTY() TArray<int32> Scores;
    UPROPERTY() TSet<int32> Seen;
    UPROPERTY() TMap<FString, int32> Stock;
    UPROPERTY() int32 Slots[2] = {0, 0};
    UPROPERTY(Transient) FBase Spare;
};"""
SAVE = {
    "Speed": 2.5,
    "Gait": "Run",
    "Home": {"X": 0.0, "Y": 0.0, "Z": -1.0},
    "Scores": [100],
    "Seen": [100],
    "Stock": {"a": 100},
    "Slots": [100, 0],
    "Ammo": 100,
}
CONFIG = 'schema = "schema.json"\nlimits = "limits.json"\n'
MEMBERS = ("$defs", "FSave", "properties")


def on_members(struct="FSave", **limits):
    return {"$defs": {struct: {"properties": limits}}}


def generate(project):
    return run("schema", "generate", "Save.h", "--root", "FSave", "-o", "schema.json", cwd=project)


def faults(project):
    found = check("validate", "save.json", cwd=project).findings
    return [finding["path"] for finding in found if finding["rule"] == "schema"]


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "Save.h", HEADER)
    write(tmp_path / "save.json", SAVE)
    write(tmp_path / "mbsnap.toml", CONFIG)
    assert generate(tmp_path).code == 0
    return tmp_path


@pytest.mark.parametrize(
    ("limits", "path"),
    [
        (on_members(Ammo={"maximum": 99}), "Ammo"),
        (on_members("FBase", Ammo={"maximum": 99}), "Ammo"),
        ({"properties": {"Ammo": {"maximum": 99}}}, "Ammo"),
        (on_members(Home={"properties": {"Z": {"minimum": 0}}}), "Home.Z"),
        (on_members(Scores={"items": {"maximum": 99}}), "Scores[0]"),
    ],
)
def test_a_limit_survives_regeneration(limits, path, project):
    write(project / "limits.json", limits)
    write(project / "Save.h", HEADER.replace("Speed = 1", "Speed = 2"))
    assert generate(project).code == 0
    assert faults(project) == [path]


def test_limits_hold_for_migrate_edit_workers_and_the_api(project):
    write(project / "limits.json", on_members(Ammo={"maximum": 99}))
    assert check("migrate", "save.json", "--in-place", cwd=project).rules == ["schema"]
    refused(run("edit", "save.json", "--in-place", "--set", "Ammo=101", cwd=project), "at most 99")
    write(project / "other.json", SAVE)
    both = check("validate", "save.json", "other.json", "--jobs", 2, cwd=project)
    assert both.rules == ["schema", "schema"]
    assert not mbsnap.validate(project / "save.json", config=project / "mbsnap.toml").ok


def test_limits_on_the_built_in_records(tmp_path):
    limits = on_members("FAgentTaskSnapshotRecord", TargetUID={"minimum": 10**6})
    write(tmp_path / "limits.json", limits)
    write(tmp_path / "mbsnap.toml", 'limits = "limits.json"')
    write(tmp_path / "save", encode.modern(skirmish()))
    assert set(check("validate", "save", cwd=tmp_path).rules) == {"schema"}


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (on_members(Amo={"maximum": 99}), "no member Amo; did you mean Ammo?"),
        (on_members("FSav", Ammo={"maximum": 99}), "no type FSav; did you mean FSave?"),
        (on_members(Home={"properties": {"W": {"minimum": 0}}}), "no member W"),
        (on_members(Ammo={"maximun": 99}), "did you mean maximum?"),
        (on_members(Ammo={"maximum": "99"}), "invalid JSON Schema"),
        ({"$defs": {"FSave": {"Ammo": {"maximum": 99}}}}, "Ammo is no keyword"),
        ({"FSave": {"Ammo": {"maximum": 99}}}, "write limits as in"),
        (on_members(Ammo={"maximum": float("nan")}), "finite number"),
        ("{", "line 1"),
    ],
)
def test_a_limit_that_would_check_nothing_is_refused(limits, words, project):
    write(project / "limits.json", limits)
    refused(run("validate", "save.json", cwd=project), "limits.json", words)


@pytest.mark.parametrize(
    ("place", "keywords"),
    [
        ((*MEMBERS, "Ammo"), {"maximum": 99}),
        ((*MEMBERS, "Speed"), {"type": "integer"}),
        ((*MEMBERS, "Gait"), {"const": "Walk"}),
        ((*MEMBERS, "Scores"), {"minItems": 2}),
        ((*MEMBERS, "Scores", "items"), {"maximum": 99}),
        ((*MEMBERS, "Seen", "items"), {"maximum": 99}),
        ((*MEMBERS, "Stock", "additionalProperties"), {"maximum": 99}),
        ((*MEMBERS, "Stock", "x-unreal-key"), {"minLength": 2}),
        ((*MEMBERS, "Slots", "x-unreal-item"), {"maximum": 99}),
        (("$defs", "FSave"), {"maxProperties": 3}),
        (("$defs", "EGait"), {"enum": ["Walk"]}),
        ((), {"properties": {"Ammo": {"maximum": 99}}}),
    ],
    ids=str,
)
def test_a_limit_by_hand_is_not_erased_until_it_has_moved(place, keywords, project):
    schema = json.loads((project / "schema.json").read_bytes())
    reduce(dict.get, place, schema).update(keywords)
    by_hand = write(project / "schema.json", schema).read_bytes()
    write(project / "mbsnap.toml", 'schema = "schema.json"')
    found_by_hand = faults(project)
    assert found_by_hand

    result = generate(project)
    refused(result, "schema.json", "by hand", 'limits = "limits.json"')
    assert (project / "schema.json").read_bytes() == by_hand

    write(project / "limits.json", result.err.partition("in that file: ")[2])
    write(project / "mbsnap.toml", CONFIG)
    assert generate(project).code == 0
    assert (project / "schema.json").read_bytes() != by_hand
    assert faults(project) == found_by_hand


def test_only_the_limits_that_have_not_moved_are_asked_for(project):
    schema = json.loads((project / "schema.json").read_bytes())
    members = reduce(dict.get, MEMBERS, schema)
    members["Ammo"]["maximum"], members["Speed"]["minimum"] = 99, 0
    write(project / "schema.json", schema)
    write(project / "limits.json", on_members(Ammo={"maximum": 50}))
    asked = generate(project).err.partition("add this to limits.json: ")[2]
    assert json.loads(asked) == on_members(Speed={"minimum": 0})


def test_the_file_of_limits_is_never_the_output(project):
    limits = write(project / "limits.json", on_members(Ammo={"maximum": 99}))
    refused(run("schema", "generate", "Save.h", "-o", limits, cwd=project), "file of limits")


@pytest.mark.parametrize(
    "untouched",
    [ROOT / "schemas/massbattle.schema.json", *sorted(ROOT.glob("tests/data/**/*.schema.json"))],
    ids=lambda path: path.name,
)
def test_a_schema_as_any_release_wrote_it_is_replaced(untouched, project):
    write(project / "schema.json", untouched.read_bytes())
    assert generate(project).code == 0
    assert "FSave" in json.loads((project / "schema.json").read_bytes())["$defs"]
