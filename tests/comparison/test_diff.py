"""What `diff` takes for a difference, and what for another spelling of the same."""

import copy
import json
import math
import struct

import msgpack
import pytest

from synthetic import encode
from synthetic.battle import (
    agent,
    battle,
    f32,
    find_agent,
    find_task,
    next_f32,
    skirmish,
    task,
    with_entities,
    without,
)
from tests.support import FIXTURES, check, diff, refused, run, write

AGENT = "[MyTaskID=1].TrackedAgents[UniqueID=5]"


def one_agent(**members):
    """Return a list of one task with just agent 5, whose path is AGENT."""
    return [task(1, [agent(5, **members)])]


def test_the_desynced_fixture():
    result = check("diff", FIXTURES / "client.json", FIXTURES / "server.bin")
    assert result.code == 1
    assert [
        (
            found["rule"],
            found["path"].removeprefix("TaskRecords"),
            found.get("client"),
            found.get("server"),
        )
        for found in result.findings
    ][1:] == [
        ("reordered", "[MyTaskID=5].TrackedAgents", None, None),
        ("changed", "[MyTaskID=5].TrackedAgents[UniqueID=21].ResolvedGoalLocation.Z", -0.0, 0.0),
        ("changed", "[MyTaskID=7].TrackedAgents[UniqueID=42].GoalIndex", 1, 0),
        ("moved", "[MyTaskID=3].TrackedAgents[UniqueID=3]", 4, 3),
    ]
    assert result.findings[0]["ulps"] == 1


@pytest.mark.parametrize("name", encode.ENCODERS)
def test_formats_agree_and_small_faults_show(name, tmp_path):
    server = with_entities(battle(120, 10))
    assert diff(tmp_path, encode.ENCODERS[name](server), encode.unreal_json(server)).findings == []
    client = copy.deepcopy(server)
    find_agent(client, 3)["StuckCheckTimer"] = next_f32(find_agent(client, 3)["StuckCheckTimer"])
    find_agent(server, 15)["ResolvedGoalLocation"]["Z"] = 0.0
    find_agent(client, 15)["ResolvedGoalLocation"]["Z"] = -0.0
    find_task(client, 4)["TrackedAgents"].append(find_task(client, 3)["TrackedAgents"].pop())
    assert diff(tmp_path, encode.ENCODERS[name](client), encode.legacy(server)).places == [
        ("changed", "TaskRecords[MyTaskID=1].TrackedAgents[UniqueID=3].StuckCheckTimer"),
        ("changed", "TaskRecords[MyTaskID=2].TrackedAgents[UniqueID=15].ResolvedGoalLocation.Z"),
        ("moved", "TaskRecords[MyTaskID=3].TrackedAgents[UniqueID=35]"),
    ]


