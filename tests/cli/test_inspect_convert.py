import json

import msgpack
import pytest

from synthetic.battle import agent, battle, skirmish, task
from tests.support import FIXTURES, check, fixture, refused, run, write


def test_the_overview():
    report = check("inspect", FIXTURES / "server.sav").report
    facts = {
        key: report["summary"][key]
        for key in ("format", "tags", "engine", "layout", "tasks", "agents", "shells")
    }
    assert facts == {
        "format": "tagged",
        "tags": "legacy",
        "engine": "5.1.1",
        "layout": "current",
        "tasks": 6,
        "agents": 15,
        "shells": 2,
    }
    shells = [{"id": 8, "agents": 2, "shells": []}, {"id": 9, "agents": 1, "shells": []}]
    assert report["merge_tree"] == [{"id": 7, "agents": 3, "shells": shells}]
    text = run("inspect", FIXTURES / "old.json").out
    assert all(
        word in text
        for word in ("JSON, UTF-8", "old layout", "ChaseAttack", "Actor", "missing-member")
    )


def test_a_large_battle_fits_a_screen(tmp_path):
    lines = run("inspect", write(tmp_path / "b", battle(2000, 200)), cwd=tmp_path).out.splitlines()
    assert len(lines) <= 40 and max(map(len, lines[1:])) <= 80


def test_findings_do_not_fail_it():
    result = check("inspect", FIXTURES / "invalid/schema.json")
    assert (result.code, result.rules) == (0, ["schema"])


@pytest.mark.parametrize(
    ("flags", "values"),
    [
        (["--task", 5, "--path", "targetuid"], [900]),
        (["--agent", 0, "--path", "PathDirection"], [1]),
        (["--path", "TaskRecords[1].GoalType"], [1]),
        (["--path", "TaskRecords[*].MyTaskID"], [3, 4, 5, 7, 8, 9]),
        (["--path", "**[UniqueID=45].OriginTaskID"], [9]),
    ],
)
def test_drilling_down(flags, values):
    assert [
        one["value"]
        for one in check("inspect", FIXTURES / "server.unreal.json", *flags).report["matches"]
    ] == values


def test_enums_show_their_names(tmp_path):
    text = run(
        "inspect", write(tmp_path / "t", [task(-2, TaskType=1, GoalType=2)]), "--task", -2
    ).out
    assert "= ChaseAttack" in text and "= 2 (Entity)" in text


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--task", 6], "3, 4, 5"),
        (["--task", 3, "--agent", 42], "does not track"),
        (["--path", "Tik"], "did you mean Tick"),
        (["--path", "A[["], "not a path"),
    ],
)
def test_nothing_there(flags, words):
    refused(run("inspect", FIXTURES / "server.json", *flags), words)


@pytest.mark.parametrize("name", ["server.json", "server.msgpack", "server.bin", "server.sav"])
def test_convert_gives_one_canonical_form(name):
    assert json.loads(run("convert", FIXTURES / name).data) == skirmish()
    assert msgpack.unpackb(run("convert", FIXTURES / name, "--to", "msgpack").data) == skirmish()


def test_convert_respells_but_adds_and_drops_nothing(tmp_path):
    text = '{"taskType": 1, "myTaskId": "4", "locations": [[-0, nan, inf]], "mine": 1}'
    output = run("convert", write(tmp_path / "t", text)).out
    assert json.loads(output) == {
        "TaskType": "ChaseAttack",
        "MyTaskID": 4,
        "Locations": [{"X": 0, "Y": "NaN", "Z": "Infinity"}],
        "mine": 1,
    }
    assert '"X": -0.0' in output
    assert json.loads(run("convert", FIXTURES / "old.json").data) == fixture("old.json")


def test_convert_does_not_wrap_long_lines_in_a_pipe(tmp_path):
    payload = [task(1, [agent(5)], FlowFieldPath="word " * 200)]
    assert (
        json.loads(run("convert", write(tmp_path / "t", payload), env={"COLUMNS": "40"}).data)
        == payload
    )
