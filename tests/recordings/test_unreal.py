"""Compiles the Unreal plugin against stand-ins for Unreal, and reads what it writes."""

import json
import os
import re
import shutil
import struct
import subprocess
import zlib

import pytest

from tests.support import ROOT, check, run, write

MODULE = ROOT / "recorder/Source/Mbsnap"
STAND_INS = ROOT / "tests/data/unreal_stand_ins"
REQUIRE_TOOLS = os.environ.get("MBSNAP_REQUIRE_TOOLS") == "1"
MANUAL = (ROOT / "docs/capturing.md").read_text("utf-8")
PLUGIN_MANUAL = (ROOT / "docs/unreal.md").read_text("utf-8")
TASKS = {"TaskRecords": [{"MyTaskID": 5, "TargetUID": -1}]}
EVERY_KIND = {
    "Server/1.bin": {"Current": 99},
    "Server.Team/1.bin": {"index": 3},
    "Server.MbsnapTasks/1.bin": TASKS,
    "Server.PlayerState/1.bin": {"PlayerId": 1},
    "Server.Rival/1.bin": {"PlayerId": 2},
}


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """Compile the plugin, the manuals' examples and Game.cpp, and return the program's path."""
    if not shutil.which("g++"):
        (pytest.fail if REQUIRE_TOOLS else pytest.skip)("g++ is not on PATH")
    build = tmp_path_factory.mktemp("build")
    for name, page in ("ManualExample.h", MANUAL), ("PluginExample.h", PLUGIN_MANUAL):
        write(build / name, re.search(r"```cpp\n(#include.*?)```", page, re.DOTALL)[1])
    flags = "-std=c++20", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-pthread"
    folders = ROOT / "recorder", MODULE / "Public", MODULE / "Private", STAND_INS, build
    includes = [f"-I{folder}" for folder in folders]
    command = "g++", *flags, *includes, STAND_INS / "Game.cpp", "-o", build / "Game"
    subprocess.run(command, check=True)
    return build / "Game"


@pytest.fixture
def play(game, tmp_path):
    """Return a function that runs one peer. It gives a 1 or 0 for each good or failed write."""

    def play(actions, peer="Server", keep=4, **variables):
        command = game, peer, str(keep), *actions.split()
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True)

    return play


@pytest.fixture
def dumps(tmp_path):
    return tmp_path / "Saved/Dumps"


def ticks(folder):
    """Return the ticks that have a dump in the folder, in order."""
    return sorted(int(file.stem) for file in folder.iterdir())


def read(file):
    """Return the contents of a dump, or of a frame such as FILE@TICK, as plain data."""
    result = run("convert", file)
    assert result.code == 0, result.err
    return json.loads(result.data)


def read_all(folder):
    """Return the contents of every dump below the folder, by relative path."""
    return {file.relative_to(folder).as_posix(): read(file) for file in folder.rglob("*.bin")}


def test_nothing_is_on_disk_until_asked(play, tmp_path):
    play("step world others " * 9)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("keep", "kept"), [(3, [3, 4, 5]), (9, [1, 2, 3, 4, 5]), (1, [5]), (0, [5])]
)
def test_the_last_ticks_are_kept_however_many_kinds_they_have(play, dumps, keep, kept):
    assert play("step health others " * 5 + "flush", keep=keep) == "1"
    assert [ticks(folder) for folder in (dumps / "Match").iterdir()] == [kept] * len(EVERY_KIND)


def test_a_frame_is_one_zlib_stream_of_the_state_at_its_tick(play, dumps):
    play("step health dump-health step heal flush")
    stream, file = zlib.decompressobj(), dumps / "Match/Server/1.bin"
    assert stream.decompress(file.read_bytes()) == (dumps / "Server/1.bin").read_bytes()
    assert stream.eof and not stream.unused_data


def test_a_frame_that_fails_to_compress_is_kept_as_it_is(play, dumps):
    play("step health dump-health flush", FAIL_COMPRESSION="1")
    assert (dumps / "Match/Server/1.bin").read_bytes() == (dumps / "Server/1.bin").read_bytes()


def test_recorded_kinds_do_not_overwrite_each_other(play, dumps):
    play("step health others flush")
    assert read_all(dumps / "Match") == EVERY_KIND


def test_dumped_kinds_do_not_overwrite_each_other(play, dumps):
    assert play("step dump-health dump-others save") == "111111"
    assert read_all(dumps) == EVERY_KIND | {"Server.Custom/1.bin": {"Current": 99}}


def test_whichever_type_comes_first_has_the_peers_folder(play, dumps):
    play("step dump-tasks step dump-health dump-tasks")
    assert read_all(dumps) == {
        "Server/1.bin": TASKS,
        "Server/2.bin": TASKS,
        "Server.Health/2.bin": {"Current": 98},
    }


