"""Will files written by the old header still load under the new one?"""

import pytest

from mbsnap.schema.evolution import compare_schemas
from mbsnap.schema.headers import generate
from mbsnap.schema.redirects import Redirects
from tests.support import check, run, schema_of, write

OLD = """
UENUM() enum class EKind : uint8 { Move, Chase };
USTRUCT() struct FLimits { UPROPERTY() float Radius = 1.f; };
USTRUCT() struct FBase { UPROPERTY() int32 Serial = 0; };
USTRUCT() struct FTask : FBase {
    UPROPERTY() EKind Kind = EKind::Move;
    UPROPERTY() float Timer = 0.f;
    UPROPERTY() FName Label = "idle";
    UPROPERTY() TArray<FLimits> Steps = {FLimits()};
    UPROPERTY() FLimits Limits;
    UPROPERTY() FVector Goal = FVector::ZeroVector;
    UPROPERTY() bool bOld_DEPRECATED = false;
};
"""


def edited(edits):
    text = OLD
    for before, after in edits.items():
        assert before in text
        text = text.replace(before, after)
    return text


@pytest.fixture
def compare(tmp_path):
    def after_edits(edits, *redirects):
        schemas = []
        for name, text in (("Old.h", OLD), ("New.h", edited(edits))):
            (tmp_path / name).write_text(text)
            schemas.append(generate([str(tmp_path / name)], None)[0])
        ini = tmp_path / "Engine.ini"
        ini.write_text("\n".join(["[CoreRedirects]", *redirects]))
        return compare_schemas(*schemas, Redirects.load([str(ini)]), "New.h")

    return after_edits


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, []),
        ({"Timer": "TIMER", '"idle"': '"Idle"'}, []),
        ({"UPROPERTY() bool bOld_DEPRECATED = false;": ""}, []),
        ({"Radius =": "Radius_DEPRECATED ="}, ["member-removed FLimits.Radius"]),
        ({"UPROPERTY() float Timer = 0.f;": ""}, ["member-removed FTask.Timer"]),
        ({"UPROPERTY() FVector Goal = FVector::ZeroVector;": ""}, ["member-removed FTask.Goal"]),
        ({"UPROPERTY() int32 Serial = 0;": ""}, ["member-removed FBase.Serial"]),
        ({" : FBase": ""}, ["member-removed FTask.Serial"]),
        (
            {"USTRUCT() struct FLimits": "struct FLimits"},
            [
                "member-removed FLimits",
                "default-changed FTask.Steps",
                "default-changed FTask.Limits",
            ],
        ),
        ({"float Timer = 0.f": "double Timer = 1"}, ["member-retyped FTask.Timer"]),
        ({"TArray<FLimits>": "TSet<FLimits>"}, ["member-retyped FTask.Steps"]),
        ({"TArray<FLimits>": "TArray<FBase>"}, ["member-retyped FTask.Steps"]),
        ({", Chase": ""}, ["enum-changed EKind.Chase"]),
        ({"Chase": "Flee, Chase"}, ["enum-changed EKind.Chase", "member-added EKind.Flee"]),
        ({"Chase": "Chase, Flee"}, ["member-added EKind.Flee"]),
        ({"Timer = 0.f": "Timer = -0.f"}, ["default-changed FTask.Timer"]),
        ({"Timer = 0.f": "Timer"}, ["default-changed FTask.Timer"]),
        ({"EKind::Move": "EKind::Chase"}, ["default-changed FTask.Kind"]),
        ({"ZeroVector": "UpVector"}, ["default-changed FTask.Goal.Z"]),
        ({"Radius = 1.f": "Radius = 2.f"}, ["default-changed FLimits.Radius"]),
        ({"Limits;": "Limits{3.f};"}, ["default-changed FTask.Limits.Radius"]),
        ({" = {FLimits()}": ""}, ["default-changed FTask.Steps"]),
        ({"1.f;": "1.f; UPROPERTY() int32 Tries = 3;"}, ["member-added FLimits.Tries"]),
    ],
)
def test_one_change_gives_its_finding(compare, edits, expected):
    assert [f"{item.rule} {item.path}" for item in compare(edits)] == expected


