"""Gates that once passed when they should not have, and headlines that said too much."""

import json
import struct

import msgpack
import pytest

from synthetic import encode
from synthetic.battle import agent, skirmish, task, without
from synthetic.encode import Tagged, i32, string
from synthetic.fixtures import player
from tests.support import FIXTURES, ROOT, check, diff, run, schema_of, validate, write

MODERN, END = Tagged(new_tags=True), string("None")


def member(name, kind, data, style=MODERN):
    return style.tag(name, kind, len(data)) + data


@pytest.mark.parametrize(
    ("client", "severity", "where"),
    [
        ({"North": {"Jobs": [task(1)]}, "South": {}}, "warning", "North.Jobs"),
        ([task(1)], "note", ""),
        ({"Jobs": [task(1)]}, "note", "Jobs"),
    ],
)
def test_tasks_in_another_place(client, severity, where, tmp_path):
    found = diff(tmp_path, client, {"North": {}, "South": {"Jobs": [task(1)]}}).findings[0]
    assert (found["rule"], found["severity"]) == ("task-array-differs", severity)
    assert (found["client"], found["server"]) == (where, "South.Jobs")


@pytest.mark.parametrize(
    ("kind", "data", "code"),
    [
        (("ArrayProperty", ("IntProperty",)), i32(0), 2),
        (("ArrayProperty", ("StructProperty", ("Quest",))), i32(0), 2),
        (("SetProperty", ("NameProperty",)), bytes(8), 2),
        (("MapProperty", ("NameProperty",), ("IntProperty",)), bytes(8), 2),
        (("ArrayProperty", ("StructProperty", ("AgentTaskSnapshotRecord",))), i32(0), 0),
    ],
)
def test_an_empty_list_of_something_else_is_no_task_array(kind, data, code, tmp_path):
    assert validate(tmp_path, member("OpenTasks", kind, data) + END).code == code


@pytest.mark.parametrize("command", ["validate", "diff one", "reconnect one"])
def test_a_second_snapshot_in_a_file_is_an_error(command, tmp_path):
    write(tmp_path / "one", body := encode.modern(skirmish()))
    write(tmp_path / "two", body * 2)
    result = check(*command.split(), "two", cwd=tmp_path)
    assert (result.code, result.rules.count("unread-data")) == (1, 1)


def one_entry(key_kind, key):
    return (
        member("M", ("MapProperty", key_kind, ("IntProperty",)), i32(0) + i32(1) + key + i32(7))
        + END
    )


@pytest.mark.parametrize(
    ("text", "binary", "rules"),
    [
        (
            {"M": {"2.500000": 7}},
            one_entry(("DoubleProperty",), struct.pack("<d", 2.5000003)),
            ["lossy-input"],
        ),
        ({"M": {"2.500000": 7}}, one_entry(("DoubleProperty",), struct.pack("<d", 2.5)), []),
        (
            {"M": {"(X=1.000000,Y=2.000000)": 7}},
            one_entry(("StructProperty", ("Vector2D",)), struct.pack("<2d", 1, 2)),
            ["lossy-input"],
        ),
        ({"M": {"Team::4": 7}}, one_entry(("IntProperty",), i32(4)), ["changed"]),
        ({"M": {"True": 7}}, one_entry(("BoolProperty",), b"\1"), []),
        (
            {"S": ["Team::4"]},
            member("S", ("SetProperty", ("IntProperty",)), i32(0) + i32(1) + i32(4)) + END,
            ["changed"],
        ),
    ],
)
def test_keys_are_compared_and_not_only_paired(text, binary, rules, tmp_path):
    assert diff(tmp_path, text, binary).rules == rules


def test_rounding_inside_a_moved_agent(tmp_path):
    def payload(holder, seed):
        return {"Tasks": [task(one, [agent(5, Seed=seed)] * (one == holder)) for one in (1, 2)]}

    client, server = payload(2, float(2**60)), encode.modern(payload(1, 2**60 + 1))
    assert diff(tmp_path, client, server).rules == ["lossy-input", "moved"]


