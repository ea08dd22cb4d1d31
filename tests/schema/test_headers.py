"""What `generate` makes of each construct. tests/data/headers/Game shows them."""

import codecs
import shutil

import pytest
from jsonschema import Draft202012Validator

from mbsnap.errors import MbsnapError
from mbsnap.schema.headers import generate, render
from tests.support import ROOT

GAME = ROOT / "tests/data/headers/Game"
INT32 = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1, "x-unreal-type": "int32"}


@pytest.fixture(scope="module")
def game():
    return generate([str(GAME)], None)


@pytest.fixture(scope="module")
def squad(game):
    return game[0]["$defs"]["FSquad"]["properties"]


@pytest.fixture
def generated(tmp_path):
    def from_text(text, root=None):
        path = tmp_path / "Test.h"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return generate([str(path)], root)[0]["$defs"]

    return from_text


def test_every_member_is_there_own_ones_first(squad):
    expected = """bVeteran bRouted Stance Weather Terrain Orders Pace Files Targets Names Seen Blob
        Deadline Icon Reinforcement Motto Roster Camp Tint Tags Leader OnRouted Fatigue Seed Cached
        Speed Remark Rank Morale Banner"""
    assert list(squad) == expected.split()


def test_defaults_come_from_initialisers_constructors_and_the_cpp_file(squad):
    assert {name: node["default"] for name, node in squad.items() if "default" in node} == {
        "bVeteran": True,
        "bRouted": False,
        "Stance": "Square",
        "Weather": "Weather_Wet",
        "Terrain": "Marsh",
        "Orders": "Hold",
        "Pace": 3.0,
        "Files": [5, 6, 0],
        "Targets": {},
        "Names": [{"key": 1, "value": "one"}],
        "Seen": [],
        "Blob": [],
        "Icon": "None",
        "Reinforcement": "None",
        "Motto": "Hold // fast",
        "Roster": "00000000000000000000000000000000",
        "Camp": {
            "Rotation": {"X": 0, "Y": 0, "Z": 0, "W": 1},
            "Translation": {"X": 0, "Y": 0, "Z": 0},
            "Scale3D": {"X": 1, "Y": 1, "Z": 1},
        },
        "Tint": {"B": 3, "G": 2, "R": 1, "A": 255},
        "Leader": {"Rank": 5, "Morale": 0.1, "Banner": "None"},
        "Cached": 0,
        "Speed": 0,
        "Remark": "",
        "Rank": 2,
        "Morale": 0.1,
        "Banner": "None",
    }


def test_types(squad):
    assert squad["bRouted"]["type"] == "boolean"
    assert squad["Files"]["x-unreal-item"] == INT32
    assert squad["Files"]["maxItems"] == 3
    assert squad["Terrain"]["$ref"] == "#/$defs/ETerrain"
    assert squad["Terrain"]["x-unreal-type"] == "TEnumAsByte"
    assert squad["Targets"]["x-unreal-key"]["x-unreal-type"] == "FName"
    assert squad["Targets"]["additionalProperties"]["items"]["x-unreal-type"] == "object"
    assert squad["Blob"]["type"] == ["array", "object"]
    assert squad["Deadline"]["x-unreal-item"]["x-unreal-type"] == "double"
    assert squad["Reinforcement"]["x-unreal-type"] == "soft-object"
    assert squad["OnRouted"] == {"x-unreal-type": "FOnRouted"}


def test_members_that_a_file_may_lack_are_marked(squad):
    flags = ("x-unreal-transient", "x-unreal-deprecated", "x-unreal-editor-only")
    marked = [(name, flag) for name, node in squad.items() for flag in flags if node.get(flag)]
    assert marked == list(zip(("Cached", "Speed", "Remark"), flags, strict=True))


def test_enums(game):
    defs = game[0]["$defs"]
    assert defs["EStance"] == {
        "type": "string",
        "enum": ["Line", "Wedge", "Square", "Ring"],
        "x-unreal-kind": "enum",
        "description": "How a squad stands.",
        "x-unreal-package": "/Script/Game",
        "x-unreal-values": {"Line": 0, "Wedge": 4, "Square": 5, "Ring": 8},
        "x-unreal-underlying": "uint8",
    }
    assert defs["ETerrain"]["x-unreal-values"] == {"Plain": 1, "Marsh": 2}
    assert [name for name in defs if defs[name].get("x-unreal-unscoped")] == ["EWeather"]
    assert defs["EOrders"]["x-unreal-flags"]
    assert not defs["EOrders"].keys() & {"enum", "type"}