@pytest.mark.parametrize(
    ("client", "server"),
    [
        (one_agent(StuckCheckTimer=0.1), one_agent(StuckCheckTimer=0.10000000149011612)),
        (one_agent(StuckCheckTimer=math.nan), one_agent(StuckCheckTimer="NaN")),
        (one_agent(StuckCheckTimer=100), one_agent(StuckCheckTimer=100.0)),
        (one_agent(GoalIndex="3"), one_agent(GoalIndex=3.0)),
        (one_agent(ResolvedGoalLocation=[0, 0, 0]), one_agent()),
        (without(one_agent(), ["PathDirection", "X"]), one_agent()),
        (
            [task(1, TaskType=0, TemplateKey="")],
            [task(1, TaskType="EBPTaskSnapshotType::MoveTo", TemplateKey="None")],
        ),
        ([task(1, TemplateKey="/Game/A")], [task(1, TemplateKey="/game/a")]),
        ({"a": math.nan, "At": [1, 2, 3]}, {"A": math.nan, "at": {"x": 1, "y": 2, "z": 3.0}}),
        ({"Tick": 1, "Tasks": [task(1)]}, {"tick": 1, "tasks": [task(1)]}),
        (task(1), [task(1)]),
        ({}, {}),
    ],
)
def test_spellings_that_mean_the_same(client, server, tmp_path):
    result = diff(tmp_path, client, server)
    assert (result.code, result.findings) == (0, [])


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        ({"a": True}, {"a": 1}, [("changed", "a")]),
        ('{"a": -0}', {"a": 0}, [("changed", "a")]),
        ({"a": 2**64 + 1}, {"a": 2**64}, [("changed", "a")]),
        ({"a": "x"}, {"a": "X"}, [("changed", "a")]),
        ({"a": None}, {"a": 0}, [("changed", "a")]),
        ({"a": []}, {"a": {}}, [("changed", "a")]),
        ({"__a": 1}, {"__a": 2}, [("changed", "__a")]),
        ({"a.b": 1}, {"a.b": 2}, [("changed", '["a.b"]')]),
        ({"a": ["p", "q", "p"]}, {"a": ["p", "q"]}, [("only-on-client", "a[2]")]),
        (
            {"a": {"p": 1}},
            {"a": {"p": 1, "q": 2, "r": 3}},
            [("only-on-server", "a.q"), ("only-on-server", "a.r")],
        ),
        ({"a": [{"k": 1, "v": 1}]}, {"a": [{"k": 1, "v": 2}]}, [("changed", "a[0].v")]),
        (
            [task(1, FlowFieldPath="a")],
            [task(1, FlowFieldPath="A")],
            [("changed", "[MyTaskID=1].FlowFieldPath")],
        ),
        (
            one_agent(bIsSuspended=1),
            one_agent(bIsSuspended=True),
            [("changed", f"{AGENT}.bIsSuspended")],
        ),
        (
            one_agent(ResolvedGoalLocation=[0.1, 0, 0]),
            one_agent(ResolvedGoalLocation=[f32(0.1), 0, 0]),
            [("changed", f"{AGENT}.ResolvedGoalLocation.X")],
        ),
        (
            [task(1, [agent(5), agent(5, GoalIndex=1)])],
            [task(1, [agent(5), agent(5)])],
            [("changed", "[MyTaskID=1].TrackedAgents[UniqueID=5#2].GoalIndex")],
        ),
        (
            [task(1, [agent(5), agent(5)])],
            one_agent(),
            [("only-on-client", "[MyTaskID=1].TrackedAgents[UniqueID=5#2]")],
        ),
        ([task(2)], [task(2), *one_agent()], [("only-on-server", "[MyTaskID=1]")]),
        ([], one_agent(), [("only-on-server", "[MyTaskID=1]")]),
        (
            without([task(0)], ["MyTaskID"]),
            [task(0)],
            [("only-on-client", "[0]"), ("only-on-server", "[MyTaskID=0]")],
        ),
        (
            [task(1), task(2, [agent(5, GoalIndex=1)])],
            [*one_agent(), task(2)],
            [("changed", f"{AGENT}.GoalIndex"), ("moved", AGENT)],
        ),
        (
            [task(1, Locations=[[1, 2, 3]])],
            [task(1)],
            [("locations-refilled", "[MyTaskID=1].Locations")],
        ),
        ({"a": "/Game/UEDPIE_1_Map.Map"}, {"a": "/Game/UEDPIE_0_Map.Map"}, [("pie-prefix", "a")]),
    ],
)
def test_differences(client, server, expected, tmp_path):
    assert diff(tmp_path, client, server).places == expected


def test_a_member_absent_from_many_records_is_one_finding(tmp_path):
    [found] = diff(tmp_path, without(skirmish(), ["Visualization"]), skirmish()).findings
    assert (found["rule"], found["path"], found["count"]) == (
        "only-on-server",
        "TaskRecords[*].Visualization",
        6,
    )


def test_non_finite_values_are_strings_in_the_report(tmp_path):
    [found] = diff(tmp_path, {"a": math.nan}, {"a": -math.inf}).findings
    assert (found["client"], found["server"]) == ("NaN", "-Infinity")


