"""A gate fails on what it was given and could not check, and says how to get that checked."""

import base64
import gzip
import json

import msgpack
import pytest

from synthetic import encode
from synthetic.battle import agent, task, vector, without
from synthetic.fixtures import player
from tests.support import ROOT, check, diff, refused, run, validate, write

BODY = encode.modern({"A": 1})


def errors(result):
    return [(rule["rule"], rule["path"]) for rule in result.findings if rule["severity"] == "error"]


def reconnect(folder, before, after, *flags):
    files = write(folder / "before", before), write(folder / "after", after)
    return check("reconnect", *files, *flags)


@pytest.mark.parametrize("other", [{"A": 1}, msgpack.packb({"A": 1})], ids=["JSON", "MessagePack"])
def test_a_trailer_against_a_format_that_has_none(other, tmp_path):
    for sides in ((BODY + b"hp=3", other), (other, BODY + b"hp=3")):
        result = diff(tmp_path, *sides)
        assert (result.code, result.rules) == (1, ["not-compared"])
        assert "4 bytes" in result.findings[0]["message"]
    assert diff(tmp_path, BODY + bytes(4), other).findings == []


def test_the_config_can_lower_it(tmp_path):
    config = write(tmp_path / "gate.toml", '[severity]\nnot-compared = "warning"')
    result = diff(tmp_path, BODY + b"hp=3", {"A": 1}, "--config", config)
    assert (result.code, result.rules) == (0, ["not-compared"])


def test_it_does_not_cost_the_diagnosis(tmp_path):
    result = diff(tmp_path, encode.modern({"A": 1.5}) + b"hp=3", {"A": 1.5000000000000002})
    assert result.rules == ["changed", "not-compared"]
    assert [found["id"] for found in result.summary["diagnosis"]] == ["float-drift"]


def test_peers_are_grouped_by_their_trailers(tmp_path):
    peers = {"a": b"hp=3", "b": b"hp=3", "c": b"hp=4", "d": bytes(8), "server": bytes(4)}
    for name, trailer in peers.items():
        write(tmp_path / name, BODY + trailer)
    result = check("diff", *peers, cwd=tmp_path)
    assert (result.code, result.summary["groups"]) == (1, [["server", "d"], ["a", "b"], ["c"]])


def test_unread_bytes_of_a_player_are_no_mere_note(tmp_path):
    state = encode.modern(player(1))
    assert errors(reconnect(tmp_path, state + b"hp=3", state)) == [("trailer-differs", "")]
    assert errors(reconnect(tmp_path, state + b"hp=3", player(1))) == [("not-compared", "")]
    assert errors(reconnect(tmp_path, state * 2, state * 2)) == [("unread-data", "")] * 2


@pytest.mark.parametrize("words", [["convert"], ["query", "from root"]])
def test_what_is_no_gate_warns_of_a_second_snapshot(words, tmp_path):
    result = run(*words, write(tmp_path / "two", BODY * 2))
    assert result.code == 0 and "only the first was read" in result.err


def test_entities_against_a_dump_of_tasks_alone(tmp_path):
    tasks = [task(1)]
    payload = {"TaskRecords": tasks, "Entities": [{"UniqueID": 0, "Hp": 5}]}
    for sides in ((payload, tasks), (tasks, payload)):
        result = reconnect(tmp_path, *sides)
        assert (result.code, errors(result)) == (1, [("not-compared", "Entities")])
        assert reconnect(tmp_path, *sides, "--also-ignore", "Entities").code == 0


def handle(index):
    return {"Index": index, "Serial": 1}


def siege(first, target):
    """One peer's world, whose handles start at `first`. The unit aims at a tower, by number."""
    towers = [{"UniqueID": 10 + at, "Handle": handle(first + 1 + at)} for at in range(2)]
    unit = {"UniqueID": 1, "Handle": handle(first), "Target": handle(first + 1 + target)}
    return {"Units": [unit], "Towers": towers}


def test_handles_into_a_list_that_is_not_named(tmp_path):
    client, server, units = siege(100, 0), siege(200, 1), ("--handle", "Units[*].Handle")
    result = diff(tmp_path, client, server, *units)
    assert errors(result) == [("not-compared", "Towers")]
    assert '--handle "Towers[*].Handle"' in result.findings[0]["message"]
    advised = diff(tmp_path, client, server, *units, "--handle", "Towers[*].Handle")
    assert errors(advised) == [("changed", "Units[UniqueID=1].Target")]


