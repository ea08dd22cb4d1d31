"""Filling in defaults, and the ways in which migrate writes or refuses a file."""

import json

import msgpack
import pytest
from palworld_save_tools.gvas import GvasFile

import mbsnap
from mbsnap.editing.splice import splice
from synthetic import encode
from synthetic.battle import agent, battle, task, with_entities, without
from tests.support import FIXTURES, check, refused, run, write


def migrated(folder, data, *flags):
    """Return the bytes that a successful migration of the data writes."""
    result = run("migrate", write(folder / "old", data), "-o", folder / "new", "--force", *flags)
    assert result.code == 0, result.out
    return (folder / "new").read_bytes()


def unmerged(agents=60):
    return with_entities(battle(agents, 4))


@pytest.mark.parametrize("agents", [8, 60, 600], ids=["short-lists", "long-lists", "twin-tables"])
@pytest.mark.parametrize("name", encode.ENCODERS)
def test_an_old_file_becomes_the_bytes_of_a_current_one(name, agents, tmp_path):
    encoder, current = encode.ENCODERS[name], unmerged(agents)
    assert migrated(tmp_path, encoder(without(current))) == encoder(current)


@pytest.mark.parametrize(
    "encoder",
    [encode.unreal_json, encode.packed, encode.legacy, encode.modern, encode.Tagged(real="f").body],
)
def test_every_kind_of_member_lands_at_its_declared_place(encoder, tmp_path):
    current = {
        "TaskRecords": [
            task(task_id, [agent(task_id * 20 + uid) for uid in range(9)], TemplateKey="None")
            for task_id in (1, 2)
        ]
    }
    kept = {
        "MyTaskID",
        "UniqueID",
        "TrackedAgents",
        "StuckCheckStartLocation",
        "FlowFieldLayer",
        "FailConditions",
        "Visualization",
    }
    old = current | {
        "TaskRecords": [
            without(current["TaskRecords"][0], (task(1) | agent(1)).keys() - kept),
            current["TaskRecords"][1],
        ]
    }
    assert migrated(tmp_path, encoder(old)) == encoder(current)


def test_an_independent_parser_reads_what_we_write(tmp_path):
    payload = without(battle(30, 2), ["GoalActorPaths", "GoalEntityUIDs", "AccumulatedFailedUIDs"])
    schema = json.loads((FIXTURES.parent / "schemas/massbattle.schema.json").read_bytes())
    for name in (
        "GoalActorPaths",
        "GoalEntityUIDs",
        "AccumulatedFailedUIDs",
    ):  # it reads no such array
        del schema["$defs"]["FAgentTaskSnapshotRecord"]["properties"][name]
    old = encode.gvas(without(payload, ["OriginTaskID", "PathDirection", "TaskType", "Locations"]))
    save = GvasFile.read(migrated(tmp_path, old, "--schema", write(tmp_path / "schema", schema)))
    record = save.properties["TaskRecords"]["value"]["values"][1]
    last = record["TrackedAgents"]["value"]["values"][-1]
    assert record["TaskType"]["value"]["value"] == "EBPTaskSnapshotType::MoveTo"
    assert [last[name]["value"] for name in ("UniqueID", "PathDirection", "OriginTaskID")] == [
        29,
        1,
        0,
    ]


def test_reports_what_it_filled_and_check_gates(tmp_path):
    old = write(tmp_path / "old.json", (FIXTURES / "old.json").read_bytes())
    dry = check("migrate", old, "--dry-run")
    assert (dry.code, {note["path"].split(".")[-1]: note["count"] for note in dry.findings}) == (
        0,
        {"bMergedShell": 4, "ExecutorTaskID": 4, "OriginTaskID": 15},
    )
    gate = check("migrate", old, "--check")
    assert (gate.code, set(gate.rules)) == (1, {"needs-migration"})
    assert old.read_bytes() == (FIXTURES / "old.json").read_bytes()
    assert run("migrate", old, "--in-place").code == 0
    stamp = old.stat().st_mtime_ns
    assert (
        check("migrate", old, "--in-place").findings
        == check("migrate", old, "--check").findings
        == []
    )
    assert old.stat().st_mtime_ns == stamp
    assert [file.name for file in tmp_path.iterdir()] == ["old.json"]


def test_nothing_else_changes(tmp_path):
    def text(members):
        """Return a compact task with one agent, and with numbers spelled as mbsnap would not."""
        whole = json.dumps(task(1, ["@"], Mine={"k": [1e-7]}), separators=(",", ":"))
        return (
            whole.replace('"@"', json.dumps(members, separators=(",", ":")))
            .replace(":0.0", ":-0")
            .replace("250.0", "2.5E2")
        )

    assert migrated(tmp_path, text(without(agent(5)))) == text(agent(5)).encode()