def blob(*flipped):
    return encode.modern({"Blob": bytes(0xFF if at in flipped else 0 for at in range(64))})


def units(*order):
    return {"Units": [{"UniqueID": uid} for uid in order]}


@pytest.mark.parametrize(
    ("command", "server", "known", "worse"),
    [
        ("diff", blob(), blob(3), blob(3, 40)),
        ("diff", blob(), blob(3, 40), blob(3, 41)),
        ("diff", blob() + b"a", blob() + b"b", blob() + b"c"),
        ("diff", units(1, 2, 3, 4), units(2, 1, 3, 4), units(4, 3, 2, 1)),
        ("diff", {"A": []}, {"A": [{"B": [1]}]}, {"A": [{"B": [2]}]}),
        ("validate", None, [task(1)] * 2, [task(1)] * 3),
        ("validate", None, [task(1, [agent(5)] * 2)], [task(1, [agent(5)] * 4)]),
        (
            "validate",
            None,
            [task(1, [agent(5, StuckCheckTimer=-1)])],
            [task(1, [agent(5, StuckCheckTimer=-9)])],
        ),
        (
            "validate",
            None,
            [task(1, bMergedShell=True, ExecutorTaskID=8)],
            [task(1, bMergedShell=True, ExecutorTaskID=9)],
        ),
    ],
)
def test_a_baseline_hides_no_fault_that_has_changed(command, server, known, worse, tmp_path):
    files = [
        write(tmp_path / "client", known),
        *([write(tmp_path / "server", server)] if server else []),
    ]
    arguments = command, *files, "--fail-on", "warning", "--baseline", tmp_path / "known"
    write(tmp_path / "known", check(*arguments[:-2]).data)
    assert check(*arguments).code == 0
    write(files[0], worse)
    assert check(*arguments).code == 1


def test_a_baseline_of_the_first_release_opens_and_its_findings_without_evidence_are_new():
    baseline = ROOT / "tests/data/released/invalid.baseline.json"
    command = "validate", "invalid", "--fail-on", "warning"
    everything = check(*command, cwd=FIXTURES).findings
    result = check(*command, "--baseline", baseline, cwd=FIXTURES)
    assert result.findings == [found for found in everything if "evidence" in found]
    assert (result.code, len(result.findings), result.summary["baselined"]) == (1, 13, 7)


@pytest.mark.parametrize("name", ["text", "markdown", "github", "junit", "html"])
def test_the_headline_agrees_with_the_exit_code(name):
    result = run(
        "validate",
        "old.json",
        "server.json",
        "--fail-on",
        "warning",
        "--format",
        name,
        cwd=FIXTURES,
    )
    assert (result.code, "Valid" in result.out) == (1, False)
    assert "Failed on warnings: 2 files checked, 1 failed" in result.out


def test_a_diagnosis_of_one_file_among_several_names_it(tmp_path):
    for name, value in {
        "c/a": units(2, 1),
        "s/a": units(1, 2),
        "c/b": {"Gold": 1},
        "s/b": {"Gold": 2},
    }.items():
        write(tmp_path / name, value)
    assert "Diagnosis: c/a: only order" in run("diff", "c", "s", cwd=tmp_path).out.replace(
        "\\", "/"
    )


def test_a_timeline_says_what_it_did_not_compare(tmp_path):
    for name in ("c/7", *(f"s/{frame}" for frame in range(7, 11))):
        write(tmp_path / name, {"Gold": 1})
    headline = run("timeline", "c", "s", cwd=tmp_path).out.splitlines()[0]
    assert headline.startswith(
        "Not fully compared: No divergence in 1 frame; c ends early, at frame 7; 3 frames were not"
    )


