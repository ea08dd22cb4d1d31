"""--schema and --redirects, on types generated from headers."""

import json

import pytest

from synthetic import encode
from synthetic.battle import task
from tests.support import ROOT, check, diff, refused, run, validate, write

HEADER = """
UENUM() enum class EBPTaskSnapshotType : uint8 { MoveTo, ChaseAttack };
UENUM() enum class ENavMode : uint8 { Direct, Field = 4 };
USTRUCT() struct FLife { GENERATED_BODY()
    UPROPERTY() float Health = 1.f;
    UPROPERTY() int32 Armour = 0;
};
USTRUCT() struct FHero { GENERATED_BODY()
    FHero() { Life.Health = 50.f; }
    UPROPERTY() int32 Gold = 7;
    UPROPERTY() EBPTaskSnapshotType TaskType = EBPTaskSnapshotType::MoveTo;
    UPROPERTY() FLife Life;
    UPROPERTY() TArray<FLife> Pets;
    UPROPERTY() TArray<FInstancedStruct> Fragments;
};
UCLASS() class UEverything : public USaveGame { GENERATED_BODY()
    UPROPERTY() int32 Gold;
    UPROPERTY() TMap<FName, int32> Stock;
    UPROPERTY() TSet<int32> Seen;
    UPROPERTY() FGuid Id;
    UPROPERTY() FText Title = INVTEXT("Hi");
    UPROPERTY() FTransform Pose;
    UPROPERTY() FColor Tint = FColor(1, 2, 3, 4);
    UPROPERTY() FDateTime When;
    UPROPERTY() TObjectPtr<UObject> Owner;
    UPROPERTY() TSoftObjectPtr<UObject> Icon;
    UPROPERTY() FInstancedStruct Extra;
    UPROPERTY() TArray<uint8> Blob;
    UPROPERTY() TArray<FVector> Route = { FVector(1, 2, 3) };
    UPROPERTY() int64 Big = 5000000000;
    UPROPERTY() int32 Slots[3] = { 4, 5, 6 };
    UPROPERTY(Transient) int32 Cache = 0;
};
"""
REDIRECTS = """[CoreRedirects]
+StructRedirects=(OldName="/Script/Demo.Vitals",NewName="/Script/Demo.Life")
+PropertyRedirects=(OldName="Hero.Coins",NewName="Gold")
+PropertyRedirects=(OldName="Hero.Animals",NewName="Pets")
+PropertyRedirects=(OldName="/Script/Demo.Life.Plating",NewName="Armour")
+EnumRedirects=(OldName="EBPTaskSnapshotType",ValueChanges=(("Hunt","ChaseAttack")))
"""


@pytest.fixture(scope="module")
def schemas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemas")
    header = write(folder / "Game.h", HEADER)
    roots = {"hero": ["--root", "FHero"], "everything": ["--root", "UEverything"], "all": []}
    flags = {
        name: ["--schema", write(folder / name, run("schema", "generate", header, *root).data)]
        for name, root in roots.items()
    }
    return flags | {
        "redirects": ["--redirects", write(folder / "Engine.ini", REDIRECTS), *flags["hero"]]
    }


def hero(**members):
    life = {"Health": 50.0, "Armour": 0}
    return {"Gold": 7, "TaskType": "MoveTo", "Life": life, "Pets": [], "Fragments": []} | members


def test_any_struct_validates_and_a_stranger_does_not_pass(schemas, tmp_path):
    assert validate(tmp_path, hero(), *schemas["hero"]).findings == []
    assert validate(tmp_path, hero(Gold=0.5), *schemas["hero"]).places == [("schema", "Gold")]
    refused(validate(tmp_path, {"Other": 1}, *schemas["hero"]), "shares no member with FHero")


def test_an_absent_member_means_its_owners_default(schemas, tmp_path):
    sparse, pet = hero(Life={}, Pets=[{}]), {"Health": 1, "Armour": 0}
    assert diff(tmp_path, sparse, hero(Pets=[pet]), *schemas["hero"]).findings == []
    run("migrate", tmp_path / "client", "--in-place", *schemas["hero"])
    assert json.loads((tmp_path / "client").read_text()) == hero(Pets=[pet])