@pytest.mark.parametrize("spell", [str.lower, str.upper, encode.respell])
def test_a_new_key_is_spelled_like_its_neighbours(spell, tmp_path):
    old = [task(1, [{spell(key): value for key, value in without(agent(5)).items()}])]
    assert list(json.loads(migrated(tmp_path, old))[0]["TrackedAgents"][0])[-1] == spell(
        "OriginTaskID"
    )


@pytest.mark.parametrize("comma", ["", ","])
def test_comments_stay_with_their_members(comma, tmp_path):
    text = encode.plain_json(without([task(1, [agent(5)])], ["OriginTaskID"])).decode()
    last = '"bWasOnInterruptedTarget": false'
    old = "/* by hand */\n" + text.replace(last, f"{last}{comma} // checked")
    assert migrated(tmp_path, old).decode() == "/* by hand */\n" + text.replace(
        last, f'{last}, // checked\n        "OriginTaskID": 0{comma}'
    )


def test_a_msgpack_map_that_outgrows_its_header(tmp_path):
    old = msgpack.packb([{"MyTaskID": 1, "TargetUID": 4, "Mine": msgpack.ExtType(3, b"x")}])
    [new] = msgpack.unpackb(migrated(tmp_path, old))
    assert (len(new), new["TargetUID"], new["Mine"], "Visualization" in new) == (
        20,
        4,
        msgpack.ExtType(3, b"x"),
        False,
    )


@pytest.mark.parametrize("encoder", [encode.unreal_json, encode.packed, encode.modern])
def test_long_lists_whose_records_gain_lists(encoder, tmp_path):
    current = {"TaskRecords": [task(task_id, TemplateKey="None") for task_id in range(12)]}
    lists = [name for name, value in task(1).items() if value == []]
    current = without(current, ["Visualization", "CustomPaths"])
    old = without(current, [*lists, "TaskType"])
    schema = json.loads((FIXTURES.parent / "schemas/massbattle.schema.json").read_bytes())
    del schema["$defs"]["FAgentTaskSnapshotRecord"]["properties"]["CustomPaths"]
    assert migrated(tmp_path, encoder(old), "--schema", write(tmp_path / "s", schema)) == encoder(
        current
    )


def test_a_faulty_splice_is_caught_before_it_is_written(tmp_path, monkeypatch):
    def faulty(edits):
        return splice(edits).replace(b'"UniqueID": 55', b'"UniqueID": 56')

    monkeypatch.setattr("mbsnap.commands.migrate.splice", faulty)
    file = write(tmp_path / "old", old := encode.plain_json(without(battle(60, 2))))
    with pytest.raises(mbsnap.MbsnapError, match="did not read back"):
        mbsnap.migrate(file, in_place=True)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (old, [file])


def test_records_inside_an_instanced_struct(tmp_path):
    def held(payload):
        return encode.modern({"Fragments": [{"_structType": "/Script/Demo.Payload"} | payload]})

    assert migrated(tmp_path, held(without(unmerged()))) == held(unmerged())


def test_raw_values_and_trailers_are_kept(tmp_path):
    odd = encode.Tagged().tag("Odd", ("NovelProperty",), 3) + b"\1\2\3"
    assert (
        migrated(tmp_path, odd + encode.legacy(without(unmerged())) + b"tail")
        == odd + encode.legacy(unmerged()) + b"tail"
    )


@pytest.mark.parametrize("name", ["schema", "missing-id"])
def test_an_invalid_file_is_left_alone(name, tmp_path):
    result = check("migrate", FIXTURES / f"invalid/{name}.json", "-o", tmp_path / "new")
    assert (result.code, result.rules, list(tmp_path.iterdir())) == (1, [name], [])


def test_records_inside_a_byte_array_are_not_called_current(tmp_path):
    file = write(tmp_path / "save", encode.gvas({"Payload": encode.legacy(without(unmerged()))}))
    assert set(check("validate", file).rules) == {"missing-member"}
    assert set(check("migrate", file, "--check").rules) == {"needs-migration"}
    assert run("migrate", file, "--in-place").code == 0
    assert file.read_bytes() == encode.gvas({"Payload": encode.legacy(unmerged())})


@pytest.mark.parametrize("command", ["migrate", "convert"])
def test_overwrites_only_with_force(command, tmp_path):
    out = write(tmp_path / "out", "mine")
    refused(run(command, FIXTURES / "old.json", "-o", out), "--force")
    assert out.read_text() == "mine"
    assert run(command, FIXTURES / "old.json", "-o", out, "--force").code == 0
    assert json.loads(out.read_text())["Tick"] == 1200


@pytest.mark.parametrize(
    "flags", [[], ["--check", "--in-place"], ["--dry-run", "--backup"], ["-o", "-"]]
)
def test_usage(flags):
    assert run("migrate", FIXTURES / "old.json", *flags).code == 2