def test_tolerance_is_absolute_and_spares_integers(tmp_path):
    client = {
        "Near": [{"v": 0.493}],
        "Huge": 1e12 + 0.5,
        "Count": 1,
        "Tasks": one_agent(GoalIndex=1, StuckCheckTimer=1),
    }
    server = {
        "Near": [{"v": 0.502}],
        "Huge": 1e12 + 9,
        "Count": 2,
        "Tasks": one_agent(StuckCheckTimer=2),
    }
    result = diff(tmp_path, client, server, "--tolerance", "1")
    assert [path for _, path in result.places] == ["Count", "Huge", f"Tasks{AGENT}.GoalIndex"]
    assert result.summary["hidden"] == 2
    refused(run("diff", "a", "b", "--tolerance", "nan"), "--tolerance")


def test_a_recorded_type_governs_both_files(tmp_path):
    server = {"Health": f32(0.1), "TemplateKey": "None", "TaskType": "MoveTo"}
    client = {"health": 0.1, "templateKey": "", "taskType": "moveto"}
    wrapped = [{"A": {key: value}} for key, value in server.items()]
    for ours, theirs in zip(client.items(), wrapped, strict=True):
        assert diff(tmp_path, {"a": dict([ours])}, encode.modern(theirs)).findings == []
    assert diff(tmp_path, {"tick": "7"}, encode.legacy({"Tick": 7})).findings == []
    assert diff(tmp_path, {"tick": "7"}, {"Tick": 7}).rules == ["changed"]
    assert diff(tmp_path, {"health": 0.1}, encode.packed({"Health": 0.1})).findings == []
    assert diff(tmp_path, {"health": 0.1}, msgpack.packb({"Health": f32(0.1)})).rules == ["changed"]


def test_every_printed_path_works_in_ignore_and_path():
    files = FIXTURES / "client.json", FIXTURES / "server.json"
    paths = [entry["path"] for entry in check("diff", *files).findings]
    result = check("diff", *files, *(f"--ignore={path.upper()}" for path in paths))
    assert (result.code, result.findings, result.summary["hidden"]) == (0, [], 5)
    for path in paths:
        assert [
            entry["path"] for entry in check("inspect", files[1], "--path", path).report["matches"]
        ] == [path]


@pytest.mark.parametrize(
    ("pattern", "hidden", "unused"),
    [
        ("**.GoalIndex", 1, 0),
        ("TaskRecords[*].TrackedAgents[*].Stuck*", 1, 0),
        ("TaskRecords[MyTaskID=5]", 2, 0),
        ("**.PathDirection", 0, 0),
        ("**.Goal", 0, 1),
        ("GoalIndex", 0, 1),
    ],
)
def test_ignore_patterns(pattern, hidden, unused):
    result = check("diff", FIXTURES / "client.json", FIXTURES / "server.json", "--ignore", pattern)
    assert (result.summary["hidden"], result.rules.count("unused-ignore")) == (hidden, unused)


def test_key_pairs_a_list_inside_a_keyed_list(tmp_path):
    def squads(*units):
        """Return a snapshot of one squad, with a unit for each name and hit points."""
        return {
            "Squads": [{"UniqueID": 1, "Units": [{"Name": name, "Hp": hp} for name, hp in units]}]
        }

    client, server = squads(("b", 2), ("a", 9)), squads(("a", 1), ("b", 2))
    assert diff(tmp_path, client, server, "--key", "Squads[*].Units=Name").places == [
        ("changed", "Squads[UniqueID=1].Units[Name=a].Hp"),
        ("reordered", "Squads[UniqueID=1].Units"),
    ]
    assert "unused-key" in diff(tmp_path, client, server, "--key", "Squads[*].Units=Nom").rules


def test_an_insertion_in_an_untyped_list_is_explained(tmp_path):
    result = diff(tmp_path, {"a": [1, 7, 2, 3]}, {"a": [1, 2, 3]})
    assert "1 item inserted at [1]" in result.findings[-1]["message"]