@pytest.mark.parametrize(
    ("command", "headline"),
    [
        ("schema diff Old.h New.h", "No new breaks; some are hidden"),
        ("validate invalid.json", "No other errors"),
        ("reconnect before.json after.json", "Nothing else lost"),
    ],
)
def test_a_headline_does_not_deny_what_a_baseline_hides(command, headline, tmp_path):
    files = {
        "Old.h": "USTRUCT() struct FA { UPROPERTY() int32 Gold = 0; };",
        "New.h": "USTRUCT() struct FA { };",
        "invalid.json": [task(1, GoalType=9)],
        "before.json": [task(1), task(2)],
        "after.json": [task(1)],
    }
    for name, value in files.items():
        write(tmp_path / name, value)
    write(tmp_path / "known", check(*command.split(), cwd=tmp_path).data)
    assert run(*command.split(), "--baseline", "known", cwd=tmp_path).out.startswith(headline)


def test_comments_between_members_survive_a_migration(tmp_path):
    text = '{\n "MyTaskID": 4 /* a */, "TrackedAgents": [], /* b */\n "GoalType": 0 // c\n}'
    file = write(tmp_path / "task", text)
    assert run("migrate", file, "--in-place").code == 0
    assert all(file.read_text().count(comment) == 1 for comment in ("/* a */", "/* b */", "// c"))
    expected = without(
        task(4, TemplateKey="None"), ["FlowFieldLayer", "FailConditions", "Visualization"]
    )
    assert json.loads(run("convert", file).data) == expected


def test_a_number_outside_an_enum(tmp_path):
    result = validate(tmp_path, [task(1, TaskType="None")])
    assert "writes None for a number outside the enum" in result.findings[0]["message"]


def test_ext_values_stay_ext_values(tmp_path):
    payload = {"When": msgpack.Timestamp(5, 7), "Own": [msgpack.ExtType(3, b"abcd")]}
    data = msgpack.packb(payload)
    assert (
        msgpack.unpackb(run("convert", write(tmp_path / "in", data), "--to", "msgpack").data)
        == payload
    )
    wide = data.replace(b"\xd6\x03abcd", b"\xc8\0\4\x03abcd")
    assert diff(tmp_path, wide, data).findings == []
    assert diff(tmp_path, wide.replace(b"\x03ab", b"\x04ab"), data).rules == ["changed"]


def test_long_text_with_many_slashes(tmp_path):
    payload = {"Blob": "/" * 400_000 + "=="}
    assert check("diff", *[write(tmp_path / "a", payload)] * 2, timeout=60).findings == []


FLAGS = """UENUM(Flags) enum class ETraits : uint8 { Plain = 0, Swift = 1, Armoured = 2 };
    USTRUCT() struct FUnit { GENERATED_BODY()
        UPROPERTY() ETraits Has = ETraits::Plain;
        UPROPERTY() ETraits Lacks = ETraits::Plain;
        UPROPERTY(SkipSerialization) int32 Scratch = 0;
    };"""


def traits(has, lacks="None"):
    kind = "EnumProperty", ("ETraits",), ("ByteProperty",)
    return member("Has", kind, string(has)) + member("Lacks", kind, string(lacks)) + END


def test_flags(tmp_path):
    flags = schema_of(tmp_path, FLAGS, "--root", "FUnit")
    assert validate(tmp_path, traits("Swift | Armoured"), *flags).findings == []
    assert (
        diff(tmp_path, {"Has": "Armoured|Swift"}, traits("Swift | Armoured"), *flags).findings == []
    )
    scoped = traits("ETraits::Swift | ETraits::Armoured")
    assert diff(tmp_path, {"Has": "Armoured", "Lacks": "None"}, scoped).rules == ["changed"]
    line = '+EnumRedirects=(OldName="ETraits",ValueChanges=(("Fast","Swift"),("Tough","Armoured")))'
    ini, old = (
        write(tmp_path / "r.ini", f"[CoreRedirects]\n{line}"),
        write(tmp_path / "old", traits("Fast | Tough")),
    )
    assert run("migrate", old, "--in-place", "--redirects", ini, *flags).code == 0
    assert old.read_bytes() == traits("Swift | Armoured")