@pytest.mark.parametrize("between", ["", "step health rewind step"])
def test_a_tick_recorded_again_keeps_its_later_state(play, dumps, between):
    play(f"step health {between} heal health flush")
    assert read(dumps / "Match/Server/1.bin") == {"Current": 500}


def test_a_tick_recorded_again_pushes_no_other_out(play, dumps):
    play("step health " * 3 + "rewind step health step health flush", keep=3)
    assert ticks(dumps / "Match/Server") == [1, 2, 3]


def test_a_flush_does_not_write_a_tick_twice(play, dumps):
    assert play("step health flush delete-saved step health flush") == "11"
    assert ticks(dumps / "Match/Server") == [2]


def test_a_failed_flush_says_so_and_can_be_tried_again(play, dumps):
    write(dumps, "a file where the folder should be")
    assert play("step health step health flush delete-saved flush") == "01"
    assert ticks(dumps / "Match/Server") == [1, 2]


def test_the_manuals_example_lists_every_entity_and_fragment(play, dumps):
    play("step world flush")
    world = read(dumps / "Match/Server/1.bin")
    first = world["Entities"][0]
    assert len(world["Entities"]) == 200 and world["TaskRecords"] == TASKS["TaskRecords"]
    assert first["Handle"] == {"Index": 1, "SerialNumber": 1}
    assert {part.pop("_structType").split(".")[-1]: part for part in first["Fragments"]} == {
        "Determinism": {"UniqueID": 0},
        "Health": {"Current": 99},
        "Tracing": {"TraceResult": {"Index": 2, "SerialNumber": 1}},
        "Team": {"index": 0},
    }


def test_timeline_names_the_planted_fault(play, dumps):
    for peer in ("Client", "Server"):
        play("step world others " * 8 + "flush", peer)
    write(dumps / "mbsnap.toml", re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    arguments = "timeline", "Match/Client", "Match/Server"
    result = run(*arguments, cwd=dumps)
    assert result.code == 1
    assert result.out.startswith("Diverges at frame 7; frame 6 is the last that matches")
    assert check(*arguments, cwd=dumps).places == [
        ("changed", "Entities[UniqueID=4].Fragments[_structType=Health].Current")
    ]
    teams = run("timeline", "Match/Client.Team", "Match/Server.Team", "--no-config", cwd=dumps)
    assert teams.code == 0


def test_the_dump_header_needs_nothing_else_of_the_plugin(game, tmp_path):
    """Game.cpp includes it first, so it is enough that its includes are found."""
    alone = shutil.copy(MODULE / "Public/MbsnapDump.h", tmp_path)
    subprocess.run(["g++", "-std=c++20", "-xc++", "-M", f"-I{STAND_INS}", alone], check=True)


def test_the_descriptor_names_the_module_that_is_built():
    [module] = json.loads((ROOT / "recorder/Mbsnap.uplugin").read_bytes())["Modules"]
    rules = ROOT / "recorder/Source" / module["Name"] / f"{module['Name']}.Build.cs"
    assert f"class {module['Name']} : ModuleRules" in rules.read_text("utf-8")


@pytest.fixture
def match(game, tmp_path):
    """Return a function that runs a peer of Match.h. Flush prints to stdout, the log to stderr."""

    def match(actions, peer="Server"):
        command = game, peer, "match", *actions.split()
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    return match


@pytest.fixture
def recordings(tmp_path):
    return tmp_path / "Saved/Recordings/2025.01.02-03.04.05"


@pytest.fixture
def hunt(match, recordings):
    """Return a function that records both peers, and gives the arguments that compare them."""

    def hunt(actions):
        for peer in ("Client", "Server"):
            match(f"start step record {actions}", peer)
        return "timeline", recordings / "Client.mbrec", recordings / "Server.mbrec"

    return hunt


def fragments(frame):
    """Return a frame's fragments by id and short type name, without their undescribed bytes."""
    return {
        entity["UniqueID"]: {
            part["_structType"].split(".")[-1]: {
                name: value for name, value in part.items() if not name.startswith("_")
            }
            for part in entity["Fragments"]
        }
        for entity in frame["Entities"]
    }


@pytest.mark.parametrize("peer", ["Server", "Client"])
def test_every_kind_of_member_reads_the_same_from_either_peer(match, recordings, peer):
    assert match("start step record flush", peer).stdout == "1"
    entity = fragments(read(recordings / f"{peer}.mbrec@1"))[2]
    assert entity["Numbers"] == {
        "I8": -8,
        "U8": 200,
        "I16": -1600,
        "U16": 60000,
        "Stance": 300,
        "U32": 4 * 10**9,
        "Real": 0.5,
        "I64": -5 * 10**9,
        "U64": 10**19,
        "Location": {"X": 1.5, "Y": 2.5, "Z": -3.5},
        "bOff": False,
        "bOn": True,
        "bNative": [True, False, False, True],
        "bAlive": True,
    }
    [tenth] = struct.unpack("f", struct.pack("f", 0.1))
    order = f"(delay={tenth:.17g}, target=2)"
    assert entity["Holders"] == {
        "Counts": [3, 1],
        "Empty": [],
        "Path": [3, 0, 0.25, 1, 0, 0.25],
        "Causers": [3, 1],
        "Orders": f"({order})",
        "Words": '("a, b")',
        "Leader": 5,
        "Stale": -1,
        "Unset": -1,
        "Label": "Red Team",
        "Name": "archer",
        "Pair": "archer, bow",
        "Placed": "/game/map.gate",
        "Spawned": "tower",
        "Null": "none",
        "Soft": "/game/mesh.mesh",
        "Seen": "(1, 3)",
        "Weights": "(far=nan, near=2)",
        "Maybe": "(1.5)",
        "Payload": f"order{order}",
    }


def test_a_frame_has_the_queried_entities_their_tags_shared_values_and_the_tasks(match, recordings):
    match("start step hurt record flush", "Client")
    frame = read(recordings / "Client.mbrec@1")
    entities = fragments(frame)
    assert sorted(entities) == [0, 1, 2, 3, 4, 5] and frame["Tasks"] == TASKS
    assert [entities[uid]["Tracing"]["TraceResult"] for uid in range(6)] == [1, 2, 3, 4, 5, 0]
    assert entities[3]["Team"] == {"index": 1} and "DyingTag" not in entities[3]
    assert entities[4] == {
        "Determinism": {"UniqueID": 4},
        "Health": {"Current": 98},
        "Tracing": {"TraceResult": 5},
        "Team": {"index": 2},
        "Limits": {"Speed": 600},
        "DyingTag": {},
    }


@pytest.mark.parametrize("actions", ["flush", "", "unname step record flush"])
def test_healthy_peers_agree(hunt, actions):
    result = check(*hunt(f"step checkpoint record {actions}"))
    assert (result.code, result.findings) == (0, [])


@pytest.mark.parametrize("flush", ["flush", ""])
@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ("hurt", "Entities[UniqueID=4].Fragments[_structType=Health].Current"),
        ("nudge", "Entities[UniqueID=2].Fragments[_structType=Holders].Orders"),
    ],
)
def test_timeline_names_the_checkpoint_entity_and_member(hunt, fault, place, flush):
    arguments = hunt(f"note step {fault} checkpoint record {flush}")
    result = run(*arguments)
    assert result.code == 1 and "after resync" in result.out
    assert result.out.startswith("Diverges at frame 2, first after Movement")
    assert [finding["path"] for finding in check(*arguments).findings] == [place]