def test_fragments_in_the_older_json_form_are_lossy(tmp_path):
    def older(health):
        """Return a snapshot whose one fragment is text, as older engines write it."""
        return {
            "Fragments": [
                f'/Script/Demo.Life(Health={health},Tag="a,b)",Mode=Fast,At=(X=1.000000))'
            ]
        }

    assert diff(tmp_path, older("1.500000"), older("1.500000")).rules == ["lossy-input"]
    assert diff(tmp_path, older("1.500001"), older("1.500000")).places == [
        ("changed", "Fragments[_structType=Life].Health"),
        ("lossy-input", ""),
    ]
    exact = {
        "_structType": "/Script/Demo.Life",
        "Health": f32(0.1),
        "Tag": "a,b)",
        "Mode": "Fast",
        "At": {"X": 1.0},
    }
    result = diff(tmp_path, older("0.100000"), encode.modern({"Fragments": [exact]}))
    assert result.rules == ["lossy-input"]
    assert "six decimals" in result.summary["caveats"][0]


def test_byte_arrays_are_looked_into_or_compared_by_offset(tmp_path):
    def holder(hp, blob):
        return {"Inner": b"\0" + encode.modern({"Hp": hp}) + bytes(4), "Blob": blob}

    server = encode.legacy(holder(5, b"abcdef"))
    as_json = {key: list(data) for key, data in holder(6, b"abcXeY").items()}
    for client in (encode.legacy(holder(6, b"abcXeY")), as_json):
        result = diff(tmp_path, client, server)
        assert result.places == [("changed", "Blob"), ("changed", "Inner.Hp")]
        assert result.findings[1]["offset"] == 3


def test_an_undecodable_value_is_still_compared(tmp_path):
    def body(data):
        """Return a binary file with these bytes as a struct of an unknown type."""
        tagged = encode.Tagged(new_tags=True)
        return (
            tagged.tag("Odd", ("StructProperty", ("Secret",)), len(data)) + data + tagged.body({})
        )

    result = diff(tmp_path, body(b"\1\2\3"), body(b"\1\2\4"))
    assert (result.places, result.findings[0]["offset"]) == ([("changed", "Odd")], 2)
    assert json.loads(run("convert", tmp_path / "client").data) == {
        "Odd": {"$raw": "AQID", "$type": "Secret"}
    }
    assert "raw bytes" in run("diff", tmp_path / "client", tmp_path / "client").out
    assert "3 raw bytes" in run("inspect", tmp_path / "client").out


@pytest.mark.parametrize(
    ("client", "server", "differs"),
    [
        (b"one", b"two", True),
        (b"one", b"", True),
        (b"", b"\0\0\1", True),
        (bytes(4), b"", False),
        (bytes(4), bytes(8), False),
    ],
)
def test_trailers(client, server, differs, tmp_path):
    body = encode.modern({"A": 1})
    result = diff(tmp_path, body + client, body + server)
    assert (result.code, result.rules) == ((1, ["trailer-differs"]) if differs else (0, []))


def test_maps_with_integer_keys(tmp_path):
    server = msgpack.packb({"M": {1: "a", 2: "b"}})
    assert diff(tmp_path, {"M": {"2": "b", "1": "a"}}, server).findings == []
    assert diff(tmp_path, {"M": [{"key": 1, "value": "z"}]}, server).places == [
        ("changed", 'M["1"]'),
        ("only-on-server", 'M["2"]'),
    ]


@pytest.mark.parametrize(
    ("ticks", "odd", "sentence"),
    [
        ("1211", "b", "The odd one is b"),
        ("2221", "s", "All clients agree with each other against the server"),
        ("1111", None, "All clients agree with the server"),
        ("2311", None, "The server agrees with c\nNo other peer agrees with a or with b\n"),
        ("2231", None, "with no client\na, b agree with each other\nNo other peer agrees with c"),
    ],
)
def test_several_clients(ticks, odd, sentence, tmp_path):
    for name, tick in zip("abcs", ticks, strict=True):
        write(tmp_path / name, {"Gold": tick})
    assert check("diff", *"abcs", cwd=tmp_path).summary["odd_one"] == odd
    result = run("diff", *"abcs", cwd=tmp_path)
    assert sentence in result.out
    assert result.code == (ticks != "1111")