def test_instanced_structs_are_checked_against_the_type_that_they_name(schemas, tmp_path):
    bad = {"_structType": "/Script/Demo.Life", "Health": "much", "Armour": 0}
    payload = {
        "Tasks": [],
        "Entities": [{"Parts": [bad, {"_structType": "/Script/Demo.Unknown", "A": 1}]}],
    }
    assert validate(tmp_path, payload, *schemas["all"]).places == [
        ("schema", "Entities[0].Parts[_structType=Life].Health"),
        ("unknown-type", "Entities[0].Parts[_structType=Unknown]"),
    ]
    sparse = encode.modern(hero(Fragments=[{"_structType": "/Script/Demo.Life"}]))
    assert validate(tmp_path, sparse, *schemas["hero"]).findings == []
    assert check("migrate", tmp_path / "snapshot", "--check", *schemas["hero"]).findings == []


def test_maps_and_sets_compare_by_key(schemas, tmp_path):
    server = {"Stock": {"Wood": 1, "Ore": 2}, "Seen": [1, 2]}
    assert (
        diff(
            tmp_path,
            {"stock": {"ore": 2, "wood": 1}, "seen": [1, 2]},
            server,
            *schemas["everything"],
        ).findings
        == []
    )
    assert diff(
        tmp_path, {"Stock": {"Ore": 3, "Wood": 1}, "Seen": [2]}, server, *schemas["everything"]
    ).places == [
        ("changed", 'Stock["Ore"]'),
        ("only-on-server", 'Seen["1"]'),
    ]


def test_the_users_enum_names_the_overlays_numbers(schemas, tmp_path):
    file = write(tmp_path / "tasks", [task(1, NavigationMode=4, GoalType=9)])
    assert "4 (Field)" in run("inspect", file, "--task", 1, *schemas["all"]).out
    assert check("validate", file, *schemas["all"]).rules == ["schema"]


@pytest.mark.parametrize("name", encode.ENCODERS)
def test_every_kind_of_default_can_be_written(name, schemas, tmp_path):
    file = write(tmp_path / "save", encode.ENCODERS[name]({"Gold": 3}))
    assert run("migrate", file, "--in-place", *schemas["everything"]).code == 0
    assert check("validate", file, *schemas["everything"]).findings == []
    assert diff(tmp_path, file.read_bytes(), {"Gold": 3}, *schemas["everything"]).findings == []
    new = json.loads(run("convert", file, *schemas["everything"]).data)
    assert (new["Slots"], new["Big"], new["Route"]) == (
        [4, 5, 6],
        5000000000,
        [{"X": 1, "Y": 2, "Z": 3}],
    )
    assert (new["Tint"]["R"], new["Pose"]["Scale3D"]["Y"], "Cache" in new) == (1, 1, False)


@pytest.mark.parametrize("name", encode.ENCODERS)
def test_redirects_in_every_format(name, schemas, tmp_path, monkeypatch):
    def encoded(coins, pets, kind, struct, armour):
        monkeypatch.setitem(encode.STRUCTS, pets, struct)
        animals = [{"Health": 2.0, armour: index} for index in range(9)]
        fragment = {"_structType": f"/Script/Demo.{struct}", "Health": 2.0, armour: 3}
        payload = {
            coins: 99,
            "TaskType": kind,
            "Life": hero()["Life"],
            pets: animals,
            "Fragments": [fragment],
        }
        return encode.ENCODERS[name](payload)

    old = write(tmp_path / "old", encoded("Coins", "Animals", "Hunt", "Vitals", "Plating"))
    current = write(tmp_path / "current", encoded("Gold", "Pets", "ChaseAttack", "Life", "Armour"))
    assert check("validate", old, *schemas["redirects"]).findings == []
    assert check("diff", old, current, *schemas["redirects"]).findings == []
    assert set(check("migrate", old, "--in-place", *schemas["redirects"]).rules) == {"renamed"}
    assert old.read_bytes() == current.read_bytes()


@pytest.mark.parametrize("name", encode.ENCODERS)
@pytest.mark.parametrize("first", [True, False])
def test_the_old_value_wins_over_a_default(name, first, schemas, tmp_path):
    rest = {key: value for key, value in hero().items() if key != "Gold"}
    old = {"Gold": 7, "Coins": 99} | rest if first else {"Coins": 99} | rest | {"Gold": 7}
    file = write(tmp_path / "save", encode.ENCODERS[name](old))
    assert run("migrate", file, "--in-place", *schemas["redirects"]).code == 0
    assert file.read_bytes() == encode.ENCODERS[name](hero(Gold=99))