def test_a_member_without_uproperty_is_noticed(hunt):
    [finding] = check(*hunt("step hide record flush")).findings
    assert finding["severity"] == "warning"
    assert finding["path"].startswith("Entities[UniqueID=2].Fragments[_structType=Numbers].")


def test_nothing_is_recorded_until_asked(match, tmp_path):
    result = match("step checkpoint record note flush mbsnap.Flush")
    assert result.stdout == "0" and "Not recording" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_console_starts_and_flushes(match, recordings):
    log = match("step record mbsnap.Start=2 " + "step record " * 3 + "mbsnap.Flush").stderr
    assert log == f"Display: Recording to {recordings / 'Server.mbrec'}\n"
    codes = [run("convert", recordings / f"Server.mbrec@{tick}").code for tick in (2, 3, 4)]
    assert codes == [2, 0, 0]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ("mbsnap.Start=soon", "Not a number of ticks: soon"),
        ("mbsnap.Start=-1", "Not a number of ticks: -1"),
        ("destroy mbsnap.Start mbsnap.Flush", "no Mbsnap::FMatchRecorder"),
    ],
)
def test_the_console_says_why_it_does_not_start(match, tmp_path, actions, message):
    assert message in match(actions).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_failed_write_is_reported(match, tmp_path):
    write(tmp_path / "Saved", "a file where the folder should be")
    result = match("start step record flush mbsnap.Flush")
    assert result.stdout == "0" and "A write to the recording has failed" in result.stderr


def test_matches_that_start_in_one_second_keep_their_own_files(match, recordings):
    match("start step record mbsnap.Start flush stop start step record flush")
    match("start step step step record flush")
    for tick, suffix in enumerate(["", "-2", "-3"], 1):
        frame = read(f"{recordings}{suffix}/Server.mbrec@{tick}")
        assert fragments(frame)[0]["Health"] == {"Current": 100 - tick}