HIDING = """USTRUCT() struct FPace { UPROPERTY() int32 Gear = 0; float Speed = 1; };
    USTRUCT() struct FCargo { GENERATED_BODY() int32 Crates = 0; };
    USTRUCT() struct FCart { GENERATED_BODY()
        UPROPERTY() TArray<FInstancedStruct> Fragments; UPROPERTY() FString Padding; };"""


@pytest.mark.parametrize("padding", [0, 1 << 20], ids=["whole", "lazy"])
@pytest.mark.parametrize("command", ["validate s/1", "diff c/1 s/1", "timeline c s"])
def test_the_verdict_names_the_structs_with_unseen_members(command, padding, tmp_path):
    flags = schema_of(tmp_path, HIDING, "--root", "FCart")
    cart = {
        "Fragments": [{"_structType": "/Script/Demo.Pace", "Gear": 2}],
        "Padding": "x" * padding,
    }
    for peer in "cs":
        write(tmp_path / peer / "1", encode.modern(cart))
    text = run(*command.split(), *flags, cwd=tmp_path).out
    assert "Not fully seen: members without UPROPERTY are in no dump: FPace (Speed)\n" in text
    assert "identical bytes" not in text


@pytest.mark.parametrize(
    "tasks",
    [
        {"type": "array", "items": {"type": "object"}},
        {"type": ["array", "null"]},
        {"items": {"properties": {"TargetUID": {"maximum": 5}, "TrackedAgents": {"items": {}}}}},
    ],
)
def test_a_hand_written_schema_leaves_the_task_records_checked(tasks, tmp_path):
    flags = "--schema", write(tmp_path / "schema", {"properties": {"Tasks": tasks}})
    assert validate(tmp_path, {"Tasks": [task(1, [agent(2)])]}, *flags).findings == []
    bad = task(1, [agent(2, PathDirection=0)], TaskType="Bogus", TargetUID=6)
    result = validate(tmp_path, {"Tasks": [bad]}, *flags)
    assert result.rules == ["schema"] * (3 if "TargetUID" in str(tasks) else 2)


@pytest.mark.parametrize("garbled", ["garbage", [None, {}]])
def test_an_empty_list_does_not_stand_in_for_garbled_records(garbled, tmp_path):
    assert validate(tmp_path, {"PendingTasks": [], "TaskRecords": garbled}).code == 2


@pytest.mark.parametrize("encoder", [encode.plain_json, encode.modern])
@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("TaskType", "Red", "None"),
        ("Squad", "A1" * 16, "0" * 32),
        ("Purse", "12.500000", "0.000000"),
        ("Home", "(X=1.000000,Y=0.000000)", "(X=0.000000,Y=0.000000)"),
        ("Ammo", [30, 12], [0, 0]),
        ("Weapon", {"UniqueId": 7, "Kind": 1}, {"UniqueId": 0, "Kind": 1}),
    ],
)
def test_every_kind_of_zero_is_a_players_reset(encoder, name, before, after, tmp_path):
    files = (
        write(tmp_path / side, encoder(player(1, **{name: value})))
        for side, value in (("before", before), ("after", after))
    )
    assert set(check("reconnect", *files).rules) - {"lossy-input"} == {"state-reset"}


@pytest.mark.parametrize(
    ("after", "code"), [({"Tick": 9}, 0), ({"Purse": 0}, 1), ({"Orders": {}}, 1)]
)
def test_losses_around_the_players(after, code, tmp_path):
    before = {"Players": [player(1)], "Tick": 5, "Purse": 3, "Orders": {"3": task(3)}}
    files = write(tmp_path / "before", before), write(tmp_path / "after", before | after)
    assert run("reconnect", *files).code == code