@pytest.mark.parametrize(
    ("edits", "line"),
    [
        (
            {"Timer": "StuckTimer"},
            '+PropertyRedirects=(OldName="Task.Timer",NewName="Task.StuckTimer")',
        ),
        ({"Serial": "Uid"}, '+PropertyRedirects=(OldName="Base.Serial",NewName="Base.Uid")'),
        ({"Radius": "Size"}, '+PropertyRedirects=(OldName="Limits.Radius",NewName="Limits.Size")'),
        ({"FLimits": "FBounds"}, '+StructRedirects=(OldName="Limits",NewName="Bounds")'),
        ({"EKind": "EOrder"}, '+EnumRedirects=(OldName="EKind",NewName="EOrder")'),
        ({"Move": "MoveTo"}, '+EnumRedirects=(OldName="EKind",ValueChanges=(("Move","MoveTo")))'),
    ],
)
def test_a_rename_suggests_the_line_that_settles_it(compare, edits, line):
    [suggesting] = [item for item in compare(edits) if "redirect" in item.details]
    assert suggesting.severity == "error"
    assert suggesting.message.endswith(line)
    assert compare(edits, line) == []


def test_a_redirect_hides_no_other_change(compare):
    line = '+PropertyRedirects=(OldName="Task.Timer",NewName="Stuck")'
    [changed] = compare({"Timer = 0.f": "Stuck = 2.f"}, line)
    assert (changed.rule, changed.details) == ("default-changed", {"old": 0.0, "new": 2.0})


@pytest.mark.parametrize(
    ("owners_radius", "paths"),
    [("0.f", ["FLimits.Radius"]), ("-0.f", ["FLimits.Radius", "FTask.Limits.Radius"])],
)
def test_an_owners_default_is_reported_unless_it_follows_the_structs(compare, owners_radius, paths):
    changes = compare({"Radius = 1.f": "Radius = 0.f", "Limits;": f"Limits{{{owners_radius}}};"})
    assert [change.path for change in changes] == paths


def test_an_addition_of_another_type_is_not_taken_for_a_rename(compare):
    removed, added = compare({"float Timer = 0.f": "int32 Ticks = 4"})
    assert "Redirects" not in removed.message
    assert added.message == "a new int32; old files get 4"


A, B = "UPROPERTY() int32 A = 1;", "UPROPERTY() int32 B = 1;"
A_TO_B = '+PropertyRedirects=(OldName="A.A",NewName="B")'


def struct(body, base=""):
    return f"USTRUCT() struct FA {base} {{ {body} }};"


def enum(body):
    return f"UENUM() enum class E : uint8 {{ {body} }};"


def diff(folder, old, new, redirect=""):
    ini = write(folder / "Engine.ini", f"[CoreRedirects]\n{redirect}")
    headers = write(folder / "Old.h", old), write(folder / "New.h", new)
    return check("schema", "diff", *headers, "--redirects", ini)


@pytest.mark.parametrize(
    ("old", "new", "code", "places"),
    [
        (struct(A, ": FX"), struct(A), 0, [("undefined-type", "FA")]),
        (struct(A, ": FX"), struct(A, ": FY"), 0, [("undefined-type", "FA")]),
        (struct(A, ": FX"), struct(A, ": FX"), 0, []),
        (struct(A), struct(A.replace("()", "(Transient)")), 1, [("member-removed", "FA.A")]),
        (struct(A), struct(A.replace("A =", "A_DEPRECATED =")), 1, [("member-removed", "FA.A")]),
        (
            struct(A),
            struct(f"\n#if WITH_EDITORONLY_DATA\n{A}\n#endif\n"),
            1,
            [("member-removed", "FA.A")],
        ),
        (struct("UPROPERTY() int32 A;"), struct(A), 0, [("unknown-default", "FA.A")]),
        (
            f"UCLASS() class UMine : public UStudioSave {{ {A} {B} }};",
            f"UCLASS() class UMine : public UStudioSave {{ {B} }};",
            1,
            [("member-removed", "UMine.A")],
        ),
    ],
)
def test_changes_that_old_files_feel(tmp_path, old, new, code, places):
    result = diff(tmp_path, old, new)
    assert (result.code, result.places) == (code, places)


def test_a_new_root_needs_a_redirect(tmp_path):
    header = write(tmp_path / "Both.h", f"{struct(A)} USTRUCT() struct FB {{ {A} }};")
    for root in ("FA", "FB"):
        run("schema", "generate", header, "--root", root, "-o", tmp_path / f"{root}.json")
    command = ("schema", "diff", "FA.json", "FB.json")
    [changed] = [one for one in check(*command, cwd=tmp_path).findings if "old" in one]
    assert (changed["rule"], changed["old"], changed["new"]) == ("member-retyped", "FA", "FB")
    write(tmp_path / "E.ini", '[CoreRedirects]\n+StructRedirects=(OldName="A",NewName="B")')
    assert check(*command, "--redirects", "E.ini", cwd=tmp_path).findings == []