def test_an_enumerator_that_cannot_be_numbered(generated):
    text = "UENUM() enum class E : uint8 { A = Elsewhere, B, C = 7,\n#if X\nD,\n#endif\nF };"
    assert list(generated(text)["E"]["x-unreal-values"].values()) == [None, None, 7, 8, None]


def test_comments_become_descriptions(squad):
    assert squad["Rank"]["description"] == "Seniority; higher commands lower."
    assert squad["Morale"]["description"] == "From 0 to 1."
    assert "description" not in squad["Banner"]


def test_what_is_unknown_is_noted_with_its_line(game):
    schema, notes = game
    lines = (GAME / "Public" / "Squad.h").read_text().splitlines()
    assert [(note.rule, note.path) for note in notes] == [
        ("undefined-type", "FSquad.OnRouted"),
        ("undefined-type", "FSquad.Fatigue"),
        ("unknown-default", "FSquad.Seed"),
        ("unreflected-member", "FSquad.NotReflected"),
    ]
    for note in notes:
        assert note.file.endswith("Squad.h")
        assert note.path.split(".")[1] in lines[note.details["line"] - 1]
    assert schema["$defs"]["FRuntimeFloatCurve"] == {"x-unreal-kind": "unknown"}


def test_a_property_that_unreal_does_not_reflect_is_noted(tmp_path):
    (tmp_path / "A.h").write_text("""#define FIELD(Name) UPROPERTY() int32 Name;
        USTRUCT() struct FA { FIELD(InMacro) };
        struct FPlain { UPROPERTY() int32 Outside; };""")
    assert [note.details["line"] for note in generate([str(tmp_path)], None)[1]] == [1, 3]


def test_the_schema_passes_the_metaschema_and_its_own_defaults(game, squad):
    Draft202012Validator.check_schema(game[0])
    validator = Draft202012Validator({**game[0], "$ref": "#/$defs/FSquad"})
    assert validator.is_valid({name: n["default"] for name, n in squad.items() if "default" in n})
    assert not validator.is_valid({"Leader": {"Rank": 2**31}})


def test_a_class_root_is_zeroed_and_keeps_only_what_it_reaches():
    schema, notes = generate([str(GAME)], "UCampaignSave")
    assert schema["$ref"] == "#/$defs/UCampaignSave"
    assert list(schema["$defs"]) == ["EStance", "FOfficer", "FVector", "UCampaignSave"]
    save = schema["$defs"]["UCampaignSave"]
    assert "x-unreal-open" not in save
    assert {name: node.get("default") for name, node in save["properties"].items()} == {
        "Day": 0,
        "Gold": 250,
        "Stance": "Line",
        "Capital": {"X": 0, "Y": 0, "Z": 0},
        "General": {"Rank": 9, "Morale": 0.1, "Banner": "None"},
        "Difficulty": None,
    }
    assert [note.path for note in notes] == ["UCampaignSave.Difficulty"]


def test_an_instanced_struct_reaches_every_struct(generated):
    text = """USTRUCT() struct FRoot { UPROPERTY() TArray<FInstancedStruct> Parts; };
        USTRUCT() struct FPart {}; UENUM() enum class EUnused : uint8 { A };"""
    assert list(generated(text, "FRoot")) == ["FPart", "FRoot"]


def test_an_undefined_base_leaves_a_struct_open(generated):
    defs = generated("""USTRUCT() struct FA : FEngineThing { UPROPERTY() int32 N = 1; };
        USTRUCT() struct FB : FA {}; USTRUCT() struct FC { UPROPERTY() FB B; };""")
    assert defs["FB"]["x-unreal-bases"] == ["FA", "FEngineThing"]
    assert defs["FB"]["x-unreal-open"]
    assert defs["FC"]["properties"]["B"]["x-unreal-partial-default"] == {"N": 1}


def test_a_header_named_alone_finds_its_cpp_file(game):
    assert generate([str(GAME / "Public" / "Squad.h")], None)[0] == game[0]