def test_handles_of_entities_that_no_file_holds_still_pass(tmp_path):
    result = diff(tmp_path, siege(100, 50), siege(200, 50), "--handle", "Units[*].Handle")
    assert (result.code, result.findings) == (0, [])


def schema_without(folder, struct, member):
    schema = json.loads((ROOT / "schemas/massbattle.schema.json").read_bytes())
    definition = schema["$defs"][struct]
    del definition["properties"][member]
    return "--schema", write(folder / "schema.json", schema)


def test_rules_that_the_schema_keeps_from_running(tmp_path):
    flags = schema_without(tmp_path, "FAgentTaskSnapshotRecord", "ExecutorTaskID")
    held = validate(tmp_path, [task(1, bMergedShell=True, ExecutorTaskID=99)], *flags)
    assert (held.code, errors(held)) == (1, [("not-compared", "[*].ExecutorTaskID")])
    never_held = validate(tmp_path, without([task(1)], ["ExecutorTaskID"]), *flags)
    assert never_held.code == 0 and "ExecutorTaskID" in never_held.summary["caveats"][0]


def test_indexes_are_checked_in_a_layout_without_merging(tmp_path):
    flags = schema_without(tmp_path, "FAgentTaskAgentStateRecord", "OriginTaskID")
    tasks = [task(1, [agent(5, GoalIndex=7)], Locations=[vector(1)])]
    assert validate(tmp_path, without(tasks, ["OriginTaskID"]), *flags).rules == ["goal-index"]


def test_a_check_that_saw_rounded_integers(tmp_path):
    rule = '[[check]]\nid = "too-large"\nsql = "from Units where V > 9007199254740992"'
    flags = "--config", write(tmp_path / "gate.toml", rule)
    result = validate(tmp_path, {"Units": [{"V": 0.5}, {"V": 2**53 + 1}]}, *flags)
    assert (result.code, result.rules) == (1, ["not-compared"])


TWINS = [task(7), task(7)]
PACKED = gzip.compress(json.dumps(TWINS).encode())
DECOYS = {
    "JSON in a string": {"CompletedTasks": [], "Payload": json.dumps({"TaskRecords": TWINS})},
    "beside sound tasks": {"Done": [task(1)], "Payload": [json.dumps(TWINS)]},
    "a struct as text": {"Tasks": [], "Payload": "(Records=((TaskType=MoveTo,MyTaskID=7)))"},
    "base64": {"CompletedTasks": [], "Payload": base64.b64encode(PACKED).decode()},
    "compressed bytes": msgpack.packb({"CompletedTasks": [], "Payload": PACKED}),
    "MessagePack in bytes": msgpack.packb({"Tasks": [], "Payload": msgpack.packb(TWINS)}),
    "in a map": msgpack.packb({"Done": [task(1)], "Payload": {3: TWINS}}),
}


@pytest.mark.parametrize("command", [["validate"], ["migrate", "--check"]])
@pytest.mark.parametrize("payload", DECOYS.values(), ids=DECOYS)
def test_another_array_does_not_pass_for_hidden_tasks(payload, command, tmp_path):
    refused(run(*command, write(tmp_path / "in", payload)), "Payload", "--tasks")


def test_the_user_may_say_which_array_counts(tmp_path):
    assert validate(tmp_path, DECOYS["JSON in a string"], "--tasks", "CompletedTasks").code == 0
    in_map = validate(tmp_path, DECOYS["in a map"], "--tasks", 'Payload["3"]')
    assert in_map.rules == ["duplicate-task"]


@pytest.mark.parametrize(
    "payload",
    [
        {"ActiveTasks": [], "Map": "/Game/Maps/Plain", "Log": "MyTaskID 7 has ended"},
        msgpack.packb({"TaskRecords": [], "Thumbnail": PACKED}),
        msgpack.packb({"Jobs": [task(1)], "Thumbnail": PACKED}),
    ],
)
def test_other_text_and_bytes_raise_no_doubt(payload, tmp_path):
    assert validate(tmp_path, payload).code == 0