@pytest.mark.parametrize("keys", ["AC", "CA", "AB"])
@pytest.mark.parametrize("form", ["object", "list", "binary"])
def test_a_redirect_does_not_merge_two_keys(form, keys, tmp_path):
    header = """UENUM() enum class EOre : uint8 { C, D };
        USTRUCT() struct FMine { UPROPERTY() TMap<EOre, int32> A; };"""
    ini = '[CoreRedirects]\n+EnumRedirects=(OldName="EOre",ValueChanges=(("A","C"),("B","C")))'
    data = i32(0) + i32(2) + b"".join(string(f"EOre::{key}") + i32(1) for key in keys)
    kind = "MapProperty", ("EnumProperty", ("EOre",), ("ByteProperty",)), ("IntProperty",)
    payload = {
        "object": {"A": dict.fromkeys(keys, 1)},
        "list": {"A": [{"key": key, "value": 1} for key in keys]},
        "binary": MODERN.tag("A", kind, len(data)) + data + string("None"),
    }[form]
    flags = (
        *schema_of(tmp_path, header, "--root", "FMine"),
        "--redirects",
        write(tmp_path / "i", ini),
    )
    result = check("migrate", write(tmp_path / "mine", payload), "--in-place", *flags)
    assert (result.rules[0], result.summary["files_written"]) == ("redirect-conflict", 0)


def test_a_default_is_written_whole(tmp_path):
    schema = {"properties": {"A": {}, "O": {"type": "object", "default": {"q": 1}}}}
    file = write(tmp_path / "old", {"A": 1})
    run("migrate", file, "--in-place", "--schema", write(tmp_path / "schema", schema))
    assert json.loads(file.read_bytes()) == {"A": 1, "O": {"q": 1}}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ({"maximum": 9}, {"maximum": 8}, 1),
        ({"maximum": 9}, {"maximum": 10}, 0),
        ({"enum": [1, 2]}, {"enum": [1]}, 1),
        ({"enum": [1, 2]}, {"enum": [1, 2, 3]}, 0),
        ({}, {"required": ["B"]}, 1),
        ({"properties": {"B": {"type": "integer"}}}, {"properties": {"B": {"type": "string"}}}, 1),
    ],
)
def test_schema_diff_sees_a_tightened_keyword(old, new, code, tmp_path):
    files = (
        write(tmp_path / name, {"$defs": {"FA": {"type": "object", "properties": {"M": member}}}})
        for name, member in (("old.json", old), ("new.json", new))
    )
    assert run("schema", "diff", *files).code == code


def test_an_enum_that_stops_holding_flags(tmp_path):
    files = (
        write(tmp_path / f"{name}.h", f"UENUM({name}) enum class EA : uint8 {{ A = 1, B = 2 }};")
        for name in ("Flags", "BlueprintType")
    )
    assert check("schema", "diff", *files).rules == ["enum-changed"]


@pytest.mark.parametrize(
    ("schema", "known", "later", "code"),
    [
        ({"allOf": [{"items": {"minimum": 0}}]}, [-1, 1], [-1, -5], 1),
        ({"items": {"required": ["A"]}}, [{}, {}, {"A": 1}], [{}, {"A": 1}, {}], 1),
        ({"items": {"required": ["A"]}}, [{}, {}, {}], [{}, {"A": 1}, {}], 0),
    ],
)
def test_a_baseline_tells_a_fault_in_a_new_place(schema, known, later, code, tmp_path):
    flags = "--schema", write(tmp_path / "schema", schema)
    baseline = write(tmp_path / "baseline", validate(tmp_path, known, *flags).data)
    assert validate(tmp_path, later, *flags, "--baseline", baseline).code == code


def test_a_number_keeps_every_digit_and_infinity_meets_no_bound(tmp_path):
    schema = {"properties": {"Id": {"type": "number"}, "A": {"minimum": 0}}}
    flags = "--schema", write(tmp_path / "schema", schema)
    assert diff(tmp_path, {"Id": 2**60 + 1}, {"Id": 2**60}, *flags).rules == ["changed"]
    assert validate(tmp_path, '{"Id": 1, "A": -inf}', *flags).rules == ["non-finite"]
