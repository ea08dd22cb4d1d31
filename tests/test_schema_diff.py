"""Will files written by the old header still load under the new one?"""

import pytest

from mbsnap.schema.evolution import compare_schemas
from mbsnap.schema.headers import generate
from mbsnap.schema.redirects import Redirects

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
        ({"Radius =": "Radius_DEPRECATED ="}, []),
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


def test_an_addition_of_another_type_is_not_taken_for_a_rename(compare):
    removed, added = compare({"float Timer = 0.f": "int32 Ticks = 4"})
    assert "Redirects" not in removed.message
    assert added.message == "a new int32; old files get 4"