def test_a_root_whose_only_member_has_an_old_name(schemas, tmp_path):
    file = write(tmp_path / "save", {"coins": 99})
    assert run("migrate", file, "--in-place", *schemas["redirects"]).code == 0
    assert json.loads(file.read_text())["gold"] == 99


def test_any_other_conflict_writes_nothing(schemas, tmp_path):
    file = write(tmp_path / "save", hero(Gold=8, Coins=99))
    for command in (["migrate", "-o", tmp_path / "new"], ["validate"]):
        result = check(*command, file, *schemas["redirects"])
        assert (result.code, result.rules) == (1, ["redirect-conflict"])
    assert not (tmp_path / "new").exists()


def test_keywords_added_by_hand_are_enforced(tmp_path):
    schema = json.loads((ROOT / "schemas/massbattle.schema.json").read_bytes())
    members = schema["$defs"]["FAgentTaskSnapshotRecord"]["properties"]
    members["GoalEntityUIDs"]["maxItems"] = 1
    members["FlowFieldPath"]["pattern"] = "^(/Game/|$)"
    result = validate(
        tmp_path,
        [task(1, GoalEntityUIDs=[1, 2], FlowFieldPath="x")],
        "--schema",
        write(tmp_path / "s", schema),
    )
    assert result.places == [
        ("schema", "[MyTaskID=1].FlowFieldPath"),
        ("schema", "[MyTaskID=1].GoalEntityUIDs"),
    ]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{", "line 1"),
        ([], "not a schema"),
        (
            {
                "$ref": "#/$defs/FA",
                "$defs": {"FA": {"properties": {"A": {"$ref": "#/$defs/FA", "default": {}}}}},
            },
            "contains itself",
        ),
        *(
            ({"$ref": "#/$defs/A", "$defs": {"A": loop}}, "#/$defs/A refers to itself")
            for loop in (
                {"$ref": "#/$defs/A"},
                {"not": {"$ref": "#/$defs/A"}},
                {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/A"}]},
                {"dependentSchemas": {"Tick": {"$ref": "#/$defs/A"}}},
            )
        ),
        ({"$defs": {"A": {"type": 7}}}, "invalid JSON Schema"),
        ({"$defs": {}, "$ref": "#/$defs/FNone"}, "not defined"),
        ({"$defs": {}, "$ref": "other.json"}, "not followed"),
    ],
)
def test_a_bad_schema(schema, cause, tmp_path):
    refused(
        run("validate", write(tmp_path / "t", []), "--schema", write(tmp_path / "s.json", schema)),
        "s.json",
        cause,
    )


def test_a_redirect_inside_text_is_not_passed_over(schemas, tmp_path):
    file = write(
        tmp_path / "save", hero(Fragments=["/Script/Demo.Vitals(Health=1.000000,Plating=3)"])
    )
    assert run("migrate", file, "--in-place", *schemas["redirects"]).code == 0
    assert json.loads(file.read_text())["Fragments"] == [
        "/Script/Demo.Life(Health=1.000000,Armour=3)"
    ]


def test_a_task_array_that_the_root_does_not_declare(schemas, tmp_path):
    assert validate(tmp_path, hero(Tasks=[task(1)]), *schemas["hero"]).places == [
        ("unknown-member", "Tasks")
    ]


def test_a_stale_schema_does_not_narrow_a_recorded_double(tmp_path):
    schema = write(
        tmp_path / "s", {"properties": {"D": {"type": "number", "x-unreal-type": "float"}}}
    )
    files = encode.legacy({"D": 0.1}), encode.legacy({"D": 0.1 + 1e-12})
    assert diff(tmp_path, *files, "--schema", schema).rules == ["changed"]


def test_rules_that_cannot_run_are_pointed_out(tmp_path):
    schema = json.loads((ROOT / "schemas/massbattle.schema.json").read_bytes())
    del schema["$defs"]["FAgentTaskSnapshotRecord"]["properties"]["TrackedAgents"]
    result = validate(tmp_path, [task(1)], "--schema", write(tmp_path / "s", schema))
    assert result.code == 1 and ("not-compared", "[*].TrackedAgents") in result.places
