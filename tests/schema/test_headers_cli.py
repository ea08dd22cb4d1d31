"""`mbsnap schema generate` and `mbsnap schema diff`, as a user runs them."""

import json

import pytest

from tests.support import ROOT, check, run, write

GAME = ROOT / "tests/data/headers" / "Game"
HEADER = """
USTRUCT() struct FUnused { UPROPERTY() int32 N = 0; };
USTRUCT() struct FTask { UPROPERTY() int32 Serial = 0; UPROPERTY() float Timer = 0.5f; };
UCLASS() class UProgress : public USaveGame { UPROPERTY() int32 Level = 1; };
"""


@pytest.fixture
def old(tmp_path):
    return write(tmp_path / "v1" / "Task.h", HEADER).parent


def test_the_built_in_schema_is_not_stale():
    result = run(
        "schema",
        "generate",
        "schemas/definitions",
        "-o",
        "schemas/massbattle.schema.json",
        "--check",
        cwd=ROOT,
    )
    assert result.code == 0, result.out


def test_the_built_in_schema_says_what_the_documentation_says():
    defs = json.loads((ROOT / "schemas" / "massbattle.schema.json").read_bytes())["$defs"]
    agent, task = defs["FAgentTaskAgentStateRecord"], defs["FAgentTaskSnapshotRecord"]
    members = {**agent["properties"], **task["properties"]}
    assert (len(agent["properties"]), len(task["properties"])) == (12, 22)
    assert (agent["required"], task["required"]) == (["UniqueID"], ["MyTaskID"])
    numbers = {name: node["default"] for name, node in members.items() if "minimum" in node}
    nonzero = {name: number for name, number in numbers.items() if number}
    assert nonzero == {"UniqueID": -1, "PathDirection": 1, "TargetUID": -1}
    unknown = [name for name, node in members.items() if "default" not in node]
    assert unknown == ["FlowFieldLayer", "FailConditions", "Visualization"]


def test_the_schema_goes_to_standard_output_and_notes_to_standard_error():
    result = run("schema", "generate", GAME, "--root", "FSquad")
    assert result.code == 0
    assert json.loads(result.data)["$ref"] == "#/$defs/FSquad"
    assert "FSquad.Seed: line " in result.err


def test_with_a_file_the_notes_are_the_report(tmp_path):
    result = check("schema", "generate", GAME, "-o", tmp_path / "game.json")
    assert result.code == 0
    assert result.rules == [*["undefined-type"] * 2, "unknown-default", "unreflected-member"]
    assert (tmp_path / "game.json").read_bytes() == run("schema", "generate", GAME).data


def test_check_finds_a_missing_or_stale_file_and_writes_nothing(old, tmp_path):
    file = tmp_path / "game.json"
    command = ("schema", "generate", old, "-o", file)
    missing = check(*command, "--check")
    assert (missing.code, missing.rules, file.exists()) == (1, ["stale-schema"], False)
    run(*command)
    checked_out = write(file, file.read_bytes().replace(b"\n", b"\r\n")).read_bytes()
    assert run(*command, "--check").code == 0
    write(old / "Task.h", HEADER.replace("0.5f", "1.f"))
    stale = check(*command, "--check")
    assert (stale.code, stale.rules, file.read_bytes()) == (1, ["stale-schema"], checked_out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", "v1", "--root", "FTaks", "-o", "out.json"], "did you mean FTask"),
        (["generate", "empty", "-o", "out.json"], "no USTRUCT or UENUM"),
        (["generate", "absent", "-o", "out.json"], "absent: no such file"),
        (["generate", "Broken.h", "-o", "out.json"], "Broken.h: line 2: cannot parse"),
        (["generate", "v1", "--check"], "need -o"),
        (["generate", "v1", "-o", "Broken.h"], "name a schema file"),
        (["diff", "v1", "empty"], "no USTRUCT or UENUM"),
        (["diff", "bare.json", "v1"], "only types under $defs"),
        (["diff", "v1", "v1", "--redirects", "absent.ini"], "absent.ini"),
    ],
)
def test_what_cannot_run_exits_2(old, tmp_path, arguments, message):
    write(tmp_path / "empty" / "Plain.h", "struct FPlain {};")
    write(tmp_path / "Broken.h", "USTRUCT() struct FA {\nUPROPERTY() int32 = 1; };")
    write(tmp_path / "bare.json", {"$defs": {}})
    result = run("schema", *arguments, cwd=tmp_path)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not (tmp_path / "out.json").exists()


def test_two_trees_are_compared_with_their_save_games(old, tmp_path):
    new = write(tmp_path / "v2" / "Task.h", HEADER.replace("Level = 1", "Level = 2")).parent
    result = check("schema", "diff", old, new)
    assert (result.code, result.places) == (1, [("default-changed", "UProgress.Level")])


def test_source_takes_the_root_of_the_schema_file(old, tmp_path):
    file = tmp_path / "v1.json"
    run("schema", "generate", old, "--root", "FTask", "-o", file)
    assert check("schema", "diff", file, old).findings == []
    assert check("schema", "diff", old, file).findings == []
    gone = write(tmp_path / "Gone.h", HEADER.replace("USTRUCT() struct FTask", "struct FTask"))
    assert ("member-removed", "FTask") in check("schema", "diff", file, gone).places


def test_a_plugin_upgrade_from_start_to_end(old, tmp_path):
    changed = "float StuckTimer = 0.5f; UPROPERTY() int32 Tries = 3;"
    write(tmp_path / "v2" / "Task.h", HEADER.replace("float Timer = 0.5f;", changed))
    write(tmp_path / "old.json", {"serial": 7, "timer": 2.5})
    for release in ("v1", "v2"):
        run("schema", "generate", release, "--root", "FTask", "-o", f"{release}.json", cwd=tmp_path)
    broken = check("schema", "diff", "v1.json", "v2.json", cwd=tmp_path)
    assert (broken.code, broken.rules) == (1, ["member-added", "member-added", "member-removed"])
    [line] = [one["redirect"] for one in broken.findings if "redirect" in one]
    write(tmp_path / "Engine.ini", f"[CoreRedirects]\n{line}\n")
    redirects = ("--redirects", "Engine.ini")
    settled = check("schema", "diff", "v1.json", "v2", *redirects, cwd=tmp_path)
    assert (settled.code, settled.places) == (0, [("member-added", "FTask.Tries")])
    run("migrate", "old.json", "-o", "new.json", "--schema", "v2.json", *redirects, cwd=tmp_path)
    migrated = json.loads((tmp_path / "new.json").read_bytes())
    assert migrated == {"serial": 7, "stuckTimer": 2.5, "tries": 3}
    assert check("validate", "new.json", "--schema", "v2.json", cwd=tmp_path).findings == []