@pytest.mark.parametrize(
    ("old", "new", "file", "foreseen", "done"),
    [
        (A + B, B, {"A": 5, "B": 6}, [("redirect-conflict", "FA.A")], ["redirect-conflict"]),
        (
            A,
            A + B,
            {"A": 5},
            [("member-added", "FA.B"), ("redirect-conflict", "FA.A")],
            ["redirect-conflict"],
        ),
        (A, B, {"A": 5}, [], ["renamed"]),
    ],
)
def test_schema_diff_foresees_what_migrate_does(tmp_path, old, new, file, foreseen, done):
    assert diff(tmp_path, struct(old), struct(new), A_TO_B).places == foreseen
    run("schema", "generate", "New.h", "--root", "FA", "-o", "new.json", cwd=tmp_path)
    flags = ("-o", "out.json", "--schema", "new.json", "--redirects", "Engine.ini")
    assert check("migrate", write(tmp_path / "in.json", file), *flags, cwd=tmp_path).rules == done


def test_a_declared_enumerator_is_not_redirected(tmp_path):
    line = '+EnumRedirects=(OldName="E",ValueChanges=(("A","B")))'
    assert diff(tmp_path, enum("A"), enum("A, B"), line).places == [("member-added", "E.B")]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (struct(A), struct(A.replace("1", "2")), ("default-changed", 1, 2)),
        (struct(A), struct(A.replace(" = 1", "")), ("default-changed", 1, None)),
        (struct(A), struct(A.replace("int32", "int64")), ("member-retyped", "int32", "int64")),
        (enum("A"), enum("A = 3"), ("enum-changed", 0, 3)),
        (enum("A"), enum("A = Elsewhere"), ("enum-changed", 0, "unknown")),
        (enum("A, B"), enum("A"), ("enum-changed", 1, None)),
        (enum("A") + struct(A), struct(A), ("enum-changed", {"A": 0}, None)),
    ],
)
def test_a_change_carries_its_old_and_new_value(tmp_path, old, new, expected):
    [found] = diff(tmp_path, old, new).findings
    assert (found["rule"], found["old"], found["new"]) == expected


@pytest.mark.parametrize("base", ["UMassSubsystemBase", "UMassSignalProcessorBase", "UWarTrait"])
def test_a_mass_class_is_no_save(base, tmp_path):
    def source(name, members):
        cls = f"UCLASS() class UCrowd : public {base} {{ GENERATED_BODY() {members} }};"
        return write(tmp_path / name, cls + struct(A))

    assert check("schema", "diff", source("old.h", A), source("new.h", "")).findings == []


def test_what_the_configs_drops_and_moves_handle_is_a_note(tmp_path):
    def schema(name, **structs):
        structs["Root"] = "UPROPERTY() TArray<FInstancedStruct> Parts;"
        source = (
            f"USTRUCT() struct F{key} {{ GENERATED_BODY() {one} }};" for key, one in structs.items()
        )
        return schema_of(tmp_path / name, "".join(source), "--root", "FRoot")[1]

    def floats(*names):
        return "".join(f"UPROPERTY() float {name} = 0;" for name in names)

    old = schema(
        "old", Health=floats("Regen", "Size"), Morale=floats("Level"), Fear=floats("Level")
    )
    new = schema(
        "new", Vitals=floats("Armor"), Body="UPROPERTY() FShape Shape;", Shape=floats("Size")
    )
    write(
        tmp_path / "r.ini", '[CoreRedirects]\n+StructRedirects=(OldName="Health",NewName="Vitals")'
    )
    config = """redirects = ["r.ini"]
        drop = ["Parts[_structType=Morale]", "Parts[_structType=Vitals].Regen"]
        [moves]
        "Parts[_structType=Vitals].Size" = "Parts[_structType=Body].Size"
        "Parts[_structType=Body].Size" = "Parts[_structType=Body].Shape.Size"
    """
    write(tmp_path / "mbsnap.toml", config)
    places = check("schema", "diff", old, new, cwd=tmp_path).places
    assert [one for one in places if one[0] != "member-added"] == [
        ("dropped", "FHealth.Regen"),
        ("dropped", "FMorale"),
        ("member-removed", "FFear"),
        ("relocated", "FHealth.Size"),
    ]
