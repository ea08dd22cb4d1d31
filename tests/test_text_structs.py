"""Structs that are written as text are edited in place, like any others."""

import json

import msgpack
import pytest

from tests.support import check, refused, run, schema_of, write
from tests.test_edit import edited, like

BAG = (
    '/Script/Game.Bag(Count=10,Weight=1.500000,Kind=Sack,Label="a \\"b\\" é",Ids=(1,2),'
    "At[0]=4,At[1]=5,In=(On=True))"
)
HEADER = """
USTRUCT() struct FPack { GENERATED_BODY() UPROPERTY() int32 Amount = 0; };
USTRUCT() struct FLoad { GENERATED_BODY() UPROPERTY() float Weight = 0; };
USTRUCT() struct FMarked { GENERATED_BODY() };
USTRUCT() struct FPose { GENERATED_BODY()
    UPROPERTY() int32 Yaw = 0;
    UPROPERTY() float Lean = 0.5;
};
USTRUCT() struct FRoot { GENERATED_BODY()
    UPROPERTY() TArray<FInstancedStruct> Parts;
    UPROPERTY() FPose Pose;
};"""


def as_json(*parts):
    return json.dumps({"Parts": parts}, ensure_ascii=False).replace("/", "\\/").encode()


@pytest.mark.parametrize("encoder", [as_json, lambda *parts: msgpack.packb({"Parts": parts})])
@pytest.mark.parametrize(
    ("flags", "was", "now"),
    [
        (["--set=Parts[0].Count=11"], "=10", "=11"),
        (
            ["--set=Parts[0].Weight=2", "--set=Parts[0].Kind=Box"],
            "1.500000,Kind=Sack",
            "2.000000,Kind=Box",
        ),
        (["--set=Parts[0].Weight=1e-9"], "1.500000", "0.000000001"),
        (['--set=Parts[0].Label=é,")'], 'a \\"b\\" é', 'é,\\")'),
        (["--set=Parts[0].Ids=[7,1,2,3]"], "(1,2)", "(7,1,2,3)"),
        (["--remove=Parts[0].Ids[*]"], "(1,2)", ""),
        (["--set=Parts[0].At[1]=6"], "[1]=5", "[1]=6"),
        (
            ["--set=**.On=false", "--remove=Parts[0].At"],
            "At[0]=4,At[1]=5,In=(On=True)",
            "In=(On=False)",
        ),
        (['--set=Parts[0]={"_structType":"/Script/Game.Box","N":1}'], BAG, "/Script/Game.Box(N=1)"),
    ],
)
def test_only_that_text_changes(encoder, flags, was, now, tmp_path):
    old, new = encoder(BAG, "/Script/Game.Tag"), encoder(BAG.replace(was, now), "/Script/Game.Tag")
    assert edited(tmp_path, old, *flags)[1] == new
    again = like(tmp_path, old, run("convert", tmp_path / "new").data)
    assert again == new or (was == BAG and json.loads(again) == json.loads(new))


def test_a_new_fragment_is_text_like_the_others(tmp_path):
    wanted = [{"_structType": f"/Script/Game.{name}", "N": 1} for name in ("Bag", "Box")]
    new = like(tmp_path, {"Parts": ["/Script/Game.Bag(N=1)"]}, {"Parts": wanted})
    assert json.loads(new)["Parts"] == ["/Script/Game.Bag(N=1)", "/Script/Game.Box(N=1)"]


@pytest.mark.parametrize("flag", ["Count=many", "Count=null", "At=[1,2,3]"])
def test_what_text_cannot_hold(flag, tmp_path):
    file = write(tmp_path / "old", old := as_json(BAG))
    refused(run("edit", file, "--in-place", "--set", f"Parts[0].{flag}"), "Parts")
    assert file.read_bytes() == old


def test_migrate(tmp_path):
    lines = [
        '+StructRedirects=(OldName="/Script/Game.Bag",NewName="/Script/Game.Pack")',
        '+StructRedirects=(OldName="/Script/Game.Tag",NewName="/Script/Game.Marked")',
        '+PropertyRedirects=(OldName="Pack.Count",NewName="Amount")',
    ]
    flags = *schema_of(tmp_path, HEADER, "--root", "FRoot"), "--drop", "**.Old"
    flags += "--redirects", write(tmp_path / "r.ini", "\n".join(["[CoreRedirects]", *lines]))
    flags += "--move", "Parts[_structType=Pack].Weight=Parts[_structType=Load].Weight"
    parts = ["/Script/Game.Bag(Old=1,Count=10,Weight=1.500000)", "/Script/Game.Tag"]
    file = write(tmp_path / "file", {"parts": parts, "pose": "(Yaw=3)"})
    assert run("migrate", file, "--in-place", *flags).code == 0
    assert json.loads(file.read_bytes()) == {
        "parts": [
            "/Script/Game.Pack(Amount=10)",
            "/Script/Game.Marked",
            "/Script/Game.Load(Weight=1.500000)",
        ],
        "pose": "(Yaw=3,Lean=0.500000)",
    }
    assert check("migrate", file, "--check", *flags).code == 0