def test_the_text_does_not_depend_on_place_or_order(game, tmp_path):
    copy = shutil.copytree(GAME, tmp_path / "Elsewhere")
    stale = copy / "Intermediate" / "Old.h"
    stale.parent.mkdir()
    stale.write_text("USTRUCT() struct FUnit {};")
    assert render(generate([str(copy / "Private"), str(copy)], None)[0]) == render(game[0])


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (b"", "utf-16"), (b"", "utf-16-le"), (b"", "gbk")],
)
def test_encodings(generated, mark, encoding):
    # In GBK the comment's last byte is a backslash, which would swallow the next line.
    text = "USTRUCT() struct FA {\r\n// 速度運\r\nUPROPERTY() int32 N = 1;\r\n};"
    node = generated(mark + text.encode(encoding))["FA"]["properties"]["N"]
    description = node.pop("description")
    assert node == {**INT32, "default": 1}
    assert "\ufffd" in description if encoding == "gbk" else description == "速度運"


def test_branches_that_each_open_a_brace(generated):
    text = """USTRUCT() struct FA {
        #if NEW
        void F(int A) {
        #else
        void F() {
        #endif
        }
        UPROPERTY() int32 N = 1'000; };"""
    assert generated(text)["FA"]["properties"]["N"]["default"] == 1000


def test_the_overlay_applies_to_a_users_copy(generated):
    defs = generated(
        """UENUM() enum class EMBMoveGoalType : uint8 { Location, Actor, Entity, Zone = 7 };
        UENUM() enum class ENavMode : uint8 { Ours };
        USTRUCT() struct FAgentTaskSnapshotRecord {
            UPROPERTY() int32 MyTaskID = 0;
            UPROPERTY() int32 GoalType = 0;
            UPROPERTY() int32 NavigationMode = 0; };""",
        "FAgentTaskSnapshotRecord",
    )
    task = defs["FAgentTaskSnapshotRecord"]
    assert task["required"] == ["MyTaskID"]
    assert list(task["properties"]) == ["MyTaskID", "GoalType", "NavigationMode"]
    assert task["properties"]["GoalType"]["enum"] == [0, 1, 2, 7]
    assert task["properties"]["GoalType"]["x-unreal-labels"]["7"] == "Zone"
    assert task["properties"]["NavigationMode"]["x-unreal-enum"] in defs


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("USTRUCT() struct FA {\nUPROPERTY()\nint32 A\nUPROPERTY() int32 B; };", 3, "semicolon"),
        ("USTRUCT() struct FA {\nUPROPERTY() int32 A = 1\n};", 2, "semicolon"),
        ("USTRUCT() struct FA {\nUPROPERTY() int32 = 1; };", 2, "cannot parse `int32 = 1`"),
        ("USTRUCT() struct FA {\nUPROPERTY() int32 A B C = 1; };", 2, "cannot parse"),
        ("USTRUCT() struct FA {\nUPROPERTY() void F(); };", 2, "not a data member"),
        ("USTRUCT() struct FA {\nUPROPERTY() TMap<int32> M; };", 2, "template argument"),
        ("USTRUCT() struct FA {\nUPROPERTY() int A;\nUPROPERTY() int A; };", 3, "A twice"),
        ("USTRUCT()\nstruct FA {\nUPROPERTY() int32 A;", 2, "never closed"),
        ("USTRUCT() struct FA {\nUPROPERTY(EditAnywhere\nint32 A; };", 2, "never closed"),
        ("\nUSTRUCT() struct FA;\nstruct FB {};", 2, "not followed by the struct"),
        ("USTRUCT() struct FA {};\n/* USTRUCT() struct FB {};", 2, "comment here is never"),
        ("USTRUCT() struct FA {\nUPROPERTY()) int32 A; };", 2, "closes nothing"),
        ("USTRUCT() struct FA {\nUPROPERTY() TArray A; };", 2, "expected TArray<"),
        ("UENUM() enum class E {\nA,\nB C };", 3, "enumerator `B C`"),
        ("USTRUCT() struct FA : FB {};\nUSTRUCT() struct FB : FA {};", 2, "inherits from itself"),
        ("USTRUCT() struct FA {};\nUSTRUCT() struct FA { int B; };", 2, "defined differently"),
    ],
)
def test_a_broken_header_gives_file_line_and_cause(generated, text, line, cause):
    with pytest.raises(MbsnapError, match=cause) as caught:
        generated(text)
    assert caught.value.file.endswith("Test.h")
    assert caught.value.place == f"line {line}"


def test_a_cut_off_header_never_crashes(generated):
    text = (GAME / "Public" / "Squad.h").read_text()
    start, end = text.index("struct GAME_API"), text.index("};\n\nUCLASS")
    for cut in range(start, end, 97):
        with pytest.raises(MbsnapError, match=r"Test\.h: line \d+"):
            generated(text[:cut])