def tagged(kind, data):
    """Return a binary file whose one member, A, has this property type and these bytes."""
    style = encode.Tagged(new_tags=True)
    return style.tag("A", kind, len(data)) + data + style.body({})


def native(name, number):
    """Return a binary file whose member A is an engine struct of one int64, such as a date."""
    return tagged(("StructProperty", (name,)), struct.pack("<q", number))


@pytest.mark.parametrize(
    ("text", "binary", "rules"),
    [
        ({"a": -1}, tagged(("UInt64Property",), b"\xff" * 8), ["lossy-input"]),
        ({"a": 1e17}, tagged(("Int64Property",), struct.pack("<q", 10**17 + 1)), ["lossy-input"]),
        ({"a": 10**17}, tagged(("Int64Property",), struct.pack("<q", 10**17 + 1)), ["changed"]),
        ({"a": "0001.01.02-00.00.01"}, native("DateTime", 86401 * 10**7 + 5), ["lossy-input"]),
        ({"a": "0001.01.02-00.00.02"}, native("DateTime", 86401 * 10**7), ["changed"]),
        ({"a": "+00:01:01.500"}, native("Timespan", 615 * 10**6), ["lossy-input"]),
        ({"a": "-00:01:01.500"}, native("Timespan", 615 * 10**6), ["changed"]),
        ({}, tagged(("OptionalProperty", ("IntProperty",)), bytes(4)), []),
        (
            {"a": {"0.100000": 7}},
            tagged(
                ("MapProperty", ("FloatProperty",), ("IntProperty",)),
                struct.pack("<iifi", 0, 1, 0.1, 7),
            ),
            [],
        ),
        (
            {"fragments": ["/Script/M.Tag", "/Script/M.B(Locations=())"]},
            encode.modern(
                {
                    "Fragments": [
                        {"_structType": "/Script/M.Tag"},
                        {"_structType": "/Script/M.B", "Locations": []},
                    ]
                }
            ),
            ["lossy-input"],
        ),
        (
            {"primaryAssetId": "Map:A"},
            encode.modern(
                {"PrimaryAssetId": {"PrimaryAssetType": {"Name": "Map"}, "PrimaryAssetName": "A"}}
            ),
            [],
        ),
    ],
)
def test_unreals_text_against_its_binary(text, binary, rules, tmp_path):
    assert diff(tmp_path, text, binary).rules == rules


def test_messages_show_what_differs(tmp_path):
    [found] = diff(tmp_path, {"a": 2**53 + 1}, {"a": float(2**53)}).findings
    assert "zero" not in found["message"]
    [found] = diff(tmp_path, encode.packed({"Yaw": 0.1}), msgpack.packb({"Yaw": 0.1})).findings
    assert found["message"].startswith("client 0.10000000149011612, server 0.1 ")


def test_two_snapshots_in_one_binary_file_are_pointed_out(tmp_path):
    body = encode.modern(skirmish())
    assert diff(tmp_path, body * 2, body).rules == ["trailer-differs", "unread-data"]
    for command in ("validate", "inspect"):
        assert "several snapshots" in run(command, tmp_path / "client").out


def test_byte_arrays_are_looked_into_only_so_deep(tmp_path):
    def nested(value):
        """Return the value inside 300 serialised structs, each a byte array in the next."""
        for _ in range(300):
            value = encode.legacy({"A": value})
        return value

    [found] = diff(tmp_path, nested(1), nested(2)).findings
    assert (found["path"], "offset" in found) == (".".join("A" * 9), True)
    assert diff(tmp_path, run("convert", tmp_path / "client").data, nested(1)).findings == []
