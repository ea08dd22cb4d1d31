"""Structs that are written as text are edited in place, like any others."""

import json
from datetime import datetime, timedelta

import msgpack
import pytest

from tests.support import both_ways, check, diff, refused, run, schema_of, write
from tests.support.editing import edited, like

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
    """Return a JSON file with these Parts, and its slashes escaped."""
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


TYPED = """
UENUM() enum class EMode : uint8 { Off, On };
USTRUCT() struct FBag { GENERATED_BODY()
    UPROPERTY() int32 Count = 0;
    UPROPERTY() TMap<FName, int32> M;
    UPROPERTY() TMap<int32, EMode> Modes;
    UPROPERTY() FDateTime D;
    UPROPERTY() FTimespan Span;
    UPROPERTY() FInstancedStruct Sub;
    UPROPERTY() TSubclassOf<UObject> Kind;
};
USTRUCT() struct FRoot { GENERATED_BODY()
    UPROPERTY() TArray<FInstancedStruct> Parts;
    UPROPERTY() FDateTime Saved;
};"""
PATH = "/Script/Game.Bag"
DATE, LATER = "2024.01.02-03.04.05", "2024.01.04-21.20.00"
TICKS = (datetime(2024, 1, 4, 21, 20) - datetime.min) // timedelta(seconds=1) * 10**7


@pytest.fixture
def typed(tmp_path):
    return schema_of(tmp_path, TYPED, "--root", "FRoot")


@pytest.mark.parametrize(
    ("old", "flag", "new"),
    [
        ('(M=(("k",1)))', '--set=Parts[0].M={"k":5}', '(M=(("k",5)))'),
        ('(M=(("k",1)))', '--set=Parts[0].M=[{"key":"a b","value":2}]', '(M=(("a b",2)))'),
        ('(M=(("k",1),("j",2)))', '--set=Parts[0].M["j"]=3', '(M=(("k",1),("j",3)))'),
        ('(M=(("k",1),("j",2)))', '--remove=Parts[0].M["k"]', '(M=(("j",2)))'),
        ("(M=)", '--set=Parts[0].M={"k":5}', '(M=(("k",5)))'),
        ("(M=())", '--set=Parts[0].M={"k":5}', '(M=(("k",5)))'),
        ("()", '--set=Parts[0].Modes={"7":"On"}', "(Modes=((7,On)))"),
        (
            "()",
            f'--set=Parts[0].Sub={{"_structType":"{PATH}","M":{{"k":1}}}}',
            f'(Sub={PATH}(M=(("k",1))))',
        ),
        (f"(D={DATE})", f"--set=Parts[0].D={TICKS}", f"(D={LATER})"),
        (f"(D={DATE})", f"--set=Parts[0].D={LATER}", f"(D={LATER})"),
        ("()", f"--set=Parts[0].D={TICKS}", f"(D={LATER})"),
        ("", "--set=Parts[*].Count=3", "(Count=3)"),
        (f"(Sub={PATH})", "--set=Parts[0].Sub.Count=3", f"(Sub={PATH}(Count=3))"),
        (f"(Kind={PATH})", "--set=**.Count=3", f"(Count=3,Kind={PATH})"),
    ],
)
def test_values_are_spelled_as_their_type_is(old, flag, new, typed, tmp_path):
    assert edited(tmp_path, as_json(PATH + old), flag, *typed)[1] == as_json(PATH + new)
    wanted = run("convert", tmp_path / "new", *typed).data
    assert like(tmp_path, as_json(PATH + old), wanted, *typed) == as_json(PATH + new)


@pytest.mark.parametrize(
    ("old", "flag", "has_schema"),
    [
        ('(M=(("k",1)))', 'M=[["k",1],["K",2]]', True),
        ("()", 'M=[["k",1],["K",2]]', True),
        ('(M=(("k",1)))', 'M={"k":5}', False),
        ('(M=(("k",1),("j",2)))', 'M=[{"key":"k","value":1}]', False),
        ("(In=(N=1))", "In=[1]", False),
        (f"(D={DATE})", f"D={TICKS + 1}", True),
        (f"(D={DATE})", f"D={TICKS + 1}", False),
        ("()", f"D={TICKS + 1}", True),
        ("(Span=+00:00:05.000)", "Span=7", True),
    ],
)
def test_no_value_is_written_in_another_form(old, flag, has_schema, typed, tmp_path):
    file = write(tmp_path / "old", as_json(PATH + old))
    flags = "--set", f"Parts[0].{flag}", *typed * has_schema
    refused(run("edit", file, "--in-place", *flags), "Parts")
    assert file.read_bytes() == as_json(PATH + old)


def test_a_date_in_plain_json_stays_text(typed, tmp_path):
    new = edited(tmp_path, {"Saved": DATE}, f"--set=Saved={TICKS}", *typed)[1]
    assert json.loads(new) == {"Saved": LATER}


def test_pairs_are_the_declared_map(typed, tmp_path):
    text = as_json(PATH + '(M=(("k",1),("j",2)))')
    assert check("validate", write(tmp_path / "text", text), *typed).code == 0
    assert (
        diff(tmp_path, as_json({"_structType": PATH, "M": {"j": 2, "k": 1}}), text, *typed).code
        == 0
    )


def test_a_path_alone_is_a_fragment_at_its_defaults(typed, tmp_path):
    parts, classes = [PATH, f"{PATH}(Count=2)"], [PATH, PATH]
    file = write(tmp_path / "file", {"Units": [{"Parts": parts, "Classes": classes}] * 20})
    unit = {"Parts": [{"_structType": PATH}, {"_structType": PATH, "Count": 2}], "Classes": classes}
    converted = both_ways(lambda: json.loads(run("convert", file).data))
    assert converted == ({"Units": [unit] * 20},) * 2
    file = write(tmp_path / "file", {"Parts": parts})
    rows = run("query", "select Count from Bag", file, "--format", "csv", *typed).out
    assert rows.split() == ["Count", "0", "2"]


def test_removals_from_each_item_and_of_some(tmp_path):
    flags = "--remove", "Parts[0].L[*].B", "--remove", "Parts[0].L[1]"
    new = edited(tmp_path, as_json(f"{PATH}(L=((A=0,B=1),(A=1,B=1),(A=2,B=1)))"), *flags)[1]
    assert new == as_json(f"{PATH}(L=((A=0),(A=2)))")
